"""The luck of the pairing: what a win causes, told from form by wins that were due to chance.

A pool pairs players at random within a range of ratings. Meeting an easier opponent makes a win likelier,
and says nothing of the player's form. So whatever it foretells of the next game comes from the win itself.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import selected_rows
from whatwins.games.schema import SPEEDS
from whatwins.games.selection import Player, Selection
from whatwins.result import Found, FunnelStep
from whatwins.stats.estimate import Estimate, in_points
from whatwins.stats.moments import Moments, jackknife_error
from whatwins.studies.momentum.chess import luck_pairs
from whatwins.studies.momentum.chess.luck_pairs import FORM, PAIRING, POOL, TOURNAMENTS, PairSet, Sums
from whatwins.studies.momentum.groups import Group, Measured, joined, labelled, players_in, warned
from whatwins.studies.momentum.settings import LUCK, MomentumSettings
from whatwins.studies.momentum.tables import sizes
from whatwins.studies.momentum.verdict import DETECTABLE, WORTH_CARING, Evidence, Luck, Outcome, could_show
from whatwins.text import counted

PLAYING_ON = "playing on"

# The estimate is a ratio, and means nothing until its divisors are this many standard errors from zero.
_STRONG = 5
_FEWEST_PAIRS, _FEWEST_CLUSTERS = 200, 10
_EVEN_GAME_LEVERAGE = 0.25
_RAREST_SEQUEL = 0.01
# Standard errors from zero at which a test fails. With three tests, a sound design fails about once in 100.
_FAILING = 3
# In log odds. Where few are online a higher rating brings an easier opponent, which the controls absorb.
_HARMLESS_IMBALANCE = 0.005
# The variance of the expected score, and the share of a player's games that begin a pair: at the very most,
# and as a rule, where rating gaps have a spread of 100.
_MOST_VARIANCE, _MOST_PAIRED = 0.25, 0.8
_USUAL_VARIANCE, _USUALLY_PAIRED = 0.018, 0.5

_KNOWN_BEFORE = ("advantage", *PAIRING, *FORM)
_EARLIER = {
    "last_surprise": "the result of the game before",
    "session_form": "the player's form in the session",
    "recent_form": "the player's recent form",
}
_NO_HALVES = (
    "The luck of the pairing cannot part a player's games into halves; --compare two periods instead."
)


class MeasuredLuck(NamedTuple):
    luck: Luck
    tables: dict[str, pd.DataFrame]


def added_to(
    by_models: Measured, selection: Selection, settings: MomentumSettings, groups: Sequence[Group]
) -> Measured:
    """With the luck model's tables, and its evidence joined to that on the last result in each group."""
    if not settings.tries_luck:
        return by_models
    evidence = {(one.history, *one.group.values()): one for one in by_models.evidence}
    parts: list[Found] = []
    for group in _own_groups(selection, settings, groups):
        try:
            measured = measure(selection, group, settings)
        except NoAnswerError as error:
            parts.append(warned(group.labels, [str(error)]))
            continue
        if measured:
            key = (1, *group.labels.values())
            evidence[key] = replace(evidence.get(key) or Evidence(group=group.labels), luck=measured.luck)
            parts.append(labelled(Found(measured.tables), group.labels))
            if not settings.regressions and not group.labels:
                step = FunnelStep("pairs of games for the luck model", measured.luck.pairs)
                parts.append(Measured(funnel=[step]))
    return joined([replace(by_models, evidence=list(evidence.values())), *parts])


def _own_groups(selection: Selection, settings: MomentumSettings, groups: Sequence[Group]) -> list[Group]:
    """All the games, then each group. One without players stands for everyone, however few games each has."""
    if settings.cohorts:
        return [Group(players_in(groups)), *groups]
    players = selection.focal_players() if selection.named_players or selection.database.owner_ids else []
    return [Group(players, subset=subset) for subset in (None, *settings.subsets)]


def measure(selection: Selection, group: Group, settings: MomentumSettings) -> MeasuredLuck | None:
    """Unless the model is asked for, None where it lacks the power; where that is plain, little is read."""
    asked, players = LUCK in settings.models, group.players or None
    tables: dict[str, pd.DataFrame] = {}
    if group.subset and group.subset.filters is None:
        # A flaw would silence the other models, whose verdict on a half stands.
        luck = Luck(shortfall=_NO_HALVES) if settings.verdict_fits else Luck(flaw=_NO_HALVES)
    else:
        selection = group.subset.of_selection(selection) if group.subset else selection
        if not asked and not _might_have_power(selection, players):
            return None
        sums, paired_players = luck_pairs.load_sums(selection, players, settings.session_gap)
        luck, tables = from_sums(sums, paired_players, selection.games)
        if luck.shortfall and asked:
            luck = replace(luck, flaw=luck.flaw or _untrusted(selection))
    if luck.shortfall and not asked:
        return None
    if len(group.players) == 1:
        luck = replace(luck, players=1, player=group.players[0].name)
    return MeasuredLuck(replace(luck, asked=asked), tables)


