"""How the player behaves after a loss rather than a win: the habits of `momentum.chess.habits`, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from whatwins.games.histories import History
from whatwins.games.scales import Scales
from whatwins.result import Answer, Figure, Found, sureness_of
from whatwins.stats.estimate import Z_95
from whatwins.studies.momentum.chess import habits
from whatwins.studies.player.comparing import cannot_say, evaluations_warning
from whatwins.studies.shared.time_controls import clock_name
from whatwins.text import ends_text, joined, listed, signed_format

_QUESTION = "How do I play after a loss?"


class _Measure(NamedTuple):
    """Each pair is for less after a loss, and for more. `shared` is for what opponents have a part in."""

    label: str
    unit: str
    sentence: str
    own: tuple[str, str] = ("", "")
    shared: tuple[str, str] = ("", "")


_MEASURES = {
    "pace": _Measure(
        "Time on the first 15 moves at {clock}",
        "seconds",
        "Your first 15 moves take {loss} seconds after a loss, and {win} after a win.",
        own=("move faster", "move more slowly"),
    ),
    "mistakes": _Measure(
        "Mistakes in 100 moves",
        "",
        "You make {loss} mistakes in 100 moves after a loss, and {win} after a win.",
        own=("make fewer mistakes", "make more mistakes"),
    ),
    "playing on": _Measure(
        "Playing on",
        "%",
        "You play on after {loss}% of your losses, and {win}% of your wins.",
        own=("stop more often", "play on more often"),
        shared=("sessions end more often", "sessions go on more often"),
    ),
    "rematch": _Measure(
        "Rematches",
        "%",
        "When you play on, it is a rematch after {loss}% of your losses, and {win}% of your wins.",
        shared=("rematches are rarer", "rematches are more common"),
    ),
}
_WHY_SHARED = {
    "playing on": habits.OPPONENTS_MAY_LEAVE,
    "rematch": "A rematch takes two, and the games do not say who refused.",
}
_SHORT_UNITS = {"seconds": (" s", " s"), "%": ("%", " percentage points"), "": ("", "")}


def analyse(games: pd.DataFrame, history: History) -> Found:
    """Both have the same rows, unselected games too, as a selected game may follow one of those."""
    if not games["continues"].any():
        why = "They have no times of day to put them in order."
        if games.loc[games["selected"], "timed"].any():
            why = "No game follows another closely."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    table = pd.DataFrame(_rows(games, history))
    if table.empty or table["lower"].isna().all():
        return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
    return Found({"after_loss": table}, answers=[_answer(table, games[games["selected"]])])


def _rows(games: pd.DataFrame, history: History) -> Iterator[dict]:
    pace = games["opening_seconds"].where(games["selected"] & ~games["berserk"] & ~games["opponent_berserk"])
    clocks = games["time_control"][pace.notna()].value_counts()
    clock = clocks.index[0] if len(clocks) else ""
    pace = pace.where(games["time_control"] == clock)
    found = {
        "pace": habits.in_next_game(history, pace.to_numpy(float)),
        "mistakes": habits.in_next_game(history, games["mistakes"].to_numpy(float)),
        "playing on": habits.playing_on(history),
        "rematch": habits.rematching(history),
    }
    for name, habit in found.items():
        # As for someone who never has a rematch.
        never_varies = habit.after_loss == habit.after_win and not habit.change.is_known
        if not habit.games or never_varies:
            continue
        measure = _MEASURES[name]
        scale = 100 if measure.unit == "%" else 1
        change, placebo = habit.change.times(scale), habit.placebo.times(scale)
        yield {
            "measure": name,
            "label": measure.label.format(clock=clock_name(clock)),
            "unit": measure.unit,
            "games": habit.games,
            "after_loss": scale * habit.after_loss,
            "after_win": scale * habit.after_win,
            **change.named("difference", prefix=""),
            "std_error": change.std_error,
            **placebo.named("placebo"),
            "placebo_std_error": placebo.std_error,
            "shows": change.excludes_zero,
            "clear": change.excludes_zero and habit.is_own,
        }


def _answer(table: pd.DataFrame, games: pd.DataFrame) -> Answer:
    known = table.dropna(subset="lower").to_dict("records")
    shown = [row for row in known if row["shows"]]
    own = [row for row in shown if row["clear"]]
    warned_of = known if Scales.of(games["evaluated_by"]).are_mixed else own
    sureness = {sureness_of(row["lower"], row["upper"]) for row in own or shown}
    plainest = _plainest(own or shown)
    sentences = [text for text in _sentences(known) if text != plainest]
    return Answer(
        _QUESTION,
        plainest.removesuffix(".") or _in_short(shown),
        joined(*sentences, _what_is_lacking(known)),
        weight=0.6 if own else 0.3,
        sureness="sure" if "sure" in sureness else "likely" if shown else "unsure",
        warning=evaluations_warning(games) if any(row["measure"] == "mistakes" for row in warned_of) else "",
        tables=("after_loss",),
        figures=tuple(map(_figure, shown or known)),
        brief=_in_short(shown),
        is_empty=not shown,
    )


def _plainest(shown: list[dict]) -> str:
    """The sentence for the surest change, of those whose plain figures point the same way as it does."""
    rows = [row for row in shown if _is_plain(row)]
    if not rows:
        return ""
    return _plain_means(max(rows, key=lambda row: abs(row["difference"]) / row["std_error"]))


def _is_plain(row: dict) -> bool:
    return (row["after_loss"] - row["after_win"]) * row["difference"] > 0


def _in_short(shown: list[dict]) -> str:
    """It names every row whose interval excludes zero, and says "you" only of the player's own choices."""
    own, shared = [], []
    for row in shown:
        measure, is_more = _MEASURES[row["measure"]], row["difference"] > 0
        if row["clear"]:
            own.append(measure.own[is_more])
        else:
            shared.append(measure.shared[is_more])
    if own:
        return f"You {listed(own)}; {listed(shared)}" if shared else f"You {listed(own)}"
    if shared:
        return f"{listed(shared).capitalize()}, by your choice or your opponents'"
    return "No change shows"


