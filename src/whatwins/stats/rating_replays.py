"""Play a player's games again under each posterior sample, and rate them by Glicko-2."""

import math
from typing import NamedTuple

import numpy as np

from whatwins.compiling import kernel
from whatwins.stats.glicko import Rating, System, after_idling, rate_game


class PlayerSchedule(NamedTuple):
    """One player's games in order, with one value a game."""

    score: np.ndarray  # the real one
    selected: np.ndarray  # whether it counts as an earlier result
    simulated: np.ndarray  # whether its result is simulated anew
    rated: np.ndarray  # whether it moves the rating that is followed
    in_pool: np.ndarray  # whether it was played on that rating
    rating: np.ndarray  # the real one, before the game
    opponent_rating: np.ndarray
    idle_days: np.ndarray  # since the last rated game
    covariates: np.ndarray  # (games, P)
    checkpoint: np.ndarray  # where to record the rating after it, or -1


class Effects(NamedTuple):
    """One value a sample."""

    alpha: np.ndarray
    beta: np.ndarray
    shared: np.ndarray  # (samples, P)
    feedback: np.ndarray  # log odds for each point by which the simulated rating passes the real one


class ForecastStart(NamedTuple):
    rating: Rating
    system: System
    opponent_deviation: float
    earlier_scores: np.ndarray  # of the selected games before the schedule
    centre: float  # their mean
    length: int  # how many earlier results the model looks back on


@kernel
def replay(
    schedule: PlayerSchedule, player: Rating, system: System, opponent_deviation: float, pinned: bool
) -> Rating:
    """The rating after the real results. If `pinned`, only the deviation and volatility carry over."""
    for game in range(len(schedule.score)):
        if schedule.rated[game]:
            if pinned:
                player = Rating(schedule.rating[game], player.deviation, player.volatility)
            player = after_idling(player, schedule.idle_days[game], system)
            opponent = Rating(schedule.opponent_rating[game], opponent_deviation, 0.0)
            player = rate_game(player, opponent, schedule.score[game], 0.0, system)
    return player


@kernel
def simulate(
    schedule: PlayerSchedule,
    effects: Effects,
    start: ForecastStart,
    ratings: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """The simulated games won in each sample. Fills `ratings`, which is (checkpoints, samples)."""
    samples, before = len(effects.alpha), len(start.earlier_scores)
    wins = np.empty(samples)
    totals = np.empty(before + len(schedule.score) + 1)  # of the first n selected scores
    totals[0] = 0.0
    for game in range(before):
        totals[game + 1] = totals[game] + start.earlier_scores[game]

    for sample in range(samples):
        player, played, won = start.rating, before, 0.0
        for game in range(len(schedule.score)):
            score = schedule.score[game]
            if schedule.simulated[game]:
                count = min(start.length, played)
                recent = (totals[played] - totals[played - count]) / count - start.centre
                log_odds = effects.alpha[sample] + effects.beta[sample] * recent
                for term in range(schedule.covariates.shape[1]):
                    log_odds += effects.shared[sample, term] * schedule.covariates[game, term]
                if schedule.in_pool[game] and effects.feedback[sample] != 0:
                    log_odds += effects.feedback[sample] * (player.rating - schedule.rating[game])
                score = 1.0 if random.random() * (1 + math.exp(-log_odds)) < 1 else 0.0
                won += score
            if schedule.selected[game]:
                totals[played + 1] = totals[played] + score
                played += 1
            if schedule.rated[game]:
                player = after_idling(player, schedule.idle_days[game], start.system)
                opponent = Rating(schedule.opponent_rating[game], start.opponent_deviation, 0.0)
                player = rate_game(player, opponent, score, 0.0, start.system)
            if schedule.checkpoint[game] >= 0:
                ratings[schedule.checkpoint[game], sample] = player.rating
        wins[sample] = won
    return wins
