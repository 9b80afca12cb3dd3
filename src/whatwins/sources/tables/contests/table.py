"""A whole table of contests, just read or in a store: its labels, and how two are compared and combined."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import takewhile
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.names.people import lower_case
from whatwins.games.schema import with_columns
from whatwins.games.store.records import SourceRecord, keys_in, label_of

# What a row says. Its `contest` is the stored JSON without the label and the row number.
COLUMNS = ["white", "black", "started_at", "time_known", "score", "contest"]
# A contest's id is a hash of the table that brought it, and then its row in seven hexadecimal digits.
TABLE_DIGITS = 9
ROWS_BEYOND_CHANCE = 10  # Fewer, without dates, may be alike in different contests.
_ORDER_IN_DETAILS = r'^\{"order": (?P<order>[^,}]+)'

_FIELDS = ("order", "ties", "home", "ratings", "covariates")  # in the order that they are stored
_OF_A_SIDE = {"home", "ratings", "covariates"}


@dataclass(frozen=True, eq=False)
class ContestTable:
    """`rows` have `COLUMNS`, `table_cells`, a `key` and a `game_id`. A row of two tables has one key.

    Where no time says otherwise, rows are played in the order of their `label` and their `row`.
    The `identity` stays the same when rows or the record are replaced. The record's `table` holds:

    - `label`, that of its own rows; `path`, where the file was; `flags`, the columns that were named;
    - `digest`, of its rows as they were read, and `cells_digest`, of their `table_cells`;
    - `borrowed`, the rows that another table had first; `has_copies`, if another source gave the same rows;
    - `choices`, by their labels the tables beside which it was imported with `add` or `merge`.

    Tables are compared as if each name in `people` were the one that it gives there.
    """

    rows: pa.Table
    record: SourceRecord
    identity: object = field(default_factory=object)
    people: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return self.record.name

    def noted(self, what: str) -> Any:
        return (self.record.table or {}).get(what)

    def noting(self, **facts: Any) -> "ContestTable":
        return replace(self, record=replace(self.record, table=(self.record.table or {}) | facts))

    @cached_property
    def flags(self) -> set[str]:
        """The roles that columns were named for, such as `drawn`."""
        return {flag.partition("=")[0] for flag in self.noted("flags") or ()}

    def is_same_file(self, other: "ContestTable") -> bool:
        return self.noted("path") is not None and self.noted("path") == other.noted("path")

    @cached_property
    def keys(self) -> np.ndarray:
        return np.asarray(self.rows["key"].to_numpy())

    def choice_about(self, other: "ContestTable") -> str | None:
        ours, theirs = (table.noted("choices") or {} for table in (self, other))
        return ours.get(other.noted("label")) or theirs.get(self.noted("label"))

    @property
    def borrowed(self) -> np.ndarray:
        return keys_in(self.noted("borrowed") or [])

    @cached_property
    def time_kind(self) -> Literal["date", "order"] | None:
        if self.rows["started_at"].null_count < len(self):
            return "date"
        return "order" if pc.any(pc.not_equal(self._orders_as_written, "null")).as_py() else None

    @cached_property
    def has_times_of_day(self) -> bool:
        return bool(pc.any(self.rows["time_known"]).as_py())

    @cached_property
    def times(self) -> np.ndarray:
        """Milliseconds, or else the numbers that give the order. NaN where there is none."""
        if self.time_kind == "date":
            times = self.rows["started_at"].cast(pa.int64())
        else:
            times = pc.replace_substring(self._orders_as_written, "null", "nan")
        return np.asarray(times.cast(pa.float64()).to_numpy())

    @cached_property
    def span(self) -> tuple[float, float]:
        return np.nanmin(self.times), np.nanmax(self.times)

    @cached_property
    def _orders_as_written(self) -> pa.ChunkedArray:
        return pc.struct_field(pc.extract_regex(self.rows["contest"], _ORDER_IN_DETAILS), "order")

    @cached_property
    def sides(self) -> tuple[np.ndarray, ...]:
        """Who they are, however their names are spelled."""
        sides = []
        for side in ("white", "black"):
            coded = self.rows[side].fill_null("").combine_chunks().dictionary_encode()
            names = [self.people.get(name, name) for name in map(lower_case, coded.dictionary.to_pylist())]
            sides.append(pd.util.hash_array(np.array(names, object))[coded.indices.to_numpy()])
        return tuple(sides)

    @cached_property
    def _sides_as_written(self) -> tuple[np.ndarray, ...]:
        return tuple(hashed(pc.utf8_lower(self.rows[side])) for side in ("white", "black"))

    @cached_property
    def scores(self) -> np.ndarray:
        """The first side's, or -1."""
        return np.asarray(self.rows["score"].fill_null(-1).to_numpy())

    @cached_property
    def pairs(self) -> np.ndarray:
        """Who met, whichever is named first."""
        return self.sides[0] + self.sides[1]

    @cached_property
    def results(self) -> np.ndarray:
        return results_of(self.sides, self.scores)

    @cached_property
    def results_as_written(self) -> np.ndarray:
        """Checksums come from this, so it must never change."""
        return results_of(self._sides_as_written, self.scores)

    @cached_property
    def chance_of_likeness(self) -> float:
        """That two of its rows have the same sides and result."""
        counts = np.unique(self.results, return_counts=True)[1]
        return float((counts * (counts - 1)).sum() / max(len(self) * (len(self) - 1), 1))

    @cached_property
    def details(self) -> np.ndarray:
        return hashed(self.rows["contest"])

    @cached_property
    def pattern(self) -> np.ndarray:
        """Each row's sides, numbered as they first appear, so that their names do not matter."""
        return np.asarray(pd.factorize(np.column_stack(self.sides).ravel())[0]).reshape(-1, 2)

    @cached_property
    def is_knock_out(self) -> bool:
        losers = np.where(self.scores == 0, *self.sides)
        return len(np.unique(losers)) == len(self)

    @cached_property
    def careers(self) -> np.ndarray:
        """For each contestant a hash of when it won and lost. Neither names nor order matter."""
        times = hashed_numbers(self.times)
        totals = np.zeros(int(self.pattern.max()) + 1, np.uint64)
        for side, points in enumerate((self.scores, 1 - self.scores)):
            np.add.at(totals, self.pattern[:, side], mixed(times, hashed_numbers(points)))
        return np.sort(totals)

    @cached_property
    def whole_rows(self) -> np.ndarray:
        """All that each row says. Ids come from this, so it must never change."""
        times = mixed(hashed(self.rows["started_at"]), hashed(self._orders_as_written))
        return mixed(mixed(mixed(*self._sides_as_written, hashed(self.rows["score"])), times), self.details)

    @property
    def digest(self) -> str:
        return _digest(self.whole_rows.tobytes())

    @property
    def cells_digest(self) -> str:
        checksum = hashlib.sha256()
        for batch in self.rows.select(["table_cells"]).to_batches(10_000):
            checksum.update("".join(batch[0].fill_null("").to_pylist()).encode())
        return checksum.hexdigest()[:TABLE_DIGITS]

    def with_columns(self, **columns: Any) -> "ContestTable":
        by_name = dict(zip(self.rows.column_names, self.rows.columns, strict=True)) | columns
        return replace(self, rows=pa.table(by_name))

    def with_ids(self, start: str) -> "ContestTable":
        ids = [f"{start}{row:07x}" for row in range(1, len(self) + 1)]
        return self.with_columns(key=keys_of(ids), game_id=pa.array(ids, pa.string()))

    def with_other_ids(self) -> "ContestTable":
        return self.with_ids(_digest(self.keys.tobytes()))

    def labelled(self, label: str) -> "ContestTable":
        columns = {"label": pa.repeat(label, len(self)), "row": np.arange(1, len(self) + 1)}
        return self.with_columns(**columns).noting(label=label)

    @cached_property
    def labels(self) -> set[str]:
        return {self.noted("label"), *self.rows["label"].unique().to_pylist()}

    def relabelled(self, labels: dict[str, str]) -> "ContestTable":
        places = pc.index_in(self.rows["label"], pa.array(list(labels)))
        relabelled = self.with_columns(label=pa.array(list(labels.values())).take(places))
        choices = {labels.get(label, label): one for label, one in (self.noted("choices") or {}).items()}
        return relabelled.noting(label=labels[self.noted("label")], choices=choices)

    def updated(self, rows: pa.Table) -> "ContestTable":
        """With these rows in the place of those that have their keys."""
        keys, firsts = np.unique(rows["key"].to_numpy(), return_index=True)
        places = pd.Index(keys).get_indexer(self.keys)
        if (places < 0).all():
            return self
        places = np.where(places < 0, len(rows) + np.arange(len(self)), firsts[places])
        return replace(self, rows=pa.concat_tables([rows, self.rows]).take(places))

    def as_whole(self) -> "ContestTable":
        """No longer waiting for the rows that it lost."""
        return replace(self, record=replace(self.record, games=len(self), lost=False))

    def without(self, keys: np.ndarray) -> "ContestTable":
        going = np.isin(self.keys, keys)
        if not going.any():
            return self
        record = replace(self.record, games=self.record.games - int(going.sum()))
        return replace(self, rows=self.rows.filter(~going), record=record)


