"""`--where` on a contest table's own columns, against the same filter in pandas."""

import logging
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_references, needs_shared
from whatwins.api.loading import open_selection
from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.store.manifest import Store
from whatwins.sources.tables.contests import importing
from whatwins.sources.tables.formats import text

FLAGS = {"winner": "winner", "loser": "loser", "time": "date"}
SECRET = 'Says "hush" \\ é'


def made_table(rows=90, start="2020-01-01"):
    random = np.random.default_rng(rows)
    sides = np.array([random.choice(list("abcdefg"), 2, replace=False) for _ in range(rows)])
    return pd.DataFrame(
        {
            "date": pd.date_range(start, periods=rows),
            "winner": sides[:, 0],
            "loser": sides[:, 1],
            "Weight Class": random.choice(["Light", "Heavy", None], rows),
            "tournament": random.choice(["Cup", "League"], rows),
            "crowd": random.choice([9, 10, 200, np.nan], rows),
            "Odds/Evens ~%": random.choice([0.5, 2.25, 11.0], rows),
            "indoor": random.random(rows) < 0.5,
            "signed": pd.Timestamp("2019-12-13") + pd.to_timedelta(random.integers(0, 60, rows), "D"),
            "code": random.choice(["007", "7"], rows),
            "key": random.choice([SECRET, "x"], rows),
        }
    )


TABLE = made_table()
FILTERS = [
    ("\"Weight Class\" = 'Light'", TABLE["Weight Class"] == "Light"),
    ("weight_class IS NULL", TABLE["Weight Class"].isna()),
    ("TOURNAMENT = 'Cup' AND crowd > 9", (TABLE.tournament == "Cup") & (TABLE.crowd > 9)),
    ('"Odds/Evens ~%" < 3', TABLE["Odds/Evens ~%"] < 3),
    ("indoor", TABLE.indoor),
    ("signed >= '2020-01-05' AND year(date) = 2020", TABLE.signed >= "2020-01-05"),
    ("code = '007'", TABLE.code == "007"),
    (f"key = '{SECRET}'", TABLE.key == SECRET),
    ("white = 'a' AND month(started_at) = 1", (TABLE.winner == "a") & (TABLE.date.dt.month == 1)),
]


def days(*sources, **options):
    with open_selection(sources, options, contests=True) as selection:
        return sorted(selection.query("SELECT started_at FROM selected").started_at)


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def as_given(form, folder):
    """A source, and the flags that it needs."""
    if form == "frame":
        return TABLE, FLAGS
    path = folder / f"table.{form}"
    if form == "xlsx":
        TABLE.to_excel(path, index=False)
    elif form == "parquet":
        TABLE.to_parquet(path)
    elif form == "txt":
        TABLE.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="NA")
    else:
        saved(TABLE, path := folder / "table.csv")
    if form == "store":
        whatwins.ingest(path, store=folder / "store", **FLAGS)
        return folder / "store", {}
    if form.startswith("export"):
        whatwins.export(path, output=folder / form, **FLAGS)
        return folder / form, {}
    return path, FLAGS


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", ["csv", "txt", "xlsx", "parquet", "frame", "store", "export.csv", "export.parquet"]
)
def test_it_keeps_the_contests_that_pandas_keeps(tmp_path, form, monkeypatch):
    monkeypatch.setattr(text, "ROWS_PER_RUN", 40)
    source, flags = as_given(form, tmp_path)
    for where, expected in FILTERS:
        assert 0 < expected.sum() < len(TABLE)
        assert days(source, where=where, **flags) == list(TABLE.date[expected]), where


def test_cells_stay_with_their_rows_when_others_are_left_out(tmp_path):
    table = TABLE.assign(loser=TABLE.loser.mask(TABLE.index % 7 == 0))
    kept = table.dropna(subset="loser")[:50]
    found = days(saved(table, tmp_path / "table.csv"), where="indoor", max_games=50, **FLAGS)
    assert found == list(kept.date[kept.indoor])


def test_tables_with_different_columns(tmp_path):
    later = made_table(40, "2021-01-01").drop(columns="crowd").rename(columns={"indoor": "In Door"})
    files = saved(TABLE, tmp_path / "first.csv"), saved(later, tmp_path / "second.csv")
    assert days(*files, where="indoor", **FLAGS) == [*TABLE.date[TABLE.indoor], *later.date[later["In Door"]]]
    with open_selection(files, {"where": "crowd > 9", **FLAGS}, contests=True) as selection:
        assert selection.games == (TABLE.crowd > 9).sum()
        assert "no column crowd in second, so --where takes it as empty for 40" in selection.warnings[-1]


def test_titles_that_differ_only_in_signs_are_told_apart():
    table = TABLE.assign(**{"odds>2": TABLE.indoor, "odds<2": ~TABLE.indoor})
    assert days(table, where='"odds<2"', **FLAGS) == list(TABLE.date[~TABLE.indoor])
    with pytest.raises(UsageError, match='could be any of "odds>2" and "odds<2"'):
        days(table, where="odds2", **FLAGS)


def test_slips_get_help():
    with pytest.raises(UsageError, match=r"contests have no column crowds\. Did you mean crowd"):
        days(TABLE, where="crowds > 3", **FLAGS)
    with pytest.raises(NoAnswerError, match=r"Nothing is left.* has 'Light', 'Heavy'"):
        days(TABLE, where="weight_class = 'light'", **FLAGS)
    with pytest.raises(NoAnswerError, match=r"Nothing is left.* has 'League', 'Cup'"):
        days(TABLE, where="tournament = 'ague'", **FLAGS)


