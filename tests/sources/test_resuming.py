"""A stopped import goes on from its last commit."""

import gzip
import json
import zipfile

import pytest

import whatwins
from tests.arrow_games import stored_games
from tests.pgn_samples import game
from whatwins.games.store.manifest import Store
from whatwins.sources import importing
from whatwins.sources.json import games as json_games
from whatwins.sources.pgn import sections
from whatwins.sources.tables.formats import text as text_tables
from whatwins.sources.tags import games as tagged_games

GAMES, PER_BATCH = 600, 100
DAMAGED = (7, GAMES - 7)


def moves(number):
    return "e4 e5 Qh6" if number in DAMAGED else "e4 e5 Qh5"


def as_pgn(numbers=range(GAMES)):
    return "".join(
        game(f"{moves(n)} 1-0", Site=f"https://lichess.org/g{n:07}", White="Owner", Black=f"b{n}")
        for n in numbers
    )


def as_json():
    games = [
        {
            **{"id": f"g{n:07}", "createdAt": 1_600_000_000_000 + n, "status": "resign", "winner": "white"},
            "players": {"white": {"user": {"name": "Owner"}}, "black": {"user": {"name": f"b{n}"}}},
            "moves": moves(n),
        }
        for n in range(GAMES)
    ]
    return json.dumps(games, indent=1)


def as_csv():
    """Only the first row shows that days come before months."""
    rows = [
        f"https://lichess.org/g{n:07},Owner,b{n},1-0,{2 if n else 13}/3/2024,{moves(n)}" for n in range(GAMES)
    ]
    return "\n".join(["Link,White,Black,Result,Date,Moves", *rows, ""])


def save_zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("first.pgn", as_pgn(range(PER_BATCH)))
        archive.writestr("second.pgn", as_pgn(range(PER_BATCH, GAMES)))


SAVERS = {
    "plain.pgn": lambda path: path.write_text(as_pgn()),
    "packed.pgn.gz": lambda path: path.write_bytes(gzip.compress(as_pgn().encode(), 1)),
    "members.zip": save_zipped,
    "array.json": lambda path: path.write_text(as_json()),
    "table.csv": lambda path: path.write_text(as_csv()),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sections, "GAMES_PER_BATCH", PER_BATCH)
    monkeypatch.setattr(sections, "SECTION_BYTES", 40_000)
    monkeypatch.setattr(sections, "_BYTES_SEARCHED_FOR_A_CUT", 1000)
    monkeypatch.setattr(json_games, "_GAMES_PER_BATCH", PER_BATCH)
    monkeypatch.setattr(text_tables, "ROWS_PER_RUN", PER_BATCH)
    monkeypatch.setattr(importing, "GAMES_PER_COMMIT", PER_BATCH)


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVERS)
def test_what_is_stored_is_not_parsed_again(tmp_path, monkeypatch, name):
    file = tmp_path / name
    SAVERS[name](file)
    whatwins.ingest(file, store=tmp_path / "unbroken", jobs=1)

    replayed, replay, stop_at = [], tagged_games.replay, [2]

    def counting(variants, *others):
        if len(replayed) in stop_at:
            raise KeyboardInterrupt
        replayed.append(len(variants))
        return replay(variants, *others)

    monkeypatch.setattr(tagged_games, "replay", counting)
    with pytest.raises(KeyboardInterrupt):
        whatwins.ingest(file, store=tmp_path / "store", jobs=1)
    assert Store.open(tmp_path / "store").games == 2 * PER_BATCH

    replayed.clear()
    stop_at.clear()
    whatwins.ingest(file, store=tmp_path / "store", jobs=1)
    assert sum(replayed) == GAMES - 2 * PER_BATCH
    assert stored_games(tmp_path / "store").equals(stored_games(tmp_path / "unbroken"))
    (record,) = Store.open(tmp_path / "store").sources
    assert (record,) == Store.open(tmp_path / "unbroken").sources
    assert (record.owner, record.damaged) == (("lichess", "Owner"), 2)


@pytest.mark.slow
def test_commits_side_by_side_give_the_store_of_one_thread(tmp_path):
    file = tmp_path / "games.pgn"
    file.write_text(as_pgn() + as_pgn().replace("Club night", "A later copy"))
    for jobs in (1, 9):
        whatwins.ingest(file, store=tmp_path / str(jobs), jobs=jobs)
    assert set(stored_games(tmp_path / "9")["event"].to_pylist()) == {"Club night"}
    assert stored_games(tmp_path / "9").equals(stored_games(tmp_path / "1"))
    assert Store.open(tmp_path / "9").sources == Store.open(tmp_path / "1").sources


def test_no_commit_is_published_after_one_that_failed(tmp_path, monkeypatch):
    commit = importing.commit

    def failing(folder, games, *others, **more):
        if "b150" in games["black"].to_pylist():
            raise whatwins.DataError("The disk is full.")
        commit(folder, games, *others, **more)

    (tmp_path / "games.pgn").write_text(as_pgn())
    monkeypatch.setattr(importing, "commit", failing)
    with pytest.raises(whatwins.DataError, match="disk is full"):
        whatwins.ingest(tmp_path / "games.pgn", store=tmp_path / "store", jobs=9)
    assert Store.open(tmp_path / "store").games == PER_BATCH
