"""Evaluations as programs other than Lichess write them."""

import pytest

from tests.pgn_samples import commented, game, read
from whatwins.games.readings import MATE, unpack_evaluations

BLACK_TO_MOVE = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"


def evaluations(moves, **tags):
    """Also what was reported."""
    reading = read(game(f"{moves} 1-0", **tags))
    [found] = unpack_evaluations(reading.table["evaluations"]).to_pylist()
    return found, [problem.message for problem in reading.problems]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["21,19", "8,18", "-15,5", "0,0", "+140,101", "-105,\n24"], [21, 8, -15, 0, 140, -105]),
        (["21/19", "-3/20"], [21, -3]),
        (["32764,9", "-32766,1", "32767,0"], [MATE - 3, 1 - MATE, MATE]),
        (["0.21,19", "-1.5/20", "#3/30", "#-2,30", "2", "0,21,19"], [21, -150, MATE - 3, 2 - MATE, 200, 21]),
        (["0,21", "-0,35", "12,40"], [21, -35, 1240]),
        (["0,21", "1,05"], [21, 105]),
        (["0,0"], [0]),
        (["21,19", "33"], [21, 33]),
        (["21", "33", "-15", "74", "0", "#3"], [21, 33, -15, 74, 0, MATE - 3]),
        (["1", "-2", "0"], [100, -200, 0]),
        (["8", "21 19", "33 20"], [8, 21, 33]),
        (["5,20", "0,20", "3,20", "140,20"], [5, 0, 3, 140]),
        (["15", "15.5", "3", "128"], [1500, 1550, 300, 12_800]),
        (["0,21", "-0,35", "2", "128,00"], [21, -35, 200, 12_800]),
    ],
)
def test_eval_commands(written, meant):
    assert evaluations(commented(f"[%eval {one}]" for one in written)) == (meant, [])


def test_chessbase_scores_of_an_engine_match_are_for_the_mover():
    for_white = [120 + 10 * ply for ply in range(20)]
    for_mover = [-score if ply % 2 else score for ply, score in enumerate(for_white)]
    blunders = [150, 160, -300, 280, -310, 400, 420, 410]
    for written, meant in ((for_mover, for_white), (for_white, for_white), (blunders, blunders)):
        assert evaluations(commented(f"[%eval {score},20]" for score in written)) == (meant, [])


@pytest.mark.parametrize("spelling", ["{:+.2f}/20 12s", "{:.2f}/20 12s", "{:.2f}/20", "(h4) {:+.2f}/20 3"])
@pytest.mark.parametrize("leader", [1, -1])
def test_a_lasting_lead_tells_whose_side_engine_comments_take(spelling, leader):
    for_white = [leader * (200 + 10 * ply) for ply in range(40)]
    for_mover = [-score if ply % 2 else score for ply, score in enumerate(for_white)]
    for written in (for_white, for_mover):
        assert evaluations(commented(spelling.format(score / 100) for score in written)) == (for_white, [])


@pytest.mark.parametrize(
    ("comments", "meant"),
    [
        (["book", "-0.80/16 0.9s", "+0.84/18 12s, n=5", "+1.10/9 35ms"], [None, 80, 84, -110]),
        (["+0.35/12", " -0.40/12 ", "0.00/30", "\n+0.10/9\n0.1s"], [35, 40, 0, -10]),
        (["+0.35/12 1s [%eval 0.5]", "[%eval 0.6]} {-0.35/12 1s"], [50, 60]),
        (["+M5/6 1s", "-M4/9 1s", "+M3/4 1s", "-M2/9 1s"], [MATE - 2, MATE - 2, MATE - 1, MATE - 1]),
        (["-M2/5 0.2s", "+M1/5 0.2s, Black mates"], [1 - MATE, -MATE]),
        (["+0.00/1 0s", "+0.00/1 0s", "-0.36/32 45s", "(h4)\n+0.59/28 20s"], [None, None, -36, -59]),
        (["+0.35/17 12", "-0.30/17 1:02", "+0.35/17 tl=3s", "+0.00/25 0s"], [35, 30, 35, 0]),
        (["+0.35/17", "-0.30/17", "+M1/2, White mates"], [35, 30, MATE]),
    ],
)
def test_engine_comments_are_for_the_mover(comments, meant):
    assert evaluations(commented(comments)) == (meant, [])


def test_the_mover_may_be_black_from_the_start():
    moves = "1... e5 {+0.20/9 1s} 2. Nf3 {+0.30/9 1s} (2. f4 {+5.00/9 1s})"
    assert evaluations(moves, FEN=BLACK_TO_MOVE) == ([-20, 30], [])


@pytest.mark.parametrize(
    "prose",
    [
        *(
            "3.5/4",
            "+1.5/2",
            "1/2",
            "1/2-1/2",
            "3.5/4 so far",
            "2.5/3, 2 short of a norm",
            "1.5/2 30seconds left",
        ),
        *(
            "+0.35",
            "+3 =2 -1",
            "+/-",
            "12.03/2021 was the day",
            "Mate/2",
            "3.50/4 so far",
            "(see game 2",
            "He had +0.35/12 1s",
            "[%evaluation 3]",
        ),
    ],
)
def test_prose_is_no_evaluation(prose):
    assert evaluations(commented([prose, "-0.40/12 1s"])) == ([None, 40], [])


@pytest.mark.parametrize(
    ("profile", "meant"),
    [
        ("0,4,20,26,\n31, -12,88", [26, 31, -12, 50]),
        ("2,3,31,-12", [None, 31, -12, 50]),
        ("0,3,20,32767,29997,-29998", [None, MATE - 2, 1 - MATE, 50]),
        ("0,1,20,2x", [None, None, None, 50]),
    ],
)
def test_a_profile_fills_the_moves_without_an_eval(profile, meant):
    moves = f"{{A fine game [%evp {profile}]}} 1. e4 e5 2. Nf3 Nc6 {{[%eval 0.5]}}"
    assert evaluations(moves) == (meant, [])


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (commented(["[%eval 0,21]", "[%eval 1,30]"]), "pawns, or centipawns"),
        *(
            (commented(f"[%eval {one}]" for one in written.split()), "pawns, or centipawns")
            for written in ("21,19 35,08 120,12", "21,19 -0,20 150,20", "0,21 0,33 2,18 12,25", "12")
        ),
        (commented(["0.35/12", "-0.40/12"]), "for White or for the mover"),
        (commented(["0.35/12 1s", "0.30/12 1s"]), "for White or for the mover"),
        (commented(["+2.00/20 12s", "+2.10/20 12s"]), "for White or for the mover"),
        (commented(["+0.35/20 12s"] * 20), "for White or for the mover"),
        ("{[%evp 0,3,20,26,31,12]} 1. e4 e5", "more evaluations than the game has moves"),
    ],
)
def test_doubtful_evaluations_are_left_out_and_reported(moves, cause):
    found, [message] = evaluations(moves)
    assert found is None
    assert cause in message
