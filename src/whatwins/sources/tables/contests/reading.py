"""The rows of a contest table as contests: who took part, who won, and what else the flags name.

A walkover says nothing of strength, and has no result.
"""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import GAME_SCHEMA, column_key
from whatwins.sources.byes import byes_in_contests
from whatwins.sources.tables import cells
from whatwins.sources.tables.contests.order import When, read_when
from whatwins.sources.tables.options import ContestColumns
from whatwins.sources.tables.rows import Header, Rows, TableColumn, matches, present
from whatwins.sources.tags.text_columns import coded

_LARGEST_VALUE = 1e15
_WITH_UNIT = r"[$€£] ?[\d.,]+|-?[\d.,]+ ?[\pL%°$€£]+"
_ORDINAL = r"\d+(st|nd|rd|th)"
_ORDER_KEYS = "round|week|matchday|order|seq|sequence|(match|game|bout|fight)(num|number|no)"

_NO_RESULT = r"nc|no ?contest|no ?result|abandoned|cancell?ed|postponed|void|\*"
_SCORES = {
    1.0: r"1([.,]0*)?|true|1 ?[-:] ?0",
    0.5: r"0?[.,]50*|1/2( ?[-:] ?1/2)?",
    0.0: r"0([.,]0*)?|false|0 ?[-:] ?1",
}
# More unknown outcomes than this are a label, not slips of typing, and leaving them out would bias the rest.
_SHARE_OF_TYPOS = 0.01

_SCORE = r"\d+ ?[-:] ?\d+"
_IN_FULL = "walk[- ]?over|kampflos"
_ABBREVIATED = r"w ?[/.\\-] ?o"
_IN_REMARKS = (
    f"{_IN_FULL}|{_ABBREVIATED}|wo|forfeit(ed)?|forfait|no[- ]?show|not played|unplayed|cancell?ed|bye"
    rf"|{_SCORE}[ ,]*\(?ff"
)
# In a remark on animals, FF is female against female.
_IN_RESULTS = f"{_IN_REMARKS}|ff"
# After some play, a retirement or a default is a win, as it is in the sport's own records.
_BEFORE_ANY_PLAY = r"(0 ?[-:] ?0 )?\(?(ret(ired|'?d)?|def(ault(ed)?)?|w[/.]?d|withdr(ew|awn|awal))\.?\)?"
# Elsewhere "withdrew" may be how an animal lost, and "w/o injury" how it got away.
_FOR_A_SCORE = rf"{_BEFORE_ANY_PLAY}|({_IN_RESULTS}|unp|canc)\b.*"
_RESULT_KEY = re.compile("score|results?$|outcome$|method|^sets?$|ergebnis")
_REMARK_KEY = re.compile("result|outcome|status|comment|remark|notes?$|termination|reason|^how")
_FLAG_KEY = re.compile("(is|was|by)?(walkover|forfeit(ed)?|wo)")
_FALSE = "|".join([*cells.NO_WORDS, "0[.,]0+|nein|nee|non|played|completed|not? (an? )?(walk|forf|w/?o).*"])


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


def contests_in(rows: Rows, columns: ContestColumns, ignored: list[str]) -> tuple[pa.Table, Rows]:
    """Some columns of `GAME_SCHEMA`, and the rows that gave them. docs/contests.md describes `contest`."""
    rows = _with_both_sides(rows, columns)
    score = np.full(len(rows), np.nan)
    if (played := ~_walkovers(rows, columns, ignored)).any():
        score[played] = _scores(rows.keep(played), columns)
    byes = byes_in_contests([rows.column(title) for title in columns.sides], score)
    rows, score = rows.without_byes(byes), score[~byes]
    if not len(rows):
        return GAME_SCHEMA.empty_table(), rows
    first, second = (_names(rows, title) for title in columns.sides)
    when = read_when(rows, columns)
    contests = {
        "site": pa.repeat("other", len(rows)),
        "white": first.cells,
        "black": second.cells,
        "started_at": when.times.timestamps(),
        "time_known": when.times.time_known,
        "score": pa.array(score, pa.float32(), from_pandas=True),
        "contest": _details(rows, columns, (_lower(first), _lower(second)), when),
    }
    return pa.table(contests), rows


