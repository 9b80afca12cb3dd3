"""The account of the games left out, in plain words, from those read to those that the answer uses.

A funnel's steps are named for programs, and for what they keep. People are told what each left out.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from whatwins.render import outline
from whatwins.render.view import noun, study_name
from whatwins.result import FunnelStep, Result
from whatwins.studies.momentum.settings import LUCK
from whatwins.text import counted, joined

_ROWS, _PAIRS, _QUICK_WINS = "rows of focal players", "pairs of games", "won on the board within"
_UNFIT = "that could mislead (such as those in a tournament or on a provisional rating)"

# For each name of a step, words to follow the number that it left out.
_LEFT_OUT = {
    "variant .*": "of another variant",
    "contests": "of chess",
    "site .*": "from another site",
    "not a copy under another name": "repeated under another name",
    "(?:since|until) .*": "outside the chosen dates",
    "with a chosen name|played by .*": "of other players",
    "with a result": "without a result",
    "between two contestants|not self-played": "with the same name on both sides",
    "finished": "unfinished",
    "not (abandoned|casual|drawn|in a tournament)": r"\1",
    "decided": "drawn",
    "no bot": "with a bot",
    "no berserk": "with berserk",
    "both ratings known": "with a rating missing",
    "usual start position": "from a custom position",
    "from (a Chess960 start|one start position)": "from another start position",
    "(?:speed|time control) (.*)": r"not at \1",
    "termination .*": "that ended another way",
    "opening .*": "in another opening",
    "as (White|Black)": r"not as \1",
    "at least (.*) s on the clock": r"with under \1 seconds on the clock",
    "at least (.*) half-moves": r"with under \1 legal half-moves",
    "both (player|side)s rated at least (.*)": r"with a \1 rated under \2",
    "both (player|side)s rated at most (.*)": r"with a \1 rated over \2",
    "both (player|side)s with (.*)": r"with a \1 who had under \2",
    "White rated at least (.*)": r"with White rated under \1",
    "White rated at most (.*)": r"with White rated over \1",
    "White with (.*)": r"where White had under \1",
    "opponent rated (.*)": r"against an opponent not rated \1",
    "where (.*)": r'not meeting "\1"',
    "last (.*) of each": r"before each player's last \1",
    "selected, in any variant": "outside the filters",
    "with moves": "without moves",
    "has moves, all legal": "without moves, or with an illegal one",
    "going on from (.*)": r"not going on from \1",
    "on no other scale .*": "evaluated on another scale",
    "longer than (.*) half-moves": r"over within \1 half-moves",
    "longer than (.*) half-moves, and quiet there": r"over within \1 half-moves, or not quiet there",
    "has a ((?:quiet )?position.*)": r"without a \1",
    "has a value for (.*)": r"without a value for \1",
    "all moves legal, and .*": "with an illegal move, or without such a position",
    "with a time": "without a time",
    "with both names and a date": "without a name or a date",
    "with every covariate and rating": "with a covariate or a rating missing",
    "decided and fitted|fitted by the .* model": "drawn, or otherwise of no use to the model",
    "fitted": "of no use to the model",
}


class Account(NamedTuple):
    """`name` is that of the studies that `text` speaks for."""

    name: str
    text: str


class _Step(NamedTuple):
    why: str  # the others were left out
    left: int


def account(study: Result) -> str:
    """'Read 1,194 games. Left out: 2 casual; 88 drawn. Used: 1,104.'"""
    if not study.funnel:
        return ""
    steps, ending = _to_the_answer(study)
    return joined(_read(study), _left_out(steps), ending)


def accounts(studies: list[Result]) -> list[Account]:
    """For one variant of a report: what its studies all left out, once, and then each one's own."""
    studies = [study for study in studies if study.funnel]
    if len(studies) < 2:
        return [Account("", account(study)) for study in studies]
    own = [_to_the_answer(study) for study in studies]
    shared = 0
    for alongside in zip(*(steps for steps, _ in own), strict=False):
        if len(set(alongside)) > 1:
            break
        shared += 1
    common = own[0][0][:shared]
    left_out = _left_out(common)
    opening = joined(_read(studies[0]), left_out, left_out and f"That leaves {common[-1].left:,}.")
    names: dict[str, list[str]] = {}
    for study, (steps, ending) in zip(studies, own, strict=True):
        names.setdefault(joined(_left_out(steps[shared - 1 :]), ending), []).append(study_name(study.study))
    return [Account("Every study", opening), *(Account(", ".join(who), text) for text, who in names.items())]


