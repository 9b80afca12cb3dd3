"""The player's clock: games that end on time, time used by phase, time trouble and berserk."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure, Found, Sureness, sureness_of
from whatwins.stats.averages import FEWEST_GAMES, mean
from whatwins.stats.estimate import is_clear
from whatwins.studies.player.comparing import HOW_TO_GET_DETAILS, cannot_say, elo_figure, in_words
from whatwins.studies.player.courses import PHASES
from whatwins.studies.player.leaks import ForwardSelection, GameSet
from whatwins.studies.shared.time_controls import clock_name
from whatwins.text import counted, interval

ON_TIME, SHORT_OF_TIME = "Games that end on time", "Time trouble, yours or theirs"
_MOST_TIME_CONTROLS = 4


def game_sets(games: pd.DataFrame) -> Iterator[GameSet]:
    for name, marked in ((ON_TIME, games["on_time"]), (SHORT_OF_TIME, games["short_of_time"].abs() == 1)):
        yield GameSet("clock", name, np.flatnonzero(marked), family="clock", is_outcome=True)
    # Berserk is asked about whatever it shows, and half the clock is not expected to be worth nothing.
    yield GameSet("berserk", "Going berserk", np.flatnonzero(games["berserk"]), is_shrunk=False)
    # Each pool has its own rating, so only the time controls within one can be compared.
    sizes = games["pool"].value_counts()
    for (pool, time_control), rows in games.groupby(["pool", "time_control"]).indices.items():
        if FEWEST_GAMES <= len(rows) <= sizes.get(pool, 0) - FEWEST_GAMES:
            yield GameSet("time control", f"Games at {clock_name(str(time_control))}", rows)


def analyse(games: pd.DataFrame, search: ForwardSelection) -> Found:
    tables = {"clock": search.of_kind("clock", "berserk", "time control")}
    answers = []
    if games["ending_known"].any():
        tables["endings"] = _endings(games)
        answers.append(_on_time_answer(tables["endings"], tables["clock"]))
    if games["short_of_time"].notna().any() or games["opening_pace"].notna().any():
        tables["time_use"] = pd.DataFrame(_time_use(games))
        tables["time_trouble"] = _time_trouble(games, search)
        answers.append(_time_use_answer(tables["time_use"]))
        answers.append(_time_trouble_answer(tables["time_trouble"], tables["clock"]))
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


def _on_time_answer(endings: pd.DataFrame, found: pd.DataFrame) -> Answer:
    question = "Do I win or lose on time?"
    wins, _, losses = endings["on_time"]
    if not wins + losses:
        return Answer(question, "No game of yours was decided on time", weight=0.1)
    detail = f"{endings['on_time'].sum() / endings['games'].sum():.0%} of your games end on time."
    row = found[found["name"] == ON_TIME].iloc[0]
    if pd.notna(row["elo"]):
        detail += f" In those you play at {in_words(row)} against your usual level."
    return Answer(
        question,
        f"You win {wins / (wins + losses):.0%} of the games decided on time",
        detail,
        weight=0.6 if is_clear(row) else 0.3,
        sureness="sure" if wins + losses >= FEWEST_GAMES else "unsure",
        tables=("endings", "clock"),
        figures=(Figure("Won on time", f"{wins:,}"), Figure("Lost on time", f"{losses:,}")),
    )


def _time_use(games: pd.DataFrame) -> Iterator[dict]:
    clocked = games["time_control"].where(games["opening_pace"].notna())
    for time_control in clocked.value_counts().index[:_MOST_TIME_CONTROLS]:
        some = (clocked == time_control).to_numpy()
        for phase, (first, last) in PHASES.items():
            own, other = (games[f"{side}{phase}_pace"].to_numpy() for side in ("", "opponent_"))
            if (reached := some & ~np.isnan(own)).any():
                difference = mean((own - other)[reached], games["cluster"].to_numpy()[reached])
                yield {
                    "time_control": time_control,
                    "clock": clock_name(time_control),
                    "phase": phase,
                    "moves": f"{first} onwards" if phase == "endgame" else f"{first} to {last}",
                    "games": reached.sum(),
                    "seconds": own[reached].mean(),
                    "opponent_seconds": other[reached].mean(),
                    "difference": difference.value,
                    **difference.estimate().bounds(),
                }


def _time_use_answer(time_use: pd.DataFrame) -> Answer:
    question = "How do I use my time?"
    if time_use.empty or time_use["lower"].isna().iloc[0]:
        return cannot_say(question, "Too few games with clock times")
    main = time_use[time_use["clock"] == time_use["clock"].iloc[0]].dropna(subset="lower")
    clear = main[(main["lower"] > 0) | (main["upper"] < 0)]
    ranked = clear if len(clear) else main
    row = ranked.loc[(ranked["difference"].abs() * ranked["games"]).idxmax()]
    speed = "faster" if row["difference"] < 0 else "slower"
    headline = f"You are {speed} than your opponents in the {row['phase']}"
    digits = 2 if row["seconds"] < 5 else 1
    return Answer(
        question,
        headline if len(clear) else "Much as your opponents do",
        f"At {row['clock']}, on moves {row['moves']}, you take {row['seconds']:.{digits}f} seconds a move "
        f"and they take {row['opponent_seconds']:.{digits}f}: a difference of "
        f"{row['difference']:+z.{digits}f} ({interval(row['lower'], row['upper'], f'+z.{digits}f')}).",
        weight=0.4,
        sureness="sure" if len(clear) else "unsure",
        charts=("time-use",),
        tables=("time_use",),
    )


def _time_trouble(games: pd.DataFrame, search: ForwardSelection) -> pd.DataFrame:
    """From the side of whoever is first to run short. `elo` is how far they then fall below their level."""
    rows = []
    for who, sign in (("you", -1), ("opponent", 1)):
        short = np.flatnonzero(games["short_of_time"] == sign)
        effect = search.baseline.against_usual_level(short)
        score, expected = (games[name].iloc[short].mean() for name in ("score", "expected"))
        if who == "opponent":
            score, expected, effect = 1 - score, 1 - expected, effect.times(-1)
        share = len(short) / max(games["short_of_time"].count(), 1)
        counts = {"who": who, "games": len(short), "share": share, "score": score, "expected": expected}
        rows.append(counts | effect.named("elo", prefix=""))
    return pd.DataFrame(rows)


def _time_trouble_answer(trouble: pd.DataFrame, found: pd.DataFrame) -> Answer:
    question, tables = "What does time trouble cost me?", ("time_trouble",)
    own, other = trouble.iloc[0], trouble.iloc[1]
    detail = (
        f"You are the first to fall under a tenth of the clock in {own['share']:.0%} of games, and your "
        f"opponent is in {other['share']:.0%}."
    )
    # A bad position also uses up time, so either side's own figure overstates what the clock does.
    nets = found[found["name"] == SHORT_OF_TIME].dropna(subset="elo")
    if nets.empty:
        return Answer(question, "Too few games in time trouble to tell", detail, 0.2, "unsure", tables=tables)
    net = nets.iloc[0]
    headline = "No clear difference from your opponents"
    if is_clear(net):
        headline = f"On balance it {'earns' if net['elo'] > 0 else 'costs'} you {abs(net['elo']):.0f} Elo"
    detail += (
        f" Over both kinds of game you play at {in_words(net)} against your usual level. "
        "Each side's own figure also counts the bad positions that used up the time."
    )
    sides = {"You, when short of time": own, "Opponents, when short of time": other}
    figures = tuple(elo_figure(label, row) for label, row in sides.items() if pd.notna(row["elo"]))
    sureness: Sureness = "sure" if is_clear(net) else "unsure"
    return Answer(question, headline, detail, weight=0.4, sureness=sureness, tables=tables, figures=figures)


def _berserk_answer(row: pd.Series) -> Answer:
    question = "What does going berserk cost me?"
    detail = f"You went berserk in {counted(row['games'], 'game')} and scored {row['score']:.0%}"
    if pd.isna(row["elo"]):
        return cannot_say(question, "Too few games to tell", f"{detail}.")
    detail += (
        f", where the ratings expected {row['expected']:.0%}. Against your own results with a full clock and "
        f"such opponents, that is {in_words(row)}. The arena points that it earns are not counted."
    )
    if row["upper"] < 0 and not row["clear"]:
        detail += " It is not listed under what costs you most, which takes stronger evidence."
    headline = f"About {-row['elo']:.0f} Elo" if row["upper"] < 0 else "Nothing that shows"
    return Answer(question, headline, detail, sureness=sureness_of(row["lower"], row["upper"]))
