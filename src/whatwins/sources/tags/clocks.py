"""A game's clocks: the time left, however it was written, and from that berserk, pace and duration."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whatwins.compiling import kernel
from whatwins.games.readings import Readings
from whatwins.sources.pgn.commands import ELAPSED, TWO_PARTS
from whatwins.sources.tags.text_columns import Coded, Columns, Tags, WrittenReadings, coded
from whatwins.sources.tags.time_controls import TimeControl

_SECOND, _MINUTE = 1000, 60_000
# No clock over the board shows more, so "3:00" is three minutes even without a time control.
_LONGEST_CLOCK = 160 * _MINUTE
# Readings that begin only after so many half-moves may be those of time trouble.
_EARLY_PLIES = 30

OPENING_MOVES = 15
# With an increment, a clock that has not once risen in so many moves is getting none.
_MOVES_TO_SHOW_NO_INCREMENT = 20
_ONE_PERIOD = re.compile(r"(\d+(?:\.\d+)?)\+(\d+(?:\.\d+)?)")
_FLAGS = {"true": 1.0, "1": 1.0, "yes": 1.0, "false": 0.0, "0": 0.0, "no": 0.0}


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
    written: WrittenReadings, controls: Coded[TimeControl], sites: Coded[str], tags: Tags
) -> Clocks:
    left = written.readings
    used = Readings(np.zeros_like(left.offsets), left.values[:0])
    rounding = np.full(tags.rows, _SECOND)
    if written.has(TWO_PARTS):
        left, in_hours = _with_units_settled(written, controls, tags)
        rounding[in_hours] = _MINUTE
    if written.has(ELAPSED):
        left, used = _from_elapsed(written._replace(readings=left), controls, sites.equals("lichess"))
    is_daily = controls.where(lambda control: control.base == np.inf) & sites.equals("chesscom")
    if is_daily.any():
        allowed = _milliseconds(controls.map(lambda control: control.seconds_a_move))
        left = _daily_time_left(left, is_daily, allowed, tags)
    return Clocks(left, used, rounding)


def _milliseconds(seconds: Coded[float | None]) -> np.ndarray:
    return _SECOND * seconds.numpy(float)


def _with_units_settled(
    written: WrittenReadings, controls: Coded[TimeControl], tags: Tags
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
    tags.doubt(is_unclear, "clocks such as [%clk 1:30] were left out: they could be h:mm or m:ss")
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


@kernel(_nrt=False)
def _run_clocks(
    offsets: np.ndarray, elapsed: np.ndarray, starts: np.ndarray, gains: np.ndarray, left: np.ndarray
) -> None:
    """Fill what is NaN in `left` from the same side's last reading."""
    for game in range(len(starts)):
        for at in range(offsets[game], offsets[game + 1]):
            if np.isnan(left[at]):
                before = left[at - 2] if at - 2 >= offsets[game] else starts[game]
                left[at] = before + gains[game] - elapsed[at]


def _daily_time_left(readings: Readings, is_daily: np.ndarray, allowed: np.ndarray, tags: Tags) -> Readings:
    """Chess.com's archives give a tenth of the time that a daily move took, and other exports the time left.

    Few moves take longer than is `allowed`, or leave less than a tenth of it, so most readings tell which.
    """
    values, games = readings.floats(), readings.games
    left = allowed[games] - 10 * values
    votes_for_tenths = readings.count_where(left >= 0) - readings.count_where(left < 0)
    tags.doubt(
        is_daily & (votes_for_tenths == 0) & readings.any_where(~np.isnan(values)),
        "the clocks of this daily game were left out: they could be the time left or the time taken",
    )
    # A move that took longer was made on vacation, and what its clock showed is unknown.
    left[left < 0] = np.nan
    meant = np.select([votes_for_tenths[games] > 0, votes_for_tenths[games] < 0], [left, values], np.nan)
    return readings.with_floats(np.where(is_daily[games], meant, values))


class _SideClock:
    """One side's readings in each game, whose first is at `first_place`."""

    def __init__(self, clocks: Readings, first_place: np.ndarray) -> None:
        self._clocks, self._first_place = clocks, first_place
        self.moves = (clocks.lengths - first_place + 1) // 2
        self.first = self.after(1)

    def after(self, move: np.ndarray | int) -> np.ndarray:
        return self._clocks.at(self._first_place + 2 * (move - 1))

    def take(self, games: np.ndarray) -> "_SideClock":
        return _SideClock(self._clocks.take(games), self._first_place[games])


def clock_columns(
    tags: Tags, games: Columns, clocks: Clocks, on_lichess: np.ndarray, black_starts: np.ndarray
) -> Columns:
    """`games` are the columns that have been read so far."""
    base, increment = coded(games["time_control"]).map(_in_milliseconds).numpy(float).T
    in_tournament = games["tournament"].to_numpy(zero_copy_only=False)
    stated = {side: _stated_berserk(tags, side) for side in ("white", "black")}
    starting_time = _starting_time(clocks, base, increment)
    gifts = _first_gifts(clocks, increment)
    columns, total = {}, np.zeros(tags.rows)
    for side, opponent, starts in (("white", "black", ~black_starts), ("black", "white", black_starts)):
        own, other = stated[side], stated[opponent]
        first_place = np.where(starts, 0, 1)
        clock, used = _SideClock(clocks.left, first_place), _SideClock(clocks.used, first_place)
        inferred = np.where(on_lichess, _berserk(clock, base, increment, in_tournament), np.nan)
        # Lichess names only a side that went berserk.
        inferred = np.where(np.isnan(inferred) & (other == 1), 0, inferred)
        berserk = np.where(np.isnan(own), inferred, own)
        gain = np.where(berserk == 1, 0, increment)
        # On Lichess a side's clock starts, and gains its increment, only after its first move.
        start = np.where(on_lichess, clock.first - gain, starting_time)
        first_gift = np.where(starts, *gifts)
        whole_game, opening = (
            _time_used(clock, used, start + gain * moves, moves, first_gift)
            for moves in (clock.moves, OPENING_MOVES)
        )
        total += np.where(clock.moves > 0, whole_game, 0)
        columns[f"{side}_berserk"] = pa.array(berserk == 1, mask=np.isnan(berserk))
        columns[f"{side}_opening_seconds"] = _as_seconds(opening)
    total += _time_run_out(games, clocks.left, black_starts)
    return columns | {"duration": _as_seconds(np.where(clocks.left.lengths > 0, total, np.nan))}


