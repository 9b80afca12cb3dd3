"""Which games have evaluations of their own, and what an answer that rests on them should warn of."""

from typing import NamedTuple

import numpy as np

from whatwins.games.readings import MISSING
from whatwins.games.scales import SOURCE, Scales, whose
from whatwins.studies.player.comparing import evaluations_warning
from whatwins.studies.player.history import has_many_holes
from whatwins.studies.player.played import PlayedGames

_NEARLY_ALL = 0.98
# Sites stop analysing a very long game, and a few evaluations among the notes are no analysis.
_LONGEST_ANALYSIS, _SHARE_ANALYSED = 150, 0.8


class OwnEvaluations(NamedTuple):
    """Each game is `analysed`, or even `unbroken`: every position has one, but perhaps the last.

    They `are_complete` if nearly all are analysed, and `are_chosen` if someone picked those that are.
    """

    analysed: np.ndarray
    unbroken: np.ndarray
    are_complete: bool
    are_chosen: bool
    evaluated_by: str
    warning: str

    @classmethod
    def of(cls, played: PlayedGames, usable: np.ndarray) -> "OwnEvaluations":
        """Among the games that are `usable`."""
        readings, plies = played.evaluations, played.replayed.plies
        known = readings.lengths - readings.count_where(readings.values == MISSING)
        wanted = _SHARE_ANALYSED * np.minimum(plies, _LONGEST_ANALYSIS)
        analysed = usable & (known > 0) & (known + 1 >= wanted)  # a mate has none
        before_the_last = known - np.isfinite(readings.at(plies - 1))
        unbroken = analysed & (plies > 1) & (before_the_last == plies - 1)
        scales = Scales.of(played.games["evaluated_by"])
        stored_by = scales.commonest or SOURCE
        are_complete = bool(analysed.sum() >= _NEARLY_ALL * usable.sum())
        are_chosen = not are_complete or (stored_by == SOURCE and has_many_holes(played.games))
        return cls(
            analysed,
            unbroken,
            are_complete,
            are_chosen,
            "the games' own evaluations" if stored_by == SOURCE else whose(stored_by),
            evaluations_warning(played.games) if are_chosen else scales.shortfall,
        )
