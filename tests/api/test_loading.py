import tempfile

import pytest

import whatwins
from tests.arrow_games import MadeSource, made_games, stored_keys
from whatwins.api.loading import open_store
from whatwins.errors import DataError, UsageError
from whatwins.sources.source import ReadOptions
from whatwins.workers import Workers


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def store(tmp_path):
    whatwins.ingest(MadeSource("a", made_games(range(10), white="Ann")), store=tmp_path / "store")
    return tmp_path / "store"


def test_one_store_is_opened_in_place(store, scratch):
    with open_store([store], ReadOptions(), Workers()) as opened:
        assert opened.path == store.resolve()
        assert not list(scratch.iterdir())


def test_a_store_with_other_games_is_left_unchanged(store, scratch):
    more = MadeSource("b", made_games(range(5, 20), black="Bob"))
    with open_store([store, more, store], ReadOptions(), Workers()) as opened:
        assert stored_keys(opened) == list(range(20))
        assert opened.owners == [("lichess", "Ann"), ("lichess", "Bob")]
    assert (stored_keys(store), list(scratch.iterdir())) == (list(range(10)), [])


def test_a_taste_of_a_store(store):
    with open_store([store], ReadOptions(max_games=3), Workers()) as opened:
        assert stored_keys(opened) == [0, 1, 2]
        assert "--max-games" in opened.warnings[0]


def test_only_studies_that_want_moves_hear_that_there_are_none(tmp_path):
    games = MadeSource("a", made_games(range(3)))
    whatwins.ingest(games, store=tmp_path, headers_only=True)
    for source, headers_only, warnings in [(games, True, 0), (tmp_path, True, 0), (tmp_path, False, 1)]:
        with open_store([source], ReadOptions(headers_only), Workers()) as opened:
            assert len(opened.warnings) == warnings


class InterruptedSource(MadeSource):
    def read(self, options, workers):
        yield from super().read(options, workers)
        raise KeyboardInterrupt


def test_ctrl_c_removes_the_temporary_store(scratch):
    sources = [InterruptedSource("a", made_games(range(10)))]
    with pytest.raises(KeyboardInterrupt), open_store(sources, ReadOptions(), Workers(2)):
        pass
    assert not list(scratch.iterdir())


def test_a_store_that_lost_a_part_says_so(store):
    next((store / "parts").iterdir()).unlink()
    with pytest.raises(DataError, match="is missing"):
        whatwins.sql(store, "SELECT count(*) FROM games")


@pytest.mark.parametrize(
    ("sources", "error"),
    [(["absent.pgn"], DataError), ([], UsageError), ([7], UsageError)],
)
def test_a_mistake_makes_no_store(tmp_path, sources, error):
    with pytest.raises(error):
        whatwins.ingest(*sources, store=tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_import_says_what_it_did(store):
    result = whatwins.ingest(MadeSource("b", made_games(range(5, 20)), "b"), store=store)
    assert result.games == 15
    assert result.findings[1].endswith("holds 20 games, 10 more than before.")
    assert "copies" in result.findings[2]
    again = whatwins.ingest(MadeSource("b", made_games(range(5, 20)), "b"), store=store)
    assert again.to_dict()["tables"]["store"] == [{"games": 20, "added": 0}]
    assert "Skipped 1 source" in repr(again)


def test_no_source_is_told_in_one_way(tmp_path):
    for call in (whatwins.summary, lambda: whatwins.ingest(store=tmp_path / "store")):
        with pytest.raises(whatwins.UsageError, match="Name at least one source"):
            call()


@pytest.mark.slow
def test_a_leading_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    whatwins.simulate("~/games.pgn", games=60, players=4)
    whatwins.ingest("~/games.pgn", store="~/store")
    assert whatwins.export("~/store", output="~/games.csv").games == 60
    whatwins.positions("~/store", output="~/positions.csv")
    whatwins.cohort("~/store", output="~/names.txt")
    whatwins.report("~/store", output="~/report.html").to_html("~/again.html")
    written = {"games.pgn", "store", "games.csv", "positions.csv", "names.txt", "report.html", "again.html"}
    assert written <= {path.name for path in home.iterdir()}
    assert not (tmp_path / "~").exists()
    with pytest.raises(whatwins.UsageError, match="one of the sources"):
        whatwins.export("~/games.csv", output="~/games.csv")
