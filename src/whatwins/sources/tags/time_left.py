"""A game's clock readings as the time left after each half-move, however they were written."""

from typing import NamedTuple

import numpy as np

from whatwins.compiling import kernel
from whatwins.games.readings import Readings
from whatwins.sources.pgn.commands import ELAPSED, TWO_PARTS
from whatwins.sources.tags.identity import CHESSCOM, LICHESS
from whatwins.sources.tags.text_columns import Coded
from whatwins.sources.tags.time_controls import TimeControl
from whatwins.sources.tags.written_readings import Doubt, WrittenReadings

_SECOND, _MINUTE = 1000, 60_000
# No clock over the board shows more, so "3:00" is three minutes even without a time control.
_LONGEST_CLOCK = 160 * _MINUTE
# Readings that begin only after so many half-moves may be those of time trouble.
_EARLY_PLIES = 30


class Clocks(NamedTuple):
    """In milliseconds. `used` is the mover's time so far, where the source gives each move's own."""

    left: Readings
    used: Readings
    rounding: np.ndarray  # how far each game's readings may be out


def first_clock_bounds(written: WrittenReadings) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most seconds that each game's first reading may mean, or NaN."""
    seconds = written.readings.at(0) / _SECOND
    if not len(written.forms):
        return seconds, seconds
    forms = np.nan_to_num(written.readings._replace(values=written.forms).at(0)).astype(int)
    seconds[forms & ELAPSED != 0] = np.nan
    return seconds, np.where((forms & TWO_PARTS != 0) & ~_shows_seconds(written), 60 * seconds, seconds)


def _shows_seconds(written: WrittenReadings) -> np.ndarray:
    """The games with a clock in three parts or with decimals, whose writer would not stop at minutes."""
    values = written.readings.floats()
    is_exact = np.where(written.where(TWO_PARTS), values % _SECOND > 0, values >= 0)
    return written.readings.any_where(is_exact & ~written.where(ELAPSED))


def clocks_of(
    written: WrittenReadings, controls: Coded[TimeControl], sites: Coded[str], doubt: Doubt
) -> Clocks:
    left = written.readings
    used = Readings(np.zeros_like(left.offsets), left.values[:0])
    rounding = np.full(len(sites.codes), _SECOND)
    if written.has(TWO_PARTS):
        left, in_hours = _with_units_settled(written, controls, doubt)
        rounding[in_hours] = _MINUTE
    if written.has(ELAPSED):
        left, used = _from_elapsed(written._replace(readings=left), controls, sites.codes == LICHESS)
    is_daily = controls.where(lambda control: control.base == np.inf) & (sites.codes == CHESSCOM)
    if is_daily.any():
        allowed = _milliseconds(controls.map(lambda control: control.seconds_a_move))
        left = _daily_time_left(left, is_daily, allowed, doubt)
    return Clocks(left, used, rounding)


def _milliseconds(seconds: Coded[float | None]) -> np.ndarray:
    return _SECOND * seconds.numpy(float)


def _with_units_settled(
    written: WrittenReadings, controls: Coded[TimeControl], doubt: Doubt
) -> tuple[Readings, np.ndarray]:
    """`1:30` is hours and minutes if the clock can hold that. Also gives the games in which it is."""
    readings, two_parts = written.readings, written.where(TWO_PARTS)
    values, games = readings.floats(), readings.games
    starts = _milliseconds(controls.map(lambda one: one.seconds_a_move if one.base == np.inf else one.base))
    starts = np.where(np.isnan(starts), readings.largest_where(~written.where(TWO_PARTS | ELAPSED)), starts)
    as_hours = 60 * readings.largest_where(two_parts)
    may_be_hours = ~_shows_seconds(written)
    # Increments and later periods can raise a clock above its start, but nowhere near 60 times.
    in_hours = may_be_hours & (as_hours <= 2 * starts)
    is_unclear = may_be_hours & np.isnan(starts) & (as_hours <= _LONGEST_CLOCK)
    is_unclear |= in_hours & ~readings.any_where(two_parts & (readings.places < _EARLY_PLIES))
    # It begins in hours, and goes on in another way.
    is_unclear |= ~in_hours & (60 * readings.largest_where(two_parts & (readings.places < 2)) <= 2 * starts)
    doubt(is_unclear, "clocks such as [%clk 1:30] were left out: they could be h:mm or m:ss")
    values[two_parts & in_hours[games]] *= 60
    values[two_parts & is_unclear[games]] = np.nan
    return readings.with_floats(values), in_hours


def _from_elapsed(
    written: WrittenReadings, controls: Coded[TimeControl], on_lichess: np.ndarray
) -> tuple[Readings, Readings]:
    """The time left, which only a time control of one period tells, and the time used."""
    readings, is_elapsed = written.readings, written.where(ELAPSED)
    values, games = readings.floats(), readings.games
    elapsed, left = np.where(is_elapsed, values, np.nan), np.where(is_elapsed, np.nan, values)
    used, zeros = np.full(len(values), np.nan), np.zeros(len(on_lichess))
    _run_clocks(readings.offsets, elapsed, zeros, zeros, used)

    bases = _milliseconds(controls.map(lambda control: control.base))
    gains = _milliseconds(controls.map(lambda control: None if control.has_periods else control.increment))
    gains[np.isnan(bases)] = np.nan
    # On Lichess a side's first move gains no increment.
    _run_clocks(readings.offsets, elapsed, np.where(on_lichess, bases - gains, bases), gains, left)
    # Whoever played on with no time left had more than the time control says.
    left[is_elapsed & readings.any_where(left < -_SECOND)[games]] = np.nan
    used[np.isinf(bases)[games]] = np.nan
    return readings.with_floats(np.maximum(left, 0)), readings.with_floats(-used)


@kernel(_nrt=False, no_cfunc_wrapper=True)
def _run_clocks(
    offsets: np.ndarray, elapsed: np.ndarray, starts: np.ndarray, gains: np.ndarray, left: np.ndarray
) -> None:
    """Fill what is NaN in `left` from the same side's last reading."""
    for game in range(len(starts)):
        for at in range(offsets[game], offsets[game + 1]):
            if np.isnan(left[at]):
                before = left[at - 2] if at - 2 >= offsets[game] else starts[game]
                left[at] = before + gains[game] - elapsed[at]


def _daily_time_left(readings: Readings, is_daily: np.ndarray, allowed: np.ndarray, doubt: Doubt) -> Readings:
    """Chess.com's archives give a tenth of the time that a daily move took, and other exports the time left.

    Few moves take longer than is `allowed`, or leave less than a tenth of it, so most readings tell which.
    """
    values, games = readings.floats(), readings.games
    left = allowed[games] - 10 * values
    votes_for_tenths = readings.count_where(left >= 0) - readings.count_where(left < 0)
    doubt(
        is_daily & (votes_for_tenths == 0) & readings.any_where(~np.isnan(values)),
        "the clocks of this daily game were left out: they could be the time left or the time taken",
    )
    # A move that took longer was made on vacation, and what its clock showed is unknown.
    left[left < 0] = np.nan
    meant = np.select([votes_for_tenths[games] > 0, votes_for_tenths[games] < 0], [left, values], np.nan)
    return readings.with_floats(np.where(is_daily[games], meant, values))
