from datetime import UTC, datetime

import pytest

from tests.fake_services import Answer, FakeChesscom, chesscom_game
from tests.sources.reading import read
from whatwins import DataError

NOW = f"{datetime.now(UTC):%Y-%m}"


@pytest.fixture
def chesscom(monkeypatch, tmp_path):
    months = {
        "2023-01": [chesscom_game(number, "2023-01") for number in (1, 2, 3)],
        "2023-02": [],
        NOW: [chesscom_game(number, NOW) for number in (4, 5)],
    }
    monkeypatch.setenv("LICHESS_TOKEN", "lip_made_up")
    with FakeChesscom(months).standing_in(monkeypatch, tmp_path) as server:
        yield server
    assert not any("Authorization" in request.headers for request in server.requests)


def numbers(games):
    return [moment.minute for moment in games.column("started_at")]


def test_only_the_open_month_is_asked_for_again(chesscom):
    assert numbers(read("chesscom:Ada")) == [5, 4, 3, 2, 1]
    chesscom.requests.clear()
    assert numbers(read("chesscom:Ada")) == [5, 4, 3, 2, 1]
    (again,) = chesscom.asked("/games/20")
    assert again.headers["If-None-Match"]
    chesscom.months[NOW].append(chesscom_game(6, NOW))
    assert numbers(read("chesscom:Ada")) == [6, 5, 4, 3, 2, 1]


def test_max_games_fetches_only_the_latest_months(chesscom):
    assert numbers(read("chesscom:Ada", max_games=2)) == [5, 4]
    assert not chesscom.asked("/2023/")
    assert numbers(read("chesscom:Ada", max_games=3)) == [5, 4, 3]


def test_faults_that_pass_lose_nothing(chesscom):
    chesscom.faults["2023/01"] = [Answer(429), {"cut": 100}, Answer(502)]
    assert numbers(read("chesscom:Ada")) == [5, 4, 3, 2, 1]
    assert chesscom.pauses == [5, 2, 4]


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([Answer(body=b"<html>Checking your browser</html>")], "not Chess.com's JSON"),
        ([Answer(403)], "WHATWINS_CONTACT"),
        ([Answer(500)] * 5, "status 500"),
    ],
)
def test_one_failing_month_warns_and_lets_the_rest_through(chesscom, faults, cause):
    chesscom.faults[NOW.replace("-", "/")] = list(faults)
    chesscom.faults["2023/01"] = [Answer(502)]
    first = read("chesscom:Ada")
    assert numbers(first) == [3, 2, 1]
    (warning,) = first.warnings
    assert f"{NOW} of chesscom:Ada is left out" in warning
    assert cause in warning
    assert numbers(read("chesscom:Ada")) == [5, 4, 3, 2, 1]
    chesscom.faults[NOW.replace("-", "/")] = list(faults)
    stale = read("chesscom:Ada")
    assert len(stale.games) == 5
    assert "may lack its last games" in stale.warnings[0]


@pytest.mark.parametrize(("status", "most_requests"), [(500, 20), (429, 5)])
def test_a_site_that_fails_on_every_month_is_not_asked_for_them_all(chesscom, status, most_requests):
    chesscom.months |= {f"2022-{month:02d}": [] for month in range(1, 13)}
    chesscom.faults["/games/20"] = [Answer(status)] * 100
    with pytest.raises(DataError, match="not answering"):
        read("chesscom:Ada")
    assert len(chesscom.asked("/games/20")) <= most_requests


@pytest.mark.parametrize(("status", "later"), [(404, [5, 4, 3, 2, 1]), (410, [5, 4])])
def test_a_missing_month_is_told_and_a_gone_one_never_asked_for_again(chesscom, status, later):
    chesscom.faults["2023/01"] = [Answer(status)]
    first = read("chesscom:Ada")
    assert numbers(first) == [5, 4]
    assert "2023-01" in first.warnings[0]
    assert numbers(read("chesscom:Ada")) == later


def test_a_new_name_is_followed_and_remembered(chesscom):
    chesscom.former_name = "old_ada"
    assert len(read("chesscom:Old_Ada").games) == len(read("chesscom:Old_Ada").games) == 5
    assert len(chesscom.asked("old_ada")) == 1


def test_unknown_and_closed_accounts_are_named_as_such(chesscom):
    with pytest.raises(DataError, match="no account named Nobody"):
        read("chesscom:Nobody")
    chesscom.status = "closed:fair_play_violations"
    assert read("chesscom:Ada").warnings == ["The Chess.com account Ada is closed."]
    chesscom.months.clear()
    with pytest.raises(DataError, match="Ada is closed"):
        read("chesscom:Ada")


def test_only_a_whole_cache_serves_when_the_service_is_down(chesscom):
    read("chesscom:Ada", max_games=1)
    chesscom.faults["/"] = [Answer(503)] * 5
    with pytest.raises(DataError, match="not answering"):
        read("chesscom:Ada")
    read("chesscom:Ada")
    chesscom.faults["/"] = [Answer(503)] * 5
    cached = read("chesscom:Ada")
    assert len(cached.games) == 5
    assert "read from the cache" in cached.warnings[0]


def test_a_deleted_month_is_fetched_again(chesscom, tmp_path):
    read("chesscom:Ada")
    (january,) = tmp_path.rglob("2023-01.json.gz")
    january.write_bytes(b"scribbles")
    with pytest.raises(DataError, match="damaged"):
        read("chesscom:Ada")
    january.unlink()
    assert len(read("chesscom:Ada").games) == 5
