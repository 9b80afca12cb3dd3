"""The verdict: what the evidence allows us to claim.

Results can run in streaks because one causes the next, or because a player has good and bad days, which we
call form. `decide` tells the two apart, from `Evidence` alone: it reads no games and words nothing.
Every estimate here is of what one earlier win in place of a loss adds to the next game's log odds.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from statistics import fmean
from typing import Any

import numpy as np

from whatwins.stats.estimate import Estimate
from whatwins.studies.momentum.settings import LUCK

# In log odds: 5 percentage points of an even game, or 35 Elo.
WORTH_CARING = 0.2
# With no effect at all the models read up to this far from zero, however many games there are.
MODEL_ERROR = 0.02
# Posterior standard deviations from zero at which an effect shows about four times in five. The textbook's
# 2.8 is too few: the prior has a peak at zero, which narrows a null posterior and pulls a real effect in.
DETECTABLE = 3.5
# A check passes only if it would have shown half of an effect worth caring about.
_CHECK_REACH = WORTH_CARING / 2

# In standard errors. Two checks this far from zero fail together by chance in one run of forty.
CHECK_FAILS_AT = 2.5
# Standard errors that count, where a contest table's rows are taken otherwise than as written.
BEYOND_CHANCE, _MOVED = 3, 2
# A wrong order dilutes a real effect, so a trace of it is all that can be asked for.
_A_TRACE = 0.75


class Claim(StrEnum):
    EFFECT = "effect"  # a win is followed by more wins, beyond what form explains
    REVERSE = "reverse"  # a loss is
    STREAKY = "streaky"  # results come in runs, which may be only form
    NONE = "none"  # an effect worth caring about would have shown
    TOO_FEW = "too-few"  # the games do not settle it: they are too few, or the evidence is mixed
    WITHHELD = "withheld"  # the games cannot be trusted to say, or the models were not asked for


class Reason(StrEnum):
    """Why a claim is made. The values are those of the column `reason_code`."""

    # From the adjusted and the strict model
    SURVIVES_FORM = auto()
    SURVIVES_BUT_CHECK_FAILS = auto()
    FORM_OR_LASTING_EFFECT = auto()
    FORM_OR_EFFECT = auto()
    NOTHING_SHOWS = auto()
    MODELS_DISAGREE = auto()
    CHECK_BORDERLINE = auto()
    CHECK_FAILS = auto()
    NARROW_PRIOR = auto()
    # From the luck of the pairing
    LUCK_SHOWS_EFFECT = auto()
    LUCK_SHOWS_ONLY_FORM = auto()
    LUCK_LACKS_GAMES = auto()
    LUCK_UNUSABLE = auto()
    # Where there is no estimate to go by
    MODELS_NOT_ASKED = auto()
    GAMES_UNSUITABLE = auto()
    NOTHING_TO_MEASURE = auto()
    ROWS_GROUPED = auto()
    DEPENDS_ON_REPEATS = auto()
    DEPENDS_ON_ORDER = auto()


class Outcome(StrEnum):
    """Of a check."""

    PASSES = "passes"
    FAILS = "fails"
    UNCLEAR = "unclear"
    NO_POWER = "no power"


class EarlierResults(Enum):
    """A check: if the adjusted model allows for all form, results before the last one add nothing to it."""

    ADD_NOTHING = auto()
    MAY_HELP = auto()
    HELP = auto()
    HURT = auto()


@dataclass(frozen=True)
class Slopes:
    """The estimate by three models, each of which allows for more form than the one before.

    `adjusted` allows for form that lasts a session, `strict` also for form that changes within a few games,
    and `strictest` also for form that halves in one. That is needed only where earlier results help.
    """

    adjusted: Estimate
    strict: Estimate
    earlier_results: EarlierResults = EarlierResults.ADD_NOTHING
    strictest: Estimate | None = None


@dataclass(frozen=True)
class Obstacle:
    """Why there are no slopes. `explanation` tells the user the cause and the remedy."""

    reason: Reason
    explanation: str


@dataclass(frozen=True)
class Precision:
    """How much `games` games say. They are counted as they were played, whether fitted or not.

    The standard error from n such games is `error_of_a_game` over the root of n, and an effect of
    `errors_to_show` standard errors is claimed four times in five. It `is_rough` where the games are too few
    to measure that error, and a usual one stands in.

    For an average over `players`, further games come from further players. `spread` is the standard deviation
    of their own effects, and they count for `effective_players`, who are fewer where some have most games.
    """

    games: int
    error_of_a_game: float
    errors_to_show: float = 2.8
    is_rough: bool = False
    players: int = 1
    effective_players: float = 1
    spread: float = 0


@dataclass(frozen=True)
class Luck:
    """What a win does when it was due to meeting an easier opponent by chance, which form cannot imitate.

    `estimate` is from `pairs` pairs of games by `players` players, and `player` names the only one.
    `flaw` says why the experiment does not hold, and `shortfall` how many more games it needs; either may be
    empty. An estimate comes with its `assumption`. It is `asked` for by --model luck, and otherwise joins the
    default models.
    """

    estimate: Estimate | None = None
    pairs: int = 0
    players: int = 0
    player: str | None = None
    flaw: str = ""
    shortfall: str = ""
    assumption: str = ""
    asked: bool = False
    precision: Precision | None = None


@dataclass(frozen=True)
class Repeats:
    """`rows` of a table's `all_rows` repeat another.

    `without` is None if too few others are left, or if the repeats `are_negligible`.
    """

    rows: int
    all_rows: int
    without: Slopes | None = None
    change_the_slope: bool = False
    are_negligible: bool = False


@dataclass(frozen=True)
class Ties:
    """In `contests` rows, a contestant has another at the same time, so the order of play is a guess.

    `other_orders` are the adjusted model's slopes with those rows reversed, and shuffled. `grouped_by` is
    "winner" or "loser" where the rows of one time look sorted by that side.
    """

    contests: int
    other_orders: Mapping[str, Estimate]
    grouped_by: str | None = None
    schedule_follows_results: bool = False


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that bears on one verdict. There is one for each `group` of games and each --history.

    With neither `slopes` nor an `obstacle`, the adjusted and the strict model were not asked for.
    `luck` is only for chess, and `repeats` and `ties` only for other contests, such as tennis.
    """

    slopes: Slopes | None = None
    obstacle: Obstacle | None = None
    luck: Luck | None = None
    repeats: Repeats | None = None
    ties: Ties | None = None
    worth_caring: float = WORTH_CARING
    prior_scale: float = math.inf
    # These are reported with the verdict, and do not bear on it.
    history: int = 1  # how many earlier results count
    group: Mapping[str, str] = field(default_factory=dict)
    players: tuple[str, ...] = ()
    games: int = 0
    players_differ: bool = False
    games_left_out: str = ""
    advice_if_too_few: str = ""
    precision: Precision | None = None  # of the strict model, which a claim of an effect waits for


