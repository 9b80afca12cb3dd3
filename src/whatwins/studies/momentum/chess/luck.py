"""The luck of the pairing: what a win causes, told from form by wins that were due to chance.

A pool pairs players at random within a range of ratings. Meeting an easier opponent makes a win likelier,
and says nothing of the player's form. So whatever it foretells of the next game comes from the win itself,
unless a hard game tells on the next one whoever wins it.

`luck_games` chooses the games, `luck_pairs` sums them, and `luck_effects` estimates. This module checks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.by_player import selected_rows
from whatwins.games.filters import Filters
from whatwins.games.schema import SPEEDS
from whatwins.games.selection import Selection
from whatwins.result import Found, FunnelStep
from whatwins.stats.estimate import Estimate, in_points
from whatwins.stats.moments import Moments
from whatwins.studies.momentum.chess import luck_pairs
from whatwins.studies.momentum.chess.luck_effects import (
    EVEN_GAME_LEVERAGE,
    SecondOpinion,
    breach_per_log_odds,
    by_jackknife,
    effect_of_win,
    effect_on,
    is_enough,
    second_opinion,
)
from whatwins.studies.momentum.chess.luck_games import Census, census_of
from whatwins.studies.momentum.chess.luck_pairs import FORM, LAGS, PAIRING, POOL, TOURNAMENTS, PairSet, Sums
from whatwins.studies.momentum.groups import Group, Measured, joined, labelled, players_in, warned
from whatwins.studies.momentum.needed import rounded
from whatwins.studies.momentum.settings import LUCK, MomentumSettings
from whatwins.studies.momentum.tables import sizes
from whatwins.studies.momentum.verdict import (
    DETECTABLE,
    MODEL_ERROR,
    WORTH_CARING,
    Evidence,
    Luck,
    Outcome,
    Precision,
    could_show,
    side_of,
)
from whatwins.text import counted, points_text

PLAYING_ON = "playing on"

# Standard errors from zero at which a test fails. With three tests, a sound design fails about once in 100.
_FAILING = 3
# And at which the results bear out an effect, by its side. The pairing has given the side, so the test is of
# one tail at 5%. A reverse effect has more than one try, and so 2.5%.
_BORNE_OUT = {1: 1.65, -1: 1.96}
# In log odds. Where few are online a higher rating brings an easier opponent, which the controls absorb.
_HARMLESS_IMBALANCE = 0.005
# The variance of the expected score, and the share of a player's games that begin a pair: at the very most,
# and as a rule, in Lichess's pools, where rating gaps have a spread of about 52.
_MOST_VARIANCE, _MOST_PAIRED = 0.25, 0.8
_USUAL_VARIANCE, _USUALLY_PAIRED = 0.0054, 0.5

_EARLIER = {
    "last_surprise": "the result of the game before",
    "session_form": "the player's form in the session",
    "recent_form": "the player's recent form",
}
_NO_HALVES = (
    "The luck of the pairing cannot part a player's games into halves; --compare two periods instead."
)
_NEEDS_EVERY_OPPONENT = "The luck of the pairing needs every opponent, so set no limit on their rating."
# A filter on any other column can choose games by the opponent, or by what happened against them.
_SETTLED_BEFORE_PAIRING = {
    *("site", "game_id", "variant", "event", "started_at", "time_known", "rated", "tournament", "paired_by"),
    *("time_control", "speed", "pool", "start_fen", "custom_start"),
}


class MeasuredLuck(NamedTuple):
    luck: Luck
    tables: dict[str, pd.DataFrame]
    games_used: str = ""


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
            if measured.games_used and not group.labels:
                parts.append(Found(warnings=[measured.games_used]))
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
    is_half = group.subset and group.subset.filters is None
    if reason := _NO_HALVES if is_half else _spoiled_by(selection.filters):
        # A flaw would silence the other models, whose verdict on these games stands.
        luck = Luck(shortfall=reason) if settings.verdict_fits else Luck(flaw=reason)
        measured = MeasuredLuck(luck, {})
    else:
        selection = group.subset.of_selection(selection) if group.subset else selection
        most_pairs = _MOST_PAIRED * selected_rows(selection, players)
        if not asked and not could_show(_error_of(most_pairs, _MOST_VARIANCE)):
            return None
        census = census_of(selection, asked)
        if not asked and not could_show(_error_of(most_pairs, census.squared_advantage / census.games)):
            return None
        measured = from_sums(*luck_pairs.load_sums(selection, players, settings.session_gap, asked), census)
    luck = measured.luck
    if luck.shortfall and not asked:
        return None
    if len(group.players) == 1:
        luck = replace(luck, players=1, player=group.players[0].name)
    return measured._replace(luck=replace(luck, asked=asked))


def _spoiled_by(filters: Filters) -> str:
    """Why the opponents that these filters leave are not there by chance, or ''."""
    if filters.limits_opponents:
        return _NEEDS_EVERY_OPPONENT
    if later := sorted(filters.names_in_where - _SETTLED_BEFORE_PAIRING):
        return (
            "The luck of the pairing needs every opponent and every result, so it cannot be used with a "
            f"--where on {later[0]}."
        )
    return ""


def from_sums(sums: Sums, players: int, census: Census) -> MeasuredLuck:
    measured = weigh_sums(sums, players, census)
    more = {"luck_groups": _by_rating_speed_and_break(sums), "luck_outcomes": _other_outcomes(sums)}
    return measured._replace(
        tables=measured.tables | {name: pd.DataFrame(rows) for name, rows in more.items()}
    )


def weigh_sums(sums: Sums, players: int, census: Census) -> MeasuredLuck:
    """The evidence, with the tables that it rests on. The games needed are like the census's, used or not."""
    tables, pairs = _lags_and_balance(sums), sums[LAGS[0]]
    estimate = Estimate.of_row(tables["lags"].iloc[0])
    error = estimate.std_error if estimate.is_known else _expected_error(pairs)
    shortfall = "" if estimate.is_known and could_show(error) else _shortfall(pairs, census.games, error)
    opinion = second_opinion([sums[lag] for lag in LAGS], sums[POOL])
    agreement, breach = _agreement(estimate, opinion), breach_per_log_odds(sums[POOL])
    tables["luck_results"] = pd.DataFrame(_opinion_rows(opinion, agreement))

    flaw = _unbalanced(tables["balance"])
    if not flaw and agreement == Outcome.FAILS:
        flaw = _not_borne_out(estimate, opinion, breach)
    if not (flaw or estimate.is_known):
        flaw = _mostly_left_out(census)
    luck = Luck(None, pairs.count, players, flaw=flaw, shortfall=shortfall)
    if math.isfinite(error) and (estimate.is_known or not could_show(error)):
        luck = replace(luck, precision=Precision(census.games, error * math.sqrt(census.games), DETECTABLE))
    if estimate.is_known and not flaw:
        assumption = f"{census.taken_on_trust} {_assumption(estimate, breach)}".strip()
        luck = replace(luck, estimate=estimate, assumption=assumption)
    return MeasuredLuck(luck, tables, census.text)


