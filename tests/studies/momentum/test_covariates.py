"""The vectorised covariates against their definitions, written as loops."""

from dataclasses import replace

import numpy as np
import pytest

from whatwins.games.histories import History
from whatwins.studies.momentum import models
from whatwins.studies.momentum.models import Model, build_regression

ROWS = 300


@pytest.fixture
def history():
    rng = np.random.default_rng(0)
    return History(
        names=("a", "b", "c"),
        player=np.sort(rng.integers(3, size=ROWS)),
        opponent=np.cumsum(rng.random(ROWS) < 0.4),
        game=np.arange(ROWS),
        time=np.arange(ROWS, dtype=float),
        session=np.cumsum(rng.random(ROWS) < 0.15),
        score=rng.choice([0, 0.5, 1], ROWS, p=[0.4, 0.1, 0.5]),
        rating=np.where(unrated := rng.random(ROWS) < 0.1, np.nan, rng.normal(1500, 60, ROWS)),
        opponent_rating=rng.normal(1500, 60, ROWS),
        selected=~unrated & (rng.random(ROWS) < 0.8),
        pool=rng.integers(2, size=ROWS),
    )


def earlier(history, row, *columns):
    """The player's rows before `row` that agree with it in each column."""
    same = [getattr(history, name)[:row] == getattr(history, name)[row] for name in ("player", *columns)]
    return np.flatnonzero(np.all(same, axis=0))


@pytest.mark.parametrize("length", [1, 3, 10**9])
def test_each_models_history_follows_its_definition(history, length):
    paper, session, adjusted = np.zeros((3, ROWS))
    for row in range(ROWS):
        if len(chosen := earlier(history, row, "selected")) and history.selected[row]:
            career = history.score[history.selected & (history.player == history.player[row])]
            paper[row] = history.score[chosen[-length:]].mean() - career.mean()
        if len(sitting := earlier(history, row, "session")):
            recent = history.score[sitting[-length:]].mean()
            session[row] = recent - history.score[earlier(history, row)].mean()
            adjusted[row] = recent - 0.5
    assert models.recent_results(history, models.Model("paper", length)) == pytest.approx(paper)
    assert models.recent_results(history, models.Model("session", length)) == pytest.approx(session)
    assert models.recent_results(history, models.Model("adjusted", length)) == pytest.approx(adjusted)


def test_controls_follow_their_definitions(history):
    controls = dict(models.controls(history))
    surprise = history.score - 1 / (1 + 10 ** ((history.opponent_rating - history.rating) / 400))
    for row in np.flatnonzero(history.selected):
        sitting, match = earlier(history, row, "session"), earlier(history, row, "session", "opponent")
        assert controls["first_game"][row] == (len(sitting) == 0)
        assert controls["session_sum"][row] == pytest.approx(np.nansum(surprise[sitting]))
        assert controls["opponent_form"][row] == pytest.approx(
            4 * np.nansum(surprise[match]) / (len(match) + 30)
        )
        ratings = history.rating[[*earlier(history, row, "pool"), row]]
        ratings = ratings[~np.isnan(ratings)][::-1]
        average = np.average(ratings, weights=0.5 ** (np.arange(len(ratings)) / 15))
        assert controls["rating_swing_15"][row] == pytest.approx(np.clip(ratings[0] - average, -100, 100))


def test_the_strict_controls_follow_their_definitions(history):
    controls = dict(models.strict_controls(history))
    surprise = np.nan_to_num(history.score - 1 / (1 + 10 ** (-history.rating_gap / 400)))
    for row in range(ROWS):
        sitting = earlier(history, row, "session")
        for half_life in (2, 6):
            faded = surprise[sitting] @ 0.5 ** ((row - 1 - sitting) / half_life)
            assert controls[f"recent_form_{half_life}"][row] == pytest.approx(faded)
        assert controls["place"][row] == len(sitting)
        assert controls["log_place"][row] == pytest.approx(np.log(1 + len(sitting)))


@pytest.mark.parametrize("name", ["session", "adjusted", "strict"])
def test_no_column_looks_at_the_games_own_result_or_later_ones(history, name):
    cut = np.flatnonzero(history.selected)[100]
    rows = np.arange(ROWS)
    other_future = replace(
        history,
        score=np.where(rows >= cut, 1 - history.score, history.score),
        rating=np.where(rows > cut, history.rating + 50, history.rating),
    )
    designs = [build_regression(one, Model(name, 3, True)).design() for one in (history, other_future)]
    first, second = (np.hstack([one.player_covariates, one.shared_covariates]) for one in designs)
    assert first[:101] == pytest.approx(second[:101])
    assert first[101:] != pytest.approx(second[101:])


def test_a_game_between_focal_players_enters_once_except_in_the_paper_model(history):
    paired = replace(history, game=np.arange(ROWS) % (ROWS // 2))
    chosen = paired.game[paired.selected]
    assert len(build_regression(paired, Model("paper", include_drawn=True)).rows) == len(chosen)
    rows = build_regression(paired, Model("adjusted", include_drawn=True)).rows
    assert sorted(paired.game[rows]) == sorted(set(chosen))
    assert 0.35 < np.mean(rows < ROWS // 2) < 0.65


def test_selecting_drops_players_with_nothing_left(history):
    left = history.selecting(history.player != 1)
    assert left.names == ("a", "c")
    assert np.array_equal(left.score[left.player == 1], history.score[history.player == 2])
