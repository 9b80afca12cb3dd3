"""Every study that the games support, each variant on its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import require_scratch
from whatwins.games.choosing import games_by_variant
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.selection import GAMES_IN_MEMORY, Selection, select
from whatwins.progress import progress
from whatwins.result import FunnelStep, Result
from whatwins.studies.catalogue import STUDIES, run_study
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.player import study as player
from whatwins.studies.player.settings import PlayerSettings
from whatwins.studies.report.regressions import regressions
from whatwins.studies.shared.origin import origin_of, with_origin
from whatwins.text import counted

FEWEST_GAMES_OF_A_MINOR_VARIANT = 20
_MEMORY_FOR_A_HELD_GAME = 8000  # A game takes about 600 bytes, and the studies need the rest.

Outcome = Result | str  # a study's result, or why there is none


def study(database: Database, filters: Filters, seed: int, asked: MomentumSettings) -> Result:
    """`asked` holds the momentum study's settings."""
    most_held = min(GAMES_IN_MEMORY, database.memory_bytes // _MEMORY_FOR_A_HELD_GAME)
    if database.store.games <= most_held and not database.workers.cluster:
        database.hold()
    selections, unselected = _selections(database, filters, seed)
    if not all(selection.is_contests for selection in selections):
        require_scratch(database.workers)
    main = selections[0]
    owner = player.owner_of(main)
    outcomes: list[Outcome] = []
    for selection in selections:
        with progress("Studies"):
            outcomes += _studies(selection, asked, of_owner=selection is main and owner is not None)
    origins = {selection.variant: origin_of(selection) for selection in selections}
    sections = [
        with_origin(one, origins[one.settings["variant"]]) for one in outcomes if isinstance(one, Result)
    ]
    skipped = [one for one in outcomes if isinstance(one, str)]
    if not sections:
        raise NoAnswerError(" ".join(skipped))

    games, read = sum(selection.games for selection in selections), database.store.games
    noun = "contest" if all(selection.is_contests for selection in selections) else "game"
    report = Result(
        "report",
        f"What wins {owner.name}'s games" if owner else f"What wins these {noun}s",
        games,
        {**filters.given(), **database.settings, "seed": seed},
        [FunnelStep("read", read), FunnelStep("selected", games)],
        [f"From {games:,} of the {counted(read, noun)} read."],
        warnings=database.warnings,
        skipped=[*skipped, *unselected],
    )
    return with_origin(_gather(report, sections), sections[0].origin)


def _selections(database: Database, filters: Filters, seed: int) -> tuple[list[Selection], list[str]]:
    """One for each variant, the largest first, and why there is none for the others."""
    # With no games at all, selecting once raises the error that says so.
    there = games_by_variant(database)
    variants = [filters.variant] if filters.variant or not there else list(there)
    selections, reasons = [], {}
    for variant in variants:
        try:
            selections.append(select(database, replace(filters, variant=variant), seed))
        except NoAnswerError as reason:
            reasons[variant] = reason
    if not selections:
        raise next(iter(reasons.values()))
    kept, *minor = sorted(selections, key=lambda selection: -selection.games)
    selections = [kept]
    for selection in minor:
        if selection.games >= FEWEST_GAMES_OF_A_MINOR_VARIANT:
            selections.append(selection)
        else:
            reasons[selection.variant] = NoAnswerError(
                f"Too few games to tell anything ({selection.games:,} selected)."
            )
    return selections, [f"Every study, {variant}: {reason}" for variant, reason in reasons.items()]


def _studies(selection: Selection, asked: MomentumSettings, *, of_owner: bool) -> Iterator[Outcome]:
    """One variant's, in turn. Each can use every core; side by side they would mostly wait for the GIL."""

    def alone(name: str) -> Outcome:
        settings = (
            asked if name == "momentum" else STUDIES[name].from_options({"session_gap": asked.session_gap})
        )
        return _attempt(name, selection, partial(run_study, name, selection, settings))

    momentum = alone("momentum")
    if of_owner:
        # The player's own study repeats the verdict, so it runs after momentum, and stands before it.
        own = PlayerSettings(timezone=asked.timezone, session_gap=asked.session_gap)
        fitted = momentum if isinstance(momentum, Result) else None
        yield _attempt("player", selection, partial(player.study, selection, own, fitted))
    yield momentum
    if selection.is_contests:
        yield alone("calibration")
    else:
        for name, run in regressions(selection).items():
            yield _attempt(name, selection, run)
        yield alone("mates")
    yield alone("summary")


def _attempt(name: str, selection: Selection, run: Callable[[], Result]) -> Outcome:
    try:
        return run()
    except NoAnswerError as reason:
        return _skipped(name, selection, str(reason))


def _skipped(name: str, selection: Selection, reason: str) -> str:
    variant = "" if selection.is_contests else f", {selection.variant}"
    return f"{name.capitalize()}{variant}: {reason}"


def _gather(report: Result, sections: list[Result]) -> Result:
    """The report with its sections, their findings as a table, and its own warnings said only once."""
    findings = [
        {"variant": section.settings.get("variant"), "study": section.study, "finding": finding}
        for section in sections
        for finding in section.findings
    ]
    return replace(
        report,
        tables={"findings": pd.DataFrame(findings)},
        sections=[
            replace(section, warnings=[text for text in section.warnings if text not in report.warnings])
            for section in sections
        ],
    )
