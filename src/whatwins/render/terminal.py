"""A result as text: findings and tables for people, JSON or CSV for programs, or a document."""

import csv
import io
import json
import math
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from whatwins.errors import one_of
from whatwins.progress import console as error_console
from whatwins.render import latex, markdown, outline
from whatwins.render.account import account
from whatwins.render.document import Markup, as_document, with_sentences
from whatwins.render.view import ShownTable, is_missing, shown_table
from whatwins.result import Answer, Result, json_lines
from whatwins.text import counted, printable

WIDTH = 80
SCREEN_LINES = 24  # of a report
STUDY_LINES = 40  # of one study, whose tables are much of its answer
_FEWEST_ROWS = 3
_MOST_TABLES_NAMED = 4
# Text that starts like a formula gets a leading apostrophe. So does such text that already has
# apostrophes in front, so that a reader can always take exactly one off.
FORMULA_START = r"^('*[=+\-@\t\r])"

MARKUPS: dict[str, Markup] = {"markdown": markdown, "latex": latex}

_FORMULA = re.compile(FORMULA_START)
_ROWS_AT_ONCE = 20_000


def print_result(result: Result, output_format: str, table: str | None = None) -> None:
    """The result on standard output and its warnings on standard error."""
    in_full = with_sentences(result)
    name = one_of("table", table, in_full.tables) if table else next(iter(result.tables), None)
    is_summary = output_format == "table" and not table
    warnings = _summary_warnings(result) if is_summary else outline.all_warnings(result)
    console = _console()
    if is_summary and console.is_terminal and error_console.is_terminal:
        # On one screen, once is enough for a warning that will stand beside its answer.
        beside = " ".join(answer.warning for answer in _answers(result))
        warnings = [warning for warning in warnings if warning not in beside]
    for warning in warnings:
        error_console.print(printable(f"Warning: {warning}"), soft_wrap=True)
    if output_format == "json":
        sys.stdout.writelines(json_pieces(result))
    elif output_format == "csv":
        sys.stdout.write(as_csv(in_full.tables[name]) if name else "")
    elif output_format in MARKUPS:
        sys.stdout.write(as_document(result, MARKUPS[output_format], name if table else None))
    elif table and name:
        console.print(_table(shown_table(in_full, name)))
    else:
        console.print(Group(*_summary(console, result)))


def as_text(result: Result) -> str:
    text = io.StringIO()
    console = Console(file=text, width=WIDTH, force_jupyter=False)
    console.print(Group(*_summary(console, result), *_sentences(console, "!", outline.all_warnings(result))))
    return text.getvalue().rstrip()


def _summary_warnings(result: Result) -> list[str]:
    """A report prints the warnings about its games, and about the studies whose answers it prints."""
    if not result.sections:
        return result.warnings
    general = outline.general_warnings(result)
    loose = [text for study, _ in outline.leads(result) for text in outline.loose_warnings(study, general)]
    return list(dict.fromkeys([*general, *loose]))


def _console() -> Console:
    console = Console()
    return console if console.is_terminal and console.width < WIDTH else Console(width=WIDTH)


def _answers(result: Result) -> list[Answer]:
    return [answer for _, answer in outline.leads(result)] or result.answers


def _summary(console: Console, result: Result) -> list[RenderableType]:
    """The answers, and as much of the rest as fits one screen. A result without answers is printed whole."""

    def height(parts: list[RenderableType]) -> int:
        return len(console.render_lines(Group(*parts), pad=False))

    title = Text(printable(result.title), style="bold")
    tables = {name: outline.main_rows(result, name) for name, rows in result.tables.items() if len(rows)}
    answers = _answers(result)
    if not answers:
        studies = outline.by_variant(result)[0] if result.sections else []
        findings = [*result.findings, *(study.findings[0] for study in studies if study.findings)]
        parts: list[RenderableType] = [title, *_sentences(console, "*", findings)]
        for name, rows in tables.items():
            if rows:
                parts += ["", _table(shown_table(result, name, rows))]
        return [*parts, *_closing(console, result, [])]

    head = [title, _wrapped(console, " | ".join(outline.about(result)), style="dim")]
    most = SCREEN_LINES if result.sections else STUDY_LINES
    room = most - height([*head, *_closing(console, result, list(tables))])
    # A report's last answers give way if they say nothing, and would push the first off the screen.
    # A player's own first screen stays whole.
    is_mixed = result.sections and not all(answer.pinned for answer in answers)
    while is_mixed and len(answers) > outline.LEADING_ANSWERS and answers[-1].sureness == "unsure":
        headlines: list[RenderableType] = [line for one in answers for line in _answer(console, one, False)]
        if height(headlines) + len(answers) <= room:
            break
        answers = answers[:-1]
    # Where room is short the least important answers lose their details, but never a warning.
    is_ordered = any(answer.pinned for answer in answers)
    ranked = answers if is_ordered else sorted(answers, key=lambda answer: -answer.weight)
    for detailed in range(len(answers), -1, -1):
        body: list[RenderableType] = []
        for answer in answers:
            body += ["", *_answer(console, answer, answer in ranked[:detailed])]
        if height(body) <= room:
            break
    if not result.sections:
        for answer in result.answers:
            line: list[RenderableType] = ["", *_answer(console, answer, False)]
            if answer not in answers and not answer.is_empty and height([*body, *line]) <= room:
                body += line
    for name, rows in list(tables.items()):
        rows = min(rows, len(result.tables[name]))
        while rows:
            table: list[RenderableType] = ["", _table(shown_table(result, name, rows))]
            excess = height([*body, *table]) - room
            if excess <= 0:
                body += table
                del tables[name]
                break
            rows = rows - excess if rows - excess >= _FEWEST_ROWS else 0
    return [*head, *body, *_closing(console, result, list(tables))]


