"""Read sources into a store, on this machine or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.schema import CODED_SCHEMA, CONTEST, conformed
from whatwins.games.store import migration
from whatwins.games.store.manifest import MANIFEST, Store
from whatwins.games.store.parts import is_undated_result
from whatwins.games.store.records import SourceRecord, known_as
from whatwins.games.store.results_only import require_copies_or_others
from whatwins.games.store.writer import BYTES_PER_COMMIT, commit, current, locked, publish, remember_aliases
from whatwins.memory import room_in
from whatwins.progress import progress
from whatwins.sources.files.finding import FileSource
from whatwins.sources.source import Batch, ReadOptions, Source
from whatwins.sources.tallies import SourceProgress, as_imported
from whatwins.workers import Workers, not_shared, require_shared

GAMES_PER_COMMIT = 250_000
_BATCHES_PER_COMMIT = 2_000
_BYTES_A_THREAD = 200_000_000
_COPIES_WHILE_COMMITTING = 6
_TASKS_FOR_SMALL_FILES = 256


@dataclass(frozen=True)
class Imported:
    """The sources that were `read`, and those that were `known` to the store already."""

    read: list[SourceRecord] = field(default_factory=list)
    known: list[SourceRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what became of the rows of contest tables
    # The contests found in each export, which have yet to be joined to the store's.
    exported_contests: list[tuple[pa.Table, SourceRecord]] = field(default_factory=list)

    def __add__(self, other: "Imported") -> "Imported":
        return Imported(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))


def import_sources(
    store: Store, sources: Sequence[Source], options: ReadOptions, workers: Workers
) -> Imported:
    done = _already_imported(store, sources, options)
    distinct: dict[str | int, Source] = {}
    for number, source in enumerate(sources):
        distinct.setdefault(source.fingerprint or number, source)
    waiting = [source for label, source in distinct.items() if label not in done]
    known = [done[label] for label in distinct if label in done]
    workers = replace(workers, jobs=min(workers.jobs, max(_spare_bytes(options) // _BYTES_A_THREAD, 1)))
    # Standard input exists only here, and a site allows one request for accounts at a time.
    spread = [source for source in waiting if source.fingerprint] if workers.cluster else []
    local = [source for source in waiting if not (workers.cluster and source.fingerprint)]
    sizes = [source.size for source in waiting]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    with progress("Reading games", total, in_bytes=True) as bar:
        imported = Imported(known=known) + _import_here(store.path, options, local, workers, bar.advance)
        tasks = list(_tasks(spread))
        import_task = partial(_import_on_worker, store.path, options)
        outcomes = workers.sharing(store.path / MANIFEST).map(import_task, tasks)
        for task, outcome in zip(tasks, outcomes, strict=True):
            games = sum(record.games for record in outcome.read)
            bar.advance(sum(source.size or 0 for source in task), games=games)
            imported += outcome
    return imported


def copy_store(origin: Store, store: Store, options: ReadOptions, workers: Workers) -> list[SourceRecord]:
    """Add another store's games of chess, what it remembers of them, and its aliases."""
    remember_aliases(store.path, origin.aliases)
    parts = [part for part in origin.parts if part.variant != CONTEST]
    held = sum(part.games for part in parts)
    if origin.parts and not parts and not any(record.lost for record in origin.sources if not record.table):
        return []
    wanted = min(held, options.max_games or held)
    records = [
        replace(
            record,
            headers_only=record.headers_only or options.headers_only,
            limited=record.limited or wanted < held,
            # A few of a store's games are not the first few of its sources.
            fingerprint=record.fingerprint if wanted == held else None,
            bookmark=None,
        )
        for record in origin.sources
        if not record.table
    ]
    with progress("Copying games", wanted) as bar, _Pending(store.path, workers, options) as pending:
        for part in parts:
            if wanted:
                games = as_imported(part.read().slice(0, wanted), options)
                pending.add(games)
                wanted -= len(games)
                bar.advance(len(games), games=len(games))
        pending.records += records
    if origin.losses or origin.disputes:
        with locked(store.path) as filled:
            losses = tuple(dict.fromkeys(filled.losses + origin.losses))
            publish(replace(filled, losses=losses, disputes=filled.disputes | origin.disputes))
    return records


