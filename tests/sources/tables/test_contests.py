import inspect
import json
from tempfile import mkdtemp

import pandas as pd
import pytest
from typer.testing import CliRunner

import whatwins
from tests.shared_data import SHARED, needs_shared
from whatwins.cli.app import make_app
from whatwins.games.store.manifest import Store
from whatwins.sources.tables.options import STUDIES_OF_CONTESTS
from whatwins.studies.catalogue import STUDIES

COLUMNS = {"winner": "winner", "loser": "loser"}
CLEAN = "Date,Winner,Loser\n2020-03-14,Åsa,Bo\n2020-03-14,Åsa,Bo\n2020-03-25,Bo,Na\n"
EXPECTED = [("Åsa", "Bo", "2020-03-14"), ("Åsa", "Bo", "2020-03-14"), ("Bo", "Na", "2020-03-25")]


def contests(*sources, **columns):
    query = "SELECT white, black, strftime(started_at, '%Y-%m-%d') FROM games ORDER BY (contest->>'row')::INT"
    return list(whatwins.sql(*sources, query=query, **columns).itertuples(index=False, name=None))


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (
            "Troop 4\n\nDATE;WINNER; Loser\n14.03.2020;Åsa;Bo\n;;\n14.03.2020;Åsa ;Bo\n25.03.2020;Bo;Na\n",
            "cp1252",
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    assert contests(written(tmp_path / "table.txt", text, encoding), **COLUMNS, time="date") == EXPECTED


@pytest.mark.slow
def test_workbooks_parquet_and_frames(tmp_path):
    frame = pd.DataFrame(EXPECTED, columns=["Winner", "Loser", "Date"]).astype({"Date": "datetime64[ns]"})
    frame.to_excel(tmp_path / "table.xlsx", startrow=2, index=False)
    frame.to_parquet(tmp_path / "table.parquet")
    sources = [tmp_path / "table.xlsx", tmp_path / "table.parquet", frame, frame.set_index("Date")]
    for source in sources:
        assert contests(source, **COLUMNS, time="date") == EXPECTED
    assert contests(*sources, **COLUMNS, time="date") == EXPECTED


@pytest.mark.slow
def test_importing_again_adds_only_new_rows(tmp_path):
    table, store = written(tmp_path / "table.csv", CLEAN), tmp_path / "store"
    for _ in range(2):
        whatwins.ingest(table, store=store, **COLUMNS)
    assert len(contests(store)) == 3
    whatwins.ingest(written(table, CLEAN + "2020-03-14,Åsa,Bo\n"), store=store, **COLUMNS)
    assert len(contests(store)) == 4
    whatwins.ingest(written(tmp_path / "next-season.csv", CLEAN), store=store, overlap="add", **COLUMNS)
    assert whatwins.summary(store).games == 7


def test_time_sets_the_order_and_ties_keep_the_rows(tmp_path):
    rounds = written(tmp_path / "t.csv", "round,winner,loser\n10,a,b\n2,b,a\n2,c,a\n")
    result = whatwins.summary(rounds, **COLUMNS, time="round")
    assert result.tables["ratings"]["player"].tolist() == ["b", "a", "c", "a", "a", "b"]


def test_scores_home_and_covariates(tmp_path):
    text = "a,b,sa,sb,host,neutral,kg\nx,y,10,9,Y,no,1.5\nx,y,0,0,x,yes,\nx,y,NA,NA,x,no,2\nx,,1,0,x,no,2\n"
    columns = {"sides": "a,b", "scores": "sa,sb", "home": "host", "neutral": "neutral", "covariate": "kg"}
    table = written(tmp_path / "t.csv", text)
    rows = whatwins.sql(table, "SELECT score, contest FROM games ORDER BY contest->>'row'", **columns)
    assert rows["score"].fillna(-1).tolist() == [1, 0.5, -1]
    details = [json.loads(one) for one in rows["contest"]]
    assert [(one["home"], one["covariates"]["kg"]) for one in details] == [(-1, [1.5]), (0, [None]), (1, [2])]
    assert any("line 5" in warning for warning in whatwins.summary(table, **columns).warnings)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"winner": "victor", "loser": "loser"}, "Its columns are 'winner', 'loser', 'kg', 'when'"),
        ({"winner": "winner"}, "--winner COL --loser COL"),
        ({"sides": "winner", "scores": "kg,kg"}, "two different columns"),
        ({**COLUMNS, "home": "Winner"}, "not a home side"),
        ({**COLUMNS, "home": "kg"}, "is neither side"),
        ({**COLUMNS, "covariate": "kg"}, "which side it favours"),
        ({**COLUMNS, "time": "when"}, "day or the month first"),
    ],
)
def test_mistakes_are_named(tmp_path, columns, message):
    table = written(tmp_path / "t.csv", "winner,loser,kg,when\na,b,3,01/02/2020\nb,a,4,02/02/2020\n")
    with pytest.raises(whatwins.WhatwinsError, match=message):
        whatwins.summary(table, **columns)


