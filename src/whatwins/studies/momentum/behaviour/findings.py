"""The behaviour tables in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from whatwins.studies.momentum.behaviour.averages import POWER_Z, Difference
from whatwins.studies.momentum.behaviour.streak_kernels import LONGEST_STREAK
from whatwins.studies.shared.regression.effects import Z_95


def streak_name(streak: int) -> str:
    if streak == 0:
        return "no streak"
    one, several = ("win", "wins") if streak > 0 else ("loss", "losses")
    return f"{abs(streak)}{'+' * (abs(streak) == LONGEST_STREAK)} {one if abs(streak) == 1 else several}"


def streak_findings(contrasts: pd.DataFrame) -> Iterator[str]:
    last_result, losses, _ = contrasts.to_dict("records")
    if np.isnan(last_result["band_lower"]):
        yield "Too few games in a row to tell whether streaks matter."
        return
    yield (
        f"Against expectation, the score after a win differs from that after a loss by "
        f"{100 * last_result['excess']:+z.1f} percentage points. {_against_band(last_result)}"
    )
    if not np.isnan(losses["band_lower"]):
        yield (
            f"After {losses['after']} in a row, the score differs from expectation by "
            f"{100 * losses['excess']:+z.1f} percentage points. {_against_band(losses)}"
        )


def _against_band(row: Mapping[Any, Any]) -> str:
    band = (
        f"the {_span(row['band_lower'], row['band_upper'])} that form and moving ratings give with no effect"
    )
    if row["band_lower"] <= row["excess"] <= row["band_upper"]:
        error = (row["band_upper"] - row["band_lower"]) / (2 * Z_95)
        return f"That is within {band}.{_reach((Z_95 + POWER_Z) * error)}"
    return f"That is {'above' if row['excess'] > row['band_upper'] else 'below'} {band} (95% band)."


def playing_on_finding(table: pd.DataFrame, difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether the result changes the chance of playing on."
    shares = table.set_index("after")["played_on"]
    return (
        f"The session goes on after {shares['win']:.0%} of wins and {shares['loss']:.0%} of losses. For the "
        f"same player, a win changes that chance by {_size(difference)}."
    )


def first_game_finding(difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether a session's first game goes differently."
    if difference.lower <= 0 <= difference.upper:
        return (
            f"A session's first game does not clearly differ from its second: {_size(difference)}."
            f"{_reach(difference.detectable)}"
        )
    how = "worse" if difference.estimate < 0 else "better"
    return f"Against expectation, a session's first game goes {how} than its second: {_size(difference)}."


def hour_finding(parts: Mapping[str, Difference], timezone: str) -> str:
    known = {name: part for name, part in parts.items() if part.upper > part.lower}
    if not known:
        return "Too few games at different hours to tell whether the time of day matters."
    name, part = max(known.items(), key=lambda item: abs(item[1].estimate) / (item[1].upper - item[1].lower))
    is_clear = part.lower > 0 or part.upper < 0
    verdict = "The time of day matters" if is_clear else "No effect of the time of day shows"
    return (
        f"{verdict}: {name} {timezone}, the quarter of the day that stands out most, differs from the "
        f"rest by {_size(part)}.{'' if is_clear else _reach(part.detectable)}"
    )


def _reach(detectable: float) -> str:
    return f" These games could show {100 * detectable:.1f} points or more."


def _size(difference: Difference) -> str:
    return (
        f"{100 * difference.estimate:+z.1f} percentage points "
        f"(95% interval {_span(difference.lower, difference.upper)})"
    )


def _span(lower: float, upper: float) -> str:
    return f"{100 * lower:+z.1f} to {100 * upper:+z.1f}"
