"""Games made straight in Arrow, for tests of the store that need no chess."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa

from whatwins.errors import DataError
from whatwins.games.readings import Readings
from whatwins.games.schema import GAME_SCHEMA
from whatwins.games.store.manifest import Store
from whatwins.games.store.writer import prepare_store
from whatwins.sources.importing import import_sources
from whatwins.sources.source import Batch, ReadOptions
from whatwins.workers import Workers

E2E4 = (12 | 28 << 6).to_bytes(2, "little")
ALL = ReadOptions()


def made_games(numbers, **columns):
    """A game for each number, an hour apart. A column is given as one value, or as a list."""
    numbers = list(numbers)
    values = {
        "key": numbers,
        "site": "lichess",
        "game_id": [f"g{number:07}" for number in numbers],
        "variant": "standard",
        "white": [f"white{number}" for number in numbers],
        "black": [f"black{number}" for number in numbers],
        "started_at": [datetime(2021, 1, 1) + timedelta(hours=number) for number in numbers],
        "time_known": True,
        "score": 1.0,
        "moves": E2E4,
        "plies": 1,
    } | columns
    lists = {name: values.get(name) for name in GAME_SCHEMA.names}
    lists = {name: one if isinstance(one, list) else [one] * len(numbers) for name, one in lists.items()}
    return pa.table(lists, GAME_SCHEMA)


@dataclass
class MadeSource:
    name: str
    games: pa.Table
    fingerprint: str | None = None
    games_per_batch: int = 50
    fails_at: int | None = None
    size: int = 1

    def read(self, options, workers):
        for start in range(0, len(self.games), self.games_per_batch):
            if start == self.fails_at:
                raise DataError(f"{self.name} broke off.")
            yield Batch(self.games.slice(start, self.games_per_batch))


def import_into(folder, *sources, options=ALL, jobs=1, cluster=None):
    return import_sources(prepare_store(folder), sources, options, Workers(jobs, cluster))


def stored_games(store):
    """Every row of a store or its folder, in the order of the keys."""
    store = store if isinstance(store, Store) else Store.open(store)
    tables = [part.read() for part in store.parts]
    assert [len(table) for table in tables] == [part.games for part in store.parts]
    return pa.concat_tables([GAME_SCHEMA.empty_table(), *tables]).sort_by("key")


def stored_keys(store):
    return stored_games(store)["key"].to_pylist()


def pack_clocks(seconds):
    readings = Readings.of(pa.array(seconds, pa.list_(pa.float64())), 1000)
    return readings.packed(readings.lengths, by_side=True)


def pack_evaluations(centipawns):
    readings = Readings.of(pa.array(centipawns, pa.list_(pa.float64())))
    return readings.packed(readings.lengths, by_side=False)
