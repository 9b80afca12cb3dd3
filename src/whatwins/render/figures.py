"""A result's charts as figures that stand alone, and its charts and tables as files."""

import logging
import re
from pathlib import Path
from textwrap import wrap
from typing import Any, NamedTuple

import pandas as pd

from whatwins.errors import UsageError, one_of
from whatwins.render.figure_options import FigureOptions
from whatwins.render.marks import CONFIG
from whatwins.render.outline import about, main_warning
from whatwins.render.terminal import as_csv
from whatwins.render.view import Chart, Spec, charts_of, file_stem, section_name
from whatwins.result import Result
from whatwins.sources.files.figure_lists import list_figures
from whatwins.text import printable

_TEXT_WIDTH, _PADDING = 600, 16  # pixels
_PIXELS_A_LETTER_OF_A_TITLE, _PIXELS_A_LETTER_OF_A_CAPTION = 8.5, 5.2
_SMALLEST_POINTS = 6
# No SVG file may hold these, and the converter aborts the whole process on them.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")

_log = logging.getLogger("whatwins")


class _Placed(NamedTuple):
    """A chart, and the result or the report's section that has it."""

    chart: Chart
    part: Result


def figure_specs(result: Result) -> dict[str, Spec]:
    """Each chart by name, under its title, its caption, the games that it shows and their main warning."""
    return {
        name: _printable({**chart.spec, **frame_of(chart, part, result), "config": CONFIG})
        for name, (chart, part) in _charts(result).items()
    }


def save_figures(result: Result, folder: Path, options: FigureOptions) -> list[Path]:
    files = {}
    for part in () if options.chart else (result, *result.sections):
        for name, table in part.tables.items():
            files[f"{file_stem(name, part, result)}.csv"] = csv_file(table)
    for chart, part in _chosen(result, options):
        name = f"{file_stem(chart.name, part, result)}.{options.figure_format}"
        files[name] = _picture(chart, _caption(chart, part, result), options, name)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    list_figures(folder, files)
    return [folder / name for name in files]


def _charts(result: Result) -> dict[str, _Placed]:
    return {
        chart.name if part is result else f"{section_name(part)}-{chart.name}": _Placed(chart, part)
        for part in (result, *result.sections)
        for chart in charts_of(part)
    }


def _chosen(result: Result, options: FigureOptions) -> list[_Placed]:
    charts = _charts(result)
    if not charts and (options.chart or options.figure_title or options.figure_caption):
        raise UsageError("This result has no charts.")
    # A chart may also be named as its file is.
    names = {file_stem(chart.name, part, result): name for name, (chart, part) in charts.items()}
    asked = dict.fromkeys(one_of("chart", names.get(name, name), charts) for name in options.chart)
    if len(asked or charts) > 1 and (options.figure_title or options.figure_caption):
        raise UsageError(
            f"A title or a caption is for one chart. Choose it with --chart: {', '.join(charts)}."
        )
    return [charts[name] for name in asked or charts]


def csv_file(table: pd.DataFrame) -> bytes:
    return as_csv(table).encode(errors="replace")


def _picture(chart: Chart, caption: list[str], options: FigureOptions, name: str) -> bytes:
    import vl_convert

    from whatwins.render.figure_size import picture_of_size

    title = chart.title if options.figure_title is None else options.figure_title
    if options.figure_caption is not None:
        # It says what the chart leaves out, which the user's own caption should say too.
        _log.info("The usual caption of %s would be: %s", name, " | ".join(filter(None, caption)))
        caption = [options.figure_caption]
    spec = _printable({**chart.spec, "config": CONFIG})
    if options.figure_size:
        picture = picture_of_size(
            spec,
            lambda width: _printable(_title(title, caption, width)),
            options.figure_size,
            options.figure_format,
        )
        if picture.label_points < _SMALLEST_POINTS and options.figure_size.unit != "px":
            _log.warning(
                "Warning: To fit, the labels of %s shrank to %.1f points. Give it more room, or no caption.",
                *(name, picture.label_points),
            )
        return picture.content
    spec |= _printable(_title(title, caption)) | {"padding": _PADDING}
    if options.figure_format == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if options.figure_format == "png":
        return vl_convert.vegalite_to_png(spec, scale=2)
    return vl_convert.vegalite_to_pdf(spec)


def frame_of(chart: Chart, part: Result, whole: Result) -> Spec:
    """What a chart's specification needs besides, to be understood away from its page."""
    return _title(chart.title, _caption(chart, part, whole)) | {"padding": _PADDING}


def _caption(chart: Chart, part: Result, whole: Result) -> list[str]:
    warning = (main_warning(chart, part) or main_warning(chart, whole)).replace("`", "")
    return [chart.caption, " · ".join(about(part, chart.games)), warning and f"Warning: {warning}"]


def _title(title: str, caption: list[str], width: float = _TEXT_WIDTH) -> Spec:
    """Wrapped to a width in pixels. Either may be empty."""
    above = _lines([title], width / _PIXELS_A_LETTER_OF_A_TITLE)
    beneath = _lines(caption, width / _PIXELS_A_LETTER_OF_A_CAPTION)
    if above:
        return {"title": {"text": above, "subtitle": beneath} if beneath else {"text": above}}
    # Vega-Lite draws no subtitle without a title, so the caption takes that place in its own type.
    style: Any = CONFIG["title"]
    look = {
        name: style[f"subtitle{name[0].upper()}{name[1:]}"] for name in ("fontSize", "color", "lineHeight")
    }
    return {"title": {"text": beneath, "fontWeight": "normal", **look}} if beneath else {}


def _lines(texts: list[str], letters: float) -> list[str]:
    return [line for text in texts for given in text.splitlines() for line in wrap(given, int(letters))]


def _printable(spec: Any) -> Any:
    if isinstance(spec, str):
        return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", printable(spec))
    if isinstance(spec, dict):
        return {key: _printable(value) for key, value in spec.items()}
    if isinstance(spec, list | tuple):
        return [_printable(value) for value in spec]
    return spec
