import numpy as np
import pytest
from scipy.optimize import brentq

from whatwins.stats.glicko import (
    GLICKMAN,
    GLICKMAN_NEWCOMER,
    LICHESS,
    SCALE,
    Rating,
    _evidence,
    _updated,
    after_idling,
    rate_game,
)

# Since late 2025, in rating points. Other variants have none.
LICHESS_WHITE_ADVANTAGE = {"standard": 11.782457, "crazyhouse": 20.30966}


def test_glickmans_worked_example():
    """It rates three games together, so their evidence is added up."""
    games = [(1400.0, 30.0, 1.0), (1550.0, 100.0, 0.0), (1700.0, 300.0, 0.0)]
    evidence = [_evidence(1500 - rating, deviation, score) for rating, deviation, score in games]
    after = _updated(Rating(1500.0, 200.0, 0.06), *np.sum(evidence, axis=0), GLICKMAN)
    assert after[:2] == pytest.approx((1464.0507, 151.5165), abs=1e-4)
    assert after.volatility == pytest.approx(0.059996, abs=1e-6)


@pytest.mark.parametrize(
    ("variant", "white", "black", "deviation"),
    [
        ("atomic", 1662.21, 1337.79, 290.2305),
        ("standard", 1658.56, 1341.44, 290.2538),
        ("crazyhouse", 1655.95, 1344.05, 290.2998),
    ],
)
def test_lichess_values(variant, white, black, deviation):
    advantage = LICHESS_WHITE_ADVANTAGE.get(variant, 0.0)
    winner = rate_game(GLICKMAN_NEWCOMER, GLICKMAN_NEWCOMER, 1.0, advantage, LICHESS)
    loser = rate_game(GLICKMAN_NEWCOMER, GLICKMAN_NEWCOMER, 0.0, -advantage, LICHESS)
    assert (winner.rating, loser.rating) == pytest.approx((white, black), abs=0.005)
    assert (winner.deviation, loser.deviation) == pytest.approx((deviation, deviation), abs=1e-4)


def test_volatility_is_the_root_that_brent_finds():
    rng = np.random.default_rng(0)
    for _ in range(200):
        player = Rating(rng.uniform(900, 2100), rng.uniform(30, 350), rng.uniform(0.03, 0.1))
        score = rng.integers(3) / 2
        expected = 1 / (1 + np.exp((1500 - player.rating) / SCALE))
        v = 1 / (expected * (1 - expected))

        def slope(x, player=player, v=v, delta=v * (score - expected)):
            total = (player.deviation / SCALE) ** 2 + v + np.exp(x)
            prior = (x - np.log(player.volatility**2)) / GLICKMAN.tau**2
            return np.exp(x) * (delta**2 - total) / (2 * total**2) - prior

        after = rate_game(player, Rating(1500.0, 0.0, 0.06), score, 0.0, GLICKMAN)
        assert after.volatility == pytest.approx(np.exp(brentq(slope, -12, 0) / 2), rel=1e-6)


def test_lichess_limits():
    settled = Rating(402.0, 45.0, 0.1)
    assert rate_game(settled, settled, 0.0, 0.0, LICHESS)[:2] == (400, 45)
    upset = rate_game(Rating(1500.0, 500.0, 0.1), Rating(30000.0, 45.0, 0.06), 1.0, 0.0, LICHESS)
    assert (upset.rating, upset.volatility) == (2200, 0.1)


def test_only_gains_are_scaled():
    player, generous = Rating(1500.0, 45.0, 0.06), LICHESS._replace(gain_factor=1.02)
    gain, loss = (rate_game(player, player, score, 0.0, generous).rating - 1500 for score in (1.0, 0.0))
    assert gain == pytest.approx(-1.02 * loss)


def test_idle_time_widens_the_deviation_up_to_the_limit():
    player = Rating(1500.0, 60.0, 0.06)
    # Lichess chose its periods so that a year takes 60 to the provisional 110.
    assert after_idling(player, 365.0, LICHESS).deviation == pytest.approx(110, abs=0.01)
    assert after_idling(player, 1e6, LICHESS).deviation == 500
