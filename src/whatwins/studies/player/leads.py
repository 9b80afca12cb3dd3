"""Leads thrown away and games saved, against the opponents' own.

An opponent's lead that is thrown away is a game that the player saves, so one figure covers both.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure, Found
from whatwins.stats.estimate import is_clear
from whatwins.studies.player.comparing import ANALYSED_ARE_CHOSEN, HOW_TO_GET_DETAILS, cannot_say, in_words
from whatwins.studies.player.courses import LEAD_IN_PAWNS
from whatwins.studies.player.leaks import ForwardSelection, GameSet
from whatwins.text import counted, joined

_NAMES = {
    "material": "Converting and saving material leads",
    "evaluation": "Converting and saving won positions",
}
_QUESTION = "Do I throw away leads, or save lost games?"


def game_sets(games: pd.DataFrame) -> Iterator[GameSet]:
    for measure, name in _NAMES.items():
        lead = games[f"{measure}_lead"].fillna(0).to_numpy()
        controls = (np.sign(lead), lead / LEAD_IN_PAWNS)
        yield GameSet("leads", name, np.flatnonzero(lead), family="leads", is_outcome=True, controls=controls)


def _rows(games: pd.DataFrame, effects: pd.DataFrame) -> Iterator[dict]:
    for measure, name in _NAMES.items():
        lead = games[f"{measure}_lead"]
        ahead, behind = games["score"][lead > 0], games["score"][lead < 0]
        if len(ahead) and len(behind):
            yield {
                "measure": measure,
                "games": lead.count(),
                "ahead": len(ahead),
                "thrown": (ahead < 1).sum(),
                "thrown_share": 1 - (ahead == 1).mean(),
                "behind": len(behind),
                "saved": (behind > 0).sum(),
                "saved_share": 1 - (behind == 0).mean(),
                **effects.loc[name, ["elo", "lower", "upper", "raw_elo", "std_error", "clear"]],
            }


def analyse(games: pd.DataFrame, search: ForwardSelection) -> Found:
    rows = list(_rows(games, search.of_kind("leads").set_index("name")))
    no_evaluations = ""
    if not games["evaluation_lead"].count():
        no_evaluations = f"These games have no engine evaluations: {HOW_TO_GET_DETAILS}"
    if not rows:
        if games["material_lead"].count() or not no_evaluations:
            return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
        why = "Leads in material need moves, and a variant in which pieces have their usual worth."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", joined(why, no_evaluations))])
    answers = [_answer(row, no_evaluations, is_first=number == 0) for number, row in enumerate(rows)]
    return Found({"leads": pd.DataFrame(rows)}, answers=answers)


def _answer(row: dict, note: str, *, is_first: bool) -> Answer:
    by_engine = row["measure"] == "evaluation"
    lead = "pawns up by the engine" if by_engine else "points of material up"
    detail = f"A lead is being the first to go {LEAD_IN_PAWNS} {lead}."
    if pd.isna(row["elo"]):
        headline = "Too few games to tell"
    else:
        detail += f" From the same lead and rating gap, the difference is {in_words(row)}."
        headline = "No clear difference from opponents of your level"
        if is_clear(row):
            headline = f"You convert and save {'better' if row['elo'] > 0 else 'worse'} than your opponents"
    return Answer(
        _QUESTION if is_first else "And by the engine's evaluation?",
        headline,
        joined(detail, note),
        weight=0.5 if is_clear(row) else 0.3,
        sureness="sure" if row["clear"] else "likely" if is_clear(row) else "unsure",
        warning=ANALYSED_ARE_CHOSEN if by_engine else "",
        tables=("leads",) if is_first else (),
        figures=(
            _figure("Your leads that you fail to win", row["thrown_share"], row["thrown"], row["ahead"]),
            _figure("Their leads that you save", row["saved_share"], row["saved"], row["behind"]),
        ),
    )


def _figure(label: str, share: float, some: int, games: int) -> Figure:
    return Figure(label, f"{share:.0%}", f"{some:,} of {counted(games, 'game')}")
