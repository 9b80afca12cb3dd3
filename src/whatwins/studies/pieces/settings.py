import re
from dataclasses import dataclass, field

from whatwins.errors import UsageError, suggestion
from whatwins.options import option, switch
from whatwins.studies.shared.regression.settings import RegressionSettings
from whatwins.studies.shared.settings import StudySettings

THIRDS = ("early", "middle", "late")
SIDE_BY_SIDE = ("random", *THIRDS)


def _checked_snapshot(given: str) -> str:
    from whatwins.rules.board import MAX_PLIES

    snapshot = str(given).strip().lower()
    if ply := re.fullmatch(r"ply\s*[:= ]\s*([0-9]{1,9})", snapshot):
        if not 0 < int(ply[1]) < MAX_PLIES:
            raise UsageError(f"--snapshot ply:N takes 1 to {MAX_PLIES - 1:,} half-moves, not {ply[1]}.")
        return f"ply:{int(ply[1])}"
    if snapshot not in SIDE_BY_SIDE:
        raise UsageError(
            f"Unknown snapshot {given!r}.{suggestion(snapshot, SIDE_BY_SIDE)} "
            f"Choose from: {', '.join(SIDE_BY_SIDE)}, or ply:N as in ply:20."
        )
    return snapshot


@dataclass(frozen=True)
class PiecesSettings(StudySettings):
    """What each piece is worth, in Elo and in pawns.

    Returns
    -------
    Result
        With the tables `effects`, `side_by_side`, `snapshots`, `by_rating`, `by_ply` and `rating_noise`.

    Examples
    --------
    On the command line: ``whatwins pieces games.pgn --snapshot ply:40 --bishop-pair``

    >>> elo = whatwins.pieces("games.pgn").tables["effects"].set_index("term")["elo"]
    >>> bool(elo["queen"] > elo["pawn"])
    True
    """

    snapshot: str = option(
        "random",
        "WHEN",
        "The position of each game to use: random; early, middle or late (thirds); "
        "or ply:N (after N half-moves).",
        read=_checked_snapshot,
    )
    quiet_positions: bool = switch("Only positions that are not in the middle of an exchange.")
    passed_pawns: bool = switch("Also value passed pawns, by rank.")
    bishop_pair: bool = switch("Also value the bishop pair.")
    board_only: bool = switch("Leave out Crazyhouse's pockets and Three-check's checks.")
    regression: RegressionSettings = field(default_factory=RegressionSettings)


def fixed_ply(snapshot: str) -> int | None:
    return None if snapshot in SIDE_BY_SIDE else int(snapshot.removeprefix("ply:"))
