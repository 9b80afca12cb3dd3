"""Every result has a command that gives it again, and its sources with their checksums."""

import gzip
import hashlib
import inspect
import io
import json
import os
import shlex
import shutil
import tarfile
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import whatwins
from tests.fake_services import FakeDatabase, FakeLichess, dump, lichess_game, pzstd
from tests.games.test_store_formats import FORMATS
from tests.made_games import pgn_game, write_pgn
from whatwins.api.commands import command_line
from whatwins.api.public import Command
from whatwins.cli.app import make_app
from whatwins.games.store.manifest import MANIFEST
from whatwins.sources.checksums import GamesChecksum
from whatwins.sources.resolve import resolve

CONTEST = {"winner": "w", "loser": "l"}
ROLES = (("w", "winner"), ("l", "loser"))


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_from(*sources, **options):
    return whatwins.export(*sources, output="out.csv", **options).provenance.sources


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("provenance") / "my games.pgn"
    whatwins.simulate(path, games=400, players=4)
    return path


@pytest.fixture(autouse=True)
def folder(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(simulated, tmp_path)
    random = np.random.default_rng(0)
    sides = np.array([random.choice(list("abcdef"), 2, replace=False) for _ in range(200)])
    numbers = dict(zip(("ga", "gb", "ma", "mb"), random.integers(9, size=(4, 200)), strict=True))
    times = {"year": 2000 + np.arange(200) // 20, "round": np.arange(200) % 20}
    pd.DataFrame({"w": sides[:, 0], "l": sides[:, 1], **numbers, **times}).to_csv("c.csv", index=False)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sources", "options"),
    [
        (
            "calibration",
            ["my games.pgn"],
            {"min_rating": 900.0, "since": date(2001, 2, 3), "drawn_games": "half", "no_berserk": 1}
            | {"alias": {"player1": ["player2", "$(x) 'y'"]}, "max_games": np.int64(300), "speed": []},
        ),
        (
            "worth",
            ["my games.pgn"],
            {"term": {"centre": "(d4 = 'P')::INT", "castled": None}, "snapshot": "ply:10", "seed": 3}
            | {"contrast": ["-pawn + knight"], "player": (name for name in ["player1", "player2"])},
        ),
        (
            "momentum",
            ["c.csv"],
            {"sides": ("w", "l"), "scores": ["ga", "gb"], "time": ["year", "round"], "model": "paper"}
            | {"covariate": [("ma", "mb")], "posterior_draws": 40, "fitted_rows": True, "history": [1, 2]},
        ),
        ("cohort", ["my games.pgn"], {"players": 2, "active_days": 1e9, "output": "names.txt"}),
        ("positions", ["my games.pgn"], {"output": "p.csv", "quiet_positions": True, "max_games": 20}),
        ("ingest", ["c.csv"], {"store": "store", "column": {"ignore": "ga"}, **CONTEST}),
        (
            "simulate",
            [],
            {"output": "s.pgn", "games": 50, "piece_values": {"pawn": 20, "queen": 170.5}, "momentum": 0}
            | {"line": [("d4 d5", -20), "e4:10:0.2"], "colour": -15},
        ),
    ],
)
def test_the_command_gives_the_same_result(name, sources, options):
    result = getattr(whatwins, name)(*sources, **options).to_dict()
    written = {path: path.read_bytes() for path in Path().glob("*.*")}
    shutil.rmtree("store", ignore_errors=True)
    program, *words = shlex.split(result["provenance"]["command"])
    done = CliRunner().invoke(make_app(), [*words, "--format", "json"], catch_exceptions=False)
    assert (program, done.exit_code) == ("whatwins", 0), done.output
    assert json.loads(done.stdout) == result
    assert all(path.read_bytes() == content for path, content in written.items())


def test_every_function_that_gives_a_result_takes_its_command():
    for name in {name for names in whatwins.COMMANDS.values() for name in names} - {"sql", "serve"}:
        arguments = inspect.signature(getattr(whatwins, name).__wrapped__).parameters
        assert arguments["command"].annotation is Command


def test_the_command_keeps_private_what_it_can(folder, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))
    given = {"cluster": "tcp://secret:8786", "jobs": 2, "output": "page.html", "open": True, "memory": "1GB"}
    line = command_line(whatwins.summary, [folder / "my games.pgn"], given)
    _, _, source, *flags = shlex.split(line)
    assert (source, flags) == (f"~{os.sep}my games.pgn", ["--memory", "1GB"])
    assert [found.path for found in resolve(source)] == [folder / "my games.pgn"]


def test_what_no_command_can_hold_is_named_in_capitals():
    line = command_line(whatwins.worth, [pd.DataFrame(), "-x.pgn"], {"term": [len, ("own", len), "clock"]})
    assert line == (
        "whatwins worth DATA_FRAME ./-x.pgn "
        "--term len=PYTHON_FUNCTION --term own=PYTHON_FUNCTION --term clock"
    )


