from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from whatwins.games.filters import date_bound
from whatwins.options import option, several, switch
from whatwins.studies.shared.settings import StudySettings


def _pair_as_text(given: Any) -> str:
    """Names may hold commas, so only the study can tell where one ends."""
    return ",".join(map(str, several(given)))


@dataclass(frozen=True)
class RankingSettings(StudySettings):
    """Who is strongest, who led when, and who will win: in a contest table, or in chess, rated or not.

    The ratings are computed from the selected results alone. --player picks out a name, and drops no contest.

    Returns
    -------
    Result
        With the tables `ranking`, `versus`, `head_to_head`, `leaders`, `absent`, `ratings`, `predictions`,
        `forecasts` and `rating_method`.

    Examples
    --------
    On the command line: ``whatwins ranking fights.csv --winner winner --loser loser --versus Ada,Bo``

    >>> ranking = whatwins.ranking("games.pgn")
    >>> int(ranking.tables["ranking"]["rank"].iloc[0])
    1
    """

    takes_contests = True
    needs_ratings = False

    as_of: datetime | None = option(
        None,
        "DATE",
        "Rank at the end of this year, month or day, from the results until then.",
        read=partial(date_bound, "--as-of"),
        accepts="str | date",
    )
    versus: tuple[str, ...] = option(
        (),
        "A,B",
        "The chance that A beats B in a match to come.",
        read=_pair_as_text,
        accepts="str | Sequence[str] | Sequence[Sequence[str]]",
    )
    steady: bool = switch("Strengths never change, as those of engines do not, so old results count in full.")

    @property
    def needs_moves(self) -> bool:
        return False
