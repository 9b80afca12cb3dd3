"""The verdict as the answer that a page leads with."""

import math

from whatwins.result import Answer, sureness_of
from whatwins.stats.estimate import Row
from whatwins.studies.momentum import verdict


def verdict_answer(row: Row, warning: str = "", game: str = "game", player: str = "player") -> Answer:
    """From the verdict table's first row. The view must draw that table as the chart `verdict`."""
    claim, question = row["claim"], f"Does the last result carry into the next {game}?"
    if claim == verdict.WITHHELD:
        return Answer(question, f"These {game}s cannot say", row["reason"], 0.8, "unsure")
    average = ", on average" if row["players"] > 1 else ""
    headlines = {
        verdict.EFFECT: f"Yes: a win is followed by more wins{average}",
        verdict.REVERSE: f"In reverse: a loss is followed by more wins{average}",
        verdict.STREAKY: "Results come in streaks, which may be only form",
        verdict.NONE: f"No carry-over from the last {game} shows{average}",
        verdict.TOO_FEW: f"Too few {game}s to tell" if verdict.lacks_games(row) else "The evidence is mixed",
    }
    if math.isnan(row["estimate"]):
        return Answer(question, headlines[claim], row["reason"], 0.8, "unsure")
    change = verdict.points_text(row["points"], row["points_lower"], row["points_upper"])
    length = row.get("history", 1)
    win = "a win rather than a loss" if length == 1 else f"one more win in the last {length:,}"
    detail = f"After {win}, the chance of winning differs by {change}."
    if claim == verdict.STREAKY and row["lower"] <= 0:
        detail = f"The last few {game}s together foretell the next one. {detail}"
    if row["model"] == "luck":
        headlines[verdict.EFFECT] = f"Yes: winning causes winning{average}"
        headlines[verdict.REVERSE] = f"In reverse: a loss makes the next win likelier{average}"
        detail = f"By the luck of the pairing, {win} changes the next {game}'s chance of winning by {change}."
    if claim == verdict.NONE and row["model"] == "luck":
        detail += f" {row['reason']}"
    elif claim == verdict.NONE:
        detail += f" {verdict.could_be_missed(row['detectable_points'])}"
    elif claim in (verdict.STREAKY, verdict.TOO_FEW) or verdict.CHECK_FAILS in row["reason"]:
        warning = f"{row['reason']} {warning}".strip()
    if row["players_differ"]:
        detail += f" The {player}s differ."
    sureness = sureness_of(row["lower"], row["upper"])
    if claim in (verdict.NONE, verdict.TOO_FEW):
        sureness = "sure" if claim == verdict.NONE else "unsure"
    elif sureness == "unsure":
        sureness = "likely"
    return Answer(question, headlines[claim], detail, 1, sureness, warning, ("verdict",), ("verdict",))
