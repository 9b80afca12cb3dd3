"""One running engine, and the conversation with it in the Universal Chess Interface."""

import math
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from whatwins.errors import DataError
from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE

# An engine has hung if it takes longer than this, and a second more for each so many nodes.
PATIENCE_SECONDS = 15.0
_SLOWEST_NODES_A_SECOND = 10_000
_TICK_SECONDS = 0.25
# Most lines come early in a search, and waking for each would cost a twentieth of a short one. So we begin
# to read after half the usual time.
_LONGEST_PAUSE_SECONDS = 0.025
_BYTES_AT_ONCE, _BYTES_KEPT = 1 << 12, 1 << 17  # which bounds the memory that endless chatter takes
_LONGEST_NAME = 80

_AT_THE_START = "as it started. Is it a UCI engine that runs on this computer? Try it in a terminal."
_IN_A_SEARCH = (
    "during a search. The same command goes on from there, or --engine chooses another. It was asked: "
)

# A whole line, since an engine that ends as it writes may leave half a move, which must not reach the cache.
_UCIOK, _READYOK, _BESTMOVE = (
    re.compile(rb"\n[ \t]*%b.*\n" % word) for word in (b"uciok", b"readyok", b"bestmove")
)
_OPTION = re.compile(r"option\s+name\s+(?P<name>.+?)\s+type\s+(?P<rest>.*)")
_SCORE = re.compile(rb"\sscore\s+(?P<kind>cp|mate)\s+(?P<value>[-+]?\d{1,9})\b")
_OTHER_VARIATION = re.compile(rb"\smultipv\s+(?!1\b)")


class EngineError(DataError):
    """The engine cannot be run, or does not do as it is asked."""


class Reply(NamedTuple):
    """For the side to move, on the scale of `games.readings`. `line` is in UCI, the best move first.

    Where the engine sees no move to make, the score is None and the line is empty.
    """

    score: int | None
    line: str


class Process:
    """Only one thread may talk to it at a time, but any may `stop` it."""

    def __init__(self, path: str) -> None:
        self.path, self.name = path, Path(path).name
        self.options: dict[str, list[str]] = {}  # each option's choices, if it has any
        self._seconds_awake, self._deadline = 0.0, math.inf
        self._pauses: dict[int, float] = {}  # by the nodes
        self._has_hung, self._stopped = False, threading.Event()
        try:
            # In a session of its own, so that Ctrl-C reaches only us, and stopping it stops its children.
            self._process = subprocess.Popen(
                [path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise EngineError(f"The engine {path} cannot be run: {error.strerror}.") from None
        threading.Thread(target=self._watch, daemon=True).start()

    def greet(self) -> None:
        """Learn its name and options."""
        for line in self._ask("uci", _UCIOK, _AT_THE_START):
            text = line.decode(errors="replace").strip()
            if text.startswith("id name"):
                self.name = " ".join(text.split()[2:])[:_LONGEST_NAME] or self.name
            elif declared := _OPTION.fullmatch(text):
                self.options[declared["name"]] = re.findall(r"\bvar\s+(\S+)", declared["rest"])

    def configure(self, values: Mapping[str, object]) -> None:
        """Set those of these options that it has."""
        commands = [f"setoption name {name} value {values[name]}" for name in values if name in self.options]
        self._ask("\n".join([*commands, "isready"]), _READYOK, _AT_THE_START)

    def search(self, position: str, nodes: int) -> Reply:
        """`position` is UCI's command. Nothing is remembered, so the reply never depends on earlier ones."""
        when = _IN_A_SEARCH + position
        # Among the forced captures of Antichess, the nodes can run out before there is any score.
        for limit in (f"nodes {nodes}", "depth 1"):
            self._ask("ucinewgame\nisready", _READYOK, when)
            started = time.monotonic()
            *infos, last = self._ask(f"{position}\ngo {limit}", _BESTMOVE, when, nodes)
            half = min((time.monotonic() - started) / 2, _LONGEST_PAUSE_SECONDS)
            self._pauses[nodes] = 0.9 * self._pauses.get(nodes, 0) + 0.1 * half
            best = b"".join(last.split()[1:2])
            if best in (b"", b"(none)", b"0000"):
                return Reply(None, "")
            if (score := _last_score(infos)) is not None:
                return Reply(score, _last_line(infos, best).decode(errors="replace"))
        raise EngineError(f"The engine {self.path} gave a move but no score for: {position}")

    def stop(self) -> None:
        """End it at once. It holds nothing worth saving."""
        if not self._stopped.is_set():
            self._stopped.set()
            with suppress(ProcessLookupError, PermissionError):
                if hasattr(os, "killpg"):
                    os.killpg(self._process.pid, signal.SIGKILL)
                else:
                    self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """Stop it and free its pipes, once no thread is talking to it."""
        self.stop()
        with suppress(OSError), self._process:
            pass

    def _ask(self, commands: str, last_line: re.Pattern[bytes], when: str, nodes: int = 0) -> list[bytes]:
        """Its latest lines, up to the `last_line`. `when` ends the message of a failure."""
        assert self._process.stdin and self._process.stdout
        self._deadline = self._seconds_awake + PATIENCE_SECONDS + nodes / _SLOWEST_NODES_A_SECOND
        heard = b"\n"
        with suppress(OSError):  # a closed pipe, which is explained below
            self._process.stdin.write(f"{commands}\n".encode())
            self._process.stdin.flush()
            if nodes in self._pauses:
                time.sleep(self._pauses[nodes])
            while piece := os.read(self._process.stdout.fileno(), _BYTES_AT_ONCE):
                heard = heard[-_BYTES_KEPT:] + piece
                if found := last_line.search(heard):
                    self._deadline = math.inf
                    return heard[: found.end()].splitlines()
        self.stop()
        status = self._process.returncode
        ending = f"crashed (signal {-status})" if status < 0 else f"quit (exit status {status})"
        raise EngineError(f"The engine {self.path} {'hung' if self._has_hung else ending} {when}")

    def _watch(self) -> None:
        """It counts ticks and reads no clock, so that Ctrl-Z or a sleeping laptop is no hang."""
        while not self._stopped.wait(_TICK_SECONDS):
            self._seconds_awake += _TICK_SECONDS
            if self._seconds_awake > self._deadline:
                self._has_hung = True
                self.stop()


def _last_score(infos: list[bytes]) -> int | None:
    """The last that is exact, since a search that runs out of nodes ends on a mere bound."""
    bound = None
    for line in reversed(infos):
        if (found := _SCORE.search(line)) and _is_main_variation(line):
            value = int(found["value"])
            if found["kind"] == b"mate":
                score = (MATE - min(abs(value), MATE - LARGEST_CENTIPAWNS - 1)) * (1 if value > 0 else -1)
            else:
                score = max(-LARGEST_CENTIPAWNS, min(value, LARGEST_CENTIPAWNS))
            if b"bound" not in line:
                return score
            bound = score if bound is None else bound
    return bound


def _last_line(infos: list[bytes], best: bytes) -> bytes:
    """The moves that it expects. A bound's line is cut short, so an exact score's is taken if it agrees."""
    for line in reversed(infos):
        moves = line.partition(b" pv ")[2].split()
        if moves[:1] == [best] and b"bound" not in line and _is_main_variation(line):
            return b" ".join(moves)
    return best


def _is_main_variation(line: bytes) -> bool:
    return b" string " not in line and not _OTHER_VARIATION.search(line)
