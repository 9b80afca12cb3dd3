"""Fit the paper's model to earlier games, and predict the wins and ratings of the last ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.games.histories import History
from whatwins.progress import progress
from whatwins.result import Found
from whatwins.stats import rating_replays
from whatwins.stats.diagnostics import QUANTILES, mixing_warnings, summarise
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.checks.records import (
    FEWEST_PREDICTED,
    RATING_SYSTEMS,
    CheckSettings,
    side_seed,
)
from whatwins.studies.momentum.checks.schedule import Career, split_career
from whatwins.studies.momentum.fit import Fit, fit
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.text import counted
from whatwins.workers import Workers

MOST_CURVES = 40

_RATING_COLUMNS = [
    *("start_rating", "true_rating", "predicted_rating", "rating_lower", "rating_upper"),
    *("replayed_rating", "coverage", "simulated_share", "gain_factor"),
]


def check(
    history: History, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    games = np.bincount(history.player[history.selected], minlength=len(history.names))
    spans = np.minimum(settings.predicted_games, games // 2)
    enough = spans >= FEWEST_PREDICTED
    if not enough.any():
        raise DataError(f"It needs a player with {2 * FEWEST_PREDICTED} selected games.")
    history = history.take(enough[history.player])
    to_end, span = history.games_to_end(), spans[enough][history.player]
    predicted = history.selected & (to_end < span)
    training = history.selected & ~predicted & (to_end < 2 * span)
    fitted = fit(
        build_regression(history.selecting(training), Model("paper", model.length)), sampling, workers
    )

    forecaster = _Forecaster(history, training, predicted, fitted, sampling, settings)
    charted = np.argsort(-games[enough], kind="stable")[:MOST_CURVES]
    rows, curves = [], {}
    with progress("Simulating the last games", len(history.names)) as bar:
        for player, (row, curve) in enumerate(
            workers.map_locally(forecaster.predict, range(len(history.names)))
        ):
            rows.append(row)
            if player in charted and curve is not None:
                curves[player] = curve
            bar.advance()

    table = pd.DataFrame(rows).assign(
        rating_gaps="fed back" if settings.feed_back_ratings else "observed",
        opponent_deviation=settings.opponent_deviation,
        glicko=settings.glicko,
    )
    tables = {"predictive": table}
    if curves:
        ordered = [curves[player] for player in charted if player in curves]
        tables["predictive_ratings"] = pd.concat(ordered, ignore_index=True)
    return Found(
        tables, _findings(table, settings), [*_warnings(spans, model, fitted, settings), *_dilution(table)]
    )


@dataclass(frozen=True)
class _Forecaster:
    history: History
    training: np.ndarray
    predicted: np.ndarray
    fitted: Fit
    sampling: Sampling
    settings: CheckSettings

    def predict(self, player: int) -> tuple[dict[str, Any], pd.DataFrame | None]:
        """The player's row of the table, and their rating curve if they have ratings."""
        rows = np.arange(*np.searchsorted(self.history.player, [player, player + 1]))
        games, predicted = self.history.take(rows), self.predicted[rows]
        gammas = {term: draws for term, draws in self.fitted.gammas.items() if draws is not None}
        career = split_career(games, predicted, list(gammas))
        start = self._start(career, games.score[self.training[rows]].astype(float))
        if self.settings.glicko == "lichess" and games.gain_factor is not None:
            factor = float(games.gain_factor[predicted.argmax() + career.later.in_pool.argmax()])
            start = start._replace(system=start.system._replace(gain_factor=factor))
        effects = self._effects(player, gammas)
        ratings = np.empty((len(career.true_ratings), len(effects.alpha)))
        random = np.random.default_rng(side_seed(self.sampling, "predictive", player))
        wins = rating_replays.simulate(career.later, effects, start, ratings, random)

        lower, upper = np.quantile(wins, [QUANTILES["lower"], QUANTILES["upper"]], method="inverted_cdf")
        row = {
            "player": games.names[0],
            "games": int(predicted.sum()),
            "true_wins": int((games.score[predicted] == 1).sum()),
            "predicted_wins": wins.mean(),
            "wins_lower": int(lower),
            "wins_upper": int(upper),
            **dict.fromkeys(_RATING_COLUMNS, np.nan),
        }
        if not len(ratings):
            return row, None
        bands = np.quantile(np.sort(ratings), list(QUANTILES.values()), axis=1)
        curve = pd.DataFrame(
            {
                "player": games.names[0],
                "game": career.games_played,
                "true_rating": career.true_ratings,
                "predicted_rating": ratings.mean(axis=1),
                **{f"rating_{name}": band for name, band in zip(QUANTILES, bands, strict=True)},
            }
        )
        last, end = curve.iloc[-1], career.later.checkpoint.argmax() + 1
        compared = rating_replays.PlayerSchedule(*(column[:end] for column in career.later))
        replayed = rating_replays.replay(
            compared, start.rating, start.system, start.opponent_deviation, False
        )
        return row | {
            **{name: last[name] for name in _RATING_COLUMNS if name in last},
            "start_rating": start.rating.rating,
            "gain_factor": round(start.system.gain_factor, 3),
            "replayed_rating": replayed.rating,
            "simulated_share": compared.simulated[compared.rated].mean(),
            "coverage": curve["true_rating"].between(curve["rating_lower"], curve["rating_upper"]).mean(),
        }, curve

    def _start(self, career: Career, scores: np.ndarray) -> rating_replays.ForecastStart:
        """Sites publish no deviation or volatility, so they are rebuilt from the earlier games."""
        system, newcomer = RATING_SYSTEMS[self.settings.glicko]
        deviation = float(self.settings.opponent_deviation)
        player = rating_replays.replay(career.earlier, newcomer, system, deviation, True)
        player = player._replace(rating=float(career.later.rating[career.later.in_pool.argmax()]))
        return rating_replays.ForecastStart(
            player, system, deviation, scores, scores.mean(), self.fitted.model.length
        )

    def _effects(self, player: int, gammas: dict[str, np.ndarray]) -> rating_replays.Effects:
        alpha, beta = (
            self.fitted.of_players(term)[..., player].astype(float).ravel() for term in ("alpha", "beta")
        )
        slopes = {term: self.fitted.thinned(draws).flatten() for term, draws in gammas.items()}
        shared = np.array(list(slopes.values())).reshape(len(slopes), len(alpha)).T.copy()
        fed_back = self.settings.feed_back_ratings and "rating" in slopes
        return rating_replays.Effects(
            alpha, beta, shared, slopes["rating"] if fed_back else np.zeros(len(alpha))
        )


