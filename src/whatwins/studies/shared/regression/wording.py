"""The sentences that the regressions share."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import DataError
from whatwins.games.selection import Selection
from whatwins.result import FunnelStep
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.stats.logistic import COLLINEAR, NO_VARIATION, SEPARATION
from whatwins.studies.shared.regression.fitting import Regression
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings
from whatwins.text import counted

FEWEST_GAMES = 10

REASONS = {
    SEPARATION: "the results are perfectly predictable where it applies (separation)",
    NO_VARIATION: "it does not vary in these games (no variation)",
    COLLINEAR: "these games cannot tell it from another term (collinear)",
}


def title(subject: str, games: GameRows) -> str:
    """'Openings in Atomic', or 'Openings in DrNykterstein's Atomic games' when most are one player's."""
    variant = DISPLAY_NAMES[games.selection.variant]
    if player := games.dominant_player:
        return f"{subject} in {player.name}'s {variant} games"
    return f"{subject} in {variant}" + (" chess" if games.selection.variant == "standard" else "")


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


def term_warnings(effects: pd.DataFrame, label: str = "term") -> list[str]:
    """About terms with no value, or with a collapsed clustered error. The column `label` names them."""
    named = {reason: effects.loc[effects["status"] == status, label] for status, reason in REASONS.items()}
    warnings = [
        f"No value can be estimated for {', '.join(terms)}: {why}."
        for why, terms in named.items()
        if len(terms)
    ]
    if len(collapsed := effects.loc[effects["clustered_std_error"] < effects["std_error"] / 2, label]):
        warnings.append(
            f"Ignore the clustered interval of {', '.join(collapsed)}: it is under half as wide as the "
            "classical one, as happens when the games come from few players."
        )
    return warnings


def fitted_funnel(
    selection: Selection, regression: Regression, settings: RegressionSettings, *later: FunnelStep
) -> list[FunnelStep]:
    """The funnel, through a study's own `later` steps, to the games fitted; a DataError if too few."""
    funnel = [*selection.funnel, *later]
    if settings.draws == "drop":
        funnel.append(FunnelStep("not drawn", regression.games))
    if regression.games < FEWEST_GAMES:
        # Games of other variants are no loss, unless they leave too few by themselves.
        steps = [pair for pair in pairwise(funnel) if not _is_other_variants(pair[1])]
        before, after = max(steps, key=lambda pair: pair[0].games - pair[1].games)
        loss = before.games - after.games
        cause = f' (the step "{after.step}" drops {loss:,} of the {funnel[0].games:,} read)' if loss else ""
        raise DataError(
            f"Too few games: a fit needs {FEWEST_GAMES} and has {counted(regression.games, 'game')}{cause}."
        )
    return funnel


def _is_other_variants(step: FunnelStep) -> bool:
    return step.step.startswith("variant ") and step.games >= FEWEST_GAMES


def cautious_interval(effect: Any) -> tuple[float, float]:
    """The wider of the classical and clustered 95% intervals of a row of effects, in Elo."""
    return (
        float(np.fmin(effect["elo_lower"], effect["clustered_elo_lower"])),
        float(np.fmax(effect["elo_upper"], effect["clustered_elo_upper"])),
    )


def elo_text(elo: float, lower: float, upper: float) -> str:
    """'+18 Elo (95% interval +12 to +24)'."""
    digits = 1 if upper - lower < 4 else 0
    return f"{elo:+z.{digits}f} Elo (95% interval {lower:+z.{digits}f} to {upper:+z.{digits}f})"


def effect_text(effect: Any) -> str:
    return elo_text(effect["elo"], *cautious_interval(effect))


def rating_noise_finding(noise: pd.DataFrame, settings: RegressionSettings, label: str = "term") -> list[str]:
    """The largest shift in a `rating_noise_table`, as a list of one sentence or none."""
    shifts = noise[(noise["noise"] == settings.rating_noise) & (noise["term"] != "rating")].dropna(
        subset="shift"
    )
    if shifts.empty or not settings.rating_noise:
        return []
    largest = shifts.loc[shifts["shift"].abs().idxmax()]
    return [
        f"If ratings are off by about {settings.rating_noise:g} points, correcting for it moves these values "
        f"by at most {abs(largest['shift']):.1f} Elo ({largest[label]}, to {largest['elo']:+z.0f})."
    ]
