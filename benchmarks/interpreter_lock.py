"""The share of a call's CPU time that holds the interpreter's lock, on Linux.

Each thread has a timer on its own CPU time, and a compiled signal handler notes whether the thread holds the
lock. So time spent waiting, for the lock or for a core, is in no sample.
"""

import ctypes
import hashlib
import signal
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

_NANOSECONDS_A_SAMPLE = 1_000_000
# From signal.h. The last is a place among the ints of a siginfo_t.
_SIGEV_THREAD_ID, _SA_SIGINFO, _SA_RESTART, _SI_OVERRUN = 4, 4, 0x10000000, 5
_ANSWERS = np.array([False, True])
_LIBC = ctypes.CDLL(None)
_holds_lock = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
_write = ctypes.CFUNCTYPE(ctypes.c_ssize_t, ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)(("write", _LIBC))


def samples_of(call: Callable[[], object]) -> np.ndarray:
    """For each CPU millisecond of this thread and of those that the call starts, whether it held the lock."""
    timers = []

    def time_this_thread(*_: object) -> None:
        sys.setprofile(None)
        timers.append(_started_timer())

    with tempfile.TemporaryFile("a+b") as file:
        handle, answers = file.fileno(), _ANSWERS.ctypes.data

        @numba.cfunc("void(intc, CPointer(intc), voidptr)")
        def take_sample(_: int, details: np.ndarray, context: int) -> None:
            # Timers fire only at the kernel's ticks, and a thread that shares its core misses some of those.
            for _ in range(1 + details[_SI_OVERRUN]):
                _write(handle, answers + _holds_lock(), 1)

        action = struct.pack("P128xiP", take_sample.address, _SA_SIGINFO | _SA_RESTART, 0)
        _LIBC.sigaction(signal.SIGPROF, action, None)
        threading.setprofile(time_this_thread)
        try:
            time_this_thread()
            call()
        finally:
            threading.setprofile(None)
            for timer in timers:
                _LIBC.timer_delete(timer)
            signal.signal(signal.SIGPROF, signal.SIG_IGN)
        file.seek(0)
        return np.frombuffer(file.read(), bool)


def _started_timer() -> ctypes.c_void_p:
    timer = ctypes.c_void_p()
    event = struct.pack("Piii44x", 0, signal.SIGPROF, _SIGEV_THREAD_ID, threading.get_native_id())
    if _LIBC.timer_create(time.CLOCK_THREAD_CPUTIME_ID, event, ctypes.byref(timer)):
        raise OSError("Cannot make a timer for a thread.")
    _LIBC.timer_settime(timer, 0, struct.pack("4l", *2 * (0, _NANOSECONDS_A_SAMPLE)), None)
    return timer


def sampled_share_of_a_fifth() -> float:
    """A check of the method: one thread holds the lock for a CPU second, while another hashes for four."""
    data = bytes(16 << 20)

    def repeat(work: Callable[[], object], seconds: float) -> None:
        started = time.thread_time()
        while time.thread_time() - started < seconds:
            work()

    def both() -> None:
        with ThreadPoolExecutor(1) as other:
            other.submit(repeat, lambda: hashlib.sha256(data), 4)
            repeat(lambda: sum(range(100_000)), 1)

    return float(samples_of(both).mean())
