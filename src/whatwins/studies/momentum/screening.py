"""Games that would mislead the verdict: of unknown order, paired by results, or on a provisional rating."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.studies.momentum.covariates import lagged, rating_steps
from whatwins.studies.momentum.history import History, changes
from whatwins.studies.momentum.pairing import pairing_table
from whatwins.text import counted

# Elo's K at a Glicko deviation of about 110, above which Lichess calls a rating provisional.
PROVISIONAL_STEP = 60

_DAY = 86_400
# With most games left out, fewer than this many that follow another could only say "too few".
_ENOUGH_LEFT = 2000

_ORDER = "Their order is unknown: they share a time, or a date without a time, with another of the player's."
_PROVISIONAL = "They were played on a provisional rating, which each result moves too far."
_TOURNAMENT = "They are tournament games, in which the pairing follows results."
_PAIRING = "The pairing follows results, as in an arena or a Swiss, and that can pass for an effect."
_REMEDIES = {
    _ORDER: "Use a source that gives each game's time to the second, such as the site's own export.",
    _PROVISIONAL: "Add the same players' later games.",
    _TOURNAMENT: "Add games played outside tournaments.",
    _PAIRING: "Use games from a pool that pairs by rating alone.",
}


@dataclass(frozen=True)
class Screening:
    """`history` selects the games that the verdict can rest on.

    Where too few are left, `obstacle` says why and what to do, and `history` is as it was given.
    """

    history: History
    obstacle: str | None
    warnings: list[str]
    pairing: pd.DataFrame


def screen(history: History) -> Screening:
    selected, follows = history.selected, ~history.starts_session
    doubts = {_ORDER: _with_next_game(history, has_unknown_order(history))}
    doubts[_PROVISIONAL] = _with_next_game(history, rating_steps(history) > PROVISIONAL_STEP)

    marked = np.zeros(len(history), bool) if history.tournament is None else history.tournament
    usable = selected & ~doubts[_ORDER] & ~doubts[_PROVISIONAL]
    in_tournament = _with_next_game(history, marked)
    pairing = pairing_table(history, {"tournament": usable & marked, "other": usable & ~in_tournament})
    failed = set(pairing.loc[pairing["follows_results"], "kind"])
    if "tournament" in failed:
        doubts[_TOURNAMENT] = in_tournament
    if "other" in failed:
        doubts[_PAIRING] = ~in_tournament

    kept, warnings, lost = selected.copy(), [], {}
    for why, doubtful in doubts.items():
        if games := int((kept & doubtful).sum()):
            lost[why] = int((kept & doubtful & follows).sum())
            share = games / selected.sum()
            warnings.append(f"The verdict leaves out {counted(games, 'game')} ({share:.1%}). {why}")
            kept &= ~doubtful
    left = int((kept & follows).sum())
    if lost and left < min(_ENOUGH_LEFT, sum(lost.values())) or not kept.any():
        why = max(lost, key=lambda why: (lost[why], why == _ORDER))
        opening = "" if why == _PAIRING else "Most of the games cannot be used. "
        return Screening(history, f"{opening}{why} {_REMEDIES[why]}", [], pairing)
    return Screening(history.selecting(kept), None, warnings, pairing)


def has_unknown_order(history: History) -> np.ndarray:
    """Whether another of the player's games has the same time, or the same date where one has no time."""
    time = np.nan_to_num(history.time, nan=-np.inf)
    moment = np.cumsum(history.starts_player | changes(time))
    day = np.cumsum(history.starts_player | changes(np.floor(time / _DAY)))
    day_has_untimed = np.bincount(day, ~history.timed)[day] > 0
    tied = (np.bincount(moment)[moment] > 1) | (day_has_untimed & (np.bincount(day)[day] > 1))
    return tied | np.isnan(history.time)


def _with_next_game(history: History, marked: np.ndarray) -> np.ndarray:
    return marked | (lagged(marked, history.starts_session) > 0)
