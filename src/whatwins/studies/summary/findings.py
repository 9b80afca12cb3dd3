"""The summary in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure
from whatwins.text import counted

Tables = Mapping[str, pd.DataFrame]

_ENDINGS = {"time forfeit": "on time", "resignation": "by resignation", "on the board": "on the board"}


def findings(tables: Tables, first: pd.Timestamp, last: pd.Timestamp) -> list[str]:
    dates = "" if pd.isna(first) else f" from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    found = [f"{_games(tables)}{dates}{_commonest_clock(tables)}.", _results(tables)]
    if on_time := tables["endings"].set_index("ending")["share"].get("time forfeit"):
        found.append(f"{on_time:.1%} of the games end on time.")
    if "players" not in tables:
        found.append("No player has 100 games here, so there are no sessions to describe without --player.")
    elif tables["players"]["gaps"].any():
        found += [_continuing(tables), f"{_median_session(tables)}; {_long_sessions(tables)}"]
    return found


def answers(tables: Tables, first: pd.Timestamp, last: pd.Timestamp) -> list[Answer]:
    dates = ""
    if pd.notna(first):
        start, end = f"{first:%B %Y}", f"{last:%B %Y}"
        dates = f", in {start}" if start == end else f", {start} to {end}"
    has_ratings = len(tables.get("ratings", ())) > 0
    found = [
        Answer(
            "What is in these games?",
            f"{_games(tables)}{dates}",
            f"{_results(tables).removesuffix('.')}{_commonest_clock(tables)}.",
            weight=0.2,
            charts=("time-controls", "ratings") if has_ratings else ("time-controls",),
            tables=("players", "time_controls") if "players" in tables else ("time_controls",),
        )
    ]
    endings = tables["endings"][tables["endings"]["ending"].isin(_ENDINGS)]
    if len(endings):
        shares = dict(zip(endings["ending"].map(_ENDINGS), endings["share"], strict=True))
        commonest = next(iter(shares))
        figures = tuple(Figure(way.capitalize(), f"{share:.0%}") for way, share in shares.items())
        headline = f"{shares[commonest]:.0%} end {commonest}"
        found.append(Answer("How do they end?", headline, weight=0.2, figures=figures, tables=("endings",)))
    if "players" in tables and tables["players"]["gaps"].any():
        found.append(
            Answer(
                "How long is a session?",
                _median_session(tables),
                f"{_long_sessions(tables)} {_continuing(tables)}",
                weight=0.15,
                charts=("session-lengths",),
            )
        )
    return found


def _games(tables: Tables) -> str:
    return counted(int(tables["results"]["games"].sum()), "game")


def _commonest_clock(tables: Tables) -> str:
    by_clock = tables["time_controls"].groupby("clock")["share"].sum()
    if by_clock.idxmax() == "unknown":
        return ""
    return f"; the commonest time control is {by_clock.idxmax()} ({by_clock.max():.0%})"


def _results(tables: Tables) -> str:
    results = tables["results"].set_index("result")["share"]
    return (
        f"White wins {results.get('White wins', 0):.1%}, Black wins {results.get('Black wins', 0):.1%} "
        f"and {results.get('draw', 0):.1%} are drawn."
    )


def _continuing(tables: Tables) -> str:
    players = tables["players"]
    timed = players.dropna(subset=["in_session_share", "rematch_share"])
    in_session, rematches = np.average(timed[["in_session_share", "rematch_share"]], 0, timed["gaps"])
    who = players["player"].iloc[0] if len(players) == 1 else f"these {len(players):,} players"
    return (
        f"For {who}, {in_session:.1%} of games continue a session, "
        f"and {rematches:.1%} are against the same opponent as the game before."
    )


def _median_session(tables: Tables) -> str:
    lengths, sessions = (tables["session_lengths"][name].to_numpy() for name in ("length", "sessions"))
    median = lengths[np.searchsorted(sessions.cumsum(), sessions.sum() / 2)]
    return f"The median session has {counted(median, 'game')}"


def _long_sessions(tables: Tables) -> str:
    lengths, sessions = tables["session_lengths"]["length"], tables["session_lengths"]["sessions"]
    return (
        f"{np.average(lengths > 1, weights=sessions):.0%} of sessions have more than one game, "
        f"and {np.average(lengths > 10, weights=sessions):.0%} more than ten."
    )
