"""The public function of each study."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.public import SourceName, options_of, public
from whatwins.api.report import check_page_path, publish
from whatwins.api.running import Running, Seeded
from whatwins.games.filters import Filters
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
        options: Mapping[str, Any] = options_of(Filters, Seeded, Running, TableOptions, *columns),
    ) -> "Result":
        from whatwins.api.common import open_selection
        from whatwins.compiling_ahead import SAMPLER, compiling_ahead
        from whatwins.studies.shared.origin import origin_of, with_origin

        page = getattr(settings, "output", None)
        if page is not None:
            check_page_path(Path(page))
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
        publish(result, page, getattr(settings, "open", False))
        return result

    study.__name__, study.__doc__ = name, settings_type.__doc__
    study.__annotations__["settings"] = settings_type
    return public(study)
