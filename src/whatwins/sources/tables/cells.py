"""Numbers, lists of them, and yes-or-no values, as people and spreadsheets write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.rows import TableColumn, matches, present

DRAW_WORDS = "(draw|tie).*"
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?"
_ANY_NUMBER = r"[+(-]?[\d.,' ]*\d[\d.,' ]*(e[+-]?\d+)?\)?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?"
YES_WORDS = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "rated"]
NO_WORDS = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "casual", "unrated"]


def read_numbers(column: TableColumn) -> np.ndarray:
    """Floats, with NaN for a cell that is no number. Refuses a column that leaves `1,234` ambiguous."""
    if column.is_number or pa.types.is_boolean(column.values.type):
        return column.values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    text = _signed(column)
    spaced = matches(text, r"[+-]?\d{1,3}([ '\x{2019}]\d{3})+([.,]\d*)?")
    text = pc.if_else(spaced, pc.replace_substring_regex(text, r"[ '\x{2019}]", ""), text)
    with_point, with_comma = _reading(text, ".", ","), _reading(text, ",", ".")
    fits_point, fits_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
    marks = {"."} if (fits_point & ~fits_comma).any() else set()
    if (fits_comma & ~fits_point).any():
        marks.add(",")
    mark = column.decide("decimal_mark", next(iter(marks)) if len(marks) == 1 else None)
    differ = fits_point & fits_comma & (with_point != with_comma)
    if differ.any() and (mark is None or marks - {mark}):
        both = f"{with_point[differ][0]:g} or {with_comma[differ][0]:g}"
        column.refuse(differ, f"could be {both}. Save the column without thousands separators.")
    first_choice, second = (with_comma, with_point) if mark == "," else (with_point, with_comma)
    return np.where(np.isnan(first_choice), second, first_choice)


def finite_numbers(column: TableColumn) -> np.ndarray:
    """With the other cells reported."""
    numbers = read_numbers(column)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    column.report_unreadable(np.isnan(numbers), "a number")
    return numbers


def holds_numbers(column: TableColumn) -> bool:
    if column.is_number:
        return True
    is_number = column.matches(_ANY_NUMBER) & ~column.matches(r"\d+\.\d\d?\.\d+\.?")
    return bool(2 * is_number.sum() >= column.filled.sum())


def read_flags(column: TableColumn) -> pa.Array:
    if pa.types.is_boolean(column.values.type):
        return column.values
    is_yes, is_no = (pc.is_in(column.words, pa.array(words)) for words in (YES_WORDS, NO_WORDS))
    flags = pc.if_else(pc.or_(is_yes, is_no), is_yes, None)
    column.report_unreadable(~present(flags), "true or false")
    return flags


def read_draws(column: TableColumn) -> pa.Array:
    """True or false; or words, among which "draw" and "tie" are true."""
    says_so = column.matches(DRAW_WORDS + "|x|d")
    if column.decide("draws_in_words", True if says_so.any() else None):
        return pa.array(says_so | np.asarray(pc.is_in(column.words, pa.array(YES_WORDS))))
    return read_flags(column)


def number_text(column: TableColumn) -> pa.Array:
    """The cells, with plain digits and signs and no exponents. Points and commas stay as they are."""
    if column.values.null_count == len(column.values) or column.is_number:
        return column.cells
    text = _signed(column)
    with_exponent = pc.if_else(matches(text, r"-?\d(\.\d+)?e[+-]?\d{1,2}"), text, None)
    return pc.coalesce(with_exponent.cast(pa.float64()).cast(pa.string()), text)


def read_lists(column: TableColumn) -> pa.Array:
    """Lists of floats. As text they are `59 58 ?`, as `export` writes them, or `[59, 58, None]`."""
    kind = column.values.type
    if pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_nested(kind.value_type):
        try:
            return column.values.cast(pa.list_(pa.float64()))
        except pa.ArrowException:
            column.refuse(column.filled, "is not a list of numbers.")
    text = pc.utf8_trim(column.words, "'[]{}() ")
    lists = pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), r"[\s,;]+")
    words = lists.flatten()
    is_number = matches(words, _PLAIN)
    is_faulty = ~is_number & ~matches(words, r"\?|none|null|nan?")
    faulty_rows = pc.list_parent_indices(lists).to_numpy()[is_faulty]
    column.refuse(np.isin(np.arange(len(lists)), faulty_rows), "is not a list of numbers.")
    numbers = pc.utf8_ltrim(pc.if_else(is_number, words, None), "+").cast(pa.float64())
    return pa.ListArray.from_arrays(lists.offsets, numbers, mask=lists.is_null())


def _signed(column: TableColumn) -> pa.Array:
    """Accountants write -7 as (7) or 7-."""
    return pc.replace_substring_regex(column.words, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _reading(text: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    valid = matches(text, _PLAIN.replace(r"\.", "\\" + decimal) + "|" + _GROUPED.format(thousands, decimal))
    plain = pc.replace_substring(
        pc.replace_substring(pc.if_else(valid, text, None), thousands, ""), decimal, "."
    )
    return pc.utf8_ltrim(plain, "+").cast(pa.float64()).to_numpy(zero_copy_only=False)
