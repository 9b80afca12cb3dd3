"""`lichess:NAME`: an account's games, fetched into a cache and read from there."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from whatwins.errors import DataError, UsageError
from whatwins.progress import Bar, progress
from whatwins.sources.json.games import MAX_GAME_CHARACTERS
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.web.service import (
    GIVE_A_CONTACT,
    Account,
    Connection,
    NoHistory,
    Service,
    TryAgain,
    Unreachable,
    log,
)
from whatwins.workers import Workers

_TABLES = """
CREATE TABLE IF NOT EXISTS games (id TEXT PRIMARY KEY, created_at INTEGER, finished INTEGER, json BLOB);
CREATE INDEX IF NOT EXISTS by_time ON games (created_at, id, finished);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY);
"""
_GAMES_PER_COMMIT = 200
# The values of `finished`.
_IN_PROGRESS, _PLAYED, _ABORTED = range(3)
_STATES = {"created": _IN_PROGRESS, "started": _IN_PROGRESS, "aborted": _ABORTED}

LICHESS = Service("Lichess", "lichess", "https://lichess.org")

_EARLIEST = 1_356_998_400_070  # the least `since` and `until` that Lichess takes
_OVERLAP = 10 * 60 * 1000  # games in progress are exported with a delay
_IDS_PER_REQUEST = 300
_DETAILS = {"clocks": "true", "evals": "true", "opening": "true"}


class CachedHistory:
    """An unbroken stretch of one account's history, which grows at both ends."""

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


class LichessAccount(Account):
    service = LICHESS

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        path = LICHESS.folder / f"history-{self.account.lower()}.sqlite"
        with LICHESS.turn(), open_history(path) as history:
            warnings = self._update(history, options.max_games)
        with open_history(path) as history:
            games = map(json.loads, history.newest_first(options.max_games))
            yield from self.batches(games, warnings, options)

    def _update(self, history: CachedHistory, wanted: int | None) -> list[str]:
        """Bring the cache up to date, if Lichess answers. Returns the warnings."""
        headers = {"Accept": "application/x-ndjson", **_authorization()}
        try:
            with LICHESS.connect(headers) as connection, progress(f"Fetching {self.name}") as bar:
                _Export(self.account, connection, history, wanted, bar).update()
        except Unreachable:
            if not history.is_whole() and (wanted is None or history.played_games() < wanted):
                raise
            return [LICHESS.read_from_cache(self.account)]
        if not history.played_games():
            raise NoHistory(f"The Lichess account {self.account} has no finished games.")
        return []


def _authorization() -> dict[str, str]:
    token = os.environ.get("LICHESS_TOKEN", "").strip()
    if token and not re.fullmatch(r"[!-~]{1,512}", token):
        raise UsageError("LICHESS_TOKEN is not a token: it has spaces or foreign letters, or is too long.")
    return {"Authorization": f"Bearer {token}"} if token else {}


