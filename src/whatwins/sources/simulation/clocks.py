"""Clock readings for games whose results and moves are already decided.

A move's time is exponential, at a rate that is higher for the winner than for the loser by the worth of a
second. By Bayes's rule, each second ahead then adds that worth to the log odds, at any ply.
"""

import numpy as np
import pyarrow as pa

from whatwins.compiling import kernel
from whatwins.sources.simulation.playouts import LONGEST_GAME

# At the usual pace the clock lasts this many moves.
_MOVES_ON_THE_CLOCK = 80
_READING = np.frombuffer(b"{ [%clk 0:00:00] } ", np.uint8)
_MINUTES_AT, _SECONDS_AT = 10, 13
_BLACKS_NUMBER = len("60... ")
_ZERO, _STOP, _SPACE = b"0. "


def with_clocks(
    movetext: pa.Array, games: np.ndarray, worth: float, hurry: float, rng: np.random.Generator
) -> pa.Array:
    """`movetext` of the `GAME` records with a reading after each move. `worth` is in log odds a second."""
    sides = ("white", "black")
    start = np.column_stack([games["base"] / (1 + games[f"{side}_berserk"]) for side in sides])
    moods = np.column_stack([games[f"{side}_mood"] for side in sides]).clip(-1, 1)
    rates = _MOVES_ON_THE_CLOCK / start * np.exp(-hurry * moods)
    rates += worth * np.outer(games["score"] - 0.5, [1, -1])
    _, offsets, text = movetext.buffers()
    written = np.empty(len(text) + len(games) * LONGEST_GAME * (len(_READING) + _BLACKS_NUMBER), np.uint8)
    ends = np.zeros(len(games) + 1, np.int32)
    _write(np.frombuffer(text, np.uint8), np.frombuffer(offsets, np.int32), start, rates, written, ends, rng)
    return pa.StringArray.from_buffers(len(games), pa.py_buffer(ends), pa.py_buffer(written[: ends[-1]]))


@kernel
def _write(
    text: np.ndarray,
    offsets: np.ndarray,
    start: np.ndarray,
    rates: np.ndarray,
    written: np.ndarray,
    ends: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Every word of `text` ends in a space, and is a move unless it ends in a full stop."""
    at = 0
    left = np.empty(2)
    for game in range(len(start)):
        left[0], left[1], ply = start[game, 0], start[game, 1], 0
        for index in range(offsets[game], offsets[game + 1]):
            written[at] = text[index]
            at += 1
            if text[index] != _SPACE or text[index - 1] == _STOP:
                continue
            side = ply % 2
            # As on Lichess, the clocks start after each side's first move.
            if ply >= 2:
                left[side] = max(left[side] - rng.standard_exponential() / rates[game, side], 0.0)
            for letter in range(len(_READING)):
                written[at + letter] = _READING[letter]
            minutes, seconds = divmod(int(left[side] + 0.5), 60)
            _two_digits(minutes, written, at + _MINUTES_AT)
            _two_digits(seconds, written, at + _SECONDS_AT)
            at += len(_READING)
            if side == 0 and index + 1 < offsets[game + 1]:
                at = _blacks_number(ply // 2 + 1, written, at)
            ply += 1
        ends[game + 1] = at


@kernel(inline="always")
def _two_digits(number: int, written: np.ndarray, at: int) -> None:
    written[at], written[at + 1] = _ZERO + number // 10, _ZERO + number % 10


@kernel(inline="always")
def _blacks_number(number: int, written: np.ndarray, at: int) -> int:
    if number >= 10:
        written[at] = _ZERO + number // 10
        at += 1
    written[at] = _ZERO + number % 10
    written[at + 1] = written[at + 2] = written[at + 3] = _STOP
    written[at + 4] = _SPACE
    return at + 5
