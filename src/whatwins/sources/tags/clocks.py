"""A game's clocks and evaluations, and what the clocks tell: berserk, pace, and how long the game ran."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import MATE, Readings
from whatwins.sources.tags.text_columns import Tags, coded

# No file has these tags. They carry lists of int32, with a reading for each word of the main line.
CLOCKS_TAG, EVALUATIONS_TAG = "clock readings", "evaluation readings"

OPENING_MOVES = 15
# With an increment, a clock that has not once risen in so many moves is getting none.
_MOVES_TO_SHOW_NO_INCREMENT = 20
_ONE_PERIOD = re.compile(r"(\d+(?:\.\d+)?)\+(\d+(?:\.\d+)?)")
_FLAGS = {"true": 1.0, "1": 1.0, "yes": 1.0, "false": 0.0, "0": 0.0, "no": 0.0}


def clock_columns(
    tags: Tags,
    known: Mapping[str, pa.Array],
    games: Mapping[str, pa.Array],
    clocks: Readings,
    on_lichess: np.ndarray,
) -> dict[str, pa.Array]:
    """`games` are the columns that have been read so far."""
    evaluations = readings_of(tags, EVALUATIONS_TAG, known.get("evaluations"), 1)
    black_starts = coded(games["start_fen"]).where(lambda fen: " b " in fen)
    plies = games["plies"].fill_null(0).to_numpy()
    columns = {
        "clocks": clocks.packed(plies, by_side=True),
        "evaluations": _with_mates_signed(evaluations, black_starts).packed(plies, by_side=False),
    }

    base, increment = coded(games["time_control"]).map(_in_milliseconds).numpy(float).T
    in_tournament = games["tournament"].to_numpy(zero_copy_only=False)
    stated = {side: _stated_berserk(tags, known, side) for side in ("white", "black")}
    total = np.zeros(tags.rows)
    for side, opponent, starts in (("white", "black", ~black_starts), ("black", "white", black_starts)):
        own, other = stated[side], stated[opponent]
        clock = _SideClock(clocks, np.where(starts, 0, 1))
        inferred = np.where(on_lichess, _berserk(clock, base, increment, in_tournament), np.nan)
        # Lichess names only a side that went berserk.
        inferred = np.where(np.isnan(inferred) & (other == 1), 0, inferred)
        berserk = np.where(np.isnan(own), inferred, own)
        gain = np.where(berserk == 1, 0, increment)
        # On Lichess a side's clock starts, and gains its increment, only after its first move.
        start = np.where(on_lichess, clock.first - gain, base)
        total += np.where(clock.moves > 0, start + gain * clock.moves - clock.after(clock.moves), 0)
        opening = start + gain * OPENING_MOVES - clock.after(OPENING_MOVES)
        columns[f"{side}_berserk"] = pa.array(berserk == 1, mask=np.isnan(berserk))
        columns[f"{side}_opening_seconds"] = _as_seconds(opening)

    # Whoever lost on time also used all that they had left.
    flagged = coded(games["termination"]).where("time-forfeit".__eq__)
    total += np.where(flagged, np.nan_to_num(clocks.at(clocks.lengths - 2)), 0)
    return columns | {"duration": _as_seconds(np.where(clocks.lengths > 0, total, np.nan))}


def readings_of(tags: Tags, name: str, known: pa.Array | None, scale: int) -> Readings:
    """The `known` lists, and elsewhere those from the comments."""
    lists = tags.lists(name)
    if known is not None and known.null_count < len(known):
        given = pa.ListArray.from_arrays(*Readings.of(known, scale), mask=known.is_null())
        lists = pc.coalesce(given, lists)
    return Readings.of(lists)


def _with_mates_signed(evaluations: Readings, black_starts: np.ndarray) -> Readings:
    """Mate in 0 has no sign of its own: whoever has just moved has mated."""
    places = np.flatnonzero(np.abs(evaluations.values) == MATE)
    if not len(places):
        return evaluations
    games = np.searchsorted(evaluations.offsets, places, side="right") - 1
    values = evaluations.values.copy()
    values[places] = np.where((places - evaluations.offsets[games] + black_starts[games]) % 2, -MATE, MATE)
    return evaluations._replace(values=values)


class _SideClock:
    """One side's readings in each game, whose first is at `first_place`."""

    def __init__(self, clocks: Readings, first_place: np.ndarray) -> None:
        self._clocks, self._first_place = clocks, first_place
        self.moves = (clocks.lengths - first_place + 1) // 2
        self.first = self.after(1)

    def after(self, move: np.ndarray | int) -> np.ndarray:
        return self._clocks.at(self._first_place + 2 * (move - 1))


def _berserk(
    clock: _SideClock, base: np.ndarray, increment: np.ndarray, in_tournament: np.ndarray
) -> np.ndarray:
    """1, 0 or NaN. Berserk takes the increment, and half the time unless the increment is most of that."""
    first = clock.first
    is_halved = base >= 40 * increment
    berserk = (is_halved & (np.abs(first - base / 2) <= 1000)).astype(float)
    if (unsure := in_tournament & ~is_halved & ~np.isnan(first + base)).any():
        readings = np.array([clock.after(move + 1) for move in range(_MOVES_TO_SHOW_NO_INCREMENT)])
        has_risen = (np.diff(readings, axis=0) > 0).any(axis=0)
        never_rose = np.where(np.isnan(readings).any(axis=0), np.nan, 1)
        berserk = np.where(unsure & ~has_risen, never_rose, berserk)
    return np.where(np.isnan(first + base), np.nan, berserk)


def _stated_berserk(tags: Tags, known: Mapping[str, pa.Array], side: str) -> np.ndarray:
    stated = tags.coded(f"{side}Berserk").map(lambda text: _FLAGS.get(text.lower(), np.nan)).numpy(float)
    if (given := known.get(f"{side}_berserk")) is not None:
        flags = given.cast(pa.float64()).to_numpy(zero_copy_only=False)
        stated = np.where(np.isnan(flags), stated, flags)
    return stated


def _in_milliseconds(time_control: str) -> tuple[float, float]:
    """The base and the increment; NaN for a control of several periods, or of days."""
    found = _ONE_PERIOD.fullmatch(time_control)
    return (1000 * float(found[1]), 1000 * float(found[2])) if found else (np.nan, np.nan)


def _as_seconds(milliseconds: np.ndarray) -> pa.Array:
    # A gift of time from the opponent can make it seem that less than none was used.
    return pa.array((np.maximum(milliseconds, 0) / 1000).astype(np.float32), mask=np.isnan(milliseconds))
