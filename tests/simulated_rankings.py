"""Leagues in which a ranking is held to the true strengths. Many break its assumptions."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.simulated_leagues import LeagueWorld, league_and_strengths
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import strengths_from
from whatwins.stats.tracking import Schedule

SIDES = {"sides": ("first", "second"), "outcome": "score", "time": "time"}


def _of_world(world, seed):
    table, strengths = league_and_strengths(world, seed)
    return table.rename(columns={"winner": "first", "loser": "second"}).assign(score=1), strengths


def own_league(seed, *, contestants=40, contests=2000, across=1.0, jumps=0.0, draws=0.0, tails=None):
    """Two divisions, one a unit stronger unless all mix; a share `across` of contests pairs anyone.

    Before a share `jumps` of the contests, the first side's strength is drawn afresh. `draws` is their
    share between equals. With `tails`, strengths follow Student's t with those degrees of freedom.
    """
    random = np.random.default_rng(seed)
    half = contestants // 2
    strengths = random.standard_t(tails, contestants) if tails else random.normal(size=contestants)
    strengths[:half] += across < 1
    rows = []
    for _ in range(contests):
        among, start = (contestants, 0) if random.random() < across else (half, half * random.integers(2))
        first, second = start + random.choice(among, 2, replace=False)
        if random.random() < jumps:
            strengths[first] = random.normal()
        lead = strengths[first] - strengths[second]
        # Draws grow rare faster than the ranking's model has it.
        is_drawn = random.random() < draws * 4 * expit(lead) * expit(-lead)
        rows.append((f"c{first}", f"c{second}", 0.5 if is_drawn else float(lead > random.logistic())))
    table = pd.DataFrame(rows, columns=["first", "second", "score"])
    table["time"] = pd.date_range("2001-01-01", periods=contests, freq="6h")
    return table, pd.Series(strengths).add_prefix("c")


WORLDS = {
    **{
        name: partial(_of_world, world)
        for name, world in {
            "steady": LeagueWorld(),
            "drifting": LeagueWorld(drift=0.1),
            "small": LeagueWorld(contests=64, contestants=8, entrants=8),
            "sparse": LeagueWorld(contests=1000, contestants=250),
            "even": LeagueWorld(spread=0.2),
            "steep": LeagueWorld(spread=3, contestants=20),
            "steep-drifting": LeagueWorld(spread=3, drift=0.25, contestants=20),
            "absolute": LeagueWorld(spread=4, drift=0.6, contestants=20),
            "passing-form": LeagueWorld(form=0.6),
            "winner-effect": LeagueWorld(after_win=0.25, after_loss=-0.25),
            "knock-out": LeagueWorld("knock-out"),
            "swiss": LeagueWorld("swiss"),
            "ladder": LeagueWorld("ladder"),
            "rows-by-winner": LeagueWorld(dates_only=True, listed="winner"),
        }.items()
    },
    "divisions": partial(own_league, across=0.01),
    "jumps": partial(own_league, jumps=0.02),
    "draws": partial(own_league, draws=0.4),
    "heavy-tails": partial(own_league, tails=3),
    "crowd": partial(own_league, contestants=2500, contests=25_000),
}


class Held(NamedTuple):
    """The shares of intervals that hold the truth; the first's chance of being strongest, and if so."""

    ratings: float
    versus: float
    first_foretold: float
    first_is_strongest: bool


def standing_of(table):
    """What `ranking` makes of a table, without the store; and the contestants' names."""
    codes, names = pd.factorize(table[["first", "second"]].to_numpy().ravel(), sort=True)
    years = ((table["time"] - table["time"].min()) / pd.Timedelta(days=365.25)).to_numpy()
    schedule = Schedule(codes.reshape(-1, 2), years, np.zeros((len(table), 0)))
    return Standing(strengths_from(schedule, table["score"].to_numpy(float))), names


def held_to_the_truth(world, seed):
    table, strengths = WORLDS[world](seed)
    standing, names = standing_of(table)
    true, ranked, random = strengths[names].to_numpy(), standing.fields[0], np.random.default_rng([1, seed])
    rating = 1500 + ELO_PER_LOG_ODDS * (true[ranked] - true[ranked].mean())
    first, second = ranked, np.roll(ranked, 1 + random.integers(len(ranked) - 1))
    versus, chance = standing.beliefs.chance(first, second), expit(true[first] - true[second])
    lower, upper = standing.interval
    top = standing.rating[ranked].argmax()
    return Held(
        np.mean((lower[ranked] <= rating) & (rating <= upper[ranked])),
        np.mean((versus.lower <= chance) & (chance <= versus.upper)),
        standing.beliefs.chances_to_be_first(ranked, random)[top],
        true[ranked].argmax() == top,
    )
