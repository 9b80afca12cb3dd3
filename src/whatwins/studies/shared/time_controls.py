"""Time controls and rating pools as players name them."""

import re

from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.text import counted

_FRACTIONS = {15: "¼", 30: "½", 45: "¾"}
_DAY = 86_400


def clock_name(time_control: str) -> str:
    """'5+0' for '300+0'. Minutes that are no round number stay seconds, as in '20s+1'."""
    if clock := re.fullmatch(r"(\d+)(?:\+([\d.]+))?", time_control):
        base = int(clock[1])
        minutes = _FRACTIONS.get(base) or (f"{base / 60:g}" if base % 30 == 0 else f"{base}s")
        return f"{minutes}+{clock[2] or 0}"
    if (daily := re.fullmatch(r"1/(\d+)", time_control)) and int(daily[1]) % _DAY == 0:
        return f"{counted(int(daily[1]) // _DAY, 'day')} a move"
    return "no clock" if time_control == "-" else time_control


def pool_name(pool: str) -> str:
    """'blitz' for 'lichess/blitz', and 'Atomic' for 'lichess/atomic'. An account in brackets stays."""
    pool, bracket, account = pool.partition(" (")
    name = pool.rpartition("/")[2]
    return DISPLAY_NAMES.get(name, name) + bracket + account
