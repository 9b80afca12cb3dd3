"""The pieces of a Vega-Lite specification, as plain dictionaries. `charting` joins them into charts."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import cycle
from typing import Any

import pandas as pd

from whatwins.render.view import Column, Spec, is_missing, notes_of

# After Okabe and Ito, whose palette colour-blind readers can tell apart.
# For dark mode, page.css replaces this file's colours by their values.
PALETTE = ["#0b6aa8", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d1500a", "#22272e", "#98a0a8"]
BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK, GREY = PALETTE

WIDTH, HEIGHT = 560, 220
MOST_TOOLTIP_ROWS = 6

INK = "#59636e"
CONFIG = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12,
        "labelColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "gridColor": "#e9ecef",
        "domainColor": "#c4cad0",
        "tickColor": "#c4cad0",
    },
    "axisX": {"labelSeparation": 8, "labelOverlap": True, "labelAngle": 0, "titlePadding": 8},
    # The title stands level above the axis, where it can be read without turning one's head.
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6, "titleAngle": 0, "titleAlign": "left"}
    | {"titleX": 0, "titleY": -10, "titleBaseline": "bottom"},
    "legend": {"orient": "bottom", "offset": 10, "labelFontSize": 12, "labelLimit": 300, "symbolOpacity": 1}
    | {"symbolType": "circle", "columns": 4, "columnPadding": 14},
    "title": {"anchor": "start", "fontSize": 16, "subtitleFontSize": 11, "subtitleColor": INK}
    | {"subtitlePadding": 6, "subtitleLineHeight": 15, "offset": 16},
}

# Every label has its year.
_DATE_LABEL = (
    "utcFormat(datum.value, utchours(datum.value) + utcminutes(datum.value) ? '%-d %b %Y %H:%M'"
    " : utcdate(datum.value) > 1 ? '%-d %b %Y' : utcmonth(datum.value) ? '%b %Y' : '%Y')"
)


def plot(table: pd.DataFrame, *marks: Spec, tips: Sequence[Column] = (), height: int = HEIGHT) -> Spec:
    """`marks`, back to front, over the rows of `table`. The last one has `tips` as its tooltip."""
    fields = {channel.get("field") for one in marks for channel in one["encoding"].values()}
    data = {name: list(map(_plain, table[name].tolist())) for name in table.columns if name in fields}
    tooltip = []
    for number, (title, texts) in enumerate(_tooltip_rows(table, tips).items()):
        data[f"tip_{number}"] = texts
        tooltip.append({"field": f"tip_{number}", "type": "nominal", "title": title})
    *behind, front = marks
    if tooltip:
        front = {**front, "encoding": {**front["encoding"], "tooltip": tooltip}}
    rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    return {"data": {"values": rows}, "layer": [*behind, front], "width": WIDTH, "height": height}


def mark(kind: str, encoding: Mapping[str, Spec | None], **look: Any) -> Spec:
    """One layer. Channels that are None are left out, and `look` holds Vega-Lite's mark properties."""
    channels = {name: channel for name, channel in encoding.items() if channel is not None}
    return {"mark": {"type": kind, **look}, "encoding": channels}


def overlay(base: Spec, front: Spec) -> Spec:
    """`base` with another plot, or a mark that has its own data, laid over it on the same axes."""
    layer = {key: front[key] for key in ("data", "layer", "mark", "encoding") if key in front}
    return noted({**base, "layer": [*base["layer"], layer]}, *notes_of(front))


def noted(spec: Spec, *notes: str) -> Spec:
    """`spec` with sentences that its caption must carry."""
    kept = [*notes_of(spec), *filter(None, notes)]
    return {**spec, "usermeta": {"notes": kept}} if kept else spec


def reference_lines(axis: str, column: Column) -> list[Spec]:
    """A dashed line across the chart at the column's reference, such as 'no effect', if it has one."""
    if column.reference is None:
        return []
    place = {axis: {"datum": column.reference, "type": "quantitative"}}
    return [{"data": {"values": [{}]}, **mark("rule", place, color=INK, strokeDash=[3, 3])}]


def number(column: Column, field: str | None = None, **scale: Any) -> Spec:
    """A numeric axis for `column`, showing `field` if that is another, such as an interval's end."""
    axis: Spec = {"tickCount": 5}
    if column.format.endswith("%"):
        axis["format"] = "~%"
    elif column.format.endswith("d"):
        axis |= {"format": ",d" if "," in column.format else "d", "tickMinStep": 1}
    if column.format.startswith("+"):
        axis["labelExpr"] = "(datum.value > 0 ? '+' : '') + datum.label"
    return {
        "field": field or column.name,
        "type": "quantitative",
        "title": column.label_with_unit,
        "axis": axis,
        "scale": scale if scale.get("type") == "log" else {"zero": False, **scale},
    }


def span(axis: str, column: Column, start: str, end: str, **scale: Any) -> dict[str, Spec]:
    """The channels of a mark that runs from one field to another, along `column`'s axis."""
    return {axis: number(column, start, **scale), f"{axis}2": {"field": end}}


def category(column: Column, **axis: Any) -> Spec:
    """An axis of names, in the column's order or else the table's."""
    channel: Spec = {"field": column.name, "type": "nominal", "title": column.label_with_unit, "sort": None}
    if column.order is not None:
        channel["scale"] = {"domain": [_plain(name) for name in column.order]}
    return {**channel, "axis": axis}


def date(column: Column) -> Spec:
    axis = {"labelExpr": _DATE_LABEL, "tickCount": 6, "grid": False, "title": None}
    return {"field": column.name, "type": "temporal", "scale": {"type": "utc"}, "axis": axis}


def colour(table: pd.DataFrame, column: Column | None) -> Spec | None:
    """A colour for each value of `column`."""
    if column is None:
        return None
    names = list(dict.fromkeys(table[column.name]))
    fixed = {name: shade for name, shade in (column.colours or {}).items() if name in names}
    free = [shade for shade in PALETTE if shade not in fixed.values()] or PALETTE
    shades = fixed | dict(zip([name for name in names if name not in fixed], cycle(free)))
    scale = {"domain": [_plain(name) for name in shades], "range": list(shades.values())}
    return {"field": column.name, "type": "nominal", "title": None, "scale": scale}


def _tooltip_rows(table: pd.DataFrame, tips: Sequence[Column]) -> dict[str, list[str]]:
    rows = {}
    for tip in (part for column in tips for part in column.parts):
        if tip.name in table and tip.label not in rows:
            unit = f" {tip.unit}" if tip.unit else ""
            rows[tip.label] = [text and text + unit for text in tip.cells(table)]
    return dict(list(rows.items())[:MOST_TOOLTIP_ROWS])


def _plain(value: Any) -> Any:
    """As JSON can hold it. Times are in UTC."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if is_missing(value):
        return None
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%S}Z"
    return value.item() if hasattr(value, "item") else value
