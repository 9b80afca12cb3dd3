"""A result as one HTML page that needs no network."""

import gzip
import logging
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from html import escape
from importlib.metadata import version
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from whatwins.folders import cache_folder
from whatwins.render.marks import CONFIG
from whatwins.render.view import charts_of, headlines, section_name, shown_table
from whatwins.result import Result, json_rows
from whatwins.version import __version__

MOST_ROWS = 200
MOST_BOARDS = 12

_TREE_COLUMNS = [
    "line",
    "move",
    "san",
    "fen",
    "games",
    "elo",
    "elo_lower",
    "elo_upper",
    "minimax_elo",
    "best",
]

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("whatwins.render", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(result: Result, path: str | PathLike[str]) -> None:
    Path(path).write_text(as_page(result), encoding="utf-8", errors="replace")
    logging.getLogger("whatwins").info("Wrote %s", path)


def as_notebook_frame(result: Result) -> str:
    """In a frame, so that the page's styles and scripts leave the notebook's alone."""
    return (
        f'<iframe title="{escape(result.title)}" srcdoc="{escape(as_page(result))}" sandbox="allow-scripts" '
        'style="width: 100%; height: 40rem; border: 0"></iframe>'
    )


def as_page(result: Result) -> str:
    assets = files("whatwins.render") / "assets"
    return _templates.get_template("page.html").render(
        result=result,
        overview=_section(result) if result.sections else None,
        sections=[_section(section) for section in result.sections or [result]],
        headlines=headlines,
        version=__version__,
        style=(assets / "page.css").read_text(encoding="utf-8"),
        scripts=[
            _vega(),
            *((assets / name).read_text(encoding="utf-8") for name in ("charts.js", "boards.js")),
        ],
    )


@cache
def _vega() -> str:
    """The chart library as one script. Bundling takes seconds, so it is kept in the cache."""
    kept = cache_folder() / f"vega-{version('vl-convert-python')}.js.gz"
    with suppress(OSError, EOFError, zlib.error):  # gzip's checksum tells a damaged or half-written copy
        if script := gzip.decompress(kept.read_bytes()):
            return script.decode()
    import vl_convert

    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").replace("</script", r"<\/script")
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(gzip.compress(bundle.encode(), compresslevel=1))
    return bundle


def _section(result: Result) -> dict[str, Any]:
    tree, mates = result.tables.get("tree"), result.tables.get("mates")
    return {
        "id": section_name(result),
        "result": result,
        "charts": [replace(chart, spec={**chart.spec, "config": CONFIG}) for chart in charts_of(result)],
        "tables": [shown_table(result, name, MOST_ROWS) for name, rows in result.tables.items() if len(rows)],
        "tree": json_rows(tree[_TREE_COLUMNS]) if tree is not None and len(tree) > 1 else None,
        "mates": json_rows(mates.head(MOST_BOARDS)) if mates is not None else None,
        "settings": result.to_dict()["settings"],
    }
