import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.public import SourceName, options_of, public
from whatwins.api.running import Running, Seeded
from whatwins.errors import DataError, UsageError
from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import flag_of, option, several, switch
from whatwins.sources.tables.options import ContestOptions, TableOptions
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.player.settings import PlayerSettings

if TYPE_CHECKING:
    from whatwins.result import Result

# These change how a report is computed, but not what it says.
_NOT_REPEATED = ("jobs", "memory", "cluster")
_DEFAULT_PAGE = "whatwins-report.html"


@public
def report(
    *sources: SourceName,
    output: str | PathLike[str] | None = option(None, "FILE.html", "Write the page here.", short="-o"),
    open: bool = switch(f"At a terminal, show the page in the browser. Without -o it is {_DEFAULT_PAGE}."),
    for_momentum: Mapping[str, Any] = options_of(
        MomentumSettings, only=("check", "min_games", "session_gap")
    ),
    for_player: Mapping[str, Any] = options_of(PlayerSettings, only=("timezone",)),
    options: Mapping[str, Any] = options_of(
        Filters, AliasOptions, Seeded, Running, TableOptions, ContestOptions
    ),
) -> "Result":
    """Run the studies that the games support, print the findings and write one page.

    Each variant is studied on its own. Every study is tried but worth.

    Returns
    -------
    Result
        With each study's own Result in `sections`, and in `skipped` why others could not run.

    Examples
    --------
    On the command line: ``whatwins report games.pgn -o report.html``

    >>> report = whatwins.report("games.pgn", output="report.html")
    >>> "momentum" in [section.study for section in report.sections]
    True
    """
    from whatwins.api.common import open_database
    from whatwins.compiling_ahead import CHART_LIBRARY, SAMPLER, compiling_ahead
    from whatwins.studies.report.study import study

    filters, seed = Filters.from_options(options), Seeded.from_options(options).seed
    asked, timezone = (
        MomentumSettings.from_options(for_momentum),
        PlayerSettings.from_options(for_player).timezone,
    )
    if open and output is None:
        output = _DEFAULT_PAGE
    if output is not None:
        check_page_path(Path(output))
    later = [SAMPLER] if output is None else [SAMPLER, CHART_LIBRARY]
    with compiling_ahead(later, Running.from_options(options).jobs):
        with open_database(sources, options) as database:
            result = study(database, filters, seed, asked, timezone)
        command = command_line("report", sources, {**for_momentum, **for_player, **options})
        result = replace(result, settings={**result.settings, "command": command})
        publish(result, output, open)
    return result


def publish(result: "Result", output: str | PathLike[str] | None, in_browser: bool) -> None:
    if output is None:
        return
    from whatwins.render.page import open_page, write_page

    write_page(result, output)
    if in_browser:
        open_page(output)


def check_page_path(path: Path) -> None:
    """Before a long run, not after. The ending also keeps a slip from overwriting games."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page's name must end in .html, and {path} does not.")
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: {'it is a' if path.is_dir() else 'there is no such'} folder.")


def command_line(command: str, sources: Sequence[SourceName], flags: Mapping[str, Any]) -> str:
    """The command that gives the same result."""
    words = ["whatwins", command]
    words += [fspath(source) if isinstance(source, str | PathLike) else "DATA_FRAME" for source in sources]
    for name, given in flags.items():
        if name in _NOT_REPEATED or given is False or (name == "seed" and not given):
            continue
        if name == "alias":
            given = AliasOptions(given).pairs
        separator = "=" if name in ("alias", "column") else ","
        pair = name in ("sides", "scores", "ratings")
        for value in [given] if pair and given else several(given):
            words.append(flag_of(name))
            if value is not True:
                words.append(separator.join(map(str, several(value))))
    return shlex.join(words)
