from typing import Unpack

from whatwins.api.common import SourceName, StudyOptions, open_selection
from whatwins.result import Result
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.study import study
from whatwins.studies.shared.regression.settings import RegressionSettings


def openings(
    *sources: SourceName,
    top: int = 6,
    replies: int | None = None,
    line: str | None = None,
    start: str | None = None,
    depth: int = 12,
    min_games: int = 30,
    preset: str | None = None,
    draws: str = "drop",
    rating_noise: float = 50,
    **options: Unpack[StudyOptions],
) -> Result:
    """First moves, replies and the minimax tree, in Elo from White's view and adjusted for rating.

    Parameters
    ----------
    *sources
        Stores, files, folders or accounts.
    top
        How many of the commonest first moves get a value; the rest are `other`.
    replies
        The same for the replies to each. By default `top`, or 5 under a preset.
    line
        Start after these moves, in SAN or UCI, such as "e3 b5". Other move orders are not merged.
    start
        Only the games from this start position: a FEN, or a Chess960 back rank such as "RNBQKBNR".
    depth
        The most half-moves in the tree, which stops sooner where moves no longer differ.
    min_games
        The fewest games for a move to be in the tree or to be called best. In the tree a move
        also needs one game in 10,000.
    preset
        "atomic-post" or "antichess-post" gives each table the filters of that post by Steven Pav.
        Filters in `options` override them.
    draws
        "drop" leaves draws out of the fits; "half" counts them as half a point.
    rating_noise
        How far off a rating typically is, in points, for the table `rating_noise`.
    **options
        The filters and running options of every study.

    Returns
    -------
    Result
        With the tables `effects`, `replies`, `best_replies`, `comparisons`, `rating_noise`,
        `best_line`, `tree` and `first_moves`.
    """
    regression = RegressionSettings(preset, draws, rating_noise)
    settings = OpeningSettings(top, replies, line, start, depth, min_games, regression)
    if start is not None:
        options["include_custom_positions"] = True
    with open_selection(sources, options) as selection:
        return study(selection, settings)
