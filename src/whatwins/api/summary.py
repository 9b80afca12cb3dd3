from typing import Unpack

from whatwins.api.common import ContestStudyOptions, SourceName, open_selection
from whatwins.result import Result
from whatwins.studies.contests import ranking
from whatwins.studies.summary.study import SummarySettings, study


def summary(
    *sources: SourceName, session_gap: float | str | None = None, **options: Unpack[ContestStudyOptions]
) -> Result:
    """Who and what is in the games: players, clocks, ratings over time, sessions and endings.

    For a contest table, the contestants' ranking and ratings over time.

    Parameters
    ----------
    *sources
        Stores, files, folders or accounts.
    session_gap
        Minutes from one game's start to the next within which a session goes on. By default it
        follows the clock: 5 at 60+0 and 7 at 180+0.
    **options
        The filters and running options of every study.
    """
    settings = SummarySettings(session_gap)
    with open_selection(sources, options, contests=True) as selection:
        if selection.is_contests:
            return ranking.study(selection)
        return study(selection, settings)
