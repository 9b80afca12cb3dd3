"""The paper's two checks, for a league in which each result belongs to two contestants."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.errors import NoAnswerError
from whatwins.result import Found
from whatwins.stats.elo import AVERAGE_RATING, LOG_ODDS_PER_ELO
from whatwins.stats.hierarchical import Sampling
from whatwins.stats.tracking import Schedule, rate, tuned_ratings
from whatwins.studies.momentum import checks
from whatwins.studies.momentum.contests.league import League, RatedLeague
from whatwins.studies.momentum.contests.models import fitted_side, league_regression
from whatwins.studies.momentum.fit import Fit, fit
from whatwins.studies.momentum.models import Model, Regression
from whatwins.studies.momentum.settings import FEWEST_PREDICTED, CheckSettings
from whatwins.workers import Workers

PREDICTIVE_SAMPLES = 400


def of_league(rated: RatedLeague) -> dict[str, checks.Check]:
    return {"predictive": partial(predictive, rated), "permutation": partial(permutation, rated)}


def permutation(
    rated: RatedLeague, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    """One contestant's results cannot be shuffled alone, so whole contests change places."""
    real, shuffle = league_regression(rated, model), partial(_shuffled, rated, model)
    table = checks.placed_among_shuffles(real, shuffle, sampling, settings.permutations, workers)
    main = table[table["term"].isin(["mu_beta", "beta"])].iloc[0]
    finding = (
        f"Permutation check: the {model.name} model's slope, before correction by the band, is "
        f"{main['estimate']:+.2f} in log odds; 95% of {main['shuffles']:,} shuffled orders gave "
        f"{main['shuffled_lower']:+.2f} to {main['shuffled_upper']:+.2f}. Shuffling tests for no dependence "
        "on order at all, which is more than no winner effect: changing strengths also set the real order "
        "apart."
    )
    return Found({"permutation": table}, [finding])


def _shuffled(rated: RatedLeague, model: Model, random: np.random.Generator) -> Regression:
    league, order = rated.league, np.arange(len(rated.score))
    order[league.selected] = random.permutation(order[league.selected])
    return league_regression(rated.take(order, league.schedule.years), model)


def predictive(
    rated: RatedLeague, model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    """Fit the paper's model to the earlier contests, and play the last ones through it."""
    league, score = rated.league, rated.score
    outcomes = np.flatnonzero(league.outcomes(score, include_drawn=False))
    held_out = outcomes[len(outcomes) - min(settings.predicted_games, len(outcomes) // 2) :]
    if len(held_out) < FEWEST_PREDICTED:
        raise NoAnswerError(f"It needs {2 * FEWEST_PREDICTED} decided contests.")
    start, schedule = held_out[0], league.schedule
    earlier = Schedule(schedule.sides[:start], schedule.years[:start], schedule.covariates[:start])
    ratings = rate(schedule, score, tuned_ratings(earlier, score[:start]).settings)
    rated = replace(rated, ratings=ratings)
    training = replace(league, selected=league.selected & (np.arange(len(score)) < start))
    paper = Model("paper", model.length)
    fitted = fit(league_regression(replace(rated, league=training), paper), sampling, workers)

    random = np.random.default_rng(checks.side_seed(sampling, "predictive", 0))
    later = league_regression(rated, paper)
    scores = _played_through(league, score, fitted, later.take(later.rows >= start), random)
    after = np.stack([rate(schedule, one, ratings.settings).after[held_out] for one in scores])
    table, curves = _compared(rated, held_out, scores, AVERAGE_RATING + after / LOG_ODDS_PER_ELO)
    inside = table["true_wins"].between(table["wins_lower"], table["wins_upper"]).sum()
    finding = (
        f"Predictive check: over the last {len(held_out):,} decided contests, the paper model's 95% "
        f"interval holds the wins of {inside:,} of {len(table):,} contestants, and their true ratings "
        f"{np.average(table['coverage'], weights=table['games']):.0%} of the time."
    )
    return Found({"predictive": table, "predictive_ratings": curves}, [finding])


def _played_through(
    league: League, score: np.ndarray, fitted: Fit, later: Regression, random: np.random.Generator
) -> np.ndarray:
    """(samples, contests) of scores. Rating gaps are the observed ones; recent results are simulated."""

    def thinned(samples: np.ndarray) -> np.ndarray:
        samples = samples.reshape(-1, *samples.shape[2:])
        return samples[:: max(1, len(samples) // PREDICTIVE_SAMPLES)]

    alpha, beta = thinned(fitted.of_players("alpha")), thinned(fitted.of_players("beta"))
    gammas = {term: thinned(samples) for term, samples in fitted.known_gammas().items()}
    gamma_opponent = gammas.pop("opponent", 0.0)
    scores = np.tile(score.astype(np.float32), (len(alpha), 1))
    sides, own_side = league.schedule.sides, fitted_side(league)
    appearances = [np.argwhere(sides == one) for one in range(len(league.names))]

    def recent(contestant: int, before: int) -> np.ndarray | float:
        contests, side = appearances[contestant].T
        trained = (known := contests < later.rows[0]).any()
        centre = np.abs(side - score[contests])[known].mean() if trained else 0.5
        last = np.flatnonzero(contests < before)[-fitted.model.length :]
        return np.abs(side[last] - scores[:, contests[last]]).mean(axis=1) - centre if len(last) else 0.0

    for row, (contest, player) in enumerate(zip(later.rows, later.player, strict=True)):
        side = own_side[contest]
        log_odds = alpha[:, player] + beta[:, player] * recent(sides[contest, side], contest)
        log_odds += gamma_opponent * recent(sides[contest, 1 - side], contest)
        log_odds += sum(samples * later.shared[term][row] for term, samples in gammas.items())
        scores[:, contest] = (random.random(len(alpha)) < expit(log_odds)) != side
    return scores.astype(float)


def _compared(
    rated: RatedLeague, held_out: np.ndarray, scores: np.ndarray, elo: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `predictive` and `predictive_ratings`, from the simulated `scores` and their `elo`."""
    league, sides = rated.league, rated.league.schedule.sides[held_out]
    rows, curves = [], []
    for contestant in np.argsort(-np.bincount(sides.ravel()), kind="stable"):
        places, side = np.nonzero(sides == contestant)
        if not (len(places) and league.focal[contestant]):
            continue
        name, contests = league.names[contestant], held_out[places]
        true_ratings = AVERAGE_RATING + rated.ratings.after[contests, side] / LOG_ODDS_PER_ELO
        curve = checks.rating_curve(name, np.arange(1, len(places) + 1), true_ratings, elo[:, places, side].T)
        wins = checks.wins_row(name, rated.score[contests] != side, (scores[:, contests] != side).sum(axis=1))
        rows.append(wins | checks.curve_summary(curve))
        curves.append(curve)
    return pd.DataFrame(rows), pd.concat(curves[: checks.MOST_CURVES], ignore_index=True)
