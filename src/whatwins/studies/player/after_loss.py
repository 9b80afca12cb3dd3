"""How the player behaves after a loss rather than a win, each measure beside its placebo.

The placebo is the same measure one game before the result. A loss cannot change that, but a bad day can.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from whatwins.games.histories import History
from whatwins.result import Answer, Figure, Found
from whatwins.studies.momentum.chess.behaviour import HABIT_P_VALUE, after_results
from whatwins.studies.player.comparing import ANALYSED_ARE_CHOSEN, cannot_say
from whatwins.studies.shared.time_controls import clock_name
from whatwins.text import listed, signed_format

_QUESTION = "How do I play after a loss?"


class _Measure(NamedTuple):
    label: str
    unit: str
    if_less: str
    if_more: str


_MEASURES = {
    "pace": _Measure("Time on the first 15 moves at {clock}", "seconds", "move faster", "move more slowly"),
    "mistakes": _Measure("Mistakes in 100 moves", "", "make fewer mistakes", "make more mistakes"),
    "playing on": _Measure("Playing on", "%", "stop more often", "play on more often"),
    "rematch": _Measure("Rematches", "%", "rematch less", "rematch more"),
}


def analyse(games: pd.DataFrame, history: History) -> Found:
    """Both have the same rows, unselected games too, as a selected game may follow one of those."""
    if not games["continues"].any():
        why = "They have no times of day to put them in order."
        if games.loc[games["selected"], "timed"].any():
            why = "No game follows another closely."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    table = pd.DataFrame([row for row in _rows(games, history) if row["games"] and row["std_error"] != 0])
    if table.empty or table["lower"].isna().all():
        return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
    return Found({"after_loss": table}, answers=[_answer(table)])


def _rows(games: pd.DataFrame, history: History) -> Iterator[dict]:
    selected, continues = games["selected"], games["continues"]
    goes_on = continues.shift(-1, fill_value=False)

    def of_neighbours(values: pd.Series) -> tuple[pd.Series, pd.Series]:
        return values.shift(-1).where(goes_on), values.shift().where(continues)

    def of_decisions(values: pd.Series) -> tuple[pd.Series, pd.Series]:
        """What is decided at the end of a game; the placebo is the decision before it began."""
        percent = 100 * values.astype(float)
        return percent.where(selected), percent.shift().where(selected)

    pace = games["opening_seconds"].where(selected & ~games["berserk"] & ~games["opponent_berserk"])
    clocks = games["time_control"][pace.notna()].value_counts()
    clock = clocks.index[0] if len(clocks) else ""
    pace = pace.where(games["time_control"] == clock)
    # A tournament chooses the next opponent, and the players do not.
    free = goes_on & ~games["tournament"] & ~games["tournament"].shift(-1, fill_value=False)
    rematch = (games["opponent"] == games["opponent"].shift(-1)).where(free)
    after_and_before = {
        "pace": of_neighbours(pace),
        "mistakes": of_neighbours(games["mistakes"]),
        "playing on": of_decisions(games["plays_on"]),
        "rematch": of_decisions(rematch),
    }
    for name, measure in _MEASURES.items():
        label = measure.label.format(clock=clock_name(clock))
        yield {
            "measure": name,
            "label": label,
            "unit": measure.unit,
            **_compare(history, *after_and_before[name]),
        }


def _compare(history: History, just_after: pd.Series, just_before: pd.Series) -> dict:
    """From a measure's value just after each game, and just before it."""
    after, before = (after_results(history, values.to_numpy(float)) for values in (just_after, just_before))
    change, placebo = after.loss_minus_win.estimate(), before.loss_minus_win.estimate()
    beyond_placebo = (after.loss_minus_win - before.loss_minus_win).estimate()
    shows = change.p_value < HABIT_P_VALUE
    return {
        "games": after.loss_minus_win.games,
        "after_loss": after.after_loss,
        "after_win": after.after_win,
        **change.named("difference", prefix=""),
        "std_error": change.std_error,
        **placebo.named("placebo"),
        "placebo_std_error": placebo.std_error,
        "shows": shows,
        "clear": shows and beyond_placebo.p_value < HABIT_P_VALUE and beyond_placebo.value * change.value > 0,
    }


def _answer(table: pd.DataFrame) -> Answer:
    known = table.dropna(subset="lower")
    clear = known[known["clear"]]
    changes = [
        _MEASURES[name].if_more if difference > 0 else _MEASURES[name].if_less
        for name, difference in zip(clear["measure"], clear["difference"], strict=True)
    ]
    detail = (
        "Each figure compares after a loss with after a win. Its placebo is the same for the game before, "
        "which the loss cannot have changed."
    )
    if len(doubted := known[known["shows"] & ~known["clear"]]):
        detail += (
            f" For {listed(list(doubted['measure']))} the placebo could be as large, so the cause may be "
            "the day and not the loss."
        )
    needs = {"pace": "clock times", "mistakes": "evaluations"}
    lacking = [name for name in needs if name not in set(known["measure"])]
    if lacking:
        needed = " or ".join(needs[name] for name in lacking)
        detail += f" Too few games have {needed} to judge {' or '.join(lacking)}."
    return Answer(
        _QUESTION,
        f"You {listed(changes)}" if changes else "No change shows",
        detail,
        weight=0.6 if changes else 0.3,
        sureness="sure" if changes else "unsure",
        warning=ANALYSED_ARE_CHOSEN if "mistakes" in set(clear["measure"]) else "",
        tables=("after_loss",),
        figures=tuple(_figure(row) for row in known.to_dict("records")),
    )


def _figure(row: dict) -> Figure:
    """In words and not by sign, since neither direction is a gain or a loss."""
    is_less = row["difference"] < 0
    unit = {
        "seconds": "s faster" if is_less else "s slower",
        "%": f"percentage points {'less' if is_less else 'more'}",
        "": "fewer" if is_less else "more",
    }[row["unit"]]
    signed = signed_format(row["lower"], row["upper"])
    placebo = "" if pd.isna(row["placebo"]) else f"; placebo {row['placebo']:{signed}}"
    note = f"{row['lower']:{signed}} to {row['upper']:{signed}}{placebo}"
    size = f"{abs(row['difference']):{signed}}".removeprefix("+")
    return Figure(row["label"], f"{size} {unit}", note)
