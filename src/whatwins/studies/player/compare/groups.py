"""The groups of the player's games that --compare names, and what a player calls them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.games.selection import Selection
from whatwins.studies.shared.subsets import HALVES, Subset
from whatwins.studies.shared.time_controls import clock_name

OTHERS = "other games"


@dataclass(frozen=True, eq=False)
class Group:
    """`rows` marks its games among all of the player's. They are selected ones."""

    label: str
    rows: np.ndarray
    is_period: bool

    @property
    def games(self) -> int:
        return int(self.rows.sum())


def form_groups(
    selection: Selection, games: pd.DataFrame, history: History, subsets: Sequence[Subset]
) -> list[Group]:
    """Of `load_history`'s games. A lone group is set against all the other games."""
    if len(subsets) == 1 and subsets[0].label in HALVES:
        subsets = [Subset(half) for half in HALVES]
    groups = [Group(one.label, _rows(selection, games, history, one), one.is_period) for one in subsets]
    if len(groups) == 1:
        groups.insert(0, Group(OTHERS, history.selected & ~groups[0].rows, groups[0].is_period))
    return groups


def _rows(selection: Selection, games: pd.DataFrame, history: History, subset: Subset) -> np.ndarray:
    if subset.filters is None:
        # The history has the games without a time of day apart, and a game without a date is in no half.
        dated = games[history.selected].dropna(subset="started_at")
        order = dated.sort_values(["started_at", "game_id"], kind="stable").index.to_numpy()
        return np.isin(games.index, order[subset.in_half(history.take(order))])
    try:
        keys = subset.of_selection(selection).arrow("SELECT key FROM selected")["key"].to_numpy()
    except NoAnswerError:
        return np.zeros(len(games), bool)
    return history.selected & np.isin(history.game, keys)


def group_name(label: str) -> str:
    """'3+0' for '180+0', '2019 to 2020' for '2019..2020'."""
    if label in HALVES:
        return f"{label} games"
    since, dots, until = label.partition("..")
    if dots:
        return f"{since} to {until}" if since and until else f"{since} onwards" if since else f"up to {until}"
    return clock_name(label) if "+" in label else label


def where(label: str) -> str:
    """'in blitz', 'at 3+0', 'from 2019 to 2020', 'in your later games'."""
    name = group_name(label)
    if ".." in label:
        return name if label.startswith("..") else f"from {name}"
    if "+" in label:
        return f"at {name}"
    if label in (*HALVES, OTHERS):
        return f"in your {name}"
    is_a_day = label.count("-") == 2
    return f"{'on' if is_a_day else 'in'} {name}"
