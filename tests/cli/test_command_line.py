import inspect
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import whatwins
from tests.pgn_samples import game
from whatwins.cli.app import make_app

pytestmark = pytest.mark.slow

WHATWINS = [sys.executable, "-m", "whatwins"]
COMMANDS = list(get_command(make_app()).commands)


def run(*words, **given):
    return subprocess.run([*WHATWINS, *map(str, words)], capture_output=True, text=True, check=False, **given)


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "games.pgn"
    whatwins.simulate(path, games=2000, players=4, shape="histories")
    return path


def test_help_loads_nothing_slow():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "whatwins", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "duckdb", "pandas", "numpy", "pyarrow"}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example_and_a_function(command):
    assert f"whatwins {command}" in get_command(make_app()).commands[command].help.split("Example")[1]
    assert callable(getattr(whatwins, "ingest" if command == "import" else command))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_flags_are_the_keywords_and_each_is_documented(command):
    function = getattr(whatwins, "ingest" if command == "import" else command)
    keywords = set(inspect.signature(function).parameters) - {"sources", "query"}
    flags = {name for flag in get_command(make_app()).commands[command].params for name in flag.opts}
    assert {f"--{keyword.replace('_', '-')}" for keyword in keywords} <= flags
    for part in [*(f"\n{keyword} : " for keyword in keywords), "Returns\n", "Raises\n", ">>> "]:
        assert part in function.__doc__


def test_the_shell_completes_flags():
    shell = {"_WHATWINS_COMPLETE": "complete_bash", "COMP_WORDS": "whatwins pieces --snap", "COMP_CWORD": "2"}
    assert run(env=os.environ | shell).stdout.split() == ["--snapshot"]


@pytest.mark.parametrize("command", ["momentum", "calibration", "openings", "pieces", "mates", "summary"])
@pytest.mark.usefixtures("few_draws")
def test_tables_fit_80_columns_and_json_is_strict(games, command):
    printed = CliRunner().invoke(make_app(), [command, str(games)], catch_exceptions=False).stdout
    assert 40 < max(map(len, printed.splitlines())) <= 80
    as_json = (
        CliRunner()
        .invoke(make_app(), [command, str(games), "--format", "json"], catch_exceptions=False)
        .stdout
    )
    assert json.loads(as_json, parse_constant=pytest.fail)["study"] == command


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["summary", "game.pgn"], 1, "Did you mean games.pgn?"),
        (["summary", "games.pgn", "--variant", "atomik"], 2, "Did you mean atomic?"),
        (["report", "games.pgn", "-o", "games.pgn"], 2, "must end in .html"),
        (["summary", "games.pgn", "--figures", "games.pgn/inside"], 1, "games.pgn/inside"),
    ],
)
def test_a_mistake_gets_a_sentence_and_a_status(games, words, status, message):
    done = run(*words, cwd=games.parent)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_names_stay_text_in_the_terminal_and_in_csv(tmp_path):
    table = tmp_path / "contests.csv"
    table.write_text("w,l\n[bold]a\x1b[2J,=1+1\n")
    words = ["summary", str(table), "--winner", "w", "--loser", "l"]
    printed = CliRunner().invoke(make_app(), words).stdout
    assert "[bold]a" in printed
    assert "\x1b[2J" not in printed
    assert ",'=1+1," in CliRunner().invoke(make_app(), [*words, "--format", "csv"]).stdout


def test_progress_shows_on_a_terminal_and_a_piped_run_is_silent(games):
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*WHATWINS, "summary", games],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that a terminal has closed
        while chunk := os.read(screen, 65536):
            shown += chunk
    assert process.wait() == 0
    assert b"Counting" in shown
    assert [
        line for line in run("summary", games).stderr.splitlines() if not line.startswith("Warning")
    ] == []


@pytest.mark.parametrize("query", [None, "SELECT white FROM games"])
def test_any_name_is_printed_whatever_the_code_page(tmp_path, query):
    file = tmp_path / "games.pgn"
    games = (game(White="Dvořák", Black=f"b{n}", WhiteElo="1500", BlackElo="1500") for n in range(120))
    file.write_text("".join(games), encoding="utf-8")
    words = ["sql", file, query] if query else ["summary", file]
    ran = run(*words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8")
    assert (ran.returncode, "Dvořák" in ran.stdout) == (0, True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_stops_cleanly_and_leaves_no_files(tmp_path, stop):
    process = subprocess.Popen(
        [*WHATWINS, "summary", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A suite started in the background inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    )
    while not list(tmp_path.glob("whatwins-*/*")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(stop)
    assert process.wait(60) == 130
    assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == []
