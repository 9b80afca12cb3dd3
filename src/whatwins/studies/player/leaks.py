"""What costs and earns the most. These are the extremes of many, so they are tested together and shrunk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.result import Answer, Found
from whatwins.stats.estimate import Estimate
from whatwins.studies.player.comparing import Baseline, elo_figure, record, shrunk_columns
from whatwins.text import counted

FALSE_DISCOVERY_RATE = 0.05
# The share of the false discoveries allowed to variations and lines, which are many and overlap.
_SHARE_OF_VARIATIONS = 0.25
_P_VALUE_TO_RETEST = 0.2
_MOST_ON_THE_FIRST_SCREEN = 3
_COLUMNS = ["kind", "name", "colour", "label", "games", "rating_change"]


@dataclass(frozen=True, eq=False)
class GameSet:
    """Some `rows` of the player's games, such as an opening's, which may cost or earn.

    Most are known by the first moves, and are compared with the other games, allowing for `controls`. One
    that `is_outcome`, such as having a lead, is compared with the opponents' same outcome. Of the sets of one
    `family` that share games, only one can be a discovery.
    """

    kind: str
    name: str
    rows: np.ndarray
    colour: str | None = None
    family: str = ""
    is_variation: bool = False
    is_outcome: bool = False
    is_shrunk: bool = True
    controls: tuple[np.ndarray, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name}, as {self.colour.capitalize()}" if self.colour else self.name

    def mask(self, baseline: Baseline) -> np.ndarray:
        marked = np.zeros(len(baseline.score), bool)
        marked[self.rows] = True
        return marked

    def overlaps(self, other: "GameSet") -> bool:
        if other is self:
            return True
        related = self.family and (self.family, self.colour) == (other.family, other.colour)
        return bool(related and np.isin(self.rows, other.rows).any())

    def p_value(self, baseline: Baseline) -> float:
        fit, marked = self._fit_and_mask(baseline)
        return fit.p_value(marked)

    def effect(self, baseline: Baseline) -> Estimate:
        fit, marked = self._fit_and_mask(baseline)
        return fit.effect(marked)

    def _fit_and_mask(self, baseline: Baseline) -> tuple[Baseline, np.ndarray]:
        if self.is_outcome:
            return baseline.against_opponents(self.rows, *self.controls), np.ones(len(self.rows), bool)
        return baseline.adding(*self.controls), self.mask(baseline)


class ForwardSelection:
    """Finds the sets that differ one at a time, so that a leak does not make its neighbours look strong.

    The k-th set is a discovery if its weighted p-value is under k times the rate, as in the stepwise rule of
    Yoav Benjamini and Yulia Gavrilov. `baseline` then allows for it while the others are tested again.
    """

    def __init__(self, games: pd.DataFrame, sets: Sequence[GameSet]) -> None:
        self._games, self._sets = games, [one for one in sets if len(one.rows)]
        self.baseline = self._first_baseline = Baseline.of(games)
        self._discoveries: list[GameSet] = []
        p_values = {one: one.p_value(self.baseline) for one in self._sets}
        self.tested = [one for one, p_value in p_values.items() if p_value < 1]
        weights = self._weights()
        while weighted := {one: p / weights[one] for one, p in p_values.items() if p < _P_VALUE_TO_RETEST}:
            lowest = min(weighted.values())
            if lowest > FALSE_DISCOVERY_RATE * (len(self._discoveries) + 1):
                break
            # Two sets that split the same games say the same: take the smaller.
            tied = [one for one, p_value in weighted.items() if p_value <= 1.1 * lowest]
            best = min(tied, key=lambda one: len(one.rows))
            self._discoveries.append(best)
            if not best.is_outcome:
                self.baseline = self.baseline.adding(best.mask(self.baseline))
            p_values = {one: one.p_value(self.baseline) for one in weighted if not one.overlaps(best)}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each set, which is its index. Variations are there only if they are discoveries."""
        shown = [one for one in self._sets if not one.is_variation or one in self._discoveries]
        rows = [
            {"kind": one.kind, "name": one.name, "colour": one.colour, "label": one.label}
            | record(self._games, one.rows)
            for one in shown
        ]
        effects = [self._effect(one) for one in shown]
        columns = shrunk_columns(effects)
        for place, one in enumerate(shown):
            if not one.is_shrunk:
                for name, value in effects[place].named("elo", prefix="").items():
                    columns[name][place] = value
        table = pd.DataFrame(rows, index=shown, columns=None if rows else _COLUMNS).assign(**columns)
        excludes_zero = (table["lower"] > 0) | (table["upper"] < 0)
        return table.assign(
            clear=table.index.isin(self._discoveries) & excludes_zero,
            overall_elo=table["elo"] * table["games"] / len(self._games),
        )

    def of_kind(self, *kinds: str) -> pd.DataFrame:
        return self.table[self.table["kind"].isin(kinds)]

    def smallest_detectable(self) -> float:
        """The least Elo that would be found four times in five, in the opening that is measured best."""
        errors = self.of_kind("opening")["std_error"].dropna()
        error = errors.min() if len(errors) else self.table["std_error"].min()
        return error * (ndtri(0.8) - ndtri(FALSE_DISCOVERY_RATE * max(self._weights().values()) / 2))

    def baseline_with(self, wanted: Callable[[GameSet], bool]) -> Baseline:
        """The baseline that allows for only the `wanted` discoveries."""
        held = [one for one in self._discoveries if not one.is_outcome]
        masks = [one.mask(self.baseline) for one in held if wanted(one)]
        return self.baseline if len(masks) == len(held) else self._first_baseline.adding(*masks)

    def _weights(self) -> dict[GameSet, float]:
        """Each tested set's share of the false discovery rate."""
        variations = sum(one.is_variation for one in self.tested)
        share = _SHARE_OF_VARIATIONS if variations else 0
        usual = (1 - share) / max(len(self.tested) - variations, 1)
        return {one: min(share / variations, usual / 3) if one.is_variation else usual for one in self.tested}

    def _effect(self, game_set: GameSet) -> Estimate:
        if game_set not in self.tested:
            return Estimate()
        effect = game_set.effect(self.baseline_with(lambda other: not other.overlaps(game_set)))
        # A set that is just what the discoveries leave over cannot be told from them.
        return effect if effect.is_known else game_set.effect(self._first_baseline)


