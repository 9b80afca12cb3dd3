"""A faulty part is named, never read as other games, and mended by importing again."""

import random
import shutil
from pathlib import Path

import pytest

import whatwins
from tests.arrow_games import stored_games
from tests.made_games import pgn_game, write_pgn
from tests.pgn_samples import game, numbered_games
from whatwins.errors import DataError
from whatwins.games.store.manifest import Store

FORMATS = Path(__file__).parent / "store_formats"


def flip_a_bit(path, seed=0):
    data = bytearray(path.read_bytes())
    bit = random.Random(seed).randrange(8 * len(data))
    data[bit // 8] ^= 1 << bit % 8
    path.unlink()
    path.write_bytes(data)


FAULTS = {"is damaged": flip_a_bit, "is empty": lambda path: path.write_bytes(b""), "is missing": Path.unlink}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.pgn").write_text(numbered_games(30))
    (tmp_path / "b.pgn").write_text(game(Site="https://lichess.org/another1"))
    return tmp_path / "a.pgn", tmp_path / "b.pgn"


@pytest.mark.slow
def test_no_flipped_bit_goes_unnoticed(tmp_path, files):
    whatwins.ingest(*files, store=tmp_path / "store")
    (part,) = Store.open(tmp_path / "store").parts
    sound = part.path.read_bytes()
    for seed in range(40):
        part.path.write_bytes(sound)
        flip_a_bit(part.path, seed)
        with pytest.raises(DataError, match=f"{part.path.name}, a part of the store, is damaged"):
            (whatwins.summary, whatwins.mates, whatwins.calibration)[seed % 3](tmp_path / "store")


@pytest.mark.parametrize("fault", FAULTS)
def test_importing_again_repairs(tmp_path, files, fault):
    store = tmp_path / "store"
    whatwins.ingest(*files, store=store)
    games, (part,) = stored_games(store), Store.open(store).parts
    FAULTS[fault](part.path)
    with pytest.raises(DataError, match=rf"{part.path.name}, a part of the store, {fault}.*a\.pgn.*b\.pgn"):
        whatwins.sql(store, "FROM games")

    whatwins.ingest(files[0], store=store)
    (warning,) = Store.open(store).warnings
    assert "b.pgn were lost" in warning and "a.pgn" not in warning
    whatwins.ingest(files[1], store=store)
    assert stored_games(store).equals(games)
    assert Store.open(store).warnings == []


def test_a_part_that_other_sources_cannot_replace_may_still_be_restored(tmp_path, files):
    store = tmp_path / "store"
    whatwins.ingest(files[0], store=store)
    (part,) = Store.open(store).parts
    part.path.rename(tmp_path / "aside")
    with pytest.raises(DataError, match=r"is missing.*a\.pgn"):
        whatwins.ingest(files[1], store=store)
    (tmp_path / "aside").rename(part.path)
    whatwins.ingest(files[1], store=store)
    assert Store.open(store).games == 31


def test_a_source_whose_games_were_stored_as_anothers_is_read_again(tmp_path, files):
    store, more = tmp_path / "store", tmp_path / "more.pgn"
    more.write_text(numbered_games(30) + "\n")
    whatwins.ingest(*files, store=store)
    whatwins.ingest(more, store=store)
    Store.open(store).parts[0].path.unlink()
    whatwins.ingest(files[1], more, store=store)
    assert Store.open(store).games == 31


def test_a_loss_outlasts_another_file_of_the_same_name(tmp_path):
    store, file = tmp_path / "store", tmp_path / "games.pgn"
    january, february = ([pgn_game(40_000 * month + number) for number in range(5)] for month in (0, 1))
    for games in (january, february):
        whatwins.ingest(write_pgn(file, games), store=store)
    for part in Store.open(store).parts:
        part.path.unlink()
    whatwins.ingest(file, store=store)
    assert Store.open(store).games == 5
    assert any("lost" in warning for warning in whatwins.summary(store).warnings)
    whatwins.ingest(write_pgn(tmp_path / "january.pgn", january), store=store)
    assert (Store.open(store).games, Store.open(store).warnings) == (10, [])


def test_replace_lets_a_later_version_stand_for_lost_games(tmp_path):
    store, file = tmp_path / "store", tmp_path / "club.pgn"
    whatwins.ingest(write_pgn(file, [game()]), store=store)
    Store.open(store).parts[0].path.unlink()
    warnings = whatwins.ingest(write_pgn(file, [game(White="mended")]), store=store).warnings
    assert any("lost" in warning and "--overlap replace" in warning for warning in warnings)
    whatwins.ingest(file, store=store, overlap="replace")
    assert (Store.open(store).games, Store.open(store).warnings) == (1, [])


def test_format_1_is_repaired_too(tmp_path):
    store = shutil.copytree(FORMATS / "1", tmp_path / "store")
    path = Store.open(store).parts[0].path
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match=f"{path.name}, a part of the store, is damaged"):
        whatwins.sql(store, "FROM games")
    whatwins.ingest(*FORMATS.glob("*.pgn"), store=store)
    assert Store.open(store).games == 5
    assert not any("lost" in warning for warning in Store.open(store).warnings)