def results_of(sides: tuple[np.ndarray, ...], scores: np.ndarray) -> np.ndarray:
    """Who met and who won, whichever is named first."""
    other_scores = np.where(scores < 0, -1, 1 - scores)
    first, second = ((2 * points + 2).astype(np.uint64) for points in (scores, other_scores))
    return mixed(sides[0], first) + mixed(sides[1], second)


def keys_of(ids: list[str]) -> np.ndarray:
    """An id is 16 hexadecimal digits."""
    return np.array([int(id_, 16) | 1 << 63 for id_ in ids], np.uint64).view(np.int64)


def mixed(*hashes: np.ndarray) -> np.ndarray:
    total = np.zeros(len(hashes[0]), np.uint64)
    for one in hashes:
        total = pd.util.hash_array(total * np.uint64(31) + one)
    return total


def hashed_numbers(numbers: np.ndarray) -> np.ndarray:
    return mixed(np.nan_to_num(numbers.astype(np.float64), nan=np.inf).view(np.uint64))


def hashed(values: pa.ChunkedArray) -> np.ndarray:
    coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    texts = coded.dictionary.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False)
    return pd.util.hash_array(texts, categorize=False)[coded.indices.to_numpy()]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:TABLE_DIGITS]


def without_folder(label: str) -> str:
    return label.rpartition("/")[2]


