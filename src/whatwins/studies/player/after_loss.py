"""How the player behaves after a loss rather than a win, each measure beside its placebo.

The placebo is the same measure one game before the result. A loss cannot change that, but a bad day can.
"""

from typing import NamedTuple

import pandas as pd

from whatwins.games.histories import History
from whatwins.result import Answer, Figure, Found
from whatwins.studies.momentum.chess.behaviour import HABIT_P_VALUE, after_results, plays_on
from whatwins.studies.player.wording import (
    ANALYSED_ARE_CHOSEN,
    cannot_say,
)
from whatwins.studies.shared.time_controls import clock_name
from whatwins.text import joined, listed, signed_format

_QUESTION = "How do I play after a loss?"


class _Measure(NamedTuple):
    """`after` and `before` give, for each game, the measure just after and just before it."""

    label: str
    unit: str
    after: pd.Series
    before: pd.Series
    if_less: str
    if_more: str


def analyse(games: pd.DataFrame, history: History) -> Found:
    """Both have the same rows, unselected games too, as a selected game may follow one of those."""
    if not games["continues"].any():
        why = "They have no times of day to put them in order."
        if games.loc[games["selected"], "timed"].any():
            why = "No game follows another closely."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    measures = _measures(games, pd.Series(plays_on(history)))
    rows = [_compare(history, name, measure) for name, measure in measures.items()]
    table = pd.DataFrame([row for row in rows if row["games"] and row["std_error"] != 0])
    if table.empty or table["lower"].isna().all():
        return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
    return Found({"after_loss": table}, answers=[_answer(table, measures)])


def _measures(games: pd.DataFrame, played_on: pd.Series) -> dict[str, _Measure]:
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
    return {
        "pace": _Measure(
            f"Time on the first 15 moves at {clock_name(clock)}",
            "seconds",
            *of_neighbours(pace),
            "move faster",
            "move more slowly",
        ),
        "mistakes": _Measure(
            "Mistakes in 100 moves",
            "",
            *of_neighbours(games["mistakes"]),
            "make fewer mistakes",
            "make more mistakes",
        ),
        "playing on": _Measure(
            "Playing on", "%", *of_decisions(played_on), "stop more often", "play on more often"
        ),
        "rematch": _Measure("Rematches", "%", *of_decisions(rematch), "rematch less", "rematch more"),
    }


def _compare(history: History, name: str, measure: _Measure) -> dict:
    after = after_results(history, measure.after.to_numpy(float))
    before = after_results(history, measure.before.to_numpy(float))
    change, placebo = after.loss_minus_win.estimate(), before.loss_minus_win.estimate()
    beyond_placebo = (after.loss_minus_win - before.loss_minus_win).estimate()
    shows = change.p_value < HABIT_P_VALUE
    return {
        "measure": name,
        "label": measure.label,
        "unit": measure.unit,
        "games": after.loss_minus_win.games,
        "after_loss": after.after_loss,
        "after_win": after.after_win,
        "difference": change.value,
        "lower": change.lower,
        "upper": change.upper,
        "std_error": change.std_error,
        "placebo": placebo.value,
        "placebo_lower": placebo.lower,
        "placebo_upper": placebo.upper,
        "placebo_std_error": placebo.std_error,
        "shows": shows,
        "clear": shows and beyond_placebo.p_value < HABIT_P_VALUE and beyond_placebo.value * change.value > 0,
    }


def _answer(table: pd.DataFrame, measures: dict[str, _Measure]) -> Answer:
    known = table.dropna(subset="lower")
    clear = known[known["clear"]]
    changes = [
        measures[name].if_more if difference > 0 else measures[name].if_less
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
    missing = ""
    if lacking:
        needed = " or ".join(needs[name] for name in lacking)
        missing = f"Too few games have {needed} to judge {' or '.join(lacking)}."
    return Answer(
        _QUESTION,
        f"You {listed(changes)}" if changes else "No change shows",
        joined(detail, missing),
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
