"""Load games of chess, fit the models to each group of them, and gather the evidence for each verdict."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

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
from whatwins.studies.momentum import tables
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.chess import checks, extensions, loading, luck, screening, words
from whatwins.studies.momentum.chess.behaviour import behaviour
from whatwins.studies.momentum.chess.population import Population, open_population
from whatwins.studies.momentum.chess.precision import precision_of, usual_precision
from whatwins.studies.momentum.chess.screening import Census
from whatwins.studies.momentum.fit import Fit, fit, fit_by_method
from whatwins.studies.momentum.groups import (
    Group,
    Measured,
    form_groups,
    joined,
    labelled,
    of_each_group,
    players_in,
    warned,
    with_labels,
)
from whatwins.studies.momentum.models import Model, Regression, build_regression, check_columns, varies
from whatwins.studies.momentum.settings import MODELS, MomentumSettings
from whatwins.studies.momentum.verdict import (
    EarlierResults,
    Evidence,
    Obstacle,
    Reason,
    Slopes,
    Verdict,
    side_of,
    weigh_earlier_results,
)
from whatwins.studies.momentum.words import CHESS
from whatwins.workers import Workers

# Groups are compared by the first of these that is fitted. The strict model has half the power.
_COMPARED = ("adjusted", "strict", "session", "paper")
_NO_ANSWER = "The tables keep the games that the verdict cannot use, so their effects of a win are no answer."


@dataclass(frozen=True)
class Games:
    """The games of the `group` with these labels, ready to be fitted. `warnings` say what is left out.

    Where the players are too many to hold, the models are fitted to a `population` of them all, and
    `history` has only some.
    """

    history: History
    screening: screening.Screening
    sampling: Sampling
    settings: MomentumSettings = field(default_factory=MomentumSettings)
    group: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    workers: Workers = field(default_factory=Workers)
    population: Population | None = None

    @cached_property
    def census(self) -> Census:
        return self.population.census if self.population else screening.take_census(self.history)

    def seen_by(self, model: Model) -> History:
        """The models that the verdict rests on leave out doubtful games."""
        return self.screening.history if model.is_adjusted else self.history

    def regression(self, model: Model) -> Regression:
        return build_regression(self.seen_by(model), model)

    def fit(self, regression: Regression) -> Fit:
        if self.population:
            return self.population.fit(regression.model)
        return fit_by_method(regression, self.settings, self.sampling, self.workers)

    def modes_with(self, model: Model, terms: Sequence[str]) -> dict[str, Mode | None]:
        """The posterior's peak with each of these `check_columns` in turn as the last shared term.

        That costs a hundredth of sampling, and a shared slope's posterior is near normal. A column that is
        constant has None.
        """
        if self.population:
            return {term: self.population.mode_with(model, term) for term in terms}
        regression, columns = self.regression(model), check_columns(self.seen_by(model), model.length)
        if len(regression.names) == 1:
            # A mode has errors only for what is shared, so the one player's beta leads those.
            own, shared = dict(regression.own), regression.shared
            regression = replace(regression, shared={"beta": own.pop("beta"), **shared}, own=own)
        modes = {}
        for term in terms:
            column = columns[term][regression.rows]
            extended = replace(regression, controls={**regression.controls, term: column})
            modes[term] = fit_mode(extended.design()) if varies(column) else None
        return modes


@dataclass(frozen=True)
class Chess:
    """The focal `players` of a selection. Their games are read a group at a time, to stay within --memory."""

    selection: Selection
    settings: MomentumSettings
    players: list[Player]
    groups: list[Group] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    nouns = CHESS

    @classmethod
    def load(cls, selection: Selection, settings: MomentumSettings) -> "Chess":
        require_scratch(selection.workers)
        # The luck model alone follows everyone, however few games each has, unless there are cohorts.
        needs_players = settings.regressions or settings.cohorts
        players = loading.focal_players(selection, settings) if needs_players else []
        groups, warnings = form_groups(selection, settings, players)
        warnings += loading.try_covariates(selection, settings)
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

    def describe(self, verdicts: Mapping[Evidence, Verdict], shown: words.Tables) -> Found:
        return words.describe(verdicts, shown, self.settings)

    def games_fitted(self, shown: words.Tables) -> int:
        """The rows of each group's first fit. Groups may overlap, so it is at most all the players' games."""
        if not self.settings.regressions:
            return int(shown["verdict"]["games"][0])
        fits = shown["comparison"]
        if not self.settings.has_groups:
            return int(fits["games"][0])
        rows = fits.drop_duplicates(list(self.groups[0].labels))["games"].sum()
        return int(min(rows, sum(player.games for player in players_in(self.groups))))

    def evidence_alone(self) -> Evidence:
        """For the overall verdict, with no tables."""
        try:
            (evidence,) = self._overall(self.players).evidence
        except NoAnswerError as error:
            names = tuple(player.name for player in self.players)
            return Evidence(obstacle=Obstacle(Reason.GAMES_UNSUITABLE, str(error)), players=names)
        by_luck = luck.measure(self.selection, Group(self.players), self.settings)
        return replace(evidence, luck=by_luck.luck) if by_luck else evidence

    def _by_models(self) -> list[Found]:
        groups, fitted_players = of_each_group(self._group, self.groups)
        if self.settings.fitted_rows:
            rows = self._with_game_ids(groups.tables["fitted_rows"])
            groups = replace(groups, tables=groups.tables | {"fitted_rows": rows})
        if not self.settings.has_groups:
            return [groups]
        models = [fitted.model.name for fitted in groups.compared.values()]
        commonest = max(models, key=models.count, default=None)
        alike = {group: fitted for group, fitted in groups.compared.items() if fitted.model.name == commonest}
        overall = self._overall([player for player in self.players if player in fitted_players])
        return [groups, overall, Found(tables.differences(alike))]

    def _group(self, group: Group) -> Iterator[Found]:
        settings, labels = self.settings, group.labels
        models = list(dict.fromkeys([*settings.fits, *settings.verdict_fits]))
        with self._opened(group, models) as games:
            measured = measure_games(games)
        yield measured
        history, census = games.history, games.census
        warnings = screening.history_warnings(
            history, settings.regressions, settings.lengths, census, games.screening.history
        )
        yield warned(labels, warnings)
        if not labels:
            yield behaviour(history, self.selection.seed, games.screening)
            first = measured.tables["comparison"].iloc[0]
            fitted = FunnelStep(f"fitted by the {first['model']} model", int(first["games"]))
            yield Measured(funnel=[FunnelStep("rows of focal players", census.rows), fitted])

    def _overall(self, players: Sequence[Player]) -> Measured:
        """The evidence from all the selected games of these players."""
        with self._opened(Group(players), self.settings.verdict_fits) as games:
            return joined([warned({}, games.warnings), *gather_evidence(games, {})])

    @contextmanager
    def _opened(self, group: Group, models: Sequence[Model]) -> Iterator[Games]:
        settings, players, subset = self.settings, group.players, group.subset
        selection = subset.of_selection(self.selection) if subset else self.selection
        rows, held, warnings = count_games(selection, players), np.arange(len(players)), []
        is_held = not loading.fits_by_buckets(selection, rows, settings)
        if not is_held:
            if len(fitting := loading.players_that_fit(selection, len(players), settings)) < len(players):
                warnings.append(
                    f"To stay within --memory, this fits only a random {len(fitting):,} of the "
                    f"{len(players):,} focal players. Raise --memory or --min-games."
                )
                players, rows = [players[place] for place in fitting], rows[fitting]
            held = loading.players_to_hold(selection, rows, settings)

        some = [players[place] for place in held.tolist()]
        history, left_out = loading.load_history(selection, some, rows[held], settings, is_held)
        history = subset.of_history(history) if subset else history
        if not len(history):
            raise NoAnswerError("None of these games is a focal player's.")
        warnings += left_out
        if len(held) < len(players):
            warnings.append(
                f"The models, and the verdict, are from all {len(players):,} focal players. What stands "
                "beside them (streaks, playing on, the test of pairing, --check, the further questions "
                f"and counts in other warnings) is from a random {len(history.names):,}."
            )
        screened, sampling = screening.screen(history), settings.sampling(selection.seed)
        games = Games(history, screened, sampling, settings, group.labels, warnings, selection.workers)
        if is_held:
            yield games
            return
        group, all_rows = replace(group, players=players), int(rows.sum())
        with open_population(selection, group, all_rows, settings, models, not screened.obstacle) as everyone:
            yield replace(games, population=everyone)

    def _with_game_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The site's, in place of the store's keys."""
        sql = "SELECT key, game_id FROM selected WHERE key IN (SELECT unnest(?))"
        ids = self.selection.query(sql, [rows["game_id"].unique().tolist()]).drop_duplicates("key")
        return rows.assign(game_id=rows["game_id"].map(ids.set_index("key")["game_id"]))


