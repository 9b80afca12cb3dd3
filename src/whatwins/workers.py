"""Run one function over many items, on local threads or on a Dask cluster."""

import logging
import math
import os
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from whatwins.errors import DataError, UsageError
from whatwins.folders import cache_folder
from whatwins.memory import MOST_ROWS_AT_ONCE, most_threads

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_TASKS_AHEAD_PER_THREAD = 4
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Workers:
    """`jobs` is the number of local threads; `cluster`, when given, takes the work of `map`.

    `shared` are paths that each of its workers must see.
    """

    jobs: int = 1
    cluster: "Client | None" = None
    shared: tuple[Path, ...] = ()

    def map(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Outcomes in the order of `items`. The function and items must pickle, and may run twice."""
        if self.cluster is None:
            yield from self.map_locally(function, items)
        else:
            errors = {path: not_shared(path) for path in self.shared}
            yield from _on_cluster(self.cluster, partial(_if_shared, errors, function), items)

    def sharing(self, *paths: Path) -> "Workers":
        """These workers, whose tasks say so at once if they cannot see these paths, which exist here.

        Each task looks, since a batch queue's workers arrive over time.
        """
        return replace(self, shared=(*self.shared, *paths))

    def within(self, memory_bytes: int, rows: int = MOST_ROWS_AT_ONCE) -> "Workers":
        """With no more threads than have room for up to `rows` each."""
        return replace(self, jobs=min(self.jobs, most_threads(memory_bytes, rows)))

    def one_in(self, threads: int) -> "Workers":
        """Local threads for a stage that has about that share of the work."""
        return Workers(math.ceil(self.jobs / threads))

    def map_locally(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """As `map`, but always on this machine."""
        if self.jobs == 1:
            yield from map(function, items)
        else:
            with ThreadPoolExecutor(self.jobs) as threads:
                yield from _in_order(
                    lambda item: threads.submit(function, item), items, lambda: self.jobs + 1
                )


def not_shared(path: Path) -> str:
    fault = f"A worker of the cluster cannot see this machine's files in {path.parent}."
    if path.resolve().is_relative_to(cache_folder().resolve()):
        return (
            f"{fault} Working files go there: set WHATWINS_CACHE, where this command runs, to a folder that "
            "all the machines share."
        )
    return f"{fault} Put them on a file system that all the machines share, at the same path."


def require_shared(path: Path, error: str) -> None:
    """For a task on a cluster."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where it may not look)
        raise DataError(error)


def _if_shared(errors: dict[Path, str], function: Callable[[Item], Outcome], item: Item) -> Outcome:
    for path, error in errors.items():
        require_shared(path, error)
    return function(item)


def _on_cluster(
    client: "Client", function: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[Outcome]:
    from distributed import KilledWorker

    def ahead() -> int:
        # Asked afresh, since a batch queue's workers arrive over time.
        return _TASKS_AHEAD_PER_THREAD * max(sum(client.nthreads().values()), 4)

    # Dask looks inside lists, tuples and dataclasses for tasks of its own, and may rebuild them.
    # It leaves alone what is wrapped in a namespace.
    def submit(item: Item) -> Any:
        return client.submit(_run, sent, SimpleNamespace(item=item), key=f"whatwins-{uuid.uuid4().hex}")

    if not client.nthreads():
        logging.getLogger("whatwins").info("Waiting for the cluster's first worker.")
    # A task of its own, so that a function with large arguments travels once, and outlives any worker.
    sent = client.submit(
        attrgetter("item"), SimpleNamespace(item=function), key=f"whatwins-{uuid.uuid4().hex}"
    )
    try:
        yield from _in_order(submit, items, ahead)
    except KilledWorker:
        raise DataError(
            "Several workers died on one task. Give each more memory or time, and run the command again."
        ) from None
    except CancelledError:
        raise DataError("The cluster dropped the work, or its scheduler went away.") from None


def _run(function: Callable[[Any], Outcome], wrapped: SimpleNamespace) -> Outcome:
    return function(wrapped.item)


def _in_order(
    submit: Callable[[Item], Future[Outcome]], items: Iterable[Item], ahead: Callable[[], int]
) -> Iterator[Outcome]:
    # Executor.map would take every item at once, and items can be megabytes each.
    running: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            running.append(submit(item))
            if len(running) >= ahead():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread:
    """The work is spread over threads already, and those of NumPy's linear algebra would only spin.

    The limit holds for the whole process, so the caller's comes back when the last of several calls ends.
    """

    def __init__(self) -> None:
        # The garbage collector can end an abandoned call in a thread that holds the lock.
        self._lock, self._calls, self._limit = threading.RLock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()


@contextmanager
def open_workers(jobs: int | None = None, cluster: "str | Client | None" = None) -> Iterator[Workers]:
    """By default a thread for each core. `cluster` is a Dask client or its scheduler's address."""
    with _ONE_BLAS_THREAD, ExitStack() as stack:
        client = stack.enter_context(_connected(cluster)) if isinstance(cluster, str) else cluster
        yield Workers(jobs or cores(), client)


def _connected(cluster: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--cluster needs Dask: install whatwins with its `cluster` extra.") from None
    try:
        return Client(cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(f"No Dask scheduler answers at {cluster}: {error}") from None
