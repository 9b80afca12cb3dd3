import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fake_services import START, Answer, FakeLichess, as_json, lichess_game
from tests.sources.reading import read
from whatwins import DataError, UsageError

EXPORT = "/api/games/user/"


@pytest.fixture
def lichess(monkeypatch, tmp_path):
    with FakeLichess(map(lichess_game, range(30))).standing_in(monkeypatch, tmp_path) as server:
        yield server


def ids(numbers):
    return [f"g{number:07d}" for number in sorted(numbers, reverse=True)]


def test_a_second_run_fetches_only_what_is_new(lichess):
    assert read("lichess:Ada").column("game_id") == ids(range(30))
    lichess.games += map(lichess_game, range(30, 33))
    lichess.games_sent = 0
    assert read("lichess:ADA").column("game_id") == ids(range(33))
    assert lichess.games_sent == 3 + 3  # each of three requests overlaps by a game


def test_an_old_correspondence_game_arrives_once_it_ends(lichess):
    lichess.games[2] = lichess_game(2, status="started")
    lichess.games[3] = lichess_game(3, status="started")
    assert read("lichess:Ada").column("game_id") == ids({*range(30)} - {2, 3})
    lichess.games[2] = lichess_game(2, status="resign")
    del lichess.games[3]
    assert read("lichess:Ada").column("game_id") == ids({*range(30)} - {3})
    asked = len(lichess.asked("_ids"))
    read("lichess:Ada")
    assert len(lichess.asked("_ids")) == asked


@pytest.mark.parametrize("framing", ["chunked", "close"])
def test_dropped_connections_resume_while_they_get_further(lichess, framing):
    lichess.faults[EXPORT] = [{"cut": 1700, "framing": framing}] * 8
    assert read("lichess:Ada").column("game_id") == ids(range(30))
    untils = [int(request.query["until"]) for request in lichess.asked(EXPORT)[1:]]
    assert len(untils) == 8 + 1
    assert untils == sorted(set(untils), reverse=True)


def test_an_update_resumes_too(lichess):
    read("lichess:Ada")
    lichess.games += [lichess_game(number, createdAt=START + 10**9 + number) for number in range(30, 60)]
    lichess.faults[EXPORT] = [{"cut": 1700}] * 8
    assert read("lichess:Ada").column("game_id") == ids(range(60))