def measure_games(games: Games) -> Measured:
    """Every fit and check that the settings ask for."""
    settings, group = games.settings, games.group
    parts = [warned(group, games.warnings)]
    fits: dict[Model, Fit] = {}
    failures = []
    for model in settings.fits:
        try:
            regression = games.regression(model)
        except NoAnswerError as error:
            failures.append(str(error))
            continue
        fits[model] = games.fit(regression)
        parts += _of_one_fit(games, fits[model], regression)
    if not fits:
        raise NoAnswerError(failures[0])
    if games.screening.obstacle and any(model.is_adjusted for model in fits):
        failures.append(_NO_ANSWER)
    parts += [warned(group, failures), *gather_evidence(games, fits)]
    checked = run_checks(checks.of_history(games.history), settings, games.sampling, games.workers)
    parts.append(labelled(checked, group))

    shortest = [fitted for model, fitted in fits.items() if model.length == settings.lengths[0]]
    if group and shortest and not games.screening.obstacle:
        compared = min(shortest, key=lambda fitted: _COMPARED.index(fitted.model.name))
        parts.append(Measured(compared={tuple(group.values()): compared}))
    return joined(parts)


def compared_fit(history: History, seed: int) -> Fit | None:
    """The fit by which --compare sets these games against others, by default. None if they cannot bear it."""
    screened = screening.screen(history)
    if screened.obstacle:
        return None
    try:
        regression = build_regression(screened.history, Model(_COMPARED[0]))
    except NoAnswerError:
        return None
    return fit(regression, MomentumSettings().sampling(seed))


