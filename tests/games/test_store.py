import json
import random
import time
from datetime import datetime
from itertools import permutations
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from filelock import FileLock, Timeout

from tests.arrow_games import made_games, stored_games, stored_keys
from whatwins.errors import DataError
from whatwins.games.schema import CODED_SCHEMA, conformed
from whatwins.games.store import copies as store_copies
from whatwins.games.store import parts as store_parts
from whatwins.games.store import writer as store_writer
from whatwins.games.store.copies import KeySet, parts_to_search
from whatwins.games.store.manifest import FORMAT_VERSION, MANIFEST, Store
from whatwins.games.store.writer import commit, prepare_store

NO_MOVES = {"moves": None, "plies": None}


@pytest.fixture
def folder(tmp_path):
    return prepare_store(tmp_path / "store").path


def test_games_come_back_as_they_went_in(folder):
    games = made_games(
        range(-2, 2),
        site=["lichess", "other", "chesscom", "lichess"],
        variant=["standard", "../odd name", "standard", "atomic"],
        started_at=[datetime(1475, 1, 1), None, datetime(9999, 1, 1), datetime(2021, 3, 4, 5, 6, 7, 8000)],
        time_known=[False, False, False, True],
        white=["Ø'Neil", None, "", "=1+1"],
        moves=[b"", None, b"ab", b"abcd"],
    )
    commit(folder, games, [])
    assert stored_games(folder).equals(games)
    assert {part.path.parent for part in Store.open(folder).parts} == {folder / "parts"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ({"score": None}, {}),
        ({"score": None}, NO_MOVES),
        (NO_MOVES, {}),
        ({"moves": b"", "plies": 0}, {"time_known": False}),
        ({"move_error": "illegal"}, {"moves": b"abcd", "plies": 2}),
        ({}, {"white_rating_change": 5}),
        ({"started_at": None, "time_known": False}, {}),
        ({"started_at": datetime(2020, 12, 31), "time_known": False}, {}),
        ({}, {"started_at": datetime(2021, 1, 1, 1, 0, 0, 250_000)}),
        (NO_MOVES, {"variant": "atomic"}),
    ],
)
def test_the_better_copy_is_kept_in_any_order(tmp_path, worse, better):
    copies = [made_games([0, 1], **worse), made_games([1], **better)]
    for number, order in enumerate(permutations(copies)):
        apart, together = (prepare_store(tmp_path / f"{way}{number}").path for way in "ab")
        for games in order:
            commit(apart, games, [])
        commit(together, pa.concat_tables(order), [])
        for folder in (apart, together):
            assert stored_games(folder).to_pylist() == [copies[0].to_pylist()[0], *copies[1].to_pylist()]


def test_one_key_on_two_sites_is_two_games(folder):
    commit(folder, made_games([1, 1], site=["lichess", "chesscom"]), [])
    commit(folder, made_games([1], site="other"), [])
    assert stored_keys(folder) == [1, 1, 1]


@pytest.mark.slow
def test_random_overlapping_commits_match_a_dictionary(folder, monkeypatch):
    monkeypatch.setattr(store_parts, "GAMES_WORTH_A_FILE", 15)
    draw, longest = random.Random(0), {}
    for _ in range(25):
        numbers = draw.choices(range(0, 4000, 20), k=30)
        plies = [draw.randrange(1, 9) for _ in numbers]
        commit(folder, made_games(numbers, plies=plies), [])
        for number, length in zip(numbers, plies, strict=True):
            longest[number] = max(longest.get(number, 0), length)
        games = stored_games(folder).to_pydict()
        assert list(zip(games["key"], games["plies"], strict=True)) == sorted(longest.items())


@pytest.mark.parametrize(
    "vague", [None, datetime(2021, 1, 1), datetime(2021, 9, 1), datetime(2021, 9, 30), datetime(2021, 10, 1)]
)
def test_a_large_store_finds_copies_with_less_precise_dates(tmp_path, monkeypatch, vague):
    monkeypatch.setattr(store_copies, "_GAMES_SEARCHED_WHATEVER_THE_DATE", 0)
    precise = made_games([1], started_at=datetime(2021, 9, 30, 23, 59))
    for number, order in enumerate(
        permutations([precise, made_games([1], started_at=vague, time_known=False)])
    ):
        folder = prepare_store(tmp_path / str(number)).path
        for games in order:
            commit(folder, games, [])
        assert stored_games(folder).equals(precise)


def test_a_large_store_searches_only_neighbours(folder, monkeypatch):
    monkeypatch.setattr(store_copies, "_GAMES_SEARCHED_WHATEVER_THE_DATE", 0)
    for hour in (0, 1000, 1024, 2000):
        commit(folder, made_games([hour]), [])
    parts = Store.open(folder).parts
    assert set(parts_to_search(parts, [parts[1]])) == {parts[1], parts[2]}


def test_key_set_agrees_with_numpy():
    keys = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 200_000)
    assert (KeySet(keys[::3].copy()).holds(keys) == np.isin(keys, keys[::3])).all()


def test_small_months_share_a_file_and_large_ones_can_be_skipped(tmp_path, monkeypatch):
    year = made_games(range(365 * 24))
    commit(prepare_store(tmp_path / "a").path, year, [])
    assert len(Store.open(tmp_path / "a").parts) == 1
    monkeypatch.setattr(store_parts, "GAMES_WORTH_A_FILE", 600)
    commit(prepare_store(tmp_path / "b").path, year, [])
    parts = Store.open(tmp_path / "b").parts
    march = [part for part in parts if part.overlaps(datetime(2021, 3, 1), datetime(2021, 3, 31, 23))]
    assert (len(parts), [part.games for part in march]) == (12, [31 * 24])


