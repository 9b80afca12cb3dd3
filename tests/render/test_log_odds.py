"""`calibration --log-odds`."""

import math

import pandas as pd
import pytest
from scipy.special import logit

import whatwins
from tests.simulated_leagues import LeagueWorld, simulate_league
from whatwins.render.log_odds import log_odds_points
from whatwins.render.view import Column, charts_of, estimate, notes_of
from whatwins.stats.estimate import Estimate

SHARE = estimate("share", "Won", ".0%", "share_", reference=None)


def shares(wins):
    table = pd.DataFrame({"x": range(len(wins)), "wins": wins, "games": 20})
    return table.assign(**Estimate.wilson(table["wins"], table["games"]).named("share"))


def layers(spec, rows=None):
    """Each mark with its channels and its rows."""
    rows = spec.get("data", {}).get("values", rows)
    if "mark" in spec:
        yield spec["mark"], spec["encoding"], rows
    for layer in spec.get("layer", []):
        yield from layers(layer, rows)


def heights(spec, kind):
    return [
        row[channels["y"]["field"]]
        for mark, channels, rows in layers(spec)
        if mark["type"] == kind
        for row in rows
    ]


def test_shares_of_none_and_all_are_triangles_on_the_finite_ends_of_their_intervals():
    table = shares([0, 5, 20])
    spec = log_odds_points(table, Column("x"), SHARE)
    assert heights(spec, "circle") == pytest.approx([math.log(5 / 15)], abs=1e-4)
    ends = logit([table["share_lower"][1], table["share_upper"][0], table["share_lower"][2]])
    assert heights(spec, "rule") == pytest.approx(ends, abs=1e-4)
    triangles = {mark["shape"]: rows[0]["x"] for mark, _, rows in layers(spec) if "shape" in mark}
    assert triangles == {"triangle-down": 0, "triangle-up": 2}
    assert "0% or 100%" in notes_of(spec)[0]
    assert not notes_of(log_odds_points(shares([5]), Column("x"), SHARE))


def test_a_group_that_has_only_triangles_keeps_a_colour_of_its_own():
    spec = log_odds_points(shares([5, 0]).assign(by=["a", "b"]), Column("x"), SHARE, colour=Column("by"))
    for _, channels, _ in layers(spec):
        assert channels["color"]["scale"]["domain"] == ["a", "b"]


def test_the_charts_of_chess_hold_the_tables_log_odds(tmp_path):
    whatwins.simulate(output=tmp_path / "games.pgn", games=1000)
    result = whatwins.calibration(tmp_path / "games.pgn", log_odds=True)
    charts = {chart.name: chart.spec for chart in charts_of(result)}
    bins, draws = (result.tables[name].query("games >= 10") for name in ("bins", "draws"))
    assert sorted(heights(charts["calibration"], "line")) == pytest.approx(
        sorted([*bins["nominal"], *bins["fitted"]]), abs=1e-4
    )
    dots = heights(charts["calibration"]["layer"][-1], "circle")
    assert dots == pytest.approx(list(bins["log_odds"].dropna()), abs=1e-4)
    assert heights(charts["draws"], "circle") == pytest.approx(list(draws["log_odds"].dropna()), abs=1e-4)
    titles = {channels["y"].get("title") for _, channels, _ in layers(charts["calibration"])}
    assert titles - {None} == {"White's score (log odds)"}


def test_forecasts_of_contests_are_in_log_odds_on_both_axes():
    table = simulate_league(LeagueWorld(contests=300, contestants=16))
    result = whatwins.calibration(table, winner="winner", loser="loser", time="time", log_odds=True)
    spec = next(chart.spec for chart in charts_of(result) if chart.name == "forecasts")
    forecasts = result.tables["forecasts"].query("0 < observed < 1")
    (rows,) = (rows for mark, _, rows in layers(spec) if mark["type"] == "circle")
    assert [row["forecast"] for row in rows] == pytest.approx(list(logit(forecasts["forecast"])), abs=1e-4)
    assert heights(spec, "circle") == pytest.approx(list(logit(forecasts["observed"])), abs=1e-4)
