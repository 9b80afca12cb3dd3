"""Who took part in each contest, and who won."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.cells import DRAW_WORDS, finite_numbers, number_text, read_draws
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Rows, TableColumn, column_key, matches, present

_NO_RESULT = r"nc|no ?contest|no ?result|abandoned|cancell?ed|postponed|void|\*"
_SCORES = {
    1.0: r"1([.,]0*)?|true|1 ?[-:] ?0",
    0.5: r"0?[.,]50*|1/2( ?[-:] ?1/2)?",
    0.0: r"0([.,]0*)?|false|0 ?[-:] ?1",
}
# More unknown outcomes than this are a label, not slips of typing, and leaving them out would bias the rest.
_SLIPS = 0.01


def names(rows: Rows, title: str) -> TableColumn:
    """Data frames save a column of numeric ids as `3.0` once it has an empty cell."""
    column = rows.column(title)
    column = replace(column, values=column.only(~column.marked_missing()).cells)
    as_decimals = matches(column.cells, r"\d+[.,]0+") | ~present(column.cells)
    if not rows.decisions.setdefault(f"{column.title} holds whole numbers", as_decimals.all()):
        return column
    return replace(column, values=pc.replace_substring_regex(column.cells, r"^(\d+)[.,]0+$", r"\1"))


def lower(column: TableColumn) -> Any:
    return pc.utf8_lower(column.cells).to_numpy(zero_copy_only=False)


def scores(rows: Rows, columns: ContestColumns) -> np.ndarray:
    """The first side's: 1, 0.5 or 0, and NaN where there was no result."""
    if columns.scores:
        first, second = (finite_numbers(rows.column(title)) for title in columns.scores)
        return (np.sign(first - second) + 1) / 2
    score = _outcomes(rows, columns, columns.outcome) if columns.outcome else np.ones(len(rows))
    if columns.drawn:
        column = rows.column(columns.drawn)
        drawn = read_draws(column)
        score = np.where(
            drawn.fill_null(False), 0.5, np.where(column.filled & ~present(drawn), np.nan, score)
        )
    return score


def _outcomes(rows: Rows, columns: ContestColumns, title: str) -> np.ndarray:
    column = names(rows, title)
    if columns.labels:
        labels = zip(columns.labels, (1, 0, *[0.5] * len(columns.labels)), strict=False)
        score = _first_known(
            *(np.where(lower(column) == label.lower(), value, np.nan) for label, value in labels)
        )
    else:
        score = _unlabelled(column, columns.sides)
    score = _first_known(score, np.where(matches(column.words, DRAW_WORDS), 0.5, np.nan))
    unknown = np.isnan(score) & column.filled & ~matches(column.words, _NO_RESULT)
    if unknown.sum() > _SLIPS * len(rows):
        example = ",".join(columns.labels or ("FIRST", "SECOND"))
        raise column.refusal(
            unknown,
            f"names neither side. Give the labels of the first side, the second and any draws, as in "
            f"--outcome {column.title}:{example},DRAW. An empty cell means no result.",
        )
    column.report_unreadable(unknown, "an outcome")
    return score


def _unlabelled(column: TableColumn, sides: tuple[str, ...]) -> np.ndarray:
    """Contestants may be numbered, so the column as a whole says whether 1 is a name or a score."""
    rows, keys = column.rows, _keys(column)
    first, second = (lower(column) == lower(names(rows, title)) for title in sides)
    by_name = np.select(
        [first, second, *(keys == column_key(title) for title in sides)], [1, 0, 1, 0], np.nan
    )
    text = number_text(column)
    by_number = np.select([matches(text, pattern) for pattern in _SCORES.values()], list(_SCORES), np.nan)
    named, numbered = ~np.isnan(by_name), ~np.isnan(by_number)
    if (named & numbered & (by_name != by_number)).any() and (named == (numbered & (by_number != 0.5))).all():
        raise column.refusal(
            named & (by_name != by_number),
            f"could be a contestant or a score. For scores give --outcome {column.title}:1,0,0.5; "
            "else rename the contestants.",
        )
    if (named | numbered).any():
        rows.decisions.setdefault(
            "outcomes are scores", (numbered & (by_number != 0.5)).sum() >= max(named.sum(), 1)
        )
    if rows.decisions.get("outcomes are scores"):
        return _first_known(by_number, by_name)
    return _first_known(by_name, np.where(by_number == 0.5, 0.5, np.nan))


def _keys(column: TableColumn) -> np.ndarray:
    coded = column.cells.fill_null("").dictionary_encode()
    return np.array([column_key(text) or None for text in coded.dictionary.to_pylist()], object)[
        coded.indices
    ]


def _first_known(*scores: np.ndarray) -> np.ndarray:
    known = pc.coalesce(*(pa.array(score, pa.float64(), from_pandas=True) for score in scores))
    return known.to_numpy(zero_copy_only=False)