def test_a_files_checksum_is_that_of_sha256sum(folder):
    text = (folder / "my games.pgn").read_bytes()
    (folder / "a.pgn.gz").write_bytes(gzip.compress(text))
    (folder / "a.pgn.zst").write_bytes(pzstd(text))
    with tarfile.open(folder / "a.tar", "w") as archive:
        archive.add("my games.pgn")
    with (folder / "a.tar").open("ab") as file:
        file.write(bytes(20 << 20))  # No reader has a use for these.
    whatwins.export("my games.pgn", output="a.parquet")
    for name in ("my games.pgn", "a.pgn.gz", "a.pgn.zst", "a.tar", "a.parquet"):
        assert read_from(folder / name, jobs=2) == ((name, 400, sha256(folder / name), "file", True, ()),)
    assert read_from("a.pgn.gz", max_games=401)[0].checksum == sha256(folder / "a.pgn.gz")
    assert read_from("c.csv", **CONTEST) == (("c.csv", 200, sha256(folder / "c.csv"), "file", True, ROLES),)


def test_standard_input_has_the_checksum_of_its_bytes(folder, monkeypatch):
    piped = io.BytesIO((folder / "my games.pgn").read_bytes())
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=piped, isatty=lambda: False))
    assert read_from("-") == (("standard input", 400, sha256(folder / "my games.pgn"), "file", True, ()),)


def test_the_first_games_of_a_file_have_a_checksum_of_their_own(folder):
    def first_five(name, changed=None, **options):
        games = [pgn_game(number, WhiteElo=1501 if number == changed else 1500) for number in range(9)]
        (source,) = read_from(write_pgn(folder / name, games), max_games=5, **options)
        assert (source.games, source.checksum_of, source.whole) == (5, "games", False)
        return source.checksum

    assert first_five("a.pgn", jobs=1) == first_five("b.pgn", changed=7, jobs=2, overlap="add")
    assert first_five("a.pgn") != first_five("a.pgn", changed=4)


def test_a_data_frames_checksum_follows_its_cells():
    table = pd.read_csv("c.csv")
    first, copied, changed = (
        read_from(frame, **CONTEST) for frame in (table, table.copy(), table.replace({"a": "z"}))
    )
    assert first == copied == (("data frame 1", 200, first[0].checksum, "games", True, ROLES),)
    assert first[0].checksum != changed[0].checksum


def test_how_games_are_cut_into_batches_does_not_matter():
    def checksum(*batches):
        summed = GamesChecksum()
        for batch in batches:
            summed.add(batch)
        return summed.finish()

    games = pa.table({"white": ["ab", None, "c", "ab"], "score": [1, None, 0, 0.5], "rated": [True] * 4})
    coded = games.set_column(0, "white", games["white"].dictionary_encode())
    assert checksum(games) == checksum(coded[:1], coded[1:2], games[2:2], games[2:])
    assert checksum(games) != checksum(games.set_column(0, "white", pa.array(["a", None, "bc", "ab"])))


def test_a_store_remembers_its_sources_checksums(folder):
    imported = whatwins.ingest("my games.pgn", store="store").provenance.sources
    assert imported[0].checksum == sha256(folder / "my games.pgn")
    os.utime("my games.pgn", (0, 0))
    for _ in ("read anew, for its time has changed", "skipped"):
        assert whatwins.ingest("my games.pgn", store="store").provenance.sources == imported
    (folder / "my games.pgn").unlink()
    assert read_from("store") == imported


@pytest.mark.parametrize("version", ["1", "2"])
def test_an_earlier_store_has_the_checksum_of_its_manifest(version):
    for options in ({}, {"max_games": 2}):
        checksums = {(one.checksum, one.checksum_of) for one in read_from(FORMATS / version, **options)}
        assert checksums == {(sha256(FORMATS / version / MANIFEST), "store")}


def test_an_accounts_checksum_changes_with_its_games_and_has_no_token(folder, monkeypatch):
    monkeypatch.setenv("LICHESS_TOKEN", "lip_secret")
    with FakeLichess(map(lichess_game, range(5))).standing_in(monkeypatch, folder / "downloads") as lichess:
        fetched = whatwins.export("lichess:Ada", output="out.csv")
        assert read_from("lichess:Ada") == fetched.provenance.sources
        lichess.games.append(lichess_game(5))
        (later,) = read_from("lichess:Ada")
    assert (later.name, later.games, later.checksum_of) == ("lichess:Ada", 6, "games")
    assert later.checksum != fetched.provenance.sources[0].checksum
    assert "lip_secret" not in json.dumps(fetched.to_dict())


def test_a_month_has_its_published_checksum(folder, monkeypatch):
    month = "lichess-db:king-of-the-hill/2021-01"
    with FakeDatabase({"2021-01": dump("2021-01", 50)}).standing_in(monkeypatch, folder / "kept") as database:
        streamed, (whole,) = read_from(month, max_games=10), read_from(month)
        assert read_from(month, max_games=10) == streamed
    assert (whole.name, [whole.checksum]) == (month, list(database.checksums.values()))


def test_a_page_has_the_command_the_methods_and_the_checksums(folder):
    result = whatwins.summary("my games.pgn", min_rating=1, output="page.html")
    page = (folder / "page.html").read_text(encoding="utf-8")
    assert (
        "<code>whatwins summary &#39;my games.pgn&#39; --min-rating 1</code>" in page.partition("<footer")[2]
    )
    assert f"<code>{sha256(folder / 'my games.pgn')}</code>" in page
    assert f'<p class="methods">{result.methods}</p>' in page
