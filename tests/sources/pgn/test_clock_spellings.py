"""Clocks that are not written as the time left in hours, minutes and seconds."""

import json
import random

import pyarrow as pa
import pytest

from tests.pgn_samples import commented, game, read
from tests.shared_data import SHARED, needs_shared
from whatwins.games.readings import unpack_clocks


def timed(command, times, **tags):
    """The game's row, with its clocks unpacked and what was reported."""
    reading = read(game(commented(time and f"[%{command} {time}]" for time in times) + " 1-0", **tags))
    [clocks] = unpack_clocks(reading.table["clocks"]).to_pylist()
    messages = [problem.message for problem in reading.problems]
    return reading.table.to_pylist()[0] | {"clocks": clocks, "messages": messages}


@pytest.mark.parametrize(
    ("control", "times", "seconds"),
    [
        ("5400+30", ["1:30", "1:29", "0:58"], [5400, 5340, 3480]),
        ("90+30", ["1:30", "1:29"], [5400, 5340]),
        ("40/7200:3600", ["1:59", "2:00"], [7140, 7200]),
        ("900+10", ["0:15", "0:14"], [900, 840]),
        ("90+0", ["1:30", "1:29.5"], [90, 89.5]),
        ("120+1", ["2:00", "1:59"], [120, 119]),
        ("40/90+30", ["1:30", "1:29", "1:25"], [5400, 5340, 5100]),
        ("5400", ["1:30:00", "1:10:00", "", "", "2:10", "1:30"], [5400, 4200, None, None, 130, 90]),
        ("5400+30", ["89:58", "90:10", "1:30"], [5398, 5410, 90]),
        ("5400+30", ["1:29:58", "59:10", "1:30"], [5398, 3550, 90]),
        ("5+3", ["4:58", "5:01"], [298, 301]),
        (None, ["9:58", "0:30"], [598, 30]),
        (None, ["0:59.5", "0:58"], [59.5, 58]),
    ],
)
def test_the_time_control_tells_hours_from_minutes(control, times, seconds):
    found = timed("clk", times, TimeControl=control)
    assert (found["clocks"], found["messages"]) == (seconds, [])


@pytest.mark.parametrize(
    ("times", "tags", "cause"),
    [
        (["1:30", "1:29"], {}, "h:mm or m:ss"),
        (["1:30", "1:29", "19:59"], {"TimeControl": "5400"}, "h:mm or m:ss"),
        ([""] * 70 + ["1:10", "0:45"], {"TimeControl": "5400+30"}, "h:mm or m:ss"),
        (["0:00:05", "20:00:00"], {"Site": "Chess.com", "TimeControl": "1/86400"}, "left or the time taken"),
    ],
)
def test_doubtful_clocks_are_left_out_and_reported(times, tags, cause):
    found = timed("clk", times, **tags)
    [message] = found["messages"]
    assert (found["clocks"], found["duration"]) == (None, None)
    assert cause in message


@pytest.mark.parametrize("control", ["90", "90+0", "90+5", "40/90"])
def test_two_part_clocks_cannot_tell_the_unit_of_a_time_control(control):
    found = timed("clk", ["1:30", "1:29", "1:25"], TimeControl=control)
    assert (found["time_control"], found["speed"], found["clocks"]) == (None, None, None)
    assert "minutes or seconds" in found["messages"][0]
    assert timed("clk", ["1:30", "1:29"], TimeControl=control, Site="Chess.com")["clocks"] == [90, 89]


@pytest.mark.parametrize(
    ("control", "first", "meant"),
    [("40/90:30+30", "1:30:00", "40/5400:1800+30"), ("40/90", "0:01:30", "40/90")],
)
def test_the_first_clock_tells_the_unit_of_periods(control, first, meant):
    assert timed("clk", [first], TimeControl=control)["time_control"] == meant


@pytest.mark.parametrize(
    ("command", "spelling"),
    [
        ("emt", lambda seconds: f"0:{seconds // 60:02}:{seconds % 60:02}"),
        ("emt", lambda seconds: f"0:\n{seconds // 60}: {seconds % 60}"),
        ("emt", lambda seconds: f"{seconds // 60}:{seconds % 60:02}"),
        ("emt", lambda seconds: f"{seconds}.000"),
        ("timestamp", lambda seconds: f"{10 * seconds}"),
    ],
)
def test_elapsed_times_give_what_a_clock_would_show(command, spelling):
    taken = random.Random(0).choices(range(200), k=41)
    clock, shown = [5400, 5400], []
    for ply, seconds in enumerate(taken):
        clock[ply % 2] += 30 - seconds
        shown.append(clock[ply % 2])
    found = timed(command, map(spelling, taken), TimeControl="5400+30")
    assert (found["clocks"], found["duration"]) == (shown, sum(taken))
    assert found["black_opening_seconds"] == sum(taken[1:30:2])


@pytest.mark.parametrize(
    ("control", "times", "clocks", "duration"),
    [
        (None, ["4", "9", "7"], None, 20),
        ("40/7200:3600", ["4", "9", "7"], None, 20),
        ("60+0", ["50", "9", "50"], None, 109),
        ("60+0", ["4", "", "7", "5"], [56, None, 49, None], None),
    ],
)
def test_elapsed_times_give_no_more_than_they_tell(control, times, clocks, duration):
    found = timed("emt", times, TimeControl=control)
    assert (found["clocks"], found["duration"]) == (clocks, duration)


def test_a_clock_overrules_an_elapsed_time():
    moves = commented(["[%emt 0:00:04] [%clk 0:00:50]", "[%clk 0:00:40] [%emt 0:00:04]", "[%clkc 4550]"])
    assert unpack_clocks(read(game(moves, TimeControl="60+0")).table["clocks"]).to_pylist() == [
        [50, 40, 45.5]
    ]


@pytest.mark.parametrize(
    ("site", "times", "seconds"),
    [
        ("Chess.com", ["0:00:04.5", "0:06:00", "2:00:00"], [86_355, 82_800, 14_400]),
        ("Chess.com", ["0:00:04.5", "0:06:00", "9:00:00"], [86_355, 82_800, None]),
        ("Chess.com", ["23:59:15", "23:00:00", "1:00:00"], [86_355, 82_800, 3600]),
        ("Hall", ["0:00:04.5", "0:06:00"], [4.5, 360]),
    ],
)
def test_daily_clocks_are_the_time_left(site, times, seconds):
    assert timed("clk", times, Site=site, TimeControl="1/86400")["clocks"] == seconds


@needs_shared
def test_real_daily_clocks_add_up_to_the_length_of_the_game():
    files = sorted(SHARED.glob("data/formats/chesscom-archives/*.json*"))
    games = [one for file in files for one in json.loads(pa.input_stream(file).read())["games"]]
    mates = [one for one in games if one["time_class"] == "daily" and "won by checkmate" in one["pgn"]]
    assert mates
    clocks = unpack_clocks(read(json.dumps(mates), "games.json").table["clocks"]).to_pylist()
    for one, left in zip(mates, clocks, strict=True):
        taken = int(one["time_control"].removeprefix("1/")) * len(left) - sum(left)
        # Each reading is rounded to a second.
        assert taken == pytest.approx(one["end_time"] - one["start_time"], abs=len(left))
