"""Shares drawn as log odds, on which a logistic curve is a straight line."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from whatwins.render import marks
from whatwins.render.marks import BLUE, mark, noted, number, overlay, plot, span
from whatwins.render.view import Column, Spec, estimate

# For a share of 0 and of 1: the way that its triangle points, and its place in pixels.
_OFF_THE_CHART = {0: ("triangle-down", "height"), 1: ("triangle-up", 0)}
_ROOM_FOR_A_TRIANGLE = 16


def log_odds_axis(share: Column) -> Column:
    return estimate(f"{share.name}_log_odds", share.label, "z.2f", "log_odds_", "log odds", reference=None)


def log_odds_points(
    table: pd.DataFrame,
    x: Column,
    share: Column,
    *,
    colour: Column | None = None,
    tips: Sequence[Column] = (),
) -> Spec:
    """As `charting.points`, with the ends of each interval transformed too.

    A share of 0 or 1 has infinite log odds, so it is a triangle at the edge, on its interval's finite end.
    """
    axis = log_odds_axis(share)
    assert share.interval and axis.interval
    given, drawn = [share.name, *share.interval], [axis.name, *axis.interval]
    table = table.assign(**{new: logit(table[old]) for old, new in zip(given, drawn, strict=True)})
    is_infinite = np.isinf(table[axis.name])
    shared = {"x": number(x, padding=10, nice=False), "color": marks.colour(table, colour)}
    named = [x, colour] if colour else [x]

    def bar(ends: dict[str, Spec]) -> Spec:
        return mark("rule", {**shared, **ends}, strokeWidth=2, opacity=0.45, color=BLUE)

    dot = mark("circle", {**shared, "y": number(axis)}, size=60, opacity=1)
    bars = bar(span("y", axis, *axis.interval))
    spec = plot(table[~is_infinite], bars, dot, tips=[*named, axis, replace(share, interval=None), *tips])
    for extreme, (shape, edge) in _OFF_THE_CHART.items():
        if len(rows := table[table[share.name] == extreme]):
            finite_end = number(axis, axis.interval[1 - extreme], padding=_ROOM_FOR_A_TRIANGLE)
            at_edge = {**shared, "y": {"value": edge}}
            triangle = mark("point", at_edge, shape=shape, size=70, filled=True, opacity=1)
            bars = bar({"y": finite_end, "y2": {"value": edge}})
            spec = overlay(spec, plot(rows, bars, triangle, tips=[*named, share, *tips]))
    if not is_infinite.any():
        return spec
    return noted(
        spec,
        "A triangle at the edge is a share of 0% or 100%, whose log odds are infinite; its bar starts at the "
        "other end of its interval.",
    )