def from_sums(sums: Sums, players: int, games: int) -> MeasuredLuck:
    """`games` are those selected, in which the number that would be needed is given."""
    tables, pairs = _tables(sums), sums[PairSet("lag", 1)]
    estimate = Estimate.of_row(tables["lags"].iloc[0])
    error = estimate.std_error if estimate.is_known else _expected_error(pairs)
    shortfall = "" if estimate.is_known and could_show(error) else _shortfall(sums, games, error)
    flaw = _flaw(sums, tables["balance"], bool(shortfall))
    is_usable = estimate.is_known and not flaw
    luck = Luck(estimate if is_usable else None, pairs.count, players, flaw=flaw, shortfall=shortfall)
    return MeasuredLuck(luck, tables)


def effect_of_win(pairs: Moments, starts: Moments, lag: int = 1, straight_on: bool = True) -> Estimate:
    """In log odds. `starts` are all the games that could have begun one of `pairs`."""
    if not _is_enough(pairs):
        return Estimate()
    slopes = pairs.slopes(["score", "later_score", "moved"], [*_KNOWN_BEFORE, *luck_pairs.LATER])
    won, rating_slope = slopes["score"]["advantage"], slopes["later_score"]["later_expected"]
    if not (_is_strong(won, pairs) and _is_strong(rating_slope, pairs)):
        return Estimate()
    # The rating moved with the earlier game and the strength did not, so that part is given back.
    gained = (slopes["later_score"]["advantage"] + rating_slope * slopes["moved"]["advantage"]) / won
    # Unseen form and drawn games flatten a win's effect on the score just as they flatten the ratings'.
    log_odds = gained / (rating_slope * pairs.mean("leverage"))
    # Form lasts into the very next game. Of a later one, we know only that between none and all of it does.
    lost = lost_to_stopping(starts, lag)
    lasting = 1.0 if lag == 1 and straight_on else 0.5
    return _by_jackknife(log_odds + lasting * lost, pairs, doubt=abs(lost[0]) / 2)


def lost_to_stopping(starts: Moments, lag: int) -> np.ndarray:
    """How low the estimate reads, in log odds, because a lucky win keeps players in poor form playing.

    A game has three sequels: stopping, a pair, or playing on in another way, as in a rematch. The pairing
    shows how many players a win moves to each. Whatever else a win says about the sequel is form, which gives
    the mean form in each. If the sequel is a logit choice, the bias is the sum of their products.
    """
    names = luck_pairs.sequel_names(lag)
    seen = starts.slopes(names, ["score", *_KNOWN_BEFORE])
    on, paired = (
        np.array([starts.mean(name), _instrumented(starts, name, []), seen[name]["score"]]) for name in names
    )
    stopped = np.array([1 - on[0], -on[1], -on[2]])
    share, caused, observed = np.stack([stopped, paired, on - paired], axis=1)
    return (caused * (observed - caused) / np.maximum(share, _RAREST_SEQUEL)).sum(axis=0)


def effect_on(outcome: str, sums: Moments, controls: list[str]) -> Estimate:
    """Of a win on another outcome, in that outcome's own units."""
    if _is_enough(sums) and _is_strong(sums.slopes(["score"], _KNOWN_BEFORE)["score"]["advantage"], sums):
        return _by_jackknife(_instrumented(sums, outcome, controls), sums)
    return Estimate()


def _imbalance(starts: Moments, earlier: str) -> Estimate:
    """The effect that a win would seem to have on something that came before it, in log odds."""
    if not _is_enough(starts):
        return Estimate()
    slope = starts.slopes([earlier], ["advantage", *PAIRING])[earlier]["advantage"]
    if starts.slopes(["advantage"], PAIRING)["advantage"]["last_advantage"][0] < 0:
        # In a small pool the last opponent is missed from the field, and beating them has moved them to its
        # easy side. That is no sign of pairing on form, so only what lies beyond it counts.
        moved = ["rematch_advantage" if name == "last_advantage" else name for name in PAIRING]
        allowed = starts.slopes([earlier], ["advantage", *moved])[earlier]["advantage"]
        if slope[0] < 0:
            slope = allowed - max(allowed[0], 0)
    return _by_jackknife(slope / _EVEN_GAME_LEVERAGE, starts)


