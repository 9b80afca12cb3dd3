"""A store as readers see it: Parquet parts, and the manifest that says which of them count."""

import json
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.errors import DataError
from whatwins.games.schema import FORMAT_1_COLUMNS, FORMAT_VERSION, GAME_SCHEMA, conformed
from whatwins.games.store.records import SourceRecord, first_few, warnings_about
from whatwins.text import counted

MANIFEST = "whatwins-store.json"
PARTS = "parts"
DISPUTES_REMEMBERED = 1000
_SECONDS_BETWEEN_TRIES = (0.01, 0.03, 0.1, 0.3, 1)

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Part:
    """One Parquet file of `GAME_SCHEMA`, which never changes. Its games are all dated or all undated.

    `reach` is the latest that a game can really have started, given that some dates are partial.
    `sources` names those whose games may be here; none stands for any. A part of format 1 lacks the later
    columns, and has no `size` and `checksum` (CRC-32). `look_alikes` of its games are copies that an earlier
    release kept, and `undated_results` have no id, moves or date. `sample` has the keys of a few games, or of
    their pairings, to know them by if it is lost.
    """

    path: Path
    site: str
    variant: str
    games: int
    earliest: datetime | None
    latest: datetime | None
    reach: datetime | None
    format: int = FORMAT_VERSION
    size: int | None = field(default=None, compare=False)
    checksum: int | None = field(default=None, compare=False)
    sources: tuple[str, ...] = field(default=(), compare=False)
    look_alikes: int = 0
    undated_results: int = 0
    sample: tuple[int, ...] = field(default=(), compare=False)

    def overlaps(self, since: datetime | None, until: datetime | None) -> bool:
        """Whether a game here may have started within these bounds, which are inclusive and in UTC."""
        if self.earliest is None or self.latest is None:
            return since is None and until is None
        return (since is None or self.latest >= since) and (until is None or self.earliest <= until)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        times = {"earliest": self.earliest, "latest": self.latest, "reach": self.reach}
        described = {one.name: getattr(self, one.name) for one in fields(self)}
        return described | {"path": self.path.name} | {name: one and str(one) for name, one in times.items()}

    def read(self, columns: list[str] | None = None) -> pa.Table:
        self.verify()
        with pq.ParquetFile(self.path) as file:
            if self.format > 1:
                return file.read(columns, use_threads=False)
            held = [name for name in FORMAT_1_COLUMNS if columns is None or name in (*columns, "key")]
            return conformed(file.read(held, use_threads=False)).select(columns or GAME_SCHEMA.names)

    def keys(self) -> np.ndarray:
        return self.read(["key"])["key"].to_numpy()

    def verify(self, *, contents: bool = True) -> None:
        if fault := self.fault(contents=contents):
            sources = first_few(list(self.sources), len(self.sources), ", ") or "its sources"
            raise DataError(
                f"{self.path}, a part of the store, {fault}. "
                f"To repair the store, restore that file, or import {sources} again."
            )

    def fault(self, *, contents: bool = True) -> str | None:
        """What is wrong with the file, as in "is empty". Looking at its `contents` reads all of it."""
        try:
            status = self.path.stat()
            if not status.st_size:
                return "is empty"
            is_whole = self.size in (None, status.st_size)
            if is_whole and contents:
                is_whole = _is_intact(self, self.checksum, status.st_mtime_ns, status.st_ctime_ns)
        except FileNotFoundError:
            return "is missing"
        except OSError as error:
            raise DataError(f"Cannot read {self.path}, a part of the store: {error.strerror}.") from None
        return None if is_whole else "is damaged"


@lru_cache(maxsize=100_000)
def _is_intact(part: Part, checksum: int | None, *times_of_change: int) -> bool:
    with part.path.open("rb") as file:
        if checksum is not None:
            return checksum_of(file) == checksum
        try:
            games = pq.ParquetFile(file).read(use_threads=False)
            games.validate(full=True)
        except (OSError, ValueError, pa.ArrowException):
            return False
    return len(games) == part.games and games.column_names == FORMAT_1_COLUMNS


def checksum_of(file: BinaryIO) -> int:
    checksum = 0
    while piece := file.read(1 << 18):
        checksum = zlib.crc32(piece, checksum)
    return checksum


class Loss(NamedTuple):
    """A faulty part that was dropped. With it, the store had `games_around` of its kind and its dates."""

    part: Part
    games_around: int


