"""Covariates, the fitted rows, their log-likelihood and the scale of the priors."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import whatwins
from tests.made_games import START, pgn_game, write_pgn

GAMES = 1500
QUICK = {"model": "paper", "posterior_draws": 40}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Ann is 0.8 better in the opening B01, and 0.5 worse in the afternoon."""
    folder, rng, games = tmp_path_factory.mktemp("referee"), np.random.default_rng(0), []
    for number in range(GAMES):
        at = START + timedelta(hours=5 * (number // 20), minutes=2 * (number % 20))
        eco, as_white = rng.choice(["A00", "A00", "B01", "C20"]), rng.random() < 0.5
        won = rng.random() < expit(0.8 * (eco == "B01") - 0.5 * (at.hour >= 12))
        tags = {"Result": "1-0" if won == as_white else "0-1"}
        tags["BlackElo" if as_white else "WhiteElo"] = rng.integers(1400, 1600)
        sides = ("ann", f"x{number}") if as_white else (f"x{number}", "ann")
        games.append(pgn_game(number, *sides, at=at, ECO=None if number < 30 else eco, **tags))
    whatwins.ingest(write_pgn(folder / "games.pgn", games), store=folder / "store")
    return folder / "store"


@pytest.fixture(scope="module")
def result(store):
    return whatwins.momentum(
        store,
        covariate=["eco", "late=hour(started_at) >= 12"],
        model=["adjusted", "strict"],
        posterior_draws=400,
        fitted_rows=store.parent / "rows.csv",
        log_likelihood=True,
    )


def test_covariates_are_recovered_and_statsmodels_redoes_the_fit_from_the_file(store, result):
    rows = pd.read_csv(store.parent / "rows.csv").query("model == 'strict'")
    pd.testing.assert_frame_equal(
        rows.select_dtypes(float),
        result.fitted_rows.query("model == 'strict'")[rows.select_dtypes(float).columns],
    )
    assert len(rows) == GAMES - 30
    assert any("missing in 30 games" in warning for warning in result.warnings)
    redone = sm.Logit(rows.win, sm.add_constant(rows.loc[:, "recent_result":])).fit(disp=0)
    ours = result.tables["effects"].query("model == 'strict'").set_index("term")
    for term, truth in {"eco: B01": 0.8, "eco: C20": 0, "late": -0.5}.items():
        found = ours.loc[f"gamma_{term}"]
        assert abs(found.estimate - redone.params[term]) < 0.5 * redone.bse[term]
        assert abs(found.estimate - truth) < 3 * found.std_error


def test_fitted_rows_join_the_games_by_id(store, result):
    games = whatwins.sql(store, "SELECT game_id, white, score FROM games")
    rows = result.fitted_rows.merge(games, on="game_id")
    assert len(rows) == len(result.fitted_rows)
    assert (rows.win == rows.score.where(rows.white == "ann", 1 - rows.score)).all()


def test_the_log_likelihood_is_that_of_the_rows_and_arviz_takes_it(result):
    from arviz_stats import compare

    rows, fit = result.fitted_rows.query("model == 'strict'"), result.posteriors["strict"]
    draw = fit["posterior"].isel(chain=1, draw=7, player=0)
    log_odds = float(draw["alpha"]) + float(draw["beta"]) * rows.recent_result
    log_odds += sum(float(draw[f"gamma_{term}"]) * rows[term] for term in rows.loc[:, "colour":])
    expected = np.log(expit(log_odds.where(rows.win == 1, -log_odds)))
    assert np.allclose(fit["log_likelihood"]["win"][1, 7], expected, atol=1e-6)
    some_games = {name: result.posteriors[name].isel(row=slice(20)) for name in result.posteriors}
    assert set(compare(some_games).index) == {"adjusted", "strict"}


def test_a_pair_is_from_the_players_side_and_a_vast_covariate_only_changes_the_unit(store):
    covariates = [("white_rating", "black_rating"), "vast=1e90 * black_rating", "plies"]
    result = whatwins.momentum(store, covariate=covariates, fitted_rows=True, **QUICK)
    rows = result.fitted_rows
    assert np.allclose(rows["white_rating,black_rating"], rows.rating - rows.rating.mean())
    assert 0 < result.tables["effects"].set_index("term").std_error["gamma_vast"] < 1e-91
    assert sum("whichever side" in warning for warning in result.warnings) == 1
    assert any("plies, which is not known before" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("covariate", "error", "words"),
    [
        ("ecco", whatwins.UsageError, "Did you mean eco"),
        ("avg(score)", whatwins.UsageError, "one game alone"),
        ("1; SELECT 2", whatwins.UsageError, "is wrong"),
        ("started_at", whatwins.UsageError, "must be a number"),
        ("white", whatwins.DataError, "the limit is 20"),
        ("eco::INTEGER", whatwins.DataError, "failed on these games"),
        ("1 / (score - 1)", whatwins.DataError, "infinite"),
        ("clocks[3]", whatwins.DataError, "missing in every"),
    ],
)
def test_a_covariate_that_cannot_be_a_term_says_why(store, covariate, error, words):
    with pytest.raises(error, match=words):
        whatwins.momentum(store, covariate=covariate, **QUICK)


def test_narrow_priors_shrink_the_slope_and_do_not_earn_a_verdict_of_no_effect(store, result):
    narrow = whatwins.momentum(store, prior_scale=0.01, posterior_draws=200).tables["verdict"].iloc[0]
    assert narrow.std_error < result.tables["verdict"].std_error[0] / 3
    assert narrow.claim == "too-few" and "--prior-scale" in narrow.reason


def test_the_file_of_rows_is_checked_before_any_game_is_read(tmp_path):
    with pytest.raises(whatwins.UsageError, match="must end in"):
        whatwins.momentum("no-such-games.pgn", fitted_rows="rows.xlsx")
    (source := tmp_path / "games.csv").write_text("white,black,result")
    with pytest.raises(whatwins.UsageError, match="one of the sources"):
        whatwins.momentum(source, fitted_rows=source)