def _expected_error(pairs: Moments) -> float:
    """The standard error that this many pairs, with opponents who vary this much, should give."""
    spread = pairs.variance_left("advantage", PAIRING) if _is_enough(pairs) else 0
    return _error_of(pairs.count, spread)


def _error_of(pairs: float, pairing_variance: float) -> float:
    """The standard error in log odds if ratings predict as they should. A score's own spread is one half."""
    information = pairs * pairing_variance
    return 0.5 / _EVEN_GAME_LEVERAGE / math.sqrt(information) if information > 0 else math.inf


def _is_enough(sums: Moments) -> bool:
    return sums.count >= _FEWEST_PAIRS and sums.used_clusters.sum() >= _FEWEST_CLUSTERS


def _instrumented(sums: Moments, outcome: str, controls: list[str]) -> np.ndarray:
    slopes = sums.slopes(["score", outcome], [*_KNOWN_BEFORE, *controls])
    return slopes[outcome]["advantage"] / slopes["score"]["advantage"]


def _is_strong(slope: np.ndarray, sums: Moments) -> bool:
    return bool(slope[0] > _STRONG * jackknife_error(slope, sums.used_clusters))


def _by_jackknife(replicates: np.ndarray, sums: Moments, doubt: float = 0) -> Estimate:
    """`doubt` is a further standard error, independent of the sample's."""
    error = math.hypot(jackknife_error(replicates, sums.used_clusters), doubt)
    if not error > 0:
        return Estimate()
    return Estimate.student(float(replicates[0]), error, sums.used_clusters.sum() - 1)


def _tables(sums: Sums) -> dict[str, pd.DataFrame]:
    lags = [
        {"lag": lag, **_effect_row(sums[PairSet("lag", lag)], sums[POOL], lag)}
        for lag in range(1, luck_pairs.LONGEST_LAG + 1)
    ]
    balance = [{"games": "pool", **test} for test in _balance_tests(sums[POOL])]
    if sums[TOURNAMENTS].count:
        balance += [{"games": "tournaments", **test} for test in _balance_tests(sums[TOURNAMENTS])]
    return {
        "lags": pd.DataFrame(lags),
        "balance": pd.DataFrame(balance),
        "luck_groups": pd.DataFrame(_by_rating_speed_and_break(sums)),
        "luck_outcomes": pd.DataFrame(_other_outcomes(sums)),
    }


def _balance_tests(starts: Moments) -> Iterator[dict[str, Any]]:
    """Does the pairing foretell what came before it? A test that could not have failed does not pass."""
    could_fail = could_show(_expected_error(starts))
    for earlier in FORM:
        found = _imbalance(starts, earlier)
        if abs(found.value) > _HARMLESS_IMBALANCE + _FAILING * found.std_error:
            outcome = Outcome.FAILS
        elif max(found.lower, -found.upper) > _HARMLESS_IMBALANCE:
            outcome = Outcome.UNCLEAR
        else:
            outcome = Outcome.PASSES if could_fail else Outcome.NO_POWER
        statistic = found.value / found.std_error
        yield {"test": earlier, **_row(found, starts), "statistic": statistic, "outcome": outcome.value}


def is_balanced(starts: Moments) -> bool:
    return all(test["outcome"] != Outcome.FAILS for test in _balance_tests(starts))


def _by_rating_speed_and_break(sums: Sums) -> Iterator[dict[str, Any]]:
    """The effect on the next game. Each rating band and speed has its own tests of balance."""
    for kind, names in (("rating", luck_pairs.RATING_BANDS), ("speed", SPEEDS)):
        for name in names:
            if starts := sums.get(PairSet(kind, name, starts=True)):
                row = _effect_row(sums[PairSet(kind, name)], starts)
                yield {"by": kind, "group": name, **row, "balanced": is_balanced(starts)}
    balanced = is_balanced(sums[POOL])
    for index, name in enumerate(luck_pairs.BREAKS):
        row = _effect_row(sums[PairSet("break", name)], sums[POOL], straight_on=index == 0)
        yield {"by": "break", "group": name, **row, "balanced": balanced}


