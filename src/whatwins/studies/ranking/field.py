"""What every part of a ranking is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from whatwins.games.meetings import Meetings
from whatwins.games.selection import Selection
from whatwins.stats.standing import Standing

_CONTESTS_TO_LEAD = 5


@dataclass(frozen=True)
class Field:
    """The contestants, each known by their place in `names`.

    `as_of` is NaT without dates. `picked` are those of --player. `settings` are for the Result.
    """

    selection: Selection
    meetings: Meetings
    standing: Standing
    as_of: pd.Timestamp
    picked: np.ndarray
    settings: dict[str, Any]

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.meetings.names, object)

    @property
    def dates(self) -> pd.Series:
        return self.meetings.rows["started_at"]

    @cached_property
    def days(self) -> float:
        """From the first contest to the last; 0 without dates."""
        return float(np.ptp(self.standing.clock)) if self.meetings.is_dated else 0

    @property
    def is_told_by_date(self) -> bool:
        """A history of under a week is told by the number of each contest."""
        return self.days >= 7

    @property
    def contest(self) -> str:
        return "contest" if self.selection.is_contests else "game"

    @property
    def contestant(self) -> str:
        return "contestant" if self.selection.is_contests else "player"

    @cached_property
    def contests_to_lead(self) -> float:
        """A lucky win or two put nobody first, unless the others have hardly more contests."""
        return min(_CONTESTS_TO_LEAD, np.median(self.standing.contests[self.standing.present]) / 2)

    def called(self, name: str) -> str:
        """A bare number would be taken for a figure."""
        return f"{self.contestant.capitalize()} {name}" if name.isdigit() else name
