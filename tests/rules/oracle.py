"""python-chess as the judge of the rules, for the tests and the benchmarks."""

import random
import re

import chess
import chess.variant
import numpy as np
import pyarrow as pa

from whatwins.rules.board import (
    BLACK_WINS,
    DRAWN,
    MAX_LEGAL_MOVES,
    ONGOING,
    WHITE_WINS,
    line_codes,
    move_uci,
    uci_column,
)
from whatwins.rules.fen import chess960_fen, read_fen, write_fen
from whatwins.rules.replay import replay
from whatwins.rules.san import follow_line
from whatwins.rules.variants import START_FENS, VARIANTS, variant_named

_BOARDS = {
    "atomic": chess.variant.AtomicBoard,
    "antichess": chess.variant.AntichessBoard,
    "crazyhouse": chess.variant.CrazyhouseBoard,
    "horde": chess.variant.HordeBoard,
    "king-of-the-hill": chess.variant.KingOfTheHillBoard,
    "racing-kings": chess.variant.RacingKingsBoard,
    "three-check": chess.variant.ThreeCheckBoard,
}

KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"
PINNED_EN_PASSANT = "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1"
PROMOTIONS = "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1"

# Beside each variant's start: positions where its own rules bite.
POSITIONS = {
    "standard": [KIWIPETE, PINNED_EN_PASSANT, PROMOTIONS],
    "chess960": [
        "1r2k1r1/p6p/8/8/8/8/P6P/qRK3R1 w KQkq - 0 1",  # the castling rook shields the king
        "r1r1k2r/8/8/8/8/8/8/5KRR w Gck - 0 1",  # inner rooks
        "rk5r/pp6/8/8/8/8/6PP/R5KR w KQkq - 0 1",  # the king stays where it is
    ],
    "atomic": [
        KIWIPETE,
        PINNED_EN_PASSANT,
        "8/8/8/8/8/8/3rk3/R3K2R w KQ - 0 1",  # castling beside the enemy king
        "3nk3/2pb4/8/1P6/8/8/3q4/3R2K1 b - - 0 1",  # en passant explodes around its target
    ],
    "antichess": ["8/1P2k1p1/8/5P2/2p5/8/1P3Kp1/K7 w - - 0 1", "8/8/8/p7/P7/8/8/2b4N b - - 0 1"],
    "crazyhouse": ["r3k2r/1P6/8/8/2b5/8/1q~4p1/R3K2R[Np] w KQkq - 0 1"],
    "horde": ["4k2r/1P6/8/8/1p1p4/p1p5/P3P3/1PPP3P w k - 0 1", "k7/8/8/8/8/1r6/8/P7 w - - 0 1"],
    "king-of-the-hill": ["8/2p5/2k5/7r/R7/4K3/5P2/8 w - - 0 1"],
    "racing-kings": ["8/1k4K1/8/8/2n2B2/8/r7/3R4 w - - 0 1", "4brn1/2K2k2/8/8/8/8/8/8 w - - 0 1"],
    "three-check": ["r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 1+2 0 1"],
}


def start_board(variant, fen=None):
    return read_fen(fen or START_FENS[variant], variant)


def their_board(variant, fen=None):
    return _BOARDS.get(variant, chess.Board)(fen or START_FENS[variant], chess960=variant == "chess960")


def their_perft(board, depth):
    if depth == 1:
        return board.legal_moves.count()
    leaves = 0
    for move in board.legal_moves:
        board.push(move)
        leaves += their_perft(board, depth - 1)
        board.pop()
    return leaves


def step(boards, line=()):
    """Play on `boards`; give the SAN, the legal moves after it, and the outcome."""
    text, replies = np.empty(16, np.uint8), np.empty(MAX_LEGAL_MOVES, np.uint16)
    length, count, outcome = follow_line(boards, line_codes(line), text, replies)
    return text[:length].tobytes().decode().strip(), replies[:count].tolist(), outcome


def our_perft(boards, depth, line=()):
    boards = boards.view(np.uint8).copy().view(boards.dtype)
    moves = step(boards, line)[1]
    return len(moves) if depth == 1 else sum(our_perft(boards, depth - 1, [move]) for move in moves)


