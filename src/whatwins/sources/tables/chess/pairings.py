"""Pairing lists, as chess-results.com gives them: a column name comes twice, once beside each player."""

import re
from typing import NamedTuple

from whatwins.sources.tables.rows import Rows, matches

# Without White and Black, both players are under Name, White first.
KEYS_WITH_TWO_NAMES = {"bo", "name", "result"}
_RATING_KEYS = ("rtg", "rating", "elo", "rtgi", "eloi", "fide", "rat", "rtng", "rtgn", "elon", "dwz", "grade")
# pandas and R call the second Rtg `Rtg.1`, DuckDB `Rtg_1`, and Polars `Rtg_duplicated_0`.
_ENDINGS_OF_SECOND = ("", "1", "duplicated0")
PAIRED_KEYS = {key + ending for key in ("name", *_RATING_KEYS) for ending in _ENDINGS_OF_SECOND}


class Pair(NamedTuple):
    """The places of two columns."""

    white: int
    black: int


def pair_named(head: Rows, key: str) -> Pair | None:
    """In the order of the table."""
    keys = [key + ending for ending in _ENDINGS_OF_SECOND]
    places = [place for place, own in enumerate(head.keys) if own in keys]
    return Pair(*places) if len(places) == 2 and head.keys[places[0]] == key else None


def rating_pairs(head: Rows, free: set[str]) -> list[Pair]:
    """The best first. `free` has the keys that no flag has spoken for."""
    pairs = filter(None, (pair_named(head, key) for key in _RATING_KEYS))
    return [pair for pair in pairs if all(head.keys[place] in free for place in pair)]


def beside(players: Pair, pair: Pair) -> Pair | None:
    """Each with its player; None if both columns stand to one side of both players."""
    if min(pair) > max(players) or max(pair) < min(players):
        return None
    return pair if players.white < players.black else Pair(pair.black, pair.white)


def holds_titles(head: Rows, place: int) -> bool:
    """GM and the like stand before each player, in a column that has no name."""
    if place < 0 or not re.fullmatch(r"|unnamed\d+", head.keys[place]):
        return False
    column = head.column_at(place)
    return bool((matches(column.words, "w?[a-z]{1,2}m|i{1,3}") == column.filled).all())
