import chess
import pytest

from tests.rules.oracle import (
    KIWIPETE,
    PINNED_EN_PASSANT,
    POSITIONS,
    PROMOTIONS,
    compare_game,
    lichess_games,
    our_perft,
    random_game,
    replay_one,
    start_board,
    their_board,
    their_perft,
)
from tests.shared_data import SHARED, needs_shared
from whatwins.rules.variants import VARIANTS


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_perft_equals_python_chess(variant):
    for fen in [None, *POSITIONS[variant]]:
        assert our_perft(start_board(variant, fen), 3) == their_perft(their_board(variant, fen), 3), fen


@pytest.mark.parametrize(
    ("fen", "depth", "leaves"), [(None, 4, 197_281), (PINNED_EN_PASSANT, 4, 43_238), (PROMOTIONS, 4, 422_333)]
)
def test_perft_equals_the_published_counts(fen, depth, leaves):
    assert our_perft(start_board("standard", fen), depth) == leaves


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_random_games_agree_with_python_chess(variant):
    for seed, fen in enumerate([None, None, *POSITIONS[variant], *POSITIONS[variant]]):
        fen, san = random_game(variant, seed, 40 if fen else 160, fen)
        assert compare_game(variant, fen, san) == len(san)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_moves_that_only_the_variant_or_a_check_forbids_are_refused(variant):
    """Offers every move of ordinary chess that ignores checks, as a piece's name and both its squares."""
    refused = 0
    for seed, fen in enumerate([None, *POSITIONS[variant]]):
        for plies in (7, 18, 31):
            fen, san = random_game(variant, seed, plies, fen)
            board = their_board(variant, fen)
            for token in san:
                board.push_san(token)
            for move in chess.Board.generate_pseudo_legal_moves(board):
                if not board.is_castling(move) and move.promotion is None:
                    token = board.piece_at(move.from_square).symbol().upper() + move.uci()
                    accepted = replay_one(variant, " ".join([*san, token]), fen)["plies"] > len(san)
                    assert accepted == board.is_legal(move), (board.fen(), token)
                    refused += not accepted
    assert refused


@pytest.mark.parametrize(
    ("variant", "fen", "san"),
    [
        ("standard", "8/8/4k3/8/3r4/4K3/4B3/8 w - - 0 1", "Kxd4"),
        ("standard", "8/1b6/4k3/8/3r4/4K3/4B3/8 w - - 0 1", "Kxd4"),
        ("standard", "k7/8/8/1Q6/8/8/8/K7 w - - 0 1", "Qb6"),
        ("three-check", "8/8/4k3/8/3r4/4K3/8/8 w - - 3+3 0 1", "Kxd4"),
        ("atomic", "k7/8/8/8/3r4/8/8/K2R2NN w - - 0 1", "Rxd4"),
        ("antichess", "8/1b6/8/8/3r4/8/8/B7 w - - 0 1", "Bxd4"),
        ("antichess", "8/8/8/p7/8/P7/8/8 w - - 0 1", "a4 --"),
        ("racing-kings", "8/1k4K1/8/8/8/8/8/8 w - - 0 1", "Kg8 Kb8"),
    ],
)
def test_dead_and_drawn_positions_end_the_game(variant, fen, san):
    assert replay_one(variant, san, fen)["ended_on_board"]
    if "--" not in san:
        compare_game(variant, fen, san.split())


def test_the_shortcut_keeps_castling_rights_and_en_passant():
    assert replay_one("standard", "Rb1 Rb8 Ra1 Ra8 O-O-O", KIWIPETE)["plies"] == 4
    assert replay_one("standard", "Kf1 Kf8 Ke1 Ke8 O-O", KIWIPETE)["plies"] == 4
    assert replay_one("standard", "Rb1 Rb8 O-O O-O", KIWIPETE)["move_error"] is None
    assert replay_one("standard", "a4 bxa3", KIWIPETE)["move_error"] is None
    assert replay_one("standard", "a4 Rb8 Rb1 bxa3", KIWIPETE)["plies"] == 3


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(("file", "every", "damaged"), [("antichess", 100, 0), ("eight-variants", 20, 22)])
def test_real_games(file, every, damaged):
    """`python -m benchmarks.rules` compares every position of every game."""
    games = list(lichess_games(SHARED / f"data/variants/{file}.pgn.zst"))
    stopped = [game for game in games if replay_one(game[0], " ".join(game[2]), game[1])["move_error"]]
    assert len(stopped) == damaged
    for game in stopped + games[::every]:
        compare_game(*game)
