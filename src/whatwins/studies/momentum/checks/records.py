"""What the checks take and give."""

import numpy as np

from whatwins.stats.glicko import GLICKMAN, GLICKMAN_NEWCOMER, LICHESS, LICHESS_NEWCOMER
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.settings import CHECKS
from whatwins.studies.momentum.settings import FEWEST_PREDICTED as FEWEST_PREDICTED
from whatwins.studies.momentum.settings import CheckSettings as CheckSettings

RATING_SYSTEMS = {"lichess": (LICHESS, LICHESS_NEWCOMER), "glickman": (GLICKMAN, GLICKMAN_NEWCOMER)}


def side_seed(sampling: Sampling, check: str, number: int) -> tuple[int, ...]:
    """The seed of one player's or one shuffle's own stream, apart from the fit's."""
    return (*np.atleast_1d(sampling.seed).tolist(), 1 + CHECKS.index(check), number)
