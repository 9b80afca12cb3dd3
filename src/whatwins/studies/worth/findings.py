"""The worth of the terms that were asked for, in sentences and as answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.conditions import games_by_variant
from whatwins.games.scales import SOURCE
from whatwins.games.selection import Selection
from whatwins.result import Answer, Figure, Found, sureness_of
from whatwins.rules.features import PIECES
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.stats.logistic import ESTIMATED
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.fitting import (
    FEWEST_IN_A_GROUP,
    differing_extremes,
    is_clear,
    quoted_table,
    wider_interval,
)
from whatwins.studies.shared.regression.wording import effect_headline, effect_text, short_text
from whatwins.studies.worth.contrasts import MINORS_AGAINST_ROOK, SECONDS_FOR_A_PAWN, quoted_contrasts
from whatwins.studies.worth.settings import BUILT_IN, AskedTerm, WorthSettings
from whatwins.studies.worth.snapshots import RATING_BAND, Snapshots
from whatwins.studies.worth.squares import SquareValues
from whatwins.studies.worth.terms import CLOCK_STRETCHES, ColumnTerm
from whatwins.studies.worth.valuation import ASSOCIATION, Valuation, moment
from whatwins.text import decimals, elo_format, elo_text, interval, joined

_SMALL_ELO = 30  # for a term's typical lead
_MOST_SEPARATE_ANSWERS = 3
FEWEST_ON_A_SQUARE = 30
_KNOWN_AT_THE_END = ("score", "plies", "termination", "ended_on_board", "duration", "uci")
_RATING_CHANGES = ("white_rating_change", "black_rating_change")


@dataclass(frozen=True)
class Worths:
    """What the study measured. `left_out` has the usual terms that too few games have, with that share.

    `selection` still has the games that were evaluated on any scale.
    """

    settings: WorthSettings
    snapshots: Snapshots
    valuation: Valuation
    tables: dict[str, pd.DataFrame]
    boards: dict[str, SquareValues]
    left_out: dict[str, float]
    selection: Selection

    @property
    def effects(self) -> pd.DataFrame:
        return quoted_table(self.tables["effects"]).set_index("term")

    @property
    def asked(self) -> list[AskedTerm]:
        """Those that are a row of the effects."""
        return [term for term in self.settings.term if term.name in self.effects.index]

    def columns_of(self, asked: AskedTerm) -> tuple[str, ...]:
        """Of the positions. Which of them a function uses is not known."""
        term = self.snapshots.terms.get(asked.name)
        return term.known_columns if isinstance(term, ColumnTerm) else ()

    def leaves_out_time(self, asked: AskedTerm) -> bool:
        """A fit with the clock has already charged for the time that berserk costs."""
        return asked == AskedTerm("berserk") and bool({"clock", *CLOCK_STRETCHES} & set(self.effects.index))

    def unit(self, asked: AskedTerm) -> str:
        """What one unit of the term is, as in 'a doubled pawn'."""
        if self.leaves_out_time(asked):
            return "going berserk, apart from the time it costs,"
        if asked.definition is None and asked.name in BUILT_IN:
            return BUILT_IN[asked.name]
        return f"an extra {asked.name}" if asked.name in PIECES else f"each unit of {asked.name}"


def describe(worths: Worths) -> Found:
    effects = worths.tables["effects"].to_dict("records")
    caveats = {asked.name: _caveat(worths, asked) for asked in worths.asked}
    distinct_caveats = list(dict.fromkeys(filter(None, caveats.values())))
    warnings = [*distinct_caveats, *wording.term_warnings(effects), *_groups_left_out(worths)]
    loss = worths.valuation.loss_warning

    terms = [replace(_term_answer(worths, asked), warning=caveats[asked.name]) for asked in worths.asked]
    others = [_curve(quoted_table(worths.tables["clock_curve"]))] if "clock_curve" in worths.tables else []
    others += _contrasts(worths)
    if worths.settings.by:
        others.append(_groups(worths, worths.settings.by))
    others += [_board(piece, board, piece in worths.effects.index) for piece, board in worths.boards.items()]
    findings = [answer.detail for answer in (*terms, *others)]
    findings += filter(None, dict.fromkeys(_evaluations_caveat(worths, asked) for asked in worths.asked))
    if asked_for := [asked.name for asked in worths.asked]:
        effects = [effect for effect in effects if effect["term"] in asked_for]
    findings += [
        f"{term} is left out: only {share:.0%} of these games have it. --term {term} values it in those."
        for term, share in worths.left_out.items()
    ]
    findings += [ASSOCIATION, wording.within_finding(effects, "term")]

    if len(terms) > _MOST_SEPARATE_ANSWERS:
        terms = [_overview(worths, " ".join(distinct_caveats))]
    answers = [*terms, *others]
    if answers:
        first = replace(answers[0], warning=joined(loss, ASSOCIATION, answers[0].warning))
        answers[0] = wording.saying_whether_within(first, effects, "term")
        if terms:
            answers[0] = replace(answers[0], charts=("worth",), tables=("effects",))
    return Found(worths.tables, findings, [loss, *warnings] if loss else warnings, answers)


def _term_answer(worths: Worths, asked: AskedTerm) -> Answer:
    effect, unit = worths.effects.loc[asked.name], worths.unit(asked)
    question = f"What is {unit} worth?"
    named = unit if asked.name in unit else f"{unit} ({asked.name})"
    subject = f"{_capital(moment(worths.settings.snapshot))}, {named}"
    if effect["status"] != ESTIMATED:
        detail = f"{_capital(named)} cannot be valued: {wording.REASONS[effect['status']]}."
        return Answer(question, "These games cannot say", detail, 0.9, "unsure")
    lower, upper = wider_interval(effect)
    is_vague = max(-lower, upper) * _typical_lead(worths, asked.name) > _SMALL_ELO
    sureness = sureness_of(lower, upper)
    if is_clear(effect):
        twice = "; handing it over costs twice that" if asked == AskedTerm("to_move") else ""
        detail = f"{subject} is worth {effect_text(effect)}{twice}."
    elif is_vague:
        detail = f"{subject} shows {effect_text(effect)}: too few games to tell."
    else:
        sureness = "sure"
        detail = f"{subject} makes no clear difference, and at most a small one: {effect_text(effect)}."
    return Answer(question, effect_headline(effect, is_vague=is_vague), detail, 0.9, sureness)


def _typical_lead(worths: Worths, term: str) -> float:
    """The term's root mean square, among the games in which it is not zero."""
    regression = worths.valuation.main
    place, design = regression.model.terms.index(term), regression.fit.design
    return np.sqrt(design.products[place, place] / design.nonzero[place])


