"""Finding an engine and talking to it, with engines that are scripted, and often misbehave."""

import math
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.engines import scripted_engine
from whatwins.engine.finding import NoEngine, find_engine, same_build
from whatwins.engine.positions import Position
from whatwins.engine.searching import open_engine
from whatwins.engine.uci import EngineError
from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE
from whatwins.rules.board import line_uci
from whatwins.rules.notation import read_line

GAME = "e4 d5 exd5 Qxd5 Nc3 Qxg2 Bxg2 Nf6 Bxb7 Bxb7 Nf3 Bxf3 Qxf3 e5 Qxa8 Bb4 Qxb8+ Ke7 Qxh8 Bxc3 dxc3 h6"


def position(moves="", variant="standard", fen=None):
    return Position(fen, np.array(read_line(moves, variant, fen), "<u2").tobytes())


def along(moves, variant="standard", fen=None):
    whole = position(moves, variant, fen).moves
    return [Position(fen, whole[:end]) for end in range(0, len(whole) + 1, 2)]


def evaluate(path, positions, variant="standard", *, jobs=1, nodes=100):
    with open_engine(str(path), variant, jobs) as engine:
        return engine.evaluate(positions, nodes)


def program(folder, text, name="program"):
    (folder / name).write_text(f"#!/bin/sh\n{text}\n")
    (folder / name).chmod(0o755)
    return folder / name


def saying(folder, *lines):
    """An engine that answers every search with these lines."""
    answer = f"printf '%s\\n' {shlex.join(lines)}"
    cases = f"uci) echo uciok;; isready) echo readyok;; go*) {answer};;"
    return program(folder, f"while read line; do case $line in {cases} esac; done")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def nothing_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("WHATWINS_ENGINE")
    monkeypatch.setattr("whatwins.engine.finding._GAMES_FOLDERS", (str(tmp_path / "games"),))


@pytest.mark.usefixtures("nothing_installed")
def test_auto_takes_the_variable_and_then_what_is_installed(tmp_path, monkeypatch):
    assert "Install Stockfish" in find_engine("auto", "standard").reason
    assert "Install Fairy-Stockfish" in find_engine("auto", "horde").reason
    (tmp_path / "games").mkdir()
    scripted_engine(tmp_path / "games", "stockfish", name="Usual")
    scripted_engine(tmp_path, "fairy-stockfish", name="Fairy", variants=["3check"])
    assert find_engine("auto", "chess960").name == "Usual"
    monkeypatch.setenv("WHATWINS_ENGINE", scripted_engine(tmp_path, name="Preferred").path)
    names = [find_engine("auto", variant).name for variant in ("standard", "three-check")]
    assert names == ["Preferred", "Fairy"]
    assert "Fairy does not play Atomic" in find_engine("auto", "atomic").reason
    assert isinstance(find_engine("none", "standard"), NoEngine)
    monkeypatch.setenv("WHATWINS_ENGINE", "None")
    assert isinstance(find_engine("auto", "standard"), NoEngine)


def test_an_engine_that_is_named_must_exist_and_run(tmp_path, monkeypatch):
    with pytest.raises(EngineError, match=r"--engine names .*absent, and there is no such program"):
        find_engine(str(tmp_path / "absent"), "standard")
    (tmp_path / "text").write_text("not a program")
    with pytest.raises(EngineError, match="cannot be run: Permission denied"):
        find_engine(str(tmp_path / "text"), "standard")
    monkeypatch.setenv("WHATWINS_ENGINE", str(tmp_path))
    with pytest.raises(EngineError, match="WHATWINS_ENGINE names"):
        find_engine("auto", "standard")


@pytest.mark.parametrize(
    ("text", "says"), [("exit 3", r"quit \(exit status 3\)"), ("cat", "hung"), ("yes", "hung")]
)
def test_a_program_that_is_no_uci_engine(tmp_path, monkeypatch, text, says):
    monkeypatch.setattr("whatwins.engine.uci.PATIENCE_SECONDS", 0.1 if says == "hung" else 15)
    with pytest.raises(EngineError, match=f"{says}.*Is it a UCI engine"):
        find_engine(str(program(tmp_path, text)), "standard")


