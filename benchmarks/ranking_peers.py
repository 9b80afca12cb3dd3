"""Three published rating systems, each made to foretell every next contest from all those before it.

Fitting a whole history again before each contest would take days. So a peer updates the two sides with its
own step after each contest, and fits the whole history again a few times along the way.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import kickscore
import numpy as np
import trueskillthroughtime as ttt
from kickscore.kernel import Constant, Exponential
from scipy.special import expit, ndtr, ndtri
from whr.whole_history_rating import WHR

from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.tracking import RatingSettings

WHOLE_FITS = 6

_LOG_ODDS_PER_PROBIT = 1.7
_HOME = "at home"

Settings = dict[str, float]


class Contest(NamedTuple):
    """`score` is the first side's, and only the first side can be `at_home`."""

    first: str
    second: str
    score: float
    day: int
    at_home: bool


def _draw_share(contests: list[Contest]) -> float:
    return float(np.mean([contest.score == 0.5 for contest in contests]))


def _if_decided(lead: float, margin: float, deviation: float) -> float:
    wins, losses = ndtr((lead - margin) / deviation), ndtr((-lead - margin) / deviation)
    return float(wins / (wins + losses))


@dataclass
class _Known:
    """In the place of a kickscore fitter, for a value that is no longer learnt."""

    value: float

    def __post_init__(self) -> None:
        self.ms, self.vs, self.xs, self.ns = [self.value], [1e-9], [0.0], [0.0]

    def add_sample(self, time: float) -> int:
        return 0

    def predict(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.ms), np.array(self.vs)

    def allocate(self) -> None: ...

    fit = allocate


class Kickscore:
    """Lucas Maystre's Gaussian processes, with a lasting part and a passing one for each contestant."""

    name = "kickscore"

    @staticmethod
    def start(ours: RatingSettings, contests: list[Contest]) -> Settings:
        lasting = (ours.spread / _LOG_ODDS_PER_PROBIT) ** 2
        yearly = (ours.drift_per_year**2 + 20 * ours.drift_per_contest**2) / _LOG_ODDS_PER_PROBIT**2
        margin = {"margin": 1.3 * ndtri(0.5 + share / 2)} if (share := _draw_share(contests)) else {}
        return {"lasting": lasting / 2, "passing": lasting, "years": 2 * lasting / yearly, **margin}

    def __init__(self, settings: Settings, contests: list[Contest]) -> None:
        self.kernel = Constant(settings["lasting"]) + Exponential(settings["passing"], settings["years"])
        self.has_draws = "margin" in settings
        self.model = kickscore.TernaryModel(settings["margin"]) if self.has_draws else kickscore.BinaryModel()
        self.model.add_item(_HOME, Constant(1.0))
        for contest in contests:
            self._observe(contest)
        self.model.fit(lr=0.7, tol=0.01, max_iter=40)

    def loss(self) -> float:
        return -self.model.log_likelihood

    def _teams(self, contest: Contest) -> tuple[list[str], list[str]]:
        for name in (contest.first, contest.second):
            if name not in self.model.item:
                self.model.add_item(name, self.kernel)
                self.model.item[name].fitter.fit()
        return [contest.first, *([_HOME] if contest.at_home else [])], [contest.second]

    def _observe(self, contest: Contest) -> None:
        teams = self._teams(contest)
        tie = {"tie": contest.score == 0.5} if self.has_draws else {}
        self.model.observe(*(teams if contest.score else teams[::-1]), t=contest.day / 365.25, **tie)

    def chance(self, contest: Contest) -> float:
        home = self.model.item[_HOME]
        if not isinstance(home.fitter, _Known):  # Each step would go through every contest at home.
            self.model.add_item("learnt", Constant(1.0))
            self.model.item[_HOME] = self.model.item.pop("learnt")
            self.model.item[_HOME].fitter = _Known(home.fitter.ms[-1] if len(home.fitter.ms) else 0.0)
        wins, *_, losses = self.model.probabilities(*self._teams(contest), t=contest.day / 365.25)
        return wins / (wins + losses)

    def add(self, contest: Contest) -> None:
        self._observe(contest)
        fitters = [self.model.item[name].fitter for name in (contest.first, contest.second)]
        for fitter in fitters:
            fitter.allocate()
            fitter.fit()
        self.model.observations[-1].ep_update()
        for fitter in fitters:
            fitter.fit()

    def refit(self) -> None:
        self.model.fit(lr=0.7, tol=0.01, max_iter=8)


