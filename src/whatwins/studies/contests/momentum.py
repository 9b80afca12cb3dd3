"""Winner and loser effects in a contest table. The verdict rests on the no-effect band."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from whatwins.errors import DataError, UsageError
from whatwins.games.selection import Selection
from whatwins.result import FunnelStep, Result
from whatwins.studies.contests import checks
from whatwins.studies.contests.band import Band, no_effect_band
from whatwins.studies.contests.groups import league_of
from whatwins.studies.contests.league import League
from whatwins.studies.contests.loading import Contests, load_contests
from whatwins.studies.contests.models import league_regression
from whatwins.studies.contests.verdict import findings
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.fitting import fit
from whatwins.studies.momentum.groups import group_labels
from whatwins.studies.momentum.ledger import Ledger, labelled
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.quality import short_window_warnings
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.tables import players_table, terms_table, with_sizes
from whatwins.studies.shared.sessions import in_seconds

_CHECKS = {"predictive": checks.predictive, "permutation": checks.permutation}


def study(selection: Selection, settings: MomentumSettings | None = None) -> Result:
    settings = settings or MomentumSettings()
    _refuse_chess_options(settings)
    gap = np.inf if settings.session_gap is None else in_seconds(settings.session_gap)
    contests = load_contests(selection, gap, settings.min_games)
    ledger = Ledger(list(contests.warnings))
    analysis = _Analysis(selection, settings, contests, ledger)
    analysis.add_groups()
    analysis.add_checks()
    tables = ledger.tables()
    games = int(tables["effects"]["games"].iloc[0])
    fitted = FunnelStep("fitted" if settings.include_drawn else "decided and fitted", games)
    return Result(
        "momentum",
        "Winner and loser effects",
        games,
        {**selection.settings, **settings.as_flags()},
        contests.funnel if settings.has_groups else [*contests.funnel, fitted],
        [*findings(tables, contests), *ledger.findings],
        ledger.warnings,
        tables,
        ledger.posteriors,
    )


def _refuse_chess_options(settings: MomentumSettings) -> None:
    given = {
        "--winner-loser": settings.winner_loser,
        "--on-time": settings.on_time,
        "--player-slopes": settings.player_slopes,
        "--feed-back-ratings": settings.check.feed_back_ratings,
        "A cohort by rating or title": any(cohort.band or cohort.title for cohort in settings.cohorts),
    }
    for option in filter(given.get, given):
        raise UsageError(f"{option} is for chess, not for contest tables.")


@dataclass(frozen=True)
class _Analysis:
    selection: Selection
    settings: MomentumSettings
    contests: Contests
    ledger: Ledger

    def add_groups(self) -> None:
        """A group that cannot be fitted is left out with a warning, as long as another can."""
        failures = []
        for cohort, subset in product(self.settings.cohorts or [None], self.settings.subsets or [None]):
            group = group_labels(cohort, subset)
            if cohort and (absent := cohort.absent(self.contests.focal_players, "contestant")):
                self.ledger.warn(absent, {"cohort": cohort.label})
            try:
                self._add(league_of(self.selection, self.contests, cohort, subset), group)
            except DataError as error:
                failures.append(labelled(str(error), group))
        if not self.ledger.posteriors:
            raise DataError(" ".join(failures))
        self.ledger.warnings += failures

    def add_checks(self) -> None:
        contests, settings = self.contests, self.settings
        of_league = {
            name: partial(check, contests.league, contests.score, contests.ratings)
            for name, check in _CHECKS.items()
        }
        sampling = settings.sampling(self.selection.seed)
        checked = run_checks(
            of_league, settings.checked_model, sampling, settings.check, self.selection.workers
        )
        prefix = "[all contests] " * settings.has_groups
        self.ledger.attach(replace(checked, findings=[prefix + text for text in checked.findings]), {})

    def _add(self, league: League, group: Mapping[str, str]) -> None:
        """Raises DataError if no model can be fitted."""
        score, ratings = self.contests.score, self.contests.ratings
        sampling = self.settings.sampling(self.selection.seed)
        build = partial(league_regression, league, score, ratings)
        for regression in self.ledger.each_regression(build, self.settings.fits, group):
            fitted = fit(regression, sampling, self.selection.workers)
            labels = self.settings.labels(regression.model, group)
            tables = {
                "effects": terms_table(fitted.population()).assign(games=int(fitted.games.sum())),
                # Without the home term, a contestant's change in win probability is for neutral ground.
                "players": players_table(replace(fitted, gammas={})),
            }
            self.ledger.keep_fit(tables, labels)
            self.ledger.posteriors[labels["fit"]] = fitted.to_arviz()
        history = league.history(score, ratings)
        rows = history.selected & league.focal[history.player]
        for warning in short_window_warnings(history.starts_session, rows, self.settings.lengths, "contests"):
            self.ledger.warn(warning, group)
        for length in self.settings.lengths:
            self._add_band(league, Model("adjusted", length, self.settings.include_drawn), group)

    def _add_band(self, league: League, model: Model, group: Mapping[str, str]) -> None:
        score, ratings = self.contests.score, self.contests.ratings
        try:
            band = no_effect_band(league, score, ratings, model, self.selection.seed, self.selection.workers)
        except DataError as error:
            self.ledger.warn(str(error), group)
            return
        tables = {
            "band": _band_table(band, int(league.outcomes(score, model.include_drawn).sum())),
            "band_simulations": pd.DataFrame({"slope": band.simulated}),
        }
        self.ledger.keep(tables, {"history": model.length, **group})


def _band_table(band: Band, contests: int) -> pd.DataFrame:
    """`estimate` is the observed slope less the mean of the simulated ones."""
    lower, upper = band.limits
    row = {
        "games": contests,
        "observed": band.observed,
        "no_effect_mean": band.simulated.mean(),
        "no_effect_lower": lower,
        "no_effect_upper": upper,
        "estimate": band.excess,
        "std_error": band.simulated.std(ddof=1),
        "lower": band.observed - upper,
        "upper": band.observed - lower,
        "p_value": band.p_value,
        "simulations": len(band.simulated),
        "shows_effect": band.shows_effect,
    }
    return with_sizes(pd.DataFrame([row]))
