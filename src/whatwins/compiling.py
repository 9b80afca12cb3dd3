"""The one place that sets Numba's options and its cache."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import UserWideCacheLocator

from whatwins.folders import cache_folder

_settings: Any = numba.config  # its attributes are made at run time
_PACKAGE = Path(__file__).parent
_OWN_IMPORT = re.compile(r"^from whatwins\.([\w.]+) import ([\w, ]*)", re.MULTILINE)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use, without the GIL, and cache on disk. `options` go to `numba.njit`."""
    if function is None:
        return lambda function: kernel(function, **options)
    users_locators = _settings.CACHE_LOCATOR_CLASSES
    _settings.CACHE_LOCATOR_CLASSES = f"{__name__}.SourceHashLocator,InTreeCacheLocator"
    try:
        return numba.njit(function, **{"nogil": True, "cache": True, "error_model": "numpy", **options})
    finally:
        _settings.CACHE_LOCATOR_CLASSES = users_locators


class SourceHashLocator(UserWideCacheLocator):
    """Keys a kernel's cache on every source it can see; Numba misses a changed callee in another file."""

    def get_cache_path(self) -> str:
        # Numba's own key leaves out bounds checking.
        checked = "-checked" if _settings.BOUNDSCHECK else ""
        return str(cache_folder() / "kernels" / f"{_source_hash(Path(self._py_file))}{checked}")

    def get_source_stamp(self) -> str:
        # Numba's own stamp is the file's time, so each new install of the same code would compile again.
        return _source_hash(Path(self._py_file))


@cache
def _source_hash(file: Path) -> str:
    sources, waiting = {}, [file]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.is_file():
            sources[path] = path.read_text(encoding="utf-8")
            for module, names in _OWN_IMPORT.findall(sources[path]):
                stem = _PACKAGE.joinpath(*module.split("."))
                waiting.append(stem.with_suffix(".py"))
                waiting.extend(stem / f"{name.split()[0]}.py" for name in names.split(",") if name.strip())
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("whatwins."):
            self.told = True
            logging.getLogger("whatwins").info("Compiling for this machine; later runs skip this step.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
