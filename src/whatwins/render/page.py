"""A result as one HTML page that needs no network."""

import logging
import re
import sys
import webbrowser
import zlib
from base64 import b64encode
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from whatwins.render import outline, view
from whatwins.render.account import accounts_by_variant
from whatwins.render.figures import csv_file
from whatwins.render.layout import lay_out
from whatwins.render.marks import CONFIG
from whatwins.render.vega import vega_script
from whatwins.result import Result
from whatwins.version import __version__

ASSETS = files("whatwins.render") / "assets"
SCRIPTS = ("charts.js", "tooltips.js", "boards.js", "sorting.js", "scrolling.js", "saving.js", "page.js")

_WEB_ADDRESS = re.compile(r"https?://\S+")
# A larger table would add over ten megabytes to its page.
_MOST_CELLS = 2_000_000


def packed_csv(table: pd.DataFrame) -> str:
    """For saving.js. Empty if it is too large."""
    return b64encode(zlib.compress(csv_file(table), 1)).decode() if table.size <= _MOST_CELLS else ""


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("whatwins.render", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters["web_addresses"] = _WEB_ADDRESS.findall
templates.filters["around_commands"] = outline.around_commands
templates.filters["packed_csv"] = packed_csv
templates.filters["grouped"] = "{:,}".format
templates.globals.update(zip=zip, missed=view.MISSED, chart_config=CONFIG, version=__version__)
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_page(result: Result, path: str | PathLike[str]) -> None:
    Path(path).write_text(as_page(result), encoding="utf-8", errors="replace")
    logging.getLogger("whatwins").info("Wrote %s", path)


def open_page(path: str | PathLike[str]) -> None:
    """Show the page in the browser, if a person is at the terminal."""
    if sys.stdout.isatty() and not webbrowser.open(Path(path).resolve().as_uri()):
        logging.getLogger("whatwins").info("No browser was found. Open %s in one.", path)


def as_notebook_frame(result: Result) -> str:
    """In a frame, so that the page's styles and scripts leave the notebook's alone."""
    return (
        f'<iframe title="{escape(result.title)}" srcdoc="{escape(as_page(result))}" '
        'sandbox="allow-scripts allow-popups allow-downloads" '
        'style="width: 100%; height: 40rem; border: 0"></iframe>'
    )


def as_page(result: Result) -> str:
    scripts = [(ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS]
    return templates.get_template("page.html").render(
        **page_values(result),
        style=(ASSETS / "page.css").read_text(encoding="utf-8"),
        scripts=[vega_script(), *scripts],
    )


def page_values(result: Result) -> dict[str, Any]:
    """What result.html shows, for the saved page and the served one."""
    return {
        "result": result,
        "page": lay_out(result),
        "about": outline.about(result),
        "note": outline.note(result),
        "noun": view.noun(result),
        "accounts": accounts_by_variant(result),
        "checksums": outline.checksums(result),
    }
