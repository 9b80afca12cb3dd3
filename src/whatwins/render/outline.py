"""What the page, the terminal and saved figures say first."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from whatwins.render.view import Chart, counted_games, noun, table_view
from whatwins.result import Answer, Result
from whatwins.rules.variants import TITLE_NAMES
from whatwins.studies.momentum.settings import LUCK
from whatwins.text import abridged, counted, listed

LEADING_ANSWERS = 4
_LEADING_ANSWERS_IN_A_VARIANT = 6  # with a player's own
_STUDIES_OF_A_VARIANT = ("calibration", "openings", "pieces", "mates")
_MOST_SOURCES_NAMED, _MOST_CHECKSUMS = 3, 200
_CHECKSUM_OF = {"file": "the file", "games": "the games as read", "store": "the store's manifest"}
_COMMAND = re.compile(r"(?<!\w)`([a-z0-9-][^`]*)`(?!\w)")  # and not a name such as O`Neill
_WEIGHT_BY_SURENESS = {"sure": 1.0, "likely": 0.7, "unsure": 0.25}


class Lead(NamedTuple):
    """An answer that opens a page, and the study that gave it."""

    study: Result
    answer: Answer


def around_commands(text: str) -> list[str]:
    """A sentence in pieces, of which every second one stood between backticks."""
    return _COMMAND.split(text)


def importance(answer: Answer) -> float:
    return answer.weight * _WEIGHT_BY_SURENESS[answer.sureness]


def headline(answer: Answer) -> str:
    doubt = {"sure": "", "likely": " (likely)", "unsure": " (uncertain)"}[answer.sureness]
    return f"{answer.question} {answer.headline}{doubt}"


def figure_lines(answer: Answer) -> list[str]:
    return [f"{label}: {value}" + (f" ({note})" if note else "") for label, value, note in answer.figures]


def main_rows(result: Result, name: str) -> int:
    """How many rows of a table the terminal prints. Those that have any are the main tables."""
    view = table_view(result, name)
    return view.terminal_rows if view.in_terminal is None or view.in_terminal(result.tables) else 0


def by_variant(result: Result) -> list[list[Result]]:
    """A report's studies, those of its main variant first. Any other result is its own one study."""
    variants: dict[str | None, list[Result]] = {}
    for study in result.sections or [result]:
        variants.setdefault(study.settings.get("variant"), []).append(study)
    return list(variants.values())


def is_pinned(lead: Lead, result: Result) -> bool:
    """A study pins answers to its own page. A player's also open the report on their games."""
    return lead.answer.pinned and (lead.study is result or lead.study.study == "player")


def leads(result: Result) -> list[Lead]:
    """The answers that are pinned to this page, and in a report the most important of the others.

    A player's own answers would fill the opening, and say nothing of a variant. So where the games are not
    standard chess, the best on the variant join them, ahead of those that the games leave open.
    """
    studies = [result, *by_variant(result)[0]] if result.sections else [result]
    every = [Lead(study, answer) for study in studies for answer in study.answers]
    pinned = [lead for lead in every if is_pinned(lead, result)]
    if not result.sections:
        return pinned
    # Each further answer of one study counts for less, so that the page opens with some breadth.
    taken: Counter[str] = Counter()
    scored = []
    for lead in sorted(every, key=lambda lead: -importance(lead.answer)):
        if not is_pinned(lead, result):
            scored.append((importance(lead.answer) * 0.6 ** taken[lead.study.study], lead))
        taken[lead.study.study] += 1
    best = [lead for _, lead in sorted(scored, key=lambda pair: -pair[0])]
    if studies[1].study != "player" or studies[1].settings["variant"] == "standard":
        return pinned + best[: max(LEADING_ANSWERS - len(pinned), 0)]
    on_variant = [lead for lead in best if lead.study.study in _STUDIES_OF_A_VARIANT]
    chosen = pinned + on_variant[: max(_LEADING_ANSWERS_IN_A_VARIANT - len(pinned), 1)]
    return sorted(chosen, key=lambda lead: lead.answer.sureness == "unsure")


def note(result: Result) -> str:
    """The line under the leading answers. A report's is that of its main variant's first study."""
    return by_variant(result)[0][0].note


