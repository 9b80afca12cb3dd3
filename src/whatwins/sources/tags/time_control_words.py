"""A time control that is written in words, such as "90 min + 30 sec", "1h30m+30" or "G/90 inc 30"."""

import re
from typing import NamedTuple

NUMBER = r"\d{1,9}(?:\.\d{1,9})?"

_HOURS = r"h(?:ours?|rs?|oras?|eures?)?|std|stunden?"
_MINUTES = r"'|mn?|min[a-z]*|мин\w*"
_SECONDS = r"''|\"|s|se[ckg][a-z]*|spm|сек\w*"
_UNITS = {3600: _HOURS, 60: _MINUTES, 1: _SECONDS}
_UNIT = rf"(?:{_SECONDS}|{_MINUTES}|{_HOURS})(?![a-z])"
_AMOUNT = re.compile(rf"({NUMBER})(?:[\s-]*({_UNIT}))?")

# Shorthands, and how to write each with its units.
_SHORTHANDS = {
    r"½|\b1/2(?= (?:an )?(?:hour|minute))": " half",
    r"\ban? (?=hour|minute)": "1 ",
    r"(\d) (hour|minute)s? and a half": r"\1.5 \2",
    r"(\d)(?:[ -]and[ -]a)?[ -]+half[ -]+(?=hour|minute)": r"\1.5 ",
    r"\bhalf[ -]+(?:of )?(?:1 )?(?=hour|minute)": "0.5 ",
    r"\b3[ -]quarters of 1 hour": "45 min",
    r"\bquarter[ -](?:of )?(?:1 )?hour": "15 min",
    r"\b(\d),(\d)\b": r"\1.\2",  # 0,5 sec
    r"\b\d\d/(\d{2,3})(?=\D.*\b(?:sd|g)[/ ]?\d)": r"\1 min ",  # American: 40/90, SD/30
    rf"\b(?:g|game|game in|sd)[/ ]?(\d{{1,3}})(?![\d.]|\s*{_UNIT})": r"\1 min ",  # G/90
    rf"^(\d+)\s*\+\s*(\d+)\s*(?:{_MINUTES})$": r"\1 min + \2",  # 15+10 min
    rf"^(\d+)(?=\s*\+\s*\d+\s*(?:{_MINUTES})(?![a-z']))": r"\1 min",  # 90+30min+30s
    r"\b(\d):(\d\d):00\b": r"\1h\2",
}
_HOURS_AND_MINUTES = re.compile(
    rf"(?<![\d.])(\d)\s*(?:{_HOURS})\s*(?:and )?(\d\d?)(?!\d|\s*(?:{_SECONDS}))(?:\s*(?:{_MINUTES}))?"
)
# Only where an increment follows: alone, "3m 2s" is a starting time and its increment.
_MINUTES_AND_SECONDS = re.compile(
    rf"^(\d+)\s*(?:{_MINUTES})\s*(?:and )?(\d\d?)\s*(?:{_SECONDS})(?=\s*(?:[+|]|plus|with)\D*\d)"
)
_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBER_WORDS = {
    **{word: number for number, word in enumerate((*_ONES, "ten", "eleven", "twelve"), 1)},
    **{"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90},
}
_IN_LETTERS = re.compile(rf"\b({'|'.join(_NUMBER_WORDS)})(?:(?<=ty)[ -]?({'|'.join(_ONES)}))?\b")
_BEFORE_INCREMENT = re.compile(r"(?:[+|&]|(?<![a-z])(?:inc\w*|plus|bonus|fischer|delay|d|i))(?:\W|of)*$")
_AFTER_INCREMENT = re.compile(r"\W*(?:inc|bonus|delay|(?:per|a|each|every|/) ?move\b)")
_AFTER_MOVES = re.compile(r"\s*(?:moves|/\s*\d)")
# What is left of a time whose number was not understood.
_UNREAD_NUMBER = re.compile(r"(?:half|quarters?|hundred)\b(?!.?final)")
_LONG_UNIT = re.compile(r"\b(?:hours?|min(?:s|ut\w+)?|stunden?|horas?|heures?)\b")
_LONGEST_INCREMENT = 180
_LETTERS_AROUND = 20


class Words(NamedTuple):
    """In seconds, or as written where there is no unit. Of several periods, `base` is the first."""

    base: float
    increment: float
    base_has_unit: bool
    has_periods: bool


class _Amount(NamedTuple):
    """A number and the text around it. `unit` is in seconds, and 0 if it has none."""

    number: float
    unit: int
    before: str
    after: str

    @property
    def seconds(self) -> float:
        return self.number * (self.unit or 1)

    @property
    def is_increment(self) -> bool:
        """Given that it is not the starting time."""
        if self.seconds > _LONGEST_INCREMENT:
            return False
        if self.unit:
            return self.seconds <= 60 or self.unit == 1 or bool(_AFTER_INCREMENT.match(self.after))
        is_marked = _BEFORE_INCREMENT.search(self.before) or _AFTER_INCREMENT.match(self.after)
        return bool(is_marked) and not _AFTER_MOVES.match(self.after)


def read_words(text: str) -> Words | None:
    """`text` is in lower case. None if it does not tell the starting time."""
    text = _with_units(text)
    amounts = _amounts(text)
    if not amounts or _UNREAD_NUMBER.search(text):
        return None
    periods = [amount for amount in amounts if amount.unit > 1]
    base = (periods or amounts)[0]
    if base.unit == 1 and _LONG_UNIT.search(text):
        return None  # only the increment was read
    increments = [amount for amount in amounts if amount is not base and amount.is_increment]
    # In "90 min/40 + 30 + 30 sec" the increment is the one that has a unit.
    increment = max(increments, key=lambda amount: amount.unit > 0, default=_Amount(0, 0, "", ""))
    if not base.unit and (len(amounts) != 2 or not increments or _AFTER_MOVES.match(base.after)):
        return None
    has_periods = any(period is not increment for period in periods[1:])
    return Words(base.seconds, increment.seconds, base.unit > 0, has_periods)


def _with_units(text: str) -> str:
    text = _IN_LETTERS.sub(lambda words: str(sum(_NUMBER_WORDS.get(one, 0) for one in words.groups())), text)
    for shorthand, in_full in _SHORTHANDS.items():
        text = re.sub(shorthand, in_full, text)
    text = _MINUTES_AND_SECONDS.sub(lambda both: f"{60 * int(both[1]) + int(both[2])} sec", text)
    return _HOURS_AND_MINUTES.sub(lambda both: f"{60 * int(both[1]) + int(both[2])} min ", text)


def _amounts(text: str) -> list[_Amount]:
    return [
        _Amount(
            float(found[1]),
            next((unit for unit, names in _UNITS.items() if re.fullmatch(names, found[2] or "")), 0),
            text[max(found.start() - _LETTERS_AROUND, 0) : found.start()],
            text[found.end() : found.end() + _LETTERS_AROUND],
        )
        for found in _AMOUNT.finditer(text)
    ]
