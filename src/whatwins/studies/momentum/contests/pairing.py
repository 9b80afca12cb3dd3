"""Does a result change when, and against whom, a contestant competes next?"""

import numpy as np
import pandas as pd

from whatwins.studies.momentum.contests.band import Simulator, same_schedule
from whatwins.studies.momentum.contests.league import Played

# What a result may foretell, in the order of `_links`.
LINKS = {
    "wait": "how soon a contestant competes again",
    "opponent_result": "whether the next opponent has just won",
    "opponent_rating": "how strong the next opponent is",
}

_SIMULATIONS = 40
# Standard deviations of the simulations. A schedule that ignores results passes about 999 times in 1,000.
_CLEAR = 4


def pairing_table(played: Played, simulator: Simulator) -> pd.DataFrame:
    """A row for each of `LINKS`. `statistic` is its distance from the same schedule with other results."""
    simulated = np.array(simulator.measured(played, _links, same_schedule, _SIMULATIONS))
    statistic = (_links(played) - simulated.mean(axis=0)) / np.maximum(simulated.std(axis=0, ddof=1), 1e-9)
    return pd.DataFrame(
        {"link": list(LINKS), "statistic": statistic, "follows_results": abs(statistic) > _CLEAR}
    )


def _links(played: Played) -> np.ndarray:
    """Each side's surprise times what came next. Plain results would not do: the strong may compete more."""
    previous = played.league.schedule.previous.ravel()
    sides = np.arange(len(previous))
    later = sides[previous >= 0]
    earlier = previous[later]
    wait = np.full(len(sides), len(sides) // 2)
    wait[earlier] = later // 2 - earlier // 2
    surprise, rating = played.surprises.ravel(), played.ratings.before.ravel()
    last_result = np.where(previous >= 0, played.results.ravel()[previous], 0)
    return np.array(
        [
            surprise @ np.log(wait),
            surprise[earlier] @ last_result[later ^ 1],
            surprise[earlier] @ (rating[later ^ 1] - rating[earlier ^ 1]),
        ]
    )
