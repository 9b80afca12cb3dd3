"""What whatwins writes into a folder of games leaves the next study of that folder as it was."""

import json
import shutil

import pytest

import whatwins
from tests.sources.reading import read
from whatwins.render.terminal import as_csv, json_pieces
from whatwins.sources.files.finding import kind_of

CONTESTS = {"sides": "white,black", "outcome": "score"}
ROWS = "white,black,score\nAda,Bo,1\nBo,Cy,0\nCy,Ada,1\nBo,Ada,1\nAda,Cy,1\nCy,Bo,0\n"


@pytest.fixture
def chess(tmp_path):
    whatwins.simulate(tmp_path / "games.pgn", games=200, players=2, shape="histories")
    return tmp_path


@pytest.fixture
def contests(tmp_path):
    (tmp_path / "season.csv").write_text(ROWS)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("where", ["figures", "."])
def test_figures_change_nothing(chess, where):
    before = whatwins.summary(chess)
    before.save_figures(chess / where)
    whatwins.calibration(chess).save_figures(chess / where)
    assert whatwins.summary(chess).to_dict() == before.to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["chess", "contests"])
@pytest.mark.parametrize("where", ["figures", "."])
def test_figures_are_known_in_a_zip_and_among_named_files(source, where, request, tmp_path_factory):
    folder, flags = request.getfixturevalue(source), CONTESTS if source == "contests" else {}
    before = whatwins.summary(folder, **flags)
    figures = before.save_figures(folder / where)
    packed = shutil.make_archive(tmp_path_factory.mktemp("zip") / "all", "zip", folder.parent, folder.name)
    assert whatwins.summary(packed, **flags).games == before.games
    named = whatwins.summary(sorted(folder.glob("[!.]*")), **flags)
    assert named.games == before.games
    assert any("as saved by --figures" in warning for warning in named.warnings)
    with pytest.raises(whatwins.DataError, match="as saved by --figures"):
        whatwins.summary(figures[0], **flags)


@pytest.mark.parametrize(
    ("titles", "flags"),
    [
        ("white,blak,games", {}),
        ("whte,blak,result,games", {}),
        ("white,loser,games", CONTESTS),
        ("home,away,Score,games", CONTESTS),
    ],
)
def test_a_table_with_any_of_the_columns_is_refused(contests, titles, flags):
    (contests / "week2.csv").write_text(f"{titles}\nAda,Bo,1\n")
    with pytest.raises(whatwins.DataError, match=r"week2\.csv needs"):
        whatwins.summary(contests, **flags)


@pytest.mark.slow
def test_a_users_table_is_read_under_a_figures_name(contests):
    whatwins.summary(contests, **CONTESTS).save_figures(contests / "figures")
    assert whatwins.summary(contests, **CONTESTS).games == 6
    (contests / "figures" / "summary-ranking.csv").write_text("white,black,score,games\nDi,Ed,1,3\n")
    assert whatwins.summary(contests, **CONTESTS).games == 7


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "csv.zst", "parquet"])
def test_positions_and_exports_count_no_game_twice(chess, ending):
    whatwins.positions(chess, output=chess / f"a.{ending}")
    whatwins.export(chess, output=chess / f"b.{ending}")
    after = whatwins.summary(chess)
    assert after.funnel[0].games == 200
    assert f"Passed over in {chess}, as results of whatwins: a.{ending}." in after.warnings


@pytest.mark.slow
def test_an_export_of_contests_is_read_only_away_from_their_tables(contests):
    whatwins.export(contests, output=contests / "whole.csv", **CONTESTS)
    beside = whatwins.summary(contests, **CONTESTS)
    assert beside.games == 6
    assert f"Passed over in {contests}, as results of whatwins: whole.csv." in beside.warnings
    (contests / "season.csv").unlink()
    assert whatwins.summary(contests).games == 6


@pytest.mark.slow
@pytest.mark.parametrize("source", ["chess", "contests"])
def test_printed_results_are_passed_over(source, request):
    folder, flags = request.getfixturevalue(source), CONTESTS if source == "contests" else {}
    before = whatwins.summary(folder, **flags)
    (folder / "result.json").write_text(json.dumps(before.to_dict(), indent=2), encoding="utf-16")
    (folder / "printed.json").write_text("".join(json_pieces(before)), encoding="utf-8")
    (folder / "being-written.csv").touch()
    for name, table in before.tables.items():
        (folder / f"{name}.csv").write_text(as_csv(table), encoding="utf-8")
    assert [kind_of(path) for path in folder.glob("*.json")] == ["result", "result"]
    assert whatwins.summary(folder, **flags).funnel == before.funnel


@pytest.mark.slow
def test_every_table_of_a_report_could_be_told_from_games(chess):
    files = whatwins.report(chess, output=chess / "report.html").save_figures(chess / "figures")
    assert [file.name for file in files if file.suffix == ".csv" and kind_of(file) == "other"] == []


def test_a_users_table_without_the_columns_is_refused_or_named(contests):
    (contests / "spring.csv").write_text("home,away,score\nAda,Bo,1\n")
    for flags in ({}, CONTESTS):
        with pytest.raises(whatwins.DataError, match=r"spring\.csv needs"):
            whatwins.summary(contests, **flags)
    (contests / "spring.csv").write_text("home,away,games\nAda,Bo,1\n")
    assert any("spring.csv needs" in warning for warning in read(contests).warnings)
    assert any("spring.csv needs" in warning for warning in whatwins.summary(contests, **CONTESTS).warnings)
    with pytest.raises(whatwins.DataError, match=r"spring\.csv needs"):
        whatwins.summary(contests / "spring.csv", **CONTESTS)


@pytest.mark.parametrize("flags", [{}, CONTESTS])
def test_where_every_table_is_passed_over_the_error_says_why(tmp_path, flags):
    for name in ("spring.csv", "summer.csv"):
        (tmp_path / name).write_text("home,away,games\nAda,Bo,1\n")
    with pytest.raises(whatwins.DataError, match=r"spring\.csv needs"):
        whatwins.summary(tmp_path, **flags)
