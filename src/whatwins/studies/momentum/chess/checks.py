"""The paper's two checks, for chess: refits to shuffled results, and a prediction of the last games."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.progress import progress
from whatwins.result import Found
from whatwins.stats.diagnostics import mixing_warnings, summarise
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.glicko import GLICKMAN, GLICKMAN_NEWCOMER, LICHESS, LICHESS_NEWCOMER
from whatwins.stats.hierarchical import Sampling
from whatwins.stats.rating_replays import Effects, ForecastStart, PlayerSchedule, replay, simulate
from whatwins.studies.momentum import checks
from whatwins.studies.momentum.fit import Fit, estimable, fit
from whatwins.studies.momentum.models import Model, Regression, build_regression
from whatwins.studies.momentum.settings import FEWEST_PREDICTED, CheckSettings
from whatwins.text import counted
from whatwins.workers import Workers

MOST_CHECKPOINTS = 100

_LEVEL = 0.05
_SECONDS_A_DAY = 86_400
_RATING_SYSTEMS = {"lichess": (LICHESS, LICHESS_NEWCOMER), "glickman": (GLICKMAN, GLICKMAN_NEWCOMER)}
_RATING_COLUMNS = [
    *("start_rating", "true_rating", "predicted_rating", "rating_lower", "rating_upper"),
    *("replayed_rating", "coverage", "simulated_share", "gain_factor"),
]


def of_history(history: History) -> dict[str, checks.Check]:
    return {
        "predictive": partial(predictive, replace(history, covariates={})),
        "permutation": partial(permutation, history),
    }


def permutation(
    history: History, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    if model.name == "paper":
        history = history.take(history.selected)  # the only games that it reads
    shuffle = partial(_shuffled_regression, history, model)
    real = build_regression(history, model)
    table = checks.placed_among_shuffles(real, shuffle, sampling, settings.permutations, workers)
    return Found({"permutation": table}, list(_permutation_findings(table, model)))


def shuffled(history: History, random: np.random.Generator) -> History:
    """With each player's selected results in a random order. Colours, ratings and times stay."""
    rows = np.flatnonzero(history.selected)
    score = history.score.copy()
    score[rows] = score[rows[np.argsort(history.player[rows] + random.random(len(rows)))]]
    return replace(history, score=score)


def _shuffled_regression(history: History, model: Model, random: np.random.Generator) -> Regression:
    return build_regression(shuffled(history, random), model)


def _permutation_findings(table: pd.DataFrame, model: Model) -> Iterator[str]:
    players = table[table["term"] == "beta"]
    main = players.iloc[0] if len(players) == 1 else table[table["term"] == "mu_beta"].iloc[0]
    estimate, lower, upper = (
        main[["estimate", "shuffled_lower", "shuffled_upper"]] / LOG_ODDS_PER_ELO / model.length
    )
    yield (
        f"Permutation check: the {model.name} model's effect of one earlier win over a loss is "
        f"{estimate:+.1f} Elo; 95% of {main['shuffles']:,} shuffles gave {lower:+.1f} to {upper:+.1f} "
        f"(p = {main['p_value']:.2g})."
    )
    if len(players) > 1:
        yield (
            f"{(players['p_value'] <= _LEVEL).sum():,} of {counted(len(players), 'player')} fall outside "
            f"95% of their shuffles; chance alone averages {_LEVEL * len(players):,.1f}."
        )
    yield (
        "Shuffling tests for no dependence at all, which is more than no momentum: form, drifting strength, "
        "rematches and ratings that move with results also set real games apart."
    )


class Career(NamedTuple):
    """`later` runs from the first predicted game to the last. The others have one value a checkpoint."""

    earlier: PlayerSchedule
    later: PlayerSchedule
    games_played: np.ndarray  # predicted games so far
    true_ratings: np.ndarray


