"""How `--memory` is read and shared out, and what keeps the allocators from hoarding it."""

import ctypes
import re
import sys
from contextlib import suppress

from whatwins.errors import UsageError

BYTES_AT_REST = 400_000_000  # Python, the libraries and the compiled kernels
MOST_ROWS_AT_ONCE = 250_000

# The costliest work takes a thread about 1,000 bytes a row. The rest is for what a study keeps meanwhile.
_ROOM_FOR_A_ROW, _ROOM_FOR_A_ROW_OF_EACH_THREAD = 4000, 1600
_MEMORY_FOR_A_HEAP = 500_000_000
_M_ARENA_MAX = -8  # from glibc's malloc.h


def memory_in_bytes(memory: str) -> int:
    size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([MGT])(i?)B?\s*", str(memory), re.IGNORECASE)
    if not size:
        raise UsageError(f"--memory takes a size such as 2GB or 800MB, not {memory!r}.")
    limit = float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2)
    if limit > 1e15:
        raise UsageError("--memory must be at most 1000TB.")
    if limit < 500_000_000:
        raise UsageError("--memory must be at least 500MB.")
    return int(limit)


def room_in(memory_bytes: int) -> int:
    """The bytes that are left for the games."""
    return memory_bytes - BYTES_AT_REST


def rows_at_once(memory_bytes: int) -> int:
    """How many games, or sides of games, a thread takes. Results must not depend on the threads."""
    return min(MOST_ROWS_AT_ONCE, room_in(memory_bytes) // _ROOM_FOR_A_ROW)


def most_threads(memory_bytes: int, rows: int = MOST_ROWS_AT_ONCE) -> int:
    """How many can work on `rows_at_once` each, or on `rows` if those are fewer."""
    rows = min(max(rows, 1), rows_at_once(memory_bytes))
    return room_in(memory_bytes) // (rows * _ROOM_FOR_A_ROW_OF_EACH_THREAD)


def limit_heaps(memory_bytes: int) -> None:
    """For the whole process; the first limit stays.

    glibc gives new threads heaps of their own, up to eight for each core, and each keeps up to 64 MB that
    was freed. The busier the machine, the more heaps it makes.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # Other C libraries have no such setting.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, min(memory_bytes // _MEMORY_FOR_A_HEAP, 1024))