def _answer(console: Console, answer: Answer, detailed: bool) -> list[Text]:
    parts = [_wrapped(console, outline.headline(answer), style="bold")]
    lines = outline.figure_lines(answer)
    if detailed:
        lines.append(answer.detail)
    elif answer.pinned and answer.brief:
        lines = [answer.brief]
    parts += [_wrapped(console, line, "  ") for line in lines if line]
    if answer.warning:
        parts.append(_wrapped(console, answer.warning, "  ! ", style="yellow"))
    return parts


def _closing(console: Console, result: Result, unprinted: list[str]) -> list[RenderableType]:
    """What was dropped, and where the rest is."""
    lines = list(filter(None, [outline.note(result)]))
    if unanswered := [one for one in result.answers if one.is_empty and one not in _answers(result)]:
        lines.append(f"These games have no answer to {counted(len(unanswered), 'more question')}.")
    if not result.sections and result.funnel:
        lines.append(account(result))
    if minor := outline.by_variant(result)[1:]:
        names = ", ".join(
            f"{outline.variant_name(studies[0]) or 'contests'} ({max(map(outline.games_behind, studies)):,})"
            for studies in minor
        )
        lines.append(f"Also studied: {names}.")
    if result.sections:
        more = ["findings"]
        if warnings := len(outline.all_warnings(result)):
            more.append(f"warnings ({warnings})")
        if result.skipped:
            more.append(f"skipped ({len(result.skipped)})")
        lines.append(f"In full: the page (-o FILE.html), or --table {', '.join(more)}.")
    elif result.answers:
        names = ", ".join(["findings", *unprinted[:_MOST_TABLES_NAMED]])
        lines.append(f"In full: --table {names}{', ...' if unprinted[_MOST_TABLES_NAMED:] else '.'}")
    return ["", *(_wrapped(console, line, style="dim") for line in lines)] if lines else []


def _sentences(console: Console, bullet: str, sentences: list[str]) -> list[Text]:
    return [_wrapped(console, sentence, f"{bullet} ") for sentence in sentences]


def _wrapped(console: Console, text: str, opening: str = "", style: str = "") -> Text:
    indent = " " * len(opening)
    lines = textwrap.fill(
        text, console.width, initial_indent=opening, subsequent_indent=indent, break_on_hyphens=False
    )
    return Text(printable(lines), style=style)


def _table(shown: ShownTable) -> Group:
    parts: list[RenderableType] = [
        Text(printable(shown.view.title), style="bold"),
        text_table(shown.headings, shown.numeric, shown.rows),
    ]
    if shown.hidden_rows:
        parts.append(Text(f"... and {shown.hidden_rows:,} more rows; --table {shown.name} prints them all."))
    return Group(*parts)


def text_table(headings: list[str], numeric: list[bool], rows: list[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading, right in zip(headings, numeric, strict=True):
        table.add_column(Text(printable(heading)), justify="right" if right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def as_csv(table: pd.DataFrame) -> str:
    """Such that a spreadsheet will run none of it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, table.columns))
    # A page holds dozens of small tables, on which pandas' own writer takes twice as long.
    for first in range(0, len(table), _ROWS_AT_ONCE):
        rows = table[first : first + _ROWS_AT_ONCE].to_numpy(object).tolist()
        writer.writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else value
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return value if isinstance(value, int) or not is_missing(value) else ""


def json_pieces(result: Result) -> Iterator[str]:
    """`Result.to_dict` as text, a piece at a time: as Python objects, a million rows would take gigabytes."""
    fields = replace(result, tables={}, sections=[], skipped=[]).to_dict()
    del fields["tables"]
    yield json.dumps(fields, indent=2).removesuffix("\n}") + ',\n  "tables": {'
    for number, (name, table) in enumerate(result.tables.items()):
        yield f"{',' if number else ''}\n    {json.dumps(name)}: ["
        yield from _json_rows(table)
        yield "\n    ]"
    yield "\n  }"
    if result.sections or result.skipped:
        yield ',\n  "sections": ['
        for number, section in enumerate(result.sections):
            yield ",\n" if number else "\n"
            yield from json_pieces(section)
        yield f'],\n  "skipped": {json.dumps(result.skipped)}'
    yield "\n}\n"


def _json_rows(table: pd.DataFrame) -> Iterator[str]:
    for first in range(0, len(table), _ROWS_AT_ONCE):
        lines = json_lines(table.iloc[first : first + _ROWS_AT_ONCE])
        yield ("," if first else "") + ",".join(f"\n      {line}" for line in lines)
