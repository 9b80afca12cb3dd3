import io
import math
from itertools import pairwise

import chess.pgn
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.rules.oracle import random_game, their_board
from tests.shared_data import SHARED, needs_shared
from whatwins import DataError, UsageError
from whatwins.rules.variants import DISPLAY_NAMES, VARIANTS
from whatwins.studies.worth import position_batches

BLACK_FIRST = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"
SET_UP = {"FEN": BLACK_FIRST, "SetUp": 1}
CHESSCOM = {"Site": "Chess.com"}
# Chess.com gives ratings after a game, so only a player's later games have them.
EARLIER = pgn_game(-1, moves="", TimeControl="180+2", **CHESSCOM)
ARENA = {"Event": "Rated Bullet tournament https://lichess.org/tournament/abcdefgh"}
NONE = np.nan
MEMORY = 2_000_000_000  # the default


def written(tmp_path, source, snapshot="all", **options):
    source = write_pgn(tmp_path / "games.pgn", source) if isinstance(source, list) else source
    output = tmp_path / "positions.parquet"
    whatwins.positions(source, output=output, snapshot=snapshot, include_custom_positions=True, **options)
    return pd.read_parquet(output)


def annotated(moves, command, values):
    pairs = zip(moves.split(), values, strict=True)
    return " ".join(move if value is None else f"{move} {{[%{command} {value}]}}" for move, value in pairs)


