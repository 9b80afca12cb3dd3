from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING

from whatwins.engine.options import AUTO, STOCKFISH_PLAYS, engine_option, nodes_option
from whatwins.errors import UsageError, suggestion
from whatwins.options import option
from whatwins.studies.shared.settings import (
    StudySettings,
    compare_option,
    effect_size_option,
    session_gap_option,
)

if TYPE_CHECKING:
    from whatwins.studies.shared.subsets import Subset

USUAL_NODES, _NODES_IN_A_VARIANT = 2000, 1400


@cache
def time_zones() -> list[str]:
    """Listing them opens every zone's file."""
    from zoneinfo import available_timezones

    return sorted(available_timezones())


def _checked_timezone(name: str) -> str:
    """The IANA time zone that `name` spells in any letter case."""
    if name == "UTC":
        return name
    zones = {zone.lower(): zone for zone in time_zones()}
    typed = str(name).strip().lower().replace(" ", "_")
    if typed not in zones:
        cities = [zone for lower, zone in zones.items() if lower.endswith(f"/{typed}")]
        hint = f" Did you mean {min(cities)}?" if cities else suggestion(typed, zones.values())
        raise UsageError(f"Unknown time zone {name!r}.{hint} Give a name such as Europe/Berlin.")
    return zones[typed]


@dataclass(frozen=True)
class PlayerSettings(StudySettings):
    """One player's own report: tilt, what costs and earns them most, openings, the clock and progress.

    The player is the one in nearly all of the games, or else the one whom `player` names.

    Returns
    -------
    Result
        With the tables `leaks` and `strengths`, which hold only what the games bear out, `repertoire`
        with every opening, and one or more for each other topic that the games can support.

    Examples
    --------
    On the command line: ``whatwins player lichess:DrNykterstein --timezone Europe/Oslo -o me.html``

    >>> report = whatwins.player("games.pgn", player="player1")
    >>> int(report.tables["repertoire"]["games"].sum()) == report.games
    True
    """

    practice: str | PathLike[str] | None = option(
        None,
        "FILE.pgn",
        "Write your positions to practise, for a Lichess study or a trainer. Needs an engine.",
    )
    timezone: str = option("UTC", "ZONE", "For scores by hour, such as Europe/Oslo.", read=_checked_timezone)
    session_gap: float | str | None = session_gap_option()
    effect_size: float | None = effect_size_option()
    subsets: tuple["Subset", ...] = compare_option(
        "Games to set side by side: bullet, 180+0, 2019..2020, earlier or later. One alone is set against "
        "the rest."
    )
    engine: str = engine_option(AUTO, "that finds where your points go, and your mistakes")
    nodes: int | None = nodes_option(
        None,
        f"Nodes a position in the engine's first pass; its time grows in step. By default {USUAL_NODES:,}, "
        f"or {_NODES_IN_A_VARIANT:,} in a variant that needs Fairy-Stockfish, which is slower.",
    )

    def nodes_in(self, variant: str) -> int:
        return self.nodes or (USUAL_NODES if variant in STOCKFISH_PLAYS else _NODES_IN_A_VARIANT)
