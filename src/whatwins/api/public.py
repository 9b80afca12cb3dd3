"""Make a public function: spread its options, and those that commands share, into documented keywords."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, replace
from functools import wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, NewType, TypeAlias, TypeVar, get_args

from whatwins.api.commands import command_line
from whatwins.errors import UsageError, suggestion
from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import REQUIRED, Option, Options, declared_by, is_record, named_with, option
from whatwins.sources.tables.options import TableOptions, refuse_contest_columns

if TYPE_CHECKING:
    import pandas as pd

SourceName: TypeAlias = "str | PathLike[str] | pd.DataFrame"
Answer = TypeVar("Answer")
Command = NewType("Command", str)  # an argument of this type receives the call as a command line

SOURCES_HELP = (
    "A store, file, folder, - (standard input), lichess:NAME, chesscom:NAME "
    "or lichess-db:VARIANT/2021-01..2021-06."
)
_RAISES = """Raises
------
UsageError
    If an argument is wrong whatever the data.
DataError
    If a file cannot be read or written, or the games cannot answer.
"""


@dataclass(frozen=True)
class Seeded(Options):
    panel = "Running"

    seed: int = option(0, "N", "Fixes everything random, whatever --jobs is.", limits=(0, 2**32 - 1))


@dataclass(frozen=True)
class Running(Options):
    panel = "Running"

    jobs: int | None = option(
        None, "N", "Threads. By default one for each core, as far as --memory allows.", limits=(1, 1024)
    )
    memory: str = option("2GB", "SIZE", "Work on disk beyond this much memory; at least 500MB.")
    cluster: Any = option(
        None, "ADDRESS", "A Dask scheduler to spread the work over.", accepts="str | Client"
    )
    max_games: int | None = option(
        None,
        "N",
        "Read only the first N games of each file or month, and the latest N of each account.",
        limits=(1, 10**15),
    )


READING = (AliasOptions, Running, TableOptions)  # of a command that takes all the games
SELECTING = (Filters, AliasOptions, Seeded, Running, TableOptions)


def options_of(*records: type[Options], only: Sequence[str] = (), defaults: bool = True) -> Any:
    """The default of an argument that receives, as a dict, those of these options that the caller gave.

    Without `defaults` the signature shows None for each, as when another argument decides them.
    """
    options = [one for record in records for one in record.declared() if not only or one.keyword in only]
    return tuple(options if defaults else [replace(one, default=None) for one in options])


def public(function: Callable[..., Answer]) -> Callable[..., Answer]:
    """Each argument of `function` is `*sources`, an `option(...)`, a record of options, `options_of(...)`
    or a `Command`.

    Its docstring has the sections Returns and Examples, and gains Parameters and Raises. Where several
    records declare one keyword, the first describes it and all receive it.
    """
    arguments = list(inspect.signature(function).parameters.values())
    options: dict[str, Option] = {}
    for argument in arguments:
        for one in _declared_in(argument):
            options.setdefault(one.keyword, one)
    signature = _signature(function, arguments, options)

    @wraps(function)
    def call(*positional: Any, **keywords: Any) -> Answer:
        known = [name for name in signature.parameters if name != "sources"]
        refuse_contest_columns(function.__name__, keywords, known)
        if unknown := [name for name in keywords if name not in known]:
            meant = " or ".join(named_with(unknown[0], known))
            hint = f" Did you mean {meant}?" if meant else suggestion(unknown[0], known)
            raise UsageError(f"Unknown argument {unknown[0]!r}.{hint}")
        bound = signature.bind(*positional, **keywords).arguments
        # The command line reads each value too, and an iterator can be read only once.
        bound |= {name: tuple(value) for name, value in bound.items() if isinstance(value, Iterator)}
        sources = [one for named in bound.pop("sources", ()) for one in _listed(named)]
        named = [one for one in arguments if one.kind is not one.VAR_POSITIONAL]
        values = {one.name: _value(one, bound) for one in named if one.annotation is not Command}
        for one in named:
            if one.annotation is Command:
                values[one.name] = command_line(call, sources, bound)
        from whatwins.api.result import as_public  # It loads pandas, which a wrong argument need not await.

        return as_public(function(*sources, **values))

    call.__doc__ = _with_parameters(inspect.getdoc(function) or "", signature, options)
    call.__annotations__ = {name: one.annotation for name, one in signature.parameters.items()}
    call.__annotations__["return"] = signature.return_annotation
    call.__module__, call.__qualname__ = "whatwins", function.__name__
    vars(call).update(__signature__=signature, options=list(options.values()))
    return call


def _declared_in(argument: inspect.Parameter) -> Iterator[Option]:
    if isinstance(argument.default, Field):
        yield declared_by(argument.default, argument.name, argument.annotation)
    elif isinstance(argument.default, tuple):
        yield from argument.default
    elif is_record(argument.annotation):
        yield from argument.annotation.declared()


def _value(argument: inspect.Parameter, given: Mapping[str, Any]) -> Any:
    if is_record(argument.annotation):
        return argument.annotation.from_options(given)
    declared = {one.keyword: one for one in _declared_in(argument)}
    if isinstance(argument.default, tuple):
        return {keyword: value for keyword, value in given.items() if keyword in declared}
    (keyword,) = declared
    if given.get(keyword, REQUIRED) is None and type(None) in get_args(argument.annotation):
        return None  # which may differ from the default, as in demo(output=None)
    return declared[keyword].checked(given.get(keyword))


def _listed(source: Any) -> Sequence[Any]:
    return source if isinstance(source, list | tuple) else [source]


def _signature(
    function: Callable[..., Any], arguments: list[inspect.Parameter], options: Mapping[str, Option]
) -> inspect.Signature:
    kinds = {argument.name: argument.kind for argument in arguments}
    shown = [argument for argument in arguments if argument.kind is argument.VAR_POSITIONAL]
    for one in options.values():
        default = inspect.Parameter.empty if one.default is REQUIRED else one.default
        kind = kinds.get(one.keyword, inspect.Parameter.KEYWORD_ONLY)
        shown.append(inspect.Parameter(one.keyword, kind, default=default, annotation=_accepted_type(one)))
    return inspect.signature(function).replace(parameters=shown)


def _accepted_type(one: Option) -> str:
    if one.accepts:
        accepted = one.accepts
    elif one.repeatable:
        accepted = f"{one.value_type.__name__} | Sequence[{one.value_type.__name__}]"
    else:
        accepted = inspect.formatannotation(one.annotation)
        for module in ("collections.abc.", "os.", "typing."):
            accepted = accepted.replace(module, "")
    return f"{accepted} | None" if one.default is None and not accepted.endswith("None") else accepted


def _with_parameters(docstring: str, signature: inspect.Signature, options: Mapping[str, Option]) -> str:
    described = {"sources": f"{SOURCES_HELP} Also a data frame, or a list of sources."}
    described |= {one.keyword: one.help for one in options.values()}
    lines = ["Parameters", "----------"]
    for name, parameter in signature.parameters.items():
        lines.append("*sources" if name == "sources" else f"{name} : {parameter.annotation}")
        lines += textwrap.wrap(
            described[name], 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
        )
    parameters = "\n".join(lines)
    docstring = docstring.replace("Returns\n-------", f"{parameters}\n\nReturns\n-------")
    return docstring.replace("Examples\n--------", f"{_RAISES}\nExamples\n--------")
