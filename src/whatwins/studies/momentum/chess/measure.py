"""Load games of chess, fit the models to each group of them, and gather the evidence for each verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import require_scratch
from whatwins.games.histories import History, count_games
from whatwins.games.selection import Player, Selection
from whatwins.result import Found, FunnelStep
from whatwins.rules.variants import TITLE_NAMES
from whatwins.stats.estimate import Estimate
from whatwins.stats.hierarchical import Mode, Sampling, fit_mode
from whatwins.studies.momentum import measuring
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.chess import checks, extensions, loading, luck, population, words
from whatwins.studies.momentum.chess.behaviour import behaviour
from whatwins.studies.momentum.chess.population import Population
from whatwins.studies.momentum.chess.screening import (
    Screening,
    history_warnings,
    screen,
    session_advice,
    take_census,
)
from whatwins.studies.momentum.fit import Fit, fit
from whatwins.studies.momentum.groups import Group, form_groups
from whatwins.studies.momentum.measuring import Measured, joined, labelled, warned
from whatwins.studies.momentum.models import Model, Regression, build_regression, check_columns, varies
from whatwins.studies.momentum.settings import MODELS, MomentumSettings
from whatwins.studies.momentum.tables import (
    Outcome,
    check_outcome,
    checks_table,
    differences,
    fit_tables,
    one_result,
    players_differ,
)
from whatwins.studies.momentum.verdict import (
    EarlierResults,
    Evidence,
    Obstacle,
    Reason,
    Slopes,
    Verdict,
    side_of,
)
from whatwins.workers import Workers

# Groups are compared by the first of these that is fitted. The strict model has half the power.
_COMPARED = ("adjusted", "strict", "session", "paper")


@dataclass(frozen=True)
class Games:
    """One group's games, ready to be fitted.

    Where the players are too many to hold, the models are fitted to a `population` of them all, and
    `history` has only some.
    """

    history: History
    screening: Screening
    sampling: Sampling
    workers: Workers = field(default_factory=Workers)
    population: Population | None = None

    def seen_by(self, model: Model) -> History:
        """The models that the verdict rests on leave out doubtful games."""
        return self.screening.history if model.is_adjusted else self.history

    def regression(self, model: Model) -> Regression:
        return build_regression(self.seen_by(model), model)

    def fit(self, regression: Regression) -> Fit:
        if self.population:
            return self.population.fit(regression.model)
        return fit(regression, self.sampling, self.workers)

    def mode_with(self, model: Model, check: str) -> Mode | None:
        """The posterior's peak with one of `check_columns` as the last shared term; None if it is constant.

        That costs a hundredth of sampling, and a shared slope's posterior is near normal.
        """
        if self.population:
            return self.population.mode_with(model, check)
        regression = self.regression(model)
        if not varies(column := check_columns(self.seen_by(model), model.length)[check][regression.rows]):
            return None
        if len(regression.names) == 1:
            # A mode has errors only for what is shared, so the one player's beta leads those.
            own, shared = dict(regression.own), regression.shared
            regression = replace(regression, shared={"beta": own.pop("beta"), **shared}, own=own)
        return fit_mode(regression.with_control(check, column).design())


@dataclass(frozen=True)
class Chess:
    """The focal `players` of a selection. Their games are read a group at a time, to stay within --memory."""

    selection: Selection
    settings: MomentumSettings
    players: list[Player]
    groups: list[Group] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, selection: Selection, settings: MomentumSettings) -> "Chess":
        require_scratch(selection.workers)
        # The luck model alone follows everyone, however few games each has, unless there are cohorts.
        needs_players = settings.regressions or settings.cohorts
        players = loading.focal_players(selection, settings.min_games) if needs_players else []
        groups, warnings = form_groups(selection, settings, players)
        warnings += loading.try_covariates(selection, loading.read_covariates(settings.covariates))
        return cls(selection, settings, players, groups, [*selection.warnings, *warnings])

    @property
    def title(self) -> str:
        return f"Winner and loser effects in {TITLE_NAMES[self.selection.variant]}"

    @property
    def main_table(self) -> str:
        return "effects" if self.settings.regressions else "verdict"

    def measure(self) -> Measured:
        by_models = self._by_models() if self.settings.regressions else []
        measured = joined([Measured(funnel=self.selection.funnel), *by_models])
        return luck.added_to(measured, self.selection, self.settings, self.groups)

    def describe(self, verdicts: Mapping[Evidence, Verdict], tables: Mapping[str, pd.DataFrame]) -> Found:
        return words.describe(verdicts, tables, self.settings)

    def evidence_alone(self) -> Evidence:
        """For the overall verdict, with no tables."""
        try:
            (evidence,) = joined(self._overall(self.players)).evidence
        except NoAnswerError as error:
            names = tuple(player.name for player in self.players)
            return Evidence(obstacle=Obstacle(Reason.GAMES_UNSUITABLE, str(error)), players=names)
        by_luck = luck.measure(self.selection, Group(self.players), self.settings)
        return replace(evidence, luck=by_luck.luck) if by_luck else evidence

    def _by_models(self) -> list[Found]:
        groups, fitted_players = measuring.of_each_group(self._group, self.groups)
        if not self.settings.has_groups:
            return [groups]
        models = [fitted.model.name for fitted in groups.compared.values()]
        commonest = max(models, key=models.count, default=None)
        alike = {group: fitted for group, fitted in groups.compared.items() if fitted.model.name == commonest}
        overall = self._overall([player for player in self.players if player in fitted_players])
        return [groups, *overall, Found(differences(alike))]

    def _group(self, group: Group) -> Iterator[Found]:
        settings, labels = self.settings, group.labels
        models = list(dict.fromkeys([*settings.fits, *settings.verdict_fits]))
        with self._opened(group, models) as (games, warnings):
            yield warned(labels, warnings)
            measured = measure_games(games, settings, labels, self._game_ids)
        yield measured
        history = games.history
        census = games.population.census if games.population else take_census(history)
        yield warned(labels, history_warnings(history, settings.regressions, settings.lengths, census))
        if not labels:
            yield behaviour(history, self.selection.seed, games.screening)
            first = measured.tables["comparison"].iloc[0]
            fitted = FunnelStep(f"fitted by the {first['model']} model", int(first["games"]))
            yield Measured(funnel=[FunnelStep("rows of focal players", census.rows), fitted])

    def _overall(self, players: Sequence[Player]) -> Iterator[Found]:
        """The evidence from all the selected games of these players."""
        with self._opened(Group(players), self.settings.verdict_fits) as (games, warnings):
            yield warned({}, warnings)
            yield from gather_evidence(games, self.settings, {}, {})

    @contextmanager
    def _opened(self, group: Group, models: Sequence[Model]) -> Iterator[tuple[Games, list[str]]]:
        """The group's games, and warnings of what had to be left out."""
        settings, players, subset = self.settings, group.players, group.subset
        selection = subset.of_selection(self.selection) if subset else self.selection
        rows, warnings = count_games(selection, players), []

        def load(places: np.ndarray, player_bytes: int) -> Games:
            some = [players[place] for place in places]
            history, left_out = loading.load_history(selection, some, rows[places], settings, player_bytes)
            history = subset.of_history(history) if subset else history
            if not len(history):
                raise NoAnswerError("None of these games is a focal player's.")
            warnings.extend(left_out)
            return Games(history, screen(history), settings.sampling(selection.seed), selection.workers)

        if not population.approximates(selection, rows, settings, _bytes_per_player(settings)):
            yield load(np.arange(len(players)), _bytes_per_player(settings)), warnings
            return
        if len(fitting := population.players_that_fit(selection, len(players), settings)) < len(players):
            warnings.append(
                f"To stay within --memory, this fits only a random {len(fitting):,} of the {len(players):,} "
                "focal players. Raise --memory or --min-games."
            )
            players, rows = [players[place] for place in fitting], rows[fitting]
        held = population.players_to_hold(selection, rows, settings)
        games = load(held, _passing_bytes(settings))
        if len(held) < len(players):
            warnings.append(
                f"The models, and the verdict, are from all {len(players):,} focal players. What stands "
                "beside them (streaks, playing on, the test of pairing, --check, the further questions "
                f"and counts in other warnings) is from a random {len(games.history.names):,}."
            )
        is_screened = not games.screening.obstacle
        with population.open_population(
            selection, players, int(rows.sum()), settings, models, subset, is_screened
        ) as everyone:
            yield replace(games, population=everyone), warnings

    def _game_ids(self, keys: np.ndarray) -> np.ndarray:
        sql = "SELECT key, game_id FROM selected WHERE key IN (SELECT unnest(?))"
        ids = self.selection.query(sql, [np.unique(keys).tolist()]).drop_duplicates("key")
        return ids.set_index("key")["game_id"].reindex(keys).to_numpy()


