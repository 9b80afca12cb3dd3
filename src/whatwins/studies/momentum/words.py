"""The verdict in words: its reason, its sentence among the findings, and the answer that leads a page."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from whatwins.result import Answer, Sureness, sureness_of
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Estimate, Row, in_points, is_clear
from whatwins.studies.momentum.groups import group_of, named_finding, named_warning
from whatwins.studies.momentum.needed import Needed
from whatwins.studies.momentum.settings import APPROXIMATE, LUCK
from whatwins.studies.momentum.verdict import (
    MODEL_ERROR,
    Claim,
    EarlierResults,
    Evidence,
    Reason,
    Slopes,
    Verdict,
    weigh,
)
from whatwins.text import could_be_missed, counted, joined, points_text


class Nouns(NamedTuple):
    game: str = "game"
    player: str = "player"


CHESS, CONTESTS = Nouns(), Nouns("contest", "contestant")


class Headlines(NamedTuple):
    """One conclusion said three ways: to open a finding, to head an answer, and to a player about tilt."""

    finding: str
    answer: str
    tilt: str


_TILTS, _THRIVES = "Yes: you do worse straight after a loss", "No: you do better straight after a loss"
_BY_CLAIM = {
    Claim.EFFECT: Headlines(
        "There is an effect of {last}", "Yes: a win is followed by more wins{average}", _TILTS
    ),
    Claim.REVERSE: Headlines(
        "There is a reverse effect of {last}",
        "In reverse: a loss is followed by more wins{average}",
        _THRIVES,
    ),
    Claim.STREAKY: Headlines(
        "Results come in streaks",
        "Results come in streaks, which may be only form",
        "Perhaps: your results come in streaks",
    ),
    Claim.NONE: Headlines(
        "No effect of {last}{of_note} shows",
        "No carry-over from the last {game} shows{average}",
        "Not that your results show",
    ),
    Claim.TOO_FEW: Headlines(
        "Too few {game}s{or_players} to tell whether {last} {matters}",
        "Too few {game}s to tell",
        "Too few games to tell",
    ),
    Claim.WITHHELD: Headlines("There is no verdict", "These {game}s cannot say", "These games cannot say"),
}
# Only the luck of the pairing earns a word of cause.
_BY_CAUSE = {
    Claim.EFFECT: Headlines("Winning causes winning", "Yes: winning causes winning{average}", _TILTS),
    Claim.REVERSE: Headlines(
        "Losing causes winning", "In reverse: a loss makes the next win likelier{average}", _THRIVES
    ),
}
_MIXED = Headlines(
    "These {game}s do not settle whether {last} {matters}", "The evidence is mixed", "The evidence is mixed"
)
# Where more games are not what is lacking.
_BY_REASON = {
    Reason.MODELS_DISAGREE: _MIXED,
    Reason.CHECK_BORDERLINE: _MIXED,
    Reason.CHECK_FAILS: _MIXED,
    Reason.NARROW_PRIOR: Headlines(
        "The prior is too narrow to tell whether {last} {matters}",
        "The prior is too narrow to tell",
        "The prior is too narrow to tell",
    ),
}

_SURVIVES = "It remains after allowing for form, whether that changes slowly or within a few results."
_EARLIER_WINS_HURT = "A check fails: earlier wins are followed by worse results, which no model allows for."
_PLAIN_REASONS = {
    Reason.SURVIVES_FORM: _SURVIVES,
    Reason.SURVIVES_BUT_CHECK_FAILS: _SURVIVES,
    Reason.FORM_OR_LASTING_EFFECT: (
        "Form that changes quickly and an effect that lasts a while would both explain that."
    ),
    Reason.FORM_OR_EFFECT: (
        "Form that changes quickly would explain that, and so would an effect of results: there are too few "
        "to tell which."
    ),
    Reason.CHECK_BORDERLINE: (
        "A check is borderline: earlier results may cluster, as with an effect that lasts several games."
    ),
    Reason.CHECK_FAILS: _EARLIER_WINS_HURT,
    Reason.MODELS_NOT_ASKED: (
        "It rests on the adjusted and the strict model, which were not asked for; leave out --model."
    ),
}
_IN_BRIEF = {
    Claim.EFFECT: "there is an effect",
    Claim.REVERSE: "there is a reverse effect",
    Claim.STREAKY: "results come in streaks",
    Claim.NONE: "no effect shows",
    Claim.TOO_FEW: "the contests cannot tell",
}


def reason_text(evidence: Evidence, verdict: Verdict) -> str:
    """The table's column `reason`: why the claim is made, what weakens it, and what to do."""
    sentences = [_main_reason(evidence, verdict)]
    slopes = _slopes_used(evidence, verdict)
    if slopes and verdict.model not in (None, LUCK) and verdict.reason != Reason.NARROW_PRIOR:
        if (
            slopes.earlier_results == EarlierResults.HELP
            and verdict.reason == Reason.SURVIVES_BUT_CHECK_FAILS
        ):
            sentences.append("A check fails, since earlier results cluster too, so its size is rough.")
        if slopes.earlier_results == EarlierResults.HURT and verdict.reason != Reason.CHECK_FAILS:
            sentences.append(_EARLIER_WINS_HURT)
        if verdict.claim == Claim.TOO_FEW and evidence.advice_if_too_few:
            sentences.append(evidence.advice_if_too_few)
    if verdict.model == LUCK and evidence.luck:
        sentences.append(evidence.luck.assumption)
    return joined(*sentences)


