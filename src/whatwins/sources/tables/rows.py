"""A run of a table's rows, with the line that each came from, and its columns."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.schema import column_key
from whatwins.games.store.records import Problem

_MAX_COLUMNS = 2_000
HEAD_ROWS = 200
_HEAD_CHARACTERS = 2_000

# What R, pandas, spreadsheets and databases write for an empty cell.
MISSING_MARKS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N")
_NO_VALUE = pa.array(["?", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"])

LEFT_OUT = "left out"  # the role of a column that has none

# What the first rows that can tell decide for the whole table.
Question = (
    Literal["decimal_mark", "draws_in_words", "day_first", "first_bye", "two_scores"]
    | Literal["first_walkover", "numbered_names", "outcomes_are_scores", "someone_at_home", "is_numeric"]
    | Literal["is_order", "seasons", "shows_seasons", "dates", "times_of_day", "numbers", "counts_down"]
)


class MissingColumns(DataError):
    """No row of a table has the column names that are needed."""

    has_some = False


@dataclass(frozen=True)
class Header:
    """What a reader wants of a table, by `column_key`s.

    `fits` knows the row of column names, and `needs` says so in words. `asks` gives the columns that it looks
    for, and `uses` those that may be read. Where `compares_rest` holds, the others are wanted too, to tell
    rows apart or to search them.
    """

    fits: Callable[[set[str]], bool]
    needs: str
    asks: frozenset[str]
    uses: frozenset[str]
    compares_rest: Callable[[set[str]], bool] = lambda keys: False

    def is_in(self, row: list[str]) -> bool:
        return len(row) <= _MAX_COLUMNS and self.fits({column_key(cell[:200]) for cell in row})

    def missing(self, file: str, rows: Sequence[list[str]]) -> DataError:
        likeliest = max(rows, key=lambda row: sum(bool(cell.strip()) for cell in row), default=[])
        if len(likeliest) > _MAX_COLUMNS:
            return DataError(f"{file} has over {_MAX_COLUMNS:,} columns, the limit for a table.")
        titles = ", ".join(repr(cell.strip()[:30]) for cell in likeliest[:40] if cell.strip())
        error = MissingColumns(
            f"{file} needs {self.needs}. " + (f"Its columns are {titles}." if titles else "It is empty.")
        )
        error.has_some = any(column_key(cell[:200]) in self.asks for cell in likeliest)
        return error


@dataclass(frozen=True, eq=False)
class Sheet:
    """What all runs of one table share. `decisions` see to it that a column is read one way throughout.

    `quoting_lines` are those of a text file that have a missing mark in quotes, which makes it a name.
    """

    name: str
    kind: Literal["text", "workbook", "typed"]
    decisions: dict[str, Any] = field(default_factory=dict)
    quoting_lines: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class TableColumn:
    """`values` keep the type that Parquet or a data frame gave them, and are null where empty."""

    title: str
    values: pa.Array
    rows: "Rows"

    @property
    def key(self) -> str:
        return column_key(self.title)

    @property
    def flag_to_ignore(self) -> str:
        return f"--column {shlex.quote(f'ignore={self.title}')}"

    @cached_property
    def cells(self) -> pa.Array:
        """As text."""
        try:
            return self.values.cast(pa.string())
        except pa.ArrowException:  # lists and packed bytes
            return pa.nulls(len(self.values), pa.string())

    @property
    def text(self) -> pa.Array:
        """The cells, and null where they are `marked_missing`."""
        return self.only(~self.marked_missing()).cells

    @cached_property
    def plain(self) -> pa.Array:
        """In lower case, with ordinary digits and signs."""
        text = pc.utf8_lower(pc.utf8_normalize(self.cells, "NFKC"))
        text = pc.replace_substring_regex(text, "[\u2010-\u2015\u2212]", "-")
        return pc.replace_substring(text, "\N{FRACTION SLASH}", "/")

    @cached_property
    def words(self) -> pa.Array:
        """The cells as values, not names: `plain`, and null for `n/a` and the like."""
        return pc.if_else(pc.is_in(self.plain, _NO_VALUE), None, self.plain)

    @property
    def is_number(self) -> bool:
        kind = self.values.type
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))

    @property
    def filled(self) -> np.ndarray:
        return present(self.words if pa.types.is_string(self.values.type) else self.values)

    def marked_missing(self) -> np.ndarray:
        """Where a file has R's bare NA or the like. In quotes it is text, as it is in a data frame."""
        sheet = self.rows.sheet
        if sheet.kind == "typed":
            return np.zeros(len(self.values), bool)
        marked = np.array(pc.is_in(self.cells, pa.array(MISSING_MARKS)))
        marked[marked] = [line not in sheet.quoting_lines for line in self.rows.lines[marked].tolist()]
        return marked

    def matches(self, pattern: str) -> np.ndarray:
        return matches(self.words, pattern)

    def mostly(self, pattern: str) -> bool:
        return bool(2 * self.matches(pattern).sum() > self.filled.sum())

    def only(self, wanted: np.ndarray) -> "TableColumn":
        """With the other cells emptied."""
        return replace(self, values=pc.if_else(wanted, self.values, pa.scalar(None, self.values.type)))

    def decide(self, question: Question, answer: Any) -> Any:
        return self.rows.decide(question, answer, about=self.title)

    def refuse(self, faulty: np.ndarray, why: str) -> None:
        """Raises DataError for the first faulty cell, if there is one."""
        if faulty.any():
            row = int(np.argmax(faulty))
            raise DataError(f"{self.rows.file}, line {self.rows.lines[row]}: {self._quote(row)} {why}")

    def report_unreadable(self, unread: np.ndarray, what: str) -> None:
        """Note each cell that holds something and is `unread`. If all are, it is the wrong column."""
        filled = self.filled
        faulty = unread & filled
        if faulty.sum() == filled.sum() > 1:
            self.refuse(faulty, f"is not {what}, nor is the rest of that column.")
        for row in np.flatnonzero(faulty).tolist():
            message = f"{self._quote(row)} is not {what}, and was left out"
            self.rows.problems.append(Problem(self.rows.file, int(self.rows.lines[row]), message))

    def left_out_warning(self, looks_like: str, flag: str, value: str) -> str:
        return (
            f"the column {self.title} looks like {looks_like}, and was left out. To use it, give "
            f"{flag} {shlex.quote(value)}; otherwise {self.flag_to_ignore}."
        )

    def _quote(self, row: int) -> str:
        return f"{str(self.values[row].as_py())[:60]!r} in column {self.title}"


