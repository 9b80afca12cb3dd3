"""Contest tables: the verdict in worlds with a known truth."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.measure import SHARED_DATA, arguments
from tests.simulated_leagues import (
    COVARIATE_KINDS,
    LEAGUES,
    LeagueWorld,
    league_with_covariate,
    simulate_league,
    simulate_schedule,
)
from whatwins.games.meetings import SECONDS_A_YEAR
from whatwins.stats.logistic import fit_logistic
from whatwins.stats.tracking import Schedule, tuned_ratings
from whatwins.studies.momentum.contests.band import Simulator, pairing_table
from whatwins.studies.momentum.contests.covariates import covariate_effects
from whatwins.studies.momentum.contests.doubts import gather_evidence
from whatwins.studies.momentum.contests.league import League, RatedLeague
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.verdict import Evidence, decide

BABOONS = SHARED_DATA / "contests" / "baboons.csv"
FOOTBALL = (
    *(SHARED_DATA / "contests" / "football.csv.zst", "--sides", "home_team,away_team"),
    *("--scores", "home_score,away_score", "--time", "date", "--home", "home_team", "--neutral", "neutral"),
)
CLAIMS = ("effect", "reverse", "streaky", "none", "too-few", "withheld")
ON_BABOONS = {
    "baboons": LeagueWorld(dates_only=True),
    "baboons-by-winner": LeagueWorld(dates_only=True, listed="winner"),
    "baboons-some-by-loser": LeagueWorld(dates_only=True, listed="loser", listed_days=0.4),
    "baboons-effect": LeagueWorld(dates_only=True, after_win=0.25, after_loss=-0.25),
}


def as_league(table: pd.DataFrame) -> RatedLeague:
    """What `momentum --winner winner --loser loser --time time` makes of a table, without the store."""
    codes, names = pd.factorize(table[["winner", "loser"]].to_numpy().ravel(), sort=True)
    seconds = (table["time"] - table["time"].min()).dt.total_seconds().to_numpy()
    schedule = Schedule(codes.reshape(-1, 2), seconds / SECONDS_A_YEAR, np.zeros((len(table), 0)))
    everything = np.ones(len(table), bool), np.ones(len(names), bool)
    league, score = League(tuple(names), schedule, *everything, moments=seconds), np.ones(len(table))
    return RatedLeague(league, score, tuned_ratings(schedule, score))


def on_baboons_schedule() -> Callable[[LeagueWorld, int], pd.DataFrame]:
    """Even seeds play the real animals' strengths, odd ones strengths drawn afresh with a spread of 1.5."""
    table = pd.read_csv(BABOONS, header=0, names=["time", "winner", "loser"], parse_dates=["time"])
    sides = as_league(table).league.schedule.sides
    meetings = list(zip((table["time"] - table["time"].min()).dt.days, *sides.T.tolist(), strict=True))
    # Bradley-Terry strengths. Two draws against an average rival keep them finite.
    each, ones = np.eye(sides.max() + 1), np.ones(len(sides))
    design = np.vstack([each[sides[:, 0]] - each[sides[:, 1]], each])
    real = fit_logistic(design, np.r_[ones, np.ones(len(each))], np.r_[ones, np.full(len(each), 2)]).estimate

    def simulate(world: LeagueWorld, seed: int) -> pd.DataFrame:
        drawn = np.random.default_rng([1, seed]).normal(0, 1.5, len(real))
        return simulate_schedule(world, meetings, drawn if seed % 2 else real, seed)

    return simulate


def evidence_from(table: pd.DataFrame, seed: int) -> tuple[Evidence, bool]:
    """The study's evidence without its other fits, and whether the schedule was found to follow results."""
    rated = as_league(table)
    follows = bool(pairing_table(rated, Simulator(seed))["follows_results"].any())
    simulator = Simulator(seed, follows_results=follows)
    return gather_evidence(rated, Model("adjusted"), simulator).evidence, follows


def tally(name: str, simulate: Callable[[int], pd.DataFrame], seeds: range) -> None:
    claims: Counter[str] = Counter()
    following, estimates = 0, []
    for seed in seeds:
        evidence, follows = evidence_from(simulate(seed), seed)
        verdict = decide(evidence)
        claims[verdict.claim] += 1
        following += follows
        if verdict.model:
            estimates.append(verdict.estimate.value)
    mean = f"{np.mean(estimates):+z.2f}" if estimates else ""
    print(f"| `{name}` |", *(f"{claims[claim]} |" for claim in CLAIMS), f"{following} | {mean} |", flush=True)


def verdicts(seeds: range, names: list[str] | None) -> None:
    print("| World |", *(f"{claim} |" for claim in CLAIMS), "Schedule follows results | Mean estimate |")
    for name in names or [*LEAGUES, *ON_BABOONS]:
        if name in LEAGUES:
            tally(name, partial(simulate_league, LEAGUES[name]), seeds)
        else:
            tally(name, partial(on_baboons_schedule(), ON_BABOONS[name]), seeds)


def covariates(seeds: range) -> bool:
    """Whether a lasting covariate's total, or a passing one's effect, holds the truth 90% of the time.

    That is over all cells. One cell has too few seeds for such a bar, and is held to 80%.
    """
    print("| Covariate | Truth | Mean estimate | Intervals that hold it |")
    held = []
    for kind, truth in product(COVARIATE_KINDS, (0, 0.5)):
        leagues = (league_with_covariate(kind, truth, seed, contests=3000, places=30) for seed in seeds)
        table = pd.concat(covariate_effects(rated).tables["covariates"] for rated in leagues)
        columns = (
            ["estimate", "lower", "upper"] if kind == "passing" else ["total", "total_lower", "total_upper"]
        )
        value, lower, upper = table[columns].to_numpy().T
        held.append(np.mean((lower < truth) & (truth < upper)))
        print(f"| {kind} | {truth} | {value.mean():+z.2f} | {held[-1]:.0%} |", flush=True)
    print(f"| All | | | {np.mean(held):.0%} |")
    return bool(np.mean(held) >= 0.9 and min(held) >= 0.8)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("part", nargs="?", choices=["verdicts", "covariates"])
    parser.add_argument("--world", action="append", choices=[*LEAGUES, *ON_BABOONS])
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + (1 if options.quick else options.seeds))
    if options.part in (None, "verdicts"):
        verdicts(seeds, options.world)
    if options.part in (None, "covariates") and not covariates(seeds) and not options.quick:
        raise SystemExit(1)
