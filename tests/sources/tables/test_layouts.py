"""Tables of chess as other programs write them, and what is said of the columns."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

import whatwins
from tests.sources.reading import read
from whatwins.games.readings import MATE, unpack_clocks, unpack_evaluations
from whatwins.sources.tables.options import TableOptions

MATE_BY_WHITE, MATE_BY_BLACK = "1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6 4. Qxf7#", "1. f3 e6 2. g4 Qh4#"
GAME = {"White": "a", "Black": "b", "Result": "1-0"}


@pytest.fixture
def save(tmp_path):
    def save(*rows, name="games.csv"):
        if name.endswith("parquet"):
            pq.write_table(pa.Table.from_pylist(list(rows)), tmp_path / name)
        else:
            pd.DataFrame(rows).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def facts(game, expected):
    game = game | {
        "clocks": unpack_clocks(pa.array([game["clocks"]], pa.binary()))[0].as_py(),
        "evaluations": unpack_evaluations(pa.array([game["evaluations"]], pa.binary()))[0].as_py(),
    }
    return {name: game[name] for name in expected}


LAYOUTS = {
    "lichess.parquet": (
        GAME
        | {"Event": "Rated Atomic tournament https://lichess.org/tournament/x", "ECO": "A04"}
        | {"Site": "https://lichess.org/abcdEFGH", "Opening": "Zukertort"}
        | {"movetext": "1. Nf3 { [%eval 0.5] [%clk 0:01:00] } 1... a6 { [%eval #2] [%clk 0:00:59] } 1-0"},
        {"variant": "atomic", "clocks": [60, 59], "evaluations": [50, MATE - 2], "opening": "Zukertort"},
    ),
    "chessR.csv": (
        GAME
        | {"GameRules": "kingofthehill", "TimeClass": "blitz", "TimeControl": "300", "Moves": "1. e4 e5"},
        {"variant": "king-of-the-hill", "time_control": "300+0", "plies": 2},
    ),
    "aix.parquet": (
        {"white": "a", "black": "b", "result": "1-0", "lichess_id": "abcdEFGH", "uci": "e2e4 e7e5 d1h5"}
        | {"utc_timestamp": datetime(2024, 3, 2, 13, 5), "time_initial": 180, "time_increment": 2}
        | {"clocks_white": [180, 178], "clocks_black": [179], "evals": [20, -32768, 32766]},
        {"game_id": "abcdEFGH", "started_at": datetime(2024, 3, 2, 13, 5), "time_control": "180+2"}
        | {"clocks": [180, 179, 178], "evaluations": [20, 1 - MATE, MATE - 2]},
    ),
    "chesscom.csv": (
        {"white_username": "a", "black_username": "b", "white_result": "timeout", "black_result": "win"}
        | {"time_class": "blitz", "time_control": "600", "rules": "chess", "fen": "8/8/8/8/8/8/k7/7K w - -"}
        | {"pgn": '[Event "Live Chess"]\n[ECO "B00"]\n\n1. e4 {[%clk 0:09:59.9]} 0-1'},
        {"site": "chesscom", "score": 0, "termination": "time-forfeit", "start_fen": None, "plies": 1}
        | {"clocks": [599.9], "eco": "B00"},
    ),
    "parts.csv": (
        GAME
        | {"Year": 2013, "Month": 6, "Day": 7, "InitialTime": 300, "Increment": 8, "TimeControl": "Rapid"}
        | {"WhiteBerserk": "true", "moves": "e4 e5", "clocks": "[150, 300]"},
        {
            "started_at": datetime(2013, 6, 7),
            "time_control": "300+8",
            "white_berserk": True,
            "clocks": [150, 300],
        },
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(save, name):
    row, expected = LAYOUTS[name]
    found = read(save(row, name=name))
    assert facts(found.games[0], expected) == expected
    assert not found.warnings + found.problems


@pytest.mark.parametrize(
    ("cell", "role", "expected"),
    [
        ({"Played": "2024-03-14"}, "started_at", {"started_at": datetime(2024, 3, 14)}),
        ({"Mode": "Atomic"}, "variant", {"variant": "atomic"}),
        ({"Pace": "180+2"}, "time_control", {"time_control": "180+2"}),
        ({"Pace": "5+3"}, "time_control_minutes", {"time_control": "300+3"}),
        ({"is_draw": "TRUE"}, "drawn", {"score": 0.5}),
        ({"Line": "1. e4 e5"}, "moves", {"plies": 2}),
        ({"WElo": 1500}, "white_rating", {"white_rating": 1500}),
    ],
)
def test_a_column_that_seems_to_matter_is_named_with_the_flag_that_mends_it(save, cell, role, expected):
    file, (title,) = save(GAME | cell), cell
    (warning,) = read(file).warnings
    assert f"--column {role}={title};" in warning
    mended = read(file, table=TableOptions(column=(f"{role}={title}",)))
    assert (facts(mended.games[0], expected), mended.warnings) == (expected, [])
    assert not read(file, table=TableOptions(column=(f"ignore={title}",))).warnings


def test_the_receipt_and_other_flags_later(save, tmp_path):
    file, store = (
        save({"P1": "a", "P2": "b", "Result": "1-0", "Played": "2024-03-14", "Note": ""}),
        tmp_path / "s",
    )
    sides = {"white": "P1", "black": "P2"}
    result = whatwins.ingest(file, store=store, column=sides)
    assert result.tables["columns"][["role", "column"]].to_numpy().tolist() == [
        ["white", "P1"],
        ["black", "P2"],
        ["result", "Result"],
        ["left out", "Played, Note"],
    ]
    with pytest.raises(whatwins.UsageError, match="Played was left out, not started_at"):
        whatwins.ingest(file, store=store, column=sides | {"started_at": "Played"})
    assert not whatwins.ingest(file, store=store, column=sides | {"ignore": "Played"}).warnings


def test_moves_that_contradict_the_results(save, tmp_path):
    def warnings(name, *results):
        rows = [
            GAME | {"Result": result, "Round": number, "Moves": (MATE_BY_WHITE, MATE_BY_BLACK)[number % 2]}
            for number, result in enumerate(results)
        ]
        return whatwins.ingest(save(*rows), store=tmp_path / name).warnings

    assert not warnings("sound", "1-0", "0-1", "1-0", "0-1")
    assert (
        "in 2 of the 4 games that were won on the board" in warnings("mixed", "1-0", "1-0", "0-1", "0-1")[0]
    )


def test_a_stray_cell_is_refused_before_it_takes_the_memory(tmp_path):
    workbook = Workbook()
    workbook.active.append(list(GAME))
    workbook.active["ZZ100000"] = "x"
    workbook.save(tmp_path / "games.xlsx")
    with pytest.raises(whatwins.DataError, match=r"250 MB, the limit.*row 100,000 and column 702"):
        read(tmp_path / "games.xlsx", memory_bytes=500_000_000)


def test_a_long_note_in_every_row_is_not_written_out(tmp_path):
    rows = 2_000
    note = pa.DictionaryArray.from_arrays(pa.repeat(0, rows), ["x" * 100_000])
    table = pa.Table.from_pylist([GAME | {"Round": number} for number in range(rows)])
    pq.write_table(table.append_column("Note", note), tmp_path / "games.parquet", store_schema=False)
    pool = pa.proxy_memory_pool(usual := pa.default_memory_pool())
    pa.set_memory_pool(pool)
    try:
        assert len(read(tmp_path / "games.parquet").games) == rows
    finally:
        pa.set_memory_pool(usual)
        POOLS.append(pool)
    assert pool.max_memory() < 100_000_000


POOLS = []  # a pool must outlive whatever it allocated
