"""Stockfish and Fairy-Stockfish say to us what they say to python-chess."""

import chess
import chess.engine
import pytest

from tests.engine.test_protocol import along, evaluate, position
from tests.engines import FAIRY_STOCKFISH, STOCKFISH, needs_fairy_stockfish, needs_stockfish
from tests.rules.oracle import their_board
from whatwins.games.readings import MATE
from whatwins.rules.board import move_uci

pytestmark = pytest.mark.slow

NODES = 2000
CASTLING = "1r2k1r1/pp3ppp/2n5/8/8/2N5/PP3PPP/1R2K1R1 w KQkq - 0 1"
TWO_CHECKS_GIVEN = "rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR w KQkq - 0 2 +2+0"


def by_python_chess(path, variant, fen, moves):
    """White's centipawns and the best move, before each move and after the last."""
    board, found = their_board(variant, fen), []
    with chess.engine.SimpleEngine.popen_uci(path) as engine:
        settings = {"Threads": 1, "Hash": 2, "Contempt": 0, "UCI_AnalyseMode": False}
        engine.configure({name: value for name, value in settings.items() if name in engine.options})
        for move in [None, *moves.split()]:
            if move:
                board.push_san(move)
            if board.is_game_over():
                return [*found, ({"1-0": MATE, "0-1": -MATE}[board.result()], None)]
            with engine.analysis(board, chess.engine.Limit(nodes=NODES), game=object()) as search:
                exact = [
                    one for one in search if "score" in one and not {"lowerbound", "upperbound"} & set(one)
                ]
                found.append((exact[-1]["score"].white().score(mate_score=MATE), search.wait().move.uci()))
    return found


def case(variant, moves, fen=None):
    is_ordinary = variant in ("standard", "chess960")
    path, needs = (STOCKFISH, needs_stockfish) if is_ordinary else (FAIRY_STOCKFISH, needs_fairy_stockfish)
    return pytest.param(path, variant, fen, moves, marks=needs, id=variant)


@pytest.mark.parametrize(
    ("path", "variant", "fen", "moves"),
    [
        case("standard", "e4 e5 Nf3 Nc6 Bc4 Nd4 O-O Qe7 Nxe5 d6 c3 dxe5 f4 Qc5 Qh5 Nc6+ Kh1 Nf6 Qxf7+ Kd8"),
        case("standard", "f3 e5 g4 Qh4#"),
        case("chess960", "O-O-O O-O Rd7 Rbd8 Rxb7 Rd2", CASTLING),
        case("three-check", "Bc4 Nc6 Bxf7+", TWO_CHECKS_GIVEN),
        case("crazyhouse", "e4 d5 exd5 Qxd5 Nc3 Qa5 P@d5 P@e4 Nxe4 Qxd5"),
        case("antichess", "Ra2 a3 Rxa3", "8/8/8/8/p7/8/1R6/8 w - - 0 1"),
        case("horde", "d5 e6 dxe6 fxe6"),
        case("king-of-the-hill", "e4 a6 Ke2 a5 Ke3 a4 Kd4"),
        case("racing-kings", "Kh3 Ka3 Kh4 Ka4"),
    ],
)
def test_each_position_of_a_game(path, variant, fen, moves):
    ours = evaluate(path, along(moves, variant, fen), variant, nodes=NODES)
    said = [(one.centipawns, one.best and move_uci(one.best)) for one in ours]
    assert said == by_python_chess(path, variant, fen, moves)


@needs_fairy_stockfish
def test_the_checks_given_count():
    """Both ways of asking could misread them alike."""
    fens = [TWO_CHECKS_GIVEN, TWO_CHECKS_GIVEN.replace("+2+0", "+0+2")]
    positions = [position("Bc4 Nc6", "three-check", fen) for fen in fens]
    wins, does_not = evaluate(FAIRY_STOCKFISH, positions, "three-check", nodes=NODES)
    assert wins.centipawns == MATE - 1
    assert does_not.centipawns < 1000


@needs_stockfish
def test_neither_jobs_nor_order_changes_an_answer(tmp_path, monkeypatch):
    positions, found = along("d4 d5 c4 e6 Nc3 Nf6 Bg5 Be7 e3 O-O Nf3 h6"), []
    for jobs, order in ((1, 1), (2, -1)):
        monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / str(jobs)))
        found.append(evaluate(STOCKFISH, positions[::order], jobs=jobs, nodes=NODES)[::order])
    assert found[0] == found[1]
