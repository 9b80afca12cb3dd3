"""The `whatwins` command."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import whatwins
from whatwins.cli.commands import command_for
from whatwins.errors import UsageError, WhatwinsError
from whatwins.options import flag_of, named_with
from whatwins.progress import console
from whatwins.sources.tables.options import refuse_contest_columns
from whatwins.text import printable
from whatwins.version import __version__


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

    Example: whatwins report lichess:DrNykterstein -o report.html
    """


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def _say(text: str) -> None:
    console.print(printable(text), soft_wrap=True)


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
    # The work is spread over threads already, and OpenBLAS's own would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["import"]:
        # Arrow's allocator reads this as it loads. By default it gives back, after each commit, the
        # memory that the next will need.
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
    try:
        make_app(*sys.argv[1:2])(prog_name="whatwins")
    except WhatwinsError as error:
        _say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _say(f"Error: {error.strerror}: {error.filename}" if error.filename else f"Error: {error}")
        sys.exit(1)
