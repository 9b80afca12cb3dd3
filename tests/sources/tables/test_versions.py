"""A contest table that comes again: the same, corrected, grown, or another under an old name."""

import shutil
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import whatwins
from tests.shared_data import SHARED, needs_references, needs_shared
from whatwins.api.loading import open_selection
from whatwins.games.store.manifest import Store

UNDATED = {"winner": "w", "loser": "l"}
DATED = {**UNDATED, "time": "t"}
BABOONS = {"winner": "Winner", "loser": "Loser", "time": "Date"}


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
        return sorted(stored) == sorted(row[:2] for row in rows)

    def files(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    def lose_everything(self):
        for part in Store.open(self.store).parts:
            part.path.unlink()

    def is_missing_rows(self):
        return any("lost" in warning for warning in Store.open(self.store).warnings)


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path)


both = pytest.mark.parametrize("flags", [DATED, UNDATED], ids=["dated", "undated"])


def renamed(rows):
    return [(f"{winner} Vale", f"{loser} Vale", day) for winner, loser, day in rows]


def in_year(year, rows):
    return [(winner, loser, day.replace(year=year)) for winner, loser, day in rows]


@pytest.mark.slow
@both
def test_the_same_table_adds_nothing(club, flags):
    club.give(ROWS, flags=flags)
    assert "already has" in club.give(ROWS, flags=flags)
    assert "40 rows in common with" in club.give(ROWS, "copy.csv", flags)
    assert "adds nothing" in club.give(sorted(ROWS), "sorted.csv", flags)
    assert "no row was dropped" in club.give(ROWS[:7], flags=flags)
    assert club.holds(ROWS)
    club.give(ROWS, "copy.csv", flags, overlap="add")
    club.give(ROWS, "copy.csv", flags, overlap="add")
    club.give(ROWS, "copy.csv", flags)
    assert club.holds(ROWS + ROWS)


@pytest.mark.slow
@both
@pytest.mark.parametrize("name", ["season.csv", "other.csv"])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_tables_that_agree_count_their_shared_rows_once(club, flags, name, step):
    club.give(ROWS[:15][::step], flags=flags)
    ids = set(club.column("game_id"))
    assert "15 rows in common" in club.give(ROWS[:25][::step], name, flags)
    assert "count once. It adds 15." in club.give(ROWS[17:][::step], name, flags)
    club.give(ROWS[:25][::step], name, flags)
    assert club.holds(ROWS)
    assert ids < set(club.column("game_id"))


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(10, 20), slice(10, 40), slice(0, 40)], ids=["within", "on", "around"])
def test_rows_that_were_counted_once_can_be_added_after_all(club, rows):
    club.give(ROWS[5:30])
    club.give(ROWS[rows], "reserves.csv")
    for overlap in ("add", "add", None):
        club.give(ROWS[rows], "reserves.csv", overlap=overlap)
        club.give(ROWS[5:30], overlap=overlap)
        assert club.holds(ROWS[5:30] + ROWS[rows])


def test_a_file_may_grow_by_a_late_result(club):
    club.give(ROWS)
    club.give([*ROWS, ("Ada", "Bo", ROWS[9][2])])
    assert club.holds([*ROWS, ("Ada", "Bo")])


def test_tables_of_other_times_are_added_whatever_their_name_and_flags(club):
    later = in_year(2025, [(loser, winner, day) for winner, loser, day in ROWS])
    club.give(ROWS)
    assert "earlier ones are kept" in club.give(later, overlap="replace")
    club.give([(*row, False) for row in in_year(2023, ROWS)], "2023.csv", drawn="draw")
    assert club.holds(ROWS + later + ROWS)


@both
def test_tables_of_other_contests_are_added(club, flags):
    women = renamed(season(range(20), 1))
    club.give(ROWS, "men/season.csv", flags)
    assert "common" not in club.give(women, "women/season.csv", flags)
    assert club.holds(ROWS + women)


