"""The statistics of contest tables, on leagues with a known truth."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import whatwins
from whatwins.render.view import charts_of, shown_table
from whatwins.stats.tracking import Schedule, rate, sample_strengths, tuned_ratings
from whatwins.studies.momentum.contests.band import play

SIDES = {"sides": "a,b", "scores": "a_score,b_score"}
QUICK = {"posterior_draws": 1600, "model": "adjusted"}


def league(contests=3000, contestants=24, effect=0.0, home=0.0, weight=0.0, seed=0):
    random = np.random.default_rng(seed)
    strength, last, rows = random.normal(size=contestants), np.zeros(contestants), []
    for day in range(contests):
        a, b = random.choice(contestants, 2, replace=False)
        weights, neutral = random.normal(size=2), random.random() < 0.3
        lead = strength[a] - strength[b] + effect * (last[a] - last[b])
        won = random.random() < expit(lead + home * (not neutral) + weight * (weights[0] - weights[1]))
        last[a], last[b] = won - 0.5, 0.5 - won
        date = pd.Timestamp("2001-01-01") + pd.Timedelta(days=day)
        rows.append(
            (date, f"c{a}", f"c{b}", int(won), int(not won), neutral, *weights, strength[a], strength[b])
        )
    columns = ["date", "a", "b", "a_score", "b_score", "neutral", "a_kg", "b_kg", "a_true", "b_true"]
    return pd.DataFrame(rows, columns=columns)


def by_winner(table):
    won = table["a_score"] == 1
    return table.assign(winner=table["a"].where(won, table["b"]), loser=table["b"].where(won, table["a"]))


@pytest.mark.slow
def test_planted_effects_are_found_and_each_contest_enters_once():
    table = league(effect=0.8, home=0.4, weight=0.5)
    result = whatwins.momentum(table, **SIDES, home="a", neutral="neutral", covariate="a_kg,b_kg", **QUICK)
    effects, band = result.tables["effects"].set_index("term"), result.tables["band"].iloc[0]
    assert result.games == len(table)
    for term, truth in {
        "gamma_colour": 0.8,
        "gamma_a_kg,b_kg": 0.5,
        "mu_beta": 0.8,
        "gamma_opponent": -0.8,
    }.items():
        assert abs(effects.loc[term, "estimate"] - truth) < 3 * effects.loc[term, "std_error"], term
    assert band["shows_effect"]
    assert abs(band["estimate"] - 0.8) < 3 * band["std_error"]


@pytest.mark.slow
def test_the_winners_column_is_no_side():
    table = by_winner(league(1500))
    first = whatwins.momentum(table, **SIDES, time="date", **QUICK)
    second = whatwins.momentum(table, winner="winner", loser="loser", time="date", **QUICK)
    assert "gamma_colour" not in set(second.tables["effects"]["term"])
    assert second.tables["band"]["observed"].item() == pytest.approx(
        first.tables["band"]["observed"].item(), abs=1e-3
    )
    assert abs(second.tables["band"]["estimate"].item()) < 3 * second.tables["band"]["std_error"].item()


def test_calibration_with_the_tables_own_ratings_agrees_with_statsmodels():
    table = league(1000, home=0.4)
    result = whatwins.calibration(table, **SIDES, ratings=("a_true", "b_true"), home="a", neutral="neutral")
    design = np.column_stack([table["a_true"] - table["b_true"], ~table["neutral"] / 2])
    expected = sm.Logit(table["a_score"], design).fit(disp=False)
    np.testing.assert_allclose(result.tables["effects"]["estimate"], expected.params, rtol=1e-6)
    np.testing.assert_allclose(result.tables["effects"]["std_error"], expected.bse, rtol=1e-4)
    bins = result.tables["forecasts"]
    wilson = sm.stats.proportion_confint(bins["wins"], bins["games"], method="wilson")
    np.testing.assert_allclose(bins[["lower", "upper"]].T, wilson)


def test_the_ranking_recovers_the_strengths():
    table = league()
    ranking = whatwins.summary(table, **SIDES, time="date").tables["ranking"].set_index("player")
    truth = table.groupby("a")["a_true"].first()
    assert ranking["rating"].corr(truth) > 0.95
    assert ranking["games"].sum() == 2 * ranking["wins"].sum() == 2 * len(table)


def drifting(contests=20_000, drift=0.1):
    random = np.random.default_rng(0)
    sides = np.argsort(random.random((contests, 30)), axis=1)[:, :2].copy()
    strength, truth = random.normal(size=30), np.empty((contests, 2))
    for contest, pair in enumerate(sides):
        strength[pair] += drift * random.normal(size=2)
        truth[contest] = strength[pair]
    score = (random.random(contests) < expit(truth[:, 0] - truth[:, 1])).astype(float)
    return Schedule(sides, np.full(contests, np.nan), np.zeros((contests, 0))), score, truth


def test_tuning_finds_the_rate_of_drift_and_drawn_strengths_use_later_contests():
    schedule, score, truth = drifting()
    ratings = tuned_ratings(schedule, score)
    assert ratings.settings.drift_per_contest == pytest.approx(0.1, rel=0.2)
    random = np.random.default_rng(1)
    smoothed = np.mean([sample_strengths(schedule, ratings, random) for _ in range(20)], axis=0)
    assert np.std((smoothed - truth) @ [1, -1]) < 0.85 * np.std((ratings.before - truth) @ [1, -1])


def test_a_rating_knows_no_later_result():
    schedule, score, _ = drifting(500)
    ratings = tuned_ratings(schedule, score)
    changed = rate(schedule, np.r_[score[:300], 1 - score[300:]], ratings.settings)
    np.testing.assert_array_equal(changed.before[:301], ratings.before[:301])
    assert not np.allclose(changed.after[300], ratings.after[300])


def test_simulated_draws_keep_the_expected_score():
    scores = play(np.tile([0.5, 0.8], 100_000), 0.25, np.random.default_rng(0))
    assert np.mean(scores == 0.5) == pytest.approx(0.25, abs=0.005)
    assert scores.reshape(-1, 2).mean(axis=0) == pytest.approx([0.5, 0.8], abs=0.005)


@pytest.mark.slow
def test_a_session_gap_cuts_the_history():
    table = league(1200, 6, effect=1)
    sparse = table.assign(date=table["date"].iloc[0] + 10 * (table["date"] - table["date"].iloc[0]))
    assert whatwins.momentum(sparse, **SIDES, time="date", session_gap="10d", **QUICK).games == len(table)
    with pytest.raises(whatwins.DataError, match="follow different results"):
        whatwins.momentum(sparse, **SIDES, time="date", session_gap="9d", **QUICK)
    with pytest.raises(whatwins.DataError, match="needs dates"):
        whatwins.momentum(table, **SIDES, session_gap=60)


@pytest.mark.slow
def test_checks_and_groups(tmp_path):
    table = league(1200, 8, effect=1.5)
    result = whatwins.momentum(
        table,
        **SIDES,
        time="date",
        check=["predictive", "permutation"],
        permutations=40,
        model=["adjusted", "paper"],
        posterior_draws=1600,
        compare=["earlier", "later"],
    )
    sides = table[["a", "b"]].stack()
    own = sides.groupby(sides)
    is_later = (own.cumcount(ascending=False) < own.transform("size") // 2).unstack()
    halves = [(~is_later).any(axis=1).sum(), is_later.any(axis=1).sum()]
    assert result.tables["band"]["games"].tolist() == [*halves, 1200]
    assert result.findings[-1].startswith("[all contests] Permutation check: the paper model")
    predictive = result.tables["predictive"]
    assert predictive["true_wins"].sum() == pytest.approx(predictive["predicted_wins"].sum()) == 600
    assert predictive["true_wins"].corr(predictive["predicted_wins"]) > 0.8
    slope = result.tables["permutation"].set_index("term").loc["mu_beta"]
    assert slope["estimate"] > slope["shuffled_upper"]
    drawn = " ".join(path.read_text() for path in result.save_figures(tmp_path) if path.suffix == ".svg")
    assert "Contestant" in drawn
    assert "White" not in drawn


def test_one_named_contestant():
    table = league(1500, 5)
    result = whatwins.momentum(table, **SIDES, player="C1", **QUICK)
    assert set(result.tables["players"]["player"]) == {"c1"}
    assert result.games == (table[["a", "b"]] == "c1").any(axis=1).sum()


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_a_hierarchy_without_upsets_gives_no_verdict(tmp_path):
    table = pd.DataFrame({"w": list("aab") * 10, "l": list("bcc") * 10})
    result = whatwins.report(table, winner="w", loser="l")
    assert result.sections[0].findings[0].startswith("Too few contests")
    whatwins.ingest(table, store=tmp_path / "store", winner="w", loser="l")
    with pytest.raises(whatwins.DataError, match="needs games of chess"):
        whatwins.openings(tmp_path / "store")


@pytest.mark.slow
def test_the_unit_of_a_covariate_or_rating_changes_only_its_number():
    table = league(1000, weight=0.5)
    columns = {"covariate": "a_kg,b_kg", "ratings": "a_true,b_true"}
    table[["a_kg", "b_kg", "a_true", "b_true"]] /= 1000
    effects = whatwins.momentum(table, **SIDES, **columns, **QUICK).tables["effects"].set_index("term")
    for term, truth in {"gamma_a_kg,b_kg": 500, "gamma_rating": 1000}.items():
        assert abs(effects.loc[term, "estimate"] - truth) < 3 * effects.loc[term, "std_error"] < truth / 2
    assert whatwins.calibration(table, **SIDES, **columns).findings[1].startswith("A side rated 0.001 higher")
    assert "not the table's own" in whatwins.summary(table, **SIDES, **columns).findings[-1]


@pytest.mark.parametrize("columns", [{"covariate": "a_kg,b_kg"}, {"ratings": "a_kg,b_kg"}])
def test_a_vast_value_is_refused_by_name(columns):
    table = league(30, 4)
    table.loc[3, "a_kg"] = 1e200
    with pytest.raises(whatwins.DataError, match=r"1e\+200. in column a_kg is beyond 1e\+15"):
        whatwins.calibration(table, **SIDES, **columns)


def test_a_few_level_contests_do_not_make_ratings_certain():
    table = pd.DataFrame({"w": list("abab"), "l": list("baba")})
    # Four even results leave the gap a standard error of 174 Elo.
    # Each rating is from the mean of the two, so the gap's deviation is their sum.
    gap_deviation = whatwins.summary(table, winner="w", loser="l").tables["ranking"]["deviation"].sum()
    assert gap_deviation > 2**0.5 * 174 / 2


def test_one_contestants_summary_counts_the_opponents():
    assert "among 5 contestants" in whatwins.summary(league(100, 5), **SIDES, player="c1").findings[0]


@pytest.mark.slow
def test_groups_that_cannot_be_fitted_are_named():
    table = league(600, 6)
    cohorts = {"some": ["other:c1", "C2", "c9"], "none": ["zz"]}
    result = whatwins.momentum(table, **SIDES, time="date", cohort=cohorts, compare=["2001", "1990"], **QUICK)
    assert set(result.tables["players"]["player"]) == {"c1", "c2"}
    assert set(result.tables["effects"]["fit"]) == set(result.posteriors) == {"adjusted, some, 2001"}
    assert "some: Left out 1 name of no focal contestant: c9." in result.warnings
    assert any(warning.startswith("some, 1990: ") for warning in result.warnings)
    with pytest.raises(whatwins.DataError, match=r"^none: No focal contestant is in this cohort"):
        whatwins.momentum(table, **SIDES, cohort={"none": []}, **QUICK)


@pytest.mark.slow
def test_a_history_that_few_contests_fill_gets_a_warning():
    warnings = whatwins.momentum(league(300, 6), **SIDES, history=[5, 500], **QUICK).warnings
    assert ["0% have 500 earlier" in warning for warning in warnings if "--history" in warning] == [True]


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_no_word_of_chess_is_shown():
    checks = {"check": ["predictive", "permutation"], "permutations": 40}
    result = whatwins.momentum(league(200, 4), **SIDES, home="a", **checks, **QUICK)
    tables = [shown_table(result, name) for name in result.tables]
    titles = re.findall(r"'title': '([^']*)'", str(list(charts_of(result))))
    shown = str([result.findings, result.warnings, titles, [(one.headings, one.rows) for one in tables]])
    shown += str([(one.question, one.headline, one.detail, one.warning) for one in result.answers])
    assert "gamma_home" in shown
    assert "not mixed well" in shown
    assert "Contestant" in titles
    assert not re.findall("(?i)game|player|colour|white", shown)
