"""`chesscom:NAME`: an account's monthly archives, each fetched until its month is over."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from whatwins.errors import DataError
from whatwins.folders import whole_file
from whatwins.progress import progress
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.web.service import Account, Connection, NoHistory, Service, Unreachable
from whatwins.workers import Workers

CHESSCOM = Service("Chess.com", "chesscom", "https://api.chess.com", pause_after_429=5)

_SETTLED_AFTER = timedelta(days=2)  # answers may be a day old
_MOST_FAILED_MONTHS_IN_A_ROW = 3
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class ChesscomAccount(Account):
    service = CHESSCOM

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        with CHESSCOM.turn():
            archive = _Archive(self.account)
            months = archive.update(options.max_games)
        games = (game for month in months for game in reversed(archive.games(month)))
        yield from self.batches(games, archive.warnings, options)


@dataclass
class _Month:
    """What we know of a cached month. `conditions` ask for it only if it has changed."""

    games: int = 0
    settled: bool = False
    gone: bool = False
    conditions: dict[str, str] = field(default_factory=dict)


class _Archive:
    """An account's cache. `_url` is its address after any permanent redirect; `_listed` is newest first."""

    def __init__(self, account: str) -> None:
        self.account = account
        self.warnings: list[str] = []
        self._failures: dict[str, DataError] = {}
        self._folder = CHESSCOM.folder / f"games-{account.lower()}"
        try:
            index = json.loads((self._folder / "index").read_bytes())
            saved = {month: _Month(**state) for month, state in index["months"].items()}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            index, saved = {"url": f"{CHESSCOM.url}/pub/player/{account.lower()}", "listed": []}, {}
        self._url, self._listed = index["url"], index["listed"]
        self._months = {month: one for month, one in saved.items() if one.gone or self._path(month).exists()}

    def update(self, wanted: int | None) -> list[str]:
        """Fetch what is new, and name the months, newest first, that hold the `wanted` games."""
        try:
            with CHESSCOM.connect() as connection:
                self._fetch_listing(connection)
                self._fetch_months(connection, wanted)
        except Unreachable:
            if not self._listed or not all(month in self._months for month in self._needed(wanted)):
                raise
            self.warnings.append(CHESSCOM.read_from_cache(self.account))
        known = {
            month: self._months.get(month, _Month(gone=month not in self._failures))
            for month in self._needed(wanted)
        }
        for month, failure in self._failures.items():
            effect = "may lack its last games" if known[month].games else "is left out"
            self.warnings.append(f"The month {month} of chesscom:{self.account} {effect}. {failure}")
        if lost := [month for month, state in known.items() if state.gone and not state.games]:
            self.warnings.append(f"Chess.com did not give the games of {self.account} for {', '.join(lost)}.")
        if months := [month for month, state in known.items() if state.games]:
            return months
        if self._failures:
            raise DataError(" ".join(self.warnings))
        raise NoHistory(" ".join([*self.warnings, f"The Chess.com account {self.account} has no games."]))

    def games(self, month: str) -> list[Any]:
        try:
            return json.loads(gzip.decompress(self._path(month).read_bytes()))["games"]
        except (OSError, EOFError, ValueError, zlib.error):
            raise DataError(
                f"The cached file {self._path(month)} is damaged. Delete it to fetch it again."
            ) from None

    def _needed(self, wanted: int | None) -> Iterator[str]:
        games = 0
        for month in self._listed:
            if wanted is not None and games >= wanted:
                return
            yield month
            games += self._months.get(month, _Month()).games

    def _fetch_listing(self, connection: Connection) -> None:
        answer = connection.fetch(self._url)
        closed = f"The Chess.com account {self.account} is closed."
        if answer.status_code == 404:
            raise NoHistory(f"Chess.com has no account named {self.account}.")
        if answer.status_code == 410:
            raise NoHistory(f"{closed} Its games are gone for good.")
        is_closed = str(connection.json_object(answer).get("status")).startswith("closed")
        if is_closed:
            self.warnings.append(closed)
        if answer.history and all(step.status_code in (301, 308) for step in answer.history):
            self._url = str(answer.url).rstrip("/")
        answer = connection.fetch(f"{self._url}/games/archives")
        if is_closed and answer.is_client_error:
            raise NoHistory(f"{closed} Its games cannot be fetched.")
        # Only the months are taken: the listed addresses would lead away from a mirror.
        listing = json.dumps(connection.json_object(answer).get("archives"))
        months = re.findall(r"/games/([0-9]{4})/(0[1-9]|1[0-2])\b", listing)
        self._listed = sorted({"-".join(month) for month in months}, reverse=True)
        self._save_index()

    def _fetch_months(self, connection: Connection, wanted: int | None) -> None:
        """Chess.com can fail on one month for good, which must not hold up the others."""
        failed_in_a_row = 0
        with progress(f"Fetching chesscom:{self.account}", len(self._listed)) as bar:
            for month in self._needed(wanted):
                try:
                    self._fetch_month(connection, month)
                    failed_in_a_row = 0
                except DataError as failure:
                    failed_in_a_row += 1
                    if connection.refusals or failed_in_a_row > _MOST_FAILED_MONTHS_IN_A_ROW:
                        raise  # The fault is the site's, or it has asked us to stop.
                    self._failures[month] = failure
                    connection.note_progress()
                bar.advance()

    def _fetch_month(self, connection: Connection, month: str) -> None:
        state = self._months.get(month, _Month())
        if state.settled or state.gone:
            return
        settled = month < f"{datetime.now(UTC) - _SETTLED_AFTER:%Y-%m}"
        url = f"{self._url}/games/{month.replace('-', '/')}"
        answer = connection.fetch(url, headers=state.conditions)
        if answer.status_code == 404:
            return
        if answer.status_code == 410:
            state.gone = True
        elif answer.status_code == 304:
            state.settled = settled
        else:
            games = connection.json_object(answer).get("games")
            if not isinstance(games, list):
                raise DataError(f"Chess.com's answer for {self.account} in {month} has no list of games.")
            _write_whole(self._path(month), gzip.compress(answer.content, compresslevel=3))
            conditions = {
                ask: answer.headers[got] for got, ask in _VALIDATORS.items() if got in answer.headers
            }
            state = _Month(len(games), settled, conditions=conditions)
        self._months[month] = state
        self._save_index()

    def _path(self, month: str) -> Path:
        return self._folder / f"{month}.json.gz"

    def _save_index(self) -> None:
        months = {month: asdict(state) for month, state in self._months.items()}
        index = {"url": self._url, "listed": self._listed, "months": months}
        _write_whole(self._folder / "index", json.dumps(index).encode())


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with whole_file(path) as draft:
        draft.write_bytes(content)
