"""The verdict: what the estimates allow us to claim, as a row of a table and as a sentence."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from whatwins.stats.elo import ELO_PER_LOG_ODDS, in_points
from whatwins.stats.estimate import Z_95, Row, is_clear
from whatwins.text import could_be_missed, points_text

EFFECT, REVERSE, STREAKY = "effect", "reverse", "streaky"
NONE, TOO_FEW, WITHHELD = "none", "too-few", "withheld"

# In log odds: 5 percentage points of an even game, or 35 Elo.
WORTH_CARING = 0.2
# With no effect at all the models read up to this far from zero, however many games there are.
MODEL_ERROR = 0.02
# Posterior standard deviations from zero at which an effect shows about four times in five. The textbook's
# 2.8 is too few: the prior has a peak at zero, which narrows a null posterior and pulls a real effect in.
DETECTABLE = 3.5

CHECK_FAILS = "A check fails"


@dataclass(frozen=True)
class Estimate:
    """One earlier win in place of a loss, in log odds, with its 95% interval."""

    model: str
    estimate: float
    std_error: float
    lower: float
    upper: float

    @classmethod
    def normal(cls, model: str, estimate: float, std_error: float) -> "Estimate":
        return cls(model, estimate, std_error, estimate - Z_95 * std_error, estimate + Z_95 * std_error)

    @classmethod
    def of_row(cls, model: str, row: Row | pd.Series) -> "Estimate":
        return cls(model, *(float(row[name]) for name in ("estimate", "std_error", "lower", "upper")))

    @property
    def sign(self) -> int:
        """1 or -1 where the interval excludes zero and the size is beyond the models' own error, else 0."""
        if abs(self.estimate) < MODEL_ERROR:
            return 0
        return 1 if self.lower > 0 else -1 if self.upper < 0 else 0

    def could_show(self, size: float = WORTH_CARING) -> bool:
        return DETECTABLE * self.std_error <= size


@dataclass(frozen=True)
class Verdict:
    """`basis` is the estimate that is reported; a withheld verdict has none. `reason` is whole sentences."""

    claim: str
    reason: str
    basis: Estimate | None = None


def withheld(reason: str) -> Verdict:
    """`reason` says why, and what to do."""
    return Verdict(WITHHELD, reason)


def weigh(
    adjusted: Estimate,
    strict: Estimate,
    *,
    earlier_results_matter: bool = False,
    strictest: Estimate | None = None,
    worth_caring: float = WORTH_CARING,
) -> Verdict:
    """An effect must show both with and without an allowance for form that changes quickly.

    `earlier_results_matter` is a failed check: results before the last add to what `adjusted` allows for.
    An effect must then also show in `strictest`, if that is given, which allows for still quicker form.
    """
    agree = adjusted.sign != 0 and adjusted.sign == strict.sign
    overturned = earlier_results_matter and strict.sign > 0 and strictest is not None and strictest.sign <= 0
    if agree and not overturned:
        reason = "It remains after allowing for form, whether that changes slowly or within a few results."
        if earlier_results_matter:
            reason += f" {CHECK_FAILS}, since earlier results cluster too, so its size is rough."
        return Verdict(EFFECT if strict.sign > 0 else REVERSE, reason, strict)
    if adjusted.sign > 0 or (earlier_results_matter and adjusted.sign == 0):
        reason = "Form that changes quickly and an effect that lasts a while would both explain that."
        if strict.upper > adjusted.estimate > 0 and not earlier_results_matter:
            reason = (
                "Form that changes quickly would explain that, and so would an effect of results: there are "
                "too few to tell which."
            )
        return Verdict(STREAKY, reason, adjusted)
    if adjusted.sign < 0 or strict.sign > 0:
        shown, other = (adjusted, strict) if adjusted.sign < 0 else (strict, adjusted)
        side = "a reverse effect" if shown.sign < 0 else "an effect"
        reason = f"The {shown.model} model shows {side}, but the {other.model} model does not bear it out."
        return Verdict(TOO_FEW, reason, other)
    return _nothing_shows(adjusted, worth_caring)


def with_luck(verdict: Verdict | None, luck: Estimate) -> Verdict:
    """The luck of the draw decides wherever it has the power to. Give it only if its design holds."""
    if verdict is not None:
        # A wide interval about zero does not refute a small effect that the other models measure well.
        unrefuted = verdict.claim in (EFFECT, REVERSE, STREAKY) and not luck.sign
        if unrefuted and verdict.basis and luck.lower <= verdict.basis.estimate <= luck.upper:
            return verdict
        if not luck.could_show():
            return verdict
    if luck.sign:
        reason = "This rests on the luck of the pairing, which form of any kind cannot imitate."
        return Verdict(EFFECT if luck.sign > 0 else REVERSE, reason, luck)
    found = _nothing_shows(luck, WORTH_CARING)
    if verdict is not None and verdict.claim != NONE and verdict.basis and verdict.basis.sign > 0:
        runs = (
            "Results do come in runs, which points to form, or to an effect of surprises rather than of wins."
        )
        return replace(found, reason=f"{runs} {found.reason}")
    return found


