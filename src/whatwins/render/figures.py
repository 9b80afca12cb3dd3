"""A result's charts as figures that stand alone, and its charts and tables as files."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from textwrap import wrap
from typing import Any

import pandas as pd

from whatwins.errors import one_of
from whatwins.render.marks import CONFIG
from whatwins.render.outline import about, main_warning
from whatwins.render.terminal import as_csv
from whatwins.render.view import Chart, Spec, charts_of, file_stem, section_name
from whatwins.result import Result
from whatwins.sources.files.figure_lists import list_figures
from whatwins.text import printable

_TITLE_WIDTH, _SUBTITLE_WIDTH = 70, 115
# No SVG file may hold these, and the converter aborts the whole process on them.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def figure_specs(result: Result) -> dict[str, Spec]:
    """Each chart by name, under its title, its caption, the games that it shows and their main warning."""
    specs = {}
    for part in (result, *result.sections):
        prefix = "" if part is result else f"{section_name(part)}-"
        for chart in charts_of(part):
            specs[prefix + chart.name] = _figure(chart, part, result)
    return specs


def save_figures(result: Result, folder: str | PathLike[str], figure_format: str) -> list[Path]:
    figure_format = one_of("figure format", figure_format, ("svg", "png", "pdf"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = dict(_files(result, figure_format))
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
    list_figures(Path(folder), files)
    return [Path(folder, name) for name in files]


def _files(result: Result, figure_format: str) -> Iterator[tuple[str, bytes]]:
    for part in (result, *result.sections):
        for name, table in part.tables.items():
            yield f"{file_stem(name, part, result)}.csv", csv_file(table)
        for chart in charts_of(part):
            picture = _picture(_figure(chart, part, result), figure_format)
            yield f"{file_stem(chart.name, part, result)}.{figure_format}", picture


def csv_file(table: pd.DataFrame) -> bytes:
    return as_csv(table).encode(errors="replace")


def _picture(spec: Spec, figure_format: str) -> bytes:
    import vl_convert

    if figure_format == "svg":
        return vl_convert.vegalite_to_svg(spec).encode()
    if figure_format == "png":
        return vl_convert.vegalite_to_png(spec, scale=2)
    return vl_convert.vegalite_to_pdf(spec)


def _figure(chart: Chart, part: Result, whole: Result) -> Spec:
    return _printable({**chart.spec, **frame_of(chart, part, whole), "config": CONFIG})


def frame_of(chart: Chart, part: Result, whole: Result) -> Spec:
    """What a chart's specification needs besides, to be understood away from its page."""
    warning = (main_warning(chart, part) or main_warning(chart, whole)).replace("`", "")
    beneath = [chart.caption, " · ".join(about(part, chart.games)), warning and f"Warning: {warning}"]
    title = {
        "text": wrap(chart.title, _TITLE_WIDTH),
        "subtitle": [line for text in beneath for line in wrap(text, _SUBTITLE_WIDTH)],
    }
    return {"title": title, "padding": 16}


def _printable(spec: Any) -> Any:
    if isinstance(spec, str):
        return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", printable(spec))
    if isinstance(spec, dict):
        return {key: _printable(value) for key, value in spec.items()}
    if isinstance(spec, list | tuple):
        return [_printable(value) for value in spec]
    return spec
