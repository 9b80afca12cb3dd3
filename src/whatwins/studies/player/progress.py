"""Where the player stands, their rating over time, and whether they are improving."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.result import Answer, Found, sureness_of
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Z_95, Estimate, is_clear
from whatwins.studies.player.comparing import (
    GAP_TERM,
    SLOPE_SCALE,
    Baseline,
    cannot_say,
    clusterings_of,
    covering_both,
    in_words,
    reaching_zero,
    record,
)
from whatwins.studies.shared.time_controls import pool_name
from whatwins.text import joined, listed

_STANDING = "Where do I stand?"
_QUESTION = "Am I improving?"
_LONG_AGO = pd.Timedelta(days=90)
_YEAR = pd.Timedelta(days=365)
_FEWEST_IN_A_YEAR, _FEWEST_IN_A_HALF = 100, 30
_MOST_POINTS = 500
# A new account's rating swings by hundreds of points, which is no peak.
_SETTLING_GAMES = 20
_FLATTEST_SLOPE = 0.5
_COLUMNS = [
    *("started_at", "game_id", "pool", "score", "expected", "rating", "opponent_rating", "rating_change"),
    *("is_white", "berserk", "opponent_berserk", "cluster", "session", "session_games", "opponent"),
]


def in_order(games: pd.DataFrame) -> pd.DataFrame:
    """The games as this module's other functions take them.

    Each has its `rating_after`, which is the rating before it where the change is not given.
    """
    games = games[_COLUMNS].sort_values(["started_at", "game_id"], kind="stable", na_position="first")
    return games.assign(rating_after=games["rating"] + games["rating_change"].fillna(0))


def standing(games: pd.DataFrame) -> Found:
    """The rating in the pool that is played most, and the record in all of them."""
    pools, whole = _pools_table(games), record(games)
    main = pools.iloc[0]
    detail = f"{whole['wins']:,} won, {whole['draws']:,} drawn and {whole['losses']:,} lost"
    accounts = {pool.partition(" (")[2] for pool in pools["pool"]}
    scope = f"That counts every speed{' and account' if len(accounts) > 1 else ''}." if len(pools) > 1 else ""
    if pd.isna(main["last_game"]):
        rating = games.loc[games["pool"] == main["pool"], "rating"].median()
        headline = f"{rating:.0f} in {main['name']}"
        answer = Answer(_STANDING, headline, joined(f"{detail}.", scope), 0.5)
        return Found({"pools": pools}, answers=[answer])
    headline = f"{main['rating']:.0f} in {main['name']}"
    if main["peak"] >= main["rating"]:
        headline += f", with a peak of {main['peak']:.0f}"
    first, last = (f"{day:%B %Y}" for day in (pools["first_game"].min(), pools["last_game"].max()))
    detail += f" in {first}." if first == last else f", from {first} to {last}."
    if pools["last_game"].max() - main["last_game"] > _LONG_AGO:
        scope += f" Your last game in {main['name']} was in {main['last_game']:%B %Y}."
    answer = Answer(_STANDING, headline, joined(detail, scope), 0.5, charts=("ratings",))
    return Found({"pools": pools, "ratings": _ratings_table(games)}, answers=[answer])


def withheld(found: Found) -> Found:
    """For one person's games without ratings, in which stronger play and weaker opponents look the same."""
    why = "They have no ratings, and one person's results cannot say how strong the opponents were."
    answers = [
        replace(cannot_say(one.question, "These games do not say", why), topic=one.topic)
        if one.question in (_STANDING, _QUESTION)
        else one
        for one in found.answers
    ]
    tables = {name: table for name, table in found.tables.items() if name not in ("ratings", "progress")}
    tables["pools"] = tables["pools"].assign(rating=np.nan, peak=np.nan)
    return replace(found, tables=tables, answers=answers)


def _pools_table(games: pd.DataFrame) -> pd.DataFrame:
    """Most played first."""
    table = pd.DataFrame(
        {
            "pool": pool,
            "name": pool_name(str(pool)),
            "games": len(some),
            "score": some["score"].mean(),
            "rating": some["rating_after"].iloc[-1],
            "peak": some["rating_after"].iloc[_SETTLING_GAMES:].max(),
            "first_game": some["started_at"].min(),
            "last_game": some["started_at"].max(),
        }
        for pool, some in games.groupby("pool")
    )
    return table.sort_values("games", ascending=False, kind="stable", ignore_index=True)


