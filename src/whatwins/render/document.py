"""A result as a document for a paper: its answers, main tables and methods, in the markup of any language."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import pandas as pd

from whatwins.errors import one_of
from whatwins.render import outline
from whatwins.render.view import shown_table, study_name, table_view
from whatwins.result import Answer, Result
from whatwins.text import counted, joined
from whatwins.version import __version__

MOST_ROWS = 50  # of a table among the answers


class TextTable(NamedTuple):
    """`numeric` marks the columns that are set to the right."""

    headings: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""


class Markup(Protocol):
    """A module that writes each kind of block. Every text that it is given is plain, and stays so."""

    def heading(self, text: str, level: int) -> str: ...

    def paragraph(self, text: str, opening: str = "") -> str:
        """The `opening` is bold."""

    def items(self, texts: Sequence[str]) -> str: ...

    def code(self, text: str) -> str: ...

    def table(self, shown: TextTable) -> str: ...

    def whole(self, blocks: Sequence[str]) -> str: ...

    def table_alone(self, shown: TextTable) -> str:
        """To go into another document."""


def as_document(result: Result, markup: Markup, table: str | None = None) -> str:
    if table is None:
        return markup.whole(list(filter(None, _blocks(result, markup))))
    result = with_sentences(result)
    return markup.table_alone(_text_table(result, one_of("table", table, result.tables)))


def with_sentences(result: Result) -> Result:
    """So that `--table` can print in full what the summary leaves out."""
    warnings = outline.all_warnings(result)
    sentences = {"findings": {"finding": result.findings}, "warnings": {"warning": warnings}}
    if result.sections:
        sentences["skipped"] = {"reason": result.skipped}
    added = {name: pd.DataFrame(rows) for name, rows in sentences.items() if name not in result.tables}
    return replace(result, tables={**result.tables, **added})


def _blocks(result: Result, markup: Markup) -> Iterator[str]:
    yield markup.heading(result.title, 1)
    if result.answers or result.sections:
        yield markup.paragraph(" · ".join(outline.about(result)))
    yield from _answers_and_tables(result, markup, is_section=False)
    has_variants = len(outline.by_variant(result)) > 1
    for section in result.sections:
        variant = f" ({outline.variant_name(section) or 'contests'})" if has_variants else ""
        yield markup.heading(study_name(section.study) + variant, 2)
        yield from _answers_and_tables(section, markup, is_section=True)
        yield markup.paragraph(section.methods, "Methods.") if section.methods else ""
    if result.skipped:
        yield from (markup.heading("Not run", 2), markup.items(result.skipped))
    if result.methods:
        yield from (markup.heading("Methods", 2), markup.paragraph(result.methods))
    if cited := {work for part in (result, *result.sections) for work in part.references}:
        yield from (markup.heading("References", 2), markup.items(sorted(cited, key=str.lower)))
    if result.provenance.command:
        yield markup.heading("Provenance", 2)
        yield markup.paragraph(f"Made by whatwins {__version__} with this command:")
        yield markup.code(result.provenance.command)
        yield markup.items(sources) if (sources := outline.checksums(result)) else ""


def _answers_and_tables(result: Result, markup: Markup, *, is_section: bool) -> Iterator[str]:
    for warning in outline.loose_warnings(result, []):
        yield markup.paragraph(warning, "Warning:")
    for answer in result.answers:
        yield from _answer(answer, markup)
    if result.findings and not result.answers:
        yield markup.items(result.findings)
    filled = [name for name, rows in result.tables.items() if len(rows) and table_view(result, name).on_page]
    for name in [name for name in filled if outline.main_rows(result, name)] or filled[:1]:
        yield markup.table(_text_table(result, name, MOST_ROWS, is_section=is_section))


def _answer(answer: Answer, markup: Markup) -> Iterator[str]:
    yield markup.paragraph(answer.detail, f"{outline.headline(answer).removesuffix('.')}.")
    if answer.figures:
        yield markup.items(outline.figure_lines(answer))
    if answer.warning:
        yield markup.paragraph(answer.warning, "Warning:")


def _text_table(
    result: Result, name: str, most_rows: int | None = None, *, is_section: bool = False
) -> TextTable:
    shown, rest = shown_table(result, name, most_rows), ""
    if shown.hidden_rows:
        command = f"whatwins {result.study} --table {name}" if is_section else f"--table {name}"
        rest = f"Not shown: {counted(shown.hidden_rows, 'more row')}. `{command}` gives them all."
    return TextTable(
        shown.headings, shown.numeric, shown.rows, shown.view.title, joined(rest, shown.view.note)
    )
