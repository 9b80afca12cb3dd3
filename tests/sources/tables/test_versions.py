"""A contest table that comes again: the same, corrected, grown, or another under an old name."""

import shutil
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import whatwins
from tests.shared_data import SHARED, needs_shared
from whatwins.games.store.manifest import Store

UNDATED = {"winner": "w", "loser": "l"}
DATED = {**UNDATED, "time": "t"}


def season(days, seed=0):
    dice = np.random.default_rng(seed)
    return [
        (*(f"p{one}" for one in dice.choice(30, 2, replace=False)), date(2024, 1, 1) + timedelta(day))
        for day in days
        for _ in range(2)
    ]


def reversed_at(rows, place):
    winner, loser, day = rows[place]
    return [*rows[:place], (loser, winner, day), *rows[place + 1 :]]


ROWS = season(range(20))


class Club:
    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"

    def file(self, rows, name="season.csv"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        pd.DataFrame(rows, columns=["w", "l", "t", "draw"][: len(rows[0])]).to_csv(
            self.folder / name, index=False
        )
        return self.folder / name

    def give(self, rows, name="season.csv", flags=DATED, **more):
        result = whatwins.ingest(self.file(rows, name), store=self.store, **flags, **more)
        return " ".join(result.findings + result.warnings)

    def column(self, name):
        return pa.concat_tables(part.read() for part in Store.open(self.store).parts)[name].to_pylist()

    def holds(self, rows):
        stored = zip(self.column("white"), self.column("black"), strict=True)
        counted = sum(record.games for record in Store.open(self.store).sources)
        return sorted(stored) == sorted(row[:2] for row in rows) and counted == len(rows)


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path)


both = pytest.mark.parametrize("flags", [DATED, UNDATED], ids=["dated", "undated"])


@both
def test_the_same_table_adds_nothing(club, flags):
    club.give(ROWS, flags=flags)
    assert "already has" in club.give(ROWS, flags=flags)
    assert "same rows as" in club.give(ROWS, "copy.csv", flags)
    assert "same rows as" in club.give(sorted(ROWS), "sorted.csv", flags)
    assert "All of that is kept" in club.give(ROWS[:7], flags=flags)
    assert club.holds(ROWS)
    club.give(ROWS, "copy.csv", flags, overlap="add")
    club.give(ROWS, "copy.csv", flags, overlap="add")
    club.give(ROWS, "copy.csv", flags)
    assert club.holds(ROWS + ROWS)


@both
def test_a_corrected_or_grown_table_replaces_its_rows(club, flags):
    club.give(ROWS, flags=flags)
    corrected = reversed_at(ROWS, 5)
    assert "replaced 40 rows of its earlier version, 1 of them corrected" in club.give(corrected, flags=flags)
    assert club.holds(corrected)
    renamed = [("Ada", *corrected[0][1:]), *corrected[1:], *season([30])]
    club.give(renamed, flags=flags)
    assert club.holds(renamed)


def test_one_corrected_score(club):
    club.give(ROWS[:1])
    club.give(reversed_at(ROWS[:1], 0))
    assert club.holds(reversed_at(ROWS[:1], 0))


@both
def test_the_next_export_under_an_old_name_loses_nothing(club, flags):
    months = [season(range(30 * month, 30 * month + 20), month) for month in range(3)]
    club.give(months[0], flags=flags)
    for rows in months[1:]:
        assert "earlier ones are kept" in club.give(rows, flags=flags)
    months[2] = reversed_at(months[2], 3)
    club.give(months[2], flags=flags)
    club.give(months[0], flags=flags)
    assert club.holds([row for rows in months for row in rows])


def test_the_same_fixtures_in_another_year_are_not_taken_for_a_correction(club):
    later = [(loser, winner, day + timedelta(366)) for winner, loser, day in ROWS]
    club.give(ROWS)
    club.give(later)
    assert club.holds(ROWS + later)


def test_an_export_of_the_latest_days_keeps_the_older_ones(club):
    for rows in (ROWS[:24], ROWS[12:], ROWS[:24], ROWS[12:]):
        club.give(rows)
    assert club.holds(ROWS)


