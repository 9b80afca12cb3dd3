"""Selected contests as a League."""

import json
import re
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np
import pandas as pd

from whatwins.errors import DataError, NoAnswerError
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep
from whatwins.stats.tracking import Schedule, tuned_ratings
from whatwins.studies.momentum.contests.league import HOME, SECONDS_A_YEAR, League, Played
from whatwins.text import counted

MOST_KINDS = 12
LARGEST_VALUE = 1e15
# What a contest costs in memory, from its JSON to the models' columns.
_BYTES_A_CONTEST = 2000
_OWN_TERMS = re.compile(
    rf"{HOME}|rating|opponent|alpha|beta|first_contest|last_meeting|pair_form|recent_form_\d+"
    r"|(form|place|log_place)(_in_day)?"
)


@dataclass(frozen=True)
class Contests:
    """`ids` and `dates` have one value a contest; `players` one a contestant."""

    played: Played
    ids: pd.Series
    dates: pd.Series
    players: list[Player]
    funnel: list[FunnelStep]
    warnings: list[str]

    @property
    def focal_players(self) -> list[Player]:
        return list(compress(self.players, self.played.league.focal))


def load_contests(
    selection: Selection, session_gap: float = np.inf, min_games: int | None = None
) -> Contests:
    """Ratings and earlier results come from all contests; the filters choose only the outcomes."""
    rows = _in_order(selection)
    funnel, warnings = list(selection.funnel), selection.warnings
    timed = [column for column in ("started_at", "order") if rows[column].notna().any()]
    if timed and (untimed := rows[timed[0]].isna()).any():
        rows = rows[~untimed].reset_index(drop=True)
        funnel.append(FunnelStep("with a time", int(rows["selected"].sum())))
        warnings.append(f"Left out {counted(int(untimed.sum()), 'contest')} without a time.")
    if np.isfinite(session_gap) and "started_at" not in timed:
        raise DataError("--session-gap needs dates in --time. Numbers there give only an order.")

    edges = _edges(rows)
    given = rows[["white_rating", "black_rating"]].to_numpy(float)
    _refuse_vast_values("--ratings", given)
    given = None if np.isnan(given).all() else given
    complete = edges.notna().all(axis=1).to_numpy() & (given is None or ~np.isnan(given).any(axis=1))
    selected = rows["selected"].to_numpy() & complete
    if not complete.all():
        funnel.append(FunnelStep("with every covariate and rating", int(selected.sum())))
    if not selected.any():
        raise NoAnswerError("No selected contest has a time, every covariate and both ratings.")

    ids, sides, names = _contestants(rows)
    contests_each = np.bincount(sides[selected].ravel(), minlength=len(names))
    focal_ids = np.array([player.id for player in selection.focal_players(min_games)], np.uint64)
    if not (focal := np.isin(ids, focal_ids) & (contests_each > 0)).any():
        raise NoAnswerError(
            f"Nobody has {min_games or 1:,} selected contests; the most is {contests_each.max():,}."
        )
    seconds = (rows["started_at"] - pd.Timestamp(0, unit="ms")).dt.total_seconds().to_numpy()
    schedule = Schedule(sides, seconds / SECONDS_A_YEAR, edges.fillna(0).to_numpy(float))
    league = League(
        names, schedule, selected, focal, tuple(edges), given, session_gap, _moments(rows) if timed else None
    )
    score = rows["score"].to_numpy(float)
    played = Played(league, score, tuned_ratings(schedule, score))
    players = list(map(Player, ids.tolist(), repeat("other"), names, contests_each.tolist()))
    return Contests(played, rows["game_id"], rows["started_at"], players, funnel, warnings)


def _in_order(selection: Selection) -> pd.DataFrame:
    stored = selection.funnel[1].games
    if stored * _BYTES_A_CONTEST > selection.database.memory_bytes:
        needed = np.ceil(stored * _BYTES_A_CONTEST / 1e9)
        raise DataError(f"Contests are studied in memory, and {stored:,} need --memory {needed:.0f}GB.")
    rows = selection.query(
        """SELECT game_id, white, black, white_id, black_id, score, started_at, contest,
            white_rating, black_rating, key IN (SELECT key FROM selected) AS selected
        FROM variant_games WHERE position IS NOT NULL ORDER BY position"""
    )
    fields = ["order", "ties", "home", "covariates"]
    details = [json.loads(text) for text in rows.pop("contest")]
    return rows.assign(**{name: [one.get(name) for one in details] for name in fields})


def _contestants(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Their ids and names in order of name, so that no result sets the order; and who is on each side."""
    appearances = pd.DataFrame(
        {
            "id": rows[["white_id", "black_id"]].to_numpy().ravel(),
            "name": rows[["white", "black"]].to_numpy().ravel(),
        }
    )
    names = appearances.groupby("id")["name"].min().sort_values(key=lambda name: name.str.lower())
    sides = names.index.get_indexer(appearances["id"]).astype(np.int64).reshape(-1, 2)
    return names.index.to_numpy(), sides, tuple(names)


def _moments(rows: pd.DataFrame) -> np.ndarray:
    times = rows[["started_at", "order"]].assign(ties=rows["ties"].map(str))
    return np.cumsum(~times.duplicated().to_numpy())


def _edges(rows: pd.DataFrame) -> pd.DataFrame:
    """What may favour the first side: being at home, and each covariate. NaN where one is missing."""
    edges = pd.DataFrame(index=rows.index)
    if rows["home"].notna().any():
        edges[HOME] = rows["home"].astype(float).fillna(0) / 2
    covariates = [one or {} for one in rows["covariates"]]
    for name in dict.fromkeys(name for one in covariates for name in one):
        sides = pd.DataFrame([one.get(name, []) for one in covariates])
        for term, values in _as_numbers(name, sides).items():
            # The models have terms of their own with these names.
            term = f"{term} (covariate)" if _OWN_TERMS.fullmatch(term) else term
            edges[term] = values[0] - values[1] if values.shape[1] == 2 else values[0]
    return edges


def _refuse_vast_values(what: str, values: np.ndarray) -> None:
    if len(vast := values[np.abs(values) > LARGEST_VALUE]):
        raise DataError(
            f"{what} holds {vast[0]:g}, and the limit is {LARGEST_VALUE:g} in size. If that stands for a "
            "missing value, leave the cell empty; otherwise use a larger unit."
        )


def _as_numbers(name: str, sides: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Numbers as they are; kinds as a 0 or 1 for each but the commonest."""
    values = sides.stack().dropna()
    if not values.map(lambda value: isinstance(value, str)).any():
        _refuse_vast_values(f"The covariate {name}", sides.to_numpy(float))
        return {name: sides.astype(float)}
    kinds = values.value_counts().sort_index(key=lambda kind: kind.astype(str))
    if len(kinds) > MOST_KINDS:
        raise DataError(
            f"The covariate {name} has {len(kinds):,} kinds of text, such as {kinds.index[0]!r}; the limit "
            f"is {MOST_KINDS}."
        )
    return {
        f"{name}={kind}": (sides == kind).astype(float).mask(sides.isna())
        for kind in kinds.index.drop(kinds.idxmax())
    }