@dataclass
class _Export:
    """Each method starts from what the cache holds, so calling it again resumes it.

    Lichess can end a stream early with no sign of a fault, so each asks again until nothing more comes.
    """

    account: str
    connection: Connection
    history: CachedHistory
    wanted: int | None
    bar: Bar
    new_games: int = 0

    def update(self) -> None:
        for step in (self.games_since_finished, self.newer_games, self.older_games):
            for attempt in self.connection.attempts():
                with attempt:
                    step()

    def games_since_finished(self) -> None:
        # No range of creation times would catch a correspondence game that has ended since the last run.
        waiting = self.history.in_progress()
        for start in range(0, len(waiting), _IDS_PER_REQUEST):
            missing = set(waiting[start : start + _IDS_PER_REQUEST])
            empty_answers = 0
            while missing and empty_answers < 2:
                ids = ",".join(sorted(missing))
                received = self._receive("/api/games/export/_ids", "POST", params=_DETAILS, content=ids)
                empty_answers += not missing & received
                missing -= received
            self.history.forget(missing)  # aborted, and deleted by Lichess

    def newer_games(self) -> None:
        if self.history.newest() is None:
            return
        # A stream that goes on from another has no need of the overlap, and might never get past it.
        overlap = 0 if self.new_games else _OVERLAP
        while self._fetch_new_games(
            sort="dateAsc", since=max((self.history.newest() or 0) - overlap, _EARLIEST)
        ):
            overlap = 0

    def older_games(self) -> None:
        """Asks even when the history seems whole, which mends one that was cut short before."""
        if self.wanted is None and self.history.oldest() is None:
            log.info("Fetching the games of %s. Lichess sends 20 to 60 a second.", self.account)
        while self.wanted is None or self.history.played_games() < self.wanted:
            oldest = self.history.oldest()
            # One millisecond of overlap, since simultaneous games can share theirs.
            bounds = {} if oldest is None else {"until": max(oldest + 1, _EARLIEST)}
            if self.wanted is not None:
                overlap = 0 if oldest is None else self.history.games_created_at(oldest)
                bounds["max"] = self.wanted - self.history.played_games() + overlap
            is_whole = not self._fetch_new_games(sort="dateDesc", **bounds)
            self.history.mark_whole(is_whole)
            if is_whole:
                return

    def _fetch_new_games(self, **bounds: Any) -> bool:
        """Whether the account has games within `bounds` that the cache lacked."""
        path, parameters = f"/api/games/user/{self.account}", {**bounds, **_DETAILS, "ongoing": "true"}
        before = self.new_games
        # The game at the bound should come back at least, so an empty answer may have been cut short.
        if not self._receive(path, params=parameters):
            self._receive(path, params=parameters)
        return self.new_games > before

    def _receive(self, path: str, method: str = "GET", **request: Any) -> set[str]:
        with self.connection.open(LICHESS.url + path, method, **request) as response:
            if response.is_success:
                return self._keep(response)
        # Only now that the answer is closed may the next request go out.
        if response.status_code == 401:
            raise DataError(
                "Lichess refused LICHESS_TOKEN. Make a new token, or unset it: it is optional."
                if _authorization()
                else "Lichess asks for a token. Make one without scopes and put it in LICHESS_TOKEN."
            )
        if response.status_code == 404:
            self._check_account()
            raise DataError(
                f"The account {self.account} exists, but Lichess refused to give this program its games "
                f"(status 404). {GIVE_A_CONTACT} If that does not help, make a token without scopes and "
                "put it in LICHESS_TOKEN."
            )
        raise self.connection.refusal(response)

    def _keep(self, response: httpx.Response) -> set[str]:
        received = set()
        try:
            for line in _lines(response.iter_bytes()):
                if line.strip():  # empty lines keep the connection alive
                    game = _parse(line)
                    received.add(game["id"])
                    if self.history.add(game, line):
                        self.new_games += 1
                        self.connection.note_progress()
                        self.bar.advance(games=1)
        finally:
            self.history.save()
        return received

    def _check_account(self) -> None:
        answer = self.connection.fetch(
            f"{LICHESS.url}/api/user/{self.account}", headers={"Accept": "application/json"}
        )
        if answer.status_code == 404:
            raise NoHistory(f"Lichess has no account named {self.account}.")
        if self.connection.json_object(answer).get("disabled"):
            raise NoHistory(f"The Lichess account {self.account} is closed, and its games cannot be fetched.")


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """httpx's `iter_lines` would hide whether the last line was whole, and has no limit on length."""
    unfinished = b""
    for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)
        if len(unfinished) >= MAX_GAME_CHARACTERS:
            break
    yield unfinished


def _parse(line: bytes) -> dict[str, Any]:
    try:
        game = json.loads(line)
    except (ValueError, RecursionError):
        if line.startswith(b"{") and not line.endswith(b"\n") and len(line) < MAX_GAME_CHARACTERS:
            raise TryAgain("the connection broke") from None
        game = None
    if isinstance(game, dict) and isinstance(game.get("id"), str) and isinstance(game.get("createdAt"), int):
        return game
    raise DataError(
        "The answer from Lichess is not a list of games. A proxy or a sign-in page may stand between."
    )
