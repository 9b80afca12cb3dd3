"""What `worth` and `pieces` share: from a snapshot of each game to a fit, its table and its warnings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from whatwins.errors import NoAnswerError
from whatwins.games.scales import HOW_TO_EVALUATE
from whatwins.result import Answer, Found, FunnelStep, Result
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.fitting import Formula, RegressionFit, regress
from whatwins.studies.shared.regression.rows import GameRows, Grouping, Rows, games_by
from whatwins.studies.shared.regression.within import with_within
from whatwins.studies.worth.settings import fixed_ply
from whatwins.studies.worth.snapshots import CONTRADICTS_RESULT, Snapshots
from whatwins.studies.worth.terms import CLOCK_STRETCHES
from whatwins.text import listed

ASSOCIATION = (
    "A worth is an association, not a cause: whoever is ahead in it may also be playing better that day."
)

# A player who mates after their flag has fallen loses, so a few endings may contradict their results.
_MOST_CONTRADICTIONS, _LARGEST_SHARE_OF_CONTRADICTIONS = 2, 0.05
# Beside a control for berserk, a term that uses these would measure something else.
_SHOW_BERSERK = tuple(f"{side}{name}" for side in ("", "white_", "black_") for name in ("berserk", "clock"))
_LARGEST_QUIET_LOSS = 0.1  # the share of the games that terms without a value may cost without a warning
_MOMENTS = {
    "random": "at a random point of a game",
    "early": "in the first third of a game",
    "middle": "in the middle third of a game",
    "late": "in the last third of a game",
}
_LACKING = {
    "clock": "none has clocks at this snapshot. Export the games with their clocks, or import the sources "
    "again if the store was made without them.",
    "evaluation": f"none has an engine's evaluation at this snapshot. {HOW_TO_EVALUATE}",
}


@dataclass(frozen=True)
class Valuation:
    """`mismatch` is a warning when the moves do not belong to the results, and else empty.

    Of the games that have `positions`, each term has `lost` those in which it is the first without a value.
    """

    games: GameRows
    main: RegressionFit
    others: dict[Any, RegressionFit]
    funnel: list[FunnelStep]
    mismatch: str
    positions: int
    lost: dict[str, int]

    @property
    def loss_warning(self) -> str:
        """If the values are from only some of the games, which may be unlike the rest."""
        lost = sum(self.lost.values())
        if lost <= _LARGEST_QUIET_LOSS * self.positions:
            return ""
        return (
            f"Only {self.positions - lost:,} of {self.positions:,} games have a value for "
            f"{listed(list(self.lost))}, so every worth is from those alone."
        )

    def result(self, study: str, subject: str, question: str, own: dict[str, Any], found: Found) -> Result:
        """A mismatch is the only answer to the `question`, and warns first."""
        settings = own | asdict(self.games.settings)
        result = wording.result_of(study, subject, self.games, settings, self.funnel, found)
        if not self.mismatch:
            return result
        headline = "No answer: the moves contradict the results"
        answer = Answer(question, headline, weight=0.9, warning=self.mismatch)
        warnings = [self.mismatch, *result.warnings]
        return replace(result, findings=[self.mismatch], warnings=warnings, answers=[answer])


def value_terms(
    games: GameRows, snapshots: Snapshots, main: Formula, others: Mapping[Any, Formula]
) -> Valuation:
    """Fit the `main` model, which is at the main snapshot, and the `others` in the same passes."""
    kinds = games.count({"kinds": Grouping(("legal", "lacking", "last_position"))})["kinds"]
    positions, lost = positions_and_losses(kinds, snapshots)
    steps = _steps(kinds, snapshots, positions, lost)
    fits = regress(games, {None: main, **others})
    funnel = wording.fitted_funnel(games, fits[None], *steps)
    fits = with_within(games, fits, berserk=not snapshots.terms_using(_SHOW_BERSERK))
    return Valuation(games, fits.pop(None), fits, funnel, _mismatch(kinds), positions, lost)


def positions_and_losses(counts: Rows, snapshots: Snapshots) -> tuple[int, dict[str, int]]:
    """From counts by `lacking`, as `Valuation` has them."""
    by_lack, lost = games_by(counts, "lacking"), Counter[str]()
    for number, term in enumerate(snapshots.terms, 2):
        if number in by_lack:
            lost["clock" if term in CLOCK_STRETCHES else term] += by_lack[number]
    return sum(by_lack.values()) - by_lack.get(0, 0), dict(lost)


def moment(snapshot: str) -> str:
    """As in 'after 20 half-moves'."""
    return _MOMENTS.get(snapshot) or f"after {fixed_ply(snapshot)} half-moves"


def snapshot_step(snapshot: str, quiet: bool) -> str:
    """For the funnel."""
    if ply := fixed_ply(snapshot):
        return f"longer than {ply} half-moves" + (", and quiet there" if quiet else "")
    third = "" if snapshot == "random" else f" in the {snapshot} third"
    return f"has a {'quiet ' if quiet else ''}position{third}"


def _steps(kinds: Rows, snapshots: Snapshots, positions: int, lost: dict[str, int]) -> list[FunnelStep]:
    steps = [
        FunnelStep("has moves, all legal", int(kinds["games"][kinds["legal"]].sum())),
        FunnelStep(snapshot_step(snapshots.names[0], snapshots.quiet), positions),
    ]
    if not steps[0].games:
        raise NoAnswerError(
            f'Positions need moves, and no selected game passes "{steps[0].step}". '
            "The source may hold only results, or have been imported with --headers-only."
        )
    for term, games in lost.items():
        if games == steps[-1].games:
            why = _LACKING.get(term, "it is null, infinite or too large in every one.")
            raise NoAnswerError(f"The {games:,} games cannot value {term}: {why}")
        steps.append(FunnelStep(f"has a value for {term}", steps[-1].games - games))
    return steps


def _mismatch(kinds: Rows) -> str:
    checked = kinds["games"][kinds["last_position"] > 0].sum()
    wrong = kinds["games"][kinds["last_position"] == CONTRADICTS_RESULT].sum()
    if wrong <= max(_MOST_CONTRADICTIONS, _LARGEST_SHARE_OF_CONTRADICTIONS * checked):
        return ""
    return (
        f"The moves do not seem to belong to the results: in {wrong:,} of {checked:,} games that were won on "
        "the board, the recorded winner is the other side. Values from these games mean nothing until that "
        "is mended; check how the source joined moves to results."
    )