def lacks_games(verdict: Verdict) -> bool:
    """Whether to say unasked how many games are needed. The luck model's reason says that itself."""
    is_open = verdict.claim in (Claim.TOO_FEW, Claim.WITHHELD) or verdict.reason == Reason.FORM_OR_EFFECT
    return is_open and not verdict.is_by_luck


def needed_text(needed: Needed, used: int, nouns: Nouns = CHESS) -> str:
    """`used` are the games behind the verdict's figure, which its answer has just counted."""
    unit = "percentage point" if needed.points == 1 else "percentage points"
    aim = f"an 80% chance of showing an effect of {needed.points:g} {unit}"
    games, so_far = counted(needed.games, nouns.game), f"{needed.games_so_far:,}"
    if 0 < used < needed.games_so_far:
        so_far += ", counting those that the figure leaves out"
    if needed.is_rough:
        return (
            f"As a rough guide, {aim} takes {games}, if each {nouns.player} has many in a row against fairly "
            "even opponents."
        )
    if needed.is_met:
        among = f", among {needed.players:,} players," if needed.players else ""
        return f"For {aim}, about {games}{among} would do; there are {so_far}."
    if needed.players is None:
        return f"For {aim}, it would take about {games} like these; there are {so_far}."
    same_players = (
        "No number of games of the same players would do, since they differ."
        if needed.only_more_players
        else "More games of the same players help less, if players differ."
    )
    return (
        f"For {aim}, it would take about {needed.players:,} players with as many games each as these: "
        f"{games} in all, where there are {so_far}. {same_players}"
    )


def on_interval_short_of(needed: Needed, verdict: Verdict) -> str:
    """Why games that seem to rule out an effect of this size are still too few to show one."""
    if needed.is_met or verdict.model != "adjusted" or _points_left_open(verdict.estimate) >= needed.points:
        return ""
    return (
        f"The interval already stops short of {needed.points:g}, but an effect must also show under a "
        "stricter allowance for form, which takes more."
    )


