"""The games that a study looks at: one variant of a store, after the filters."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import NoAnswerError
from whatwins.games.conditions import (
    APPEARANCES,
    CAN_BE_RATED,
    RATINGS_KNOWN,
    Condition,
    all_conditions,
    chosen_variant,
    is_one_of,
    milestones_query,
    named_players,
    with_recent,
    with_veterans,
)
from whatwins.games.contest_view import contest_view
from whatwins.games.database import Database, GamesView, Parameters
from whatwins.games.filters import Filters, FunnelStep
from whatwins.games.part_queries import map_runs, read_run
from whatwins.games.scales import Scales, whose
from whatwins.games.schema import CONTEST
from whatwins.games.store.parts import Part
from whatwins.options import flag_of
from whatwins.text import joined
from whatwins.workers import Outcome, Workers

if TYPE_CHECKING:
    from whatwins.games.computed_ratings import ComputedRatings

DEFAULT_MIN_GAMES = 100
_FEWEST_RATED_GAMES = 100


class Player(NamedTuple):
    """`id` matches `white_id` and `black_id`; `games` are the player's selected games."""

    id: int
    site: str
    name: str
    games: int


@dataclass(frozen=True)
class Selection:
    """Made by `select`. Queries see `selected`, `variant_games` (before the filters) and `games` (all).

    Where it has `computed_ratings`, `rated_games` are all games with those.
    """

    database: Database
    variant: str
    filters: Filters
    seed: int
    view: GamesView
    conditions: tuple[Condition, ...] = ()
    named_players: tuple[int, ...] = ()
    wider: "Selection | None" = None  # the same without its last condition
    before_last: "Selection | None" = None  # the same before --last was applied
    filter_warnings: tuple[str, ...] = ()
    needs_ratings: bool = True
    computed_ratings: "ComputedRatings | None" = None  # which only chess without its own is given

    @property
    def workers(self) -> Workers:
        return self.database.workers

    @property
    def is_contests(self) -> bool:
        return self.variant == CONTEST

    @property
    def time_column(self) -> str:
        """What puts the games in order of play."""
        return "position" if self.is_contests else "started_at"

    @property
    def games(self) -> int:
        return self.funnel[-1].games

    @property
    def settings(self) -> dict[str, Any]:
        """What a Result's settings should repeat."""
        settings = {
            **self.filters.given(),
            **self.database.settings,
            "variant": self.variant,
            "seed": self.seed,
        }
        if self.computed_ratings:
            settings |= {"ratings": "computed", "steady": self.computed_ratings.steady}
        return settings

    @property
    def funnel(self) -> list[FunnelStep]:
        kind = "contests" if self.is_contests else f"variant {self.variant}"
        steps = [("read", self.database.store.parts), (kind, self._variant_parts)]
        if self.filters.site:
            steps.append((f"site {self.filters.site}", self._site_parts))
        funnel = [FunnelStep(step, sum(part.games for part in parts)) for step, parts in steps]
        for condition, games in zip(self.conditions, self._games_left, strict=True):
            funnel.append(FunnelStep(condition.step, int(games)))
        return funnel

    @property
    def sites(self) -> list[str]:
        return sorted(site for site, counts in self._counts_by_site.items() if counts[-1])

    @property
    def variant_warning(self) -> str:
        """Which variant this is, where there are several and the user chose none."""
        variants = {part.variant for part in self.database.store.parts}
        if self.filters.variant is not None or len(variants) < 2:
            return ""
        return (
            f"Variants are never pooled, so this is {self.variant}, the commonest. "
            f"--variant chooses another: {', '.join(sorted(variants - {self.variant}))}."
        )

    @property
    def warnings(self) -> list[str]:
        warnings = [*self.database.warnings, *self.filter_warnings]
        if self.variant_warning:
            warnings.append(self.variant_warning)
        if self.computed_ratings:
            return [*warnings, self.computed_ratings.note]
        if not self.needs_ratings:
            return warnings
        if len(self.sites) > 1:
            warnings.append(
                f"These games come from several sites ({', '.join(self.sites)}), whose ratings are on "
                "different scales. They are pooled here; --site takes one."
            )
        if "chesscom" in self.sites:
            warnings.append(
                "Chess.com gives ratings after each game, so the ratings before it are estimated "
                "from the previous game."
            )
        return warnings

    def require_games(self) -> "Selection":
        """Itself, or a NoAnswerError that names the step that dropped the last game."""
        funnel = self.funnel
        ways_out = [""] * (len(funnel) - len(self.conditions)) + [one.way_out for one in self.conditions]
        for before, after, way_out in zip(funnel, funnel[1:], ways_out[1:], strict=False):
            if not after.games:
                kind, name = "contest" if self.is_contests else f"{self.variant} game", f'"{after.step}"'
                cause = f"none of the {before.games:,} {kind}s that reach the filter {name} passes it"
                if before.games == 1:
                    cause = f"the one {kind} that reaches the filter {name} does not pass it"
                raise NoAnswerError(joined(f"Nothing is left: {cause}.", way_out))
        return self

    def narrow(self, step: str, condition: str) -> "Selection":
        """The games that also meet a SQL condition, which must hold no text of the user's."""
        return replace(self, conditions=(*self.conditions, Condition(step, condition)), wider=self)

    def refiltered(self, **options: Any) -> "Selection":
        """A fresh selection with some filters changed (None removes one). Earlier `narrow`s are gone."""
        filters = Filters.from_options({**self.filters.given(), **options})
        return select(self.database, filters, self.seed, needs_ratings=self.needs_ratings)

    def with_min_games(self, min_games: int | None) -> "Selection":
        """With --last applied to everyone who has `min_games`. Call it before any `narrow`."""
        return _last_games(self.before_last, min_games) if self.before_last and min_games else self

    def arrow(self, sql: str, parameters: Parameters = None) -> pa.Table:
        if self.computed_ratings and "rated_games" in sql:
            view = self.computed_ratings.over(self.database.view)
            self.database.define("rated_games", view, self.database.store.parts)
        if "variant_games" in sql:
            self.database.define("variant_games", self.view, self._site_parts)
        self.database.define("selected", self._selected_view, self.parts)
        return self.database.query(sql, parameters)

    def query(self, sql: str, parameters: Parameters = None) -> pd.DataFrame:
        return self.arrow(sql, parameters).to_pandas()

    def map_parts(self, function: Callable[[pa.Table], Outcome], columns: Sequence[str]) -> Iterator[Outcome]:
        """`function` of the selected games, up to 250,000 at a time and never none, on the workers.

        `columns` are names or SQL expressions. The function must pickle, and should return little.
        """
        return self.map_query(f"SELECT {', '.join(columns)} FROM selected", function)

    def map_query(self, sql: str, function: Callable[[pa.Table], Outcome]) -> Iterator[Outcome]:
        """As `map_parts`, for any query over `selected`, such as a GROUP BY."""
        return map_runs(self.database, self._selected_view, self.parts, sql, function)

    def read_part(self, part: Part, sql: str) -> list[pa.Table]:
        """The rows, if any, of a query over the selected games of one of the `parts`, on this machine."""
        return list(read_run(self._selected_view, sql, [part]))

    @cached_property
    def scales(self) -> Scales:
        games: Counter[str | None] = Counter()
        for rows in self.map_query("SELECT evaluated_by, count(*) FROM selected GROUP BY ALL", _as_tuples):
            games.update(dict(rows))
        return Scales(games)

    def on_one_scale(self) -> "Selection":
        """Without the games that another than the commonest evaluator has evaluated."""
        if not self.scales.are_mixed:
            return self
        commonest = self.scales.evaluators[:1]
        step = f"on no other scale than that of {whose(commonest[0])}"
        return self.narrow(step, f"evaluated_by IS NULL OR {is_one_of('evaluated_by', commonest)}")

    def games_to_be_focal(self, min_games: int | None = None) -> int:
        """`min_games`, or its default."""
        if self.is_contests:
            return min_games or 1
        return min_games or min(DEFAULT_MIN_GAMES, self.filters.last or DEFAULT_MIN_GAMES)

    def focal_players(self, min_games: int | None = None) -> list[Player]:
        """Those named, else the sources' owners, else all with `min_games` before --last. Busiest first."""
        if self.before_last:
            return self._players_among([player.id for player in self.before_last.focal_players(min_games)])
        owners = [] if self.is_contests else self.database.owner_ids
        return (
            self._players_among(self.named_players)
            or self._players_among(owners)
            or self._players("count(*) >= ?", self.games_to_be_focal(min_games))
        )

    @cached_property
    def dominant_player(self) -> Player | None:
        """The player who is in more than half of the selected games, if there is one."""
        if self.wider is not None and self.wider.games == self.games:
            return self.wider.dominant_player
        # Such a player has more than half the games of at least one run of parts.
        leaders = self.map_query(
            """SELECT id FROM (SELECT unnest([white_id, black_id]) AS id FROM selected) WHERE id IS NOT NULL
            GROUP BY id QUALIFY 4 * count(*) > sum(count(*)) OVER ()""",
            pa.Table.to_pydict,
        )
        ids = sorted({leader for found in leaders for leader in found["id"]})
        players = self._players_among(ids)
        return players[0] if players and 2 * players[0].games > self.games else None

    @cached_property
    def parts(self) -> list[Part]:
        """The files that can hold selected games."""
        return [part for part in self._site_parts if part.overlaps(self.filters.since, self.filters.until)]

    @property
    def _variant_parts(self) -> list[Part]:
        return [part for part in self.database.store.parts if part.variant == self.variant]

    @property
    def _site_parts(self) -> list[Part]:
        return [part for part in self._variant_parts if self.filters.site in (None, part.site)]

    @property
    def _selected_view(self) -> GamesView:
        tests = " AND ".join(f"({condition.sql})" for condition in self._needed_conditions)
        return self.view.with_layer(f"SELECT * FROM below WHERE {tests}") if tests else self.view

    @property
    def _needed_conditions(self) -> list[Condition]:
        """Without those that the funnel found to drop no game, which every later read is spared."""
        if self.wider is not None:
            return [*self.wider._needed_conditions, self.conditions[-1]]
        if not self.conditions:
            return []
        first, *later = self.conditions
        return [first, *compress(later, np.diff(self._games_left))]

    @property
    def _games_left(self) -> np.ndarray:
        """After each condition."""
        return sum(self._counts_by_site.values(), np.zeros(len(self.conditions), np.int64))

    @cached_property
    def _counts_by_site(self) -> dict[str, np.ndarray]:
        """Games left after each condition."""
        if self.wider is not None:
            # Few games fail as a rule, so counting those is much cheaper than counting afresh.
            left = {site: np.append(games, games[-1]) for site, games in self.wider._counts_by_site.items()}
            fails = f"({self.conditions[-1].sql}) IS NOT TRUE"
            sql = f"SELECT site, count(*) FROM selected WHERE {fails} GROUP BY site"
            for rows in self.wider.map_query(sql, _as_tuples):
                for site, games in rows:
                    left[site][-1] -= games
            return left
        passes = ", ".join(f"({condition.sql}) IS TRUE" for condition in self.conditions)
        sql = f"SELECT site, count(*), {passes} FROM selected GROUP BY ALL"
        counts: dict[str, np.ndarray] = {}
        for rows in map_runs(self.database, self.view, self.parts, sql, _as_tuples):
            for site, games, *passed in rows:
                counts[site] = counts.get(site, 0) + games * np.cumprod(passed)
        return counts

    def _players_among(self, ids: Sequence[int]) -> list[Player]:
        return self._players("id IN (SELECT unnest(?::UBIGINT[]))", tuple(ids)) if ids else []

    def _players(self, having: str, parameter: int | tuple[int, ...]) -> list[Player]:
        if self.wider is not None and self.wider.games == self.games:
            return self.wider._players(having, parameter)
        if (having, parameter) not in self._players_found:
            rows = self.arrow(
                f"""SELECT id, min(site) AS site, min(name) AS name, count(*) AS games
                FROM ({APPEARANCES} FROM selected) WHERE id IS NOT NULL GROUP BY id HAVING {having}
                ORDER BY games DESC, name, site""",
                [parameter],
            )
            self._players_found[having, parameter] = [Player(**row) for row in rows.to_pylist()]
        return list(self._players_found[having, parameter])

    @cached_property
    def _players_found(self) -> dict[tuple[str, int | tuple[int, ...]], list[Player]]:
        """A report's studies ask for the same ones."""
        return {}