@dataclass(frozen=True)
class Rows:
    """The first run under a row of column names has a `head`: its first few rows, with every column."""

    sheet: Sheet
    titles: list[str]
    columns: list[pa.Array]
    lines: np.ndarray
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    head: "Rows | None" = None
    _cleaned: dict[tuple[int, bool], TableColumn] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def file(self) -> str:
        return self.sheet.name

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(title) for title in self.titles]

    def column(self, *titles: str, verbatim: bool = False) -> TableColumn:
        """The first of `titles` that is there, in any spelling; else a column of nulls."""
        for title in titles:
            found = [at for at, key in enumerate(self.keys) if key == column_key(title)]
            if any(not self.columns[at].equals(self.columns[found[0]]) for at in found[1:]):
                raise DataError(f"{self.file} has two different columns named {title}. Rename one.")
            if found:
                return self.column_at(found[0], verbatim)
        return TableColumn(titles[0] if titles else "", pa.nulls(len(self), pa.string()), self)

    def column_at(self, place: int, verbatim: bool = False) -> TableColumn:
        if (place, verbatim) not in self._cleaned:
            values = _cleaned(self.columns[place], verbatim)
            self._cleaned[place, verbatim] = TableColumn(self.titles[place], values, self._twin)
        return self._cleaned[place, verbatim]

    @cached_property
    def _twin(self) -> "Rows":
        """For the columns that these keep. In a cycle with them, each run would outlive its reading."""
        return replace(self)

    def other_columns(self, titles: Iterable[str]) -> list[TableColumn]:
        """Those that have a name, and not one of these."""
        keys = {"", *map(column_key, titles)}
        return [self.column_at(place) for place, key in enumerate(self.keys) if key not in keys]

    def receipt(self, taken: Sequence[tuple[str, str]]) -> list[tuple[str, str, str]]:
        """The table, title and role of each column. `taken` has titles, in any spelling, and roles."""
        lines = []
        for title, key in zip(self.titles, self.keys, strict=True):
            if key:
                roles = dict.fromkeys(role for named, role in taken if column_key(named) == key)
                lines.append((self.file, title[:100], " and ".join(roles) or LEFT_OUT))
        return lines

    def keep(self, wanted: np.ndarray) -> "Rows":
        if wanted.all():
            return self
        return replace(self, columns=[one.filter(wanted) for one in self.columns], lines=self.lines[wanted])

    def skip(self, unwanted: np.ndarray, why: str) -> "Rows":
        self.problems.extend(Problem(self.file, line, why, True) for line in self.lines[unwanted].tolist())
        return self.keep(~unwanted)

    def without_byes(self, byes: np.ndarray) -> "Rows":
        """Unlike the rows that are skipped, they are no damage."""
        if byes.any():
            line = self.decide("first_bye", int(self.lines[byes][0]))
            self.warn(f"byes and other rows without an opponent were left out, from line {line}.")
        return self.keep(~byes)

    def decide(self, question: Question, answer: Any, about: str = "") -> Any:
        """The first answer that any run of the table gave. None stands for rows that cannot tell."""
        key = f"{question}:{about}"
        if answer is not None:
            self.sheet.decisions.setdefault(key, answer)
        return self.sheet.decisions.get(key)

    def warn(self, warning: str) -> None:
        """An import shows it once, however many runs give it."""
        self.warnings.append(f"{self.file}: {warning}")

    def as_head(self) -> "Rows":
        """The first few, with a sheet of their own, so that looking at them decides nothing."""
        columns = [_shortened(column[:HEAD_ROWS]) for column in self.columns]
        return Rows(replace(self.sheet, decisions={}), self.titles, columns, self.lines[:HEAD_ROWS])


def notice(*warnings: str) -> Rows:
    """Warnings that belong to no one table."""
    return Rows(Sheet("", "text"), [], [], np.zeros(0, np.int64), warnings=list(warnings))


def _shortened(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _shortened(values.dictionary).take(values.indices)
    if values.type in (pa.string(), pa.large_string()):
        return pc.utf8_slice_codeunits(values, 0, _HEAD_CHARACTERS)
    return pa.nulls(len(values)) if values.type in (pa.binary(), pa.large_binary()) else values


def _cleaned(values: pa.Array, verbatim: bool) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64()) if values.type == pa.float16() else values
        return pc.if_else(pc.is_nan(values), pa.scalar(None, values.type), values)
    if values.type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return values
    values = values.cast(pa.string())
    if not verbatim:
        values = pc.utf8_trim_whitespace(pc.utf8_trim(pc.utf8_normalize(values, "NFC"), "\0"))
    return pc.if_else(pc.equal(values, ""), None, values)


def present(cells: pa.Array) -> np.ndarray:
    return cells.is_valid().to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from end to end."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)
