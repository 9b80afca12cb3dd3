"""Which engine plays a variant on this machine, and how it is set up for that."""

import hashlib
import os
import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from whatwins.engine.options import AUTO, NONE, STOCKFISH_PLAYS, checked_engine
from whatwins.engine.uci import EngineError, Process
from whatwins.errors import UsageError
from whatwins.folders import expanded
from whatwins.rules.variants import TITLE_NAMES

# Debian installs engines here, which is often not on the PATH.
_GAMES_FOLDERS = ("/usr/games", "/usr/local/games")
_UCI_VARIANTS = {"three-check": "3check"}  # The others only lose their hyphens.
# Searches are short, and the table is cleared before each, which takes longer the larger it is.
_HASH_MEGABYTES = 2


@dataclass(frozen=True)
class Program:
    """An engine that knows `variant`. `checksum` is of its file, and tells builds of one name apart."""

    path: str
    name: str
    checksum: str
    variant: str

    @property
    def settings(self) -> dict[str, object]:
        """One thread and a fixed table make a search repeatable. Contempt would favour the side to move."""
        return {
            "Threads": 1,
            "Hash": _HASH_MEGABYTES,
            "Contempt": 0,
            "UCI_Chess960": str(self.variant == "chess960").lower(),
            "UCI_Variant": _uci_variant(self.variant),
        }

    def breaks_the_rules(self, how: str) -> EngineError:
        return EngineError(
            f"The engine {self.path} does not keep to the rules of {TITLE_NAMES[self.variant]}, so choose "
            f"another with --engine: {how}"
        )


@dataclass(frozen=True)
class NoEngine:
    """`reason` says why there is none, and how to get one."""

    reason: str


def find_engine(choice: str, variant: str) -> Program | NoEngine:
    """`choice` is a value of --engine. An engine that is named, there or in WHATWINS_ENGINE, must run."""
    found = engine_for(choice, variant)
    if isinstance(found, NoEngine) and choice not in (AUTO, NONE):
        raise EngineError(found.reason)
    return found


def require_an_engine(choice: str) -> None:
    """For any variant at all, so that the lack of one is told before a long import."""
    if choice == NONE:
        raise UsageError("analyse needs an engine, so it does not go with --engine none.")
    found = engine_for(choice, "standard")
    if isinstance(found, NoEngine) and isinstance(engine_for(choice, "crazyhouse"), NoEngine):
        raise EngineError(f"analyse needs an engine. {found.reason}")


@cache
def same_build(program: Program) -> Program:
    """On a worker of a cluster: its own copy, at the same path or else where --engine auto finds one."""
    instead = "none"
    for choice in [program.path, AUTO] if _installed(program.path) else [AUTO]:
        if isinstance(found := engine_for(choice, program.variant), Program):
            if replace(found, path=program.path) == program:
                return found
            instead = f"another, {found.name} at {found.path}"
    raise EngineError(
        f"A worker of the cluster needs the same build of {program.name}, and found {instead}. "
        f"Put a copy of {program.path} at that path on every machine, or name it there in WHATWINS_ENGINE."
    )


def engine_for(choice: str, variant: str) -> Program | NoEngine:
    """As `find_engine`, but it is no error if the engine that is named does not play this variant."""
    if choice == NONE:
        return NoEngine("--engine auto turns one on.")
    if choice != AUTO:
        return _examined(_located(choice, "--engine"), variant)
    paths = []
    if preferred := os.environ.get("WHATWINS_ENGINE", "").strip():
        if checked_engine(preferred) == NONE:
            return NoEngine("WHATWINS_ENGINE turns it off.")
        if checked_engine(preferred) != AUTO:
            paths.append(_located(preferred, "WHATWINS_ENGINE"))
    usual = _usual_engine(variant)
    paths += filter(None, [_installed(usual.lower())])
    found: Program | NoEngine = NoEngine(f"Install {usual}, or give its path with --engine.")
    for path in paths:
        if isinstance(found := _examined(path, variant), Program):
            break
    return found


def _usual_engine(variant: str) -> str:
    return "Stockfish" if variant in STOCKFISH_PLAYS else "Fairy-Stockfish"


def _installed(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(_GAMES_FOLDERS))


def _located(name: str, named_by: str) -> str:
    """A path, or else the name of an installed program."""
    path = expanded(name)
    if os.path.isfile(path):  # noqa: PTH113 (Path's raises where it may not look)
        return str(path.absolute())
    if installed := _installed(name):
        return installed
    raise EngineError(
        f"{named_by} names {name}, and there is no such program. Give the path of a UCI engine such as "
        "Stockfish, without arguments."
    )


def _examined(path: str, variant: str) -> Program | NoEngine:
    """An engine that is asked for a variant which it does not list plays ordinary chess, and says nothing."""
    with closing(Process(path)) as process:
        process.greet()
    name = process.name
    if variant == "chess960":
        knows_variant = "UCI_Chess960" in process.options
    else:
        knows_variant = _uci_variant(variant) in ["chess", *process.options.get("UCI_Variant", [])]
    if not knows_variant:
        able = _usual_engine(variant) + (" 13 or later" if variant == "atomic" else "")
        return NoEngine(f"{name} does not play {TITLE_NAMES[variant]}. {able} does.")
    with Path(path).open("rb") as file:
        return Program(path, name, hashlib.file_digest(file, "sha256").hexdigest(), variant)


def _uci_variant(variant: str) -> str:
    return "chess" if variant in STOCKFISH_PLAYS else _UCI_VARIANTS.get(variant, variant.replace("-", ""))
