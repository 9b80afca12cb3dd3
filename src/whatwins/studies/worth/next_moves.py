"""The move that was played from each position. It lies in the position's future, so no term may use it."""

import numpy as np
import pyarrow as pa

from whatwins.engine.judging import AT_THE_END, JUDGEMENTS, before_first_move, judgement, loss
from whatwins.games.move_times import move_times
from whatwins.rules.board import WHITE, move_arrays
from whatwins.rules.notation import written_moves
from whatwins.studies.worth.positions import SIDES, Snapshot

NEXT_MOVE = pa.schema(
    {
        **dict.fromkeys(["mover", "move", "san"], pa.string()),
        **dict.fromkeys(["seconds", "loss"], pa.float64()),
        "judgement": pa.string(),
    }
)


def next_moves(snapshot: Snapshot) -> pa.Table:
    """The games need the TIMING_COLUMNS, and must go on from their positions."""
    boards = snapshot.positions.boards
    codes, offsets = move_arrays(snapshot.table["moves"])
    uci, san = written_moves(boards, codes[offsets[snapshot.games] + snapshot.plies])
    seconds = np.maximum(move_times(snapshot.table).at(snapshot.plies, snapshot.games), 0) / 1000
    before, after = np.where(boards["turn"] == WHITE, 1, -1) * _evaluations_around(snapshot)
    judged = pa.array(judgement(before, after), from_pandas=True).cast(pa.int8())
    columns = {
        "mover": pa.array(list(SIDES)).take(boards["turn"]),
        "move": uci,
        "san": san,
        "seconds": pa.array(seconds, from_pandas=True),
        "loss": pa.array(loss(before, after), from_pandas=True),
        "judgement": pa.array(JUDGEMENTS).take(judged),
    }
    return pa.table(columns, NEXT_MOVE)


def _evaluations_around(snapshot: Snapshot) -> np.ndarray:
    """(2, N): White's centipawns before each move and after it."""
    games, plies, replayed = snapshot.games, snapshot.plies, snapshot.replayed
    before, after = (snapshot.evaluations.at(places, games) for places in (plies - 1, plies))
    before = np.where(plies == 0, before_first_move(snapshot.variant, snapshot.table)[games], before)
    # Sources give no evaluation where the game is over, and the rules need none.
    outcomes, is_last = replayed.outcomes()[games], plies == replayed.plies[games] - 1
    for outcome, centipawns in AT_THE_END.items():
        after[is_last & (outcomes == outcome)] = centipawns
    return np.stack([before, after])
