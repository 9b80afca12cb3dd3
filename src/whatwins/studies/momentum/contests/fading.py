"""The slope on the last result, by the time since that contest."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from whatwins.studies.momentum.contests.band import Band, Slope, excess_table
from whatwins.studies.momentum.contests.league import League, Played
from whatwins.studies.momentum.contests.models import pooled_fit
from whatwins.studies.momentum.models import Model

DAY = 86_400
ROUND_TIMES = {
    60: "a minute",
    600: "10 minutes",
    3600: "an hour",
    6 * 3600: "6 hours",
    DAY: "a day",
    3 * DAY: "3 days",
    7 * DAY: "a week",
    14 * DAY: "2 weeks",
    30 * DAY: "30 days",
    90 * DAY: "90 days",
    365 * DAY: "a year",
}
DECLINE = "shortest wait minus longest"

_LEAST_SHARE = 0.15


@dataclass(frozen=True)
class Fading:
    """`edges`, in seconds, divide the waits. There are none where the waits are unknown or much alike."""

    edges: tuple[int, ...]
    include_drawn: bool

    @classmethod
    def of(cls, league: League, include_drawn: bool) -> "Fading":
        waits, edges = _known_waits(league), [0]
        for edge in round_times(waits):
            below, above = np.sum((edges[-1] <= waits) & (waits < edge)), np.sum(waits >= edge)
            if min(below, above) > _LEAST_SHARE * len(waits):
                edges.append(edge)
        return cls(tuple(edges[1:]), include_drawn)

    @property
    def labels(self) -> list[str]:
        times = [ROUND_TIMES[edge] for edge in self.edges]
        return [f"under {times[0]}", *(f"{a} to {b}" for a, b in pairwise(times)), f"{times[-1]} or more"]

    def slopes(self, played: Played) -> dict[str, Slope]:
        league, model = played.league, Model("strict")
        span = np.searchsorted(self.edges, league.waits, side="right")
        in_span = [span == number for number in range(len(self.labels))]
        recent = played.recent(model)
        # Having competed lately may matter whatever the result.
        terms = [recent * sides for sides in in_span] + [sides * 1.0 for sides in in_span[1:]]
        fit = pooled_fit(played, terms, played.controls(model).values(), self.include_drawn)
        each = np.eye(len(in_span))
        return {
            label: Slope(*fit.weighted_sum(weights))
            for label, weights in zip([*self.labels, DECLINE], [*each, each[0] - each[-1]], strict=True)
        }

    def table(self, league: League, bands: dict[str, Band]) -> pd.DataFrame:
        """`results` are the earlier results that were followed after such a wait."""
        counts = np.bincount(np.searchsorted(self.edges, _known_waits(league), side="right"))
        table = excess_table("wait", {label: bands.get(label) for label in [*self.labels, DECLINE]})
        table.insert(1, "from_days", [*np.r_[0, self.edges] / DAY, np.nan])
        table.insert(2, "results", pd.array([*counts, None], "Int64"))
        return table


def round_times(waits: np.ndarray) -> list[int]:
    """Those that the table can tell apart: with dates alone, none under a day."""
    shortest = DAY if (waits % DAY == 0).all() else 0
    return [time for time in ROUND_TIMES if time >= shortest]


def _known_waits(league: League) -> np.ndarray:
    return league.waits[league.wanted[:, None] & league.focal_sides & ~league.starts_session]
