"""The filters of Steven Pav's posts on Atomic and Antichess, which differ from table to table."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.conditions import games_by_variant
from whatwins.games.selection import Selection


@dataclass(frozen=True)
class Preset:
    """`filters` are by kind of table."""

    variant: str
    filters: dict[str, dict[str, Any]]


_SETTLED = {"min_prior_games": 50}
_NORMAL = {"termination": ("normal",)}
_PLAYED_OUT = {"termination": ("normal", "time-forfeit")}
_UNHURRIED = {"min_base": 120}
# The posts give this floor for piece values; where they drop "low Elo" elsewhere they give no figure.
_NOT_WEAK = {"min_rating": 1500}
_WHITE_ONLY = {"filter_side": "white"}

PRESETS = {
    "atomic-post": Preset(
        "atomic",
        {
            "endings": {},
            "bins": _SETTLED | _NORMAL,
            "draws_by_termination": _SETTLED,
            "slopes": _NORMAL,
            "effects": _SETTLED | _NORMAL | _NOT_WEAK,
            "first_moves": _SETTLED | _PLAYED_OUT | _NOT_WEAK | _WHITE_ONLY,
            "pieces": _SETTLED | _NORMAL | _NOT_WEAK | {"min_plies": 10},
        },
    ),
    "antichess-post": Preset(
        "antichess",
        {
            "endings": {},
            "bins": _SETTLED | _NORMAL | _UNHURRIED,
            "draws_by_termination": _SETTLED | _UNHURRIED,
            "slopes": _NORMAL | _UNHURRIED,
            "effects": _SETTLED | _NORMAL | _UNHURRIED,
            "first_moves": _SETTLED | _PLAYED_OUT | _UNHURRIED | _NOT_WEAK | _WHITE_ONLY,
            "pieces": _SETTLED | _NORMAL | _UNHURRIED | _NOT_WEAK | {"min_plies": 10},
        },
    ),
}


@dataclass
class TableSelections:
    """The games for each kind of table. Tables with the same filters get the very same Selection."""

    selection: Selection
    preset: str | None
    _made: list[tuple[dict[str, Any], Selection]] = field(default_factory=list)

    def of(self, kind: str) -> Selection:
        if self.preset is None:
            return self.selection
        preset = PRESETS[self.preset]
        filters = preset.filters[kind] | self.selection.filters.given()  # the user's own flags win
        if preset.variant in games_by_variant(self.selection.database):
            filters.setdefault("variant", preset.variant)
        if all(filters != made for made, _ in self._made):
            try:
                self._made.append((filters, self.selection.refiltered(**filters)))
            except NoAnswerError as error:
                raise NoAnswerError(
                    f"{error} Presets are for whole dumps; flags such as --min-prior-games 0 override them."
                ) from None
        return next(selection for made, selection in self._made if made == filters)

    def tables(self, used: dict[str, Selection]) -> dict[str, pd.DataFrame]:
        """Under a preset, the table `funnels`: what each filter left for each of the tables named."""
        steps = [(table, *step) for table, selection in used.items() for step in selection.funnel]
        return {"funnels": pd.DataFrame(steps, columns=["table", "step", "games"])} if self.preset else {}
