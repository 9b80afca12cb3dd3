"""The time that each half-move took, from the stored clocks."""

import numpy as np
import pyarrow as pa

from whatwins.games.readings import Readings, unpacked
from whatwins.games.sessions import BASE_SECONDS, INCREMENT_SECONDS

_SECOND, _MINUTE = 1000, 60_000


def _gain(side: str) -> str:
    """SQL for the seconds that a move adds to a side's clock. Berserk takes the increment away."""
    return f"""CASE WHEN speed = 'correspondence' OR {BASE_SECONDS} IS NULL THEN NULL
        WHEN {side}_berserk OR {INCREMENT_SECONDS} = 0 THEN 0
        WHEN {side}_berserk IS NULL AND site = 'lichess' AND tournament THEN NULL
        ELSE {INCREMENT_SECONDS} END"""


_BLACK_STARTS = "contains(start_fen, ' b ')"
# What `move_times` needs, as SQL over the view `games`.
TIMING_COLUMNS = (
    "clocks",
    f"if({_BLACK_STARTS}, {_gain('black')}, {_gain('white')}) AS first_movers_gain",
    f"if({_BLACK_STARTS}, {_gain('white')}, {_gain('black')}) AS second_movers_gain",
    # Lichess does not time a side's first move. Over the board a clock may start with an increment, or not.
    f"if(site = 'chesscom', {BASE_SECONDS}, NULL) AS starting_clock",
    "(site = 'lichess' AND ended_on_board) IS TRUE AS last_move_gains_nothing",
)


def move_times(games: pa.Table) -> Readings:
    """In milliseconds, for each half-move of games that have the TIMING_COLUMNS.

    A time is missing where a clock or the increment is unknown, and where the mover was given time.
    Clocks are rounded, so a quick move may seem to take a little less than none. That keeps averages right.
    """
    clocks = unpacked(games["clocks"], by_side=True)
    left, game, ply = clocks.floats(), clocks.games, clocks.places
    first, second, start = (
        _SECOND * games[name].to_numpy()[game]
        for name in ("first_movers_gain", "second_movers_gain", "starting_clock")
    )
    gain = np.where(ply % 2, second, first)
    gain[games["last_move_gains_nothing"].to_numpy()[game] & (ply == clocks.lengths[game] - 1)] *= 0
    taken = np.where(ply < 2, start, np.roll(left, 2)) + gain - left
    # Clocks show seconds or only minutes. One that gains more was given time, and no file says how much.
    rounding = np.where(clocks.any_where(left % _MINUTE > 0), _SECOND, _MINUTE)
    return clocks.with_floats(np.where(taken >= -rounding[game], taken, np.nan))
