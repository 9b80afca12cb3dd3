"""`whatwins analyse`."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.public import SELECTING, Command, Running, SourceName, options_of, public
from whatwins.engine.options import AUTO, engine_option, nodes_option
from whatwins.errors import DataError, NoAnswerError, UsageError
from whatwins.games.filters import AliasOptions, Filters, FunnelStep
from whatwins.games.scales import Scales, improves, whose
from whatwins.options import option, switch
from whatwins.rules.variants import TITLE_NAMES
from whatwins.text import counted, first_few, joined
from whatwins.workers import Workers, open_workers

if TYPE_CHECKING:
    from whatwins.engine.analysing import Plan, Survey
    from whatwins.games.database import Database
    from whatwins.games.selection import Selection
    from whatwins.result import Result

_HOW_TO_ADD_MOVES = "If the store was made with --headers-only, name its sources before --store."


@public
def analyse(
    *sources: SourceName,
    command: Command,
    store: str | PathLike[str] | None = option(
        None,
        "DIR",
        "The store, into which the sources are imported first. By default the one source, a store.",
    ),
    engine: str = engine_option(AUTO, "that evaluates the games"),
    nodes: int = nodes_option(10_000, "Nodes to search after each half-move. The time grows in step."),
    replace: bool = switch(
        "Also overwrite the evaluations of the source, another engine or a deeper search, so that all the "
        "games are on one scale.",
        panel="Engine",
    ),
    options: Mapping[str, Any] = options_of(*SELECTING),
) -> "Result":
    """Have an engine evaluate every half-move of the selected games, and keep that in a store.

    Every variant is taken unless you choose one. If it is stopped, the same command goes on from there.
    Evaluations that a game already has are kept, unless they are the same engine's with fewer nodes.

    Returns
    -------
    Result
        `games` were evaluated by this run. The table `evaluators` counts the selected games that have
        moves, by variant and `evaluated_by`.

    Examples
    --------
    On the command line: ``whatwins analyse games.pgn --store my-games``

    >>> whatwins.analyse("games.pgn", store="my-games", max_games=2).games
    2
    """
    from whatwins.api.provenance import recorded, with_checksums
    from whatwins.engine.analysing import Plan, Survey, carry_out
    from whatwins.engine.finding import engine_for, require_an_engine
    from whatwins.games.database import Database
    from whatwins.games.store.manifest import Store

    running, filters = Running.from_options(options), Filters.from_options(options)
    aliases = AliasOptions.from_options(options).pairs
    folder = _store_to_fill(sources, store, running)
    require_an_engine(engine)
    with open_workers(running.jobs, running.cluster) as workers:
        _prepare(sources, folder, options, workers)
        with Database(Store.open(folder), memory=running.memory, workers=workers, aliases=aliases) as before:
            plans = [
                Plan(one, Survey.of(one), engine_for(engine, one.variant), nodes, replace)
                for one in _selections(before, filters)
            ]
            _require_work(plans)
            carry_out(plans)
        with Database(Store.open(folder), memory=running.memory, workers=workers, aliases=aliases) as after:
            selections = _selections(after, filters)
            surveys = {one.variant: Survey.of(one) for one in selections}
            settings = {"store": str(folder), "engine": engine, "nodes": nodes, "replace": replace}
            result = _result(plans, selections, surveys, filters.given() | after.settings | settings)
            return recorded(result, command, with_checksums(after.store))


def _store_to_fill(
    sources: Sequence[SourceName], store: str | PathLike[str] | None, running: Running
) -> Path:
    from whatwins.folders import expanded
    from whatwins.games.store.manifest import is_store

    stores = [expanded(one) for one in sources if isinstance(one, str | PathLike) and is_store(one)]
    is_one_store = len(sources) == len(stores) == 1
    if store is None and not is_one_store:
        raise UsageError("The evaluations are kept in a store: name a new or existing one with --store DIR.")
    folder = stores[0] if store is None else Path(store)
    if is_one_store and stores[0].resolve() == folder.resolve() and running.max_games is not None:
        raise UsageError("--max-games limits an import. Choose among a store's games with --last or --since.")
    return folder


def _prepare(
    sources: Sequence[SourceName], folder: Path, options: Mapping[str, Any], workers: Workers
) -> None:
    """Import the sources, and take in what a run that was killed had finished."""
    from whatwins.api.loading import load, reading_of
    from whatwins.games.store.journal import fold_in
    from whatwins.games.store.manifest import Store

    imported = load(sources, folder, reading_of(options), workers, AliasOptions.from_options(options).pairs)
    named = {record.name for record in imported.read + imported.known}
    if named and (others := [one.name for one in Store.open(folder).sources if one.name not in named]):
        logging.getLogger("whatwins").info(
            f"The store also has games of {first_few(others)}, and the filters choose among them all."
        )
    fold_in(folder.resolve())


def _selections(database: "Database", filters: Filters) -> list["Selection"]:
    """One for each variant of chess of which the filters leave some games, the commonest first."""
    from whatwins.games.conditions import games_by_variant
    from whatwins.games.schema import CONTEST
    from whatwins.games.selection import select

    # Without games, or with a variant chosen, `select` knows best what to say.
    there = games_by_variant(database)
    variants = [filters.variant] if filters.variant or not there else [*there]
    selections, refusals = [], []
    for variant in (one for one in variants if one != CONTEST):
        try:
            # An engine needs no ratings, but --last should take the very games that a study will.
            chosen = Filters.from_options(filters.given() | {"variant": variant})
            selections.append(select(database, chosen, needs_ratings=bool(filters.last)))
        except NoAnswerError as refusal:
            refusals.append(refusal)
    if not selections:
        raise (
            refusals[0] if refusals else NoAnswerError("An engine needs games of chess, not other contests.")
        )
    return selections


def _require_work(plans: Sequence["Plan"]) -> None:
    with_moves = [plan for plan in plans if plan.survey.games]
    if not with_moves:
        raise NoAnswerError(f"None of the selected games has moves to evaluate. {_HOW_TO_ADD_MOVES}")
    if not any(plan.evaluator for plan in with_moves):
        raise DataError(joined(*_unplayed(with_moves)))


def _unplayed(plans: Sequence["Plan"]) -> Iterator[str]:
    from whatwins.engine.finding import NoEngine

    for plan in plans:
        if isinstance(plan.engine, NoEngine) and plan.survey.games:
            games = counted(plan.survey.games.total(), f"{TITLE_NAMES[plan.selection.variant]} game")
            yield f"No engine here can evaluate the {games}. {plan.engine.reason}"


def _result(
    plans: Sequence["Plan"],
    selections: Sequence["Selection"],
    surveys: Mapping[str, "Survey"],
    settings: dict[str, Any],
) -> "Result":
    import pandas as pd

    from whatwins.result import Result

    played = [(plan, surveys[plan.selection.variant]) for plan in plans if plan.selection.variant in surveys]
    played = [(plan, now) for plan, now in played if plan.evaluator]
    done = sum(now.games[plan.evaluator] for plan, now in played)
    added = done - sum(plan.survey.games[plan.evaluator] for plan, _ in played)
    database, selected = selections[0].database, sum(one.games for one in selections)
    with_moves = sum(survey.games.total() for survey in surveys.values())
    funnel = selections[0].funnel
    if len(selections) > 1:
        funnel = [funnel[0], FunnelStep("selected, in any variant", selected)]

    findings = [f"Evaluated {counted(added, 'game')} in the store {settings['store']}."]
    if done > added:
        findings.append(f"Earlier runs had evaluated {counted(done - added, 'game')} in the same way.")
    findings += _kept_evaluations(played)
    if selected < database.store.games:
        findings.append(f"The filters leave out {database.store.games - selected:,} of the store's games.")
    if done:
        findings.append("Now give that store to `whatwins player`, or to `whatwins worth --term evaluation`.")
    warnings = [*database.warnings, *_unplayed(plans)]
    if with_moves < selected:
        warnings.append(f"There are no moves in {counted(selected - with_moves, 'game')}.")
    if missed := sum(
        games for plan, now in played for old, games in now.games.items() if improves(plan.evaluator, old)
    ):
        warnings.append(
            f"The engine did not evaluate {counted(missed, 'game')}. It is not asked about a start position "
            "that it could misread, and games that were imported meanwhile wait for the next run."
        )
    rows = [
        (variant, name, survey.games[name], survey.gaps[name])
        for variant, survey in surveys.items()
        for name in sorted(survey.games, key=lambda name: (name is None, name))
    ]
    table = pd.DataFrame(rows, columns=["variant", "evaluated_by", "games", "with_gaps"])
    return Result("analyse", "Analysis", added, settings, funnel, findings, warnings, {"evaluators": table})


def _kept_evaluations(played: Sequence[tuple["Plan", "Survey"]]) -> Iterator[str]:
    kept: Counter[str] = Counter()
    gaps: Counter[str] = Counter()
    for plan, now in played:
        for name in filter(None, now.games):
            if name != plan.evaluator and not improves(plan.evaluator, name):
                kept[name] += now.games[name]
                gaps[name] += now.gaps[name]
    for name in sorted(kept):
        partly = f", {gaps[name]:,} of them only in part" if gaps[name] else ""
        yield f"Left alone {counted(kept[name], 'game')} evaluated by {whose(name)}{partly}."
    if kept and any(Scales(now.games).are_mixed for _, now in played):
        yield (
            "A pawn means something else to each engine and depth, so a study takes only the largest of "
            "these groups. --replace overwrites those left alone, and puts all the games on one scale."
        )
    elif kept:
        yield "--replace evaluates them anew, and overwrites what they have."
