"""The public function of each study, and `report`, which runs them all."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import (
    PageOptions,
    check_page_path,
    check_practice,
    check_table_path,
    publish,
    require_practice_engine,
    table_writer,
    write_practice,
)
from whatwins.api.public import SELECTING, Command, Running, Seeded, SourceName, options_of, public
from whatwins.compiling_ahead import CHART_LIBRARY, SAMPLER, compiling_ahead
from whatwins.engine.options import engine_option, nodes_option
from whatwins.games.filters import Filters
from whatwins.games.opening_names import OpeningNameOptions
from whatwins.options import several
from whatwins.sources.tables.options import ContestOptions
from whatwins.studies.catalogue import STUDIES, run_study
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.player.settings import PlayerSettings
from whatwins.studies.shared.settings import StudySettings

if TYPE_CHECKING:
    from whatwins.games.database import Database
    from whatwins.games.selection import Selection
    from whatwins.result import Result, Staged

_FOR_MOMENTUM, _FOR_PLAYER = ("check", "min_games", "session_gap", "effect_size"), ("timezone",)


def study_function(name: str) -> Callable[..., "Result"]:
    """Its own keywords and its docstring are those of the study's settings."""
    settings_type = STUDIES[name]
    columns = [ContestOptions] if settings_type.takes_contests else []
    naming = [OpeningNameOptions] if name in ("player", "openings") else []

    def study(
        *sources: SourceName,
        command: Command,
        page_options: PageOptions,
        settings: Any,
        options: Mapping[str, Any] = options_of(*naming, *SELECTING, *columns),
    ) -> "Result":
        import pyarrow as pa

        from whatwins.api.loading import open_selection
        from whatwins.api.provenance import recorded

        page = page_options.path_for(name)
        check_page_path(page)
        rows_file = getattr(settings, "fitted_rows", None)  # True asks for the rows, but for no file
        if isinstance(rows_file, str | PathLike):
            check_table_path(Path(rows_file), sources)
        practice = getattr(settings, "practice", None)
        if practice is not None:
            check_practice(Path(practice), sources, settings.engine)
        settings, options = _with_chess_covariates(settings, options)
        headers_only = not (settings.needs_moves or Filters.from_options(options).needs_moves)
        with (
            compiling_ahead([SAMPLER] if settings.uses_sampler else [], Running.from_options(options).jobs),
            open_selection(
                sources,
                {**options, **settings.implied_filters},
                headers_only=headers_only,
                contests=settings.takes_contests,
                needs_ratings=settings.needs_ratings,
            ) as selection,
        ):
            if practice is not None:
                require_practice_engine(settings.engine, selection.variant)
            result = recorded(studied(name, selection, settings), command, selection.database.store)
            if practice is not None:
                result = write_practice(result, Path(practice), selection.variant)
        if isinstance(rows_file, str | PathLike) and result.fitted_rows is not None:
            rows = pa.Table.from_pandas(result.fitted_rows, preserve_index=False)
            with table_writer(Path(rows_file)) as write:
                write(rows.schema, rows.to_batches())
        publish(result, page, page_options.open)
        return result

    study.__name__, study.__doc__ = name, settings_type.__doc__
    study.__annotations__["settings"] = settings_type
    return public(study)


def studied(name: str, selection: "Selection", settings: StudySettings) -> "Result":
    from whatwins.result import origin_of, with_origin

    return with_origin(run_study(name, selection, settings), origin_of(selection))


def _with_chess_covariates(settings: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """Where no other column of a contest table is named, --covariate is the study's."""
    named = {one.keyword for one in ContestOptions.declared() if options.get(one.keyword)}
    if named != {"covariate"} or not hasattr(settings, "covariates"):
        return settings, options
    covariates = tuple(",".join(map(str, several(given))) for given in several(options["covariate"]))
    return replace(settings, covariates=covariates), {**options, "covariate": ()}


@public
def report(
    *sources: SourceName,
    command: Command,
    page_options: PageOptions,
    for_momentum: Mapping[str, Any] = options_of(MomentumSettings, only=_FOR_MOMENTUM),
    for_player: Mapping[str, Any] = options_of(PlayerSettings, only=_FOR_PLAYER),
    engine: str | None = engine_option(
        None, "for a player's page, where it is auto by default, and for openings"
    ),
    nodes: int | None = nodes_option(None, "Nodes a position in the engine's first pass."),
    options: Mapping[str, Any] = options_of(OpeningNameOptions, *SELECTING, ContestOptions),
) -> "Result":
    """Run the studies that the games support, print the findings and write one page.

    Each variant is studied on its own. Every study is tried but worth.

    Returns
    -------
    Result
        With each study's own Result in `sections`, and in `skipped` why others could not run.

    Examples
    --------
    On the command line: ``whatwins report games.pgn -o report.html``

    >>> report = whatwins.report("games.pgn", output="report.html")
    >>> "momentum" in [section.study for section in report.sections]
    True
    """
    from whatwins.api.loading import open_database
    from whatwins.api.provenance import recorded

    flags = {**for_momentum, **for_player, "engine": engine, "nodes": nodes, **options}
    for record in (Filters, Seeded, MomentumSettings, PlayerSettings):
        record.from_options(flags)  # A wrong option is refused before the games are read.
    output = page_options.path_for("report")
    check_page_path(output)
    later = [SAMPLER] if output is None else [SAMPLER, CHART_LIBRARY]
    with compiling_ahead(later, Running.from_options(options).jobs, in_turn=True):
        with open_database(sources, options) as database:
            result = recorded(staged_report(database, flags).finish(), command, database.store)
        publish(result, output, page_options.open)
    return result


def staged_report(database: "Database", flags: Mapping[str, Any]) -> "Staged":
    """`flags` are keyword arguments of `report`."""
    from whatwins.studies.report.study import in_stages

    asked = {name: flags.get(name) for name in (*_FOR_MOMENTUM, *_FOR_PLAYER, "engine", "nodes")}
    return in_stages(database, Filters.from_options(flags), Seeded.from_options(flags).seed, asked)
