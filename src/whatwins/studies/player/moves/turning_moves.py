"""Finding the move after which a game did not come back, with as few searches as will do.

A game is read backwards, at the player's own turns, as far as the last position that they still held.
The move that cost the most for good is searched again more deeply, and then the better move is tried.
If any of that clears it, the next suspect has its turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whatwins.engine.judging import LEAST_LOSS, MISTAKE, winning_chance
from whatwins.engine.positions import Position
from whatwins.engine.searching import Engine
from whatwins.progress import progress
from whatwins.rules.board import BLACK_WINS, DRAWN, NULL_MOVE, WHITE_WINS, line_codes
from whatwins.rules.notation import Line, describe_line
from whatwins.studies.player.moves.opinions import Opinion
from whatwins.studies.player.played import PlayedGames

MOST_TURNING_POINTS = 60
# All in multiples of --nodes.
BUDGET = 4500
_FIRST, _SECOND, _DEEPEST = 1, 5, 20
_TRIAL = 10  # of the better move, which had only a share of the deepest search
_AMPLE_FOR_A_GAME = 150

_TURNS_AT_ONCE = 3
_WHITES_CHANCE_AT_THE_END = {WHITE_WINS: 1.0, BLACK_WINS: 0.0, DRAWN: 0.5}


class Kind(NamedTuple):
    """The player's chance is at least `least_before` before the move, and never again over `most_after`."""

    name: str
    least_before: float
    most_after: float


LOSS, THROWN_WIN = Kind("loss", 0.3, 0.4), Kind("thrown win", 0.75, 0.65)


class _Search(NamedTuple):
    """Of the position after `ply` half-moves or, with the effort of a `_TRIAL`, after its better move."""

    ply: int
    effort: int


class Review:
    """What is known of one lost or drawn game. `opinions` are by the half-moves played."""

    def __init__(self, played: PlayedGames, row: int) -> None:
        self.row, self.variant, self.side = row, played.variant, int(played.side[row])
        self.kind = LOSS if played.games["score"].iat[row] == 0 else THROWN_WIN
        self.start_fen, moves = played.position(row, int(played.replayed.plies[row]))
        self.moves: list[int] = line_codes(moves).tolist()
        self.opinions: dict[int, Opinion] = {}
        self._efforts: dict[int, int] = {}
        self._tried: set[int] = set()
        self._turns = range(0 if played.moves_first[row] else 1, len(self.moves), 2)[::-1]

    def after(self, ply: int) -> Line:
        return describe_line(self.moves[:ply], self.variant, self.start_fen)

    @property
    def is_readable(self) -> bool:
        """False for a position that an engine cannot be asked about."""
        return not any(np.isnan(opinion.chance) for opinion in self.opinions.values())

    @property
    def last_chance(self) -> float:
        return self.opinions[len(self.moves)].chance

    @property
    def turning_ply(self) -> int | None:
        """Once nothing more is `wanted`."""
        return self._read_backwards()[0]

    def wanted(self) -> list[_Search]:
        """The searches to make next. Empty once the game is settled."""
        if not self.is_readable:
            return []
        last = len(self.moves)
        if last not in self.opinions:
            return [_Search(last, _FIRST)]
        if self._ended_open:
            return self._deeper([last], _SECOND)
        ply, unread = self._read_backwards()
        if unread:
            return [_Search(one, _FIRST) for one in unread]
        if ply is None:
            # A shallow search sees a blunder's cost only over several moves, which looks like a slow slide.
            least = self.kind.least_before - LEAST_LOSS[MISTAKE]
            close = [one for one in self._turns if one in self.opinions and self.opinions[one].chance > least]
            return self._deeper(close, _SECOND)
        trial = [_Search(ply, _TRIAL)] if self.opinions[ply].line and ply not in self._tried else []
        return self._deeper([ply, ply + 1], _SECOND) or self._deeper([ply, ply + 1], _DEEPEST) or trial

    def position_for(self, search: _Search) -> Position:
        """Without the earlier moves: no verdict may rest on a repetition that the board does not show."""
        position = Position(self.after(search.ply).fen)
        return position.after(self.opinions[search.ply].line[0]) if search.effort == _TRIAL else position

    def learn(self, search: _Search, opinion: Opinion) -> None:
        if search.effort == _TRIAL:
            self.opinions[search.ply] = self.opinions[search.ply].with_move_tried(opinion)
            self._tried.add(search.ply)
        else:
            self.opinions[search.ply], self._efforts[search.ply] = opinion, search.effort

    @property
    def _ended_open(self) -> bool:
        """Then the clock, a repetition or the players ended it, and no move did."""
        return self.last_chance >= min(self.kind.least_before, self.kind.most_after)

    def _deeper(self, plies: Sequence[int], effort: int) -> list[_Search]:
        return [_Search(ply, effort) for ply in plies if self._efforts.get(ply, 0) < effort]

    def _read_backwards(self) -> tuple[int | None, list[int]]:
        """The turning point as far as is known, or else the next turns to read."""
        if self._ended_open:
            return None, []
        best_later, costs = self.last_chance, {}
        for place, ply in enumerate(self._turns):
            after = self.opinions.get(ply + 1)
            best_later = max(best_later, after.chance if after else 0)
            if best_later > self.kind.most_after:
                break
            if ply not in self.opinions:
                return None, list(self._turns[place : place + _TURNS_AT_ONCE])
            chance, line = self.opinions[ply]
            if after and self.moves[ply] in (*line[:1], NULL_MOVE):
                chance = after.chance  # the engine's own choice, which it misjudged from further off
            if chance >= self.kind.least_before and chance - best_later >= LEAST_LOSS[MISTAKE]:
                # Only the fall from an even game counts, since giving up a lead does not yet lose.
                costs[ply] = min(chance, 0.5) - best_later
            best_later = max(best_later, chance)
        return max(costs, key=costs.__getitem__, default=None), []


