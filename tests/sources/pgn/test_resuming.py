"""A stopped import goes on from its last commit."""

import gzip
import zipfile

import pytest

import whatwins
from tests.arrow_games import stored_games
from tests.pgn_samples import game
from whatwins.games.store.manifest import Store
from whatwins.sources import importing
from whatwins.sources.pgn import reader

GAMES, PER_BATCH = 3000, 500


def history():
    games = [game(Site=f"https://lichess.org/g{n:07}", White="Owner", Black=f"b{n}") for n in range(GAMES)]
    for damaged in (7, GAMES - 7):
        games[damaged] = games[damaged].replace("Qh5", "Qh6")
    # So that the stop comes well before the last piece of the file.
    return "".join(games).replace(" 1-0", " {" + 600 * "." + "} 1-0").encode()


def save_zipped(path, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("games.pgn", text)


@pytest.mark.parametrize(
    ("save", "read_again"),
    [
        (lambda path, text: path.write_bytes(text), GAMES - 2 * PER_BATCH),
        (lambda path, text: path.write_bytes(gzip.compress(text, 1)), GAMES - 2 * PER_BATCH),
        (save_zipped, GAMES),
    ],
    ids=["plain", "gzip", "zip"],
)
def test_what_is_stored_is_not_parsed_again(tmp_path, monkeypatch, save, read_again):
    file = tmp_path / "games"
    save(file, history())
    whatwins.ingest(file, store=tmp_path / "unbroken")

    parsed, to_batch, stop_at = [], reader._batch, [2]

    def counting(name, headers_only, scanned):
        if len(parsed) in stop_at:
            raise KeyboardInterrupt
        parsed.append(len(scanned.san))
        return to_batch(name, headers_only, scanned)

    monkeypatch.setattr(reader, "GAMES_PER_BATCH", PER_BATCH)
    monkeypatch.setattr(importing, "GAMES_PER_COMMIT", PER_BATCH)
    monkeypatch.setattr(reader, "_batch", counting)
    with pytest.raises(KeyboardInterrupt):
        whatwins.ingest(file, store=tmp_path / "store", jobs=1)
    assert Store.open(tmp_path / "store").games == 2 * PER_BATCH

    parsed.clear()
    stop_at.clear()
    whatwins.ingest(file, store=tmp_path / "store", jobs=1)
    assert sum(parsed) == read_again
    assert stored_games(tmp_path / "store").equals(stored_games(tmp_path / "unbroken"))
    (record,) = Store.open(tmp_path / "store").sources
    assert (record,) == Store.open(tmp_path / "unbroken").sources
    assert (record.owner, record.damaged) == (("lichess", "Owner"), 2)
