"""Where each answer, chart, gallery and table of a result stands on its page. None stands there twice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from whatwins.render import outline, view
from whatwins.render.boards import Gallery
from whatwins.render.figures import frame_of
from whatwins.render.view import Chart, ShownTable, Spec, cell_text
from whatwins.result import Answer, Result, json_rows
from whatwins.studies.openings.tree_tables import DEPTH_LIMIT, GAME_OVER, RARE_MOVES

MOST_ROWS = 200
MOST_POSITIONS = 3_000

_CHARTS_OF_A_BARE_SECTION = 2
_TALL = 400  # pixels
_WORTH_A_PICTURE = 0.25  # in a report, less important answers have their charts folded
_TREE_COLUMNS = (
    *("line", "move", "san", "fen", "opening", "transposes_to", "games", "move_games", "player_moves"),
    *("move_draws", "best", "ends"),
)


@dataclass(frozen=True)
class ShownChart:
    """Saved from the page, it is named `file_stem` and has its `frame` about it."""

    chart: Chart
    file_stem: str
    frame: Spec


@dataclass(frozen=True)
class AnswerBlock:
    """An answer with its evidence. One that was chosen to open a report links to its study's `section`.

    A leading answer has room for one board. Its gallery is in a block further down, which `continues` it.
    """

    id: str
    answer: Answer
    charts: list[ShownChart]
    tables: list[ShownTable] = field(default_factory=list)
    section: "Section | None" = None
    gallery: Gallery | None = None
    continues: bool = False


@dataclass
class Section:
    """One study. `charts`, `tables` and `galleries` are those that no answer shows.

    Its `leads` open the page, and the `unanswered` are folded into one line. If that leaves nothing
    under its heading, it has `open_charts`.
    """

    id: str
    name: str
    study: Result
    warnings: list[str]
    charts: dict[str, ShownChart]
    tables: dict[str, ShownTable]
    galleries: dict[str, Gallery]
    blocks: list[AnswerBlock] = field(default_factory=list)
    leads: list[AnswerBlock] = field(default_factory=list)
    unanswered: list[AnswerBlock] = field(default_factory=list)
    open_charts: list[ShownChart] = field(default_factory=list)

    @property
    def is_bare(self) -> bool:
        """Whether all that it has is folded, or stands at the top of the page."""
        return not (self.blocks or self.galleries or self.open_charts or self.has_tree)

    @property
    def has_tree(self) -> bool:
        return len(self.study.tables.get("tree", ())) > 1

    @property
    def tree(self) -> list[dict[str, Any]] | None:
        if not self.has_tree:
            return None
        tree = self.study.tables["tree"]
        commonest = tree.nlargest(MOST_POSITIONS, "games").sort_index()
        values = commonest[["elo", "elo_lower", "elo_upper", "minimax_elo"]].to_numpy().tolist()
        nodes = json_rows(commonest.filter(_TREE_COLUMNS))
        nodes = [node | _written(*numbers) for node, numbers in zip(nodes, values, strict=True)]
        if "engine_elo" in tree:
            named = {
                line: word
                for table, word in (("misplayed", "misplayed"), ("unsound", "unsound"), ("traps", "a trap"))
                for line in self.study.tables[table]["line"]
            }
            for node, elo in zip(nodes, commonest["engine_elo"], strict=True):
                node |= {"engine": cell_text(elo, "+z,.0f"), "named": named.get(node["line"])}
        return nodes

    @property
    def tree_endings(self) -> dict[str, str]:
        """What the tree says where a line stops, by the column `ends`. With none, the page has cut it."""
        settings = self.study.settings
        enough = view.counted_games(self.study, settings["min_games"], fitted=True)
        return {
            GAME_OVER: "The game is over.",
            DEPTH_LIMIT: "The tree stops at this depth. `whatwins openings --depth N` goes further.",
            RARE_MOVES: f"No move from here has {enough}.",
            "": "The moves from here are too rare for this page. `whatwins openings --table tree` has them.",
        }

    @property
    def settings(self) -> str:
        return "; ".join(
            f"{name.replace('_', ' ')}: {text}"
            for name, value in self.study.settings.items()
            if name not in ("variant", "command") and (text := _setting_text(value))
        )


@dataclass(frozen=True)
class Page:
    """`own` holds a report's own charts and tables. `minor` has each lesser variant's line and studies."""

    warnings: list[str]
    leads: list[AnswerBlock]
    own: Section | None
    sections: list[Section]
    minor: list[tuple[str, list[Section]]]


def _setting_text(value: Any, separator: str = ", ") -> str:
    """Empty for one that is not set."""
    match value:
        case None:
            return ""
        case Mapping():
            return _setting_text(list(value.items()), separator)
        case list() | tuple():
            return separator.join(filter(None, (_setting_text(part, " = ") for part in value)))
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case bool():
            return cell_text(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _written(elo: float, lower: float, upper: float, minimax: float) -> dict[str, str]:
    value, interval = view.elo_cells(elo, lower, upper)
    return {"elo": value, "interval": interval, "minimax": cell_text(minimax, "+z,.0f")}


def lay_out(result: Result) -> Page:
    warnings = outline.general_warnings(result)
    main, *others = (_sections(group, result, warnings) for group in outline.by_variant(result))
    own = _section(result, result, warnings) if result.sections else None
    sections = {id(section.study): section for section in filter(None, [own, *main])}
    leads = []
    for lead in outline.leads(result):
        section = sections[id(lead.study)]
        block = _block(section, lead.answer, lead.answer.charts[:1], ())
        if not outline.is_pinned(lead, result):
            block = replace(block, section=section)
        leads.append(block)
        section.leads.append(block)
        if block.gallery:
            rest = _block(section, lead.answer, lead.answer.charts[1:], lead.answer.tables)
            section.blocks.append(
                replace(rest, id=f"{block.id}-boards", gallery=block.gallery, continues=True)
            )
    for section in [*sections.values(), *(section for group in others for section in group)]:
        leading = [block.answer for block in section.leads]
        for answer in section.study.answers:
            if answer not in leading:
                is_own = section.study is result or section.study.study == "player"
                unfolded = is_own or outline.importance(answer) >= _WORTH_A_PICTURE
                charts = answer.charts if unfolded else ()
                block = _block(section, answer, charts, answer.tables)
                is_folded = answer.is_empty and not block.gallery
                (section.unanswered if is_folded else section.blocks).append(block)
        if section.is_bare and section is not own and section.study.answers:
            short = [name for name, one in section.charts.items() if one.chart.spec["height"] < _TALL]
            section.open_charts = [section.charts.pop(name) for name in short[:_CHARTS_OF_A_BARE_SECTION]]
    minor = [(outline.variant_line([section.study for section in group]), group) for group in others]
    return Page(warnings, leads, own, main, minor)


def _sections(studies: list[Result], whole: Result, general: list[str]) -> list[Section]:
    """A warning that several studies give stands in the first of them."""
    sections: list[Section] = []
    for study in studies:
        said = [*general, *(text for one in sections for text in one.warnings)]
        sections.append(_section(study, whole, said))
    return sections


def _section(study: Result, whole: Result, said: list[str]) -> Section:
    charts = {
        chart.name: ShownChart(chart, view.file_stem(chart.name, study, whole), frame_of(chart, study, whole))
        for chart in view.charts_of(study)
    }
    tables = {
        name: view.shown_table(study, name, MOST_ROWS, report=whole)
        for name, rows in study.tables.items()
        if len(rows) and view.table_view(study, name).on_page
    }
    warnings = outline.loose_warnings(study, said)
    names = view.section_name(study), view.study_name(study.study)
    return Section(*names, study, warnings, charts, tables, view.galleries_of(study))


def _block(section: Section, answer: Answer, charts: tuple[str, ...], tables: tuple[str, ...]) -> AnswerBlock:
    """Takes the named charts and tables, and its gallery, out of the section's."""
    return AnswerBlock(
        f"{section.id}-{section.study.answers.index(answer) + 1}",
        answer,
        [section.charts.pop(name) for name in charts if name in section.charts],
        [section.tables.pop(name) for name in tables if name in section.tables],
        gallery=section.galleries.pop(answer.boards, None),
    )
