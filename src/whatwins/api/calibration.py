from typing import Unpack

from whatwins.api.common import ContestStudyOptions, SourceName, open_selection
from whatwins.errors import UsageError
from whatwins.result import Result
from whatwins.studies.calibration.study import study
from whatwins.studies.shared.regression.settings import RegressionSettings


def calibration(
    *sources: SourceName,
    preset: str | None = None,
    draws: str = "drop",
    **options: Unpack[ContestStudyOptions],
) -> Result:
    """Do ratings predict results? White's advantage, the rating slope, and draws.

    For a contest table, how well the ratings predict and what home is worth.

    Parameters
    ----------
    *sources
        Stores, files, folders or accounts.
    preset
        "atomic-post" or "antichess-post" gives each table the filters of that post by Steven Pav.
        Filters in `options` override them.
    draws
        "drop" leaves draws out of the fits; "half" counts them as half a point.
    **options
        The filters and running options of every study.

    Returns
    -------
    Result
        With the tables `effects`, `endings`, `bins`, `draws`, `draws_by_termination` and `slopes`.
    """
    settings = RegressionSettings(preset, draws)
    with open_selection(sources, options, contests=True) as selection:
        if not selection.is_contests:
            return study(selection, settings)
        if settings != RegressionSettings():
            raise UsageError("--preset and --draws are for games of chess, not for a contest table.")
        from whatwins.studies.contests import calibration as of_contests  # slow to load

        return of_contests.study(selection)
