from dataclasses import dataclass

from whatwins.options import Options, option

TITLES = ("GM", "WGM", "IM", "WIM", "FM", "WFM", "CM", "WCM", "NM", "WNM", "LM", "BOT")


@dataclass(frozen=True)
class CohortSettings(Options):
    """The rating band includes its ends, and holds for the player alone, not the opponents."""

    players: int = option(40, "N", "How many to pick.", limits=(1, 10**9))
    min_rating: int | None = option(
        None, "N", "The player's latest rating is at least this.", limits=(0, 10**9)
    )
    max_rating: int | None = option(
        None, "N", "The player's latest rating is at most this.", limits=(0, 10**9)
    )
    title: tuple[str, ...] = option((), "GM", "Only players with this title.", choices=TITLES)
    active_days: float = option(
        30, "DAYS", "Only those who played this near to the newest game.", limits=(1e-9, float("inf"))
    )
    min_games: int = option(1, "N", "Only players with this many selected games.", limits=(1, 10**9))
