from dataclasses import replace

import pytest

from tests.arrow_games import MadeSource, import_into, made_games, stored_games, stored_keys
from whatwins.errors import DataError
from whatwins.games.store.manifest import Store
from whatwins.games.store.records import Problem
from whatwins.games.store.writer import prepare_store
from whatwins.sources import importing
from whatwins.sources.source import Batch, ReadOptions
from whatwins.workers import Workers


@pytest.fixture(autouse=True)
def small_commits(monkeypatch):
    monkeypatch.setattr(importing, "GAMES_PER_COMMIT", 100)


def source(name, numbers, **columns):
    return MadeSource(name, made_games(numbers, **columns), fingerprint=f"print of {name}")


@pytest.mark.parametrize("jobs", [1, 2])
def test_overlapping_sources_count_each_game_once(tmp_path, jobs):
    import_into(tmp_path, source("a", range(250)), source("b", range(200, 420)), jobs=jobs)
    store = Store.open(tmp_path)
    assert stored_games(store).equals(made_games(range(420)))
    assert [(record.name, record.games) for record in store.sources] == [("a", 250), ("b", 220)]
    assert store.warnings == []


def test_no_part_is_much_larger_than_a_commit(tmp_path):
    import_into(tmp_path, replace(source("a", range(450)), games_per_batch=450))
    assert [part.games for part in Store.open(tmp_path).parts] == [100, 100, 100, 100, 50]


def test_a_known_source_is_not_read_again_under_any_name(tmp_path):
    first = source("a", range(10))
    assert len(import_into(tmp_path, first, replace(first, name="copy")).read) == 1
    again = import_into(tmp_path, replace(first, name="renamed", fails_at=0))
    assert (again.read, [record.name for record in again.known]) == ([], ["a"])


def test_a_failing_source_loses_nothing_before_it_and_is_finished_later(tmp_path):
    first, second = source("a", range(30)), source("b", range(30, 330))
    with pytest.raises(DataError, match="b broke off"):
        import_into(tmp_path, first, replace(second, fails_at=150))
    assert stored_keys(tmp_path) == list(range(180))
    assert Store.open(tmp_path).warnings == [
        "The import of b has not finished; if it was stopped, run it again."
    ]
    assert [record.name for record in import_into(tmp_path, first, second).read] == ["b"]
    assert (stored_keys(tmp_path), Store.open(tmp_path).warnings) == (list(range(330)), [])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_source_is_not_recorded_as_done_after_a_failed_commit(tmp_path, monkeypatch, jobs):
    commit = importing.commit

    def fail_once(*arguments, **keywords):
        monkeypatch.setattr(importing, "commit", commit)
        raise DataError("disk full")

    monkeypatch.setattr(importing, "commit", fail_once)
    with pytest.raises(DataError, match="disk full"):
        import_into(tmp_path, source("a", range(120)), jobs=jobs)
    import_into(tmp_path, source("a", range(120)), jobs=jobs)
    assert stored_keys(tmp_path) == list(range(120))


def test_moves_can_be_added_later_and_are_never_taken_away(tmp_path):
    games, headers = source("a", range(150)), ReadOptions(headers_only=True)
    import_into(tmp_path, games, options=headers)
    assert stored_games(tmp_path)["moves"].null_count == 150
    assert "--headers-only" in Store.open(tmp_path).warnings[0]
    import_into(tmp_path, games)
    import_into(tmp_path, replace(games, fingerprint=None), options=headers)
    assert stored_games(tmp_path).equals(games.games)
    assert Store.open(tmp_path).warnings == []


def test_a_taste_then_more_then_all(tmp_path):
    games = source("a", range(150))
    for limit, held, warnings in [(70, 70, 1), (20, 70, 1), (90, 90, 1), (None, 150, 0), (10, 150, 0)]:
        import_into(tmp_path, games, options=ReadOptions(max_games=limit))
        assert (stored_keys(tmp_path), len(Store.open(tmp_path).warnings)) == (list(range(held)), warnings)


