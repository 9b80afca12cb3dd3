from typing import Unpack

from whatwins.api.common import SourceName, StudyOptions, open_selection
from whatwins.result import Result
from whatwins.studies.mates.study import MatesSettings, study


def mates(
    *sources: SourceName, max_plies: int | None = None, top: int = 20, **options: Unpack[StudyOptions]
) -> Result:
    """The quickest wins by the variant's own rule, how often they happen, and how that changes with rating.

    Parameters
    ----------
    *sources
        Stores, files, folders or accounts.
    max_plies
        The most half-moves of a quick win. By default 10, or more if it takes more to hold the shortest
        1% of the wins on the board, and at least ten of them.
    top
        How many lines to list.
    **options
        The filters and running options of every study.

    Returns
    -------
    Result
        With the tables `mates` (commonest first), `shortest`, `by_length`, `by_rating` and `trend`.
    """
    settings = MatesSettings(max_plies, top)
    with open_selection(sources, options) as selection:
        return study(selection, settings)
