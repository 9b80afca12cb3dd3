"""Leads thrown away and games saved, beside the opponents' own.

Who has a lead depends on how the game went, and on whether its loser resigned first. So these are counts of
both sides' style, and get no value in Elo.
"""

from collections.abc import Iterator

import pandas as pd

from whatwins.games.scales import HOW_TO_EVALUATE
from whatwins.result import Answer, Found
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.comparing import STYLE, cannot_say, evaluations_warning, share_figure
from whatwins.studies.player.courses import LEAD_IN_PAWNS
from whatwins.text import joined

_LEADS = {"material": "points of material up", "evaluation": "pawns up by the engine"}
_QUESTION = "Do I throw away leads, or save lost games?"


def _rows(games: pd.DataFrame) -> Iterator[dict]:
    for measure in _LEADS:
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
            }


def analyse(games: pd.DataFrame) -> Found:
    rows = list(_rows(games))
    no_evaluations = ""
    if not games["evaluation_lead"].count():
        no_evaluations = f"These games have no engine evaluations. {HOW_TO_EVALUATE}"
    if not rows:
        if games["material_lead"].count() or not no_evaluations:
            return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
        why = "Leads in material need moves, and a variant in which pieces have their usual worth."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", joined(why, no_evaluations))])
    answers = [_answer(games, row, no_evaluations, is_first=number == 0) for number, row in enumerate(rows)]
    return Found({"leads": pd.DataFrame(rows)}, answers=answers)


def _answer(games: pd.DataFrame, row: dict, note: str, *, is_first: bool) -> Answer:
    detail = (
        f"You are the first to go {LEAD_IN_PAWNS} {_LEADS[row['measure']]} in "
        f"{row['ahead'] / row['games']:.0%} of games, and your opponents in "
        f"{row['behind'] / row['games']:.0%}."
    )
    if is_first:
        detail += (
            f" {STYLE} it depends on who is stronger, who gives up material on purpose and who resigns early."
        )
    headline = (
        f"You fail to win {row['thrown_share']:.0%} of your leads, and your opponents "
        f"{row['saved_share']:.0%} of theirs"
    )
    is_enough = min(row["ahead"], row["behind"]) >= FEWEST_GAMES
    return Answer(
        _QUESTION if is_first else "Do I throw away leads, by the engine's evaluation?",
        headline if is_enough else "Too few games to tell",
        joined(detail, note),
        weight=0.3,
        sureness="sure" if is_enough else "unsure",
        warning=evaluations_warning(games) if row["measure"] == "evaluation" else "",
        tables=("leads",) if is_first else (),
        is_empty=not is_enough,
        figures=(
            share_figure("Your leads that you fail to win", row["thrown"], row["ahead"]),
            share_figure("Their leads that you save", row["saved"], row["behind"]),
        ),
    )