def chance(centipawns):
    return 1 / (1 + math.exp(-0.00368208 * max(-1000, min(1000, centipawns))))


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_row_is_a_position_and_its_move_as_python_chess_sees_them(tmp_path, monkeypatch, variant):
    monkeypatch.setattr(position_batches, "_MEMORY_FOR_A_ROW", MEMORY // 150)
    black_first = their_board(variant)
    black_first.push(next(iter(black_first.legal_moves)))
    lines = [random_game(variant, seed, 70, fen) for seed, fen in enumerate([None, black_first.fen(), None])]
    games = [
        pgn_game(number, f"w{number}", moves=" ".join(san), Variant=DISPLAY_NAMES[variant], FEN=fen)
        for number, (fen, san) in enumerate(lines)
    ]
    table = written(tmp_path, games)
    quiet = written(tmp_path, games, quiet_positions=True)
    for number, (fen, san) in enumerate(lines):
        rows, board = table[table["white"] == f"w{number}"], their_board(variant, fen)
        assert rows["ply"].tolist() == list(range(len(san)))
        calm, quiet_plies = [True, *("x" not in move and "=" not in move for move in san)], []
        for row, token in zip(rows.itertuples(), san, strict=True):
            assert their_board(variant, row.fen).epd() == board.epd()
            assert row.mover == chess.COLOR_NAMES[board.turn]
            assert (row.e4, row.white_pawn) == (
                str(board.piece_at(chess.E4) or ""),
                len(board.pieces(1, True)),
            )
            if calm[row.ply] and calm[row.ply + 1] and not board.is_check():
                quiet_plies.append(row.ply)
            assert row.move == board.push_san(token).uci()
            assert row.san.rstrip("+#").replace("P@", "@") == token.rstrip("+#")
        assert quiet.loc[quiet["white"] == f"w{number}", "ply"].tolist() == quiet_plies
    assert table[["seconds", "loss", "judgement"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("tags", "clocks", "seconds"),
    [
        ({}, [180, 180, 177, 182, 170, 174], [NONE, NONE, 5, 0, 9, 10]),
        (CHESSCOM, [181.9, 179, 177.5, 180, 170, 174], [0.1, 3, 6.4, 1, 9.5, 8]),
        (ARENA, [90, 180, 87, 181, 80, 174], [NONE, NONE, 3, 1, 7, 9]),  # berserk
        (ARENA | SET_UP, [90, 180, 87, 181, 80, 174], [NONE, NONE, 3, 1, 7, 9]),
        (
            ARENA | {"TimeControl": "60+2"},
            [60, 60, 57, 61, 55, 60],
            [NONE, NONE, NONE, 1, NONE, 3],
        ),  # perhaps
        ({}, [180, 180, 194, 183, 190, 174], [NONE, NONE, NONE, 0, 6, 11]),  # a gift, and rounding
        ({}, [180, 180, None, 178, 170, 174], [NONE, NONE, NONE, 4, NONE, 6]),
        ({"TimeControl": None}, [180, 180, 177, 178, 170, 174], [NONE] * 6),
    ],
)
def test_the_time_that_a_move_took(tmp_path, tags, clocks, seconds):
    moves = "e5 Nf3 Nc6 Bb5 a6 Ba4" if "FEN" in tags else "e4 e5 Nf3 Nc6 Bb5 a6"
    readings = [left and f"0:{int(left // 60):02d}:{left % 60:04.1f}" for left in clocks]
    game = pgn_game(0, moves=annotated(moves, "clk", readings), **{"TimeControl": "180+2", **tags})
    np.testing.assert_allclose(written(tmp_path, [EARLIER, game])["seconds"], seconds)


@pytest.mark.parametrize(("tags", "seconds"), [({}, 3), (CHESSCOM, 5)])
def test_on_lichess_a_move_that_ends_the_game_gains_no_increment(tmp_path, tags, seconds):
    moves = annotated("f3 e5 g4 Qh4#", "clk", ["0:03:00", "0:03:00", "0:02:50", "0:02:57"])
    table = written(tmp_path, [EARLIER, pgn_game(0, moves=moves, TimeControl="180+2", Result="0-1", **tags)])
    assert table["seconds"].tolist()[2:] == [12, seconds]


def test_a_loss_is_the_movers_from_the_start_to_the_mate(tmp_path):
    moves = annotated("f3 e5 g4 Qh4#", "eval", [-0.6, -0.7, "#-1", None])
    table = written(tmp_path, [pgn_game(0, moves=moves, Result="0-1")])
    np.testing.assert_allclose(table["loss"], [chance(15) - chance(-60), 0, chance(-70) - chance(-1000), 0])
    assert table["judgement"].tolist() == ["inaccuracy", "", "blunder", ""]
    np.testing.assert_allclose(table["evaluation"], [NONE, -0.6, -0.7, -10])


def test_a_stalemate_throws_a_win_away_and_a_set_up_start_has_no_evaluation(tmp_path):
    moves = annotated("Kh8 Qg6", "eval", ["#3", None])
    game = pgn_game(0, moves=moves, Result="1/2-1/2", FEN="6k1/8/8/8/8/3Q4/8/K7 b - - 0 1", SetUp=1)
    table = written(tmp_path, [game])
    np.testing.assert_allclose(table["loss"], [NONE, chance(1000) - 0.5])
    assert table[["mover", "phase", "judgement"]].iloc[1].tolist() == ["white", "endgame", "blunder"]


def test_games_without_legal_moves_are_counted_and_left_out(tmp_path):
    games = [pgn_game(0, moves=""), pgn_game(1, moves="e4 e5 Ke3"), pgn_game(2), pgn_game(3, moves="d4")]
    output = tmp_path / "positions.csv"
    result = whatwins.positions(write_pgn(tmp_path / "games.pgn", games), output=output, snapshot="ALL")
    assert result.findings[0] == f"Wrote 4 positions of 2 games to {output}."
    assert result.findings[1].startswith("The column loss is empty in games without evaluations.")
    assert (result.games, result.funnel[-1].games) == (2, 2)
    assert pd.read_csv(output)["san"].tolist() == ["e4", "e5", "Nf3", "d4"]
    with pytest.raises(DataError, match="has legal moves"):
        written(tmp_path, games[:2])


def test_rows_come_in_bounded_batches_and_none_holds_the_whole_game(tmp_path, monkeypatch):
    monkeypatch.setattr(position_batches, "_MEMORY_FOR_A_ROW", MEMORY // 100)
    table = written(tmp_path, [pgn_game(number, moves="Nf3 Nf6 Ng1 Ng8 " * 10) for number in range(10)])
    file = pq.read_metadata(tmp_path / "positions.parquet")
    assert max(file.row_group(group).num_rows for group in range(file.num_row_groups)) <= 100 + 40
    assert len(table) == 400
    assert "uci" not in table


@pytest.mark.parametrize("study", [whatwins.worth, whatwins.pieces])
def test_a_fit_refuses_all_positions(study):
    with pytest.raises(UsageError, match="--snapshot all is only for `whatwins positions`"):
        study("games.pgn", snapshot="all")


@pytest.mark.parametrize("sql", ["loss", "seconds > 5", "san = 'O-O'"])
def test_a_term_cannot_see_the_next_move(sql):
    with pytest.raises(UsageError, match="come after the position"):
        whatwins.worth("games.pgn", term=f"ahead={sql}")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A file of analysed games, all its rows, and the games as python-chess reads them."""
    folder = tmp_path_factory.mktemp("real")
    with pa.input_stream(SHARED / "data/formats/lichess-analysed-games-only.pgn.zst") as file:
        texts = [f"[Event {text}" for text in file.read().decode().split("[Event ")[1::10]]
    table = written(folder, texts)
    games = {game.headers["Site"][-8:]: game for game in map(chess.pgn.read_game, map(io.StringIO, texts))}
    return folder / "games.pgn", table, games


@pytest.mark.slow
@needs_shared
def test_real_losses_and_times(real):
    _, table, games = real
    assert table["game_id"].nunique() > 50
    for game_id, rows in table.groupby("game_id"):
        scores = [node.eval() for node in games[game_id].mainline()]
        chances = [
            chance(15),
            *(chance(one.white().score(mate_score=10**6)) if one else NONE for one in scores),
        ]
        falls = [(before - after) * (-1) ** ply for ply, (before, after) in enumerate(pairwise(chances))]
        np.testing.assert_allclose(rows["loss"][:-1], np.maximum(falls, 0)[:-1], atol=1e-9)
    # The import works out a game's duration in its own way, from each side's last clock.
    finished = table.query("termination == 'normal' and not ended_on_board and duration.notna()").groupby(
        "game_id"
    )
    assert len(finished) > 30
    np.testing.assert_allclose(finished["seconds"].sum(), finished["duration"].first(), atol=1)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("snapshot", ["ply:31", "random"])
def test_other_snapshots_are_some_of_the_same_rows(real, tmp_path, snapshot):
    source, table, _ = real
    some = written(tmp_path, source, snapshot).drop(columns="uci").set_index(["game_id", "ply"])
    pd.testing.assert_frame_equal(some, table.set_index(["game_id", "ply"]).loc[some.index])


@pytest.mark.slow
@needs_shared
def test_the_phase_follows_the_pieces_and_can_be_in_a_term(real):
    source, table, _ = real
    pieces = sum(table[f"{side}_{kind}"] for side in chess.COLOR_NAMES for kind in chess.PIECE_NAMES[2:6])
    fewest = pieces.groupby(table["game_id"]).cummin()
    assert (table["phase"] == "endgame").tolist() == (fewest <= 6).tolist()
    assert set(table.loc[table["ply"] < 4, "phase"]) == {"opening"}
    assert set(table.loc[fewest.between(7, 10), "phase"]) == {"middlegame"}
    seen = set()
    terms = {
        "late": "pawn * (phase = 'endgame')::INT",
        "spy": lambda rows: seen.update(rows) or rows.mobility,
    }
    assert "late" in set(whatwins.worth(source, term=terms).tables["effects"]["term"])
    assert seen & {"phase", "move", "san", "seconds", "loss", "judgement"} == {"phase"}