def test_a_lone_likeness_among_hundreds_of_rows_is_chance_but_is_told(club):
    league = season(range(100))
    cup = [*renamed(season(range(100), 1)), league[77]]
    club.give(league)
    assert "though they have 1 row alike" in club.give(cup, "cup.csv")
    assert club.holds(league + cup)


DOUBTFUL = {
    "a result": (reversed_at(ROWS, 5), "v2.csv"),
    "a result and more rows": ([*reversed_at(ROWS, 5), *season([30])], "v2.csv"),
    "a name": ([("Ada", *ROWS[0][1:]), *ROWS[1:]], "v2.csv"),
    "a row gone": (ROWS[:10] + ROWS[11:], "v2.csv"),
    "every name": (renamed(ROWS), "v2.csv"),
    "every result": ([(loser, winner, day) for winner, loser, day in ROWS], "v2.csv"),
    "everything": (renamed(season(range(20), 1)), "season.csv"),
}
DOUBTFUL_DATES = {
    "every year": (in_year(2025, ROWS), "season.csv"),
    "every day": ([(*row[:2], row[2] + timedelta(1)) for row in ROWS], "v2.csv"),
    "every name, newest first": (renamed(ROWS[::-1]), "v2.csv"),
    "the first row's year": ([*in_year(2025, ROWS[:1]), *ROWS[1:]], "v2.csv"),
    "the last row's year": ([*ROWS[:-1], *in_year(2023, ROWS[-1:])], "v2.csv"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "name", "flags"),
    [pytest.param(*case, DATED, id=name) for name, case in (DOUBTFUL | DOUBTFUL_DATES).items()]
    + [pytest.param(*case, UNDATED, id=f"{name}, undated") for name, case in DOUBTFUL.items()],
)
def test_what_may_be_a_correction_is_refused_with_the_choices(club, rows, name, flags):
    club.give(ROWS, flags=flags)
    files = club.files()
    choices = r"For example.*--overlap replace.*--overlap add.*--overlap merge"
    with pytest.raises(whatwins.UsageError, match=choices):
        club.give(rows, name, flags)
    assert club.files() == files
    counts = [Counter(row[: len(flags)] for row in table) for table in (rows, ROWS)]
    either = list((counts[0] - counts[1]).elements())
    for overlap, expected in {"replace": rows, "add": ROWS + rows, "merge": ROWS + either}.items():
        club.store = shutil.copytree(club.folder / "store", club.folder / overlap)
        for _ in range(2):
            club.give(rows, name, flags, overlap=overlap)
            assert club.holds(expected), overlap


def test_a_refusal_gives_the_counts_and_an_example(club):
    club.give([("Ada", "Bo", "2024-01-01"), ("Bo", "Cy", "2024-01-02"), ("Cy", "Ada", "2024-01-03")])
    with pytest.raises(whatwins.UsageError) as refusal:
        club.give([("Cy", "Bo", "2024-01-02"), ("Cy", "Ada", "2024-01-03"), ("Bo", "Cy", "2024-01-04")])
    assert (
        "In the time that both cover, it has 2 rows and the other has 2, of which 1 is the same. For "
        'example, it has "Cy beat Bo on 2024-01-02" (contest 1) where the other has "Bo beat Cy on '
        '2024-01-02" (contest 2).'
    ) in str(refusal.value)


def test_a_changed_covariate_is_a_correction(club):
    frame = pd.DataFrame(ROWS, columns=["w", "l", "t"]).assign(a=1.0, b=2.0)
    whatwins.ingest(frame, store=club.store, covariate="a,b", **DATED)
    frame.loc[3, "a"] = 7
    with pytest.raises(whatwins.UsageError, match=r"39 are the same.*\[7.0, 2.0\].*\[1.0, 2.0\]"):
        whatwins.ingest(frame, store=club.store, covariate="a,b", **DATED)
    whatwins.ingest(frame, store=club.store, covariate="a,b", overlap="replace", **DATED)
    assert sum("[7.0, 2.0]" in details for details in club.column("contest")) == 1
    assert club.holds(ROWS)


