"""What a study's view declares: how its tables are shown, its charts and its boards."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import pandas as pd

from whatwins.games.schema import CONTEST
from whatwins.render.boards import Gallery
from whatwins.result import Result
from whatwins.text import counted, elo_format, end_text, joined, percent, range_text

Spec = dict[str, Any]
Tables = Mapping[str, pd.DataFrame]

MISSED = "Missed"  # the value of a figure that the page sets apart, as in the demo

_STUDY_NAMES = {"calibration": "Ratings", "mates": "Quick wins", "pieces": "Piece values"}


@dataclass(frozen=True)
class Column:
    """A column of a table, an axis of a chart or a row of a tooltip.

    `format` is as for `format()`, or "chance".
    With `upper`, the cell is the interval from `name` to that column.
    `shown_as` gives other words for some values. With `links`, web addresses in a cell become links.
    A row stands out on the page where its cell reads as `flag`.
    `interval` names the two ends of its 95% interval, which charts plot and tables show beside it.

    On an axis, `reference` gets a dashed line, and `order` lists every place, the empty ones too.
    `colours` fixes the colours of its values, so that they hold from chart to chart.
    """

    name: str
    heading: str = ""
    format: str = ""
    upper: str | None = None
    shown_as: Mapping[str, str] | None = None
    unit: str = ""
    interval: tuple[str, str] | None = None
    links: bool = False
    reference: float | None = None
    order: Sequence[Any] | None = None
    colours: Mapping[str, str] | None = None
    flag: str | None = None

    @property
    def label(self) -> str:
        return self.heading or self.name.replace("_", " ").capitalize()

    @property
    def label_with_unit(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def parts(self) -> list["Column"]:
        """Itself, and then its interval as a column of its own."""
        if self.interval is None:
            return [self]
        lower, upper = self.interval
        return [self, Column(lower, "95% interval", self.format, upper)]

    def cells(self, table: pd.DataFrame) -> list[str]:
        written = end_cell if self.upper else cell_text
        texts = [written(value, self.format) for value in table[self.name].tolist()]
        if self.shown_as:
            texts = [self.shown_as.get(text, text) for text in texts]
        if self.upper:
            ends = [end_cell(value, self.format) for value in table[self.upper].tolist()]
            texts = [interval_text(text, end) for text, end in zip(texts, ends, strict=True)]
        return texts


def end_cell(value: Any, number_format: str) -> str:
    if number_format.startswith("+") and not is_missing(value):
        return end_text(value, number_format)
    return cell_text(value, number_format)


def interval_text(lower: str, upper: str) -> str:
    """Either end may be missing."""
    if lower and upper:
        return range_text(lower, upper)
    return f"{lower} or more" if lower else f"{upper} or less" if upper else ""


def elo_cells(elo: float, lower: float, upper: float) -> tuple[str, str]:
    """A value and its interval, rounded as an answer rounds them."""
    value, *ends = (cell_text(number, elo_format(lower, upper)) for number in (elo, lower, upper))
    return value, interval_text(*ends)


def estimate(
    name: str,
    heading: str = "",
    format: str = "",
    prefix: str = "",
    unit: str = "",
    reference: float | None = 0,
) -> Column:
    """A column whose 95% interval is in the columns `lower` and `upper`, after a `prefix` such as 'elo_'."""
    interval = f"{prefix}lower", f"{prefix}upper"
    return Column(name, heading, format, unit=unit, interval=interval, reference=reference)


@dataclass(frozen=True)
class TableView:
    """Columns that a table lacks, or that are empty, are left out; with none listed, all are shown.

    `--format table` prints the first `terminal_rows` rows, and they must fit 80 characters.
    With `in_terminal`, it prints them only where that is true of the result's tables.
    A table that only feeds a chart is not `on_page`. `prepare` changes a table for people, before
    anything else; CSV and JSON get it as it is.
    """

    title: str
    columns: tuple[Column, ...] = ()
    note: str = ""
    terminal_rows: int = 0
    on_page: bool = True
    prepare: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    in_terminal: Callable[[Tables], bool] | None = None


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of its file; `spec` is from `render.charting`, and has no title.

    `games` counts the games behind it, if those are not the study's: see `counted_games`.
    `choices` are the names of which a reader can pick one: see `charting.with_a_line_to_pick`.
    """

    name: str
    title: str
    spec: Spec
    note: str = ""
    games: str = ""
    choices: Sequence[str] = ()

    @property
    def caption(self) -> str:
        """The view's note, and what the spec says that it could not show."""
        return joined(self.note, *notes_of(self.spec))


