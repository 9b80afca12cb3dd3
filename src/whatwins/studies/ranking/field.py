"""What every part of a ranking is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.conditions import named_players
from whatwins.games.meetings import HOME, Meetings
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
    settings: dict[str, Any]
    picked: tuple[int, ...] = ()

    def picking(self, names: Sequence[str]) -> "Field":
        picked = tuple(dict.fromkeys(one for name in names for one in self.named(name)))
        return replace(self, picked=picked, settings=self.settings | {"player": names}) if names else self

    def named(self, name: str) -> list[int]:
        if not (found := self.places_of(name)):
            raise NoAnswerError(f"{name} has no result among those selected, and so no rating.")
        return found

    def places_of(self, name: str) -> list[int]:
        """Several, where the name is a player's on several sites."""
        if name in self.meetings.names:
            return [self.meetings.names.index(name)]
        ids = np.array(named_players(self.selection.database, [name]), np.uint64)
        return np.flatnonzero(np.isin(self.meetings.ids, ids)).tolist()

    @cached_property
    def advantage(self) -> float | None:
        """Of home over neutral ground, or of White, in log odds. None where nobody had one."""
        covariates = self.meetings.covariates
        if HOME not in covariates or not covariates[HOME].any():
            return None
        return self.standing.strengths.settings.covariate_effects[list(covariates).index(HOME)] / 2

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