def labelled_by_folder(tables: list[ContestTable]) -> list[ContestTable]:
    """So that all of 2023/ is played before 2024/week1. Folders that merely hold a file do not count."""
    paths = {table.noted("label"): table.noted("path") for table in tables if table.noted("path")}
    folders = {label: PurePath(path).parent for label, path in paths.items()}
    by_name = defaultdict(set)
    for label, path in paths.items():
        by_name[label_of(path)].add(folders[label])
    repeated = [holding for holding in by_name.values() if len(holding) > 1]
    are_numbered = len({re.sub(r"\d+", "", str(folder)) for folder in folders.values()}) == 1
    if len(repeated) < (1 if are_numbered else 2):
        return tables
    levels = zip(*(folder.parts for folder in folders.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    labels = {label: label for table in tables for label in table.labels}
    for label, folder in folders.items():
        labels[label] = "/".join([*folder.parts[shared:], without_folder(label)])
    return [table.relabelled(labels) for table in tables]


class Combined(NamedTuple):
    rows: pa.Table
    is_conflict: np.ndarray  # where both give a value and it differs; such a row is left as it was


def combined(old: ContestTable, new: ContestTable, old_rows: np.ndarray, new_rows: np.ndarray) -> Combined:
    """Two readings of some contests as one: the old rows, with what only the new ones' flags gave."""
    ours, theirs = old.rows.take(old_rows), new.rows.take(new_rows)
    is_swapped = old.sides[0][old_rows] != new.sides[0][new_rows]
    knows_neutral = ("neutral" in old.flags, "neutral" in new.flags)
    details = ours["contest"].to_numpy(zero_copy_only=False).copy()
    is_conflict = np.full(len(ours), {old.time_kind, new.time_kind} == {"date", "order"})

    @cache
    def joined(our_text: str, their_text: str, swapped: bool) -> str | None:
        return _combined_details(json.loads(our_text), json.loads(their_text), swapped, knows_neutral)

    their_details = theirs["contest"].to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(((details != their_details) | is_swapped) & ~is_conflict):
        text = joined(details[row], their_details[row], is_swapped[row])
        is_conflict[row], details[row] = text is None, text or details[row]

    gains_time = pc.and_not(theirs["time_known"], ours["time_known"])
    is_more_precise = pc.and_(pc.or_(ours["started_at"].is_null(), gains_time).fill_null(False), ~is_conflict)
    columns = {"contest": pa.array(details, pa.string())}
    for name in ("started_at", "time_known"):
        columns[name] = pc.if_else(is_more_precise, theirs[name], ours[name])
    if "drawn" in new.flags - old.flags:
        columns["score"] = pc.if_else(is_conflict | is_swapped, ours["score"], theirs["score"])
    return Combined(with_columns(ours, **columns), is_conflict)


def _combined_details(
    ours: dict[str, Any], theirs: dict[str, Any], is_swapped: bool, knows_neutral: tuple[bool, bool]
) -> str | None:
    """Returns None if a value that both give differs."""
    if is_swapped and _OF_A_SIDE & theirs.keys():
        return None
    if knows_neutral[0] != knows_neutral[1]:
        knowing, other = (ours, theirs) if knows_neutral[0] else (theirs, ours)
        if knowing.get("home") == 0:
            other["home"] = 0
    covariates = [one.pop("covariates", {}) for one in (ours, theirs)]
    for one, other in ((ours, theirs), covariates):
        if any(one[name] != other[name] for name in one.keys() & other.keys()):
            return None
    fields = ours | theirs
    if any(covariates):
        fields["covariates"] = covariates[0] | covariates[1]
    return json.dumps({name: fields[name] for name in _FIELDS if name in fields})
