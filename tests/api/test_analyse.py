"""`whatwins analyse`, and what becomes of its work in a store."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import chess
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.engines import scripted_engine
from tests.games.test_store_formats import FORMATS, contents
from tests.made_games import pgn_game, write_pgn
from tests.scripted_engine import search
from whatwins.engine import analysing
from whatwins.games.readings import MATE
from whatwins.games.store import journal, writer
from whatwins.games.store.manifest import Store

pytestmark = pytest.mark.slow

SCRIPTED = "Scripted 1, 100 nodes"
LINES = ["e4 d5 exd5 Qxd5 Nc3 Qxg2", "e4 d5 exd5 Nf6", "d4 e5 dxe5 Qh4 Qxd7+", "f3 e5 g4 Qh4#"]
EVALUATED = "c4 { [%eval 0.21] } c5 { [%eval 0.32] } g3 { [%eval 0.13] }"
PARTLY_EVALUATED = "b3 e5 { [%eval -0.44] } Bb2"
WITH_CLOCKS = "e4 { [%clk 0:01:00] } d5 { [%clk 0:01:00] } exd5 { [%clk 0:00:58] } Nf6 { [%clk 0:00:57] }"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def engine(tmp_path):
    return scripted_engine(tmp_path)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def pgn_of(path, lines):
    return write_pgn(path, [pgn_game(number, moves=line) for number, line in enumerate(lines)])


@pytest.fixture
def games(tmp_path):
    return pgn_of(tmp_path / "games.pgn", [*LINES, EVALUATED, PARTLY_EVALUATED])


def analyse(*sources, engine, **options):
    return whatwins.analyse(*sources, engine=engine.path, **{"nodes": 100, "jobs": 1} | options)


def everything(*sources):
    return whatwins.sql(*sources, "FROM games ORDER BY game_id")


def evaluators(*sources):
    games = whatwins.sql(*sources, "SELECT evaluated_by FROM games ORDER BY game_id")
    return [None if pd.isna(one) else one for one in games["evaluated_by"]]


def expected(line):
    board = chess.Board()
    for move in line.split():
        board.push_san(move)
        score = -MATE if board.is_checkmate() else int(search(board, {})[0].split()[1])
        yield score if board.turn else -score


def test_it_fills_in_whole_games_and_leaves_the_sources_own(games, store, engine, caplog):
    before = everything(games)
    with caplog.at_level("INFO", "whatwins"):
        result = analyse(games, store=store, engine=engine)
    after = everything(store)
    assert "Evaluating 4 games with Scripted 1: 19 half-moves at 100 nodes each" in caplog.text
    assert [list(one) for one in after["evaluations"][:4]] == [list(expected(line)) for line in LINES]
    assert evaluators(store) == [SCRIPTED] * 4 + ["source"] * 2
    assert evaluators(games) == [None] * 4 + ["source"] * 2
    assert_frame_equal(after[4:], before[4:])
    changed = ["evaluations", "evaluated_by"]
    assert_frame_equal(after.drop(columns=changed), before.drop(columns=changed))
    assert result.games == 4
    assert "Left alone 2 games evaluated by their source, 1 of them only in part." in result.findings
    assert "largest of these groups" in " ".join(result.findings)
    assert "groups" not in " ".join(analyse(store, engine=engine, last=1).findings)  # It is the source's.
    assert len(engine.heard("go")) == 19 - 3 - 1  # Two games open alike, and one ends in mate.

    files = contents(store)
    shutil.rmtree(os.environ["WHATWINS_ENGINE_CACHE"])
    assert analyse(games, store=store, engine=engine).games == analyse(store, engine=engine).games == 0
    assert len(engine.heard("go")) == 15
    assert contents(store) == files


def test_only_a_deeper_search_overwrites_unless_told_to(games, store, engine, tmp_path):
    analyse(games, store=store, engine=engine, until="2021-01-30T12:01")
    assert evaluators(store)[:4] == [SCRIPTED, SCRIPTED, None, None]
    assert analyse(store, engine=engine, nodes=200).games == 4
    assert (
        "Left alone 4 games evaluated by Scripted 1 at 200 nodes." in analyse(store, engine=engine).findings
    )
    other = scripted_engine(tmp_path, "other", name="Other")
    assert analyse(store, engine=other, nodes=999).games == 0
    assert analyse(store, engine=other, replace=True).games == 6
    assert evaluators(store) == ["Other, 100 nodes"] * 6
    assert list(everything(store)["evaluations"][5]) == list(expected("b3 e5 Bb2"))


def test_it_outlives_imports_copies_and_exports(games, store, engine, tmp_path):
    analyse(games, store=store, engine=engine, replace=True)
    analysed = everything(store)
    again = write_pgn(tmp_path / "again.pgn", [games.read_text(), "\n"])
    whatwins.ingest(again, store=store)
    whatwins.ingest(again, store=store, overlap="replace", headers_only=True)
    whatwins.ingest(store, store=tmp_path / "copy")
    exports = [tmp_path / "games.csv", tmp_path / "games.parquet"]
    for export in exports:
        whatwins.export(store, output=export)
    for sources in ([store], [tmp_path / "copy"], exports[:1], [exports[1], games]):
        assert_frame_equal(everything(*sources), analysed)
    whatwins.ingest(store, store=tmp_path / "headers", headers_only=True)
    assert evaluators(tmp_path / "headers") == [None] * 6

    # A better copy takes it over, whichever came first. One with other moves cannot.
    better = pgn_of(tmp_path / "better.pgn", [LINES[0] + " Bxg2", WITH_CLOCKS, *LINES[2:], EVALUATED])
    whatwins.ingest(better, store=store)
    whatwins.ingest(better, store=tmp_path / "other")
    whatwins.ingest(tmp_path / "copy", store=tmp_path / "other")
    for sources, fifth in (
        ([store], SCRIPTED),
        ([tmp_path / "other"], "source"),
        ([better, exports[0]], "source"),
    ):
        assert evaluators(*sources) == [None, SCRIPTED, SCRIPTED, SCRIPTED, fifth, SCRIPTED]
        second = everything(*sources).iloc[1]
        assert (list(second["evaluations"]), second["clocks"][3]) == (list(expected(LINES[1])), 57)


def test_each_variant_has_its_engine_or_is_named(tmp_path, store, monkeypatch):
    scripted_engine(tmp_path, "stockfish", name="Usual")
    scripted_engine(tmp_path, "fairy-stockfish", name="Fairy", variants=["antichess"])
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("WHATWINS_ENGINE")
    end = {"FEN": "8/8/8/8/p7/8/1R6/8 w - - 0 1", "Result": "0-1"}
    games = [
        pgn_game(0, WhiteElo=None),
        pgn_game(1, Variant="Antichess", moves="Ra2 a3 Rxa3", **end),
        pgn_game(2, Variant="Atomic"),
        pgn_game(3, FEN="4k3/7p/8/8/8/8/4R3/K7 w - - 0 1", moves="Ka2 Kd7"),
        pgn_game(4, moves=""),
    ]
    file = write_pgn(tmp_path / "games.pgn", games)
    result = whatwins.analyse(file, store=store, nodes=100, jobs=1, include_custom_positions=True)
    assert evaluators(store) == ["Usual, 100 nodes", "Fairy, 100 nodes", None, None, None]
    said = " ".join(result.warnings)
    assert "the 1 Atomic game. Fairy does not play Atomic" in said
    assert "no moves in 1 game" in said and "did not evaluate 1 game" in said
    whatwins.export(store, output=tmp_path / "games.csv")
    assert everything(tmp_path / "games.csv")["evaluations"][1][-1] == -MATE  # though White moved last
    with pytest.raises(whatwins.DataError, match="does not play Atomic"):
        whatwins.analyse(store, variant="atomic")


def test_what_it_cannot_do_is_told_before_anything_is_made(games, store, engine):
    with pytest.raises(whatwins.DataError, match="analyse needs an engine"):
        whatwins.analyse(games, store=store)
    with pytest.raises(whatwins.UsageError, match="--engine none"):
        whatwins.analyse(games, store=store, engine="none")
    with pytest.raises(whatwins.UsageError, match="--store DIR"):
        analyse(games, engine=engine)
    assert not store.exists()
    whatwins.ingest(games, store=store, headers_only=True)
    with pytest.raises(whatwins.UsageError, match="--last"):
        analyse(store, engine=engine, max_games=1)
    with pytest.raises(whatwins.DataError, match="--headers-only"):
        analyse(store, engine=engine)
    with pytest.raises(whatwins.DataError, match="Nothing is left"):
        analyse(store, engine=engine, speed="rapid")
    assert analyse(games, store=store, engine=engine).games == 4


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_store_of_an_earlier_release(version, store, engine, tmp_path):
    shutil.copytree(FORMATS / version, store)
    before, files = everything(store), contents(store)
    assert (before["evaluated_by"] == "source").equals(before["evaluations"].notna())
    added = analyse(store, store=tmp_path / "copy", engine=engine).games
    assert contents(store) == files
    assert analyse(store, engine=engine).games == added > 0
    assert_frame_equal(everything(store), everything(tmp_path / "copy"))
    for one in (store, shutil.copytree(FORMATS / version, tmp_path / "plain")):
        whatwins.ingest(*FORMATS.glob("*.pgn"), store=one)
    assert evaluators(store).count(SCRIPTED) == added
    changed = ["evaluations", "evaluated_by"]
    assert_frame_equal(*(everything(one).drop(columns=changed) for one in (store, tmp_path / "plain")))


def test_many_batches_and_jobs_write_the_same_part_once(games, engine, tmp_path, monkeypatch):
    analyse(games, store=tmp_path / "one", engine=engine)
    monkeypatch.setattr("whatwins.engine.whole_games._MOST_IN_A_BATCH", 1)
    monkeypatch.setattr(analysing, "_MOST_PLIES_CACHED", 0)
    monkeypatch.setattr("whatwins.games.store.parts._GAMES_IN_A_PIECE", 5)
    monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / "unused"))
    analyse(games, store=tmp_path / "two", engine=engine, jobs=2)
    one, two = (Store.open(tmp_path / name) for name in ("one", "two"))
    assert [part.checksum for part in one.parts] == [part.checksum for part in two.parts]
    assert len(two.retired) == 1
    assert not (tmp_path / "unused").exists()


def test_after_a_kill_the_finished_batches_count_though_the_store_has_changed(
    games, store, engine, tmp_path, monkeypatch
):
    monkeypatch.setattr("whatwins.engine.whole_games._MOST_IN_A_BATCH", 1)
    monkeypatch.setattr(analysing, "_MOST_PLIES_CACHED", 0)
    with monkeypatch.context() as killed:
        killed.setattr(analysing, "fold_in", lambda folder: None)
        analyse(games, store=store, engine=engine)
    (store / journal.JOURNAL / "add-spoilt.parquet").touch()
    changed = [LINES[0] + " Bxg2", WITH_CLOCKS, LINES[2].replace("e5", "e5 { [%eval 1.0] }", 1)]
    whatwins.ingest(pgn_of(tmp_path / "changed.pgn", changed), store=store)
    searches = len(engine.heard("go"))
    analyse(store, engine=engine)
    assert len(engine.heard("go")) - searches == 7  # the game that has grown
    assert evaluators(store)[:4] == [SCRIPTED, SCRIPTED, "source", SCRIPTED]
    assert not any((store / journal.JOURNAL).iterdir())


def test_it_waits_for_another_writer(games, store, engine, monkeypatch, caplog):
    whatwins.ingest(games, store=store)
    monkeypatch.setattr(writer, "_SECONDS_WAITED_IN_SILENCE", 0.01)
    thread = threading.Thread(target=analyse, args=[store], kwargs={"engine": engine})
    with caplog.at_level("INFO", "whatwins"), writer.locked(store):
        thread.start()
        wait_until(lambda: "Waiting for another command" in caplog.text)
    thread.join()
    assert evaluators(store).count(SCRIPTED) == 4


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_ctrl_c_leaves_no_process_and_loses_no_search(games, store, tmp_path):
    engine = scripted_engine(tmp_path, fault="hangs", after=12, until=str(tmp_path / "mended"))
    # At so many nodes each game is a batch, and a hang is waited for.
    flags = ["--store", store, "--engine", engine.path, "--nodes", "10000000", "--jobs", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "whatwins", "analyse", games, *flags],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        wait_until(lambda: len(engine.heard("go")) == 13 or command.poll() is not None)
        command.send_signal(signal.SIGINT)
        said = command.communicate(timeout=60)[1]
    assert command.returncode == 130
    assert "the same command goes on" in said and "Traceback" not in said
    assert not engine.is_running
    finished = sum("Scripted" in (one or "") for one in evaluators(store))
    assert 0 < finished < 4
    (tmp_path / "mended").touch()
    assert analyse(store, engine=engine, nodes=10_000_000).games == 4 - finished
    asked = engine.heard("position")
    assert len(asked) == len(set(asked)) + 1 == 16  # Only the search that was stopped is made again.