def all_warnings(result: Result) -> list[str]:
    """Where a report has several variants, each warning says whose it is."""
    several = len(by_variant(result)) > 1
    of_sections = [
        f"{section.settings['variant']}: {warning}" if several else warning
        for section in result.sections
        for warning in section.warnings
    ]
    return list(dict.fromkeys([*result.warnings, *of_sections]))


def general_warnings(result: Result) -> list[str]:
    """Those of a report that are about its games: its own, and any that several of its studies repeat.

    A player's answers open their report, and only the warnings of that study bear on them.
    """
    if not result.sections:
        return []
    studies = by_variant(result)[0]
    repeats = Counter(text for study in studies for text in dict.fromkeys(study.warnings))
    relevant = studies[0].warnings if studies[0].study == "player" else repeats
    return [*result.warnings, *(text for text in relevant if repeats[text] > 1)]


def loose_warnings(study: Result, said: list[str]) -> list[str]:
    """Those that stand beside no answer, and were not `said` before."""
    beside = " ".join(answer.warning for answer in study.answers)
    return [text for text in dict.fromkeys(study.warnings) if text not in said and text not in beside]


def main_warning(chart: Chart, result: Result) -> str:
    """That of the answer that the chart bears out, or else the study's first that casts a doubt."""
    own = [answer.warning for answer in result.answers if chart.name in answer.charts and answer.warning]
    doubts = [text for text in result.warnings if text != result.origin.variant_warning]
    return next(iter([*own, *doubts]), "")


def variant_line(studies: list[Result]) -> str:
    """A minor variant in one line: its name and games, and its best answer unless that is unsure."""
    games = counted(max(map(games_behind, studies)), noun(studies[0]))
    firm = [answer for study in studies for answer in study.answers if answer.sureness != "unsure"]
    best = max(firm, key=importance, default=None)
    name = variant_name(studies[0]) or "Other contests"
    return f"{name}, {games}" + (f". {best.question} {best.headline}" if best and best.weight >= 0.5 else "")


def variant_name(result: Result) -> str:
    """Empty for contests, which have no variants."""
    return TITLE_NAMES.get(result.settings.get("variant", ""), "")


def games_behind(result: Result) -> int:
    """The games that the answer uses. Momentum's own count is of its first model, and not its verdict's."""
    if result.study != "momentum":
        return result.games
    if (games := verdicts_games(result)) and result.tables["verdict"]["model"].iloc[0] != LUCK:
        return games
    return games_before_rows(result)


def games_before_rows(momentum: Result) -> int:
    """Momentum counts rows, and a game between two focal players is two: then the games that gave them."""
    for before, after in pairwise([*(step.games for step in momentum.funnel), momentum.games]):
        if after > before:
            return before
    return momentum.games


def verdicts_games(study: Result) -> int:
    """Zero where the verdict has no figure."""
    verdict = study.tables["verdict"].dropna(subset="points").head(1)
    return int(verdict["games"].iloc[0]) if 0 in verdict.index else 0


def checksums(result: Result) -> list[str]:
    """A line for each source, with the checksum between backticks."""
    sources = result.provenance.sources
    lines = [
        f"{name}: {counted(games, noun(result))}{_read_with(columns)}. "
        f"SHA-256 of {_CHECKSUM_OF[of]}: `{checksum}`"
        for name, games, checksum, of, _, columns in sources[:_MOST_CHECKSUMS]
    ]
    if more := len(sources) - len(lines):
        lines.append(f"The JSON lists {counted(more, 'more source')}.")
    return lines


def _read_with(columns: tuple[tuple[str, str], ...]) -> str:
    return f", with {listed([f'{title} as {role}' for title, role in columns])}" if columns else ""


def about(result: Result, games: str = "") -> list[str]:
    """The variant, the games, any --where and their source. For a report, those of its main variant.

    `games` counts others than the result's own, such as a chart's.
    """
    named = abridged(result.origin.sources, _MOST_SOURCES_NAMED)
    main, *others = by_variant(result)
    number = max(map(games_behind, main))
    if others and not games:
        games = f"{number:,} of {counted_games(result, result.games)}"
    games = games or counted_games(result, number, fitted=not result.sections)
    where = " and ".join(main[0].settings.get("where", ()))
    return list(
        filter(None, [variant_name(main[0]), games, where and f"Where {where}", named and f"Source: {named}"])
    )
