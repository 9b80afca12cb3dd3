"""Which of a player's repeated moves are bad: by an engine, or else by the games' own evaluations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.engine.judging import INACCURACY, LEAST_LOSS, MISTAKE, before_first_move, winning_chance
from whatwins.engine.searching import Engine
from whatwins.studies.player.moves.opinions import Opinion
from whatwins.studies.player.moves.repeated_moves import RepeatedMove, repeated_moves
from whatwins.studies.player.played import PlayedGames


class _Pass(NamedTuple):
    moves: int
    depth: int  # its nodes, as a multiple of --nodes
    least_loss: float


# A margin above Lichess's inaccuracy, since a move that only just passes often does so by the search's luck.
_LEAST_CONFIRMED_LOSS = 0.065
# At two searches a move, and a third for the finalists, these come to at most 5,470 times --nodes.
_FIRST, _SECOND, _LAST = _Pass(1_100, 1, 0.04), _Pass(70, 8, 0.05), _Pass(17, 50, _LEAST_CONFIRMED_LOSS)
_FINALISTS = 9
_MOST_FAULTED = 30
_SAME_CHANCE_WITHIN_PLIES = 4
_TASK = "Repeated mistakes"


@dataclass(frozen=True)
class Mistake:
    """The line of `before` starts with the better move, and that of `after` with the refutation."""

    repeated: RepeatedMove
    before: Opinion
    after: Opinion

    @property
    def loss(self) -> float:
        return self.before.chance - self.after.chance

    @property
    def cost(self) -> float:
        return self.loss * self.repeated.weight


def by_engine(played: PlayedGames, moves: pd.DataFrame, engine: Engine, nodes: int) -> list[Mistake]:
    """Among `moves_from_known_positions`, costliest first. Each pass searches fewer moves more deeply."""
    suspects = _suspects(_likeliest_first(played, moves), _FIRST, engine, nodes)
    suspects = _suspects((one.repeated for one in suspects), _SECOND, engine, nodes)
    distinct = _each_error_once(suspects)
    suspects.sort(key=lambda one: one not in distinct)  # so that one error does not take every place
    suspects = _suspects((one.repeated for one in suspects), _LAST, engine, nodes)
    finalists = _with_better_move_tried(_each_error_once(suspects)[:_FINALISTS], engine, _LAST.depth * nodes)
    return _costliest_first(one for one in finalists if one.loss >= _LEAST_CONFIRMED_LOSS)


def _likeliest_first(played: PlayedGames, moves: pd.DataFrame) -> Iterator[RepeatedMove]:
    """A few that the games' own evaluations fault, however rare; then the commonest that were not forced."""
    faulted = [one.repeated for one in by_own_evaluations(played, moves)[:_MOST_FAULTED]]
    yield from faulted
    seen = {(one.key, one.move) for one in faulted}
    for one in repeated_moves(played, moves):
        if (one.key, one.move) not in seen and len(one.line.legal_moves) > 1:
            yield one


def _suspects(candidates: Iterable[RepeatedMove], stage: _Pass, engine: Engine, nodes: int) -> list[Mistake]:
    """Of the first candidates, those that lose enough, in the order in which they deserve another look."""
    moves, nodes = list(islice(candidates, stage.moves)), stage.depth * nodes
    befores = engine.evaluate([one.position for one in moves], nodes, _TASK)
    doubted = [
        (one, before)
        for one, before in zip(moves, befores, strict=True)
        if before.best not in (None, one.move)
    ]
    afters = engine.evaluate([one.position.after(one.move) for one, _ in doubted], nodes, _TASK)
    searched = [
        Mistake(one, Opinion.of(before, one.side), Opinion.of(after, one.side))
        for (one, before), after in zip(doubted, afters, strict=True)
    ]
    suspects = [one for one in searched if one.loss >= stage.least_loss]
    # A small loss is the likelier to vanish in a deeper search, so the loss counts twice.
    return sorted(suspects, key=lambda one: -one.cost * one.loss)


