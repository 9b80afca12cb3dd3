"""Each game's score against expectation, cut into steps: one for each phase, and one for the clock.

A step is the change in the player's expected score from one checkpoint to the next, so a game's steps add up
to its score less what the ratings expected. What a checkpoint is worth is fitted to the player's games, with
a term for the player's own strength from there on, which is then left out. So a position is worth as much to
one side as to the other, and that strength shows in the steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.engine.judging import winning_chance
from whatwins.rules.phases import PHASES
from whatwins.stats.averages import FEWEST_CLUSTERS, FEWEST_GAMES, clustered_errors
from whatwins.stats.elo import ELO_PER_LOG_ODDS, LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate
from whatwins.stats.small_logistic import chances, ridge_logistic
from whatwins.studies.player.comparing import clusterings_of
from whatwins.studies.player.moves.checkpoints import POSITIONS, Checkpoints

CLOCK = "clock"
PARTS = (*PHASES, CLOCK)

_WITHOUT_AN_ENDGAME = ("crazyhouse", "horde")
# Whoever runs out of time this many centipawns down has lost on the board, like one who resigns.
_LOST_ANYWAY = 500
# Colour is allowed for once one of them has this share of the games. Below that it all but cancels out.
_LOPSIDED = 0.6
_REFITS = 20
# Of the variance that wins and losses would give. Even many draws leave more.
_LEAST_DISPERSION = 0.25
# A gap that foretells less than this share of what Elo's formula says is too weak to be scaled up in full.
_FLATTEST_SLOPE = 0.5
# Two fits to the same results share most of their noise, which neither knows. So the difference between
# their slopes is surer than it seems, and its prior is widened this many times to make up for that.
_SHARED_NOISE = 2.5
# A ridge for the slopes of the lead on the gap, the position, a constant and berserk.
_STEADYING = np.diag([2, 2, 1e-6, 0.2])


class _Prior(NamedTuple):
    mean: float
    spread: float


_FREE = _Prior(0, 4)
# In log odds, but for shares. Those of the board and the gap are as in the real histories.
_PRIORS = {
    "white": _Prior(12 * LOG_ODDS_PER_ELO, 6 * LOG_ODDS_PER_ELO),
    "evaluation": _Prior(0.8, 0.4),  # times the log odds of Lichess's curve
    "decisive": _Prior(0.6, 0.7),  # a large advantage counts for more than in proportion
    "on time": _Prior(0.45, 0.4),  # the share of a gap that shows in flags, if every game ended on time
    "middlegame": _Prior(0.9, 0.08),  # the share of a gap that has yet to show, of that in the phase before
    "endgame": _Prior(0.8, 0.15),
    "berserk": _Prior(-0.1, 0.3),  # in each phase
    "lead": _Prior(0.4, 0.5),
    # Large gaps show sooner than small ones, so slopes miss the share that is left, however many the games.
    **{f"misfit in the {phase}": _Prior(0, 0.05) for phase in PHASES},
}
_WHITE_IN_A_VARIANT = _Prior(0, 60 * LOG_ODDS_PER_ELO)


@dataclass(frozen=True)
class Steps:
    """`points` has a row for each of `games` and a column for each part; a row adds up to score - `expected`.

    `games` are the checkpoints', with `expected`. The doubt in the fits is `shifts` (S, games, parts): each
    is a change to `points`, and for any mean their squares add up to the variance that the fits give it.
    """

    games: pd.DataFrame
    points: pd.DataFrame
    shifts: np.ndarray

    def take(self, chosen: np.ndarray) -> "Steps":
        """Those of a mask over `games`, still valued by the fits to all."""
        return Steps(self.games[chosen], self.points[chosen], self.shifts[:, chosen])

    def in_elo(self, weights: np.ndarray) -> Estimate:
        """The mean of a weighted sum of the parts. One factor turns all into Elo, so that they still add up.

        The error is the largest of those for independent games and by cluster, with the doubt in the fits.
        """
        values, count = self.points.to_numpy() @ weights, len(self.games)
        if count < FEWEST_GAMES:
            return Estimate()
        shares, residuals = np.full(count, 1 / count), values - values.mean()
        clusterings = [*clusterings_of(self.games), np.arange(count)]
        error, clusters = max(clustered_errors(shares, residuals, clusterings))
        from_fits = np.linalg.norm(self.shifts.mean(axis=1, dtype=float) @ weights)
        expected = self.games["expected"]
        variance = (expected * (1 - expected)).mean()
        # A run of wins over far weaker opponents has no spread, though the next game might be lost.
        unseen = max(_LEAST_DISPERSION * variance - np.var(self.points.to_numpy().sum(axis=1)), 0) / count
        std_error = float(np.sqrt(error**2 + from_fits**2 + unseen))
        freedom = max(clusters, FEWEST_CLUSTERS) - 1
        return Estimate.student(values.mean(), std_error, freedom).times(ELO_PER_LOG_ODDS / variance)

    def parts(self) -> dict[str, Estimate]:
        return dict(zip(self.points, map(self.in_elo, np.eye(self.points.shape[1])), strict=True))

    def whole(self) -> Estimate:
        return self.in_elo(np.ones(self.points.shape[1]))

    def parts_beyond_their_shares(self) -> dict[str, Estimate]:
        """Each less its usual share of the whole, which is all that choosing games by their results moves."""
        covariances = np.cov(self.points.to_numpy().T).sum(axis=1)
        shares = covariances / max(covariances.sum(), 1e-12)
        weights = np.eye(len(shares)) - shares[:, None]
        return dict(zip(self.points, map(self.in_elo, weights), strict=True))


def steps_of(checkpoints: Checkpoints) -> Steps:
    """There must be at least one game. A part that these games cannot have gets no column."""
    games = checkpoints.games
    model = _Model(games)
    priors = dict(_PRIORS)
    if checkpoints.variant not in ("standard", "chess960"):
        priors["white"] = _WHITE_IN_A_VARIANT
    if max(games["is_white"].mean(), 1 - games["is_white"].mean()) < _LOPSIDED:
        priors["white"] = _Prior(0, 0)
    everything = np.ones(len(games), bool)
    points = model.steps(everything, priors)
    shifts = [
        np.sqrt(1 - 1 / _REFITS) * (model.steps(rest, priors) - points) for rest in _all_but_a_group(games)
    ]
    for name, (mean, spread) in priors.items():
        shifts.append(model.steps(everything, priors | {name: _Prior(mean + spread, spread)}) - points)
    has_clock = games[["flag", "middlegame_lead"]].notna().any(axis=None) or games["berserk"].any()
    kept = np.array([True, True, checkpoints.variant not in _WITHOUT_AN_ENDGAME, has_clock])
    return Steps(
        games.assign(expected=model.expected(priors)),
        pd.DataFrame(points, games.index, PARTS).loc[:, kept],
        np.array(shifts, np.float32)[:, :, kept],
    )


def _all_but_a_group(games: pd.DataFrame) -> Iterator[np.ndarray]:
    """For a jackknife. An opponent's games stay together, if there are enough opponents."""
    opponents, names = pd.factorize(games["opponent"])
    groups = (opponents if len(names) >= _REFITS else np.arange(len(games))) % _REFITS
    return (groups != group for group in range(_REFITS))


