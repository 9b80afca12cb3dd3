"""One player's own report: a first screen of four answers, then each topic."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, FunnelStep, Result
from whatwins.studies.player import after_loss, clock, leads, openings, progress, tilt, timing
from whatwins.studies.player.comparing import records
from whatwins.studies.player.history import load_history, require_owner, share_after_holes
from whatwins.studies.player.history import owner_of as owner_of
from whatwins.studies.player.leaks import Search, Suspect
from whatwins.studies.player.repertoire import Repertoire
from whatwins.studies.player.settings import PlayerSettings
from whatwins.studies.player.topic import Topic, as_table, elo_figure, joined
from whatwins.text import counted

MOST_ON_THE_FIRST_SCREEN = 3
_MOST_HOLES = 0.2
_LONG_AGO = pd.Timedelta(days=90)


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
    who, extremes, *rest = describe(history, selection.variant, settings.timezone)
    parts = [who, tilt.topic(selection, player, settings, momentum), extremes, *rest]
    answers = [answer for part in parts for answer in part.answers]
    tables = extremes.tables | {name: table for part in parts for name, table in part.tables.items()}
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
        [_as_finding(answer) for answer in answers],
        warnings,
        tables,
        answers=answers,
    )


def describe(history: pd.DataFrame, variant: str, timezone: str) -> list[Topic]:
    """Every topic but tilt, in the order of the page."""
    games = history[history["selected"]].reset_index(drop=True)
    repertoire = Repertoire(games, variant)
    by_opening = openings.suspects(repertoire)
    search = search_among(games, by_opening, timezone)
    ordered = progress.in_order(games)
    return [
        _ratings(ordered),
        _extremes(search),
        openings.topic(games, repertoire, by_opening, search).named("My openings"),
        clock.topic(games, search).named("My clock"),
        leads.topic(games, search).named("Leads"),
        after_loss.topic(history).named("After a loss"),
        timing.topic(games, search, timezone).named("At my best"),
        progress.topic(ordered).named("Progress"),
    ]


def search_among(games: pd.DataFrame, by_opening: Iterable[Suspect], timezone: str) -> Search:
    """Openings and every other kind together, so that one bound holds for all false discoveries."""
    others = [*clock.suspects(games), *leads.suspects(games), *timing.suspects(games, timezone)]
    return Search(games, [*by_opening, *others])


def _ratings(games: pd.DataFrame) -> Topic:
    """`games` are `in_order`."""
    pools = progress.pools_table(games)
    main, [whole] = pools.iloc[0], records(games, [np.arange(len(games))])
    is_dated = pd.notna(main["last_game"])
    rating = main["rating"] if is_dated else games.loc[games["pool"] == main["pool"], "rating"].median()
    headline = f"{rating:.0f} in {main['name']}"
    if is_dated and main["peak"] >= main["rating"]:
        headline += f", with a peak of {main['peak']:.0f}"
    detail = f"{whole['wins']:,} won, {whole['draws']:,} drawn and {whole['losses']:,} lost"
    if is_dated:
        first, last = (f"{day:%B %Y}" for day in (pools["first_game"].min(), pools["last_game"].max()))
        detail += f" in {first}" if first == last else f", from {first} to {last}"
    accounts = {pool.partition(" (")[2] for pool in pools["pool"]}
    speeds = (
        f"That counts every speed{' and account' if len(accounts) > 1 else ''}." if len(pools) > 1 else ""
    )
    if is_dated and pools["last_game"].max() - main["last_game"] > _LONG_AGO:
        speeds += f" Your last game in {main['name']} was in {main['last_game']:%B %Y}."
    tables = {"pools": pools, **({"ratings": progress.ratings_table(games)} if is_dated else {})}
    charts = ("ratings",) if is_dated else ()
    answer = Answer(
        "Where do I stand?", headline, joined(f"{detail}.", speeds), 0.9, charts=charts, pinned=True
    )
    return Topic([answer], tables)


def _extremes(search: Search) -> Topic:
    tables = {"leaks": as_table(search.clear(-1), "clear"), "strengths": as_table(search.clear(1), "clear")}
    answers = []
    for (name, table), verb in zip(tables.items(), ("costs", "earns"), strict=True):
        top = table.head(MOST_ON_THE_FIRST_SCREEN)
        if len(top):
            headline = top["label"].iloc[0]
            detail = "Ranked by size times how often each arises."
        elif search.tested:
            headline = "Nothing stands out"
            detail = (
                f"Of {counted(search.tested, 'opening')} and situations compared, none {verb} you more than "
                f"chance would explain. Up to about {search.detectable:.0f} Elo could have been missed, and "
                "more in what you seldom play."
            )
        else:
            headline, detail = "Too few games to tell", "It takes some hundreds of games to compare openings."
        answers.append(
            Answer(
                f"What {verb} me most?",
                headline,
                detail,
                weight=1 if len(top) else 0.5,
                sureness="sure" if len(top) else "unsure",
                tables=(name,) if len(top) else (),
                figures=tuple(elo_figure(row["label"], row) for _, row in top.iterrows()),
                pinned=True,
            )
        )
    return Topic(answers, tables)


def _overview(player: Player, games: pd.DataFrame, pools: pd.DataFrame) -> pd.DataFrame:
    row = {
        "player": player.name,
        "site": games["site"].mode()[0],
        **records(games, [np.arange(len(games))])[0],
        "first_game": pools["first_game"].min(),
        "last_game": pools["last_game"].max(),
        **pools.loc[0, ["pool", "rating", "peak"]],
    }
    return pd.DataFrame([row])


def _as_finding(answer: Answer) -> str:
    figures = "; ".join(
        f"{label}: {value}{f' ({note})' if note else ''}" for label, value, note in answer.figures
    )
    return joined(answer.question, f"{answer.headline}.", answer.detail, figures and f"{figures}.")
