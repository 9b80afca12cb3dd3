import csv

import pyarrow.parquet as pq
import pytest

import whatwins
from tests.arrow_games import MadeSource, made_games, stored_games
from tests.shared_data import SHARED, needs_shared
from whatwins.errors import DataError, UsageError

ENDINGS = [".csv", ".csv.gz", ".csv.zst", ".parquet"]


def chesscom_game(number, white, rating, result):
    return (
        f'[Event "Live Chess"]\n[Site "Chess.com"]\n[UTCDate "2021.01.0{number}"]\n[UTCTime "10:00:00"]\n'
        f'[White "{white}"]\n[Black "rival{number}"]\n[WhiteElo "{rating}"]\n[BlackElo "1400"]\n'
        f'[TimeControl "180"]\n[Link "https://www.chess.com/game/live/{number}"]\n[Result "{result}"]\n\n'
        f"1. e4 e5 {result}\n\n"
    )


PGN = (
    chesscom_game(1, "Ann", 1500, "1-0")
    + chesscom_game(2, "Ann", 1508, "1-0")
    + chesscom_game(3, "Ann", 1499, "0-1")
    + '[Event "=SUM(A1), \\"quoted\\""]\n[White "\'@Bjørn"]\n[Black "007"]\n[Date "1999.??.??"]\n'
    '[Result "1/2-1/2"]\n\n1. d4 Ke3 1/2-1/2\n\n'
    '[Event "Rated Crazyhouse game"]\n[Site "https://lichess.org/abcdEFGH"]\n[White "NA"]\n[Black "-x-"]\n'
    '[Variant "Crazyhouse"]\n[Result "*"]\n\n1. e4 d5 2. exd5 Qxd5 3. @e4 *\n\n'
    '[White "null"]\n[Black "true"]\n[Result "1-0"]\n\n1-0\n\n'
    '[White "A"]\n[Black "B"]\n[FEN "7k/P7/8/8/8/8/8/K7 w - - 0 1"]\n[Result "1-0"]\n\n1. a8=Q+ 1-0\n'
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "games.pgn").write_text(PGN, encoding="utf-8")
    whatwins.ingest(folder / "games.pgn", store=folder / "store")
    return folder / "store"


def assert_reads_back(store, file):
    games = stored_games(store)
    assert whatwins.export(store, output=file).games == len(games)
    whatwins.ingest(file, store=file.parent / "again")
    again = stored_games(file.parent / "again")
    # An export gives each game an id, so nothing else is needed to tell it from its look-alikes.
    for column in set(games.column_names) - {"content_key", "pairing_key", "other_tags", "cut_short"}:
        assert (column, again[column].to_pylist()) == (column, games[column].to_pylist())


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_export_reads_back_unchanged(store, tmp_path, ending):
    assert_reads_back(store, tmp_path / f"games{ending}")


@pytest.mark.slow
@needs_shared
def test_real_games_read_back_unchanged(tmp_path):
    files = [
        "variants/eight-variants.pgn.zst",
        "formats/chesscom.pgn.zst",
        "formats/lichess-analysed-games-only.pgn.zst",
        "formats/otb-annotated-latin1.pgn.zst",
    ]
    whatwins.ingest(*(SHARED / "data" / file for file in files), store=tmp_path / "store")
    assert_reads_back(tmp_path / "store", tmp_path / "games.csv")


def test_what_the_file_holds(store, tmp_path):
    whatwins.export(store, output=tmp_path / "new" / "games.csv")
    with (tmp_path / "new" / "games.csv").open(encoding="utf-8", newline="") as file:
        rows = {row["black"]: row for row in csv.DictReader(file)}
    second = rows["rival2"]
    assert (second["white_rating"], second["white_rating_after"], second["uci"]) == (
        "1500",
        "1508",
        "e2e4 e7e5",
    )
    assert rows["007"]["event"] == '\'=SUM(A1), "quoted"'
    assert rows["'-x-"]["uci"].endswith("P@e4")


def test_no_games_make_a_table_without_rows(tmp_path):
    whatwins.export(MadeSource("none", made_games([])), output=tmp_path / "none.parquet")
    table = pq.read_table(tmp_path / "none.parquet")
    assert (table.num_rows, "uci" in table.column_names) == (0, True)


def test_a_failure_leaves_the_earlier_file(tmp_path):
    output = tmp_path / "games.csv"
    output.write_text("earlier")
    with pytest.raises(DataError, match="broke off"):
        whatwins.export(MadeSource("a", made_games(range(99)), fails_at=50), output=output)
    with pytest.raises(UsageError, match="one of the sources"):
        whatwins.export(output, output=output)
    with pytest.raises(UsageError, match="must end in"):
        whatwins.export(output, output=tmp_path / "games.xlsx")
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "earlier")
