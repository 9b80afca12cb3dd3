"""The sentences that the regressions share."""

from itertools import pairwise
from typing import Any

import numpy as np

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Selection
from whatwins.result import FunnelStep
from whatwins.rules.variants import DISPLAY_NAMES, TITLE_NAMES
from whatwins.stats.logistic import COLLINEAR, NO_VARIATION, SEPARATION
from whatwins.studies.shared.regression.effects import Row, wider_interval
from whatwins.studies.shared.regression.fitting import RegressionFit
from whatwins.studies.shared.regression.noise import RatingNoise
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings
from whatwins.text import counted, interval

FEWEST_GAMES = 10
_MOST_DECIMALS = 12

REASONS = {
    SEPARATION: "the results are perfectly predictable where it applies (separation)",
    NO_VARIATION: "it does not vary in these games (no variation)",
    COLLINEAR: "these games cannot tell it from another term (collinear)",
}


def title(subject: str, games: GameRows) -> str:
    """'Openings in Atomic', or 'Openings in DrNykterstein's Atomic games' when most are one player's."""
    variant = games.selection.variant
    if player := games.dominant_player:
        return f"{subject} in {player.name}'s {DISPLAY_NAMES[variant]} games"
    return f"{subject} in {TITLE_NAMES[variant]}"


def clustering(games: GameRows) -> str:
    """For a Result's settings."""
    return "opponent" if games.dominant_player else "dyadic"


def shared_warnings(games: GameRows) -> list[str]:
    warnings = games.selection.warnings
    if player := games.dominant_player:
        warnings.append(
            f"{player.name} is in {player.games / games.selection.games:.0%} of these games, so the values "
            "describe that player and their opponents, and the clustered errors are by opponent."
        )
    return warnings


def term_warnings(effects: list[Row], label: str = "term") -> list[str]:
    """About terms with no value, or with a collapsed clustered error. The column `label` names them."""
    named = {
        why: [row[label] for row in effects if row["status"] == status] for status, why in REASONS.items()
    }
    warnings = [
        f"No value can be estimated for {', '.join(terms)}: {why}." for why, terms in named.items() if terms
    ]
    if collapsed := [row[label] for row in effects if row["clustered_std_error"] < row["std_error"] / 2]:
        warnings.append(
            f"Ignore the clustered interval of {', '.join(collapsed)}: it is under half as wide as the "
            "classical one, as happens when the games come from few players."
        )
    return warnings


def fitted_funnel(
    selection: Selection, regression: RegressionFit, settings: RegressionSettings, *later: FunnelStep
) -> list[FunnelStep]:
    """The funnel, through a study's own `later` steps, to the games fitted; a NoAnswerError if too few."""
    funnel = [*selection.funnel, *later]
    if settings.drawn_games == "drop":
        funnel.append(FunnelStep("not drawn", regression.games))
    if regression.games < FEWEST_GAMES:
        # Games of other variants are no loss, unless they leave too few by themselves.
        steps = [pair for pair in pairwise(funnel) if not _is_other_variants(pair[1])]
        before, after = max(steps, key=lambda pair: pair[0].games - pair[1].games)
        loss = before.games - after.games
        cause = f' (the step "{after.step}" drops {loss:,} of the {funnel[0].games:,} read)' if loss else ""
        raise NoAnswerError(
            f"Too few games: a fit needs {FEWEST_GAMES} and has {counted(regression.games, 'game')}{cause}."
        )
    return funnel


def _is_other_variants(step: FunnelStep) -> bool:
    return step.step.startswith("variant ") and step.games >= FEWEST_GAMES


def decimals(lower: float, upper: float, reference: float = 0) -> int:
    """Enough to show an interval's width, and on which side of the `reference` each of its ends lies."""
    digits = 0
    while digits < _MOST_DECIMALS and (
        upper - lower < 4 / 10**digits
        or any(round(end, digits) == reference != end for end in (lower, upper))
    ):
        digits += 1
    return digits


def elo_text(elo: float, lower: float, upper: float) -> str:
    """'+18 Elo (95% interval +12 to +24)'."""
    number_format = f"+z,.{decimals(lower, upper)}f"
    return f"{elo:{number_format}} Elo ({interval(lower, upper, number_format)})"


def effect_text(effect: Any) -> str:
    return elo_text(effect["elo"], *wider_interval(effect))


def short_text(effect: Any) -> str:
    """'+18 Elo', rounded as in `effect_text`."""
    return effect_text(effect).split(" (")[0]


def rounded_up(elo: float) -> str:
    """For 'at most 5 Elo', which rounding down would make false."""
    return f"{np.ceil(elo):,.0f}" if elo >= 1 else f"{np.ceil(10 * elo) / 10:.1f}"


def noise_finding(noise: RatingNoise, effects: list[Row], label: str) -> str:
    """How noisy the ratings are, and the largest correction among `effects`, named by the column `label`."""
    if noise.why_unknown:
        return f"The values are not corrected for noise in the ratings: {noise.why_unknown}."
    if noise.gap_variance is None:
        opening = f"If each rating is off by about {noise.points:g} points"
    elif noise.points == 0:
        bound = f" (at most {rounded_up(noise.upper)} points each)" if noise.upper else ""
        return f"The rating slope shows no noise in the ratings{bound}, so no value is corrected for it."
    else:
        opening = (
            f"Judging by these games, each rating is off by about {noise.points:.0f} points "
            f"({interval(noise.lower, noise.upper, '.0f')}) and a gap by {noise.points * np.sqrt(2):.0f}. "
            "If so"
        )
    effects = [row for row in effects if row["term"] != "rating" and not np.isnan(row["corrected_elo"])]
    if not effects:
        return f"{opening}, the games cannot say what the values would be with exact ratings."
    largest = max(effects, key=lambda row: abs(row["corrected_elo"] - row["elo"]))
    if abs(largest["corrected_elo"] - largest["elo"]) < 0.1:
        return f"{opening}, correcting for it moves no value by as much as 0.1 Elo."
    return (
        f"{opening}, correcting for it moves no value further than {largest[label]}, "
        f"from {largest['elo']:+z.1f} to {largest['corrected_elo']:+z.1f} Elo."
    )
