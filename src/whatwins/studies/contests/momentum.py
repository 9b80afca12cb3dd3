"""Winner and loser effects in a contest table. The verdict rests on the no-effect band."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from whatwins.errors import DataError, UsageError
from whatwins.games.selection import Player, Selection
from whatwins.result import FunnelStep
from whatwins.studies.contests import checks
from whatwins.studies.contests.band import Band, no_effect_band
from whatwins.studies.contests.league import League
from whatwins.studies.contests.loading import load_contests
from whatwins.studies.contests.models import league_regression
from whatwins.studies.contests.verdict import findings
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.quality import short_window_warnings
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.tables import with_sizes
from whatwins.studies.shared.sessions import in_seconds

_CHECKS = {"predictive": checks.predictive, "permutation": checks.permutation}


class ContestMomentum:
    title = "Winner and loser effects"
    player_noun = "contestant"

    def __init__(self, selection: Selection, analysis: Analysis) -> None:
        self.selection, self.analysis = selection, analysis
        self.settings, self.ledger = analysis.settings, analysis.ledger
        _refuse_chess_options(self.settings)
        gap = np.inf if self.settings.session_gap is None else in_seconds(self.settings.session_gap)
        self.contests = load_contests(selection, gap, self.settings.min_games)
        self.players, self.funnel = self.contests.focal_players, self.contests.funnel
        for warning in self.contests.warnings:
            self.ledger.warn(warning, {})

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        league, score, ratings = self._league_of(players, subset), self.contests.score, self.contests.ratings
        for regression in self.analysis.regressions(
            partial(league_regression, league, score, ratings), group
        ):
            self.analysis.record(replace(self.analysis.fit(regression), on_neutral_ground=True), group)
        history = league.history(score, ratings)
        rows = history.selected & league.focal[history.player]
        for warning in short_window_warnings(history.starts_session, rows, self.settings.lengths, "contests"):
            self.ledger.warn(warning, group)
        for length in self.settings.lengths:
            self._add_band(league, Model("adjusted", length, self.settings.include_drawn), group)

    def conclude(self) -> list[str]:
        contests, settings = self.contests, self.settings
        checked = self.analysis.check(
            {
                name: partial(check, contests.league, contests.score, contests.ratings)
                for name, check in _CHECKS.items()
            }
        )
        if settings.has_groups:
            checked = replace(checked, findings=[f"[all contests] {text}" for text in checked.findings])
        else:
            step = "fitted" if settings.include_drawn else "decided and fitted"
            self.funnel.append(FunnelStep(step, self.analysis.games_fitted[0]))
        self.ledger.attach(checked, {})
        return findings(self.ledger.tables(), contests)

    def _league_of(self, players: Sequence[Player], subset: Subset | None) -> League:
        league, members = self.contests.league, set(players)
        selected = league.selected
        if subset and subset.filters:
            ids = subset.of_selection(self.selection).query("SELECT game_id FROM selected")["game_id"]
            selected = selected & self.contests.ids.isin(ids).to_numpy()
        elif subset:
            later = np.cumsum(selected) > selected.sum() / 2
            selected = selected & (later if subset.label == "later" else ~later)
        focal = np.array([player in members for player in self.contests.players])
        focal &= np.isin(np.arange(len(focal)), league.schedule.sides[selected])
        if not focal.any():
            raise DataError("No focal contestant has a contest in this period.")
        return replace(league, selected=selected, focal=focal)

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


def _refuse_chess_options(settings: MomentumSettings) -> None:
    given = {
        "--winner-loser": settings.winner_loser,
        "--on-time": settings.on_time,
        "--player-slopes": settings.player_slopes,
        "--feed-back-ratings": settings.check.feed_back_ratings,
        "A cohort by rating or title": any(cohort.band or cohort.title for cohort in settings.cohorts),
    }
    if refused := [option for option, value in given.items() if value]:
        raise UsageError(f"{refused[0]} is for chess, not for contest tables.")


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
