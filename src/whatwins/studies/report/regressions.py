"""A report's regressions, from one read and one replay of the games."""

from collections.abc import Callable
from functools import cache

from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.calibration import study as calibration
from whatwins.studies.openings import study as openings
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.pieces import study as pieces
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.shared.regression.rows import GameRows


def regressions(selection: Selection) -> dict[str, Callable[[], Result]]:
    """To be run in order: the first reads the games, and the last lets go of them."""

    @cache
    def shared() -> GameRows:
        readings = [
            calibration.reading(selection),
            openings.reading(selection, OpeningSettings()),
            pieces.snapshots_of(selection, PiecesSettings()).reading,
        ]
        return GameRows(selection, readings)

    def last() -> Result:
        games = shared()
        shared.cache_clear()
        return pieces.study(selection, shared=games)

    return {
        "calibration": lambda: calibration.study(selection, shared=shared()),
        "openings": lambda: openings.study(selection, shared=shared()),
        "pieces": last,
    }
