"""What the benchmarks share: CPU time and peak memory of a call or a command."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WHATWINS = (sys.executable, "-m", "whatwins")

# A process's peak memory starts at its parent's, so a small process starts the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
process = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence])
_, status, usage = os.wait4(process, 0)
wall = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss)
"""

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def cpu_seconds(call: Callable[[], Outcome]) -> tuple[Outcome, float]:
    """The outcome of a call, and the CPU time of all this process's threads during it."""
    started = time.process_time()
    outcome = call()
    return outcome, time.process_time() - started


def command_cost(*words: object) -> Cost:
    """Run a command to its end, with its standard output thrown away."""
    command = [str(word) for word in words]
    report = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command], stdout=subprocess.PIPE, check=True
    )
    status, cpu, wall, peak = map(float, report.stdout.split())
    if status:
        raise subprocess.CalledProcessError(int(status), command)
    return Cost(cpu, wall, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    return parser


def run_parts(description: str | None, parts: Mapping[str, Callable[[bool], Iterable[str]]]) -> None:
    """Each part is told whether to be quick, and gives the targets that it missed."""
    parser = arguments(description)
    parser.add_argument("--only", choices=parts, help="run one part")
    given = parser.parse_args()
    missed = [miss for name in parts if given.only in (None, name) for miss in parts[name](given.quick)]
    if missed and not given.quick:
        sys.exit(f"Missed the target: {'; '.join(missed)}")
