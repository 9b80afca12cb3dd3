"""The scanner's working arrays, and their copies as Arrow columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whatwins.compiling_ahead import SCANNER, wait_for
from whatwins.games.readings import MISSING
from whatwins.sources.pgn.commands import CLOCK, EVALUATION, FORM
from whatwins.sources.pgn.lexing import PADDING, Bytes
from whatwins.sources.pgn.limits import MAX_GAME_BYTES, MAX_TAG_BYTES
from whatwins.sources.pgn.scanner import LOOKAHEAD, scan_games
from whatwins.sources.pgn.tag_pairs import name_table
from whatwins.sources.tags.evaluations import PROFILE_TAG
from whatwins.sources.tags.games import LAST_COMMENT_TAG, OTHER_TAGS_TAG, TAG_NAMES
from whatwins.sources.tags.written_readings import CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG

GAMES_PER_BATCH = 16_384
# Small enough that text is still in the processor's cache when it is scanned.
PIECE_BYTES = 1 << 19
TEXT_BYTES = MAX_GAME_BYTES + LOOKAHEAD + PIECE_BYTES + PADDING

SCANNED_NAMES = (*TAG_NAMES, PROFILE_TAG, LAST_COMMENT_TAG, OTHER_TAGS_TAG)
_NAMES = name_table(TAG_NAMES)


@dataclass(frozen=True)
class Scanned:
    """Undecoded tags and main lines, and the scanner's `facts`: a row for each game or stray text."""

    tags: dict[str, pa.Array]
    san: pa.Array
    readings: dict[str, pa.Array]
    facts: np.ndarray

    def last_tag(self, name: str) -> bytes:
        return bytes(self.tags[name][-1].as_py()) if name in self.tags else b""

    def without_last(self) -> "Scanned":
        tags, readings = (
            {name: values[:-1] for name, values in one.items()} for one in (self.tags, self.readings)
        )
        return Scanned(tags, self.san[:-1], readings, self.facts[:, :-1])


class Columns:
    """Holds `games` scanned so far. Most of its memory is touched only by extreme input."""

    def __init__(self) -> None:
        wait_for(SCANNER)
        self.games = 0
        self.facts = np.empty((5, GAMES_PER_BATCH), np.int64)
        share = 80 * GAMES_PER_BATCH + 3 * MAX_TAG_BYTES
        self._spans = np.zeros((len(SCANNED_NAMES), 3), np.int64)
        self._values = np.empty(len(SCANNED_NAMES) * share, np.uint8)
        # Rows a power of two apart would evict each other from the processor's cache.
        self._offsets = np.empty((len(SCANNED_NAMES) + 2, GAMES_PER_BATCH + 16), np.int32)
        self._offsets[:, 0] = [*range(0, len(self._values), share), 0, 0]
        self._san = np.empty(3 * TEXT_BYTES + 512 * GAMES_PER_BATCH, np.uint8)
        self._readings = np.empty((3, len(self._san) // 2), np.int32)

    def scan(
        self, text: Bytes, at: int, end: int, is_last: bool, line: int, most: int
    ) -> tuple[int, int, int]:
        """Add games until there are `most`. Gives why it stopped, and the `at` and `line` to go on from."""
        text[end : end + PADDING] = 0
        arrays = _NAMES, self._spans, self._values, self._offsets, self._san, self._readings, self.facts
        reason, at, line, self.games = scan_games(
            text, at, end, is_last, line, self.games, min(most, GAMES_PER_BATCH), *arrays
        )
        return reason, at, line

    def take(self) -> Scanned:
        """The games so far, leaving room for more."""
        games, self.games = self.games, 0
        *tag_offsets, san_offsets, word_offsets = self._offsets[:, : games + 1]
        tags = {
            name: _copied(self._values, offsets)
            for name, offsets in zip(SCANNED_NAMES, tag_offsets, strict=True)
            if offsets[-1] > offsets[0]
        }
        readings = {
            CLOCKS_TAG: _copied_readings(self._readings[CLOCK], word_offsets, MISSING),
            EVALUATIONS_TAG: _copied_readings(self._readings[EVALUATION], word_offsets, MISSING),
            FORMS_TAG: _copied_readings(self._readings[FORM], word_offsets, 0),
        }
        return Scanned(tags, _copied(self._san, san_offsets), readings, self.facts[:, :games].copy())


def _copied(data: Bytes, offsets: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(_copy(data[offsets[0] : offsets[-1]]))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _copied_readings(readings: np.ndarray, offsets: np.ndarray, blank: int) -> pa.Array:
    values = readings[: offsets[-1]]
    if values.max(initial=blank) == blank:
        return pa.nulls(len(offsets) - 1, pa.list_(pa.int32()))
    return pa.ListArray.from_arrays(offsets.copy(), _copy(values))


def _copy(values: np.ndarray) -> np.ndarray:
    """In Arrow's memory, which is used again where NumPy's would be fresh pages each time."""
    copy = np.frombuffer(pa.allocate_buffer(values.nbytes), values.dtype)
    copy[:] = values
    return copy


def warm_up() -> None:
    """Call the scanner once, for `compiling_ahead`."""
    Columns().scan(np.zeros(TEXT_BYTES, np.uint8), 0, 0, True, 1, 1)