def test_a_limit_that_cuts_nothing_is_no_warning(tmp_path):
    import_into(tmp_path, source("a", range(10)), options=ReadOptions(max_games=11))
    assert Store.open(tmp_path).warnings == []


@pytest.mark.parametrize(
    ("white", "black", "owner"),
    [
        (["Ann"] * 1900 + [None] * 100, None, "Ann"),
        (["Ann"] * 1899 + [None] * 101, None, None),
        ([None] * 100 + ["Ann"] * 1000 + ["ANN"] * 900, None, "Ann"),
        (["Ann"] * 1000 + [None] * 1000, [None] * 1000 + ["Ann"] * 1000, "Ann"),
        (["Ann"] * 1000 + [None] * 1000, ["Ann"] * 1000 + [None] * 1000, None),
        (["Ann"] * 2000, ["Bob"] * 2000, None),
        (["?"] * 2000, None, None),
    ],
    ids=["95%", "just under", "any case", "both colours", "self-play counts once", "a match", "unknown"],
)
def test_the_owner(tmp_path, monkeypatch, white, black, owner):
    monkeypatch.setattr(importing, "GAMES_PER_COMMIT", 5000)
    white, black = (
        [name or f"{side}{number}" for number, name in enumerate(names or [None] * 2000)]
        for side, names in (("w", white), ("b", black))
    )
    import_into(tmp_path, source("a", range(2000), white=white, black=black))
    assert Store.open(tmp_path).owners == ([("lichess", owner)] if owner else [])


def test_a_file_name_used_again_for_another_player_keeps_both_owners(tmp_path):
    import_into(tmp_path, MadeSource("games.pgn", made_games(range(5), white="Ann"), "one"))
    import_into(tmp_path, MadeSource("games.pgn", made_games(range(5, 15), white="Bob"), "two"))
    assert sorted(Store.open(tmp_path).owners) == [("lichess", "Ann"), ("lichess", "Bob")]


class DamagedSource(MadeSource):
    def read(self, options, workers):
        problems = [Problem("a.pgn", line, "illegal move") for line in range(1, 501)]
        yield Batch(
            self.games, 1, [*problems, Problem("a.pgn", 900, "no tags", True)], ["a.pgn is cut short."]
        )


def test_damage_is_remembered_until_a_whole_file_replaces_it(tmp_path):
    import_into(tmp_path, DamagedSource("a.pgn", made_games(range(5)), "cut"))
    cut, skipped, damaged = Store.open(tmp_path).warnings
    assert cut == "a.pgn is cut short."
    assert skipped == "1 damaged game could not be read (a.pgn, line 900: no tags)."
    assert damaged.startswith("500 damaged games") and damaged.endswith("3: illegal move; and 497 more).")
    import_into(tmp_path, MadeSource("a.pgn", made_games(range(9)), "whole"))
    assert Store.open(tmp_path).warnings == []


def test_a_copied_store_keeps_its_owners_and_warnings(tmp_path):
    import_into(tmp_path / "a", DamagedSource("a.pgn", made_games(range(150), white="Ann"), "cut"))
    origin = Store.open(tmp_path / "a")
    importing.copy_store(origin, prepare_store(tmp_path / "b"), ReadOptions(), Workers())
    copy = Store.open(tmp_path / "b")
    assert (copy.sources, stored_games(copy)) == (origin.sources, stored_games(origin))


def test_less_memory_makes_smaller_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "GAMES_PER_COMMIT", 5000)
    monkeypatch.setattr(importing, "_COPIES_WHILE_COMMITTING", 20_000)
    commits = []
    monkeypatch.setattr(importing, "commit", lambda folder, *_, **__: commits.append(folder.name))
    for megabytes in (500, 2000):
        options = ReadOptions(memory_bytes=megabytes * 10**6)
        import_into(tmp_path / str(megabytes), source("a", range(3000)), options=options)
    assert commits.count("500") > 2 * commits.count("2000")
