"""The options of every command that can use an engine."""

from os import PathLike, fspath
from typing import Any

from whatwins.errors import UsageError
from whatwins.options import option

AUTO, NONE = "auto", "none"
STOCKFISH_PLAYS = ("standard", "chess960")
_NODES = (100, 100_000_000)


def engine_option(default: str | None, purpose: str) -> Any:
    return option(
        default,
        "auto|none|PATH",
        f"The UCI engine {purpose}. auto takes WHATWINS_ENGINE, or else Stockfish (Fairy-Stockfish for a "
        "variant) if it is installed.",
        read=checked_engine,
        accepts="str | PathLike[str]",
        panel="Engine",
    )


def nodes_option(default: int | None, help: str) -> Any:
    return option(default, "N", help, limits=_NODES, panel="Engine")


def checked_engine(given: str | PathLike[str]) -> str:
    if not isinstance(given, str | PathLike) or not fspath(given).strip():
        raise UsageError(f"--engine takes auto, none or the path of a program, not {given!r}.")
    word = given.strip().lower() if isinstance(given, str) else None
    return word if word in (AUTO, NONE) else fspath(given)
