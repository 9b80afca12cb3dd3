"""How many games like these it takes to show an effect of a given size, four times in five."""

import math
from dataclasses import dataclass

from scipy.special import ndtri, stdtrit

from whatwins.stats.estimate import in_points
from whatwins.studies.momentum.verdict import Claim, Evidence, Precision, Reason, Verdict

# The interval's upper quantile, and the chance that the effect shows.
_LEVELS = (0.975, 0.8)


@dataclass(frozen=True)
class Needed:
    """For an effect of `points` percentage points. `games` are in all, with the `games_so_far`.

    `players` is given where the verdict is an average, and each has as many games as those so far.
    `only_more_players` says that no number of games of the same players would do.
    """

    points: float
    games: int
    games_so_far: int
    players: int | None = None
    only_more_players: bool = False
    is_rough: bool = False

    @property
    def is_met(self) -> bool:
        return self.games <= self.games_so_far


def games_needed(evidence: Evidence, verdict: Verdict, points: float | None = None) -> Needed | None:
    """Without `points`, for the effect that is worth caring about. None where more games would not help."""
    if not (precision := _precision(evidence, verdict)):
        return None
    size = 4 * math.atanh(points / 100) if points else evidence.worth_caring
    points = points or round(in_points(size))
    games = (precision.errors_to_show * precision.error_of_a_game / size) ** 2
    if precision.is_rough and games <= precision.games:
        return None  # so many usual games would have given an estimate, so these lack something else
    if precision.players == 1:
        return Needed(points, rounded(games), precision.games, is_rough=precision.is_rough)

    games_each = precision.games / precision.players
    weight_each = precision.effective_players / precision.players
    players = max(2, math.ceil(games / games_each))
    while players * games_each < games * _cost_of_few(players * weight_each):
        players += 1
    # With endless games each player's own effect is known, and only their spread is left.
    fewest = (precision.errors_to_show * precision.spread / size) ** 2 * _cost_of_few(precision.players)
    only_more = evidence.players_differ and fewest > precision.players
    # Rounding must not turn too few into enough, or the other way.
    if players > precision.players:
        players = max(rounded(players), precision.players + 1)
        total = max(rounded(players * games_each), precision.games + 1)
    else:
        players = min(rounded(players), precision.players)
        total = min(rounded(players * games_each), precision.games)
    return Needed(points, total, precision.games, players, only_more)


def _precision(evidence: Evidence, verdict: Verdict) -> Precision | None:
    """That of the model which the verdict rests on."""
    if evidence.luck and verdict.is_by_luck:
        return None if evidence.luck.flaw else evidence.luck.precision
    # An obstacle comes with a precision only if it is the lack of games.
    is_doubted = verdict.claim == Claim.WITHHELD and not evidence.obstacle
    return None if is_doubted or verdict.reason == Reason.NARROW_PRIOR else evidence.precision


def _cost_of_few(players: float) -> float:
    """How many times the games it takes because the players' spread must be estimated too, by Student's t."""
    if players <= 1.5:
        return math.inf
    return float((stdtrit(players - 1, _LEVELS).sum() / ndtri(_LEVELS).sum()) ** 2)


def rounded(count: float) -> int:
    """To two figures."""
    return round(float(f"{count:.2g}"))