class TrueSkillThroughTime:
    """Gustavo Landfried's. Being at home is a team-mate who never changes."""

    name = "trueskillthroughtime"

    @staticmethod
    def start(ours: RatingSettings, contests: list[Contest]) -> Settings:
        unit = math.sqrt(2) / _LOG_ODDS_PER_PROBIT
        daily = math.sqrt((ours.drift_per_year**2 + 20 * ours.drift_per_contest**2) / 365.25)
        draws = {"p_draw": 1.2 * share} if (share := _draw_share(contests)) else {}
        return {"sigma": ours.spread * unit, "gamma": daily * unit, **draws}

    def __init__(self, settings: Settings, contests: list[Contest]) -> None:
        self.newcomer = ttt.Player(ttt.Gaussian(0, settings["sigma"]), 1, settings["gamma"])
        self.home = ttt.Player(ttt.Gaussian(0, 1), 0, 0)
        self.history = ttt.History(
            [self._teams(contest) for contest in contests],
            [[contest.score, 1 - contest.score] for contest in contests],
            [contest.day for contest in contests],
            {_HOME: self.home},
            **settings,
        )

    def loss(self) -> float:
        """Before any refit, each contest's evidence rests on the earlier ones alone."""
        return -self.history.log_evidence()

    @staticmethod
    def _teams(contest: Contest) -> list[list[str]]:
        return [[contest.first, *([_HOME] if contest.at_home else [])], [contest.second]]

    def _skill(self, name: str, day: int) -> ttt.Gaussian:
        agent = self.history.agents.setdefault(name, ttt.Agent(self.newcomer, ttt.Ninf, -math.inf))
        return agent.receive(ttt.compute_elapsed(agent.last_time, day))

    def chance(self, contest: Contest) -> float:
        own, other = ([self._skill(name, contest.day) for name in team] for team in self._teams(contest))
        lead = sum(skill.mu for skill in own) - other[0].mu
        variance = 2 + sum(skill.sigma**2 for skill in own + other)
        margin = ttt.compute_margin(self.history.p_draw, math.sqrt(2)) if self.history.p_draw else 0
        return _if_decided(lead, margin, math.sqrt(variance))

    def add(self, contest: Contest) -> None:
        history, results = self.history, [[contest.score, 1 - contest.score]]
        history.batches.append(
            ttt.Batch([self._teams(contest)], results, contest.day, history.agents, history.p_draw)
        )
        self._pass_on(history.batches[-1:])

    def refit(self) -> None:
        self.history.convergence(epsilon=0.01, iterations=4, verbose=False)
        self._pass_on(self.history.batches)

    def _pass_on(self, batches: list[ttt.Batch]) -> None:
        for batch in batches:
            for name in batch.skills:
                agent = self.history.agents[name]
                agent.last_time, agent.message = batch.time, batch.forward_prior_out(name)


class WholeHistoryRating:
    """Rémi Coulom's method, with the step for a new game that he describes. Being at home is a handicap."""

    name = "whole-history-rating"

    @staticmethod
    def start(ours: RatingSettings, contests: list[Contest]) -> Settings:
        daily = (ours.drift_per_year**2 + 20 * ours.drift_per_contest**2) / 365.25
        return {"w2": daily / LOG_ODDS_PER_ELO**2, "initial_prior_wins": 2 / ours.spread**2}

    def __init__(self, settings: Settings, contests: list[Contest]) -> None:
        self.settings, self.contests = settings, contests
        self.base = WHR(settings)
        for contest in contests:
            self._observe(contest)
        self.refit(20)

    @classmethod
    def loss_of(cls, settings: Settings, contests: list[Contest]) -> float:
        """It has no marginal likelihood, so the last of these contests are foretold from the others."""
        known = max(len(contests) - 3000, len(contests) // 2)
        return log_loss(foretell(cls(settings, contests[:known]), contests[known:], 1), contests[known:])

    def _observe(self, contest: Contest) -> None:
        winner = {1: "B", 0: "W", 0.5: "D"}[contest.score]
        self.base.create_game(contest.first, contest.second, winner, contest.day, int(contest.at_home))

    def _rating(self, name: str, day: int) -> tuple[float, float]:
        """The mean and variance in log odds. The package's own forecast leaves out the time since."""
        if (player := self.base.players.get(name)) is None:
            return 0.0, 2 / self.settings["initial_prior_wins"]
        last = player.days[-1]
        return last.r, last.uncertainty + player.w2 * (day - last.day)

    def chance(self, contest: Contest) -> float:
        (own, own_doubt), (other, other_doubt) = (self._rating(name, contest.day) for name in contest[:2])
        home = math.log(self.base.handicap_gamma.get(1, 1)) if contest.at_home else 0
        return float(expit((own - other + home) / math.sqrt(1 + math.pi * (own_doubt + other_doubt) / 8)))

    def add(self, contest: Contest) -> None:
        self._observe(contest)
        players = [self.base.players[name] for name in contest[:2]]
        for player in players:
            player.run_one_newton_iteration()
        for player in players:
            player.update_uncertainty()

    def refit(self, iterations: int = 5) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.base.iterate(iterations)


Peer = Kickscore | TrueSkillThroughTime | WholeHistoryRating
PEERS = (Kickscore, TrueSkillThroughTime, WholeHistoryRating)


def foretell(peer: Peer, contests: list[Contest], whole_fits: int = WHOLE_FITS) -> np.ndarray:
    chances = np.empty(len(contests))
    for place, contest in enumerate(contests):
        if place % math.ceil(len(contests) / whole_fits) == 0:
            peer.refit()
        chances[place] = peer.chance(contest)
        peer.add(contest)
    return chances


def log_loss(chances: np.ndarray, contests: list[Contest]) -> float:
    """Over the decided contests."""
    score = np.array([contest.score for contest in contests])
    return float(-np.log(np.where(score == 1, chances, 1 - chances))[score != 0.5].mean())


def tuned(peer: type[Peer], start: Settings, contests: list[Contest], most_tries: int) -> Settings:
    def loss(settings: Settings) -> float:
        if peer is WholeHistoryRating:
            return peer.loss_of(settings, contests)
        return peer(settings, contests).loss()

    return _searched(loss, start, most_tries)


def _searched(loss: Callable[[Settings], float], start: Settings, most_tries: int) -> Settings:
    """Each setting in turn is doubled or halved while that helps, and then changed by smaller steps."""
    best, least, tries = start, loss(start), 1
    for size in (2, 2, 1.4):
        for name in start:
            step = size**0.15 if name in ("margin", "p_draw") else size
            for factor in (step, 1 / step):
                first = best
                while tries < most_tries:
                    tried, tries = best | {name: best[name] * factor}, tries + 1
                    try:
                        found = loss(tried)
                    except (ArithmeticError, ValueError):  # as a peer does where a result seems impossible
                        break
                    if not found < least:
                        break
                    best, least = tried, found
                if best is not first:
                    break
    return best
