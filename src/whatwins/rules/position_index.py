"""Which games reach a position: an index of every position of every game.

Games are indexed a page at a time, which fits the processor's cache. A position's hash chooses a bucket of
the page. Its entry there has more bits of the hash, then the game's place in the page, then the half-move.
That keeps 51 bits of the hash, so a search of 70 million positions finds a wrong one once in 30 million.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whatwins.rules.bitboards import inlined_rule, rule
from whatwins.rules.board import BOARD, NULL_MOVE, integer, line_codes
from whatwins.rules.features import position_key, stirred
from whatwins.rules.fen import boards_of, find_start
from whatwins.rules.legality import play
from whatwins.rules.stored_games import StoredGames

_BUCKET_BITS, _GAME_BITS, _PLY_BITS = 14, 12, 15  # the last holds MAX_PLIES
_BUCKETS, _GAMES_IN_A_PAGE = 1 << _BUCKET_BITS, 1 << _GAME_BITS
_PLACE_BITS = _GAME_BITS + _PLY_BITS


class Visits(NamedTuple):
    """For each game that reaches a position: that position's place among those `sought`, the `game`, and
    the half-moves played by then."""

    sought: np.ndarray
    game: np.ndarray
    ply: np.ndarray


class PositionIndex(NamedTuple):
    """Bucket b of page p has the `entries` from `bounds[p, b]` to `bounds[p, b + 1]`, in the order of play.

    A game is followed as far as its first pass, if it has one, which is no legal move.
    """

    entries: np.ndarray
    bounds: np.ndarray
    moves: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, games: StoredGames) -> "PositionIndex":
        starts, start_of_game, moves, offsets = games.arrays
        firsts = range(0, len(games.plies), _GAMES_IN_A_PAGE)
        entries = np.empty(len(moves) + len(games.plies), np.uint64)
        bounds = np.zeros((len(firsts), _BUCKETS + 1), np.int64)
        largest = np.add.reduceat(games.plies + 1, firsts).max()
        keys, places = np.empty(largest, np.uint64), np.empty(largest, np.uint32)
        filled = 0
        for page, first in enumerate(firsts):
            some = starts, start_of_game[first : first + _GAMES_IN_A_PAGE], moves, offsets[first:]
            found = _hash_games(some, np.zeros(1, BOARD), keys, places)
            _fill_buckets(keys[:found], places, filled, bounds[page], entries)
            filled += found
        return cls(entries[:filled], bounds, moves, offsets)

    def visits(self, keys: np.ndarray, visit: int = 1) -> Visits:
        """To the positions with these `keys`. A game that repeats one is there once: at that `visit` to
        it, or at its last if it made fewer."""
        buckets = (keys >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)
        most = int((self.bounds[:, buckets + 1] - self.bounds[:, buckets]).sum())
        found = [np.empty(most, kind) for kind in (np.int16, np.int32, np.int16)]
        count = _find_visits(_read_only(self.entries), _read_only(self.bounds), keys, visit, tuple(found))
        return Visits(*(column[:count] for column in found))

    def next_moves(self, games: np.ndarray, plies: np.ndarray) -> np.ndarray:
        """Of each of `games`, after its `plies`. NULL_MOVE where it stops there."""
        played = self.offsets.take(games) + plies
        return self.moves.take(played, mode="clip") * (played < self.offsets[1:].take(games))


def keys_along(
    variant: str, fen: str | None, line: Sequence[int], next_moves: Sequence[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """For an index: the keys of a line's positions from the start on, and those after each next move."""
    along, after = np.empty(len(line) + 1, np.uint64), np.empty(len(next_moves), np.uint64)
    boards = boards_of([find_start(variant, fen)] * 2)
    _hash_line(boards, line_codes(line), line_codes(next_moves), along, after)
    return along, after


def _read_only(array: np.ndarray) -> np.ndarray:
    """As an array in a file is, so that one compiled kernel serves both."""
    view = array.view()
    view.flags.writeable = False
    return view