@pytest.mark.slow
@needs_shared
def test_the_real_tables():
    baboons = whatwins.summary(SHARED / "data/contests/baboons.csv", **COLUMNS, time="date")
    assert baboons.games == 4464
    football = whatwins.calibration(
        SHARED / "data/contests/football.csv.zst",
        sides="home_team,away_team",
        scores="home_score,away_score",
        time="date",
        home="home_team",
        neutral="neutral",
    )
    assert football.funnel[0].games == 49_520
    assert football.tables["effects"].set_index("term").loc["colour", "lower"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["export.csv", "export.parquet"])
def test_an_export_reads_back_exactly(tmp_path, name):
    text = "day,a,b,x,y,kg\n2020-03-14,=Åsa,Na,1,1,2.5\n2020-03-14,=Åsa,Na,1,1,2.5\n2020-03-25,007,Na,,,\n"
    table = written(tmp_path / "table.csv", text)
    columns = {"sides": "a,b", "scores": "x,y", "time": "day", "home": "a", "covariate": "kg"}
    whatwins.export(table, output=tmp_path / name, **columns)
    query = "SELECT * FROM games ORDER BY game_id"
    original = whatwins.sql(table, query=query, **columns)
    assert len(original) == 3
    pd.testing.assert_frame_equal(whatwins.sql(tmp_path / name, query=query), original)


def test_a_spoilt_export_is_refused(tmp_path):
    whatwins.export(written(tmp_path / "table.csv", CLEAN), output=tmp_path / "export.csv", **COLUMNS)
    with pytest.raises(whatwins.DataError, match=r"line 1.*is not what `whatwins export` writes"):
        whatwins.summary(pd.read_csv(tmp_path / "export.csv").assign(contest="?"))


def test_a_store_does_not_ignore_columns_that_it_lacks(tmp_path):
    store = tmp_path / "store"
    whatwins.ingest(written(tmp_path / "table.csv", CLEAN), store=store, **COLUMNS, time="date")
    assert whatwins.summary(store, **COLUMNS, time="date").games == 3
    with pytest.raises(whatwins.UsageError, match="filled without --home or --covariate a,b"):
        whatwins.summary(store, **COLUMNS, home="host", covariate="a,b")


def test_a_table_without_its_flags_is_told_of_them(tmp_path):
    with pytest.raises(whatwins.DataError, match="--winner and --loser"):
        whatwins.summary(written(tmp_path / "table.csv", CLEAN))


def test_a_unit_in_a_covariates_cells_is_named():
    table = pd.DataFrame({"winner": "a", "loser": "b", "x": [f"{kg} kg" for kg in range(20)], "y": "1 kg"})
    with pytest.raises(whatwins.DataError, match="'0 kg' in column x has a unit"):
        whatwins.summary(table, **COLUMNS, covariate="x,y")


@pytest.mark.parametrize("cell", ["9 kg", "12.5%", "$40"])
def test_a_number_with_a_unit_is_not_taken_for_a_kind(tmp_path, cell):
    table = written(tmp_path / "t.csv", f"winner,loser,a,b\nx,y,{cell},{cell}\n")
    with pytest.raises(whatwins.DataError, match="has a unit"):
        whatwins.summary(table, **COLUMNS, covariate="a,b")


def test_numeric_ids_saved_as_decimals_are_the_same_contestants(tmp_path):
    table = written(tmp_path / "table.csv", "winner,loser,host\n3,10.0,3.0\n10,3.0,\n3,,\n")
    assert [row[:2] for row in contests(table, **COLUMNS)] == [("3", "10"), ("10", "3")]
    homes = whatwins.sql(table, query="SELECT contest->>'home' AS home FROM games", **COLUMNS, home="host")
    assert sorted(homes["home"]) == ["0", "1"]
    versions = written(tmp_path / "versions.csv", "winner,loser\n1.0,1.1\n1.1,1.0\n")
    assert [row[:2] for row in contests(versions, **COLUMNS)] == [("1.0", "1.1"), ("1.1", "1.0")]


@pytest.fixture
def read_text(tmp_path):
    """The stored rows in the table's order, and the warnings."""

    def read_text(text, **columns):
        store = mkdtemp(dir=tmp_path)
        warnings = whatwins.ingest(written(tmp_path / "t.csv", text), store=store, **columns).warnings
        rows = pd.concat(part.read().to_pandas() for part in Store.open(store).parts).sort_values("game_id")
        return rows.assign(contest=rows.contest.map(json.loads)), " ".join(warnings)

    return read_text


