"""Load a table of contests, and measure each group of them against the no-effect band.

The evidence includes how the slopes stand up to doubts about the table: repeated rows, and tied times.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.selection import Selection
from whatwins.result import Found, FunnelStep
from whatwins.stats.estimate import Estimate
from whatwins.studies.momentum import tables
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.contests import checks, models, words
from whatwins.studies.momentum.contests.band import SIMULATIONS, Band, Simulator, pairing_table, same_schedule
from whatwins.studies.momentum.contests.league import LoadedContests, RatedLeague, load_contests
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.groups import (
    Group,
    Measured,
    form_groups,
    joined,
    labelled,
    of_each_group,
    warned,
)
from whatwins.studies.momentum.models import Model, Regression, short_window_warnings
from whatwins.studies.momentum.settings import APPROXIMATE, LUCK, MomentumSettings
from whatwins.studies.momentum.verdict import (
    BEYOND_CHANCE,
    CHECK_FAILS_AT,
    Claim,
    EarlierResults,
    Evidence,
    Obstacle,
    Reason,
    Repeats,
    Slopes,
    Ties,
    Verdict,
    decide,
)

# In log odds: 10 percentage points. Effects reported among animals are larger still.
WORTH_CARING = 0.4

_NEGLIGIBLE_SHARE = 0.002
_SHUFFLES = 3
_SIMULATIONS_OF_AN_ORDER = 20
# In standard deviations of replays. A real effect of 0.5 in log odds gives about 2.
_SURELY_GROUPED = 3.5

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

    @classmethod
    def load(cls, selection: Selection, settings: MomentumSettings) -> "Contests":
        _refuse_chess_options(settings)
        loaded = load_contests(selection, settings.session_gap, settings.min_games)
        focal = list(compress(loaded.players, loaded.rated.league.focal))
        groups, warnings = form_groups(selection, settings, focal, "contestant")
        pairing = pairing_table(loaded.rated, Simulator(selection.seed, selection.workers))
        simulator = Simulator(selection.seed, selection.workers, bool(pairing["follows_results"].any()))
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
        measured = joined([*parts, Found({"pairing": self.pairing}), checked])
        # A warning of poor mixing names terms, and the tables show this one as the home advantage.
        warnings = [warning.replace("gamma_colour", "gamma_home") for warning in measured.warnings]
        return replace(measured, warnings=warnings)

    def describe(self, verdicts: Mapping[Evidence, Verdict], shown: words.Tables) -> Found:
        return words.describe(verdicts, shown, self.loaded.rated)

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
            evidence, bands = self._evidence(rated, length)
            yield _with_tables(evidence, bands, labels)
            verdict = decide(evidence)
            own = [regression for regression in regressions if regression.model.length == length]
            others = partial(models.model_slopes, [each.model for each in own if not each.model.is_adjusted])
            bands |= self.simulator.bands(rated, others, SIMULATIONS // 2)
            for regression in own:
                yield from self._fitted(regression, bands.get(regression.model.name), verdict, labels)
            if length == settings.lengths[0] and verdict.model and (not labels or settings.winner_loser):
                yield labelled(self._closer_look(rated), labels)
        starts = rated.history.starts_session
        rows = rated.history.selected & rated.league.focal[rated.history.player]
        yield warned(labels, short_window_warnings(starts, rows, settings.lengths, "contests"))

    def _evidence(self, rated: RatedLeague, length: int) -> "Gathered":
        return gather_evidence(rated, Model("adjusted", length, self.settings.include_drawn), self.simulator)

    def _fitted(
        self, regression: Regression, band: Band | None, verdict: Verdict, group: Mapping[str, str]
    ) -> Iterator[Found]:
        settings, model = self.settings, regression.model
        labels = settings.labels(model, group)
        about = {"game_id": self.loaded.ids, "started_at": self.loaded.dates}
        fitted = fit(regression, settings.sampling(self.selection.seed), self.selection.workers)
        fitted = replace(fitted, on_neutral_ground=True)
        yield tables.posterior_and_rows(fitted, regression, about, labels, settings)
        if not band:
            yield tables.of_fit(tables.fit_tables(fitted), labels)
            yield warned(group, [_UNCORRECTED])
            return
        shown = models.corrected(fitted, band)
        own = tables.fit_tables(shown)
        own["comparison"] = tables.with_estimate(own["comparison"], band.excess)
        slopes = {"as_fitted": fitted.typical("beta").mean(), "corrected": shown.typical("beta").mean()}
        yield tables.of_fit(own | {"corrections": pd.DataFrame([slopes])}, labels)
        compared = "adjusted" if "adjusted" in settings.models else settings.models[0]
        if verdict.claim == Claim.WITHHELD:
            yield warned(group, [_NO_ANSWER])
        elif (model.name, model.length) == (compared, settings.lengths[0]):
            yield Measured(compared={tuple(group.values()): shown})

    def _closer_look(self, rated: RatedLeague) -> Found:
        """Whether it is the winner or the loser who changes, and for how long."""
        bands = partial(self.simulator.bands, rated, count=SIMULATIONS // 2)
        apart = models.WinnerLoser.of(rated, self.settings.include_drawn)
        found = {"winner_loser": apart.table(bands(apart.slopes))}
        if (fading := models.Fading.of(rated.league, self.settings.include_drawn)).edges:
            found["fading"] = fading.table(rated.league, bands(fading.slopes))
        return Found(found)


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


class Gathered(NamedTuple):
    """`bands` are by model, and from the same rows as the verdict, as every other figure must be."""

    evidence: Evidence
    bands: dict[str, Band]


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
    if evidence.repeats and evidence.repeats.without:
        refits["without repeats"] = evidence.repeats.without.adjusted
    if evidence.ties:
        refits |= evidence.ties.other_orders
    if refits:
        found["refits"] = tables.estimates_table("change", refits)
    with_labels = labelled(Found(found), group, history=evidence.history)
    return Measured(with_labels.tables, evidence=[replace(evidence, group=group)])


def gather_evidence(rated: RatedLeague, model: Model, simulator: Simulator) -> Gathered:
    """`model` is the adjusted one, with the length of history and whether draws are fitted."""
    league, measure = rated.league, partial(models.verdict_slopes, model)
    evidence = Evidence(
        worth_caring=WORTH_CARING,
        history=model.length,
        players=tuple(np.array(league.names, object)[league.focal]),
        games=int(league.outcomes(rated.score, model.include_drawn).sum()),
    )
    bands = simulator.bands(rated, measure)
    if not (slopes := _slopes(bands)):
        why = "Too few contests follow another, or too few are upsets, to measure anything."
        return Gathered(replace(evidence, obstacle=Obstacle(Reason.NOTHING_TO_MEASURE, why)), bands)
    # Where only the rows give the order, there is nothing to shuffle; but sorting leaves a mark.
    if league.moments is None and (role := _grouped_by(rated)):
        why = (
            f"The rows look grouped by {role}, so they cannot be in order of play. Name the column that "
            "gives that order with --time."
        )
        return Gathered(replace(evidence, obstacle=Obstacle(Reason.ROWS_GROUPED, why)), bands)
    evidence = replace(evidence, slopes=slopes, ties=_ties(rated, model, simulator))

    rematches, repeated = _rematches_and_repeats(rated)
    if not repeated.any():
        return Gathered(evidence, bands)
    # Rematches go whatever their result: keeping only those with a new one would fake a reverse effect.
    bands_without = simulator.bands(rated.take(np.flatnonzero(~rematches)), measure, SIMULATIONS // 2)
    without = _slopes(bands_without)
    differs = without is not None and _differs(slopes.adjusted, without.adjusted, rematches.mean())
    evidence = replace(evidence, repeats=Repeats(int(repeated.sum()), len(repeated), without, differs))
    return Gathered(evidence, bands_without if decide(evidence).leaves_out_repeats else bands)


def _slopes(bands: Mapping[str, Band]) -> Slopes | None:
    excess = {name: band.excess for name, band in bands.items()}
    if "adjusted" not in excess or "strict" not in excess:
        return None
    earlier = excess.get("earlier_results", Estimate())
    they_help = earlier.value > CHECK_FAILS_AT * earlier.std_error
    added = EarlierResults.HELP if they_help else EarlierResults.ADD_NOTHING
    return Slopes(excess["adjusted"], excess["strict"], added, excess.get("strictest"))


def _differs(whole: Estimate, part: Estimate, share_left_out: float) -> bool:
    """Hausman's test: part of the data differs from the whole by the square root of the extra variance."""
    # The bands' errors are noisy, so that is at least what the share left out would add.
    least = max(share_left_out / (1 - share_left_out), 0.1) * whole.std_error**2
    by_chance = np.sqrt(max(part.std_error**2 - whole.std_error**2, least))
    return bool(abs(whole.value - part.value) >= BEYOND_CHANCE * by_chance)


