"""Fitting and recording every model that the settings ask for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from whatwins.errors import DataError, UsageError
from whatwins.games.histories import History
from whatwins.result import Found
from whatwins.studies.momentum.checks import Check, checks_of, run_checks
from whatwins.studies.momentum.chess import extensions
from whatwins.studies.momentum.chess.own_effects import own_effect_tables
from whatwins.studies.momentum.chess.population import Population
from whatwins.studies.momentum.chess.screening import Screening, screen
from whatwins.studies.momentum.differences import Group
from whatwins.studies.momentum.fit import ApproximateFit, Fit, fit
from whatwins.studies.momentum.judging import Judgement, judge_screened
from whatwins.studies.momentum.ledger import Ledger
from whatwins.studies.momentum.models import Model, Regression, build_regression
from whatwins.studies.momentum.settings import MODELS, MomentumSettings
from whatwins.studies.momentum.tables import headline_table, players_table, terms_table
from whatwins.studies.momentum.verdict import under_prior, withheld
from whatwins.workers import Workers

# Groups are compared by the first of these that is fitted. The strict model has half the power.
_COMPARED = ("adjusted", "strict", "session", "paper")
_MOST_POINTWISE = 250_000_000  # 2 GB
_NOT_ASKED = "It rests on the adjusted and the strict model, which were not asked for; leave out --model."


@dataclass(frozen=True)
class Analysis:
    settings: MomentumSettings
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    ledger: Ledger = field(default_factory=Ledger)
    games_fitted: list[int] = field(default_factory=list)
    compared: dict[Group, Fit] = field(default_factory=dict)

    def regressions(
        self, build: Callable[[Model], Regression], group: Mapping[str, str]
    ) -> Iterator[Regression]:
        """Those that can be built, with a warning for each of the rest. Raises DataError if none can."""
        failures = []
        for model in self.settings.fits:
            try:
                yield build(model)
            except DataError as error:
                failures.append(str(error))
        if len(failures) == len(self.settings.fits):
            raise DataError(failures[0])
        for failure in failures:
            self.ledger.warn(failure, group)

    def fit(self, regression: Regression, population: Population | None = None) -> Fit:
        """With a `population`, the same model is fitted to that."""
        if population:
            return population.fit(regression.model)
        return fit(regression, self.settings.sampling(self.seed), self.workers)

    def record(self, fitted: Fit, group: Mapping[str, str]) -> None:
        """Keep a fit's tables and draws."""
        labels, games = self.settings.labels(fitted.model, group), int(fitted.games.sum())
        tables = {
            "effects": terms_table(fitted.population()).assign(games=games),
            "comparison": headline_table(fitted),
            "players": players_table(fitted),
        }
        if adjustments := fitted.adjustments():
            tables["controls"] = terms_table(adjustments)
        if isinstance(fitted, ApproximateFit):
            # Its points are evenly spread, and are no chains.
            tables = {name: table.assign(r_hat=np.nan, ess=np.nan) for name, table in tables.items()}
        self.ledger.keep_fit(tables, labels)
        self.ledger.posteriors[labels["fit"]] = fitted.to_arviz
        self.games_fitted.append(games)

    def keep_rows(
        self, fitted: Fit, regression: Regression, group: Mapping[str, str], about: Mapping[str, np.ndarray]
    ) -> None:
        """After `record`: the fitted rows, with the columns `about`, and their log-likelihood, if asked."""
        labels = self.settings.labels(fitted.model, group)
        if self.settings.fitted_rows:
            rows = regression.as_frame(about)
            self.ledger.fitted_rows.append(rows.assign(**labels)[[*labels, *rows.columns]])
        if self.settings.log_likelihood:
            if (values := self.settings.draws * len(regression.rows)) > _MOST_POINTWISE:
                raise UsageError(
                    f"--log-likelihood would hold {values:,} values, one for each draw and game, and the "
                    f"limit is {_MOST_POINTWISE:,}. Lower --posterior-draws, or select fewer games."
                )
            self.ledger.posteriors[labels["fit"]] = partial(fitted.to_arviz, regression)

    def check(self, checks: Mapping[str, Check]) -> Found:
        settings = self.settings
        return run_checks(
            checks, settings.checked_model, settings.sampling(self.seed), settings.check, self.workers
        )

    def add(
        self,
        history: History,
        group: Mapping[str, str],
        screening: Screening | None = None,
        population: Population | None = None,
    ) -> None:
        """Fit and judge games of chess, labelled with `group`. Raises DataError if no model can be fitted.

        With a `population` the models are fitted to that, and `history` may hold only some of its players.
        """
        screening, done = screening or screen(history), {}

        def games_of(model: Model) -> History:
            return screening.history if model.is_adjusted else history

        for regression in self.regressions(lambda model: build_regression(games_of(model), model), group):
            model = regression.model
            done[model] = self.fit(regression, population)
            self.record(done[model], group)
            if not screening.obstacle:
                own_effects = own_effect_tables(done[model], regression)
                self.ledger.keep(own_effects, self.settings.labels(model, group))
            self.keep_rows(done[model], regression, group, _about(games_of(model), regression.rows))
            for extend in self._extensions(games_of(regression.model), regression, self.fit):
                try:
                    self.ledger.keep_fit(extend(), self.settings.labels(regression.model, group))
                except DataError as error:
                    self.ledger.warn(str(error), group)
        self.judge(screening, group, done, population)
        self.ledger.attach(self.check(checks_of(history)), group)
        first = [fitted for model, fitted in done.items() if model.length == self.settings.lengths[0]]
        if group and first and not screening.obstacle:
            self.compared[tuple(group.values())] = min(
                first, key=lambda each: _COMPARED.index(each.model.name)
            )

    def judge(
        self,
        screening: Screening,
        group: Mapping[str, str],
        done: Mapping[Model, Fit],
        population: Population | None = None,
    ) -> None:
        """Keep a verdict for each history length, with the checks behind it."""
        for length in self.settings.lengths:
            model = Model("adjusted", length, self.settings.include_drawn)
            if not any(each.is_adjusted for each in self.settings.fits):
                judgement = Judgement(withheld(_NOT_ASKED), screening.history.names)
            else:
                fitter = partial(self.fit, population=population)
                modes = population.mode_with if population else None
                judgement = judge_screened(screening, model, fitter, done, modes)
            if population and not judgement.games:
                judgement = replace(judgement, names=tuple(population.names))
            judgement = replace(judgement, verdict=under_prior(judgement.verdict, self.settings.prior_scale))
            self.ledger.keep({"verdict": judgement.table()}, {"history": length, **group})
            if len(judgement.checks):
                self.ledger.keep({"contrasts": judgement.checks}, self.settings.labels(model, group))
        if len(screening.pairing):
            self.ledger.keep({"pairing": screening.pairing}, group)
        if screening.warning and any(each.is_adjusted for each in self.settings.fits):
            self.ledger.warn(screening.warning, group)

    def _extensions(
        self, history: History, regression: Regression, fitter: extensions.Fitter
    ) -> Iterator[Callable[[], extensions.Tables]]:
        settings = self.settings
        if regression.model.name == max(settings.regressions, key=MODELS.index):
            if settings.winner_loser:
                yield partial(extensions.winner_and_loser, history, regression, fitter)
            if settings.on_time:
                yield partial(extensions.decided_on_time, history, regression, fitter)
            if settings.player_slopes:
                yield partial(extensions.player_slopes, regression, fitter)


def _about(history: History, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {"game_id": history.game[rows], "started_at": history.time[rows].astype("datetime64[s]")}
