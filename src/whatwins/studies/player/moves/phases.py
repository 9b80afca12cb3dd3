"""Where the player's points go: the opening, the middlegame, the endgame and the clock, in Elo."""

import numpy as np
import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.result import Answer, Found, sureness_of
from whatwins.rules.phases import PHASES
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.stats.discoveries import discoveries
from whatwins.stats.estimate import Estimate, Row
from whatwins.studies.player.comparing import cannot_say, in_words, reaching_zero
from whatwins.studies.player.moves.checkpoints import Checkpoints, checkpoints_of
from whatwins.studies.player.moves.phase_steps import CLOCK, Steps, steps_of
from whatwins.studies.player.played import PlayedGames
from whatwins.text import counted, ends_text, interval, joined, listed

QUESTION = "Where do my points go?"

_FALSE_SHARE = 0.05
# That no phase costs more Elo than this is no news.
_WIDEST_USEFUL_BOUND = 60
_CHOSEN_BY_RESULT = "If they are mostly losses, every part looks worse, and if mostly wins, better."


def analyse(played: PlayedGames, engine: Engine | NoEngine, nodes: int) -> Found:
    checkpoints = checkpoints_of(played, engine, nodes)
    if len(checkpoints.games) < FEWEST_GAMES:
        return Found(answers=[_too_few(played, checkpoints, engine)])
    return found_at(checkpoints)


def found_at(checkpoints: Checkpoints) -> Found:
    steps = steps_of(checkpoints)
    table, total = table_of(steps, are_chosen=checkpoints.are_chosen), _total(steps, checkpoints)
    answer = _answer(table, total, checkpoints)
    return Found({"phases": table, "phases_total": pd.DataFrame([total])}, answers=[answer])


def table_of(steps: Steps, *, are_chosen: bool = False) -> pd.DataFrame:
    """A row for each part. In games that `are_chosen`, what their results explain is not `clear`."""
    games, parts = steps.games, steps.parts()
    reached = games[["middlegame", "endgame", "flag"]].count().rename({"flag": CLOCK})
    table = pd.DataFrame(
        {
            "phase": name,
            **part.named("elo", ""),
            "std_error": part.std_error,
            "points": steps.points[name].sum(),
            "games": len(games),
            "reached": reached.get(name, len(games)),
        }
        for name, part in parts.items()
    )
    clear = _stand_out(parts)
    if are_chosen:
        beyond = steps.parts_beyond_their_shares()
        clear &= _stand_out(beyond) & (table["elo"].to_numpy() * [one.value for one in beyond.values()] > 0)
    return reaching_zero(table.assign(clear=clear), ~clear)


def _stand_out(parts: dict[str, Estimate]) -> np.ndarray:
    return discoveries(np.nan_to_num([part.p_value for part in parts.values()], nan=1), _FALSE_SHARE)


def _total(steps: Steps, checkpoints: Checkpoints) -> dict:
    games, whole = steps.games, steps.whole()
    return {
        **whole.named("elo", ""),
        "std_error": whole.std_error,
        "points": (games["score"] - games["expected"]).sum(),
        "games": len(games),
        "score": games["score"].mean(),
        "expected": games["expected"].mean(),
        "first_game": games["started_at"].min(),
        "last_game": games["started_at"].max(),
        "evaluated_by": checkpoints.evaluated_by,
    }


def _too_few(played: PlayedGames, checkpoints: Checkpoints, engine: Engine | NoEngine) -> Answer:
    if not played.has_moves.any():
        return cannot_say(QUESTION, "These games have no moves")
    if isinstance(engine, NoEngine) and len(checkpoints.games) < FEWEST_GAMES <= played.has_moves.sum():
        return cannot_say(QUESTION, "Too few of these games have evaluations")
    detail = f"It takes {FEWEST_GAMES} games with moves, from the usual start and past a provisional rating."
    return cannot_say(QUESTION, "Too few games to tell", detail)


def _answer(table: pd.DataFrame, total: Row, checkpoints: Checkpoints) -> Answer:
    clear = table[table["clear"]]
    losses, gains = clear[clear["elo"] < 0], clear[clear["elo"] > 0].nlargest(1, "elo")
    bound = max(round(-table["lower"].min()), 1)
    is_empty = clear.empty and (bound > _WIDEST_USEFUL_BOUND or checkpoints.are_chosen)
    if len(losses):
        headline = f"You lose points {_where(losses)}"
        headline += f", and win them {_where(gains)}" if len(gains) else ""
    elif len(gains):
        headline = f"You win points {_where(gains)}"
    elif is_empty:
        headline = "No part of the game stands out"
    else:
        headline = f"No part of the game costs you more than {bound} Elo"
    named = [*losses.nsmallest(1, "elo").to_dict("records"), *gains.to_dict("records")]
    sizes = _sizes(named) if named else "" if checkpoints.are_chosen else _weakest(table)
    sureness = {sureness_of(row["lower"], row["upper"]) for row in named}
    return Answer(
        QUESTION,
        headline,
        joined(sizes, _in_all(total, checkpoints)),
        weight=0.1 if is_empty else 1,
        sureness="unsure" if is_empty else "sure" if sureness == {"sure"} else "likely",
        warning=joined(checkpoints.warning, _CHOSEN_BY_RESULT if checkpoints.are_chosen else ""),
        charts=("phases",),
        tables=("phases", "phases_total"),
        brief="; ".join(f"{row['phase'].capitalize()} {row['elo']:+z.0f} Elo" for row in named),
        is_empty=is_empty,
    )


def _where(rows: pd.DataFrame) -> str:
    """'in the opening and endgame', 'in the middlegame and on the clock'."""
    phases = [name for name in rows["phase"] if name != CLOCK]
    places = []
    if phases:
        places.append("in every phase" if len(phases) == len(PHASES) else f"in the {listed(phases)}")
    if len(phases) < len(rows):
        places.append("on the clock")
    return listed(places)


def _sizes(rows: list[dict]) -> str:
    """'The endgame costs you 21 Elo (95% interval 8 to 34), and the opening earns you 15 (9 to 21).'"""
    clauses: list[str] = []
    for row in rows:
        near, far = sorted((abs(row["lower"]), abs(row["upper"])))
        ends = f"({near:.0f} to {far:.0f})" if clauses else f"Elo ({interval(near, far, '.0f')})"
        verb = "costs" if row["elo"] < 0 else "earns"
        clauses.append(f"{row['phase']} {verb} you {abs(row['elo']):.0f} {ends}")
    return f"The {', and the '.join(clauses)}."


def _weakest(table: pd.DataFrame) -> str:
    row = table.nsmallest(1, "elo").iloc[0]
    if row["elo"] >= 0:
        return ""
    return f"The {row['phase']} looks weakest, at {in_words(row)}, but that could be chance."


def _in_all(total: Row, checkpoints: Checkpoints) -> str:
    games = counted(total["games"], "game")
    return (
        f"Over {'your latest ' if checkpoints.are_latest else ''}{games} the parts add up to "
        f"{total['elo']:+z.0f} Elo ({ends_text(total['lower'], total['upper'], '+z.0f')}) "
        "against your rating."
    )
