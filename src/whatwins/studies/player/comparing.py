"""How some of a player's games differ from the rest, in Elo, and how every topic tabulates and words that.

The errors let related games be alike.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.games.scales import SOURCE, Scales
from whatwins.result import Answer, Figure
from whatwins.stats.averages import FEWEST_CLUSTERS, FEWEST_GAMES, ClusteredError, clustered_errors
from whatwins.stats.elo import ELO_PER_LOG_ODDS, LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate, Row
from whatwins.stats.runs import changes
from whatwins.stats.shrinkage import shrink_with_interval
from whatwins.stats.small_logistic import chances, ridge_logistic
from whatwins.text import counted, elo_text, ends_text, joined

# A weak prior on every term, in log odds, which keeps a fit to a handful of games finite.
_PRIOR_SCALE = 4.0
# Scaled by this, a correction to the slope of the rating gap has a prior spread of 0.5.
SLOPE_SCALE = 0.5 / _PRIOR_SCALE
# Where that correction is among the controls of a baseline that has one.
GAP_TERM = 1
_TOLERANCE = 1e-4
_LEAST_INFORMATION = 1.0  # that of four even games
_LEAST_DISPERSION = 0.5
# The spreads, in Elo, of the normal priors that are mixed to shrink estimates.
_SHRINKING_SCALES = np.array([20.0, 40, 80, 160, 320])

HOW_TO_GET_DETAILS = "lichess:NAME fetches them, and Lichess's export page has a box to tick."
STYLE = "These counts alone show style, not a leak or a strength:"
ANALYSED_ARE_CHOSEN = (
    "Games with evaluations are those that someone chose to analyse, and may not be typical."
)


def evaluations_warning(games: pd.DataFrame) -> str:
    """For an answer that rests on the stored evaluations of these selected games. It may be empty."""
    scales = Scales.of(games["evaluated_by"])
    return joined(ANALYSED_ARE_CHOSEN if scales.commonest == SOURCE else "", scales.shortfall)


class Baseline:
    """A logistic fit of the player's score, a draw counting one half, on `controls` and `offset`.

    The `clusterings`, from `clusterings_of`, number the games that may be alike. The error of a
    comparison is the largest of theirs and that of independent games.
    """

    def __init__(
        self,
        score: np.ndarray,
        controls: Sequence[np.ndarray | pd.Series],
        offset: np.ndarray,
        clusterings: Sequence[np.ndarray],
        start: np.ndarray | None = None,
    ) -> None:
        self.score, self._offset, self._clusterings = score, offset, clusterings
        self._controls = np.array(controls, float).reshape(len(controls), len(score))
        fit = ridge_logistic(
            self._controls, score, offset, prior_scale=_PRIOR_SCALE, start=start, tolerance=_TOLERANCE
        )
        self.slopes, self._covariance = fit.slopes, np.linalg.inv(fit.precision)
        self._extended: dict[tuple[int, ...], tuple[tuple[np.ndarray, ...], Baseline]] = {}
        self._log_odds = offset + fit.slopes @ self._controls
        chance = chances(self._log_odds)
        self._residuals, self._variances = score - chance, chance * (1 - chance)
        # Draws make scores vary less than wins and losses would.
        self._dispersion = max(
            self._residuals @ self._residuals / max(self._variances.sum(), 1), _LEAST_DISPERSION
        )

    @classmethod
    def of(cls, games: pd.DataFrame) -> "Baseline":
        """Allows for the rating gap, colour, the opponent's berserk, and how each pool rates the player.

        A rating settles where the usual gap counts in full, so only the rest of a gap gets its own slope.
        Otherwise all that is done in a spell against weaker opponents would seem a strength.
        """
        gap = (games["rating"] - games["opponent_rating"]).to_numpy(float) * LOG_ODDS_PER_ELO
        unusual_gap = gap - games["usual_gap"].to_numpy() * LOG_ODDS_PER_ELO
        pool = pd.factorize(games["pool"])[0]
        sizes = np.bincount(pool[pool >= 0])
        others = np.argsort(-sizes, kind="stable")[1:]
        pools = [pool == other for other in others if sizes[other] >= FEWEST_GAMES]
        controls = [np.ones(len(games)), SLOPE_SCALE * unusual_gap, games["is_white"] - 0.5, *pools]
        if games["opponent_berserk"].any():
            controls.append(games["opponent_berserk"])
        return cls(games["score"].to_numpy(float), controls, gap, clusterings_of(games))

    def adding(self, *columns: np.ndarray | pd.Series) -> "Baseline":
        """With these as further controls."""
        if not columns:
            return self
        start = np.append(self.slopes, np.zeros(len(columns)))
        return Baseline(self.score, [*self._controls, *columns], self._offset, self._clusterings, start)

    def allowing_for(self, controls: tuple[np.ndarray, ...]) -> "Baseline":
        """As `adding`, but fitted once for the many sets of games that share these very arrays."""
        if not controls:
            return self
        key = tuple(map(id, controls))
        if key not in self._extended:
            self._extended[key] = controls, self.adding(*controls)
        return self._extended[key][1]

    def shifted_by(self, elo: np.ndarray) -> "Baseline":
        """As if the player were rated so much higher in each game."""
        offset = self._offset + elo * LOG_ODDS_PER_ELO
        return Baseline(self.score, list(self._controls), offset, self._clusterings, self.slopes)

    def restricted_to(self, rows: np.ndarray, *controls: np.ndarray) -> "Baseline":
        """A fit to `rows` alone, which starts from what this one expects of them and adds only `controls`."""
        clusterings = [clusters[rows] for clusters in self._clusterings]
        return Baseline(self.score[rows], [one[rows] for one in controls], self._log_odds[rows], clusterings)

    def among(self, rows: np.ndarray) -> "Baseline":
        """A fit to `rows` alone, at their own level, for comparing some of them with the others."""
        return self.restricted_to(rows, np.ones(len(self.score)))

    def p_value(self, marked: np.ndarray) -> float:
        """Two-sided, by the score test, which a few long sessions cannot mislead. 1 if too few games."""
        unexplained = self._unexplained(marked)
        if unexplained is None:
            return 1.0
        return Estimate.normal(unexplained @ self._residuals, self._error(unexplained).std_error).p_value

    def effect(self, marked: np.ndarray) -> Estimate:
        """In Elo, of being among the `marked` games rather than others that the controls make like them."""
        if self._unexplained(marked) is None:
            return Estimate()
        fit = self.adding(marked)
        return fit.in_elo(fit.slopes[-1], [1])

    def effect_if_gaps_are_noisy(self, marked: np.ndarray) -> Estimate:
        """As `effect`, but the mean rating gap of the `marked` games and of the others counts in full.

        Noise in the opponents' ratings flattens the slope of the gap, yet cancels out of those means.
        """
        if self._unexplained(marked) is None:
            return Estimate()
        fit, gaps = self.adding(marked), self._controls[GAP_TERM]
        gradient = np.zeros(len(fit.slopes))
        gradient[[GAP_TERM, -1]] = gaps[marked].mean() - gaps[~marked].mean(), 1
        return fit.in_elo(gradient @ fit.slopes, gradient)

    def in_elo(self, log_odds: float, gradient: Sequence[float] | np.ndarray) -> Estimate:
        """A function of the last slopes, with its interval, from its value and its `gradient` in them."""
        std_error, sessions = self._error(gradient @ self._covariance[-len(gradient) :] @ self._controls)
        freedom = max(sessions, FEWEST_CLUSTERS) - 1
        return Estimate.student(log_odds, std_error, freedom).times(ELO_PER_LOG_ODDS)

    def against_usual_level(self, rows: np.ndarray) -> Estimate:
        """In Elo, how much better the player does in `rows` than this fit expects."""
        return self.restricted_to(rows).effect(np.ones(len(rows), bool))

    def _unexplained(self, marked: np.ndarray) -> np.ndarray | None:
        """What the controls leave of `marked`, or None if that is too little to go on."""
        sessions = self._clusterings[0][marked]
        if len(sessions) < FEWEST_GAMES or changes(sessions).sum() < FEWEST_CLUSTERS:
            return None
        left = marked - self._covariance @ (self._controls @ (self._variances * marked)) @ self._controls
        return left if left**2 @ self._variances >= _LEAST_INFORMATION else None

    def _error(self, weights: np.ndarray) -> ClusteredError:
        """The largest error of the sum of `weights` times the residuals, and its effective sessions."""
        independent = np.sqrt(self._dispersion * (weights**2 @ self._variances))
        errors = clustered_errors(weights, self._residuals, self._clusterings, self._variances)
        parts, sessions, _ = errors
        by_session = sessions if sessions.std_error > parts.std_error else parts
        largest = max(independent, *(error.std_error for error in errors))
        return ClusteredError(largest, by_session.effective_clusters)


def clusterings_of(games: pd.DataFrame) -> list[np.ndarray]:
    """Form is shared within a session, and a misrated opponent is misrated in every game.

    A `cluster` is only a part of a very long session, whose form lasts beyond it.
    """
    return [games[name].to_numpy() for name in ("cluster", "session", "opponent")]


def tournament_control(games: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Tournaments have opponents of another kind, which must not pass for the effect of an hour, say."""
    in_tournament = games["tournament"].to_numpy(bool)
    return (in_tournament,) if min(in_tournament.sum(), (~in_tournament).sum()) >= FEWEST_GAMES else ()


