"""Contest tables with a known truth: who meets whom, who wins, and how the rows come to be written down."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.stats.tracking import Schedule, tuned_ratings
from whatwins.studies.momentum.contests.league import League, RatedLeague

_FIRST_DAY = pd.Timestamp("2001-01-01")
_MINUTES_A_DAY = 1440
_SWISS_ROUNDS = 7
_LADDER_REACH = 3


@dataclass(frozen=True)
class LeagueWorld:
    """Strengths and effects are in log odds.

    Attributes
    ----------
    pairing
        One of `PAIRINGS`.
    entrants
        How many of the contestants take part in one day's event. A knock-out needs a power of two.
    spread, drift
        Standard deviations of the strengths, and of their change from one contest to the next.
    form, form_half_life
        The standard deviation of a passing addition to strength, and its half-life in contests.
    day_form
        The standard deviation of an addition that lasts for one day.
    fatigue
        What each earlier contest of the day costs.
    after_win, after_loss
        What the last result adds to a contestant's strength.
    lasts, within_days
        For how many contests a result has its effect, and for how long at most.
    dates_only
        Whether the table leaves out the time of day, and so the order within a day.
    listed
        The order of a day's rows: as `played`, `reversed`, or grouped by `winner` or by `loser`.
    listed_days
        The share of days that are listed so. The others are as played.
    repeated
        The share of rows that are entered twice.
    """

    pairing: str = "random"
    contests: int = 3000
    contestants: int = 64
    entrants: int = 16
    spread: float = 1.0
    drift: float = 0.0
    form: float = 0.0
    form_half_life: float = 3.0
    day_form: float = 0.0
    fatigue: float = 0.0
    after_win: float = 0.0
    after_loss: float = 0.0
    lasts: int = 1
    within_days: float = math.inf
    dates_only: bool = False
    listed: str = "played"
    listed_days: float = 1.0
    repeated: float = 0.0


class _Season:
    """The contestants, and the contests that they have had."""

    def __init__(self, world: LeagueWorld, strengths: np.ndarray, random: np.random.Generator) -> None:
        self.world, self.random = world, random
        self.strength: list[float] = strengths.tolist()
        self.form: list[float] = random.normal(0, world.form, len(strengths)).tolist()
        self.results: list[list[tuple[float, float]]] = [[] for _ in strengths]  # when, and what it adds
        self.standing: list[int] = random.permutation(len(strengths)).tolist()  # on the ladder
        self.wins = np.zeros(len(strengths))
        self.rows: list[tuple[float, int, int]] = []
        self.start_day(0)

    def start_day(self, day: int) -> None:
        self.day, self.minute = day, 0
        self.day_form: list[float] = self.random.normal(0, self.world.day_form, len(self.strength)).tolist()

    def entrants(self) -> list[int]:
        return self.random.permutation(len(self.strength))[: self.world.entrants].tolist()

    def play(self, first: int, second: int) -> tuple[int, int]:
        """The winner and the loser. Contests are a minute apart."""
        now = self.day + self.minute / _MINUTES_A_DAY
        self.minute += 1
        lead = self._strength_now(first, now) - self._strength_now(second, now)
        winner, loser = (first, second) if lead > self.random.logistic() else (second, first)
        self.results[winner].append((now, self.world.after_win))
        self.results[loser].append((now, self.world.after_loss))
        self.wins[winner] += 1
        self.rows.append((now, winner, loser))
        return winner, loser

    def _strength_now(self, contestant: int, now: float) -> float:
        world = self.world
        if world.form:
            kept = 0.5 ** (1 / world.form_half_life)
            self.form[contestant] *= kept
            self.form[contestant] += self.random.normal(0, world.form * math.sqrt(1 - kept**2))
        if world.drift:
            self.strength[contestant] += self.random.normal(0, world.drift)
        recent = self.results[contestant][-world.lasts :]
        mood = sum([effect for when, effect in recent if now - when < world.within_days])
        strength = self.strength[contestant] + self.form[contestant] + self.day_form[contestant] + mood
        self.day_form[contestant] -= world.fatigue
        return strength


def _random(season: _Season) -> None:
    entrants = season.entrants()
    for first, second in season.random.random((2 * len(entrants), len(entrants))).argsort()[:, :2].tolist():
        season.play(entrants[first], entrants[second])


def _knock_out(season: _Season, left: list[int] | None = None) -> None:
    left = left or season.entrants()
    while len(left) > 1:
        left = [season.play(first, second)[0] for first, second in zip(left[::2], left[1::2], strict=True)]


def _seeded_knock_out(season: _Season) -> None:
    """Those with the most wins so far are kept apart for as long as possible."""
    seeds = sorted(season.entrants(), key=lambda entrant: -season.wins[entrant])
    places = [0]
    while len(places) < len(seeds):
        places = [seed for place in places for seed in (place, 2 * len(places) - 1 - place)]
    _knock_out(season, [seeds[place] for place in places])


def _double_elimination(season: _Season) -> None:
    """Those with as many losses meet, and a second loss puts a contestant out."""
    losses = dict.fromkeys(season.entrants(), 0)
    while len(left := sorted((one for one in losses if losses[one] < 2), key=losses.__getitem__)) > 1:
        for first, second in zip(left[::2], left[1::2], strict=False):
            losses[season.play(first, second)[1]] += 1


def _swiss(season: _Season) -> None:
    points = dict.fromkeys(season.entrants(), 0)
    for _ in range(_SWISS_ROUNDS):
        table = sorted(points, key=lambda entrant: points[entrant] + season.random.random())
        for first, second in zip(table[::2], table[1::2], strict=False):
            points[season.play(first, second)[0]] += 1


def _ladder(season: _Season) -> None:
    """A challenger who beats someone a few rungs up changes places with them."""
    ladder = season.standing
    for _ in range(2 * season.world.entrants):
        low = int(season.random.integers(1, len(ladder)))
        high = max(0, low - int(season.random.integers(1, _LADDER_REACH + 1)))
        ladder[high], ladder[low] = season.play(ladder[high], ladder[low])


def _winner_stays_on(season: _Season) -> None:
    holder, *queue = season.entrants()
    for _ in range(2 * season.world.entrants):
        holder, loser = season.play(holder, queue.pop(0))
        queue.append(loser)


def _losers_withdraw(season: _Season) -> None:
    """As among animals: whoever has just lost is less ready for another contest."""
    entrants = season.entrants()
    readiness = np.ones(len(entrants))
    for _ in range(2 * len(entrants)):
        pair = np.argsort(season.random.exponential(1 / readiness))[:2]
        winner, _ = season.play(entrants[pair[0]], entrants[pair[1]])
        readiness[pair] = [1.0 if entrants[place] == winner else 0.25 for place in pair]


# Each plays one day.
PAIRINGS: dict[str, Callable[[_Season], None]] = {
    "random": _random,
    "knock-out": _knock_out,
    "seeded-knock-out": _seeded_knock_out,
    "double-elimination": _double_elimination,
    "swiss": _swiss,
    "ladder": _ladder,
    "winner-stays-on": _winner_stays_on,
    "losers-withdraw": _losers_withdraw,
}

LEAGUES = {
    "league": LeagueWorld(),
    "league-drift": LeagueWorld(drift=0.1),
    "league-form": LeagueWorld(form=0.6),
    "league-day-form": LeagueWorld(day_form=0.8),
    "league-fatigue": LeagueWorld(fatigue=0.1),
    **{pairing: LeagueWorld(pairing) for pairing in PAIRINGS if pairing != "random"},
    "knock-out-form": LeagueWorld("knock-out", form=0.6),
    "swiss-day-form": LeagueWorld("swiss", day_form=0.8),
    "rows-by-winner": LeagueWorld(dates_only=True, listed="winner"),
    "rows-by-loser": LeagueWorld(dates_only=True, listed="loser"),
    "some-rows-by-winner": LeagueWorld(dates_only=True, listed="winner", listed_days=0.2),
    "final-first": LeagueWorld("knock-out", dates_only=True, listed="reversed"),
    "rows-twice": LeagueWorld(dates_only=True, repeated=0.25),
    "few-rows-twice": LeagueWorld(dates_only=True, repeated=0.04),
    "league-effect": LeagueWorld(after_win=0.25, after_loss=-0.25),
    "league-lasting-effect": LeagueWorld(after_win=0.25, after_loss=-0.25, lasts=5),
}


def simulate_league(world: LeagueWorld, seed: int = 0) -> pd.DataFrame:
    """A contest table with the columns `time`, `winner` and `loser`."""
    return league_and_strengths(world, seed)[0]


def league_and_strengths(world: LeagueWorld, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """With each contestant's lasting strength at the end, by name."""
    random = np.random.default_rng(seed)
    season = _Season(world, random.normal(0, world.spread, world.contestants), random)
    while len(season.rows) < world.contests:
        PAIRINGS[world.pairing](season)
        season.start_day(season.day + 1)
    return _written_down(season), pd.Series(season.strength).add_prefix("c")


