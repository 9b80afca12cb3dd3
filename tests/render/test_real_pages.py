"""On real games, each headline, caption and tree is held to the table beneath it."""

import re
from functools import cache

import pytest

import whatwins
from tests.shared_data import SHARED, needs_shared
from whatwins.render import outline
from whatwins.render.account import account
from whatwins.render.figures import figure_specs
from whatwins.render.layout import lay_out
from whatwins.render.terminal import SCREEN_LINES, print_result
from whatwins.render.view import charts_of, shown_table

pytestmark = [pytest.mark.slow, needs_shared]

ANTICHESS, CARLSEN = "variants/antichess.pgn.zst", "histories/DrNykterstein.pgn.zst"
AS_THE_POST = (("preset", "antichess-post"), ("min_prior_games", 0))
CASES = [(ANTICHESS, ()), (ANTICHESS, AS_THE_POST), ("populations/lichess-2013-01.pgn.zst", ())]
FIGURE = r"([-+]?[\d.,]+) Elo \(95% interval (\S+ to [^)]+)\)"


@cache
def studied(study, file, options=()):
    return getattr(whatwins, study)(SHARED / "data" / file, **dict(options))


def foot(result, chart):
    """The games that a saved figure says it has."""
    subtitle = " ".join(figure_specs(result)[chart]["title"]["subtitle"])
    return int(re.search(r"· ([\d,]+) ", subtitle)[1].replace(",", ""))


def plotted(chart):
    """Its points, which are the last layer's or else the whole chart's."""
    return chart.spec["layer"][-1].get("data", chart.spec["data"])["values"]


@pytest.mark.parametrize(("file", "options"), CASES)
def test_calibration_plots_every_band_with_enough_games_and_counts_them(file, options):
    result = studied("calibration", file, options)
    charts = {chart.name: chart for chart in charts_of(result)}
    for name, table, share in [
        ("draws", "draws", "share"),
        ("draws-by-termination", "draws_by_termination", "share"),
        ("calibration", "bins", "white_score"),
    ]:
        rows = result.tables[table]
        enough = rows["games"] >= 10
        assert [row[share] for row in plotted(charts[name])] == pytest.approx(rows[share][enough], abs=1e-5)
        assert foot(result, name) == rows["games"].sum()
        left_out = f"{rows['games'][~enough].sum():,} of the {rows['games'].sum():,} games"
        assert enough.all() or left_out in charts[name].caption
    draws = result.tables["draws"]
    (answer,) = [one for one in result.answers if "draws" in one.charts]
    assert f"{draws['draws'].sum() / draws['games'].sum():.1%} of {foot(result, 'draws'):,}" in answer.detail
    white = result.tables["effects"].iloc[1]
    value, _ = re.search(FIGURE, result.answers[0].detail).groups()
    assert float(value) == pytest.approx(white["elo"], abs=0.5)


def test_the_draws_of_antichess_rise_from_bands_without_any():
    (chart,) = [one for one in charts_of(studied("calibration", ANTICHESS)) if one.name == "draws"]
    assert [row["middle"] for row in plotted(chart) if row["share"] == 0] == [1450, 1550, 1650, 1750, 2250]
    assert all(row["share_upper"] > 0 for row in plotted(chart))


@pytest.mark.parametrize(("file", "options"), CASES)
def test_a_move_has_one_figure_and_each_chart_of_moves_counts_its_own_games(file, options):
    result = studied("openings", file, options)
    nodes = lay_out(result).sections[0].tree
    first_moves = {node["san"]: node for node in nodes if len(node["line"].split()) == 1}
    detail = result.answers[0].detail
    best = next(first_moves[word] for word in re.findall(r"\w+", detail) if word in first_moves)
    assert re.search(FIGURE, detail).groups() == (best["elo"], best["interval"])

    assert foot(result, "move-values") == result.games == nodes[0]["games"]
    assert foot(result, "moves-by-rating") == result.tables["first_moves"]["games"].sum()
    replies = result.tables["replies"].query("term != 'rating'")
    first = replies["first"].iloc[0]
    assert foot(result, f"replies-to-{first}") == replies["games"][replies["first"] == first].sum()
    if not options:
        played = result.tables["first_moves"].groupby("san")["games"].sum()
        assert played[best["san"]] == best["move_games"] + best["move_draws"]


def test_quick_wins_agree_with_their_tables():
    result = studied("mates", ANTICHESS)
    wins = result.tables["by_length"]["games"].sum()
    assert wins == result.tables["by_rating"]["wins"].sum() == foot(result, "quick-wins-by-length")
    assert f"{wins:,} of {foot(result, 'quick-wins-by-rating'):,}" in result.answers[0].detail


@pytest.mark.usefixtures("few_draws")
def test_a_report_on_a_variant_opens_with_it_and_values_each_berserk_once(capsys):
    report = whatwins.report(SHARED / "data" / ANTICHESS, output=None)
    sections = {section.study: section for section in report.sections}
    print_result(report, "table")
    printed = capsys.readouterr().out
    assert report.title.endswith("Antichess games")
    assert sections["pieces"].answers[0].headline in printed
    assert len(printed.splitlines()) <= SCREEN_LINES
    assert "pieces" in [lead.study.study for lead in outline.leads(report)[:3]]

    for study in ("momentum", "mates"):
        assert (
            re.search(r"Used: ([\d,]+)\.$", account(sections[study]))[1] in sections[study].answers[0].detail
        )
    (tilt,) = [one for one in sections["player"].answers if one.question == "Do I tilt?"]
    assert "Most games are left out" in tilt.warning and len(tilt.warning) < 200

    calibration = sections["calibration"]
    (answer,) = [one for one in calibration.answers if "berserk" in one.tables]
    ((term, elo, _, games),) = shown_table(calibration, "berserk").rows
    assert "opponents" in answer.question and (term, games) == ("opponent_berserk", "570")
    assert float(re.search(FIGURE, answer.detail)[1]) == pytest.approx(float(elo), abs=0.55)


@pytest.mark.usefixtures("few_draws")
def test_a_report_where_no_variant_has_most_games_says_so_first():
    report = whatwins.report(SHARED / "data/variants/eight-variants.pgn.zst", output=None)
    first = outline.leads(report)[0].answer
    groups = outline.by_variant(report)
    assert first.headline == f"{len(groups)} variants; these answers are for Chess960"
    for studies in groups:
        assert f"{outline.variant_name(studies[0])} ({studies[-1].games:,})" in first.detail


def test_carlsens_berserk_costs_what_his_own_page_says():
    """With draws as half a point, as there. Calibration pools his 348 berserks with 30 of his opponents'."""
    pooled = studied("calibration", CARLSEN, (("drawn_games", "half"),)).tables["berserk"].iloc[-1]
    own = studied("player", CARLSEN).tables["clock"].query("kind == 'berserk'").iloc[0]
    assert pooled["elo"] == pytest.approx(own["elo"], abs=own["std_error"])
