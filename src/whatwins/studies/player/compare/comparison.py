"""--compare: each measure in each group of games, and its difference between each two groups."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from whatwins.games.histories import History
from whatwins.result import Found
from whatwins.stats.averages import FEWEST_GAMES, WeightedSum, mean
from whatwins.stats.discoveries import discoveries
from whatwins.stats.estimate import Z_95, Estimate, in_points
from whatwins.studies.momentum import tables as momentum_tables
from whatwins.studies.momentum.chess.measure import compared_fit
from whatwins.studies.player import progress
from whatwins.studies.player.compare import words
from whatwins.studies.player.compare.groups import Group
from whatwins.studies.player.comparing import Baseline, clusterings_of, reaching_zero, tournament_control
from whatwins.studies.player.moves.checkpoints import Checkpoints
from whatwins.studies.player.moves.phase_steps import PARTS, steps_of
from whatwins.studies.player.sessions import stopping_follows_form
from whatwins.studies.shared.time_controls import pool_name

_FALSE_SHARE = 0.05


@dataclass(frozen=True)
class Measure:
    """Its value in each group that has one, and the `difference` of two groups: second minus first."""

    name: str
    label: str
    unit: str
    values: dict[Group, Estimate] = field(default_factory=dict)
    difference: Callable[[Group, Group], Estimate] = lambda first, second: Estimate()
    pool: str | None = None


def analyse(
    games: pd.DataFrame,
    history: History,
    groups: Sequence[Group],
    checkpoints: Mapping[Group, Checkpoints],
    seed: int = 0,
) -> Found:
    """The games are `load_history`'s. The groups that have `checkpoints` get their phases compared."""
    large = [group for group in groups if group.games >= FEWEST_GAMES]
    if len(large) < 2:
        return Found(answers=[words.too_few(groups)])
    measures = [
        Measure("games", "Games", "", {group: Estimate(group.games) for group in large}),
        *_scores(games, large),
        *_strengths(games, large),
        *_phases(checkpoints),
        _tilt(history, large, seed),
        *_habits(games, large),
    ]
    tables = {"comparison": _differences(measures, large), "groups": _side_by_side(measures)}
    return Found(tables, answers=words.answers(tables["comparison"], games, groups, checkpoints))


def _named(measure: Measure) -> dict:
    return {"measure": measure.name, "pool": measure.pool, "label": measure.label, "unit": measure.unit}


def _side_by_side(measures: Sequence[Measure]) -> pd.DataFrame:
    return pd.DataFrame(
        {"group": group.label, **_named(measure), **value.named("value", prefix="")}
        for measure in measures
        for group, value in measure.values.items()
        if value.is_known
    )


def _differences(measures: Sequence[Measure], groups: Sequence[Group]) -> pd.DataFrame:
    """All are searched together. Groups that share games get none."""
    rows = []
    for first, second in combinations(groups, 2):
        are_apart = not (first.rows & second.rows).any()
        for measure in measures:
            values = [measure.values.get(group, Estimate()).value for group in (first, second)]
            difference = measure.difference(first, second) if are_apart else Estimate()
            if difference.is_known or not np.isnan(values).all():
                rows.append(
                    {"first": first.label, "second": second.label, **_named(measure)}
                    | dict(zip(("first_value", "second_value"), values, strict=True))
                    | difference.named("difference", prefix="")
                    | {"p_value": float(difference.p_value)}
                )
    table = pd.DataFrame(rows)
    tested = table["p_value"].dropna()
    table["clear"] = table.index.isin(tested.index[discoveries(tested.to_numpy(), _FALSE_SHARE)])
    return reaching_zero(table, ~table["clear"])


def _mean(
    name: str, label: str, values: pd.Series, games: pd.DataFrame, groups: Sequence[Group], unit: str = "%"
) -> Measure:
    """Of `values` that are fractions, and NaN in the games that do not count."""
    percent, clusterings = 100 * values.to_numpy(float), clusterings_of(games)
    counted = {group: group.rows & ~np.isnan(percent) for group in groups}

    def widest(total: Callable[[np.ndarray], WeightedSum], least_error: float = 0) -> Estimate:
        """Related games may be alike, and a share that is 0 in a few games is not known exactly."""
        usual, *others = (total(clusters).estimate() for clusters in clusterings)
        if not usual.is_known:
            return usual
        found = [usual, *(one for one in others if one.is_known), Estimate.normal(usual.value, least_error)]
        return max(found, key=lambda one: one.upper - one.lower)

    def of(group: Group, clusters: np.ndarray) -> WeightedSum:
        return mean(percent[counted[group]], clusters[counted[group]])

    def value(group: Group) -> Estimate:
        found = widest(lambda clusters: of(group, clusters), least_error(group))
        if unit == "%":
            found = replace(found, lower=max(found.lower, 0), upper=min(found.upper, 100))
        return found

    def least_error(*some: Group) -> float:
        spread = percent[np.any([counted[group] for group in some], axis=0)].std()
        return spread * np.sqrt(sum(1 / counted[group].sum() for group in some))

    def difference(first: Group, second: Group) -> Estimate:
        if not (first in known and second in known and (least := least_error(first, second))):
            return Estimate()
        return widest(lambda clusters: of(second, clusters) - of(first, clusters), least)

    known = {group: one for group in groups if counted[group].any() and (one := value(group)).is_known}
    return Measure(name, label, unit, known, difference)


