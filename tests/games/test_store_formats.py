"""Stores written by earlier releases, which every later one must open. Never write these again."""

import shutil
from datetime import datetime
from pathlib import Path

import pytest

import whatwins
from whatwins.games.store.manifest import FORMAT_VERSION, Store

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
