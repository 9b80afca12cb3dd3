"""The rows of a contest table, as rows of the one table of games."""

import hashlib
import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.schema import CONTEST, GAME_SCHEMA
from whatwins.sources.source import Batch, Problem
from whatwins.sources.tables.numbers import read_flags, read_numbers
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Column, Rows, matches, present
from whatwins.sources.tables.times import Times, read_times

_NUMBER = r"[+(-]?[\d.,' ]*\d[\d.,' ]*(e[+-]?\d+)?\)?"
_WITH_UNIT = r"[$€£] ?[\d.,]+|-?[\d.,]+ ?[\pL%°$€£]+"
_ORDINAL = r"\d+(st|nd|rd|th)"


class ContestReader:
    """Reads one table, run by run: a row's id and order depend on the rows above it."""

    def __init__(self, columns: ContestColumns, table: str) -> None:
        self._columns = columns
        self._table = table
        self._rows_read = 0
        self._seen: Counter[str] = Counter()

    def read(self, rows: Rows) -> Batch:
        rows = self._with_both_sides(rows)
        if not len(rows):
            return Batch(GAME_SCHEMA.empty_table(), problems=rows.problems)
        first, second = (_names(rows, title) for title in self._columns.sides)
        score = self._scores(rows)
        times, order = self._times(rows)
        sides = _lower(first), _lower(second)
        ids = self._ids(*sides, score, times.instants, order)
        known = {
            "white": first.cells,
            "black": second.cells,
            "started_at": times.timestamps(),
            "time_known": times.time_known,
            "score": pa.array(score, pa.float32(), from_pandas=True),
            "contest": self._details(rows, sides, order),
        }
        self._rows_read += len(rows)
        problems = sorted(rows.problems, key=lambda problem: problem.line or 0)
        return Batch(contest_table(ids, known), problems=problems, warnings=rows.warnings)

    def _with_both_sides(self, rows: Rows) -> Rows:
        named = np.all([present(rows.column(side).cells) for side in self._columns.sides], axis=0)
        for line in rows.lines[~named].tolist():
            rows.problems.append(Problem(rows.file, line, "this row does not name both sides", skipped=True))
        return rows.keep(named)

    def _scores(self, rows: Rows) -> np.ndarray:
        if not self._columns.scores:
            return np.ones(len(rows))
        first, second = (_numbers(rows.column(title)) for title in self._columns.scores)
        return (np.sign(first - second) + 1) / 2

    def _times(self, rows: Rows) -> tuple[Times, np.ndarray]:
        """Dates, or else small numbers such as a round or a year, which give only an order."""
        nothing = np.full(len(rows), np.nan)
        undated = Times(nothing, np.zeros(len(rows), bool))
        if not self._columns.time:
            return undated, nothing
        column = rows.column(self._columns.time)
        small = matches(column.words(), r"-?\d{1,4}([.,]\d+)?")
        if rows.decisions.setdefault("times are an order", small.any() and _holds_numbers(column)):
            return undated, _numbers(column)
        return read_times(column), nothing

    def _ids(self, first: list[str], second: list[str], *values: np.ndarray) -> list[str]:
        """Identical rows are separate contests. Without dates, so are those of differently named tables."""
        ids = []
        for *sides, score, instant, order in zip(first, second, *(v.tolist() for v in values), strict=True):
            row = json.dumps([sides, score, instant, order, self._table if np.isnan(instant) else None])
            self._seen[row] += 1
            ids.append(hashlib.blake2b(f"{row}{self._seen[row]}".encode(), digest_size=8).hexdigest())
        return ids

    def _details(self, rows: Rows, sides: tuple[np.ndarray, ...], order: np.ndarray) -> list[str]:
        """What the column `contest` holds; docs/contests.md gives its fields."""
        columns = self._columns
        fields: dict[str, Any] = {
            "table": [self._table] * len(rows),
            "row": range(self._rows_read + 1, self._rows_read + len(rows) + 1),
        }
        if not np.isnan(order).all():
            fields["order"] = _with_nones(order)
        if columns.home:
            fields["home"] = self._home(rows, columns.home, sides).tolist()
        if columns.ratings:
            fields["ratings"] = zip(
                *(_with_nones(_numbers(rows.column(t))) for t in columns.ratings), strict=True
            )
        if columns.covariates:
            names = [",".join(titles) for titles in columns.covariates]
            values = [zip(*self._covariate(rows, titles), strict=True) for titles in columns.covariates]
            fields["covariates"] = [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]
        return [json.dumps(dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)]

    def _home(self, rows: Rows, title: str, sides: tuple[np.ndarray, ...]) -> np.ndarray:
        """1 where the first side is at home, -1 where the second is, else 0."""
        column = _names(rows, title)
        first, second = np.equal(_lower(column), sides)
        home = first.astype(int) - second
        filled = present(column.words())
        if not rows.decisions.setdefault("someone is at home", home.any()) and filled.any():
            raise column.refusal(
                filled, "is neither side. --home takes a column that names the side at home."
            )
        if (filled & (home == 0) & ~first).any():
            rows.warn_once(
                f"{rows.file}: where {column.title} names neither side, the ground counts as neutral."
            )
        if self._columns.neutral:
            home[np.asarray(read_flags(rows.column(self._columns.neutral)).fill_null(False))] = 0
        return home

    def _covariate(self, rows: Rows, titles: tuple[str, ...]) -> list[list[Any]]:
        """Numbers, or else the names of kinds."""
        columns = [rows.column(title) for title in titles]
        needs_sign = len(titles) == 1 and not self._columns.scores and not self._rows_read
        if not rows.decisions.setdefault(f"{titles} hold numbers", all(map(_holds_numbers, columns))):
            measured = matches(columns[0].words(), _WITH_UNIT) & ~matches(columns[0].words(), _ORDINAL)
            if 2 * measured.sum() > present(columns[0].words()).sum():
                raise columns[0].refusal(measured, "has a unit. A number must stand alone in its cell.")
            if needs_sign:
                raise _favours_no_side(columns[0])
            return [column.words().to_pylist() for column in columns]
        values = [_numbers(column) for column in columns]
        if needs_sign and (values[0] < 0).any() != (values[0] > 0).any():
            raise _favours_no_side(columns[0])
        return [_with_nones(numbers) for numbers in values]


