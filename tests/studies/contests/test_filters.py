"""Filters on contest tables choose the outcomes, and leave the earlier results alone."""

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests.studies.contests.test_league import QUICK, SIDES, league


def plays(table, name):
    return (table[["a", "b"]] == name).any(axis=1)


@pytest.mark.slow
def test_naming_a_contestant_fakes_no_effect_of_the_opponents_last_result():
    result = whatwins.momentum(league(3000, 30), **SIDES, player="c1", model="paper", posterior_draws=1600)
    opponent = result.tables["effects"].set_index("term").loc["gamma_opponent"]
    assert abs(opponent["estimate"]) < 3 * opponent["std_error"]
    assert "for c1: " in result.findings[0]


@pytest.mark.slow
@pytest.mark.parametrize("time", [None, "round", "day"])
def test_the_order_of_play_is_the_rows_where_times_are_absent_or_tied(time):
    table = league(300, 8).assign(round=lambda rows: rows.index // 50, day="2001-01-31")
    last = whatwins.summary(table, **SIDES, time=time, player="c1", last=10)
    own = table[plays(table, "c1")].tail(10)
    wins = (own["a_score"] == (own["a"] == "c1")).sum()
    assert last.tables["ranking"].set_index("player").loc["c1", ["games", "wins"]].tolist() == [10, wins]

    names = set(table["a"])
    recent = set().union(*(table[plays(table, name)].tail(10).index for name in names))
    assert whatwins.summary(table, **SIDES, time=time, last=10).games == len(recent)
    early = set().union(*(table[plays(table, name)].head(20).index for name in names))
    assert whatwins.summary(table, **SIDES, time=time, min_prior_games=20).games == 300 - len(early)


def test_rating_filters_use_the_tables_own_ratings():
    table = league(300, 8)
    ratings = table[["a_elo", "b_elo"]] = 1500 + 100 * table[["a_true", "b_true"]]
    within = ((ratings >= 1400) & (ratings <= 1560)).all(axis=1).sum()
    assert 0 < within < 300
    bounds = {"min_rating": 1400, "max_rating": 1560}
    assert whatwins.summary(table, **SIDES, ratings="a_elo,b_elo", **bounds).games == within
    with pytest.raises(whatwins.DataError, match="--ratings"):
        whatwins.summary(table, **SIDES, **bounds)


@pytest.mark.parametrize("option", [{"since": "2001"}, {"session_gap": "2d"}])
def test_years_are_not_dates(option):
    table = pd.DataFrame({"w": list("abab"), "l": list("baba"), "year": range(2000, 2004)})
    with pytest.raises(whatwins.DataError, match="only an order"):
        whatwins.momentum(table, winner="w", loser="l", time="year", **option)


@pytest.mark.slow
def test_one_groups_slope_is_not_given_as_everyones():
    cohorts = {"one": ["c0", "c1"], "two": ["c2", "c3"]}
    result = whatwins.momentum(league(600, 6), **SIDES, cohort=cohorts, **QUICK)
    assert result.tables["verdict"]["cohort"].fillna("").tolist() == ["", "one", "two"]
    assert result.tables["verdict"]["players"].tolist() == [4, 2, 2]
    assert [finding[:4] for finding in result.findings[1:3]] == ["[one", "[two"]
    assert "two minus one" in result.findings[3]


@pytest.mark.parametrize("option", [{"colour": "white"}, {"opening": "B01"}, {"no_berserk": True}])
def test_filters_of_chess_are_refused(option):
    with pytest.raises(whatwins.UsageError, match="is for chess"):
        whatwins.summary(league(10, 3), **SIDES, **option)


def test_a_summary_counts_the_sessions_that_a_gap_makes():
    table = pd.DataFrame({"w": "a", "l": "b", "day": ["2001-01-01", "2001-01-02", "2001-02-01"]})
    findings = whatwins.summary(table, winner="w", loser="l", time="day", session_gap="7d").findings
    assert "4 sessions, of 1.5 contests on average and 2 at most" in findings[-1]


@pytest.mark.slow
def test_halves_are_each_contestants_own():
    """Ten generations follow one another, and in each only the second half has an effect."""
    rng, rows = np.random.default_rng(0), []
    for generation in range(10):
        last = np.zeros(8)
        for number in range(400):
            first, second = rng.choice(8, 2, replace=False)
            if (number >= 200) * (last[first] - last[second]) < rng.logistic():
                first, second = second, first
            last[first], last[second] = 0.5, -0.5
            rows.append((f"g{generation}c{first}", f"g{generation}c{second}"))
    table = pd.DataFrame(rows, columns=["won", "lost"])
    options = {"model": "adjusted", "posterior_draws": 200, "compare": ["earlier", "later"]}
    result = whatwins.momentum(table, winner="won", loser="lost", **options)
    halves = result.tables["band"].set_index("subset")
    for half, truth in (("earlier", 0), ("later", 1)):
        assert abs(halves["estimate"][half] - truth) < 3 * halves["std_error"][half] < 0.4
    assert result.tables["differences"]["shared_players"].item() == 80


def test_a_summary_of_several_lists_those_who_have_played_by_then():
    table = pd.DataFrame(
        {"w": list("abac"), "l": list("babb"), "day": pd.date_range("2001-01-01", periods=4)}
    )
    found = whatwins.summary(table, winner="w", loser="l", time="day", player=["a", "c"], until="2001-01-03")
    assert list(found.tables["ranking"]["player"]) == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize(("contests", "refusal"), [(51_000, "need --memory 1GB"), (170_000, "no longer fit")])
def test_more_contests_than_the_memory_holds_are_refused(contests, refusal):
    rows = np.arange(contests)
    table = pd.DataFrame({"w": rows % 7, "l": 7 + rows % 11})
    with pytest.raises(whatwins.DataError, match=refusal):
        whatwins.momentum(table, winner="w", loser="l", memory="500MB")