def _main_reason(evidence: Evidence, verdict: Verdict) -> str:
    missed = missed_text(verdict.estimate)
    match verdict.reason:
        case Reason.NOTHING_SHOWS:
            return missed
        case Reason.MODELS_DISAGREE:
            model, shown = ("adjusted", "better") if verdict.model == "strict" else ("strict", "worse")
            return (
                f"Two ways of allowing for good and bad days disagree. By one (the {model} model), results "
                f"are {shown} after a loss. By the other, whose figure this is, that could be chance."
            )
        case Reason.NARROW_PRIOR:
            return f"Priors of scale {evidence.prior_scale:g} could hide an effect; raise --prior-scale."
        case Reason.LUCK_SHOWS_EFFECT if evidence.luck:
            rough = " Its size is rough." if evidence.luck.shortfall else ""
            return f"This rests on the luck of the pairing, which form of any kind cannot imitate.{rough}"
        case Reason.LUCK_SHOWS_ONLY_FORM:
            return (
                "Results do come in runs, which points to form, or to an effect of surprises rather than of "
                f"wins. {missed}"
            )
        case Reason.LUCK_LACKS_GAMES if evidence.luck:
            return f"{missed} {evidence.luck.shortfall}" if verdict.model else evidence.luck.shortfall
        case Reason.LUCK_UNUSABLE if evidence.luck:
            return evidence.luck.flaw
        case Reason.DEPENDS_ON_REPEATS:
            return (
                f"{_repeated(evidence)}, and the answer hangs on them. {_without_repeats(evidence)} Remove "
                "rows that were entered twice, or give --time a column that tells real rematches apart."
            )
        case Reason.DEPENDS_ON_ORDER:
            return (
                f"The order within tied times could change the answer. {_other_orders(evidence, verdict)} "
                "Give the order of play: add a column that holds it, such as the time of day or the round, "
                "to --time (--time date,round)."
            )
    return evidence.obstacle.explanation if evidence.obstacle else _PLAIN_REASONS[verdict.reason]


def missed_text(effect: Estimate, subject: str = "An effect") -> str:
    return could_be_missed(_points_left_open(effect), subject)


def _points_left_open(effect: Estimate) -> float:
    """The far end of its interval, so that the two agree. The models can be a little off themselves."""
    return float(in_points(max(-effect.lower, effect.upper, MODEL_ERROR)))


def warnings(verdicts: Mapping[Evidence, Verdict]) -> Iterator[str]:
    """The doubts that did not become a verdict's reason."""
    for evidence, verdict in verdicts.items():
        yield from (named_warning(doubt, evidence.group) for doubt in _doubts(evidence, verdict) if doubt)


def _doubts(evidence: Evidence, verdict: Verdict) -> Iterator[str]:
    yield evidence.games_left_out
    if evidence.luck and not verdict.is_by_luck:
        yield evidence.luck.flaw or evidence.luck.shortfall
    elif evidence.luck and evidence.group:
        yield evidence.luck.flaw  # a group's verdict is shown without its reason
    if evidence.repeats and verdict.reason != Reason.DEPENDS_ON_REPEATS:
        if verdict.leaves_out_repeats:
            outcome = "They change the figure, so the verdict leaves them out."
        elif evidence.repeats.are_negligible:
            outcome = "Repeats count as separate contests, and so few cannot change the answer."
        elif evidence.repeats.without:
            outcome = f"Repeats count as separate contests. {_without_repeats(evidence)}"
        else:
            outcome = "They count as separate contests, and too few are left without them to compare."
        yield f"{_repeated(evidence)}. {outcome}"
    if evidence.ties and verdict.claim != Claim.WITHHELD:
        yield f"{_other_orders(evidence, verdict)} The verdict takes the rows' order."


def _slopes_used(evidence: Evidence, verdict: Verdict) -> Slopes | None:
    return evidence.repeats.without if evidence.repeats and verdict.leaves_out_repeats else evidence.slopes


def _repeated(evidence: Evidence) -> str:
    assert evidence.repeats
    rows, all_rows = evidence.repeats.rows, evidence.repeats.all_rows
    return f"{counted(rows, 'row')} of the {all_rows:,} {'repeats' if rows == 1 else 'repeat'} an earlier one"


def _without_repeats(evidence: Evidence) -> str:
    assert evidence.repeats and evidence.repeats.without
    without = weigh(evidence.repeats.without, evidence.worth_caring)
    return f"Without them {_IN_BRIEF[without.claim]}: {in_points_text(without.estimate)}."