@dataclass(frozen=True)
class Store:
    """A store at one moment. No game is in two parts, and later imports do not change this view.

    `retired` gives the Unix time at which each file was replaced; it stays a while for earlier readers.
    `disputes` describes, by site and id, each game that came again with another result.
    `aliases` are the pairs that `import --alias` was given.
    """

    path: Path
    parts: tuple[Part, ...] = ()
    sources: tuple[SourceRecord, ...] = ()
    retired: dict[str, float] = field(default_factory=dict)
    losses: tuple[Loss, ...] = ()
    disputes: dict[str, str] = field(default_factory=dict)
    aliases: tuple[tuple[str, str], ...] = ()

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Store":
        folder = Path(path).resolve()
        try:
            manifest = json.loads(patiently((folder / MANIFEST).read_bytes))
            if manifest["format"] > FORMAT_VERSION:
                raise DataError(
                    f"The store {path} has format {manifest['format']}, and this whatwins reads up to "
                    f"format {FORMAT_VERSION}. Upgrade whatwins to use it."
                )
            return cls(
                folder,
                tuple(_part(folder, part) for part in manifest["parts"]),
                tuple(SourceRecord.from_json(source) for source in manifest["sources"]),
                manifest["retired"],
                tuple(Loss(_part(folder, part), games) for part, games in manifest.get("losses", ())),
                manifest.get("disputes", {}),
                tuple(map(tuple, manifest.get("aliases", ()))),
            )
        except (FileNotFoundError, NotADirectoryError):
            raise DataError(f"There is no store at {path}. Make one with `whatwins import`.") from None
        except OSError as error:
            raise DataError(f"Cannot read the store {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{folder / MANIFEST} is damaged. Import the games into a new store.") from None

    def to_json(self) -> str:
        return json.dumps(
            {
                "format": FORMAT_VERSION,
                "parts": [part.as_json for part in self.parts],
                "sources": [vars(source) for source in self.sources],
                "retired": self.retired,
                "losses": [(loss.part.as_json, loss.games_around) for loss in self.losses],
                "disputes": self.disputes,
                "aliases": self.aliases,
            }
        )

    @property
    def games(self) -> int:
        return sum(part.games for part in self.parts)

    @property
    def owners(self) -> list[tuple[str, str]]:
        """The site and name of each player who is in at least 95% of some source's games."""
        owners = [source.owner for source in self.sources if source.owner]
        return list({(site, name.lower()): (site, name) for site, name in owners}.values())

    @property
    def warnings(self) -> list[str]:
        """What any study of these games should repeat."""
        return warnings_about(self.sources) + self.warnings_about_games

    @property
    def warnings_about_games(self) -> list[str]:
        """Those that belong to no one source."""
        warnings = []
        lost = [record.name for record in self.sources if record.lost]
        if names := list(dict.fromkeys(lost or (name for one in self.losses for name in one.part.sources))):
            earlier = "" if lost else "an earlier version of "
            warnings.append(
                f"Games of {earlier}{first_few(names, len(names), ', ')} were lost with a faulty part of "
                "the store; import them again."
                + ("" if lost else " If the later version stands for them, import it with --overlap replace.")
            )
        results = {record.name: record.undated_results for record in self.sources if record.undated_results}
        stored = sum(part.undated_results for part in self.parts)
        if len(results) > 1 and stored < sum(results.values()) and not self.losses:
            warnings.append(
                f"{first_few(list(results), len(results), ', ')} have games with only a result and no date. "
                "Those that are alike in two files were taken for copies. If the files hold different games, "
                "read them with --overlap add, into a new store if you use one."
            )
        if self.disputes:
            at_least = "At least " if len(self.disputes) == DISPUTES_REMEMBERED else ""
            warnings.append(
                f"{at_least}{counted(len(self.disputes), 'game')} came again with another result, and the "
                f"first result was kept ({first_few(list(self.disputes.values()), len(self.disputes), '; ')}"
                "). To settle that, import the right version with --overlap replace."
            )
        if look_alikes := sum(part.look_alikes for part in self.parts):
            warnings.append(
                f"An earlier release counted {counted(look_alikes, 'game')} twice, since copies differ in "
                "their event or another tag. To count them once, import this store into a new one."
            )
        return warnings


def patiently(use_manifest: Callable[[], Outcome]) -> Outcome:
    """Windows refuses to replace a file while it is read, and the reverse. Studies read without the lock."""
    for wait in _SECONDS_BETWEEN_TRIES:
        with suppress(PermissionError):
            return use_manifest()
        time.sleep(wait)
    return use_manifest()


def is_store(path: str | PathLike[str]) -> bool:
    try:
        return (Path(path) / MANIFEST).is_file()
    except OSError:
        return False


def _part(folder: Path, described: dict[str, Any]) -> Part:
    lists = {name: tuple(described.get(name, ())) for name in ("sources", "sample")}
    return _part_from_json(str(folder), **described | lists)


# Every commit reads the manifest under the lock, and the whole Lichess database has 30,000 parts.
@lru_cache(maxsize=100_000)
def _part_from_json(folder: str, path: str, format: int = 1, **described: Any) -> Part:
    for name in ("earliest", "latest", "reach"):
        described[name] = described[name] and datetime.fromisoformat(described[name])
    return Part(Path(folder, PARTS, Path(path).name), format=format, **described)
