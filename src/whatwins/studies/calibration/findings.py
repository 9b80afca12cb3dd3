"""The calibration study in sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from whatwins.stats.logistic import ESTIMATED, fit_logistic
from whatwins.studies.shared.regression.effects import Z_95
from whatwins.studies.shared.regression.wording import REASONS, cautious_interval, effect_text
from whatwins.text import counted

# An interval that holds "nothing" and is wider than this rules out too little to be a finding.
_WIDE_ELO = 40
_WIDE_SLOPE = 0.4
_WIDE_DRAW_TREND = 0.3
_MANY_DRAWS = 0.1

ESTIMATED_RATINGS = (
    "With Chess.com's estimated ratings the slope is too high where opponents' ratings move by more than "
    "usual, as new accounts' do, and too low where by less, so the slopes of groups may not compare."
)


def findings(tables: dict[str, pd.DataFrame], variant: str, draws_dropped: bool) -> list[str]:
    effects = tables["effects"].set_index("term")
    return [
        _white_finding(
            effects.loc["white"], "The horde (White)" if variant == "horde" else "White", draws_dropped
        ),
        _slope_finding(effects.loc["rating"]),
        _draws_finding(tables["draws"]),
    ]


def many_draws_warning(draws: pd.DataFrame, draws_dropped: bool) -> Iterator[str]:
    if draws_dropped and (share := draws["draws"].sum() / draws["games"].sum()) > _MANY_DRAWS:
        yield (
            f"{share:.0%} of these games are draws, and dropping them enlarges the slope and White's "
            "advantage. Ratings foretell the score with draws as half a point, which --draws half fits."
        )


def _white_finding(white: pd.Series, side: str, draws_dropped: bool) -> str:
    if white["status"] != ESTIMATED:
        return f"White's advantage cannot be estimated: {REASONS[white['status']]}."
    lower, upper = cautious_interval(white)
    if lower < 0 < upper:
        verdict = "too few games to tell" if upper - lower > _WIDE_ELO else "no clear advantage either way"
        return f"{side} against Black: {verdict}, at {effect_text(white)}."
    return (
        f"{side} has {'an advantage' if lower > 0 else 'a handicap'} of {effect_text(white)}, "
        f"or {expit(white['estimate']):.1%} of the {'wins' if draws_dropped else 'points'} at equal ratings."
    )


def _slope_finding(rating: pd.Series) -> str:
    if rating["status"] != ESTIMATED:
        return f"The rating slope cannot be estimated: {REASONS[rating['status']]}."
    lower, upper = cautious_interval(rating)
    if upper < 1:
        verdict = "rating gaps overstate the favourite's chances"
    elif lower > 1:
        verdict = "rating gaps understate the favourite's chances"
    elif upper - lower > _WIDE_SLOPE:
        verdict = "too few games to tell whether ratings are calibrated"
    else:
        verdict = "ratings predict results about as they should"
    digits = 3 if upper - lower < 0.04 else 2
    return (
        f"The rating slope is {rating['elo']:z.{digits}f} of nominal (95% interval {lower:z.{digits}f} to "
        f"{upper:z.{digits}f}): {verdict}. A lead of 100 points is worth {100 * rating['elo']:z.0f} Elo."
    )


def _draws_finding(draws: pd.DataFrame) -> str:
    drawn, games = draws["draws"].sum(), draws["games"].sum()
    if not drawn:
        return f"None of {counted(games, 'game')} is a draw."
    share = f"Draws are {drawn / games:.1%} of {counted(games, 'game')}"
    hundreds = (draws["rating"] - draws["rating"].mean()) / 100
    trend = fit_logistic(np.c_[hundreds, np.ones(len(draws))], draws["draws"], draws["games"])
    change, lower, upper = np.expm1(trend.estimate[0] + np.array([0, -Z_95, Z_95]) * trend.std_error[0])
    if trend.status[0] != ESTIMATED or (lower < 0 < upper and upper - lower > _WIDE_DRAW_TREND):
        return f"{share}; too few games to tell whether that changes with rating."
    verb = "show no clear trend, at" if lower < 0 < upper else "change by"
    return (
        f"{share}. Their odds {verb} {change:+z.1%} for each 100 points of the players' mean rating "
        f"(95% interval {lower:+z.1%} to {upper:+z.1%})."
    )


def slope_differences(slopes: pd.DataFrame, effects: pd.DataFrame) -> Iterator[str]:
    """Only splits whose slopes differ by Cochran's test get a sentence.

    The groups' errors are classical, so they are widened as much as clustering widens the overall slope's.
    """
    rating = effects.set_index("term").loc["rating"]
    widening = np.fmax(rating["clustered_std_error"] / rating["std_error"], 1)
    margin = widening * (slopes["slope_upper"] - slopes["slope"])
    slopes = slopes.assign(slope_lower=slopes["slope"] - margin, slope_upper=slopes["slope"] + margin)
    for by, groups in slopes.dropna(subset="slope").groupby("by", sort=False):
        error = (groups["slope_upper"] - groups["slope"]) / Z_95
        surprise = (groups["slope"] - np.average(groups["slope"], weights=error**-2)) / error
        if len(groups) > 1 and chdtrc(len(groups) - 1, np.sum(surprise**2)) < 0.01:
            # The clearest extremes, for the largest estimates tend to be the noisiest.
            low, high = (groups.loc[place] for place in (surprise.idxmin(), surprise.idxmax()))
            yield f"The slope differs by {by}: {_slope_text(low)}, against {_slope_text(high)}."


def _slope_text(group: pd.Series) -> str:
    return "{slope:z.2f} ({slope_lower:z.2f} to {slope_upper:z.2f}) for {group}".format_map(group)
