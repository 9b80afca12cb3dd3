"""Who met whom, in order of play, as arrays: from a table of contests, or from games of chess."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from whatwins.errors import NoAnswerError
from whatwins.games.keys import last_texts
from whatwins.games.names.people import with_site_where_shared
from whatwins.games.schema import numbers_of
from whatwins.memory import BYTES_AT_REST
from whatwins.stats.dominance import sorted_by
from whatwins.stats.tracking import DAYS_A_YEAR, Schedule
from whatwins.text import counted, natural_order

if TYPE_CHECKING:  # A selection of games without ratings reads their meetings.
    from whatwins.games.selection import Selection

SECONDS_A_YEAR = DAYS_A_YEAR * 86_400
HOME = "colour"
MOST_KINDS = 12
LARGEST_VALUE = 1e15

# What a contest costs in memory, from its JSON to one replay; and a game, which has no JSON.
BYTES_A_CONTEST, _BYTES_A_GAME = 2000, 1000
_MOST_IN_A_GAUNTLET = 10
_SHARED_COLUMNS = (
    "key, site, game_id, white, black, white_id, black_id, score, started_at, white_rating, black_rating"
)


@dataclass(frozen=True)
class Meetings:
    """Every array but `ids` and `names`, which are the contestants', has one value a meeting.

    Attributes
    ----------
    rows
        With `key`, `game_id`, `started_at` and the source's own ratings. A contest has `selected` too.
    sides, score
        Indices into `names`, and the first side's result. In chess that is White.
    covariates
        What may favour the first side, with NaN where one is missing. `HOME` is +1/2 where it is at home or
        has White, and -1/2 where the second side is at home.
    moments
        A rising number, the same for meetings whose times are tied. None where only the rows give an order.
    untimed
        How many others were left out, since they have no place in that order.
    """

    rows: pd.DataFrame
    ids: np.ndarray
    names: tuple[str, ...]
    sides: np.ndarray
    score: np.ndarray
    covariates: pd.DataFrame
    moments: np.ndarray | None
    untimed: int
    is_chess: bool
    sorted_by: str | None = None

    @cached_property
    def has_no_order(self) -> bool:
        """Then no change in strength can be seen. A store does not keep the order of a file of games."""
        if not self.is_chess:
            return self.sorted_by is not None
        return self.moments is None or 2 * np.bincount(self.moments).max() > len(self.moments)

    @cached_property
    def owner(self) -> str | None:
        """Whoever is in nearly every meeting, if the others are many: results then say little of those."""
        meetings = np.bincount(self.sides.ravel())
        is_a_history = len(meetings) > _MOST_IN_A_GAUNTLET and meetings.max() > 0.9 * len(self.sides)
        return self.names[meetings.argmax()] if is_a_history else None

    @property
    def is_dated(self) -> bool:
        return bool(self.rows["started_at"].notna().any())

    @cached_property
    def schedule(self) -> Schedule:
        seconds = (self.rows["started_at"] - pd.Timestamp(0, unit="ms")).dt.total_seconds().to_numpy()
        return Schedule(self.sides, seconds / SECONDS_A_YEAR, self.covariates.fillna(0).to_numpy(float))

    def unsorted(self) -> "Meetings":
        """In a random order, if only the rows give one and they were sorted by winner or by loser."""
        if self.moments is not None or not (role := sorted_by(self.sides, self.score)):
            return self
        order = np.random.default_rng(0).permutation(len(self.score))
        tables = {
            name: getattr(self, name).take(order).reset_index(drop=True) for name in ("rows", "covariates")
        }
        return replace(self, **tables, sides=self.sides[order], score=self.score[order], sorted_by=role)


def read_meetings(selection: "Selection", *, with_unselected: bool = False) -> Meetings:
    """`with_unselected` is for contests."""
    number = selection.funnel[1].games if with_unselected else selection.games
    needed = BYTES_AT_REST + number * (BYTES_A_CONTEST if selection.is_contests else _BYTES_A_GAME)
    if needed > selection.database.memory_bytes:
        what = "Contests are studied" if selection.is_contests else "Ratings are computed"
        raise NoAnswerError(f"{what} in memory, and {number:,} need --memory {np.ceil(needed / 1e9):.0f}GB.")
    rows = _contests(selection, with_unselected) if selection.is_contests else _games(selection)
    timed = [column for column in ("started_at", "order") if rows[column].notna().any()]
    untimed = rows[timed[0]].isna() if timed else pd.Series(False, rows.index)
    rows = rows[~untimed].reset_index(drop=True)
    ids, sides, names = _contestants(rows)
    times = rows[["started_at", "order"]].assign(ties=rows["ties"].map(str))
    return Meetings(
        rows.drop(columns=["site", "white", "black", "order", "ties", "home", "covariates"]),
        ids,
        names,
        sides,
        rows["score"].to_numpy(float),
        _covariates(rows),
        np.cumsum(~times.duplicated().to_numpy()) if timed else None,
        int(untimed.sum()),
        not selection.is_contests,
    )


def untimed_warning(meetings: Meetings, noun: str) -> list[str]:
    return [f"Left out {counted(meetings.untimed, noun)} without a time."] if meetings.untimed else []


def _contests(selection: "Selection", with_unselected: bool) -> pd.DataFrame:
    chosen, view = "true", "selected"
    if with_unselected:
        chosen, view = "key IN (SELECT key FROM selected)", "variant_games"
    rows = selection.query(
        f"""SELECT {_SHARED_COLUMNS}, contest, {chosen} AS selected
        FROM {view} WHERE position IS NOT NULL ORDER BY position"""
    )
    fields = ["order", "ties", "home", "covariates"]
    details = json.loads(f"[{','.join(rows.pop('contest').tolist())}]")
    return rows.assign(**{name: [one.get(name) for one in details] for name in fields})


def _games(selection: "Selection") -> pd.DataFrame:
    """By date, and within a date by round."""
    games = selection.arrow(
        f"""SELECT {_SHARED_COLUMNS}, pairing_key, coalesce(epoch_ms(started_at), -1) AS start FROM selected
        WHERE white_id IS NOT NULL AND black_id IS NOT NULL"""
    )
    if not len(games):
        raise NoAnswerError("Ratings are computed from who beat whom, and no game here names both players.")
    rows = games.drop_columns(["pairing_key", "start"]).to_pandas()
    rows = rows.assign(order=np.nan, ties=None, home=1, covariates=None)
    if games["pairing_key"].null_count < len(games):
        players = [pc.utf8_lower(games[side].combine_chunks()) for side in ("white", "black")]
        rounds = pd.Series(last_texts(numbers_of(games["pairing_key"]), players, numbers_of(games["start"])))
        numbered = sorted({one for one in rounds.dropna() if re.match(r"\d", one)}, key=natural_order)
        rows["order"] = rounds.map({one: place for place, one in enumerate(numbered)}).astype(float)
    # A time that few games have would leave out the rest.
    for column in ("started_at", "order"):
        if rows[column].notna().mean() < 0.5:
            rows[column] = rows[column].mask(rows[column].notna())
    return rows.sort_values(["started_at", "order", "game_id"], ignore_index=True)


def _contestants(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Their ids and names in order of name, so that no result sets the order; and who is on each side."""
    appearances = pd.DataFrame(
        {
            "id": rows[["white_id", "black_id"]].to_numpy().ravel(),
            "name": rows[["white", "black"]].to_numpy().ravel(),
            "site": rows["site"].to_numpy().repeat(2),
        }
    )
    people = appearances.groupby("id").min().sort_values("name", key=lambda name: name.str.lower())
    names = with_site_where_shared(people["name"].tolist(), people["site"].tolist())
    sides = people.index.get_indexer(appearances["id"]).astype(np.int64).reshape(-1, 2)
    return people.index.to_numpy(), sides, tuple(names)


