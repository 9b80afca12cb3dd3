from typing import Unpack

from whatwins.api.common import SourceName, StudyOptions, open_selection
from whatwins.result import Result
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.pieces.study import study
from whatwins.studies.shared.regression.settings import RegressionSettings


def pieces(
    *sources: SourceName,
    snapshot: str = "random",
    quiet_positions: bool = False,
    passed_pawns: bool = False,
    bishop_pair: bool = False,
    board_only: bool = False,
    preset: str | None = None,
    draws: str = "drop",
    rating_noise: float = 50,
    **options: Unpack[StudyOptions],
) -> Result:
    """What each piece is worth, in Elo and in pawns.

    Parameters
    ----------
    *sources
        Stores, files, folders or accounts.
    snapshot
        The position of each game that `effects` uses: "random"; one from the "early", "middle" or "late"
        third; or "ply:N", after N half-moves of the games that are longer.
    quiet_positions
        Use only positions that are not in the middle of an exchange.
    passed_pawns, bishop_pair
        Add terms for passed pawns by rank, and for having bishops on both colours.
    board_only
        Leave out pieces in hand in Crazyhouse and checks given in Three-check.
    preset
        "atomic-post" or "antichess-post" takes the filters of that post by Steven Pav.
        Filters in `options` override them.
    draws
        "drop" leaves draws out of the fits; "half" counts them as half a point.
    rating_noise
        How many points a rating is typically off, for the table `rating_noise`.
    **options
        The filters and running options of every study. `seed` fixes the positions drawn.

    Returns
    -------
    Result
        With the tables `effects`, `side_by_side`, `snapshots`, `by_rating`, `by_ply` and `rating_noise`.
    """
    regression = RegressionSettings(preset, draws, rating_noise)
    settings = PiecesSettings(snapshot, quiet_positions, passed_pawns, bishop_pair, board_only, regression)
    with open_selection(sources, options) as selection:
        return study(selection, settings)
