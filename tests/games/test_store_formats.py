"""Stores written by earlier releases, which every later one must open. Never write these again."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

import whatwins
from whatwins.games.schema import FORMAT_VERSION
from whatwins.games.store.manifest import MANIFEST, Store

FORMATS = Path(__file__).parent / "store_formats"

pytestmark = pytest.mark.parametrize("version", [str(number + 1) for number in range(FORMAT_VERSION)])


def test_it_reads_as_it_did(version):
    games = whatwins.sql(FORMATS / version, "FROM games ORDER BY site != 'lichess', site, game_id")
    assert games["moves"].tolist() == [
        "f2f3 e7e5 g2g4 d8h4",
        "e2e4 d7d5 e4d5 c7c6 d5c6 g8f6 c6b7 e7e6 b7a8n f8d6 g1f3 e8g8",
        "e2e4 d7d5 e4d5 d8d5 P@e4",
        "c2c4",
        "d2d4",
    ]
    first = games.iloc[0]
    assert (first.black, first.black_rating, first.score, first.pool) == ("Bjørn", 1620, 0, "lichess/blitz")
    assert first.started_at == datetime(2021, 3, 4, 5, 6, 7)
    store = Store.open(FORMATS / version)
    assert store.owners == [("lichess", "Ann")]
    assert "ann.pgn, line" in store.warnings[0]


def test_its_games_are_known_when_met_again(version, tmp_path):
    shutil.copytree(FORMATS / version, tmp_path / "store")
    files = [shutil.copy(file, tmp_path) for file in FORMATS.glob("*.pgn")]
    assert whatwins.ingest(*files, store=tmp_path / "store").games == 5
    assert Store.open(tmp_path / "store").games == 5


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_a_read_only_store_is_read_whole_and_left_as_it_is(version, tmp_path):
    store = shutil.copytree(FORMATS / version, tmp_path / "store")
    before = contents(store)
    paths = [store, *before]
    for path in paths:
        path.chmod(0o555)
    try:
        assert len(whatwins.sql(store, "FROM games")) == 5
        assert whatwins.export(store, output=tmp_path / "games.csv").games == 5
        assert whatwins.summary(store).games
        whatwins.ingest(store, store=tmp_path / "copy")
    finally:
        for path in paths:
            path.chmod(0o755)
    assert contents(store) == before  # Permissions do not bind root.
    query = "FROM games ORDER BY ALL"
    assert whatwins.sql(tmp_path / "copy", query).equals(whatwins.sql(store, query))


@pytest.mark.slow
def test_an_import_of_other_games_upgrades_the_manifest_and_keeps_the_games(version, tmp_path):
    store = shutil.copytree(FORMATS / version, tmp_path / "store")
    query = "FROM games WHERE white <> 'New' ORDER BY ALL"
    before = whatwins.sql(store, query)
    (tmp_path / "new.pgn").write_text('[White "New"]\n[Black "Other"]\n\n1. a3 1-0\n')
    whatwins.ingest(tmp_path / "new.pgn", store=store)
    assert json.loads((store / MANIFEST).read_text())["format"] == FORMAT_VERSION
    assert len(before) == Store.open(store).games - 1
    assert whatwins.sql(store, query).equals(before)