@pytest.mark.slow
def test_one_rule_serves_for_frames_stores_exports_and_sources_given_together(club):
    def forms(rows, name):
        file, store = club.file(rows, f"{name}.csv"), club.folder / name
        whatwins.ingest(file, store=store, **DATED)
        whatwins.export(store, output=club.folder / f"{name}.parquet")
        return file, pd.read_csv(file), store, club.folder / f"{name}.parquet"

    def count(number, *sources, **options):
        result = whatwins.ingest(*sources, store=club.folder / str(number), **options)
        return result.tables["store"].games[0]

    versions = forms(ROWS[:30], "first"), forms(ROWS[10:], "later"), forms(reversed_at(ROWS, 20), "corrected")
    for number, (first, later, corrected) in enumerate(zip(*versions, strict=True)):
        flags = DATED if number < 2 else {}
        assert count(number, first, later, **flags) == 40
        with pytest.raises(whatwins.UsageError, match="--overlap"):
            count(f"{number} refused", first, corrected, **flags)
        assert count(f"{number} refused", first, corrected, overlap="replace", **flags) == 40


def test_replace_spares_the_tables_that_are_not_meant(club):
    others = [(loser, winner, day) for winner, loser, day in ROWS[20:]]
    club.give(ROWS[:22], "january.csv")
    club.give(ROWS[20:], "february.csv")
    club.give(others, "reserves.csv", overlap="add")
    corrected = reversed_at(ROWS, 21)
    assert "1 row changed, 0 dropped" in club.give(corrected[20:], "february.csv", overlap="replace")
    assert club.holds(corrected + others)


def test_a_corrected_week_replaces_that_week_of_a_season_and_the_reverse(club):
    corrected = reversed_at(ROWS, 12)
    club.give(ROWS)
    club.give(corrected[10:16], "week.csv", overlap="replace")
    assert club.holds(corrected)
    club.store = club.folder / "by weeks"
    for start in range(0, 40, 10):
        club.give(ROWS[start : start + 10], f"week{start}.csv")
    club.give(corrected, overlap="replace")
    assert club.holds(corrected)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_a_correction_that_begins_and_ends_in_the_middle_of_a_day_spares_the_rest_of_it(club, step):
    corrected = [*ROWS[:11], ("Ada", *ROWS[11][1:]), *ROWS[12:]]
    club.give(ROWS[::step])
    assert "1 row changed, 0 dropped" in club.give(corrected[11:17][::step], "week.csv", overlap="replace")
    assert club.holds(corrected)


@both
@pytest.mark.parametrize("name", ["season.csv", "later.csv"])
def test_a_correction_that_runs_on_from_a_table_spares_its_start(club, flags, name):
    corrected = reversed_at(ROWS, 20)
    club.give(ROWS[:36], flags=flags)
    club.give(corrected[4:], name, flags, overlap="replace")
    assert club.holds(corrected)


@pytest.mark.parametrize("first_rows", [30, 36, 40])
def test_a_correction_of_a_table_that_lies_within_another_spares_the_other(club, first_rows):
    corrected = reversed_at(ROWS, 20)
    club.give(ROWS[:first_rows])
    club.give(ROWS[:36], "part.csv")
    club.give(ROWS)
    club.give(corrected[:36], "part.csv", overlap="replace")
    assert club.holds(corrected)


def test_a_list_of_corrections_drops_nothing(club):
    corrected = reversed_at(reversed_at(ROWS, 3), 30)
    club.give(ROWS)
    with pytest.raises(whatwins.UsageError, match="would change 2 stored rows and drop 0"):
        club.give([corrected[3], corrected[30]], "fixes.csv")
    club.give([corrected[3], corrected[30]], "fixes.csv", overlap="replace")
    club.give(ROWS)
    assert club.holds(corrected)


