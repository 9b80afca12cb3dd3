"""`whatwins cohort`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from whatwins.api.common import SourceName, StudyOptions, filters_of, open_selection
from whatwins.api.loading import load
from whatwins.errors import DataError, UsageError, one_of
from whatwins.result import Result
from whatwins.sources.source import ReadOptions
from whatwins.sources.web.service import ACCOUNT_NAME, NoHistory
from whatwins.studies.cohort.study import TITLES, CohortSettings, study
from whatwins.text import counted
from whatwins.workers import open_workers


def cohort(
    *sources: SourceName,
    players: int = 40,
    title: str | Sequence[str] | None = None,
    active_days: float = 30,
    min_games: int = 1,
    output: str | PathLike[str] | None = None,
    store: str | PathLike[str] | None = None,
    history_games: int | None = None,
    **options: Unpack[StudyOptions],
) -> Result:
    """Draw recently active players at random, by rating band or title, and fetch their histories.

    Parameters
    ----------
    *sources
        The games to draw from: usually a month of a dump, or a store.
    players
        How many to draw.
    title
        Only players with this title, or one of these.
    active_days
        Only players with a game within this many days of the newest game.
    min_games
        Only players with this many selected games.
    output
        A file for the accounts, one source such as `lichess:NAME` to a line.
    store
        Fetch each player's history into this store. Without it no history is fetched.
    history_games
        Fetch only this many of each player's latest games.
    **options
        The filters and running options of every study. Here `min_rating` and `max_rating` bound the
        player's latest rating, whoever the opponents were.

    Returns
    -------
    Result
        Its table `players` lists the cohort in the order drawn.
    """
    filters = filters_of(options)
    titles = tuple(
        one_of("title", one, TITLES) for one in ([title] if isinstance(title, str) else title or ())
    )
    settings = CohortSettings(players, filters.min_rating, filters.max_rating, titles, active_days, min_games)
    if history_games is not None and (store is None or history_games < 1):
        raise UsageError("--history-games takes a number of at least 1, and goes with --store.")
    if output is not None and any(Path(source).resolve() == Path(output).resolve() for source in sources):
        raise UsageError(f"{output} is one of the sources. Write to another file.")
    for_games: dict[str, Any] = {**options, "min_rating": None, "max_rating": None}
    if "BOT" in titles:
        for_games["include_bots"] = True
    with open_selection(sources, for_games, headers_only=filters.min_plies is None) as selection:
        result = study(selection, settings)
    drawn = result.tables["players"]
    accounts = [_account(site, name) for site, name in zip(drawn.site, drawn.player, strict=True)]
    if output is not None:
        lines = [
            account or re.sub(r"\s", " ", name) for account, name in zip(accounts, drawn.player, strict=True)
        ]
        _write_lines(Path(output), lines)
        result.findings.append(f"Wrote their names to {output}.")
    if store is None:
        return result
    return _with_histories(
        result, accounts, Path(store), ReadOptions(max_games=history_games), options.get("jobs")
    )


def _account(site: str, name: str) -> str | None:
    return f"{site}:{name}" if site != "other" and ACCOUNT_NAME.fullmatch(name) else None


def _write_lines(path: Path, lines: list[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None


def _with_histories(
    result: Result, accounts: list[str | None], store: Path, reading: ReadOptions, jobs: int | None
) -> Result:
    drawn, warnings = result.tables["players"], list(result.warnings)
    fetched: dict[int, int] = {}
    failures = []
    with open_workers(jobs) as workers:
        for row, account in enumerate(accounts):
            if account is None:
                failures.append(f"{drawn.player[row]} is not a Lichess or Chess.com account.")
                continue
            try:
                (record,) = load([account], store, reading, workers).read
            except NoHistory as error:
                failures.append(str(error))
            else:
                fetched[row] = record.games
                warnings += record.warnings
    if not fetched:
        raise DataError(f"No history could be fetched. {failures[0]}")
    finding = (
        f"Fetched {counted(sum(fetched.values()), 'game')} of {counted(len(fetched), 'player')} into {store}."
    )
    return replace(
        result,
        findings=[*result.findings, finding],
        warnings=warnings + failures,
        tables={"players": drawn.assign(fetched=pd.Series(fetched, dtype="Int64"))},
    )
