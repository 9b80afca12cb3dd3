"""From an address to what its page shows, as far as the work has come."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import jinja2

from whatwins.api.outputs import page_name
from whatwins.app.address import PAGES, Address, Exploring, Practising
from whatwins.app.boards import engine_cells, explorer_values, practice_values
from whatwins.app.forms import Form, form_of, time_zones, variant_of
from whatwins.app.jobs import Job, own_fault
from whatwins.app.workshop import Opened, Studied, Workshop
from whatwins.engine.finding import NoEngine, Program
from whatwins.engine.searching import Engine
from whatwins.errors import DataError, NoAnswerError, WhatwinsError, sentence_of
from whatwins.games.schema import CONTEST
from whatwins.render import page as saved_page
from whatwins.render.practice import MOST_CHAPTERS, as_pgn, chapters_of
from whatwins.render.view import study_name
from whatwins.sources.resolve import ACCOUNT_SITES
from whatwins.studies.catalogue import STUDIES
from whatwins.studies.explorer.study import Explorer, engine_values
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.player.moves.trying import try_move
from whatwins.studies.player.settings import PlayerSettings
from whatwins.text import counted
from whatwins.workers import cores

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

# One question at a time, so that quick moves on a board do not start ever more engines.
_engine_turn = threading.Lock()


@dataclass
class Shown:
    """`content` names the template for `values`. `job` is unfinished, and was at `version` before they were
    read. `command` makes the file that Save gives."""

    address: Address
    title: str
    doing: str = "Reading the games"
    opening: Job | None = None
    job: Job | None = None
    version: int = 0
    error: str = ""
    content: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    command: str = ""

    @property
    def opened(self) -> Opened | None:
        return self.opening.outcome if self.opening else None

    @property
    def is_download(self) -> bool:
        return self.address.source.partition(":")[0] in ACCOUNT_SITES

    @property
    def form(self) -> Form | None:
        return form_of(self.address, self.opened.games) if self.opened and self.address.page else None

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

    def outcome_of(self, job: Job, deadline: float) -> Any:
        job.wait(deadline - time.monotonic())
        self.version, self.job = job.version, None if job.state == "done" else job
        return job.outcome


def shown_at(workshop: Workshop, address: Address) -> Shown:
    shown, deadline = Shown(address, workshop.title(address.source)), time.monotonic() + _PATIENCE
    try:
        opening = workshop.opening(address)
        if shown.is_download:
            shown.doing = f"Fetching the games of {shown.title}"
        if shown.outcome_of(opening, deadline - _PATIENCE + _PATIENCE_FOR_GAMES):
            shown.opening, shown.job, shown.doing = opening, None, "Studying the games"
            if not address.page:
                shown.address = next(iter(shown.tabs.values()))
            show = {"explore": _show_explorer, "practise": _show_practice}.get(
                shown.address.page, _show_study
            )
            show(workshop, opening, shown, deadline)
    except (WhatwinsError, OSError) as error:
        shown.error = sentence_of(error)
    except Exception:
        shown.error = own_fault()
    return shown


def as_html(shown: Shown) -> str:
    frame = {"shown": shown, "address": shown.address, "job": shown.job, "token": shown.address.token}
    return templates.get_template("games.html").render(frame | shown.values)


def _show_study(workshop: Workshop, opening: Job, shown: Shown, deadline: float) -> None:
    if study := shown.outcome_of(workshop.study(opening, shown.address), deadline):
        shown.command = workshop.command(opening.outcome, study)
        shown.content, shown.values = "result.html", saved_page.page_values(study.result)
        shown.doing = "Going through the moves. This page will fill in."


def _show_explorer(workshop: Workshop, opening: Job, shown: Shown, deadline: float) -> None:
    options = shown.address.options()
    job = workshop.explorer(opening, shown.address)
    if explorer := shown.outcome_of(job, deadline):
        explored = explorer.at(options.get("line", ""), options.get("start"))
        as_black = Exploring.from_options(options).flipped != (options.get("colour", "").lower() == "black")
        engine = workshop.engine_for(explorer.variant)
        shown.job, shown.content = None, "explore.html"
        shown.values = explorer_values(explored, explorer.variant, as_black, engine)
        follows_one = opening.outcome.games.has_owner or len(options.get("player", ())) == 1
        shown.values |= {"mixes_colours": follows_one and "colour" not in options, "explorer_job": job.number}


def _show_practice(workshop: Workshop, opening: Job, shown: Shown, deadline: float) -> None:
    asked = Practising.from_options(shown.address.options())
    study = shown.outcome_of(workshop.study(opening, shown.address.on_page("player")), deadline)
    shown.doing = "Looking for your positions. That takes up to a minute, once."
    if not study or study.is_early:
        return
    variant = study.result.settings["variant"]
    program = _required(workshop.engine_for(variant))
    if not (chapters := chapters_of(study.result)[:MOST_CHAPTERS]):
        raise NoAnswerError(
            "There is nothing to practise: the engine found no repeated mistake, and no move on which a "
            "recent game turned."
        )
    number, tried = min(asked.position, len(chapters)), None
    if asked.move:
        with _engine_turn, closing(Engine(program, cores())) as engine:
            nodes = PlayerSettings(nodes=workshop.nodes).nodes_in(variant)
            tried = try_move(chapters[number - 1].row, asked.move, engine, nodes)
    shown.job, shown.content = None, "practise.html"
    shown.command = workshop.command(opening.outcome, study, practice=PRACTICE_FILE)
    shown.values = practice_values(chapters, number, variant, tried, asked.answer)


def _required(engine: Program | NoEngine) -> Program:
    if isinstance(engine, NoEngine):
        raise DataError(f"Practice needs an engine to find the better moves. {engine.reason}")
    return engine


def engine_column(workshop: Workshop, explorer: Explorer, line: str, start: str | None) -> dict[str, str]:
    """The engine's value of each move, by UCI."""
    explored = explorer.at(line, start)
    program = _required(workshop.engine_for(explorer.variant))
    with _engine_turn, closing(Engine(program, cores())) as engine:
        return engine_cells(engine_values(explored, engine, workshop.nodes or OpeningSettings.nodes))


def saved_file(workshop: Workshop, address: Address) -> tuple[str, bytes]:
    """The name and contents of what the page's command would write."""
    _ready(opening := workshop.opening(address))
    is_practice = address.page == "practise"
    study: Studied = _ready(workshop.study(opening, address.on_page("player") if is_practice else address))
    result = study.result
    if is_practice and study.is_early:
        raise DataError(_NOT_READY)
    if is_practice:
        player = result.tables["overview"]["player"].iloc[0]
        return PRACTICE_FILE, as_pgn(chapters_of(result)[:MOST_CHAPTERS], player, result.settings["variant"])
    result = replace(
        result, settings={**result.settings, "command": workshop.command(opening.outcome, study)}
    )
    return page_name(study.command), saved_page.as_page(result).encode(errors="replace")


def _ready(job: Job) -> Any:
    job.wait(_PATIENCE)
    if job.outcome is None:
        raise DataError(job.error or _NOT_READY)
    return job.outcome
