"""The kinds of chart that views use. Each takes a table and its `Column`s, and gives a Vega-Lite spec.

A column's heading, unit and format make the axis title and the tooltip, to which `tips` adds rows.
A row that cannot be shown is named in the chart's caption.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from whatwins.render import marks
from whatwins.render.marks import BLACK, BLUE, RED, category, mark, noted, number, plot, rule
from whatwins.render.view import Column, Lists, Spec, as_lists, is_missing

MOST_LABELLED_ROWS = 60

_LONGEST_LABEL_AT_THE_SIDE, _LONGEST_LABEL_BESIDE_A_VALUE = 20, 10
_MOST_NAMED_IN_A_NOTE = 6
_IDLE = pd.Timedelta(days=31)

Colours = Mapping[str, str] | None


def leave_out(
    table: pd.DataFrame, unwanted: pd.Series | np.ndarray, label: Column, why: str
) -> tuple[pd.DataFrame, str]:
    """The other rows, and a note such as 'Not shown (under 10 games): a3, h4.'"""
    if not unwanted.any():
        return table, ""
    return table[~unwanted], _naming(as_lists(table, [label]), unwanted, label, f"Not shown ({why})")


def intervals(
    table: pd.DataFrame,
    label: Column,
    value: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    inner: tuple[str, str] | None = None,
    reference: float | None = 0,
    signed: bool = False,
    tips: Sequence[Column] = (),
) -> Spec:
    """A dot and its interval for each row, top to bottom. `inner` is a second, thicker interval.

    Rows that share a label stand side by side, told apart by `colour`. With many labels the rows shrink
    and are named only in the tooltips. `signed` writes each value out, gains in blue and losses in red.
    """
    tips = _tips(Column(label.name, label.heading), colour, value, tips)
    plotted, note = _labelled(as_lists(table, [label, *tips], *(inner or ())), label, value)
    label, labels = tips[0], set(plotted[label.name])
    crowded = len(labels) > MOST_LABELLED_ROWS
    labels_above = signed and any(len(text) > _LONGEST_LABEL_BESIDE_A_VALUE for text in labels)
    shared, height = _rows(plotted, label, colour, colours, labels_above=labels_above)
    if signed:
        shared["color"] = {"condition": {"test": f"datum['{value.name}'] < 0", "value": RED}, "value": BLUE}
    layers = [] if reference is None else [rule(x=reference)]
    for ends, width in ((value.interval, 2), (inner, 1.5 if crowded else 5)):
        if ends:
            span = {**shared, "x": number(value, ends[0], padding=10), "x2": {"field": ends[1]}}
            layers.append(
                mark("rule", span, strokeWidth=width, opacity=0.15 if crowded else 0.55, color=BLUE)
            )
    if signed:
        plotted["written"] = [f"{text} {value.unit}" for text in value.cells(plotted)]
        written = {**shared, "x": {"value": "width"}, "text": {"field": "written"}}
        place = {"align": "right", "dy": -14} if labels_above else {"align": "left", "dx": 6}
        layers.append(mark("text", written, fontSize=13, fontWeight="bold", **place))
    dots = {**shared, "x": number(value, padding=10)}
    layers.append(mark("circle", dots, size=12 if crowded else 90, opacity=1))
    spec = plot(plotted, *layers, tips=tips, height=height)
    return noted(spec, note, _without_interval(plotted, label, value))


def bars(
    table: pd.DataFrame,
    label: Column,
    value: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    tips: Sequence[Column] = (),
) -> Spec:
    """A horizontal bar from zero for each row. Rows that share a label stand side by side."""
    tips = _tips(Column(label.name, label.heading), colour, value, tips)
    plotted, note = _labelled(as_lists(table, [label, *tips]), label, value)
    shared, height = _rows(plotted, tips[0], colour, colours)
    layers = [mark("bar", {**shared, "x": number(value, zero=True)}, height=12)]
    if value.interval:
        span = {"x": number(value, value.interval[0], zero=True), "x2": {"field": value.interval[1]}}
        layers.append(mark("rule", {**shared, **span, "color": {"value": BLACK}}))
    return noted(plot(plotted, *layers, tips=tips, height=height), note)


def columns(
    table: pd.DataFrame,
    x: Column,
    y: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    order: Sequence[Any] | None = None,
    tips: Sequence[Column] = (),
) -> Spec:
    """Vertical bars, stacked by `colour`. `order` lists every place along x, the empty ones too."""
    tips = _tips(x, colour, y, tips)
    plotted, note = _with_estimates(as_lists(table, tips), x, y)
    encoding = {
        "x": category(x, order),
        "y": number(y, zero=True),
        "color": marks.colour(plotted, colour, colours),
    }
    if colour and (shades := encoding["color"]):
        plotted["place"] = list(map(shades["scale"]["domain"].index, plotted[colour.name]))
        encoding["order"] = {"field": "place", "type": "quantitative"}
    return noted(plot(plotted, mark("bar", encoding), tips=tips), note)


def histogram(values: pd.Series, x: Column, counted: str, *, reference: float | None = None) -> Spec:
    """`counted` says what the values are of, such as 'Players'."""
    counts, edges = np.histogram(values[np.isfinite(values)], bins=min(24, max(len(values) // 2, 5)))
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "count": counts})
    height = Column("count", counted, ",d")
    blocks = {
        "x": number(x, "start"),
        "x2": {"field": "end"},
        "y": number(height, zero=True),
        "y2": {"datum": 0},
    }
    tips = [replace(x, name="start", upper="end", interval=None), height]
    spec = plot(table, mark("rect", blocks, stroke="white"), tips=tips, height=160)
    return spec if reference is None else marks.overlay(spec, rule(x=reference))


def points(
    table: pd.DataFrame,
    x: Column,
    y: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    order: Sequence[Any] | None = None,
    reference: float | None = None,
    tips: Sequence[Column] = (),
) -> Spec:
    """Dots with vertical intervals. x is a number, a time or a name. `order` lists all its names."""
    tips = _tips(x, colour, y, tips)
    plotted, note = _with_estimates(as_lists(table, tips), x, y)
    across = _across(table, x, order)
    shared = {"x": across, "color": marks.colour(plotted, colour, colours)}
    if colour and across["type"] == "nominal" and len(set(plotted[x.name])) < len(plotted[x.name]):
        shared["xOffset"] = {"field": colour.name, "type": "nominal", "sort": None}
    layers = [] if reference is None else [rule(y=reference)]
    if y.interval:
        span = {**shared, "y": number(y, y.interval[0]), "y2": {"field": y.interval[1]}}
        layers.append(mark("rule", span, strokeWidth=2, opacity=0.45, color=BLUE))
    layers.append(mark("circle", {**shared, "y": number(y)}, size=60, opacity=1))
    return noted(plot(plotted, *layers, tips=tips), note, _without_interval(plotted, x, y))


def lines(
    table: pd.DataFrame,
    x: Column,
    y: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    reference: float | None = None,
    idle: pd.Timedelta = _IDLE,
    tips: Sequence[Column] = (),
) -> Spec:
    """A line for each colour, with its interval as a band. Over time, a pause longer than `idle` is a gap."""
    tips, across = _tips(x, colour, y, tips), _across(table, x, None)
    given = as_lists(table, tips)
    blank = [any(map(is_missing, point)) for point in zip(given[x.name], given[y.name], strict=True)]
    note = _naming(given, blank, x, "Not shown (no value)")
    kept = [place for place, is_blank in enumerate(blank) if not is_blank]
    plotted = _at(given, sorted(kept, key=given[x.name].__getitem__))
    plotted |= _runs(
        plotted[x.name], plotted[colour.name] if colour else [0] * len(kept), across["type"], idle
    )
    shared = {"x": across, "color": marks.colour(plotted, colour, colours)}
    runs = {**shared, "detail": {"field": "run", "type": "nominal"}}
    layers = [] if reference is None else [rule(y=reference)]
    if y.interval:
        band = {**runs, "y": number(y, y.interval[0]), "y2": {"field": y.interval[1]}}
        layers.append(mark("area", band, opacity=0.15))
    layers.append(mark("line", {**runs, "y": number(y)}, strokeWidth=1.8, strokeJoin="round"))
    shown = {"field": "dot", "type": "quantitative", "scale": None}
    layers.append(mark("circle", {**shared, "y": number(y), "opacity": shown}, size=16))
    return noted(plot(plotted, *layers, tips=tips), note)


def _runs(xs: list[Any], line_of_point: list[Any], scale: str, idle: pd.Timedelta) -> Lists:
    """Each point's unbroken `run` within its line, and whether it is a `dot`: of a run too short to see."""
    runs: dict[Any, list[list[int]]] = defaultdict(list)
    for point, line in enumerate(line_of_point):
        if not runs[line] or (scale == "temporal" and xs[point] - xs[runs[line][-1][-1]] > idle):
            runs[line].append([])
        runs[line][-1].append(point)
    numbers, dots = [0] * len(xs), [0] * len(xs)
    for of_line in runs.values():
        for place, run in enumerate(of_line):
            is_short = scale != "nominal" and xs[run[-1]] - xs[run[0]] <= (xs[-1] - xs[0]) / 200
            for point in run:
                numbers[point], dots[point] = place, int(is_short)
    return {"run": numbers, "dot": dots}