@pytest.mark.parametrize(
    ("outcome", "cells"),
    [
        ("won", ["Ada", "bo", "Draw", ""]),
        ("won", ["model_a", "model_b", "tie (bothbad)", "NA"]),
        ("won", ["1", "0", "0.5", ""]),
        ("won:Red,Blue", ["RED", "Blue", "Draw", "NC"]),
        ("won:H,A,D", ["H", "A", "D", ""]),
    ],
)
def test_one_column_of_outcomes(read_text, outcome, cells):
    text = "model_a,model_b,won\n" + "".join(f"Ada,Bo,{cell}\n" for cell in cells)
    rows, warnings = read_text(text, sides="model_a,model_b", outcome=outcome)
    assert (rows.score.fillna(-1).tolist(), warnings) == ([1, 0, 0.5, -1], "")


def test_unknown_labels_are_asked_for(read_text):
    with pytest.raises(whatwins.DataError, match=r"'Red'.*--outcome won:FIRST,SECOND"):
        read_text("a,b,won\nAda,Bo,Red\n", sides="a,b", outcome="won")


def test_draws_and_a_time_of_day_are_asked_for_and_read(read_text):
    text = "Date,Time,winner,loser,Draw\n2021-05-03,16:20,a,b,FALSE\n2021-05-03,09:05,b,a,TRUE\n"
    _, warnings = read_text(text, **COLUMNS, time="Date")
    assert "--drawn Draw" in warnings
    assert "--time Date,Time" in warnings
    rows, warnings = read_text(text, **COLUMNS, time="Date,Time", drawn="Draw")
    assert (rows.score.tolist(), rows.started_at.dt.hour.tolist(), warnings) == ([1, 0.5], [16, 9], "")


def test_rounds_break_ties(tmp_path):
    rounds = {"F": "e", "R16": "b", "SF": "d", "R32": "a", "QF": "c"}
    table = pd.DataFrame(
        {"day": "2024-01-01", "round": list(rounds), "winner": list(rounds.values()), "loser": "z"}
    )
    players = whatwins.summary(table, **COLUMNS, time="day,round").tables["ratings"]["player"]
    assert [player for player in players if player != "z"] == list("abcde")


def test_bare_na_is_missing_and_none_is_a_kind(read_text):
    text = 'winner,loser,a,b\nx,NA,none,mild\nx,"NA",none,mild\nx,y,none,NA\n'
    rows, warnings = read_text(text, **COLUMNS, covariate="a,b")
    assert rows.black.tolist() == ["NA", "y"]
    assert [one["covariates"]["a,b"] for one in rows.contest] == [["none", "mild"], ["none", None]]
    assert "NA in column loser was taken as missing" in warnings


def test_a_header_that_comes_again_holds_for_the_rows_after_it(read_text):
    rows, _ = read_text("winner,loser\na,b\nWINNER,Loser\na,c\nloser,winner\nd,a\n", **COLUMNS)
    assert (rows.white.tolist(), rows.black.tolist()) == (["a"] * 3, ["b", "c", "d"])


def test_numbers_that_were_taken_for_dates(read_text):
    text = "winner,loser,n\na,b,20001\nb,a,20002\n"
    assert (
        "20001 for 1954-10-04. If they give only an order, write --time n:order"
        in read_text(text, **COLUMNS, time="n")[1]
    )
    rows, warnings = read_text(text, **COLUMNS, time="n:order")
    assert ([one["order"] for one in rows.contest], warnings) == ([20001, 20002], "")


def _dated(times):
    """The latest first, so that row order is wrong. Winners are a, b, c and so on, in order of time."""
    rows = [f"{time},{chr(ord('a') + place)},z\n" for place, time in enumerate(times)]
    return "when,winner,loser\n" + "".join(reversed(rows))


@pytest.mark.parametrize(
    "seasons",
    [
        ["1998-99", "1999-00", "2000-01", "2011-12", "2012-13"],
        ["2010/11", "2011/12", "2012/13"],
        ["1999-2000", "2011-2012", "2012/2013"],
        ["2011\N{EN DASH}12", "2012 - 13", "Season 2013/4"],
        ["20112012", "20122013"],
        ["2010", "2011", "2011-12", "2012", "2012-13"],
    ],
)
def test_seasons_give_an_order_and_no_dates(read_text, seasons):
    rows, warnings = read_text(_dated(seasons), **COLUMNS, time="when")
    played = sorted(zip((one["order"] for one in rows.contest), rows.white, strict=True))
    assert "".join(winner for _, winner in played) == "abcde"[: len(seasons)]
    assert len({order for order, _ in played}) == len(seasons)
    assert (rows.started_at.isna().all(), warnings) == (True, "")