def notes_of(spec: Spec) -> list[str]:
    return spec.get("usermeta", {}).get("notes", [])


@dataclass(frozen=True)
class ShownTable:
    """A table as text. `hidden_rows` did not fit. `whole` is the table as its CSV file has it."""

    name: str
    view: TableView
    columns: list[Column]
    numeric: list[bool]
    rows: list[list[str]]
    hidden_rows: int
    whole: pd.DataFrame
    file_stem: str

    @property
    def headings(self) -> list[str]:
        return [column.label_with_unit for column in self.columns]

    @property
    def flagged(self) -> set[int]:
        """The places of the rows that stand out."""
        flags = [(at, column.flag) for at, column in enumerate(self.columns) if column.flag]
        return {place for at, flag in flags for place, row in enumerate(self.rows) if row[at] == flag}


def _view_module(result: Result) -> ModuleType:
    is_contests = result.settings.get("variant") == CONTEST and result.study != "report"
    view = "ranking" if "ranking" in result.tables else "contests" if is_contests else result.study
    name = f"whatwins.render.views.{view}"
    return import_module(name if find_spec(name) else "whatwins.render.views.commands")


def table_view(result: Result, name: str) -> TableView:
    return _view_module(result).TABLES.get(name) or TableView(name.replace("_", " ").capitalize())


def charts_of(result: Result) -> Iterator[Chart]:
    if charts := getattr(_view_module(result), "charts", None):
        suffix = f" (simulated {noun(result)}s)" if result.origin.simulated else ""
        for chart in charts(result):
            yield replace(chart, title=chart.title + suffix)


def galleries_of(result: Result) -> dict[str, Gallery]:
    galleries = getattr(_view_module(result), "galleries", None)
    return {name: one for name, one in galleries(result) if one.boards} if galleries else {}


def shown_table(
    result: Result, name: str, most_rows: int | None = None, *, report: Result | None = None
) -> ShownTable:
    """`report` is the result that this one is a section of, if any."""
    table, view = result.tables[name], table_view(result, name)
    if view.prepare:
        table = view.prepare(table)
    head = table.iloc[:most_rows]
    declared = [part for column in view.columns or map(Column, table.columns) for part in column.parts]
    cells = [(column, column.cells(head)) for column in declared if column.name in table]
    columns = [column for column, texts in cells if any(texts)]
    numeric = [pd.api.types.is_numeric_dtype(head[column.name]) for column in columns]
    rows = [list(row) for row in zip(*(texts for _, texts in cells if any(texts)), strict=True)]
    stem = file_stem(name, result, report or result)
    return ShownTable(name, view, columns, numeric, rows, len(table) - len(head), result.tables[name], stem)


def is_missing(value: Any) -> bool:
    return math.isnan(value) if isinstance(value, float) else pd.isna(value) is True


def cell_text(value: Any, number_format: str = "") -> str:
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and number_format.endswith("d"):
        value = round(value)  # whole numbers turn to floats when one of a column is missing
    if number_format == "chance":
        return percent(value)
    if number_format:
        return format(value, number_format)
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{value:,.0f}" if abs(float(value)) >= 1000 else f"{value:.3g}"
    return str(value)


def noun(result: Result) -> str:
    variants = {part.settings.get("variant") for part in result.sections or [result]}
    return "contest" if variants == {CONTEST} else "game"


def counted_games(result: Result, number: int, *, fitted: bool = False, unit: str = "") -> str:
    """'2,189 games', or of another `unit`. Those `fitted` are 'decided games' if draws were dropped."""
    drops = (after.step for before, after in pairwise(result.funnel) if after.games < before.games)
    kinds = ["decided"] if fitted and "not drawn" in drops else []
    if result.origin.simulated:
        kinds.append("simulated")
    return counted(number, " ".join([*kinds, unit or noun(result)]))


def section_name(section: Result) -> str:
    """Tells a report's sections apart, in file names and links."""
    return "-".join(filter(None, (section.settings.get("variant"), section.study)))


def file_stem(name: str, part: Result, whole: Result) -> str:
    """For a chart or a table of a result or its section. A chart can be named after a user's term."""
    return re.sub(r"[^\w.@-]", "_", f"{part.study if part is whole else section_name(part)}-{name}")


def study_name(study: str) -> str:
    """A word or two, for a page's navigation."""
    return _STUDY_NAMES.get(study, study.capitalize())
