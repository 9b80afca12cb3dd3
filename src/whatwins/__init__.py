"""Measure what wins games. Each command of the command line is a function here."""

from importlib import import_module
from typing import Any

from whatwins import code_on_disk  # noqa: F401
from whatwins.errors import DataError, UsageError, WhatwinsError
from whatwins.studies.catalogue import STUDIES
from whatwins.version import __version__

# By their headings in --help.
COMMANDS = {
    "Start here": ("serve", "report", "demo"),
    "Studies": tuple(STUDIES),
    "Games": ("ingest", "analyse", "export", "positions", "sql", "cohort", "simulate"),
}
# Where in api/ each name is, unless its module is named after it.
_MODULES = {"report": "studies", "export": "rows", "positions": "rows", "sql": "rows"}

__all__ = ["DataError", "Result", "UsageError", "WhatwinsError", "__version__"]
__all__ += [name for names in COMMANDS.values() for name in names]


def __getattr__(name: str) -> Any:
    # Numba, DuckDB and pandas take a second to load, which `--help` must not pay.
    if name not in __all__:
        raise AttributeError(f"module 'whatwins' has no attribute {name!r}")
    if name in STUDIES:
        found = import_module("whatwins.api.studies").study_function(name)
    elif name == "serve":
        found = import_module("whatwins.app.serving").serve
    else:
        found = getattr(import_module(f"whatwins.api.{_MODULES.get(name, name.lower())}"), name)
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return __all__