def _with_both_sides(rows: Rows, columns: ContestColumns) -> Rows:
    for column in map(rows.column, columns.sides):
        if (marked := column.marked_missing()).any():
            mark = column.cells[int(np.argmax(marked))]
            mend = "put it in quotes" if rows.sheet.kind == "text" else "rename it"
            rows.warn(f"{mark} in column {column.title} was taken as missing. If it is a name, {mend}.")
    named = np.all([present(_names(rows, title).cells) for title in columns.sides], axis=0)
    return rows.skip(~named, "this row does not name both sides")


def _details(rows: Rows, columns: ContestColumns, sides: tuple[np.ndarray, ...], when: When) -> list[str]:
    fields: dict[str, Any] = {}
    if not np.isnan(when.order).all():
        fields["order"] = _with_nones(when.order)
    if when.ties:
        fields["ties"] = zip(*map(_with_nones, when.ties), strict=True)
    if columns.home:
        fields["home"] = _home(_names(rows, columns.home), columns.neutral, sides).tolist()
    if columns.ratings:
        ratings = (_with_nones(_bounded_numbers(rows.column(title))) for title in columns.ratings)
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
    first, second = np.equal(_lower(column), sides)
    home = first.astype(int) - second
    if not rows.decide("someone_at_home", home.any()):
        column.refuse(column.filled, "is neither side. --home takes a column that names the side at home.")
    if (column.filled & (home == 0) & ~first).any():
        rows.warn(f"where {column.title} names neither side, the ground counts as neutral.")
    if neutral:
        home[np.asarray(cells.read_flags(rows.column(neutral)).fill_null(False))] = 0
    return home


def _covariate(rows: Rows, titles: tuple[str, ...], named: ContestColumns) -> list[list[Any]]:
    """Numbers, or else the names of categories."""
    columns = [rows.column(title) for title in titles]
    term = ",".join(titles)
    needs_sign = len(titles) == 1 and named.has_winner_first and rows.decide("is_numeric", None, term) is None
    is_numeric = None
    if any(present(_categories(column)).any() for column in columns):
        is_numeric = all(map(cells.holds_numbers, columns)) and any(column.filled.any() for column in columns)
    if rows.decide("is_numeric", is_numeric, term) is False:
        measured = columns[0].matches(_WITH_UNIT) & ~columns[0].matches(_ORDINAL)
        if 2 * measured.sum() > columns[0].filled.sum():
            columns[0].refuse(measured, "has a unit. A number must stand alone in its cell.")
        if needs_sign:
            _refuse_without_side(columns[0])
        return [_categories(column).to_pylist() for column in columns]
    values = [_bounded_numbers(column) for column in columns]
    if needs_sign and (values[0] < 0).any() != (values[0] > 0).any():
        _refuse_without_side(columns[0])
    for column in columns:
        if not column.is_number and matches(column.plain, "none").any():
            rows.warn(f"none in column {column.title} was taken as missing. If it means 0, write that.")
    return [_with_nones(numbers) for numbers in values]


def _categories(column: TableColumn) -> pa.Array:
    """Unlike R's NA, "none" is a category."""
    return pc.if_else(column.marked_missing() | matches(column.plain, r"\?|--?|n/a"), None, column.plain)


def _refuse_without_side(column: TableColumn) -> None:
    column.refuse(
        present(_categories(column)),
        "cannot say which side it favours. With --winner and --loser a covariate is a pair of columns, "
        "the winner's and the loser's, or their difference.",
    )


def _bounded_numbers(column: TableColumn) -> np.ndarray:
    numbers = cells.finite_numbers(column)
    why = f"is beyond {_LARGEST_VALUE:g}, the limit for a rating or a covariate."
    column.refuse(np.abs(numbers) > _LARGEST_VALUE, f"{why} Empty the cell, or use a larger unit.")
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
            cells.holds_dates(column) or re.fullmatch(f".*date|time(stamp)?|year|season|{_ORDER_KEYS}", key)
        ):
            if not cells.holds_times_of_day(column) or cells.holds_dates(column):
                rows.warn(column.left_out_warning("the order of play", "--time", title))
        elif has_ties and (cells.holds_times_of_day(column) or re.fullmatch(_ORDER_KEYS, key)):
            rows.warn(column.left_out_warning("the order of play within a time", "--time", later))


