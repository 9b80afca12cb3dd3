import csv
import io
import json
import signal
import sys
import threading
from datetime import datetime

import pytest
from typer.testing import CliRunner

import whatwins
from tests.arrow_games import E2E4, MadeSource, made_games
from whatwins.api.rows import streamed_sql
from whatwins.cli.app import make_app
from whatwins.errors import DataError, UsageError


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql") / "it's [a] store*"
    games = made_games(
        range(3), white=["[red]Ann", "=1+1", None], moves=[E2E4, b"", None], plies=[1, 0, None]
    )
    whatwins.ingest(MadeSource("a", games), store=folder)
    return folder


def printed(store, query, output_format):
    run = CliRunner().invoke(
        make_app(), ["sql", str(store), query, "--format", output_format], catch_exceptions=False
    )
    return run.stdout


def test_the_view_has_the_public_columns_and_moves_as_text(store):
    games = whatwins.sql(store, query="FROM games ORDER BY game_id")
    assert " ".join(games.columns) == (
        "site game_id variant event white black white_title black_title white_rating black_rating "
        "white_rating_change black_rating_change started_at time_known score rated tournament time_control "
        "speed pool termination ended_on_board start_fen custom_start moves plies move_error "
        "clocks evaluations white_berserk black_berserk eco opening duration white_opening_seconds "
        "black_opening_seconds paired_by evaluated_by "
        "white_rating_after black_rating_after ratings_estimated"
    )
    assert games["moves"].fillna("not read").tolist() == ["e2e4", "", "not read"]
    assert games["started_at"][1] == datetime(2021, 1, 1, 1)


def test_sums_are_numbers_in_pandas(store):
    assert whatwins.sql(store, "SELECT sum(plies) AS n, 1.5 AS x FROM games").dtypes.tolist() == [int, float]


def test_json_holds_any_type_and_every_column(store):
    query = """SELECT sum(plies) AS n, 2 AS n, 1.5 AS x, 'nan'::DOUBLE AS bad, min(started_at) AS first,
        [1, 2] AS list, {'a': DATE '2021-02-03'} AS struct,
        max(started_at) - min(started_at) AS span FROM games"""
    assert json.loads(printed(store, query, "json")) == [
        {
            **{"n": 1, "n_1": 2, "x": 1.5, "bad": None, "first": "2021-01-01T00:00:00"},
            **{"list": [1, 2], "struct": {"a": "2021-02-03"}, "span": "P0M0DT7200.000000S"},
        }
    ]


@pytest.mark.slow
def test_no_rows(store):
    query = "SELECT white FROM games WHERE false"
    assert [printed(store, query, kind) for kind in ("json", "csv")] == ["[]\n", '"white"\n']
    assert "white" in printed(store, query, "table")


def test_text_stays_text(store):
    query = "SELECT white, -1 AS number, [white] AS list FROM games ORDER BY game_id LIMIT 2"
    rows = list(csv.reader(io.StringIO(printed(store, query, "csv"))))
    assert rows[1:] == [["[red]Ann", "-1", '["[red]Ann"]'], ["'=1+1", "-1", '["=1+1"]']]
    assert "[red]Ann" in printed(store, query, "table")


def test_wide_rows_fit_the_screen(store):
    lines = printed(store, "FROM games", "table").splitlines()
    assert max(map(len, lines)) <= 80
    assert ["moves", "e2e4"] in [line.split() for line in lines]


def test_long_answers_are_whole_for_programs(store):
    assert printed(store, "FROM range(45000)", "csv").split()[1:] == [str(n) for n in range(45000)]


@pytest.mark.parametrize(
    ("query", "error", "cause"),
    [
        ("SELEKT 1", UsageError, "SELEKT"),
        (" ", UsageError, "empty"),
        ("SELECT whitee FROM games", UsageError, "whitee"),
        ("SELECT white::INT FROM games", DataError, "convert"),
        ("SELECT if(range < 900000, 1, error('late')) FROM range(1000000)", DataError, "late"),
    ],
)
def test_a_bad_query_names_its_fault(store, query, error, cause):
    with pytest.raises(error, match=cause):
        whatwins.sql(store, query)


def test_a_missing_query_and_an_unknown_argument(store):
    with pytest.raises(UsageError, match="then a query"):
        whatwins.sql(store)
    with pytest.raises(UsageError, match="Did you mean memory"):
        whatwins.sql(store, "SELECT 1", memry="1GB")


def test_a_statement_without_rows(store, tmp_path):
    whatwins.sql(store, f"COPY (SELECT moves FROM games WHERE plies = 1) TO '{tmp_path / 'moves.csv'}'")
    assert (tmp_path / "moves.csv").read_text().split() == ["moves", "e2e4"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("columns", ["sum(hash(range))", "range"], ids=["before any row", "between rows"])
def test_ctrl_c_stops_an_endless_query(store, columns):
    query = f"SELECT {columns} FROM range(10000000000000) WHERE range < 1000000 OR hash(range) = 1"
    ctrl_c = threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    ctrl_c.start()
    try:
        with pytest.raises(KeyboardInterrupt), streamed_sql([store, query], {"jobs": 1}) as (_, batches):
            list(batches)
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, usual)


@pytest.mark.parametrize(
    "time",
    [
        *(
            "'infinity'::TIMESTAMP",
            "'-infinity'::DATE",
            "'infinity'::TIMESTAMP_NS",
            "'-infinity'::TIMESTAMPTZ",
        ),
        *(
            "DATE '12000-01-01'",
            "['infinity'::DATE]",
            "{'at': 'infinity'::DATE}",
            "MAP {1: 'infinity'::DATE}",
        ),
    ],
)
def test_an_infinite_time_is_named_and_never_shown_as_a_date(store, time):
    with pytest.raises(whatwins.DataError, match="column far holds a time that is infinite"):
        whatwins.sql(store, f"SELECT {time} AS far")


def test_a_sum_beyond_64_bits_is_kept(store):
    query = f"SELECT sum({2**62}::BIGINT), {2**127 - 1}::HUGEINT, {2**128 - 1}::UHUGEINT FROM range(8)"
    assert whatwins.sql(store, query).iloc[0].tolist() == [2.0**65, 2.0**127, str(2**128 - 1)]
