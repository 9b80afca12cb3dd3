"""An engine's replies, kept on disk so that no position is searched twice."""

import hashlib
import logging
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from whatwins.engine.finding import Program
from whatwins.engine.uci import Reply
from whatwins.folders import cache_folder

_SECONDS_TO_WAIT_FOR_ANOTHER_RUN = 60
_KEYS_IN_A_QUERY = 500
_TABLE = "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, score INT, line TEXT) WITHOUT ROWID"


def replies_folder() -> Path:
    return Path(os.environ.get("WHATWINS_ENGINE_CACHE") or cache_folder() / "engine")


class ReplyCache:
    """A file for each build of an engine and its settings. Any thread or process may use it.

    It only saves time, so if the file cannot be used the work goes on without it. A read-only one is read.
    """

    def __init__(self, program: Program) -> None:
        identity = _digest(f"{program.name} {program.checksum} {program.settings}").hex()
        self._path = replies_folder() / f"{program.variant}-{identity}.sqlite"
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._can_read = self._can_write = True
        with self._unless_unusable():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database.close()
            self._database = sqlite3.connect(
                self._path, timeout=_SECONDS_TO_WAIT_FOR_ANOTHER_RUN, check_same_thread=False
            )
            self._database.execute(_TABLE)

    def get(self, positions: Sequence[str], nodes: int) -> dict[str, Reply]:
        """The replies that are known. `positions` are UCI's commands."""
        known = {}
        for start in range(0, len(positions), _KEYS_IN_A_QUERY):
            by_key = {_key(one, nodes): one for one in positions[start : start + _KEYS_IN_A_QUERY]}
            query = f"SELECT key, score, line FROM replies WHERE key IN ({','.join('?' * len(by_key))})"
            with self._unless_unusable():
                if self._can_read:
                    for key, score, line in self._database.execute(query, list(by_key)):
                        known[by_key[key]] = Reply(score, line)
        return known

    def put(self, replies: Mapping[str, Reply], nodes: int) -> None:
        rows = [(_key(position, nodes), *reply) for position, reply in replies.items()]
        with self._unless_unusable(is_writing=True):
            if self._can_write:
                with self._database:
                    self._database.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _unless_unusable(self, *, is_writing: bool = False) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (OSError, sqlite3.Error) as error:
                self._can_read, self._can_write = is_writing, False
                logging.getLogger("whatwins").warning(
                    "The engine's answers cannot be kept in %s (%s), so the next run will search again. "
                    "Delete that file, or set WHATWINS_ENGINE_CACHE to a folder that can be written.",
                    self._path,
                    error,
                )


def _key(position: str, nodes: int) -> bytes:
    return _digest(f"{nodes} {position}")


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()
