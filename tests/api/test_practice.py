"""`player --practice`, read back by python-chess."""

import io
import random

import chess.pgn
import chess.variant
import pandas as pd
import pytest
from typer.testing import CliRunner

import whatwins
from tests.engines import scripted_engine
from tests.made_games import pgn_game, write_pgn
from whatwins import DataError, UsageError
from whatwins.api.outputs import write_practice
from whatwins.cli.app import make_app
from whatwins.render.practice import as_pgn, chapters_of
from whatwins.result import Result
from whatwins.rules.notation import describe_line, read_line
from whatwins.rules.variants import DISPLAY_NAMES

HANGS_THE_QUEEN = "1. e4 e5 2. Qh5 Nc6 3. Qxe5+ Nxe5"
LINK = "https://lichess.org/abcdefgh/white#4"


def read_back(content):
    text = io.StringIO(content.decode())
    games = list(iter(lambda: chess.pgn.read_game(text), None))
    assert not any(game.errors for game in games)
    return games


def random_row(variant, seed, plies=21):
    """A row of either table, some way into a random game."""
    rng = random.Random(seed)
    if variant == "chess960":
        board = chess.Board.from_chess960_pos(rng.randrange(960))
    else:
        board = chess.variant.find_variant(DISPLAY_NAMES[variant])()
    start, moves = board.fen(), []

    def play(board):
        move = rng.choice(list(board.legal_moves))
        board.push(move)
        return move

    while len(moves) < plies or board.legal_moves.count() < 2:
        moves.append(board.uci(play(board)))
    better, played = rng.sample(list(board.legal_moves), 2)
    after = board.copy()
    after.push(played)
    return {
        "fen": describe_line(read_line(" ".join(moves), variant, start), variant, start).fen,
        "move": board.uci(played),
        "better": board.uci(better),
        "colour": chess.COLOR_NAMES[board.turn],
        "loss": 0.3,
        "better_line": board.variation_san([better]),
        "refutation": after.variation_san([play(after.copy())]),
        "board": board,
    }


def result_of(mistakes=(), turning_points=()):
    mistake = {"kind": "mistake", "games": 11, "links": f"{LINK} {LINK}2", "opening": "Scandinavian Defense"}
    turning = {"kind": "loss", "link": LINK, "opponent": "bob", "chance_before": 0.5, "chance_after": 0.2}
    turning["started_at"] = pd.Timestamp("2024-03-09")
    tables = {
        "repeated_mistakes": pd.DataFrame([mistake | row for row in mistakes]),
        "turning_points": pd.DataFrame([turning | row for row in turning_points]),
        "overview": pd.DataFrame({"player": ["ann"]}),
    }
    return Result("player", "ann", 1, tables=tables)


@pytest.mark.parametrize("variant", DISPLAY_NAMES)
def test_each_variant_reads_back_with_the_better_move_first(variant):
    rows = [random_row(variant, seed, 12 + seed) for seed in range(6)]
    games = read_back(as_pgn(chapters_of(result_of(rows[:2], rows[2:])), "ann", variant))
    for row, game in zip(rows, games, strict=True):
        assert list(game.headers)[:7] == list(chess.pgn.TAG_ROSTER)
        assert game.headers.get("Variant", "Standard") == DISPLAY_NAMES[variant]
        assert (game.headers["Orientation"], game.headers[row["colour"].title()]) == (row["colour"], "ann")
        assert (type(game.board()), game.board().epd()) == (type(row["board"]), row["board"].epd())
        better, played = game.variations
        assert [better.uci(), played.uci()] == [row["better"], row["move"]]
        assert played.nags == {chess.pgn.NAG_BLUNDER}
        assert played.next() is not None
        assert LINK in str(played)
    assert "11 games" in str(games[0].variations[1])
    assert games[0].headers["ChapterName"] == "1. Scandinavian Defense (11 games)"
    assert "fell from 50% to 20%" in str(games[2].variations[1])
    assert games[2].headers["Date"] == "2024.03.09"


def test_only_mistakes_with_a_better_move_are_written_and_no_position_twice():
    rows = [random_row("standard", seed) for seed in range(5)]
    later = {**rows[0], "fen": " ".join([*rows[0]["fen"].split()[:4], "9", "30"])}
    mistakes = [rows[0] | {"loss": 0.07}, rows[1] | {"kind": "gambit"}, rows[2] | {"better": None}]
    bare = rows[4] | {"link": "", "opponent": None, "started_at": pd.NaT, "refutation": None, "loss": 0.12}
    games = read_back(as_pgn(chapters_of(result_of(mistakes, [later, rows[3], bare])), "ann", "standard"))
    assert [game.headers["FEN"] for game in games] == [rows[number]["fen"] for number in (0, 3, 4)]
    assert [game.variations[1].nags for game in games] == [{6}, {4}, {2}]
    assert [games[2].headers[tag] for tag in ("Site", "Date", "White")] == ["?", "????.??.??", "?"]