def _other_orders(evidence: Evidence, verdict: Verdict) -> str:
    slopes = _slopes_used(evidence, verdict)
    ties = evidence.ties
    assert slopes and ties
    others = ", ".join(f"{in_points(one.value):+z.1f} with {name}" for name, one in ties.other_orders.items())
    grouped = f" The rows look grouped by {ties.grouped_by}." if ties.grouped_by else ""
    return (
        f"In {counted(ties.contests, 'contest')} a contestant has an earlier one at the same time. The "
        f"figure is {in_points(slopes.adjusted.value):+z.1f} percentage points in the order of the rows, "
        f"{others}.{grouped}"
    )


def headlines(row: Row, nouns: Nouns = CHESS) -> Headlines:
    """For a row of the table `verdict`."""
    claim, reason = Claim(row["claim"]), Reason(row["reason_code"])
    templates = _BY_CAUSE[claim] if reason == Reason.LUCK_SHOWS_EFFECT else _BY_REASON.get(reason)
    is_average = row["players"] > 1
    blanks = {
        "game": nouns.game,
        "last": "the last result" if row["history"] == 1 else "recent results",
        "matters": "matters" if row["history"] == 1 else "matter",
        "average": ", on average" if is_average else "",
        "or_players": f" or {nouns.player}s" if is_average else "",
        "of_note": " worth caring about" if is_clear(row) else "",
    }
    return Headlines(*(template.format(**blanks) for template in templates or _BY_CLAIM[claim]))


def findings(tables: Mapping[str, pd.DataFrame], nouns: Nouns = CHESS) -> Iterator[str]:
    """The overall verdict, then each group's, and whether the groups differ."""
    overall, *others = tables["verdict"].to_dict("records")
    yield finding(overall, nouns)
    for row in others:
        yield named_for(row, tables["verdict"], finding(row, nouns))
    if "differences" in tables:
        yield _difference_finding(tables["differences"], nouns)


def finding(row: Row, nouns: Nouns = CHESS) -> str:
    opening = headlines(row, nouns).finding
    if math.isnan(row["estimate"]):
        return joined(f"{opening}.", row["reason"], row["what_it_takes"])
    if row["players"] > 1:
        opening += f" on average across {row['players']:,} {nouns.player}s"
    elif isinstance(row["player"], str):
        opening += f" for {row['player']}"
    win, size = one_more_win(row), size_text(Estimate.of_row(row))
    if row["model"] == LUCK:
        measured = f"{win} changes the chance of winning the next {nouns.game} by {size}"
    else:
        measured = f"{win} is followed by {size} in the chance of winning the next {nouns.game}"
    if _only_several_results_tell(row):
        measured = f"the last few {nouns.game}s together foretell the next one, though {measured}"
    sentence = joined(f"{opening}: {measured}.", row["reason"], row["what_it_takes"])
    if row["players_differ"]:
        sentence += f" The {nouns.player}s differ, so the average does not speak for each of them."
    return sentence


def answer(row: Row, nouns: Nouns = CHESS) -> Answer:
    """For the first row of the table `verdict`, which the view draws as the chart `verdict`."""
    question = f"Does the last result carry into the next {nouns.game}?"
    headline = headlines(row, nouns).answer
    if math.isnan(row["estimate"]):
        return Answer(question, headline, joined(row["reason"], row["what_it_takes"]), 0.8, "unsure")
    win, size = one_more_win(row), in_points_text(Estimate.of_row(row))
    if row["model"] == LUCK:
        measured = f"By the luck of the pairing, {win} changes the next game's chance of winning by {size}."
    else:
        measured = f"After {win}, the chance of winning differs by {size}."
    detail = answer_detail(row, measured, nouns)
    warning = row["reason"] if _reason_is_a_doubt(row) else ""
    return Answer(question, headline, detail, 1, _sureness(row), warning, ("verdict",), ("verdict",))


