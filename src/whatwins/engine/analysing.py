"""Fill in a store's evaluations: which games need the engine, and the run through their parts."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from whatwins.engine.finding import NoEngine, Program
from whatwins.engine.whole_games import GAME_COLUMNS, Analysis, seconds_for
from whatwins.games.readings import MISSING, unpacked
from whatwins.games.scales import evaluator, improves
from whatwins.games.selection import Selection
from whatwins.games.store.journal import fold_in
from whatwins.progress import Bar, progress
from whatwins.text import counted, listed

# The replies take some 100 bytes each, which is many times what the store needs for an evaluation.
_MOST_PLIES_CACHED = 2_000_000


class Survey(NamedTuple):
    """Of the games that have moves, by `evaluated_by`: the `games`, their `plies`, and those with `gaps`."""

    games: Counter[str | None]
    plies: Counter[str | None]
    gaps: Counter[str | None]

    @classmethod
    def of(cls, selection: Selection) -> "Survey":
        survey = cls(Counter(), Counter(), Counter())
        sql = "SELECT evaluated_by, plies, evaluations FROM selected WHERE plies > 0"
        for rows in selection.map_query(sql, _by_evaluator):
            for row in rows:
                for counts, name in zip(survey, ("plies_count", "plies_sum", "has_gap_sum"), strict=True):
                    counts[row["evaluated_by"]] += row[name]
        return survey


def _by_evaluator(games: pa.Table) -> list[dict]:
    """Lichess gives no evaluation after a mate, so the last half-move's is no gap."""
    readings = unpacked(games["evaluations"], by_side=False)
    is_missing = readings.values == MISSING
    is_missing[readings.offsets[1:][readings.lengths > 0] - 1] = False
    games = games.append_column("has_gap", pa.array(readings.any_where(is_missing)))
    sums = [("plies", "count"), ("plies", "sum"), ("has_gap", "sum")]
    return games.group_by("evaluated_by", use_threads=False).aggregate(sums).to_pylist()


@dataclass(frozen=True)
class Plan:
    """For one variant. With `replace`, the `engine` also takes the games that another has evaluated."""

    selection: Selection
    survey: Survey
    engine: Program | NoEngine
    nodes: int
    replace: bool

    @property
    def evaluator(self) -> str | None:
        return evaluator(self.engine.name, self.nodes) if isinstance(self.engine, Program) else None

    @property
    def wanted(self) -> list[str | None]:
        """The values of `evaluated_by` whose games are to be searched."""
        new = self.evaluator
        return [
            old for old in self.survey.games if new and old != new and (self.replace or improves(new, old))
        ]

    @property
    def games(self) -> int:
        return sum(self.survey.games[one] for one in self.wanted)

    @property
    def plies(self) -> int:
        return sum(self.survey.plies[one] for one in self.wanted)


def carry_out(plans: Sequence[Plan]) -> None:
    plans = [plan for plan in plans if plan.games]
    if not plans:
        return
    logger, plies = logging.getLogger("whatwins"), sum(plan.plies for plan in plans)
    logger.info(_work_ahead(plans))
    try:
        with progress("Evaluating games", plies) as bar:
            for plan in plans:
                _evaluate_parts(plan, bar, cached=plies <= _MOST_PLIES_CACHED)
    except KeyboardInterrupt:
        logger.info("Stopped. The finished games are kept, and the same command goes on from there.")
        raise


def _evaluate_parts(plan: Plan, bar: Bar, *, cached: bool) -> None:
    assert isinstance(plan.engine, Program)
    selection, folder = plan.selection, plan.selection.database.store.path
    analysis = Analysis(plan.engine, plan.nodes, folder, plan.replace, cached)
    sql = f"SELECT {', '.join(GAME_COLUMNS)}, evaluated_by FROM selected WHERE plies > 0"
    for part in selection.parts:
        # In a run of days, an import may replace a part and clear it away. Its games wait for the next run.
        for games in selection.read_part(part, sql) if part.path.exists() else ():
            games = games.filter(pc.is_in(games["evaluated_by"], pa.array(plan.wanted, pa.string())))
            if not len(games):
                continue
            try:
                with closing(analysis.of_games(games.select(GAME_COLUMNS), selection.workers)) as batches:
                    for plies in batches:
                        bar.advance(plies)
            finally:
                fold_in(folder)


def _work_ahead(plans: Sequence[Plan]) -> str:
    games, plies = sum(plan.games for plan in plans), sum(plan.plies for plan in plans)
    engines = list(dict.fromkeys(plan.engine.name for plan in plans if isinstance(plan.engine, Program)))
    nodes, workers = plans[0].nodes, plans[0].selection.workers
    cores = workers.jobs if workers.cluster is None else max(sum(workers.cluster.nthreads().values()), 1)
    return (
        f"Evaluating {counted(games, 'game')} with {listed(engines)}: {counted(plies, 'half-move')} at "
        f"{nodes:,} nodes each, or roughly {_duration(seconds_for(plies, nodes) / cores)} on "
        f"{counted(cores, 'core')}. You can stop with Ctrl-C, and go on later."
    )


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")
