"""Run the scanner over sections of PGN that hold whole games, so that several threads can scan one file.

The cuts depend on the text and on `--memory` alone, so the batches are the same whatever the threads.
"""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from threading import local
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whatwins.compiling_ahead import SCANNER, wait_for
from whatwins.errors import DataError
from whatwins.games.readings import MISSING
from whatwins.sources.files.streams import Content, Piece, from_pieces
from whatwins.sources.pgn.commands import CLOCK, EVALUATION, FORM
from whatwins.sources.pgn.lexing import MAX_GAME_BYTES, MAX_TAG_BYTES, PADDING, STRAY_TEXT, Bytes
from whatwins.sources.pgn.scanner import DAMAGE, FULL, LONG_GAME, LOOKAHEAD, scan_games
from whatwins.sources.pgn.tag_pairs import name_table
from whatwins.sources.tags import text_columns
from whatwins.sources.tags.games import TAG_NAMES
from whatwins.workers import Workers

# The Python calls for a batch hold the GIL, and are the same for few games as for many.
GAMES_PER_BATCH = 32_768
# Small enough that text is still in the processor's cache when it is scanned.
PIECE_BYTES = 1 << 19
TEXT_BYTES = MAX_GAME_BYTES + LOOKAHEAD + PIECE_BYTES + PADDING

_SCANNED = (*TAG_NAMES, text_columns.PROFILE_TAG, text_columns.LAST_COMMENT_TAG, text_columns.OTHER_TAGS_TAG)
_NAMES = name_table(TAG_NAMES)

SECTION_BYTES = 64 << 20
_MEMORY_FOR_WHOLE_SECTIONS = 2_000_000_000
_BYTES_SEARCHED_FOR_A_CUT = 1 << 16
# A result, an empty line and two tags. That ends a game even within a comment that was never closed.
_END_OF_A_GAME = re.compile(
    rb'\s(?:1-0|0-1|1/2-1/2|\*)(?=(?:\r?\n){2,4}\[Event "[^"\r\n]*"\]\r?\n\[\w+ "[^"\r\n]*"\])'
)
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class Scanned:
    """Main lines, undecoded tags and readings, and the scanner's `facts`, for each game or stray text."""

    san: pa.Array
    tags: dict[str, pa.Array]
    facts: np.ndarray

    @property
    def games(self) -> int:
        return int((self.facts[DAMAGE] != STRAY_TEXT).sum())

    def last_tag(self, name: str) -> bytes:
        return self.tags[name][-1].as_py() if name in self.tags else b""

    def take(self, rows: np.ndarray) -> "Scanned":
        tags = {name: values.take(rows) for name, values in self.tags.items()}
        return Scanned(self.san.take(rows), tags, self.facts[:, rows])


@dataclass(frozen=True)
class Stretch:
    """Some games of a section. Their lines, and the `size` and `lines` so far, count from 0 at its start."""

    scanned: Scanned
    size: int
    lines: int
    ends_section: bool = False
    ends_file: bool = False
    ends_with_line_break: bool = False
    meets_long_game: bool = False


class Stop(NamedTuple):
    """Why the scanner stopped, and the byte and line to go on from."""

    reason: int
    at: int
    line: int


