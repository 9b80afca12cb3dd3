"""Little memory changes how the work is cut up, and not what is found. benchmarks/memory.py has the peaks."""

import pandas as pd
import pytest

import whatwins
from tests.regression_oracles import assert_same_tables, simulated_store
from whatwins import memory
from whatwins.api.loading import open_selection
from whatwins.games.by_player import by_player
from whatwins.games.database import connect, query_in_pieces
from whatwins.games.histories import DETAILS, history_columns
from whatwins.workers import Workers

GAMES, AT_ONCE = 2_000, 700


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return simulated_store(tmp_path_factory.mktemp("memory"), GAMES, players=12)


def make_short(monkeypatch):
    monkeypatch.setattr(memory, "_ROOM_FOR_A_ROW", memory.room_in(2 * 10**9) // AT_ONCE)
    monkeypatch.setattr(
        "whatwins.api.loading.restrain_allocators", lambda _: None
    )  # It would outlast the test.


@pytest.mark.parametrize(
    ("limit", "rows", "threads"),
    [("500MB", 25_000, 1), ("1GB", 150_000, 2), ("2GB", 250_000, 4), ("16GB", 250_000, 39)],
)
def test_the_limit_sets_the_rows_and_the_threads(limit, rows, threads):
    limit = memory.memory_in_bytes(limit)
    assert memory.rows_at_once(limit) == rows
    assert (Workers(64).within(limit).jobs, Workers(1).within(limit).jobs) == (threads, 1)


def test_a_query_that_fails_in_a_later_piece_is_a_plain_error():
    sql = "SELECT if(range < 3_000_000, range, error('too far')) FROM range(4_000_000)"
    with connect(threads=1) as connection, pytest.raises(whatwins.DataError, match="too far"):
        list(query_in_pieces(connection, sql, 25_000))


@pytest.mark.slow
def test_a_part_is_read_in_pieces(store, monkeypatch):
    make_short(monkeypatch)
    with open_selection([store], {}) as selection:
        sizes = list(selection.map_parts(len, ["score"]))
        assert sizes == [AT_ONCE, AT_ONCE, selection.games - 2 * AT_ONCE]
        assert not list(selection.map_query("FROM selected WHERE score > 1", len))


@pytest.mark.slow
def test_smaller_buckets_hold_the_same_rows(store, monkeypatch):
    def rows_and_buckets():
        with (
            open_selection([store], {}) as games,
            by_player(games, history_columns(None, DETAILS)) as buckets,
        ):
            rows = pd.concat(bucket.read().to_pandas() for bucket in buckets.all)
            return rows.sort_values("player", kind="stable", ignore_index=True), len(buckets.all)

    expected, buckets = rows_and_buckets()
    make_short(monkeypatch)
    found, smaller_buckets = rows_and_buckets()
    assert (buckets, smaller_buckets) == (1, 6)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.slow
@pytest.mark.parametrize("study", ["calibration", "openings", "pieces", "mates", "summary"])
def test_pieces_give_what_whole_parts_give(store, monkeypatch, study):
    expected = getattr(whatwins, study)(store)
    make_short(monkeypatch)
    assert_same_tables(getattr(whatwins, study)(store), expected)
