from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.simulated_history import simulated_history
from whatwins.errors import UsageError
from whatwins.games.histories import History
from whatwins.sources.simulation.world import World
from whatwins.stats import rating_replays
from whatwins.stats.glicko import GLICKMAN, Rating, rate_game
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.checks import run_checks
from whatwins.studies.momentum.chess.checks import of_history, split_career
from whatwins.studies.momentum.settings import CheckSettings, MomentumSettings
from whatwins.workers import Workers


def predict(history, jobs=1, model="paper", **settings):
    settings = CheckSettings(("predictive",), **{"predicted_games": 200, **settings})
    return run_checks(
        of_history(history),
        MomentumSettings((model,), check=settings),
        Sampling(draws=1000),
        Workers(jobs),
    )


@pytest.fixture(scope="module")
def cohort():
    return simulated_history(World(), players=12, games_each=500)


def one_player(score, **columns):
    rows = np.arange(len(score))
    usual = {
        "rating": 1500.0 + rows,
        "opponent_rating": np.full(len(rows), 1520.0),
        "selected": rows >= 0,
        "rating_change": np.ones(len(rows)),
    }
    columns = usual | {name: np.array(values) for name, values in columns.items()}
    return History(("Ann",), 0 * rows, rows, rows, 60.0 * rows, 0 * rows, np.array(score, float), **columns)


def play(history, *, alpha=0.0, beta=0.0, feedback=0.0, earlier=(1.0,), length=1):
    """One draw. Effects of 1,000 make every simulated result certain."""
    career = split_career(history, history.selected, [])
    effects = rating_replays.Effects(
        np.array([alpha]), np.array([beta]), np.zeros((1, 0)), np.array([feedback])
    )
    start = rating_replays.ForecastStart(
        Rating(1500.0, 80.0, 0.06), GLICKMAN, 60.0, np.array(earlier), 0.5, length
    )
    ratings = np.empty((len(career.true_ratings), 1))
    wins = rating_replays.simulate(career.later, effects, start, ratings, np.random.default_rng(0))
    return wins[0], ratings[:, 0]


def ratings_after(scores):
    player, ratings = Rating(1500.0, 80.0, 0.06), []
    for score in scores:
        player = rate_game(player, Rating(1520.0, 60.0, 0.0), float(score), 0.0, GLICKMAN)
        ratings.append(player.rating)
    return np.array(ratings)


@pytest.mark.slow
def test_history_comes_from_the_simulated_results():
    wins, ratings = play(one_player([1] * 6), beta=-1000.0)
    assert wins == 3
    assert ratings == pytest.approx(ratings_after([0, 1, 0, 1, 0, 1]))


def test_a_longer_history_starts_from_the_real_earlier_results():
    _, ratings = play(one_player([1] * 6), beta=-1000.0, earlier=(0.0, 1.0, 1.0, 1.0), length=3)
    assert ratings == pytest.approx(ratings_after([0, 0, 1, 1, 0, 0]))


def test_draws_and_the_pools_other_rated_games_keep_their_real_results():
    history = one_player(
        [0, 0.5, 0, 0, 0, 0, 0],
        selected=[True, True, False, False, False, True, True],
        pool=[7, 7, 7, 9, 7, 9, 7],
        rating=[1500.0, 1501, 1502, 900, 1503, 901, 1503],
        rating_change=[1, 1, 1, 1, np.nan, 1, 1],
    )
    wins, ratings = play(history, alpha=1000.0)
    assert wins == 3
    assert ratings == pytest.approx(ratings_after([1, 0.5, 0, 1])[[0, 1, 3]])
    assert split_career(history, history.selected, []).true_ratings.tolist() == [1501, 1502, 1504]


def test_a_fed_back_rating_moves_the_odds():
    history = one_player([0] * 5, rating=[1400.0, 1600, 1400, 1600, 1600])
    assert play(history, feedback=10.0)[1] == pytest.approx(ratings_after([1, 0, 1, 0, 0]))


