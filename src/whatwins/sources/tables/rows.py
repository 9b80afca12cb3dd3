"""A run of a table's rows, as text, with the line that each came from."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.sources.source import Problem

_NO_VALUE = pa.array(["?", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"])  # noqa: RUF001


def column_key(title: str) -> str:
    """What `WhiteElo`, `white_elo` and `White Elo` have in common."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).casefold())


@dataclass(frozen=True)
class Column:
    """`cells` are text, and null where empty."""

    title: str
    cells: pa.Array
    rows: "Rows"

    def words(self) -> pa.Array:
        """The cells as values, not names: in plain lower case, and null for `n/a` and the like."""
        words = pc.utf8_lower(pc.utf8_normalize(self.cells, "NFKC"))
        words = pc.replace_substring_regex(words, "[\u2010-\u2015\u2212]", "-")
        words = pc.replace_substring(words, "\N{FRACTION SLASH}", "/")
        return pc.if_else(pc.is_in(words, _NO_VALUE), None, words)

    def only(self, wanted: np.ndarray) -> "Column":
        """With the other cells emptied."""
        return replace(self, cells=pc.if_else(wanted, self.cells, None))

    def refusal(self, faulty: np.ndarray, why: str) -> DataError:
        """An error that names the first faulty cell."""
        row = int(np.argmax(faulty))
        return DataError(f"{self.rows.file}, line {self.rows.lines[row]}: {self._quote(row)} {why}")

    def report_unreadable(self, unread: np.ndarray, what: str) -> None:
        """Note each cell that holds something and is `unread`. If all are, it is the wrong column."""
        filled = present(self.words())
        faulty = unread & filled
        if faulty.sum() == filled.sum() > 1:
            raise self.refusal(faulty, f"is not {what}, nor is the rest of that column.")
        for row in np.flatnonzero(faulty).tolist():
            message = f"{self._quote(row)} is not {what}, and was left out"
            self.rows.problems.append(Problem(self.rows.file, self.rows.line(row), message))

    def _quote(self, row: int) -> str:
        return f"{self.cells[row].as_py()[:60]!r} in column {self.title}"


@dataclass(frozen=True)
class Rows:
    """`decisions` is shared by all runs of one table, so that a column is read one way throughout.

    A table `is_typed` when it comes from Parquet, where no text needs guarding from a spreadsheet.
    """

    file: str
    titles: list[str]
    cells: list[pa.Array]
    lines: np.ndarray
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    decisions: dict[str, object] = field(default_factory=dict)
    is_typed: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def keys(self) -> list[str]:
        return [column_key(title) for title in self.titles]

    def line(self, row: int) -> int:
        return int(self.lines[row])

    def column(self, *titles: str, verbatim: bool = False) -> Column:
        """The first of `titles` that is there, in any spelling; else a column of nulls."""
        keys = self.keys
        for title in titles:
            found = [at for at, key in enumerate(keys) if key == column_key(title)]
            if any(not self.cells[at].equals(self.cells[found[0]]) for at in found[1:]):
                raise DataError(f"{self.file} has two different columns named {title}. Rename one.")
            if found:
                cells = self.cells[found[0]]
                if not verbatim:
                    cells = pc.utf8_trim_whitespace(pc.utf8_trim(pc.utf8_normalize(cells, "NFC"), "\0"))
                return Column(self.titles[found[0]], pc.if_else(pc.equal(cells, ""), None, cells), self)
        return Column(titles[0], pa.nulls(len(self), pa.string()), self)

    def keep(self, wanted: np.ndarray) -> "Rows":
        return replace(self, cells=[cells.filter(wanted) for cells in self.cells], lines=self.lines[wanted])

    def warn_once(self, warning: str) -> None:
        if warning not in self.decisions:
            self.decisions[warning] = True
            self.warnings.append(warning)


def present(cells: pa.Array) -> np.ndarray:
    return cells.is_valid().to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from end to end."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)
