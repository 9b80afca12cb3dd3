"""Write what follows from the declared options: the manual's tables of flags, and the editors' type stub.

Run `make reference` after changing an option. A test fails while any of the files is out of date.
"""

import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import whatwins
from whatwins.api.outputs import PageOptions
from whatwins.api.public import Running, Seeded
from whatwins.cli.app import ResultOutput, described, flags_of, shown_default
from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import Option
from whatwins.sources.simulation.world import World
from whatwins.sources.tables.options import ContestOptions, TableOptions

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference.md"
SIMULATION = ROOT / "docs" / "simulation.md"
STUB = ROOT / "src" / "whatwins" / "__init__.pyi"
MARK = "<!-- `make reference` writes the rest from the declared options. -->\n"

FUNCTIONS = {name: getattr(whatwins, name) for names in whatwins.COMMANDS.values() for name in names}
REPEATED = "Flags of several studies"
GROUPS = {
    "Filters": [*Filters.declared()],
    "Players": [*AliasOptions.declared()],
    "Tables": [*TableOptions.declared()],
    "Contest tables": [*ContestOptions.declared()],
    "Running": [*Seeded.declared(), *Running.declared()],
    "Page": [*PageOptions.declared()],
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


def generated() -> dict[Path, str]:
    """The text that each file should have."""
    return {
        REFERENCE: after_mark(REFERENCE, reference()),
        SIMULATION: after_mark(SIMULATION, simulator_flags()),
        STUB: stub(),
    }


def after_mark(page: Path, paragraphs: list[str]) -> str:
    written_by_hand = page.read_text(encoding="utf-8").partition(MARK)[0]
    return written_by_hand + MARK + "\n" + "\n\n".join(paragraphs) + "\n"


def reference() -> list[str]:
    """A section for each command, and then those of the options that commands share."""
    repeated = repeated_options()
    parts = []
    for name, function in FUNCTIONS.items():
        parts.append(f"## {'import' if name == 'ingest' else name}")
        parts.append(function.__doc__.partition("\n\nParameters\n")[0].replace("\n\n", " "))
        if function is whatwins.simulate:
            parts.append("Its flags are in [Simulated games](simulation.md#flags).")
            continue
        if own := [one for one in ungrouped(function) if one not in repeated]:
            parts.append(table(own))
        parts.append(also_taken(function, repeated))
    for title, options in {REPEATED: repeated, **GROUPS}.items():
        parts += [f"## {title}", table(options)]
    return parts


def simulator_flags() -> list[str]:
    """The command shows no defaults for the world's traits, since --world sets them. Here they are given."""
    traits = {one.keyword: one for one in World.declared()}
    return [
        "## Flags",
        table([one for one in ungrouped(whatwins.simulate) if one.keyword not in traits]),
        also_taken(whatwins.simulate, [], page=REFERENCE.name),
        "These change the world. The defaults are those of `constant`, and a spread is a standard deviation.",
        table(traits.values()),
    ]


def ungrouped(function: Any) -> list[Option]:
    return [one for one in flags_of(function) if not any(one in group for group in GROUPS.values())]


def repeated_options() -> list[Option]:
    """Those that several commands declare alike. What a command writes is always told in its own section."""
    every = [one for function in FUNCTIONS.values() for one in ungrouped(function)]
    repeated = []
    for one in every:
        if every.count(one) > 1 and one.keyword != "output" and one not in repeated:
            repeated.append(one)
    return repeated


def also_taken(function: Any, repeated: list[Option], page: str = "") -> str:
    """Links to the shared options. A group is named as a whole where the command takes half or more of it."""
    flags = flags_of(function)
    links = [f"[`{one.flag}`]({page}#{anchor(REPEATED)})" for one in flags if one in repeated]
    for title, group in GROUPS.items():
        taken = [one for one in flags if one in group]
        if 2 * len(taken) >= len(group):
            links.append(f"[{title.lower()}]({page}#{anchor(title)})")
        else:
            links += [f"[`{one.flag}`]({page}#{anchor(title)})" for one in taken]
    return f"It also takes {', '.join(links)}."


def anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def table(options: Iterable[Option]) -> str:
    lines = ["| Flag | Default | Meaning |", "|---|---|---|"]
    for one in options:
        flags = [one.short, " ".join(filter(None, [one.flag, one.metavar]))]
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
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