def _agreement(by_luck: Estimate, opinion: SecondOpinion) -> Outcome | None:
    """Do the results bear out the effect that the pairing shows? None where it shows none.

    If a hard game itself tells on the next one, the pairing shows an effect and the results do not.
    """
    side = side_of(by_luck)
    if not side or not (
        could_show(by_luck.std_error) or abs(by_luck.value) >= DETECTABLE * by_luck.std_error
    ):
        return None

    def shows(other: Estimate) -> bool:
        # One that is too rough to be clear of zero need only be nearer to the pairing's figure.
        enough = min(_BORNE_OUT[side] * other.std_error, abs(by_luck.value) / 2)
        return side * other.value > max(enough, MODEL_ERROR)

    def allows(ceiling: Estimate) -> bool:
        return by_luck.value - ceiling.value < _FAILING * math.hypot(by_luck.std_error, ceiling.std_error)

    if side > 0:
        agrees = all(shows(ceiling) and allows(ceiling) for ceiling in _ceilings(opinion))
    else:
        # Form can hide a reverse effect, so it need show only once some allowance is made for form.
        agrees = any(map(shows, opinion)) or not opinion.less_lasting_form.is_known
    return Outcome.PASSES if agrees else Outcome.FAILS


def _ceilings(opinion: SecondOpinion) -> list[Estimate]:
    return [one for one in (opinion.with_form, opinion.less_lasting_form) if one.is_known]