def _fitted(
    terms: Sequence[tuple[np.ndarray, _Prior]],
    outcome: np.ndarray,
    rows: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The slopes of a logistic fit to `rows`. It also has the player's own strength, which is not given."""
    columns = np.array([np.ones(len(outcome)), *(column for column, _ in terms)])
    means, spreads = np.array([_FREE, *(prior for _, prior in terms)]).T
    known = offset + means @ columns
    columns *= spreads[:, None]
    fit = ridge_logistic(
        columns.take(rows, axis=1), outcome[rows], known[rows], prior_scale=1, tolerance=1e-3
    )
    return (means + spreads * fit.slopes)[1:]


class _Model:
    """The checkpoints as arrays, since they are fitted many times. Gaps and values are in log odds."""

    def __init__(self, games: pd.DataFrame) -> None:
        self._score, self._berserk = games["score"].to_numpy(float), games["berserk"].to_numpy(float)
        self._gap = games["gap"].to_numpy(float) * LOG_ODDS_PER_ELO
        self._colour = np.where(games["is_white"], 1.0, -1.0)
        middlegame, endgame, flag = (winning_chance(games[name].to_numpy(float)) for name in POSITIONS)
        self._reached = {"opening": np.ones(len(games), bool)}
        self._has_lead, self._lead = (
            {"opening": np.zeros(len(games), bool)},
            {"opening": np.zeros(len(games))},
        )
        self._board = {}
        for phase, chance in (("middlegame", middlegame), ("endgame", endgame)):
            self._reached[phase], chance = np.isfinite(chance), np.nan_to_num(chance, nan=0.5)
            log_odds = np.log(chance / (1 - chance))
            self._board[phase] = {"evaluation": log_odds, "decisive": log_odds - 4 * (chance - 0.5)}
            lead = games[f"{phase}_lead"].to_numpy(float)
            self._has_lead[phase], self._lead[phase] = np.isfinite(lead), np.nan_to_num(lead)
        self._share_on_time = np.isfinite(flag).mean()
        deserved = 0.5 + np.clip((flag - 0.5) / (2 * winning_chance(_LOST_ANYWAY) - 1), -0.5, 0.5)
        self._board_score = np.where(np.isnan(flag), self._score, deserved)

    def expected(self, priors: dict[str, _Prior]) -> np.ndarray:
        return chances(self._gap + priors["white"].mean * self._colour)

    def steps(self, fitted: np.ndarray, priors: dict[str, _Prior]) -> np.ndarray:
        """(N, PARTS) for every game, by fits to those that are `fitted`."""
        berserk = self._berserk, _FREE
        slope = _fitted([(self._gap, _Prior(0.8, 4)), berserk], self._score, np.flatnonzero(fitted))[0]
        # Noise in ratings flattens every slope alike. Scaled up, they share out all that the formula expects.
        flatness = max(slope, _FLATTEST_SLOPE)
        weight, starts = 1.0, {}
        for phase in PHASES:
            rows = np.flatnonzero(fitted & self._reached[phase])
            board, (kept, spread) = self._start_of(phase, priors)
            left = _Prior(kept * slope, _SHARED_NOISE * spread * flatness)
            slope, _, *worths = _fitted([(self._gap, left), berserk, *board], self._board_score, rows)
            weight = kept * weight + (slope - left.mean) / flatness
            position = np.array(worths) @ np.array([column for column, _ in board])
            misfit = priors[f"misfit in the {phase}"].mean
            starts[phase] = rows, (weight + misfit) * self._gap + position, position
        steps, after = {}, self._board_score
        for phase, (rows, value, position) in reversed(starts.items()):
            reached = self._reached[phase]
            before = np.where(reached, chances(value), after)
            hurried = self._by_the_clock(phase, value, position, after, rows, flatness, priors)
            steps[phase] = after - np.where(reached, chances(value + hurried), after)
            after = before
        on_the_board = np.column_stack([steps[phase] for phase in PHASES])
        return np.column_stack([on_the_board, self._score - self.expected(priors) - on_the_board.sum(axis=1)])

    def _start_of(
        self, phase: str, priors: dict[str, _Prior]
    ) -> tuple[list[tuple[np.ndarray, _Prior]], _Prior]:
        """The terms for a phase's first position, and how much of a gap is left."""
        if phase == "opening":
            lost, spread = self._share_on_time * np.array(priors["on time"])
            colour = self._colour, _Prior(priors["white"].mean, 0)
            return [colour], _Prior(1 - lost, spread)
        return [(column, priors[name]) for name, column in self._board[phase].items()], priors[phase]

    def _by_the_clock(
        self,
        phase: str,
        value: np.ndarray,
        position: np.ndarray,
        after: np.ndarray,
        rows: np.ndarray,
        flatness: float,
        priors: dict[str, _Prior],
    ) -> np.ndarray:
        """What berserk, and a lead on the clock as a phase begins, are worth on the board in that phase."""
        is_known, lead = self._has_lead[phase], self._lead[phase]
        if not (is_known.any() or self._berserk.any()):
            return np.zeros(len(lead))
        controls = [self._gap, position, is_known]
        terms = [(lead, priors["lead"]), (self._berserk, priors["berserk"])]
        of_lead, of_berserk, *_ = _fitted([*terms, *((one, _FREE) for one in controls)], after, rows, value)
        # The lead that comes with a higher rating or a better position is in their worth already.
        rows = rows[is_known[rows]]
        columns, chance = np.array([one[rows] for one in (*controls, self._berserk)]), chances(value[rows])
        weighted = columns * (chance * (1 - chance))
        by_gap, by_position, *_ = np.linalg.solve(weighted @ columns.T + _STEADYING, weighted @ lead[rows])
        unusual = is_known * (lead - by_gap / flatness * self._gap - by_position * position)
        return max(of_lead, 0) * unusual + of_berserk * self._berserk
