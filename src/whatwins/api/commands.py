"""A call of a public function, written as the command that gives the same result."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from whatwins.games.filters import AliasOptions
from whatwins.options import Option, several

# What a command cannot hold is named in capitals.
DATA_FRAME, FUNCTION = "DATA_FRAME", "PYTHON_FUNCTION"
PAGE_FILE = "FILE.html"

# These change where a result is computed or shown, but not what it says. A cluster's address is private too.
# --memory is not among them, since momentum approximates where it is short.
_NOT_REPEATED = ("jobs", "cluster", "open")
# What stands between the parts of one value, where it is not a comma.
_SEPARATORS = {"alias": "=", "column": "=", "term": "=", "line": ":"}


def command_line(function: Any, sources: Sequence[Any], given: Mapping[str, Any]) -> str:
    """`given` are keyword arguments, of which it takes the `function`'s own, in their declared order."""
    words = ["whatwins", "import" if function.__name__ == "ingest" else function.__name__]
    words += map(_source, sources)
    for option in function.options:
        value = given.get(option.keyword)
        if value is None or option.keyword in _NOT_REPEATED or option.metavar == PAGE_FILE:
            continue
        if option.value_type is bool:
            words += [option.flag] if value else []
        else:
            words += [word for text in _values(option, value) for word in (option.flag, text)]
    return shlex.join(words)


def _source(source: Any) -> str:
    if not isinstance(source, str | PathLike):
        return DATA_FRAME
    name = _without_home(source)
    return f"./{name}" if name.startswith("-") and name != "-" else name


def _without_home(path: str | PathLike[str]) -> str:
    """A page is passed on, and the home folder has the user's name in it. Commands read ~, even in quotes."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's raises for an unknown user)
    if home.is_absolute() and home.name and Path(path).is_relative_to(home):
        return str("~" / Path(path).relative_to(home))
    return os.fspath(path)


def _values(option: Option, given: Any) -> Iterator[str]:
    """The text after each use of its flag."""
    keyword = option.keyword
    if isinstance(given, bool) or (keyword == "seed" and not given):  # fitted_rows=True asks for no file
        return
    if keyword == "alias":
        given = AliasOptions(given).pairs
    elif keyword == "piece_values" and isinstance(given, Mapping):
        given = [f"{piece}={elo}" for piece, elo in given.items()]
    for value in several(given) if option.repeatable else [given]:
        if option.limits:
            yield from map(str, several(option.checked(value)))  # 1500.0 is no whole number to a flag
        elif keyword == "cohort" and isinstance(value, tuple):  # a label and its names
            yield f"{value[0]}.txt"
        elif isinstance(value, str | PathLike) and _is_path(option):
            yield _without_home(value)
        elif keyword == "term" and callable(value):
            yield f"{option.checked(value)[0].name}={FUNCTION}"
        elif isinstance(value, str) or several(value):
            parts = [FUNCTION if callable(part) else str(part) for part in several(value) if part is not None]
            yield _SEPARATORS.get(keyword, ",").join(parts)


def _is_path(option: Option) -> bool:
    return option.keyword in ("engine", "cohort") or PathLike[str] in get_args(option.annotation)
