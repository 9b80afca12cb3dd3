"""Find the copies of a game, and choose the one to keep."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import flags_of, numbers_of, with_columns
from whatwins.games.store.parts import Part

_DETAILS = [
    *("white_rating", "black_rating", "white_rating_change", "black_rating_change"),
    *("white_title", "black_title", "event", "rated", "time_control", "termination"),
    *("white_berserk", "black_berserk", "eco", "opening"),
]
_READINGS = ["clocks", "evaluations"]
MERIT_COLUMNS = [
    *("key", "score", "plies", "move_error", "time_known", "started_at", "cut_short", "format", "paired_by"),
    "evaluated_by",
    *_READINGS,
    *_DETAILS,
]

# Sources date one game differently: by local day or UTC, by its start or its end.
DATE_SLACK = timedelta(days=2)
_GAMES_SEARCHED_WHATEVER_THE_DATE = 5_000_000


class Choice(NamedTuple):
    """`kept` marks one row for each key. The rows `overruled` have another result than the row kept."""

    kept: np.ndarray
    overruled: np.ndarray


def best_copies(games: pa.Table, *, last_result_stands: bool = False) -> Choice:
    """Of the copies with the first result, or the last, the one that says most; and of equals the first."""
    keys = games["key"].to_numpy()
    kept, overruled = np.ones(len(keys), bool), np.zeros(len(keys), bool)
    in_order = np.sort(keys)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if len(repeated):
        rows = np.flatnonzero(KeySet(repeated).holds(keys))
        copies = games.select(MERIT_COLUMNS).take(rows)
        overruled[rows] = _overruled(keys[rows], copies["score"].to_numpy(), last_result_stands)
        merits = [~overruled[rows], *_merits(copies)]
        rows = rows[np.lexsort([*(~merit for merit in reversed(merits)), keys[rows]])]
        kept[rows[1:][keys[rows[1:]] == keys[rows[:-1]]]] = False
    return Choice(kept, overruled)


def _overruled(keys: np.ndarray, scores: np.ndarray, last_result_stands: bool) -> np.ndarray:
    finished = np.flatnonzero(~np.isnan(scores))
    if last_result_stands:
        finished = finished[::-1]
    _, standing, game = np.unique(keys[finished], return_index=True, return_inverse=True)
    overruled = np.zeros(len(keys), bool)
    overruled[finished] = scores[finished] != scores[finished[standing[game]]]
    return overruled


def _merits(games: pa.Table) -> list[np.ndarray]:
    """What makes a copy better, weightiest first. Of two times the later is the more precise."""
    plies = games["plies"].fill_null(-1).to_numpy()
    return [
        games["score"].is_valid().to_numpy(),
        plies > 0,
        flags_of(games["time_known"]),
        plies,
        games["move_error"].is_null().to_numpy(),
        *(games[name].is_valid().to_numpy() for name in _READINGS),
        np.sum([games[name].is_valid().to_numpy() for name in _DETAILS], axis=0),
        pc.cast(games["started_at"], pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy(),
        ~flags_of(games["cut_short"]),
        numbers_of(games["format"]),  # a later release reads the same text better
    ]


def how_paired(games: pa.Table) -> pa.Table:
    """`key` and `paired_by` of the games that say how they were paired."""
    told = games.select(["key", "paired_by"]).drop_null()
    return told.set_column(1, "paired_by", told["paired_by"].cast(pa.string()))


def with_pairing_of(copies: pa.Table, games: pa.Table) -> pa.Table:
    """The games, with `paired_by` from their `copies` where they lack it. `copies` are from `how_paired`.

    Only Lichess's JSON says it, and the better copy is often the PGN.
    """
    if not (len(copies) and games["paired_by"].null_count):
        return games
    told = copies["paired_by"].take(pc.index_in(games["key"], copies["key"]))
    if told.null_count == len(told):
        return games
    return with_columns(games, paired_by=pc.coalesce(games["paired_by"].cast(pa.string()), told))


def earlier_alike(hashes: np.ndarray) -> np.ndarray:
    """For each, how many of those before it are the same."""
    order = np.argsort(hashes, kind="stable")
    in_order, earlier = hashes[order], np.empty(len(hashes), np.int64)
    earlier[order] = np.arange(len(hashes)) - np.searchsorted(in_order, in_order)
    return earlier


class KeySet:
    """Keys to test many others against. A sieve spares nearly all of those the binary search."""

    _MOST_SIEVE_BITS = 22

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = np.sort(keys)
        self._sieve_bits = min(len(keys).bit_length() + 6, self._MOST_SIEVE_BITS)
        self._sieve = np.zeros(1 << self._sieve_bits, bool)
        self._sieve[self._slots(keys)] = True

    def holds(self, keys: np.ndarray) -> np.ndarray:
        found = self._sieve[self._slots(keys)]
        candidates = keys[found]
        found[found] = self.keys.take(np.searchsorted(self.keys, candidates), mode="clip") == candidates
        return found

    def meets(self, part: Part) -> bool:
        """Whether a game of the part has one of these as its key or as its pairing's."""
        return bool(self.holds(part.keys_and_pairings()).any())

    def _slots(self, keys: np.ndarray) -> np.ndarray:
        mixed = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return (mixed >> np.uint64(64 - self._sieve_bits)).view(np.int64)


def parts_to_search(parts: Iterable[Part], newcomers: list[Part]) -> list[Part]:
    """The parts that may hold copies of the newcomers' games, which are of one site, in any variant.

    Searching every part for every other would make a large import's cost grow with its square.
    """
    gaps = {
        part: min(time_between(part, newcomer) for newcomer in newcomers)
        for part in parts
        if part.site == newcomers[0].site
    }
    chosen, games = [], 0
    for part in sorted(gaps, key=gaps.__getitem__):
        games += part.games
        if gaps[part] > DATE_SLACK and games > _GAMES_SEARCHED_WHATEVER_THE_DATE:
            break
        chosen.append(part)
    return chosen


def time_between(one: Part, other: Part) -> timedelta:
    if one.earliest and one.reach and other.earliest and other.reach:
        return max(one.earliest - other.reach, other.earliest - one.reach)
    return timedelta(0)
