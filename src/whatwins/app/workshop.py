"""What each page needs done, as jobs: loading the games, running a study, or preparing the explorer."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import whatwins
from whatwins.api import demo
from whatwins.api.commands import command_line
from whatwins.api.loading import require_sources, selected
from whatwins.api.outputs import page_name
from whatwins.api.provenance import recorded
from whatwins.api.public import SourceName
from whatwins.api.studies import staged_report, studied
from whatwins.app import kept
from whatwins.app.address import SHARED, Address
from whatwins.app.jobs import Job, Jobs, Publish
from whatwins.app.opened import OpenGames
from whatwins.engine.finding import NoEngine, engine_for
from whatwins.engine.options import AUTO, NONE
from whatwins.engine.searching import Engine
from whatwins.errors import DataError, UsageError
from whatwins.games.database import Database
from whatwins.progress import sleep
from whatwins.result import Result, Staged, origin_of, with_origin
from whatwins.sources.resolve import ACCOUNT_SITES, account_on
from whatwins.studies.catalogue import STUDIES
from whatwins.studies.explorer.study import Explorer
from whatwins.studies.player import study as player
from whatwins.studies.player.settings import PlayerSettings
from whatwins.text import abridged
from whatwins.workers import cores

GIVEN, DEMO = "given", "demo"

_DEMO_FILE, _DEMO_SEED = "simulated.pgn", 0
_DEMO_PLAYERS = {"report": demo.DEMO_PLAYERS, "player": demo.DEMO_PLAYERS[:1]}
_MOST_OPEN_SOURCES, _MOST_RESULTS_OF_A_STUDY = 4, 6
_SECONDS_TO_SHOW_A_PAGE = 0.5  # for which the rest of its work leaves the cores free
_FOR_ANY_SOURCE = ("jobs", "memory", "cluster", "opening_names")


@dataclass(frozen=True)
class Opened:
    """`named` and `options` are the sources and flags that read these games at the terminal."""

    games: OpenGames
    named: Sequence[SourceName]
    options: Mapping[str, Any]
    truth: pd.DataFrame | None = None  # of the demo

    def command(self, name: str, flags: Mapping[str, Any]) -> str:
        """That gives a study's result."""
        if name == "demo":
            return command_line(whatwins.demo, [], {})
        command = command_line(getattr(whatwins, name), self.named, {**self.options, **flags})
        if self.truth is None:
            return command
        world = {"output": _DEMO_FILE, **demo.demo_world()}
        return f"{command_line(whatwins.simulate, [], world)} && {command}"


@dataclass(frozen=True)
class Studied:
    """`flags` are those of the `command` that gives this result or, if it `is_early`, the finished one."""

    result: Result
    command: str
    flags: Mapping[str, Any]
    is_early: bool = False


