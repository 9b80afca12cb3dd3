"""Every study that the games support, each variant on its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from whatwins.errors import DataError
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

Outcome = Result | str  # a study's result, or why there is none
Work = Callable[[], list[Outcome]]


def study(database: Database, filters: Filters, seed: int, asked: MomentumSettings) -> Result:
    """`asked` holds the momentum study's settings."""
    if database.store.games <= GAMES_IN_MEMORY and not database.workers.cluster:
        database.hold()
    selections, unselected = _selections(database, filters, seed)
    main = selections[0]
    owner = player.owner_of(main)
    work = [
        one
        for selection in selections
        for one in _work(selection, asked, of_owner=selection is main and owner is not None)
    ]
    outcomes = _side_by_side(work, database)
    origins = {selection.variant: origin_of(selection) for selection in selections}
    sections = [
        with_origin(one, origins[one.settings["variant"]]) for one in outcomes if isinstance(one, Result)
    ]
    skipped = [one for one in outcomes if isinstance(one, str)]
    if not sections:
        raise DataError(" ".join(skipped))

    games, read = sum(selection.games for selection in selections), database.store.games
    noun = "contest" if all(selection.is_contests for selection in selections) else "game"
    report = Result(
        "report",
        f"What wins {owner.name}'s games" if owner else f"What wins these {noun}s",
        games,
        {**filters.given(), "seed": seed},
        [FunnelStep("read", read), FunnelStep("selected", games)],
        [f"From {games:,} of the {counted(read, noun)} read."],
        warnings=database.store.warnings,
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
        except DataError as reason:
            reasons[variant] = reason
    if not selections:
        raise next(iter(reasons.values()))
    kept, *minor = sorted(selections, key=lambda selection: -selection.games)
    selections = [kept]
    for selection in minor:
        if selection.games >= FEWEST_GAMES_OF_A_MINOR_VARIANT:
            selections.append(selection)
        else:
            reasons[selection.variant] = DataError(
                f"Too few games to tell anything ({selection.games:,} selected)."
            )
    return selections, [f"Every study, {variant}: {reason}" for variant, reason in reasons.items()]


def _side_by_side(work: list[Work], database: Database) -> list[Outcome]:
    """On a large store each study takes every core and all the memory allowed, so there they take turns."""
    workers = database.workers if database.is_held else replace(database.workers, jobs=1)
    outcomes = []
    with progress("Studies", len(work)) as bar:
        for found in workers.map_locally(lambda run: run(), work, ahead=len(work)):
            outcomes += found
            bar.advance()
    return outcomes


def _work(selection: Selection, asked: MomentumSettings, *, of_owner: bool) -> list[Work]:
    """One variant's studies, in pieces that need nothing from each other."""

    def alone(name: str) -> Work:
        settings = (
            asked if name == "momentum" else STUDIES[name].from_options({"session_gap": asked.session_gap})
        )
        return lambda: [_attempt(name, selection, partial(run_study, name, selection, settings))]

    def player_and_momentum() -> list[Outcome]:
        """The player's own study repeats the verdict, so it runs after momentum, and stands before it."""
        [momentum] = alone("momentum")()
        own = PlayerSettings(timezone=asked.timezone, session_gap=asked.session_gap)
        fitted = momentum if isinstance(momentum, Result) else None
        return [_attempt("player", selection, partial(player.study, selection, own, fitted)), momentum]

    def in_one_replay() -> list[Outcome]:
        return [_attempt(name, selection, run) for name, run in regressions(selection).items()]

    if selection.is_contests:
        return [alone("momentum"), alone("calibration"), alone("summary")]
    first = player_and_momentum if of_owner else alone("momentum")
    return [first, in_one_replay, alone("mates"), alone("summary")]


def _attempt(name: str, selection: Selection, run: Callable[[], Result]) -> Outcome:
    try:
        return run()
    except DataError as reason:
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