def _marks_draws(column: TableColumn) -> bool:
    key = column.key
    if re.fullmatch("(is|was)?(draw|drawn|drew|tie|tied|undecided)", key):
        return True
    return bool(column.matches(cells.DRAW_WORDS if key in ("result", "outcome") else "drawn?|tied?").any())


def _names(rows: Rows, title: str) -> TableColumn:
    """Data frames save a column of numeric ids as `3.0` once it has an empty cell."""
    column = rows.column(title)
    column = replace(column, values=column.text)
    as_decimals = matches(column.cells, r"\d+[.,]0+") | ~present(column.cells)
    if not column.decide("numbered_names", as_decimals.all()):
        return column
    return replace(column, values=pc.replace_substring_regex(column.cells, r"^(\d+)[.,]0+$", r"\1"))


def _lower(column: TableColumn) -> Any:
    return pc.utf8_lower(column.cells).to_numpy(zero_copy_only=False)


def _scores(rows: Rows, columns: ContestColumns) -> np.ndarray:
    """The first side's: 1, 0.5 or 0, and NaN where there was no result."""
    if columns.scores:
        first, second = (cells.finite_numbers(rows.column(title)) for title in columns.scores)
        return (np.sign(first - second) + 1) / 2
    score = _outcomes(rows, columns, columns.outcome) if columns.outcome else np.ones(len(rows))
    if columns.drawn:
        column = rows.column(columns.drawn)
        drawn = cells.read_draws(column)
        score = np.select([drawn.fill_null(False), column.filled & ~present(drawn)], [0.5, np.nan], score)
    return score


def _outcomes(rows: Rows, columns: ContestColumns, title: str) -> np.ndarray:
    column = _names(rows, title)
    if columns.labels:
        values = [1, 0] + [0.5] * (len(columns.labels) - 2)
        score = np.select([_lower(column) == label.lower() for label in columns.labels], values, np.nan)
    else:
        score = _unlabelled(column, columns.sides)
    score = np.where(np.isnan(score) & column.matches(cells.DRAW_WORDS), 0.5, score)
    unknown = np.isnan(score) & column.filled & ~column.matches(_NO_RESULT)
    if unknown.sum() > _SHARE_OF_TYPOS * len(rows):
        example = ",".join(columns.labels or ("FIRST", "SECOND"))
        column.refuse(
            unknown,
            f"names neither side. Give the labels of the first side, the second and any draws, as in "
            f"--outcome {column.title}:{example},DRAW. An empty cell means no result.",
        )
    column.report_unreadable(unknown, "an outcome")
    return score


def _unlabelled(column: TableColumn, sides: tuple[str, ...]) -> np.ndarray:
    """Contestants may be numbered, so the column as a whole says whether 1 is a name or a score."""
    rows, keys = column.rows, coded(column.cells).map(lambda text: column_key(text) or None).numpy(object)
    first, second = (_lower(column) == _lower(_names(rows, title)) for title in sides)
    is_first_title, is_second_title = (keys == column_key(title) for title in sides)
    by_name = np.select([first, second, is_first_title, is_second_title], [1, 0, 1, 0], np.nan)
    text = cells.number_text(column)
    by_number = np.select([matches(text, pattern) for pattern in _SCORES.values()], list(_SCORES), np.nan)
    named, numbered = ~np.isnan(by_name), ~np.isnan(by_number)
    is_win_or_loss = numbered & (by_number != 0.5)
    if (named == is_win_or_loss).all():
        column.refuse(
            named & (by_name != by_number),
            f"could be a contestant or a score. For scores give --outcome {column.title}:1,0,0.5; "
            "else rename the contestants.",
        )
    are_scores = is_win_or_loss.sum() >= max(named.sum(), 1)
    if rows.decide("outcomes_are_scores", are_scores if (named | numbered).any() else None):
        return np.where(numbered, by_number, by_name)
    return np.where(~named & (by_number == 0.5), 0.5, by_name)


