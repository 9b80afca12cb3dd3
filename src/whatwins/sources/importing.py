"""Read sources into a store, on this machine or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.schema import FORMAT_VERSION, GAME_SCHEMA, MOVE_COLUMNS, conformed
from whatwins.games.store.manifest import Store, is_store
from whatwins.games.store.records import Damage, SourceRecord
from whatwins.games.store.writer import commit
from whatwins.progress import progress
from whatwins.sources.contradictions import Contradictions
from whatwins.sources.owner import OwnerTally
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.workers import Workers

GAMES_PER_COMMIT = 250_000
_BYTES_PER_COMMIT = 128 << 20
_BATCHES_PER_COMMIT = 2_000
_DAMAGE_LISTED = 100
_TASKS_FOR_SMALL_FILES = 256


@dataclass(frozen=True)
class Imported:
    """The sources that were `read`, and those that were `known` to the store already."""

    read: list[SourceRecord]
    known: list[SourceRecord]
    notes: list[str] = field(default_factory=list)  # what became of the rows of contest tables


def import_sources(
    store: Store, sources: Sequence[Source], options: ReadOptions, workers: Workers
) -> Imported:
    waiting, known = _sort_out(store, sources, options)
    # Standard input exists only here, and a site allows one request for accounts at a time.
    spread = [source for source in waiting if source.fingerprint] if workers.cluster else []
    local = [source for source in waiting if not (workers.cluster and source.fingerprint)]
    sizes = [source.size for source in waiting]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    with progress("Reading games", total, in_bytes=True) as bar:
        read = _import_here(store.path, options, local, workers, bar.advance)
        tasks = list(_tasks(spread))
        outcomes = workers.map(partial(_import_on_worker, store.path, options), tasks)
        for task, records in zip(tasks, outcomes, strict=True):
            bar.advance(sum(source.size or 0 for source in task), games=sum(one.games for one in records))
            read += records
    return Imported(read, known)


def copy_store(origin: Store, store: Store, options: ReadOptions, workers: Workers) -> list[SourceRecord]:
    """Add another store's games, and what it remembers of their sources."""
    wanted = min(origin.games, options.max_games or origin.games)
    records = [
        replace(
            record,
            headers_only=record.headers_only or options.headers_only,
            limited=record.limited or wanted < origin.games,
            # A few of a store's games are not the first few of its sources.
            fingerprint=record.fingerprint if wanted == origin.games else None,
        )
        for record in origin.sources
    ]
    with progress("Copying games", wanted) as bar, _committing(store.path, workers) as pending:
        for part in origin.parts:
            if wanted:
                games = _conformed(part.read().slice(0, wanted), options)
                pending.add(games)
                wanted -= len(games)
                bar.advance(len(games), games=len(games))
        pending.records += records
    return records


def _sort_out(
    store: Store, sources: Sequence[Source], options: ReadOptions
) -> tuple[list[Source], list[SourceRecord]]:
    """The sources to read, and the records of those that would add nothing."""
    done = {
        record.fingerprint: record
        for record in store.sources
        if record.finished
        and record.format == FORMAT_VERSION
        and record.headers_only <= options.headers_only
        and (not record.limited or (options.max_games is not None and options.max_games <= record.games))
    }
    distinct: dict[str | int, Source] = {}
    for number, source in enumerate(sources):
        distinct.setdefault(source.fingerprint or number, source)
    waiting = [source for label, source in distinct.items() if label not in done]
    return waiting, [done[label] for label in distinct if label in done]


def _tasks(sources: list[Source]) -> Iterator[list[Source]]:
    """A large file is a task; small ones share, as each task ends with a commit."""
    enough = sum(source.size or 0 for source in sources) / _TASKS_FOR_SMALL_FILES
    task: list[Source] = []
    size = 0
    for source in sorted(sources, key=lambda source: -(source.size or 0)):
        task.append(source)
        size += source.size or 0
        if size >= min(enough, _BYTES_PER_COMMIT):
            yield task
            task, size = [], 0
    if task:
        yield task


def _import_on_worker(folder: Path, options: ReadOptions, sources: list[Source]) -> list[SourceRecord]:
    if not is_store(folder):
        raise DataError(f"A worker cannot see {folder}. The store must be on a file system that all share.")
    return _import_here(folder, options, sources, Workers(), lambda *_, **__: None)


