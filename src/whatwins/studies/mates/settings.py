from dataclasses import dataclass

from whatwins.options import option
from whatwins.studies.shared.settings import StudySettings


@dataclass(frozen=True)
class MatesSettings(StudySettings):
    """The quickest wins by the variant's own rule, how often they happen, and at what ratings.

    Returns
    -------
    Result
        With the tables `mates` (commonest first), `shortest`, `by_length`, `by_rating` and `trend`.

    Examples
    --------
    On the command line: ``whatwins mates atomic-store --max-plies 6``

    >>> lines = whatwins.mates("games.pgn", top=3).tables["mates"]
    >>> lines["games"].is_monotonic_decreasing
    True
    """

    max_plies: int | None = option(
        None,
        "N",
        "The most half-moves of a quick win. By default 10, or enough for the shortest 1% of wins.",
        limits=(1, 20_000),
    )
    top: int = option(20, "K", "How many lines to list.", limits=(1, 10_000))