def answer_detail(row: Row, measured: str, nouns: Nouns = CHESS) -> str:
    """`measured` is the sentence that gives the figure."""
    sentences = [measured, f"That is from {whose_games(row, nouns)}."]
    if not _reason_is_a_doubt(row):
        sentences.append(row["reason"])
    if _only_several_results_tell(row):
        sentences.insert(0, f"The last few {nouns.game}s together foretell the next one.")
    if row["players_differ"]:
        sentences.append(f"The {nouns.player}s differ.")
    return joined(*sentences, row["what_it_takes"])


def whose_games(row: Row, nouns: Nouns = CHESS) -> str:
    """'121 games of NAME' or '4,321 games of 305 players', for a row of `verdict` or of `comparison`."""
    games = counted(int(row["games"]), nouns.game)
    if row["model"] == LUCK:
        games = f"{counted(int(row['games']), 'pair')} of {nouns.game}s"
    is_named = isinstance(row.get("player"), str)
    return f"{games} of {row['player'] if is_named else counted(int(row['players']), nouns.player)}"


def _reason_is_a_doubt(row: Row) -> bool:
    """It is then the answer's warning, which even a short screen shows."""
    return (
        row["claim"] in (Claim.STREAKY, Claim.TOO_FEW)
        or row["reason_code"] == Reason.SURVIVES_BUT_CHECK_FAILS
        or row["model"] == LUCK  # which says what it assumes
    )


def _only_several_results_tell(row: Row) -> bool:
    return row["claim"] == Claim.STREAKY and row["lower"] <= 0


def _sureness(row: Row) -> Sureness:
    if row["claim"] == Claim.TOO_FEW:
        return "unsure"
    if row["claim"] == Claim.NONE or sureness_of(row["lower"], row["upper"]) == "sure":
        return "sure"
    return "likely"


def _difference_finding(differences: pd.DataFrame, nouns: Nouns) -> str:
    """Of the pair that differs most surely, with Bonferroni's correction for having picked it."""
    row = differences.loc[differences["p_value"].idxmin()].to_dict()
    p_value = min(1, row["p_value"] * len(differences))
    within = f", within the same {counted(row['shared_players'], nouns.player)}" if row["paired"] else ""
    picked = f", allowing for {len(differences)} comparisons" if len(differences) > 1 else ""
    sentence = (
        f"The groups differ by {'more' if p_value < 0.05 else 'no more'} than chance explains "
        f"(p = {p_value:.2g}{picked}): {row['second']} minus {row['first']} is "
        f"{size_text(Estimate.of_row(row))}{within}."
    )
    if p_value < 0.05:
        return f"{sentence} That is by the {row['model']} model, and could be a difference in form."
    return f"{sentence} {missed_text(Estimate.of_row(row), 'A difference')}"


def named_for(row: Row, verdicts: pd.DataFrame, sentence: str) -> str:
    """After '[history 5, GM] ', with only what tells this row from the other `verdicts`."""
    length = {"history": f"history {row['history']}"} if verdicts["history"].nunique() > 1 else {}
    return named_finding(sentence, length | group_of(row))


def one_more_win(row: Row) -> str:
    if row["history"] == 1:
        return "a win rather than a loss"
    return f"one more win in the last {row['history']:,}"


def in_points_text(effect: Estimate) -> str:
    """'+1.2 percentage points (95% interval -0.3 to +2.7)', from log odds."""
    return points_text(in_points(effect.value), in_points(effect.lower), in_points(effect.upper))


def size_text(effect: Estimate) -> str:
    """'+1.2 percentage points (95% interval -0.3 to +2.7; +8 Elo)', from log odds."""
    return f"{in_points_text(effect).removesuffix(')')}; {effect.value * ELO_PER_LOG_ODDS:+z.0f} Elo)"


def on_method(fits: pd.DataFrame) -> Iterator[str]:
    if (fits["method"] == APPROXIMATE).any():
        yield (
            "The posterior is approximated, which with many games or players is much quicker and as a rule "
            "makes no visible difference; --method exact samples it."
        )