def simulate_schedule(
    world: LeagueWorld, meetings: Iterable[tuple[int, int, int]], strengths: np.ndarray, seed: int = 0
) -> pd.DataFrame:
    """As `simulate_league`, for given meetings (the day, and two indices into `strengths`)."""
    season = _Season(world, strengths, np.random.default_rng(seed))
    for day, first, second in meetings:
        if day != season.day:
            season.start_day(day)
        season.play(first, second)
    return _written_down(season)


def _written_down(season: _Season) -> pd.DataFrame:
    world = season.world
    table = pd.DataFrame(season.rows, columns=["days", "winner", "loser"])
    table = table.assign(day=np.floor(table["days"]), played=table.index, reversed=-table.index)
    table = table.loc[table.index.repeat(1 + (season.random.random(len(table)) < world.repeated))]
    is_listed = season.random.random(season.day + 1)[table["day"].astype(int)] < world.listed_days
    table["listed"] = table[world.listed].to_numpy() * is_listed
    table = table.sort_values(["day", "listed", "played"], ignore_index=True)
    minutes = np.round(table["day" if world.dates_only else "days"] * _MINUTES_A_DAY)
    names = {side: "c" + table[side].astype(str) for side in ("winner", "loser")}
    return pd.DataFrame({"time": _FIRST_DAY + pd.to_timedelta(minutes, unit="min"), **names})