def test_a_variant_that_it_does_not_list_is_never_asked_for(tmp_path):
    engine = scripted_engine(tmp_path, variants=["antichess"])
    with pytest.raises(EngineError, match="Scripted 1 does not play Atomic"):
        evaluate(engine.path, [position()], "atomic")
    assert not engine.heard("go")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("hangs", "hung during a search"),
        ("chatters", "hung during a search"),
        ("crashes", r"crashed \(signal 9\)"),
        ("illegal", "its move a1a1 is illegal"),
        ("no score", "gave a move but no score"),
        ("no move", "finds no move"),
    ],
)
def test_a_fault_is_told_and_leaves_no_process(tmp_path, monkeypatch, fault, says):
    scripted = scripted_engine(tmp_path, fault=fault, after=0 if fault == "no move" else 1)
    with open_engine(scripted.path, "standard", 1) as engine:
        engine.evaluate([position("h4")], 100)
        if "hung" in says:
            monkeypatch.setattr("whatwins.engine.uci.PATIENCE_SECONDS", 0.2)
        with pytest.raises(EngineError, match=says):
            engine.evaluate(along(GAME), 100)
    assert not scripted.is_running


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "listed"),
    [("atomic", "atomic"), ("three-check", "3check"), ("king-of-the-hill", "kingofthehill")],
)
def test_a_variant_that_it_lists_and_ignores_is_noticed_though_its_moves_are_legal(tmp_path, variant, listed):
    assert evaluate(scripted_engine(tmp_path, variants=[listed]).path, [position()], variant)[0].line
    deaf = scripted_engine(tmp_path, "deaf", variants=[listed], ignores="UCI_Variant")
    with pytest.raises(EngineError, match=r"does not keep to the rules of .*plays on when the game is over"):
        evaluate(deaf.path, [position()], variant)


def test_half_a_move_from_a_dying_engine_is_no_reply(tmp_path):
    engine = scripted_engine(tmp_path, fault="half a move", after=1)
    with pytest.raises(EngineError, match=r"quit \(exit status 4\) during a search"):
        evaluate(engine.path, along("e4"))
    assert all(one.line for one in evaluate(engine.path, along("e4")))


def test_nodes_that_run_out_before_any_score_are_followed_by_the_shallowest_search(tmp_path):
    engine = scripted_engine(tmp_path, fault="score only by depth")
    assert evaluate(engine.path, [position("e4 d5 exd5 a6")])[0].centipawns == 100
    assert engine.heard("go") == ["go nodes 100", "go depth 1"]


@pytest.mark.parametrize(
    ("lines", "centipawns", "line"),
    [
        (["score cp 30 pv e7e5 g1f3", "score cp 90 lowerbound pv e7e5"], -30, "e7e5 g1f3"),
        (["score cp 10 upperbound pv e7e5", "score cp 20 lowerbound pv e7e5"], -20, "e7e5"),
        (["multipv 1 score cp -5 pv e7e5", "multipv 10 score cp -80 pv e7e5 a2a3"], 5, "e7e5"),
        (["score cp 7 pv c7c5 g1f3", "string score cp 500"], -7, "e7e5"),
        (["score mate 3 pv e7e5 g1f3 e1e8 a7a6"], 3 - MATE, "e7e5 g1f3"),
        (["score mate -2 pv e7e5"], MATE - 2, "e7e5"),
        (["score cp 99999 pv e7e5"], -LARGEST_CENTIPAWNS, "e7e5"),
    ],
)
def test_the_last_exact_score_is_whites_and_the_line_is_legal(tmp_path, lines, centipawns, line):
    engine = saying(tmp_path, *(f"info depth 1 {one}" for one in lines), "bestmove e7e5 ponder g1f3")
    black_first = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"
    for found in evaluate(engine, [position("e4"), position(fen=black_first)]):
        assert (found.centipawns, line_uci(found.line)) == (centipawns, line)


