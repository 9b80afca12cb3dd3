"""The rows of a contest table, as contests."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import GAME_SCHEMA
from whatwins.sources.byes import byes_in_contests
from whatwins.sources.tables.cells import DRAW_WORDS, finite_numbers, holds_numbers, read_flags
from whatwins.sources.tables.contests.order import When, read_when
from whatwins.sources.tables.contests.outcomes import lower, names, scores, walkovers
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Header, Rows, TableColumn, column_key, matches, present
from whatwins.sources.tables.times import holds_dates, holds_times_of_day

LARGEST_VALUE = 1e15
_WITH_UNIT = r"[$€£] ?[\d.,]+|-?[\d.,]+ ?[\pL%°$€£]+"
_ORDINAL = r"\d+(st|nd|rd|th)"
_ORDER_KEYS = "round|week|matchday|order|seq|sequence|(match|game|bout|fight)(num|number|no)"


def header(columns: ContestColumns) -> Header:
    titles = list(dict.fromkeys(title for title, _ in columns.roles))
    wanted = set(map(column_key, titles))
    # One column may be called "Date, time".
    joined = {column_key(title) for title, _ in _with_time_joined(columns).roles}
    needs = f"the columns {', '.join(map(repr, titles))}"
    # Any other column may mark a walkover.
    asked = frozenset(wanted | joined)
    return Header(lambda keys: wanted <= keys or joined <= keys, needs, asked, asked, lambda keys: True)


def as_titled(columns: ContestColumns, head: Rows) -> ContestColumns:
    return columns if set(map(column_key, columns.time)) <= set(head.keys) else _with_time_joined(columns)


def _with_time_joined(columns: ContestColumns) -> ContestColumns:
    return replace(columns, time=(", ".join(columns.time),)) if columns.time else columns


def contests_in(rows: Rows, columns: ContestColumns, ignored: list[str]) -> pa.Table:
    """Some columns of `GAME_SCHEMA`. docs/contests.md gives the fields of `contest`."""
    rows = _with_both_sides(rows, columns)
    score = np.full(len(rows), np.nan)
    if (played := ~walkovers(rows, columns, ignored)).any():
        score[played] = scores(rows.keep(played), columns)
    byes = byes_in_contests([rows.column(title) for title in columns.sides], score)
    rows, score = rows.without_byes(byes), score[~byes]
    if not len(rows):
        return GAME_SCHEMA.empty_table()
    first, second = (names(rows, title) for title in columns.sides)
    when = read_when(rows, columns)
    return pa.table(
        {
            "site": pa.repeat("other", len(rows)),
            "white": first.cells,
            "black": second.cells,
            "started_at": when.times.timestamps(),
            "time_known": when.times.time_known,
            "score": pa.array(score, pa.float32(), from_pandas=True),
            "contest": _details(rows, columns, (lower(first), lower(second)), when),
        }
    )


def _with_both_sides(rows: Rows, columns: ContestColumns) -> Rows:
    for column in map(rows.column, columns.sides):
        if (marked := column.marked_missing()).any():
            mark = column.cells[int(np.argmax(marked))]
            mend = "put it in quotes" if rows.sheet.kind == "text" else "rename it"
            rows.warn(f"{mark} in column {column.title} was taken as missing. If it is a name, {mend}.")
    named = np.all([present(names(rows, title).cells) for title in columns.sides], axis=0)
    return rows.skip(~named, "this row does not name both sides")


def _details(rows: Rows, columns: ContestColumns, sides: tuple[np.ndarray, ...], when: When) -> list[str]:
    fields: dict[str, Any] = {}
    if not np.isnan(when.order).all():
        fields["order"] = _with_nones(when.order)
    if when.ties:
        fields["ties"] = zip(*map(_with_nones, when.ties), strict=True)
    if columns.home:
        fields["home"] = _home(names(rows, columns.home), columns.neutral, sides).tolist()
    if columns.ratings:
        ratings = (_with_nones(_modest_numbers(rows.column(title))) for title in columns.ratings)
        fields["ratings"] = zip(*ratings, strict=True)
    if columns.covariates:
        terms = [",".join(titles) for titles in columns.covariates]
        values = [zip(*_covariate(rows, titles, columns), strict=True) for titles in columns.covariates]
        fields["covariates"] = [dict(zip(terms, row, strict=True)) for row in zip(*values, strict=True)]
    if not fields:
        return ["{}"] * len(rows)
    return [json.dumps(dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)]


def _home(column: TableColumn, neutral: str | None, sides: tuple[np.ndarray, ...]) -> np.ndarray:
    """1 where the first side is at home, -1 where the second is, else 0."""
    rows = column.rows
    first, second = np.equal(lower(column), sides)
    home = first.astype(int) - second
    if not rows.decide("someone_at_home", home.any()):
        column.refuse(column.filled, "is neither side. --home takes a column that names the side at home.")
    if (column.filled & (home == 0) & ~first).any():
        rows.warn(f"where {column.title} names neither side, the ground counts as neutral.")
    if neutral:
        home[np.asarray(read_flags(rows.column(neutral)).fill_null(False))] = 0
    return home


def _covariate(rows: Rows, titles: tuple[str, ...], named: ContestColumns) -> list[list[Any]]:
    """Numbers, or else the names of kinds."""
    columns = [rows.column(title) for title in titles]
    term = ",".join(titles)
    needs_sign = len(titles) == 1 and named.has_winner_first and rows.decide("is_numeric", None, term) is None
    is_numeric = None
    if any(present(_kinds(column)).any() for column in columns):
        is_numeric = all(map(holds_numbers, columns)) and any(column.filled.any() for column in columns)
    if rows.decide("is_numeric", is_numeric, term) is False:
        measured = columns[0].matches(_WITH_UNIT) & ~columns[0].matches(_ORDINAL)
        if 2 * measured.sum() > columns[0].filled.sum():
            columns[0].refuse(measured, "has a unit. A number must stand alone in its cell.")
        if needs_sign:
            _refuse_without_side(columns[0])
        return [_kinds(column).to_pylist() for column in columns]
    values = [_modest_numbers(column) for column in columns]
    if needs_sign and (values[0] < 0).any() != (values[0] > 0).any():
        _refuse_without_side(columns[0])
    for column in columns:
        if not column.is_number and matches(column.plain, "none").any():
            rows.warn(f"none in column {column.title} was taken as missing. If it means 0, write that.")
    return [_with_nones(numbers) for numbers in values]


def _kinds(column: TableColumn) -> pa.Array:
    """Unlike R's NA, "none" is a kind."""
    return pc.if_else(column.marked_missing() | matches(column.plain, r"\?|--?|n/a"), None, column.plain)