@inlined_rule
def _start_key(board: Any) -> np.uint64:
    """Is mixed into all the keys of a game, which keeps games from different starts apart."""
    counters = np.uint64(board.ply) | np.uint64(board.reversible_plies) << np.uint64(32)
    return stirred(stirred(stirred(position_key(board)) + counters) + board.en_passant)


@inlined_rule
def _key(board: Any, start_key: np.uint64) -> np.uint64:
    return stirred(position_key(board) ^ start_key)


@inlined_rule
def _bucket(key: np.uint64) -> int:
    return integer(key >> np.uint64(64 - _BUCKET_BITS))


@inlined_rule
def _rest_of(key: np.uint64) -> np.uint64:
    """The bits that an entry keeps."""
    return key << np.uint64(_BUCKET_BITS) >> np.uint64(_PLACE_BITS)


@rule
def _hash_line(
    boards: np.ndarray, line: np.ndarray, next_moves: np.ndarray, along: np.ndarray, after: np.ndarray
) -> None:
    board, ahead = boards[0], boards[1]
    start_key = _start_key(board)
    for ply in range(len(line) + 1):
        if ply:
            play(board, integer(line[ply - 1]))
        along[ply] = _key(board, start_key)
    for place in range(len(next_moves)):
        boards[1] = board
        play(ahead, integer(next_moves[place]))
        after[place] = _key(ahead, start_key)


@rule
def _hash_games(games: Any, boards: np.ndarray, keys: np.ndarray, places: np.ndarray) -> int:
    """Write the key and the place of each position of a page's games, and say how many there are."""
    starts, start_of_game, moves, offsets = games
    board, found = boards[0], 0
    for game in range(len(start_of_game)):
        boards[0] = starts[start_of_game[game]]
        start_key = _start_key(board)
        for ply in range(offsets[game + 1] - offsets[game] + 1):
            if ply:
                move = integer(moves[offsets[game] + ply - 1])
                if move == NULL_MOVE:
                    break
                play(board, move)
            keys[found], places[found] = _key(board, start_key), game << _PLY_BITS | ply
            found += 1
    return found


@rule
def _fill_buckets(
    keys: np.ndarray, places: np.ndarray, filled: int, bounds: np.ndarray, entries: np.ndarray
) -> None:
    """A stable counting sort into the `entries` after those `filled`. `bounds` must come as zeros."""
    for key in keys:
        bounds[_bucket(key)] += 1
    for bucket in range(_BUCKETS + 1):
        filled += bounds[bucket]
        bounds[bucket] = filled
    # Filled from its end, each bucket is left with its start in `bounds`.
    for position in range(len(keys) - 1, -1, -1):
        bucket = _bucket(keys[position])
        bounds[bucket] -= 1
        entries[bounds[bucket]] = _rest_of(keys[position]) << np.uint64(_PLACE_BITS) | places[position]


@rule
def _find_visits(entries: np.ndarray, bounds: np.ndarray, keys: np.ndarray, visit: int, found: Any) -> int:
    sought, games, plies = found
    count = 0
    for place in range(len(keys)):
        bucket, rest = _bucket(keys[place]), _rest_of(keys[place])
        last_game, visits = -1, 0
        for page in range(len(bounds)):
            for entry in entries[bounds[page, bucket] : bounds[page, bucket + 1]]:
                if entry >> np.uint64(_PLACE_BITS) != rest:
                    continue
                game = page * _GAMES_IN_A_PAGE + (integer(entry) >> _PLY_BITS & _GAMES_IN_A_PAGE - 1)
                if game != last_game:
                    last_game, visits = game, 0
                    count += 1
                visits += 1
                if visits <= visit:
                    ply = integer(entry) & (1 << _PLY_BITS) - 1
                    sought[count - 1], games[count - 1], plies[count - 1] = place, game, ply
    return count
