"""Does the last result choose the next opponent?

Where winners meet winners, the next opponent is better than their rating says, and a win looks harmful.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from whatwins.studies.momentum.covariates import paired_rows
from whatwins.studies.momentum.history import History, changes

_FEWEST_GAMES = 50
_STANDARD_ERRORS = 3
# In rating points, and in the opponent's last score. A dependence smaller than this does no harm.
_HARMLESS = {"opponent_rating": 5.0, "opponent_last_score": 0.05}
_COLUMNS = ["kind", "measure", "games", "estimate", "std_error", "follows_results"]


def pairing_table(history: History, kinds: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """How the next new opponent differs after a win rather than a loss, in each kind of game (a mask).

    A pool that pairs by rating passes on the player's own rating change, so that much is not counted.
    """
    new_opponent = ~history.starts_session & changes(history.opponent) & ~changes(history.ladder)
    rated = np.isfinite(history.rating_gap)
    rows = []
    for kind, games in kinds.items():
        measured = {
            "opponent_rating": _rating_shift(history, games & new_opponent & rated & np.roll(rated, 1)),
            "opponent_last_score": _likeness(history, games & new_opponent),
        }
        for measure, found in measured.items():
            if found is not None:
                count, estimate, error = found
                follows = abs(estimate) > max(_STANDARD_ERRORS * error, _HARMLESS[measure])
                rows.append((kind, measure, count, estimate, error, follows))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"follows_results": bool})


def pairing_evidence(table: pd.DataFrame) -> str:
    """A sentence, after a space, if the table shows that the pairing follows results; else nothing."""
    found = table[table["follows_results"]]
    if found.empty:
        return ""
    # Outside tournaments it matters more, since those games would otherwise be kept.
    kind, measure, estimate = found.sort_values("kind", kind="stable").iloc[0][
        ["kind", "measure", "estimate"]
    ]
    pairing = "In the tournaments the pairing" if kind == "tournament" else "The pairing"
    if measure == "opponent_rating":
        how = f"is rated {abs(estimate):.0f} points {'higher' if estimate > 0 else 'lower'}"
    else:
        how = f"has {'more' if estimate > 0 else 'less'} often just won too"
    return f" {pairing} follows results: after a win rather than a loss, the next opponent {how}."


def _rating_shift(history: History, wanted: np.ndarray) -> tuple[int, float, float] | None:
    rows = np.flatnonzero(wanted)
    if len(rows) < _FEWEST_GAMES:
        return None
    last, rating = rows - 1, history.rating
    known_before = [history.expected_score[last], history.opponent_rating[last], rating[last]]
    outcomes = [history.opponent_rating[rows], rating[rows]]
    slopes, errors = _slopes(history.ladder[rows], history.score[last], known_before, outcomes)
    shift, own_change = slopes
    return len(rows), shift - np.clip(shift, 0, max(own_change, 0)), errors[0]


def _likeness(history: History, wanted: np.ndarray) -> tuple[int, float, float] | None:
    """Only where both sides are focal players is the opponent's last result known."""
    first, second = paired_rows(history, wanted)
    if len(first) < _FEWEST_GAMES:
        return None
    expected = np.nan_to_num(history.expected_score, nan=0.5)
    slopes, errors = _slopes(
        np.zeros(len(first), int),
        history.score[first - 1],
        [expected[first - 1], expected[second - 1], expected[first]],
        [history.score[second - 1]],
    )
    return len(first), slopes[0], errors[0]


def _slopes(
    group: np.ndarray, cause: np.ndarray, controls: list[np.ndarray], outcomes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each outcome's least-squares slope on `cause` within groups, and its robust standard error."""
    sizes = np.bincount(group)

    def within_groups(columns: list[np.ndarray]) -> np.ndarray:
        return np.column_stack([each - np.bincount(group, each)[group] / sizes[group] for each in columns])

    held, varied = within_groups(controls), within_groups([cause, *outcomes])
    varied -= held @ np.linalg.lstsq(held, varied, rcond=None)[0]
    cause, left = varied[:, 0], varied[:, 1:]
    freedom = len(group) - np.count_nonzero(sizes) - len(controls) - 1
    if freedom < _FEWEST_GAMES / 2 or cause @ cause < 1:
        return np.zeros(len(outcomes)), np.full(len(outcomes), np.inf)
    slopes = cause @ left / (cause @ cause)
    variances = cause**2 @ (left - np.outer(cause, slopes)) ** 2 * len(group) / freedom
    return slopes, np.sqrt(variances) / (cause @ cause)
