"""The results of a world's games, as arrays: no moves and no store."""

from collections.abc import Iterator
from dataclasses import astuple, fields

import numpy as np

from whatwins.sources.simulation import month
from whatwins.sources.simulation.playing import (
    GAME,
    PLAYER,
    SETTLED_DEVIATION,
    SETTLED_VOLATILITY,
    STRONGEST,
    WEAKEST,
    play_history,
    play_pool,
)
from whatwins.sources.simulation.world import World
from whatwins.stats.glicko import LICHESS_NEWCOMER

BATCH_GAMES = 200_000
_START = int(np.datetime64("2024-01-01", "s").astype(int))
# How far a settled Glicko-2 rating strays from a constant strength.
_SETTLED_ERROR = 32


def simulate_histories(world: World, players: int, games_each: int, seed: int = 0) -> np.ndarray:
    """`GAME` records by player, then time. Ids under `players` are focal, and the rest are strangers."""
    rng = np.random.default_rng(seed)
    population = new_players(world, players, rng)
    return np.concatenate(list(history_batches(world, population, players * games_each, rng)))


def simulate_pool(world: World, players: int, games: int, seed: int = 0) -> np.ndarray:
    """`GAME` records in time order, among players who meet only each other, as in a monthly dump."""
    rng = np.random.default_rng(seed)
    return np.concatenate(list(pool_batches(world, new_players(world, players, rng), games, rng)))


def simulate_month(world: World, players: int, games: int, seed: int = 0) -> np.ndarray:
    """`GAME` records in time order, at three speeds, among players of whom most have few games."""
    rng = np.random.default_rng(seed)
    return np.concatenate(list(month_batches(world, new_players(world, players, rng), games, rng)))


def new_players(world: World, count: int, rng: np.random.Generator) -> np.ndarray:
    """`PLAYER` records with settled ratings, but for new accounts. The functions above draw these first."""
    players = np.zeros(count, PLAYER)
    players["id"], players["rival"], players["last_seen"] = np.arange(count), -1, _START
    players["strength"] = rng.normal(world.mean_strength, world.strength_spread, count).clip(
        WEAKEST, STRONGEST
    )
    players["rating"] = rng.normal(players["strength"], _SETTLED_ERROR)
    players["deviation"], players["volatility"] = SETTLED_DEVIATION, SETTLED_VOLATILITY
    players["momentum"] = rng.normal(world.momentum, world.momentum_spread, count)
    # A small pool must turn out in force for anyone to find a close opponent.
    players["attendance"] = max(0.1, 30 / count) * rng.lognormal(0, 0.7, count)
    if world.new_accounts:
        new = rng.random(count) < world.new_accounts
        for name, value in LICHESS_NEWCOMER._asdict().items():
            players[name][new] = value
    return players


def history_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`games` shared evenly among the players, in batches of whole histories."""
    settings, stranger = _as_record(world), np.zeros(1, PLAYER)[0]
    stranger["id"] = len(players) - 1
    counts = games // len(players) + (np.arange(len(players)) < games % len(players))
    batch_players = max(BATCH_GAMES // counts[0], 1)
    for first in range(0, len(players), batch_players):
        ends = counts[first : first + batch_players].cumsum()
        batch = np.zeros(ends[-1], GAME)
        for index, history in enumerate(np.split(batch, ends[:-1]), first):
            play_history(players[index], stranger, settings, _START, history, rng)
        yield batch


def pool_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    settings, now = _as_record(world), _START
    while games > 0:
        wanted = min(games, BATCH_GAMES)
        batch = np.zeros(wanted + len(players) // 2, GAME)
        played, now = play_pool(players, settings, now, wanted, batch, rng)
        yield batch[: min(played, games)]
        games -= played


def month_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    return month.month_batches(_as_record(world), players, games, _START, BATCH_GAMES, rng)


def _as_record(world: World) -> np.void:
    return np.array([astuple(world)], [(setting.name, "f8") for setting in fields(world)])[0]
