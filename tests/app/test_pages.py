"""The app's pages against the commands, and its work in the background."""

import html
import re
import shlex
import shutil
import threading

import pytest
from typer.testing import CliRunner

import whatwins
from tests.engines import scripted_engine
from tests.fake_services import Answer, FakeChesscom, FakeLichess, chesscom_game, lichess_game
from tests.made_games import pgn_game, write_pgn
from tests.served import attribute, command_of, error_of, eventually, served
from tests.shared_data import SHARED, needs_shared
from whatwins import progress
from whatwins.app import pages
from whatwins.cli.app import make_app
from whatwins.sources.web import service

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("few_draws")]


def run(command):
    for part in command.split(" && "):
        done = CliRunner().invoke(make_app(), shlex.split(part)[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output


def said_at_the_terminal(*sources, **options):
    with pytest.raises(whatwins.WhatwinsError) as caught:
        whatwins.summary(*sources, **options)
    return str(caught.value)


def result_in(page):
    return page[page.index('<nav class="contents"') : page.index("<footer")]


def assert_the_command_makes_the_page(app, source, page, folder, **options):
    shown = app.finished(f"/games/{source}/{page}", **options)
    assert not error_of(shown)
    run(command_of(shown))
    written = (folder / f"whatwins-{page}.html").read_text(encoding="utf-8")
    saved = app.get(f"/games/{source}/{page}/saved", **options).text
    assert result_in(shown) == result_in(saved) == result_in(written)
    in_footer = re.search("<footer>.*?<code>(.*?)</code>", saved, re.DOTALL)[1]
    assert command_of(shown) == f"{html.unescape(in_footer)} --output whatwins-{page}.html"
    assert app.token not in saved
    return shown


@pytest.fixture(scope="module")
def real_history():
    path = SHARED / "data" / "histories" / "Sarah-Sh.pgn.zst"
    with served(path) as app:
        yield app


@needs_shared
@pytest.mark.parametrize(
    ("page", "options", "flags"),
    [
        ("player", {"speed": "blitz", "timezone": "Asia/Tehran"}, "--timezone Asia/Tehran --speed blitz"),
        ("momentum", {"speed": ["blitz", "bullet"]}, "--speed blitz --speed bullet"),
        ("calibration", {"min_opponent_rating": 1200}, "--min-opponent-rating 1200"),
        ("openings", {"colour": "white", "line": "1. e4"}, "--line '1. e4' --colour white"),
        ("pieces", {"no_tournaments": "on", "timezone": "UTC"}, "zst --no-tournaments --output"),
        ("worth", {"max_opponent_rating": 1900}, "--max-opponent-rating 1900"),
        ("mates", {"since": "2017", "until": "2018-06"}, "--since 2017 --until 2018-06"),
        ("summary", {"time_control": "300+0"}, "--time-control 300+0"),
        ("report", {"variant": "standard", "last": 300}, "--variant standard --last 300"),
    ],
)
def test_a_filtered_page_is_the_commands(real_history, page, options, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = assert_the_command_makes_the_page(real_history, "given", page, tmp_path, **options)
    assert flags in command_of(shown)
    assert {"speed", "time_control", "colour", "since", "timezone"} <= set(re.findall('id="f-(\\w+)"', shown))


def test_so_is_an_uploads_and_it_is_there_on_the_next_visit(history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(history, "my games.pgn")
    with served() as app:
        source = app.upload(history.read_bytes(), "my games.pgn").text
        shown = assert_the_command_makes_the_page(app, source, "calibration", tmp_path, colour="black")
        assert command_of(shown).startswith("whatwins calibration 'my games.pgn' --colour black")
    with served() as app:
        assert "my games.pgn" in app.get("/").text
        assert "600 simulated games" in app.finished(f"/games/{source}/summary")
        app.client.post("/forget", params={"source": source, "token": app.token})
        assert "my games.pgn" not in app.get("/").text
        assert not list((tmp_path / "downloads").rglob("*.pgn"))


def test_so_are_the_demos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("whatwins.api.demo._DEMO_GAMES", 3000)
    with served() as app:
        shown = app.finished("/games/demo/report")
        assert command_of(shown) == "whatwins demo"
        assert "planted" in shown
        assert_the_command_makes_the_page(app, "demo", "calibration", tmp_path, min_rating=1400)


def test_so_is_a_contest_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"2020-01-{day % 28 + 1:02},bird{day % 5},bird{5 + day % 3}" for day in range(90)]
    (tmp_path / "fights.csv").write_text("\n".join(["date,won,lost", *rows]))
    with served("fights.csv", winner="won", loser="lost", time="date") as app:
        shown = assert_the_command_makes_the_page(app, "given", "summary", tmp_path, since="2020-01-05")
    assert re.findall('id="tab-(.*?)"', shown) == ["summary", "report", "momentum", "ranking", "calibration"]
    assert 'name="colour"' not in shown


def test_a_wrong_filter_gets_the_terminals_sentence_and_the_form_to_mend_it(history):
    with served(history) as app:
        for wrong in (
            {"since": "last year"},
            {"min_rating": "high"},
            {"speed": "classical"},
            {"player": "<b>"},
        ):
            page = app.finished("/games/given/summary", **wrong)
            assert error_of(page) == said_at_the_terminal(history, **wrong)
            assert 'name="since"' in page
            assert "<b>" not in page
        page = app.finished("/games/given/summary", since="never", timezone="Asia/Tokyo")
        assert 'Here --since is the filter "From".' in page
        assert re.search(r'summary\?timezone=Asia%2FTokyo&amp;token=[^"]*">Start again', page)


@pytest.mark.parametrize(
    "content", [b"", b"Dear Ada,\nhow are you?\n", b"\x28\xb5\x2f\xfd broken", b"a,b\n1,2\n"]
)
def test_a_bad_file_gets_the_terminals_sentence_and_is_not_kept(content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.pgn").write_bytes(content)
    with served() as app:
        page = app.finished("/open", source=app.upload(content, "bad.pgn").text)
    assert error_of(page) == said_at_the_terminal("bad.pgn")
    assert not list((tmp_path / "downloads").rglob("*.pgn"))


def test_names_in_games_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>"
    games = write_pgn(tmp_path / "<i>.pgn", [pgn_game(n, name, f"rival{n}", Opening=name) for n in range(30)])
    with served(games) as app:
        for page in ("explore", "player", "summary"):
            shown = app.finished(f"/games/given/{page}")
            assert "&lt;img src=x" in shown
            assert "<img" not in shown
            assert "<i>.pgn" not in shown


@pytest.fixture
def lichess(tmp_path, monkeypatch):
    games = [lichess_game(number, black=f"rival{number}") for number in range(40)]
    with FakeLichess(games).standing_in(monkeypatch, tmp_path / "downloads") as site:
        yield site


def test_an_unknown_account_gets_the_terminals_sentence(lichess):
    with served() as app:
        for name in ("nobody", "two words"):
            page = app.finished("/open", site="lichess", name=name)
            assert error_of(page) == said_at_the_terminal(f"lichess:{name}")


def test_coming_back_fetches_only_new_games(lichess):
    with served() as app:
        assert "40 games" in app.finished("/open", site="chesscom", name="https://lichess.org/@/Ada")
    lichess.games_sent = 0
    lichess.games.append(lichess_game(40, black="rival40"))
    with served() as app:
        assert "Ada on Lichess" in app.get("/").text
        page = app.finished("/open", source="lichess:ADA")
        assert app.get("/").text.count("on Lichess</a>") == 1
        assert "41 games" in page
        assert lichess.games_sent < 5
        lichess.games.append(lichess_game(41, black="rival41"))
        app.press(page, "fetch")
        assert "42 games" in app.finished("/games/lichess:Ada/player")


def test_a_chesscom_account_and_its_latest_games(tmp_path, monkeypatch):
    site = FakeChesscom({"2023-01": [chesscom_game(n, black=(f"rival{n}", 1190)) for n in range(30)]})
    with site.standing_in(monkeypatch, tmp_path / "downloads"), served() as app:
        page = app.finished("/open", site="chesscom", name="@Ada", max_games=25, timezone="Nowhere/Known")
    assert command_of(page) == "whatwins player chesscom:Ada --max-games 25 --output whatwins-player.html"


def test_a_download_shows_its_progress_and_can_be_cancelled_and_resumed(lichess, monkeypatch):
    monkeypatch.setattr(service, "sleep", progress.sleep)
    lichess.early_ends.append(15)
    lichess.faults["/api/games/user"] = [{}, Answer(429)]
    with served() as app:
        page = app.get("/games/lichess:Ada/summary").text
        watched = attribute(page, "data-watch")
        report = eventually(lambda: "Trying again" in (text := app.client.get(watched).text) and text)
        assert "15 games" in report
        app.press(page, "cancel")
        page = app.finished("/games/lichess:Ada/summary")
        assert "Stopped. What has arrived is kept." in page
        app.press(page, "again")  # It would wait out the minute's pause, had that not been cancelled.
        eventually(lambda: "40 games" in app.get("/games/lichess:Ada/summary").text, seconds=40)


def page_before_the_engine(app, **options):
    return eventually(lambda: "<h1>" in (page := app.get("/games/given/player", **options).text) and page)


@pytest.mark.parametrize("tilt_is_early", [True, False])
def test_the_page_comes_before_the_engine_and_fills_in(history, tmp_path, monkeypatch, tilt_is_early):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "whatwins.studies.player.study._MOST_GAMES_FOR_EARLY_TILT", 12 if tilt_is_early else 11
    )
    engine = scripted_engine(tmp_path, fault="hangs", after=3, until=str(tmp_path / "go"))
    with served(history, engine=engine.path, nodes=100) as app:
        early = page_before_the_engine(app, last=12)
        assert "This page will fill in" in early
        assert "What do I keep getting wrong?" not in early
        assert ("Do I tilt?" in early) == tilt_is_early
        assert "This page is unfinished" in app.get("/games/given/player/saved", last=12).text
        (tmp_path / "go").touch()
        shown = assert_the_command_makes_the_page(app, "given", "player", tmp_path, last=12)
    assert "unfinished:" not in shown
    assert "The engine is Scripted" in shown


@pytest.mark.parametrize("page", ["openings", "report"])
def test_so_do_those_on_which_a_named_engine_values_the_openings(history, tmp_path, page):
    with served(history, engine=scripted_engine(tmp_path, fault="hangs", after=0).path) as app:
        early = eventually(lambda: "<h1>" in (text := app.get(f"/games/given/{page}").text) and text)
        assert "This page will fill in" in early


def test_cancelling_the_engine_or_changing_the_filter_ends_its_processes(history, tmp_path):
    engine = scripted_engine(tmp_path, fault="hangs", after=3)
    with served(history, engine=engine.path) as app:
        first = page_before_the_engine(app)
        eventually(lambda: len(engine.heard("go")) >= 4)
        second = page_before_the_engine(app, colour="white")
        assert app.client.get(attribute(first, "data-watch")).status_code == 204
        app.press(second, "cancel")
        eventually(lambda: not engine.is_running, seconds=15)
        stopped = app.finished("/games/given/player", colour="white")
        assert "<h1>" in stopped
        assert "Go on" in stopped


def test_a_window_whose_study_is_replaced_does_not_start_it_again(history, tmp_path, monkeypatch):
    monkeypatch.setattr("whatwins.app.routes._SECONDS_BETWEEN_REPORTS", 60)
    with served(history, engine=scripted_engine(tmp_path, fault="hangs", after=0).path) as app:
        watched = attribute(page_before_the_engine(app), "data-watch")
        other_window = threading.Timer(0.5, app.get, ["/games/given/player"], {"colour": "white"})
        other_window.start()
        assert app.client.get(watched).status_code == 204
        other_window.join()


def test_the_menus_are_of_the_variant_that_is_shown(tmp_path):
    games = [pgn_game(n, f"a{n}", f"b{n}", Variant="Atomic", TimeControl="180+2") for n in range(5)]
    games += [pgn_game(9, "ann", "bo", TimeControl="60+0")]
    with served(write_pgn(tmp_path / "games.pgn", games)) as app:
        everyones, anns = (app.finished("/games/given/explore", **who) for who in ({}, {"player": "ann"}))
        assert "player=a0" in app.finished("/games/given/player")
    assert re.findall('name="time_control" value="(.*?)"', everyones + anns) == ["180+2", "60+0"]
    assert "Atomic (commonest)" in everyones
    assert '<td class="number value">White won</td>' in anns


def test_the_explorer_saves_the_study_of_its_line(history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with served(history) as app:
        shown = app.finished("/games/given/explore", line="e4")
        saved = app.client.get(attribute(shown, "data-saves")).text
        assert "data-saves" not in app.finished("/games/given/explore", line="a4 a5 h4 h5")
    run(command_of(shown))
    assert "Moves after 1. e4" in saved
    assert result_in(saved) == result_in((tmp_path / "whatwins-openings.html").read_text(encoding="utf-8"))


def test_work_that_ends_while_its_early_page_is_written_still_fills_in(history, monkeypatch):
    def slowly(shown, written=pages.as_html):
        if shown.job and shown.content:
            eventually(lambda: not shown.job.is_running)
        return written(shown)

    monkeypatch.setattr(pages, "as_html", slowly)
    with served(history) as app:
        assert "unfinished:" not in app.finished("/games/given/player")


def test_a_late_question_for_the_engine_leaves_the_new_explorer_alone(history, tmp_path):
    with served(history, engine=scripted_engine(tmp_path).path) as app:
        earlier = attribute(app.finished("/games/given/explore"), "data-engine")
        assert app.client.get(earlier).json()
        later = attribute(app.finished("/games/given/explore", colour="white"), "data-engine")
        assert app.client.get(earlier).status_code == 204
        assert app.client.get(later).json()


def test_a_failed_job_does_not_end_the_server(history, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("whatwins.studies.mates.study.study", lambda *_: 1 / 0)
    engine = scripted_engine(tmp_path, fault="crashes", after=3)
    with served(history, engine=engine.path) as app:
        assert "a fault in whatwins" in error_of(app.finished("/games/given/mates"))
        assert "ZeroDivisionError" in caplog.text
        without_the_engine = app.finished("/games/given/player")
        assert "<h1>" in without_the_engine
        assert f"The engine {engine.path}" in without_the_engine
        assert "600 simulated games" in app.finished("/games/given/summary")


def test_pages_asked_for_at_once_keep_their_own_games(history):
    asked = {"summary": 110, "calibration": 220, "mates": 330, "pieces": 440}
    with served(history) as app:
        shown = {}

        def ask(page, games):
            shown[page] = app.finished(f"/games/given/{page}", last=games)

        threads = [threading.Thread(target=ask, args=pair) for pair in asked.items()]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for page, games in asked.items():
        expected = getattr(whatwins, page)(history, last=games)
        assert f"{expected.games} " in re.search('<p class="about">(.*?)</p>', shown[page])[1]