def test_a_refusal_says_what_replace_would_drop(club):
    club.give(ROWS)
    with pytest.raises(whatwins.UsageError, match="would change 1 stored row and drop 34"):
        club.give(reversed_at(ROWS, 12)[10:16])


def test_the_start_of_a_table_replaces_nothing_beyond_it(club):
    club.give(ROWS)
    club.give(ROWS, max_games=5, overlap="replace")
    club.give(ROWS[:31], "january.csv", overlap="replace")
    assert club.holds(ROWS)


def test_replace_acts_among_tables_given_together(club):
    files = club.file(ROWS, "v1.csv"), club.file(renamed(ROWS), "v2.csv")
    for _ in range(2):
        whatwins.ingest(*files, store=club.store, overlap="replace", **DATED)
        assert club.holds(renamed(ROWS))


@pytest.mark.parametrize("overlap", [None, "replace"])
def test_one_row_alike_in_a_morning_and_an_evening_is_chance_unless_the_user_says_otherwise(club, overlap):
    morning, evening = (
        [("Ada", "Bo", "2024-01-01"), (winner, "Cy", "2024-01-01")] for winner in ("Ada", "Bo")
    )
    club.give(morning, "morning.csv")
    assert "replace" in club.give(evening, "evening.csv", overlap=overlap)
    assert club.holds(evening if overlap else morning + evening)


def test_replace_says_when_it_finds_nothing(club):
    club.give(ROWS)
    assert "replaces nothing" in club.give(season(range(30, 40), 1), "later.csv", overlap="replace")


def test_a_mended_year_is_no_later_export(club):
    club.give([*in_year(2014, ROWS[15:16]), *ROWS[:15], *ROWS[16:30]])
    club.give(ROWS, overlap="replace")
    assert club.holds(ROWS)


def test_a_file_that_is_corrected_to_equal_another_is_still_a_correction(club):
    club.give(ROWS, "first.csv")
    club.give(reversed_at(ROWS, 3), overlap="add")
    with pytest.raises(whatwins.UsageError, match="--overlap"):
        club.give(ROWS)
    club.give(ROWS, overlap="replace")
    assert club.holds(ROWS + ROWS)


def test_add_for_one_refusal_doubles_no_other_table_of_a_folder(club):
    returns = [(loser, winner, day) for winner, loser, day in ROWS[30:]]
    for name, rows in {"a": ROWS[:25], "b": ROWS[15:], "copy": ROWS[:25], "returns": returns}.items():
        club.file(rows, f"all/{name}.csv")
    for overlap in ("add", "add", None):
        whatwins.ingest(club.folder / "all", store=club.store, overlap=overlap, **DATED)
        assert club.holds(ROWS + returns)


@pytest.mark.parametrize(("overlap", "rows"), [("add", ROWS), ("merge", reversed_at(ROWS, 3))])
def test_a_repair_keeps_to_what_was_chosen(club, overlap, rows):
    club.give(ROWS)
    club.give(rows, "other.csv", overlap=overlap)
    expected = list(zip(club.column("white"), club.column("black"), strict=True))
    club.lose_everything()
    club.give(ROWS)
    assert club.is_missing_rows()
    club.give(rows, "other.csv")
    assert club.holds(expected) and not club.is_missing_rows()


@both
def test_the_same_results_in_another_order_make_good_no_loss(club, flags):
    other = [(*row[:2], day) for row, (_, _, day) in zip(ROWS[:4][::-1], ROWS, strict=False)] + ROWS[20:]
    club.give(ROWS[:4], "first.csv", flags)
    club.give(other, "second.csv", flags, overlap="add")
    club.lose_everything()
    club.give(other, "second.csv", flags)
    assert club.is_missing_rows()


