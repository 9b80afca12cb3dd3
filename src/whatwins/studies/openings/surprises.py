"""Moves whose results contradict the engine: traps, and sound moves that people misplay.

No test rests on the difference between the engine's Elo and that in practice, whose scales differ. Each asks
for results that go against the engine's order of the moves, which no flatter or steeper scale can give.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from whatwins.engine.judging import INACCURACY, LEAST_LOSS, winning_chance
from whatwins.stats.averages import FEWEST_CLUSTERS, clustered_error
from whatwins.stats.discoveries import discoveries
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.studies.openings.engine_values import EngineValues, Verdict
from whatwins.studies.openings.in_practice import Practice, Scores
from whatwins.studies.openings.tree_counts import TreeShape

TRAP, MISPLAYED = 1, -1  # the sign of the surprise, for the mover

# Of the mover's chance of winning. The first pass is rough, so it lets more through than the deep search.
UNSOUND, SOUND = 0.07, 0.025
DOUBTFUL, _PERHAPS_SOUND = LEAST_LOSS[INACCURACY], 0.035
_PLAYABLE = 0.4  # below this chance a side is expected to score badly, however well it plays

MOST_NAMED = 10  # of each kind
MOST_CONFIRMED = 30  # moves that get a deeper search
FEWEST_GAMES = 10  # for a move to be compared with
FALSE_SHARE = 0.05  # of each kind
_LEAST_ELO = 25


@dataclass(frozen=True, eq=False)
class Claim:
    """That the move of `node` scores surprisingly, in these `scores`. Values are for its mover.

    Its `gain` is over a `benchmark`: the value of its `rivals`, or with none what that side can expect.
    Of that gain the engine accounts for `excused`. One that is not `eligible` only counts among the tests.
    """

    kind: int
    scores: Scores
    node: int
    rivals: tuple[int, ...]
    benchmark: float
    gain: Estimate
    excused: float
    eligible: bool
    freedom: float = np.inf

    @property
    def p_value(self) -> float:
        beyond = self.kind * self.gain.value - self.excused
        if not self.eligible or beyond < _LEAST_ELO:
            return 1
        return stdtr(self.freedom, -beyond / self.gain.std_error)

    @property
    def clear_size(self) -> float:
        return min(abs(self.gain.lower), abs(self.gain.upper))


@dataclass(frozen=True)
class Surprises:
    """By kind: the claims `named`, largest first; the moves `tested`; those `left` with no deeper search."""

    named: dict[int, list[Claim]]
    tested: dict[int, int]
    left: dict[int, int]


def find_surprises(practice: Practice, engine: EngineValues) -> Surprises:
    claims = [claim for scores in practice.scores for claim in _claims(practice, engine, scores)]
    # Allowing for specialists only adds doubt, so hopeless claims are left alone.
    allowing = widened(practice, [claim for claim in claims if claim.p_value <= FALSE_SHARE])
    claims = [allowing.get(claim, claim) for claim in claims]
    clear, tested = [], {}
    for kind in (TRAP, MISPLAYED):
        family = [claim for claim in claims if claim.kind == kind]
        found = discoveries(np.array([claim.p_value for claim in family]), FALSE_SHARE)
        clear += [claim for claim, is_found in zip(family, found, strict=True) if is_found]
        tested[kind] = len({claim.node for claim in family})

    # A move that the deeper search clears may have stood in for another, which then has its turn.
    while True:
        distinct = sorted(_without_repeats(practice, clear), key=lambda claim: -claim.clear_size)
        by_kind = {kind: [claim for claim in distinct if claim.kind == kind] for kind in tested}
        first = [claim for claim in distinct if claim in by_kind[claim.kind][:MOST_NAMED]]
        waiting = [claim.node for claim in first if claim.node not in engine.verdicts]
        engine.deepen(waiting[: MOST_CONFIRMED - len(engine.verdicts)])
        searched = [claim for claim in first if claim.node in engine.verdicts]
        refuted = [claim for claim in searched if not _is_confirmed(claim, engine.verdicts[claim.node])]
        if not refuted:
            named = {kind: [claim for claim in searched if claim.kind == kind] for kind in tested}
            return Surprises(named, tested, {kind: len(by_kind[kind]) - len(named[kind]) for kind in tested})
        clear = [claim for claim in clear if claim not in refuted]


def against_sound_moves(
    practice: Practice, engine: EngineValues, scores: Scores, node: int, kind: int
) -> Claim | None:
    """None if no sound move from that position has enough games."""
    moves = _other_moves(practice.tree.shape, scores, node)
    if not (rivals := [other for other in moves if engine.loss[other] < DOUBTFUL]):
        return None
    side, shares = practice.mover[node], shares_of(scores, rivals)
    benchmark = side * shares @ scores.value[rivals]
    error = np.hypot(scores.error[node], np.linalg.norm(shares * scores.error[rivals]))
    gain = Estimate.normal(side * scores.value[node] - benchmark, error)
    excused = max(kind * side * (engine.elo[node] - shares @ engine.elo[rivals]), 0)
    return Claim(kind, scores, node, tuple(rivals), benchmark, gain, excused, True)


def _claims(practice: Practice, engine: EngineValues, scores: Scores) -> Iterator[Claim]:
    shape, loss = practice.tree.shape, engine.loss
    chance = winning_chance(practice.mover * engine.centipawns)
    kinds = np.select([loss >= DOUBTFUL, (loss <= _PERHAPS_SOUND) & (chance >= _PLAYABLE)], [TRAP, MISPLAYED])
    for node in np.flatnonzero((kinds != 0) & (scores.games >= practice.min_games)).tolist():
        kind, side = int(kinds[node]), practice.mover[node]
        value, error = side * scores.value[node], scores.error[node]
        # A side may do well or badly whatever it plays: White does, and so may one player.
        usual, by_engine = side * scores.value[0], side * engine.elo[node]
        par = max(0, usual) if kind == TRAP else min(0, usual, by_engine)

        if claim := against_sound_moves(practice, engine, scores, node, kind):
            # Or it would be named only because a rival scores surprisingly.
            eligible = value > min(0, usual) if kind == TRAP else value + Z_95 * error < par
            yield replace(claim, eligible=eligible)
        if kind == MISPLAYED or by_engine < 0:
            # Or it would be named for a position that was good, or bad, already.
            others = _last_other_moves(shape, scores, node)
            eligible = (
                bool(others) and kind * (side * shares_of(scores, others) @ scores.value[others] - par) <= 0
            )
            yield Claim(kind, scores, node, (), par, Estimate.normal(value - par, error), 0, eligible)


def _other_moves(shape: TreeShape, scores: Scores, node: int) -> list[int]:
    moves = shape.children[shape.parent[node]]
    return [move for move in moves if move != node and scores.games[move] >= FEWEST_GAMES]


def _last_other_moves(shape: TreeShape, scores: Scores, node: int) -> list[int]:
    """Where the line last branched."""
    while node and not _other_moves(shape, scores, node):
        node = shape.parent[node]
    return _other_moves(shape, scores, node) if node else []


def shares_of(scores: Scores, nodes: list[int]) -> np.ndarray:
    return scores.games[nodes] / scores.games[nodes].sum()


def widened(practice: Practice, claims: list[Claim]) -> dict[Claim, Claim]:
    """Each claim with an error that allows for a few specialists filling a move's games."""
    found = {}
    for scores in practice.scores:
        if not (own := [claim for claim in claims if claim.scores is scores]):
            continue
        nodes = np.unique([node for claim in own for node in (claim.node, *claim.rivals)])
        residual, variance = practice.by_player(scores, nodes)
        for claim in own:
            rows = np.searchsorted(nodes, [claim.node, *claim.rivals])
            found[claim] = _widened(claim, residual[:, rows], variance[:, rows])
    return found


