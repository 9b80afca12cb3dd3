"""From an address to what its page shows, as far as the work has come."""

from dataclasses import dataclass, field
from typing import Any

import jinja2

from whatwins.api.outputs import page_name
from whatwins.app.address import PAGES, Address, Exploring, Practising
from whatwins.app.boards import engine_cells, explorer_values, practice_values
from whatwins.app.forms import Form, form_of, variant_of
from whatwins.app.jobs import Job, Status, own_fault
from whatwins.app.workshop import Opened, Studied, Workshop
from whatwins.engine.finding import NoEngine
from whatwins.errors import DataError, NoAnswerError, WhatwinsError, sentence_of
from whatwins.games.schema import CONTEST
from whatwins.render import page as saved_page
from whatwins.render.outline import by_variant
from whatwins.render.practice import MOST_CHAPTERS, WHY_NO_CHAPTERS, chapters_of, practice_file
from whatwins.render.view import study_name
from whatwins.rules.variants import START_FENS
from whatwins.sources.resolve import ACCOUNT_SITES
from whatwins.studies.catalogue import STUDIES
from whatwins.studies.explorer.study import Explored, Explorer, engine_values
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.player.moves.trying import try_move
from whatwins.studies.player.settings import PlayerSettings, time_zones
from whatwins.text import counted

PRACTICE_FILE = "whatwins-practice.pgn"

_NOT_READY = "This page is not ready. Load it again first."
_PATIENCE = 3  # seconds that a request waits for its page, before it shows the progress instead
_PATIENCE_FOR_GAMES = 1  # A download is seldom over so soon.

templates = saved_page.templates.overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("whatwins.app", "assets"), jinja2.PackageLoader("whatwins.render", "assets")]
    )
)
templates.globals = templates.globals | {
    "ACCOUNT_SITES": ACCOUNT_SITES,
    "SCRIPTS": saved_page.SCRIPTS,
    **{function.__name__: function for function in (counted, study_name, time_zones)},
}


@dataclass
class Shown:
    """`content` names the template for `values`. `job` is unfinished, and `status` is where it stood when
    they were read. `command` makes the file that Save gives."""

    address: Address
    title: str
    doing: str = "Reading the games"
    loading: Job | None = None
    job: Job | None = None
    status: Status = field(default_factory=Status)
    error: str = ""
    content: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    command: str = ""
    saves: Address | None = None  # the page that Save gives, if not this one
    variant: str = ""  # that of the content

    @property
    def opened(self) -> Opened | None:
        return self.loading.outcome if self.loading else None

    @property
    def is_download(self) -> bool:
        return self.address.source.partition(":")[0] in ACCOUNT_SITES

    @property
    def form(self) -> Form | None:
        if not self.opened or not self.address.page:
            return None
        games = self.opened.games
        return form_of(self.address, games, self.variant or variant_of(self.address, games))

    @property
    def tabs(self) -> dict[str, Address]:
        if not self.opened:
            return {}
        pages = list(PAGES)
        if variant_of(self.address, self.opened.games) == CONTEST:
            pages = [
                page
                for page in pages
                if page == "report" or (page in STUDIES and STUDIES[page].takes_contests)
            ]
        if not self.opened.games.has_owner or "player" not in pages:
            pages.sort(key=lambda page: (page != "summary", page in ("player", "practise")))
        return {study_name(page): self.address.on_page(page) for page in pages}

    def outcome_of(self, job: Job, patience: float = _PATIENCE) -> Any:
        self.status = job.wait(patience)
        self.job = None if self.status.state == "done" else job
        return self.status.outcome


def shown_at(workshop: Workshop, address: Address) -> Shown:
    shown = Shown(address, workshop.title(address.source))
    try:
        loading = workshop.loading(address)
        if shown.is_download:
            shown.doing = f"Fetching the games of {shown.title}"
        if shown.outcome_of(loading, _PATIENCE_FOR_GAMES):
            shown.loading, shown.doing = loading, "Studying the games"
            if not address.page:
                shown.address = next(iter(shown.tabs.values()))
            show = {"explore": _show_explorer, "practise": _show_practice}.get(
                shown.address.page, _show_study
            )
            show(workshop, loading, shown)
    except (WhatwinsError, OSError) as error:
        shown.error = sentence_of(error)
    except Exception:
        shown.error = own_fault()
    if shown.opened and shown.job and shown.status.state == "failed" and not shown.content:
        workshop.jobs.forget(lambda _, job: job is shown.job)  # so that a reload tries again
    return shown