def _refuse_without_side(column: TableColumn) -> None:
    column.refuse(
        present(_kinds(column)),
        "cannot say which side it favours. With --winner and --loser a covariate is a pair of columns, "
        "the winner's and the loser's, or their difference.",
    )


def _modest_numbers(column: TableColumn) -> np.ndarray:
    numbers = finite_numbers(column)
    why = f"is beyond {LARGEST_VALUE:g}, the limit for a rating or a covariate."
    column.refuse(np.abs(numbers) > LARGEST_VALUE, f"{why} Empty the cell, or use a larger unit.")
    return numbers


def _with_nones(numbers: np.ndarray) -> list[float | None]:
    return pa.array(numbers, from_pandas=True).to_pylist()


def warn_of_left_out(rows: Rows, head: Rows, columns: ContestColumns, ignored: list[str]) -> None:
    times = [head.column(title) for title in columns.time]
    has_ties = len(times) == 1 and len(times[0].cells.unique()) < len(head)
    for column in head.other_columns([*dict(columns.roles), *ignored]):
        key, title = column.key, column.title
        later = ",".join([*(time.title for time in times), title])
        if columns.has_winner_first and not columns.drawn and _marks_draws(column):
            rows.warn(column.left_out_warning("a mark of draws", "--drawn", title))
        elif columns.home and not columns.neutral and "neutral" in key:
            rows.warn(column.left_out_warning("a mark of neutral ground", "--neutral", title))
        elif re.search("birth|born|dob|dur|length|minutes|elapsed|end|finish|last", key):
            continue
        elif not times and (
            holds_dates(column) or re.fullmatch(f".*date|time(stamp)?|year|season|{_ORDER_KEYS}", key)
        ):
            if not holds_times_of_day(column) or holds_dates(column):
                rows.warn(column.left_out_warning("the order of play", "--time", title))
        elif has_ties and (holds_times_of_day(column) or re.fullmatch(_ORDER_KEYS, key)):
            rows.warn(column.left_out_warning("the order of play within a time", "--time", later))


def _marks_draws(column: TableColumn) -> bool:
    key = column.key
    if re.fullmatch("(is|was)?(draw|drawn|drew|tie|tied|undecided)", key):
        return True
    return bool(column.matches(DRAW_WORDS if key in ("result", "outcome") else "drawn?|tied?").any())
