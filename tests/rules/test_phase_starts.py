"""The phases, beside a slow twin on python-chess's boards."""

import random

import chess
import numpy as np
import pyarrow as pa
import pytest

from tests.rules.oracle import lichess_games, their_board
from tests.shared_data import SHARED, needs_shared
from whatwins.rules.replay import replay
from whatwins.rules.stored_games import NO_POSITION, StoredGames
from whatwins.rules.variants import VARIANTS

BLOCKS = [
    (rank, sum(chess.BB_SQUARES[chess.square(file + x, rank + y)] for x in (0, 1) for y in (0, 1)))
    for rank in range(7)
    for file in range(7)
]


def mixing(own, other, advance):
    """Of a block with `own` men of the side that has more, which is `advance` ranks from that side's home."""
    if own == other:
        return {0: 0, 1: 5 + abs(3 - advance), 2: 7}[own]
    if other:
        return 2 + own + advance
    if own == 1:
        return 8 - advance
    if own == 2:
        return 1 + advance if advance > 1 else 0
    return 3 + advance if advance else 0


def is_middlegame(board, pieces):
    white, black = board.occupied_co[chess.WHITE], board.occupied_co[chess.BLACK]
    if pieces <= 10 or min((white & chess.BB_RANK_1).bit_count(), (black & chess.BB_RANK_8).bit_count()) < 4:
        return True
    counts = [((white & block).bit_count(), (black & block).bit_count(), rank) for rank, block in BLOCKS]
    return sum(mixing(w, b, rank) if w >= b else mixing(b, w, 6 - rank) for w, b, rank in counts) > 150


def their_starts(variant, fen, moves):
    board, middle = their_board(variant, fen), NO_POSITION
    for ply, move in enumerate([None, *moves]):
        if move:
            board.push_san(move)
        pieces = (board.knights | board.bishops | board.rooks | board.queens).bit_count()
        if pieces <= 6 and variant not in ("horde", "crazyhouse"):
            return [ply if middle == NO_POSITION else middle, ply]
        is_fixed = variant in ("horde", "racing-kings")
        if middle == NO_POSITION and (board.ply() >= 20 if is_fixed else is_middlegame(board, pieces)):
            middle = ply
    return [middle, NO_POSITION]


def assert_alike(variant, games):
    fens, lines = pa.array([fen for fen, _ in games], pa.string()), [" ".join(moves) for _, moves in games]
    replayed = replay(np.full(len(games), VARIANTS.index(variant)), fens, pa.array(lines))
    ours = StoredGames(variant, pa.table({"start_fen": fens, "moves": replayed.moves})).phase_starts()
    assert ours.tolist() == [their_starts(variant, *game) for game in games]
    return ours


@pytest.mark.parametrize("variant", VARIANTS)
def test_random_games(variant):
    chance, games = random.Random(1), []
    fen = chess.Board.from_chess960_pos(77).fen() if variant == "chess960" else None
    for _ in range(4):
        board = their_board(variant, fen)
        while len(board.move_stack) < 120 and not board.is_game_over():
            board.push(chance.choice(list(board.legal_moves)))
        games.append((fen, [move.uci() for move in board.move_stack]))
    assert (assert_alike(variant, games)[:, 0] > 0).any()


def test_a_set_up_endgame_and_a_game_without_moves():
    starts = assert_alike("standard", [("4k3/8/8/8/8/8/8/R3K3 b - - 0 1", ["Kd7"]), (None, [])])
    assert starts.tolist() == [[0, 0], [NO_POSITION, NO_POSITION]]


@needs_shared
@pytest.mark.slow
def test_real_games():
    games = lichess_games(SHARED / "data/histories/manwithavan.pgn.zst")
    starts = assert_alike("standard", [(fen, san) for variant, fen, san in games if variant == "standard"])
    assert (starts[:, 1] > starts[:, 0]).sum() > 100
