"""Saved figures, and charts as Altair objects."""

from dataclasses import replace
from xml.etree import ElementTree

import altair
import pytest

import whatwins


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    games = tmp_path_factory.mktemp("figures") / "club.pgn"
    whatwins.simulate(games, games=300, players=2, shape="histories", variant="atomic")
    return whatwins.summary(games)


def words_in(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


@pytest.mark.slow
def test_figures_and_tables_as_files(summary, tmp_path):
    for figure_format, start in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        files = summary.save_figures(tmp_path, figure_format)
        assert (tmp_path / f"summary-ratings.{figure_format}").read_bytes().startswith(start)
    assert {path.name for path in files if path.suffix == ".csv"} == {
        f"summary-{name}.csv" for name in summary.tables
    }


@pytest.mark.slow
def test_a_saved_figure_stands_alone(summary, tmp_path):
    warnings = ["Variants are never pooled, so this is atomic.", "Half of the games are missing."]
    origin = summary.origin._replace(variant_warning=warnings[0])
    files = replace(summary, warnings=warnings, origin=origin).save_figures(tmp_path)
    pictures = [path for path in files if path.suffix == ".svg"]
    assert len(pictures) > 2
    for picture in pictures:
        assert "Atomic · 300 simulated games · Source: club.pgn" in words_in(picture)
        assert "Warning: Half of the games are missing." in words_in(picture)


@pytest.mark.slow
def test_the_choice_of_a_variant_is_no_warning_on_a_figure(tmp_path):
    for variant, games in (("atomic", 60), ("horde", 30)):
        whatwins.simulate(tmp_path / f"{variant}.pgn", games=games, players=4, variant=variant)
    result = whatwins.summary(tmp_path)
    assert any("never pooled" in warning for warning in result.warnings)
    assert "never pooled" not in " ".join(result.charts()["endings"].to_dict()["title"]["subtitle"])


@pytest.mark.slow
@pytest.mark.parametrize("odd", ["\x01", "\x1b", "\x7f", "\ufffe", "\uffff"])
def test_a_control_character_in_a_name_is_drawn_as_a_sign(odd, tmp_path):
    table = tmp_path / "contests.csv"
    table.write_text("w,l\n" + f"Al{odd}pha,Beta\nBeta,Gamma\nGamma,Al{odd}pha\n" * 5, encoding="utf-8")
    files = whatwins.summary(table, winner="w", loser="l").save_figures(tmp_path / "figures")
    drawn = " ".join(words_in(path) for path in files if path.suffix == ".svg")
    assert "pha" in drawn
    assert odd not in drawn


def test_charts_are_altair_objects_to_restyle(summary):
    chart = summary.charts()["ratings"]
    assert isinstance(chart, altair.LayerChart)
    spec = chart.properties(width=300).configure_axis(grid=False).to_dict()
    assert (spec["width"], spec["config"]["axis"]) == (300, {"grid": False})
    assert "simulated" in " ".join(spec["title"]["text"])
