"""Write what follows from the declared options: the reference page's tables, and the types that editors read.

Run `make reference` after changing an option. A test fails while either file is out of date.
"""

import inspect
from collections.abc import Iterable
from pathlib import Path

import whatwins
from whatwins.api.running import Running, Seeded
from whatwins.cli.commands import ResultOutput, described, flags_of, shown_default
from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import Option, flag_of
from whatwins.sources.tables.options import ContestOptions, TableOptions

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "reference.md"
STUB = ROOT / "src" / "whatwins" / "__init__.pyi"
MARK = "<!-- `make reference` writes the rest from the declared options. -->\n"

FUNCTIONS = {name: getattr(whatwins, name) for names in whatwins.COMMANDS.values() for name in names}
SHARED = {
    "Filters": [*Filters.declared()],
    "Players": [*AliasOptions.declared()],
    "Tables": [*TableOptions.declared()],
    "Contest tables": [*ContestOptions.declared()],
    "Running": [*Seeded.declared(), *Running.declared()],
    "Output": [*ResultOutput.declared()],
}
STUB_HEAD = """# Written by `make reference`, since editors cannot see signatures that are made at run time.
from collections.abc import {abstract}
from datetime import date
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd
from distributed import Client

from whatwins.api.result import Result as Result
from whatwins.errors import DataError as DataError
from whatwins.errors import UsageError as UsageError
from whatwins.errors import WhatwinsError as WhatwinsError

_Source: TypeAlias = str | PathLike[str] | pd.DataFrame

__version__: str
COMMANDS: dict[str, tuple[str, ...]]

"""


def page() -> str:
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.rstrip()]
    for name, function in FUNCTIONS.items():
        own = flags_of(function)
        links = []
        for title, options in SHARED.items():
            if taken := [one for one in own if one in options]:
                some = (
                    f" ({', '.join(f'`{one.flag}`' for one in taken)})"
                    if 2 * len(taken) < len(options)
                    else ""
                )
                links.append(f"[{title.lower()}](#{title.lower().replace(' ', '-')}){some}")
                own = [one for one in own if one not in taken]
        parts.append(f"## {'import' if name == 'ingest' else name}")
        parts.append(function.__doc__.partition("\n\nParameters\n")[0].replace("\n\n", " "))
        if own:
            parts.append(table(own))
        parts.append(f"It also takes: {', '.join(links)}.")
    for title, options in SHARED.items():
        parts += [f"## {title}", table(options)]
    return "\n\n".join(parts) + "\n"


def table(options: Iterable[Option]) -> str:
    lines = ["| Flag | Default | Meaning |", "|---|---|---|"]
    for one in options:
        flags = [one.short, " ".join(filter(None, [one.flag, one.metavar])), one.also and flag_of(one.also)]
        cells = [", ".join(f"`{flag}`" for flag in flags if flag), shown_default(one), described(one)]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def stub() -> str:
    lines = []
    for name, function in FUNCTIONS.items():
        signature = inspect.signature(function)
        lines.append(f"def {name}(")
        starred = False
        for one in signature.parameters.values():
            if one.kind is one.VAR_POSITIONAL:
                lines.append("    *sources: _Source | Sequence[_Source],")
            elif one.kind is one.KEYWORD_ONLY and not starred:
                lines.append("    *,")
            starred = one.kind is not one.POSITIONAL_OR_KEYWORD
            if one.kind is not one.VAR_POSITIONAL:
                lines.append(
                    f"    {one.name}: {one.annotation}{'' if one.default is one.empty else ' = ...'},"
                )
        lines.append(f") -> {signature.return_annotation}: ...")
    text = "\n".join(lines) + "\n"
    abstract = [name for name in ("Callable", "Iterable", "Mapping", "Sequence") if name in text]
    return STUB_HEAD.format(abstract=", ".join(abstract)) + text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    STUB.write_text(stub(), encoding="utf-8")
