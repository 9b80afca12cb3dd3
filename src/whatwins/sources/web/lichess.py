"""`lichess:NAME`: an account's games, fetched into a cache and read from there."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from whatwins.errors import DataError, UsageError
from whatwins.progress import Bar, progress
from whatwins.sources.json.records import MAX_GAME_CHARACTERS
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.web.lichess_cache import CachedHistory, open_history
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

LICHESS = Service("Lichess", "lichess", "https://lichess.org")

_EARLIEST = 1_356_998_400_070  # the least `since` and `until` that Lichess takes
_OVERLAP = 10 * 60 * 1000  # games in progress are exported with a delay
_IDS_PER_REQUEST = 300
_DETAILS = {"clocks": "true", "evals": "true", "opening": "true"}


class LichessAccount(Account):
    service = LICHESS

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        path = LICHESS.folder / f"history-{self.account.lower()}.sqlite"
        with LICHESS.turn(), open_history(path) as history:
            warnings = self._update(history, options.max_games)
        with open_history(path) as history:
            yield from self.batches(
                map(json.loads, history.newest_first(options.max_games)), warnings, options
            )

    def _update(self, history: CachedHistory, wanted: int | None) -> list[str]:
        """Bring the cache up to date, if Lichess answers. Returns the warnings."""
        try:
            self._fetch(history, wanted)
        except Unreachable:
            if not history.has_enough(wanted):
                raise
            return [LICHESS.read_from_cache(self.account)]
        if not history.played_games():
            raise NoHistory(f"The Lichess account {self.account} has no finished games.")
        return []

    def _fetch(self, history: CachedHistory, wanted: int | None) -> None:
        headers = {"Accept": "application/x-ndjson", **_authorization()}
        with LICHESS.connect(headers) as connection, progress(f"Fetching {self.name}") as bar:
            export = _Export(self.account, connection, history, bar)
            connection.persist(export.games_since_finished)
            connection.persist(export.newer_games)
            connection.persist(partial(export.older_games, wanted))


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
    bar: Bar
    new_games: int = 0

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
        while self._brings_news(sort="dateAsc", since=max((self.history.newest() or 0) - overlap, _EARLIEST)):
            overlap = 0

    def older_games(self, wanted: int | None) -> None:
        """Asks even when the history seems whole, which mends one that was cut short before."""
        if wanted is None and self.history.oldest() is None:
            log.info("Fetching the games of %s. Lichess sends 20 to 60 a second.", self.account)
        while wanted is None or self.history.played_games() < wanted:
            oldest = self.history.oldest()
            # One millisecond of overlap, since simultaneous games can share theirs.
            bounds = {} if oldest is None else {"until": max(oldest + 1, _EARLIEST)}
            if wanted is not None:
                overlap = 0 if oldest is None else self.history.games_created_at(oldest)
                bounds["max"] = wanted - self.history.played_games() + overlap
            if not self._brings_news(sort="dateDesc", **bounds):
                self.history.mark_whole(True)
                return
            self.history.mark_whole(False)

    def _brings_news(self, **bounds: Any) -> bool:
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