def test_replace_drops_rows_that_were_cut_from_the_end(club):
    club.give(ROWS)
    club.give(ROWS[:37], overlap="replace")
    assert club.holds(ROWS[:37])


def test_a_choice_is_not_asked_for_again(club):
    returns = [(loser, winner, day) for winner, loser, day in ROWS]
    club.give(ROWS[:30])
    club.give(returns[:30], "returns.csv", overlap="add")
    club.give(returns, "returns.csv")
    copy = shutil.copytree(club.store, club.folder / "copy")
    whatwins.ingest(copy, store=club.store)
    assert club.holds(ROWS[:30] + returns)


def test_more_flags_add_to_the_rows_and_fewer_lose_nothing(club):
    rows = [(*row, place % 4 == 0) for place, row in enumerate(ROWS)]
    assert "--drawn draw" in club.give(rows, flags=UNDATED)
    assert "what its flags add" in club.give(rows, "copy.csv", drawn="draw")
    for flags in (DATED, UNDATED):
        club.give(rows, flags=flags)
    with pytest.raises(whatwins.UsageError, match="--overlap"):
        club.give(rows, flags={"winner": "l", "loser": "w"})
    assert not Store.open(club.store).warnings
    assert club.holds(rows)
    assert club.column("score").count(0.5) == 10
    assert None not in club.column("started_at")


@pytest.mark.slow
def test_flags_that_are_given_one_at_a_time_add_up(club):
    frame = pd.DataFrame(ROWS, columns=["a", "b", "t"]).assign(x=1, y=0, n=[True, False] * 20, at="12:30")
    flags = {"sides": "a,b", "scores": "x,y", "time": "t"}
    more = [{"home": "a"}, {"ratings": "x,y"}, {"home": "a", "neutral": "n"}, {"time": "t,at"}]
    for added in [{}, *more, {}]:
        whatwins.ingest(frame, store=club.store, **flags | added)
    query = "SELECT * FROM games ORDER BY (contest->>'row')::INT"
    at_once = whatwins.sql(frame, query, **flags | more[1] | more[2] | more[3])
    assert whatwins.sql(club.store, query).drop(columns="game_id").equals(at_once.drop(columns="game_id"))


def test_a_study_says_that_a_copy_was_left_out(club):
    result = whatwins.summary(club.file(ROWS), club.file(ROWS, "copy.csv"), **DATED)
    assert result.games == 40
    assert "40 rows in common" in " ".join(result.warnings)


@pytest.mark.parametrize("name", ["week{}.csv", "week{}/results.csv"])
def test_week_10_is_played_after_week_2(club, name):
    files = [club.file([(f"w{week}", "Bo", "")], name.format(week)) for week in (10, 2, 1)]
    with open_selection(files, UNDATED, contests=True) as selection:
        assert list(selection.query("SELECT white FROM selected ORDER BY position").white) == [
            "w1",
            "w2",
            "w10",
        ]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["folder", "file by file", "zip", "export"])
def test_seasons_in_folders_are_played_one_after_the_other(club, way):
    names = [f"season{year}/week{week}" for year in (9, 10) for week in (2, 10)]
    (club.folder / "all").mkdir()
    files = [club.file([(name, "Bo", "")], f"all/{name}.csv") for name in names]
    archive = shutil.make_archive(club.folder / "all", "zip", club.folder / "all")
    for source in {"file by file": files[::-1], "zip": [archive]}.get(way, [club.folder / "all"]):
        whatwins.ingest(source, store=club.store, **UNDATED)
    whatwins.export(club.store, output=club.folder / "export.csv")
    with open_selection(
        [club.folder / "export.csv" if way == "export" else club.store], {}, contests=True
    ) as selection:
        assert list(selection.query("SELECT white FROM selected ORDER BY position").white) == names


