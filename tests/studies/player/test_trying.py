from contextlib import closing

import chess
import pytest

import whatwins
from tests.engines import STOCKFISH, needs_stockfish
from whatwins.engine.finding import find_engine
from whatwins.engine.searching import Engine
from whatwins.studies.player.moves.trying import try_move

pytestmark = needs_stockfish


def row_after(moves, better):
    board = chess.Board()
    for move in moves.split():
        board.push_san(move)
    return {
        "fen": board.fen(),
        "colour": chess.COLOR_NAMES[board.turn],
        "better": board.parse_san(better).uci(),
    }


@pytest.fixture(scope="module")
def engine():
    with closing(Engine(find_engine(STOCKFISH, "standard"), 1)) as running:
        yield running


@pytest.mark.parametrize(
    ("moves", "better", "verdicts"),
    [
        ("e4 e5 Qh5 Nc6 Bc4", "g6", {"g6": True, "Qe7": True, "Nf6": False, "a6": False}),
        ("e4 e5 Qh5 Nc6 Bc4 Nf6", "Qxf7#", {"Qxf7#": True, "Qf3": False, "Qxe5+": False}),
    ],
)
def test_a_move_holds_if_it_is_about_as_good_as_the_best(engine, moves, better, verdicts):
    row = row_after(moves, better)
    tried = {move: try_move(row, move, engine, 500) for move in verdicts}
    assert {move: one.own.holds for move, one in tried.items()} == verdicts
    assert {one.best.move.uci for one in tried.values()} == {row["better"]}


def test_a_better_move_that_a_deeper_search_refutes_is_no_yardstick(engine):
    row = row_after("e4 e5 Nf3 Qh4", "a3")
    for move in ("a3", "a4"):
        own, best = try_move(row, move, engine, 100)
        assert (own.holds, best.holds, best.move.san) == (False, True, ["Nxh4"])


@pytest.mark.parametrize("typed", ["Ke3", "e4 e5", "..."])
def test_only_one_legal_move_can_be_tried(engine, typed):
    with pytest.raises(whatwins.UsageError):
        try_move(row_after("", "e4"), typed, engine, 100)
