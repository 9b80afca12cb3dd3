"""One Lichess account's games on disk: an unbroken stretch of its history, which grows at both ends."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from whatwins.errors import DataError

_TABLES = """
CREATE TABLE IF NOT EXISTS games (id TEXT PRIMARY KEY, created_at INTEGER, finished INTEGER, json BLOB);
CREATE INDEX IF NOT EXISTS by_time ON games (created_at, id, finished);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY);
"""
_GAMES_PER_COMMIT = 200
# The values of `finished`.
_IN_PROGRESS, _PLAYED, _ABORTED = range(3)
_STATES = {"created": _IN_PROGRESS, "started": _IN_PROGRESS, "aborted": _ABORTED}


class CachedHistory:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, game: dict[str, Any], line: bytes) -> bool:
        """Keep the newer copy of a game, and say whether it was unknown."""
        known = self._value("SELECT count(*) FROM games WHERE id = ?", game["id"])
        finished = _STATES.get(str(game.get("status")), _PLAYED)
        self._database.execute(
            "INSERT OR REPLACE INTO games VALUES (?, ?, ?, ?)",
            (game["id"], game["createdAt"], finished, line),
        )
        if self._database.total_changes % _GAMES_PER_COMMIT == 0:
            self.save()
        return not known

    def forget(self, game_ids: set[str]) -> None:
        self._database.executemany("DELETE FROM games WHERE id = ?", [(game_id,) for game_id in game_ids])

    def mark_whole(self, is_whole: bool) -> None:
        self._database.execute("DELETE FROM facts WHERE name = 'reaches the first game'")
        if is_whole:
            self._database.execute("INSERT INTO facts VALUES ('reaches the first game')")

    def save(self) -> None:
        self._database.commit()

    def is_whole(self) -> bool:
        """Whether it reaches back to the account's first game."""
        return bool(self._value("SELECT count(*) FROM facts WHERE name = 'reaches the first game'"))

    def has_enough(self, wanted: int | None) -> bool:
        return self.is_whole() or (wanted is not None and self.played_games() >= wanted)

    def played_games(self) -> int:
        """Those that are over and were not aborted."""
        return self._value("SELECT count(*) FROM games WHERE finished = ?", _PLAYED)

    def oldest(self) -> int | None:
        return self._value("SELECT min(created_at) FROM games")

    def newest(self) -> int | None:
        return self._value("SELECT max(created_at) FROM games")

    def games_created_at(self, moment: int) -> int:
        return self._value("SELECT count(*) FROM games WHERE created_at = ?", moment)

    def in_progress(self) -> list[str]:
        return [game_id for (game_id,) in self._database.execute("SELECT id FROM games WHERE NOT finished")]

    def newest_first(self, limit: int | None) -> Iterator[bytes]:
        """The JSON of the games that are over. Aborted ones would use up a `limit`, and stay out of it."""
        kept = "finished" if limit is None else f"finished = {_PLAYED}"
        query = f"SELECT json FROM games WHERE {kept} ORDER BY created_at DESC, id DESC LIMIT ?"
        for (line,) in self._database.execute(query, (-1 if limit is None else limit,)):
            yield line

    def _value(self, query: str, *parameters: Any) -> Any:
        return self._database.execute(query, parameters).fetchone()[0]


@contextmanager
def open_history(path: Path) -> Iterator[CachedHistory]:
    """Whatever ends the block, the games added so far stay."""
    try:
        # A generator that reads it may be resumed by another thread, though never by two at once.
        with closing(sqlite3.connect(path, timeout=600, check_same_thread=False)) as database:
            database.executescript(_TABLES)
            try:
                yield CachedHistory(database)
            finally:
                database.commit()
    except sqlite3.OperationalError as error:
        raise DataError(f"Cannot use the cache {path}: {error}. WHATWINS_DOWNLOADS moves it.") from None
    except sqlite3.DatabaseError as error:
        raise DataError(
            f"The cache {path} is damaged ({error}). Delete it to fetch the games again."
        ) from None
