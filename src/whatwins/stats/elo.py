"""The Elo scale: a lead of 400 points multiplies the odds of winning by ten."""

import math
from typing import Any

import numpy as np

ELO_PER_LOG_ODDS = 400 / math.log(10)
LOG_ODDS_PER_ELO = math.log(10) / 400


def in_points(log_odds: Any) -> Any:
    """Percentage points in the chance of winning an otherwise even game, for a number or an array."""
    return 100 * np.tanh(log_odds / 4)