def measure_games(
    games: Games,
    settings: MomentumSettings,
    group: Mapping[str, str],
    game_ids: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Measured:
    """Every fit and check that the settings ask for. `game_ids` turns a History's `game` into the site's."""
    parts: list[Found] = []
    fits: dict[Model, Fit] = {}
    failures = []
    for model in settings.fits:
        try:
            regression = games.regression(model)
        except NoAnswerError as error:
            failures.append(str(error))
            continue
        fits[model] = fitted = games.fit(regression)
        tables = fit_tables(fitted)
        if not games.screening.obstacle:
            tables |= extensions.own_effect_tables(fitted, regression)
        parts.append(measuring.of_fit(tables, model, group, settings))
        about = partial(_about, games.seen_by(model), game_ids)
        parts.append(measuring.kept(fitted, regression, about, group, settings))
        if model.name == max(settings.regressions, key=MODELS.index):
            parts += _further_questions(games, regression, settings, group)
    if not fits:
        raise NoAnswerError(failures[0])
    parts += [warned(group, failures), *gather_evidence(games, settings, group, fits)]
    checked = run_checks(checks.of_history(games.history), settings, games.sampling, games.workers)
    parts.append(labelled(checked, group))

    shortest = [fitted for model, fitted in fits.items() if model.length == settings.lengths[0]]
    if group and shortest and not games.screening.obstacle:
        compared = min(shortest, key=lambda fitted: _COMPARED.index(fitted.model.name))
        parts.append(Measured(compared={tuple(group.values()): compared}))
    return joined(parts)


def gather_evidence(
    games: Games, settings: MomentumSettings, group: Mapping[str, str], fits: Mapping[Model, Fit]
) -> Iterator[Found]:
    """For each history length, with the tables of its checks. What is not among `fits` is fitted now."""
    names = tuple(games.population.names) if games.population else games.screening.history.names
    for length in settings.lengths:
        evidence = Evidence(history=length, group=group, players=names, prior_scale=settings.prior_scale)
        if settings.verdict_fits:
            yield from _with_slopes(evidence, games, settings, fits)
        else:
            yield Measured(evidence=[evidence])
    if len(games.screening.pairing):
        yield labelled(Found({"pairing": games.screening.pairing}), group)


def _with_slopes(
    evidence: Evidence, games: Games, settings: MomentumSettings, fits: Mapping[Model, Fit]
) -> Iterator[Found]:
    screening = games.screening
    obstacle, advice = screening.obstacle, session_advice(screening.history) or ""
    evidence = replace(evidence, games_left_out=screening.warning or "", advice_if_too_few=advice)
    models = [Model(name, evidence.history, settings.include_drawn) for name in ("adjusted", "strict")]
    if not obstacle:
        try:
            adjusted, strict = (fits.get(model) or games.fit(games.regression(model)) for model in models)
        except NoAnswerError as error:
            obstacle = advice or str(error)
    if obstacle:
        yield Measured(evidence=[replace(evidence, obstacle=Obstacle(Reason.GAMES_UNSUITABLE, obstacle))])
        return

    earlier = earlier_slopes(games, adjusted.model)
    slopes = Slopes(one_result(adjusted), one_result(strict), _what_they_add(list(earlier.values())))
    if slopes.earlier_results == EarlierResults.HELP and side_of(slopes.strict) > 0:
        slopes = replace(slopes, strictest=_strictest_slope(games, strict.model))
    evidence = replace(
        evidence,
        slopes=slopes,
        players=adjusted.names,
        games=int(adjusted.games.sum()),
        players_differ=players_differ(adjusted),
    )
    yield Measured(evidence=[evidence])
    if earlier:
        yield measuring.of_fit({"contrasts": checks_table(earlier)}, adjusted.model, evidence.group, settings)


def earlier_slopes(games: Games, model: Model) -> dict[str, Estimate]:
    """Of the results before those that the model looks back on, which add nothing if the model is right."""
    modes = {term: games.mode_with(model, term) for term in ("earlier_result", "earlier_results")}
    return {
        term: Estimate.normal(mode.shared[-1], mode.shared_errors[-1]) for term, mode in modes.items() if mode
    }


def _what_they_add(earlier: Sequence[Estimate]) -> EarlierResults:
    failed = [slope for slope in earlier if check_outcome(slope) == Outcome.FAILS]
    if failed:
        return EarlierResults.HELP if any(slope.value > 0 for slope in failed) else EarlierResults.HURT
    if any(side_of(slope) > 0 for slope in earlier):
        return EarlierResults.MAY_HELP
    return EarlierResults.ADD_NOTHING


def _strictest_slope(games: Games, strict: Model) -> Estimate | None:
    if not (mode := games.mode_with(strict, "quickest_form")):
        return None
    if len(mode.means) > 1:
        return Estimate.normal(mode.means[1], mode.mean_errors[1]).times(1 / strict.length)
    return Estimate.normal(mode.shared[0], mode.shared_errors[0]).times(1 / strict.length)


def _further_questions(
    games: Games, regression: Regression, settings: MomentumSettings, group: Mapping[str, str]
) -> Iterator[Found]:
    asked = {
        extensions.winner_and_loser: settings.winner_loser,
        extensions.decided_on_time: settings.on_time,
        extensions.player_slopes: settings.player_slopes,
    }
    # A population holds only the models' own columns, so these are fitted to the history.
    fitter = partial(fit, sampling=games.sampling, workers=games.workers)
    for question in [question for question, is_asked in asked.items() if is_asked]:
        try:
            tables = question(games.seen_by(regression.model), regression, fitter)
            yield measuring.of_fit(tables, regression.model, group, settings)
        except NoAnswerError as error:
            yield warned(group, [str(error)])


def _about(
    history: History, game_ids: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
) -> dict[str, np.ndarray]:
    return {"game_id": game_ids(history.game[rows]), "started_at": history.time[rows].astype("datetime64[s]")}


def _bytes_per_player(settings: MomentumSettings) -> int:
    """Four bytes a sample: for alpha and beta in every fit that is kept, and for the widest passing fit."""
    kept_fits = len(settings.fits) * max(1, len(settings.subsets)) * max(1, len(settings.cohorts))
    return 4 * settings.posterior_draws * 2 * kept_fits + _passing_bytes(settings)


def _passing_bytes(settings: MomentumSettings) -> int:
    return 4 * settings.posterior_draws * 10 if settings.has_further_questions else 0
