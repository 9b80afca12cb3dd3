"""Leads thrown away and games saved, against the opponents' own.

An opponent's lead that is thrown away is a game that the player saves, so one figure covers both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure, Found
from whatwins.stats.estimate import is_clear
from whatwins.studies.player.comparing import record
from whatwins.studies.player.courses import LEAD_IN_PAWNS
from whatwins.studies.player.leaks import ForwardSelection, GameSet
from whatwins.studies.player.wording import (
    ANALYSED_ARE_CHOSEN,
    HOW_TO_GET_DETAILS,
    cannot_say,
    in_elo,
)
from whatwins.text import counted, joined

_NAMES = {
    "material": "Converting and saving material leads",
    "evaluation": "Converting and saving won positions",
}
_QUESTION = "Do I throw away leads, or save lost games?"


def game_sets(games: pd.DataFrame) -> list[GameSet]:
    found = []
    for measure, name in _NAMES.items():
        lead = games[f"{measure}_lead"].fillna(0).to_numpy()
        controls = (np.sign(lead), lead / LEAD_IN_PAWNS)
        found.append(
            GameSet("leads", name, np.flatnonzero(lead), family="leads", is_outcome=True, controls=controls)
        )
    return found


def analyse(games: pd.DataFrame, search: ForwardSelection) -> Found:
    effects = search.of_kind("leads").set_index("name")
    rows = []
    for measure, name in _NAMES.items():
        lead = games[f"{measure}_lead"]
        ahead, behind = np.flatnonzero(lead > 0), np.flatnonzero(lead < 0)
        if len(ahead) and len(behind):
            own, other = record(games, ahead), record(games, behind)
            rows.append(
                {
                    "measure": measure,
                    "games": lead.count(),
                    "ahead": own["games"],
                    "thrown": own["draws"] + own["losses"],
                    "thrown_share": 1 - own["wins"] / own["games"],
                    "behind": other["games"],
                    "saved": other["draws"] + other["wins"],
                    "saved_share": 1 - other["losses"] / other["games"],
                    **effects.loc[name, ["elo", "lower", "upper", "raw_elo", "std_error", "clear"]],
                }
            )
    table = pd.DataFrame(rows)
    no_evaluations = ""
    if not games["evaluation_lead"].count():
        no_evaluations = f"These games have no engine evaluations: {HOW_TO_GET_DETAILS}"
    if table.empty:
        if games["material_lead"].count() or not no_evaluations:
            return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
        why = "Leads in material need moves, and a variant in which pieces have their usual worth."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", joined(why, no_evaluations))])
    answers = [_answer(row, is_first=number == 0) for number, row in enumerate(rows)]
    if no_evaluations:
        answers[0] = replace(answers[0], detail=joined(answers[0].detail, no_evaluations))
    return Found({"leads": table}, answers=answers)


def _answer(row: dict, *, is_first: bool) -> Answer:
    by_engine = row["measure"] == "evaluation"
    lead = (
        f"{LEAD_IN_PAWNS} pawns up by the engine" if by_engine else f"{LEAD_IN_PAWNS} points of material up"
    )
    detail = f"A lead is being the first to go {lead}."
    if pd.isna(row["elo"]):
        headline = "Too few games to tell"
    else:
        detail += f" From the same lead and rating gap, the difference is {in_elo(row)}."
        headline = "No clear difference from opponents of your level"
        if is_clear(row):
            headline = f"You convert and save {'better' if row['elo'] > 0 else 'worse'} than your opponents"
    return Answer(
        _QUESTION if is_first else "And by the engine's evaluation?",
        headline,
        detail,
        weight=0.5 if is_clear(row) else 0.3,
        sureness="sure" if row["clear"] else "likely" if is_clear(row) else "unsure",
        warning=ANALYSED_ARE_CHOSEN if by_engine else "",
        tables=("leads",) if is_first else (),
        figures=(
            Figure(
                "Your leads that you fail to win",
                f"{row['thrown_share']:.0%}",
                _out_of(row["thrown"], row["ahead"]),
            ),
            Figure(
                "Their leads that you save", f"{row['saved_share']:.0%}", _out_of(row["saved"], row["behind"])
            ),
        ),
    )


def _out_of(some: int, games: int) -> str:
    return f"{some:,} of {counted(games, 'game')}"
