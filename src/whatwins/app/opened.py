"""The games of one source, read once, for any number of pages and threads."""

import queue
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from whatwins.api.loading import open_games
from whatwins.games.conditions import APPEARANCES, chosen_variant, games_by_variant
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.part_queries import hold_if_small

_MOST_IDLE_DATABASES = 2
_BUSIEST = f"""SELECT min(name) AS name FROM ({APPEARANCES} FROM games) WHERE id IS NOT NULL
    GROUP BY id ORDER BY count(*) DESC, 1 LIMIT 8"""


class Kind(NamedTuple):
    """How many `games` there are of one variant, speed and clock."""

    variant: str
    speed: str | None
    time_control: str | None
    games: int


class OpenGames:
    """Its temporary store goes when no page or job is left that uses it.

    `variants` have their games, the commonest first. `has_owner` says that the games are one person's.
    If they are not, `busiest` names those with most.
    """

    def __init__(self, sources: Sequence[Any], options: Mapping[str, Any]) -> None:
        self._idle: queue.SimpleQueue[Database] = queue.SimpleQueue()
        files = ExitStack()
        weakref.finalize(self, _close, self._idle, files)
        self._connect = files.enter_context(open_games(sources, options))
        with self.database() as database:
            chosen_variant(database, Filters(), ())  # It says so if there are no games.
            self.variants = games_by_variant(database)
            self.has_owner = len(database.owner_ids) == 1
            self.busiest = [] if self.has_owner else database.query(_BUSIEST)["name"].to_pylist()
            kinds = database.query(
                "SELECT variant, speed, time_control, count(*) AS games FROM games GROUP BY ALL ORDER BY ALL"
            )
            self.kinds = [Kind(**row) for row in kinds.to_pylist()]

    @contextmanager
    def database(self) -> Iterator[Database]:
        """One to itself, since a selection's views are the connection's."""
        with ExitStack() as closing:
            try:
                database = closing.enter_context(self._idle.get_nowait())
            except queue.Empty:
                database = closing.enter_context(self._connect())
                hold_if_small(database)
            try:
                yield database
            finally:
                if self._idle.qsize() < _MOST_IDLE_DATABASES:
                    closing.pop_all()
                    self._idle.put(database)


def _close(idle: "queue.SimpleQueue[Database]", files: ExitStack) -> None:
    while not idle.empty():
        files.enter_context(idle.get())
    files.close()
