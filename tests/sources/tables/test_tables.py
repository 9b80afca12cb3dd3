import csv
import gzip
import io
import json
from datetime import date, datetime, time

import pandas as pd
import pytest
from openpyxl import Workbook

import whatwins
from tests.fake_services import chesscom_game, lichess_game
from tests.shared_data import SHARED, needs_shared
from tests.sources.reading import read
from whatwins import DataError
from whatwins.sources.tables.formats import text as text_tables

TITLES = [
    "White",
    "Black",
    "Result",
    "UTCDate",
    "UTCTime",
    "WhiteElo",
    "BlackRatingDiff",
    "TimeControl",
    "Moves",
]
ROWS = [
    ["Vörlund, Åsa", "NA", "1-0", "2024.03.02", "13:05:09", "1850", "-7", "60+0", "1. e4 {best} e5 2. Qh5"],
    ["null", 'Bo "B"', "1/2-1/2", "2024.03.14", "00:10:00", "", "0", "180+2", "d4 d5"],
    ["Cy", "Di", "0-1", "2024.12.01", "23:59:59", "2001", "8", "-", ""],
]


def as_csv(rows=ROWS, titles=TITLES, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([titles, *rows] if titles else rows)
    return text.getvalue()


def with_column(title, cells, rows=ROWS):
    at = TITLES.index(title)
    return [[*row[:at], cell, *row[at + 1 :]] for row, cell in zip(rows, cells, strict=True)]


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, encoding="utf-8", **options):
        (tmp_path / "games.csv").write_bytes(text.encode(encoding))
        return read(tmp_path / "games.csv", **options)

    return read_text


def test_a_clean_table(read_text):
    found = read_text(as_csv())
    assert found.column("white") == ["Vörlund, Åsa", "null", "Cy"]
    assert found.column("black") == ["NA", 'Bo "B"', "Di"]
    assert found.column("score") == [1, 0.5, 0]
    assert found.column("white_rating") == [1850, None, 2001]
    assert found.column("black_rating_change") == [-7, 0, 8]
    assert found.column("speed") == ["bullet", "blitz", "correspondence"]
    assert found.column("plies") == [3, 2, None]
    assert found.games[0]["started_at"] == datetime(2024, 3, 2, 13, 5, 9)
    assert all(found.column("time_known"))
    assert not found.problems + found.warnings
    assert len(read_text(as_csv(), max_games=2).games) == 2


SAVED_OTHERWISE = {
    "semicolons": "sep=;\n" + as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t", lineterminator="\r\n"),
    "bars": as_csv(delimiter="|", lineterminator="\r"),
    "quoted": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title rows": 'My "best" games\nExported,today\n\n' + as_csv(),
    "empty rows": as_csv([ROWS[0], [""] * 9, [" "], ROWS[1], [], ROWS[2], [""] * 12]),
    "header words": as_csv(titles=[*TITLES[:3], "utc date", "UTC_TIME ", "White rating", *TITLES[6:]]),
    "column order": as_csv([row[::-1] for row in ROWS], TITLES[::-1]),
    "short rows": as_csv([*ROWS[:2], ROWS[2][:-1]]),
    "joined": as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    "day first": as_csv(with_column("UTCDate", ["02/03/2024", "14/03/2024", "1/12/2024"])),
    "month first": as_csv(with_column("UTCDate", ["3/2/2024", "3/14/2024", "12/1/2024"])),
    "numbers": as_csv(with_column("WhiteElo", ["1,850", "n/a", "2001.0"])),
    "dotted dates": as_csv(with_column("UTCDate", ["2.3.2024", "14.03.2024", "01.12.2024"])),
    "signs": as_csv(with_column("BlackRatingDiff", ["(7)", "0.0E+00", "\uff18"])),
    "results": as_csv(with_column("Result", ["1\u20130", "½-½", " 0:1"])),
    "winner": as_csv(with_column("Result", ["Vörlund, Åsa", "Draw", "black"])).replace("Result", "Winner"),
}


@pytest.mark.slow
@pytest.mark.parametrize("how", SAVED_OTHERWISE)
def test_a_table_saved_otherwise_gives_the_same_games(read_text, how):
    assert read_text(SAVED_OTHERWISE[how]) == read_text(as_csv())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read_text, encoding):
    assert read_text(as_csv(), encoding) == read_text(as_csv())


