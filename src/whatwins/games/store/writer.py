"""Change a store. Every change is one rename of its manifest, under a lock, after its parts are on disk."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from whatwins.errors import DataError
from whatwins.games.filters import Alias, with_aliases
from whatwins.games.schema import CODED_SCHEMA, CONTEST, conformed, only, rows_by_value, split_by
from whatwins.games.store import migration
from whatwins.games.store.copies import (
    MERIT_COLUMNS,
    KeySet,
    best_copies,
    how_paired,
    parts_to_search,
    with_pairing_of,
)
from whatwins.games.store.evaluations import (
    EVALUATION_COLUMNS,
    evaluated,
    has_analysis,
    stands,
    takers,
    with_evaluations_of,
)
from whatwins.games.store.look_alikes import with_final_keys
from whatwins.games.store.manifest import DISPUTES_REMEMBERED, MANIFEST, PARTS, Store, is_store, with_retries
from whatwins.games.store.parts import PART_NAME, Part, plan_parts, write_draft
from whatwins.games.store.records import SourceRecord, known_as, merged_records
from whatwins.games.store.results_only import giving_way_to_moves
from whatwins.text import counted
from whatwins.workers import Workers

_LOCK = "whatwins-store.lock"
_NEXT_MANIFEST = "whatwins-store.draft"
_SECONDS_KEPT_FOR_READERS = 24 * 3600
_SECONDS_WAITED_IN_SILENCE = 10
BYTES_PER_COMMIT = 128 << 20
_SMALL_PART = 20_000
_SMALL_PARTS_TOLERATED = 8


def prepare_store(path: str | PathLike[str]) -> Store:
    """Open the store, or make it in a new or empty folder, and clear away what earlier imports left."""
    folder = Path(path).resolve()
    with writing_to(folder):
        if folder.is_file():
            raise DataError(f"{path} is a file; a store is a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        present = {entry.name for entry in folder.iterdir() if not entry.name.startswith(".")}
        if present - {_LOCK, _NEXT_MANIFEST} and not is_store(folder):
            raise DataError(f"{path} holds other files and is not a store. Name a new or empty folder.")
        with _lock(folder):
            if not is_store(folder):
                publish(Store(folder))
            store = Store.open(folder)
            (folder / PARTS).mkdir(exist_ok=True)
            return _without_leftovers(store)


@contextmanager
def locked(folder: Path) -> Iterator[Store]:
    """The store, which nobody else can change meanwhile."""
    with writing_to(folder), _lock(folder):
        yield Store.open(folder)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK)
    try:
        held = lock.acquire(_SECONDS_WAITED_IN_SILENCE)
    except Timeout:
        logging.getLogger("whatwins").info(f"Waiting for another command that is writing to {folder}.")
        held = lock.acquire()
    with held:
        yield


def current(folder: Path) -> Store:
    """For an import, whose other threads may be replacing the manifest."""
    with locked(folder) as store:
        return store


def remember_aliases(folder: Path, aliases: Sequence[Alias], *, may_undo: bool = False) -> None:
    if aliases:
        with locked(folder) as store:
            publish(replace(store, aliases=with_aliases(store.aliases, aliases, may_undo=may_undo)))


def commit(
    folder: Path,
    games: pa.Table,
    records: Sequence[SourceRecord],
    jobs: int = 1,
    *,
    corrects: bool = False,
    after: Future[None] | None = None,
    merged_bytes: int = BYTES_PER_COMMIT,
) -> None:
    """Add the games of chess that are new or better than the store's copy, and the records: all or nothing.

    A game that the store has with another result takes its place only if this commit `corrects`.
    `after` is a commit under way: this one is published only once that has been.
    Small parts of the store are merged with these games, up to `merged_bytes` of them in memory.
    """
    games = conformed(games, CODED_SCHEMA).unify_dictionaries()
    settings = (records, Workers(jobs), corrects, merged_bytes)
    with writing_to(folder), closing(_Change(current(folder), *settings)) as change:
        # The slow work is done before taking the lock, and again under it if another import interfered.
        change.draft(games)
        if after:
            after.result()
        with locked(folder) as store:
            if change.move_in(store):
                change.publish(store)
            else:
                with closing(_Change(store, *settings)) as second_try:
                    second_try.draft(games)
                    second_try.finish()


def replace_contests(store: Store, contests: pa.Table, sources: Sequence[SourceRecord]) -> None:
    """Make these the contests, and the records, of a store that is `locked`."""
    with closing(_Change(replace(store, sources=tuple(sources)), [], Workers())) as change:
        change.replaced.update(part for part in store.parts if part.variant == CONTEST)
        names = tuple(dict.fromkeys(record.name for record in sources if record.table))
        change.write(contests, names)
        change.finish()


def rewrite_part(store: Store, part: Part, games: pa.Table) -> None:
    """Put these games in the place of a part, in a store that is `locked`."""
    with closing(_Change(store, [], Workers(), replaced={part})) as change:
        change.write(games, part.sources)
        change.finish()


@dataclass
class _Change:
    """Parts to add to the store `base`, and the parts that they replace. `records` gave the new games.

    `disputes` are the games that have come with two results, and `settled` those of the store's disputes that
    this change ends. `arrivals` has, for each site, the new games, their keys and the dates that they span,
    and `analysed` those of them that an engine has evaluated.
    """

    base: Store
    records: Sequence[SourceRecord]
    workers: Workers
    corrects: bool = False
    merged_bytes: int = BYTES_PER_COMMIT
    added: list[Part] = field(default_factory=list)
    replaced: set[Part] = field(default_factory=set)
    arrivals: list[tuple[pa.Table, KeySet, list[Part]]] = field(default_factory=list)
    disputes: dict[str, str] = field(default_factory=dict)
    settled: set[str] = field(default_factory=set)
    analysed: dict[str, pa.Table] = field(default_factory=dict)

    def close(self) -> None:
        for part in self.added:
            part.draft.unlink(missing_ok=True)

    def draft(self, games: pa.Table) -> None:
        # The rows that stay in each stored part which loses some, or learns their pairing or evaluations.
        staying: dict[Part, np.ndarray] = {}
        arrivals = [self._wanted(of_site, staying) for _, of_site in split_by(games, "site")]
        self.replaced.update(staying)
        for part, rows in staying.items():
            stored = with_pairing_of(how_paired(games), part.read().filter(rows))
            self.write(with_evaluations_of(self.analysed[part.site], stored), part.sources)
        for of_site in filter(len, arrivals):
            small = self._take_small_parts(of_site)
            named = [[record.name for record in self.records], *(part.sources for part in small)]
            sources = tuple(dict.fromkeys(chain(*named))) if all(named) else ()
            stored = [part.read() for part in small]
            self.write(pa.concat_tables([*stored, conformed(of_site)]) if stored else of_site, sources)

    def move_in(self, store: Store) -> bool:
        """Give the drafts their names, unless what has happened since `base` spoils them."""
        if not self.replaced <= set(store.parts):
            return False
        since = set(store.parts) - set(self.base.parts)
        for games, keys, spans in self.arrivals:
            parts = parts_to_search(since, spans)
            if parts and (any(map(keys.meets, parts)) or giving_way_to_moves(games, parts)):
                return False
        try:
            for part in self.added:
                part.draft.rename(part.path)
        except FileNotFoundError:  # An import that started meanwhile took it for a leftover.
            return False
        _sync_folder(store.path / PARTS)
        return True

    def publish(self, store: Store) -> None:
        disputes = {name: text for name, text in store.disputes.items() if name not in self.settled}
        if not self.corrects:
            disputes |= self.disputes
        publish(
            replace(
                store,
                parts=(*(part for part in store.parts if part not in self.replaced), *self.added),
                sources=merged_records(store.sources, self.records),
                retired=store.retired | {part.path.name: time.time() for part in self.replaced},
                disputes=dict(islice(disputes.items(), DISPUTES_REMEMBERED)),
            )
        )
        if self.corrects and self.disputes:
            logging.getLogger("whatwins").warning(
                f"Replaced {counted(len(self.disputes), 'game')} with a copy that has another result."
            )

    def finish(self) -> None:
        """For a change that was drafted under the lock."""
        if not self.move_in(self.base):
            raise DataError(f"Files vanished from {self.base.path / PARTS} during the import.")
        self.publish(self.base)

    def _wanted(self, games: pa.Table, staying: dict[Part, np.ndarray]) -> pa.Table:
        """Those of one site's games that the store lacks or has a worse copy of, which then does not stay."""
        spans = [part for part, _ in plan_parts(games, self.base.path)]
        parts = parts_to_search(self.base.parts, spans)
        is_settled = bool(known_as(migration.with_settled_counts(self.base.sources), self.records))
        games, giving_way = with_final_keys(games, parts, adds_look_alikes=not is_settled)
        giving_way += migration.misdated_keys(games, parts, is_settled=is_settled)
        giving_way += giving_way_to_moves(games, parts)
        outdated = KeySet(np.array(giving_way, np.int64))
        keys = KeySet(np.concatenate([games["key"], games["pairing_key"].drop_null(), outdated.keys]))
        self.arrivals.append((games, keys, spans))
        if self.corrects and self.base.disputes:
            self.settled.update(self.base.disputes.keys() & _full_ids(games))
        told = how_paired(games)
        if has_analysis(games):
            games = with_evaluations_of(evaluated(games, by_engine=True), games)
            games = with_evaluations_of(evaluated(games), games, stands)
        analysed = self.analysed[games["site"][0].as_py()] = evaluated(games, by_engine=True)
        is_kept = self._best(games) & ~outdated.holds(games["key"].to_numpy())
        if not is_kept.all():
            games = with_pairing_of(told, only(games, is_kept))
        wanted = np.ones(len(games), bool)
        for part in filter(keys.meets, parts):
            rows = staying.get(part, np.ones(part.games, bool)) & ~outdated.holds(part.keys())
            stored = only(part.read(MERIT_COLUMNS), rows)
            learns = False
            if len(analysed) or has_analysis(stored):
                # Both copies get the same evaluations first, so that those do not decide which is better.
                stored = only(part.read(list(dict.fromkeys(MERIT_COLUMNS + EVALUATION_COLUMNS))), rows)
                games = with_evaluations_of(evaluated(stored), games, stands)
                learns = bool(takers(analysed, stored).any())
                stored = with_evaluations_of(analysed, stored)
            best = self._best(games, stored)
            wanted &= best[len(stored) :]
            rows[rows.copy()] = best[: len(stored)]
            games = with_pairing_of(how_paired(stored), games)
            learns |= with_pairing_of(told, stored)["paired_by"].null_count < stored["paired_by"].null_count
            if learns or not rows.all():
                staying[part] = rows
        return only(games, wanted)

    def _best(self, games: pa.Table, stored: pa.Table | None = None) -> np.ndarray:
        """Marks the copies to keep among the stored games and then these, and notes any dispute."""
        copies = games if stored is None else pa.concat_tables([stored, conformed(games, stored.schema)])
        kept, overruled = best_copies(copies, last_result_stands=self.corrects)
        if overruled.any():
            disputed = only(games, KeySet(copies["key"].to_numpy()[overruled]).holds(games["key"].to_numpy()))
            for name, game in zip(_full_ids(disputed), disputed.to_pylist(), strict=True):
                self.disputes[name] = f"{game['white']} against {game['black']}, id {game['game_id']}"
        return kept

    def _take_small_parts(self, games: pa.Table) -> list[Part]:
        """Daily imports would otherwise leave a file each, and slow every query."""
        site, room = games["site"][0].as_py(), self.merged_bytes
        taken: list[Part] = []
        for variant, _ in rows_by_value(games["variant"]):
            small = [
                part
                for part in self.base.parts
                if (part.site, part.variant) == (site, variant)
                and part.games < _SMALL_PART
                and part not in self.replaced
            ]
            if len(latest := small[-_SMALL_PARTS_TOLERATED:]) == _SMALL_PARTS_TOLERATED:
                size = sum(part.bytes_in_memory() for part in latest)
                if size <= room:
                    taken, room = taken + latest, room - size
        self.replaced.update(taken)
        return taken

    def write(self, games: pa.Table, sources: tuple[str, ...]) -> None:
        planned = [
            (replace(part, sources=sources), rows) for part, rows in plan_parts(games, self.base.path / PARTS)
        ]
        first = len(self.added)
        self.added += [part for part, _ in planned]  # so that a failure leaves no draft behind
        self.added[first:] = self.workers.map_locally(
            lambda plan: write_draft(only(games, plan[1]), plan[0]), planned
        )


def _full_ids(games: pa.Table) -> list[str]:
    return [f"{game['site']}/{game['game_id']}" for game in games.select(["site", "game_id"]).to_pylist()]


def publish(store: Store) -> None:
    """Replace the manifest of a store that is `locked`."""
    with (store.path / _NEXT_MANIFEST).open("w", encoding="utf-8") as file:
        file.write(store.to_json())
        file.flush()
        os.fsync(file.fileno())
    with_retries(lambda: (store.path / _NEXT_MANIFEST).replace(store.path / MANIFEST))
    _sync_folder(store.path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _without_leftovers(store: Store) -> Store:
    cutoff = time.time() - _SECONDS_KEPT_FOR_READERS
    retired = {name: when for name, when in store.retired.items() if when > cutoff}
    needed = {part.path.name for part in store.parts} | set(retired)
    for file in (store.path / PARTS).iterdir():
        if file.name not in needed and PART_NAME.fullmatch(file.name):
            with suppress(OSError):
                file.unlink()
    if retired != store.retired:
        store = replace(store, retired=retired)
        publish(store)
    return store


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot write to the store {folder}: {error.strerror or error}. "
            "What it holds is intact; once that is mended, the same command finishes the job."
        ) from None
