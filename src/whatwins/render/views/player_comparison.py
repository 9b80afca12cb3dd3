"""`player --compare`: groups of one player's games side by side."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import intervals
from whatwins.render.view import (
    Chart,
    Column,
    TableView,
    cell_text,
    counted_games,
    end_cell,
    estimate,
    interval_text,
)
from whatwins.render.views.shared import STRETCHED_NOTE
from whatwins.result import Result
from whatwins.studies.player.compare.groups import group_name

_MEASURE = Column("label", "Measure")
# For a value and for a difference.
_FORMATS = {
    "": (".0f", ""),
    "%": (".1f", "+z.1f"),
    "percentage points": ("+z.1f", "+z.1f"),
    "Elo": ("+z.0f", "+z.0f"),
}


def _values(table: pd.DataFrame, column: str) -> list[str]:
    def text(value: float, measure: str, unit: str) -> str:
        written = cell_text(value, ",d" if measure.endswith("games") else _FORMATS[unit][0])
        return f"{written}%" if written and unit == "%" else written

    return list(map(text, table[column], table["measure"], table["unit"]))


def _labels(table: pd.DataFrame) -> pd.Series:
    return table["label"].where(table["unit"].isin(["", "%"]), table["label"] + " (" + table["unit"] + ")")


def _pairs(table: pd.DataFrame) -> pd.Series:
    return table["second"].map(group_name) + " minus " + table["first"].map(group_name)


def _differences(table: pd.DataFrame) -> pd.DataFrame:
    """Two groups head a column each. More have their values in the table `groups`, and clear rows first."""
    if _pairs(table).nunique() == 1:
        sides = {
            group_name(table[side].iloc[0]): _values(table, f"{side}_value") for side in ("first", "second")
        }
    else:
        table = table.dropna(subset="difference").sort_values("clear", ascending=False, kind="stable")
        sides = {"groups": list(_pairs(table))}
    difference, lower, upper = (
        [written(value, _FORMATS[unit][1]) for value, unit in zip(table[name], table["unit"], strict=True)]
        for name, written in (("difference", cell_text), ("lower", end_cell), ("upper", end_cell))
    )
    return pd.DataFrame(
        {"measure": list(_labels(table)), **sides, "difference": difference}
        | {"95% interval": list(map(interval_text, lower, upper))}
        | {"stands_out": ["yes" if clear else "" for clear in table["clear"]]}
    )


def _side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.assign(measure=_labels(table), text=_values(table, "value"))
    wide = cells.pivot(index="measure", columns="group", values="text")
    return (
        wide.loc[cells["measure"].unique(), cells["group"].unique()].rename(columns=group_name).reset_index()
    )


TABLES = {
    "comparison": TableView(
        "The differences: the second group minus the first",
        note="Playing strength allows for your opponents, and is compared only on one scale of ratings. "
        "Between periods it is the change in how well you play, which your rating lags behind. Between "
        "clocks it is set against your rating at the time. A difference in tilt could be one in good and bad "
        f"days. Differences between shares are in percentage points. {STRETCHED_NOTE}",
        terminal_rows=20,
        prepare=_differences,
    ),
    "groups": TableView("The groups side by side", prepare=_side_by_side),
}


def charts(result: Result) -> Iterator[Chart]:
    if "comparison" not in result.tables:
        return
    table, groups = result.tables["comparison"], result.tables["groups"]
    games = counted_games(result, min(int(groups["value"][groups["measure"] == "games"].sum()), result.games))
    shares = groups[(groups["unit"] == "%") & (groups["measure"] != "expected")]
    share = estimate("value", "Share", ".1f", unit="%", reference=None)
    spec = intervals(
        shares.assign(group=shares["group"].map(group_name)), _MEASURE, share, colour=Column("group")
    )
    yield Chart("comparison", "Side by side", spec, "The bars are 95% intervals.", games)

    in_elo = table[(table["unit"] == "Elo") & table["difference"].notna()]
    if len(in_elo):
        pairs, difference = _pairs(in_elo), estimate("difference", "Difference", "+z.0f", unit="Elo")
        if pairs.nunique() == 1:
            title = f"The difference: {pairs.iloc[0]}"
            spec = intervals(in_elo, _MEASURE, difference, signed=True)
        else:
            title = "The differences between the groups"
            spec = intervals(in_elo.assign(groups=pairs), _MEASURE, difference, colour=Column("groups"))
        yield Chart("comparison-elo", title, spec, STRETCHED_NOTE, games)