def _import_here(
    folder: Path, options: ReadOptions, sources: list[Source], workers: Workers, advance: Callable[..., None]
) -> list[SourceRecord]:
    records = []
    with _committing(folder, workers) as pending:
        for source in sources:
            reading = Reading(source, options)
            for batch in _batches(source, options, workers, on_failure=partial(pending.salvage, reading)):
                games = reading.take(batch)
                pending.add(games, reading)
                advance(batch.bytes_read, games=len(games))
            records.append(reading.record(finished=True))
            pending.records.append(records[-1])
    return records


def _batches(
    source: Source, options: ReadOptions, workers: Workers, on_failure: Callable[[], None]
) -> Iterator[Batch]:
    """`on_failure` is for the source's errors alone: after a failed commit, nothing more may be recorded."""
    try:
        yield from source.read(options, workers)
    except DataError:
        on_failure()
        raise


class Reading:
    """What has been seen of one source so far."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.games = self.damaged = self.skipped = 0
        self.damage: list[Damage] = []
        self.warnings: dict[str, None] = {}
        self.receipt: dict[tuple[str, str, str], None] = {}
        self.players = OwnerTally()
        self.contradictions = Contradictions()

    def take(self, batch: Batch) -> pa.Table:
        room = None if self.options.max_games is None else self.options.max_games - self.games
        games = _conformed(batch.games.slice(0, room), self.options)
        self.games += len(games)
        self.players.add(games)
        self.contradictions.add(games)
        self.warnings |= dict.fromkeys(batch.warnings)
        self.receipt |= dict.fromkeys(batch.receipt)
        for problem in batch.problems:
            self.skipped += problem.skipped
            self.damaged += not problem.skipped
            if (self.skipped if problem.skipped else self.damaged) <= _DAMAGE_LISTED:
                self.damage.append(Damage(problem.file, problem.line, problem.message, problem.skipped))
        return games

    def record(self, *, finished: bool) -> SourceRecord:
        limit = self.options.max_games
        return SourceRecord(
            name=self.source.name,
            games=self.games,
            owner=self.players.owner,
            fingerprint=self.source.fingerprint,
            finished=finished,
            headers_only=self.options.headers_only,
            limited=limit is not None and self.games + self.skipped >= limit,
            damaged=self.damaged,
            skipped=self.skipped,
            damage=tuple(self.damage),
            warnings=(*self.warnings, *self.contradictions.warnings(self.source.name)),
            receipt=tuple(self.receipt),
        )


def _conformed(games: pa.Table, options: ReadOptions) -> pa.Table:
    games = conformed(games)
    return conformed(games.drop_columns(MOVE_COLUMNS)) if options.headers_only else games


class _Pending:
    """Games and records on their way to the store. With a `thread`, reading goes on during a commit."""

    def __init__(self, folder: Path, thread: ThreadPoolExecutor | None) -> None:
        self.records: list[SourceRecord] = []
        self._folder, self._thread = folder, thread
        self._tables: list[pa.Table] = []
        self._games = self._bytes = 0
        self._running: Future[None] | None = None

    def add(self, games: pa.Table, reading: Reading | None = None) -> None:
        for start in range(0, len(games), GAMES_PER_COMMIT):
            piece = games.slice(start, GAMES_PER_COMMIT)
            self._tables.append(piece)
            self._games += len(piece)
            self._bytes += piece.nbytes
            if (
                self._games >= GAMES_PER_COMMIT
                or self._bytes >= _BYTES_PER_COMMIT
                or len(self._tables) >= _BATCHES_PER_COMMIT
            ):
                self.records += [reading.record(finished=False)] if reading else []
                self.flush()

    def salvage(self, reading: Reading) -> None:
        """Keep what was read before a source failed, so that the next run need not read it again."""
        self.records += [reading.record(finished=False)] if reading.games else []
        self.flush()
        self.wait()

    def flush(self, jobs: int = 1) -> None:
        tables, records = self._tables, self.records
        self._tables, self.records, self._games, self._bytes = [], [], 0, 0
        self.wait()
        if tables or records:
            games = pa.concat_tables(tables or [GAME_SCHEMA.empty_table()])
            if self._thread:
                self._running = self._thread.submit(commit, self._folder, games, records, jobs)
            else:
                commit(self._folder, games, records)

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()


@contextmanager
def _committing(folder: Path, workers: Workers) -> Iterator[_Pending]:
    with ThreadPoolExecutor(1) as thread:
        pending = _Pending(folder, thread if workers.jobs > 1 else None)
        yield pending
        pending.flush(workers.jobs)  # Nothing is left to read, so all threads can write.
        pending.wait()
