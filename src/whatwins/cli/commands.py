"""A command for each public function, with a flag for each of its options."""

import inspect
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from whatwins.api.public import SOURCES_HELP
from whatwins.errors import UsageError
from whatwins.options import REQUIRED, Option, Options, option, several
from whatwins.progress import console


@dataclass(frozen=True)
class Printing(Options):
    panel = "Output"

    format: str = option(
        "table", "FORMAT", "What to print: table, json or csv.", choices=("table", "json", "csv")
    )


@dataclass(frozen=True)
class ResultOutput(Printing):
    table: str | None = option(None, "NAME", "Print only this table, in full.")
    figures: str | None = option(None, "DIR", "Write each chart, and each table as CSV, here.")
    figure_format: str = option(
        "svg", "FORMAT", "The charts' format: svg, png or pdf.", choices=("svg", "png", "pdf")
    )


def command_for(function: Any) -> Callable[..., None]:
    """A function as Typer reads one. Its help is the docstring's first part and its command line example."""
    is_sql = function.__name__ == "sql"
    parameters = []
    if "sources" in inspect.signature(function).parameters:
        parameters.append(_argument("sources", list[str], "SOURCE...", SOURCES_HELP))
    if is_sql:
        parameters.append(_argument("query", str, "QUERY", "DuckDB's SQL, in quotes."))
    parameters += [_flag(one) for one in flags_of(function)]

    def command(sources: Sequence[str] = (), **flags: Any) -> None:
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        if is_sql:
            _print_rows(sources, given)
        else:
            _print_result(function, sources, given)

    description = function.__doc__.partition("\n\nParameters\n")[0]
    (example,) = re.findall("On the command line: ``(.*?)``", function.__doc__)
    command.__doc__ = f"{description}\n\nExample: {example}"
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def flags_of(function: Any) -> list[Option]:
    output = Printing if function.__name__ == "sql" else ResultOutput
    return [*(one for one in function.options if one.keyword != "query"), *output.declared()]


def described(one: Option) -> str:
    """An option's help, as the command line and the reference page give it."""
    return f"{one.help} Repeatable." if one.repeatable else one.help


def shown_default(one: Option) -> str:
    return (
        "" if one.default is REQUIRED or one.default is False else ", ".join(map(str, several(one.default)))
    )


def _argument(name: str, kind: Any, metavar: str, text: str) -> inspect.Parameter:
    argument = typer.Argument(metavar=metavar, help=text, show_default=False)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[kind, argument])


def _flag(one: Option) -> inspect.Parameter:
    """Its default is None, so that a value is told from one that was not given."""
    flag = typer.Option(
        *filter(None, [one.flag, one.short]),
        metavar=one.metavar or "",
        help=f"{described(one)} Default: {default}." if (default := shown_default(one)) else described(one),
        rich_help_panel=one.panel,
        show_default=False,
        autocompletion=(lambda: list(one.choices)) if one.choices else None,
    )
    kind: Any = list[one.value_type] if one.repeatable else one.value_type  # type: ignore[name-defined]
    return inspect.Parameter(
        one.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if one.default is REQUIRED else None,
        annotation=Annotated[kind | None, flag],
    )


def _print_result(function: Any, sources: Sequence[str], given: dict[str, Any]) -> None:
    from whatwins.render.terminal import print_result

    output = ResultOutput.from_options(given)
    if output.table is not None and output.format == "json":
        raise UsageError("--format json prints every table, so it does not go with --table.")
    keywords = {one.keyword for one in function.options}
    result = function(*sources, **{name: value for name, value in given.items() if name in keywords})
    if output.figures is not None:
        result.save_figures(Path(output.figures), output.figure_format)
    print_result(result, output.format, output.table)


def _print_rows(sources: Sequence[str], given: dict[str, Any]) -> None:
    """An answer in SQL is streamed, as it may not fit in memory."""
    from whatwins.api.sql import streamed_sql
    from whatwins.render import rows

    output_format = Printing.from_options(given).format
    with streamed_sql([*sources, given["query"]], given) as (schema, batches):
        if output_format == "json":
            rows.write_json(schema, batches, sys.stdout)
        elif output_format == "csv":
            rows.write_csv(schema, batches, sys.stdout.buffer)
        elif not rows.print_table(schema, batches):
            console.print(f"These are the first {rows.ROWS_FOR_PEOPLE:,} rows; --format csv prints them all.")
