"""Games from the JSON of Lichess and Chess.com, found one at a time so that a damaged one spoils no other.

Games may stand one to a line, in an array, or in an archive's `"games"`, and such files may be joined.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.store.records import Problem
from whatwins.sources.files.streams import as_utf8
from whatwins.sources.json.fields import Fields, Unusable, fields_of, is_game
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.source import Batch, Place, ReadOptions
from whatwins.sources.tags.games import games_from_tags
from whatwins.sources.tags.text_columns import null_if_unknown

_GAMES_PER_BATCH = 5_000
_CHARACTERS_PER_BATCH = 32_000_000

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

    def take_game(self) -> Any:
        """The game that starts here. Else None, and only one character is passed."""
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            value, end = None, self._at
        if end - self._at > MAX_GAME_CHARACTERS or not is_game(value):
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


def read_json(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Batch]:
    """Lichess's games, as lines or in an array, and Chess.com's monthly archives."""
    text = io.TextIOWrapper(as_utf8(stream, name), "utf-8")
    window = Window(iter(partial(text.read, 1 << 20), ""), options.start)
    return read_records(json_records(window, name), name, options, window)


def json_records(text: Window, file: str) -> Iterator[NumberedRecord | Problem]:
    """Each game with its line, and a Problem for each stretch of text that is no game."""
    damaged_from: int | None = None
    false_starts, has_games = 0, text.place.offset > 0
    while text.pass_frame() if damaged_from is None else text.pass_to_next_object():
        line = text.line
        if value := text.take_game():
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


def read_records(
    records: Iterable[NumberedRecord | Problem], name: str, options: ReadOptions, window: Window | None = None
) -> Iterator[Batch]:
    """Decoded games, each with its line if it has one, from `window` if a file. Gives at least one batch."""
    left = options.max_games
    games, problems, characters = [], [], 0
    for record in records:
        if isinstance(record, Problem):
            problems.append(record)
        else:
            line, game = record
            try:
                fields = fields_of(game)
                games.append((line, fields))
                characters += sum(len(text or "") for text in (fields.pgn, *fields.tags.values()))
            except Unusable as why:
                problems.append(Problem(name, line, str(why), skipped=True))
        is_full = len(games) + len(problems) >= _GAMES_PER_BATCH or characters >= _CHARACTERS_PER_BATCH
        if is_full or len(games) == left:
            batch = _batch(games, problems, name, options)
            games, problems, characters = [], [], 0
            # Damage is known only once the window has passed the game after it.
            yield replace(batch, end=window.place if window and not isinstance(record, Problem) else None)
            if left is not None and (left := left - len(batch.games)) <= 0:
                return
    yield _batch(games, problems, name, options)


def _batch(
    numbered: list[tuple[int | None, Fields]], problems: list[Problem], file: str, options: ReadOptions
) -> Batch:
    if not numbered:
        return Batch(problems=problems)
    lines, games = zip(*numbered, strict=True)
    tags, san = main_lines([game.pgn for game in games])
    for name in {name for game in games for name in game.tags}:
        given = pa.array([game.tags.get(name) for game in games], pa.string())
        tags[name] = pc.coalesce(null_if_unknown(tags[name]), given) if name in tags else given
    names = {name for game in games for name in game.known}
    known = {name: pa.array([game.known.get(name) for game in games]) for name in names}
    batch = games_from_tags(tags, san, file=file, lines=lines, known=known, headers_only=options.headers_only)
    return Batch(batch.games, problems=problems + batch.problems)