def _of_one_fit(games: Games, fitted: Fit, regression: Regression) -> Iterator[Found]:
    """Its tables and, for the strictest model that is asked for, the further questions."""
    settings, history = games.settings, games.seen_by(fitted.model)
    labels, own = settings.labels(fitted.model, games.group), tables.fit_tables(fitted)
    if not games.screening.obstacle:
        own |= extensions.own_effect_tables(fitted, regression)
    yield tables.of_fit(own, labels)
    about = {"game_id": history.game, "started_at": history.time.astype("datetime64[s]")}
    yield tables.posterior_and_rows(fitted, regression, about, labels, settings)
    if fitted.model.name != max(settings.regressions, key=MODELS.index):
        return
    asked = {
        extensions.winner_and_loser: settings.winner_loser,
        extensions.decided_on_time: settings.on_time,
        extensions.player_slopes: settings.player_slopes,
    }
    # A population holds only the models' own columns, so these are fitted to the history.
    fitter = partial(fit, sampling=games.sampling, workers=games.workers)
    for question in [question for question, is_asked in asked.items() if is_asked]:
        try:
            yield tables.of_fit(question(history, regression, fitter), labels)
        except NoAnswerError as error:
            yield warned(games.group, [str(error)])


def gather_evidence(games: Games, fits: Mapping[Model, Fit]) -> Iterator[Found]:
    """For each history length, with the tables of its checks. What is not among `fits` is fitted now."""
    settings, group = games.settings, games.group
    names = tuple(games.population.names) if games.population else games.screening.history.names
    for length in settings.lengths:
        evidence = Evidence(history=length, group=group, players=names, prior_scale=settings.prior_scale)
        yield _with_slopes(evidence, games, fits) if settings.verdict_fits else Measured(evidence=[evidence])
    if len(games.screening.pairing):
        yield labelled(Found({"pairing": games.screening.pairing}), group)


def _with_slopes(evidence: Evidence, games: Games, fits: Mapping[Model, Fit]) -> Measured:
    obstacle, advice = games.screening.obstacle, screening.session_advice(games.screening.history)
    evidence = replace(evidence, games_left_out=games.screening.warning or "", advice_if_too_few=advice or "")
    models = [Model(name, evidence.history, games.settings.include_drawn) for name in ("adjusted", "strict")]
    played = games.census.rows - games.census.meetings
    if not obstacle:
        try:
            adjusted, strict = (fits.get(model) or games.fit(games.regression(model)) for model in models)
        except NoAnswerError as error:
            obstacle = advice or str(error)
            evidence = replace(evidence, precision=None if advice else usual_precision(played))
    if obstacle:
        return Measured(evidence=[replace(evidence, obstacle=Obstacle(Reason.GAMES_UNSUITABLE, obstacle))])

    earlier = earlier_slopes(games, adjusted.model)
    added = weigh_earlier_results(earlier.values())
    slopes = Slopes(tables.one_result(adjusted), tables.one_result(strict), added)
    if slopes.earlier_results == EarlierResults.HELP and side_of(slopes.strict) > 0:
        slopes = replace(slopes, strictest=_strictest_slope(games, strict.model))
    evidence = replace(evidence, slopes=slopes, players=adjusted.names, games=int(adjusted.games.sum()))
    precision = precision_of(adjusted, games.regression(adjusted.model), played)
    evidence = replace(evidence, players_differ=tables.players_differ(adjusted), precision=precision)
    checked = {"contrasts": tables.checks_table(earlier)} if earlier else {}
    labels = games.settings.labels(adjusted.model, games.group)
    return Measured(with_labels(checked, labels), evidence=[evidence])


def earlier_slopes(games: Games, model: Model) -> dict[str, Estimate]:
    """Of the results before those that the model looks back on, which add nothing if the model is right."""
    modes = games.modes_with(model, ["earlier_result", "earlier_results"])
    return {
        term: Estimate.normal(mode.shared[-1], mode.shared_errors[-1]) for term, mode in modes.items() if mode
    }


def _strictest_slope(games: Games, strict: Model) -> Estimate | None:
    (mode,) = games.modes_with(strict, ["quickest_form"]).values()
    if not mode:
        return None
    if len(mode.means) > 1:
        return Estimate.normal(mode.means[1], mode.mean_errors[1]).times(1 / strict.length)
    return Estimate.normal(mode.shared[0], mode.shared_errors[0]).times(1 / strict.length)
