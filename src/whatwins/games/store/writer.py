"""Change a store. Every change is one rename of its manifest, under a lock, after its parts are on disk."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from whatwins.errors import DataError
from whatwins.games.schema import CODED_SCHEMA, CONTEST, conformed
from whatwins.games.store.copies import MERIT_COLUMNS, KeySet, best_copies, parts_to_search
from whatwins.games.store.look_alikes import redated, told_apart
from whatwins.games.store.manifest import MANIFEST, PARTS, Part, Store, is_store
from whatwins.games.store.parts import (
    PART_NAME,
    draft_of,
    only,
    plan_parts,
    rows_by_value,
    split_by,
    write_draft,
)
from whatwins.games.store.records import SourceRecord, merged_records
from whatwins.workers import Workers

_LOCK = "whatwins-store.lock"
_NEXT_MANIFEST = "whatwins-store.draft"
_SECONDS_KEPT_FOR_READERS = 24 * 3600
_SMALL_PART = 20_000
_SMALL_PARTS_TOLERATED = 8


def prepare_store(path: str | PathLike[str]) -> Store:
    """Open the store, or make it in a new or empty folder, and clear away what earlier imports left."""
    folder = Path(path).resolve()
    with _writing_to(folder):
        if folder.is_file():
            raise DataError(f"{path} is a file; a store is a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        present = {entry.name for entry in folder.iterdir() if not entry.name.startswith(".")}
        if present - {_LOCK, _NEXT_MANIFEST} and not is_store(folder):
            raise DataError(f"{path} holds other files and is not a store. Name a new or empty folder.")
        with FileLock(folder / _LOCK):
            if not is_store(folder):
                _publish(Store(folder))
            store = Store.open(folder)
            (folder / PARTS).mkdir(exist_ok=True)
            return _without_litter(store)


def repair(store: Store, coming: Sequence[SourceRecord]) -> Store:
    """Drop the faulty parts that hold games of the sources about to be imported, and note who lost games.

    Other faulty parts stay listed, since their files may yet be restored.
    """
    names = {old.name for old in _known_as(store.sources, coming)} | {new.name for new in coming}
    faults = {
        part: fault
        for part in store.parts
        if names & set(_sources_of(part, store)) and (fault := part.fault())
    }
    if not faults:
        return store
    with _writing_to(store.path), FileLock(store.path / _LOCK):
        store = Store.open(store.path)
        losers = {name for part in faults for name in _sources_of(part, store)}
        store = replace(
            store,
            parts=tuple(part for part in store.parts if part not in faults),
            sources=tuple(replace(one, lost=True) if one.name in losers else one for one in store.sources),
            retired=store.retired | {part.path.name: time.time() for part in faults},
        )
        _publish(store)
    for part, fault in faults.items():
        logging.getLogger("whatwins").warning(f"{part.path} {fault}; reading its games again.")
    return store


def _known_as(known: Sequence[SourceRecord], coming: Sequence[SourceRecord]) -> list[SourceRecord]:
    """The records of these sources, by contents or by name in whatever folder."""
    labels = {label for new in coming for label in (new.file_name, new.fingerprint) if label}
    return [old for old in known if old.file_name in labels or old.fingerprint in labels]


def read_by_format_1(store: Store, coming: Sequence[SourceRecord]) -> bool:
    return bool(_known_as([one for one in store.sources if one.format == 1], coming))


def _sources_of(part: Part, store: Store) -> Sequence[str]:
    return part.sources or [record.name for record in store.sources]


def commit(
    folder: Path,
    games: pa.Table,
    records: Sequence[SourceRecord],
    jobs: int = 1,
    *,
    removed_keys: Sequence[int] | np.ndarray = (),
    removed_records: Sequence[SourceRecord] = (),
    after: Future[None] | None = None,
) -> None:
    """Add the games that are new or better than the store's copy, and the records: all or nothing.

    The contests with `removed_keys`, and `removed_records`, are taken out first. `after` is a commit under
    way: this one is published only once that has been.
    """
    games = conformed(games, CODED_SCHEMA).unify_dictionaries()
    change_to = partial(_Change, Workers(jobs), records, np.asarray(removed_keys, np.int64))
    with _writing_to(folder), change_to(Store.open(folder)) as change:
        # The slow work is done before taking the lock, and again under it if another import interfered.
        change.draft(games)
        if after:
            after.result()
        with FileLock(folder / _LOCK):
            current = Store.open(folder)
            current = replace(
                current, sources=tuple(one for one in current.sources if one not in removed_records)
            )
            if change.move_in(current):
                change.publish(current)
            else:
                with change_to(current) as second_try:
                    second_try.draft(games)
                    if not second_try.move_in(current):
                        raise DataError(f"Files vanished from {folder / PARTS} during the import.")
                    second_try.publish(current)


@dataclass
class _Change:
    """Parts to add to the store `base`, and the parts that they replace. `records` gave the new games."""

    workers: Workers
    records: Sequence[SourceRecord]
    removed_keys: np.ndarray
    base: Store
    added: list[Part] = field(default_factory=list)
    replaced: set[Part] = field(default_factory=set)
    new_keys: list[tuple[KeySet, list[Part]]] = field(default_factory=list)

    def __enter__(self) -> "_Change":
        return self

    def __exit__(self, *_: object) -> None:
        for part in self.added:
            draft_of(part).unlink(missing_ok=True)

    def draft(self, games: pa.Table) -> None:
        # The rows that stay in each stored part which loses some.
        staying: dict[Part, np.ndarray] = {}
        if len(self.removed_keys):
            removed = KeySet(self.removed_keys)
            contests = [part for part in self.base.parts if part.variant == CONTEST]
            self.new_keys += [(removed, contests)] if contests else []
            staying = {part: ~removed.holds(part.keys()) for part in contests if removed.meets(part)}
        arrivals = [self._wanted(of_site, staying) for _, of_site in split_by(games, "site")]
        self.replaced.update(staying)
        for part, rows in staying.items():
            self._write(part.read().filter(rows), part.sources)
        for of_site in filter(len, arrivals):
            small = self._take_small_parts(of_site)
            named = [[record.name for record in self.records], *(part.sources for part in small)]
            sources = tuple(dict.fromkeys(chain(*named))) if all(named) else ()
            stored = [part.read() for part in small]
            self._write(pa.concat_tables([*stored, conformed(of_site)]) if stored else of_site, sources)

    def move_in(self, current: Store) -> bool:
        """Give the drafts their names, unless what has happened since `base` spoils them."""
        since = set(current.parts) - set(self.base.parts)
        if not self.replaced <= set(current.parts) or any(
            keys.meets(part) for keys, spans in self.new_keys for part in parts_to_search(since, spans)
        ):
            return False
        try:
            for part in self.added:
                draft_of(part).rename(part.path)
        except FileNotFoundError:  # An import that started meanwhile took it for litter.
            return False
        _sync_folder(current.path / PARTS)
        return True

    def publish(self, current: Store) -> None:
        parts = [part for part in current.parts if part not in self.replaced] + self.added
        retired = current.retired | {part.path.name: time.time() for part in self.replaced}
        _publish(Store(current.path, tuple(parts), merged_records(current.sources, self.records), retired))

    def _wanted(self, games: pa.Table, staying: dict[Part, np.ndarray]) -> pa.Table:
        """Those of one site's games that the store lacks or has a worse copy of, which then does not stay."""
        spans = [part for part, _ in plan_parts(games, self.base.path)]
        parts = parts_to_search(self.base.parts, spans)
        counted = read_by_format_1(self.base, self.records)
        games, giving_way = told_apart(games, parts, counted=counted)
        if counted:
            giving_way += redated(games, parts)
        outdated = KeySet(np.array(giving_way, np.int64))
        keys = KeySet(np.concatenate([games["key"], games["pairing_key"].drop_null(), outdated.keys]))
        self.new_keys.append((keys, spans))
        games = only(games, best_copies(games) & ~outdated.holds(games["key"].to_numpy()))
        wanted = np.ones(len(games), bool)
        for part in filter(keys.meets, parts):
            rows = staying.get(part, np.ones(part.games, bool)) & ~outdated.holds(part.keys())
            stored = only(part.read(MERIT_COLUMNS), rows)
            best = best_copies(pa.concat_tables([stored, conformed(games, stored.schema)]))
            wanted &= best[len(stored) :]
            rows[rows.copy()] = best[: len(stored)]
            if not rows.all():
                staying[part] = rows
        return only(games, wanted)

    def _take_small_parts(self, games: pa.Table) -> list[Part]:
        """Daily imports would otherwise leave a file each, and slow every query."""
        site, taken = games["site"][0].as_py(), []
        for variant, _ in rows_by_value(games["variant"]):
            small = [
                part
                for part in self.base.parts
                if (part.site, part.variant) == (site, variant)
                and part.games < _SMALL_PART
                and part not in self.replaced
            ]
            if len(small) >= _SMALL_PARTS_TOLERATED:
                taken += small[-_SMALL_PARTS_TOLERATED:]
        self.replaced.update(taken)
        return taken

    def _write(self, games: pa.Table, sources: tuple[str, ...]) -> None:
        planned = [
            (replace(part, sources=sources), rows) for part, rows in plan_parts(games, self.base.path / PARTS)
        ]
        first = len(self.added)
        self.added += [part for part, _ in planned]  # so that a failure leaves no draft behind
        self.added[first:] = self.workers.map_locally(
            lambda plan: write_draft(only(games, plan[1]), plan[0]), planned
        )


def _publish(store: Store) -> None:
    with (store.path / _NEXT_MANIFEST).open("w", encoding="utf-8") as file:
        file.write(store.to_json())
        file.flush()
        os.fsync(file.fileno())
    (store.path / _NEXT_MANIFEST).replace(store.path / MANIFEST)
    _sync_folder(store.path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _without_litter(store: Store) -> Store:
    cutoff = time.time() - _SECONDS_KEPT_FOR_READERS
    retired = {name: when for name, when in store.retired.items() if when > cutoff}
    needed = {part.path.name for part in store.parts} | set(retired)
    for file in (store.path / PARTS).iterdir():
        if file.name not in needed and PART_NAME.fullmatch(file.name):
            with suppress(OSError):
                file.unlink()
    if retired != store.retired:
        store = replace(store, retired=retired)
        _publish(store)
    return store


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot write to the store {folder}: {error.strerror or error}. "
            "What it holds is intact; once that is mended, the same command finishes the job."
        ) from None
