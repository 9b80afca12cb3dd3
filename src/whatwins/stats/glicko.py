"""Mark Glickman's Glicko-2 rating system, as kernels that other kernels can call."""

import math
from typing import NamedTuple

from whatwins.compiling import kernel

SCALE = 173.7178
_TOLERANCE = 1e-6


class Rating(NamedTuple):
    """All three are floats; `rating` and `deviation` are in rating points."""

    rating: float
    deviation: float
    volatility: float


class System(NamedTuple):
    """A site's constants, all floats. The defaults are Glickman's, which have no limits.

    With `periods_per_day` at 0 every update is a rating period and widens the deviation. Otherwise only
    time does, through `after_idling`. `gain_factor` multiplies gains and leaves losses alone.
    """

    tau: float = 0.5
    periods_per_day: float = 0.0
    min_rating: float = -math.inf
    min_deviation: float = 0.0
    max_deviation: float = math.inf
    max_volatility: float = math.inf
    max_change: float = math.inf
    gain_factor: float = 1.0


GLICKMAN = System()
GLICKMAN_NEWCOMER = Rating(1500.0, 350.0, 0.06)

LICHESS = System(
    tau=0.75,
    periods_per_day=0.21436,
    min_rating=400.0,
    min_deviation=45.0,
    max_deviation=500.0,
    max_volatility=0.1,
    max_change=700.0,
)
LICHESS_NEWCOMER = Rating(1500.0, 500.0, 0.09)


@kernel
def rate_game(player: Rating, opponent: Rating, score: float, advantage: float, system: System) -> Rating:
    """The player after one game. `advantage` is the player's in rating points: negative for Black."""
    information, surprise = _evidence(player.rating + advantage - opponent.rating, opponent.deviation, score)
    return _updated(player, information, surprise, system)


@kernel
def after_idling(player: Rating, days: float, system: System) -> Rating:
    """The player `days` after their last game."""
    variance = player.deviation**2 + days * system.periods_per_day * (SCALE * player.volatility) ** 2
    return Rating(player.rating, min(math.sqrt(variance), system.max_deviation), player.volatility)


@kernel
def _evidence(gap: float, opponent_deviation: float, score: float) -> tuple[float, float]:
    """One game's share of Glickman's 1/v and of his delta/v."""
    weight = 1 / math.sqrt(1 + 3 * (opponent_deviation / SCALE / math.pi) ** 2)
    expected = 1 / (1 + math.exp(-weight * gap / SCALE))
    # A gap of thousands of points rounds the expectation to 1, and v must stay finite.
    return max(weight**2 * expected * (1 - expected), 1e-12), weight * (score - expected)


@kernel
def _updated(player: Rating, information: float, surprise: float, system: System) -> Rating:
    variance = (player.deviation / SCALE) ** 2
    volatility = _volatility(
        player.volatility, variance + 1 / information, (surprise / information) ** 2, system.tau
    )
    if system.periods_per_day == 0:
        variance += volatility**2
    variance = 1 / (1 / variance + information)
    change = SCALE * variance * surprise
    if change > 0:
        change *= system.gain_factor
    return Rating(
        max(player.rating + min(max(change, -system.max_change), system.max_change), system.min_rating),
        min(max(SCALE * math.sqrt(variance), system.min_deviation), system.max_deviation),
        min(volatility, system.max_volatility),
    )


@kernel
def _volatility(volatility: float, expected_square: float, observed_square: float, tau: float) -> float:
    """Glickman's step 5: the Illinois method, on the log of the squared volatility."""
    prior = 2 * math.log(volatility)
    excess = observed_square - expected_square
    kept, latest = prior, math.log(excess) if excess > 0 else prior - tau
    at_kept = _slope(kept, prior, expected_square, excess, tau)
    at_latest = _slope(latest, prior, expected_square, excess, tau)
    while excess <= 0 and at_latest < 0:
        latest -= tau
        at_latest = _slope(latest, prior, expected_square, excess, tau)
    while abs(latest - kept) > _TOLERANCE:
        guess = kept + (kept - latest) * at_kept / (at_latest - at_kept)
        at_guess = _slope(guess, prior, expected_square, excess, tau)
        if at_guess * at_latest <= 0:
            kept, at_kept = latest, at_latest
        else:
            at_kept /= 2
        latest, at_latest = guess, at_guess
    return math.exp(kept / 2)


@kernel
def _slope(log_square: float, prior: float, expected_square: float, excess: float, tau: float) -> float:
    square = math.exp(log_square)
    return square * (excess - square) / (2 * (expected_square + square) ** 2) - (log_square - prior) / tau**2
