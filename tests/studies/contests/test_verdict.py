"""The verdict on leagues with a known truth. benchmarks/contests.py counts its errors over many seeds."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

import whatwins
from benchmarks.contests import as_league, evidence_from
from tests.simulated_leagues import LEAGUES, LeagueWorld, simulate_league
from whatwins.render.view import charts_of
from whatwins.studies.momentum.contests.band import Simulator, pairing_table, same_brackets
from whatwins.studies.momentum.contests.league import difference
from whatwins.studies.momentum.contests.models import DECLINE, IMBALANCE, Fading, WinnerLoser, verdict_slopes
from whatwins.studies.momentum.models import Model, recent_results
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import decide

COLUMNS = {"winner": "winner", "loser": "loser", "time": "time", "model": "adjusted", "posterior_draws": 400}


def table_of(name, **changes):
    return simulate_league(replace(LEAGUES[name], **{"contests": 1500, **changes}))


def verdict_on(table):
    evidence, _ = evidence_from(table, 0)
    return verdict_table({evidence: decide(evidence)}).iloc[0]


def is_near(band, truth):
    return abs(band.excess.value - truth) < 3 * band.excess.std_error


@pytest.mark.parametrize("name", ["league", "knock-out", "swiss", "ladder", "losers-withdraw"])
def test_a_schedule_that_depends_on_results_is_noticed(name):
    table = pairing_table(as_league(table_of(name, contests=3000)), Simulator())
    assert table["follows_results"].any() == (name != "league")


def test_a_knock_out_played_again_is_still_a_knock_out():
    rated = as_league(table_of("knock-out", contests=150))
    again = same_brackets(rated, np.random.default_rng(0))
    assert (again.score != rated.score).mean() > 0.2
    last_result = again.league.earlier(again.results, kept=0.0)
    assert (last_result[again.league.place_in_day > 0] == 0.5).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rows-by-winner", "order within tied times"),
        ("rows-by-loser", "order within tied times"),
        ("rows-twice", "repeat an earlier one"),
    ],
)
def test_rows_that_fake_an_effect_get_no_verdict_and_a_remedy(name, cause):
    verdict = verdict_on(table_of(name))
    assert verdict["claim"] == "withheld"
    assert cause in verdict["reason"]
    assert "--time" in verdict["reason"]


@pytest.mark.slow
def test_a_third_of_the_days_sorted_by_winner_is_noticed():
    verdict = verdict_on(table_of("some-rows-by-winner", contests=3000, listed_days=0.33))
    assert verdict["claim"] == "withheld"
    assert "grouped by winner" in verdict["reason"]


@pytest.mark.slow
def test_the_remedy_for_tied_times_gives_the_verdict_of_the_true_order():
    table = table_of("league", contests=800, dates_only=True).reset_index(names="round")
    in_order = whatwins.momentum(table.drop(columns="round"), **COLUMNS).tables["verdict"]
    mended = whatwins.momentum(table.sort_values(["time", "winner"]), **COLUMNS | {"time": "time,round"})
    assert mended.tables["verdict"]["estimate"].item() == pytest.approx(in_order["estimate"].item())
    assert not any("same time" in warning for warning in mended.warnings)


@pytest.mark.slow
def test_the_fitted_rows_let_statsmodels_redo_the_slope():
    table = table_of("league-effect", contestants=16)
    result = whatwins.momentum(table, **COLUMNS, fitted_rows=True, log_likelihood=True)
    rows = result.fitted_rows
    assert rows["game_id"].nunique() == len(rows) == len(table)
    pooled = sm.Logit(rows["win"], sm.add_constant(rows.loc[:, "recent_result":])).fit(disp=False)
    as_fitted = result.tables["corrections"]["as_fitted"].item()
    assert abs(pooled.params["recent_result"] - as_fitted) < pooled.bse["recent_result"]
    (pointwise,) = result.posteriors["adjusted"].log_likelihood.data_vars.values()
    assert float(pointwise.mean()) == pytest.approx(pooled.llf / len(rows), abs=0.01)


def test_a_covariate_does_not_overwrite_the_outcome_in_the_fitted_rows():
    table = table_of("league", contests=200).assign(win=lambda rows: rows.index % 7 - 3)
    options = COLUMNS | {"covariate": "win", "check": "predictive", "opponent_deviation": 0}
    result = whatwins.momentum(table, **options, fitted_rows=True)
    assert set(result.fitted_rows["win"]) == {0, 1}
    assert result.fitted_rows["win (covariate)"].abs().max() == 3
    assert result.settings["opponent_deviation"] == 0


@pytest.mark.slow
def test_rows_grouped_by_loser_are_noticed_without_any_time():
    result = whatwins.momentum(
        table_of("league", contests=600).sort_values("loser"), **COLUMNS | {"time": None}
    )
    assert result.findings[0].startswith("There is no verdict. The rows look grouped by loser")
    assert np.isnan(result.tables["verdict"]["estimate"].item())
    assert not list(charts_of(result))


def test_fast_form_is_streaky_and_no_effect():
    assert verdict_on(table_of("league-form", form=1.5, contests=3000))["claim"] == "streaky"


@pytest.mark.slow
def test_the_study_gives_the_benchmarks_verdict_and_tables_that_agree_with_it():
    table = table_of("league-effect", after_win=0.5, after_loss=-0.5, dates_only=True, contestants=24)
    result = whatwins.momentum(table, **COLUMNS | {"model": "strict"})
    row, verdict = result.tables["verdict"].iloc[0], verdict_on(table)
    assert row["claim"] == verdict["claim"] == "effect"
    assert result.findings[0].startswith("There is an effect of the last result on average")
    assert row["estimate"] == pytest.approx(verdict["estimate"], abs=0.01)
    assert abs(row["estimate"] - 1) < 3 * row["std_error"]
    for column in ("estimate", "lower", "upper", "points", "points_lower", "points_upper"):
        assert result.tables["comparison"][column].item() == row[column]
    slopes = result.tables["players"].query("term == 'beta'")["estimate"]
    assert slopes.mean() == pytest.approx(row["estimate"], abs=0.05)
    assert {"verdict", "winner_loser", "fading", "contestants"} <= {chart.name for chart in charts_of(result)}


def test_one_fit_gives_the_nested_models_slopes():
    rated = as_league(table_of("league-effect"))
    found = verdict_slopes(Model("adjusted"), rated)
    for name in ("adjusted", "strict"):
        model = Model(name)
        columns = [difference(rated.recent(model)), rated.ratings.gap, *rated.controls(model).values()]
        expected = sm.Logit(rated.score, np.column_stack(columns)).fit(disp=False)
        assert found[name].value == pytest.approx(expected.params[0], abs=0.1 * expected.bse[0])
        assert found[name].std_error == pytest.approx(expected.bse[0], rel=0.03)


@pytest.mark.parametrize(("after_win", "after_loss"), [(1, 0), (0, -1)])
def test_a_passing_effect_is_put_down_to_the_winner_or_the_loser_and_fades(after_win, after_loss):
    world = LeagueWorld(contests=6000, after_win=after_win, after_loss=after_loss, within_days=0.5)
    rated = as_league(simulate_league(world))
    apart, fading = WinnerLoser.of(rated, False), Fading.of(rated.league, False)
    assert apart.baseline == "a contestant who has had no contest for 6 hours or more"
    bands = Simulator().bands(rated, apart.slopes, fading.slopes, count=10)
    assert is_near(bands["winner"], after_win)
    assert is_near(bands["loser"], after_loss)
    assert not is_near(bands[IMBALANCE], 0)
    assert is_near(bands[fading.labels[0]], 1)
    assert not is_near(bands[DECLINE], 0)


def test_dates_alone_give_no_wait_under_a_day():
    assert Fading.of(as_league(table_of("league", dates_only=True)).league, False).labels[0] == "under a day"


@pytest.mark.parametrize("name", ["paper", "adjusted"])
def test_the_last_result_is_what_a_history_gives(name):
    rated = as_league(simulate_league(LeagueWorld(contests=300)))
    expected = recent_results(rated.history, Model(name))[rated.league.rows]
    assert rated.recent(Model(name)) == pytest.approx(expected)