def _spare_bytes(options: ReadOptions) -> int:
    return max(room_in(options.memory_bytes), _BYTES_A_THREAD // 2)


def _already_imported(
    store: Store, sources: Sequence[Source], options: ReadOptions
) -> dict[object, SourceRecord]:
    """By their fingerprints, the records of the sources that would add nothing."""
    # A source may repeat games that were stored, and then lost, as another's.
    given = {source.fingerprint for source in sources}
    lost = [record for record in store.sources if record.lost and not record.table]
    is_loss_covered = all(record.fingerprint in given for record in lost) if lost else not store.losses
    if not is_loss_covered or options.overlap == "replace":
        return {}
    return {
        record.fingerprint: record
        for record in store.sources
        if record.finished
        and not record.lost
        and not migration.is_worth_reading_again(record)
        and record.headers_only <= options.headers_only
        and (not record.limited or (options.max_games is not None and options.max_games <= record.games))
    }


def _tasks(sources: list[Source]) -> Iterator[list[Source]]:
    """A large file is a task; small ones share, as each task ends with a commit."""
    enough = sum(source.size or 0 for source in sources) / _TASKS_FOR_SMALL_FILES
    task: list[Source] = []
    size = 0
    for source in sorted(sources, key=lambda source: -(source.size or 0)):
        task.append(source)
        size += source.size or 0
        if size >= min(enough, BYTES_PER_COMMIT):
            yield task
            task, size = [], 0
    if task:
        yield task


def _import_on_worker(folder: Path, options: ReadOptions, sources: list[Source]) -> Imported:
    for source in sources:
        if isinstance(source, FileSource):
            require_shared(source.path, not_shared(source.path))
    return _import_here(folder, options, sources, Workers(), lambda *_, **__: None)


def _import_here(
    folder: Path, options: ReadOptions, sources: list[Source], workers: Workers, advance: Callable[..., None]
) -> Imported:
    imported = Imported()
    store, was_settled = current(folder), False
    stopped = {record.fingerprint: record for record in store.sources if record.bookmark}
    has_undated_results = any(record.undated_results for record in store.sources)
    settled = migration.with_settled_counts(store.sources)
    with _Pending(folder, workers, options) as pending:
        for source in sources:
            # The rule for look-alikes holds for a whole commit.
            is_settled = bool(known_as(settled, [SourceRecord(source.name, fingerprint=source.fingerprint)]))
            if is_settled != was_settled:
                pending.finish()
            reading, was_settled = SourceProgress(source, options), is_settled
            if source.fingerprint and source.fingerprint in stopped:
                reading.resume(stopped[source.fingerprint])
            may_be_copies = has_undated_results and not options.overlap
            undated = pending.read(reading, advance, hold_back_undated=may_be_copies)
            record = reading.record(finished=True)
            if undated:  # Only all of them together show whether they are copies.
                pending.finish()
                games = pa.concat_tables(undated)
                require_copies_or_others(conformed(games), record, current(folder))
                pending.add(games)
            has_undated_results |= record.undated_results > 0
            if reading.contests:
                imported.exported_contests.append((pa.concat_tables(reading.contests), record))
            if record.games or not reading.contests:
                imported.read.append(record)
                pending.records.append(record)
    return imported


class _Pending:
    """Games and records on their way to the store. With several jobs, reading goes on during commits."""

    def __init__(self, folder: Path, workers: Workers, options: ReadOptions) -> None:
        self._commit = partial(commit, folder, corrects=options.overlap == "replace")
        self._workers = workers
        self._commits_at_once = workers.one_in(3).jobs
        self._threads = ThreadPoolExecutor(self._commits_at_once)
        room = max(_spare_bytes(options) - (workers.jobs - 1) * _BYTES_A_THREAD // 2, _BYTES_A_THREAD // 2)
        self._most_bytes = min(BYTES_PER_COMMIT, room // _COPIES_WHILE_COMMITTING)
        self.records: list[SourceRecord] = []
        self._tables: list[pa.Table] = []
        self._games = self._bytes = 0
        self._running: deque[Future[None]] = deque()

    def __enter__(self) -> "_Pending":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._threads:
            if not failure:
                self.finish(self._workers.jobs)  # Nothing is left to read, so all threads can write.

    def read(
        self, reading: SourceProgress, advance: Callable[..., None], *, hold_back_undated: bool
    ) -> list[pa.Table]:
        """Add a source's games. Returns those that were held back."""
        held_back = []
        for batch in self._batches(reading):
            games = reading.take(batch)
            advance(batch.bytes_read, games=len(games))
            if hold_back_undated and (undated := is_undated_result(games)).any():
                held_back.append(games.filter(undated))
                games = games.filter(~undated)
            self.add(games, reading)
        return held_back

    def _batches(self, reading: SourceProgress) -> Iterator[Batch]:
        """If the source fails, what was read is kept, so that the next run need not read it again.

        That is for the source's errors alone: after a failed commit, nothing more may be recorded.
        """
        try:
            yield from reading.source.read(replace(reading.options, start=reading.place), self._workers)
        except DataError:
            if reading.games:
                self.records.append(reading.record(finished=False))
            self.finish()
            raise

    def add(self, games: pa.Table, reading: SourceProgress | None = None) -> None:
        for start in range(0, len(games), GAMES_PER_COMMIT):
            piece = games.slice(start, GAMES_PER_COMMIT)
            self._tables.append(piece)
            self._games += len(piece)
            self._bytes += piece.nbytes
            if (
                self._games >= GAMES_PER_COMMIT
                or self._bytes >= self._most_bytes
                or len(self._tables) >= _BATCHES_PER_COMMIT
            ):
                if reading:
                    self.records.append(reading.record(finished=False))
                self._flush()

    def finish(self, jobs: int = 1) -> None:
        """Commit the rest in this thread, beside any commits under way, and wait for them all."""
        if self._tables or self.records:
            self._next_commit(jobs)()
        self._wait(left_running=0)

    def _flush(self) -> None:
        self._wait(left_running=self._commits_at_once - 1)
        if self._workers.jobs > 1:
            self._running.append(self._threads.submit(self._next_commit(jobs=1)))
        else:
            self.finish()

    def _next_commit(self, jobs: int) -> Callable[[], None]:
        games, records = pa.concat_tables(self._tables or [CODED_SCHEMA.empty_table()]), self.records
        self._tables, self.records, self._games, self._bytes = [], [], 0, 0
        after = self._running[-1] if self._running else None
        return partial(self._commit, games, records, jobs, after=after, merged_bytes=self._most_bytes)

    def _wait(self, left_running: int) -> None:
        while len(self._running) > left_running:
            self._running.popleft().result()
