"""How the player behaves after a loss rather than a win, each measure beside its placebo.

The placebo is the same measure one game before the result. A loss cannot change that, but a bad day can.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure
from whatwins.studies.player.comparing import Mean
from whatwins.studies.player.leads import ANALYSED_ARE_CHOSEN
from whatwins.studies.player.topic import Topic, cannot_say, joined, listed
from whatwins.studies.shared.time_controls import clock_name

_QUESTION = "How do I play after a loss?"
_Z_OF_FOUR = 2.5  # four measures then pass by chance once in twenty


class _Measure(NamedTuple):
    """`after` and `before` give, for each game, the measure just after and just before it."""

    label: str
    unit: str
    after: pd.Series
    before: pd.Series
    if_less: str
    if_more: str


def topic(history: pd.DataFrame) -> Topic:
    """`history` has the games that are not selected too, as a selected game may follow one of them."""
    if not history["continues"].any():
        has_times = history.loc[history["selected"], "timed"].any()
        why = (
            "No game follows another closely."
            if has_times
            else "They have no times of day to put them in order."
        )
        return Topic([cannot_say(_QUESTION, "These games do not say", why)])
    measures = _measures(history)
    rows = [_compare(history, name, measure) for name, measure in measures.items()]
    table = pd.DataFrame([row for row in rows if row["games"] and row["std_error"] != 0])
    if table.empty or table["lower"].isna().all():
        return Topic([cannot_say(_QUESTION, "Too few games to tell")])
    return Topic([_answer(table, measures)], {"after_loss": table})


def _measures(history: pd.DataFrame) -> dict[str, _Measure]:
    selected, continues = history["selected"], history["continues"]
    goes_on = continues.shift(-1, fill_value=False)

    def of_neighbours(values: pd.Series) -> tuple[pd.Series, pd.Series]:
        return values.shift(-1).where(goes_on), values.shift().where(continues)

    def of_decisions(values: pd.Series) -> tuple[pd.Series, pd.Series]:
        """What is decided at the end of a game; the placebo is the decision before it began."""
        percent = 100 * values.astype(float)
        return percent.where(selected), percent.shift().where(selected)

    pace = history["opening_seconds"].where(selected & ~history["berserk"] & ~history["opponent_berserk"])
    clocks = history["time_control"][pace.notna()].value_counts()
    clock = clocks.index[0] if len(clocks) else ""
    pace = pace.where(history["time_control"] == clock)
    plays_on = goes_on.where(history["timed"] & history["timed"].shift(-1, fill_value=False))
    # A tournament chooses the next opponent, and the players do not.
    free = goes_on & ~history["tournament"] & ~history["tournament"].shift(-1, fill_value=False)
    rematch = (history["opponent"] == history["opponent"].shift(-1)).where(free)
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
            *of_neighbours(history["mistakes"]),
            "make fewer mistakes",
            "make more mistakes",
        ),
        "playing on": _Measure(
            "Playing on", "%", *of_decisions(plays_on), "stop more often", "play on more often"
        ),
        "rematch": _Measure("Rematches", "%", *of_decisions(rematch), "rematch less", "rematch more"),
    }


def _compare(history: pd.DataFrame, name: str, measure: _Measure) -> dict:
    lost, won = (history["score"].to_numpy() == score for score in (0, 1))
    after, before = measure.after.to_numpy(float), measure.before.to_numpy(float)
    after_loss, after_win, before_loss, before_win = (
        Mean.of(values, history["sitting"].to_numpy(), result)
        for values in (after, before)
        for result in (lost, won)
    )
    change, placebo = after_loss - after_win, before_loss - before_win
    beyond = change - placebo
    direction = 1 if change.value > 0 else -1
    shows = abs(change.value) > _Z_OF_FOUR * change.std_error
    return {
        "measure": name,
        "label": measure.label,
        "unit": measure.unit,
        "games": np.count_nonzero(~np.isnan(after[lost | won])),
        "after_loss": after_loss.value,
        "after_win": after_win.value,
        **change.as_columns("difference"),
        "std_error": change.std_error,
        **placebo.as_columns("placebo", "placebo_"),
        "placebo_std_error": placebo.std_error,
        "shows": shows,
        "clear": shows and direction * beyond.value > _Z_OF_FOUR * beyond.std_error,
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
    digits = ".2f" if row["std_error"] < 0.2 else ".1f"
    placebo = "" if pd.isna(row["placebo"]) else f"; placebo {row['placebo']:+z{digits}}"
    note = f"{row['lower']:+z{digits}} to {row['upper']:+z{digits}}{placebo}"
    return Figure(row["label"], f"{abs(row['difference']):{digits}} {unit}", note)
