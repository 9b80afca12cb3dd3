"""The Elo scale: a lead of 400 points multiplies the odds of winning by ten."""

import math

ELO_PER_LOG_ODDS = 400 / math.log(10)
LOG_ODDS_PER_ELO = math.log(10) / 400
AVERAGE_RATING = 1500  # of the ratings that are computed from results