def under_prior(verdict: Verdict, prior_scale: float) -> Verdict:
    """A narrow prior gives a narrow interval about zero whatever the games say."""
    if verdict.claim in (NONE, TOO_FEW) and prior_scale <= WORTH_CARING:
        reason = f"Priors of scale {prior_scale:g} could hide an effect; raise --prior-scale."
        return replace(verdict, claim=TOO_FEW, reason=reason)
    return verdict


def _nothing_shows(basis: Estimate, worth_caring: float) -> Verdict:
    smallest = max(DETECTABLE * basis.std_error, MODEL_ERROR)
    return Verdict(
        NONE if basis.could_show(worth_caring) else TOO_FEW, could_be_missed(in_points(smallest)), basis
    )


def verdict_table(
    verdict: Verdict, *, players: int, games: int, player: str | None = None, players_differ: bool = False
) -> pd.DataFrame:
    """One row. `player` names the only one. The caller adds `history` and the group's labels."""
    basis = verdict.basis or Estimate("", math.nan, math.nan, math.nan, math.nan)
    row = {
        "claim": verdict.claim,
        "estimate": basis.estimate,
        "lower": basis.lower,
        "upper": basis.upper,
        "model": basis.model or None,
        "reason": verdict.reason,
        "std_error": basis.std_error,
        "elo": basis.estimate * ELO_PER_LOG_ODDS,
        "points": in_points(basis.estimate),
        "points_lower": in_points(basis.lower),
        "points_upper": in_points(basis.upper),
        "detectable_points": in_points(DETECTABLE * basis.std_error),
        "players": players,
        "player": player,
        "players_differ": players_differ,
        "games": games,
    }
    return pd.DataFrame([row])


def players_differ(spread: Row | pd.Series) -> bool:
    """From the posterior of `tau_beta`. One that is piled against zero has a ratio near 0.15."""
    return bool(spread["lower"] > 0.5 * spread["lower_66"])


def headline(row: Row, game: str = "game", player: str = "player") -> str:
    """A row of the verdict table in words. Only the luck of the draw earns a word of cause."""
    claim, several = row["claim"], row["players"] > 1
    if claim == WITHHELD:
        return f"There is no verdict. {row['reason']}"
    length = row.get("history", 1)
    last = "the last result" if length == 1 else "recent results"
    win = "a win rather than a loss" if length == 1 else f"one more win in the last {length:,}"
    matters = f"{last} {'matters' if length == 1 else 'matter'}"
    if several:
        who = f" on average across {row['players']:,} {player}s"
    else:
        who = f" for {row['player']}" if isinstance(row["player"], str) else ""
    openings = {
        EFFECT: f"There is an effect of {last}",
        REVERSE: f"There is a reverse effect of {last}",
        STREAKY: "Results come in streaks",
        NONE: f"No effect of {last} {'worth caring about ' if is_clear(row) else ''}shows",
        TOO_FEW: f"Too few {game}s{f' or {player}s' if several else ''} to tell whether {matters}",
    }
    if not lacks_games(row):
        openings[TOO_FEW] = f"These {game}s do not settle whether {matters}"
    if math.isnan(row["estimate"]):
        return f"{openings[claim]}. {row['reason']}"
    if row["model"] == "luck":
        openings[EFFECT], openings[REVERSE] = "Winning causes winning", "Losing causes winning"
        measured = f"{win} changes the chance of winning the next {game} by {size(row)}"
    else:
        measured = f"{win} is followed by {size(row)} in the chance of winning the next {game}"
    if claim == STREAKY and row["lower"] <= 0:
        measured = f"the last few {game}s together foretell the next one, though {measured}"
    sentence = f"{openings[claim]}{who}: {measured}. {row['reason']}"
    if row["players_differ"]:
        sentence += f" The {player}s differ, so the average does not speak for each of them."
    return sentence


def size(row: Row) -> str:
    """'+1.2 percentage points (95% interval -0.3 to +2.7; +8 Elo)'."""
    text = points_text(row["points"], row["points_lower"], row["points_upper"])
    return f"{text.removesuffix(')')}; {row['elo']:+z.0f} Elo)"


def lacks_games(row: Row) -> bool:
    """Whether that is why a verdict is `too-few`. Otherwise the models disagree, or a check fails."""
    return math.isnan(row["estimate"]) or row["reason"].startswith("An effect smaller")
