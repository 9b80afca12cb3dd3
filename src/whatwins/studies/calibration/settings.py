from dataclasses import dataclass

from whatwins.options import switch
from whatwins.studies.shared.settings import RegressionSettings, StudySettings


@dataclass(frozen=True)
class CalibrationSettings(RegressionSettings, StudySettings):
    """Do ratings predict results? White's advantage, the rating slope, berserk and draws.

    For a contest table, how well the ratings predict and what home is worth.

    Returns
    -------
    Result
        With the tables `effects`, `endings`, `bins`, `draws`, `draws_by_termination` and `slopes`,
        and `berserk` and `without_berserk` where players went berserk.

    Examples
    --------
    On the command line: ``whatwins calibration atomic-store --min-prior-games 50``

    >>> effects = whatwins.calibration("games.pgn").tables["effects"]
    >>> list(effects["term"])[:2]
    ['rating', 'white']
    """

    takes_contests = True

    log_odds: bool = switch("Draw the charts of results and of draws in log odds, not in percentages.")

    @property
    def for_charts(self) -> dict[str, bool]:
        """What the view reads from the result's settings."""
        return {"log_odds": True} if self.log_odds else {}