def test_a_partial_date_stays_partial():
    row = random_row("standard", 0) | {"started_at": pd.Timestamp("1985")}
    (game,) = read_back(as_pgn(chapters_of(result_of([], [row])), "ann", "standard"))
    assert game.headers["Date"] == "1985.??.??"


def test_names_stay_inside_their_tags():
    name = 'é"]\n\n[Event "x\\} 1. e4 {\x1b'
    rows = [random_row("standard", seed) | {"opponent": name, "opening": name * 9} for seed in range(2)]
    content = as_pgn(chapters_of(result_of(rows[:1], rows[1:])), name, "standard")
    assert [len(game.variations) for game in read_back(content)] == [2, 2]
    assert content.count(b"\n\n[") == 1  # where Lichess cuts a file into chapters
    assert '[Black "é\\"] [Event \\"x\\\\} 1. e4 {\N{REPLACEMENT CHARACTER}"]\n' in content.decode()


def test_a_study_gets_no_more_than_it_holds(tmp_path):
    rows = [random_row("standard", seed, 7) for seed in range(66)]
    write_practice(result_of(rows[:10], rows[10:]), tmp_path / "practice.pgn", "standard")
    games = read_back((tmp_path / "practice.pgn").read_bytes())
    assert [game.headers["FEN"] for game in games] == [row["fen"] for row in rows[:64]]


@pytest.fixture
def games(tmp_path):
    loss = pgn_game(0, moves=HANGS_THE_QUEEN, Result="0-1")
    return write_pgn(tmp_path / "games.pgn", [loss, pgn_game(1, black="cy"), pgn_game(2, black="di")])


@pytest.mark.slow
def test_the_command_writes_the_file_and_replaces_only_its_own(tmp_path, games):
    path, engine = tmp_path / "practice.pgn", scripted_engine(tmp_path).path
    done = CliRunner().invoke(make_app(), ["player", str(games), "--engine", engine, "--practice", str(path)])
    assert done.exit_code == 0, done.output
    written = path.read_bytes()
    (game,) = read_back(written)
    assert game.variations[1].san() == "Qxe5+"
    assert game.variations[1].next().san().endswith("xe5")
    whatwins.player(games, engine=engine, practice=path)
    assert path.read_bytes() == written
    for changed in (written.replace(b"Find a", b"My note. Find a"), written + games.read_bytes()):
        path.write_bytes(changed)
        with pytest.raises(UsageError, match="not a practice file as whatwins wrote it"):
            whatwins.player(games, engine=engine, practice=path)
        assert path.read_bytes() == changed


def test_a_wrong_path_is_refused_before_any_work(tmp_path, games):
    other = write_pgn(tmp_path / "other.pgn", [pgn_game(5)])
    (tmp_path / "link.pgn").symlink_to(games)
    (tmp_path / "folder.pgn").mkdir()
    engine, before = scripted_engine(tmp_path), games.read_bytes() + other.read_bytes()
    for name, error, message in [
        ("games.pgn", UsageError, "one of the sources"),
        ("link.pgn", UsageError, "one of the sources"),
        ("other.pgn", UsageError, "is there already"),
        ("practice.html", UsageError, "must end in .pgn"),
        ("folder.pgn", DataError, "it is a folder"),
        ("missing/practice.pgn", DataError, "no such folder"),
        (f"{'long' * 100}.pgn", DataError, "Cannot write"),
    ]:
        with pytest.raises(error, match=message):
            whatwins.player(games, engine=engine.path, practice=tmp_path / name)
    assert not engine.heard()
    assert games.read_bytes() + other.read_bytes() == before


@pytest.mark.slow
def test_no_engine_and_nothing_to_practise_are_said_plainly(tmp_path, games):
    path = tmp_path / "practice.pgn"
    with pytest.raises(UsageError, match=r"needs an engine.*Leave out --engine none"):
        whatwins.player(games, engine="none", practice=path)
    with pytest.raises(DataError, match=r"needs an engine.*WHATWINS_ENGINE turns it off"):
        whatwins.player(games, practice=path)
    wins = write_pgn(tmp_path / "wins.pgn", [pgn_game(1, black="cy"), pgn_game(2, black="di")])
    result = whatwins.player(wins, engine=scripted_engine(tmp_path).path, practice=path)
    assert "nothing to practise, so practice.pgn was not written" in result.warnings[-1]
    assert not path.exists()