@dataclass(frozen=True)
class Verdict:
    """`estimate` is the figure to report, and is by `model`. Some verdicts have neither."""

    claim: Claim
    reason: Reason
    model: str | None = None
    estimate: Estimate = field(default_factory=Estimate)
    leaves_out_repeats: bool = False

    @property
    def is_by_luck(self) -> bool:
        """Whether it rests on the luck of the pairing, with an estimate or without one."""
        return self.model == LUCK or self.reason in (Reason.LUCK_LACKS_GAMES, Reason.LUCK_UNUSABLE)


def decide(evidence: Evidence) -> Verdict:
    """The models' slopes give a verdict, which the luck of the pairing can overrule."""
    verdict = _by_the_models(evidence)
    if evidence.luck:
        return _with_luck(verdict, evidence.luck)
    return verdict or Verdict(Claim.WITHHELD, Reason.MODELS_NOT_ASKED)


def _by_the_models(evidence: Evidence) -> Verdict | None:
    """What `weigh` says, unless it hangs on repeated rows, on the order of tied rows, or on the prior."""
    if obstacle := evidence.obstacle:
        claim = Claim.TOO_FEW if obstacle.reason == Reason.NOTHING_TO_MEASURE else Claim.WITHHELD
        return Verdict(claim, obstacle.reason)
    if not (slopes := evidence.slopes):
        return None
    verdict = weigh(slopes, evidence.worth_caring)

    repeats = evidence.repeats
    if repeats and repeats.without and repeats.change_the_slope:
        slopes = repeats.without
        without = weigh(slopes, evidence.worth_caring)
        if without.claim != verdict.claim and (_finds_something(without) or _finds_something(verdict)):
            return Verdict(Claim.WITHHELD, Reason.DEPENDS_ON_REPEATS)
        verdict = replace(without, leaves_out_repeats=True)

    if evidence.ties and _order_matters(slopes.adjusted, evidence.ties):
        return Verdict(Claim.WITHHELD, Reason.DEPENDS_ON_ORDER, leaves_out_repeats=verdict.leaves_out_repeats)

    # A narrow prior gives a narrow interval about zero, whatever the games say.
    if evidence.prior_scale <= evidence.worth_caring and not _finds_something(verdict):
        return replace(verdict, claim=Claim.TOO_FEW, reason=Reason.NARROW_PRIOR)
    return verdict


