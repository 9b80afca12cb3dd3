"""One player's own report: a first screen of four answers, then each topic."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.games.selection import Player, Selection
from whatwins.result import Found, FunnelStep, Result
from whatwins.studies.momentum.chess.screening import is_provisional
from whatwins.studies.player import after_loss, clock, leads, leaks, openings, progress, tilt, timing
from whatwins.studies.player.comparing import record
from whatwins.studies.player.history import load_history, require_owner, share_after_holes
from whatwins.studies.player.history import owner_of as owner_of
from whatwins.studies.player.repertoire import Repertoire
from whatwins.studies.player.settings import PlayerSettings
from whatwins.studies.player.wording import as_finding

_MOST_HOLES = 0.2


def study(
    selection: Selection, settings: PlayerSettings | None = None, momentum: Result | None = None
) -> Result:
    """`momentum` is that study's result on the same player, if it has been fitted already."""
    settings = settings or PlayerSettings()
    player = require_owner(selection)
    history = load_history(selection, player, settings.session_gap)
    games = history[history["selected"]].reset_index(drop=True)
    if games.empty:
        raise NoAnswerError(f"None of the selected games is {player.name}'s.")
    found = analyse(history, selection.variant, settings.timezone)
    verdict = tilt.analyse(selection, player, settings, momentum)
    standing, *others = found.answers
    answers = [standing, *verdict.answers, *others]
    tables = found.tables | verdict.tables
    tables["overview"] = _overview(player, games, tables["pools"])
    funnel = selection.funnel
    if len(games) < selection.games:
        funnel = [*funnel, FunnelStep(f"played by {player.name}", len(games))]
    warnings = selection.warnings
    if (holes := share_after_holes(history)) > _MOST_HOLES:
        warning = (
            f"Games are missing: {holes:.0%} of the ratings do not follow from the game before, so sessions "
            "and what follows a loss are unreliable. Export all of your games, and choose among them with "
            "whatwins' filters."
        )
        warnings.append(warning)
        weakened = {"after_loss", "timing"}
        answers = [replace(one, warning=warning) if weakened & set(one.tables) else one for one in answers]
    return Result(
        "player",
        player.name,
        len(games),
        selection.settings | {"timezone": settings.timezone, "session_gap": settings.session_gap},
        funnel,
        [as_finding(answer) for answer in answers],
        warnings,
        tables,
        answers=answers,
    )


def analyse(all_games: pd.DataFrame, variant: str, timezone: str) -> Found:
    """Every topic but tilt, with the answers in the order of the page. `all_games` need not be selected."""
    history = _as_history(all_games)
    games = all_games.assign(provisional=is_provisional(history))[history.selected].reset_index(drop=True)
    repertoire = Repertoire(games, variant)
    by_opening = openings.game_sets(repertoire)
    # All kinds are searched together, so that one bound holds for all false discoveries.
    search = leaks.ForwardSelection(
        games,
        [*by_opening, *clock.game_sets(games), *leads.game_sets(games), *timing.game_sets(games, timezone)],
    )
    ordered = progress.in_order(games)
    standing, extremes = progress.standing(ordered), leaks.analyse(search)
    tables, answers = extremes.tables | standing.tables, standing.answers + extremes.answers
    topics = {
        "My openings": openings.analyse(games, repertoire, by_opening, search),
        "My clock": clock.analyse(games, search),
        "Leads": leads.analyse(games, search),
        "After a loss": after_loss.analyse(all_games, history),
        "At my best": timing.analyse(games, search, timezone),
        "Progress": progress.analyse(ordered),
    }
    for name, topic in topics.items():
        first, *others = topic.answers
        answers += [replace(first, topic=name), *others]
        tables |= topic.tables
    return Found({name: table.reset_index(drop=True) for name, table in tables.items()}, answers=answers)


def _as_history(games: pd.DataFrame) -> History:
    """The same rows, for what this study shares with `momentum`."""
    alike = ("opponent", "score", "rating", "opponent_rating", "rating_change", "selected")
    return History(
        names=("",),
        player=np.zeros(len(games), int),
        game=np.arange(len(games)),
        time=(games["started_at"] - pd.Timestamp(0)).dt.total_seconds().to_numpy(),
        time_known=games["timed"].to_numpy(),
        session=(~games["continues"]).cumsum().to_numpy(),
        pool=pd.factorize(games["pool"])[0],
        **{name: games[name].to_numpy() for name in alike},
    )


def _overview(player: Player, games: pd.DataFrame, pools: pd.DataFrame) -> pd.DataFrame:
    row = {
        "player": player.name,
        "site": games["site"].mode()[0],
        **record(games),
        "first_game": pools["first_game"].min(),
        "last_game": pools["last_game"].max(),
        **pools.loc[0, ["pool", "rating", "peak"]],
    }
    return pd.DataFrame([row])
