"""`lichess:NAME`: an account's games, fetched into a cache and read from there."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import httpx

from whatwins.errors import DataError, UsageError
from whatwins.progress import Bar, progress
from whatwins.sources.json.games import read_records
from whatwins.sources.json.records import MAX_GAME_CHARACTERS
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.web.lichess_cache import History, open_history
from whatwins.sources.web.service import Connection, NoHistory, Service, TryAgain, Unreachable, as_stream, log
from whatwins.workers import Workers

LICHESS = Service("Lichess", "lichess", "https://lichess.org")

_EARLIEST = 1_356_998_400_070  # the least `since` and `until` that Lichess takes
_OVERLAP = 10 * 60 * 1000  # games in progress are exported with a delay
_IDS_PER_REQUEST = 300


@dataclass(frozen=True)
class LichessAccount:
    account: str
    size: None = None
    fingerprint: None = None

    @property
    def name(self) -> str:
        return f"lichess:{self.account}"

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        """Newest first, so that `max_games` gives the latest games."""
        path = LICHESS.folder / f"games-{self.account.lower()}.sqlite"
        with LICHESS.turn(), open_history(path) as history:
            warnings = self._update(history, options.max_games)
            if not history.finished_games():
                raise NoHistory(f"The Lichess account {self.account} has no finished games.")
        with open_history(path) as history:
            games = map(json.loads, history.newest_first(options.max_games))
            for batch in read_records(((None, game) for game in games), self.name, options):
                yield replace(batch, warnings=warnings + batch.warnings)
                warnings = []

    def _update(self, history: History, wanted: int | None) -> list[str]:
        headers = {"Accept": "application/x-ndjson", **_authorization()}
        with LICHESS.connect(headers) as connection, progress(f"Fetching {self.name}") as bar:
            export = _Export(self.account, connection, history, bar)
            try:
                connection.persist(export.games_since_finished)
                connection.persist(export.newer_games)
                connection.persist(partial(export.older_games, wanted))
            except Unreachable:
                if not _has_enough(history, wanted):
                    raise
                return [
                    f"Lichess is not answering: {self.name} was read from the cache, without newer games."
                ]
        return []


def _authorization() -> dict[str, str]:
    token = os.environ.get("LICHESS_TOKEN", "").strip()
    if token and not re.fullmatch(r"[!-~]{1,512}", token):
        raise UsageError("LICHESS_TOKEN is not a token: it has spaces or foreign letters, or is too long.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def _has_enough(history: History, wanted: int | None) -> bool:
    return history.is_whole() or (wanted is not None and history.finished_games() >= wanted)


@dataclass
class _Export:
    """Each method starts from what the cache holds, so calling it again resumes it."""

    account: str
    connection: Connection
    history: History
    bar: Bar

    def games_since_finished(self) -> None:
        # No range of creation times would catch a correspondence game that has ended since the last run.
        waiting = self.history.in_progress()
        for start in range(0, len(waiting), _IDS_PER_REQUEST):
            asked = waiting[start : start + _IDS_PER_REQUEST]
            received = self._receive("/api/games/export/_ids", "POST", content=",".join(asked))
            self.history.forget(set(asked) - received)  # aborted, and deleted by Lichess

    def newer_games(self) -> None:
        newest = self.history.newest()
        if newest is not None or self.history.is_whole():
            # A resumed stream has no need of the overlap, and might never get past it.
            overlap = 0 if self.connection.failures and self.bar.games else _OVERLAP
            self._receive_own(sort="dateAsc", since=max((newest or 0) - overlap, _EARLIEST))

    def older_games(self, wanted: int | None) -> None:
        while not _has_enough(self.history, wanted):
            oldest = self.history.oldest()
            # One millisecond of overlap, since simultaneous games can share theirs.
            bounds = {} if oldest is None else {"until": max(oldest + 1, _EARLIEST)}
            if wanted is not None:
                overlap = 0 if oldest is None else self.history.games_created_at(oldest)
                bounds["max"] = wanted - self.history.finished_games() + overlap
            elif oldest is None:
                log.info("Fetching the games of %s. Lichess sends 20 to 60 a second.", self.account)
            received = self._receive_own(sort="dateDesc", **bounds)
            if wanted is None or len(received) < bounds["max"]:
                self.history.mark_whole()
            elif len(received) <= overlap:
                return

    def _receive_own(self, **parameters: Any) -> set[str]:
        return self._receive(f"/api/games/user/{self.account}", params={**parameters, "ongoing": "true"})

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
        raise self.connection.refusal(response)

    def _keep(self, response: httpx.Response) -> set[str]:
        received = set()
        stream = as_stream(response.iter_bytes())
        try:
            while line := stream.readline(MAX_GAME_CHARACTERS):
                if line.strip():  # empty lines keep the connection alive
                    game = _parse(line)
                    received.add(game["id"])
                    if self.history.add(game, line):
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