def contest_table(ids: list[str], known: dict[str, Any]) -> pa.Table:
    """In `GAME_SCHEMA`. An id is 16 hexadecimal digits."""
    known = known | {
        "key": np.array([int(id_, 16) | 1 << 63 for id_ in ids], np.uint64).view(np.int64),
        "site": ["other"] * len(ids),
        "game_id": ids,
        "variant": [CONTEST] * len(ids),
    }
    columns = [known.get(field.name, pa.nulls(len(ids), field.type)) for field in GAME_SCHEMA]
    return pa.table(columns, schema=GAME_SCHEMA)


def _favours_no_side(column: Column) -> DataError:
    return column.refusal(
        present(column.words()),
        "cannot say which side it favours. With --winner and --loser a covariate is a pair of columns, "
        "the winner's and the loser's, or their difference.",
    )


def _names(rows: Rows, title: str) -> Column:
    """Data frames save a column of numeric ids as `3.0` once it has an empty cell."""
    column = rows.column(title)
    as_decimals = matches(column.cells, r"\d+[.,]0+") | ~present(column.cells)
    if not rows.decisions.setdefault(f"{column.title} holds whole numbers", as_decimals.all()):
        return column
    return replace(column, cells=pc.replace_substring_regex(column.cells, r"^(\d+)[.,]0+$", r"\1"))


def _lower(column: Column) -> Any:
    return pc.utf8_lower(column.cells).to_numpy(zero_copy_only=False)


def _holds_numbers(column: Column) -> bool:
    words = column.words()
    is_number = matches(words, _NUMBER) & ~matches(words, r"\d+\.\d\d?\.\d+\.?")
    return bool(2 * is_number.sum() >= present(words).sum())


def _numbers(column: Column) -> np.ndarray:
    numbers = read_numbers(column)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    column.report_unreadable(np.isnan(numbers), "a number")
    return numbers


def _with_nones(numbers: np.ndarray) -> list[float | None]:
    return pa.array(numbers, from_pandas=True).to_pylist()
