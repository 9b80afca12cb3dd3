"""The position that the study starts from, the games that pass through it, and their next moves."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.selection import Selection
from whatwins.rules.board import line_codes, line_uci, move_arrays, move_uci
from whatwins.rules.fen import find_start
from whatwins.rules.notation import describe_line, read_line
from whatwins.rules.stored_games import StoredGames
from whatwins.rules.variants import START_FENS
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.shared.regression.rows import GameRows, Reading, Rows, numpy_columns
from whatwins.text import counted

NO_MOVE = 0xFFFF
BAND = 200
_GAMES_REPLAYED_AT_ONCE = 16_384
HASH_BUCKETS = 0xFFFF  # a game's bucket settles whether it is sampled and whether it is held out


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

    def continuation(self, moves: Sequence[int], after: int) -> str:
        """As `text`, but only what comes `after` so many of the `moves`, as in '2... Nc6 3. Bb5'."""
        line = describe_line([*self.line, *moves], self.variant, self.fen)
        return line.without_first(len(self.line) + after).numbered_san

    def san(self, *moves: int) -> str:
        """The last of `moves`."""
        if self.pooled:
            return move_uci(moves[-1])
        return describe_line([*self.line, *moves], self.variant, self.fen).san[-1]

    def position_keys(self, moves: np.ndarray) -> list[np.ndarray]:
        """For the `moves` (depth, games) after the root, hashes that are equal where the positions are."""
        keys = [played.astype(np.uint64) for played in moves]
        if self.pooled:
            for ply in range(1, len(keys)):
                keys[ply] += pd.util.hash_array(keys[ply - 1])
            return keys
        for first in range(0, moves.shape[1], _GAMES_REPLAYED_AT_ONCE):
            some = slice(first, first + _GAMES_REPLAYED_AT_ONCE)
            for of_ply, found in zip(keys, self._replayed_keys(moves[:, some]), strict=True):
                of_ply[some] = found
        return keys

    def _replayed_keys(self, moves: np.ndarray) -> np.ndarray:
        games = moves.shape[1]
        lines = np.hstack([np.tile(line_codes(self.line), (games, 1)), moves.T])
        lengths = (lines != NO_MOVE).sum(axis=1)
        offsets, codes = 2 * np.append(0, lengths.cumsum()), lines[lines != NO_MOVE]
        stored = pa.Array.from_buffers(
            pa.large_binary(), games, [None, pa.py_buffer(offsets), pa.py_buffer(codes)]
        )
        table = pa.table({"start_fen": pa.repeat(pa.scalar(self.fen, pa.string()), games), "moves": stored})
        plies = np.minimum(len(self.line) + 1 + np.arange(len(moves)), lengths[:, None])
        return np.hstack([run.keys() for run in StoredGames(self.variant, table).positions(plies)])


def find_root(selection: Selection, settings: OpeningSettings) -> Root:
    root = _start(selection, settings.start)
    if not (settings.line or "").strip():
        return root
    if root.pooled:
        raise NoAnswerError(
            "A line needs one start position, and these Chess960 games have several: "
            "name one by its back rank, such as --start RNBQKBNR."
        )
    return replace(root, line=tuple(read_line(settings.line or "", root.variant, root.fen)))


def reading_from(root: Root, selection: Selection, depth: int) -> Reading:
    """Whether a game `goes_on` from the root, and if so its `move_0`, `move_1` and so on, the mover's `band`,
    whether the first move was `answered`, its `opening` and its `hash_bucket`."""
    tests = _going_on(root, _at_start(root, selection)).conditions[len(selection.conditions) :]
    depth, skipped = max(depth, 2), len(root.line)
    goes_on = f"({' AND '.join(f'({test.sql})' for test in tests)}) IS TRUE AS goes_on"
    band = f"({'white' if root.white_to_move else 'black'}_rating // {BAND})::SMALLINT AS band"
    columns = (goes_on, band, "key", "moves", "opening")
    return Reading(columns, partial(_next_moves, skipped, depth, selection.seed))


def games_from(
    root: Root, selection: Selection, settings: OpeningSettings, shared: GameRows | None = None
) -> GameRows:
    """The games that go on from the root. `shared` rows, if given, have the `reading_from` it."""
    at_start = _at_start(root, selection)
    going_on = _going_on(root, at_start)
    if not going_on.games:
        raise NoAnswerError(_why_no_games(root, at_start))
    if shared:
        return shared.only(going_on, "goes_on")
    return GameRows(going_on, settings.regression, [reading_from(root, selection, settings.depth)])


def _going_on(root: Root, at_start: Selection) -> Selection:
    with_moves = at_start.narrow("with moves", "plies > 0")
    if not root.line:
        return with_moves
    return with_moves.narrow(f"going on from {root.text()}", _goes_on_from(root.line))


def _next_moves(skipped: int, depth: int, seed: int, table: pa.Table) -> Rows:
    codes, offsets = move_arrays(table["moves"])
    padded = np.append(codes, np.zeros(skipped + depth, codes.dtype))
    moves = sliding_window_view(padded, depth)[offsets[:-1] + skipped].T.copy()
    lengths = np.diff(offsets) - skipped
    short = np.flatnonzero(lengths < depth)
    moves[:, short] = np.where(np.arange(depth)[:, None] < lengths[short], moves[:, short], NO_MOVE)
    salted = pd.util.hash_array(table["key"].to_numpy()) + np.uint64(seed)
    openings = table["opening"].combine_chunks().dictionary_encode(null_encoding="encode")
    return {
        **{f"move_{ply}": moves[ply] for ply in range(depth)},
        **numpy_columns(table.select(["goes_on", "band"])),
        "answered": moves[1] != NO_MOVE,
        "opening": np.array(openings.dictionary.to_pylist(), object)[openings.indices.to_numpy()],
        "hash_bucket": (pd.util.hash_array(salted) % np.uint64(HASH_BUCKETS)).astype(np.uint16),
    }


def _starts_may_differ(selection: Selection) -> bool:
    return selection.variant == "chess960" or selection.filters.include_custom_positions


def _start(selection: Selection, wanted: str | None) -> Root:
    variant = selection.variant
    if wanted is None and not _starts_may_differ(selection):
        return Root(variant)
    starts = _count_values(selection, "start_fen", "plies > 0")
    commonest = [fen for fen, _ in starts.most_common()]
    if wanted is None:
        if variant == "chess960" and len(starts) > 1:
            return Root(variant, pooled=True)
        return Root(variant, commonest[0] if commonest else None)
    if alike := starts_like(typed_start(wanted, variant), commonest, variant):
        return Root(variant, alike[0])
    listed = "; ".join(f"{fen or 'the usual one'} ({games:,})" for fen, games in starts.most_common(3))
    raise NoAnswerError(f"No game starts from {wanted}. The commonest starts are: {listed or 'none'}.")


def starts_like(fen: str, starts: Iterable[str | None], variant: str) -> list[str | None]:
    """Those of the `starts` that have the same pieces and side to move."""
    position = _placement_and_turn(fen)
    return [start for start in starts if _placement_and_turn(start or START_FENS[variant]) == position]


def typed_start(text: str, variant: str) -> str:
    """The FEN that a FEN or a back rank stands for. Raises UsageError."""
    fen = text.strip()
    if re.fullmatch("[KQRBN]{8}", fen.upper()):
        fen = f"{fen.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{fen.upper()} w - - 0 1"
    start = find_start(variant, fen)
    if start.error:
        raise UsageError(f"--start takes a FEN or a back rank such as RNBQKBNR, but {start.error}.")
    return start.fen or START_FENS[variant]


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
        goes_on = _goes_on_from(known.line) if length else "plies > 0"
        if played := _count_values(selection, next_move, goes_on):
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
