"""Finds the games in JSON text one at a time, so that a damaged one does not take the rest with it.

Games may stand one to a line, in an array, or in an archive's `"games"`, and such files may be joined.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from whatwins.errors import DataError
from whatwins.sources.source import Place, Problem

MAX_GAME_CHARACTERS = 2_000_000
_MAX_FALSE_STARTS = 2_000

# What frames the games: brackets, commas, byte order marks, an archive's opening and its other plain
# keys, and the fences and comments of text that was pasted.
_FRAME = re.compile(
    r"""(?: [\s\ufeff\[\],}]+ | \{\s*(?:"\w+"\s*:\s*(?:"[^"\\]*"|[-\w.]+)\s*,\s*)*"games"\s*:\s*\[
        | (?:```|//)[^\n]* )*+""",
    re.VERBOSE,
)
_DECODER = json.JSONDecoder(strict=False)

NumberedRecord = tuple[int | None, Any]


def json_records(
    text: "Window", file: str, is_game: Callable[[Any], bool]
) -> Iterator[NumberedRecord | Problem]:
    """Each game with its line, and a Problem for each stretch of text that is no game."""
    damaged_from: int | None = None
    false_starts, has_games = 0, text.place.offset > 0
    while text.pass_frame() if damaged_from is None else text.pass_to_next_object():
        line = text.line
        if value := text.take(is_game):
            if damaged_from is not None:
                yield _damage(file, damaged_from, line)
            yield line, value
            damaged_from, false_starts, has_games = None, 0, True
        else:
            damaged_from = damaged_from or line
            false_starts += 1
        if false_starts > _MAX_FALSE_STARTS:
            break
    if text.is_lost or false_starts > _MAX_FALSE_STARTS or (damaged_from and not has_games):
        raise DataError(
            f"{file} holds no Lichess or Chess.com game from line {damaged_from or text.line} on: the JSON "
            f"is of another kind, is damaged, or has a game of over {MAX_GAME_CHARACTERS:,} characters."
        )
    if damaged_from is not None:
        yield _damage(file, damaged_from, text.line)


def _damage(file: str, first: int, following: int) -> Problem:
    extent = f", as is all up to line {following}" if following > first + 1 else ""
    return Problem(file, first, f"this JSON is cut short, damaged or not a game{extent}", skipped=True)


class Window:
    """A place in a long text, with room for one game ahead of it. `passed` counts from the last game."""

    def __init__(self, pieces: Iterator[str], start: Place | None = None) -> None:
        self.line, self.passed = start.line if start else 1, 0
        self._pieces, self._text, self._at = pieces, "", 0
        self._offset = left = start.offset if start else 0
        while left and (piece := next(pieces, None)) is not None:
            self._text, left = piece[left:], max(left - len(piece), 0)

    @property
    def place(self) -> Place:
        return Place(self._offset, self.line)

    @property
    def is_lost(self) -> bool:
        return self.passed > 4 * MAX_GAME_CHARACTERS

    def pass_frame(self) -> bool:
        """Whether there is more after it."""
        while self._has_more():
            frame = _FRAME.match(self._text, self._at)
            if not frame or frame.end() == self._at:
                return True
            self._move_to(frame.end())
        return False

    def pass_to_next_object(self) -> bool:
        while self._has_more():
            brace = self._text.find("{", self._at)
            if brace == self._at:
                return True
            self._move_to(len(self._text) if brace < 0 else brace)
        return False

    def take(self, is_wanted: Callable[[Any], bool]) -> Any:
        """The value that starts here if it is wanted. Else None, and only one character is passed."""
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            value, end = None, self._at
        if end - self._at > MAX_GAME_CHARACTERS or not is_wanted(value):
            self._move_to(self._at + 1)
            return None
        self._move_to(end)
        self.passed = 0
        return value

    def _has_more(self) -> bool:
        ahead = len(self._text) - self._at
        if ahead < MAX_GAME_CHARACTERS:
            more = []
            while ahead < 2 * MAX_GAME_CHARACTERS and (piece := next(self._pieces, None)) is not None:
                more.append(piece)
                ahead += len(piece)
            if more:
                self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return ahead > 0 and not self.is_lost

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self.passed += place - self._at
        self._offset += place - self._at
        self._at = place
