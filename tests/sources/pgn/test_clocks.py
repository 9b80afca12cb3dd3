"""Clocks and evaluations as the sites write them, and what follows from them."""

import io
import json
import os

import chess.pgn
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.arrow_games import pack_clocks, pack_evaluations
from tests.pgn_samples import commented, game, read
from tests.shared_data import SHARED, needs_shared
from whatwins.games.readings import (
    LARGEST_CENTIPAWNS,
    MATE,
    unpack_clocks,
    unpack_evaluations,
)

LICHESS = "https://lichess.org/abcdefgh"
# None reads every game, which takes python-chess some minutes.
REAL_GAMES = None if os.environ.get("WHATWINS_ALL_REAL_GAMES") else 15


def readings(reading):
    table = reading.table
    return unpack_clocks(table["clocks"]).to_pylist(), unpack_evaluations(table["evaluations"]).to_pylist()


def clocked(seconds, **tags):
    """The one game in which the clocks show these seconds."""
    moves = commented(f" [%clk 0:{left // 60:02}:{left % 60:02}] " for left in seconds)
    return read(game(f"{moves} 1-0", **tags)).table.to_pylist()[0]


def by_python_chess(parsed):
    clocks, evaluations = [], []
    for node in parsed.mainline():
        clocks.append(None if node.clock() is None else round(node.clock(), 3))
        score = node.eval() and node.eval().white()
        if score is not None and not score.is_mate():
            evaluations.append(max(-LARGEST_CENTIPAWNS, min(score.score(), LARGEST_CENTIPAWNS)))
        else:
            evaluations.append(None if score is None else score.score(mate_score=MATE))
    return tuple(line if set(line) - {None} else None for line in (clocks, evaluations))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.none() | st.integers(-(2**31) + 1, 2**31 - 1), max_size=9), max_size=5))
def test_packing_loses_nothing(games):
    expected = [line if set(line) - {None} else None for line in games]
    assert unpack_evaluations(pack_evaluations(games)).to_pylist() == expected
    seconds = [line and [value and value / 1000 for value in line] for line in expected]
    assert unpack_clocks(pack_clocks(seconds)).to_pylist() == seconds


def test_commands_are_read_as_python_chess_reads_them():
    text = game(
        "{[%clk 9:00:00]} 1. e4 {[%eval 0.17] [%clk 1:30:00]} e5 {Good [%clk 0:00:59.9]} {[%eval -1.5,20]} "
        "2. Bc4 (2. Nf3 {[%clk 0:00:01] [%eval 9]}) Nc6 $1 { [%eval +.3] [%emt 0:00:05] } "
        "3. Qh5 {[%eval #-12]\n[%clk 240:00:00]} Nf6?? {[%eval #1] [%clk later]} 4. Qxf7# {[%eval #0]} 1-0"
    )
    clocks, evaluations = readings(read(text))
    assert clocks == [[5400, 59.9, None, None, 864_000, None, None]]
    assert evaluations == [[17, -150, None, 30, 12 - MATE, MATE - 1, MATE]]
    assert (clocks[0], evaluations[0]) == by_python_chess(chess.pgn.read_game(io.StringIO(text)))


def test_readings_stop_where_the_legal_moves_do():
    assert readings(read(game("1. e4 {[%clk 0:01:00]} e4 {[%clk 0:00:50]} 1-0") + game())) == (
        [[60], None],
        [None, None],
    )


@needs_shared
@pytest.mark.parametrize("file", sorted(SHARED.glob("data/*/*.pgn.zst")), ids=lambda file: file.name)
def test_real_readings_equal_python_chess(file):
    data = pa.input_stream(file).read(REAL_GAMES and 20_000 * REAL_GAMES)
    if b"[%clk" not in data and b"[%eval" not in data:
        pytest.skip("no clocks or evaluations")
    text = io.StringIO(data.decode(errors="replace"))
    ours = read(data, max_games=REAL_GAMES)
    for number, found in enumerate(zip(*readings(ours), strict=True)):
        assert found == by_python_chess(chess.pgn.read_game(text)), number


@needs_shared
def test_real_clocks_in_chesscom_archives_equal_python_chess():
    files = sorted(SHARED.glob("data/formats/chesscom-archives/*.json*"))
    games = [one for file in files for one in json.loads(pa.input_stream(file).read())["games"]]
    games = [one for one in games if one["time_class"] != "daily"][:REAL_GAMES]
    expected = [by_python_chess(chess.pgn.read_game(io.StringIO(one["pgn"]))) for one in games]
    assert any(clocks for clocks, _ in expected)
    assert list(zip(*readings(read(json.dumps(games), "games.json")), strict=True)) == expected


def test_lichess_fields():
    fields = {
        **{"id": "abcdefgh", "createdAt": 1_600_000_000_000, "status": "mate", "winner": "white"},
        **{
            "moves": "e4 e5 Bc4",
            "clock": {"initial": 60, "increment": 0},
            "clocks": [3003, 6003, 2950, 5000],
        },
        "players": {"white": {"user": {"name": "a"}, "berserk": True}, "black": {"user": {"name": "b"}}},
        "analysis": [{"eval": 18}, {"mate": -3}],
        "opening": {"eco": "C23", "name": "Bishop's Opening"},
    }
    found = read(json.dumps(fields), "games.ndjson")
    assert readings(found) == ([[30.03, 60.03, 29.5]], [[18, 3 - MATE, None]])
    columns = ("white_berserk", "black_berserk", "eco", "opening")
    assert [found[name][0] for name in columns] == [True, False, "C23", "Bishop's Opening"]


