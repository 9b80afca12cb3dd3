"""What the sums allow the luck of the draw to claim, and what it says where they allow nothing."""

import math
from dataclasses import dataclass, field

import pandas as pd

from whatwins.result import Answer
from whatwins.stats.elo import in_points
from whatwins.studies.momentum.chess.luck_pairs import POOL, TOURNAMENTS, PairSet, Sums
from whatwins.studies.momentum.luck.estimates import error_of, expected_error, has_power
from whatwins.studies.momentum.luck.findings import answers
from whatwins.studies.momentum.luck.tables import FAILS, luck_tables
from whatwins.studies.momentum.verdict import (
    DETECTABLE,
    EFFECT,
    NONE,
    REVERSE,
    TOO_FEW,
    WORTH_CARING,
    Estimate,
    Verdict,
    with_luck,
    withheld,
)
from whatwins.text import could_be_missed, counted

# The variance of the expected score where rating gaps have a spread of 100, and the share of a player's games
# that begin a pair as a rule.
_USUAL_DRAWS, _USUALLY_PAIRED = 0.018, 0.5
_EARLIER = {
    "last_surprise": "the result of the game before",
    "session_form": "the player's form in the session",
    "recent_form": "the player's recent form",
}


@dataclass(frozen=True)
class Luck:
    """`estimate` is the effect on the next game, from `pairs` pairs of games by `players` players.

    `flaw` says why the design does not hold, and `shortfall` how many games it would need; each is whole
    sentences, or empty.
    """

    estimate: Estimate | None = None
    pairs: int = 0
    players: int = 0
    flaw: str = ""
    shortfall: str = ""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)

    def verdict(self, others: Verdict | None, asked: bool = True) -> Verdict:
        """`others` is the other models' verdict. Unless `asked`, a flaw here does not silence them."""
        if self.flaw:
            return withheld(self.flaw) if asked or others is None else others
        if self.estimate is None:
            return others or Verdict(TOO_FEW, self.shortfall)
        # An estimate that is barely clear of zero is more often chance than real where games are few, or
        # where models of far more power find nothing.
        stands_out = abs(self.estimate.estimate) >= DETECTABLE * self.estimate.std_error
        if self.shortfall and stands_out:
            reason = "This rests on the luck of the pairing, which form cannot imitate. Its size is rough."
            return Verdict(EFFECT if self.estimate.sign > 0 else REVERSE, reason, self.estimate)
        if self.shortfall:
            missed = could_be_missed(in_points(DETECTABLE * self.estimate.std_error))
            return others or Verdict(TOO_FEW, f"{missed} {self.shortfall}", self.estimate)
        if others and others.claim == NONE and self.estimate.sign and not stands_out:
            return others
        return with_luck(others, self.estimate)


def judge_luck(sums: Sums, players: int, games: int) -> Luck:
    """`games` are those selected, in which the number needed is given."""
    tables = luck_tables(sums)
    first = tables["lags"].iloc[0]
    estimate = Estimate.of_row("luck", first) if math.isfinite(first["estimate"]) else None
    error = estimate.std_error if estimate else expected_error(sums[PairSet("lag", 1)])
    shortfall = "" if estimate and has_power(error) else _shortfall(sums, games, error)
    if flaw := _flaw(sums, tables["balance"], bool(shortfall)):
        return Luck(None, int(first["pairs"]), players, flaw, shortfall, tables)
    return Luck(estimate, int(first["pairs"]), players, "", shortfall, tables, list(answers(tables)))


def usual_need() -> str:
    """Games of one player that give the power, in a usual pool."""
    return _rounded((DETECTABLE * error_of(_USUALLY_PAIRED, _USUAL_DRAWS) / WORTH_CARING) ** 2)


def _flaw(sums: Sums, balance: pd.DataFrame, too_few: bool) -> str:
    failed = balance[(balance["games"] == "pool") & (balance["outcome"] == FAILS)]
    if len(failed):
        worst = failed.loc[failed["statistic"].abs().idxmax()]
        return (
            "The luck of the draw cannot be used, as the pairing here is not luck: an opponent's strength "
            f"goes with {_EARLIER[str(worst['test'])]} ({abs(worst['statistic']):.1f} standard errors). "
            "Keep to games that were paired on rating alone, as in a quick-pairing pool."
        )
    in_tournaments = sums[TOURNAMENTS].count
    if too_few and in_tournaments > sums[POOL].count:
        share = in_tournaments / (in_tournaments + sums[POOL].count)
        return (
            f"The luck of the draw cannot be used: {share:.0%} of the games against a new opponent are in "
            "tournaments, where pairing follows results and is not luck. It needs about "
            f"{usual_need()} games from a quick-pairing pool."
        )
    return ""


def _shortfall(sums: Sums, games: int, error: float) -> str:
    aim = f"to show an effect of {in_points(WORTH_CARING):.0f} percentage points"
    if not math.isfinite(error):
        return (
            f"The luck of the draw would need about {usual_need()} games {aim}. It uses rated games that "
            "follow one another in a session, each against a new opponent from a pool, and these games give "
            f"{counted(sums[PairSet('lag', 1)].count, 'such pair')}."
        )
    if has_power(error):
        return "The luck of the draw shows nothing here, as the ratings say too little about who wins."
    needed = games * max(DETECTABLE * error / WORTH_CARING, 1.05) ** 2
    return (
        f"The luck of the draw would need about {_rounded(needed)} games like these {aim}, and four times as "
        f"many for half of that; there are {games:,}."
    )


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"