def _walkovers(rows: Rows, columns: ContestColumns, ignored: list[str]) -> np.ndarray:
    """The rows that some column marks as awarded without play."""
    results = {column_key(title) for title in (*columns.scores, columns.outcome, columns.drawn) if title}
    passed_over = {column_key(title) for title, _ in columns.roles} - results
    passed_over |= set(map(column_key, ignored))
    found = np.zeros(len(rows), bool)
    for place, key in enumerate(rows.keys):
        if key in passed_over or not (_FLAG_KEY.fullmatch(key) or _may_have_marks(rows.columns[place])):
            continue
        column = rows.column_at(place)
        marked = _walkovers_in(column, key in results or bool(_RESULT_KEY.search(key)))
        if key in results:  # it may name the winner, who may be called Wo
            for side in map(rows.column, columns.sides):
                marked = marked & ~np.asarray(pc.equal(column.plain, side.plain).fill_null(False))
        if marked.any():
            _warn_of_walkovers(column, marked, can_be_ignored=key not in results)
        found |= marked
    return found


def _may_have_marks(values: pa.Array) -> bool:
    """Quick, and leaves a text that a Parquet file holds once for many rows as it is."""
    texts = values.dictionary if pa.types.is_dictionary(values.type) else values
    if texts.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return False
    texts = texts.cast(pa.large_string())
    short = pc.utf8_lower(texts.filter(pc.less(pc.binary_length(texts), 100)))
    return bool(matches(short, rf"\s*({_cell_with(_IN_RESULTS)}|{_FOR_A_SCORE})\s*").any())


def _cell_with(marks: str) -> str:
    """Alone, or as in `3-0 (forfeit)`, `won by walkover` and `W/O (injury)`."""
    return rf"({_SCORE}[ ,]*)*((won|win) )?(by )?\(?({marks})\.?\)?( win|( ?[(,:]| -|- ).*)?"


def _walkovers_in(column: TableColumn, holds_results: bool) -> np.ndarray:
    key = column.key
    # "Wo" is German for "where".
    if _FLAG_KEY.fullmatch(key) and (key != "wo" or column.mostly("|".join([*cells.YES_WORDS, _FALSE, "x"]))):
        return present(column.words) & ~column.matches(_FALSE)
    may_hold_scores = "score" in key or column.mostly(rf"{_SCORE}\b.*|{_FOR_A_SCORE}")
    if may_hold_scores and column.matches(rf"{_SCORE}\b.*").any():
        return column.matches(f"{_cell_with(_IN_RESULTS)}|{_FOR_A_SCORE}")
    if holds_results or key == "wo":
        return column.matches(_cell_with(_IN_RESULTS))
    if _REMARK_KEY.search(key):
        if column.matches("ff").any() and not column.matches("mm|mf|fm").any():
            _warn_of_doubt(column, "FF")
        return column.matches(_cell_with(_IN_REMARKS))
    if column.matches(rf"{_ABBREVIATED}\.?").any():  # it may mean "without"
        _warn_of_doubt(column, "W/O")
    return column.matches(_cell_with(_IN_FULL))


def _warn_of_doubt(column: TableColumn, mark: str) -> None:
    column.rows.warn(
        f"{mark} in column {column.title} was not taken for a walkover. If it is one, write Walkover "
        f"there; otherwise give {column.flag_to_ignore}."
    )


def _warn_of_walkovers(column: TableColumn, marked: np.ndarray, can_be_ignored: bool) -> None:
    first = int(np.argmax(marked))
    mark, line = column.decide("first_walkover", (str(column.cells[first])[:30], column.rows.lines[first]))
    column.rows.warn(
        f"walkovers (W/O) have no result, since nobody played. The first is {mark!r} in column "
        f"{column.title}, line {line}. A retirement during play is a win."
        + (f" To count walkovers as wins too, give {column.flag_to_ignore}." if can_be_ignored else "")
    )