class Workshop:
    """`given` and `options` are from the command line. Only they can name a path or an engine."""

    def __init__(self, given: Sequence[SourceName], options: Mapping[str, Any]) -> None:
        require_sources(given)
        self.given = given
        self._engine = {name: options[name] for name in ("engine", "nodes") if options.get(name)}
        self._options = {name: value for name, value in options.items() if name not in ("engine", "nodes")}
        self.engine_for = cache(partial(engine_for, self._engine.get("engine", AUTO)))
        if "engine" in self._engine:
            self.engine_for("standard")  # One that does not run is told at the terminal.
        self._engine_turn = threading.Lock()
        self.jobs = Jobs()

    @property
    def nodes(self) -> int | None:
        return self._engine.get("nodes")

    @contextmanager
    def engine(self, variant: str) -> Iterator[Engine]:
        """For a question on a board. One at a time, so that quick moves do not start ever more processes."""
        if isinstance(program := self.engine_for(variant), NoEngine):
            raise DataError(program.reason)
        with self._engine_turn, closing(Engine(program, self._options.get("jobs") or cores())) as engine:
            yield engine

    def title(self, source: str) -> str:
        site, _, name = source.partition(":")
        if source == GIVEN:
            paths = [Path(one).name or fspath(one) for one in self.given if isinstance(one, str | PathLike)]
            return abridged(paths, 2) or "Your data frame"
        if site in ACCOUNT_SITES:
            return f"{name} on {ACCOUNT_SITES[site]}"
        copy = kept.copy_of(source)
        return "The demo's simulated games" if source == DEMO else copy.name if copy else "Your file"

    def loading(self, address: Address) -> Job:
        """Its outcome is `Opened`."""
        max_games = SHARED["max_games"].checked(address.value("max_games"))
        work = partial(self._open, address.source, max_games)
        key = ("open", address.source.lower(), max_games)
        return self.jobs.start(key, work, lane="open", most_kept=_MOST_OPEN_SOURCES, alone=False)

    def open_afresh(self, source: str) -> None:
        self.jobs.forget(lambda key, _: isinstance(key, tuple) and key[:2] == ("open", source.lower()))

    def flags(self, loading: Job, address: Address) -> dict[str, Any]:
        """Those of the study at this address."""
        taken = {one.keyword for one in getattr(whatwins, address.page).options} - {"max_games"}
        flags = {keyword: value for keyword, value in address.options().items() if keyword in taken}
        if loading.outcome.truth is not None and address.page in _DEMO_PLAYERS:
            flags.setdefault("player", _DEMO_PLAYERS[address.page])
        return flags | self._engine if "engine" in taken else flags

    def study(self, loading: Job, address: Address) -> Job:
        """Its outcome is `Studied`."""
        opened, name, flags = loading.outcome, address.page, self.flags(loading, address)
        key = (loading.number, name, *sorted(flags.items()))
        work = partial(_study, opened, name, flags)
        return self.jobs.start(key, work, lane=name, most_kept=_MOST_RESULTS_OF_A_STUDY)

    def explorer(self, loading: Job, address: Address) -> Job:
        """Its outcome is an `Explorer`. Only one is kept, since it may be large."""
        filters = address.on_page("explore").with_options(timezone=None, seed=None).options()
        key = (loading.number, "explore", *filters.items())
        return self.jobs.start(key, partial(_explorer, loading.outcome, filters), lane="explore", most_kept=1)

    def command(self, opened: Opened, name: str, flags: Mapping[str, Any], **output: str) -> str:
        """That writes a study's page, or the `output` that is named."""
        command = opened.command(name, {**flags, **output})
        return command if output or name == "demo" else f"{command} --output {page_name(name)}"

    def close(self) -> None:
        self.jobs.close()

    def _open(self, source: str, max_games: int | None, _publish: Publish) -> Opened:
        options = {name: value for name, value in self._options.items() if name in _FOR_ANY_SOURCE}
        limit = {"max_games": max_games} if max_games else {}
        site, _, name = source.partition(":")
        if source == GIVEN and self.given:
            options = self._options | limit
            return Opened(OpenGames(self.given, options), self.given, options)
        if source == DEMO:
            with TemporaryDirectory(prefix="whatwins-demo-") as folder:
                truth = demo.write_demo_games(Path(folder, _DEMO_FILE), _DEMO_SEED)
                games = OpenGames([Path(folder, _DEMO_FILE)], options)
            return Opened(games, [_DEMO_FILE], options, truth)
        if site == "file" or site in ACCOUNT_SITES:
            found = kept.file_source(source) if site == "file" else account_on(site, name)
            try:
                games = OpenGames([found], options | limit)
            except whatwins.WhatwinsError:
                if site == "file":
                    kept.forget(source)
                raise
            kept.remember(kept.Kept(source, max_games))
            return Opened(games, [found.name], options | limit)
        raise UsageError("There are no such games. Choose some on the start page.")


def _study(opened: Opened, name: str, flags: Mapping[str, Any], show_early: Publish) -> Studied:
    command = opened.command(name, flags)

    def show(result: Result) -> None:
        show_early(Studied(recorded(result, command, database.store), name, flags, is_early=True))
        sleep(_SECONDS_TO_SHOW_A_PAGE)

    with opened.games.database() as database:
        if opened.truth is not None and name == "report" and _is_whole_demo(flags):
            report = staged_report(database, {"player": demo.DEMO_PLAYERS}).finish()
            report = demo.with_truth(report, opened.truth, _DEMO_SEED)
            return Studied(recorded(report, opened.command("demo", {}), database.store), "demo", {})
        # An engine that was named works on the openings too, which have no stage without it.
        if name in ("openings", "report") and flags.get("engine", NONE) != NONE:
            without = _begin(database, name, {**flags, "engine": NONE})
            show(without.early if isinstance(without, Staged) else without)
        begun = _begin(database, name, flags)
        if isinstance(begun, Staged):
            if any(one.study == "player" for one in (begun.early, *begun.early.sections)):
                show(begun.early)
            begun = begun.finish()
        return Studied(recorded(begun, command, database.store), name, flags)


def _is_whole_demo(flags: Mapping[str, Any]) -> bool:
    """What was planted is the truth about all of its games, and need not be about some."""
    return flags["player"] == demo.DEMO_PLAYERS and set(flags) <= {"player", "timezone", "engine", "nodes"}


def _begin(database: Database, name: str, flags: Mapping[str, Any]) -> Result | Staged:
    if name == "report":
        return staged_report(database, flags)
    settings = STUDIES[name].from_options(flags)
    filters = {**flags, **settings.implied_filters}
    selection = selected(
        database, filters, contests=settings.takes_contests, needs_ratings=settings.needs_ratings
    )
    if not isinstance(settings, PlayerSettings):
        return studied(name, selection, settings)
    early, finish = player.in_stages(selection, settings)
    origin = origin_of(selection)
    return Staged(with_origin(early, origin), lambda: with_origin(finish(), origin))


def _explorer(opened: Opened, filters: Mapping[str, Any], _publish: Publish) -> Explorer:
    with opened.games.database() as database:
        return Explorer(selected(database, filters))
