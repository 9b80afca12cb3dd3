"""Seasons such as 2011-12, which give only an order of play. Some could also be a year and a month."""

import math
import re

import numpy as np

from whatwins.sources.tables.rows import TableColumn, matches
from whatwins.sources.tables.times import distinct_words

_SEASON = re.compile(r"(?:season )?(\d{4})(?: ?[-/_] ?(\d\d?|\d{4})|(\d{4}))(?: season)?")
_YEAR = r"\d{4}"
_MONTH = r"\d{4}[-/] ?(0?[1-9]|1[0-2])"
_ID_OR_DATE = r"\d{8}"  # 20112012 is also 20 November 2012


def holds_seasons(column: TableColumn) -> bool:
    """Whether any cell can only be a season, or else all could be. Plain years may stand among them."""
    is_season = _are_seasons(column)
    is_other = column.filled & ~is_season & ~matches(column.words, _YEAR)
    is_sure = is_season & ~matches(column.words, f"{_MONTH}|{_ID_OR_DATE}")
    return bool(is_sure.any() or (is_season.any() and not is_other.any()))


def shows_seasons(column: TableColumn) -> bool:
    """Whether any cell is a season that cannot be a month, as 2012-13 is."""
    return bool((_are_seasons(column) & ~matches(column.words, _MONTH)).any())


def places_of_seasons(column: TableColumn) -> np.ndarray:
    """Numbers that put 2011-12 after the year 2011 and before 2012."""
    texts, codes = distinct_words(column)
    places = np.array(
        [int(text) if re.fullmatch(_YEAR, text) else _first_year(text) + 0.5 for text in texts]
    )[codes]
    if (unknown := np.isnan(places) & column.filled).any():
        raise column.refusal(
            unknown,
            "is not a season, though other rows have seasons such as 2011-12. Write them all one way; "
            "if the column holds dates or months, put :date after its name in --time.",
        )
    return places


def _are_seasons(column: TableColumn) -> np.ndarray:
    texts, codes = distinct_words(column)
    return ~np.isnan([_first_year(text) for text in texts])[codes]


def _first_year(text: str) -> float:
    """NaN unless the text is a year, and then the last digits of the next."""
    found = _SEASON.fullmatch(text)
    if found and str(int(found[1]) + 1).endswith(found[2] or found[3]):
        return int(found[1])
    return math.nan