@pytest.mark.parametrize(
    ("where", "is_warned"), [("indoor", False), ("winner < 'd'", True), ("white < 'd'", True)]
)
def test_choosing_by_the_result_is_warned_of(where, is_warned):
    with open_selection([TABLE], {"where": where, **FLAGS}, contests=True) as selection:
        assert any("how the contest went" in warning for warning in selection.warnings) == is_warned


def test_an_edited_file_renews_its_cells_and_adds_no_row(tmp_path):
    path, store = tmp_path / "table.csv", tmp_path / "store"
    whatwins.ingest(saved(TABLE, path), store=store, **FLAGS)
    before = whatwins.sql(store, query="SELECT game_id, contest FROM games ORDER BY ALL")
    edited = TABLE.assign(indoor=~TABLE.indoor, rain=TABLE.crowd > 9)
    whatwins.ingest(saved(edited, path), store=store, **FLAGS)
    assert before.equals(whatwins.sql(store, query="SELECT game_id, contest FROM games ORDER BY ALL"))
    assert days(store, where="indoor AND rain") == list(edited.date[edited.indoor & edited.rain])


def test_another_file_adds_columns_but_changes_cells_only_when_told(tmp_path):
    store, other = tmp_path / "store", TABLE.assign(indoor=~TABLE.indoor, rain=TABLE.crowd > 9)
    whatwins.ingest(saved(TABLE, tmp_path / "first.csv"), store=store, **FLAGS)
    second = whatwins.ingest(saved(other, tmp_path / "second.csv"), store=store, **FLAGS)
    assert "The earlier ones stand" in " ".join(second.findings)
    assert days(store, where="indoor AND rain") == list(TABLE.date[TABLE.indoor & other.rain])
    whatwins.ingest(tmp_path / "second.csv", store=store, overlap="replace", **FLAGS)
    assert days(store, where="indoor") == list(other.date[other.indoor])
    assert Store.open(store).games == len(TABLE)


def test_an_ignored_column_is_in_no_store(tmp_path):
    path, store = saved(TABLE, tmp_path / "table.csv"), tmp_path / "store"
    whatwins.ingest(path, store=store, column="ignore=key", **FLAGS)
    whatwins.export(store, output=tmp_path / "export.csv")
    assert "hush" not in (tmp_path / "export.csv").read_text(encoding="utf-8")
    with pytest.raises(UsageError, match=r"No column key of .* was kept"):
        days(store, where="key = 'x'")
    assert len(days(path, where="key = 'x'", column="ignore=key", **FLAGS)) == (TABLE.key == "x").sum()


def test_the_largest_columns_give_way(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(importing, "_MOST_BYTES_OF_CELLS", 40_000)
    table = TABLE.assign(story="long " * 100, essay=["x" * 60_000] + [None] * (len(TABLE) - 1))
    with caplog.at_level(logging.INFO, "whatwins"):
        whatwins.ingest(table, store=tmp_path / "store", **FLAGS)
    assert "too large to keep for --where: essay, story." in caplog.text
    assert days(tmp_path / "store", where="indoor") == list(TABLE.date[TABLE.indoor])
    with pytest.raises(UsageError, match="No column story"):
        days(tmp_path / "store", where="story IS NULL")


@pytest.mark.slow
def test_a_report_leaves_out_what_lacks_the_column_and_shows_no_cell(tmp_path):
    store = tmp_path / "store"
    whatwins.ingest(TABLE, store=store, **FLAGS)
    whatwins.ingest(write_pgn(tmp_path / "games.pgn", map(pgn_game, range(3))), store=store)
    report = whatwins.report(store, where="len(key) > 1", output=tmp_path / "report.html")
    assert report.games == (TABLE.key == SECRET).sum()
    assert any("games have no column key" in reason for reason in report.skipped)
    assert "hush" not in str(report.to_dict()) + (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@needs_references
@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_an_earlier_format_asks_for_the_table_and_then_has_its_columns(tmp_path, version):
    store = shutil.copytree(SHARED / "released" / f"format-{version}" / "contests", tmp_path / "store")
    table = pd.read_csv(SHARED / "data" / "contests" / "baboons.csv")
    assert len(days(store, where="white = '1'")) == (table.Winner == 1).sum()
    with pytest.raises(UsageError, match="Import that table again"):
        days(store, where="winner < 10")
    whatwins.ingest(saved(table, tmp_path / "baboons.csv"), store=store, **FLAGS)
    assert Store.open(store).games == len(table)
    assert len(days(store, where="winner < 10")) == (table.Winner < 10).sum()


@pytest.mark.slow
@needs_shared
def test_real_football():
    path = SHARED / "data" / "contests" / "football.csv.zst"
    flags = {"sides": "home_team,away_team", "scores": "home_score,away_score", "time": "date"}
    table = pd.read_csv(pa.input_stream(path), parse_dates=["date"]).dropna(subset="home_score")
    expected = table.date[(table.tournament == "FIFA World Cup") & ~table.neutral]
    assert days(path, where=["tournament = 'FIFA World Cup'", "NOT neutral"], **flags) == sorted(expected)
