"""The player's clock: games that end on time, time used by phase, time trouble and berserk.

Whether a game ends on time, or comes to time trouble, depends on how it went and on when its loser gave up.
So those are counted for both sides, as style, and get no value in Elo.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure, Found, sureness_of
from whatwins.stats.averages import FEWEST_GAMES, mean
from whatwins.stats.discoveries import discoveries
from whatwins.studies.player.comparing import (
    HOW_TO_GET_DETAILS,
    STYLE,
    cannot_say,
    excludes_zero,
    in_words,
    reaching_zero,
    share_figure,
    tournament_control,
)
from whatwins.studies.player.courses import PHASES
from whatwins.studies.player.leaks import ForwardSelection, GameSet
from whatwins.studies.shared.time_controls import clock_name
from whatwins.text import counted, interval

_MOST_TIME_CONTROLS = 4
# A real difference in pace is measured closely, so little is lost by being strict.
_FALSE_SHARE_OF_PACES = 0.005


def game_sets(games: pd.DataFrame) -> Iterator[GameSet]:
    yield GameSet("berserk", "Going berserk", np.flatnonzero(games["berserk"]), is_expected_to_cost=True)
    # Each pool has its own rating, so only the time controls within one can be compared.
    sizes, controls = games["pool"].value_counts(), tournament_control(games)
    for (pool, time_control), rows in games.groupby(["pool", "time_control"]).indices.items():
        if FEWEST_GAMES <= len(rows) <= sizes.get(pool, 0) - FEWEST_GAMES:
            yield GameSet(
                "time control", f"Games at {clock_name(str(time_control))}", rows, controls=controls
            )


def analyse(games: pd.DataFrame, search: ForwardSelection) -> Found:
    tables = {"clock": search.of_kind("berserk", "time control")}
    answers = []
    if games["ending_known"].any():
        tables["endings"] = _endings(games)
        answers.append(_on_time_answer(tables["endings"]))
    if games["short_of_time"].notna().any() or games["opening_pace"].notna().any():
        tables["time_use"] = _time_use(games)
        tables["time_trouble"] = _time_trouble(games)
        answers.append(_time_use_answer(tables["time_use"]))
        answers.append(_time_trouble_answer(tables["time_trouble"]))
    else:
        why = f"Time use, time trouble and berserk need the clock after each move. {HOW_TO_GET_DETAILS}"
        answers.append(cannot_say("How do I use my time?", "These games have no clock times", why))
    if games["berserk"].any():
        answers.append(_berserk_answer(search.of_kind("berserk").iloc[0]))
    return Found({name: table for name, table in tables.items() if len(table)}, answers=answers)


def _endings(games: pd.DataFrame) -> pd.DataFrame:
    score, on_time = (games[name].to_numpy()[games["ending_known"]] for name in ("score", "on_time"))
    table = pd.DataFrame(
        {"result": result, "games": (score == points).sum(), "on_time": on_time[score == points].sum()}
        for result, points in (("win", 1), ("draw", 0.5), ("loss", 0))
    )
    return table.assign(share=table["on_time"] / table["games"])


def _on_time_answer(endings: pd.DataFrame) -> Answer:
    question = "Do I win or lose on time?"
    wins, _, losses = endings.to_dict("records")
    if not wins["on_time"] + losses["on_time"]:
        return Answer(question, "No game of yours was decided on time", weight=0.1)
    sides = {"wins": wins, "losses": losses}
    shares = [f"{row['share']:.0%} of your {name}" for name, row in sides.items() if row["games"]]
    return Answer(
        question,
        f"The clock decides {' and '.join(shares)}",
        f"{STYLE} whoever plays on in lost positions loses on time the games that others resign.",
        weight=0.3,
        sureness="sure" if min(wins["games"], losses["games"]) >= FEWEST_GAMES else "unsure",
        tables=("endings",),
        figures=tuple(
            share_figure(f"Your {name} that are on time", row["on_time"], row["games"])
            for name, row in sides.items()
            if row["games"]
        ),
    )


def _time_use(games: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(_paces(games))
    if table.empty:
        return table
    return reaching_zero(
        table, ~discoveries(table.pop("p_value").fillna(1).to_numpy(), _FALSE_SHARE_OF_PACES)
    )


def _paces(games: pd.DataFrame) -> Iterator[dict]:
    clocked = games["time_control"].where(games["opening_pace"].notna())
    for time_control in clocked.value_counts().index[:_MOST_TIME_CONTROLS]:
        some = (clocked == time_control).to_numpy()
        for phase, (first, last) in PHASES.items():
            own, other = (games[f"{side}{phase}_pace"].to_numpy() for side in ("", "opponent_"))
            if (reached := some & ~np.isnan(own)).any():
                difference = mean((own - other)[reached], games["cluster"].to_numpy()[reached])
                estimate = difference.estimate()
                yield {
                    "time_control": time_control,
                    "clock": clock_name(time_control),
                    "phase": phase,
                    "moves": f"{first} onwards" if phase == "endgame" else f"{first} to {last}",
                    "games": reached.sum(),
                    "seconds": own[reached].mean(),
                    "opponent_seconds": other[reached].mean(),
                    "difference": difference.value,
                    **estimate.bounds(),
                    "p_value": estimate.p_value,
                }


def _time_use_answer(time_use: pd.DataFrame) -> Answer:
    question = "How do I use my time?"
    if time_use.empty or time_use["lower"].isna().iloc[0]:
        return cannot_say(question, "Too few games with clock times")
    main = time_use[time_use["clock"] == time_use["clock"].iloc[0]].dropna(subset="lower")
    clear = main[excludes_zero(main)]
    ranked = clear if len(clear) else main
    row = ranked.loc[(ranked["difference"].abs() * ranked["games"]).idxmax()]
    speed = "faster" if row["difference"] < 0 else "slower"
    headline = f"You are {speed} than your opponents in the {row['phase']}"
    digits = 2 if row["seconds"] < 5 else 1
    return Answer(
        question,
        headline if len(clear) else f"Much as your opponents do at {row['clock']}",
        f"At {row['clock']}, on moves {row['moves']}, you take {row['seconds']:.{digits}f} seconds a move "
        f"and they take {row['opponent_seconds']:.{digits}f} "
        f"({interval(row['lower'], row['upper'], f'+z.{digits}f')} for the difference)."
        + ("" if len(clear) else " That could be chance."),
        weight=0.4,
        sureness="sure" if len(clear) else "unsure",
        charts=("time-use",),
        tables=("time_use",),
        is_empty=clear.empty,
    )


def _time_trouble(games: pd.DataFrame) -> pd.DataFrame:
    """From the side of whoever is first to run short."""
    rows = []
    for who, sign in (("you", -1), ("opponent", 1)):
        short = np.flatnonzero(games["short_of_time"] == sign)
        score, expected = (games[name].iloc[short].mean() for name in ("score", "expected"))
        if who == "opponent":
            score, expected = 1 - score, 1 - expected
        share = len(short) / max(games["short_of_time"].count(), 1)
        rows.append({"who": who, "games": len(short), "share": share, "score": score, "expected": expected})
    return pd.DataFrame(rows)


def _time_trouble_answer(trouble: pd.DataFrame) -> Answer:
    question, tables = "Who gets into time trouble?", ("time_trouble",)
    own, other = trouble.to_dict("records")
    detail = "Short of time means being the first to fall under a tenth of the clock."
    if own["games"] + other["games"] < FEWEST_GAMES:
        detail += f" It happened to you in {counted(own['games'], 'game')}, and to them in {other['games']}."
        return replace(cannot_say(question, "Too few games in time trouble to tell", detail), tables=tables)
    sides = {"Your score when short of time": own, "Theirs when short of time": other}
    return Answer(
        question,
        f"You in {own['share']:.0%} of games, and your opponents in {other['share']:.0%}",
        f"{detail} {STYLE} a bad position uses up time, and whoever resigns early never runs short.",
        weight=0.4,
        tables=tables,
        figures=tuple(_score_figure(label, row) for label, row in sides.items() if row["games"]),
    )


def _score_figure(label: str, row: dict) -> Figure:
    note = f"in {counted(row['games'], 'game')}; the ratings expected {row['expected']:.0%}"
    return Figure(label, f"{row['score']:.0%}", note)


def _berserk_answer(row: pd.Series) -> Answer:
    question = "What does going berserk cost me?"
    detail = f"You went berserk in {counted(row['games'], 'game')} and scored {row['score']:.0%}"
    if pd.isna(row["elo"]):
        return cannot_say(question, "Too few games to tell", f"{detail}.")
    detail += (
        f", where the ratings expected {row['expected']:.0%}. Against your own results with a full clock and "
        f"such opponents, that is {in_words(row)}. The arena points that it earns are not counted."
    )
    headline = "Nothing that shows"
    if row["clear"]:
        headline = f"About {-row['elo']:.0f} Elo" if row["elo"] < 0 else "Nothing: you do better"
    sureness = sureness_of(row["lower"], row["upper"])
    return Answer(question, headline, detail, sureness=sureness, tables=("clock",), is_empty=not row["clear"])
