"""Simulated results as arrays, and as the momentum study sees them, with no store between."""

import numpy as np

from whatwins.games.histories import History
from whatwins.games.meetings import SECONDS_A_YEAR
from whatwins.sources.simulation.playing import new_players
from whatwins.sources.simulation.results import history_batches, month_batches, pool_batches
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import strengths_from
from whatwins.stats.tracking import Schedule

SESSION_GAP = 300


def simulate_histories(world, players, games_each, seed=0):
    """`GAME` records by player, then time. Ids under `players` are focal, and the rest are strangers."""
    return _all_games(history_batches, world, players, players * games_each, seed)


def simulate_pool(world, players, games, seed=0):
    """`GAME` records in time order, among players who meet only each other, as in a monthly dump."""
    return _all_games(pool_batches, world, players, games, seed)


def simulate_month(world, players, games, seed=0):
    """`GAME` records in time order, at three speeds, among players of whom most have few games."""
    return _all_games(month_batches, world, players, games, seed)


def _all_games(batches, world, players, games, seed):
    rng = np.random.default_rng(seed)
    return np.concatenate(list(batches(world, new_players(world, players, rng), games, rng)))


def simulated_history(world, players, games_each, seed=0):
    return as_history(simulate_histories(world, players, games_each, seed), players)


def with_computed_ratings(games):
    """`GAME` records as whatwins rates them when they come without ratings."""
    games = games[np.argsort(games["started_at"], kind="stable")]
    sides = np.unique(np.column_stack([games["white"], games["black"]]), return_inverse=True)[1].reshape(
        -1, 2
    )
    schedule = Schedule(sides, games["started_at"] / SECONDS_A_YEAR, np.full((len(games), 1), 0.5))
    strengths = strengths_from(schedule, games["score"].astype(float))
    games["white_rating"], games["black_rating"] = (
        Standing(strengths).in_elo(strengths.track.before, sides).round().T
    )
    return games


def as_history(games, focal_players):
    """Of `GAME` records in either shape. The players with ids under `focal_players` are focal."""
    rows = [np.flatnonzero(games[side] < focal_players) for side in ("white", "black")]
    game = np.concatenate(rows)
    as_white = np.arange(len(game)) < len(rows[0])
    order = np.lexsort((game, np.where(as_white, games["white"][game], games["black"][game])))
    game, as_white = game[order], as_white[order]
    games = games[game]

    def own(suffix, as_white=as_white):
        return np.where(as_white, games["white" + suffix], games["black" + suffix])

    ids, player = np.unique(own(""), return_inverse=True)
    time = games["started_at"].astype(float)
    return History(
        names=tuple(f"player{number}" for number in ids),
        player=player.astype(np.int32),
        opponent=own("", ~as_white),
        game=game,
        time=time,
        session=np.cumsum(np.abs(np.diff(time, prepend=0)) > SESSION_GAP),
        score=np.where(as_white, games["score"], 1 - games["score"]).astype(float),
        rating=own("_rating").astype(float),
        opponent_rating=own("_rating", ~as_white).astype(float),
        selected=np.ones(len(game), bool),
        colour=as_white.astype(float),
        rating_change=own("_rating_change").astype(float),
        on_time=games["on_time"].copy(),
        tournament=games["tournament"].copy(),
        berserk=own("_berserk").astype(float) - own("_berserk", ~as_white),
    )
