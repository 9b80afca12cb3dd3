from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from whatwins import DataError
from whatwins.sources.tables.numbers import read_flags, read_numbers
from whatwins.sources.tables.rows import Rows
from whatwins.sources.tables.times import read_times

DAY, MOMENT = datetime(2024, 3, 14), datetime(2024, 3, 14, 13, 5, 9)


def column(*cells):
    return Rows("file", ["x"], [pa.array(cells, pa.string())], 2 + np.arange(len(cells))).column("x")


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14", "2024.03.14", "2024/3/14", "20240314", "14.03.2024", "14. 3. 2024", "03-14-2024"),
        *("14 March 2024", "Mar 14, 2024", "Thursday, March 14th 2024", "14-Mar-24", "14/03/24", "45365"),
        "2024-03-14 00:00:00",
    ],
)
def test_spellings_of_a_day(cell):
    times = read_times(column(cell))
    assert (times.timestamps().to_pylist(), times.time_known.tolist()) == ([DAY], [False])


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14T13:05:09Z", "2024-03-14 15:05:09+02:00", "2024.03.14 13:05:09 UTC", "20240314T130509"),
        *("3/14/2024 1:05:09 PM", "14.03.2024, 13:05:09", "14 Mar 2024 13:05:09", "45365.545243056"),
        *("1710421509", "1710421509000", "1710421509000000", "1,710421509E+12"),
    ],
)
def test_spellings_of_a_moment(cell):
    times = read_times(column(cell))
    assert (times.timestamps().to_pylist(), times.time_known.tolist()) == ([MOMENT], [True])


@pytest.mark.parametrize(
    "cell", ["14 March", "13:05", "05:09.0", "2024-02-30", "now", "7", "2024-03-14 13:05 CST", "31/31/2024"]
)
def test_what_is_no_whole_date_is_reported_and_not_guessed(cell):
    dates = column("1872-11-30", cell, "n/a", None)
    assert read_times(dates).timestamps().to_pylist() == [datetime(1872, 11, 30), None, None, None]
    assert [problem.line for problem in dates.rows.problems] == [3]


def test_dates_with_dots_have_the_day_first():
    assert read_times(column("02.03.2024")).timestamps().to_pylist() == [datetime(2024, 3, 2)]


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
