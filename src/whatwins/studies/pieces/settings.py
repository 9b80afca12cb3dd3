import re
from dataclasses import dataclass, field

from whatwins.errors import UsageError, suggestion
from whatwins.rules.board import MAX_PLIES
from whatwins.studies.shared.regression.settings import RegressionSettings

THIRDS = ("early", "middle", "late")
SIDE_BY_SIDE = ("random", *THIRDS)


@dataclass(frozen=True)
class PiecesSettings:
    """`snapshot` is one of SIDE_BY_SIDE or `ply:N`. `board_only` leaves out pockets and checks."""

    snapshot: str = "random"
    quiet_positions: bool = False
    passed_pawns: bool = False
    bishop_pair: bool = False
    board_only: bool = False
    regression: RegressionSettings = field(default_factory=RegressionSettings)

    def __post_init__(self) -> None:
        snapshot = str(self.snapshot).strip().lower()
        if ply := re.fullmatch(r"ply\s*[:= ]\s*([0-9]{1,9})", snapshot):
            if not 0 < int(ply[1]) < MAX_PLIES:
                raise UsageError(f"--snapshot ply:N takes 1 to {MAX_PLIES - 1:,} half-moves, not {ply[1]}.")
            snapshot = f"ply:{int(ply[1])}"
        elif snapshot not in SIDE_BY_SIDE:
            raise UsageError(
                f"Unknown snapshot {self.snapshot!r}.{suggestion(snapshot, SIDE_BY_SIDE)} "
                f"Choose from: {', '.join(SIDE_BY_SIDE)}, or ply:N as in ply:20."
            )
        object.__setattr__(self, "snapshot", snapshot)


def fixed_ply(snapshot: str) -> int | None:
    return None if snapshot in SIDE_BY_SIDE else int(snapshot.removeprefix("ply:"))
