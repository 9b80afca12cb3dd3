"""What can be set of a saved figure. `--help` reads this, so it imports nothing slow."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from whatwins.errors import UsageError
from whatwins.options import Options, option

PIXELS_AN_INCH = 96

_PIXELS = {"mm": PIXELS_AN_INCH / 25.4, "cm": PIXELS_AN_INCH / 2.54, "in": PIXELS_AN_INCH, "px": 1}
_NUMBER, _UNIT = r"(\d+\.?\d*|\.\d+)", f"({'|'.join(_PIXELS)})"
_SIZE = re.compile(rf"{_NUMBER}{_UNIT}?(?:[x\N{{MULTIPLICATION SIGN}}]{_NUMBER}{_UNIT})?")
_FEWEST_PIXELS, _MOST_PIXELS = 96, 4800


class Size(NamedTuple):
    """In its `unit`. Without a `height`, a figure is as tall as it needs to be."""

    width: float
    height: float | None
    unit: str

    @property
    def pixels_a_unit(self) -> float:
        return _PIXELS[self.unit]


def _read_size(given: Any) -> Size:
    if isinstance(given, Size):
        return given
    found = _SIZE.fullmatch(str(given).lower().replace(" ", ""))
    units = {found[2], found[4]} - {None} if found else set()
    if not found or len(units) != 1:
        raise UsageError(
            "--figure-size takes a width, or a width and a height, in mm, cm, in or px, such as 85mm or "
            f"180x100mm; not {given!r}."
        )
    size = Size(float(found[1]), float(found[3]) if found[3] else None, units.pop())
    lengths = [length * size.pixels_a_unit for length in size[:2] if isinstance(length, float)]
    if not all(_FEWEST_PIXELS <= round(length) <= _MOST_PIXELS for length in lengths):
        raise UsageError(f"--figure-size takes lengths from 1 to 50 inches (96 to 4800px), not {given!r}.")
    return size


@dataclass(frozen=True)
class FigureOptions(Options):
    panel = "Output"

    figure_format: str = option(
        "svg", "FORMAT", "The charts' format: svg, png or pdf.", choices=("svg", "png", "pdf")
    )
    chart: tuple[str, ...] = option(
        (), "NAME", "Write only this chart to --figures, and no tables.", read=str
    )
    figure_title: str | None = option(
        None, "TEXT", "The title of the one --chart. Empty text leaves every title off.", read=str
    )
    figure_caption: str | None = option(
        None, "TEXT", "The caption of the one --chart. Empty text leaves every caption off.", read=str
    )
    figure_size: Size | None = option(
        None,
        "SIZE",
        "Each figure's width, such as 85mm, or its width and height, such as 7x4in. Also in cm or px.",
        read=_read_size,
        accepts="str",
    )
