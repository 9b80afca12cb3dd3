"""Who may ask the app, and what a browser may name."""

import signal
import subprocess
import sys

import httpx
import pytest

import whatwins
from tests.served import Served, error_of, served
from whatwins.app import kept
from whatwins.app.address import PAGES, SHARED, own_options
from whatwins.app.routes import make_routes


@pytest.fixture(scope="module")
def app(history):
    with served(history) as running:
        yield running


def every_address(token):
    for route in make_routes(None, token).routes:
        path = route.path.replace("{number:int}", "1").format(
            source="given", page="summary", token=token, name="app.js"
        )
        yield min(route.methods), f"{path}?token={token}"


@pytest.mark.parametrize("token", ["wrong", "é"])
def test_every_address_wants_the_token(app, token):
    for method, address in every_address(token):
        for asked in (address, address.partition("?")[0]):
            answer = app.client.request(method, asked)
            assert answer.status_code == 403
            assert app.token not in answer.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "games.example"},
        {"Host": "localhost"},
        {"Origin": "https://games.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_host_names_and_sites_are_refused_even_with_the_token(app, headers):
    for method, address in every_address(app.token):
        assert app.client.request(method, address, headers=headers).status_code == 403


def test_its_own_pages_are_let_in_and_leak_no_token(app):
    answer = app.client.get(app.address, headers={"Origin": app.origin, "Sec-Fetch-Site": "same-origin"})
    assert answer.status_code == 200
    assert "set-cookie" not in answer.headers
    assert answer.headers["referrer-policy"] == "same-origin"
    assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("page", "keyword"),
    [
        ("player", "engine"),
        ("explore", "engine"),
        ("report", "output"),
        ("player", "practice"),
        ("worth", "term"),
        ("summary", "where"),
        ("report", "where"),
        ("explore", "where"),
        ("momentum", "cohort"),
        ("momentum", "fitted_rows"),
        ("summary", "cluster"),
    ],
)
def test_the_browser_cannot_name_a_path_an_engine_or_sql(app, tmp_path, page, keyword):
    named = {keyword: str(tmp_path / "named.html")}
    refusal = f"This page does not take {keyword!r} from the browser."
    assert error_of(app.finished(f"/games/given/{page}", **named)) == refusal
    assert app.get(f"/games/given/{page}/saved", **named).is_client_error
    assert not (tmp_path / "named.html").exists()


def test_no_option_that_a_page_takes_is_for_a_file_a_program_or_sql():
    offered = [*SHARED.values(), *(one for page in PAGES for one in own_options(page).values())]
    risky = ("file", "path", "sql", "dir", "address")
    assert not [one.keyword for one in offered if any(word in str(one.metavar).lower() for word in risky)]
    assert not [one.keyword for one in offered if "SQL" in one.help or "a file" in one.help]


def test_a_source_in_an_address_is_never_a_path(app, history, monkeypatch):
    monkeypatch.chdir(history.parent)
    for source in (history.name, f"file:{history.name}", "file:..", "lichess-db:atomic", "-"):
        assert error_of(app.finished(f"/games/{source}/summary"))
    assert app.get("/open", source=str(history)).status_code == 404
    assert app.get(f"/assets/{app.token}/games.html").status_code == 404


@pytest.mark.parametrize(
    "name", ["../../up.pgn", "..", "C:\\games\\up.pgn", "--up.pgn", "é" * 300 + ".pgn", ""]
)
def test_an_uploads_name_does_not_decide_where_it_goes(app, tmp_path, history, name):
    source = app.upload(history.read_bytes(), name).text
    copy = kept.copy_of(source)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [copy]
    assert copy.parent.parent == tmp_path / "downloads" / "app" / "files"
    assert not copy.name.startswith(("-", "."))


def test_an_upload_past_the_limit_is_refused_and_leaves_nothing(app, tmp_path, monkeypatch):
    assert "up to 500 MB" in app.get("/start").text
    monkeypatch.setattr(kept, "MOST_MEGABYTES", 0.001)
    for content in (b"x" * 1001, iter([b"x" * 600] * 2)):  # The second does not say its length.
        answer = app.upload(content, "games.pgn")
        assert (answer.status_code, answer.text) == (400, kept.TOO_LARGE)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.slow
def test_the_command_prints_one_address_and_leaves_no_files(history, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    words = [sys.executable, "-m", "whatwins", "serve", str(history)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            app = Served(process.stdout.readline().strip())
            assert app.address.startswith("http://127.0.0.1:")
            assert "600 simulated games" in app.finished("/games/given/summary")
            port = httpx.URL(app.address).port
            with pytest.raises(whatwins.DataError, match=f"Cannot listen on port {port}"):
                whatwins.serve(port=port)
            assert list(tmp_path.glob("whatwins-*"))
        finally:
            process.send_signal(signal.SIGTERM)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (0, "")
    assert "Traceback" not in errors
    assert app.token not in errors
    assert not list(tmp_path.glob("whatwins-*"))


def test_a_missing_source_or_engine_is_told_at_the_terminal(tmp_path):
    with pytest.raises(whatwins.DataError, match="There is no file or folder"):
        whatwins.serve(tmp_path / "missing.pgn")
    with pytest.raises(whatwins.DataError, match="no such program"):
        whatwins.serve(engine=tmp_path / "missing")
