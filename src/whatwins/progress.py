"""Progress bars: on standard error when that is a terminal, or for a `Watcher`, who can cancel the work."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False)

_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(bar_width=16),
    TextColumn("{task.fields[detail]}", markup=False),
    TimeRemainingColumn(compact=True),
    console=console,
    transient=True,
    redirect_stdout=False,
    refresh_per_second=4,
)
_lock = threading.Lock()  # for adding and removing bars
_closed: deque[TaskID] = deque()


class Cancelled(BaseException):
    """Ends watched work as Ctrl-C would end it."""


@dataclass
class Watcher:
    """Sees the `bars` that are open in the thread that it watches, and any `notice` since the last step."""

    bars: list["Bar"] = field(default_factory=list)
    notice: str = ""
    cancelled: threading.Event = field(default_factory=threading.Event)


watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@dataclass(eq=False)
class Bar:
    description: str
    total: float | None
    in_bytes: bool
    watched_by: Watcher | None
    task: TaskID | None = None
    done: float = 0
    games: int = 0
    started: float = field(default_factory=time.monotonic)
    _counting: threading.Lock = field(default_factory=threading.Lock)

    def advance(self, steps: float = 1, *, games: int = 0) -> None:
        if self.watched_by:
            if self.watched_by.cancelled.is_set():
                raise Cancelled
            self.watched_by.notice = ""
        with self._counting:
            self.done += steps
            self.games += games
        if self.task is not None:
            details = [decimal(int(self.done))] if self.in_bytes else []
            if self.games:
                details.append(f"{self.games / max(time.monotonic() - self.started, 1e-3):,.0f} games/s")
            _bars.update(self.task, completed=self.done, detail=", ".join(details))


@contextmanager
def progress(description: str, total: float | None = None, *, in_bytes: bool = False) -> Iterator[Bar]:
    """A bar of `total` steps or bytes. Bars may nest, and any thread may advance one."""
    bar = Bar(description, total, in_bytes, watcher.get())
    with _shown_to(bar.watched_by, bar) if bar.watched_by else _in_the_terminal(bar):
        yield bar


def stop_if_cancelled() -> None:
    if (watching := watcher.get()) and watching.cancelled.is_set():
        raise Cancelled


def sleep(seconds: float) -> None:
    """A pause that a watcher can cancel."""
    if watching := watcher.get():
        watching.cancelled.wait(seconds)
        stop_if_cancelled()
    else:
        time.sleep(seconds)


@contextmanager
def _shown_to(watching: Watcher, bar: Bar) -> Iterator[None]:
    stop_if_cancelled()
    watching.bars.append(bar)
    try:
        yield
    finally:
        watching.bars.remove(bar)


@contextmanager
def _in_the_terminal(bar: Bar) -> Iterator[None]:
    with _lock:
        bar.task = _bars.add_task(bar.description, total=bar.total, detail="")
        if console.is_terminal:
            _bars.start()
    try:
        _remove_closed_bars()
        yield
    finally:
        _closed.append(bar.task)
        _remove_closed_bars()


def _remove_closed_bars() -> None:
    """Never waits, since whoever holds the lock calls this next.

    The garbage collector closes the bar of a study that was stopped, even in a thread that holds the lock.
    """
    while _closed and _lock.acquire(blocking=False):
        try:
            while _closed:
                _bars.remove_task(_closed.popleft())
            if console.is_terminal and not _bars.tasks:
                _bars.stop()
        finally:
            _lock.release()