def _rematches_and_repeats(rated: RatedLeague) -> tuple[np.ndarray, np.ndarray]:
    """Which contests are a pair's second or later at one time, and which of those repeat a result too.

    Without dates, a pair's contests in neighbouring rows count as at one time.
    """
    league = rated.league
    moments = league.moments
    if moments is None or not league.is_dated:
        same = np.diff(league.pairs) == 0
        if moments is not None:
            same |= np.diff(moments) == 0
        moments = np.cumsum(np.r_[True, ~same])
    first, second = league.schedule.sides.T
    result = np.where(first < second, rated.score, 1 - rated.score)
    rows = pd.DataFrame({"moment": moments, "pair": league.pairs, "result": result})
    return rows.duplicated(["moment", "pair"]).to_numpy(), rows.duplicated().to_numpy()


def _grouped_by(rated: RatedLeague) -> str | None:
    """Winner or loser, if that side often recurs in the next row, and then hardly ever in the other role."""
    winners, losers = _winners_and_losers(rated)
    for role, own, other in (("winner", winners, losers), ("loser", losers, winners)):
        stays, turns = np.sum(own[1:] == own[:-1]), np.sum(other[1:] == own[:-1])
        by_chance = np.sum(np.bincount(own) ** 2) / len(own)
        if stays > max(20, len(own) / 5, 2 * by_chance, 5 * turns):
            return role
    return None


