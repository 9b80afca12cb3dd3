"""Games' tags as columns of text, worked on whole or once for each distinct value, never row by row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import buffers
from whatwins.games.readings import Readings
from whatwins.games.store.records import Problem
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL

Value = TypeVar("Value")
Meaning = TypeVar("Meaning")
Columns = dict[str, pa.Array]

_UNKNOWN = ("", "?")
_QUOTED_LETTERS = 40

# No file has these tags. They carry the result that closes the move text, the words of its last comment,
# the tags that are not in TAG_NAMES, and ChessBase's `[%evp ...]` from a comment before the first move.
CLOSING_RESULT_TAG, LAST_COMMENT_TAG = "closing result", "last comment"
OTHER_TAGS_TAG, PROFILE_TAG = "other tags", "evaluation profile"
# These carry lists of int32, with an entry for each word of the main line.
CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG = "clock readings", "evaluation readings", "forms of readings"


@dataclass(frozen=True)
class Coded(Generic[Value]):
    """Row i holds `values[codes[i]]`."""

    codes: np.ndarray
    values: list[Value]

    def map(self, meaning: Callable[[Value], Meaning]) -> "Coded[Meaning]":
        return Coded(self.codes, list(map(meaning, self.values)))

    def map_with(self, other: "Coded[Any]", meaning: Callable[[Value, Any], Meaning]) -> "Coded[Meaning]":
        """As `map`, for each pair of this column's value and the other's that some row has."""
        count = len(other.values)
        pairs = pa.array(self.codes.astype(np.int64) * count + other.codes).dictionary_encode()
        column = Coded(pairs.indices.to_numpy(), pairs.dictionary.to_pylist())
        return column.map(lambda pair: meaning(self.values[pair // count], other.values[pair % count]))

    def unless(self, rows: np.ndarray, other: "Coded[Value]") -> "Coded[Value]":
        """With `other`'s values in those rows."""
        return Coded(np.where(rows, other.codes + len(self.values), self.codes), self.values + other.values)

    def otherwise(self, other: "Coded[Value]") -> "Coded[Value]":
        """With `other`'s values in the rows that have none."""
        return self.unless(~self.where(bool), other)

    def overruled_by(self: "Coded[Any]", known: pa.Array | None) -> "Coded[Any]":
        """With the `known` text in the rows that have any."""
        return self if known is None else coded(known).otherwise(self)

    def numpy(self, dtype: Any) -> np.ndarray:
        return np.array(self.values, dtype).take(self.codes, axis=0)

    def where(self, test: Callable[[Value], Any]) -> np.ndarray:
        return self.map(test).map(bool).numpy(bool)

    def equals(self, wanted: Value) -> np.ndarray:
        return self.where(lambda value: value == wanted)

    def text(self) -> pa.DictionaryArray:
        """None becomes null."""
        return pa.array(self.values, pa.string()).dictionary_encode().take(self.codes)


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
    return null_if_unknown(pc.utf8_trim_whitespace(plain(column)))


def null_if_unknown(column: pa.Array) -> pa.StringArray:
    unknown = pc.is_in(column, pa.array(_UNKNOWN))
    return pc.if_else(unknown, None, column) if unknown.true_count else column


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


@dataclass(frozen=True)
class Tags:
    """Some games' tags, the columns that their reader has `known` better, and the problems found in them.

    A tag's name may be in any letter case. One that is not given is empty in every row.
    """

    rows: int
    columns: Columns  # by name in lower case
    known: Columns
    file: str
    lines: np.ndarray  # each game's line in the file, or None for each
    problems: list[Problem] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.columns

    def only(self, rows: np.ndarray) -> "Tags":
        """The rows where `rows` is true."""
        columns = {name: column.filter(rows) for name, column in self.columns.items()}
        known = {name: column.filter(rows) for name, column in self.known.items()}
        return replace(self, rows=int(rows.sum()), columns=columns, known=known, lines=self.lines[rows])

    def coded(self, name: str) -> Coded[str]:
        return coded(self.columns[name.lower()]) if name in self else constant("", self.rows)

    def plain(self, name: str) -> pa.StringArray:
        return plain(self.columns[name.lower()]) if name in self else pa.repeat("", self.rows)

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
                numbers[unusual] = coded(column.take(unusual)).map(read_any).numpy(np.int64)
        return numbers

    def readings(self, name: str, known_name: str, scale: int) -> WrittenReadings:
        """The lists that the reader knows, times `scale`, and elsewhere those from the comments."""
        no_lists = pa.nulls(self.rows, pa.list_(pa.int32()))
        lists, known = self.columns.get(name, no_lists), self.known.get(known_name, no_lists)
        if known.null_count < len(known):
            given = pa.ListArray.from_arrays(*Readings.of(known, scale), mask=known.is_null())
            lists = pc.coalesce(given, lists)
        readings, scanned = Readings.of(lists), Readings.of(self.columns.get(FORMS_TAG, no_lists))
        if not len(scanned.values):
            return WrittenReadings(readings, scanned.values)
        has_forms = (scanned.lengths == readings.lengths) & np.asarray(known.is_null())
        forms = np.zeros_like(readings.values)
        forms[has_forms[readings.games]] = scanned.values[has_forms[scanned.games]]
        return WrittenReadings(readings, forms)

    def overruled(self, **columns: pa.Array) -> Columns:
        """These columns, with what the reader knows in the rows where it knows any."""
        for name in columns.keys() & self.known.keys():
            columns[name] = pc.coalesce(self.known[name].cast(columns[name].type), columns[name])
        return columns

    def doubt(self, rows: np.ndarray, message: str) -> None:
        """Report a problem with the games in those rows, which are kept."""
        self.problems.extend(Problem(self.file, line, message) for line in self.lines[rows].tolist())

    def complain(self, rows: np.ndarray, tag: str, fault: str, skipped: bool = False) -> None:
        """Report a tag's value in those rows."""
        if rows.any():
            values = self.plain(tag).filter(rows).to_pylist()
            for line, value in zip(self.lines[rows].tolist(), values, strict=True):
                message = f"{tag} {value[:_QUOTED_LETTERS]!r} {fault}"
                self.problems.append(Problem(self.file, line, message, skipped))
