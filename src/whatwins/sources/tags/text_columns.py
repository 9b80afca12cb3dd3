"""Columns of text, worked on whole or once for each distinct value, never row by row."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import buffers
from whatwins.games.readings import Readings
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL

Value = TypeVar("Value")
Meaning = TypeVar("Meaning")

_UNKNOWN = ("", "?")

# No file has these tags. They carry lists of int32, with an entry for each word of the main line.
CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG = "clock readings", "evaluation readings", "forms of readings"
# Called with the games whose readings are left out, and why.
Doubt = Callable[[np.ndarray, str], None]


@dataclass(frozen=True)
class Coded(Generic[Value]):
    """Row i holds `values[codes[i]]`."""

    codes: np.ndarray
    values: list[Value]

    def map(self, meaning: Callable[[Value], Meaning]) -> "Coded[Meaning]":
        return Coded(self.codes, [meaning(value) for value in self.values])

    def compact(self) -> "Coded[Value]":
        """With no value twice."""
        places: dict[Hashable, int] = {}
        recoded = np.array([places.setdefault(value, len(places)) for value in self.values], np.int32)
        return self if len(places) == len(self.values) else Coded(recoded.take(self.codes), list(places))  # type: ignore[arg-type]

    def paired(self, other: "Coded[Meaning]") -> "Coded[tuple[Value, Meaning]]":
        """For columns of few values."""
        left, right = self.compact(), other.compact()
        pairs = [(first, second) for first in left.values for second in right.values]
        return Coded(left.codes * len(right.values) + right.codes, pairs)

    def unless(self, rows: np.ndarray, other: "Coded[Value]") -> "Coded[Value]":
        """With `other`'s values in those rows."""
        return Coded(np.where(rows, other.codes + len(self.values), self.codes), self.values + other.values)

    def overruled_by(self, known: pa.Array | None) -> "Coded[Any]":
        """With the `known` text in the rows that have any."""
        if known is None:
            return self
        given: Coded[Any] = coded(known).map(lambda text: text or None)
        return self.unless(given.where(bool), given)

    def numpy(self, dtype: Any) -> np.ndarray:
        return np.array(self.values, dtype).take(self.codes, axis=0)

    def where(self, test: Callable[[Value], Any]) -> np.ndarray:
        return self.map(lambda value: bool(test(value))).numpy(bool)

    def text(self) -> pa.DictionaryArray:
        """None becomes null."""
        column = self.compact()
        known = [value for value in column.values if value is not None]
        codes, missing = column.codes.astype(np.int32, copy=False), None
        if len(known) < len(column.values):
            place = column.values.index(None)  # type: ignore[arg-type]
            codes, missing = codes - (codes > place), codes == place
        return pa.DictionaryArray.from_arrays(codes, pa.array(known, pa.string()), missing, safe=False)


def constant(value: Value, rows: int) -> Coded[Value]:
    return Coded(np.zeros(rows, np.int32), [value])


def coded(column: pa.Array) -> Coded[str]:
    """Trimmed, with '' for null and for PGN's question mark."""
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    texts = [(text or "").strip() for text in encoded.dictionary.to_pylist()]
    codes = encoded.indices.cast(pa.int32())
    if codes.null_count:
        codes, texts = codes.fill_null(len(texts)), [*texts, ""]
    return Coded(codes.to_numpy(), ["" if text in _UNKNOWN else text for text in texts])


def plain(column: pa.Array) -> pa.StringArray:
    """With '' for null."""
    column = column.cast(pa.string())
    return column.fill_null("") if column.null_count else column


def known_text(column: pa.Array) -> pa.StringArray:
    """Trimmed, and null where unknown."""
    column = pc.utf8_trim_whitespace(plain(column))
    unknown = (
        pc.is_in(column, pa.array(_UNKNOWN)) if pc.min(pc.binary_length(column)).as_py() in (0, 1) else None
    )
    return column if unknown is None else pc.if_else(unknown, None, column)


class Tags:
    """Some games' tags by name, in any letter case. A tag that is not given is empty in every row."""

    def __init__(self, columns: Mapping[str, pa.Array | pa.ChunkedArray], rows: int) -> None:
        self.rows = rows
        self._columns = {name.lower(): whole(column) for name, column in columns.items()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._columns

    def only(self, rows: np.ndarray) -> "Tags":
        """The rows where `rows` is true."""
        if rows.all():
            return self
        return Tags({name: column.filter(rows) for name, column in self._columns.items()}, int(rows.sum()))

    def coded(self, name: str) -> Coded[str]:
        return coded(self._columns[name.lower()]) if name in self else constant("", self.rows)

    def plain(self, name: str) -> pa.StringArray:
        return plain(self._columns[name.lower()]) if name in self else pa.repeat("", self.rows)

    def lists(self, name: str) -> pa.ListArray:
        return self._columns[name.lower()] if name in self else pa.nulls(self.rows, pa.list_(pa.int32()))

    def numbers(
        self, name: str, read_usual: Callable[..., None], read_any: Callable[[str], int]
    ) -> np.ndarray:
        """A kernel reads the usual spelling, and `read_any` the rest. Both may give EMPTY or UNUSUAL."""
        numbers = np.full(self.rows, EMPTY)
        if name in self:
            column = self.plain(name)
            read_usual(*buffers(column), numbers)
            unusual = np.flatnonzero(numbers == UNUSUAL)
            if len(unusual):
                rest = coded(column.take(unusual))
                numbers[unusual] = rest.map(lambda text: read_any(text) if text else EMPTY).numpy(np.int64)
        return numbers


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


class WrittenReadings(NamedTuple):
    """Clocks or evaluations as a source wrote them, before the rest of the game has told what they mean.

    `forms` has the scanner's bits of FORM for each reading. It is empty if all are plain.
    """

    readings: Readings
    forms: np.ndarray

    def has(self, form: int) -> bool:
        return bool((self.forms & form).any())

    def where(self, form: int) -> np.ndarray:
        """Which readings have that form."""
        return self.forms & form != 0 if len(self.forms) else np.zeros(len(self.readings.values), bool)


def written_readings(tags: Tags, name: str, known: pa.Array | None, scale: int) -> WrittenReadings:
    """The `known` lists, and elsewhere those from the comments."""
    lists, is_known = tags.lists(name), np.zeros(tags.rows, bool)
    if known is not None and known.null_count < len(known):
        given = pa.ListArray.from_arrays(*Readings.of(known, scale), mask=known.is_null())
        lists, is_known = pc.coalesce(given, lists), np.asarray(known.is_valid())
    readings, scanned = Readings.of(lists), Readings.of(tags.lists(FORMS_TAG))
    if not len(scanned.values):
        return WrittenReadings(readings, scanned.values)
    has_forms = (scanned.lengths == readings.lengths) & ~is_known
    forms = np.zeros_like(readings.values)
    forms[has_forms[readings.games]] = scanned.values[has_forms[scanned.games]]
    return WrittenReadings(readings, forms)
