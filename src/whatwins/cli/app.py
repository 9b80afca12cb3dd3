"""The `whatwins` command: a subcommand for each public function, with a flag for each of its options."""

import atexit
import gc
import inspect
import io
import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import whatwins
from whatwins.api.public import SOURCES_HELP
from whatwins.errors import UsageError, WhatwinsError, sentence_of
from whatwins.options import REQUIRED, Option, Options, flag_of, named_with, option, several
from whatwins.progress import console
from whatwins.render.figure_options import FigureOptions
from whatwins.sources.tables.options import refuse_contest_columns
from whatwins.text import printable
from whatwins.version import __version__


@dataclass(frozen=True)
class Printing(Options):
    panel = "Output"

    format: str = option(
        "table",
        "FORMAT",
        "What to print: table, json, csv, markdown or latex.",
        choices=("table", "json", "csv", "markdown", "latex"),
    )


@dataclass(frozen=True)
class ResultOutput(Printing):
    table: str | None = option(None, "NAME", "Print only this table, in full.")
    figures: str | None = option(None, "DIR", "Write each chart, and each table as CSV, here.")
    figure: FigureOptions = field(default_factory=FigureOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table is not None and self.format == "json":
            raise UsageError("--format json prints every table, so it does not go with --table.")
        if self.figures is None and self.figure != FigureOptions(self.figure.figure_format):
            raise UsageError(
                "--chart, --figure-title, --figure-caption and --figure-size need --figures DIR."
            )


def main() -> None:
    # Otherwise the collector spends a third of a short command walking the libraries' objects.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("whatwins")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notices())
    # Stop as on Ctrl-C, so that temporary stores are removed.
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and under nohup it stays ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # Redirected output on Windows has a code page that cannot spell every name.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # OpenBLAS's threads spin from the moment that it loads, before `open_workers` can limit them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["import"]:
        # Arrow's allocator reads these as it loads. By default it gives back, after each commit, the
        # memory that the next will need, and has the system clear huge pages of which it uses little.
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
        os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    try:
        make_app(*sys.argv[1:2])(prog_name="whatwins")
    except (WhatwinsError, OSError) as error:
        _say(f"Error: {sentence_of(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(text: str) -> None:
    console.print(printable(text), soft_wrap=True)


def make_app(first_word: str = "") -> typer.Typer:
    """With every command, or only the one that `first_word` names."""
    app = typer.Typer(
        name="whatwins",
        callback=_whatwins,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands = {
        "import" if name == "ingest" else name: (name, panel)
        for panel, names in whatwins.COMMANDS.items()
        for name in names
    }
    for command in [first_word] if first_word in commands else commands:
        name, panel = commands[command]
        app.command(command, cls=_Command, rich_help_panel=panel)(command_for(getattr(whatwins, name)))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"whatwins {__version__}")
        raise typer.Exit


def _whatwins(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure what wins games: momentum, ratings, colour, openings and pieces.

    Example: whatwins serve --open
    """


class _Command(TyperCommand):
    """Explains a flag that the command lacks, where Typer would suggest only flags spelled like it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = [word for word in takewhile(lambda word: word != "--", args) if word.startswith("--")]
        given = [flag[2:].partition("=")[0].replace("-", "_") for flag in flags]
        known = [str(one.name) for one in self.get_params(ctx)]
        refuse_contest_columns(str(self.name), given, known)
        for keyword in given:
            if keyword not in known and (meant := named_with(keyword, set(known) - {"sources"})):
                listed = " or ".join(map(flag_of, sorted(meant)))
                raise UsageError(f"{self.name} has no {flag_of(keyword)}. Did you mean {listed}?")
        return super().parse_args(ctx, args)


def command_for(function: Any) -> Callable[..., None]:
    """A function as Typer reads one. Its help is the docstring's first part and its command line example."""
    is_sql, is_app = function.__name__ == "sql", function.__name__ == "serve"
    parameters = []
    if is_app:
        parameters.append(_argument("sources", list[str] | None, "[SOURCE...]", SOURCES_HELP, default=None))
    elif "sources" in inspect.signature(function).parameters:
        parameters.append(_argument("sources", list[str], "SOURCE...", SOURCES_HELP))
    if is_sql:
        parameters.append(_argument("query", str, "QUERY", "DuckDB's SQL, in quotes."))
    parameters += [_flag(one) for one in flags_of(function)]

    def command(sources: Sequence[str] = (), **flags: Any) -> None:
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        if is_sql:
            _print_rows(sources, given)
        elif is_app:
            function(*(sources or ()), **given)
        else:
            _print_result(function, sources, given)

    description = function.__doc__.partition("\n\nParameters\n")[0]
    (example,) = re.findall("On the command line: ``(.*?)``", function.__doc__)
    command.__doc__ = f"{description}\n\nExample: {example}"
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def flags_of(function: Any) -> list[Option]:
    if function.__name__ == "serve":
        return function.options
    output = Printing if function.__name__ == "sql" else ResultOutput
    return [*(one for one in function.options if one.keyword != "query"), *output.declared()]


def described(one: Option) -> str:
    """An option's help, as the command line and the reference page give it."""
    return f"{one.help} Repeatable." if one.repeatable else one.help


def shown_default(one: Option) -> str:
    return (
        "" if one.default is REQUIRED or one.default is False else ", ".join(map(str, several(one.default)))
    )


def _argument(name: str, kind: Any, metavar: str, text: str, **default: Any) -> inspect.Parameter:
    argument = typer.Argument(metavar=metavar, help=text, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[kind, argument], **default
    )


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
    keywords = {one.keyword for one in function.options}
    result = function(*sources, **{name: value for name, value in given.items() if name in keywords})
    if output.figures is not None:
        result.save_figures(output.figures, **vars(output.figure))
    print_result(result, output.format, output.table)


def _print_rows(sources: Sequence[str], given: dict[str, Any]) -> None:
    """An answer in SQL is streamed, as it may not fit in memory."""
    from whatwins.api.rows import streamed_sql
    from whatwins.render import rows
    from whatwins.render.terminal import MARKUPS

    output_format = Printing.from_options(given).format
    with streamed_sql([*sources, given["query"]], given) as (schema, batches):
        if output_format == "json":
            rows.write_json(schema, batches, sys.stdout)
        elif output_format == "csv":
            rows.write_csv(schema, batches, sys.stdout.buffer)
        elif output_format in MARKUPS:
            sys.stdout.write(MARKUPS[output_format].table_alone(rows.for_a_document(schema, batches)))
        elif not rows.print_table(schema, batches):
            console.print(f"These are the first {rows.ROWS_FOR_PEOPLE:,} rows; --format csv prints them all.")
