"""What costs and earns the most. These are the extremes of many, so they are tested together and shrunk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.stats.shrinkage import shrink_with_interval
from whatwins.studies.player.comparing import Baseline, Effect, records

FALSE_DISCOVERY_RATE = 0.05
# The spreads, in Elo, of the normal priors that are mixed to fit the estimates.
PRIOR_SCALES = np.array([20.0, 40, 80, 160, 320])
# The share of the false discoveries allowed to variations and lines, which are many and overlap.
_SHARE_OF_PARTS = 0.25
_WORTH_ANOTHER_LOOK = 0.2
_COLUMNS = ["kind", "name", "colour", "label", "games", "rating_change"]


@dataclass(frozen=True, eq=False)
class Suspect:
    """Some of the player's games, which may cost or earn.

    Most are known by the first moves, and are compared with the other games, allowing for `controls`.
    An outcome, such as having a lead, `is_mirrored`: it is compared with the opponents' same outcome.
    Of the suspects of one `family` that share games, only one is named. A part is a narrower one.
    """

    kind: str
    name: str
    rows: np.ndarray
    colour: str | None = None
    family: str = ""
    is_part: bool = False
    is_mirrored: bool = False
    controls: tuple[np.ndarray, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name}, as {self.colour.capitalize()}" if self.colour else self.name

    def marks(self, baseline: Baseline) -> np.ndarray:
        marked = np.zeros(len(baseline.score), bool)
        marked[self.rows] = True
        return marked

    def overlaps(self, other: "Suspect") -> bool:
        if other is self:
            return True
        related = self.family and (self.family, self.colour) == (other.family, other.colour)
        return bool(related and np.isin(self.rows, other.rows).any())

    def p_value(self, baseline: Baseline) -> float:
        fit, marked = self._comparison(baseline)
        return fit.p_value(marked)

    def effect(self, baseline: Baseline) -> Effect:
        fit, marked = self._comparison(baseline)
        return fit.effect(marked)

    def _comparison(self, baseline: Baseline) -> tuple[Baseline, np.ndarray]:
        if self.is_mirrored:
            return baseline.within(self.rows, *self.controls), np.ones(len(self.rows), bool)
        return baseline.adding(*self.controls) if self.controls else baseline, self.marks(baseline)


class Search:
    """Forward selection, so that a leak does not make the games beside it look like strengths.

    The k-th suspect is named if its weighted p-value is under k times the rate, as in the stepwise rule of
    Yoav Benjamini and Yulia Gavrilov. Each is then held fixed while the others are tested again.
    """

    def __init__(self, games: pd.DataFrame, suspects: Sequence[Suspect]) -> None:
        self._games, self._plain = games, Baseline.of(games)
        self.suspects = [suspect for suspect in suspects if len(suspect.rows)]
        self.named: list[Suspect] = []
        self.baseline = self._plain
        p_values = {suspect: suspect.p_value(self._plain) for suspect in self.suspects}
        self._testable = [suspect for suspect, p_value in p_values.items() if p_value < 1]
        weights = self._weights()
        while p_values := {suspect: p for suspect, p in p_values.items() if p < _WORTH_ANOTHER_LOOK}:
            # Two suspects that split the same games say the same: name the smaller.
            lowest = min(p / weights[suspect] for suspect, p in p_values.items())
            tied = [suspect for suspect, p in p_values.items() if p / weights[suspect] <= 1.1 * lowest]
            if lowest > FALSE_DISCOVERY_RATE * (len(self.named) + 1):
                break
            best = min(tied, key=lambda suspect: len(suspect.rows))
            self.named.append(best)
            if not best.is_mirrored:
                self.baseline = self.baseline.adding(best.marks(self.baseline))
            p_values = {one: one.p_value(self.baseline) for one in p_values if not one.overlaps(best)}

    @property
    def tested(self) -> int:
        return len(self._testable)

    @property
    def detectable(self) -> float:
        """The least Elo that would be named four times in five, in the opening that is measured best."""
        errors = self.of_kind("opening")["std_error"].dropna()
        error = errors.min() if len(errors) else self.table["std_error"].min()
        return error * (ndtri(0.8) - ndtri(FALSE_DISCOVERY_RATE * max(self._weights().values()) / 2))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each suspect but the parts that are not named, with the suspects as its index."""
        shown = [suspect for suspect in self.suspects if not suspect.is_part or suspect in self.named]
        effects = np.reshape([self._effect(suspect) for suspect in shown], (-1, 2))
        facts = [
            {"kind": one.kind, "name": one.name, "colour": one.colour, "label": one.label} | record
            for one, record in zip(shown, records(self._games, [one.rows for one in shown]), strict=True)
        ]
        table = pd.DataFrame(facts, index=shown, columns=None if facts else _COLUMNS).assign(
            **shrunk(*effects.T)
        )
        excludes_zero = (table["lower"] > 0) | (table["upper"] < 0)
        return table.assign(
            clear=table.index.isin(self.named) & excludes_zero,
            overall_elo=table["elo"] * table["games"] / len(self._games),
        )

    def of_kind(self, *kinds: str) -> pd.DataFrame:
        return self.table[self.table["kind"].isin(kinds)]

    def clear(self, sign: int) -> pd.DataFrame:
        """The leaks (-1) or the strengths (1), by their size times how often they arise."""
        found = self.table[self.table["clear"] & (sign * self.table["elo"] > 0)]
        return found.sort_values("overall_elo", ascending=sign < 0, kind="stable")

    def holding(self, wanted: Callable[[Suspect], bool]) -> Baseline:
        """The baseline that holds fixed only some of the named suspects."""
        held = [suspect for suspect in self.named if not suspect.is_mirrored]
        kept = [suspect.marks(self._plain) for suspect in held if wanted(suspect)]
        return self.baseline if len(kept) == len(held) else self._plain.adding(*kept)

    def _weights(self) -> dict[Suspect, float]:
        parts = sum(suspect.is_part for suspect in self._testable)
        share = _SHARE_OF_PARTS if parts else 0
        whole = (1 - share) / max(len(self._testable) - parts, 1)
        return {one: min(share / parts, whole / 3) if one.is_part else whole for one in self._testable}

    def _effect(self, suspect: Suspect) -> Effect:
        if suspect not in self._testable:
            return Effect()
        effect = suspect.effect(self.holding(lambda other: not other.overlaps(suspect)))
        # What the named suspects leave over cannot be told from them.
        return suspect.effect(self._plain) if np.isnan(effect.elo) else effect


def shrunk(elo: np.ndarray, std_error: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of estimates that are shrunk together, NaN where an estimate is."""
    known = np.isfinite(elo)
    columns = np.full((3, len(elo)), np.nan)
    if known.any():
        columns[:, known] = shrink_with_interval(elo[known], std_error[known], PRIOR_SCALES)
    return dict(zip(("elo", "lower", "upper"), columns, strict=True)) | {
        "raw_elo": elo,
        "std_error": std_error,
    }