def _overview(worths: Worths, warning: str) -> Answer:
    """The terms that matter most, judged by a typical lead in each."""
    question, effects = "What matters, besides the pieces?", worths.effects
    clear = [asked for asked in worths.asked if is_clear(effects.loc[asked.name], among=len(worths.asked))]
    alone = [one.name for one in worths.asked if one not in clear and is_clear(effects.loc[one.name])]
    by_chance = wording.clear_alone(alone, len(worths.asked))
    if not clear:
        detail = joined(f"None of the {len(worths.asked)} terms stands out from chance.", by_chance)
        return Answer(question, "Nothing stands out", detail, 0.9, "unsure", warning)
    clear.sort(key=lambda asked: -abs(effects.loc[asked.name, "elo"]) * _typical_lead(worths, asked.name))
    figures = []
    for asked in clear[:_MOST_SEPARATE_ANSWERS]:
        effect = effects.loc[asked.name]
        lower, upper = wider_interval(effect)
        note = interval(lower, upper, elo_format(lower, upper))
        figures.append(Figure(_capital(worths.unit(asked).rstrip(",")), short_text(effect), note))
    detail = joined(
        f"{_capital(moment(worths.settings.snapshot))}, {len(clear)} of the {len(worths.asked)} terms "
        f"clearly {'goes' if len(clear) == 1 else 'go'} with the result.",
        "These matter most, for the size of a typical lead in each." if len(clear) > 1 else "",
        by_chance,
    )
    headline = f"{figures[0].label}: {figures[0].value}"
    return Answer(question, headline, detail, 0.9, "sure", warning, figures=tuple(figures))