def _as_tuples(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def select(database: Database, filters: Filters, seed: int = 0, *, needs_ratings: bool = True) -> Selection:
    """Apply the filters. Raises NoAnswerError, naming the cause, when no game is left."""
    named = named_players(database, filters.player)
    variant = chosen_variant(database, filters, named)
    conditions = tuple(
        one
        for one in all_conditions(database, filters, named, variant)
        if needs_ratings or one != RATINGS_KNOWN
    )
    view = contest_view(database, filters) if variant == CONTEST else database.view
    selection = Selection(
        database, variant, filters, seed, view, conditions, named, needs_ratings=needs_ratings
    )
    _require_dates(selection)
    if prior := filters.min_prior_games:
        database.define("variant_games", view, selection._site_parts)
        milestones = database.query(milestones_query("variant_games", selection.time_column, prior))
        selection = replace(selection, view=with_veterans(view, selection.time_column, milestones))
    if RATINGS_KNOWN in conditions and _lacks_ratings(selection):
        selection = _with_computed_ratings(selection)
    if filters.where:
        selection = _meeting_where(selection)
    if filters.last:
        selection = _last_games(selection.require_games(), None)
    return selection.require_games()


def _lacks_ratings(selection: Selection) -> bool:
    """Whether no game has both; or, away from the sites, a minority that is too small to study.

    A filter on ratings asks for those few.
    """
    step = selection.conditions.index(RATINGS_KNOWN)
    reach_it, rated = selection._games_left[step - 1 : step + 1]
    if rated and (selection.filters.limits_ratings or set(selection._counts_by_site) != {"other"}):
        return False
    return bool(rated < min(reach_it / 2, _FEWEST_RATED_GAMES))


def _with_computed_ratings(selection: Selection) -> Selection:
    """They come from all the games that count, whichever of those the filters choose."""
    database, filters = selection.database, selection.filters
    if filters.limits_ratings:
        raise NoAnswerError("A filter on ratings needs the games' own, and these have none.")
    kept = {name: value for name, value in filters.given().items() if name.startswith("include_")}
    everything = Filters(variant=selection.variant, site=filters.site, **kept)
    if everything not in database.computed_ratings:
        from whatwins.games.computed_ratings import computed_ratings  # It loads SciPy.

        database.computed_ratings[everything] = computed_ratings(
            select(database, everything, needs_ratings=False)
        )
    ratings = database.computed_ratings[everything]
    conditions = tuple(CAN_BE_RATED if one == RATINGS_KNOWN else one for one in selection.conditions)
    return replace(
        selection, view=ratings.over(selection.view), conditions=conditions, computed_ratings=ratings
    )


def _meeting_where(selection: Selection) -> Selection:
    from whatwins.games.where import checked_where  # It loads the rules, to spell moves.

    texts, parts = selection.filters.where, selection._variant_parts
    where = checked_where(selection.database, texts, parts, selection.view)
    conditions = (*selection.conditions, *where.conditions)
    narrowed = replace(selection, view=where.view, conditions=conditions, filter_warnings=where.warnings)
    with where.blamed():  # This first count meets any value that a condition fails on.
        left = list(narrowed._games_left)
    if left[-1] or not left[len(selection.conditions) - 1]:
        return narrowed
    try:
        return narrowed.require_games()
    except NoAnswerError as error:
        raise NoAnswerError(joined(str(error), where.values_there(conditions[left.index(0)]))) from None


def _require_dates(selection: Selection) -> None:
    if any(part.earliest for part in selection._variant_parts):
        return
    if selection.is_contests:
        needs_dates = ["since", "until"]
        lack = "this table has none: numbers, seasons and rounds in --time give only an order"
    else:
        needs_dates = ["since", "until", "min_prior_games", "last"]
        lack = "these games have none"
    for name in needs_dates:
        if getattr(selection.filters, name):
            raise NoAnswerError(f"{flag_of(name)} needs dates, and {lack}.")


def _last_games(selection: Selection, min_games: int | None) -> Selection:
    """The last games of each focal player, or of everyone where nobody is focal."""
    last, time = selection.filters.last or 1, selection.time_column
    milestones = selection.arrow(milestones_query("selected", time, last - 1, newest_first=True))
    if focal := [player.id for player in selection.focal_players(min_games)]:
        milestones = milestones.filter(pc.is_in(milestones["player"], pa.array(focal, pa.uint64())))
    recent = replace(selection, view=with_recent(selection.view, time, milestones))
    return replace(recent.narrow(f"last {last:,} of each", "recent"), before_last=selection)