def _findings(table: pd.DataFrame, settings: CheckSettings) -> list[str]:
    if len(table) == 1:
        only = table.iloc[0]
        wins = (
            f"{only['player']} won {only['true_wins']:,} of the last {only['games']:,} games; the paper "
            f"model predicted {only['predicted_wins']:,.0f} "
            f"(95%: {only['wins_lower']:,} to {only['wins_upper']:,})"
        )
    else:
        inside = table["true_wins"].between(table["wins_lower"], table["wins_upper"]).sum()
        wins = f"the paper model's 95% interval holds the games won by {inside:,} of {len(table):,} players"
    findings = [f"Predictive check: {wins}."]
    if table["coverage"].notna().any():
        gaps = "simulated ratings fed back" if settings.feed_back_ratings else "observed rating gaps"
        findings.append(
            f"The true rating lies in the predicted 95% band {table['coverage'].mean():.0%} of the time, "
            f"with {gaps}, {settings.glicko.capitalize()}'s Glicko-2 constants and an assumed deviation of "
            f"{settings.opponent_deviation:g} for opponents."
        )
    return findings


def _dilution(table: pd.DataFrame) -> list[str]:
    diluted = table.loc[table["simulated_share"] < 0.5, "player"]
    if diluted.empty:
        return []
    whose = diluted.iloc[0] if len(diluted) == 1 else counted(len(diluted), "player")
    return [
        f"In the predictive check, most games that move the rating of {whose} are draws or were not "
        "selected. They keep their real results, so the band follows the true rating whatever the model."
    ]


def _warnings(spans: np.ndarray, model: Model, fitted: Fit, settings: CheckSettings) -> list[str]:
    warnings = []
    if model.name != "paper":
        warnings.append(f"The predictive check uses the paper model, not the {model.name} one.")
    if left_out := int((spans < FEWEST_PREDICTED).sum()):
        warnings.append(
            f"The predictive check leaves out {counted(left_out, 'player')} with fewer than "
            f"{2 * FEWEST_PREDICTED} games."
        )
    if halved := int(((spans >= FEWEST_PREDICTED) & (spans < settings.predicted_games)).sum()):
        warnings.append(
            f"For {counted(halved, 'player')} with fewer than {2 * settings.predicted_games:,} games, the "
            "predictive check fits the first half of them and predicts the second."
        )
    terms = {
        f"{term} in the predictive check": draws
        for term, draws in fitted.population().items()
        if draws is not None
    }
    if terms:
        warnings += mixing_warnings(summarise(np.stack(list(terms.values()), axis=-1)), list(terms))
    return warnings
