"""When a run of games counts as one session."""

import math
import re

from whatwins.errors import UsageError

# Gee, Seese, Curley and Ward allow 5 minutes from start to start at 60+0 and 7 at 180+0. Both are the
# longest that the game can last plus a minute, and never under 5 minutes; other clocks follow suit.
# Where the clocks say how long a game ran, the 5 minutes are counted from its end instead.
_SHORTEST_GAP = 300
_PAUSE = 60
_UNKNOWN_CLOCK_GAP = 1800
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = r"(\d+(?:\.\d*)?|\.\d+|inf) *([smhdw]|(?:sec|second|min|minute|hour|day|week)s?)?"

# SQL for the two parts of a time control.
BASE_SECONDS = "TRY_CAST(split_part(time_control, '+', 1) AS DOUBLE)"
INCREMENT_SECONDS = "coalesce(TRY_CAST(split_part(time_control, '+', 2) AS DOUBLE), 0)"


def session_gap_sql(session_gap: float | str | None = None) -> str:
    """SQL for the seconds after a game's start within which the next game continues its session.

    `session_gap` is the user's own figure.
    """
    if session_gap is None:
        longest_game = f"2 * ({BASE_SECONDS} + 40 * {INCREMENT_SECONDS})"
        return (
            f"CASE WHEN {BASE_SECONDS} IS NULL OR speed = 'correspondence' THEN {_UNKNOWN_CLOCK_GAP} "
            f"WHEN duration IS NOT NULL THEN duration + {_SHORTEST_GAP} "
            f"ELSE greatest({_SHORTEST_GAP}, {longest_game} + {_PAUSE}) END"
        )
    return f"'{in_seconds(session_gap)}'::DOUBLE"


def in_seconds(session_gap: float | str) -> float:
    """A bare number is in minutes."""
    duration = re.fullmatch(_DURATION, str(session_gap).strip().lower())
    if not duration or not float(duration[1]):
        raise UsageError(f"--session-gap takes minutes, or a time such as 2h or 7d, not {session_gap!r}.")
    return float(duration[1]) * _UNITS[(duration[2] or "m")[0]]


def duration_text(seconds: float) -> str:
    """Rounded up, as --session-gap takes it: '20m', '3h', '2d'."""
    unit = "m" if seconds <= 5400 else "h" if seconds < _UNITS["d"] else "d"
    return f"{math.ceil(seconds / _UNITS[unit])}{unit}"