COVARIATE_KINDS = ("fixed", "age", "drifting", "wobbling", "passing")


def league_with_covariate(kind, effect, seed=0, *, newcomers=0.0, decline=0.0, contests=6000, places=60):
    """Ten years in which one unit of a covariate adds `effect` to a contestant's strength, as a RatedLeague.

    A `wobbling` one is fixed but for some noise in each contest. Every 50 contests someone gives way to a
    newcomer, who is young, and stronger by `newcomers`. An age past 0 costs `decline` times its square.
    """
    random = np.random.default_rng(seed)
    everyone, years = places + contests // 50, np.linspace(0, 10, contests)
    talent, trait = random.normal(size=(2, everyone))
    talent[places:] += newcomers
    born = np.r_[random.uniform(-2.5, 2.5, places), years[::50] + 2.5]
    playing, sides, values = np.arange(places), np.empty((contests, 2), np.int64), np.empty((contests, 2))
    for contest in range(contests):
        if contest % 50 == 0:
            playing[born[playing].argmin()] = places + contest // 50
        pair = sides[contest] = random.choice(playing, 2, replace=False)
        noise = random.normal(size=2)
        trait[pair] += 0.15 * noise * (kind == "drifting")
        others = {"age": years[contest] - born[pair], "wobbling": trait[pair] + noise / 2, "passing": noise}
        values[contest] = others.get(kind, trait[pair])
    strengths = talent[sides] + effect * values - decline * np.maximum(years[:, None] - born[sides], 0) ** 2
    score = (strengths[:, 0] - strengths[:, 1] > random.logistic(size=contests)).astype(float)
    schedule = Schedule(sides, years, values[:, :1] - values[:, 1:])
    names = tuple(map(str, range(everyone)))
    league = League(names, schedule, np.ones(contests, bool), np.ones(everyone, bool), (kind,))
    return RatedLeague(league, score, tuned_ratings(schedule, score))