def _opinion_rows(opinion: SecondOpinion, agreement: Outcome | None) -> Iterator[dict[str, Any]]:
    for name, estimate in opinion._asdict().items():
        row = estimate.columns()
        yield {"measure": name, **row, **sizes(row), "outcome": agreement and agreement.value}


def _imbalance(starts: Moments, earlier: str) -> Estimate:
    """The effect that a win would seem to have on something that came before it, in log odds."""
    if not is_enough(starts):
        return Estimate()
    slope = starts.slopes([earlier], ["advantage", *PAIRING])[earlier]["advantage"]
    if starts.slopes(["advantage"], PAIRING)["advantage"]["last_advantage"][0] < 0:
        # In a small pool the last opponent is missed from the field, and beating them has moved them to its
        # easy side. That is no sign of pairing on form, so only what lies beyond it counts.
        moved = ["rematch_advantage" if name == "last_advantage" else name for name in PAIRING]
        allowed = starts.slopes([earlier], ["advantage", *moved])[earlier]["advantage"]
        if slope[0] < 0:
            slope = allowed - max(allowed[0], 0)
    return by_jackknife(slope / EVEN_GAME_LEVERAGE, starts)


def _expected_error(pairs: Moments) -> float:
    """The standard error that this many pairs, with opponents who vary this much, should give."""
    spread = pairs.variance_left("advantage", PAIRING) if is_enough(pairs) else 0
    return _error_of(pairs.count, spread)


def _error_of(pairs: float, pairing_variance: float) -> float:
    """The standard error in log odds if ratings predict as they should. A score's own spread is one half."""
    information = pairs * pairing_variance
    return 0.5 / EVEN_GAME_LEVERAGE / math.sqrt(information) if information > 0 else math.inf


def _lags_and_balance(sums: Sums) -> dict[str, pd.DataFrame]:
    lags = [{"lag": lag.name, **_effect_row(sums[lag], sums[POOL], lag == LAGS[0])} for lag in LAGS]
    balance = [{"games": "pool", **test} for test in _balance_tests(sums[POOL])]
    if sums[TOURNAMENTS].count:
        balance += [{"games": "tournaments", **test} for test in _balance_tests(sums[TOURNAMENTS])]
    return {"lags": pd.DataFrame(lags), "balance": pd.DataFrame(balance)}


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


def _is_balanced(starts: Moments) -> bool:
    return all(test["outcome"] != Outcome.FAILS for test in _balance_tests(starts))


def _by_rating_speed_and_break(sums: Sums) -> Iterator[dict[str, Any]]:
    """The effect on the next game. Each rating band and speed has its own tests of balance."""
    for kind, names in (("rating", luck_pairs.RATING_BANDS), ("speed", SPEEDS)):
        for name in names:
            if starts := sums.get(PairSet(kind, name, starts=True)):
                row = _effect_row(sums[PairSet(kind, name)], starts)
                yield {"by": kind, "group": name, **row, "balanced": _is_balanced(starts)}
    balanced = _is_balanced(sums[POOL])
    for index, name in enumerate(luck_pairs.BREAKS):
        row = _effect_row(sums[PairSet("break", name)], sums[POOL], straight_on=index == 0)
        yield {"by": "break", "group": name, **row, "balanced": balanced}


def _other_outcomes(sums: Sums) -> Iterator[dict[str, Any]]:
    playing_on = effect_on(luck_pairs.SEQUELS[0], sums[POOL], sums[POOL])
    yield {"outcome": PLAYING_ON, "unit": "percentage points", **_row(playing_on.times(100), sums[POOL])}
    if (paced := sums[luck_pairs.PACE]).count:
        log_pace = effect_on("later_pace", paced, sums[POOL], [*luck_pairs.LATER, "usual_pace"])
        growth, lower, upper = np.expm1([log_pace.value, log_pace.lower, log_pace.upper])
        pace = Estimate(growth, log_pace.std_error * (1 + growth), lower, upper, log_pace.p_value)
        yield {"outcome": "time on the first 15 moves", "unit": "percent", **_row(pace.times(100), paced)}


def _effect_row(pairs: Moments, starts: Moments, straight_on: bool = True) -> dict[str, Any]:
    row = _row(effect_of_win(pairs, starts, straight_on), pairs)
    return row | sizes(row)


