"""What keeps an import within --memory. The peaks themselves are measured in benchmarks/import_speed.py."""

import gc

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import whatwins
from whatwins.sources.files.finding import file_sources
from whatwins.sources.source import ReadOptions
from whatwins.sources.tables.formats import CHARACTERS_A_CELL, CHARACTERS_PER_RUN
from whatwins.sources.tables.rows import Rows
from whatwins.sources.tables.sources import FrameSource
from whatwins.workers import Workers


def wide_table(rows, further_columns):
    games = {"White": [f"w{row}" for row in range(rows)], "Black": "b", "Result": "1-0", "Date": "2024-03-14"}
    return pd.DataFrame(games | {f"measure_{number}": number for number in range(further_columns)})


@pytest.mark.parametrize("flags", [{}, {"winner": "White", "loser": "Black"}], ids=["chess", "contests"])
def test_an_import_leaves_no_data_for_the_collector(tmp_path, flags):
    """The command line seldom runs it, so whatever is in a cycle piles up."""
    for rows in (3, 5):
        wide_table(rows, 2).to_csv(tmp_path / f"{rows}.csv", index=False)
    whatwins.ingest(tmp_path / "3.csv", store=tmp_path / "store", **flags)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        whatwins.ingest(tmp_path / "5.csv", store=tmp_path / "store", **flags)
        gc.collect()
        left = {type(one) for one in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not [kind for kind in left if issubclass(kind, Rows | pq.FileMetaData | pa.Array | pa.Table)]


@pytest.mark.parametrize("kind", ["parquet", "frame"])
def test_a_wide_typed_table_is_read_in_short_runs(tmp_path, kind):
    table = wide_table(2500, 500)
    table.to_parquet(tmp_path / "wide.parquet")
    source = FrameSource("wide", table) if kind == "frame" else file_sources(tmp_path / "wide.parquet")[0]
    lengths = [len(batch.games) for batch in source.read(ReadOptions(), Workers())]
    assert sum(lengths) == 2500
    assert max(lengths) <= CHARACTERS_PER_RUN // (500 * CHARACTERS_A_CELL)
