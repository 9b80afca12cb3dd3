"""Every study that the games support, each variant on its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from whatwins.errors import DataError
from whatwins.games.choosing import games_by_variant
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.schema import CONTEST
from whatwins.games.selection import Selection, select
from whatwins.progress import progress
from whatwins.result import FunnelStep, Result
from whatwins.studies.calibration import study as calibration
from whatwins.studies.mates import study as mates
from whatwins.studies.momentum import study as momentum
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.report.regressions import regressions
from whatwins.studies.shared.origin import origin_of, with_origin
from whatwins.studies.summary import study as summary
from whatwins.text import counted

FEWEST_GAMES_OF_A_LESSER_VARIANT = 20


def _studies(selection: Selection, asked: MomentumSettings) -> dict[str, Callable[[], Result]]:
    momentum_study = partial(momentum.study, selection, asked)
    summary_study = partial(summary.study, selection, summary.SummarySettings(asked.session_gap))
    if selection.is_contests:
        others: dict[str, Callable[[], Result]] = {"calibration": partial(calibration.study, selection)}
    else:
        others = {**regressions(selection), "mates": partial(mates.study, selection)}
    return {"momentum": momentum_study, **others, "summary": summary_study}


def study(database: Database, filters: Filters, seed: int, asked: MomentumSettings) -> Result:
    """`asked` holds the momentum study's settings."""
    # With no games at all, selecting once raises the error that says so.
    there = games_by_variant(database)
    variants = [filters.variant] if filters.variant or not there else list(there)
    selections: list[Selection] = []
    reasons = {}
    for variant in variants:
        try:
            selection = select(database, replace(filters, variant=variant), seed)
            if selections and selection.games < FEWEST_GAMES_OF_A_LESSER_VARIANT:
                raise DataError(f"Too few games to tell anything ({selection.games:,} selected).")
            selections.append(selection)
        except DataError as reason:
            reasons[variant] = reason
    if not selections:
        raise next(iter(reasons.values()))

    sections, skipped = [], []
    origins = {one.variant: origin_of(one) for one in selections}
    work = [(one.variant, name, run) for one in selections for name, run in _studies(one, asked).items()]
    with progress("Studies", len(work)) as bar:
        for variant, name, run in work:
            try:
                sections.append(with_origin(run(), origins[variant]))
            except DataError as reason:
                skipped.append(f"{name.capitalize()}{f', {variant}' * (variant != CONTEST)}: {reason}")
            bar.advance()
    if not sections:
        raise DataError(" ".join(skipped))
    skipped += [f"Every study, {variant}: {reason}" for variant, reason in reasons.items()]

    games, read = sum(selection.games for selection in selections), database.store.games
    noun = "contest" if all(selection.is_contests for selection in selections) else "game"
    report = gather(
        Result(
            "report",
            f"What wins these {noun}s",
            games,
            {**filters.given(), "seed": seed},
            [FunnelStep("read", read), FunnelStep("selected", games)],
            [f"From {games:,} of the {counted(read, noun)} read."],
            warnings=database.store.warnings,
            skipped=skipped,
        ),
        sections,
    )
    return with_origin(report, sections[0].origin)


def gather(report: Result, sections: list[Result]) -> Result:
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
