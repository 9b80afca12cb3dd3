"""A game's time control in seconds, its speed, and the pool that its ratings come from."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import SPEEDS
from whatwins.sources.tags.text_columns import Coded, Tags, coded, constant
from whatwins.sources.tags.time_control_words import NUMBER, read_words
from whatwins.sources.tags.values import is_not_given
from whatwins.sources.tags.written_readings import Doubt

# A pool's upper limit on base + moves x increment, in seconds.
_LICHESS_LIMITS = {"ultrabullet": 30, "bullet": 180, "blitz": 480, "rapid": 1500, "classical": 21_600}
_CHESSCOM_CLASSES = {"bullet": "bullet", "blitz": "blitz", "rapid": "rapid", "daily": "correspondence"}
_LONGEST_IN_MINUTES = 150  # 180+2 is three minutes everywhere
_LONGEST_BLITZ = 15  # minutes
_LEAST_SLOW_INCREMENT = 5  # 60+1 is never an hour

_PLAIN_QUOTES = str.maketrans("’′´”″", "'''\"\"")  # noqa: RUF001
_BARE = re.compile(rf"({NUMBER})(?:\s*([+|])\s*({NUMBER})d?)?")
_PERIODS = re.compile(rf"(\d{{1,4}})/(\d{{1,9}})(?:\+({NUMBER}))?(?::.*)?")
_TIME_OF_PERIOD = re.compile(r"(?<=[/:])\d{1,3}(?![\d/])")
_DAYS = re.compile(r"(?:(\d{1,3})\s*)?(?<![a-z])day")


class _Era(NamedTuple):
    """How a site sorted games into pools from `since` on. Games beyond the `limits` are in `slowest`."""

    site: str
    since: str
    moves: int
    limits: dict[str, int]
    slowest: str


_ERAS = (
    _Era("other", "0001", 40, _LICHESS_LIMITS, "correspondence"),
    _Era("lichess", "0001", 30, {"bullet": 180, "blitz": 480, "classical": 21_600}, "correspondence"),
    _Era("lichess", "2015-04-24", 40, {"bullet": 180, "blitz": 480, "classical": 21_600}, "correspondence"),
    _Era(
        "lichess",
        "2017-03-31",
        40,
        {"ultrabullet": 30, "bullet": 180, "blitz": 480, "classical": 21_600},
        "correspondence",
    ),
    _Era("lichess", "2017-11-29", 40, _LICHESS_LIMITS, "correspondence"),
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
    if words := read_words(text):
        control = _of_seconds(words.base, words.increment)
        control = control._replace(is_bare=not words.base_has_unit, has_periods=words.has_periods)
        # Whoever writes "90+30s" or "Rapid 25+5" does not keep to the standard's seconds.
        return control.as_minutes(_LONGEST_BLITZ if re.search("bullet|blitz", text) else _LONGEST_IN_MINUTES)
    return TimeControl(None if is_not_given(written) else written)


def _of_seconds(base: float, increment: float) -> TimeControl:
    return TimeControl(f"{base:.10g}+{increment:.10g}", base, increment)


def time_control_columns(
    controls: Coded[TimeControl],
    tags: Tags,
    sites: Coded[str],
    variant: Coded[str],
    started_at: pa.Array,
    known: Mapping[str, pa.Array],
) -> dict[str, pa.Array]:
    """`time_control`, `speed` and `pool`."""
    classes = tags.coded("TimeClass").map(_speed_named)
    speeds = controls.map(lambda control: control.speed)
    speeds = speeds.unless(~speeds.where(bool), classes)
    pools = controls.paired(_eras(sites, started_at)).map(lambda pair: pair[0].pool(_ERAS[pair[1]]))
    is_classed = classes.where(bool) & (sites.where("chesscom".__eq__) | ~pools.where(bool))
    kinds = variant.paired(pools.unless(is_classed, classes)).map(lambda pair: _kind_of_pool(*pair))
    return {
        "time_control": controls.map(lambda control: control.text).text(),
        "speed": _overruled(speeds, known.get("speed")),
        "pool": _overruled(sites.paired(kinds).map("/".join), known.get("pool")),
    }


def time_controls_of(
    tags: Tags, sites: Coded[str], first_clocks: tuple[np.ndarray, np.ndarray], doubt: Doubt
) -> Coded[TimeControl]:
    """PGN's standard says seconds, but organisers, and Chess.com's variants server, write minutes.

    `first_clocks` are the least and the most seconds that each game's first reading may mean, or NaN.
    """
    controls = tags.coded("TimeControl").map(time_control_of)
    doubtful = controls.where(lambda control: control.may_be_minutes) & sites.where("lichess".__ne__)
    if not doubtful.any():
        return controls
    addresses = pc.binary_join_element_wise(tags.plain("Site"), tags.plain("Link"), " ")
    by_habit = pc.match_substring_regex(addresses, r"chess\.com/variants|lichess\.org/broadcast")
    in_minutes = by_habit.to_numpy(zero_copy_only=False) | tags.coded("BroadcastName").where(bool)
    in_minutes |= sites.where("other".__eq__) & controls.where(lambda control: control.is_absurd_in_seconds)
    least, most = first_clocks
    limit = controls.map(lambda control: 10 * (control.base or 0) + 2 * control.increment).numpy(float)
    in_minutes = np.select([least > limit, most <= limit], [True, False], in_minutes)
    is_unclear = doubtful & ~in_minutes & (most > limit) & sites.where("other".__eq__)
    is_unclear &= controls.where(lambda control: not 0 < control.increment < _LEAST_SLOW_INCREMENT)
    doubt(is_unclear, "TimeControl was left out: it could be minutes or seconds, and the clocks fit both")
    controls = controls.unless(doubtful & in_minutes, controls.map(TimeControl.as_minutes))
    return controls.unless(is_unclear, constant(TimeControl(None), tags.rows))


def _eras(sites: Coded[str], started_at: pa.Array) -> Coded[int]:
    """An undated game is taken to be of today."""
    times = started_at.to_numpy(zero_copy_only=False)
    numbers = np.zeros(len(times), np.int32)
    for number, era in enumerate(_ERAS):
        is_of_site = sites.codes == sites.values.index(era.site)
        if is_of_site.any():
            numbers[is_of_site & ~(times < np.datetime64(era.since, "ms"))] = number
    earliest = int(numbers.min())
    return Coded(numbers - earliest, list(range(earliest, numbers.max() + 1)))


def _speed_named(name: str) -> str | None:
    name = name.lower()
    return name if name in SPEEDS else _CHESSCOM_CLASSES.get(name)


def _kind_of_pool(variant: str, speed: str | None) -> str:
    return speed if variant == "standard" and speed else variant


def _overruled(derived: Coded[str | None] | Coded[str], known: pa.Array | None) -> pa.Array:
    if known is None:
        return derived.text()
    given = coded(known)
    return derived.unless(given.where(bool), given).text()  # type: ignore[arg-type]