def review_with_engine(played: PlayedGames, rows: np.ndarray, engine: Engine, nodes: int) -> list[Review]:
    """As many of these games, from the first on, as the budget allows."""
    reviews: list[Review] = []
    left = BUDGET
    with progress("Turning points", BUDGET) as bar:
        while len(rows) and (missing := MOST_TURNING_POINTS - _turning_points(reviews)):
            # Many games at once keep every core busy, and few at the end leave little half done.
            size = min(max(left // _AMPLE_FOR_A_GAME, 1), missing)
            some, rows = [Review(played, row) for row in rows[:size].tolist()], rows[size:]
            while wanted := [(review, one) for review in some for one in review.wanted()]:
                cost = sum(search.effort for _, search in wanted)
                if cost > left:
                    some, rows = some[:-1], rows[:0]
                    continue
                _search(wanted, engine, nodes)
                left -= cost
                bar.advance(cost)
            reviews += [review for review in some if review.is_readable]
    return reviews


def _turning_points(reviews: list[Review]) -> int:
    return sum(review.turning_ply is not None for review in reviews)


def _search(wanted: list[tuple[Review, _Search]], engine: Engine, nodes: int) -> None:
    for effort in sorted({search.effort for _, search in wanted}):
        alike = [(review, search) for review, search in wanted if search.effort == effort]
        positions = [review.position_for(search) for review, search in alike]
        for (review, search), found in zip(
            alike, engine.evaluate(positions, effort * nodes, "Engine"), strict=True
        ):
            review.learn(search, Opinion.of(found, review.side))


def review_by_own_evaluations(played: PlayedGames, rows: np.ndarray) -> list[Review]:
    """The first of these games, whose evaluations must be unbroken: in a gap, a comeback could go unseen."""
    reviews: list[Review] = []
    own, found = played.evaluations, 0
    centipawns = own.floats()
    for row in rows.tolist():
        review = Review(played, row)
        chances = winning_chance(review.side * centipawns[own.offsets[row] : own.offsets[row + 1]])
        if np.isnan(chances[-1]):
            whites = _WHITES_CHANCE_AT_THE_END.get(review.after(len(chances)).outcome)
            chances[-1] = chances[-2] if whites is None else 0.5 + review.side * (whites - 0.5)
        # The start has no evaluation, so the first move is never blamed.
        review.opinions = dict(enumerate(map(Opinion, [chances[0], *chances.tolist()])))
        reviews.append(review)
        found += review.turning_ply is not None
        if found == MOST_TURNING_POINTS:
            break
    return reviews
