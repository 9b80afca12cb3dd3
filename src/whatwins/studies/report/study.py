"""Every study that the games support, each variant on its own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import require_scratch
from whatwins.games.conditions import games_by_variant
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.part_queries import hold_if_small
from whatwins.games.selection import Selection, select
from whatwins.progress import progress
from whatwins.result import Answer, FunnelStep, Result, Staged, origin_of, with_origin
from whatwins.rules.variants import TITLE_NAMES
from whatwins.studies.calibration import study as calibration
from whatwins.studies.calibration.settings import CalibrationSettings
from whatwins.studies.catalogue import STUDIES, run_study
from whatwins.studies.openings import study as openings
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.pieces import study as pieces
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.player import study as player
from whatwins.studies.player.history import owner_of
from whatwins.studies.player.settings import PlayerSettings
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.studies.shared.settings import RegressionSettings
from whatwins.text import counted, listed

FEWEST_GAMES_OF_A_MINOR_VARIANT = 20
# With fewer games of a minor variant, the studies that fit many terms could only say that they are too few.
FEWEST_GAMES_FOR_MANY_TERMS = 100

Outcome = Result | str  # a study's result, or why there is none
Done = TypeVar("Done", Result, Staged)


def in_stages(database: Database, filters: Filters, seed: int, asked: Mapping[str, Any]) -> Staged:
    """`asked` are the options that were given for its studies. Each takes those that it knows.

    The last stage is that of the player's study.
    """
    hold_if_small(database)
    selections, unselected = _studied_and_skipped(database, filters, seed)
    if not all(selection.is_contests for selection in selections):
        require_scratch(database.workers)
    main = selections[0]
    owner = owner_of(main)
    outcomes: list[Outcome | Staged] = []
    for selection in selections:
        with progress("Studies"):
            outcomes += _studies(selection, asked, is_main=selection is main, has_owner=owner is not None)
    origins = {selection.variant: origin_of(selection) for selection in selections}
    studies = [one for one in outcomes if not isinstance(one, str)]
    skipped = [one for one in outcomes if isinstance(one, str)]
    if not studies:
        raise NoAnswerError(" ".join(skipped))

    games, read = sum(selection.games for selection in selections), database.store.games
    noun = "contest" if all(selection.is_contests for selection in selections) else "game"
    is_mixed = 2 * main.games <= games
    is_named = not (is_mixed or main.is_contests or main.variant == "standard")
    kind = f"{TITLE_NAMES[main.variant]} {noun}s" if is_named else f"{noun}s"
    report = Result(
        "report",
        f"What wins {owner.name}'s {kind}" if owner else f"What wins these {kind}",
        games,
        {**filters.given(), **database.settings, "seed": seed},
        [FunnelStep("read", read), FunnelStep("selected", games)],
        [f"From {games:,} of the {counted(read, noun)} read."],
        warnings=database.warnings,
        skipped=[*skipped, *unselected],
        answers=[_variants_answer(selections)] if is_mixed else [],
    )

    def with_sections(results: list[Result]) -> Result:
        sections = [with_origin(one, origins[one.settings["variant"]]) for one in results]
        return with_origin(_with_sections(report, sections), sections[0].origin)

    def finish() -> Result:
        return with_sections([one.finish() if isinstance(one, Staged) else one for one in studies])

    return Staged(with_sections([one.early if isinstance(one, Staged) else one for one in studies]), finish)


def _variants_answer(selections: list[Selection]) -> Answer:
    """Where no variant has most of the games, the answers that open a report must not pass for all."""
    names = [TITLE_NAMES.get(selection.variant, "Contests") for selection in selections]
    counts = [f"{name} ({selection.games:,})" for name, selection in zip(names, selections, strict=True)]
    return Answer(
        "Which games are these?",
        f"{len(selections)} variants; these answers are for {names[0]}",
        f"Each is studied on its own: {listed(counts)}.",
        weight=1,
        pinned=True,
    )


def _studied_and_skipped(
    database: Database, filters: Filters, seed: int
) -> tuple[list[Selection], list[str]]:
    """The variants to study, the largest first, and why each other is not studied."""
    # With no games at all, selecting once raises the error that says so.
    there = games_by_variant(database)
    variants = [filters.variant] if filters.variant or not there else list(there)
    selections, reasons = [], {}
    for variant in variants:
        try:
            selections.append(select(database, replace(filters, variant=variant), seed))
        except NoAnswerError as reason:
            reasons[variant] = str(reason)
    if not selections:
        raise NoAnswerError(reasons[variants[0]])
    selections.sort(key=lambda selection: -selection.games)
    for minor in selections[1:]:
        if minor.games < FEWEST_GAMES_OF_A_MINOR_VARIANT:
            reasons[minor.variant] = f"Too few games to tell anything ({minor.games:,} selected)."
    studied = [selection for selection in selections if selection.variant not in reasons]
    return studied, [f"Every study, {variant}: {reason}" for variant, reason in reasons.items()]


def _studies(
    selection: Selection, asked: Mapping[str, Any], *, is_main: bool, has_owner: bool
) -> Iterator[Outcome | Staged]:
    """One variant's, in turn. Each can use every core; side by side they would mostly wait for the GIL."""

    def run_named(name: str) -> Outcome:
        given = asked if name == "momentum" else {"session_gap": asked.get("session_gap")}
        return _attempt(name, selection, partial(run_study, name), STUDIES[name].from_options(given))

    def skip(name: str) -> str:
        return _skipped(name, selection, f"Too few games for an answer ({selection.games} selected).")

    is_small = not is_main and selection.games < FEWEST_GAMES_FOR_MANY_TERMS
    momentum, has_own_berserk = skip("momentum") if is_small else run_named("momentum"), False
    if is_main and has_owner:
        # The player's own study repeats the verdict, so it runs after momentum, and stands before it.
        fitted = momentum if isinstance(momentum, Result) else None
        own = _attempt("player", selection, player.in_stages, PlayerSettings.from_options(asked), fitted)
        tables = own.early.tables if isinstance(own, Staged) else {}
        has_own_berserk = "clock" in tables and "berserk" in set(tables["clock"]["kind"])
        yield own
        if "after_loss" in tables:
            momentum = _without_answers(momentum, "playing_on", "luck_outcomes")
    # For contests, `calibration` gives the same answers on home and on each covariate.
    yield _without_answers(momentum, "covariates")
    if selection.is_contests:
        yield run_named("calibration")
    else:
        if is_small:
            yield from (run_named("calibration"), skip("openings"), skip("pieces"))
        else:
            # An engine that was named need not play the minor variants.
            engine = {name: asked.get(name) for name in ("engine", "nodes") if is_main}
            yield from regressions(selection, OpeningSettings.from_options(engine), has_own_berserk)
        yield run_named("mates")
        if selection.computed_ratings and not selection.computed_ratings.owner:
            yield _without_answers(run_named("ranking"), "forecasts")
    yield run_named("summary")