def test_workbooks_and_parquet_with_typed_cells(read_text, tmp_path):
    typed = with_column("UTCDate", [date(2024, 3, 2), date(2024, 3, 14), date(2024, 12, 1)])
    typed = with_column("UTCTime", [time(13, 5, 9), time(0, 10), time(23, 59, 59)], typed)
    typed = with_column("WhiteElo", [1850.0, None, 2001.0], typed)
    workbook = Workbook()
    workbook.active.append(["Notes"])
    for rows in (typed[:2], typed[2:]):
        sheet = workbook.create_sheet()
        for row in (["Club games"], [], TITLES, *rows):
            sheet.append(row)
    workbook.save(tmp_path / "games.xlsx")
    pd.DataFrame(typed, columns=TITLES).to_parquet(tmp_path / "games.parquet")
    assert read(tmp_path / "games.xlsx") == read(tmp_path / "games.parquet") == read_text(as_csv())
    for name in ("games.xlsx", "games.parquet"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-300])
        with pytest.raises(DataError, match="cannot be read as"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_csv(with_column("UTCDate", ["02/03/2024"] * 3)), "line 2: '02/03/2024'.*day or the month"),
        (as_csv(with_column("Result", ["0-1", "Jan-00", "0-1"])), "line 3: 'Jan-00'.*spreadsheet"),
        (as_csv(with_column("Result", ["1", "0", "-1"])), "line 4: '-1'.*not a result"),
        (as_csv().replace("Black,", "Opponent,"), "White, Black and Result.*'Opponent'"),
        (as_csv().replace("Moves", "white"), "two different columns named white"),
        (as_csv().replace('Åsa"', "Åsa"), "line 2: a quotation mark"),
        (as_csv() + "x" * 1_000_001, "a line of over"),
    ],
    ids=range(7),
)
def test_what_is_ambiguous_is_refused_by_its_cause(read_text, text, cause):
    with pytest.raises(DataError, match=cause):
        read_text(text)


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path):
    pd.DataFrame(ROWS * 100, columns=TITLES).to_excel(tmp_path / "games.xlsx")
    assert (tmp_path / "games.xlsx").stat().st_size < 50_000
    with pytest.raises(DataError, match="limit for a workbook"):
        read(tmp_path / "games.xlsx", memory_bytes=100_000)


def test_a_workbook_row_is_reported_by_its_own_number(tmp_path):
    table = pd.DataFrame(with_column("WhiteElo", ["1", "high", "3"]), columns=TITLES)
    table.to_excel(tmp_path / "games.xlsx", startrow=3, startcol=2)
    assert [problem.line for problem in read(tmp_path / "games.xlsx").problems] == [6]


def test_bad_rows_are_reported_by_line_and_spare_the_rest(read_text):
    rows = [
        [*ROWS[0][:-1], "e4\ne5"],
        ["Doe", " J", *ROWS[1][1:]],
        [*ROWS[2][:3], "soon", *ROWS[2][4:]],
        ["Total"],
    ]
    found = read_text(as_csv(rows) + "Ed,Flo,1-0,2024.01.01,10:00:00,18")
    assert found.column("white") == ["Vörlund, Åsa", "Cy"]
    problems = [(problem.line, problem.skipped) for problem in found.problems]
    assert problems == [(4, True), (5, False), (6, True), (7, True)]


def test_a_totals_row_under_an_export_is_no_game(read_text, tmp_path):
    (tmp_path / "game.json").write_text(json.dumps(lichess_game(1)))
    whatwins.export(tmp_path / "game.json", output=tmp_path / "all.csv")
    found = read_text((tmp_path / "all.csv").read_text() + "Total,,,,,,,,1500\n")
    assert (len(found.games), [problem.line for problem in found.problems]) == (1, [3])


def test_the_order_of_day_and_month_holds_for_the_whole_file(read_text, monkeypatch):
    monkeypatch.setattr(text_tables, "ROWS_PER_RUN", 2)
    assert read_text(SAVED_OTHERWISE["day first"]).games[2]["started_at"].date() == date(2024, 12, 1)


def test_partial_dates_and_whole_timestamps(read_text):
    rows = [["A", "B", "1-0", moment] for moment in ("1999.??.??", "2024-03-02T14:05:09+01:00", "2024-03-03")]
    found = read_text(as_csv(rows, ["White", "Black", "Result", "Date"]))
    assert found.column("started_at") == [
        datetime(1999, 1, 1),
        datetime(2024, 3, 2, 13, 5, 9),
        datetime(2024, 3, 3),
    ]
    assert found.column("time_known") == [False, True, False]


