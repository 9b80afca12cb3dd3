"""Engines for tests: a scripted one, and the real ones where they are installed."""

import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

STOCKFISH, FAIRY_STOCKFISH = (
    shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    for name in ("stockfish", "fairy-stockfish")
)


def _needs(path, name):
    """CI asks for the real engines, so that their tests cannot be skipped there unseen."""
    return pytest.mark.skipif(not (path or os.environ.get("WHATWINS_TEST_ENGINES")), reason=f"no {name}")


needs_stockfish = _needs(STOCKFISH, "Stockfish")
needs_fairy_stockfish = _needs(FAIRY_STOCKFISH, "Fairy-Stockfish")


@dataclass(frozen=True)
class Scripted:
    path: str
    log: Path

    def heard(self, word=""):
        """The commands that start with this word."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [command for line in lines if (command := line.partition(" ")[2]).startswith(word)]

    @property
    def is_running(self):
        return any(map(_exists, self.process_ids))

    @property
    def process_ids(self):
        return {int(line.split()[0]) for line in self.log.read_text().splitlines()}


def _exists(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


def scripted_engine(folder, file="engine", **script):
    """A program in `folder` that runs scripted_engine.py, whose docstring lists what `script` may hold."""
    path, log = folder / file, folder / f"{file}.log"
    program = Path(__file__).with_name("scripted_engine.py")
    command = shlex.join([sys.executable, str(program), json.dumps({"log": str(log), **script})])
    path.write_text(f"#!/bin/sh\nexec {command}\n")
    path.chmod(0o755)
    return Scripted(str(path), log)