def as_html(shown: Shown) -> str:
    frame = {"shown": shown, "address": shown.address, "job": shown.job, "token": shown.address.token}
    return templates.get_template("games.html").render(frame | shown.values)


def _show_study(workshop: Workshop, loading: Job, shown: Shown) -> None:
    if study := shown.outcome_of(workshop.study(loading, shown.address)):
        shown.command = workshop.command(loading.outcome, study.command, study.flags)
        shown.variant = by_variant(study.result)[0][0].settings["variant"]
        shown.content, shown.values = "result.html", saved_page.page_values(study.result)
        shown.doing = "Going through the moves. This page will fill in."


def _show_explorer(workshop: Workshop, loading: Job, shown: Shown) -> None:
    options = shown.address.options()
    job = workshop.explorer(loading, shown.address)
    if explorer := shown.outcome_of(job):
        explored = explorer.at(options.get("line", ""), options.get("start"))
        as_black = Exploring.from_options(options).flipped != (options.get("colour", "").lower() == "black")
        engine = workshop.engine_for(explorer.variant)
        shown.content, shown.variant = "explore.html", explorer.variant
        shown.values = explorer_values(explored, explorer.variant, as_black, engine)
        follows_one = loading.outcome.games.has_owner or len(options.get("player", ())) == 1
        shown.values |= {"mixes_colours": follows_one and "colour" not in options, "explorer_job": job.number}
        if line_study := _study_of_the_line(shown.address, explored, explorer.variant):
            shown.command = workshop.command(loading.outcome, "openings", workshop.flags(loading, line_study))
            shown.saves = line_study


def _study_of_the_line(address: Address, explored: Explored, variant: str) -> Address | None:
    """The page of `openings` from the explorer's position, if enough games go on from it."""
    if (explored.moves["games"] - explored.moves["draws"]).sum() < OpeningSettings.min_games:
        return None
    start = (explored.start or START_FENS[variant]) if len(explored.starts) else None
    return address.on_page("openings").with_options(line=explored.line.numbered_san, start=start)


def _show_practice(workshop: Workshop, loading: Job, shown: Shown) -> None:
    asked = Practising.from_options(shown.address.options())
    study = shown.outcome_of(workshop.study(loading, shown.address.on_page("player")))
    shown.doing = "Looking for your positions. That takes up to a minute, once."
    if not study or study.is_early:
        return
    variant = study.result.settings["variant"]
    if isinstance(missing := workshop.engine_for(variant), NoEngine):
        raise DataError(f"Practice needs an engine to find the better moves. {missing.reason}")
    if not (chapters := chapters_of(study.result)[:MOST_CHAPTERS]):
        raise NoAnswerError(f"There is nothing to practise: {WHY_NO_CHAPTERS}")
    number, tried = min(asked.position, len(chapters)), None
    row = chapters[number - 1].row
    if asked.move or asked.answer:
        with workshop.engine(variant) as engine:
            nodes = PlayerSettings(nodes=workshop.nodes).nodes_in(variant)
            tried = try_move(row, asked.move or row["better"], engine, nodes)
    shown.content, shown.variant = "practise.html", variant
    shown.command = workshop.command(loading.outcome, study.command, study.flags, practice=PRACTICE_FILE)
    shown.values = practice_values(chapters, number, variant, tried, asked.answer)


def engine_column(workshop: Workshop, explorer: Explorer, line: str, start: str | None) -> dict[str, str]:
    """The engine's value of each move, by UCI."""
    explored = explorer.at(line, start)
    with workshop.engine(explorer.variant) as engine:
        return engine_cells(engine_values(explored, engine, workshop.nodes or OpeningSettings.nodes))


def saved_file(workshop: Workshop, address: Address) -> tuple[str, bytes]:
    """The name and contents of what the page's command would write."""
    _ready(loading := workshop.loading(address))
    is_practice = address.page == "practise"
    study: Studied = _ready(workshop.study(loading, address.on_page("player") if is_practice else address))
    result = study.result
    if is_practice and study.is_early:
        raise DataError(_NOT_READY)
    if is_practice:
        return PRACTICE_FILE, practice_file(result, chapters_of(result), result.settings["variant"])
    return page_name(study.command), saved_page.as_page(result).encode(errors="replace")


def _ready(job: Job) -> Any:
    status = job.wait(None)
    if status.outcome is None:
        raise DataError(status.error or _NOT_READY)
    return status.outcome
