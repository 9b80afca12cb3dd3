import logging
import pickle
import shutil
from types import SimpleNamespace

import pytest

import whatwins
from tests.fake_services import Answer, FakeDatabase, dump
from tests.sources.reading import read
from whatwins import DataError, UsageError
from whatwins.sources.resolve import resolve

MONTHS = {month: dump(month, 300) for month in ("2020-12", "2021-01", "2021-02")}
JANUARY = "lichess-db:king-of-the-hill/2021-01"
DOWNLOAD = "GET /kingOfTheHill/lichess_db"


@pytest.fixture
def database(monkeypatch, tmp_path):
    with FakeDatabase(MONTHS).standing_in(monkeypatch, tmp_path / "downloads") as server:
        yield server


def kept(tmp_path):
    return [file.read_bytes() for file in tmp_path.glob("downloads/*/king*")]


@pytest.mark.parametrize(
    ("typed", "months"),
    [
        ("kingOfTheHill/2020-12..2021-01", ["2020-12", "2021-01"]),
        ("King of the Hill/2021-1", ["2021-01"]),
        ("king-of-the-hill/2021.01..", ["2021-01", "2021-02"]),
        ("king-of-the-hill/..2020-12", ["2020-12"]),
    ],
)
def test_each_listed_month_is_a_source(database, typed, months):
    sources = pickle.loads(pickle.dumps(resolve(f"lichess-db:{typed}")))
    assert [source.name for source in sources] == [f"lichess-db:king-of-the-hill/{month}" for month in months]
    assert [source.size for source in sources] == [len(MONTHS[month]) for month in months]
    assert all(source.fingerprint in database.checksums.values() for source in sources)


def test_the_size_is_told_before_anything_is_downloaded(database, caplog):
    caplog.set_level(logging.INFO, "whatwins")
    resolve("lichess-db:king-of-the-hill/2021-01..2021-02")
    assert f"{(len(MONTHS['2021-01']) + len(MONTHS['2021-02'])) / 1000:.1f} kB" in caplog.text
    assert not database.asked(DOWNLOAD)


def test_a_month_is_downloaded_once_and_stays_compressed(database, tmp_path):
    first = read(JANUARY)
    assert len(set(first.column("game_id"))) == 300
    assert not first.warnings
    assert read(JANUARY).games == first.games
    assert len(database.asked(DOWNLOAD)) == 1
    assert kept(tmp_path) == [MONTHS["2021-01"]]


@pytest.mark.parametrize(("takes_ranges", "framing"), [(True, "length"), (False, "length"), (True, "close")])
def test_a_break_resumes(database, tmp_path, takes_ranges, framing):
    database.takes_ranges = takes_ranges
    database.faults[DOWNLOAD] = [{"cut": 500, "framing": framing}, Answer(503), {"cut": 900}]
    assert len(read(JANUARY).games) == 300
    assert database.asked(DOWNLOAD)[1].headers["Range"] == "bytes=500-"
    assert kept(tmp_path) == [MONTHS["2021-01"]]


@pytest.mark.parametrize("scribbled", [False, True])
def test_a_later_run_finishes_the_download(database, tmp_path, scribbled):
    database.faults[DOWNLOAD] = [{"cut": 500}] + [Answer(503)] * 4
    with pytest.raises(DataError, match="run the same command"):
        read(JANUARY)
    if scribbled:
        next(tmp_path.rglob("*.part")).write_bytes(b"x" * 500)
    database.requests.clear()
    assert len(read(JANUARY).games) == 300
    ranges = [request.headers["Range"] for request in database.asked(DOWNLOAD)]
    assert ranges == ["bytes=500-"] + ([None] if scribbled else [])


def test_a_wrong_checksum_yields_no_game(database, tmp_path):
    database.faults[DOWNLOAD] = [{"body": MONTHS["2021-01"][::-1]}]
    with pytest.raises(DataError, match="checksum"):
        read(JANUARY)
    assert not kept(tmp_path)
    assert len(read(JANUARY).games) == 300


def test_missing_checksums_and_months_are_told(database):
    database.checksums.clear()
    warnings = " ".join(read("lichess-db:king-of-the-hill/2021-02..2021-04").warnings)
    assert "not verified" in warnings
    assert "lacks 2 of the months" in warnings
    with pytest.raises(DataError, match="from 2020-12 to 2021-02"):
        resolve("lichess-db:king-of-the-hill/2019-01")


def test_a_taste_keeps_no_file_and_says_that_it_is_no_sample(database, tmp_path):
    database.faults[DOWNLOAD] = [{"cut": 300}]
    taste = read(JANUARY, max_games=200)
    assert taste.column("white") == [f"w{number}" for number in range(200)]
    assert "not a random sample" in taste.warnings[0]
    assert not kept(tmp_path)


def test_a_taste_that_cannot_be_finished_is_an_error(database):
    database.faults[DOWNLOAD] = [{"cut": 1500}] + [Answer(503)] * 5
    with pytest.raises(DataError, match="not answering"):
        read(JANUARY, max_games=299)


def test_a_month_too_large_for_the_disk_is_refused_at_once(database, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(DataError, match="100 bytes free"):
        read(JANUARY)
    assert not database.asked(DOWNLOAD)


def test_cached_months_are_read_while_the_server_is_down(database, tmp_path):
    (online,) = resolve(JANUARY)
    games = read(JANUARY).games
    database.faults["/"] = [Answer(503)] * 100
    for typed in (JANUARY, f"{JANUARY}.."):
        offline = read(typed)
        assert offline.games == games
        assert "2021-01 was read from the cache" in offline.warnings[0]
    assert resolve(JANUARY)[0].fingerprint == online.fingerprint
    with pytest.raises(DataError, match=r"not answering.*has only 2021-01"):
        resolve(f"{JANUARY}..2021-02")
    next(tmp_path.rglob("*.zst")).write_bytes(MONTHS["2021-02"])
    with pytest.raises(DataError, match="damaged"):
        resolve(JANUARY)


def test_an_imported_month_is_not_fetched_again(database, tmp_path):
    whatwins.ingest(JANUARY, store=tmp_path / "store")
    shutil.rmtree(tmp_path / "downloads")
    whatwins.ingest("lichess-db:king-of-the-hill/2021-01..2021-02", store=tmp_path / "store")
    assert [request.path[-15:-8] for request in database.asked(DOWNLOAD)] == ["2021-01", "2021-02"]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("atomik/2021-01", "Did you mean atomic"),
        ("atomic", "must name its months"),
        ("atomic/2021-13", "must name its months"),
        ("atomic/../list.txt", "must name its months"),
        ("atomic/2021-06..2021-01", "backwards"),
    ],
)
def test_slips_are_explained_without_a_request(database, typed, advice):
    with pytest.raises(UsageError, match=advice):
        resolve(f"lichess-db:{typed}")
    assert not database.requests
