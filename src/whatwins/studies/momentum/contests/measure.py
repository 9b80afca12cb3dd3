"""The momentum study's form for a contest table, where every figure is set against the no-effect band."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from whatwins.errors import DataError, UsageError
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import in_seconds
from whatwins.result import FunnelStep
from whatwins.studies.momentum.analysis import Analysis
from whatwins.studies.momentum.chess.screening import short_window_warnings
from whatwins.studies.momentum.contests import checks
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, Slope, excess_table
from whatwins.studies.momentum.contests.doubts import ContestJudgement, judge
from whatwins.studies.momentum.contests.fading import Fading
from whatwins.studies.momentum.contests.league import Played
from whatwins.studies.momentum.contests.loading import load_contests
from whatwins.studies.momentum.contests.models import corrected, league_regression, model_slopes
from whatwins.studies.momentum.contests.pairing import pairing_table
from whatwins.studies.momentum.contests.winner_loser import WinnerLoser
from whatwins.studies.momentum.contests.words import answers, findings
from whatwins.studies.momentum.differences import differences_table
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.groups import Subset
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.verdict import EFFECT, REVERSE, WITHHELD, verdict_table

_CHECKS = {"predictive": checks.predictive, "permutation": checks.permutation}


class ContestMomentum:
    title = "Winner and loser effects"
    player_noun = "contestant"

    def __init__(self, selection: Selection, analysis: Analysis) -> None:
        self._selection, self._analysis = selection, analysis
        self._settings, self._ledger = analysis.settings, analysis.ledger
        _refuse_chess_options(self._settings)
        gap = np.inf if self._settings.session_gap is None else in_seconds(self._settings.session_gap)
        self._contests = load_contests(selection, gap, self._settings.min_games)
        self.players, self.funnel = self._contests.focal_players, self._contests.funnel
        for warning in self._contests.warnings:
            self._ledger.warn(warning, {})
        simulator = Simulator(selection.seed, selection.workers)
        self._pairing = pairing_table(self._contests.played, simulator)
        self._simulator = replace(simulator, follows_results=bool(self._pairing["follows_results"].any()))
        self._fitted_players: set[Player] = set()
        self._compared: dict[tuple[str, ...], Fit] = {}

    def add_group(self, players: Sequence[Player], subset: Subset | None, group: Mapping[str, str]) -> None:
        played, analysis = self._played_by(players, subset), self._analysis
        regressions = list(analysis.regressions(partial(league_regression, played), group))
        self._fitted_players.update(players)
        for length in self._settings.lengths:
            judgement = self._judge(played, length, group)
            wanted = [regression for regression in regressions if regression.model.length == length]
            others = [each.model for each in wanted if not each.model.is_adjusted]
            bands = judgement.bands | self._bands(played, partial(model_slopes, others))
            for regression in wanted:
                fitted = replace(analysis.fit(regression), on_neutral_ground=True)
                self._record(fitted, bands.get(regression.model.name), judgement, group)
                about = {"game_id": self._contests.ids, "started_at": self._contests.dates}
                about_rows = {name: column.to_numpy()[regression.rows] for name, column in about.items()}
                analysis.keep_rows(fitted, regression, group, about_rows)
            looks_closer = length == self._settings.lengths[0] and (not group or self._settings.winner_loser)
            if looks_closer and judgement.verdict.basis:
                self._look_closer(played, group)
        history = played.history
        rows = history.selected & played.league.focal[history.player]
        for warning in short_window_warnings(
            history.starts_session, rows, self._settings.lengths, "contests"
        ):
            self._ledger.warn(warning, group)

    def conclude(self) -> list[str]:
        contests, settings, ledger = self._contests, self._settings, self._ledger
        checked = self._analysis.check(
            {name: partial(check, contests.played) for name, check in _CHECKS.items()}
        )
        if settings.has_groups:
            checked = replace(checked, findings=[f"[all contests] {text}" for text in checked.findings])
            everyone = self._played_by(list(self._fitted_players), None)
            for length in settings.lengths:
                self._judge(everyone, length, {})
            if len(differences := differences_table(self._compared)):
                ledger.keep({"differences": differences}, {"model": self._compared_model})
        else:
            step = "fitted" if settings.include_drawn else "decided and fitted"
            self.funnel.append(FunnelStep(step, self._analysis.games_fitted[0]))
        ledger.keep({"pairing": self._pairing}, {})
        ledger.attach(checked, {})
        # A warning of poor mixing names terms, and the tables show this one as the home advantage.
        ledger.warnings = [warning.replace("gamma_colour", "gamma_home") for warning in ledger.warnings]
        tables = ledger.tables()
        ledger.answers += answers(tables)
        return findings(tables, contests.played)

    @property
    def _compared_model(self) -> str:
        return "adjusted" if "adjusted" in self._settings.models else self._settings.models[0]

    def _played_by(self, players: Sequence[Player], subset: Subset | None) -> Played:
        league, members = self._contests.played.league, set(players)
        selected = league.selected
        if subset and subset.filters:
            ids = subset.of_selection(self._selection).query("SELECT game_id FROM selected")["game_id"]
            selected = selected & self._contests.ids.isin(ids).to_numpy()
        elif subset:
            later = np.cumsum(selected) > selected.sum() / 2
            selected = selected & (later if subset.label == "later" else ~later)
        focal = np.array([player in members for player in self._contests.players])
        focal &= np.isin(np.arange(len(focal)), league.schedule.sides[selected])
        if not focal.any():
            raise DataError("No focal contestant has a contest in this period.")
        return replace(self._contests.played, league=replace(league, selected=selected, focal=focal))

    def _judge(self, played: Played, length: int, group: Mapping[str, str]) -> ContestJudgement:
        model, league = Model("adjusted", length, self._settings.include_drawn), played.league
        judgement = judge(played, model, self._simulator)
        contests, focal = (
            int(league.outcomes(played.score, model.include_drawn).sum()),
            np.flatnonzero(league.focal),
        )
        only = league.names[focal[0]] if len(focal) == 1 else None
        tables = {
            "verdict": verdict_table(judgement.verdict, players=len(focal), games=contests, player=only)
        }
        if band := judgement.bands.get("adjusted"):
            tables["band"] = _band_table(band, contests, judgement.verdict.claim)
            tables["band_simulations"] = pd.DataFrame({"slope": band.simulated})
        if judgement.refits:
            tables["refits"] = excess_table("change", judgement.refits)
        self._ledger.keep(tables, {"history": length, **group})
        for warning in judgement.warnings:
            self._ledger.warn(warning, group)
        return judgement

    def _record(
        self, fitted: Fit, band: Band | None, judgement: ContestJudgement, group: Mapping[str, str]
    ) -> None:
        model, labels = fitted.model, self._settings.labels(fitted.model, group)
        shown = corrected(fitted, band) if band else fitted
        self._analysis.record(shown, group)
        self._ledger.posteriors[labels["fit"]] = fitted.to_arviz
        if not band:
            self._ledger.warn(_UNCORRECTED, group)
            return
        slopes = {"as_fitted": fitted.typical("beta").mean(), "corrected": shown.typical("beta").mean()}
        self._ledger.keep({"corrections": pd.DataFrame([slopes])}, labels)
        if judgement.verdict.claim == WITHHELD:
            self._ledger.warn(_NO_ANSWER, group)
        elif (model.name, model.length) == (self._compared_model, self._settings.lengths[0]):
            self._compared[tuple(group.values())] = shown

    def _look_closer(self, played: Played, group: Mapping[str, str]) -> None:
        apart = WinnerLoser.of(played, self._settings.include_drawn)
        self._ledger.keep({"winner_loser": apart.table(self._bands(played, apart.slopes))}, group)
        fading = Fading.of(played.league, self._settings.include_drawn)
        if fading.edges:
            self._ledger.keep(
                {"fading": fading.table(played.league, self._bands(played, fading.slopes))}, group
            )

    def _bands(self, played: Played, measure: Callable[[Played], Mapping[str, Slope]]) -> dict[str, Band]:
        return self._simulator.bands(played, measure, SIMULATIONS // 2)


_UNCORRECTED = "With so little to go on, the slopes in the tables are not corrected by a no-effect band."
_NO_ANSWER = "The slopes in the tables take the rows as they are written, so they are no answer either."


def _refuse_chess_options(settings: MomentumSettings) -> None:
    given = {
        "--on-time": settings.on_time,
        "--player-slopes": settings.player_slopes,
        "--feed-back-ratings": settings.check.feed_back_ratings,
        "A cohort by rating or title": any(cohort.band or cohort.title for cohort in settings.cohorts),
    }
    if refused := [option for option, value in given.items() if value]:
        raise UsageError(f"{refused[0]} is for chess, not for contest tables.")


def _band_table(band: Band, contests: int, claim: str) -> pd.DataFrame:
    """`estimate` is the adjusted model's slope less the middle of the band."""
    return excess_table("model", {"adjusted": band}).assign(
        games=contests,
        observed=band.observed,
        no_effect_mean=band.centre,
        no_effect_lower=band.lower,
        no_effect_upper=band.upper,
        p_value=band.p_value,
        simulations=len(band.simulated),
        shows_effect=claim in (EFFECT, REVERSE),
    )
