"""Find the games that were won quickly on the board, and count them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Player, Selection
from whatwins.rules.board import BLACK_WINS, WHITE_WINS
from whatwins.rules.stored_games import StoredGames
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.text import counted

WON_ON_THE_BOARD = "ended_on_board AND score <> 0.5 AND termination IS DISTINCT FROM 'time-forfeit'"
# Unless told otherwise, a quick win has at most this many half-moves, or is among the shortest wins.
USUAL_MAX_PLIES, SHORTEST_SHARE, FEWEST_WINS = 10, 0.01, 10

_LEVEL = "(white_rating::INTEGER + black_rating) // 2"
_ORDERS = {"commonest": "games DESC, plies", "shortest": "plies, games DESC"}


@dataclass(frozen=True)
class QuickWins:
    """Queries of the table `quick`, which `find_quick_wins` makes.

    `contradicted` are the keys of short games whose result is not the one on the board.
    """

    selection: Selection
    max_plies: int
    contradicted: list[int]

    def lines(self, order: Literal["commonest", "shortest"], top: int, player: Player | None) -> pd.DataFrame:
        """`player_wins` counts those that `player` won."""
        player_id = f"{player.id}::UBIGINT" if player else "NULL"
        return self.selection.query(
            f"""SELECT start_fen, moves, min(plies) AS plies, min(score) AS score, count(*) AS games,
                avg(if(score = 1, white_rating, black_rating)) AS winner_rating,
                avg(if(score = 1, black_rating, white_rating)) AS loser_rating,
                count(*) FILTER (winner = {player_id}) AS player_wins
            FROM quick GROUP BY start_fen, moves ORDER BY {_ORDERS[order]}, moves, start_fen LIMIT {top}"""
        )

    def by_length(self) -> pd.DataFrame:
        return self.selection.query(
            """SELECT plies, count(*) AS games, count(*) FILTER (score = 1) AS white_wins,
                count(*) FILTER (score = 0) AS black_wins, count(DISTINCT (start_fen, moves)) AS lines
            FROM quick GROUP BY plies ORDER BY plies"""
        )

    def by_level(self) -> pd.DataFrame:
        """All the `games` and the quick `wins` at each mean rating of the two players."""
        return self.selection.query(
            f"""SELECT * REPLACE (coalesce(wins, 0) AS wins)
            FROM (SELECT {_LEVEL} AS level, count(*) AS games FROM selected GROUP BY level)
            LEFT JOIN (SELECT {_LEVEL} AS level, count(*) AS wins FROM quick GROUP BY level) USING (level)
            ORDER BY level"""
        )


def find_quick_wins(selection: Selection, max_plies: int | None) -> QuickWins:
    lengths = selection.query(
        f"SELECT plies, count(*) AS games FROM selected WHERE {WON_ON_THE_BOARD} GROUP BY ALL ORDER BY ALL"
    )
    among = counted(selection.games, f"{DISPLAY_NAMES[selection.variant]} game")
    if lengths.empty:
        raise NoAnswerError(f"No game was won on the board among these {among}.")
    if max_plies is None:
        so_far = lengths["games"].cumsum()
        enough = so_far >= min(max(SHORTEST_SHARE * so_far.max(), FEWEST_WINS), so_far.max())
        max_plies = max(USUAL_MAX_PLIES, int(lengths["plies"][enough].min()))
    if lengths["plies"].min() > max_plies:
        raise NoAnswerError(
            f"No game was won on the board within {counted(max_plies, 'half-move')} among these {among}; "
            f"the shortest such win took {lengths['plies'].min()}."
        )
    candidates = selection.narrow("won quickly", f"{WON_ON_THE_BOARD} AND plies <= {max_plies}")
    found = candidates.map_parts(
        partial(_contradicted, selection.variant), ("key", "score", "start_fen", "moves")
    )
    contradicted = [key for keys in found for key in keys]
    candidates.arrow(
        """CREATE OR REPLACE TEMP TABLE quick AS
        SELECT start_fen, moves, plies, score, white_rating, black_rating,
            if(score = 1, white_id, black_id) AS winner
        FROM selected WHERE key NOT IN (SELECT unnest(?::BIGINT[]))""",
        [contradicted],
    )
    return QuickWins(selection, max_plies, contradicted)


def _contradicted(variant: str, table: pa.Table) -> list[int]:
    recorded = np.where(table["score"].to_numpy() == 1, WHITE_WINS, BLACK_WINS)
    return table["key"].to_numpy()[StoredGames(variant, table).outcomes() != recorded].tolist()