def _other_outcomes(sums: Sums) -> Iterator[dict[str, Any]]:
    playing_on = effect_on(luck_pairs.sequel_names(1)[0], sums[POOL], [])
    yield {"outcome": PLAYING_ON, "unit": "percentage points", **_row(playing_on.times(100), sums[POOL])}
    if (paced := sums[luck_pairs.PACE]).count:
        log_pace = effect_on("later_pace", paced, [*luck_pairs.LATER, "usual_pace"])
        growth, lower, upper = np.expm1([log_pace.value, log_pace.lower, log_pace.upper])
        pace = Estimate(growth, log_pace.std_error * (1 + growth), lower, upper, log_pace.p_value)
        yield {"outcome": "time on the first 15 moves", "unit": "percent", **_row(pace.times(100), paced)}


def _effect_row(pairs: Moments, starts: Moments, lag: int = 1, straight_on: bool = True) -> dict[str, Any]:
    row = _row(effect_of_win(pairs, starts, lag, straight_on), pairs)
    return row | sizes(row)


def _row(estimate: Estimate, sums: Moments) -> dict[str, Any]:
    return {"pairs": sums.count, **estimate.columns(), "p_value": estimate.p_value}


def _might_have_power(selection: Selection, players: Sequence[Player] | None) -> bool:
    """From the spread of the rating gaps alone, on generous assumptions."""
    pairs = _MOST_PAIRED * selected_rows(selection, players)
    if not could_show(_error_of(pairs, _MOST_VARIANCE)):
        return False
    advantage = "1 / (1 + pow(10, (black_rating::DOUBLE - white_rating) / 400)) - 0.5"
    squares = _total(selection, f"({advantage}) ^ 2", f"{luck_pairs.TRUSTED} AND tournament IS NOT TRUE")
    return could_show(_error_of(pairs, squares / selection.games))


def _untrusted(selection: Selection) -> str:
    """Why the model cannot use most of the games, if that is so."""
    for condition, words in luck_pairs.UNTRUSTED.items():
        if (share := _total(selection, "1", condition) / selection.games) > 0.5:
            return f"The luck of the pairing cannot be used: {share:.0%} of the games {words}."
    return ""


def _total(selection: Selection, value: str, condition: str) -> float:
    sql = f"SELECT coalesce(sum({value}), 0)::DOUBLE AS total FROM selected WHERE {condition}"
    return sum(part["total"][0] for part in selection.map_query(sql, pa.Table.to_pydict))


def usual_need() -> str:
    """Games of one player that give the power, in a usual pool."""
    return _rounded((DETECTABLE * _error_of(_USUALLY_PAIRED, _USUAL_VARIANCE) / WORTH_CARING) ** 2)


def _flaw(sums: Sums, balance: pd.DataFrame, too_few: bool) -> str:
    failed = balance[(balance["games"] == "pool") & (balance["outcome"] == Outcome.FAILS)]
    if len(failed):
        worst = failed.loc[failed["statistic"].abs().idxmax()]
        return (
            "The luck of the pairing cannot be used, as the pairing here is not luck: an opponent's strength "
            f"goes with {_EARLIER[str(worst['test'])]} ({abs(worst['statistic']):.1f} standard errors). "
            "Keep to games that were paired on rating alone, as in a quick-pairing pool."
        )
    in_tournaments = sums[TOURNAMENTS].count
    if too_few and in_tournaments > sums[POOL].count:
        share = in_tournaments / (in_tournaments + sums[POOL].count)
        return (
            f"The luck of the pairing cannot be used: {share:.0%} of the games against a new opponent are in "
            "tournaments, where pairing follows results and is not luck. It needs about "
            f"{usual_need()} games from a quick-pairing pool."
        )
    return ""


def _shortfall(sums: Sums, games: int, error: float) -> str:
    aim = f"to show an effect of {in_points(WORTH_CARING):.0f} percentage points"
    if not math.isfinite(error):
        return (
            f"The luck of the pairing would need about {usual_need()} games {aim}. It uses rated games that "
            "follow one another in a session, each against a new opponent from a pool, and these games give "
            f"{counted(sums[PairSet('lag', 1)].count, 'such pair')}."
        )
    if could_show(error):
        return "The luck of the pairing shows nothing here, as the ratings say too little about who wins."
    needed = games * max(DETECTABLE * error / WORTH_CARING, 1.05) ** 2
    return (
        f"The luck of the pairing would need about {_rounded(needed)} games like these {aim}, and four times "
        f"as many for half of that; there are {games:,}."
    )


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"
