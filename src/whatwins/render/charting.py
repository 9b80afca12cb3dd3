"""The kinds of chart that views use. Each takes a table and its `Column`s, and gives a Vega-Lite spec.

A column's heading, unit and format make the axis title and the tooltip, to which `tips` adds rows.
A row that cannot be shown is named in the chart's caption.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whatwins.render import marks
from whatwins.render.marks import BLACK, BLUE, RED, category, mark, noted, number, plot, reference_lines, span
from whatwins.render.view import Column, Spec
from whatwins.text import abridged, counted, natural_order

MOST_LABELLED_ROWS = 60

_LONGEST_LABEL_AT_THE_SIDE, _LONGEST_LABEL_BESIDE_A_VALUE = 20, 10
_MOST_NAMED_IN_A_NOTE = 6
_IDLE = pd.Timedelta(days=31)


def leave_out(
    table: pd.DataFrame, unwanted: pd.Series | np.ndarray, label: Column, why: str
) -> tuple[pd.DataFrame, str]:
    """The other rows, and a note such as 'Not shown (under 10 games): a3, h4.'"""
    if not unwanted.any():
        return table, ""
    return table[~unwanted], f"Not shown ({why}): {_names(table[unwanted], label)}."


def leave_out_sparse(
    table: pd.DataFrame, fewest: int, label: Column, among: pd.Series | None = None
) -> tuple[pd.DataFrame, str]:
    """Leaves out the bands that have too few `games`, and counts them. How the games ended has no say,
    since a chart without its shares of 0 and 1 shows another trend. `among` has each row's band's games."""
    sparse = (table["games"] if among is None else among) < fewest
    kept, note = leave_out(table, sparse, label, f"under {fewest} games")
    if note:
        note += f" That is {table['games'][sparse].sum():,} of the {counted(table['games'].sum(), 'game')}."
    return kept, note


def intervals(
    table: pd.DataFrame,
    label: Column,
    value: Column,
    *,
    colour: Column | None = None,
    inner: bool = False,
    signed: bool = False,
    tips: Sequence[Column] = (),
) -> Spec:
    """A dot and its interval for each row, top to bottom. `inner` adds the 66% interval, thicker.

    Rows that share a label stand side by side, told apart by `colour`. With many labels the rows shrink
    and are named only in the tooltips. `signed` writes each value out, gains in blue and losses in red.
    """
    table, note = _with_estimates(table, label, value)
    labels = label.cells(table)
    table = table.assign(**{label.name: labels})
    crowded = len(set(labels)) > MOST_LABELLED_ROWS
    labels_above = signed and any(len(text) > _LONGEST_LABEL_BESIDE_A_VALUE for text in labels)
    shared, height = _rows(table, label, colour, labels_above=labels_above)
    if signed:
        shared["color"] = {"condition": {"test": f"datum['{value.name}'] < 0", "value": RED}, "value": BLUE}
    layers = reference_lines("x", value)
    if layers and _has_labels_above(shared):
        # A line from top to bottom would strike through the labels, so each row has its own piece.
        size = height / len(set(labels)) - 31
        look = {"color": marks.INK, "orient": "vertical", "size": size, "thickness": 1}
        layers = [mark("tick", {**layers[0]["encoding"], "y": shared["y"]}, opacity=1, **look)]
    if value.interval:
        lower, upper = value.interval
        widths = {"": 2, "_66": 1.5 if crowded else 5} if inner else {"": 2}
        for suffix, width in widths.items():
            ends = {**shared, **span("x", value, lower + suffix, upper + suffix, padding=10)}
            layers.append(
                mark("rule", ends, strokeWidth=width, opacity=0.15 if crowded else 0.55, color=BLUE)
            )
    if signed:
        table = table.assign(written=[f"{text} {value.unit}" for text in value.cells(table)])
        written = {**shared, "x": {"value": "width"}, "text": {"field": "written"}}
        place = {"align": "right", "dy": -14} if labels_above else {"align": "left", "dx": 6}
        layers.append(mark("text", written, fontSize=13, fontWeight="bold", **place))
    dots = {**shared, "x": _along_rows(shared, value, padding=10)}
    layers.append(mark("circle", dots, size=12 if crowded else 90, opacity=1))
    spec = plot(table, *layers, tips=_tips(label, colour, value, tips), height=height)
    return noted(spec, note, _without_interval(table, label, value))


def bars(
    table: pd.DataFrame, y: Column, x: Column, *, colour: Column | None = None, tips: Sequence[Column] = ()
) -> Spec:
    """A horizontal bar from zero for each row. Rows that share a label, `y`, stand side by side."""
    table, note = _with_estimates(table, y, x)
    table = table.assign(**{y.name: y.cells(table)})
    shared, height = _rows(table, y, colour)
    bar = mark("bar", {**shared, "x": _along_rows(shared, x, zero=True)}, height=12)
    return noted(plot(table, bar, tips=_tips(y, colour, x, tips), height=height), note)


def columns(
    table: pd.DataFrame, x: Column, y: Column, *, colour: Column | None = None, tips: Sequence[Column] = ()
) -> Spec:
    """Vertical bars, stacked by `colour`."""
    table, note = _with_estimates(table, x, y)
    shades = marks.colour(table, colour)
    encoding = {"x": category(x), "y": number(y, zero=True), "color": shades}
    if colour and shades:
        table = table.assign(place=table[colour.name].map(shades["scale"]["domain"].index))
        encoding["order"] = {"field": "place", "type": "quantitative"}
    return noted(plot(table, mark("bar", encoding), tips=_tips(x, colour, y, tips)), note)


def histogram(values: pd.Series, x: Column, of_what: str) -> Spec:
    """`of_what` says what the values are of, such as 'Players'."""
    counts, edges = np.histogram(values[np.isfinite(values)], bins=min(24, max(len(values) // 2, 5)))
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "count": counts})
    height = Column("count", of_what, ",d")
    blocks = {**span("x", x, "start", "end"), "y": number(height, zero=True), "y2": {"datum": 0}}
    tips = [replace(x, name="start", upper="end", interval=None), height]
    spec = plot(table, mark("rect", blocks, stroke="white"), tips=tips, height=160)
    return {**spec, "layer": [*spec["layer"], *reference_lines("x", x)]}


def points(
    table: pd.DataFrame, x: Column, y: Column, *, colour: Column | None = None, tips: Sequence[Column] = ()
) -> Spec:
    """Dots with vertical intervals."""
    table, note = _with_estimates(table, x, y)
    shared = {"x": _across(table, x), "color": marks.colour(table, colour)}
    layers = reference_lines("y", y)
    if y.interval:
        ends = {**shared, **span("y", y, *y.interval)}
        layers.append(mark("rule", ends, strokeWidth=2, opacity=0.45, color=BLUE))
    layers.append(mark("circle", {**shared, "y": number(y)}, size=60, opacity=1))
    return noted(plot(table, *layers, tips=_tips(x, colour, y, tips)), note, _without_interval(table, x, y))


def lines(
    table: pd.DataFrame,
    x: Column,
    y: Column,
    *,
    colour: Column | None = None,
    idle: pd.Timedelta = _IDLE,
    tips: Sequence[Column] = (),
) -> Spec:
    """A line for each colour, with its interval as a band. Over time, a pause longer than `idle` is a gap."""
    table, note = leave_out(table, table[x.name].isna() | table[y.name].isna(), x, "no value")
    table = _with_runs(table.sort_values(x.name, kind="stable", ignore_index=True), x, colour, idle)
    shared = {"x": _across(table, x), "color": marks.colour(table, colour)}
    runs = {**shared, "detail": {"field": "run", "type": "nominal"}}
    layers = reference_lines("y", y)
    if y.interval:
        layers.append(mark("area", {**runs, **span("y", y, *y.interval)}, opacity=0.15))
    layers.append(mark("line", {**runs, "y": number(y)}, strokeWidth=1.8, strokeJoin="round"))
    shown = {"field": "dot", "type": "quantitative", "scale": None}
    layers.append(mark("circle", {**shared, "y": number(y), "opacity": shown}, size=16))
    return noted(plot(table, *layers, tips=_tips(x, colour, y, tips)), note)


def with_a_line_to_pick(
    spec: Spec, table: pd.DataFrame, x: Column, y: Column, name: Column
) -> tuple[Spec, list[str]]:
    """Lays over `lines` that of whichever name a page's reader picks, and lists the names.

    The parameter `picked` is a place in that list. Each name has one row of arrays, which keeps a page small.
    """
    is_time = pd.api.types.is_datetime64_any_dtype(table[x.name])
    across = table[x.name].to_numpy("datetime64[s]" if is_time else int).astype(int)
    up, rows = table[y.name].round().to_numpy(int), table.groupby(name.name).indices
    names = sorted(map(str, rows), key=natural_order)
    values = [
        {"place": place, "who": who, "across": across[rows[who]].tolist(), y.name: up[rows[who]].tolist()}
        for place, who in enumerate(names)
    ]
    shared = {"x": _across(table, x), "y": number(y)}
    when = {"field": x.name, "title": x.label}
    when |= {"type": "temporal", "timeUnit": "utcyearmonthdate"} if is_time else {"type": "quantitative"}
    tips = [{"field": "who", "title": name.label}, when, {"field": y.name, "title": y.label}]
    dots = mark("circle", shared, size=14, opacity=1, color=BLACK)
    label: dict[str, Spec] = {"x": {"value": "width"}, "y": {"value": -8}, "text": {"field": "who"}}
    picked = {
        "data": {"values": values},
        "transform": [{"filter": "datum.place == picked"}],
        "layer": [
            {
                "transform": [
                    {"flatten": ["across", y.name]},
                    {"calculate": f"datum.across * {1000 if is_time else 1}", "as": x.name},
                ],
                "layer": [
                    mark("line", shared, strokeWidth=2.4, strokeJoin="round", color=BLACK),
                    {**dots, "encoding": {**shared, "tooltip": tips}},
                ],
            },
            mark("text", label, align="right", fontSize=13, fontWeight="bold", color=BLACK),
        ],
    }
    return {**spec, "params": [{"name": "picked", "value": -1}], "layer": [*spec["layer"], picked]}, names


def shaded_cells(
    table: pd.DataFrame, y: Column, x: Column, chance: Column, *, tips: Sequence[Column] = ()
) -> Spec:
    """A grid of chances: blue above a half, and red below."""
    table = table.assign(
        written=[text.replace("over ", ">").replace("under ", "<") for text in chance.cells(table)],
        depth=(table[chance.name] - 0.5).abs(),
    )
    places = {
        "x": category(x, orient="top", domain=False, ticks=False),
        "y": category(y, title=None, labelColor=BLACK, labelFontSize=13),
    }
    shade: dict[str, Spec] = {
        "color": {"condition": {"test": f"datum['{chance.name}'] < 0.5", "value": RED}, "value": BLUE},
        "opacity": {"field": "depth", "type": "quantitative", "scale": None},
        "detail": {"field": chance.name, "type": "quantitative"},
    }
    written = mark("text", {**places, "text": {"field": "written"}}, fontSize=12, color=BLACK)
    cells = mark("rect", {**places, **shade}, stroke="white")
    return plot(table, cells, written, tips=[*tips, chance], height=30 * table[y.name].nunique())


def _with_runs(table: pd.DataFrame, x: Column, colour: Column | None, idle: pd.Timedelta) -> pd.DataFrame:
    """Each point's unbroken `run` within its line, and whether it is a `dot`: of a run too short to see."""
    xs = table[x.name]
    line = pd.factorize(table[colour.name])[0] if colour else np.zeros(len(table))
    run = np.zeros(len(table), int)
    if pd.api.types.is_datetime64_any_dtype(xs):
        run = (xs.groupby(line).diff() > idle).groupby(line).cumsum()
    length = xs.groupby([line, run]).transform("max") - xs.groupby([line, run]).transform("min")
    return table.assign(run=run, dot=(length <= (xs.max() - xs.min()) / 200).astype(int))


