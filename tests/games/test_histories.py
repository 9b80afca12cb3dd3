import errno
from dataclasses import fields
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.made_games import START, pgn_game, write_pgn
from whatwins.api.loading import open_selection
from whatwins.errors import DataError, NoAnswerError
from whatwins.games.by_player import by_player, read_arrays, write_arrays
from whatwins.games.histories import DETAILS, History, as_history, count_games, history_columns, read_sides
from whatwins.studies.player.history import load_history, share_after_holes

# Ann's games: the minute, the opponent, the tags, and whether the game continues a session.
EVENING = [
    (0, "bob", {}, False),
    (4, "cy", {"Variant": "Atomic"}, True),
    (8, "cy", {}, True),
    (12, "dan", {"Termination": "Abandoned"}, True),
    (16, "bob", {}, True),
    (16, "eve", {}, False),
    (17, "dan", {"TimeControl": "-", "Event": "Rated Correspondence game"}, False),
    (18, "bob", {}, False),
    (23, "bob", {}, True),
    (29, "cy", {}, False),
]


@pytest.fixture(scope="module")
def evening(tmp_path_factory):
    games = [
        pgn_game(number, "ann", opponent, at=START + timedelta(minutes=minute), **tags)
        for number, (minute, opponent, tags, _) in enumerate(EVENING)
    ]
    return write_pgn(tmp_path_factory.mktemp("histories") / "games.pgn", games[::-1])


def whole(selection, players):
    sides = read_sides(selection, history_columns(None, DETAILS), players)
    return as_history(sides, [player.name for player in players], None)


def test_momentum_player_and_summary_see_the_same_sessions(evening):
    continues = [continues for *_, continues in EVENING]
    with open_selection([evening], {"player": "ann"}) as selection:
        (ann,) = selection.focal_players()
        assert (~whole(selection, [ann]).starts_session).tolist() == continues
        games, history = load_history(selection, ann, None)
        assert games.sort_values("game_id")["continues"].tolist() == continues
        assert (~history.starts_session).tolist() == games["continues"].tolist()
        assert history.game.tolist() == games["key"].tolist()
    # The atomic game and the abandoned one are not selected, but are part of the first session.
    tables = whatwins.summary(evening, player="ann").tables
    assert tables["session_lengths"].to_numpy().tolist() == [[1, 3], [2, 1], [5, 1]]
    row = tables["players"].iloc[0]
    assert (row["games"], row["gaps"], row["sessions"]) == (8, 7, 5)
    assert (row["in_session_share"], row["rematch_share"]) == pytest.approx((3 / 7, 2 / 7))


@pytest.mark.slow
def test_buckets_hold_the_same_histories_as_a_whole_read(evening, monkeypatch):
    monkeypatch.setattr("whatwins.games.by_player.ROWS_IN_A_BUCKET", 1)
    with open_selection([evening], {"player": ["ann", "bob", "cy", "dan", "eve"]}) as selection:
        players = selection.focal_players()
        assert count_games(selection, players).tolist() == [10, 4, 3, 2, 1]
        with by_player(selection, history_columns(None, DETAILS), players) as buckets:
            for player, bucket in zip(players, buckets.all, strict=True):
                found = as_history(bucket.read(), [each.name for each in players], None)
                for column in fields(History):
                    expected = getattr(whole(selection, [player]), column.name)
                    np.testing.assert_array_equal(getattr(found, column.name), expected, column.name)


@pytest.mark.slow
def test_the_summary_does_not_depend_on_the_buckets(evening, monkeypatch):
    options = {"player": ["ann", "bob", "cy", "eve"]}
    expected = whatwins.summary(evening, **options).tables
    monkeypatch.setattr("whatwins.games.by_player.ROWS_IN_A_BUCKET", 8)
    for name, table in whatwins.summary(evening, **options).tables.items():
        assert_frame_equal(table, expected[name], obj=name)


def test_a_summary_of_some_days_does_not_look_before_them(tmp_path):
    midnight = START + timedelta(hours=12)
    games = [pgn_game(n, at=midnight + timedelta(minutes=n - 1)) for n in range(4)]
    result = whatwins.summary(write_pgn(tmp_path / "games.pgn", games), player="ann", since="2021-01-31")
    assert result.tables["players"][["games", "gaps"]].to_numpy().tolist() == [[3, 2]]


def test_a_hole_is_a_rating_that_does_not_follow_from_the_last_in_its_pool(tmp_path):
    blitz = {"TimeControl": "300+0", "Event": "Rated Blitz game"}
    ratings = [(1500, {}), (1800, blitz), (1505, {}), (1805, blitz), (1520, {})]
    games = [
        pgn_game(number, black=f"rival{number}", WhiteElo=rating, WhiteRatingDiff="+5", **tags)
        for number, (rating, tags) in enumerate(ratings)
    ]
    with open_selection([write_pgn(tmp_path / "games.pgn", games)], {"player": "ann"}) as selection:
        (ann,) = selection.focal_players()
        np.testing.assert_array_equal(whole(selection, [ann]).after_hole, [np.nan, np.nan, 0, 0, 1])
        assert share_after_holes(load_history(selection, ann, None)[0]) == pytest.approx(1 / 3)


def test_arrays_come_back_from_a_working_file_as_they_were(tmp_path):
    arrays = {
        "flags": np.array([True, False, True]),
        "transposed": np.arange(6, dtype=np.int8).reshape(2, 3).T,
        "unknown": np.array([np.nan, 1.5], np.float32),
        "none": np.zeros((0, 2), np.uint64),
    }
    write_arrays(tmp_path / "rows.arrow", arrays)
    found = read_arrays(tmp_path / "rows.arrow", [*arrays, "absent"])
    assert list(found) == list(arrays)
    for name, values in arrays.items():
        np.testing.assert_array_equal(found[name], values, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["new_file", "open_file"])
@pytest.mark.parametrize(
    ("study", "options"),
    [("summary", {"player": "ann"}), ("momentum", {"model": "luck"}), ("calibration", {})],
)
def test_a_failing_disk_is_an_error_and_no_reason_to_skip(evening, monkeypatch, step, study, options):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pa.ipc, step, fail)
    with pytest.raises(DataError, match="Cannot keep working files") as raised:
        getattr(whatwins, study)(evening, **options)
    assert not isinstance(raised.value, NoAnswerError)
