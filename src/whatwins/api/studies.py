"""The public function of each study."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import refuse_a_source, table_ending, write_frame
from whatwins.api.public import SourceName, options_of, public
from whatwins.api.report import check_page_path, publish
from whatwins.api.running import Running, Seeded
from whatwins.games.filters import AliasOptions, Filters
from whatwins.options import several
from whatwins.sources.tables.options import ContestOptions, TableOptions
from whatwins.studies.catalogue import STUDIES, run_study

if TYPE_CHECKING:
    from whatwins.result import Result


def study_function(name: str) -> Callable[..., "Result"]:
    """Its own keywords and its docstring are those of the study's settings."""
    settings_type = STUDIES[name]
    columns = [ContestOptions] if settings_type.takes_contests else []

    def study(
        *sources: SourceName,
        settings: Any,
        options: Mapping[str, Any] = options_of(
            Filters, AliasOptions, Seeded, Running, TableOptions, *columns
        ),
    ) -> "Result":
        from whatwins.api.common import open_selection
        from whatwins.compiling_ahead import SAMPLER, compiling_ahead
        from whatwins.result import origin_of, with_origin

        page = getattr(settings, "page", None)
        if page is not None:
            check_page_path(Path(page))
        if rows_file := _rows_file(settings):
            table_ending(rows_file)
            refuse_a_source(rows_file, sources)
        settings, options = _with_chess_covariates(settings, options)
        headers_only = not (settings.needs_moves or options.get("min_plies"))
        with (
            compiling_ahead([SAMPLER] if settings.uses_sampler else [], Running.from_options(options).jobs),
            open_selection(
                sources,
                {**options, **settings.implied_filters},
                headers_only=headers_only,
                contests=settings.takes_contests,
            ) as selection,
        ):
            result = with_origin(run_study(name, selection, settings), origin_of(selection))
        if rows_file and result.fitted_rows is not None:
            write_frame(result.fitted_rows, rows_file)
        publish(result, page, getattr(settings, "open", False))
        return result

    study.__name__, study.__doc__ = name, settings_type.__doc__
    study.__annotations__["settings"] = settings_type
    return public(study)


def _rows_file(settings: Any) -> Path | None:
    given = getattr(settings, "fitted_rows", None)
    return Path(given) if isinstance(given, str | PathLike) else None


def _with_chess_covariates(settings: Any, options: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    """Where no other column of a contest table is named, --covariate is the study's."""
    named = {one.keyword for one in ContestOptions.declared() if options.get(one.keyword)}
    if named != {"covariate"} or not hasattr(settings, "covariates"):
        return settings, options
    covariates = tuple(",".join(map(str, several(given))) for given in several(options["covariate"]))
    return replace(settings, covariates=covariates), {**options, "covariate": ()}
