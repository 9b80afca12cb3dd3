"""What the regressions share in reporting: the Result, its funnel, warnings and sentences."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, Found, FunnelStep, Result
from whatwins.rules.variants import DISPLAY_NAMES, TITLE_NAMES
from whatwins.stats.logistic import COLLINEAR, ESTIMATED, NO_VARIATION, SEPARATION
from whatwins.studies.shared.regression.fitting import (
    RegressionFit,
    Row,
    as_quoted,
    has_within,
    is_clear,
    is_within,
    wider_interval,
)
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.text import abridged, counted, elo_format, elo_text, joined, listed, share_text

FEWEST_GAMES = 10
_WITHIN = "Values are within players: unlike plain ones, they leave out skill that the ratings miss"
_NOT_WITHIN = (
    "Too few players recur for values within players, so these may include skill that the ratings miss."
)
_AS_IN_THE_POST = "As in the post, values allow only for the ratings."
_MOST_NAMED = 3

REASONS = {
    SEPARATION: "the results are perfectly predictable where it applies (separation)",
    NO_VARIATION: "it does not vary in these games (no variation)",
    COLLINEAR: "these games cannot tell it from another term (collinear)",
}


def result_of(
    study: str, subject: str, games: GameRows, own: dict[str, Any], funnel: list[FunnelStep], found: Found
) -> Result:
    """With the study's `own` settings. The `funnel` ends at the games fitted."""
    selection, player = games.selection, games.dominant_player
    warnings = selection.warnings
    if player:
        warnings.append(
            f"{player.name} is in {share_text(player.games / selection.games)} of these games, so the "
            "values describe that player and their opponents, and the clustered errors are by opponent."
        )
    return Result(
        study,
        f"{subject} in {games_name(selection.variant, player)}",
        funnel[-1].games,
        selection.settings | own | {"clustering": "opponent" if player else "dyadic"},
        funnel,
        found.findings,
        warnings + found.warnings,
        found.tables,
        answers=found.answers,
    )


def games_name(variant: str, player: Player | None) -> str:
    """'Atomic', or 'DrNykterstein's Atomic games' when most are that player's."""
    return f"{player.name}'s {DISPLAY_NAMES[variant]} games" if player else TITLE_NAMES[variant]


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


def fitted_funnel(games: GameRows, regression: RegressionFit, *later: FunnelStep) -> list[FunnelStep]:
    """The funnel, through a study's own `later` steps, to the games fitted; a NoAnswerError if too few."""
    funnel = [*games.selection.funnel, *later]
    if games.settings.drawn_games == "drop":
        funnel.append(FunnelStep("not drawn", regression.games))
    if regression.games < FEWEST_GAMES:
        # The first filter drops other variants, which is no loss unless it leaves too few by itself.
        steps = funnel[1:] if funnel[1].games >= FEWEST_GAMES else funnel
        before, after = max(pairwise(steps), key=lambda pair: pair[0].games - pair[1].games)
        loss = before.games - after.games
        cause = f' (the step "{after.step}" drops {loss:,} of the {funnel[0].games:,} read)' if loss else ""
        raise NoAnswerError(
            f"Too few games: a fit needs {FEWEST_GAMES} and has {counted(regression.games, 'game')}{cause}."
        )
    return funnel


def funnels_table(used: dict[str, Selection]) -> pd.DataFrame:
    """What each of a preset's filters left for each of the tables named."""
    steps = [(table, *step) for table, selection in used.items() for step in selection.funnel]
    return pd.DataFrame(steps, columns=["table", "step", "games"])


def effect_text(effect: Any) -> str:
    return elo_text(effect["elo"], *wider_interval(effect))


def short_text(effect: Any) -> str:
    """'+18 Elo', rounded as in `effect_text`."""
    return f"{effect['elo']:{elo_format(*wider_interval(effect))}} Elo"


def effect_headline(effect: Any, *, is_vague: bool) -> str:
    """What a term is worth. `is_vague` says that its interval is too wide to call it small."""
    if effect["status"] != ESTIMATED:
        return "These games cannot say"
    if is_clear(effect):
        return f"About {short_text(effect)}"
    if is_vague:
        return "Too few games to tell"
    return f"Little or nothing: at most {rounded_up(max(map(abs, wider_interval(effect))))} Elo"


def rounded_up(elo: float) -> str:
    """For 'at most 5 Elo', which rounding down would make false."""
    return f"{np.ceil(elo):,.0f}" if elo >= 1 else f"{np.ceil(10 * elo) / 10:.1f}"


def clear_alone(names: list[str], among: int) -> str:
    """Of the terms whose own intervals exclude zero, but not by enough for a search `among` so many."""
    if not names:
        return ""
    subject = (
        f"interval for {names[0]} excludes" if len(names) == 1 else f"intervals for {listed(names)} exclude"
    )
    return f"The {subject} zero, but narrowly enough to be chance among {among} terms."


def saying_whether_within(answer: Answer, effects: list[Row], label: str) -> Answer:
    """Of an answer about these `effects`, which are named by the column `label`."""
    effects = _valued(effects)
    if any(map(is_within, effects)):
        return replace(answer, detail=joined(answer.detail, f"{_WITHIN}{_exceptions(effects, label)}."))
    if any(map(has_within, effects)):
        return replace(answer, detail=joined(answer.detail, within_finding(effects, label)))
    return replace(answer, warning=joined(answer.warning, _NOT_WITHIN))


def _valued(effects: list[Row]) -> list[Row]:
    return [row for row in effects if row["term"] != "rating" and not np.isnan(row["elo"])]


def _exceptions(effects: list[Row], label: str) -> str:
    plain = [row[label] for row in effects if not has_within(row)]
    return f" (except {abridged(plain, _MOST_NAMED)}, where the same players seldom vary)" if plain else ""


def within_finding(effects: list[Row], label: str) -> str:
    """Whether the `effects`, named by the column `label`, are within players, and how much that matters."""
    effects = _valued(effects)
    within = [row for row in effects if has_within(row)]
    if not within:
        return _NOT_WITHIN

    def shift(row: Row) -> float:
        return abs(row["elo"] - row["within_elo"]) / (row["within_upper"] - row["within_elo"])

    furthest = max(within, key=shift)
    if not is_within(furthest):
        opening = f"{_AS_IN_THE_POST} Within players, which leaves out skill that the ratings miss,"
        if shift(furthest) <= 1:
            return f"{opening} they are much the same."
        value = elo_text(furthest["within_elo"], furthest["within_lower"], furthest["within_upper"])
        return f"{opening} {furthest[label]} is worth {value}, not {short_text(furthest)}."
    opening = "The values are within players, so they leave out lasting skill that the ratings miss"
    opening += _exceptions(effects, label)
    if shift(furthest) <= 1:
        return f"{opening}. Allowing only for the ratings gives much the same."
    return (
        f"{opening}. Allowing only for the ratings, {furthest[label]} would seem worth "
        f"{short_text(furthest)}, not {short_text(as_quoted(furthest))}."
    )
