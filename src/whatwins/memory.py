"""How `--memory` is read and shared out, and what keeps the allocators from hoarding it."""

import ctypes
import re
import sys
from contextlib import suppress

from whatwins.errors import UsageError

BYTES_AT_REST = 400_000_000  # Python, the libraries and the compiled kernels
MOST_ROWS_AT_ONCE = 250_000

# The costliest work takes a thread about 1,000 bytes a row. The rest is for what a study keeps meanwhile.
_ROOM_FOR_A_ROW = 4000
_ROOM_FOR_A_THREAD, _ROOM_FOR_A_ROW_OF_EACH_THREAD = 50_000_000, 1400
_MEMORY_FOR_A_HEAP, _MOST_HEAPS = 500_000_000, 1024
_BYTES_GIVEN_BACK_AT_ONCE = 1 << 20  # An array of this size returns to the system as soon as it is freed.
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
_M_TRIM_THRESHOLD, _LARGEST_ON_A_HEAP = -1, 32 << 20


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


def is_short(memory_bytes: int) -> bool:
    """Whether to save memory at some cost in time."""
    return rows_at_once(memory_bytes) < MOST_ROWS_AT_ONCE


def most_threads(memory_bytes: int, rows: int = MOST_ROWS_AT_ONCE) -> int:
    """How many can work on `rows_at_once` each, or on `rows` if those are fewer."""
    rows = min(rows, rows_at_once(memory_bytes))
    return max(1, room_in(memory_bytes) // (_ROOM_FOR_A_THREAD + rows * _ROOM_FOR_A_ROW_OF_EACH_THREAD))


def restrain_allocators(memory_bytes: int) -> None:
    """For the rest of the process, so that memory that was freed does not count against the limit."""
    import pyarrow as pa

    # glibc gives new threads heaps of their own, up to eight for each core, and each keeps up to 64 MB.
    # The busier the machine, the more heaps it makes.
    _set_malloc_option(_M_ARENA_MAX, min(memory_bytes // _MEMORY_FOR_A_HEAP, _MOST_HEAPS))
    if is_short(memory_bytes):
        _set_malloc_option(_M_MMAP_THRESHOLD, _BYTES_GIVEN_BACK_AT_ONCE)
        pa.set_memory_pool(pa.system_memory_pool())  # NumPy cannot use what Arrow's own allocator keeps.
    else:
        # glibc comes to these by itself once it has freed a large array. Until then, work that makes and
        # drops many smaller ones spends a fifth of its time asking the system for the same memory again.
        _set_malloc_option(_M_MMAP_THRESHOLD, _LARGEST_ON_A_HEAP)
        _set_malloc_option(_M_TRIM_THRESHOLD, 2 * _LARGEST_ON_A_HEAP)


def _set_malloc_option(option: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # Not every C library has options.
            ctypes.CDLL(None).mallopt(option, value)
