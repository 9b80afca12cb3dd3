"""Keep a contest table's own columns for `--where`: each row's cells as a JSON object, by their titles.

Every cell is text or null. Numbers and dates are put in one spelling, from which `games/table_cells.py`
knows their type. They have no say in which rows are the same.
"""

import json
import logging
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.dates import DAY
from whatwins.games.schema import column_key
from whatwins.sources.tables import cells
from whatwins.sources.tables.rows import Rows, Sheet, TableColumn, matches, present
from whatwins.text import first_few

# In bytes. An export must be readable, and a cell of a CSV file has a limit.
_LONGEST_ROW = 50_000
_PUNCTUATION = len('"":"",')
_CODE = r"[+-]?0\d+|\d{16,}"  # As a number it would lose digits.
_WITH_A_YEAR = r"(.*\D)?\d{4}(\D.*)?"


@dataclass
class _Column:
    """`pieces` are by the row at which each starts. `size` and `longest` are bytes of JSON."""

    pieces: dict[int, pa.Array] = field(default_factory=dict)
    size: int = 0
    longest: int = 0


class KeptCells:
    """Gathers the columns of one table, and gives up the largest of them to stay within `room` bytes.

    Only the `wanted` ones are kept, if those are given; else all but the `ignored`.
    """

    def __init__(self, wanted: Collection[str] | None, ignored: Collection[str], room: int) -> None:
        self._wanted = None if wanted is None else set(map(column_key, wanted))
        self._ignored, self._room = set(map(column_key, ignored)), room
        self._columns: dict[str, _Column] = {}
        self._too_large: dict[str, None] = {}
        self._rows = 0

    def add(self, rows: Rows, length: int) -> None:
        """The first `length` of them."""
        places = {title: place for place, title in self._titles(rows)}
        for title, place in places.items():
            sizes = _sizes(rows.columns[place][:length]) + len(title.encode()) + _PUNCTUATION
            column = self._columns.setdefault(title, _Column())
            column.size += int(sizes.sum())
            column.longest = max(column.longest, int(sizes.max(initial=0)))
        self._give_up_beyond(_LONGEST_ROW, {title: one.longest for title, one in self._columns.items()})
        self._give_up_beyond(self._room, {title: one.size for title, one in self._columns.items()})
        for title in places.keys() & self._columns.keys():
            self._columns[title].pieces[self._rows] = _text(rows.column_at(places[title]))[:length]
        self._rows += length

    def _titles(self, rows: Rows) -> Iterator[tuple[int, str]]:
        """A title that comes again is numbered, as DuckDB does: Odds, Odds_1."""
        seen: set[str] = set()
        for place, given in enumerate(title.strip() for title in rows.titles):
            title, number = given, 0
            while given and title.lower() in seen:
                number += 1
                title = f"{given}_{number}"
            seen.add(title.lower())
            if self._wanted is None:
                is_kept = column_key(given) not in self._ignored
            else:
                is_kept = column_key(title) in self._wanted
            if given and is_kept and title not in self._too_large and _is_plain(rows.columns[place].type):
                yield place, title

    def _give_up_beyond(self, limit: int, sizes: dict[str, int]) -> None:
        excess = sum(sizes.values()) - limit
        for title in sorted(sizes, key=lambda title: -sizes[title]):
            if excess <= 0:
                return
            excess -= sizes[title]
            del self._columns[title]
            self._too_large[title] = None

    def as_json(self, file: str) -> pa.Array:
        if self._too_large and self._wanted is None:
            logging.getLogger("whatwins").info(
                f"{file} has columns too large to keep for --where: {first_few(list(self._too_large))}."
            )
        if not self._columns or not self._rows:
            return pa.repeat("{}", self._rows)
        fields: list[pa.Array] = []
        for title, column in self._columns.items():
            coded = _whole(column, self._rows).dictionary_encode(null_encoding="encode")
            start = f"{',' if fields else '{'}{json.dumps(title, ensure_ascii=False)}:"
            values = _as_json(_in_one_spelling(coded.dictionary))
            fields.append(pc.binary_join_element_wise(start, values, "").take(coded.indices))
        return pc.binary_join_element_wise(*fields, "}", "")


def _is_plain(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return not (pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType))


