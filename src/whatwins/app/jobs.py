"""Work in the background, which pages watch, wait for and cancel."""

import itertools
import logging
import threading
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from whatwins.errors import WhatwinsError, sentence_of
from whatwins.progress import Bar, Cancelled, Watcher, watcher

Publish = Callable[[Any], None]
Work = Callable[[Publish], Any]
State = Literal["running", "done", "failed", "cancelled"]

_SECONDS_TO_END = 5

log = logging.getLogger("whatwins")


@dataclass(frozen=True)
class Status:
    """Where a job stood at one moment. `version` counts its changes. `error` says why it failed."""

    state: State = "running"
    outcome: Any = None
    error: str = ""
    version: int = 0


class Job:
    """Its work may publish early outcomes before it returns the last. The latest stays, however it ends."""

    def __init__(self, number: int, lane: Hashable, work: Work) -> None:
        self.number, self.lane, self.status = number, lane, Status()
        self._watcher, self._changed = Watcher(), threading.Condition()
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()

    @property
    def outcome(self) -> Any:
        return self.status.outcome

    @property
    def is_running(self) -> bool:
        return self.status.state == "running"

    @property
    def bar(self) -> Bar | None:
        """The one that says most: the innermost that counts games, or else the outermost that has an end."""
        bars = list(self._watcher.bars)
        counting, ending = [bar for bar in bars if bar.games], [bar for bar in bars if bar.total]
        return next(iter([*counting[::-1], *ending, *bars[::-1]]), None)

    @property
    def notice(self) -> str:
        return self._watcher.notice

    def wait(self, seconds: float | None, version: int = 0) -> Status:
        """Until it has changed since that `version`."""
        with self._changed:
            self._changed.wait_for(lambda: self.status.version > version, seconds)
            return self.status

    def cancel(self) -> None:
        """It counts as cancelled at once, though its thread may still be waiting for a site."""
        self._watcher.cancelled.set()
        self._change(state="cancelled")

    def _run(self, work: Work) -> None:
        watcher.set(self._watcher)
        try:
            self._change(state="done", outcome=work(lambda early: self._change(outcome=early)))
        except Cancelled:
            pass
        except (WhatwinsError, OSError) as error:
            self._change(state="failed", error=sentence_of(error))
        except Exception:
            if not self._watcher.cancelled.is_set():
                self._change(state="failed", error=own_fault())

    def _change(self, **changes: Any) -> None:
        with self._changed:
            if self.is_running:
                self.status = replace(self.status, **changes, version=self.status.version + 1)
                self._changed.notify_all()


def own_fault() -> str:
    """Logs the exception that is being handled, and gives the page's sentence for it."""
    log.error("A fault in whatwins:\n%s", traceback.format_exc())
    return "This failed through a fault in whatwins. The terminal that started it has the details."


class Jobs:
    """A job is kept by its key, so that Back and reload need not do the work again.

    A job that runs `alone` takes the place of any other that is under way in its lane.
    """

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Job] = {}  # the last used comes last
        self._threads: list[threading.Thread] = []
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def start(self, key: Hashable, work: Work, *, lane: Hashable, most_kept: int, alone: bool = True) -> Job:
        """Or the job that has this key already. The lane keeps the `most_kept` that were last used."""
        with self._lock:
            if (job := self._by_key.pop(key, None)) is None:
                in_lane = [(other, one) for other, one in self._by_key.items() if one.lane == lane]
                for place, (other, one) in enumerate(reversed(in_lane), 1):
                    if alone if one.is_running else place >= most_kept:
                        self._by_key.pop(other).cancel()
                job = Job(next(self._numbers), lane, work)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), job.thread]
            self._by_key[key] = job
            return job

    def numbered(self, number: int) -> Job | None:
        with self._lock:
            return next((job for job in self._by_key.values() if job.number == number), None)

    def forget(self, is_meant: Callable[[Hashable, Job], bool]) -> None:
        """So that the next page to want one of these starts it afresh. One that is running stays."""
        with self._lock:
            self._by_key = {
                key: job for key, job in self._by_key.items() if job.is_running or not is_meant(key, job)
            }

    def cancel_all(self) -> None:
        with self._lock:
            for job in self._by_key.values():
                job.cancel()

    def close(self) -> None:
        """Waits a little for the work to end its engines and remove its files."""
        self.cancel_all()
        for thread in self._threads:
            thread.join(_SECONDS_TO_END)
        self._by_key.clear()


@contextmanager
def notices_shown() -> Iterator[None]:
    """A job's page is told what the terminal is, such as a pause that a site has asked for."""

    def pass_on(record: logging.LogRecord) -> bool:
        if watching := watcher.get():
            watching.notice = record.getMessage()
        return True

    level = log.level
    log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
    log.addFilter(pass_on)
    try:
        yield
    finally:
        log.removeFilter(pass_on)
        log.setLevel(level)