def _widened(claim: Claim, residual: np.ndarray, variance: np.ndarray) -> Claim:
    """From the sums (sides, moves, players) of the claim's move and then its rivals."""
    weights = (
        ELO_PER_LOG_ODDS * np.r_[1, -shares_of(claim.scores, list(claim.rivals))] / variance[0].sum(axis=1)
    )
    added, players = 0.0, np.inf
    for sums, of_moves in zip(weights @ residual, weights[:, None] ** 2 * variance, strict=True):
        each = np.ones(len(sums)), sums, np.arange(len(sums))
        added += max(clustered_error(*each, of_moves.sum(axis=0)).std_error ** 2 - of_moves.sum(), 0)
        # A move's only player leaves no residual, so its players are counted apart from its rivals'.
        for some in filter(len, (of_moves[:1], of_moves[1:])):
            players = min(players, clustered_error(*each, some.sum(axis=0)).effective_clusters)
    if players < FEWEST_CLUSTERS:
        return replace(claim, gain=Estimate(claim.gain.value), eligible=False)
    gain = Estimate.student(claim.gain.value, np.sqrt(claim.gain.std_error**2 + added), players - 1)
    return replace(claim, gain=gain, freedom=players - 1)


def _is_confirmed(claim: Claim, verdict: Verdict) -> bool:
    if claim.kind == TRAP:
        return bool(verdict.loss >= UNSOUND and (claim.rivals or verdict.centipawns < 0))
    return bool(verdict.loss <= SOUND and winning_chance(verdict.centipawns) >= _PLAYABLE)


