"""On a first run, compile later steps' kernels in other processes while the games are fetched and read.

Numba compiles on one core, whatever the threads. A module takes part by having a function `warm_up`,
which calls its kernels as a study would.
"""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from whatwins.code_on_disk import watch
from whatwins.compiling_words import announce_compiling
from whatwins.progress import progress
from whatwins.workers import cores

SCANNER = "whatwins.sources.pgn.sections"
RULES = "whatwins.rules.notation"
CHART_LIBRARY = "whatwins.render.vega"
SAMPLER = "whatwins.stats.hierarchical.sampling"

_SECONDS_BETWEEN_LOOKS = 0.05

_running: dict[str, subprocess.Popen[bytes]] = {}


@contextmanager
def compiling_ahead(modules: Sequence[str], jobs: int | None, *, in_turn: bool = False) -> Iterator[None]:
    """Warm up those of `modules` that are not compiled yet, each in a process, unless `jobs` is 1.

    They may outnumber the cores: they are few and unequal, and so no core idles until the last ends.
    `in_turn`, they share one process, so that what is needed last takes no core from what is needed first.
    """
    has_spare_core = (jobs or cores()) > 1
    started = [module for module in modules if has_spare_core and module not in _running and _is_cold(module)]
    # Imports pass over any entry that is not text, such as a Path.
    search_path = os.pathsep.join(entry for entry in sys.path if isinstance(entry, str))
    for group in [started] if in_turn and started else [[module] for module in started]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *group],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": search_path},
        )
        _running.update(dict.fromkeys(group, process))
    try:
        yield
    finally:
        for module in started:
            process = _running.pop(module)
            process.kill()
            process.wait()


def wait_for(module: str) -> None:
    """Call this before the module's first kernel, which would otherwise be compiled here as well."""
    if _is_under_way(module):
        announce_compiling(module)
        with progress("Compiling"):
            while _is_under_way(module):
                time.sleep(_SECONDS_BETWEEN_LOOKS)


def _is_under_way(module: str) -> bool:
    process = _running.get(module)
    return process is not None and process.poll() is None and _is_cold(module)


def _is_cold(module: str) -> bool:
    """False too where the cache cannot be used, since the work would be lost."""
    marker = _marker(module)
    if marker is None:
        return False
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
    return os.access(marker.parent, os.W_OK) and not marker.exists()


def _marker(module: str) -> Path | None:
    from whatwins.compiling import kernel_folder

    found = find_spec(module)
    assert found and found.origin
    source = Path(found.origin)
    watch(source)
    folder = kernel_folder(source)
    return folder / "warmed-up" if folder else None


if __name__ == "__main__":
    gc.disable()  # Compiling makes many objects to search through, and little garbage.
    for name in sys.argv[1:]:
        import_module(name).warm_up()
        # Found here, since an upgrade may have come between the start of the parent and of this process.
        if warmed_up := _marker(name):
            warmed_up.touch()
    gc.freeze()
