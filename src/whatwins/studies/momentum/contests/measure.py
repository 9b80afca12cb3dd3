"""Load a table of contests, and measure each group of them against the no-effect band."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.meetings import BYTES_A_CONTEST
from whatwins.games.selection import Selection
from whatwins.memory import room_in
from whatwins.result import Found, FunnelStep
from whatwins.studies.momentum import tables
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.contests import checks, models, words
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, pairing_table
from whatwins.studies.momentum.contests.covariates import covariate_effects
from whatwins.studies.momentum.contests.doubts import Gathered, gather_evidence
from whatwins.studies.momentum.contests.league import LoadedContests, RatedLeague, load_contests
from whatwins.studies.momentum.fit import fit_by_method
from whatwins.studies.momentum.groups import (
    Group,
    Measured,
    form_groups,
    group_of,
    joined,
    labelled,
    of_each_group,
    warned,
    with_labels,
)
from whatwins.studies.momentum.models import Model, Regression, short_window_warnings
from whatwins.studies.momentum.settings import LUCK, MomentumSettings
from whatwins.studies.momentum.verdict import (
    Claim,
    Evidence,
    Verdict,
    decide,
)
from whatwins.studies.momentum.words import CONTESTS

_BYTES_A_REPLAYED_CONTEST = 600

_UNCORRECTED = "With so little to go on, the slopes in the tables are not corrected by a no-effect band."
_NO_ANSWER = "The slopes in the tables take the rows as they are written, so they are no answer either."


@dataclass(frozen=True)
class Contests:
    selection: Selection
    settings: MomentumSettings
    loaded: LoadedContests
    groups: list[Group]
    warnings: list[str]
    pairing: pd.DataFrame
    simulator: Simulator

    title = "Winner and loser effects"
    main_table = "verdict"
    nouns = CONTESTS

    @classmethod
    def load(cls, selection: Selection, settings: MomentumSettings) -> "Contests":
        _refuse_chess_options(settings)
        loaded = load_contests(selection, settings.session_gap, settings.min_games)
        focal = list(compress(loaded.players, loaded.rated.league.focal))
        groups, warnings = form_groups(selection, settings, focal, "contestant")
        spare = room_in(selection.database.memory_bytes) // len(loaded.ids) - BYTES_A_CONTEST
        threads = 1 + spare // _BYTES_A_REPLAYED_CONTEST
        workers = replace(selection.workers, jobs=min(selection.workers.jobs, threads))
        pairing = pairing_table(loaded.rated, Simulator(selection.seed, workers))
        simulator = Simulator(selection.seed, workers, bool(pairing["follows_results"].any()))
        return cls(selection, settings, loaded, groups, [*loaded.warnings, *warnings], pairing, simulator)

    def measure(self) -> Measured:
        selection, settings = self.selection, self.settings
        groups, players = of_each_group(self._group, self.groups)
        sampling = settings.sampling(selection.seed)
        checked = run_checks(checks.of_league(self.loaded.rated), settings, sampling, selection.workers)
        parts: list[Found] = [Measured(funnel=self.loaded.funnel), groups]
        if settings.has_groups:
            everyone = self._focused_on(Group(list(players)))
            for length in settings.lengths:
                parts.append(_with_tables(*self._evidence(everyone, length), {}))
            parts.append(Found(tables.differences(groups.compared)))
            checked = replace(checked, findings=[f"[all contests] {text}" for text in checked.findings])
        else:
            step = "fitted" if settings.include_drawn else "decided and fitted"
            parts.append(Measured(funnel=[FunnelStep(step, int(groups.tables["comparison"]["games"][0]))]))
        measured = joined(
            [*parts, Found({"pairing": self.pairing}), covariate_effects(self.loaded.rated), checked]
        )
        # A warning of poor mixing names terms, and the tables show this one as the home advantage.
        warnings = [warning.replace("gamma_colour", "gamma_home") for warning in measured.warnings]
        return replace(measured, warnings=warnings)

    def describe(self, verdicts: Mapping[Evidence, Verdict], shown: words.Tables) -> Found:
        return words.describe(verdicts, shown, self.loaded.rated)

    def games_fitted(self, shown: words.Tables) -> int:
        """A contest counts once, though its two sides may be in different groups."""
        fitted = np.zeros(len(self.loaded.ids), bool)
        labels = [group_of(row) for row in shown["comparison"].to_dict("records")]
        for group in self.groups:
            if group.labels in labels:
                rated = self._focused_on(group)
                fitted |= rated.league.outcomes(rated.score, self.settings.include_drawn)
        return int(fitted.sum())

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
        fittable, failures = [], []
        for model in settings.fits:
            try:
                models.league_regression(rated, model)  # made again later, since the replays need the room
                fittable.append(model)
            except NoAnswerError as error:
                failures.append(str(error))
        if not fittable:
            raise NoAnswerError(failures[0])
        yield warned(labels, failures)

        for length in settings.lengths:
            evidence, bands = self._evidence(rated, length)
            yield _with_tables(evidence, bands, labels)
            verdict = decide(evidence)
            own = [model for model in fittable if model.length == length]
            others = partial(models.model_slopes, [model for model in own if not model.is_adjusted])
            looks_closer = length == settings.lengths[0] and (not labels or settings.winner_loser)
            closer = self._closer_looks(rated) if looks_closer and verdict.model else {}
            measures = [look.slopes for look in closer.values()]
            bands |= self.simulator.bands(rated, others, *measures, count=SIMULATIONS // 2)
            for model in own:
                band = bands.get(model.name)
                yield from self._fitted(models.league_regression(rated, model), band, verdict, labels)
            yield labelled(Found({name: look.table(bands) for name, look in closer.items()}), labels)
        starts = rated.history.starts_session
        rows = rated.history.selected & rated.league.focal[rated.history.player]
        yield warned(labels, short_window_warnings(starts, rows, settings.lengths, "contests"))

    def _evidence(self, rated: RatedLeague, length: int) -> Gathered:
        return gather_evidence(rated, Model("adjusted", length, self.settings.include_drawn), self.simulator)

    def _fitted(
        self, regression: Regression, band: Band | None, verdict: Verdict, group: Mapping[str, str]
    ) -> Iterator[Found]:
        settings, model = self.settings, regression.model
        labels = settings.labels(model, group)
        about = {"game_id": self.loaded.ids, "started_at": self.loaded.dates}
        sampling, workers = settings.sampling(self.selection.seed), self.selection.workers
        fitted = replace(fit_by_method(regression, settings, sampling, workers), on_neutral_ground=True)
        yield tables.posterior_and_rows(fitted, regression, about, labels, settings)
        if not band:
            yield tables.of_fit(tables.fit_tables(fitted), labels)
            yield warned(group, [_UNCORRECTED])
            return
        shown = models.corrected(fitted, band)
        own = tables.fit_tables(shown)
        own["comparison"] = tables.with_estimate(own["comparison"], band.excess)
        own["effects"] = tables.with_term(own["effects"], "mu_beta", band.excess.times(model.length))
        slopes = {"as_fitted": fitted.typical("beta").mean(), "corrected": shown.typical("beta").mean()}
        yield tables.of_fit(own | {"corrections": pd.DataFrame([slopes])}, labels)
        compared = "adjusted" if "adjusted" in settings.models else settings.models[0]
        if verdict.claim == Claim.WITHHELD:
            yield warned(group, [_NO_ANSWER])
        elif (model.name, model.length) == (compared, settings.lengths[0]):
            yield Measured(compared={tuple(group.values()): shown})

    def _closer_looks(self, rated: RatedLeague) -> dict[str, models.WinnerLoser | models.Fading]:
        """Whether it is the winner or the loser who changes, and for how long; by the table of each."""
        apart = models.WinnerLoser.of(rated, self.settings.include_drawn)
        fading = models.Fading.of(rated.league, self.settings.include_drawn)
        return {"winner_loser": apart, "fading": fading} if fading.edges else {"winner_loser": apart}


def _refuse_chess_options(settings: MomentumSettings) -> None:
    if settings.covariates:
        raise UsageError("A stored contest table keeps the covariates that it was imported with.")
    if LUCK in settings.models:
        raise UsageError("--model luck needs opponents paired from a pool by rating, as in online chess.")
    given = {
        "--on-time": settings.on_time,
        "--player-slopes": settings.player_slopes,
        "--feed-back-ratings": settings.check.feed_back_ratings,
        "A cohort by rating or title": any(cohort.band or cohort.title for cohort in settings.cohorts),
    }
    if refused := [option for option, value in given.items() if value]:
        raise UsageError(f"{refused[0]} is for chess, not for contest tables.")


def _with_tables(evidence: Evidence, bands: Mapping[str, Band], group: Mapping[str, str]) -> Measured:
    """In `band`, `estimate` is the adjusted slope less the band's middle. `refits` alter the rows."""
    found, refits = {}, {}
    if band := bands.get("adjusted"):
        found["band"] = tables.estimates_table("model", {"adjusted": band.excess}).assign(
            games=evidence.games,
            observed=band.observed,
            no_effect_mean=band.centre,
            no_effect_lower=band.lower,
            no_effect_upper=band.upper,
            p_value=band.excess.p_value,
            simulations=len(band.simulated),
            shows_effect=decide(evidence).claim in (Claim.EFFECT, Claim.REVERSE),
        )
        found["band_simulations"] = pd.DataFrame({"slope": band.simulated})
    if earlier := bands.get("earlier_results"):
        found["earlier_results"] = pd.DataFrame([earlier.excess.columns()])
    if evidence.repeats and evidence.repeats.without:
        refits["without repeats"] = evidence.repeats.without.adjusted
    if evidence.ties:
        refits |= evidence.ties.other_orders
    if refits:
        found["refits"] = tables.estimates_table("change", refits)
    labels = {"history": evidence.history, **group}
    return Measured(with_labels(found, labels), evidence=[replace(evidence, group=group)])