def test_finished_games_and_positions_that_engines_misread_are_not_searched(tmp_path):
    engine = scripted_engine(tmp_path)
    over = [
        position("f3 e5 g4 Qh4#"),
        position("Qg7#", fen="7k/8/5KQ1/8/8/8/8/8 w - - 0 1"),
        position("Qf7", fen="7k/8/5KQ1/8/8/8/8/8 w - - 0 1"),
    ]
    assert evaluate(engine.path, over) == [(-MATE, ()), (MATE, ()), (0, ())]
    odd = [
        "8/8/8/8/8/8/PP6/K7 w - - 0 1",  # no black king
        "4k3/8/8/8/8/8/4R3/K7 w - - 0 1",  # the king can be taken
        "rnbqkbnr/pppppppp/8/8/8/P7/PPPPPPPP/RNBQKBNR w - - 0 1",  # 33 men
        "not a position",
    ]
    found = evaluate(engine.path, [*map(Position, odd), position("e4 -- d4")])
    assert all(math.isnan(one.centipawns) and one.best is None for one in found)
    assert not engine.heard("go")


@pytest.mark.slow
def test_any_jobs_give_the_same_and_nothing_is_searched_twice(tmp_path, monkeypatch):
    engine, positions = scripted_engine(tmp_path), along(GAME)
    first = evaluate(engine.path, positions + positions)
    assert len({one.centipawns for one in first}) > 5
    assert evaluate(engine.path, positions[::-1]) == first[: len(positions)][::-1]
    assert len(engine.heard("go")) == len(engine.heard("ucinewgame")) == len(positions)
    evaluate(engine.path, positions[:1], nodes=200)
    assert engine.heard("go")[len(positions) :] == ["go nodes 200"]
    monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / "another"))
    assert evaluate(engine.path, positions + positions, jobs=3) == first
    assert not engine.is_running


def test_another_build_of_the_same_name_shares_no_replies(tmp_path):
    for score in (1, 2):
        engine = saying(tmp_path, f"info score cp {score}", "bestmove e2e4")
        assert evaluate(engine, [position()])[0].centipawns == score


@pytest.mark.parametrize("fault", ["damaged", "a file in the folder's place"])
def test_an_unusable_cache_costs_one_warning(tmp_path, caplog, fault):
    engine = saying(tmp_path, "info score cp 12", "bestmove e2e4")
    if fault == "damaged":
        evaluate(engine, [position()])
        next((tmp_path / "cache").iterdir()).write_bytes(b"rubbish" * 1000)
    else:
        (tmp_path / "cache").touch()
    assert evaluate(engine, [position()])[0].centipawns == 12
    (warning,) = caplog.messages
    assert "cannot be kept" in warning


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path, caplog):
    engine = saying(tmp_path, "info score cp 12", "bestmove e2e4")
    evaluate(engine, [position()])
    # Permissions would not stop root.
    with closing(sqlite3.connect(next((tmp_path / "cache").iterdir()))) as cache:
        cache.executescript(
            "UPDATE replies SET score = 34;"
            "CREATE TRIGGER refuse BEFORE INSERT ON replies BEGIN SELECT raise(FAIL, 'read-only'); END"
        )
    with open_engine(str(engine), "standard", 1) as opened:
        assert [opened.evaluate([position()], nodes)[0].centipawns for nodes in (200, 100)] == [12, 34]
    assert len(caplog.messages) == 1


@pytest.mark.usefixtures("nothing_installed")
def test_a_worker_takes_only_the_same_build_wherever_it_is(tmp_path, monkeypatch):
    path = saying(tmp_path, "bestmove e2e4")
    wanted = find_engine(str(path), "standard")
    (tmp_path / "elsewhere").mkdir()
    copy = path.rename(tmp_path / "elsewhere" / path.name)
    with pytest.raises(EngineError, match="needs the same build of program, and found none"):
        same_build(wanted)
    saying(tmp_path, "bestmove d2d4")
    with pytest.raises(EngineError, match="and found another"):
        same_build(wanted)
    monkeypatch.setenv("WHATWINS_ENGINE", str(copy))
    assert same_build(wanted).path == str(copy)