def _across(table: pd.DataFrame, x: Column) -> Spec:
    if pd.api.types.is_datetime64_any_dtype(table[x.name]):
        return marks.date(x)
    if x.order is None and pd.api.types.is_numeric_dtype(table[x.name]):
        return number(x, padding=10, nice=False)
    return category(x)


def _rows(
    table: pd.DataFrame, label: Column, colour: Column | None, *, labels_above: bool = False
) -> tuple[dict[str, Spec | None], int]:
    """The channels that give each label a row, and the chart's height."""
    labels = Counter({**dict.fromkeys(label.order or (), 1), **Counter(table[label.name])})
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
    shared = {"y": category(label, **axis), "color": marks.colour(table, colour)}
    if colour and in_a_row > 1 and len(labels) <= MOST_LABELLED_ROWS:
        middle = height / len(labels) / 2
        spread = {"range": [middle - thickness / 2, middle + thickness / 2]}
        shared["yOffset"] = {"field": colour.name, "type": "nominal", "sort": None, "scale": spread}
    return shared, height


def _has_labels_above(rows: dict[str, Spec | None]) -> bool:
    return rows["y"] is not None and "labelOffset" in rows["y"]["axis"]


def _along_rows(rows: dict[str, Spec | None], value: Column, **scale: Any) -> Spec:
    """The axis of values, without a grid where that would cross the labels."""
    channel = number(value, **scale)
    if _has_labels_above(rows):
        channel["axis"]["grid"] = False
    return channel


def _tips(first: Column, colour: Column | None, value: Column, more: Sequence[Column]) -> list[Column]:
    return [first, *([colour] if colour else []), value, *more]


def _is_finite(values: pd.Series) -> np.ndarray:
    return np.isfinite(values.to_numpy(float, na_value=np.nan))


def _with_estimates(table: pd.DataFrame, label: Column, value: Column) -> tuple[pd.DataFrame, str]:
    return leave_out(table, ~_is_finite(table[value.name]), label, "no estimate")


def _without_interval(table: pd.DataFrame, label: Column, value: Column) -> str:
    if value.interval is None:
        return ""
    lower, upper = value.interval
    bounded = _is_finite(table[lower]) & _is_finite(table[upper])
    return "" if bounded.all() else f"Too little to go on for an interval: {_names(table[~bounded], label)}."


def _names(rows: pd.DataFrame, label: Column) -> str:
    names = list(dict.fromkeys(text or "unknown" for text in label.cells(rows)))
    return abridged(names, _MOST_NAMED_IN_A_NOTE)