def _row(estimate: Estimate, sums: Moments) -> dict[str, Any]:
    return {"pairs": sums.count, **estimate.columns(), "p_value": estimate.p_value}


def usual_need() -> str:
    """Games of one player that give the power, in a usual pool."""
    return _rounded((DETECTABLE * _error_of(_USUALLY_PAIRED, _USUAL_VARIANCE) / WORTH_CARING) ** 2)


def _unbalanced(balance: pd.DataFrame) -> str:
    failed = balance[(balance["games"] == "pool") & (balance["outcome"] == Outcome.FAILS)]
    if len(failed):
        worst = failed.loc[failed["statistic"].abs().idxmax()]
        return (
            "The luck of the pairing cannot be used, as the pairing here is not luck: an opponent's strength "
            f"goes with {_EARLIER[str(worst['test'])]} ({abs(worst['statistic']):.1f} standard errors). "
            "Keep to games that were paired on rating alone, as in a quick-pairing pool."
        )
    return ""


def _mostly_left_out(census: Census) -> str:
    if 2 * census.used >= census.games:
        return ""
    why, games = next(iter(census.left_out.items()))
    return (
        f"The luck of the pairing cannot be used: {games / census.games:.0%} of the games are {why.words}. "
        f"{why.advice or 'It uses only rated games from a pool.'}"
    )


def _not_borne_out(by_luck: Estimate, opinion: SecondOpinion, breach: float) -> str:
    """`breach` is from `breach_per_log_odds`."""
    if by_luck.value > 0:
        by_results, follow = min(_ceilings(opinion), key=lambda one: one.upper), "more"
    else:
        by_results, follow = opinion.less_lasting_form, "fewer"
    size = points_text(*map(in_points, (by_results.value, by_results.lower, by_results.upper)))
    return (
        f"The luck of the pairing cannot be used: an easy opponent is followed by {follow} wins, as if a win "
        f"were worth {in_points(by_luck.value):+.1f} percentage points, but the results themselves give "
        f"{size}. That is chance, or else {_breach_text(by_luck.value * breach)}."
    )


def _assumption(by_luck: Estimate, breach: float) -> str:
    """What no check can make sure of, and the least breach of it that would change the answer."""
    if side := side_of(by_luck):
        shift, outcome = by_luck.lower if side > 0 else by_luck.upper, "The effect would no longer be clear"
    elif could_show(by_luck.std_error) and max(by_luck.upper, -by_luck.lower) < WORTH_CARING:
        shift = by_luck.upper - WORTH_CARING if by_luck.value > 0 else by_luck.lower + WORTH_CARING
        outcome = f"An effect of {in_points(WORTH_CARING):.0f} percentage points could be hidden"
    else:
        shift, outcome = WORTH_CARING, f"The figure would be {in_points(WORTH_CARING):.0f} points too high"
    return (
        "It assumes that an opponent's strength tells on the next game only through the result. "
        f"{outcome} if {_breach_text(shift * breach)}."
    )


def _breach_text(elo: float) -> str:
    size = f"{abs(elo):.1f}" if abs(elo) >= 0.1 else "0.1"
    return (
        f"a hard game, whoever wins it, {'costs' if elo > 0 else 'adds'} {size} Elo in the next one for each "
        "100 points of the opponent's lead"
    )


def _shortfall(pairs: Moments, games: int, error: float) -> str:
    aim = f"to show an effect of {in_points(WORTH_CARING):.0f} percentage points"
    if not math.isfinite(error):
        return (
            f"The luck of the pairing would need about {usual_need()} games {aim}. It uses rated games that "
            "follow one another in a session, each against a new opponent from a pool, and these games give "
            f"{counted(pairs.count, 'such pair')}."
        )
    if could_show(error):
        return "The luck of the pairing shows nothing here, as the ratings say too little about who wins."
    needed = games * max(DETECTABLE * error / WORTH_CARING, 1.05) ** 2
    return (
        f"The luck of the pairing would need about {_rounded(needed)} games like these {aim}, and four times "
        f"as many for half of that; there are {games:,}."
    )


def _rounded(number: float) -> str:
    return f"{rounded(number):,}"
