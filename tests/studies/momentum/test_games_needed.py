"""How many games the verdict asks for. benchmarks/games_needed.py counts how often they are enough."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import whatwins
from benchmarks.games_needed import Case
from tests.simulated_history import simulated_history
from tests.simulated_leagues import LeagueWorld, simulate_league
from tests.verdicts import verdict_row
from whatwins.errors import UsageError
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.estimate import Estimate
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import (
    Evidence,
    Luck,
    Obstacle,
    Precision,
    Reason,
    Slopes,
    Ties,
    decide,
)

QUICK = Sampling(400)
UNSURE = Slopes(Estimate.normal(0, 0.2), Estimate.normal(0, 0.3))
FEW = Evidence(UNSURE, precision=Precision(1000, 10))
COLUMNS = {"winner": "winner", "loser": "loser", "time": "time"}


def row_of(evidence, effect_size=None):
    return verdict_table({evidence: decide(evidence)}, effect_size).iloc[0]


def test_the_number_is_the_textbooks_and_half_the_effect_takes_four_times_as_many():
    usual, half = row_of(FEW), row_of(FEW, 2.5)
    assert (usual["effect_size"], usual["games_needed"]) == (5, 20_000)  # (2.8 * 10 / 0.2)² is 19,600
    assert (half["effect_size"], half["games_needed"]) == (2.5, 78_000)
    assert usual["what_it_takes"].endswith(
        "For an 80% chance of showing an effect of 5 percentage points, it would take about 20,000 games "
        "like these; there are 1,000."
    )
    assert pd.isna(usual["players_needed"])


def test_an_interval_that_stops_short_of_the_effect_is_squared_with_the_games_asked_for():
    narrow = replace(FEW, slopes=Slopes(Estimate.normal(0, 0.09), Estimate.normal(0, 0.13)))
    assert "smaller than 4.4 percentage points" in row_of(narrow)["reason"]
    assert "The interval already stops short of 5, but" in row_of(narrow)["what_it_takes"]
    assert "stops short" not in row_of(narrow, 4)["what_it_takes"]


def test_a_settled_verdict_speaks_of_games_only_when_asked():
    sure = Evidence(Slopes(*[Estimate.normal(0, 0.02)] * 2), precision=Precision(100_000, 10))
    assert "80%" not in row_of(sure)["what_it_takes"]
    assert row_of(sure)["games_needed"] == 20_000
    assert "about 20,000 games would do; there are 100,000." in row_of(sure, 5)["what_it_takes"]
    assert "it would take about 490,000 games" in row_of(sure, 1)["what_it_takes"]
    assert row_of(sure, 1)["claim"] == "none"


@pytest.mark.parametrize(
    "evidence",
    [
        Evidence(),
        Evidence(obstacle=Obstacle(Reason.GAMES_UNSUITABLE, "All are in arenas.")),
        replace(FEW, ties=Ties(100, {"ties reversed": Estimate.normal(1, 0.1)})),
        replace(FEW, prior_scale=0.1),
        replace(FEW, luck=Luck(flaw="The pairing is not luck.", asked=True, precision=FEW.precision)),
        # So many contests lack upsets, not numbers.
        Evidence(
            obstacle=Obstacle(Reason.NOTHING_TO_MEASURE, "No upsets."),
            precision=Precision(50_000, 5.5, is_rough=True),
        ),
    ],
)
def test_no_number_is_given_where_more_games_would_not_help(evidence):
    row = row_of(evidence, 5)
    assert pd.isna(row["games_needed"])
    assert "80%" not in row["what_it_takes"]


def test_a_verdict_by_luck_counts_the_games_of_that_model_and_says_so_once():
    luck = Luck(Estimate.normal(0, 1), shortfall="It needs more.", precision=Precision(10_000, 100, 3.5))
    row = row_of(Evidence(luck=luck))
    assert row["games_needed"] == 3_100_000
    assert "80%" not in row["what_it_takes"]
    assert "about 760,000 games" in row_of(Evidence(luck=luck), 10)["what_it_takes"]


def test_games_that_are_left_out_count_among_those_to_play():
    history = simulated_history(World(), 1, 2000)
    half_in_arenas = replace(history, tournament=np.arange(2000) < 1000)
    whole, half = (verdict_row(one, QUICK) for one in (history, half_in_arenas))
    assert half["games_needed"] / whole["games_needed"] == pytest.approx(2, rel=0.15)
    assert "there are 2,000, counting those that the figure leaves out." in half["what_it_takes"]


def test_few_players_who_differ_need_more_players_however_many_games_they_have():
    row = verdict_row(simulated_history(World(momentum_spread=0.6), 5, 4000), QUICK, 5)
    assert "No number of games of the same players would do" in row["what_it_takes"]
    assert row["players_needed"] > 20
    assert row["games_needed"] == pytest.approx(4000 * row["players_needed"], rel=0.05)


def test_players_who_may_be_alike_are_not_said_to_be_hopeless():
    row = verdict_row(simulated_history(World(), 4, 300), QUICK)
    assert f"about {row['players_needed']} players with as many games each" in row["what_it_takes"]
    assert "No number" not in row["what_it_takes"]


def test_a_handful_of_games_gets_a_rough_guide_and_arenas_get_nothing():
    assert "As a rough guide" in verdict_row(simulated_history(World(), 1, 30), QUICK)["what_it_takes"]
    arenas = verdict_row(simulated_history(WORLDS["arena"], 1, 300), QUICK, 5)
    assert arenas["claim"] == "withheld"
    assert pd.isna(arenas["games_needed"])


@pytest.mark.parametrize(
    "case", [Case("", World(), 1, 300, 15), Case("", LeagueWorld(), 16, 200, 20)], ids=["chess", "league"]
)
def test_the_games_asked_for_mostly_show_the_effect(case):
    claims = [case.trial(seed)[-1] for seed in range(10)]
    assert claims.count("effect") >= 5  # a true 80% falls below that once in 150


def test_a_contest_table_is_told_in_contests():
    table = simulate_league(LeagueWorld(contests=200, contestants=16))
    result = whatwins.momentum(table, **COLUMNS, model="adjusted", posterior_draws=200, effect_size=8)
    needed = result.tables["verdict"]["games_needed"][0]
    assert f"8 percentage points, it would take about {needed:,} contests" in result.answers[0].detail
    assert result.settings["effect_size"] == 8


def test_player_and_report_take_the_size_too(tmp_path):
    games = tmp_path / "games.pgn"
    whatwins.simulate(output=games, shape="histories", players=1, games=200)
    own = whatwins.player(games, effect_size=3, engine="none")
    report = whatwins.report(games, effect_size=3, engine="none")
    verdicts = [one.tables["verdict"] for one in (own, *report.sections) if "verdict" in one.tables]
    assert len(verdicts) == 3
    assert all("an effect of 3 percentage points" in verdict["what_it_takes"][0] for verdict in verdicts)


@pytest.mark.parametrize("size", [0, 0.05, -5, 100, float("nan")])
def test_a_size_out_of_range_is_refused(size):
    with pytest.raises(UsageError, match="--effect-size takes a number from 1 to 30"):
        whatwins.momentum("games.pgn", effect_size=size)
