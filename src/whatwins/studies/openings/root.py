"""The position that the study starts from, the games that pass through it, and their next moves."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError, UsageError
from whatwins.games.selection import Selection
from whatwins.rules.notation import describe_line, read_line
from whatwins.rules.starts import find_start
from whatwins.rules.uci import line_codes, line_uci, move_arrays, move_uci
from whatwins.rules.variants import START_FENS
from whatwins.studies.openings.move_kernels import copy_first_moves
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.shared.regression.counting import Rows
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.text import counted

NO_MOVE = 0xFFFF
BAND = 200
LOTS = 0xFFFF  # each game draws one, which settles whether it is sampled and whether it is held out


class Position(NamedTuple):
    """The last `move` of a line and where it leads. Lines that transpose have the same `identity`."""

    move: str | None
    san: str | None
    fen: str | None
    identity: str | None


@dataclass(frozen=True)
class Root:
    """`line` is played from `fen`, which is None for the variant's usual start.

    Games of Chess960 may be `pooled` over their start positions; their moves then have no SAN.
    """

    variant: str
    fen: str | None = None
    line: tuple[int, ...] = ()
    pooled: bool = False

    @property
    def white_to_move(self) -> bool:
        black_starts = self.fen is not None and self.fen.split()[1] == "b"
        return (black_starts + len(self.line)) % 2 == 0

    def uci(self, moves: Sequence[int] = ()) -> str:
        """The whole line, from the start of the game."""
        return line_uci([*self.line, *moves])

    def text(self, moves: Sequence[int] = ()) -> str:
        """The whole line for people, as in '1. e3 b5'."""
        if self.pooled:
            return self.uci(moves)
        return describe_line([*self.line, *moves], self.variant, self.fen).numbered_san

    def position(self, moves: Sequence[int]) -> Position:
        whole = [*self.line, *moves]
        move = move_uci(whole[-1]) if whole else None
        if self.pooled:
            return Position(move, move, None, None)
        line = describe_line(whole, self.variant, self.fen)
        # The legal moves stand in for the en passant square, which a FEN gives even when it is idle.
        identity = str((line.fen.split()[:3], line.fen.split()[6:], sorted(line.legal_moves)))
        return Position(move, line.san[-1] if whole else None, line.fen, identity)

    def san(self, *moves: int) -> str | None:
        """The last of `moves`."""
        return self.position(moves).san


def find_root(selection: Selection, settings: OpeningSettings) -> Root:
    root = _start(selection, settings.start)
    if not (settings.line or "").strip():
        return root
    if root.pooled:
        raise DataError(
            "A line needs one start position, and these Chess960 games have several: "
            "name one by its back rank, such as --start RNBQKBNR."
        )
    return replace(root, line=tuple(read_line(settings.line or "", root.variant, root.fen)))


def games_from(root: Root, selection: Selection, depth: int) -> GameRows:
    """The games that go on from the root, with `move_0`, `move_1` and so on, the mover's `band`,
    whether the first move was `answered`, and their `lot`."""
    at_start = _at_start(root, selection)
    going_on = at_start.narrow("with moves", "plies > 0")
    if root.line:
        going_on = going_on.narrow(f"going on from {root.text()}", _goes_on_from(root.line))
    if not going_on.games:
        raise DataError(_why_no_games(root, at_start))
    band = f"({'white' if root.white_to_move else 'black'}_rating // {BAND})::SMALLINT AS band"
    depth, skipped = max(depth, 2), len(root.line)
    moves = f"moves[{2 * skipped + 1}:{2 * (skipped + depth)}] AS moves"
    return GameRows(going_on, (moves, "key", band), partial(_next_moves, depth, selection.seed))


def _next_moves(depth: int, seed: int, table: pa.Table) -> Rows:
    codes, offsets = move_arrays(table["moves"])
    moves = np.full((depth, len(table)), NO_MOVE, np.uint16)
    copy_first_moves(codes, offsets, moves)
    salted = pd.util.hash_array(table["key"].to_numpy()) + np.uint64(seed)
    return {
        **{f"move_{ply}": moves[ply] for ply in range(depth)},
        "answered": moves[1] != NO_MOVE,
        "band": table["band"].to_numpy(),
        "lot": (pd.util.hash_array(salted) % np.uint64(LOTS)).astype(np.uint16),
    }


def _starts_may_differ(selection: Selection) -> bool:
    return selection.variant == "chess960" or selection.filters.include_custom_positions


def _start(selection: Selection, wanted: str | None) -> Root:
    variant = selection.variant
    if wanted is None and not _starts_may_differ(selection):
        return Root(variant)
    starts = _count_values(selection, "start_fen", "plies > 0")
    if wanted is not None:
        position = _placement_and_turn(_typed_start(wanted, variant))
        there = starts
        starts = Counter(
            {
                fen: n
                for fen, n in there.items()
                if _placement_and_turn(fen or START_FENS[variant]) == position
            }
        )
        if not starts:
            listed = "; ".join(f"{fen or 'the usual one'} ({games:,})" for fen, games in there.most_common(3))
            raise DataError(f"No game starts from {wanted}. The commonest starts are: {listed or 'none'}.")
    elif variant == "chess960" and len(starts) > 1:
        return Root(variant, pooled=True)
    return Root(variant, starts.most_common(1)[0][0] if starts else None)


def _typed_start(text: str, variant: str) -> str:
    fen = text.strip()
    if re.fullmatch("[KQRBN]{8}", fen.upper()):
        fen = f"{fen.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{fen.upper()} w - - 0 1"
    if error := find_start(variant, fen).error:
        raise UsageError(f"--start takes a FEN or a back rank such as RNBQKBNR, but {error}.")
    return find_start(variant, fen).fen or START_FENS[variant]


def _placement_and_turn(fen: str) -> list[str]:
    return fen.split()[:2]


def _at_start(root: Root, selection: Selection) -> Selection:
    if not _starts_may_differ(selection):
        return selection
    if root.pooled:
        return selection.narrow("from a Chess960 start", "custom_start IS NOT TRUE")
    fen = "NULL" if root.fen is None else f"decode(unhex('{root.fen.encode().hex()}'))"
    return selection.narrow("from one start position", f"start_fen IS NOT DISTINCT FROM {fen}")


def _goes_on_from(line: Sequence[int]) -> str:
    prefix = line_codes(line).astype("<u2").tobytes()
    return f"plies > {len(line)} AND hex(moves[:{len(prefix)}]) = '{prefix.hex().upper()}'"


def _why_no_games(root: Root, selection: Selection) -> str:
    """Names the longest part of the line that was played, and what was played next."""
    for length in reversed(range(len(root.line))):
        known = replace(root, line=root.line[:length])
        next_move = f"moves[{2 * length + 1}:{2 * length + 2}]"
        if played := _count_values(
            selection, next_move, _goes_on_from(known.line) if length else "plies > 0"
        ):
            listed = ", ".join(f"{known.san(*line_codes(move))} ({n:,})" for move, n in played.most_common(8))
            place = f"After {known.text()}" if length else "At the start"
            return f"No selected game goes on from {root.text()}. {place} the commonest moves are: {listed}."
    return f"Openings need moves, and the {counted(selection.games, 'selected game')} here came without any."


def _count_values(selection: Selection, expression: str, condition: str) -> Counter:
    sql = f"SELECT {expression}, count(*) FROM selected WHERE {condition} GROUP BY 1 ORDER BY 1"
    counts: Counter = Counter()
    for part in selection.map_query(sql, pa.Table.to_pydict):
        counts.update(dict(zip(*part.values(), strict=True)))
    return counts
