from dataclasses import dataclass, field
from typing import Any

from whatwins.engine.options import NONE, engine_option, nodes_option
from whatwins.options import option
from whatwins.studies.shared.settings import RegressionSettings, StudySettings

MOST_MOVES = 40
MOST_DEPTH = 40
DEEPER = 10  # times the nodes, for the search that confirms a move before it is named
_REPLIES_IN_THE_POSTS = 5


@dataclass(frozen=True)
class OpeningSettings(StudySettings):
    """First moves, replies and the minimax tree, in Elo and adjusted for rating.

    Returns
    -------
    Result
        With the tables `effects`, `replies`, `best_replies`, `comparisons`,
        `best_line`, `tree` and `first_moves`. Values are from White's view.
        An engine adds `traps`, `unsound`, `misplayed` and `engine_scale`.

    Examples
    --------
    On the command line: ``whatwins openings antichess-store --line "e3 b5"``

    >>> effects = whatwins.openings("games.pgn", top=2).tables["effects"]
    >>> len(effects)  # the rating, two first moves, and all others
    4
    """

    top: int = option(
        6, "K", "Value the K commonest first moves; the rest are other.", limits=(1, MOST_MOVES)
    )
    replies: int | None = option(
        None, "K", "The same for replies. By default as --top, or 5 under a preset.", limits=(1, MOST_MOVES)
    )
    line: str | None = option(None, "MOVES", 'Start after these moves, in SAN or UCI, such as "e3 b5".')
    start: str | None = option(
        None, "POSITION", "Only games from this FEN, or this Chess960 back rank, such as RNBQKBNR."
    )
    depth: int = option(12, "N", "The most half-moves in the tree.", limits=(1, MOST_DEPTH))
    min_games: int = option(
        30, "N", "The fewest games for a position in the tree, or a best move.", limits=(10, 10**9)
    )
    engine: str = engine_option(NONE, "that values the tree's moves, to find traps and misplayed moves")
    nodes: int = nodes_option(
        30_000, f"Nodes a position of the tree. A move is searched {DEEPER} times as far before it is named."
    )
    regression: RegressionSettings = field(default_factory=RegressionSettings)

    @property
    def implied_filters(self) -> dict[str, Any]:
        return {} if self.start is None else {"include_custom_positions": True}

    @property
    def reply_terms(self) -> int:
        if self.replies is not None:
            return self.replies
        return _REPLIES_IN_THE_POSTS if self.regression.preset else self.top
