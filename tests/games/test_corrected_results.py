"""A game with an id that comes again with another result."""

import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn


@pytest.fixture
def versions(tmp_path):
    first = write_pgn(tmp_path / "first.pgn", [pgn_game(0, moves="1. e4"), pgn_game(1)])
    return first, write_pgn(tmp_path / "second.pgn", [pgn_game(0, Result="0-1"), pgn_game(1)])


def scores(*sources):
    return whatwins.sql(list(sources), "SELECT score FROM games ORDER BY game_id").score.tolist()


def is_told(result):
    return any("ann against bob, id g0000000" in warning for warning in result.warnings)


def test_the_first_result_stands_with_a_warning_until_the_user_settles_it(tmp_path, versions):
    store = tmp_path / "store"
    whatwins.ingest(versions[0], store=store)
    assert is_told(whatwins.ingest(versions[1], store=store))
    assert is_told(whatwins.summary(store)) and scores(store) == [1, 1]
    for version, expected in ((1, [0, 1]), (0, [1, 1])):
        whatwins.ingest(versions[version], store=store, overlap="replace")
        assert not is_told(whatwins.summary(store)) and scores(store) == expected


def test_the_same_holds_for_sources_and_stores_given_together(tmp_path, versions):
    stores = [file.with_suffix("") for file in versions]
    for file, store in zip(versions, stores, strict=True):
        whatwins.ingest(file, store=store)
    for sources in (versions, stores):
        assert is_told(whatwins.summary(*sources)) and scores(*sources) == [1, 1]


def test_an_unfinished_game_is_no_dispute(tmp_path, versions):
    unfinished = write_pgn(tmp_path / "live.pgn", [pgn_game(0, Result="*")])
    assert not is_told(whatwins.summary(unfinished, versions[1]))
    assert scores(unfinished, versions[1]) == [0, 1]