def _caveat(worths: Worths, asked: AskedTerm) -> str:
    columns = worths.columns_of(asked)
    if hindsight := [name for name in columns if name in (*_KNOWN_AT_THE_END, *_RATING_CHANGES)]:
        return joined(
            f"{asked.name} uses {hindsight[0]}, which is known only when the game is over, so its worth may "
            "merely restate the result.",
            _evaluations_caveat(worths, asked),
        )
    if caveat := _evaluations_caveat(worths, asked):
        return caveat
    if worths.leaves_out_time(asked):
        return (
            "Beside the clock, berserk's worth leaves out the time that it costs. "
            "`whatwins calibration` gives its whole worth."
        )
    if asked == AskedTerm("clock") and worths.settings.by != "speed":
        selection = worths.valuation.games.selection
        speeds = selection.map_query("SELECT DISTINCT speed FROM selected", pa.Table.to_pydict)
        if len({speed for part in speeds for speed in part["speed"] if speed}) > 1:
            return (
                "These games mix speeds, and a second is worth more in bullet than in rapid, so the clock's "
                "worth is a blend. --by speed, --time-control or --term clock_curve tells them apart."
            )
    return ""


def _evaluations_caveat(worths: Worths, asked: AskedTerm) -> str:
    """Which games and which scale a term's evaluations are from. A function may or may not use them."""
    columns = worths.columns_of(asked)
    if "evaluation" not in columns and not callable(asked.definition):
        return ""
    scales = worths.selection.scales
    if scales.are_mixed and worths.valuation.games.selection is worths.selection:
        return scales.mixture
    if "evaluation" not in columns:
        return ""
    chosen = (
        f"Analysed games are a chosen few ({worths.valuation.main.games:,} fitted of "
        f"{worths.selection.games:,} here): someone asked for each analysis, often after a fine win "
        "or a puzzling loss, so these values may not hold for other games."
    )
    by_variant = "Each variant is fitted on its own commonest evaluator's scale, and those differ."
    return joined(
        chosen if scales.commonest == SOURCE else "",
        scales.shortfall,
        by_variant if worths.settings.by == "variant" else "",
    )


def _curve(curve: pd.DataFrame) -> Answer:
    question = "Is every second worth the same?"
    shown: dict[str, Any] = {"weight": 0.8, "charts": ("clock-curve",), "tables": ("clock_curve",)}
    clear = [effect for _, effect in curve.iterrows() if is_clear(effect, among=len(curve))]
    if not clear:
        detail = "On the clock curve, no stretch of the clock has a worth that stands out from chance."
        return Answer(question, "No stretch of the clock stands out", detail, sureness="unsure", **shown)
    most = max(clear, key=lambda effect: abs(effect["elo"]))
    detail = f"A second on the clock is worth {effect_text(most)} with {stretch_text(most['term'])} left"
    others = curve[(curve["term"] != most["term"]) & curve["elo"].notna()]
    if len(others):
        most_precise = others.loc[(others["wider_elo_upper"] - others["elo"]).idxmin()]
        detail += f", and {effect_text(most_precise)} with {stretch_text(most_precise['term'])}"
    if ends := differing_extremes(curve.to_dict("records")):
        larger = max(ends, key=lambda effect: abs(effect["elo"]))
        return Answer(question, f"No: more with {stretch_text(larger['term'])} left", f"{detail}.", **shown)
    return Answer(question, "No difference shows", f"{detail}.", sureness="unsure", **shown)


def stretch_text(term: str) -> str:
    low, high = CLOCK_STRETCHES[term]
    return f"{low} to {high} seconds" if high < np.inf else f"over {low} seconds"


def _contrasts(worths: Worths) -> Iterator[Answer]:
    """Those asked for, and a pawn in seconds where that is known well."""
    for place, row in enumerate(quoted_contrasts(worths.tables["contrasts"]).itertuples()):
        is_ratio, number_format = row.unit == "ratio", f"z,.{decimals(row.lower, row.upper)}f"
        is_precise = row.lower > 0 and row.upper < 2 * row.lower
        if place >= len(worths.settings.contrast) and not (row.contrast == SECONDS_FOR_A_PAWN and is_precise):
            continue
        question, sureness = f"What is {row.contrast}?", sureness_of(row.lower, row.upper)
        value, ends = f"{row.value:{number_format}}", interval(row.lower, row.upper, number_format)
        if np.isnan(row.value):
            why = "its divisor may be worth nothing, or " if is_ratio else ""
            headline, detail = "These games cannot say", f"{row.contrast} has no value: {why}a term has none."
        elif row.contrast == SECONDS_FOR_A_PAWN:
            question, headline = "How many seconds is a pawn worth?", f"About {value} seconds"
            detail = f"A pawn is worth as much as {value} seconds on the clock ({ends})."
        elif is_ratio:
            headline, detail = f"About {value}", f"{row.contrast} is {value} ({ends})."
        else:
            size = format(row.value, elo_format(row.lower, row.upper))
            headline = f"About {size} Elo" if sureness != "unsure" else "No clear difference"
            subject = (
                "Two minor pieces against a rook" if row.contrast == MINORS_AGAINST_ROOK else row.contrast
            )
            detail = f"{subject} comes to {elo_text(row.value, row.lower, row.upper)}."
        if is_ratio and np.isfinite(row.value) and row.upper - row.lower > abs(row.value):
            headline, sureness = "These games give only a wide range", "unsure"
        yield Answer(question, headline, detail, 0.7, sureness, tables=("contrasts",))


