"""A figure drawn to a size. Its plot takes what the text leaves; where that is too little, all of it shrinks.

Lengths are in the chart's own pixels, in which its fonts are given, until the drawing is scaled to the size.
"""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import vl_convert

from whatwins.render.figure_options import PIXELS_AN_INCH, Size
from whatwins.render.marks import CONFIG
from whatwins.render.view import Spec

DOTS_AN_INCH = 300

# A narrow figure is drawn larger and scaled down, to labels of 7 points. A wide one is scaled up.
_LEAST_SCALE, _USUAL_WIDTH, _WIDEST = 0.8, 592, 720
_NARROWEST_PLOT, _LOWEST_PLOT, _LEAST_SHARE_OF_A_ROW = 140, 70, 0.7
_PADDING = 4
_PIXELS_A_LETTER, _PIXELS_A_SYMBOL = 6.5, 32  # in a legend
_MOST_TRIES, _CLOSE_ENOUGH = 8, 1.01
_LABEL_POINTS = 9  # at a scale of 1
_SVG_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')


class Drawing(NamedTuple):
    svg: str
    width: float
    height: float


class Picture(NamedTuple):
    content: bytes
    label_points: float  # the size of its axes' labels in print


def picture_of_size(spec: Spec, title: Callable[[float], Spec], size: Size, figure_format: str) -> Picture:
    """`title` gives the title and the caption, wrapped to a width."""
    drawing = _fitted(spec, title, size)
    height = size.height or size.width * drawing.height / drawing.width
    points = _LABEL_POINTS * size.width * size.pixels_a_unit / drawing.width

    def svg(length: Callable[[float], str]) -> str:
        box = f'viewBox="0 0 {drawing.width:g} {drawing.height:g}" preserveAspectRatio="none"'
        sized = f'width="{length(size.width)}" height="{length(height)}" {box}'
        return _SVG_SIZE.sub(sized, drawing.svg, count=1)

    inches = size.pixels_a_unit / PIXELS_AN_INCH
    if figure_format == "svg":
        return Picture(svg(lambda length: f"{length:g}{size.unit}").encode(), points)
    # The converters take a bare length for points, and multiply a PNG's by its resolution over 72.
    if figure_format == "pdf":
        return Picture(vl_convert.svg_to_pdf(svg(lambda length: f"{72 * inches * length:g}")), points)
    resolution = PIXELS_AN_INCH if size.unit == "px" else DOTS_AN_INCH
    in_dots = svg(lambda length: f"{(round(resolution * inches * length) + 0.01) * 72 / resolution:.4f}")
    return Picture(vl_convert.svg_to_png(in_dots, ppi=resolution), points)


def _fitted(spec: Spec, title: Callable[[float], Spec], size: Size) -> Drawing:
    """In the proportions of the size. Nothing is ever cut off."""
    asked = size.width * size.pixels_a_unit
    width = min(max(asked, min(asked / _LEAST_SCALE, _USUAL_WIDTH)), _WIDEST)
    spec = {**spec, "padding": _PADDING}
    margins = _drawn(_resized(spec, spec["width"], spec["height"], legend_columns=1)).width - spec["width"]
    width = max(width, margins + _NARROWEST_PLOT)
    has_rows = any(encoding.get("y", {}).get("type") == "nominal" for encoding in _encodings(spec))
    lowest = _LEAST_SHARE_OF_A_ROW * spec["height"] if has_rows else _LOWEST_PLOT
    if any("labelOffset" in (one.get("y", {}).get("axis") or {}) for one in _encodings(spec)):
        lowest = spec["height"]  # Labels that stand above their rows need all of it.
    for _ in range(_MOST_TRIES):
        framed, plot_width = spec | title(width - 2 * _PADDING), width - margins
        drawing = _drawn(_resized(framed, plot_width, spec["height"]))
        height = drawing.height
        if size.height:
            height = width * size.height / size.width
            plot_height = max(spec["height"] + height - drawing.height, lowest)
            drawing = _drawn(_resized(framed, plot_width, plot_height))
        if drawing.width > _CLOSE_ENOUGH * width:  # A long label or a legend stands out beyond the plot.
            margins, width = drawing.width - plot_width, drawing.width
        elif drawing.height > _CLOSE_ENOUGH * height:
            width *= (drawing.height / height) ** 0.7  # Not in full, since wider text takes fewer lines.
        else:
            break
    width = max(width, drawing.width, drawing.height * size.width / size.height if size.height else 0)
    return Drawing(drawing.svg, width, width * size.height / size.width if size.height else drawing.height)


def _drawn(spec: Spec) -> Drawing:
    svg = vl_convert.vegalite_to_svg(spec)
    width, height = _SVG_SIZE.findall(svg)[0]
    # Its white ground must reach the edges of the size, which may lie a little further out.
    ground = f'<rect width="{width}" height="{height}"'
    return Drawing(svg.replace(ground, '<rect width="100%" height="100%"', 1), float(width), float(height))


def _resized(spec: Spec, width: float, height: float, legend_columns: int | None = None) -> Spec:
    resized = {**spec, "width": round(width), "height": round(height), "layer": deepcopy(spec["layer"])}
    longest = 0
    for encoding in _encodings(resized):
        names = (encoding.get("color", {}).get("scale") or {}).get("domain", ())
        longest = max([longest, *(len(str(name)) for name in names)])
        if offsets := encoding.get("yOffset", {}).get("scale"):  # Rows side by side keep to their band.
            encoding["yOffset"] = encoding["yOffset"] | {
                "scale": {"range": [end * height / spec["height"] for end in offsets["range"]]}
            }
    legend: Any = CONFIG["legend"]
    fitting = int(width // (longest * _PIXELS_A_LETTER + _PIXELS_A_SYMBOL))
    columns = legend_columns or min(max(fitting, 1), legend["columns"])
    return resized | {"config": CONFIG | {"legend": legend | {"columns": columns}}}


def _encodings(spec: Spec) -> Iterator[Spec]:
    if "encoding" in spec:
        yield spec["encoding"]
    for layer in spec.get("layer", ()):
        yield from _encodings(layer)