@both
def test_a_loss_is_remembered_until_it_is_made_good(club, flags):
    later = season(range(40, 60), 1)
    club.give(ROWS, flags=flags)
    club.give(later, flags=flags, overlap="add")
    club.lose_everything()
    with pytest.raises(whatwins.DataError, match="is missing"):
        club.give(renamed(ROWS), "unrelated.csv", flags)
    club.give(later, flags=flags)
    assert club.holds(later) and club.is_missing_rows()
    club.store, damaged = club.folder / "merged", club.store
    whatwins.ingest(damaged, store=club.store)
    assert club.is_missing_rows()
    club.give([*ROWS, *season([25])], "grown.csv", flags)
    assert club.holds([*ROWS, *season([25]), *later]) and not club.is_missing_rows()


def test_a_loss_can_be_made_good_in_pieces(club):
    club.give(ROWS)
    club.lose_everything()
    club.give(ROWS[:20], "old/season.csv")
    assert club.is_missing_rows()
    club.give(ROWS[20:], "rest.csv")
    assert club.holds(ROWS) and not club.is_missing_rows()


def test_only_the_user_can_say_that_a_table_corrects_a_lost_one(club):
    club.give(ROWS)
    club.lose_everything()
    files = club.files()
    with pytest.raises(whatwins.UsageError, match=r"40 rows, which were lost.*--overlap"):
        club.give(reversed_at(ROWS, 3))
    assert club.files() == files
    club.give(reversed_at(ROWS, 3), overlap="replace")
    assert club.holds(reversed_at(ROWS, 3)) and not club.is_missing_rows()


@pytest.mark.slow
@needs_shared
@both
def test_real_tables_of_different_contests_are_all_kept(club, flags):
    query = "SELECT white AS w, black AS l, started_at AS t FROM games ORDER BY (contest->>'row')::INT"
    one, other = (
        whatwins.sql(SHARED / "data/contests" / name, query, **BABOONS)
        for name in ("baboons.csv", "baboons-group-1.csv.zst")
    )
    years = [rows for _, rows in one.groupby(one.t.dt.year)]
    whatwins.ingest(one, other, store=club.store, **flags)
    whatwins.ingest(*years, store=club.folder / "years", **flags)
    assert (Store.open(club.store).games, Store.open(club.folder / "years").games) == (4464 + 4118, 4464)


@pytest.mark.slow
@needs_references
@pytest.mark.parametrize("version", [1, 2])
def test_a_released_store_knows_its_table(club, version):
    shutil.copytree(SHARED / f"released/format-{version}/contests", club.store)
    ids = set(club.column("game_id"))
    frame = pd.read_csv(SHARED / "data/contests/baboons.csv")
    rows = list(zip(frame.Winner.map(str), frame.Loser.map(str), frame.Date, strict=True))
    grown = [*rows, ("Ada", "Bo", "2010-01-01")]
    for table in (rows, grown):
        club.give(table)
        assert club.holds(table) and ids <= set(club.column("game_id"))
    with pytest.raises(whatwins.UsageError, match="--overlap"):
        club.give(reversed_at(grown, 9))
    club.give(reversed_at(grown, 9), overlap="replace")
    assert club.holds(reversed_at(grown, 9))


@needs_references
@pytest.mark.parametrize("version", [1, 2])
def test_a_released_store_is_repaired(club, version):
    shutil.copytree(SHARED / f"released/format-{version}/contests", club.store)
    club.lose_everything()
    whatwins.ingest(SHARED / "data/contests/baboons.csv", store=club.store, **BABOONS)
    assert Store.open(club.store).games == 4464 and not club.is_missing_rows()


def test_rounds_and_times_of_day_are_stored_as_the_integers_that_ids_were_made_from():
    table = pd.DataFrame({"w": ["a"], "l": ["b"], "round": ["Round 1"], "at": ["00:01"]})
    stored = whatwins.sql(table, query="SELECT contest FROM games", **UNDATED, time="round,at")
    assert stored["contest"][0].endswith('"order": 1, "ties": [60000]}')
