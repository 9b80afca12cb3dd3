"""Load a table of contests, and measure each group of them against the no-effect band."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.selection import Selection
from whatwins.games.sessions import in_seconds
from whatwins.result import Found, FunnelStep
from whatwins.stats.estimate import Estimate
from whatwins.studies.momentum import measuring
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.chess.screening import short_window_warnings
from whatwins.studies.momentum.contests import checks, models, words
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, pairing_table
from whatwins.studies.momentum.contests.doubts import gather_evidence
from whatwins.studies.momentum.contests.league import LoadedContests, RatedLeague, load_contests
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.groups import Group, form_groups
from whatwins.studies.momentum.measuring import Measured, joined, labelled, warned
from whatwins.studies.momentum.models import Model, Regression
from whatwins.studies.momentum.settings import APPROXIMATE, LUCK, MomentumSettings
from whatwins.studies.momentum.tables import differences, estimates_table, fit_tables, with_estimate
from whatwins.studies.momentum.verdict import Claim, Evidence, Verdict, decide

_UNCORRECTED = "With so little to go on, the slopes in the tables are not corrected by a no-effect band."
_NO_ANSWER = "The slopes in the tables take the rows as they are written, so they are no answer either."


@dataclass(frozen=True)
class Contests:
    selection: Selection
    settings: MomentumSettings
    loaded: LoadedContests
    groups: list[Group]
    warnings: list[str]

    title = "Winner and loser effects"
    main_table = "verdict"

    @classmethod
    def load(cls, selection: Selection, settings: MomentumSettings) -> "Contests":
        _refuse_chess_options(settings)
        gap = np.inf if settings.session_gap is None else in_seconds(settings.session_gap)
        loaded = load_contests(selection, gap, settings.min_games)
        groups, warnings = form_groups(selection, settings, loaded.focal_players, "contestant")
        return cls(selection, settings, loaded, groups, [*loaded.warnings, *warnings])

    def measure(self) -> Measured:
        selection, settings = self.selection, self.settings
        groups, players = measuring.of_each_group(self._group, self.groups)
        sampling = settings.sampling(selection.seed)
        checked = run_checks(checks.of_league(self.loaded.rated), settings, sampling, selection.workers)
        parts: list[Found] = [Measured(funnel=self.loaded.funnel), groups]
        if settings.has_groups:
            everyone = self._focused_on(Group(list(players)))
            parts += [self._judged(everyone, length, {}).found for length in settings.lengths]
            parts.append(Found(differences(groups.compared)))
            checked = replace(checked, findings=[f"[all contests] {text}" for text in checked.findings])
        else:
            step = "fitted" if settings.include_drawn else "decided and fitted"
            parts.append(Measured(funnel=[FunnelStep(step, groups.fits[0].games)]))
        measured = joined([*parts, Found({"pairing": self._pairing}), checked])
        # A warning of poor mixing names terms, and the tables show this one as the home advantage.
        return replace(
            measured, warnings=[one.replace("gamma_colour", "gamma_home") for one in measured.warnings]
        )

    def describe(self, verdicts: Mapping[Evidence, Verdict], tables: Mapping[str, pd.DataFrame]) -> Found:
        return words.describe(verdicts, tables, self.loaded.rated)

    @cached_property
    def _pairing(self) -> pd.DataFrame:
        return pairing_table(self.loaded.rated, Simulator(self.selection.seed, self.selection.workers))

    @property
    def _simulator(self) -> Simulator:
        follows_results = bool(self._pairing["follows_results"].any())
        return Simulator(self.selection.seed, self.selection.workers, follows_results)

    def _focused_on(self, group: Group) -> RatedLeague:
        """Every contest stays, for the ratings and as an earlier result. Only the group's are outcomes."""
        rated, subset, members = self.loaded.rated, group.subset, set(group.players)
        league = replace(rated.league, focal=np.array([one in members for one in self.loaded.players]))
        if subset and subset.filters:
            ids = subset.of_selection(self.selection).query("SELECT game_id FROM selected")["game_id"]
            league = replace(league, selected=league.selected & self.loaded.ids.isin(ids).to_numpy())
        elif subset:
            history = replace(rated.history, selected=league.selected[rated.history.game])
            league = replace(league, chosen_sides=subset.in_half(history)[league.rows])
        followed = league.schedule.sides[league.selected[:, None] & league.focal_sides]
        if not len(followed):
            raise NoAnswerError("No focal contestant has a contest in this period.")
        focal = np.isin(np.arange(len(league.names)), followed)
        return replace(rated, league=replace(league, focal=focal))

    def _group(self, group: Group) -> Iterator[Found]:
        rated, settings, labels = self._focused_on(group), self.settings, group.labels
        regressions, failures = [], []
        for model in settings.fits:
            try:
                regressions.append(models.league_regression(rated, model))
            except NoAnswerError as error:
                failures.append(str(error))
        if not regressions:
            raise NoAnswerError(failures[0])
        yield warned(labels, failures)

        for length in settings.lengths:
            judged = self._judged(rated, length, labels)
            yield judged.found
            own = [regression for regression in regressions if regression.model.length == length]
            others = partial(models.model_slopes, [each.model for each in own if not each.model.is_adjusted])
            bands = judged.bands | self._simulator.bands(rated, others, SIMULATIONS // 2)
            for regression in own:
                yield from self._fitted(regression, bands.get(regression.model.name), judged.verdict, labels)
            if (
                length == settings.lengths[0]
                and judged.verdict.model
                and (not labels or settings.winner_loser)
            ):
                yield labelled(self._closer_look(rated), labels)
        history = rated.history
        rows = history.selected & rated.league.focal[history.player]
        yield warned(
            labels, short_window_warnings(history.starts_session, rows, settings.lengths, "contests")
        )

    def _judged(self, rated: RatedLeague, length: int, group: Mapping[str, str]) -> "_Judged":
        model = Model("adjusted", length, self.settings.include_drawn)
        gathered = gather_evidence(rated, model, self._simulator)
        evidence = replace(gathered.evidence, group=group)
        # Every other figure must come from the same rows as the verdict's.
        verdict = decide(evidence)
        bands = gathered.bands_without_repeats if verdict.leaves_out_repeats else gathered.bands
        tables = {}
        if band := bands.get("adjusted"):
            tables["band"] = _band_table(band, evidence.games, verdict.claim)
            tables["band_simulations"] = pd.DataFrame({"slope": band.simulated})
        if refits := _refits(evidence):
            tables["refits"] = estimates_table("change", refits)
        found = joined([Measured(evidence=[evidence]), labelled(Found(tables), group, history=length)])
        return _Judged(found, verdict, bands)

    def _fitted(
        self, regression: Regression, band: Band | None, verdict: Verdict, group: Mapping[str, str]
    ) -> Iterator[Found]:
        settings, model = self.settings, regression.model
        fitted = fit(regression, settings.sampling(self.selection.seed), self.selection.workers)
        fitted = replace(fitted, on_neutral_ground=True)
        yield measuring.kept(fitted, regression, self._about, group, settings)
        if not band:
            yield measuring.of_fit(fit_tables(fitted), model, group, settings)
            yield warned(group, [_UNCORRECTED])
            return
        shown = models.corrected(fitted, band)
        tables = fit_tables(shown)
        tables["comparison"] = with_estimate(tables["comparison"], band.excess)
        slopes = {"as_fitted": fitted.typical("beta").mean(), "corrected": shown.typical("beta").mean()}
        yield measuring.of_fit(tables | {"corrections": pd.DataFrame([slopes])}, model, group, settings)
        compared = "adjusted" if "adjusted" in settings.models else settings.models[0]
        if verdict.claim == Claim.WITHHELD:
            yield warned(group, [_NO_ANSWER])
        elif (model.name, model.length) == (compared, settings.lengths[0]):
            yield Measured(compared={tuple(group.values()): shown})

    def _closer_look(self, rated: RatedLeague) -> Found:
        """Whether it is the winner or the loser who changes, and for how long."""
        bands = partial(self._simulator.bands, rated, count=SIMULATIONS // 2)
        apart = models.WinnerLoser.of(rated, self.settings.include_drawn)
        tables = {"winner_loser": apart.table(bands(apart.slopes))}
        if (fading := models.Fading.of(rated.league, self.settings.include_drawn)).edges:
            tables["fading"] = fading.table(rated.league, bands(fading.slopes))
        return Found(tables)

    def _about(self, contests: np.ndarray) -> dict[str, np.ndarray]:
        columns = {"game_id": self.loaded.ids, "started_at": self.loaded.dates}
        return {name: column.to_numpy()[contests] for name, column in columns.items()}


@dataclass(frozen=True)
class _Judged:
    """The evidence with its tables, its verdict, and by model the `bands` that the verdict goes by."""

    found: Measured
    verdict: Verdict
    bands: dict[str, Band]


def _refuse_chess_options(settings: MomentumSettings) -> None:
    if settings.covariates:
        raise UsageError("A stored contest table keeps the covariates that it was imported with.")
    if LUCK in settings.models:
        raise UsageError("--model luck needs opponents paired from a pool by rating, as in online chess.")
    if settings.method == APPROXIMATE:
        raise UsageError("Contests are always sampled exactly; leave out --method.")
    given = {
        "--on-time": settings.on_time,
        "--player-slopes": settings.player_slopes,
        "--feed-back-ratings": settings.check.feed_back_ratings,
        "A cohort by rating or title": any(cohort.band or cohort.title for cohort in settings.cohorts),
    }
    if refused := [option for option, value in given.items() if value]:
        raise UsageError(f"{refused[0]} is for chess, not for contest tables.")


def _band_table(band: Band, contests: int, claim: Claim) -> pd.DataFrame:
    """`estimate` is the adjusted model's slope less the middle of the band."""
    return estimates_table("model", {"adjusted": band.excess}).assign(
        games=contests,
        observed=band.observed,
        no_effect_mean=band.centre,
        no_effect_lower=band.lower,
        no_effect_upper=band.upper,
        p_value=band.excess.p_value,
        simulations=len(band.simulated),
        shows_effect=claim in (Claim.EFFECT, Claim.REVERSE),
    )


def _refits(evidence: Evidence) -> dict[str, Estimate]:
    """The adjusted model's slope, with the rows taken otherwise."""
    refits = {}
    if evidence.repeats and evidence.repeats.without:
        refits["without repeats"] = evidence.repeats.without.adjusted
    if evidence.ties:
        refits |= evidence.ties.other_orders
    return refits