def _means(row: dict) -> tuple[str, str]:
    return habits.distinct_texts(row["after_loss"], row["after_win"], 0 if row["unit"] == "%" else 1)


def _plain_means(row: dict) -> str:
    loss, win = _means(row)
    return _MEASURES[row["measure"]].sentence.format(loss=loss, win=win)


def _sentences(known: list[dict]) -> Iterator[str]:
    """The changes that show, and then the plain means that look like one."""
    shown = [row for row in known if row["shows"]]
    for row in shown:
        yield _plain_means(row)
        if not _is_plain(row):
            yield "On like days and as far into a session, it is the other way round."
    if shown:
        yield "Bad days and tiredness do not explain that."
    yield from (_WHY_SHARED[row["measure"]] for row in shown if not row["clear"])
    seeming = [
        row
        for row in known
        if not row["shows"] and abs(row["after_loss"] - row["after_win"]) > Z_95 * row["std_error"]
    ]
    yield from map(_plain_means, seeming)
    if seeming:
        yield "But that could be chance, or come from when you lose: on bad days, or late in a session."
    elif not shown:
        yield "As far as these games can tell, you behave much the same after a loss as after a win."


def _what_is_lacking(known: list[dict]) -> str:
    needs = {"pace": "clock times", "mistakes": "evaluations"}
    lacking = [name for name in needs if all(row["measure"] != name for row in known)]
    if not lacking:
        return ""
    return joined(
        f"Too few games have {' or '.join(needs[name] for name in lacking)} to judge {' or '.join(lacking)}.",
        "`whatwins analyse` adds evaluations." if "mistakes" in lacking else "",
    )


def _figure(row: dict) -> Figure:
    (loss, win), (unit, unit_of_change) = _means(row), _SHORT_UNITS[row["unit"]]
    signed = signed_format(row["lower"], row["upper"])
    span = ends_text(row["lower"], row["upper"], signed) + unit_of_change
    change = f"a change of {span}" if row["shows"] else f"no clear change, {span}"
    return Figure(row["label"], f"{loss}{unit} after a loss", f"{win}{unit} after a win; {change}")
