"""A whole table of contests, just read or in a store, and the hashes by which two are compared."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import CONTEST, conformed
from whatwins.games.store.manifest import Store
from whatwins.games.store.records import SourceRecord

COLUMNS = ["white", "black", "started_at", "time_known", "score", "contest"]
# A contest's id is its table's, and then its row in seven hexadecimal digits.
_TABLE_DIGITS = 9
_PLACE_IN_DETAILS = r'^\{"table": (?P<label>"(?:[^"\\]|\\.)*"), "row": (?P<row>\d+)(?:, )?'


@dataclass(frozen=True, eq=False)
class ContestTable:
    """`rows` have `COLUMNS`, with the label and row number left out of `contest`; stored ones have a `key`.

    Tables are played in the order of their `label`s where no time says otherwise. The `record` is None for
    rows that came from an export or a store of format 1. Its `table` holds the id and the label, and:
    `path`, where the file was; `flags`, the columns that were named; `head`, a hash of the first rows, with
    every column.
    """

    rows: pa.Table
    label: str
    id: str = ""
    record: SourceRecord | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return self.record.name if self.record else self.label

    @property
    def is_stored(self) -> bool:
        return "key" in self.rows.column_names

    def noted(self, what: str) -> Any:
        return self.record.table.get(what) if self.record and self.record.table else None

    @cached_property
    def fields(self) -> set[str]:
        return flags_shown(self.rows["contest"][0].as_py(), self.is_dated) if len(self) else set()

    @cached_property
    def is_dated(self) -> bool:
        return self.rows["started_at"].null_count < len(self)

    @cached_property
    def instants(self) -> np.ndarray:
        return self.rows["started_at"].cast(pa.int64()).cast(pa.float64()).to_numpy()

    @cached_property
    def sides(self) -> tuple[np.ndarray, ...]:
        return tuple(_hashed(pc.utf8_lower(self.rows[side])) for side in ("white", "black"))

    @property
    def pairs(self) -> np.ndarray:
        """Who met, whichever is named first."""
        return self.sides[0] + self.sides[1]

    @cached_property
    def times(self) -> np.ndarray:
        order = pc.extract_regex(self.rows["contest"], r'^\{"order": (?P<order>[^,}]+)')
        return mixed(_hashed(self.rows["started_at"]), _hashed(pc.struct_field(order, "order")))

    @cached_property
    def results(self) -> np.ndarray:
        return mixed(*self.sides, _hashed(self.rows["score"]))

    @cached_property
    def contests(self) -> np.ndarray:
        """Who met, when, and who won."""
        return mixed(self.results, self.times)

    @cached_property
    def whole_rows(self) -> np.ndarray:
        return mixed(self.contests, _hashed(self.rows["contest"]))

    @cached_property
    def digest(self) -> str:
        return _digest(self.whole_rows.tobytes())

    @cached_property
    def digest_in_any_order(self) -> str:
        return _digest(np.sort(self.whole_rows).tobytes())

    def without(self, removed: np.ndarray) -> "ContestTable":
        record = self.record and replace(self.record, games=len(self) - int(removed.sum()))
        return replace(self, rows=self.rows.filter(~removed), record=record)

    def placed(self, label: str, taken_ids: set[str]) -> "ContestTable":
        """With a label and an id. The same table has the same id in every store."""
        id_ = self.digest
        while id_ in taken_ids:
            id_ = _digest(id_.encode())
        rows = self.rows.append_column("row", pa.array(1 + np.arange(len(self))))
        assert self.record
        noted = (self.record.table or {}) | {"id": id_, "label": label}
        return ContestTable(rows, label, id_, replace(self.record, table=noted))

    def as_games(self) -> pa.Table:
        numbers = self.rows["row"]
        ids = [f"{self.id}{number:07x}" for number in numbers.to_numpy()]
        rest = pc.replace_substring_regex(self.rows["contest"], r'^\{"', ', "')
        rest = pc.if_else(pc.equal(rest, "{}"), "}", rest)
        start = f'{{"table": {json.dumps(self.label)}, "row": '
        details = pc.binary_join_element_wise(start, numbers.cast(pa.string()), rest, "")
        return as_games(ids, {name: self.rows[name] for name in COLUMNS} | {"contest": details})


def stored_tables(store: Store) -> Iterator[ContestTable]:
    records = {record.table["id"]: record for record in store.sources if record.table}
    parts = [part.read(["key", "game_id", *COLUMNS]) for part in store.parts if part.variant == CONTEST]
    rows = pa.concat_tables(parts or [conformed(pa.table({})).select(["key", "game_id", *COLUMNS])])
    place = pc.extract_regex(rows["contest"], _PLACE_IN_DETAILS)
    labels, numbers = pc.struct_field(place, "label"), pc.struct_field(place, "row").cast(pa.int64())
    ids = pc.utf8_slice_codeunits(rows["game_id"], 0, _TABLE_DIGITS)
    is_numbered = pc.equal(pc.bit_wise_and(rows["key"], 0xFFFFFFF), numbers)  # unlike format 1's ids
    places = pa.table({"id": pc.if_else(is_numbered, ids, ""), "label": labels, "row": numbers}).to_pandas()
    details = pc.replace_substring_regex(rows["contest"], _PLACE_IN_DETAILS, "{")
    rows = rows.select(["key", *COLUMNS[:-1]]).append_column("contest", details).combine_chunks()
    for (id_, label), group in places.sort_values("row").groupby(["id", "label"]):
        yield ContestTable(rows.take(group.index.to_numpy()), json.loads(label), id_, records.pop(id_, None))
    for id_, record in records.items():  # whose rows were all lost
        yield ContestTable(rows.slice(0, 0), (record.table or {})["label"], id_, record)


def as_games(ids: list[str], known: dict[str, Any]) -> pa.Table:
    """In `GAME_SCHEMA`. An id is 16 hexadecimal digits."""
    keys = np.array([int(id_, 16) | 1 << 63 for id_ in ids], np.uint64).view(np.int64)
    same = {"site": pa.repeat("other", len(ids)), "variant": pa.repeat(CONTEST, len(ids))}
    return conformed(pa.table(known | same | {"key": keys, "game_id": ids}))


def flags_shown(details: str, is_dated: bool) -> set[str]:
    """The flags that a stored contest shows itself to have been read with."""
    fields = json.loads(details)
    flags = {f"--{name}" for name in ("home", "ratings") if name in fields}
    flags |= {f"--covariate {name}" for name in fields.get("covariates", ())}
    return flags | {"--time"} if is_dated or "order" in fields else flags


def mixed(*hashes: np.ndarray) -> np.ndarray:
    total = np.zeros(len(hashes[0]), np.uint64)
    for one in hashes:
        total = pd.util.hash_array(total * np.uint64(31) + one)
    return total


def _hashed(values: pa.ChunkedArray) -> np.ndarray:
    coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    texts = coded.dictionary.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False)
    return pd.util.hash_array(texts, categorize=False)[coded.indices.to_numpy()]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_TABLE_DIGITS]