def _ratings_table(games: pd.DataFrame) -> pd.DataFrame:
    """In each pool, the rating after the last game of each day, or of each few days in a long history."""
    games = games.dropna(subset="started_at")
    since = games["started_at"] - games["started_at"].min()
    step = min(max(since.max() / _MOST_POINTS, pd.Timedelta(seconds=1)), pd.Timedelta(days=7))
    if step > pd.Timedelta(hours=6):
        step = step.ceil("D")
    last = games.groupby(["pool", since // step]).tail(1)
    table = last[["pool", "started_at"]].assign(rating=last["rating_after"].astype(int))
    return table.sort_values(["pool", "started_at"], ignore_index=True)


def analyse(games: pd.DataFrame, *, stops_on_form: bool) -> Found:
    dated = games.dropna(subset="started_at")
    if dated["started_at"].nunique() < 2:
        why = "They have no dates to put them in order." if dated.empty else "They all have the same date."
        return Found(answers=[cannot_say(_QUESTION, "These games do not say", why)])
    # The pool that is played most lately comes first.
    lately = dated["started_at"] > dated["started_at"].max() - _YEAR
    pools = lately.groupby(dated["pool"]).sum().sort_values(ascending=False, kind="stable").index
    rows = [row for pool in pools if (row := _compare(pool, dated[dated["pool"] == pool], stops_on_form))]
    if not rows:
        return Found(answers=[cannot_say(_QUESTION, "Too few games to tell")])
    table = pd.DataFrame(rows)
    table = reaching_zero(table, _could_be_chance(table))
    return Found({"progress": table}, answers=[_answer(*table.to_dict("records"))])


def _could_be_chance(table: pd.DataFrame) -> pd.Series:
    """The first pool is the one asked about. The others are a search, so Bonferroni's rule applies."""
    elo, widening = table["elo"], ndtri(1 - 0.025 / len(table)) / Z_95
    nearer_end = table["lower"].where(elo > 0, table["upper"])
    return (table.index > 0) & (elo * (elo + widening * (nearer_end - elo)) <= 0)


def _compare(pool: str, games: pd.DataFrame, stops_on_form: bool) -> dict | None:
    """The last twelve months with the twelve before, or else the later half of the games with the earlier."""
    age = games["started_at"].max() - games["started_at"]
    if min((age < _YEAR).sum(), age.between(_YEAR, 2 * _YEAR, inclusive="left").sum()) >= _FEWEST_IN_A_YEAR:
        games, periods = games[age < 2 * _YEAR], "years"
        later = (age[games.index] < _YEAR).to_numpy()
    else:
        later, periods = (age < age.median()).to_numpy(), "halves"
    if min(later.sum(), (~later).sum()) < _FEWEST_IN_A_HALF:
        return None
    effect = change(games, later, stops_on_form)
    if not effect.is_known:
        return None
    return {
        "pool": pool,
        "name": pool_name(pool),
        "periods": periods,
        "since": games["started_at"].min(),
        "divide": games["started_at"][later].min(),
        "until": games["started_at"].max(),
        "games": len(games),
        "earlier_rating": games["rating"][~later].mean(),
        "later_rating": games["rating"][later].mean(),
        **effect.named("elo", prefix=""),
    }


def change(games: pd.DataFrame, later: np.ndarray, stops_on_form: bool) -> Estimate:
    """The player's own rating follows their strength, so it is the opponents' that measure it.

    Rating gaps often count for less than they should, so easier opponents would pass for a worse player.
    The gap therefore gets its own slope. A flat one may mean that distant ratings are exaggerated, that they
    are noisy, or that every difference in strength counts for less, the player's own change too.
    The estimate covers all three.
    """
    rating, opponent_rating = (
        games[name].to_numpy() * LOG_ODDS_PER_ELO for name in ("rating", "opponent_rating")
    )
    controls = [np.ones(len(games)), games["is_white"] - 0.5, games["berserk"], games["opponent_berserk"]]
    if stops_on_form:
        # A few very long sessions, on days of unusual form, would otherwise decide the answer.
        controls.append(np.log(games["session_games"]))
    controls.insert(GAP_TERM, SLOPE_SCALE * (rating - opponent_rating))
    opposition = rating.mean() - opponent_rating
    baseline = Baseline(games["score"].to_numpy(), controls, opposition, clusterings_of(games))
    if_exaggerated = baseline.effect(later)
    if not if_exaggerated.is_known:
        return if_exaggerated
    fit = baseline.adding(later)
    slope = max(1 + SLOPE_SCALE * fit.slopes[GAP_TERM], _FLATTEST_SLOPE)
    rating_rise = rating[later].mean() - rating[~later].mean()
    beyond_rating = (fit.slopes[-1] - rating_rise) / slope
    gradient = np.zeros(len(fit.slopes))
    gradient[[GAP_TERM, -1]] = -SLOPE_SCALE * beyond_rating / slope, 1 / slope
    if_all_count_less = fit.in_elo(rating_rise + beyond_rating, gradient)
    return covering_both(
        covering_both(if_exaggerated, if_all_count_less), baseline.effect_if_gaps_are_noisy(later)
    )


def _answer(main: dict, *others: dict) -> Answer:
    """Of the main pool, and of any other that has clearly changed and is still played."""
    changed = [row for row in others if is_clear(row) and main["until"] - row["until"] < _YEAR]
    headline = f"No clear change in {main['name']}"
    if is_clear(main):
        headline = f"{'Yes, by' if main['elo'] > 0 else 'No, down'} {_size(main)}"
    elif changed:
        changes = [f"{'up' if row['elo'] > 0 else 'down'} {_size(row)}" for row in changed]
        headline += f", but {listed(changes)}"
    detail = joined(
        f"In {_periods(main)}, your performance changed by {in_words(main)}.",
        *(f"In {row['name']} it changed by {in_words(row)}, in {_periods(row)}." for row in changed),
        "That allows for stronger or weaker opponents, but a drift in the whole site's ratings counts as a "
        "change.",
    )
    named = changed[0] if changed and not is_clear(main) else main
    return Answer(
        _QUESTION,
        headline,
        detail,
        weight=0.5,
        sureness=sureness_of(named["lower"], named["upper"]),
        tables=("progress",),
        is_empty=not is_clear(named),
    )


def _size(row: dict) -> str:
    return f"{abs(row['elo']):.0f} Elo in {row['name']}"


def _periods(row: dict) -> str:
    if row["periods"] == "years":
        return f"the twelve months to {row['until']:%B %Y}, against the twelve before"
    divide = f"{row['divide'].day} {row['divide']:%B %Y}"
    return f"the later half of these games, since {divide}, against the earlier half"