def _with_better_move_tried(mistakes: Sequence[Mistake], engine: Engine, nodes: int) -> list[Mistake]:
    positions = [one.repeated.position.after(one.before.line[0]) for one in mistakes]
    return [
        replace(one, before=one.before.with_move_tried(Opinion.of(after, one.repeated.side)))
        for one, after in zip(mistakes, engine.evaluate(positions, nodes, _TASK), strict=True)
    ]


def by_own_evaluations(played: PlayedGames, moves: pd.DataFrame) -> list[Mistake]:
    """Costliest first. The better move, if any, is a sound one of the player's own."""
    judged = _judged(played, moves)
    # Nothing confirms these, so they must lose more.
    bad = judged[judged["loss"] >= LEAST_LOSS[MISTAKE]].set_index(["key", "move"])
    before, after = bad["before"].to_dict(), bad["after"].to_dict()
    sound = judged[judged["loss"] < LEAST_LOSS[INACCURACY]].drop_duplicates("key").set_index("key")["move"]
    mistakes = [
        Mistake(
            one,
            Opinion(before[one.key, one.move], (int(sound[one.key]),) if one.key in sound else ()),
            Opinion(after[one.key, one.move]),
        )
        for one in repeated_moves(played, moves[moves["key"].isin(bad.index.unique("key"))])
        if (one.key, one.move) in before
    ]
    return _each_error_once(mistakes)


def _judged(played: PlayedGames, moves: pd.DataFrame) -> pd.DataFrame:
    """A row for each move that has evaluations, the best first, from the game with its median `loss`.

    Both of a row's chances are from one game, so that they are from one engine.
    """
    rows, plies = moves["row"].to_numpy(), moves["ply"].to_numpy()
    before, after = (played.evaluations.at(places, rows) for places in (plies - 1, plies))
    before = np.where(plies == 0, before_first_move(played.variant, played.stored)[rows], before)
    before, after = (winning_chance(played.side[rows] * centipawns) for centipawns in (before, after))
    judged = moves.assign(before=before, after=after, loss=before - after).dropna()
    judged = judged.sort_values("loss", kind="stable")
    by_move = judged.groupby(["key", "move"], sort=False)["loss"]
    return judged[by_move.cumcount() == (by_move.transform("size") - 1) // 2]


def _costliest_first(mistakes: Iterable[Mistake]) -> list[Mistake]:
    return sorted(mistakes, key=lambda one: -one.cost)


def _each_error_once(mistakes: Iterable[Mistake]) -> list[Mistake]:
    kept: list[Mistake] = []
    for mistake in _costliest_first(mistakes):
        if not any(_is_same_error(mistake, other) for other in kept):
            kept.append(mistake)
    return kept


def _is_same_error(one: Mistake, other: Mistake) -> bool:
    if one.repeated.key == other.repeated.key:
        return True
    if one.repeated.side != other.repeated.side:
        return False
    # The same move in two like positions, with the same remedy and the same punishment.
    ideas = [(each.repeated.move, each.before.line[:1], each.after.line[:1]) for each in (one, other)]
    if ideas[0] == ideas[1] and one.after.line:
        return True
    gap = one.repeated.plies_after(other.repeated)
    if gap is None or abs(gap) > _SAME_CHANCE_WITHIN_PLIES:
        return False
    # In the same games, a chance that is missed again or a threat that is overlooked again.
    if not one.after.line:
        earlier, later = (other, one) if gap > 0 else (one, other)
        return later.before.chance - earlier.after.chance >= earlier.loss / 2
    return _same_square(one.before.line, other.before.line) or _same_square(one.after.line, other.after.line)


def _same_square(line: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether both start with a move to one square."""
    return bool(line and other) and line[0] >> 6 & 63 == other[0] >> 6 & 63
