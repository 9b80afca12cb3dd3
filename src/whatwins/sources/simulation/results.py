"""Results as batches of `GAME` records, in three shapes: histories, a pool, a month."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, fields
from typing import NamedTuple

import numpy as np

from whatwins.compiling import kernel
from whatwins.sources.simulation import playing
from whatwins.sources.simulation.playing import DAY, GAME, HOUR, PLAYER, START, Record
from whatwins.sources.simulation.world import World

BATCH_GAMES = 200_000

# Seconds on the clock, and the share of players and of games. Nobody changes speed, so each has one rating.
_SPEEDS = {60: 0.40, 180: 0.45, 600: 0.15}
# A round starts every one and a half times the clock, rounded up to whole ticks of this many seconds.
_TICK = 100
_TICKS_IN_A_MONTH = 30 * DAY // _TICK
# A thin pool leaves nobody a close opponent, so few games are played in less than a month: at a rate within
# these, and the higher where there are players enough for most to be away.
_GAMES_A_TICK, _PLAYERS_FOR_EACH, _FEWEST_SEATS = (30, 100), 200, 6
# Of the logarithm of how often players come. The median player has a third of the mean player's games.
_ATTENDANCE_SPREAD = 1.5
# Of those who stop, this share only pauses: for at least five minutes, and ten more in the median.
_PAUSING, _SHORTEST_PAUSE, _MEDIAN_PAUSE = 0.3, 300, 600

# A pool or an arena at one speed, for the players from `first` to `end`. Its members are playing or pausing.
QUEUE = np.dtype(
    [(name, "i8") for name in ("base", "ticks", "seats", "first", "end", "members")] + [("in_arena", "?")],
    align=True,
)


class Site(NamedTuple):
    """A month's `PLAYER` and `QUEUE` records, and who is playing where."""

    players: np.ndarray
    attendance: np.ndarray  # how often each player comes, cumulated
    free_at: np.ndarray  # when each can next sit down: the end of a member's pause, or of anyone's absence
    queues: np.ndarray
    members: np.ndarray  # a row for each queue


def history_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`games` shared evenly among the players, in batches of whole histories."""
    settings, stranger = _as_record(world), np.zeros(1, PLAYER)[0]
    stranger["id"], stranger["is_stranger"] = len(players) - 1, True
    counts = games // len(players) + (np.arange(len(players)) < games % len(players))
    batch_players = max(BATCH_GAMES // counts[0], 1)
    for first in range(0, len(players), batch_players):
        ends = counts[first : first + batch_players].cumsum()
        batch = np.zeros(ends[-1], GAME)
        for index, history in enumerate(np.split(batch, ends[:-1]), first):
            playing.play_history(players[index], stranger, settings, history, rng)
        yield batch


def pool_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Players who meet only each other, in sittings."""
    return _in_whole_rounds(playing.play_pool, players, len(players) // 2, world, games, rng)


def month_batches(
    world: World, players: np.ndarray, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """A site's month: pools and arenas at three speeds, round the clock, with most players seldom there."""
    games_a_tick = max(games / _TICKS_IN_A_MONTH, np.clip(len(players) / _PLAYERS_FOR_EACH, *_GAMES_A_TICK))
    queues = _queues(len(players), games_a_tick, world.tournaments)
    attendance = np.append(0, rng.lognormal(0, _ATTENDANCE_SPREAD, len(players)).cumsum())
    members = np.zeros((len(queues), 8 * queues["seats"].max()), np.int64)
    site = Site(players, attendance, np.zeros(len(players)), queues, members)
    return _in_whole_rounds(_play_ticks, site, queues["seats"].sum(), world, games, rng)


def _in_whole_rounds(
    play: Callable, who: np.ndarray | Site, spare: int, world: World, games: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`play` finishes the round that it is in, so it may play up to `spare` more games than are wanted."""
    settings, now = _as_record(world), START
    while games > 0:
        wanted = min(games, BATCH_GAMES)
        batch = np.zeros(wanted + spare, GAME)
        played, now = play(who, settings, now, wanted, batch, rng)
        yield batch[: min(played, games)]
        games -= played


def _as_record(world: World) -> np.void:
    return np.array([astuple(world)], [(setting.name, "f8") for setting in fields(world)])[0]


def _queues(players: int, games_a_tick: float, tournaments: float) -> np.ndarray:
    bounds = np.round(players * np.cumsum([0, *_SPEEDS.values()])).astype(int)
    queues = []
    for (base, share), first, end in zip(_SPEEDS.items(), bounds[:-1], bounds[1:], strict=True):
        ticks = int(np.ceil(1.5 * base / _TICK))
        for in_arena, part in ((False, 1 - tournaments), (True, tournaments)):
            if part:
                seats = max(2 * round(games_a_tick * ticks * share * part), _FEWEST_SEATS)
                queues.append((base, ticks, seats, first, end, 0, in_arena))
    return np.array(queues, QUEUE)


@kernel
def _play_ticks(
    site: Site, world: Record, now: int, wanted: int, games: np.ndarray, rng: np.random.Generator
) -> tuple[int, int]:
    """Play until `games` holds at least `wanted`; return how many, and the time."""
    played = 0
    while played < wanted:
        for index in range(len(site.queues)):
            queue = site.queues[index]
            if now // _TICK % queue.ticks:
                continue
            present = _fill_seats(site, index, world, now, rng)
            seated = playing.play_round(site.players, present, world, now, games[played:], True, rng)
            for _ in range(len(seated) // 2):
                playing.set_clock(games[played], queue.base)
                played += 1
            _pause_or_leave(site, index, now, rng)
        now += _TICK
    return played, now


@kernel
def _fill_seats(site: Site, index: int, world: Record, now: int, rng: np.random.Generator) -> np.ndarray:
    """Those who play on, those back from a pause, and newcomers for the seats that are left."""
    players, attendance, free_at = site.players, site.attendance, site.free_at
    queue, members = site.queues[index], site.members[index]
    present, count = np.empty(len(members), np.int64), 0
    for member in members[: queue.members]:
        if free_at[member] <= now:
            if free_at[member]:
                free_at[member] = 0
                playing.start_session(players[member], world, now, queue.in_arena, rng)
            present[count] = member
            count += 1
    lowest, highest = attendance[queue.first], attendance[queue.end]
    for _ in range(4 * queue.seats):
        if (count >= queue.seats and count % 2 == 0) or queue.members == len(members):
            break
        newcomer = np.searchsorted(attendance, lowest + (1 - rng.random()) * (highest - lowest)) - 1
        if not players[newcomer].online and free_at[newcomer] <= now:
            players[newcomer].online, free_at[newcomer] = True, 0
            playing.start_session(players[newcomer], world, now, queue.in_arena, rng)
            present[count] = members[queue.members] = newcomer
            count += 1
            queue.members += 1
    return present[:count]


@kernel
def _pause_or_leave(site: Site, index: int, now: int, rng: np.random.Generator) -> None:
    """Those who have stopped either pause, or leave for at least an hour."""
    queue, members = site.queues[index], site.members[index]
    kept = 0
    for member in members[: queue.members]:
        player = site.players[member]
        if not player.online:
            player.online = rng.random() < _PAUSING
            away = _SHORTEST_PAUSE + _MEDIAN_PAUSE * math.exp(rng.normal(0, 1)) if player.online else HOUR
            site.free_at[member] = now + queue.ticks * _TICK + away
        if player.online:
            members[kept] = member
            kept += 1
    queue.members = kept