def _scores(games: pd.DataFrame, groups: Sequence[Group]) -> Iterator[Measure]:
    """The plain score follows the opponents, so only what is beyond the ratings' forecast is compared."""
    score, expected = (
        {group: Estimate(100 * games[name][group.rows].mean()) for group in groups}
        for name in ("score", "expected")
    )
    # A few long sessions give no interval, but still a score.
    yield Measure(
        "score", "Score", "%", score | _mean("score", "Score", games["score"], games, groups).values
    )
    yield Measure("expected", "The ratings expect", "%", expected)
    surprise = games["score"] - games["expected"]
    yield _mean("over expected", "Score over expected", surprise, games, groups, "percentage points")


def _strengths(games: pd.DataFrame, groups: Sequence[Group]) -> Iterator[Measure]:
    """Each pool has its own scale of ratings, so strength is compared only within one."""
    selected = games[games["selected"]]
    stops_on_form = any(group.is_period for group in groups) and stopping_follows_form(selected)
    for pool in selected["pool"].value_counts().index:
        yield from _strength(games, groups, pool, stops_on_form)


def _strength(
    games: pd.DataFrame, groups: Sequence[Group], pool: str, stops_on_form: bool
) -> Iterator[Measure]:
    in_pool = (games["pool"] == pool).to_numpy()
    rows = {group: some for group in groups if (some := group.rows & in_pool).sum() >= FEWEST_GAMES}

    def difference(first: Group, second: Group) -> Estimate:
        if first not in rows or second not in rows:
            return Estimate()
        both = rows[first] | rows[second]
        if first.is_period and second.is_period:
            return _with_p_value(progress.change(games[both], rows[second][both], stops_on_form))
        # Two clocks may have been played years apart, so each game is set against the rating of its day.
        baseline = Baseline.of(games[both]).adding(*tournament_control(games[both]))
        return baseline.effect(rows[second][both])

    name = pool_name(pool)
    ratings = {group: Estimate(games["rating"][some].mean()) for group, some in rows.items()}
    yield Measure("rating", f"Mean rating in {name}", "", ratings, pool=pool)
    yield Measure("strength", f"Playing strength in {name}", "Elo", difference=difference, pool=pool)


def _with_p_value(covering: Estimate) -> Estimate:
    """That of the end of its interval which is nearer zero, since the interval holds several readings."""
    margin = covering.value - covering.lower if covering.value > 0 else covering.upper - covering.value
    return replace(covering, p_value=float(Estimate.normal(covering.value, margin / Z_95).p_value))


def _phases(checkpoints: Mapping[Group, Checkpoints]) -> Iterator[Measure]:
    """Each group has its own fits, since a position or a lead on the clock is worth more at some speeds."""
    if len(checkpoints) < 2:
        return
    parts = {group: steps_of(one).parts() for group, one in checkpoints.items()}

    def difference(part: str, first: Group, second: Group) -> Estimate:
        # Another engine would draw the lines between the phases elsewhere, and so would a missing part.
        kinds = {(checkpoints[one].evaluated_by, *parts[one]) for one in (first, second) if one in parts}
        if first not in parts or second not in parts or len(kinds) > 1 or part not in parts[first]:
            return Estimate()
        one, other = parts[first][part], parts[second][part]
        margin = np.hypot(one.upper - one.value, other.upper - other.value)
        return Estimate.normal(other.value - one.value, margin / Z_95)

    games = {group: Estimate(len(one.games)) for group, one in checkpoints.items()}
    yield Measure("evaluated games", "Games behind the phases", "", games)
    for part in PARTS:
        values = {group: own[part] for group, own in parts.items() if part in own}
        yield Measure(
            part, f"{part.capitalize()}, against your rating", "Elo", values, partial(difference, part)
        )


def _tilt(history: History, groups: Sequence[Group], seed: int) -> Measure:
    """The figures of `momentum --compare`."""
    # A handful of games that follow another would only give the prior back.
    enough = [group for group in groups if (group.rows & ~history.starts_session).sum() >= FEWEST_GAMES]
    fits = {group: fit for group in enough if (fit := compared_fit(history.selecting(group.rows), seed))}

    def points(log_odds: Estimate) -> Estimate:
        ends = {name: in_points(getattr(log_odds, name)) for name in ("value", "lower", "upper")}
        return Estimate(**ends, p_value=log_odds.p_value)

    def difference(first: Group, second: Group) -> Estimate:
        if first not in fits or second not in fits:
            return Estimate()
        return points(momentum_tables.difference(fits[first], fits[second]))

    values = {group: points(momentum_tables.one_result(fit)) for group, fit in fits.items()}
    return Measure("tilt", "Tilt: after a win, minus after a loss", "percentage points", values, difference)


def _habits(games: pd.DataFrame, groups: Sequence[Group]) -> Iterator[Measure]:
    """The plain shares that the page gives for all the games."""
    score, short = games["score"], games["short_of_time"]
    shares = {
        "plays on after loss": ("Playing on after a loss", games["plays_on"].where(score == 0)),
        "plays on after win": ("Playing on after a win", games["plays_on"].where(score == 1)),
        "losses on time": (
            "Losses that are on time",
            games["on_time"].where(games["ending_known"] & (score == 0)),
        ),
        "time trouble": ("Short of time first", (short < 0).where(short.notna())),
        "thrown leads": ("Leads not won", (score < 1).where(games["material_lead"] > 0)),
    }
    for name, (label, values) in shares.items():
        yield _mean(name, label, values, games, groups)
