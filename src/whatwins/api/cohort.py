"""`whatwins cohort`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import refuse_a_source, replacing
from whatwins.api.public import SELECTING, Command, SourceName, options_of, public
from whatwins.errors import DataError, UsageError
from whatwins.games.filters import Filters
from whatwins.options import option
from whatwins.studies.cohort.settings import CohortSettings
from whatwins.text import counted
from whatwins.workers import open_workers

if TYPE_CHECKING:
    from whatwins.result import Result


@public
def cohort(
    *sources: SourceName,
    command: Command,
    settings: CohortSettings,
    output: str | PathLike[str] | None = option(
        None, "FILE", "Write the accounts here, one such as lichess:NAME to a line.", short="-o"
    ),
    store: str | PathLike[str] | None = option(None, "DIR", "Fetch the players' histories into this store."),
    history_games: int | None = option(
        None, "N", "Fetch only each player's latest N games.", limits=(1, 10**9)
    ),
    options: Mapping[str, Any] = options_of(*SELECTING),
) -> "Result":
    """Pick recently active players at random, by rating band or title, and fetch their histories.

    Returns
    -------
    Result
        Its table `players` lists the cohort in the order picked.

    Examples
    --------
    On the command line: ``whatwins cohort games.pgn --min-rating 1700 --max-rating 1900 --store cohort``

    >>> len(whatwins.cohort("games.pgn", players=5).tables["players"])
    5
    """
    from whatwins.api.loading import open_selection
    from whatwins.api.provenance import recorded
    from whatwins.studies.cohort.study import study

    filters = Filters.from_options(options)
    if history_games is not None and store is None:
        raise UsageError("--history-games goes with --store.")
    if output is not None:
        refuse_a_source(Path(output), sources)
    for_games = {**options, "min_rating": None, "max_rating": None}
    if "BOT" in settings.title:
        for_games["include_bots"] = True
    with open_selection(sources, for_games, headers_only=not filters.needs_moves) as selection:
        result = recorded(study(selection, settings), command, selection.database.store)
    players = result.tables["players"]
    names = players.get("account", players.player)
    accounts = [_account(site, name) for site, name in zip(players.site, names, strict=True)]
    if output is not None:
        lines = [
            account or re.sub(r"\s", " ", name)
            for account, name in zip(accounts, players.player, strict=True)
        ]
        with replacing(Path(output)) as draft:
            draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        result.findings.append(f"Wrote their names to {output}.")
    if store is None:
        return result
    return _with_histories(result, accounts, Path(store), history_games, options.get("jobs"))


def _account(site: str, name: str) -> str | None:
    from whatwins.sources.web.service import ACCOUNT_NAME

    return f"{site}:{name}" if site != "other" and ACCOUNT_NAME.fullmatch(name) else None


def _with_histories(
    result: "Result", accounts: list[str | None], store: Path, latest_games: int | None, jobs: int | None
) -> "Result":
    import pandas as pd

    from whatwins.api.loading import load
    from whatwins.sources.source import ReadOptions
    from whatwins.sources.web.service import NoHistory

    reading = ReadOptions(max_games=latest_games)
    players, warnings = result.tables["players"], list(result.warnings)
    fetched: dict[int, int] = {}
    failures = []
    with open_workers(jobs) as workers:
        for row, account in enumerate(accounts):
            if account is None:
                failures.append(f"{players.player[row]} is not a Lichess or Chess.com account.")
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
        tables={"players": players.assign(fetched=pd.Series(fetched, dtype="Int64"))},
    )
