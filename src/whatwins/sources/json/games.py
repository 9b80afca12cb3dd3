"""Games from the JSON of Lichess and of Chess.com."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import GAME_SCHEMA
from whatwins.sources.files.decoding import as_utf8
from whatwins.sources.json.fields import KNOWN_COLUMNS, KNOWN_LISTS, Fields, Unusable, fields_of, is_game
from whatwins.sources.json.records import NumberedRecord, Window, json_records
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.source import Batch, Problem, ReadOptions
from whatwins.sources.tags.games import games_from_tags
from whatwins.workers import Workers

_GAMES_PER_BATCH = 5_000
_CHARACTERS_PER_BATCH = 32_000_000


def read_json(stream: IO[bytes], name: str, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
    """Lichess's games, as lines or in an array, and Chess.com's monthly archives."""
    text = io.TextIOWrapper(as_utf8(stream, name), "utf-8")
    window = Window(iter(partial(text.read, 1 << 20), ""), options.start)
    return read_records(json_records(window, name, is_game), name, options, window)


def read_records(
    records: Iterable[NumberedRecord | Problem], name: str, options: ReadOptions, window: Window | None = None
) -> Iterator[Batch]:
    """Decoded games, each with its line if it has one, from `window` if a file. Gives at least one batch."""
    left, waiting = options.max_games, _Waiting(name)
    for record in records:
        waiting.add(record)
        if waiting.is_full or len(waiting.games) == left:
            batch, waiting = waiting.batch(options), _Waiting(name)
            # Damage is known only once the window has passed the game after it.
            yield replace(batch, end=window.place if window and not isinstance(record, Problem) else None)
            if left is not None and (left := left - len(batch.games)) <= 0:
                return
    yield waiting.batch(options)


@dataclass
class _Waiting:
    file: str
    games: list[Fields] = field(default_factory=list)
    lines: list[Any] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    characters: int = 0

    @property
    def is_full(self) -> bool:
        return (
            len(self.games) + len(self.problems) >= _GAMES_PER_BATCH
            or self.characters >= _CHARACTERS_PER_BATCH
        )

    def add(self, record: NumberedRecord | Problem) -> None:
        if isinstance(record, Problem):
            self.problems.append(record)
            return
        line, game = record
        try:
            fields = fields_of(game)
        except Unusable as why:
            self.problems.append(Problem(self.file, line, str(why), skipped=True))
            return
        self.games.append(fields)
        self.lines.append(line)
        self.characters += sum(len(text or "") for text in (fields.pgn, *fields.tags.values()))

    def batch(self, options: ReadOptions) -> Batch:
        if not self.games:
            return Batch(GAME_SCHEMA.empty_table(), problems=self.problems)
        tags, san = main_lines([game.pgn for game in self.games])
        for name in {name for game in self.games for name in game.tags}:
            given = pa.array([game.tags.get(name) for game in self.games], pa.string())
            tags[name] = pc.coalesce(_filled(tags[name]), given) if name in tags else given
        known = {
            name: pa.array([game.known.get(name) for game in self.games], GAME_SCHEMA.field(name).type)
            for name in KNOWN_COLUMNS
        }
        for name in KNOWN_LISTS:
            known[name] = pa.array([game.known.get(name) for game in self.games], pa.list_(pa.float64()))
        lines = None if None in self.lines else self.lines
        batch = games_from_tags(
            tags, san, file=self.file, lines=lines, known=known, headers_only=options.headers_only
        )
        problems = sorted(self.problems + batch.problems, key=lambda problem: problem.line or 0)
        return Batch(batch.games, problems=problems)


def _filled(tag: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(tag, pa.array(["", "?"])), None, tag)
