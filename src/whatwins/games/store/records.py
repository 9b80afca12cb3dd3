"""What a store remembers of each source, and what that means for its users."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

import numpy as np

from whatwins.games.schema import FORMAT_VERSION
from whatwins.text import counted, first_few

OWNERS_PERCENT = 95  # of a source's games are its owner's


class Problem(NamedTuple):
    """A damaged game. It is `skipped` when nothing of it could be kept."""

    file: str
    line: int | None
    message: str
    skipped: bool = False

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.message.rstrip('.')}"


class Checksum(NamedTuple):
    """A SHA-256 `of` a whole file, of the games as they were read, or of a store's manifest."""

    digest: str
    of: Literal["file", "games", "store"]


@dataclass(frozen=True)
class SourceRecord:
    """`games` were read, whether or not the store already had them.

    `finished` is false while an import runs and after it was stopped; `limited` says that `--max-games`
    ended it. `damaged` games were kept in part and `skipped` ones not at all; `damage` lists the first.
    `receipt` says which column of which table was taken for what. `table` belongs to the importer of contest
    tables, which alone replaces such a record. `format` is that of the release which read the source.
    `lost` says that some games went with a faulty part. `bookmark` says where a stopped import can go on.
    `undated_results` of its games have no id, moves or date, and so are hard to tell from another source's.
    `fingerprint` tells an import cheaply what it can skip, and `checksum` tells people what was read.
    """

    name: str
    games: int = 0
    owner: tuple[str, str] | None = None
    fingerprint: str | None = None
    finished: bool = True
    headers_only: bool = False
    limited: bool = False
    damaged: int = 0
    skipped: int = 0
    damage: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    receipt: tuple[tuple[str, str, str], ...] = ()
    table: dict[str, Any] | None = None
    format: int = FORMAT_VERSION
    lost: bool = False
    bookmark: dict[str, Any] | None = None
    undated_results: int = 0
    checksum: Checksum | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "SourceRecord":
        tuples: dict[str, Any] = {
            "owner": fields["owner"] and tuple(fields["owner"]),
            "damage": tuple(Problem(*damage) for damage in fields["damage"]),
            "warnings": tuple(fields["warnings"]),
            "receipt": tuple(map(tuple, fields["receipt"])),
            "checksum": Checksum(*fields["checksum"]) if fields.get("checksum") else None,
        }
        return cls(**fields | tuples)

    @property
    def file_name(self) -> str:
        return PurePath(self.name).name

    @property
    def whole(self) -> bool:
        return self.finished and not self.limited and not self.lost

    def supersedes(self, other: "SourceRecord") -> bool:
        """Whether this reading of a source brought all that the other did."""
        if self.table is not None or other.table is not None:
            return False
        if self.fingerprint and self.fingerprint == other.fingerprint:
            same_source = True
        elif other.lost and self.name != other.name:  # The file may have been moved since.
            same_source = self.file_name == other.file_name and self.games == other.games
        else:  # An account fetched again, or a file that has grown.
            same_source = self.name == other.name and (self.owner == other.owner or not other.whole)
        went_as_far = (self.games, self.whole, self.format) >= (other.games, other.whole, other.format)
        return same_source and went_as_far and (self.headers_only <= other.headers_only or not other.whole)


def merged_records(known: Iterable[SourceRecord], new: Iterable[SourceRecord]) -> tuple[SourceRecord, ...]:
    """The records without those that another supersedes, by name, so that no race decides their order."""
    kept: dict[int, SourceRecord] = {}
    numbers_by_label: dict[str, list[int]] = {}
    for number, record in enumerate([*known, *new]):
        labels = {record.name, record.fingerprint or record.name}
        sought = {*labels, record.file_name}
        rivals = {rival for label in sought for rival in numbers_by_label.get(label, []) if rival in kept}
        beaten = {rival for rival in rivals if record.supersedes(kept[rival])}
        if any(kept[rival].supersedes(record) for rival in rivals - beaten):
            continue
        for rival in beaten:
            del kept[rival]
        kept[number] = record
        for label in sought if record.lost else labels:
            numbers_by_label.setdefault(label, []).append(number)
    return tuple(sorted(kept.values(), key=lambda record: record.name))


def known_as(known: Iterable[SourceRecord], coming: Iterable[SourceRecord]) -> list[SourceRecord]:
    """The records of these sources, by contents or by name in whatever folder."""
    labels = {label for new in coming for label in (new.file_name, new.fingerprint) if label}
    return [old for old in known if old.file_name in labels or old.fingerprint in labels]


def warnings_about(records: Sequence[SourceRecord]) -> list[str]:
    warnings = list(dict.fromkeys(warning for record in records for warning in record.warnings))
    for skipped, fate in ((True, "could not be read"), (False, "kept as far as possible")):
        if count := sum(record.skipped if skipped else record.damaged for record in records):
            examples = [str(one) for record in records for one in record.damage if one.skipped == skipped]
            where = f" ({first_few(examples, '; ', count)})" if examples else ""
            warnings.append(f"{counted(count, 'damaged game')} {fate}{where}.")
    sentences = {
        "The import of {} has not finished; if it was stopped, run it again.": lambda one: not one.finished,
        "Only some games of {} were read (--max-games).": lambda one: one.limited,
        "The moves of {} were not read (--headers-only).": lambda one: one.headers_only,
    }
    for sentence, applies in sentences.items():
        if names := list(dict.fromkeys(record.name for record in records if applies(record))):
            warnings.append(sentence.format(first_few(names)))
    return warnings


def label_of(name: str) -> str:
    """A contest table's label, which is the same in any folder and format."""
    path = PurePath(name.partition(", sheet ")[0])
    while path.suffix[1:2].isalpha():
        path = path.with_suffix("")
    return path.name


def as_runs(keys: np.ndarray) -> list[list[int]]:
    """Each run of consecutive keys as its first key and its length."""
    starts = np.flatnonzero(np.diff(keys, prepend=keys[:1]) != 1)
    return list(np.column_stack([keys[starts], np.diff(starts, append=len(keys))]).tolist())


def keys_in(runs: list[list[int]]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *(first + np.arange(length) for first, length in runs)])