def covering_both(one: Estimate, other: Estimate) -> Estimate:
    """What two readings of the same games agree on: the size nearer zero, in an interval that holds both."""
    if not (one.is_known and other.is_known):
        return Estimate()
    nearer = min(one, other, key=lambda reading: abs(reading.value))
    return replace(
        nearer,
        value=nearer.value if one.value * other.value > 0 else 0.0,
        lower=min(one.lower, other.lower),
        upper=max(one.upper, other.upper),
    )


def shrunk_columns(effects: Sequence[Estimate], found: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of effects that are shrunk together, NaN where an effect is unknown.

    Shrinking assumes that most effects are small, so an interval also holds all that the games alone allow.
    One that a search has `found` is `clear` if that interval excludes zero.
    """
    raw, std_error, raw_lower, raw_upper = (
        np.array([getattr(one, name) for one in effects], float)
        for name in ("value", "std_error", "lower", "upper")
    )
    known = np.isfinite(raw)
    shrunk = np.full((3, len(effects)), np.nan)
    if known.any():
        shrunk[:, known] = shrink_with_interval(raw[known], std_error[known], _SHRINKING_SCALES)
    elo, lower, upper = shrunk[0], np.minimum(shrunk[1], raw_lower), np.maximum(shrunk[2], raw_upper)
    clear = found & ((lower > 0) | (upper < 0))
    return {
        "elo": elo,
        "lower": lower,
        "upper": upper,
        "raw_elo": raw,
        "std_error": std_error,
        "clear": clear,
    }


def excludes_zero(table: pd.DataFrame) -> pd.Series:
    return (table["lower"] > 0) | (table["upper"] < 0)


def reaching_zero(table: pd.DataFrame, could_be_chance: np.ndarray | pd.Series) -> pd.DataFrame:
    """One plain interval in twenty misses zero by luck. Any that could be such is stretched to it."""
    return table.assign(
        lower=table["lower"].mask(could_be_chance & (table["lower"] > 0), 0),
        upper=table["upper"].mask(could_be_chance & (table["upper"] < 0), 0),
    )


def record(games: pd.DataFrame, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
    """The plain counts of these rows, which a player can check. `expected` is by Elo's formula."""
    return next(records(games, [rows]))


def records(games: pd.DataFrame, sets: Iterable[np.ndarray | slice]) -> Iterator[dict[str, float]]:
    """The `record` of each set of rows. Fetching a column costs more than counting, so that is done once."""
    columns = [games[name].to_numpy() for name in ("score", "expected", "rating_change")]
    for rows in sets:
        score, expected, gains = (column[rows] for column in columns)
        yield {
            "games": len(score),
            "wins": int(np.count_nonzero(score == 1)),
            "draws": int(np.count_nonzero(score == 0.5)),
            "losses": int(np.count_nonzero(score == 0)),
            "score": score.mean(),
            "expected": expected.mean(),
            "rating_change": np.nan if np.isnan(gains).all() else np.nansum(gains),
        }


def cannot_say(question: str, headline: str, detail: str = "") -> Answer:
    return Answer(question, headline, detail, weight=0.1, sureness="unsure", is_empty=True)


def in_words(row: Row) -> str:
    """'-40 Elo (95% interval -62 to -18)'."""
    return elo_text(row["elo"], row["lower"], row["upper"], "+z.0f")


def against_expectation(row: Row) -> str:
    """'41% in 80 games, where the ratings expected 50%'."""
    games = counted(row["games"], "game")
    return f"{row['score']:.0%} in {games}, where the ratings expected {row['expected']:.0%}"


def share_figure(label: str, some: int, games: int) -> Figure:
    return Figure(label, f"{some / games:.0%}", f"{some:,} of {counted(games, 'game')}")


def elo_figure(label: str, row: Row) -> Figure:
    note = f"{ends_text(row['lower'], row['upper'], '+z.0f')}; {counted(row['games'], 'game')}"
    return Figure(label, f"{row['elo']:+z.0f} Elo", note)