@pytest.mark.slow
def test_the_bands_hold_the_truth_where_the_model_is_about_right(cohort):
    checked = predict(cohort)
    table, curves = checked.tables["predictive"], checked.tables["predictive_ratings"]
    last = cohort.games_to_end() < 200
    assert table["true_wins"].tolist() == np.bincount(cohort.player[last & (cohort.score == 1)]).tolist()
    ends = cohort.games_to_end() == 0
    assert table["true_rating"].tolist() == (cohort.rating + cohort.rating_change)[ends].tolist()
    assert table["true_wins"].between(table["wins_lower"], table["wins_upper"]).sum() >= 10
    assert table["coverage"].mean() > 0.9
    assert (table["replayed_rating"] - table["true_rating"]).abs().max() < 10
    assert curves.groupby("player")["game"].agg(["max", "size"]).values.tolist() == [[200, 100]] * 12
    assert "observed rating gaps" in checked.findings[1] and "deviation of 60" in checked.findings[1]


@pytest.mark.slow
def test_a_change_in_the_last_games_is_caught_and_does_not_reach_the_fit(cohort):
    improved = (cohort.games_to_end() < 200) & (cohort.score == 0) & (np.arange(len(cohort)) % 2 == 0)
    table = predict(replace(cohort, score=np.where(improved, 1, cohort.score))).tables["predictive"]
    assert (table["true_wins"] > table["wins_upper"]).all()
    assert table["predicted_wins"].equals(predict(cohort, jobs=2).tables["predictive"]["predicted_wins"])


@pytest.mark.slow
def test_feeding_back_is_labelled_and_changes_the_band(cohort):
    plain, fed_back = (predict(cohort, feed_back_ratings=option) for option in (False, True))
    assert "fed back" in fed_back.findings[1]
    assert set(fed_back.tables["predictive"]["rating_gaps"]) == {"fed back"}
    widths = [
        checked.tables["predictive"].eval("rating_upper - rating_lower") for checked in (plain, fed_back)
    ]
    assert (widths[1] > widths[0]).all()


@pytest.mark.slow
def test_short_histories_are_halved_or_left_out(cohort):
    kept = cohort.games_to_end() < np.select([cohort.player == 0, cohort.player == 1], [19, 101], 500)
    checked = predict(cohort.take(kept), model="adjusted")
    assert checked.tables["predictive"]["games"].tolist() == [50] + [200] * 10
    for words in ("uses the paper model", "leaves out 1 player", "For 1 player with fewer than 400"):
        assert any(words in warning for warning in checked.warnings)


@pytest.mark.slow
def test_a_band_that_rests_on_real_results_is_flagged(cohort):
    checked = predict(cohort.selecting((cohort.player > 0) | (cohort.games_to_end() % 4 == 0)))
    assert checked.tables["predictive"]["simulated_share"].round(1).tolist()[0] == 0.2
    assert f"most games that move the rating of {cohort.names[0]} are" in checked.warnings[-1]


@pytest.mark.slow
def test_lichess_has_multiplied_gains_since_2019(tmp_path):
    def predicted(year):
        start, results = datetime(year, 1, 1), ["1-0", "1-0", "0-1", "0-1"] * 30
        games = [pgn_game(n, at=start + timedelta(minutes=n), Result=one) for n, one in enumerate(results)]
        file = write_pgn(tmp_path / f"{year}.pgn", games)
        result = whatwins.momentum(file, player="ann", model="paper", check="predictive")
        return result.tables["predictive"].iloc[0]

    before, after = predicted(2019), predicted(2020)
    assert (before["gain_factor"], after["gain_factor"]) == (1, 1.015)
    assert 0.5 < after["replayed_rating"] - before["replayed_rating"] < 4


def test_too_few_games_are_a_warning():
    checked = predict(one_player([1, 0] * 5))
    assert not checked.tables
    assert checked.warnings == ["The predictive check did not run. It needs a player with 20 selected games."]


def test_without_ratings_only_the_wins_are_predicted(cohort):
    unknown = np.full(len(cohort), np.nan)
    checked = predict(replace(cohort, rating=unknown, opponent_rating=unknown, colour=None))
    assert list(checked.tables) == ["predictive"] and len(checked.findings) == 1
    assert checked.tables["predictive"]["predicted_wins"].between(70, 130).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"checks": ("posterior",)},
        {"glicko": "elo"},
        {"permutations": 0},
        {"predicted_games": 1},
        {"predicted_games": 100.5},
        {"opponent_deviation": float("nan")},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(UsageError):
        CheckSettings(**settings)
