"""Where a result's games came from, so that its page and its figures can say so."""

from dataclasses import replace
from pathlib import PurePath

from whatwins.games.schema import SIMULATED_MARK
from whatwins.games.selection import Selection
from whatwins.result import Origin, Result


def origin_of(selection: Selection) -> Origin:
    """Files are named without their folders, which would tell a page's readers nothing."""
    names = [source.name for source in selection.database.store.sources]
    short = [name if name.startswith("lichess-db:") else PurePath(name).name or name for name in names]
    marked = "SELECT 1 FROM selected WHERE site = 'other' AND ends_with(event, ?) LIMIT 1"
    simulated = "other" in selection.sites and selection.arrow(marked, [SIMULATED_MARK]).num_rows > 0
    return Origin(tuple(dict.fromkeys(short)), simulated)


def with_origin(result: Result, origin: Origin) -> Result:
    is_unsaid = origin.simulated and "simulated" not in result.title
    return replace(result, origin=origin, title=f"{result.title} (simulated)" if is_unsaid else result.title)