def _winners_and_losers(rated: RatedLeague) -> np.ndarray:
    """(2, decided contests)."""
    decided = rated.score != 0.5
    sides = rated.league.schedule.sides[decided]
    return np.where(rated.score[decided, None] == 1, sides, sides[:, ::-1]).T


def _ties_grouped_by(rated: RatedLeague, simulator: Simulator) -> str | None:
    """Winner or loser, if the rows of one time keep that side together more than the schedule explains."""
    replayed = np.array(simulator.measured(rated, _returns_to_role, same_schedule, SIMULATIONS // 2))
    shortfall = (replayed.mean(axis=0) - _returns_to_role(rated)) / np.maximum(replayed.std(axis=0), 1)
    return ("winner", "loser")[shortfall.argmax()] if shortfall.max() > _SURELY_GROUPED else None


def _returns_to_role(rated: RatedLeague) -> np.ndarray:
    """How often a winner, and a loser, has that role again at one time after another has had it."""
    moments = np.asarray(rated.league.moments)[rated.score != 0.5]
    keys = moments * len(rated.league.names) + _winners_and_losers(rated)
    return np.array([np.count_nonzero(np.diff(key, prepend=-1)) - len(np.unique(key)) for key in keys])


def _ties(rated: RatedLeague, model: Model, simulator: Simulator) -> Ties | None:
    """None where hardly any contestant has an earlier contest at the same time."""
    moments, previous = rated.league.moments, rated.league.schedule.previous
    if moments is None:
        return None
    tied = ((previous >= 0) & (moments[previous // 2] == moments[:, None])).any(axis=1)[rated.league.wanted]
    if tied.mean() < _NEGLIGIBLE_SHARE:
        return None
    orders, grouped_by = _other_orders(rated, model, simulator), _ties_grouped_by(rated, simulator)
    return Ties(int(tied.sum()), orders, grouped_by, simulator.follows_results)


def _other_orders(rated: RatedLeague, model: Model, simulator: Simulator) -> dict[str, Estimate]:
    random, rows = np.random.default_rng([simulator.seed, SIMULATIONS]), np.arange(len(rated.score))
    keys = {"ties reversed": [-rows], "ties shuffled": [random.permutation(rows) for _ in range(_SHUFFLES)]}
    estimates = {}
    for name, tiebreaks in keys.items():
        found: list[Estimate] = []
        for tiebreak in tiebreaks:
            reordered = rated.take(np.lexsort((tiebreak, np.asarray(rated.league.moments))))
            bands = simulator.bands(
                reordered, partial(models.model_slopes, [model]), _SIMULATIONS_OF_AN_ORDER
            )
            found += [band.excess for band in bands.values()]
        # An order in which nothing can be measured bears nothing out.
        means = np.mean([(one.value, one.std_error) for one in found] or [(0, np.inf)], axis=0)
        estimates[name] = Estimate.normal(*means)
    return estimates