def predictive(
    history: History, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    """Fit the paper's model to earlier games, and predict the wins and ratings of the last ones."""
    games = np.bincount(history.player[history.selected], minlength=len(history.names))
    spans = np.minimum(settings.predicted_games, games // 2)
    enough = spans >= FEWEST_PREDICTED
    if not enough.any():
        raise NoAnswerError(f"It needs a player with {2 * FEWEST_PREDICTED} selected games.")
    history = history.take(enough[history.player])
    to_end, span = history.games_to_end(), spans[enough][history.player]
    predicted = history.selected & (to_end < span)
    training = history.selected & ~predicted & (to_end < 2 * span)
    regression = build_regression(history.selecting(training), Model("paper", model.length))
    fitted = fit(regression, sampling, workers)

    forecaster = _Forecaster(history, training, predicted, fitted, sampling, settings)
    charted = np.argsort(-games[enough], kind="stable")[: checks.MOST_CURVES]
    rows, curves = [], {}
    with progress("Simulating the last games", len(history.names)) as bar:
        forecasts = workers.map_locally(forecaster.predict, range(len(history.names)))
        for player, (row, curve) in enumerate(forecasts):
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
    warnings = list(_predictive_warnings(table, spans, model, fitted, settings))
    return Found(tables, list(_predictive_findings(table, settings)), warnings)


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
        career = split_career(games, predicted, list(estimable(self.fitted.gammas)))
        start = self._start(career, games.score[self.training[rows]].astype(float))
        if self.settings.glicko == "lichess" and games.gain_factor is not None:
            factor = float(games.gain_factor[predicted.argmax() + career.later.in_pool.argmax()])
            start = start._replace(system=start.system._replace(gain_factor=factor))
        effects = self._effects(player)
        ratings = np.empty((len(career.true_ratings), len(effects.alpha)))
        random = np.random.default_rng(checks.side_seed(self.sampling, "predictive", player))
        wins = simulate(career.later, effects, start, ratings, random)

        row = checks.wins_row(games.names[0], games.score[predicted] == 1, wins)
        row |= dict.fromkeys(_RATING_COLUMNS, np.nan)
        if not len(ratings):
            return row, None
        curve = checks.rating_curve(games.names[0], career.games_played, career.true_ratings, ratings)
        end = career.later.checkpoint.argmax() + 1
        compared = PlayerSchedule(*(column[:end] for column in career.later))
        replayed = replay(compared, start.rating, start.system, start.opponent_deviation, False)
        return row | {
            **checks.curve_summary(curve),
            "start_rating": start.rating.rating,
            "gain_factor": round(start.system.gain_factor, 3),
            "replayed_rating": replayed.rating,
            "simulated_share": compared.simulated[compared.rated].mean(),
        }, curve

    def _start(self, career: Career, scores: np.ndarray) -> ForecastStart:
        """Sites publish no deviation or volatility, so they are rebuilt from the earlier games."""
        system, newcomer = _RATING_SYSTEMS[self.settings.glicko]
        deviation = float(self.settings.opponent_deviation)
        player = replay(career.earlier, newcomer, system, deviation, True)
        player = player._replace(rating=float(career.later.rating[career.later.in_pool.argmax()]))
        return ForecastStart(player, system, deviation, scores, scores.mean(), self.fitted.model.length)

    def _effects(self, player: int) -> Effects:
        alpha, beta = (
            self.fitted.of_players(term)[..., player].astype(float).ravel() for term in ("alpha", "beta")
        )
        slopes = {term: samples.flatten() for term, samples in self.fitted.known_gammas().items()}
        shared = np.array(list(slopes.values())).reshape(len(slopes), len(alpha)).T.copy()
        fed_back = self.settings.feed_back_ratings and "rating" in slopes
        return Effects(alpha, beta, shared, slopes["rating"] if fed_back else np.zeros(len(alpha)))


def _predictive_findings(table: pd.DataFrame, settings: CheckSettings) -> Iterator[str]:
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
    yield f"Predictive check: {wins}."
    if table["coverage"].notna().any():
        gaps = "simulated ratings fed back" if settings.feed_back_ratings else "observed rating gaps"
        yield (
            f"The true rating lies in the predicted 95% band {table['coverage'].mean():.0%} of the time, "
            f"with {gaps}, {settings.glicko.capitalize()}'s Glicko-2 constants and an assumed deviation of "
            f"{settings.opponent_deviation:g} for opponents."
        )


def _predictive_warnings(
    table: pd.DataFrame, spans: np.ndarray, model: Model, fitted: Fit, settings: CheckSettings
) -> Iterator[str]:
    """`spans` are the numbers of games to predict, by player."""
    if model.name != "paper":
        yield f"The predictive check uses the paper model, not the {model.name} one."
    if left_out := int((spans < FEWEST_PREDICTED).sum()):
        players = counted(left_out, "player")
        yield f"The predictive check leaves out {players} with fewer than {2 * FEWEST_PREDICTED} games."
    if halved := int(((spans >= FEWEST_PREDICTED) & (spans < settings.predicted_games)).sum()):
        yield (
            f"For {counted(halved, 'player')} with fewer than {2 * settings.predicted_games:,} games, the "
            "predictive check fits the first half of them and predicts the second."
        )
    if terms := estimable(fitted.population()):
        names = [f"{term} in the predictive check" for term in terms]
        yield from mixing_warnings(summarise(np.stack(list(terms.values()), axis=-1)), names)
    if len(diluted := table.loc[table["simulated_share"] < 0.5, "player"]):
        whose = diluted.iloc[0] if len(diluted) == 1 else counted(len(diluted), "player")
        yield (
            f"In the predictive check, most games that move the rating of {whose} are draws or were not "
            "selected. They keep their real results, so the band follows the true rating whatever the model."
        )


def split_career(games: History, predicted: np.ndarray, shared_terms: list[str]) -> Career:
    """Of one player. Ratings are followed in the pool that holds most of the `predicted` games."""
    first, last = np.flatnonzero(predicted)[[0, -1]]
    in_pool = np.isfinite(games.rating_gap)
    if games.pool is not None:
        pools, counts = np.unique(games.pool[predicted], return_counts=True)
        in_pool &= games.pool == pools[counts.argmax()]
    rated, rating_after = _rating_chain(games, in_pool)

    idle_days = np.zeros(len(games))
    idle_days[np.flatnonzero(rated)[1:]] = np.fmax(np.diff(games.time[rated]), 0) / _SECONDS_A_DAY
    known = np.flatnonzero(predicted & rated & np.isfinite(rating_after))
    marked = known[:: -max(1, -(-len(known) // MOST_CHECKPOINTS))][::-1]
    checkpoint = np.full(len(games), -1)
    checkpoint[marked] = np.arange(len(marked))

    columns = {"colour": games.colour, "rating": games.rating_gap}
    covariates = np.array([columns[term] for term in shared_terms], dtype=float).reshape(-1, len(games)).T
    whole = PlayerSchedule(
        score=games.score.astype(float),
        selected=predicted,
        simulated=predicted & (games.score != 0.5),
        rated=rated,
        in_pool=in_pool,
        rating=games.rating.astype(float),
        opponent_rating=games.opponent_rating.astype(float),
        idle_days=idle_days,
        covariates=np.ascontiguousarray(covariates),
        checkpoint=checkpoint,
    )
    return Career(
        earlier=PlayerSchedule(*(column[:first] for column in whole)),
        later=PlayerSchedule(*(column[first : last + 1] for column in whole)),
        games_played=np.cumsum(predicted)[marked],
        true_ratings=rating_after[marked],
    )


def _rating_chain(games: History, in_pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which games moved the pool's rating, and the real rating after each (NaN where unknown)."""
    rating_after = np.full(len(games), np.nan)
    rating_after[np.flatnonzero(in_pool)[:-1]] = games.rating[in_pool][1:]
    change = np.full(len(games), np.nan) if games.rating_change is None else games.rating_change
    given = in_pool & np.isfinite(change)
    rating_after[given] = games.rating[given] + change[given]
    # A game with no stated change that left the rating alone was casual, unless the source states none.
    moved = np.abs(rating_after - games.rating) > 0
    return given | moved | (in_pool & games.selected & ~given.any()), rating_after
