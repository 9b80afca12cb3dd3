import chess
import numpy as np
import pyarrow as pa
import pytest

from tests.rules.oracle import random_game, their_board, their_outcome
from whatwins.rules.features import FEATURES
from whatwins.rules.replay import replay
from whatwins.rules.stored_games import NO_POSITION, StoredGames, Term, Windows
from whatwins.rules.variants import VARIANTS


def their_features(board, colour, castled):
    found = dict.fromkeys(FEATURES, 0) | {"castled": colour in castled, "to_move": board.turn == colour}
    as_mover = board.copy(stack=False)
    if board.turn != colour:
        as_mover.turn, as_mover.ep_square = colour, None
    found["mobility"] = 0 if as_mover.is_variant_end() else as_mover.legal_moves.count()
    for kind in chess.PIECE_TYPES:
        found[chess.piece_name(kind)] = len(board.pieces(kind, colour))
        if board.uci_variant == "crazyhouse" and kind != chess.KING:
            found[f"{chess.piece_name(kind)}_in_hand"] = board.pockets[colour].count(kind)
    if board.uci_variant == "3check":
        given = 3 - board.remaining_checks[colour]
        found |= {"first_check": given >= 1, "second_check": given >= 2}
    shades = {(square // 8 + square) % 2 for square in board.pieces(chess.BISHOP, colour)}
    found["bishop_pair"] = len(shades) == 2
    seen_by_owner = board if colour == chess.WHITE else board.mirror()
    own, enemy = (seen_by_owner.pieces(chess.PAWN, side) for side in (chess.WHITE, chess.BLACK))
    for pawn in own:
        stoppers = [other for other in enemy if other // 8 > pawn // 8 and abs(other % 8 - pawn % 8) <= 1]
        stoppers += [other for other in own if other > pawn and other % 8 == pawn % 8]
        found["passed_pawns"] += not stoppers
        found["isolated_pawns"] += all(abs(other % 8 - pawn % 8) != 1 for other in own)
        if not stoppers and pawn >= 8:
            found[f"passed_pawn_{pawn // 8 + 1}"] += 1
    found["doubled_pawns"] = len(own) - len({pawn % 8 for pawn in own})
    closed = {pawn % 8 for pawn in own | enemy}
    found["rooks_on_open_files"] = sum(rook % 8 not in closed for rook in board.pieces(chess.ROOK, colour))
    found["knights_on_rim"] = sum(knight % 8 in (0, 7) for knight in board.pieces(chess.KNIGHT, colour))
    return np.array(list(found.values()))


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_positions_are_measured_as_python_chess_sees_them(variant):
    fens, lines = zip(*(random_game(variant, seed, 90) for seed in range(4)), strict=True)
    codes = np.full(len(lines), VARIANTS.index(variant))
    replayed = replay(codes, pa.array(fens, pa.string()), pa.array(map(" ".join, lines)))
    games = StoredGames(variant, pa.table({"start_fen": replayed.start_fen, "moves": replayed.moves}))

    # Every position, last first, each as a window of its own; then the whole game at evenly spaced shares.
    low = np.minimum(np.arange(90)[::-1], games.plies[:, None])
    single = Windows(low, np.minimum(low + 1, games.plies[:, None]), np.zeros(low.shape))
    whole = Windows(
        0 * low, 0 * low + games.plies[:, None], np.tile((np.arange(90) + 0.5) / 90, (len(low), 1))
    )
    plies = games.choose_plies(single, quiet=False)
    values = games.measure(plies, [Term(name, 3, -1) for name in FEATURES])

    for game, (fen, line) in enumerate(zip(fens, lines, strict=True)):
        board, quiet, castled, was_calm = their_board(variant, fen), set(), set(), True
        for ply, token in enumerate(line):
            white, black = (their_features(board, colour, castled) for colour in chess.COLORS)
            expected = 3 * white - black
            assert values[89 - ply, :, game].tolist() == expected.tolist(), board.fen()
            is_calm = "x" not in token and "=" not in token
            if was_calm and is_calm and not board.is_check():
                quiet.add(ply)
            was_calm = is_calm
            if token.startswith("O-O"):
                castled.add(board.turn)
            board.push_san(token)
        assert set(games.choose_plies(single, quiet=True)[game]) - {NO_POSITION} == quiet
        chosen, times = np.unique(games.choose_plies(whole, quiet=True)[game], return_counts=True)
        assert set(chosen) == quiet
        assert np.ptp(times) <= 1
        assert games.outcomes()[game] == their_outcome(board)


@pytest.mark.parametrize(
    ("variant", "one", "other", "same"),
    [
        ("standard", "e4 e5 Nf3", "Nf3 e5 e4", True),
        ("standard", "e4 a6 e5 d5", "e4 d5 e5 a6", False),  # en passant
        ("standard", "Nf3 a6 Rg1 a5 Rh1 a4 Ng1", "Nf3 a6 Ng1 a5 Nf3 a4 Ng1", False),  # castling
        ("three-check", "e4 d6 Bb5+ c6 Be2", "e4 d6 Bc4 c6 Be2", False),
        ("crazyhouse", "e4 d5 exd5 Nf6 Nf3", "Nf3 d5 e4 Nf6 exd5", True),
    ],
)
def test_keys_are_equal_just_where_lines_transpose(variant, one, other, same):
    replayed = replay(np.full(2, VARIANTS.index(variant)), pa.nulls(2, pa.string()), pa.array([one, other]))
    games = StoredGames(variant, pa.table({"start_fen": replayed.start_fen, "moves": replayed.moves}))
    (positions,) = games.positions(games.plies[:, None])
    assert (len(set(positions.keys()[0])) == 1) == same
