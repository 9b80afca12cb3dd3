"""The one place that sets Numba's options, and that keeps compiled kernels on disk.

Numba's own cache misses a changed callee in another file, aborts on a damaged file, fails where it cannot
write, and loads the whole compiler to read one kernel. So this has its own, which leans on Numba's internals.
"""

import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.types import BaseFunction, Boolean, Number

from whatwins.code_on_disk import PACKAGE, has_changed, watch
from whatwins.compiling_words import announce_compiling, with_same_words
from whatwins.folders import cache_folder, whole_file

_settings: Any = numba.config  # its attributes are made at run time
_Function: Any = BaseFunction
_find_call_type = _Function.get_call_type
_OWN_IMPORT = re.compile(r"^from whatwins\.([\w.]+) import ([\w, ]*)", re.MULTILINE)
_CHECKSUM_BYTES = 32
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, *, cache: bool = True, **options: Any) -> Any:
    """Compile on first use, without the GIL, and keep on disk. `options` go to `numba.njit`."""
    if function is None:
        return lambda function: kernel(function, cache=cache, **options)
    compiled: Any = numba.njit(function, **{"pipeline_class": _Compiler, **_OPTIONS, **options})
    if cache and not _settings.DISABLE_JIT:
        compiled._cache = _KernelCache(function)
    return compiled


def inner_kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A kernel that only other kernels call. It is compiled as a part of them, and not also by itself.

    That is quicker, and a run that compiles then calls the same copy of it as one that loads the cache.
    """
    return kernel(function, cache=False, no_cpython_wrapper=True, pipeline_class=_InnerCompiler, **options)


def kernel_folder(source: Path) -> Path | None:
    """Named for every source that the file's kernels can see, and for what compiles them.

    None once one of those has changed: this process may then run the old code, the new, or some of each.
    """
    name, files = _hash_of_sources(source)
    if any(map(has_changed, files)):
        _warn_once(
            "whatwins has changed on disk since it was imported, so compiled code is not kept. "
            "Restart Python to use the new version.",
        )
        return None
    checked = "-checked" if _settings.BOUNDSCHECK else ""
    tools = f"{sys.implementation.cache_tag}-numba-{numba.__version__}{checked}"
    return cache_folder() / "kernels" / tools / name


class _Compiler(Compiler):
    """Remembers the types of arithmetic, which Numba finds anew at each use by trying every overload.

    Numba's lock is held throughout, so nobody else's code is affected.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        before = _Function.get_call_type
        _Function.get_call_type = _call_type
        try:
            return super().compile_extra(function)
        finally:
            _Function.get_call_type = before

    # Python maps and unmaps memory whenever its stack of frames crosses the end of a 16 kB block, as the
    # compiler's does all the time. A frame this large gets a block with as much again to spare.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=1 << 15)


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    is_operator = getattr(function.typing_key, "__module__", None) == "_operator"
    if is_operator and all(isinstance(argument, Number | Boolean) for argument in arguments):
        return _type_of_arithmetic(function, context, tuple(arguments))
    return _find_call_type(function, context, arguments, keywords)


@cache
def _type_of_arithmetic(operator: Any, context: Any, operands: tuple[Any, ...]) -> Any:
    return _find_call_type(operator, context, operands, {})


class _InnerLibrary(JITCodeLibrary):
    """Stops at LLVM's code, which each caller copies, optimises and turns into machine code."""

    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerCompiler(_Compiler):
    def __init__(self, typing_context: Any, context: Any, library: None, *rest: Any) -> None:
        super().__init__(typing_context, context, _InnerLibrary(context.codegen(), "inner"), *rest)


class _KernelCache(NullCache):
    """A file for each signature of a function: a checksum, and then the compiled code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source = Path(function.__code__.co_filename)
        watch(self._source)

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        file = self._file(signature, context.codegen())
        if file is None:
            return None
        content = _intact(file)
        if content is None:
            module = self._function.__module__
            announce_compiling(module, is_more=any(map(_has_kept_kernels, with_same_words(module))))
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        file = self._file(signature, compiled.codegen)
        # Dynamic globals are addresses, which hold only in this process.
        if file is None or compiled.library.has_dynamic_globals:
            return
        content = dumps(compiled._reduce())
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(file) as draft:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError:
            _warn_once(
                f"Compiled code cannot be kept in {cache_folder()}, so every run compiles it again. "
                "Set WHATWINS_CACHE to a folder that can be written.",
            )

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        folder = kernel_folder(self._source)
        if folder is None:
            return None
        code = self._function.__code__
        enclosed = [cell.cell_contents for cell in self._function.__closure__ or ()]
        identity = repr(
            (self._function.__module__, code.co_firstlineno, enclosed, signature, codegen.magic_tuple())
        )
        return folder / f"{code.co_name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _has_kept_kernels(module: str) -> bool:
    folder = kernel_folder(PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py"))
    return folder is not None and any(folder.glob("*"))


def _intact(file: Path) -> bytes | None:
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


@cache
def _warn_once(text: str) -> None:
    logging.getLogger("whatwins").warning(text)


@cache
def _hash_of_sources(file: Path) -> tuple[str, set[Path]]:
    """Of the file and all that it imports of ours. Also gives the paths that were tried."""
    sources, tried, waiting = {}, set(), [file]
    while waiting:
        path = waiting.pop()
        tried.add(path)
        if path not in sources and path.is_file():
            sources[path] = path.read_text(encoding="utf-8")
            for module, names in _OWN_IMPORT.findall(sources[path]):
                stem = PACKAGE.joinpath(*module.split("."))
                waiting.append(stem.with_suffix(".py"))
                waiting.extend(stem / f"{name.split()[0]}.py" for name in names.split(",") if name.strip())
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16], tried