def test_games_created_in_one_millisecond_survive_a_break(lichess):
    lichess.games = [lichess_game(number, createdAt=START + number // 2) for number in range(30)]
    lichess.faults[EXPORT] = [{"cut": 1400}] * 3
    assert read("lichess:Ada").column("game_id") == ids(range(30))


def test_a_failed_run_keeps_what_arrived(lichess):
    lichess.faults[EXPORT] = [{"cut": 9000}] + [Answer(503)] * 4
    with pytest.raises(DataError, match=r"not answering.*503"):
        read("lichess:Ada")
    lichess.games_sent = 0
    assert read("lichess:Ada").column("game_id") == ids(range(30))
    assert lichess.games_sent < 15


def test_max_games_takes_the_latest_and_the_rest_can_follow(lichess):
    lichess.games[29] = lichess_game(29, status="started")
    assert read("lichess:Ada", max_games=5).column("game_id") == ids(range(24, 29))
    assert lichess.games_sent < 10
    assert read("lichess:Ada", max_games=8).column("game_id") == ids(range(21, 29))
    assert read("lichess:Ada", max_games=99).column("game_id") == ids(range(29))


def test_aborted_games_do_not_count_towards_max_games(lichess):
    for number in (28, 27, 25, 24, 23):
        lichess.games[number] = lichess_game(number, status="aborted", winner=None, moves="")
    assert read("lichess:Ada", max_games=4).column("game_id") == ids([29, 26, 22, 21])
    assert len(read("lichess:Ada").games) == 30
    assert read("lichess:Ada", max_games=2).column("game_id") == ids([29, 26])


@pytest.mark.slow
@pytest.mark.parametrize("max_games", [None, 20])
@pytest.mark.parametrize("early_ends", [[7], [7, 5, 2], [0], [7, 0]])
def test_a_stream_that_ends_early_but_cleanly_is_asked_for_again(lichess, early_ends, max_games):
    lichess.early_ends = list(early_ends)
    assert read("lichess:Ada", max_games=max_games).column("game_id") == ids(range(30))[:max_games]
    lichess.games += map(lichess_game, range(30, 50))
    lichess.early_ends = list(early_ends)
    assert read("lichess:Ada", max_games=max_games).column("game_id") == ids(range(50))[:max_games]


def test_a_history_that_passed_for_whole_is_mended_by_the_next_run(lichess):
    lichess.early_ends = [7, 0, 0]
    assert len(read("lichess:Ada").games) == 7
    assert len(read("lichess:Ada").games) == 30


def test_an_early_end_loses_no_game_that_was_in_progress(lichess):
    lichess.games[5:8] = [lichess_game(number, status="started") for number in range(5, 8)]
    read("lichess:Ada")
    lichess.games[5:8] = map(lichess_game, range(5, 8))
    lichess.early_ends = [1, 0, 1]
    assert read("lichess:Ada").column("game_id") == ids(range(30))


def test_clocks_evaluations_and_openings_are_always_asked_for(lichess):
    lichess.games.append(lichess_game(30, status="started"))
    read("lichess:Ada")
    read("lichess:Ada")
    assert lichess.asked("_ids")
    for request in lichess.asked(EXPORT) + lichess.asked("_ids"):
        assert [request.query[flag] for flag in ("clocks", "evals", "opening")] == ["true"] * 3


def test_a_404_for_an_account_that_exists_gives_the_advice(lichess):
    lichess.faults[EXPORT] = [Answer(404, b"<html>Not found</html>")]
    with pytest.raises(DataError, match=r"Ada exists.*WHATWINS_CONTACT.*LICHESS_TOKEN"):
        read("lichess:Ada")


@pytest.mark.parametrize(("scheme", "advice"), [("socks5", "pip install socksio"), ("socks4", "socks5://")])
def test_a_proxy_that_cannot_be_used_is_explained(lichess, monkeypatch, scheme, advice):
    monkeypatch.setitem(sys.modules, "socksio", None)
    for variable in ("all_proxy", "http_proxy"):
        monkeypatch.setenv(variable, lichess.url.replace("http://", f"{scheme}://ada:made_up@"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(UsageError, match=advice) as refusal:
        read("lichess:Ada")
    assert "made_up" not in str(refusal.value)
    assert not lichess.requests


def test_after_a_429_it_waits_a_minute_and_then_longer(lichess):
    busy = as_json({"error": "Please only run 1 request(s) at a time"}, status=429)
    lichess.faults[EXPORT] = [{"cut": 1700}, busy, busy, Answer(429, headers={"Retry-After": "500"})]
    assert len(read("lichess:Ada").games) == 30
    assert lichess.pauses == [1, 60, 120, 500]


@pytest.mark.slow
def test_two_accounts_are_never_fetched_at_once(lichess):
    one_at_a_time, answer = threading.Lock(), lichess.answer

    def slow_answer(request):
        if not one_at_a_time.acquire(blocking=False):
            return Answer(429)
        time.sleep(0.2)
        one_at_a_time.release()
        return answer(request)

    lichess.answer = slow_answer
    with ThreadPoolExecutor(2) as threads:
        assert [len(one.games) for one in threads.map(read, ["lichess:Ada", "lichess:Bo"])] == [30, 30]
    assert not lichess.pauses


def test_the_cache_serves_with_a_warning_when_lichess_is_down(lichess):
    read("lichess:Ada")
    lichess.faults[EXPORT] = [Answer(502)] * 5
    again = read("lichess:Ada")
    assert len(again.games) == 30
    assert "read from the cache" in again.warnings[0]


def test_unknown_closed_and_idle_accounts_are_named_as_such(lichess):
    lichess.closed, lichess.idle = {"bo"}, {"cy"}
    for name, why in {"Nobody": "no account named Nobody", "Bo": "Bo is closed", "Cy": "no finished"}.items():
        with pytest.raises(DataError, match=why):
            read(f"lichess:{name}")
    lichess.games.append(lichess_game(40, white="Cy"))
    assert read("lichess:Cy").column("game_id") == ids([40])


def test_a_sign_in_page_is_not_taken_for_games(lichess):
    lichess.faults[EXPORT] = [Answer(body=b"<html>\nSign in\n</html>")]
    with pytest.raises(DataError, match="sign-in page"):
        read("lichess:Ada")
    assert len(read("lichess:Ada").games) == 30


def test_we_name_ourselves_and_a_contact(lichess, monkeypatch):
    monkeypatch.setenv("WHATWINS_CONTACT", "åsa@example.org\r\nX-Other: 1")
    read("lichess:Ada")
    headers = lichess.requests[0].headers
    assert headers["User-Agent"].startswith("whatwins/")
    assert "sa@example.org" in headers["User-Agent"]
    assert "X-Other" not in headers
    assert "Authorization" not in headers


def test_the_token_goes_to_lichess_and_nowhere_else(lichess, monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("LICHESS_TOKEN", "lip_made_up\n")
    with FakeLichess(lichess.games).serving() as other:
        lichess.faults[EXPORT] = [Answer(500), Answer(302, headers={"Location": f"{other.url}{EXPORT}Ada"})]
        assert len(read("lichess:Ada").games) == 30
    assert lichess.requests[0].headers["Authorization"] == "Bearer lip_made_up"
    assert "Authorization" not in other.requests[0].headers
    assert "Trying again" in caplog.text
    assert "made_up" not in caplog.text
    assert not any(b"made_up" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("token", ["lip_made_up", "lip_made_up\nmore", "lip_made_upé"])
def test_a_bad_token_is_refused_without_being_shown(lichess, monkeypatch, token):
    monkeypatch.setenv("LICHESS_TOKEN", token)
    lichess.faults[EXPORT] = [Answer(401)]
    with pytest.raises((DataError, UsageError), match="LICHESS_TOKEN") as refusal:
        read("lichess:Ada")
    assert "made_up" not in str(refusal.value)


@pytest.mark.parametrize("name", ["", "../account", "Ada?max=1", "Ada,Bo", "Ada Bo", "Åda", "a" * 99])
def test_what_is_no_name_reaches_no_address(lichess, name):
    with pytest.raises(UsageError, match="not a Lichess name"):
        read(f"lichess:{name}")
    assert not lichess.requests


def test_a_damaged_or_unwritable_cache_is_named(lichess, tmp_path, monkeypatch):
    read("lichess:Ada")
    (cache,) = tmp_path.rglob("*.sqlite")
    cache.write_bytes(b"scribbles" * 500)
    with pytest.raises(DataError, match=r"damaged.*Delete it"):
        read("lichess:Ada")
    monkeypatch.setenv("WHATWINS_DOWNLOADS", str(cache))
    with pytest.raises(DataError, match="Cannot keep the download"):
        read("lichess:Ada")
