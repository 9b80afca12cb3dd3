from datetime import timedelta

import pytest

import whatwins
from tests.chart_checks import checked_charts
from tests.made_games import START, pgn_game, write_pgn
from whatwins.studies.shared.time_controls import clock_name


def summarise(tmp_path, seconds, opponents=None, tags=None, **options):
    games = [
        pgn_game(number, "ann", opponent, at=START + timedelta(seconds=second), **(tags or {}))
        for number, (second, opponent) in enumerate(
            zip(seconds, opponents or "b" * len(seconds), strict=True)
        )
    ]
    return whatwins.summary(write_pgn(tmp_path / "games.pgn", games[::-1]), player="ann", **options)


@pytest.mark.slow
@pytest.mark.parametrize(("clock", "gap"), [("60+0", 300), ("180+0", 420), ("600+5", 1660)])
def test_a_session_ends_just_after_its_clocks_gap(tmp_path, clock, gap):
    result = summarise(tmp_path, [0, gap, 2 * gap, 3 * gap + 1], tags={"TimeControl": clock})
    assert result.tables["session_lengths"].to_numpy().tolist() == [[1, 1], [3, 1]]
    assert result.tables["players"]["in_session_share"].item() == pytest.approx(2 / 3)


def test_the_gap_can_be_set(tmp_path):
    result = summarise(tmp_path, [0, 500, 1000, 5000], session_gap=10)
    assert result.tables["session_lengths"].to_numpy().tolist() == [[1, 1], [3, 1]]


def test_a_session_that_holds_a_selected_game_counts_whole(tmp_path):
    result = summarise(tmp_path, [0, 5000, 5100, 5200, 5300], last=1)
    assert result.tables["session_lengths"].to_numpy().tolist() == [[4, 1]]
    assert result.tables["players"]["in_session_share"].item() == 1
    assert "with all of their games" in result.answers[-1].detail


def test_rematches_and_gaps(tmp_path):
    result = summarise(tmp_path, [0, 100, 200, 300, 10_300], "bBcbb")
    assert result.tables["players"]["rematch_share"].item() == 0.5
    assert result.tables["gaps"][["from_seconds", "games"]].to_numpy().tolist() == [[100, 3], [10_000, 1]]


def test_games_without_a_time_of_day_make_no_sessions(tmp_path):
    result = summarise(tmp_path, [0, 100, 200], tags={"UTCTime": None})
    assert result.tables["session_lengths"].empty
    assert any("3 games without a time of day" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ("300+0", "5+0"),
        ("180+2", "3+2"),
        ("30+0", "½+0"),
        ("90+0", "1.5+0"),
        ("0+1", "0+1"),
        ("10+0.1", "10s+0.1"),
        ("1/259200", "3 days a move"),
        ("40/7200:3600", "40/7200:3600"),
    ],
)
def test_clocks_are_named_as_players_name_them(stored, name):
    assert clock_name(stored) == name


def test_the_rating_curve_breaks_only_where_play_did(tmp_path):
    day = 86_400
    busy, sparse = list(range(1500)), [20 * day * step for step in range(1, 10)]
    result = summarise(tmp_path, [*busy, *sparse, 400 * day])
    assert "1+0 (100%)" in result.findings[0]
    points = checked_charts(result)["ratings"].spec["data"]["values"]
    assert [point["run"] for point in points] == [0] * (len(points) - 1) + [1]


def test_endings(tmp_path):
    games = [
        pgn_game(0, moves="1. f3 e5 2. g4 Qh4#", Result="0-1"),
        pgn_game(1),
        pgn_game(2, Termination="Time forfeit"),
        pgn_game(3, Termination="Time forfeit"),
    ]
    endings = whatwins.summary(write_pgn(tmp_path / "games.pgn", games)).tables["endings"]
    assert dict(zip(endings["ending"], endings["share"], strict=True)) == {
        "time forfeit": 0.5,
        "on the board": 0.25,
        "resignation": 0.25,
    }
