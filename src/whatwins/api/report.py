import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Unpack

from whatwins.api.common import ContestStudyOptions, SourceName, filters_of, open_database, seed_of, several
from whatwins.errors import DataError, UsageError
from whatwins.result import Result
from whatwins.studies.momentum.checks import CheckSettings
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.report.study import study

# These change how a report is computed, but not what it says.
_NOT_REPEATED = ("jobs", "memory", "cluster")


def report(
    *sources: SourceName,
    output: str | PathLike[str] | None = None,
    check: str | Sequence[str] | None = None,
    min_games: int | None = None,
    session_gap: float | str | None = None,
    timezone: str = "UTC",
    **options: Unpack[ContestStudyOptions],
) -> Result:
    """Every study that the games support, each variant on its own.

    Parameters
    ----------
    *sources
        Stores, files, folders, accounts or data frames.
    output
        Where to write the page, if anywhere.
    check, min_games, session_gap, timezone
        As for `momentum`.
    **options
        The filters and running options of every study, and the columns of a contest table.

    Returns
    -------
    Result
        With each study's own Result in `sections`, and in `skipped` why others could not run.
    """
    filters, seed = filters_of(options), seed_of(options)
    asked = MomentumSettings(
        check=CheckSettings(several(check)), min_games=min_games, session_gap=session_gap, timezone=timezone
    )
    if output is not None:
        check_page_path(Path(output))
    with open_database(sources, options) as database:
        result = study(database, filters, seed, asked)
    own = {"check": check, "min_games": min_games, "session_gap": session_gap}
    zone = {} if timezone == "UTC" else {"timezone": timezone}
    command = command_line("report", sources, {**own, **zone, **options})
    result = replace(result, settings={**result.settings, "command": command})
    if output is not None:
        result.to_html(output)
    return result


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
        pair = name in ("sides", "scores", "ratings")
        for value in [given] if pair and given else several(given):
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words.append(",".join(map(str, several(value))))
    return shlex.join(words)
