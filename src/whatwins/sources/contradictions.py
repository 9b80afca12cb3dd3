"""Games whose result is not the one on the board: the sign of moves that belong to other games."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# In Antichess the side that cannot move wins, and in Racing Kings either side may have moved last.
_WON_BY_LAST_MOVE = pa.array(
    ["standard", "chess960", "crazyhouse", "atomic", "king-of-the-hill", "three-check"]
)
# Honest files have a few: a result typed the wrong way round, or a flag that fell in a dead position.
_SHARE_TOLERATED = 0.02


class Contradictions:
    def __init__(self, checked: int = 0, contradicted: int = 0) -> None:
        self._checked, self._contradicted = checked, contradicted

    @property
    def counts(self) -> list[int]:
        """From which a later tally can go on."""
        return [self._checked, self._contradicted]

    def add(self, games: pa.Table) -> None:
        if games["ended_on_board"].null_count == len(games):
            return
        ended = games.select(["variant", "score", "plies", "start_fen"]).filter(games["ended_on_board"])
        score = ended["score"].to_numpy()
        checked = np.isin(score, (0, 1)) & pc.is_in(ended["variant"], _WON_BY_LAST_MOVE).to_numpy()
        black_began = pc.match_substring(ended["start_fen"], " b ").fill_null(False).to_numpy()
        white_moved_last = (ended["plies"].to_numpy() + black_began) % 2
        self._checked += int(checked.sum())
        self._contradicted += int((checked & (score != white_moved_last)).sum())

    def warnings(self, source: str) -> list[str]:
        if self._contradicted <= _SHARE_TOLERATED * self._checked:
            return []
        return [
            f"{source}: in {self._contradicted:,} of the {self._checked:,} games that were won on the board, "
            "the result names the loser as the winner. The moves may belong to other games, and then nothing "
            "that rests on moves can be trusted. Mend the file, or import it with --headers-only."
        ]
