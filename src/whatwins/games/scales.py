"""Who evaluated a game. Each evaluator has a scale of its own, and a study takes only one."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from whatwins.text import counted

if TYPE_CHECKING:
    import pandas as pd

SOURCE = "source"
HOW_TO_EVALUATE = "`whatwins analyse SOURCE --store DIR` evaluates them with an engine; then study DIR."
# The column `evaluated_by`, from a part's. That names only engines, so earlier parts need no change.
EVALUATED_BY = f"if(evaluations IS NULL, NULL, coalesce(evaluated_by, '{SOURCE}'))"

_OF_AN_ENGINE = re.compile(r"(?P<name>.*), (?P<nodes>[0-9]{1,18}) nodes")
_LARGEST_QUIET_LACK = 0.1  # the share of the games that may have no evaluations without a warning


def evaluator(engine: str, nodes: int) -> str:
    """A value of `evaluated_by`."""
    return f"{engine}, {nodes} nodes"


def improves(new: str | None, old: str | None) -> bool:
    """Whether nothing is lost if `new` takes the place of `old`: that is none, or a shallower search."""
    if new is None or old is None:
        return new is not None
    deep, shallow = _OF_AN_ENGINE.fullmatch(new), _OF_AN_ENGINE.fullmatch(old)
    return bool(
        deep and shallow and deep["name"] == shallow["name"] and int(deep["nodes"]) > int(shallow["nodes"])
    )


def is_shallower(evaluated_by: str | None, nodes: int) -> bool:
    """Whether it is known to be a search of fewer nodes. A source's depth is not known."""
    engine = _OF_AN_ENGINE.fullmatch(evaluated_by or "")
    return bool(engine and int(engine["nodes"]) < nodes)


def whose(evaluated_by: str) -> str:
    """As in 'evaluations by ...'."""
    if engine := _OF_AN_ENGINE.fullmatch(evaluated_by):
        return f"{engine['name']} at {int(engine['nodes']):,} nodes"
    return "their source" if evaluated_by == SOURCE else evaluated_by


@dataclass(frozen=True)
class Scales:
    """How many `games` each evaluator has, with None for those that have no evaluations."""

    games: Counter[str | None]

    @classmethod
    def of(cls, evaluated_by: "pd.Series") -> "Scales":
        games: Counter[str | None] = Counter({None: len(evaluated_by) - int(evaluated_by.count())})
        games.update({str(name): count for name, count in evaluated_by.value_counts().items()})
        return cls(games)

    @property
    def evaluators(self) -> list[str]:
        """The commonest first."""
        return sorted(filter(None, self.games), key=lambda name: (-self.games[name], name))

    @property
    def commonest(self) -> str | None:
        return next(iter(self.evaluators), None)

    @property
    def are_mixed(self) -> bool:
        return len(self.evaluators) > 1

    @property
    def shortfall(self) -> str:
        """For a study of the commonest scale: which games that leaves out, if it matters, and what to do."""
        if self.commonest is None:
            return ""
        kept, everything = self.games[self.commonest], self.games.total()
        if self.are_mixed:
            return (
                f"This uses the {counted(kept, 'game')} evaluated by {whose(self.commonest)}, and leaves out "
                f"{everything - kept - self.games[None]:,} on another scale. "
                "`whatwins analyse --replace` puts them all on one."
            )
        if self.games[None] <= _LARGEST_QUIET_LACK * everything:
            return ""
        flag = " --replace" if self.commonest == SOURCE else ""
        return (
            f"Only {kept:,} of {everything:,} games have evaluations. "
            f"`whatwins analyse{flag}` evaluates them all."
        )

    @property
    def mixture(self) -> str:
        """For a user's own code, which is given every scale."""
        each = "; ".join(f"{self.games[name]:,} by {whose(name)}" for name in self.evaluators)
        return (
            f"These games were evaluated on different scales ({each}). The column evaluated_by tells them "
            "apart, and `whatwins analyse --replace` puts them all on one."
        )
