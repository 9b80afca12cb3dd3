"""What `worth` and `pieces` share: from a snapshot of each game to a fit, its table and its warnings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.result import Answer, Found, FunnelStep, Result
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.fitting import Formula, RegressionFit, Row, regress
from whatwins.studies.shared.regression.noise import NOISE_COUNTS, RatingNoise, rating_noise
from whatwins.studies.shared.regression.rows import GameRows, Grouping, Rows, games_by
from whatwins.studies.worth.settings import fixed_ply
from whatwins.studies.worth.snapshots import CONTRADICTS_RESULT, Snapshots
from whatwins.studies.worth.terms import CLOCK_STRETCHES

ASSOCIATION = (
    "A worth is an association, not a cause: whoever is ahead in it may also be playing better that day."
)

# A player who mates after their flag has fallen loses, so a few endings may contradict their results.
_MOST_CONTRADICTIONS, _LARGEST_SHARE_OF_CONTRADICTIONS = 2, 0.05
# Players go berserk on seeing the opponent's rating.
_FOLLOW_SHOWN_RATINGS = ("berserk", "white_berserk", "black_berserk", "white_rating", "black_rating")
_MOMENTS = {
    "random": "at a random point of a game",
    "early": "in the first third of a game",
    "middle": "in the middle third of a game",
    "late": "in the last third of a game",
}
_HOW_TO_GET = " Ask Lichess to export them, or import the sources again if the store was made without them."
_LACKING = {
    "clock": f"none has clocks at this snapshot.{_HOW_TO_GET}",
    "evaluation": f"none has an engine's evaluation at this snapshot.{_HOW_TO_GET}",
    "berserk": "they do not say who went berserk, and have no clocks that would show it.",
}


@dataclass(frozen=True)
class Valuation:
    """`mismatch` is a warning when the moves do not belong to the results, and else empty."""

    games: GameRows
    main: RegressionFit
    others: dict[Any, RegressionFit]
    effects: list[Row]
    noise: RatingNoise
    funnel: list[FunnelStep]
    mismatch: str

    def result(self, study: str, subject: str, question: str, own: dict[str, Any], found: Found) -> Result:
        """With the table `rating_noise`. A mismatch is the only answer to the `question`, and warns first."""
        found.tables["rating_noise"] = pd.DataFrame(self.noise.by_noise(self.main))
        settings = own | asdict(self.games.settings) | self.noise.settings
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
    counts = games.count({"kinds": Grouping(("legal", "lacking", "last_position")), "noise": NOISE_COUNTS})
    steps = _steps(counts["kinds"], snapshots)
    fits = regress(games, {None: main, **others})
    regression = fits.pop(None)
    funnel = wording.fitted_funnel(games, regression, *steps)
    noise = rating_noise(counts["noise"], regression, games.settings.rating_noise)
    noise = replace(noise, uncorrected=snapshots.terms_using(_FOLLOW_SHOWN_RATINGS))
    effects = noise.with_corrections(regression.effects(), regression)
    return Valuation(games, regression, fits, effects, noise, funnel, _mismatch(counts["kinds"]))


def moment(snapshot: str) -> str:
    """As in 'after 20 half-moves'."""
    return _MOMENTS.get(snapshot) or f"after {fixed_ply(snapshot)} half-moves"


def snapshot_step(snapshot: str, quiet: bool) -> str:
    """For the funnel."""
    if ply := fixed_ply(snapshot):
        return f"longer than {ply} half-moves" + (", and quiet there" if quiet else "")
    third = "" if snapshot == "random" else f" in the {snapshot} third"
    return f"has a {'quiet ' if quiet else ''}position{third}"


def _steps(kinds: Rows, snapshots: Snapshots) -> list[FunnelStep]:
    by_lack = games_by(kinds, "lacking")
    left = sum(by_lack.values()) - by_lack.get(0, 0)
    steps = [
        FunnelStep("has moves, all legal", int(kinds["games"][kinds["legal"]].sum())),
        FunnelStep(snapshot_step(snapshots.names[0], snapshots.quiet), left),
    ]
    if not steps[0].games:
        raise NoAnswerError(
            f'Positions need moves, and no selected game passes "{steps[0].step}". '
            "The source may hold only results, or have been imported with --headers-only."
        )
    for number, term in enumerate(snapshots.terms, 2):
        if number in by_lack:
            left -= by_lack[number]
            term = "clock" if term in CLOCK_STRETCHES else term
            if not left:
                why = _LACKING.get(term, "it is null, infinite or too large in every one.")
                raise NoAnswerError(f"The {steps[-1].games:,} games cannot value {term}: {why}")
            steps.append(FunnelStep(f"has a value for {term}", left))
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
