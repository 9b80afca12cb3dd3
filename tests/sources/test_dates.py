"""A date means the same in PGN and in a table."""

from datetime import datetime

import pytest

from tests.pgn_samples import game, read

DAY, MOMENT = datetime(2024, 3, 14), datetime(2024, 3, 14, 13, 5, 9)


def in_pgn(*dates):
    return read("".join(game(Date=date, Round=number) for number, date in enumerate(dates)))


def in_csv(*dates):
    rows = "".join(f'a,b,1-0,{number},"{date}"\n' for number, date in enumerate(dates))
    return read(f"White,Black,Result,Round,Date\n{rows}", "games.csv")


both = pytest.mark.parametrize("read_dates", [in_pgn, in_csv])


@both
def test_spellings_of_a_day(read_dates):
    for date in (
        *("2024-03-14", "2024.03.14", "2024/3/14", "20240314", "14.03.2024", "14. 3. 2024", "03-14-2024"),
        *("14 March 2024", "Mar 14, 2024", "Thursday, March 14th 2024", "14-Mar-24", "14/03/24", "45365"),
        *("Thu Mar 14 2024", "14mar2024", "14.03.24"),
    ):
        found = read_dates(date)
        assert (found["started_at"], found["time_known"]) == ([DAY], [False]), date


@both
def test_spellings_of_a_moment(read_dates):
    for date in (
        *("2024-03-14T13:05:09Z", "2024-03-14 15:05:09+02:00", "2024.03.14 13:05:09 UTC", "20240314T130509"),
        *("3/14/2024 1:05:09 PM", "14.03.2024, 13:05:09", "14 Mar 2024 13:05:09", "45365.545243056"),
        *("1710421509", "1710421509000", "2024.03.14 14:05:09 CET", "2024-03-14T18:35:09.000 +0530"),
        *("Thu Mar 14 2024 09:05:09 GMT-0400 (Eastern Daylight Time)", "Thu, 14 Mar 2024 13:05:09 GMT"),
        *("Thu Mar 14 13:05:09 2024", "Thu Mar 14 13:05:09 UTC 2024", "March 14, 2024 at 1:05:09 p.m."),
        "2024-03-14 15:05:09 GMT+2",
    ):
        found = read_dates(date)
        assert (found["started_at"], found["time_known"], found.problems) == ([MOMENT], [True], []), date


@both
def test_two_digits_are_a_past_year_and_that_is_said(read_dates):
    found = read_dates("31/12/69")
    assert found["started_at"] == [datetime(1969, 12, 31)]
    assert "past year" in " ".join(found.warnings + [problem.message for problem in found.problems])


@both
def test_what_is_no_date_is_reported_and_not_guessed(read_dates):
    for date in (
        "14 March",
        "13:05",
        "05:09.0",
        "2024-02-30",
        "now",
        "7",
        "2024-03-14 13:05 IST",
        "31/31/2024",
    ):
        found = read_dates("1872-11-30", date, "n/a", "")
        assert (found["started_at"], len(found.problems)) == (
            [datetime(1872, 11, 30), None, None, None],
            1,
        ), date


@both
def test_one_clear_date_settles_the_order_and_dots_have_the_day_first(read_dates):
    assert read_dates("01/02/2024", "13/02/2024")["started_at"][0] == datetime(2024, 2, 1)
    assert read_dates("01/02/2024", "02/13/2024")["started_at"][0] == datetime(2024, 1, 2)
    assert read_dates("02.03.2024")["started_at"] == [datetime(2024, 3, 2)]