def regressions(
    selection: Selection, of_openings: OpeningSettings, has_own_berserk: bool = False
) -> Iterator[Outcome]:
    """From one read and one replay, whose rows are freed after the last.

    `has_own_berserk` says that the player study has valued the owner's berserk.
    """
    of_pieces = PiecesSettings()
    readings = [
        calibration.reading(selection),
        openings.reading(selection, of_openings),
        pieces.snapshots_of(selection, of_pieces).reading,
    ]
    games = GameRows(selection, RegressionSettings(), readings)
    yield _attempt("calibration", selection, calibration.study, CalibrationSettings(), games, has_own_berserk)
    yield _attempt("openings", selection, openings.study, of_openings, games)
    yield _attempt("pieces", selection, pieces.study, of_pieces, games)


def _attempt(name: str, selection: Selection, run: Callable[..., Done], *arguments: object) -> Done | str:
    """Any other error, such as a failing disk, ends the report."""
    try:
        return run(selection, *arguments)
    except NoAnswerError as reason:
        return _skipped(name, selection, str(reason))


def _skipped(name: str, selection: Selection, reason: str) -> str:
    variant = "" if selection.is_contests else f", {selection.variant}"
    return f"{name.capitalize()}{variant}: {reason}"


def _without_answers(outcome: Outcome, *tables: str) -> Outcome:
    """Without those that rest on these `tables`, whose question another section answers."""
    if isinstance(outcome, str):
        return outcome
    return replace(outcome, answers=[one for one in outcome.answers if set(tables).isdisjoint(one.tables)])


def _with_sections(report: Result, sections: list[Result]) -> Result:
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