def followed_terms(asked: list[str], table: pd.DataFrame) -> list[str]:
    """The terms to compare between groups: those asked for, or else the pieces."""
    there = list(table["term"].unique())
    if "clock_curve" in asked:
        asked = [*asked, *CLOCK_STRETCHES]
    return [term for term in asked if term in there] or [term for term in PIECES if term in there]


def group_text(by: str, group: object) -> str:
    if by == "rating":
        return f"{group}-{int(str(group)) + RATING_BAND - 1}"
    return f"half-move {group}" if by == "ply" else DISPLAY_NAMES.get(str(group), str(group))


def _groups(worths: Worths, by: str) -> Answer:
    table, stage = quoted_table(worths.tables[f"by_{by}"]), "the stage of the game" if by == "ply" else by
    question = f"Does it change with {stage}?"
    shown: dict[str, Any] = {"weight": 0.8, "charts": (f"worth-by-{by}",), "tables": (f"by_{by}",)}
    if table[by].nunique() < 2:
        detail = (
            f"Fewer than two groups by {by} have {FEWEST_IN_A_GROUP} games, so there is nothing to compare."
        )
        return Answer(question, "Nothing to compare", detail, sureness="unsure", **shown)
    terms, sentences = followed_terms([term.name for term in worths.settings.term], table), {}
    for term in terms:
        if ends := differing_extremes(table[table["term"] == term].to_dict("records"), among=len(terms)):
            in_order = sorted(ends, key=lambda end: end[by]) if by in ("ply", "rating") else ends
            start, stop = (f"{effect_text(end)} at {group_text(by, end[by])}" for end in in_order)
            sentences[term] = f"By {by}, {term} goes from {start} to {stop}."
    if sentences:
        headline = f"Yes, for {next(iter(sentences)).replace('_', ' ')}"
        headline += f" and {len(sentences) - 1} more" if len(sentences) > 1 else ""
        return Answer(question, headline, " ".join(list(sentences.values())[:2]), **shown)
    detail = f"By {by}, no worth differs between the groups by more than chance would make it."
    return Answer(question, "No clear change", detail, sureness="unsure", **shown)


def _groups_left_out(worths: Worths) -> Iterator[str]:
    if worths.settings.by != "variant":
        return
    fitted = set(worths.tables["by_variant"]["variant"])
    there = games_by_variant(worths.valuation.games.selection.database)
    if absent := [name for name in there if name not in fitted]:
        yield (
            f"The table by variant leaves out {', '.join(absent)}, where under {FEWEST_IN_A_GROUP} games "
            "could be fitted or the moves contradict the results."
        )


def _board(piece: str, board: SquareValues, is_a_term: bool) -> Answer:
    question = f"Where does a {piece} stand best?"
    shown: dict[str, Any] = {"weight": 0.8, "charts": (f"{piece}-by-square",), "tables": ("squares",)}
    common = board.table[board.table["games"] >= FEWEST_ON_A_SQUARE]
    if common["elo"].count() < 2:
        detail = f"Too few games give a {piece} a value on two squares or more."
        return Answer(question, "Too few games to tell", detail, sureness="unsure", **shown)
    if not board.squares_differ:
        detail = f"In these games a {piece}'s worth differs from square to square by no more than chance."
        return Answer(question, "No square stands out", detail, sureness="unsure", **shown)
    best, worst = common.loc[common["elo_lower"].idxmax()], common.loc[common["elo_upper"].idxmin()]
    high, low = (elo_text(row["elo"], row["elo_lower"], row["elo_upper"]) for row in (best, worst))
    beyond = "" if is_a_term else ", against an average square"
    detail = (
        f"Seen from its owner's side{beyond}, a {piece} is worth {high} on {best['square']} "
        f"and {low} on {worst['square']}."
    )
    return Answer(question, f"Well on {best['square']}, badly on {worst['square']}", detail, **shown)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
