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
    with_point, with_comma = _both_readings(column)
    differ = ~np.isnan(with_point) & ~np.isnan(with_comma) & (with_point != with_comma)
    marks = {
        mark
        for mark, own, other in ((".", with_point, with_comma), (",", with_comma, with_point))
        if (~np.isnan(own) & np.isnan(other)).any()
    }
    decision = f"decimal mark of {column.title}"
    if len(marks) == 1:
        column.rows.decisions.setdefault(decision, *marks)
    mark = column.rows.decisions.get(decision)
    if differ.any() and (mark is None or marks - {mark}):
        first = int(np.argmax(differ))
        raise column.refusal(
            differ,
            f"could be {with_point[first]:g} or {with_comma[first]:g}. "
            "Save the column without thousands separators.",
        )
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
    is_number = matches(column.words, _ANY_NUMBER) & ~matches(column.words, r"\d+\.\d\d?\.\d+\.?")
    return bool(2 * is_number.sum() >= column.filled.sum())


def read_flags(column: TableColumn) -> pa.Array:
    if pa.types.is_boolean(column.values.type):
        return column.values
    words = column.words
    flags = pc.if_else(
        pc.is_in(words, pa.array(YES_WORDS + NO_WORDS)), pc.is_in(words, pa.array(YES_WORDS)), None
    )
    column.report_unreadable(~present(flags), "true or false")
    return flags


def read_draws(column: TableColumn) -> pa.Array:
    """True or false; or words, among which "draw" and "tie" are true."""
    says_so = matches(column.words, DRAW_WORDS + "|x|d")
    if says_so.any() or column.rows.decisions.get(f"draws in words in {column.title}"):
        column.rows.decisions[f"draws in words in {column.title}"] = True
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
            raise column.refusal(column.filled, "is not a list of numbers.") from None
    text = pc.utf8_trim(column.words, "'[]{}() ")
    lists = pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), r"[\s,;]+")
    words = lists.flatten()
    is_number = matches(words, _PLAIN)
    if (faulty := ~is_number & ~matches(words, r"\?|none|null|nan?")).any():
        rows = pc.list_parent_indices(lists).to_numpy()[faulty]
        raise column.refusal(np.isin(np.arange(len(lists)), rows), "is not a list of numbers.")
    numbers = pc.utf8_ltrim(pc.if_else(is_number, words, None), "+").cast(pa.float64())
    return pa.ListArray.from_arrays(lists.offsets, numbers, mask=lists.is_null())


def _signed(column: TableColumn) -> pa.Array:
    """Accountants write -7 as (7) or 7-."""
    return pc.replace_substring_regex(column.words, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _both_readings(column: TableColumn) -> tuple[np.ndarray, np.ndarray]:
    """With a decimal point, and with a decimal comma."""
    text = _signed(column)
    spaced = matches(text, r"[+-]?\d{1,3}([ '\x{2019}]\d{3})+([.,]\d*)?")
    text = pc.if_else(spaced, pc.replace_substring_regex(text, r"[ '\x{2019}]", ""), text)
    return _reading(text, ".", ","), _reading(text, ",", ".")


def _reading(text: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    valid = matches(text, _PLAIN.replace(r"\.", "\\" + decimal) + "|" + _GROUPED.format(thousands, decimal))
    plain = pc.replace_substring(
        pc.replace_substring(pc.if_else(valid, text, None), thousands, ""), decimal, "."
    )
    return pc.utf8_ltrim(plain, "+").cast(pa.float64()).to_numpy(zero_copy_only=False)
