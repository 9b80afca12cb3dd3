"""Saved figures, and charts as Altair objects."""

import logging
import re
import struct
from dataclasses import replace
from xml.etree import ElementTree

import altair
import pytest
from typer.testing import CliRunner

import whatwins
from tests.made_games import pgn_game, write_pgn
from whatwins.cli.app import make_app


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


def lines_in(svg):
    return [text for text in ElementTree.parse(svg).getroot().itertext() if text.strip()]


@pytest.mark.slow
def test_a_figure_has_the_size_asked_for(summary, tmp_path):
    def saved(figure_format, size):
        (path,) = summary.save_figures(tmp_path, figure_format, chart="endings", figure_size=size)
        return path

    root = ElementTree.parse(saved("svg", "85 x 60 mm")).getroot()
    width, height = map(float, root.get("viewBox").split()[2:])
    assert (root.get("width"), root.get("height"), width / height) == (
        "85mm",
        "60mm",
        pytest.approx(85 / 60, 1e-4),
    )
    assert struct.unpack(">II", saved("png", "1201x777px").read_bytes()[16:24]) == (1201, 777)
    assert struct.unpack(">I", saved("png", "8.5cm").read_bytes()[16:20]) == (round(8.5 / 2.54 * 300),)
    assert re.search(rb"MediaBox ?\[0 0 252 180\]", saved("pdf", "3.5x2.5in").read_bytes())


@pytest.mark.slow
def test_a_title_and_a_caption_can_be_set_or_left_off(summary, tmp_path, caplog):
    def lines(**options):
        return lines_in(*summary.save_figures(tmp_path, chart="summary-endings", **options))

    caplog.set_level(logging.INFO, "whatwins")
    caption = "A caption of my own, which is much too long to stand on one line of a narrow column of print."
    bare = lines(figure_title="", figure_caption="")
    assert "club.pgn" in caplog.text
    assert "club.pgn" not in " ".join(bare)
    assert lines(figure_title="Mine", figure_caption=caption) == [*bare, "Mine", caption]
    narrow = lines(figure_title="", figure_caption=caption, figure_size="85mm")
    assert " ".join(narrow[-2:]) == caption


@pytest.mark.slow
def test_a_figure_that_is_too_small_for_its_text_says_so(summary, tmp_path, caplog):
    summary.save_figures(tmp_path, chart="endings", figure_size="85mm")
    assert not caplog.text
    summary.save_figures(tmp_path, chart="endings", figure_size="30x26mm")
    assert "shrank" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"figure_title": "Mine"}, "Choose it with --chart: .*endings"),
        ({"chart": "ending"}, "Did you mean .?endings"),
        *(({"figure_size": size}, "such as 85mm") for size in ("85", "3inx50mm", "wide", 85)),
        *(({"figure_size": size}, "from 1 to 50 inches") for size in ("85cmx0cm", "9mm", "85in")),
    ],
)
def test_wrong_options_are_refused_and_write_nothing(summary, tmp_path, options, message):
    with pytest.raises(whatwins.UsageError, match=message):
        summary.save_figures(tmp_path / "figures", **options)
    assert not (tmp_path / "figures").exists()


@pytest.mark.slow
def test_the_flags_of_a_figure(tmp_path):
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(0)])
    words = ["summary", str(games), "--chart", "endings", "--figure-title", "", "--figure-size", "4in"]
    with pytest.raises(whatwins.UsageError, match="need --figures DIR"):
        CliRunner().invoke(make_app(), words, catch_exceptions=False)
    CliRunner().invoke(make_app(), [*words, "--figures", str(tmp_path / "saved")], catch_exceptions=False)
    (saved,) = (tmp_path / "saved").glob("summary-*")
    assert ElementTree.parse(saved).getroot().get("width") == "4in"
    assert "How the games end" not in words_in(saved)
