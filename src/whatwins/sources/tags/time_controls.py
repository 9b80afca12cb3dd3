"""A game's time control in seconds, its speed, and the pool that its ratings come from."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import SPEEDS
from whatwins.sources.tags.text_columns import Coded, Columns, Tags, constant
from whatwins.sources.tags.values import is_not_given

# A pool's upper limit on base + moves x increment, in seconds.
_LICHESS_LIMITS = {"ultrabullet": 30, "bullet": 180, "blitz": 480, "rapid": 1500, "classical": 21_600}
_CHESSCOM_CLASSES = {"bullet": "bullet", "blitz": "blitz", "rapid": "rapid", "daily": "correspondence"}
_LONGEST_IN_MINUTES = 150  # 180+2 is three minutes everywhere
_LONGEST_BLITZ = 15  # minutes
_LEAST_SLOW_INCREMENT = 5  # 60+1 is never an hour

_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_PLAIN_QUOTES = str.maketrans("’′´”″", "'''\"\"")  # noqa: RUF001
_BARE = re.compile(rf"({_NUMBER})(?:\s*([+|])\s*({_NUMBER})d?)?")
_PERIODS = re.compile(rf"(\d{{1,4}})/(\d{{1,9}})(?:\+({_NUMBER}))?(?::.*)?")
_TIME_OF_PERIOD = re.compile(r"(?<=[/:])\d{1,3}(?![\d/])")
_DAYS = re.compile(r"(?:(\d{1,3})\s*)?(?<![a-z])day")


class _Era(NamedTuple):
    """How a site sorted games into pools from `since` on. Games beyond the `limits` are in `slowest`."""

    site: str
    since: str
    moves: int
    limits: dict[str, int]
    slowest: str = "correspondence"


_EARLY_LICHESS_LIMITS = {"bullet": 180, "blitz": 480, "classical": 21_600}
_ERAS = (
    _Era("other", "0001", 40, _LICHESS_LIMITS),
    _Era("lichess", "0001", 30, _EARLY_LICHESS_LIMITS),
    _Era("lichess", "2015-04-24", 40, _EARLY_LICHESS_LIMITS),
    _Era("lichess", "2017-03-31", 40, {"ultrabullet": 30, **_EARLY_LICHESS_LIMITS}),
    _Era("lichess", "2017-11-29", 40, _LICHESS_LIMITS),
    _Era("chesscom", "0001", 40, {"bullet": 180, "blitz": 900}, "rapid"),
    _Era("chesscom", "2020-09-10", 40, {"bullet": 180, "blitz": 600}, "rapid"),
)


class TimeControl(NamedTuple):
    """`base` is None where unknown, and infinite in correspondence. `is_bare` if no unit was written.

    Where it `has_periods`, more time comes after so many moves.
    """

    text: str | None
    base: float | None = None
    increment: float = 0
    is_bare: bool = False
    has_periods: bool = False
    seconds_a_move: float | None = None  # in correspondence

    def pool(self, era: _Era) -> str | None:
        if self.base is None:
            return None
        if self.base == np.inf:
            return "correspondence"
        seconds = self.base + era.moves * self.increment
        return next((name for name, limit in era.limits.items() if seconds < limit), era.slowest)

    @property
    def speed(self) -> str | None:
        return self.pool(_ERAS[0])

    @property
    def may_be_minutes(self) -> bool:
        return self.is_bare and 0 < (self.base or 0) <= _LONGEST_IN_MINUTES

    @property
    def is_absurd_in_seconds(self) -> bool:
        """As 3+2, 15+10 and 90+30 are. Servers do offer 60+10 and 120+12."""
        base = self.base or 0
        return self.increment >= (2 if base < 15 else 30 if base in (60, 120) else 10)

    def as_minutes(self, longest: float = _LONGEST_IN_MINUTES) -> "TimeControl":
        if not (self.is_bare and self.base and self.base <= longest):
            return self
        if self.has_periods and self.text:
            text = _TIME_OF_PERIOD.sub(lambda minutes: str(60 * int(minutes[0])), self.text)
            return self._replace(text=text, base=60 * self.base, is_bare=False)
        return _of_seconds(60 * self.base, self.increment)


@lru_cache(maxsize=4096)
def time_control_of(written: str) -> TimeControl:
    text = written.lower().translate(_PLAIN_QUOTES).replace("\\", "")
    periods = _PERIODS.fullmatch(text)
    if periods and periods[1] == "1" and int(periods[2]) >= 21_600:
        return TimeControl(written, np.inf, seconds_a_move=int(periods[2]))
    if text == "-":
        return TimeControl(written, np.inf)
    if days := _DAYS.search(text):
        return TimeControl(written, np.inf, seconds_a_move=86_400 * int(days[1]) if days[1] else None)
    if bare := _BARE.fullmatch(text):
        control = _of_seconds(float(bare[1]), float(bare[3] or 0))._replace(is_bare=True)
        return control.as_minutes() if bare[2] == "|" else control  # Chess.com shows 30 minutes as 30|0
    if periods:
        base = int(periods[2]) * max(40 // max(int(periods[1]), 1), 1)
        return TimeControl(written, base, float(periods[3] or 0), is_bare=True, has_periods=True)
    if control_in_words := _read_words(text):
        # Whoever writes "90+30s" or "Rapid 25+5" does not keep to the standard's seconds.
        longest = _LONGEST_BLITZ if re.search("bullet|blitz", text) else _LONGEST_IN_MINUTES
        return control_in_words.as_minutes(longest)
    return TimeControl(None if is_not_given(written) else written)


def _of_seconds(base: float, increment: float) -> TimeControl:
    return TimeControl(f"{base:.10g}+{increment:.10g}", base, increment)


def time_control_columns(
    controls: Coded[TimeControl], tags: Tags, sites: Coded[str], variant: Coded[str], started_at: pa.Array
) -> Columns:
    """`time_control`, `speed` and `pool`."""
    classes = tags.coded("TimeClass").map(_speed_named)
    speeds = controls.map(lambda control: control.speed).otherwise(classes)
    pools = controls.map_with(_eras(sites, started_at), TimeControl.pool)
    is_classed = classes.where(bool) & (sites.equals("chesscom") | ~pools.where(bool))
    kinds = variant.map_with(pools.unless(is_classed, classes), _kind_of_pool)
    return {
        "time_control": controls.map(lambda control: control.text).text(),
        "speed": speeds.overruled_by(tags.known.get("speed")).text(),
        "pool": sites.map_with(kinds, "{}/{}".format).overruled_by(tags.known.get("pool")).text(),
    }


def time_controls_of(
    tags: Tags, sites: Coded[str], first_clocks: tuple[np.ndarray, np.ndarray]
) -> Coded[TimeControl]:
    """PGN's standard says seconds, but organisers, and Chess.com's variants server, write minutes.

    `first_clocks` are the least and the most seconds that each game's first reading may mean, or NaN.
    """
    controls = tags.coded("TimeControl").map(time_control_of)
    doubtful = controls.where(lambda control: control.may_be_minutes) & ~sites.equals("lichess")
    if not doubtful.any():
        return controls
    addresses = pc.binary_join_element_wise(tags.plain("Site"), tags.plain("Link"), " ")
    by_habit = pc.match_substring_regex(addresses, r"chess\.com/variants|lichess\.org/broadcast")
    in_minutes = by_habit.to_numpy(zero_copy_only=False) | tags.coded("BroadcastName").where(bool)
    in_minutes |= sites.equals("other") & controls.where(lambda control: control.is_absurd_in_seconds)
    least, most = first_clocks
    limit = controls.map(lambda control: 10 * (control.base or 0) + 2 * control.increment).numpy(float)
    in_minutes = np.select([least > limit, most <= limit], [True, False], in_minutes)
    is_unclear = doubtful & ~in_minutes & (most > limit) & sites.equals("other")
    is_unclear &= controls.where(lambda control: not 0 < control.increment < _LEAST_SLOW_INCREMENT)
    tags.doubt(
        is_unclear, "TimeControl was left out: it could be minutes or seconds, and the clocks fit both"
    )
    controls = controls.unless(doubtful & in_minutes, controls.map(TimeControl.as_minutes))
    return controls.unless(is_unclear, constant(TimeControl(None), tags.rows))


def _eras(sites: Coded[str], started_at: pa.Array) -> Coded[_Era]:
    """An undated game is taken to be of today."""
    times = started_at.to_numpy(zero_copy_only=False)
    numbers = np.zeros(len(times), np.int32)
    for number, era in enumerate(_ERAS):
        is_of_site = sites.equals(era.site)
        if is_of_site.any():
            numbers[is_of_site & ~(times < np.datetime64(era.since, "ms"))] = number
    return Coded(numbers, list(_ERAS))


def _speed_named(name: str) -> str | None:
    name = name.lower()
    return name if name in SPEEDS else _CHESSCOM_CLASSES.get(name)


def _kind_of_pool(variant: str, speed: str | None) -> str:
    return speed if variant == "standard" and speed else variant


# For time controls in words.
_HOURS = r"h(?:ours?|rs?|oras?|eures?)?|std|stunden?"
_MINUTES = r"'|mn?|min[a-z]*|мин\w*"
_SECONDS = r"''|\"|s|se[ckg][a-z]*|spm|сек\w*"
_UNITS = {3600: _HOURS, 60: _MINUTES, 1: _SECONDS}
_UNIT = rf"(?:{_SECONDS}|{_MINUTES}|{_HOURS})(?![a-z])"
_AMOUNT = re.compile(rf"({_NUMBER})(?:[\s-]*({_UNIT}))?")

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


def _read_words(text: str) -> TimeControl | None:
    """Such as "90 min + 30 sec", "1h30m+30" or "g/90 inc 30". None if it does not tell the starting time."""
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
    control = _of_seconds(base.seconds, increment.seconds)
    return control._replace(is_bare=not base.unit, has_periods=has_periods)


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