def _starting_time(clocks: Clocks, base: np.ndarray, increment: np.ndarray) -> np.ndarray:
    """Clocks over the board add an increment before the first move too. With still more it is unknown."""
    excess = np.fmax(clocks.left.at(0), clocks.left.at(1)) - base - increment - clocks.rounding
    return np.select([excess > increment, excess > 0], [np.nan, base + increment], base)


def _first_gifts(clocks: Clocks, increment: np.ndarray) -> np.ndarray:
    """(2, N): each side's first move at which its clock rose by more than the increment, or infinity.

    The opponent, an arbiter or a new period gave it time, and no file says how much.
    """
    first, most = np.full((2, len(increment)), np.inf), increment + clocks.rounding
    suspects = np.flatnonzero(_largest_rises(clocks.left) > most)
    readings = clocks.left.take(suspects)
    values, games = readings.floats(), suspects[readings.games]
    moves_before, sides = np.divmod(readings.places, 2)
    is_gift = (values - np.roll(values, 2) > most[games]) & (moves_before > 0)
    np.minimum.at(first, (sides[is_gift], games[is_gift]), moves_before[is_gift] + 1)
    return first


def _largest_rises(clocks: Readings) -> np.ndarray:
    """A quick look at every game, which may give too much for one that lacks some readings."""
    starts = clocks.offsets[:-1]
    rises = np.empty(len(clocks.values) + 2, np.int32)
    np.subtract(clocks.values[2:], clocks.values[:-2], out=rises[2:-2])
    rises[starts] = rises[starts + 1] = rises[-2:] = 0
    return np.maximum.reduceat(rises, starts)


def _time_used(
    clock: _SideClock, used: _SideClock, granted: np.ndarray, moves: np.ndarray | int, first_gift: np.ndarray
) -> np.ndarray:
    """On a side's first so many moves, for which the time control has `granted` it so much."""
    stated = used.after(moves)
    by_clock = np.where(moves < first_gift, granted - clock.after(moves), np.nan)
    return np.where(np.isnan(stated), by_clock, stated)


def _time_run_out(games: Columns, clocks: Readings, black_starts: np.ndarray) -> np.ndarray:
    """Whoever lost on time also used all that they had left. Only the side to move can have."""
    movers_win = np.where((clocks.lengths + black_starts) % 2, 0, 1)
    flagged = coded(games["termination"]).equals("time-forfeit") & (clocks.lengths > 1)
    flagged &= games["score"].to_numpy(zero_copy_only=False) != movers_win
    return np.where(flagged, clocks.at(clocks.lengths - 2), 0)


def _berserk(
    clock: _SideClock, base: np.ndarray, increment: np.ndarray, in_tournament: np.ndarray
) -> np.ndarray:
    """1, 0 or NaN. Berserk takes the increment, and half the time unless the increment is most of that."""
    first = clock.first
    is_halved = base >= 40 * increment
    berserk = (is_halved & (np.abs(first - base / 2) <= 1000)).astype(float)
    if len(unsure := np.flatnonzero(in_tournament & ~is_halved & ~np.isnan(first + base))):
        unsure_clock = clock.take(unsure)
        readings = np.array([unsure_clock.after(move + 1) for move in range(_MOVES_TO_SHOW_NO_INCREMENT)])
        has_risen = (np.diff(readings, axis=0) > 0).any(axis=0)
        never_rose = np.where(np.isnan(readings).any(axis=0), np.nan, 1)
        berserk[unsure] = np.where(has_risen, 0, never_rose)
    return np.where(np.isnan(first + base), np.nan, berserk)


def _stated_berserk(tags: Tags, side: str) -> np.ndarray:
    stated = tags.coded(f"{side}Berserk").map(lambda text: _FLAGS.get(text.lower(), np.nan)).numpy(float)
    known = np.asarray(tags.known.get(f"{side}_berserk", pa.nulls(tags.rows)).cast(pa.float64()))
    return np.where(np.isnan(known), stated, known)


def _in_milliseconds(time_control: str) -> tuple[float, float]:
    """The base and the increment; NaN for a control of several periods, or of days."""
    found = _ONE_PERIOD.fullmatch(time_control)
    return (1000 * float(found[1]), 1000 * float(found[2])) if found else (np.nan, np.nan)


def _as_seconds(milliseconds: np.ndarray) -> pa.Array:
    # Rounded readings can make it seem that less than none was used.
    return pa.array((np.maximum(milliseconds, 0) / 1000).astype(np.float32), mask=np.isnan(milliseconds))
