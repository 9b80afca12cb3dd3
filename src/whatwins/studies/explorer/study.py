"""A board over all the selected games: for any line, the moves played next and what they were worth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.engine.positions import Position
from whatwins.engine.searching import Engine
from whatwins.errors import NoAnswerError
from whatwins.games.selection import Selection
from whatwins.progress import progress
from whatwins.rules.board import NULL_MOVE, line_codes, move_uci
from whatwins.rules.fen import find_start
from whatwins.rules.notation import Line, describe_line, read_line, san_of_each
from whatwins.rules.position_index import keys_along
from whatwins.rules.variants import START_FENS
from whatwins.studies.explorer.indexed_games import IndexedGames, Reaching, require_room
from whatwins.studies.explorer.names import opening_name
from whatwins.studies.explorer.values import Model, model_of_all_starts, model_of_start
from whatwins.studies.openings.engine_values import engine_elo
from whatwins.studies.openings.root import Root, find_root, starts_like, typed_start
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.player.played import link
from whatwins.studies.shared.regression.rows import DRAW, LOSS, WIN
from whatwins.text import counted

LATEST_GAMES = 20
ENGINE_MOVES = 12

_MOVE_CODES = 1 << 15
_NOTE = (
    "A move's value is White's advantage in Elo after it, allowing for both players' ratings, with a 95% "
    "interval. It rests on the decided games that reach that position by any order of moves; if one side "
    "won them all, there is only a bound."
)


@dataclass(frozen=True)
class Explored:
    """The position after a `line` from `start`, which is None for the variant's usual one.

    Of the `games` that reached it, some `ended` there, and the others made one of the `moves`. A move's
    `elo` is NaN if it has no decided game. If one side won them all, it has only one end of its interval.
    `starts` is empty unless the games have several.
    """

    line: Line
    start: str | None
    starts: pd.DataFrame
    opening: str
    games: int
    ended: int
    moves: pd.DataFrame
    latest_games: pd.DataFrame
    warnings: list[str]
    note: str


class Explorer:
    """Reads the games once. After that it needs no database, and any thread may call `at`."""

    def __init__(self, selection: Selection) -> None:
        require_room(selection)
        self.variant = selection.variant
        with_moves = selection.narrow("with moves", "plies > 0")
        if not with_moves.games:
            selected = counted(selection.games, "selected game")
            raise NoAnswerError(f"The explorer needs moves, and the {selected} here came without any.")
        root = find_root(with_moves, OpeningSettings())
        # First, so that the memory that the fits take is free again for the index.
        with progress("Allowing for ratings"):
            self._models = {} if root.pooled else {root.fen: model_of_start(with_moves, root)}
        self._games = IndexedGames(with_moves, root.fen)
        starts = self._games.starts
        self._starts = sorted(starts, key=lambda fen: (-starts[fen], fen is None, fen))
        self._other_model = model_of_all_starts(with_moves) if len(starts) > 1 else Model()

        rows = self._games.rows
        if model := self._models.get(root.fen):
            rows["gap"] = np.where(rows["from_start"], model.skill.gaps(rows, model.slope.value), rows["gap"])

        self._warnings = selection.warnings
        if left_out := selection.games - with_moves.games:
            self._warnings.append(f"This leaves out {counted(left_out, 'selected game')} without moves.")

    def at(self, line: str = "", start: str | None = None) -> Explored:
        """`line` is in UCI or SAN. `start` is a FEN or a back rank, and by default the commonest start.

        Raises UsageError if either is illegal.
        """
        fen = self._start_meant(start)
        root = Root(self.variant, fen, tuple(read_line(line, self.variant, fen)))
        described = describe_line(root.line, root.variant, fen)
        along, _ = keys_along(root.variant, fen, root.line)
        here = self._games.reaching(along)
        moves = self._moves(root, described, here)
        return Explored(
            line=described,
            start=fen,
            starts=self._starts_table(),
            opening=opening_name(self._games, along, here),
            games=len(here.game),
            ended=len(here.game) - int(moves["games"].sum()),
            moves=moves,
            latest_games=self._latest_games(here, moves),
            warnings=self._warnings + self._broken_off(here),
            note=_NOTE,
        )

    def _start_meant(self, typed: str | None) -> str | None:
        if not (typed or "").strip():
            return self._starts[0]
        written = typed_start(typed or "", self.variant)
        fen = find_start(self.variant, written).fen
        is_whole_fen = "/" in (typed or "")
        if is_whole_fen and fen in self._games.starts:
            return fen
        return next(iter(starts_like(written, self._starts, self.variant)), fen)

    def _starts_table(self) -> pd.DataFrame:
        starts = self._starts if len(self._starts) > 1 else []
        fens = pd.Series([fen or START_FENS[self.variant] for fen in starts], dtype=str)
        return pd.DataFrame(
            {"fen": fens, "games": np.array([self._games.starts[fen] for fen in starts], int)}
        )

    def _moves(self, root: Root, line: Line, here: Reaching) -> pd.DataFrame:
        cells = 3 * here.next_move.astype(np.int64) + self._games.rows["points"][here.game]
        results = np.bincount(cells, minlength=3 * _MOVE_CODES).reshape(-1, 3)
        played = [move for move in line.legal_moves if results[move].any()]
        played.sort(key=lambda move: (-results[move].sum(), move_uci(move)))
        results = results[played]

        _, keys = keys_along(root.variant, root.fen, root.line, played)
        after = self._games.visits(keys)
        model = self._models.get(root.fen, self._other_model)
        return pd.DataFrame(
            {
                "move": pd.Series(map(move_uci, played), dtype=str),
                "san": pd.Series(san_of_each(root.line, played, root.variant, root.fen), dtype=str),
                "games": results.sum(axis=1),
                "white_wins": results[:, WIN],
                "draws": results[:, DRAW],
                "black_wins": results[:, LOSS],
                "other_orders": np.bincount(after.sought, minlength=len(played)) - results.sum(axis=1),
                **model.values(keys, after, self._games.rows),
            }
        )

    def _latest_games(self, here: Reaching, moves: pd.DataFrame) -> pd.DataFrame:
        ages = self._games.age[here.game]
        latest = np.arange(len(ages))
        if len(ages) > LATEST_GAMES:
            latest = np.flatnonzero(ages < np.partition(ages, LATEST_GAMES)[LATEST_GAMES])
        latest = latest[ages[latest].argsort()]

        games, san_of = (
            self._games.shown(here.game[latest]),
            dict(zip(moves["move"], moves["san"], strict=True)),
        )
        played = [move_uci(move) if move != NULL_MOVE else None for move in here.next_move[latest].tolist()]
        links = [link(games, row, ply) or None for row, ply in enumerate(here.ply[latest].tolist())]
        return games.drop(columns=["site", "game_id", "is_white"]).assign(
            move=pd.Series(played, dtype=object),
            san=pd.Series([san_of.get(move) for move in played], dtype=object),
            link=pd.Series(links, dtype=object),
        )

    def _broken_off(self, here: Reaching) -> list[str]:
        ended = here.game[here.next_move == NULL_MOVE]
        if broken := int(self._games.rows["move_error"][ended].sum()):
            return [f"The next move cannot be read or is illegal in {counted(broken, 'game')} here."]
        return []


def engine_values(explored: Explored, engine: Engine, nodes: int) -> dict[str, float]:
    """By UCI, White's `engine_elo` after each of the ENGINE_MOVES commonest moves that it can value."""
    line = line_codes(read_line(explored.line.uci, engine.program.variant, explored.start))
    position = Position(explored.start, line.astype("<u2").tobytes())
    codes = {move_uci(move): move for move in explored.line.legal_moves}
    moves = explored.moves["move"].head(ENGINE_MOVES).tolist()
    found = engine.evaluate([position.after(codes[move]) for move in moves], nodes, "Valuing the moves")
    values = engine_elo(np.array([one.centipawns for one in found], float))
    return {
        move: value
        for move, value in zip(moves, np.ravel(values).tolist(), strict=True)
        if np.isfinite(value)
    }