def weigh(slopes: Slopes, worth_caring: float = WORTH_CARING) -> Verdict:
    """An effect must show both with and without an allowance for form that changes quickly."""
    adjusted, strict, earlier = slopes.adjusted, slopes.strict, slopes.earlier_results
    form_remains = earlier == EarlierResults.HELP
    check_fails = earlier in (EarlierResults.HELP, EarlierResults.HURT)
    survives = Reason.SURVIVES_BUT_CHECK_FAILS if check_fails else Reason.SURVIVES_FORM

    if side_of(adjusted) < 0 and side_of(strict) < 0:
        return Verdict(Claim.REVERSE, survives, "strict", strict)
    if side_of(adjusted) > 0 and side_of(strict) > 0:
        is_overturned = form_remains and slopes.strictest and side_of(slopes.strictest) <= 0
        if not is_overturned:
            return Verdict(Claim.EFFECT, survives, "strict", strict)

    if form_remains and side_of(adjusted) >= 0:
        return Verdict(Claim.STREAKY, Reason.FORM_OR_LASTING_EFFECT, "adjusted", adjusted)
    if side_of(adjusted) > 0:
        strict_allows_it = strict.upper > adjusted.value
        reason = Reason.FORM_OR_EFFECT if strict_allows_it else Reason.FORM_OR_LASTING_EFFECT
        return Verdict(Claim.STREAKY, reason, "adjusted", adjusted)

    # Where only one model shows something, the other's figure is reported.
    if side_of(adjusted) < 0:
        return Verdict(Claim.TOO_FEW, Reason.MODELS_DISAGREE, "strict", strict)
    if side_of(strict) > 0:
        return Verdict(Claim.TOO_FEW, Reason.MODELS_DISAGREE, "adjusted", adjusted)

    if not could_show(adjusted.std_error, worth_caring):
        return Verdict(Claim.TOO_FEW, Reason.NOTHING_SHOWS, "adjusted", adjusted)
    if earlier == EarlierResults.HURT:
        return Verdict(Claim.TOO_FEW, Reason.CHECK_FAILS, "adjusted", adjusted)
    if earlier == EarlierResults.MAY_HELP:
        return Verdict(Claim.TOO_FEW, Reason.CHECK_BORDERLINE, "adjusted", adjusted)
    return Verdict(Claim.NONE, Reason.NOTHING_SHOWS, "adjusted", adjusted)