def test_kaggle_clocks_are_minutes_and_rounded_times_give_no_order(read_text):
    found = read_text(
        "id,rated,created_at,winner,increment_code,white_id,white_rating,black_id,black_rating\n"
        "abcdEFGH,FALSE,1.50421E+12,white,15+2,a,1500,b,1191\n"
        "ij-lMN_P,True,1504210012345.0,draw,5+0,b,1191,a,1500\n"
    )
    assert found.column("game_id") == ["abcdEFGH", "ij-lMN_P"]
    assert found.column("time_control") == ["900+2", "300+0"]
    assert found.column("rated") == [False, True]
    assert found.column("time_known") == [False, True]
    assert "no order of play" in found.warnings[0]


def every_game(source):
    return whatwins.sql(source, "SELECT * FROM games ORDER BY site, game_id")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_export_comes_back_exactly(tmp_path, ending):
    (folder := tmp_path / "games").mkdir()
    games = [
        lichess_game(1, "=1+1", "'@x", moves="e4 e5 Ke3"),
        lichess_game(2, 'a "b", c', "NA", variant="crazyhouse", moves="e4 d5 exd5 Qxd5 P@e4"),
        lichess_game(
            3, variant="chess960", initialFen="rk5r/8/8/8/8/8/8/RK5R w KQkq - 0 1", moves="O-O O-O-O"
        ),
        lichess_game(4, variant="fromPosition", initialFen="8/P7/8/8/8/8/k7/7K w - - 0 1", moves="a8=N"),
        lichess_game(5, status="aborted", winner=None, moves=""),
        lichess_game(6, moves=None, speed="correspondence", clock=None, rated=False),
        *(chesscom_game(number, white=("Ada", 1200 + 8 * number)) for number in range(3)),
    ]
    (folder / "a.json").write_text(json.dumps(games))
    (folder / "b.csv.gz").write_bytes(gzip.compress(as_csv().encode()))
    (folder / "c.pgn").write_text('[White "X"]\n[Date "1851.??.??"]\n\n1. e4 -- 2. d4 1-0\n')
    whatwins.export(folder, output=tmp_path / f"all.{ending}")
    assert len(every_game(folder)) == 13
    pd.testing.assert_frame_equal(every_game(tmp_path / f"all.{ending}"), every_game(folder))


@pytest.mark.slow
@needs_shared
def test_the_real_tables():
    formats = SHARED / "data/formats"
    kaggle = read(formats / "kaggle-rounded-times.csv.zst")
    assert (len(kaggle.games), len(set(kaggle.column("key")))) == (20_058, 19_113)
    assert not any(kaggle.column("time_known"))
    assert "rounded" in kaggle.warnings[0]
    from_pgn = {game["key"]: game for game in read(SHARED / "data/histories/DrDrunkenstein.pgn.zst").games}
    flat = read(formats / "pgn2data.csv.zst")
    assert len(flat.games) == 984
    for column in (
        "score",
        "started_at",
        "black_rating",
        "white_rating_change",
        "pool",
        "termination",
    ):
        assert flat.column(column) == [from_pgn[key][column] for key in flat.column("key")]


@pytest.mark.parametrize("title", ["Time", "StartTime", "UTCTime"])
def test_a_time_beside_the_date_keeps_games_of_one_day_apart(read_text, title):
    found = read_text(
        f"White,Black,Result,Date,{title}\na,b,1-0,2024-03-04,10:00\na,b,1-0,2024-03-04,10:07\n"
    )
    assert [f"{start:%d %H:%M}" for start in found.column("started_at")] == ["04 10:00", "04 10:07"]
    assert len(set(found.column("key"))) == 2


def test_a_local_time_is_not_put_on_a_utc_date(read_text):
    found = read_text("White,Black,Result,UTCDate,Time\na,b,1-0,2024-03-04,23:00\n")
    assert found.column("time_known") == [False]


def test_some_columns_of_chesscom_games_keep_their_site_and_are_not_estimated_twice(tmp_path):
    archive, table = tmp_path / "archive.json", tmp_path / "some.csv"
    games = [chesscom_game(number, white=("Ada", 1200 + 8 * number)) for number in range(3)]
    archive.write_text(json.dumps({"games": games}))
    query = (
        "SELECT site, game_id, white, black, score, started_at, time_control, white_rating, black_rating, "
        "white_rating_after, black_rating_after FROM games ORDER BY game_id"
    )
    columns = whatwins.sql(archive, query=query)
    columns.to_csv(table, index=False)
    pd.testing.assert_frame_equal(whatwins.sql(table, query=query), columns)
    assert len(whatwins.sql(table, archive, query=query)) == 3

    columns.drop(columns=["white_rating_after", "black_rating_after"]).to_csv(table, index=False)
    assert whatwins.sql(table, query=query)["white_rating"].isna().all()
    assert "lacks white_rating_after" in whatwins.ingest(table, store=tmp_path / "store").warnings[0]