def analyse(search: ForwardSelection) -> Found:
    """The leaks and the strengths, each ranked by size times how often it arises."""
    clear = search.table[search.table["clear"]].drop(columns="clear")
    leaks = clear[clear["elo"] < 0].sort_values("overall_elo", kind="stable")
    strengths = clear[clear["elo"] > 0].sort_values("overall_elo", ascending=False, kind="stable")
    answers = [_answer(search, "costs", "leaks", leaks), _answer(search, "earns", "strengths", strengths)]
    return Found({"leaks": leaks, "strengths": strengths}, answers=answers)


def _answer(search: ForwardSelection, verb: str, name: str, table: pd.DataFrame) -> Answer:
    question = f"What {verb} me most?"
    if len(table):
        top = table.head(_MOST_ON_THE_FIRST_SCREEN).to_dict("records")
        figures = tuple(elo_figure(row["label"], row) for row in top)
        detail = "Ranked by size times how often each arises."
        return Answer(question, top[0]["label"], detail, 1, tables=(name,), figures=figures, pinned=True)
    if not search.tested:
        detail = "It takes some hundreds of games to compare openings."
        return Answer(question, "Too few games to tell", detail, sureness="unsure", pinned=True)
    detail = (
        f"Of {counted(len(search.tested), 'opening')} and situations compared, none {verb} you more than "
        f"chance would explain. Up to about {search.smallest_detectable():.0f} Elo could have been missed, "
        "and more in what you seldom play."
    )
    return Answer(question, "Nothing stands out", detail, sureness="unsure", pinned=True)