def accounts_by_variant(result: Result) -> list[tuple[str, list[Account]]]:
    return [
        (outline.variant_name(studies[0]) or "Contests", accounts(studies))
        for studies in outline.by_variant(result)
    ]


def _read(study: Result) -> str:
    return f"Read {counted(study.funnel[0].games, noun(study))}."


def _left_out(steps: Sequence[_Step]) -> str:
    drops = [
        f"{before.left - after.left:,} {after.why}"
        for before, after in pairwise(steps)
        if after.left < before.left
    ]
    return f"Left out: {'; '.join(drops)}." if drops else ""


def _worded(step: FunnelStep) -> _Step:
    for name, words in _LEFT_OUT.items():
        if found := re.fullmatch(name, step.step, re.DOTALL):
            return _Step(found.expand(words), step.games)
    return _Step(f'outside the filter "{step.step}"', step.games)


def _to_the_answer(study: Result) -> tuple[list[_Step], str]:
    """The steps, and a sentence on what they leave."""
    if study.study == "momentum":
        return _to_the_verdict(study)
    # Quick wins are counted among the games used, and drop none.
    steps = [_worded(step) for step in study.funnel if not step.step.startswith(_QUICK_WINS)]
    ending = f"Used: {steps[-1].left:,}."
    has_tilt = study.study == "player" and "verdict" in study.tables
    if has_tilt and (games := outline.verdicts_games(study)) and games < steps[-1].left:
        if study.tables["verdict"]["model"].iloc[0] == LUCK:
            return steps, f"{ending} Tilt is judged on {_pairs(games)}."
        return steps, f"{ending} Tilt is judged on {games:,}, leaving out draws and games {_UNFIT}."
    return steps, ending


def _to_the_verdict(study: Result) -> tuple[list[_Step], str]:
    """Momentum's funnel ends at its first model, which counts a game once for each player who is studied.

    The verdict has fewer games, and counts each once.
    """
    from whatwins.studies.momentum.verdict import Reason  # it loads SciPy, which other results can spare

    own = [step for step in study.funnel if step.step.startswith((_ROWS, "fitted by", _PAIRS))]
    steps = [_worded(step) for step in study.funnel if step not in own]
    verdict, games, selected = study.tables["verdict"].iloc[0], outline.verdicts_games(study), steps[-1].left
    if games and verdict["model"] == LUCK:
        return steps, f"Used: {_pairs(games)}, from among {selected:,} games."
    if not games and verdict["reason_code"] != Reason.MODELS_NOT_ASKED:
        return steps, f"That leaves {selected:,}, which give no verdict."
    if not (games or own) and study.games != selected:
        return steps, f"That leaves {selected:,}, from which each group takes those that it can fit."
    has_rows = bool(own) and own[0].step == _ROWS
    if has_rows and (own[0].games == selected or verdict["players"] == 1):
        steps += [_Step("of other players", own[0].games), _worded(own[1])]
        why = _UNFIT
    elif has_rows and not games:
        return steps, f"Used: {own[1].games:,} results. A game has one for each player who is studied."
    elif noun(study) == "contest":
        why = "that repeat an earlier row" if "fitted" in study.funnel[-1].step else "drawn or repeated"
    else:
        why = f"that are drawn, or of no player who is studied, or {_UNFIT}"
    if games:
        steps.append(_Step(why, games))
    return steps, f"Used: {steps[-1].left:,}."


def _pairs(number: int) -> str:
    return f"{counted(number, 'pair')} of successive games against opponents whom the site chose"