@pytest.mark.parametrize(
    ("rows", "name", "flags"),
    [
        (ROWS[:10] + ROWS[11:], "season.csv", DATED),
        (ROWS[20:] + season(range(50, 60), 1), "season.csv", UNDATED),
        ([(loser, winner, day) for winner, loser, day in ROWS], "season.csv", UNDATED),
        ([(*row[:2], row[2] + timedelta(366)) for row in ROWS], "season.csv", DATED),
        (reversed_at(ROWS, 3), "women/season.csv", DATED),
    ],
    ids=["a row gone", "undated window", "undated fixtures", "other dates", "other folder"],
)
def test_what_cannot_be_told_is_refused_with_the_choices(club, rows, name, flags):
    club.give(ROWS, flags=flags)
    with pytest.raises(whatwins.UsageError, match=r"--overlap replace.*--overlap add.*--overlap merge"):
        club.give(rows, name, flags)
    assert club.holds(ROWS)
    shutil.copytree(club.store, club.folder / "before")
    club.give(rows, name, flags, overlap="replace")
    assert club.holds(rows)
    club.store = club.folder / "before"
    club.give(rows, name, flags, overlap="add")
    assert club.holds(ROWS + rows)


@both
def test_tables_that_overlap_are_warned_of_until_that_is_settled(club, flags):
    club.give(ROWS[:30], "a.csv", flags)
    assert "of its 30 rows are there too" in club.give(ROWS[10:], "b.csv", flags)
    assert club.holds(ROWS[:30] + ROWS[10:])
    assert "overlaps" in club.give(ROWS[10:], "b.csv", flags)
    assert any("overlaps" in warning for warning in Store.open(club.store).warnings)
    club.give(ROWS[10:], "b.csv", flags, overlap="merge")
    club.give(ROWS[:30], "a.csv", flags)
    assert club.holds(ROWS)
    assert not any("overlaps" in warning for warning in Store.open(club.store).warnings)


def test_more_flags_replace_a_reading_and_fewer_lose_nothing(club):
    rows = [(*row, place % 4 == 0) for place, row in enumerate(ROWS)]
    assert "--drawn draw" in club.give(rows)
    assert "10 of them corrected" in club.give(rows, "copy.csv", drawn="draw")
    assert not Store.open(club.store).warnings
    assert "more flags" in club.give(rows, "copy.csv", UNDATED, drawn="draw")
    for flags in (DATED, {"winner": "l", "loser": "w"}):
        with pytest.raises(whatwins.UsageError, match="read with other flags"):
            club.give(rows, flags=flags)
    assert club.holds(rows)
    assert club.column("score").count(0.5) == 10
    assert None not in club.column("started_at")


def test_tables_given_together_are_other_contests(club):
    men, women = club.file(ROWS, "men/season.csv"), club.file(reversed_at(ROWS, 1), "women/season.csv")
    whatwins.ingest(men, store=club.store, **DATED)
    whatwins.ingest(men, women, store=club.store, **DATED)
    whatwins.ingest(men, club.file(reversed_at(ROWS, 2), "women/season.csv"), store=club.store, **DATED)
    assert club.holds(ROWS + reversed_at(ROWS, 2))


def test_a_study_says_that_a_copy_was_left_out(club):
    result = whatwins.summary(club.file(ROWS), club.file(ROWS, "copy.csv"), **DATED)
    assert result.games == 40
    assert "same rows as" in " ".join(result.warnings)


def test_a_data_frame_that_has_grown_adds_its_new_rows(club):
    frame = pd.DataFrame(ROWS, columns=["w", "l", "t"])
    for rows in (10, 40):
        whatwins.ingest(frame[:rows], store=club.store, **DATED)
    assert club.holds(ROWS)


def test_lost_rows_are_put_back(club):
    club.give(ROWS)
    Store.open(club.store).parts[0].path.write_bytes(b"")
    club.give(ROWS)
    assert club.holds(ROWS)


@needs_shared
@both
def test_odd_and_even_rows_of_the_baboons_are_all_kept(club, flags):
    frame = pd.read_csv(SHARED / "data/contests/baboons.csv")
    frame = frame.rename(columns={"Winner": "w", "Loser": "l", "Date": "t"})
    assert (
        whatwins.ingest(frame[::2], frame[1::2], store=club.store, **flags).tables["store"].games[0] == 4464
    )


@needs_shared
def test_a_store_of_format_1_knows_its_table(club, monkeypatch):
    shutil.copytree(SHARED / "released/format-1/contests", club.store)
    frame = pd.read_csv(SHARED / "data/contests/baboons.csv", dtype=str)
    flags = {"winner": "Winner", "loser": "Loser", "time": "Date"}
    monkeypatch.chdir(club.folder)
    (club.folder / "data/contests").mkdir(parents=True)
    corrected = frame.assign(Winner=["Ada", *frame.Winner[1:]])
    for table, name in ((frame, "baboons"), (frame, "copy"), (corrected, "baboons"), (corrected, "baboons")):
        table.to_csv(f"data/contests/{name}.csv", index=False)
        whatwins.ingest(f"data/contests/{name}.csv", store=club.store, **flags)
        assert club.holds(list(zip(table.Winner, table.Loser, strict=True)))
