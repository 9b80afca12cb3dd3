"""Where the figures of a streak table would fall if results had no effect on later games.

The schedule is replayed many times with live ratings, in worlds with differing amounts of form. Regressing
the figures on the symptoms of form then predicts them for the real symptoms, with an interval that
includes the doubt about how much form there is (regression-adjusted approximate Bayesian computation).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from whatwins.games.histories import History
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.logistic import SEPARATION, fit_logistic
from whatwins.stats.runs import changes
from whatwins.stats.streak_kernels import (
    FORM,
    LONGEST_STREAK,
    SCHEDULE,
    replay_schedule,
    tally,
)
from whatwins.studies.momentum.models import rating_steps

STREAKS = np.arange(-LONGEST_STREAK, LONGEST_STREAK + 1)
LONG_STREAK = 3

# Where the search starts, in the order of the kernels' traits: in Elo, a trend of 0.3 a game, a warm-up of
# 30, form of 60, misrating of 70 and a drift of 3 a game.
_FIRST_CENTRE = np.array(
    [0, 0, (60 * LOG_ODDS_PER_ELO) ** 2, (70 * LOG_ODDS_PER_ELO) ** 2, (3 * LOG_ODDS_PER_ELO) ** 2]
)
_FIRST_SPREAD = np.array([0.3 * LOG_ODDS_PER_ELO, 30 * LOG_ODDS_PER_ELO, *_FIRST_CENTRE[FORM:]])
_SEARCHES, _REPLAYS_A_SEARCH = 2, 20
_FEWEST_REPLAYS, _MOST_REPLAYS, _GAMES_TO_REPLAY = 50, 200, 5_000_000
_USUAL_STEP, _SMALLEST_STEP, _LARGEST_STEP = 12, 2, 700


@dataclass(frozen=True)
class StreakTally:
    """`figures` are the mean surprise after each of STREAKS, and then the CONTRASTS."""

    streaks: np.ndarray
    figures: np.ndarray
    symptoms: np.ndarray


@dataclass(frozen=True)
class StreakBand:
    """For each figure; NaN where replays seldom have such games."""

    centre: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


# The streaks that count for a contrast, and those that count against it.
CONTRASTS = {
    "win minus loss": (STREAKS > 0, STREAKS < 0),
    f"{LONG_STREAK} or more losses": (STREAKS <= -LONG_STREAK, None),
    f"{LONG_STREAK} or more wins": (STREAKS >= LONG_STREAK, None),
}


def make_schedule(history: History, counted: np.ndarray) -> np.ndarray:
    schedule = np.zeros(len(history), SCHEDULE)
    schedule["expected"], schedule["counted"] = history.expected_score, counted
    schedule["starts_player"], schedule["starts_session"] = history.starts_player, history.starts_session
    schedule["starts_match"] = history.starts_session | changes(history.opponent)
    schedule["ladder"] = history.ladder
    steps = np.nan_to_num(rating_steps(history), nan=_USUAL_STEP)
    schedule["step"] = LOG_ODDS_PER_ELO * steps.clip(_SMALLEST_STEP, _LARGEST_STEP)

    gap = np.nan_to_num(LOG_ODDS_PER_ELO * history.rating_gap)
    design = np.column_stack([gap, np.ones(len(gap)), *([] if history.colour is None else [history.colour])])
    fit = fit_logistic(design, history.score, counted & (history.score != 0.5), offset=gap)
    schedule["log_odds"] = gap + (0 if SEPARATION in fit.status else design @ fit.solution)
    return schedule


def tally_streaks(schedule: np.ndarray, scores: np.ndarray) -> StreakTally:
    streaks, totals = np.empty(len(scores), np.int8), np.zeros((2, len(STREAKS)))
    symptoms = np.zeros(len(_FIRST_CENTRE))
    tally(schedule, scores.astype(np.float32, copy=False), streaks, totals, symptoms)
    games, surprise = totals
    with np.errstate(invalid="ignore"):
        contrasts = [
            surprise @ plus / (games @ plus) - (0 if minus is None else surprise @ minus / (games @ minus))
            for plus, minus in CONTRASTS.values()
        ]
        return StreakTally(streaks, np.append(surprise / games, contrasts), symptoms)


def no_effect_band(
    schedule: np.ndarray, scores: np.ndarray, rng: np.random.Generator, *, form: bool
) -> StreakBand:
    """A 95% band. Without `form`, strength changes only by a steady trend and a warm-up."""
    free = slice(None if form else FORM)
    real = tally_streaks(schedule, scores).symptoms[free]
    centre, spread = np.zeros((2, len(_FIRST_CENTRE)))
    centre[free], spread[free] = _FIRST_CENTRE[free], _FIRST_SPREAD[free]
    replayer = _Replayer(schedule, scores, rng)
    for _ in range(_SEARCHES if form else 0):
        traits, _, symptoms = replayer.replay(centre, spread, _REPLAYS_A_SEARCH)
        centre, error, _ = np.transpose([_predict(trait, symptoms, real) for trait in traits.T])
        centre[FORM:] = centre[FORM:].clip(0)
        spread = 1.5 * np.minimum(error, _FIRST_SPREAD)
    replays = int(np.clip(_GAMES_TO_REPLAY // len(schedule), _FEWEST_REPLAYS, _MOST_REPLAYS))
    _, figures, symptoms = replayer.replay(centre, spread, replays)
    middle, error, freedom = np.transpose([_predict(figure, symptoms[:, free], real) for figure in figures.T])
    reach = stdtrit(freedom, 0.975) * error
    return StreakBand(middle, middle - reach, middle + reach)


class _Replayer:
    def __init__(self, schedule: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> None:
        self.schedule, self.scores, self.rng = schedule, scores.astype(np.float32), rng
        _, first_rows = np.unique(schedule["ladder"], return_index=True)
        # The error at which a rating with this step settles.
        self.first_error = np.sqrt(schedule["step"][first_rows].astype(float) / 2)

    def replay(self, centre: np.ndarray, spread: np.ndarray, times: int) -> tuple[np.ndarray, ...]:
        """The traits, figures and symptoms of each replay."""
        traits = self.rng.normal(centre, spread, (times, len(centre)))
        traits[:, FORM:] = np.abs(traits[:, FORM:])
        figures, symptoms = [], []
        for world in traits:
            replay_schedule(self.schedule, world, self.rng.normal(0, self.first_error), self.scores, self.rng)
            counts = tally_streaks(self.schedule, self.scores)
            figures.append(counts.figures)
            symptoms.append(counts.symptoms)
        return traits, np.array(figures), np.array(symptoms)


def _predict(values: np.ndarray, symptoms: np.ndarray, real: np.ndarray) -> tuple[float, float, float]:
    """A new value at the `real` symptoms, by least squares: its mean, error and degrees of freedom."""
    known = np.isfinite(values)
    if known.mean() < 0.5:
        return np.nan, np.nan, np.nan
    values, symptoms = values[known], symptoms[known]
    design = np.column_stack([np.ones(len(values)), symptoms - symptoms.mean(axis=0)])
    inverse = np.linalg.pinv(design)
    weights = np.append(1, real - symptoms.mean(axis=0)) @ inverse
    freedom = len(values) - np.linalg.matrix_rank(design)
    variance = np.sum((values - design @ (inverse @ values)) ** 2) / freedom
    return weights @ values, np.sqrt(variance * (1 + weights @ weights)), freedom
