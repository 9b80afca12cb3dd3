"""Who led when, in the largest group."""

import numpy as np
import pandas as pd

from whatwins.stats.runs import changes
from whatwins.studies.ranking.field import Field

_MOMENTS = 2000
_LEVEL = 1e-6


def spells(field: Field, first: int) -> pd.DataFrame:
    """Each unbroken time at the top, with its `share` of all such. The last is that of the ranking's `first`.

    The lead is checked at even steps. Whoever has left stops leading at their last contest.
    Nobody leads alone, while two are level, or where the order of play is unknown.
    """
    standing, sides = field.standing, field.meetings.sides
    contests = np.flatnonzero(standing.group[sides[:, 0]] == 1)
    clock, contestants = standing.clock[contests], sides[contests].ravel()
    longest_absence = standing.longest_absence
    if field.meetings.is_dated and not field.is_told_by_date:
        clock, longest_absence = np.arange(len(contests)), np.inf
    rows = pd.DataFrame({"contestant": contestants, "clock": np.repeat(clock, 2)})
    own = rows.groupby("contestant")["clock"]
    wait = -own.diff(-1)
    stays = (wait <= longest_absence) | (wait.isna() & standing.present[contestants])
    until = np.where(stays, np.inf, rows["clock"])
    is_known = own.cumcount().to_numpy() + 1 >= field.contests_to_lead
    after = np.where(is_known, standing.strengths.track.after[contests].ravel(), -np.inf)

    moments = np.linspace(clock[0], clock[-1], _MOMENTS)
    ends = np.searchsorted(clock, moments, "right")
    rating, seen_until = np.full(len(field.names), -np.inf), np.full(len(field.names), -np.inf)
    leader, start = np.full(_MOMENTS, -1), 0
    for place, end in enumerate(ends):
        new = slice(2 * start, 2 * end)
        rating[contestants[new]], seen_until[contestants[new]], start = after[new], until[new], end
        there = np.where(seen_until >= moments[place], rating, -np.inf)
        is_ahead = np.isfinite(there).sum() > 1 and np.sum(there > there.max() - _LEVEL) == 1
        leader[place] = there.argmax() if is_ahead else -1
    leader[-1] = first if np.ptp(standing.rating[standing.fields[0]]) > _LEVEL else -1
    if field.meetings.has_no_order:
        leader[:] = -1

    starts = np.flatnonzero(changes(leader))
    stops = np.append(starts[1:], _MOMENTS)
    first_contest, last_contest = (
        contests[ends[starts] - 1],
        contests[ends[np.minimum(stops, _MOMENTS - 1)] - 1],
    )
    table = pd.DataFrame(
        {
            "player": field.names[leader[starts]],
            "from_date": field.dates.to_numpy()[first_contest],
            "to_date": field.dates.to_numpy()[last_contest],
            "from_contest": first_contest + 1,
            "to_contest": last_contest + 1,
            "share": (stops - starts) / max(np.sum(leader >= 0), 1),
        }
    )
    return table[leader[starts] >= 0].reset_index(drop=True)
