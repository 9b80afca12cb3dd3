"""What every study's settings say of it, and the options that several studies have."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from whatwins.games.sessions import in_seconds
from whatwins.options import Options, option

if TYPE_CHECKING:
    from whatwins.studies.shared.subsets import Subset

_SETTLED = {"min_prior_games": 50}
_NORMAL = {"termination": ("normal",)}
_PLAYED_OUT = {"termination": ("normal", "time-forfeit")}
_UNHURRIED = {"min_base": 120}
# The posts give this floor for piece values; where they drop "low Elo" elsewhere they give no figure.
_NOT_WEAK = {"min_rating": 1500}
_WHITE_ONLY = {"filter_side": "white"}

# The filters of Steven Pav's posts, each named after its variant. They differ from table to table.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "atomic-post": {
        "endings": {},
        "bins": _SETTLED | _NORMAL,
        "draws": _SETTLED | _NORMAL,
        "draws_by_termination": _SETTLED,
        "slopes": _NORMAL,
        "effects": _SETTLED | _NORMAL | _NOT_WEAK,
        "first_moves": _SETTLED | _PLAYED_OUT | _NOT_WEAK | _WHITE_ONLY,
        "pieces": _SETTLED | _NORMAL | _NOT_WEAK | {"min_plies": 10},
    },
    "antichess-post": {
        "endings": {},
        "bins": _SETTLED | _NORMAL | _UNHURRIED,
        "draws": _SETTLED | _NORMAL | _UNHURRIED,
        "draws_by_termination": _SETTLED | _UNHURRIED,
        "slopes": _NORMAL | _UNHURRIED,
        "effects": _SETTLED | _NORMAL | _UNHURRIED,
        "first_moves": _SETTLED | _PLAYED_OUT | _UNHURRIED | _NOT_WEAK | _WHITE_ONLY,
        "pieces": _SETTLED | _NORMAL | _UNHURRIED | _NOT_WEAK | {"min_plies": 10},
    },
}


@dataclass(frozen=True)
class StudySettings(Options):
    """A study's own options. The docstring of a subclass is that of the study's function and command."""

    takes_contests: ClassVar[bool] = False
    needs_ratings: ClassVar[bool] = True
    uses_sampler: ClassVar[bool] = False  # which a first run then compiles while it reads the games

    @property
    def needs_moves(self) -> bool:
        return True

    @property
    def implied_filters(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class RegressionSettings(Options):
    preset: str | None = option(
        None,
        "NAME",
        "atomic-post or antichess-post: give each table the filters of Steven Pav's post. "
        "Your own filters override them.",
        choices=tuple(PRESETS),
    )
    drawn_games: str = option(
        "drop",
        "HOW",
        "drop leaves drawn games out of the fits; half counts them as half a point.",
        choices=("drop", "half"),
    )


def compare_option(help: str, panel: str | None = None) -> Any:
    return option((), "WHAT", help, read=_read_subset, keyword="compare", panel=panel)


def _read_subset(given: Any) -> "Subset":
    from whatwins.studies.shared.subsets import Subset

    return given if isinstance(given, Subset) else Subset.described_by(given)


def effect_size_option() -> Any:
    # The verdict claims nothing under half a point, so below 1 no number of games is sure to do.
    return option(
        None,
        "POINTS",
        "Say how many games it takes to show that a win adds this many percentage points to the next game. "
        "By default 5, or 10 for contest tables, where the games are too few.",
        limits=(1, 30),
    )


def session_gap_option() -> Any:
    return option(
        None,
        "TIME",
        "A game that starts within this time of the last one's start continues its session. Minutes, or "
        "2h, 7d. By default 5 minutes from the last game's end where the clocks give it; else 5 from its "
        "start at 60+0, 7 at 180+0 and more at slower clocks; and unlimited for contest tables.",
        read=_checked_session_gap,
    )


def _checked_session_gap(given: float | str) -> float | str:
    in_seconds(given)
    return given
