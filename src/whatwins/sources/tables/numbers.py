"""Numbers and yes-or-no values, as people and spreadsheets write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.rows import Column, matches, present

_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?"
_YES = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "rated"]
_NO = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "casual", "unrated"]


def read_numbers(column: Column) -> np.ndarray:
    """Floats, with NaN for a cell that is no number. Refuses a column that leaves `1,234` ambiguous."""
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


def read_flags(column: Column) -> pa.Array:
    words = column.words()
    flags = pc.if_else(pc.is_in(words, pa.array(_YES + _NO)), pc.is_in(words, pa.array(_YES)), None)
    column.report_unreadable(~present(flags), "true or false")
    return flags


def number_text(column: Column) -> pa.Array:
    """The cells, with plain digits and signs and no exponents. Points and commas stay as they are."""
    text = _signed(column)
    with_exponent = pc.if_else(matches(text, r"-?\d(\.\d+)?e[+-]?\d{1,2}"), text, None)
    return pc.coalesce(with_exponent.cast(pa.float64()).cast(pa.string()), text)


def _signed(column: Column) -> pa.Array:
    """Accountants write -7 as (7) or 7-."""
    return pc.replace_substring_regex(column.words(), r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _both_readings(column: Column) -> tuple[np.ndarray, np.ndarray]:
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