def their_outcome(board):
    """On Lichess, dead material ends no game of Crazyhouse."""
    outcome = board.outcome()
    by_counting = (chess.Termination.SEVENTYFIVE_MOVES, chess.Termination.FIVEFOLD_REPETITION)
    if outcome is None or outcome.termination in by_counting:
        return ONGOING
    if outcome.termination == chess.Termination.INSUFFICIENT_MATERIAL:
        if board.is_stalemate():
            return (WHITE_WINS if board.turn else BLACK_WINS) if board.uci_variant == "antichess" else DRAWN
        if board.uci_variant == "crazyhouse":
            return ONGOING
    return {True: WHITE_WINS, False: BLACK_WINS, None: DRAWN}[outcome.winner]


def random_game(variant, seed, plies, fen=None):
    """Its start and its SAN. Half the moves are captures or castling where there are any."""
    chance = random.Random(seed)
    fen = fen or (chess960_fen(chance.randrange(960)) if variant == "chess960" else None)
    board, san = their_board(variant, fen), []
    while len(san) < plies and (moves := list(board.legal_moves)):
        eventful = [move for move in moves if board.is_capture(move) or board.is_castling(move)]
        san.append(
            board.san_and_push(chance.choice(eventful if eventful and chance.random() < 0.5 else moves))
        )
    return fen, san


def replay_one(variant, text, fen=None):
    replayed = replay(np.array([VARIANTS.index(variant)]), pa.array([fen], pa.string()), pa.array([text]))
    columns = ("moves", "plies", "move_error", "ended_on_board", "start_fen", "custom_start")
    return {name: getattr(replayed, name)[0].as_py() for name in columns} | {
        "variant": VARIANTS[replayed.variant[0]],
        "uci": uci_column(replayed.moves)[0].as_py(),
    }


def compare_game(variant, fen, san):
    """Assert that both read the game alike and find the same moves in each position. Gives the plies."""
    ours = replay_one(variant, " ".join(san), fen)
    board, boards = their_board(variant, fen), start_board(variant, fen)
    _, replies, outcome = step(boards)
    for code, token in zip(line_codes(ours["moves"]).tolist(), san, strict=False):
        assert sorted(map(move_uci, replies)) == sorted(move.uci() for move in board.legal_moves), board.fen()
        move = board.parse_san(token)
        assert move_uci(code) == move.uci(), board.fen()
        their_san = board.san_and_push(move)
        our_san, replies, outcome = step(boards, [code])
        assert our_san.rstrip("+#").replace("P@", "@") == their_san.rstrip("+#"), board.fen()
        assert outcome == their_outcome(board), board.fen()
        assert our_san.endswith("#") == (outcome in (WHITE_WINS, BLACK_WINS)), board.fen()
        assert our_san.endswith(("+", "#")) or not board.is_check(), board.fen()
        assert not our_san.endswith("+") or board.is_check(), board.fen()
    assert sorted(map(move_uci, replies)) == sorted(move.uci() for move in board.legal_moves), board.fen()
    assert their_board(variant, write_fen(boards[0])).epd() == board.epd()
    assert ours["ended_on_board"] == (ours["plies"] > 0 and outcome != ONGOING)
    assert (ours["move_error"] is None) == (ours["plies"] == len(san))
    if ours["move_error"]:
        try:
            board.parse_san(san[ours["plies"]])
        except ValueError:
            return ours["plies"]
        raise AssertionError(f"python-chess accepts {ours['move_error']} in {board.fen()}")
    return ours["plies"]


def lichess_games(path):
    """The variant, FEN and SAN of each game of a Lichess export."""
    for game in pa.input_stream(path).read().decode().split("[Event ")[1:]:
        tags = dict(re.findall(r'^\[(\w+) "(.*)"\]', game, re.MULTILINE))
        text = re.sub(r"\{[^}]*\}", "", game[game.rindex('"]') + 2 :])
        san = re.sub(r"\([^)]*\)|\d+\.+|1-0|0-1|1/2-1/2|[*!?]", "", text).split()
        yield variant_named(tags.get("Variant", "")), tags.get("FEN"), san
