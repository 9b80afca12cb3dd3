"""Kernels that replay a schedule with no momentum, and tally streaks in real or replayed results."""

import math

import numpy as np

from whatwins.compiling import kernel

LONGEST_STREAK = 5

SCHEDULE = np.dtype(
    [
        ("expected", "f4"),  # by Elo's formula; NaN without ratings
        ("log_odds", "f4"),  # of a win, from the rating gap and colour
        ("step", "f4"),  # the rating's change in log odds, for each point of surprise
        ("ladder", "i4"),  # the player and pool
        ("starts_player", "?"),
        ("starts_session", "?"),
        ("starts_match", "?"),
        ("counted", "?"),
    ],
    align=True,
)

# What a world with no momentum may have, in log odds; the last three are variances.
# `tally` has a symptom for each, in the same place.
TREND, WARM_UP, FORM, MISRATING, DRIFT = range(5)

_FORM_PRIOR_GAMES = 30
_DRIFT_MEMORY = 0.98


@kernel
def replay_schedule(
    schedule: np.ndarray, traits: np.ndarray, errors: np.ndarray, scores: np.ndarray, rng: np.random.Generator
) -> None:
    """Simulate again each rated decisive result in `scores`.

    Pairing is on rating, so the gaps stay as they were. What moves is each ladder's entry in `errors`:
    strength minus rating.
    """
    form_spread, misrating = math.sqrt(traits[FORM]), math.sqrt(traits[MISRATING])
    drift = math.sqrt(traits[DRIFT])
    form = opponent_error = 0.0
    for row in range(len(schedule)):
        game = schedule[row]
        if game.starts_session:
            form = form_spread * rng.standard_normal()
        if game.starts_match:
            opponent_error = misrating * rng.standard_normal()
        if math.isnan(game.expected):
            continue
        if scores[row] != 0.5:
            edge = errors[game.ladder] + form - opponent_error - traits[WARM_UP] * game.starts_session
            scores[row] = rng.random() * (1 + math.exp(-game.log_odds - edge)) < 1
        change = game.step * (scores[row] - game.expected)
        errors[game.ladder] += traits[TREND] + drift * rng.standard_normal() - change
        opponent_error += change


@kernel
def tally(
    schedule: np.ndarray, scores: np.ndarray, streaks: np.ndarray, totals: np.ndarray, symptoms: np.ndarray
) -> None:
    """Write the streak before each row (negative for losses), and add to the sums.

    `totals` (2, streaks) has games and surprise. The `symptoms` of form leave out the last result, so
    that an effect of that result is not mistaken for form.
    """
    streak = session_games = match_games = 0
    last = session_sum = match_sum = career_sum = 0.0
    for row in range(len(schedule)):
        game, score = schedule[row], scores[row]
        if game.starts_player:
            last = career_sum = 0.0
        if game.starts_session:
            streak, session_games, session_sum = 0, 0, 0.0
        if game.starts_match:
            match_games, match_sum = 0, 0.0
        surprise = 0.0 if math.isnan(game.expected) else score - game.expected
        streaks[row] = streak
        if game.counted:
            totals[0, streak + LONGEST_STREAK] += 1
            totals[1, streak + LONGEST_STREAK] += surprise
            symptoms[TREND] += surprise
            symptoms[WARM_UP] += surprise * game.starts_session
            symptoms[FORM] += surprise * session_sum / (session_games + _FORM_PRIOR_GAMES)
            symptoms[MISRATING] += surprise * match_sum / (match_games + _FORM_PRIOR_GAMES)
            symptoms[DRIFT] += surprise * career_sum
        session_sum += last * (session_games > 0)
        match_sum += last * (match_games > 0)
        career_sum = _DRIFT_MEMORY * career_sum + last
        last, session_games, match_games = surprise, session_games + 1, match_games + 1
        direction = int(2 * score) - 1
        streak = direction * min(max(streak * direction, 0) + 1, LONGEST_STREAK)