def _sizes(values: pa.Array) -> np.ndarray:
    """Without writing out a text that a Parquet file holds once for many rows."""
    if pa.types.is_dictionary(values.type):
        sizes = pa.array(_sizes(values.dictionary)).take(values.indices)
    else:
        sizes = pc.binary_length(values.cast(pa.large_string()))
    return np.asarray(sizes.fill_null(2).to_numpy(), np.int64)


def _text(column: TableColumn) -> pa.Array:
    if pa.types.is_timestamp(column.values.type):  # in UTC, and without its zone
        return column.values.cast(pa.timestamp("ms"), safe=False).cast(pa.string())
    return column.text


def _whole(column: _Column, rows: int) -> pa.Array:
    """Empty where files were joined, and one of them lacked it."""
    pieces, end = [], 0
    for start, piece in column.pieces.items():
        pieces += [pa.nulls(start - end, pa.string()), piece]
        end = start + len(piece)
    return pa.concat_arrays([*pieces, pa.nulls(rows - end, pa.string())])


def _in_one_spelling(values: pa.Array) -> pa.Array:
    """Of a column's distinct values. They stay as they are unless all are numbers, or all dates."""
    column = Rows(Sheet("", "typed"), [""], [values], np.arange(len(values))).column_at(0)
    filled = column.filled
    if not filled.any() or (filled & ~column.matches(r"(?s).*\d.*")).any() or column.matches(_CODE).any():
        return values
    with suppress(DataError):  # which says that it could be read two ways
        numbers = cells.read_numbers(column)
        if np.isfinite(numbers[filled]).all():
            is_whole = (numbers[filled] % 1 == 0).all() and np.abs(numbers[filled]).max() < 2**53
            spelled = pa.array(numbers, from_pandas=True)
            return (spelled.cast(pa.int64()) if is_whole else spelled).cast(pa.string())
        if column.matches(_WITH_A_YEAR)[filled].all() and cells.holds_dates(_first_few(column)):
            times = cells.read_times(column)
            if times.has_day[filled].all():
                are_days = (times.instants[filled] % DAY == 0).all()
                return times.timestamps().cast(pa.date32() if are_days else pa.timestamp("ms")).cast("string")
    return values


def _first_few(column: TableColumn) -> TableColumn:
    """Dates are slow to read, and ids such as 2015-339 are many."""
    return column.rows.as_head().column_at(0)


def _as_json(values: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', values, '"', "")
    if (special := matches(values, r'(?s).*["\\\x00-\x1f].*')).any():
        escaped = [json.dumps(text, ensure_ascii=False) for text in values.filter(special).to_pylist()]
        quoted = pc.replace_with_mask(quoted, pa.array(special), pa.array(escaped, pa.string()))
    return quoted.fill_null("null")


class JoinedCells(NamedTuple):
    """So many rows `gained` a column, and so many have a cell that `differs` in the two."""

    cells: pa.Array
    gained: int
    differs: int


def joined_cells(ours: pa.ChunkedArray, theirs: pa.ChunkedArray, *, theirs_stand: bool) -> JoinedCells:
    """Two readings of the same contests, with the columns of both."""
    is_new = ~present(ours.combine_chunks()) & present(theirs.combine_chunks())
    joined = pc.coalesce(ours, theirs).combine_chunks()
    is_other = np.asarray(pc.not_equal(ours, theirs).fill_null(False))
    gained, differs, texts = int((is_new & ~matches(joined, r"\{\}")).sum()), 0, []
    for old_text, new_text in zip(*(one.filter(is_other).to_pylist() for one in (ours, theirs)), strict=True):
        old, new = json.loads(old_text), json.loads(new_text)
        titles = {title.lower(): title for title in old}
        new = {titles.get(title.lower(), title): cell for title, cell in new.items()}
        gained += bool(new.keys() - old.keys())
        differs += any(old[title] != new[title] for title in old.keys() & new.keys())
        both = old | new if theirs_stand else old | new | old
        texts.append(old_text if both == old else json.dumps(both, ensure_ascii=False, separators=(",", ":")))
    if texts:
        joined = pc.replace_with_mask(joined, pa.array(is_other), pa.array(texts, pa.string()))
    return JoinedCells(joined, gained, differs)
