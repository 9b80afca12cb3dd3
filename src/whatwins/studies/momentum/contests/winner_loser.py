"""Winner and loser effects apart. Results give only their sum, unless some contestants carry neither."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.studies.momentum.contests.band import Band, Slope, excess_table
from whatwins.studies.momentum.contests.fading import ROUND_TIMES
from whatwins.studies.momentum.contests.league import Played
from whatwins.studies.momentum.contests.models import pooled_fit
from whatwins.studies.momentum.models import Model

IMBALANCE = "winner plus loser"

_ENOUGH_DRAWS = 0.05
_ENOUGH_RESTED = 0.2


@dataclass(frozen=True)
class WinnerLoser:
    """A win and a loss are each set against a `baseline`, which is in words.

    That is a draw if `against_draws`. Otherwise it is having no earlier contest in the session, or none
    for `rest` seconds.
    """

    baseline: str
    include_drawn: bool
    against_draws: bool = False
    rest: float = np.inf

    @classmethod
    def of(cls, played: Played, include_drawn: bool) -> "WinnerLoser":
        league = played.league
        if np.isfinite(league.session_gap):
            return cls("a contestant with no contest within --session-gap", include_drawn)
        if np.mean(played.score[league.wanted] == 0.5) >= _ENOUGH_DRAWS:
            return cls("a contestant whose last contest was drawn", include_drawn, against_draws=True)
        waits = league.waits[league.wanted]
        if rests := [
            rest for rest in ROUND_TIMES if _ENOUGH_RESTED <= np.mean(waits >= rest) <= 1 - _ENOUGH_RESTED
        ]:
            baseline = f"a contestant who has had no contest for {ROUND_TIMES[rests[-1]]} or more"
            return cls(baseline, include_drawn, rest=rests[-1])
        return cls("a contestant in their first contest", include_drawn)

    def slopes(self, played: Played) -> dict[str, Slope]:
        league, last = played.league, played.recent(Model("strict"))
        fresh = league.waits < self.rest
        terms = [fresh * (last > 0) * 1.0, fresh * (last < 0) * 1.0, ~fresh * last]
        controls = {**played.slow_form, **played.fast_form}
        if not self.against_draws:
            terms.append(fresh * (last == 0) * ~league.starts_session * 1.0)
            if np.isinf(self.rest):  # those with no earlier contest are the baseline itself
                del controls["first_contest"]
        fit = pooled_fit(played, terms, controls.values(), self.include_drawn)
        weights = {"winner": [1, 0], "loser": [0, 1], IMBALANCE: [1, 1]}
        return {term: Slope(*fit.weighted_sum(np.array(each))) for term, each in weights.items()}

    def table(self, bands: dict[str, Band]) -> pd.DataFrame:
        table = excess_table("term", {term: bands.get(term) for term in ("winner", "loser", IMBALANCE)})
        table.insert(1, "baseline", self.baseline)
        return table