def _across(table: pd.DataFrame, x: Column, order: Sequence[Any] | None) -> Spec:
    if pd.api.types.is_datetime64_any_dtype(table[x.name]):
        return marks.date(x)
    if order is None and pd.api.types.is_numeric_dtype(table[x.name]):
        return number(x, padding=10, nice=False)
    return category(x, order)


def _at(table: Lists, places: list[int]) -> Lists:
    return {name: [values[place] for place in places] for name, values in table.items()}


def _is_finite(value: Any) -> bool:
    return not is_missing(value) and math.isfinite(value)


def _with_estimates(table: Lists, label: Column, value: Column) -> tuple[Lists, str]:
    """The rows that have a value, and a note of the others."""
    blank = [not _is_finite(one) for one in table[value.name]]
    kept = [place for place, is_blank in enumerate(blank) if not is_blank]
    return _at(table, kept), _naming(table, blank, label, "Not shown (no estimate)")


def _labelled(table: Lists, label: Column, value: Column) -> tuple[Lists, str]:
    """As `_with_estimates`, with the labels as text."""
    table, note = _with_estimates(table, label, value)
    return table | {label.name: label.cells(table)}, note


def _rows(
    table: Lists, label: Column, colour: Column | None, colours: Colours, *, labels_above: bool = False
) -> tuple[dict[str, Spec | None], int]:
    """The channels that give each label a row, and the chart's height."""
    labels = Counter(table[label.name])
    in_a_row = max(labels.values(), default=1) if colour else 1
    thickness = 13 * in_a_row
    axis: Spec = {
        "title": None,
        "labelColor": BLACK,
        "labelFontSize": 13,
        "labelLimit": 480,
        "grid": not colour,
    }
    height = max(len(labels), 2) * (thickness + 13)
    if len(labels) > MOST_LABELLED_ROWS:
        axis, height = {"labels": False}, 380
    elif labels_above or any(len(text) > _LONGEST_LABEL_AT_THE_SIDE for text in labels):
        # At the side, long labels would leave a phone no room for the chart.
        axis |= {"labelAlign": "left", "labelPadding": 0, "labelOffset": -8 - thickness // 2}
        height = len(labels) * (thickness + 29)
    shared = {"y": category(label, **axis), "color": marks.colour(table, colour, colours)}
    if colour and in_a_row > 1 and len(labels) <= MOST_LABELLED_ROWS:
        middle = height / len(labels) / 2
        spread = {"range": [middle - thickness / 2, middle + thickness / 2]}
        shared["yOffset"] = {"field": colour.name, "type": "nominal", "sort": None, "scale": spread}
    return shared, height


def _tips(first: Column, colour: Column | None, value: Column, more: Sequence[Column]) -> list[Column]:
    return [first, *([colour] if colour else []), value, *more]


def _without_interval(table: Lists, label: Column, value: Column) -> str:
    if value.interval is None:
        return ""
    ends = zip(*(table[end] for end in value.interval), strict=True)
    unbounded = [not all(map(_is_finite, both)) for both in ends]
    return _naming(table, unbounded, label, "Too little to go on for an interval")


def _naming(table: Lists, marked: Iterable[bool], label: Column, opening: str) -> str:
    places = list(compress(count(), marked))
    if not places:
        return ""
    names = list(dict.fromkeys(text or "unknown" for text in label.cells(_at(table, places))))
    more = len(names) - _MOST_NAMED_IN_A_NOTE
    listed = ", ".join(names[:_MOST_NAMED_IN_A_NOTE])
    return f"{opening}: {listed} and {more:,} more." if more > 0 else f"{opening}: {listed}."
