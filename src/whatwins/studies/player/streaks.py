"""The score after a run of losses, for a player who wonders whether to stop. The figures are `momentum`'s.

They are a forecast, and name no cause. Losses lower the rating, so a player whose strength never changes
beats the ratings' expectation afterwards. A score is therefore judged against that `usual` one.
"""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from whatwins.games.histories import History
from whatwins.result import Answer, Found, Sureness, sureness_of
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.stats.estimate import Row
from whatwins.stats.streak_kernels import LONGEST_STREAK
from whatwins.studies.momentum.chess.behaviour import scores_after
from whatwins.studies.momentum.chess.screening import screen
from whatwins.studies.momentum.verdict import Claim
from whatwins.studies.player.comparing import cannot_say
from whatwins.text import counted, joined

_QUESTION = "Should I stop after a run of losses?"
_ANY, _TWO, _LONG = "any loss", "2 losses", "3 or more losses"
_RUNS = {
    _ANY: range(-LONGEST_STREAK, 0),
    "1 loss": range(-1, 0),
    _TWO: range(-2, -1),
    _LONG: range(-LONGEST_STREAK, -2),
    "any win": range(1, LONGEST_STREAK + 1),
    "1 win": range(1, 2),
    "2 wins": range(2, 3),
    "3 or more wins": range(3, LONGEST_STREAK + 1),
}
# What a headline can be about, the longest first: its words, and the wins that are set beside it.
_SAID = {
    _LONG: ("three or more losses in a row", "3 or more wins", "as many wins"),
    _TWO: ("two losses in a row", "2 wins", "two wins"),
    _ANY: ("a loss", "any win", "a win"),
}
# As a share of a point: a fall that a player would care about, and one that looks like a finding.
_WORTH_CARING, _CATCHES_THE_EYE = 0.05, 0.03


def analyse(history: History, tilt: Claim, seed: int = 0) -> Found:
    """`tilt` is the page's verdict, which the answer must not contradict."""
    screening = screen(history)
    table = scores_after(screening, _RUNS, seed)
    if table.empty or _ANY not in set(table["after"]):
        why = "No game follows a loss in the same session."
        if not history.timed[history.selected].any():
            why = "They have no times of day to put them in order."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    table = table.assign(
        score_lower=table["expected"] + table["lower"], score_upper=table["expected"] + table["upper"]
    )
    ends = ["score_lower", "score_upper", "usual_lower", "usual_upper"]
    table[ends] = table[ends].clip(0, 1)
    judged = [name for name in _SAID if name in set(table["after"][table["lower"].notna()])]
    # Two one-sided tests, so that a player of steady strength is warned one time in twenty.
    table["worse"] = table["after"].isin([*judged[:1], _ANY]) & (table["score"] < table["usual_lower"])
    known = {row["after"]: row for row in table.dropna(subset="lower").to_dict("records")}
    if not (runs := [known[name] for name in judged]):
        return Found({"streaks": table}, answers=[_too_few(table.iloc[0])])
    row = next((one for one in runs if one["worse"]), runs[0])
    answer = Answer(
        _QUESTION,
        _headline(row),
        joined(_meaning(row, tilt), _beside(row, runs[0], known)),
        weight=0.5 if row["worse"] else 0.4,  # The first screen has tilt, which says much the same.
        sureness=_sureness(row),
        warning=screening.obstacle or "",
        charts=("streaks",),
        tables=("streaks",),
        brief=_brief(row),
    )
    return Found({"streaks": table}, answers=[answer])


def _too_few(row: Row) -> Answer:
    detail = f"In the {counted(row['games'], 'game')} straight after a loss {_scores(row)}."
    return replace(cannot_say(_QUESTION, "Too few games to tell", detail), tables=("streaks",))


def _scores(row: Row, prefix: str = "") -> str:
    return f"you score {row[f'{prefix}score']:.0%}, where the ratings expect {row[f'{prefix}expected']:.0%}"


def _headline(row: Row) -> str:
    headline = f"After {_SAID[row['after']][0]} {_scores(row)}"
    if row["excess"] <= -_CATCHES_THE_EYE and row["upper"] >= 0 and not row["worse"]:
        return f"{headline}; that could be chance"
    return headline


def _brief(row: Row) -> str:
    if row["worse"]:
        return "A warning: that is below your usual level"
    return "" if pd.isna(row["usual_lower"]) else "Not clearly below your usual level"


def _sureness(row: Row) -> Sureness:
    lower, upper = row["score"] - row["usual_upper"], row["score"] - row["usual_lower"]
    if row["worse"]:
        return sureness_of(lower, upper)
    return "sure" if lower > -_WORTH_CARING else "unsure"


def _meaning(row: Row, tilt: Claim) -> str:
    """Two sentences at most."""
    games = counted(row["games"], "game")
    if pd.isna(row["usual_lower"]):
        return f"That is from {games}, which cannot say whether it is a reason to stop."
    # The score must be seen to lie below the range, if it does.
    is_close = row["worse"] and f"{row['score']:.0%}" == f"{row['usual_lower']:.0%}"
    percent, score = (".1%", f", not {row['score']:.1%}") if is_close else (".0%", "")
    usual = (
        f"your usual strength you would score {row['usual_lower']:{percent}} to "
        f"{row['usual_upper']:{percent}} in those {games}{score}."
    )
    if row["worse"]:
        cause = "That is no proof of tilt: a bad day or an underrated opponent does the same."
        if tilt == Claim.EFFECT:
            cause = "Tilt is a part of that, and bad days may be too."
        return f"Take it as a warning: at {usual} {cause}"
    if tilt == Claim.EFFECT:
        return f"You do tilt, though these games alone do not show it. At {usual}"
    if _sureness(row) == "sure":
        return f"Your results give no reason to stop. At {usual}"
    return f"No clear reason to stop shows, though one could have been missed. At {usual}"


def _beside(said: Row, longest: Row, known: Mapping[str, Row]) -> str:
    """The one other figure that matters most."""
    if longest is not said:
        return f"After {_SAID[longest['after']][0]} {_scores(longest)} ({counted(longest['games'], 'game')})."
    if said["worse"] and FEWEST_GAMES <= said["new_games"] <= said["games"] - FEWEST_GAMES:
        return f"Without the rematches {_scores(said, 'new_')}."
    _, wins, words = _SAID[said["after"]]
    return f"After {words} {_scores(known[wins])}." if wins in known else ""