def _with_luck(by_models: Verdict | None, luck: Luck) -> Verdict:
    """The luck of the pairing decides wherever it has the power to."""
    if luck.flaw:
        return by_models if by_models and not luck.asked else Verdict(Claim.WITHHELD, Reason.LUCK_UNUSABLE)
    if not (estimate := luck.estimate):
        return by_models or Verdict(Claim.TOO_FEW, Reason.LUCK_LACKS_GAMES)

    direction = Claim.EFFECT if side_of(estimate) > 0 else Claim.REVERSE
    effect = Verdict(direction, Reason.LUCK_SHOWS_EFFECT, LUCK, estimate)
    if abs(estimate.value) >= DETECTABLE * estimate.std_error and side_of(estimate):
        return effect
    # An estimate that is barely clear of zero is more often chance than real where games are few, or where
    # models of far more power find nothing.
    if luck.shortfall:
        return by_models or Verdict(Claim.TOO_FEW, Reason.LUCK_LACKS_GAMES, LUCK, estimate)
    if side_of(estimate):
        return by_models if by_models and by_models.claim == Claim.NONE else effect

    if by_models and _finds_something(by_models):
        # A wide interval about zero does not refute a small effect that the other models measure well.
        if estimate.lower <= by_models.estimate.value <= estimate.upper:
            return by_models
        if side_of(by_models.estimate) > 0:
            return Verdict(Claim.NONE, Reason.LUCK_SHOWS_ONLY_FORM, LUCK, estimate)
    return Verdict(Claim.NONE, Reason.NOTHING_SHOWS, LUCK, estimate)


def _order_matters(as_written: Estimate, ties: Ties) -> bool:
    """The rows are trusted more where nothing shows that results have shaped their order."""
    side = side_of(as_written)
    for other in ties.other_orders.values():
        if side_of(other) != side and abs(other.value) > BEYOND_CHANCE * other.std_error:
            return True
        is_moved = abs(other.value - as_written.value) > _MOVED * max(other.std_error, as_written.std_error)
        is_lost = side != 0 and side_of(other) != side
        if (ties.schedule_follows_results and (is_moved or is_lost)) or (ties.grouped_by and is_lost):
            return True
    traces = [side * other.value / other.std_error for other in ties.other_orders.values()]
    if side > 0:
        return fmean(traces) < 0
    # A knock-out listed backwards fakes a reverse effect, and shuffling leaves half of that.
    return side < 0 and min(traces) < _A_TRACE


def weigh_earlier_results(earlier: Collection[Estimate]) -> EarlierResults:
    """From the slopes of results before the last one."""
    failed = [slope for slope in earlier if check_outcome(slope) == Outcome.FAILS]
    if failed:
        return EarlierResults.HELP if any(slope.value > 0 for slope in failed) else EarlierResults.HURT
    if any(side_of(slope) > 0 for slope in earlier):
        return EarlierResults.MAY_HELP
    return EarlierResults.ADD_NOTHING


def check_outcome(slope: Estimate) -> Outcome:
    if side_of(slope):
        return Outcome.FAILS if abs(slope.value) > CHECK_FAILS_AT * slope.std_error else Outcome.UNCLEAR
    return Outcome.PASSES if could_show(slope.std_error, _CHECK_REACH) else Outcome.NO_POWER


def _finds_something(verdict: Verdict) -> bool:
    return verdict.claim in (Claim.EFFECT, Claim.REVERSE, Claim.STREAKY)


def side_of(estimate: Estimate) -> int:
    """1 or -1 where the interval excludes zero and the size is beyond the models' own error, else 0."""
    if abs(estimate.value) < MODEL_ERROR or not estimate.excludes_zero:
        return 0
    return 1 if estimate.lower > 0 else -1


def detectable(std_error: Any) -> Any:
    """The smallest effect, in log odds, that would show four times in five; for a number or a column."""
    return np.maximum(DETECTABLE * std_error, MODEL_ERROR)


def could_show(std_error: float, size: float = WORTH_CARING) -> bool:
    """Whether an effect of this size, in log odds, would show four times in five."""
    return DETECTABLE * std_error <= size
