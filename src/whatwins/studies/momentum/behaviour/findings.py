"""The behaviour tables in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from whatwins.result import Answer, sureness_of
from whatwins.studies.momentum.behaviour.averages import POWER_Z, Difference
from whatwins.studies.momentum.behaviour.streak_kernels import LONGEST_STREAK
from whatwins.studies.momentum.verdict import Z_95, Row, could_be_missed, points_text, signed_format

# Playing on, the first game and the hour are asked of every history, so chance has three tries.
_SIDE_QUESTIONS = 3
_MAY_BE_CHANCE = f"As one of {_SIDE_QUESTIONS} side questions, that could be chance."


def streak_name(streak: int) -> str:
    if streak == 0:
        return "no streak"
    one, several = ("win", "wins") if streak > 0 else ("loss", "losses")
    or_more = "+" if abs(streak) == LONGEST_STREAK else ""
    return f"{abs(streak)}{or_more} {one if abs(streak) == 1 else several}"


def streak_findings(contrasts: pd.DataFrame) -> Iterator[str]:
    last_result, losses, _ = contrasts.to_dict("records")
    if np.isnan(last_result["band_lower"]):
        yield "Too few games in a row to tell whether streaks matter."
        return
    yield f"Against expectation, scores after a win and after a loss differ by {_in_band(last_result)}"
    if not np.isnan(losses["band_lower"]):
        yield f"After {losses['after']} in a row, the score differs from expectation by {_in_band(losses)}"


def _in_band(row: Row) -> str:
    excess, lower, upper = (100 * row[name] for name in ("excess", "band_lower", "band_upper"))
    number_format = signed_format((excess - lower) / 2, (excess - upper) / 2)
    opening = f"{excess:{number_format}} percentage points. That is"
    band = f"the {lower:{number_format}} to {upper:{number_format}} that form and moving ratings give"
    if lower <= excess <= upper:
        error = (upper - lower) / (2 * Z_95)
        return f"{opening} within {band} with no effect. {could_be_missed((Z_95 + POWER_Z) * error)}"
    return (
        f"{opening} {'above' if excess > upper else 'below'} {band} with no effect (95% band). The band "
        "knows no form that changes within a session, so go by the verdict."
    )


def playing_on_finding(table: pd.DataFrame, difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether playing on depends on the result."
    shares = table.set_index("after")["played_on"]
    doubt = f" {_MAY_BE_CHANCE}" if _is_clear(difference) and not _stands_out(difference) else ""
    return (
        f"The session goes on after {shares['win']:.0%} of wins and {shares['loss']:.0%} of losses. For the "
        "same player in the same rating pool, that chance after a win differs from that after a loss by "
        f"{_size(difference)}.{doubt}"
    )


def playing_on_answer(difference: Difference) -> Iterator[Answer]:
    if _stands_out(difference):
        yield Answer(
            "Do sessions end on a win or on a loss?",
            f"Sessions end more often on a {'loss' if difference.estimate > 0 else 'win'}",
            f"After a win rather than a loss, the chance of playing on differs by {_size(difference)}.",
            weight=0.3,
            sureness=sureness_of(difference.lower, difference.upper),
            charts=("playing-on-difference", "playing-on"),
            tables=("playing_on",),
        )


def first_game_finding(difference: Difference) -> str:
    if np.isnan(difference.estimate):
        return "Too few games to tell whether a session's first game goes differently."
    if not _is_clear(difference):
        return (
            f"A session's first game does not clearly differ from its second: {_size(difference)}. "
            f"{could_be_missed(100 * difference.detectable, 'A difference')}"
        )
    how = "worse" if difference.estimate < 0 else "better"
    if not _stands_out(difference):
        return f"A session's first game may go {how} than its second: {_size(difference)}. {_MAY_BE_CHANCE}"
    return f"Against expectation, a session's first game goes {how} than its second: {_size(difference)}."


def first_game_answer(difference: Difference) -> Iterator[Answer]:
    if _stands_out(difference):
        yield Answer(
            "Does a session's first game go differently?",
            f"A session's first game goes {'worse' if difference.estimate < 0 else 'better'} than its second",
            f"Against what the ratings expect, its score differs by {_size(difference)}.",
            weight=0.4,
            sureness=sureness_of(difference.lower, difference.upper),
            charts=("first-game", "session-places"),
            tables=("session_places",),
        )


def hour_finding(parts: Mapping[str, Difference], timezone: str) -> str:
    if (name := _most_striking(parts)) is None:
        return "Too few games at different hours to tell whether the time of day matters."
    part = parts[name]
    measured = (
        f"{name} {timezone}, the quarter of the day that stands out most, differs from the rest by "
        f"{_size(part)}. The interval is widened for having picked one of four."
    )
    if _stands_out(part):
        return f"The score differs by time of day: {measured}"
    if _is_clear(part):
        return f"The score may differ by time of day: {measured} {_MAY_BE_CHANCE}"
    return f"No difference by time of day shows: {measured} {could_be_missed(100 * part.detectable, 'A gap')}"


def hour_answer(parts: Mapping[str, Difference], timezone: str) -> Iterator[Answer]:
    if (name := _most_striking(parts)) and _stands_out(part := parts[name]):
        yield Answer(
            "Does the time of day matter?",
            f"Games begun at {name} go {'worse' if part.estimate < 0 else 'better'}",
            f"Against what the ratings expect, the score then ({timezone}) differs from the rest of the day "
            f"by {_size(part)}.",
            weight=0.3,
            sureness=sureness_of(part.lower, part.upper),
            warning="Opponents differ by the hour too.",
            charts=("day-parts", "hours"),
            tables=("hours",),
        )


def _most_striking(parts: Mapping[str, Difference]) -> str | None:
    known = {name: part for name, part in parts.items() if part.upper > part.lower}
    heights = {name: abs(part.estimate) / (part.upper - part.lower) for name, part in known.items()}
    return max(heights, key=heights.__getitem__, default=None)


def _is_clear(difference: Difference) -> bool:
    return difference.lower > 0 or difference.upper < 0


def _stands_out(difference: Difference) -> bool:
    return difference.p_value < 0.05 / _SIDE_QUESTIONS


def _size(difference: Difference) -> str:
    return points_text(100 * difference.estimate, 100 * difference.lower, 100 * difference.upper)