def test_a_study_plays_seasons_in_order_and_then_rounds():
    times = [("1999-00", 9), ("2011-12", 2), ("2011-12", 10), ("2012-13", 1)]
    table = pd.DataFrame(times, columns=["season", "round"]).assign(winner=list("abcd"), loser="z", league=1)
    for time in ("season,round", "league,season,round"):
        players = whatwins.summary(table[::-1], **COLUMNS, time=time).tables["ratings"]["player"]
        assert [player for player in players if player != "z"] == list("abcd")


def test_seasons_that_could_be_months(read_text):
    text = _dated(["2010-11", "2011-12"])
    rows, warnings = read_text(text, **COLUMNS, time="when")
    assert "If they are seasons, write --time when:order; if they are months, --time when:date" in warnings
    assert [one["order"] for one in rows.contest] == [2011.5, 2010.5]
    stated, warnings = read_text(text, **COLUMNS, time="when:order")
    assert (stated.contest.tolist(), warnings) == (rows.contest.tolist(), "")
    rows, warnings = read_text(text, **COLUMNS, time="when:date")
    assert (rows.started_at.dt.strftime("%b %Y").tolist(), warnings) == (["Dec 2011", "Nov 2010"], "")


def test_months_are_not_taken_for_seasons(read_text):
    rows, warnings = read_text(_dated(["2011-12", "2011-12", "2012-01"]), **COLUMNS, time="when")
    assert (rows.started_at.dt.month.tolist(), warnings) == ([1, 12, 12], "")


@pytest.mark.parametrize("time", ["when:order", "league,when"])
def test_ids_are_not_taken_for_seasons_because_one_looks_like_two_years(time):
    table = pd.DataFrame({"when": ["10001000", "10001001", "10001002"], "winner": list("abc")})
    table = table.assign(loser="z", league=1)[::-1]
    players = whatwins.summary(table, **COLUMNS, time=time).tables["ratings"]["player"]
    assert [player for player in players if player != "z"] == list("abc")


@pytest.mark.parametrize("other", ["2012-01", "2011-12-01", "Dec-11", "2013-15"])
def test_seasons_among_other_things_are_refused(read_text, other):
    with pytest.raises(whatwins.DataError, match=f"'{other}' in column when is not a season"):
        read_text(_dated([other, other, "2012-13"]), **COLUMNS, time="when")


@pytest.mark.parametrize("name", [*STUDIES, "report", "positions", "cohort"])
def test_a_study_of_chess_says_which_studies_take_contests(name):
    function = getattr(whatwins, name)
    if "winner" in inspect.signature(function).parameters:
        assert name in STUDIES_OF_CONTESTS
        return
    message = f"{name} needs games of chess.* are ranking, momentum, calibration, summary and report"
    with pytest.raises(whatwins.UsageError, match=message):
        function("fights.csv", time="Date", **COLUMNS)
    with pytest.raises(whatwins.UsageError, match=message):
        words = [name, "fights.csv", "--time", "Date", "--sides=a,b", "--outcome=won"]
        CliRunner().invoke(make_app(name), words, catch_exceptions=False)


def test_a_sheet_that_was_passed_over(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "t.xlsx") as writer:
        for sheet, titles in (("May", ["winner", "loser"]), ("June", ["won", "lost"])):
            pd.DataFrame([[sheet, "b"]], columns=titles).to_excel(writer, sheet_name=sheet, index=False)
    store = tmp_path / "store"
    assert "--sheet June" in whatwins.ingest(file, store=store, **COLUMNS).warnings[0]
    whatwins.ingest(file, store=store, winner="won", loser="lost", sheet="June")
    whatwins.ingest(file, store=store, **COLUMNS, sheet="May")
    assert (Store.open(store).games, Store.open(store).warnings) == (2, [])


def test_typed_columns_stay_typed(tmp_path):
    moments = pd.to_datetime(["2024-03-02 00:30:00.250+02:00"] * 2)
    frame = pd.DataFrame({"winner": ["NA", "b"], "loser": "c", "t": moments, "x": [1.234, -1234.0]})
    rows = whatwins.sql(frame, "SELECT * FROM games ORDER BY game_id", **COLUMNS, time="t", covariate="x")
    assert (rows.white[0], str(rows.started_at[0])) == ("NA", "2024-03-01 22:30:00.250000")
    assert [json.loads(one)["covariates"]["x"] for one in rows.contest] == [[1.234], [-1234]]


def test_a_vast_covariate_is_refused_by_its_limit(read_text):
    with pytest.raises(whatwins.DataError, match=r"line 3: '1e200' in column x is beyond 1e\+15, the limit"):
        read_text("winner,loser,x\na,b,-1\nb,a,1e200\n", **COLUMNS, covariate="x")