def test_large_parts_give_back_the_text_of_batches_with_different_dictionaries(folder, monkeypatch):
    monkeypatch.setattr(store_parts, "GAMES_WORTH_A_FILE", 2)
    batches = [
        made_games(range(3), event=["Open", None, "Cup"], variant=["atomic", "standard", "standard"]),
        made_games(range(3, 6), event=["Cup", "Match", "Open"], eco="A00", variant="atomic"),
    ]
    commit(folder, pa.concat_tables(conformed(games, CODED_SCHEMA) for games in batches), [])
    assert stored_games(folder).equals(pa.concat_tables(batches))
    query = "SELECT event, eco, opening FROM read_parquet(?) WHERE variant = 'standard' ORDER BY key"
    rows = duckdb.connect().execute(query, [str(folder / "parts" / "*")]).fetchall()
    assert rows == [(None, None, None), ("Cup", None, None)]


def test_many_small_imports_leave_few_files(folder):
    for number in range(30):
        commit(folder, made_games([number]), [])
    assert stored_keys(folder) == list(range(30))
    assert len(Store.open(folder).parts) <= 8


def test_small_parts_are_merged_only_if_there_is_room_for_them(folder):
    for number in range(9):
        commit(folder, made_games([number], other_tags=bytes(100_000)), [], merged_bytes=700_000)
    assert len(Store.open(folder).parts) == 9
    commit(folder, made_games([9]), [], merged_bytes=900_000)
    assert [part.games for part in Store.open(folder).parts] == [1, 9]


def test_a_reader_keeps_its_view_for_a_day(folder, monkeypatch):
    commit(folder, made_games(range(5), **NO_MOVES), [])
    earlier = Store.open(folder)
    commit(folder, made_games(range(9)), [])
    prepare_store(folder)
    assert stored_games(earlier).equals(made_games(range(5), **NO_MOVES))
    in_two_days = time.time() + 2 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: in_two_days)
    later = prepare_store(folder)
    assert set((folder / "parts").iterdir()) == {part.path for part in later.parts}
    assert stored_games(folder).equals(made_games(range(9)))


@pytest.mark.parametrize(
    "interference",
    [
        lambda folder: commit(folder, made_games(range(20, 30)), []),
        lambda folder: commit(folder, made_games([0]), []),
        prepare_store,
    ],
    ids=["adds the same games", "replaces the same part", "clears away the drafts"],
)
def test_a_commit_survives_another_between_its_steps(folder, monkeypatch, interference):
    commit(folder, made_games(range(10), **NO_MOVES), [])
    draft = store_writer._Change.draft

    def draft_and_interfere(change, games):
        monkeypatch.undo()
        draft(change, games)
        interference(folder)

    monkeypatch.setattr(store_writer._Change, "draft", draft_and_interfere)
    commit(folder, made_games(range(5, 30)), [])
    assert stored_keys(folder) == list(range(30))
    assert stored_games(folder)["plies"].to_pylist()[5:] == [1] * 25
    assert not list(folder.rglob("*.draft"))


def test_an_import_reads_the_manifest_only_under_the_lock(folder, monkeypatch):
    """Windows refuses to replace a file that another thread has open."""
    open_store, was_locked = Store.open, []

    def watched(path):
        try:
            with FileLock(folder / "whatwins-store.lock", timeout=0):
                was_locked.append(False)
        except (Timeout, RuntimeError):
            was_locked.append(True)
        return open_store(path)

    monkeypatch.setattr(Store, "open", watched)
    commit(folder, made_games(range(3)), [])
    assert set(was_locked) == {True}


@pytest.mark.parametrize("use", ["read_bytes", "replace"])
def test_a_manifest_that_is_busy_for_a_moment_is_tried_again(folder, monkeypatch, use):
    real, refusals = getattr(Path, use), [PermissionError(), PermissionError()]

    def busy_at_first(*paths):
        if refusals:
            raise refusals.pop()
        return real(*paths)

    monkeypatch.setattr(Path, use, busy_at_first)
    commit(folder, made_games(range(3)), [])
    assert not refusals and stored_keys(folder) == [0, 1, 2]


def test_a_newer_format_is_refused_and_left_alone(folder):
    newer = json.dumps({"format": FORMAT_VERSION + 1})
    (folder / MANIFEST).write_text(newer)
    for use in (Store.open, prepare_store):
        with pytest.raises(DataError, match="Upgrade whatwins"):
            use(folder)
    assert (folder / MANIFEST).read_text() == newer


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 1}', '{"format": 1, "parts": [{}]}'])
def test_a_damaged_manifest_is_named_and_costs_no_parts(folder, text):
    commit(folder, made_games([1]), [])
    (folder / MANIFEST).write_text(text)
    with pytest.raises(DataError, match="is damaged"):
        prepare_store(folder)
    assert len(list((folder / "parts").iterdir())) == 1


def test_other_files_are_never_taken_over(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DataError, match="no store"):
        Store.open(tmp_path)
    with pytest.raises(DataError, match="holds other files"):
        prepare_store(tmp_path)
    with pytest.raises(DataError, match="is a file"):
        prepare_store(tmp_path / "notes.txt")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_store_can_be_moved(folder, tmp_path):
    commit(folder, made_games([1, 2]), [])
    assert stored_keys(folder.rename(tmp_path / "elsewhere")) == [1, 2]