def _covariates(rows: pd.DataFrame) -> pd.DataFrame:
    covariates = pd.DataFrame(index=rows.index)
    if rows["home"].notna().any():
        covariates[HOME] = rows["home"].astype(float).fillna(0) / 2
    given = [one or {} for one in rows["covariates"]]
    for name in dict.fromkeys(name for one in given for name in one):
        sides = pd.DataFrame([one.get(name, []) for one in given])
        for term, values in _as_numbers(name, sides).items():
            term = f"{term} (covariate)" if term == HOME else term
            covariates[term] = values[0] - values[1] if values.shape[1] == 2 else values[0]
    return covariates


def refuse_vast_values(what: str, values: np.ndarray) -> None:
    if len(vast := values[np.abs(values) > LARGEST_VALUE]):
        raise NoAnswerError(
            f"{what} holds {vast[0]:g}, and the limit is {LARGEST_VALUE:g} in size. If that stands for a "
            "missing value, leave the cell empty; otherwise use a larger unit."
        )


def _as_numbers(name: str, sides: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Numbers as they are; kinds as a 0 or 1 for each but the commonest."""
    values = sides.stack().dropna()
    if not values.map(lambda value: isinstance(value, str)).any():
        refuse_vast_values(f"The covariate {name}", sides.to_numpy(float))
        return {name: sides.astype(float)}
    kinds = values.value_counts().sort_index(key=lambda kind: kind.astype(str))
    if len(kinds) > MOST_KINDS:
        raise NoAnswerError(
            f"The covariate {name} has {len(kinds):,} kinds of text, such as {kinds.index[0]!r}; the limit "
            f"is {MOST_KINDS}."
        )
    return {
        f"{name}={kind}": (sides == kind).astype(float).mask(sides.isna())
        for kind in kinds.index.drop(kinds.idxmax())
    }
