"""The tables `traps`, `unsound` and `misplayed`. Their values are for the side that makes the move."""

import numpy as np
import pandas as pd

from whatwins.stats.small_logistic import chances
from whatwins.studies.openings.engine_values import EngineValues, engine_elo
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.surprises import DOUBTFUL, FEWEST_GAMES, MISPLAYED, TRAP, Claim, Surprises
from whatwins.studies.openings.unsound import common_unsound
from whatwins.studies.shared.regression.fitting import Row

OPPONENTS = "opponents"
SOUND_MOVES, PAR = "sound moves", "par"  # what a move is compared with

_LEAST_SHARE_OF_A_SLIP = 0.1  # of the misplayed move's games

_COLUMNS = {
    **dict.fromkeys(("line", "line_san", "opening", "fen", "move", "san", "colour", "played_by"), str),
    **{"better": str, "better_san": str, "games": int},
    **dict.fromkeys(("loss", "mover_centipawns", "better_centipawns", "mover_engine_elo"), float),
    **dict.fromkeys(("score", "expected", "mover_elo", "mover_elo_lower", "mover_elo_upper"), float),
    "versus": str,
    **dict.fromkeys(("versus_elo", "gain", "gain_lower", "gain_upper"), float),
}
_OF_A_TRAP = {"refutation": str, "refutation_san": str, "refutation_games": float}
_OF_A_COST = {"engine_gain": float, "verdict": str}
_OF_A_SLIP = {
    "slip_line": str,
    "slip_san": str,
    "slip_better_san": str,
    "slip_games": float,
    "slip_loss": float,
}


def surprise_tables(
    practice: Practice, engine: EngineValues, surprises: Surprises
) -> dict[str, pd.DataFrame]:
    traps = [_row(practice, engine, one) | _answer(practice, engine, one) for one in surprises.named[TRAP]]
    sound = [_row(practice, engine, one) | _slip(practice, engine, one) for one in surprises.named[MISPLAYED]]
    unsound = [
        _row(practice, engine, claim)
        | _answer(practice, engine, claim)
        | {"versus": SOUND_MOVES if claim.rivals else None, "engine_gain": engine_gain, "verdict": verdict}
        for claim, engine_gain, verdict in common_unsound(practice, engine, surprises.named[TRAP])
    ]
    return {
        "traps": _table(traps, _COLUMNS | _OF_A_TRAP),
        "unsound": _table(unsound, _COLUMNS | _OF_A_TRAP | _OF_A_COST),
        "misplayed": _table(sound, _COLUMNS | _OF_A_SLIP),
    }


def _table(rows: list[Row], types: dict[str, type]) -> pd.DataFrame:
    """An empty table has the column types of a full one."""
    kinds = {name: object if kind is str else kind for name, kind in types.items()}
    return pd.DataFrame(rows, columns=list(types)).astype(kinds)


def _row(practice: Practice, engine: EngineValues, claim: Claim) -> Row:
    shape, tree, scores, node = practice.tree.shape, practice.columns, claim.scores, claim.node
    parent, side, player = shape.parent[node], practice.mover[node], practice.games.dominant_player
    played_by = None
    if player and scores.seat:
        played_by = player.name if side == 1 - 2 * scores.seat.side else OPPONENTS
    verdict = engine.verdicts[node]
    better = engine.named(parent, verdict.choice if verdict.loss > 0 else None)
    score = scores.groups.successes[node] / scores.games[node]
    expected = scores.groups.trials[node] @ chances(scores.groups.offsets) / scores.games[node]
    ends = [side * scores.lower[node], side * scores.upper[node]][::side]
    return {
        **{name: tree[name][node] for name in ("line", "opening", "move", "san")},
        "line_san": practice.root.text(shape.moves_to(node)),
        "fen": tree["fen"][parent],
        "colour": "white" if side > 0 else "black",
        "played_by": played_by,
        **dict(zip(("better", "better_san"), better, strict=True)),
        "games": scores.games[node],
        "loss": verdict.loss,
        "mover_centipawns": verdict.centipawns,
        "better_centipawns": verdict.choice_centipawns if verdict.loss > 0 else np.nan,
        "mover_engine_elo": float(engine_elo(verdict.centipawns)),
        "score": score if side > 0 else 1 - score,
        "expected": expected if side > 0 else 1 - expected,
        "mover_elo": side * scores.elo[node],
        **dict(zip(("mover_elo_lower", "mover_elo_upper"), ends, strict=True)),
        "versus": SOUND_MOVES if claim.rivals else PAR,
        "versus_elo": claim.benchmark,
        **claim.gain.named("gain"),
    }


def _answer(practice: Practice, engine: EngineValues, trap: Claim) -> Row:
    if (answer := engine.verdicts[trap.node].answer) is None:
        return {}
    cells = *engine.named(trap.node, answer), practice.times_played(trap.scores, trap.node, answer)
    return dict(zip(_OF_A_TRAP, cells, strict=True))


def _slip(practice: Practice, engine: EngineValues, claim: Claim) -> Row:
    """The same side's later move that throws most away, by the engine, if its games score worse still."""
    shape, scores, side, loss = practice.tree.shape, claim.scores, practice.mover[claim.node], engine.loss
    # The games that come to each later position, were they to go on as that position's games do.
    start, made = int(shape.main[claim.node]), scores.games
    leaving = np.bincount(shape.parent[1:], made[1:], len(loss))
    in_position = np.maximum(np.bincount(shape.main, made, len(loss)), leaving)
    arriving, making = np.zeros(len(loss)), np.zeros(len(loss))
    arriving[start], routes = made[claim.node], {start: shape.moves_to(claim.node)}
    for node in range(start + 1, len(loss)):
        if made[node] and arriving[parent := shape.parent[node]]:
            making[node] = arriving[parent] * made[node] / in_position[parent]
            arriving[shape.main[node]] += making[node]
            routes.setdefault(int(shape.main[node]), [*routes[parent], int(shape.move[node])])
    is_common = making >= max(_LEAST_SHARE_OF_A_SLIP * made[claim.node], FEWEST_GAMES)
    is_worse = side * (scores.value - scores.value[claim.node]) <= 0
    slips = np.flatnonzero((practice.mover == side) & (loss >= DOUBTFUL) & is_common & is_worse)
    if not len(slips):
        return {}
    slip = int(slips[np.argmax((making * loss)[slips])])
    engine.deepen([slip])
    if (verdict := engine.verdicts[slip]).loss < DOUBTFUL:
        return {}
    moves = [*routes[shape.parent[slip]], int(shape.move[slip])]
    return {
        "slip_line": practice.root.uci(moves),
        "slip_san": practice.root.continuation(moves, int(shape.depth[claim.node])),
        "slip_better_san": engine.named(shape.parent[slip], verdict.choice)[1],
        "slip_games": made[slip],
        "slip_loss": verdict.loss,
    }
