"""The kinds of chart that views draw. Each takes a table and its `Column`s, and gives a Vega-Lite spec.

A column's heading, unit and format make the axis title and the tooltip, to which `tips` adds rows.
A row that cannot be drawn is named in the chart's caption.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whatwins.render import marks
from whatwins.render.marks import BLACK, BLUE, RED, category, mark, noted, number, plot, rule
from whatwins.render.view import Column, Spec

MOST_LABELLED_ROWS = 60

_LONGEST_LABEL_AT_THE_SIDE, _LONGEST_LABEL_BESIDE_A_VALUE = 20, 10
_MOST_NAMED_IN_A_NOTE = 6
_IDLE = pd.Timedelta(days=31)

Colours = Mapping[str, str] | None


def leave_out(table: pd.DataFrame, unwanted: pd.Series, label: Column, why: str) -> tuple[pd.DataFrame, str]:
    """The other rows, and a note such as 'Not drawn (under 10 games): a3, h4.'"""
    if not unwanted.any():
        return table, ""
    return table[~unwanted], _naming(table[unwanted], label, f"Not drawn ({why})")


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
    table, label, note = _drawable(table, label, value)
    crowded = table[label.name].nunique() > MOST_LABELLED_ROWS
    labels_above = signed and table[label.name].str.len().max() > _LONGEST_LABEL_BESIDE_A_VALUE
    shared, height = _rows(table, label, colour, colours, labels_above=labels_above)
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
        table = table.assign(written=[f"{text} {value.unit}" for text in value.cells(table)])
        written = {**shared, "x": {"value": "width"}, "text": {"field": "written"}}
        place = {"align": "right", "dy": -14} if labels_above else {"align": "left", "dx": 6}
        layers.append(mark("text", written, fontSize=13, fontWeight="bold", **place))
    dots = {**shared, "x": number(value, padding=10)}
    layers.append(mark("circle", dots, size=12 if crowded else 90, opacity=1))
    spec = plot(table, *layers, tips=_tips(label, colour, value, tips), height=height)
    return noted(spec, note, _without_interval(table, label, value))


def bars(
    table: pd.DataFrame,
    label: Column,
    value: Column,
    *,
    colour: Column | None = None,
    colours: Colours = None,
    tips: Sequence[Column] = (),
) -> Spec:
    """A level bar from zero for each row. Rows that share a label stand side by side."""
    table, label, note = _drawable(table, label, value)
    shared, height = _rows(table, label, colour, colours)
    layers = [mark("bar", {**shared, "x": number(value, zero=True)}, height=12)]
    if value.interval:
        span = {"x": number(value, value.interval[0], zero=True), "x2": {"field": value.interval[1]}}
        layers.append(mark("rule", {**shared, **span, "color": {"value": BLACK}}))
    return noted(plot(table, *layers, tips=_tips(label, colour, value, tips), height=height), note)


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
    """Upright bars, stacked by `colour`. `order` lists every place along x, the empty ones too."""
    table, note = leave_out(table, table[y.name].isna(), x, "no estimate")
    encoding = {
        "x": category(x, order),
        "y": number(y, zero=True),
        "color": marks.colour(table, colour, colours),
    }
    if colour and (shades := encoding["color"]):
        table = table.assign(place=table[colour.name].map(shades["scale"]["domain"].index))
        encoding["order"] = {"field": "place", "type": "quantitative"}
    return noted(plot(table, mark("bar", encoding), tips=_tips(x, colour, y, tips)), note)


def histogram(values: pd.Series, x: Column, counted: str, *, reference: float | None = None) -> Spec:
    """`counted` says what the values are of, such as 'Players'."""
    counts, edges = np.histogram(values[np.isfinite(values)], bins=min(24, max(len(values) // 2, 5)))
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "count": counts})
    count = Column("count", counted, ",d")
    blocks = {
        "x": number(x, "start"),
        "x2": {"field": "end"},
        "y": number(count, zero=True),
        "y2": {"datum": 0},
    }
    tips = [replace(x, name="start", upper="end", interval=None), count]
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
    """Dots with upright intervals. x is a number, a time or a name; `order` makes it names, and lists all."""
    table, note = leave_out(table, ~np.isfinite(table[y.name].astype(float)), x, "no estimate")
    shared = {"x": _across(table, x, order), "color": marks.colour(table, colour, colours)}
    if colour and shared["x"] and shared["x"]["type"] == "nominal" and table[x.name].duplicated().any():
        shared["xOffset"] = {"field": colour.name, "type": "nominal", "sort": None}
    layers = [] if reference is None else [rule(y=reference)]
    if y.interval:
        span = {**shared, "y": number(y, y.interval[0]), "y2": {"field": y.interval[1]}}
        layers.append(mark("rule", span, strokeWidth=2, opacity=0.45, color=BLUE))
    layers.append(mark("circle", {**shared, "y": number(y)}, size=60, opacity=1))
    return noted(plot(table, *layers, tips=_tips(x, colour, y, tips)), note, _without_interval(table, x, y))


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
    table, note = leave_out(table, table[[x.name, y.name]].isna().any(axis=1), x, "no value")
    table = table.sort_values(x.name, kind="stable").reset_index(drop=True).assign(run=0, dot=0)
    line = table[colour.name] if colour else table["run"]
    if pd.api.types.is_datetime64_any_dtype(table[x.name]):
        table["run"] = (table[x.name].groupby(line).diff() > idle).groupby(line).cumsum()
    # A run too short to see as a line shows as dots.
    run = table[x.name].groupby([line, table["run"]])
    if len(table) and not pd.api.types.is_string_dtype(table[x.name]):
        extent = table[x.name].max() - table[x.name].min()
        table["dot"] = (run.transform("max") - run.transform("min") <= extent / 200).astype(int)
    shared = {"x": _across(table, x, None), "color": marks.colour(table, colour, colours)}
    runs = {**shared, "detail": {"field": "run", "type": "nominal"}}
    layers = [] if reference is None else [rule(y=reference)]
    if y.interval:
        band = {**runs, "y": number(y, y.interval[0]), "y2": {"field": y.interval[1]}}
        layers.append(mark("area", band, opacity=0.15))
    layers.append(mark("line", {**runs, "y": number(y)}, strokeWidth=1.8, strokeJoin="round"))
    shown = {"field": "dot", "type": "quantitative", "scale": None}
    layers.append(mark("circle", {**shared, "y": number(y), "opacity": shown}, size=16))
    return noted(plot(table, *layers, tips=_tips(x, colour, y, tips)), note)


def _across(table: pd.DataFrame, x: Column, order: Sequence[Any] | None) -> Spec:
    if pd.api.types.is_datetime64_any_dtype(table[x.name]):
        return marks.date(x)
    if order is None and pd.api.types.is_numeric_dtype(table[x.name]):
        return number(x, padding=10, nice=False)
    return category(x, order)


def _drawable(table: pd.DataFrame, label: Column, value: Column) -> tuple[pd.DataFrame, Column, str]:
    """The rows that have a value, with their labels as text, and a note of the others."""
    table, note = leave_out(table, ~np.isfinite(table[value.name].astype(float)), label, "no estimate")
    return table.assign(**{label.name: label.cells(table)}), Column(label.name, label.heading), note


def _rows(
    table: pd.DataFrame, label: Column, colour: Column | None, colours: Colours, *, labels_above: bool = False
) -> tuple[dict[str, Spec | None], int]:
    """The channels that give each label a row, and the chart's height."""
    labels = table[label.name].unique()
    in_a_row = int(table[label.name].value_counts().max()) if colour and len(labels) else 1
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


def _without_interval(table: pd.DataFrame, label: Column, value: Column) -> str:
    if value.interval is None:
        return ""
    bounded = np.all([np.isfinite(table[end].astype(float)) for end in value.interval], axis=0)
    return "" if bounded.all() else _naming(table[~bounded], label, "Too little to go on for an interval")


def _naming(rows: pd.DataFrame, label: Column, opening: str) -> str:
    if not len(rows):
        return ""
    names = list(dict.fromkeys(text or "unknown" for text in label.cells(rows)))
    more = len(names) - _MOST_NAMED_IN_A_NOTE
    listed = ", ".join(names[:_MOST_NAMED_IN_A_NOTE])
    return f"{opening}: {listed} and {more:,} more." if more > 0 else f"{opening}: {listed}."
