"""What costs and earns the most. These are the extremes of many, so they are tested together and shrunk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whatwins.result import Answer, Found
from whatwins.stats.estimate import Estimate
from whatwins.studies.player.comparing import Baseline, elo_figure, reaching_zero, records, shrunk_columns
from whatwins.text import counted, joined

FALSE_DISCOVERY_RATE = 0.05
# The share of the false discoveries allowed to variations and lines, which are many and overlap.
_SHARE_OF_VARIATIONS = 0.25
_P_VALUE_TO_RETEST = 0.2
P_VALUE_UNCONFIRMED = 0.5  # counts as tested, and is never a discovery
_MOST_ON_THE_FIRST_SCREEN = 3
_COMMONEST = 5
_COLUMNS = ["kind", "name", "colour", "label", "games", "rating_change"]


@dataclass(frozen=True, eq=False)
class GameSet:
    """Some `rows` of the player's games, such as an opening's, which may cost or earn.

    What puts a game in a set must not depend on how it went. A set is compared with the other games, allowing
    for `controls`. Of the sets of one `family` that share games, only one can be a discovery.
    One that `is_expected_to_cost` is not picked from many, so it has a plain test and is not shrunk.
    """

    kind: str
    name: str
    rows: np.ndarray
    colour: str | None = None
    family: str = ""
    is_variation: bool = False
    is_expected_to_cost: bool = False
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
        return baseline.allowing_for(self.controls).p_value(self.mask(baseline))

    def effect(self, baseline: Baseline) -> Estimate:
        return baseline.allowing_for(self.controls).effect(self.mask(baseline))


class ForwardSelection:
    """Finds the sets that differ one at a time, so that a leak does not make its neighbours look strong.

    The k-th set is a discovery if its weighted p-value is under k times the rate, as in the stepwise rule of
    Yoav Benjamini and Yulia Gavrilov. `baseline` then allows for it while the others are tested again.
    """

    def __init__(self, games: pd.DataFrame, sets: Sequence[GameSet]) -> None:
        self._games, self._sets = games, [one for one in sets if len(one.rows)]
        self.baseline = self._first_baseline = Baseline.of(games)
        expected = [
            one for one in self._sets if one.is_expected_to_cost and one.effect(self.baseline).upper < 0
        ]
        self._discoveries = list(expected)
        self.baseline = self.baseline.adding(*(one.mask(self.baseline) for one in expected))
        p_values = {one: one.p_value(self.baseline) for one in self._sets if one not in expected}
        self.tested = [*expected, *(one for one, p_value in p_values.items() if p_value < 1)]
        weights = self._weights()
        while weighted := {one: p / weights[one] for one, p in p_values.items() if p < _P_VALUE_TO_RETEST}:
            lowest = min(weighted.values())
            if lowest > FALSE_DISCOVERY_RATE * (len(self._discoveries) - len(expected) + 1):
                break
            # Two sets that split the same games say the same: take the smaller.
            tied = [one for one, p_value in weighted.items() if p_value <= 1.1 * lowest]
            best = min(tied, key=lambda one: len(one.rows))
            self._discoveries.append(best)
            self.baseline = self.baseline.adding(best.mask(self.baseline))
            p_values = {one: one.p_value(self.baseline) for one in weighted if not one.overlaps(best)}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each set, which is its index. An opening's variations are there only as discoveries."""
        single_hours = [one for one in self._sets if one.is_variation and one.kind == "hour"]
        others = [
            one
            for one in self._sets
            if not one.is_variation or (one in self._discoveries and one not in single_hours)
        ]
        table = self._shrunk_together(others)
        if single_hours:
            table = pd.concat([table, self._shrunk_together(single_hours)])
        named = table.index[table["clear"]]
        table = reaching_zero(
            table, np.array([not any(map(one.overlaps, named)) for one in table.index], bool)
        )
        return table.assign(overall_elo=table["elo"] * table["games"] / len(self._games))

    def _shrunk_together(self, sets: Sequence[GameSet]) -> pd.DataFrame:
        rows = [
            {"kind": one.kind, "name": one.name, "colour": one.colour, "label": one.label} | record
            for one, record in zip(sets, records(self._games, (one.rows for one in sets)), strict=True)
        ]
        effects = [self._effect(one) for one in sets]
        columns = shrunk_columns(effects, np.array([one in self._discoveries for one in sets], bool))
        for place, (one, effect) in enumerate(zip(sets, effects, strict=True)):
            if one.is_expected_to_cost:
                clear = effect.upper < 0 or (one in self._discoveries and effect.lower > 0)
                for name, value in (effect.named("elo", prefix="") | {"clear": clear}).items():
                    columns[name][place] = value
        return pd.DataFrame(rows, index=sets, columns=None if rows else _COLUMNS).assign(**columns)

    def of_kind(self, *kinds: str) -> pd.DataFrame:
        return self.table[self.table["kind"].isin(kinds)]

    def baseline_with(self, wanted: Callable[[GameSet], bool]) -> Baseline:
        """The baseline that allows for only the `wanted` discoveries."""
        masks = [one.mask(self.baseline) for one in self._discoveries if wanted(one)]
        return self.baseline if len(masks) == len(self._discoveries) else self._first_baseline.adding(*masks)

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
    answers = [_answer(search, "cost", "leaks", leaks), _answer(search, "earn", "strengths", strengths)]
    return Found({"leaks": leaks, "strengths": strengths}, answers=answers)


def _answer(search: ForwardSelection, verb: str, name: str, table: pd.DataFrame) -> Answer:
    question = f"What {verb}s me most?"
    if len(table):
        top = table.head(_MOST_ON_THE_FIRST_SCREEN).to_dict("records")
        figures = tuple(elo_figure(row["label"], row) for row in top)
        detail = "Ranked by size times how often each arises." if len(table) > 1 else ""
        return Answer(question, top[0]["label"], detail, 1, tables=(name,), figures=figures)
    if search.table["elo"].isna().all():
        detail = "It takes some hundreds of games to compare openings."
        return Answer(question, "Too few games to tell", detail, sureness="unsure", is_empty=True)
    detail = (
        f"Of {counted(len(search.tested), 'opening')} and situations compared, none {verb}s you more than "
        "chance would explain."
    )
    detail = joined(detail, _could_be_missed(search, verb))
    return Answer(question, "Nothing stands out", detail, sureness="unsure", is_empty=True)


def _could_be_missed(search: ForwardSelection, verb: str) -> str:
    """The farthest end of the commonest sets' intervals, so that the reader can find it in a table."""
    known = search.table.dropna(subset="elo")
    openings = known[known["kind"] == "opening"]
    common = (openings if len(openings) else known).nlargest(_COMMONEST, "games")
    ends = -common["lower"] if verb == "cost" else common["upper"]
    if ends.max() < 1:
        return ""
    kind, colours = ("opening", ", of both colours together,") if len(openings) else ("situation", "")
    which = f"Your commonest {kind}"
    if len(common) > 1:
        which = f"One of your {len(common)} commonest {kind}s{colours}"
    return f"{which} could still {verb} up to {ends.max():.0f} Elo, and a rarer one more."
