"""The study: fit each group of games, of chess or of any other contest, and put the answers side by side."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Protocol

import pandas as pd

from whatwins.errors import DataError, NoAnswerError, UsageError
from whatwins.games.by_player import require_scratch
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep, Result
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.chess.measure import ChessMomentum
from whatwins.studies.momentum.contests.measure import ContestMomentum
from whatwins.studies.momentum.groups import Subset, group_labels
from whatwins.studies.momentum.ledger import Ledger, labelled
from whatwins.studies.momentum.luck.study import luck_alone
from whatwins.studies.momentum.settings import APPROXIMATE, LUCK, MomentumSettings


class Competition(Protocol):
    """What differs between chess and other contests. Each records its tables in the analysis's ledger."""

    title: str
    player_noun: str
    players: list[Player]
    funnel: list[FunnelStep]

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        """Fit these focal players' games in `subset`. Raises DataError if they cannot be fitted."""

    def conclude(self) -> list[str]:
        """Add whatever concerns all groups, and return the findings."""


def study(selection: Selection, settings: MomentumSettings | None = None) -> Result:
    settings = settings or MomentumSettings()
    if selection.is_contests and settings.covariates:
        raise UsageError("A stored contest table keeps the covariates that it was imported with.")
    selection = selection.with_min_games(settings.min_games)
    if LUCK in settings.models and selection.is_contests:
        raise UsageError("--model luck needs opponents drawn from a pool by rating, as in online chess.")
    if settings.method == APPROXIMATE and selection.is_contests:
        raise UsageError("Contests are always sampled exactly; leave out --method.")
    if not selection.is_contests:
        require_scratch(selection.workers)
    if not settings.regressions:
        return luck_alone(selection, settings)
    ledger = Ledger(list(selection.warnings))
    analysis = Analysis(settings, selection.seed, selection.workers, ledger)
    competition: Competition = (
        ContestMomentum(selection, analysis) if selection.is_contests else ChessMomentum(selection, analysis)
    )
    _add_groups(competition, selection, settings, ledger)
    findings = competition.conclude()
    flags = settings.as_flags()
    tables = ledger.tables()
    if "lags" in tables and LUCK not in settings.models:
        flags["model"].append(LUCK)
    return Result(
        "momentum",
        competition.title,
        analysis.games_fitted[0],
        {**selection.settings, **flags},
        competition.funnel,
        [*findings, *ledger.findings],
        ledger.warnings,
        tables,
        ledger.posteriors,
        answers=ledger.answers,
        fitted_rows=pd.concat(ledger.fitted_rows, ignore_index=True) if ledger.fitted_rows else None,
    )


def _add_groups(
    competition: Competition, selection: Selection, settings: MomentumSettings, ledger: Ledger
) -> None:
    """A group that cannot be fitted is left out with a warning, as long as another can."""
    failures = []
    for cohort, subset in product(settings.cohorts or [None], settings.subsets or [None]):
        group = group_labels(cohort, subset)
        if cohort and (absent := cohort.absent(selection, competition.players, competition.player_noun)):
            ledger.warn(absent, {"cohort": cohort.label})
        try:
            members = cohort.members(selection, competition.players) if cohort else competition.players
            if not members:
                raise DataError(
                    f"No focal {competition.player_noun} is in this cohort. A cohort is chosen among those "
                    "whom the study follows: see --player and --min-games."
                )
            competition.add_group(members, subset, group)
        except DataError as error:
            failures.append(labelled(str(error), group))
    if not ledger.posteriors:
        raise NoAnswerError(" ".join(failures))
    ledger.warnings += failures