def _without_repeats(practice: Practice, claims: list[Claim]) -> list[Claim]:
    """The same games make a whole line score well. One move is named for them, and a trap if there is one."""
    shape = practice.tree.shape
    by_position: dict[tuple[int, int], Claim] = {}
    for claim in sorted(
        claims, key=lambda claim: (-claim.kind, not claim.rivals, -claim.scores.games[claim.node])
    ):
        by_position.setdefault((id(claim.scores), shape.main[claim.node]), claim)
    claims, earlier = list(by_position.values()), _earlier_positions(shape)

    def follows(later: Claim, first: Claim) -> bool:
        """On one line, and to the good of the same side."""
        return (
            later.scores is first.scores
            and shape.main[first.node] in earlier[shape.parent[later.node]]
            and later.kind * practice.mover[later.node] == first.kind * practice.mover[first.node]
        )

    # A later move adds nothing unless it differs from its own rivals.
    claims = [
        claim
        for claim in claims
        if claim.rivals or not any(first.kind >= claim.kind and follows(claim, first) for first in claims)
    ]
    kept: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: -shape.depth[claim.node]):
        later = [one for one in kept if one.kind >= claim.kind and follows(one, claim)]
        nearest = [one for one in later if not any(follows(one, other) for other in later)]
        if not nearest or _holds_without(practice, claim, [one.node for one in nearest]):
            kept.append(claim)
    return kept


def _earlier_positions(shape: TreeShape) -> list[set[int]]:
    """For each main node, itself and the main nodes from which some order of moves leads to it."""
    earlier = [{node} for node in range(len(shape.main))]
    for parent, main in zip(shape.parent[1:].tolist(), shape.main[1:].tolist(), strict=True):
        earlier[main] |= earlier[parent]
    return earlier


def _holds_without(practice: Practice, claim: Claim, later: list[int]) -> bool:
    """Whether a move's games still score surprisingly without those that go on to the `later` moves."""
    scores, games = claim.scores, claim.scores.games[claim.node]
    rest = games - scores.games[later].sum()
    if rest < practice.min_games:
        return False
    value = (games * scores.value[claim.node] - scores.games[later] @ scores.value[later]) / rest
    beyond = claim.kind * (practice.mover[claim.node] * value - claim.benchmark) - claim.excused
    error = np.sqrt(claim.gain.std_error**2 + scores.error[claim.node] ** 2 * (games / rest - 1))
    return bool(beyond > max(Z_95 * error, _LEAST_ELO))
