from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from whatwins import DataError
from whatwins.sources.tables.cells import read_flags, read_numbers, read_times
from whatwins.sources.tables.rows import Rows, Sheet

DAY, MOMENT = datetime(2024, 3, 14), datetime(2024, 3, 14, 13, 5, 9)


def column(*cells):
    return Rows(
        Sheet("file", "text"), ["x"], [pa.array(cells, pa.string())], 2 + np.arange(len(cells))
    ).column("x")


@pytest.mark.parametrize("cell", ["1710421509000000", "1,710421509E+12"])
def test_unix_times_as_programs_save_them(cell):
    times = read_times(column(cell))
    assert (times.timestamps().to_pylist(), times.time_known.tolist()) == ([MOMENT], [True])


def test_midnight_is_a_bare_date():
    times = read_times(column("2024-03-14 00:00:00"))
    assert (times.timestamps().to_pylist(), times.time_known.tolist()) == ([DAY], [False])


def test_two_orders_in_one_column_are_refused():
    with pytest.raises(DataError, match=r"line 4.*another order"):
        read_times(column("13/01/2024", "14/01/2024", "01/15/2024"))


def test_rounded_times_are_known_even_when_written_out():
    rounded = column("1504210000000", "1504130000000", "1503680000000")
    assert not read_times(rounded).time_known.any()
    assert "rounded" in rounded.rows.warnings[0]
    hourly = column(*(str(1_700_000_000 // 3600 * 3600 + 3600 * hour) for hour in range(50)))
    assert read_times(hourly).time_known.all()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,234", "+2", "1e3", "(4)", "5-", "\u22126"], [1234.5, 1234, 2, 1000, -4, -5, -6]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\xa0234,5", "1'234"], [1234.5, 1234]),
        (["1.234", "0.123"], [1.234, 0.123]),
        (["about 3", "inf", "NaN", None], [np.nan] * 4),
    ],
)
def test_spellings_of_numbers(cells, numbers):
    np.testing.assert_array_equal(read_numbers(column(*cells)), numbers)


def test_a_number_that_reads_two_ways_is_refused():
    with pytest.raises(DataError, match=r"line 3: '1,234' in column x could be 1234 or 1\.234"):
        read_numbers(column("7", "1,234"))


def test_flags():
    assert read_flags(column("TRUE", "no", "1", "", "perhaps")).to_pylist() == [True, False, True, None, None]