class Scanner:
    """Room for `text`, and the `games` scanned so far. Only extreme input touches most of its memory."""

    def __init__(self) -> None:
        wait_for(SCANNER)
        self.games = 0
        self.text = np.empty(TEXT_BYTES, np.uint8)
        self._facts = np.empty((5, GAMES_PER_BATCH), np.int64)
        share = 40 * GAMES_PER_BATCH + 3 * MAX_TAG_BYTES
        self._spans = np.zeros((len(_SCANNED), 3), np.int64)
        self._values = np.empty(len(_SCANNED) * share, np.uint8)
        # Rows a power of two apart would evict each other from the processor's cache.
        self._offsets = np.empty((len(_SCANNED) + 2, GAMES_PER_BATCH + 16), np.int32)
        self._offsets[:, 0] = [*range(0, len(self._values), share), 0, 0]
        self._san = np.empty(3 * TEXT_BYTES + 512 * GAMES_PER_BATCH, np.uint8)
        self._readings = np.empty((3, len(self._san) // 2), np.int32)

    def scan(self, at: int, end: int, is_last: bool, line: int, most: int) -> Stop:
        """Add games from `text[at:end]` until there are `most`."""
        self.text[end : end + PADDING] = 0
        arrays = _NAMES, self._spans, self._values, self._offsets, self._san, self._readings, self._facts
        reason, at, line, self.games = scan_games(
            self.text, at, end, is_last, line, self.games, min(most, GAMES_PER_BATCH), *arrays
        )
        return Stop(reason, at, line)

    def take(self) -> Scanned:
        """The games so far, leaving room for more."""
        games, self.games = self.games, 0
        *tag_offsets, san_offsets, word_offsets = self._offsets[:, : games + 1]
        tags = {
            name: _copied(self._values, offsets)
            for name, offsets in zip(_SCANNED, tag_offsets, strict=True)
            if offsets[-1] > offsets[0]
        }
        readings = self._readings[:, : word_offsets[-1]]
        tags[text_columns.CLOCKS_TAG] = _copied_readings(readings[CLOCK], word_offsets, MISSING)
        tags[text_columns.EVALUATIONS_TAG] = _copied_readings(readings[EVALUATION], word_offsets, MISSING)
        tags[text_columns.FORMS_TAG] = _copied_readings(readings[FORM], word_offsets, 0)
        return Scanned(_copied(self._san, san_offsets), tags, self._facts[:, :games].copy())

    def stretches(self, section: Content, most: int | None) -> Iterator[Stretch]:
        at = line = 0
        end, is_last = self._refill(section, 0, 0)
        while most != 0:
            reason, at, line = self.scan(at, end, is_last, line, most or GAMES_PER_BATCH)
            size = section.bytes_read - (end - at)
            if reason == LONG_GAME:
                yield Stretch(self.take(), size, line, meets_long_game=True)
                return
            if is_last and (reason != FULL or not self.text[at:end].tobytes().strip()):
                yield Stretch(
                    self.take(),
                    section.bytes_read,
                    line + len(_LINE_END.findall(self.text[at:end].data)),
                    ends_section=True,
                    ends_with_line_break=self.text[end - 1] in b"\r\n",
                )
                return
            if reason == FULL:
                scanned = self.take()
                yield Stretch(scanned, size, line)
                most = most and most - scanned.games
            else:
                (end, is_last), at = self._refill(section, at, end), 0

    def _refill(self, section: Content, at: int, end: int) -> tuple[int, bool]:
        """Move the unscanned text to the front, and add a piece. Gives its end, and whether that is all."""
        self.text[: end - at] = self.text[at:end]
        end -= at
        # A long game is scanned again after each piece, so the pieces grow with it.
        full = min(end + max(PIECE_BYTES, end), TEXT_BYTES - PADDING)
        while end < full and (piece := section.piece(full - end)):
            # Unlike a memoryview, NumPy lets other threads run while it copies.
            self.text[end : end + len(piece)] = np.frombuffer(piece, np.uint8)
            end += len(piece)
        return end, end < full


def _copied(data: Bytes, offsets: np.ndarray) -> pa.Array:
    """`concat_arrays` copies to Arrow's memory, which is used again where NumPy's would be fresh pages."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.concat_arrays([pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)])


def _copied_readings(readings: np.ndarray, offsets: np.ndarray, blank: int) -> pa.Array:
    if readings.max(initial=blank) == blank:
        return pa.nulls(len(offsets) - 1, pa.list_(pa.int32()))
    return pa.concat_arrays([pa.ListArray.from_arrays(offsets, readings)])


def warm_up() -> None:
    """Call the scanner once, for `compiling_ahead`."""
    Scanner().scan(0, 0, True, 1, 1)


class Sections:
    """One pass over a text from `offset`. A `failure` to read it waits, so that earlier games are given."""

    def __init__(self, content: Content, offset: int, memory_bytes: int) -> None:
        self.failure: DataError | None = None
        self._content, self._offset = content, offset
        self._section_bytes = SECTION_BYTES // (2 if memory_bytes < _MEMORY_FOR_WHOLE_SECTIONS else 1)
        self._has_more, self._carried = True, b""
        self._of_thread = local()

    def stretches(self, workers: Workers, most: int | None) -> Generator[Stretch, None, None]:
        """They stop after the `most` games, if that is given."""
        for _ in self._pieces(self._offset):
            pass
        while self._has_more and most != 0:
            for stretch in self._scan(self._section(), most):
                yield self._marked(stretch)
                most = most and most - stretch.scanned.games
            # Only after the first section, so that a file which is no PGN is refused without reading ahead.
            if workers.jobs > 1 and most is None:
                yield from chain.from_iterable(workers.map_locally(lambda task: task(), self._tasks()))

    def _tasks(self) -> Iterator[Callable[[], list[Stretch]]]:
        while self._has_more:
            section, held, size = self._section(), deque[Piece](), 0
            while size < 2 * self._section_bytes and (piece := next(section, None)) is not None:
                held.append(piece)
                size += len(piece)
            if size < 2 * self._section_bytes and self._has_more:
                yield partial(list, self._scan(_drained(held), None))
            else:  # The last section, or text with no place to cut, is scanned here as it comes.
                for stretch in self._scan(chain(_drained(held), section), None):
                    yield partial(list, [self._marked(stretch)])

    def _marked(self, stretch: Stretch) -> Stretch:
        """For one that has just been scanned, in the thread that reads."""
        return replace(stretch, ends_file=stretch.ends_section and not self._has_more)

    def _section(self) -> Iterator[Piece]:
        yield self._carried
        while self._has_more:
            yield from self._pieces(self._section_bytes)
            text = b"".join(self._pieces(_BYTES_SEARCHED_FOR_A_CUT))
            if self._has_more and (end := _END_OF_A_GAME.search(text)):
                self._carried = text[end.end() :]
                yield text[: end.end()]
                return
            yield text

    def _pieces(self, size: int) -> Iterator[Piece]:
        try:
            while size and self._has_more:
                piece = self._content.piece(size)
                self._has_more, size = bool(piece), size - len(piece)
                yield piece
        except DataError as error:
            self.failure, self._has_more = error, False

    def _scan(self, pieces: Iterable[Piece], most: int | None) -> Iterator[Stretch]:
        # Fresh memory is slow to touch, so each thread keeps its own.
        if not hasattr(self._of_thread, "scanner"):
            self._of_thread.scanner = Scanner()
        yield from self._of_thread.scanner.stretches(from_pieces(iter(pieces), self._content.name), most)


def _drained(pieces: deque[Piece]) -> Iterator[Piece]:
    while pieces:
        yield pieces.popleft()
