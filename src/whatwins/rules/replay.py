"""Replay many games' moves at once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.compiling_ahead import RULES, wait_for
from whatwins.rules.board import MAX_PLIES, ONGOING
from whatwins.rules.legality import ILLEGAL
from whatwins.rules.outcomes import outcomes_of
from whatwins.rules.replay_loop import ALREADY_OVER, MEMO, MEMO_BITS, REPORT, TOO_LONG, replay_games
from whatwins.rules.san import AMBIGUOUS, UNREADABLE
from whatwins.rules.starts import boards_of, distinct_starts
from whatwins.rules.variants import VARIANTS

_FAULTS = {
    ILLEGAL: "is illegal",
    AMBIGUOUS: "is ambiguous",
    UNREADABLE: "is not a move",
    ALREADY_OVER: "comes after the end of the game",
    TOO_LONG: f"is past the limit of {MAX_PLIES:,} half-moves",
}
_QUOTED_BYTES = 20


@dataclass(frozen=True)
class Replayed:
    """Columns of the table of games. `moves`, `plies` and `ended_on_board` are null where the text was."""

    variant: np.ndarray  # uint8 codes; Chess960 where only the FEN said so
    moves: pa.Array
    plies: pa.Array
    move_error: pa.Array
    ended_on_board: pa.Array
    start_fen: pa.Array
    custom_start: pa.Array


def replay(
    variants: np.ndarray, fens: pa.Array | pa.ChunkedArray, san: pa.Array | pa.ChunkedArray
) -> Replayed:
    """Follow each game as far as its moves are legal.

    `variants` index VARIANTS. A null FEN is the variant's usual start. `san` holds each main line's moves
    separated by spaces, without numbers, comments or the result.
    """
    starts, start_of_game = distinct_starts(np.asarray(variants), fens)
    if isinstance(san, pa.ChunkedArray):
        san = san.combine_chunks()
    san = san.cast(pa.large_binary())
    unread = san.is_null().to_numpy(zero_copy_only=False)
    no_start = np.array([start.error is not None for start in starts], bool)[start_of_game] & ~unread
    if no_start.any():
        san = pc.if_else(no_start, pa.scalar(b"", san.type), san)
    text, words, text_offsets = _padded_text(san)
    boards = boards_of(starts)
    moves, move_offsets = np.empty(len(text) // 2, np.uint16), np.zeros(len(san) + 1, np.int32)
    reports = np.zeros(len(san), REPORT)
    requests = np.empty(np.diff(text_offsets).max(initial=0), np.int32)
    played_on, scratch = boards.take(start_of_game), (np.zeros(1 << MEMO_BITS, MEMO), requests)
    is_over = np.zeros(len(san), bool)
    if text_offsets[-1]:  # so that reading only the tags compiles no rules
        wait_for(RULES)
        replay_games(played_on, (text, words, text_offsets), scratch, (moves, move_offsets, reports))
        is_over = outcomes_of(played_on) != ONGOING

    plies = np.diff(move_offsets)
    ended = (plies > 0) & is_over
    errors = {game: starts[start_of_game[game]].error for game in np.flatnonzero(no_start)}
    for game in np.flatnonzero(reports["fault"]):
        ply = boards["ply"][start_of_game[game]] + plies[game]
        errors[game] = _explain(reports[game], san[game].as_py(), ply, ended[game])
    error_of_game = np.full(len(san), len(errors))
    error_of_game[list(errors)] = np.arange(len(errors))
    validity = san.is_valid().buffers()[1] if san.null_count else None
    move_buffers = [validity, pa.py_buffer(2 * move_offsets), pa.py_buffer(moves[: move_offsets[-1]])]
    return Replayed(
        variant=np.array([VARIANTS.index(start.variant) for start in starts], np.uint8)[start_of_game],
        moves=pa.Array.from_buffers(pa.binary(), len(san), move_buffers),
        plies=pa.array(plies.astype(np.int16), mask=unread),
        move_error=pa.array([*errors.values(), None], pa.string()).take(error_of_game),
        ended_on_board=pa.array(ended, mask=unread),
        start_fen=pa.array([start.fen for start in starts], pa.string()).take(start_of_game),
        custom_start=pa.array([start.custom for start in starts], pa.bool_()).take(start_of_game),
    )


def _explain(report: np.void, san: bytes, ply: int, ended: bool) -> str:
    token = san.split(b" ", report["token"] + 1)[report["token"]][:_QUOTED_BYTES].decode(errors="replace")
    fault = ALREADY_OVER if ended and report["fault"] == ILLEGAL else report["fault"]
    return f"{ply // 2 + 1}{'...' if ply % 2 else '.'} {token} {_FAULTS[fault]}"


def _padded_text(san: pa.LargeBinaryArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    _, offset_buffer, data = san.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(san) + 1, 8 * san.offset)
    length = offsets[-1] - offsets[0]
    text = np.empty(length + 16, np.uint8)
    text[length:] = 0
    text[:length] = np.frombuffer(data or b"", np.uint8, length, offsets[0])
    return text, np.ndarray(length + 8, "<u8", text, strides=(1,)), offsets - offsets[0]