def test_chesscom_names_the_opening_in_an_address():
    address = "https://www.chess.com/openings/Caro-Kann-Defense-Advance-Variation-3...c5-4.dxc5"
    assert read(game(ECOUrl=address))["opening"] == ["Caro Kann Defense Advance Variation"]


@pytest.mark.parametrize(
    ("control", "seconds", "berserk"),
    [
        ("60+0", [30, 60, 29], (True, False)),
        ("180+2", [180, 90], (False, True)),
        ("60+0", [60], (False, None)),
        ("60+0", [], (None, None)),
        # At 1+2 berserk takes only the increment.
        ("60+2", [60, 60, 59, 61], (None, False)),
        ("60+2", [60, 60, *(left for move in range(25) for left in (59 - move, 61))], (True, False)),
    ],
)
def test_berserk_shows_in_the_clocks(control, seconds, berserk):
    found = clocked(seconds, Site=LICHESS, Event="Hourly Arena", TimeControl=control)
    assert (found["white_berserk"], found["black_berserk"]) == berserk


def test_half_the_time_elsewhere_is_no_berserk():
    assert clocked([30, 60], TimeControl="60+0")["white_berserk"] is None


@pytest.mark.parametrize(
    ("tags", "seconds", "duration"),
    [
        # Lichess's clocks start after each side's first move. White then takes 5 s, and Black 10.
        ({"Site": LICHESS, "TimeControl": "180+2"}, [180, 180, 177, 172], 15),
        ({"Site": LICHESS, "TimeControl": "180+2"}, [90, 180, 85, 172], 15),
        ({"Site": LICHESS, "TimeControl": "60+0", "Termination": "Time forfeit"}, [60, 60, 55], 65),
        ({"Site": "Chess.com", "TimeControl": "180+2"}, [181, 179, 178, 171], 19),
        ({"Site": "Chess.com", "TimeControl": "1/86400"}, [181, 179], None),
        # Time given by the opponent hides how much was used. A second may be rounding.
        ({"Site": LICHESS, "TimeControl": "180+0"}, [180, 180, 170, 175, 182, 170], None),
        ({"Site": LICHESS, "TimeControl": "180+2"}, [180, 180, 170, 175, 165, 188], None),
        ({"Site": LICHESS, "TimeControl": "180+0"}, [180, 180, 170, 175, 171, 170], 19),
        # A clock over the board adds the increment before the first move too.
        ({"TimeControl": "900+10"}, [918, 915, 920, 905], 35),
        ({"TimeControl": "900+10"}, [1500, 905], None),
    ],
)
def test_duration(tags, seconds, duration):
    assert clocked(seconds, **tags)["duration"] == duration


def test_time_used_on_the_opening():
    seconds = [left for move in range(15) for left in (60 - move, 60 - 2 * move)]
    found = clocked(seconds[:-1], Site=LICHESS, TimeControl="60+0")
    assert (found["white_opening_seconds"], found["black_opening_seconds"]) == (14, None)


def test_time_given_after_the_opening_leaves_its_time_known():
    seconds = [
        left for move in range(17) for left in (60 - move + 15 * (move > 15), 60 - move + 15 * (move > 3))
    ]
    found = clocked(seconds, Site=LICHESS, TimeControl="60+0")
    assert (found["white_opening_seconds"], found["black_opening_seconds"]) == (14, None)


@pytest.mark.parametrize(
    ("site", "termination", "ending", "meant", "duration"),
    [
        ("Chess.com", "first won - game abandoned", "", "other", 15),
        ("Chess.com", "first won on time", "", "time-forfeit", 185),
        (LICHESS, "Time forfeit", "{ Black left the game. }", "other", 5),
        (LICHESS, "Time forfeit", "{ [%eval 0.1] Black left\nthe game. }", "other", 5),
        (LICHESS, "Time forfeit", "{1-0 Black left the game.}", "other", 5),
        (LICHESS, "Time forfeit", "{White wins. Black has left the game}", "other", 5),
        ("Hall", "Time forfeit", "{Black disconnects}", "other", 15),
        ("Hall", None, "{1-0 Black resigns.}", "normal", 15),
        (LICHESS, "Time forfeit", "{ White wins on time. }", "time-forfeit", 175),
        (LICHESS, "Time forfeit", "({ Black left the game. })", "time-forfeit", 175),
        (LICHESS, "timeout", "", "other", 5),
        ("Hall", "timeout", "", "time-forfeit", 185),
        ("Hall", None, "{Black forfeits by disconnection}", "other", 15),
    ],
)
def test_a_player_who_left_did_not_lose_on_time(site, termination, ending, meant, duration):
    moves = commented(["[%clk 0:03:00]", "[%clk 0:02:50]", "[%clk 0:02:55]"])
    found = read(game(f"{moves} {ending} 1-0", Site=site, Termination=termination, TimeControl="180+0"))
    assert (found["termination"], found["duration"]) == ([meant], [duration])


def test_an_ending_may_be_told_in_the_last_comment():
    lines = [
        "1. e4 {Black forfeits on time} 1-0",
        "1. d4 { Black resigns }\n1-0",
        "1. c4 {Black is lost} 1-0",
    ]
    assert read("".join(map(game, lines)))["termination"] == ["time-forfeit", "normal", None]
