"""Kernels that play rated games between simulated players: who meets whom, when, and who wins."""

import math
from typing import Any

import numpy as np

from whatwins.compiling import kernel
from whatwins.sources.simulation.world import LONGEST_MEMORY, World
from whatwins.stats.glicko import LICHESS, LICHESS_NEWCOMER, SCALE, Rating, after_idling, rate_game

HOUR, DAY = 3600, 86400
START = int(np.datetime64("2024-01-01", "s").astype(int))
# From the start of one game to the start of the next.
_QUICKEST_TURNAROUND, _SLOWEST_TURNAROUND = 100, 160
_SETTLED_DEVIATION, _SETTLED_VOLATILITY = 45.0, 0.06
_WEAKEST, _STRONGEST = 500.0, 3500.0
_HIGHEST_RATING = 9_999.0
# An arena seats a player as if each win above a level score added this to their rating.
_ELO_PER_ARENA_POINT = 100.0
# The lobby's rating gaps are this much wider than the pool's. In a queue it stands apart, above every rating.
_LOBBY_WIDTH, _LOBBY_PLACE = 3.5, 1e5
CUT_SHORT, DRAGGED_OUT = -1, 1

PLAYER = np.dtype(
    [
        ("id", "i4"),
        ("place", "i4"),  # games played in this session
        ("planned", "i4"),  # games that this session will have, or 0 if that is left to chance
        ("rival", "i4"),  # in a pool, who has agreed to a rematch, else -1
        ("last_opponent", "i4"),
        ("was_white", "?"),
        ("online", "?"),
        ("in_arena", "?"),
        ("in_lobby", "?"),
        ("is_stranger", "?"),
        ("rating_is_frozen", "?"),
        ("points", "f8"),  # wins minus losses in this session
        ("strength", "f8"),
        ("underrated_by", "f8"),  # at first
        ("form", "f8"),
        ("tiredness", "f8"),  # Elo lost so far in this session
        ("strain", "f8"),  # Elo lost to the last game's opponent being hard
        ("momentum", "f8"),
        ("attendance", "f8"),  # in a pool, the chance of coming to a sitting
        ("rating", "f8"),
        ("deviation", "f8"),
        ("volatility", "f8"),
        ("last_seen", "f8"),  # the start of the latest session
        ("last_played", "f8"),
        ("mood", "f8"),  # the sum of `recent` and `lingering`
        ("lingering", "f8"),  # what is left of results that have dropped out of `recent`
        ("recent", "f8", LONGEST_MEMORY),  # a ring of what the last results add, per unit of momentum
    ],
    align=True,
)

GAME = np.dtype(
    [
        ("started_at", "i8"),  # Unix seconds
        ("white", "i4"),
        ("black", "i4"),
        ("white_rating", "i2"),  # before the game
        ("black_rating", "i2"),
        ("white_rating_change", "i2"),
        ("black_rating_change", "i2"),
        ("score", "f4"),
        ("white_chance", "f4"),  # of winning, were the game decisive
        ("white_mood", "f4"),  # what earlier results add, per unit of momentum
        ("black_mood", "f4"),
        ("white_underrated_by", "f4"),
        ("ending", "i1"),  # CUT_SHORT or DRAGGED_OUT by the loser, else 0
        ("base", "i2"),  # seconds on each clock; there is no increment
        ("on_time", "?"),
        ("tournament", "?"),
        ("lobby", "?"),
        ("white_berserk", "?"),
        ("black_berserk", "?"),
    ],
    align=True,
)

# One element of a structured array, which a kernel changes in place.
Record = Any


def new_players(world: World, count: int, rng: np.random.Generator) -> np.ndarray:
    """`PLAYER` records with settled ratings, but for new accounts. Every simulation makes these first."""
    players = np.zeros(count, PLAYER)
    players["id"], players["rival"], players["last_seen"] = np.arange(count), -1, START
    strength = rng.normal(world.mean_strength, world.strength_spread, count)
    players["strength"] = strength.clip(_WEAKEST, _STRONGEST)
    players["rating"] = rng.normal(players["strength"], world.rating_error)
    players["deviation"], players["volatility"] = _SETTLED_DEVIATION, _SETTLED_VOLATILITY
    players["momentum"] = rng.normal(world.momentum, world.momentum_spread, count)
    # A small pool must turn out in force for anyone to find a close opponent.
    players["attendance"] = max(0.1, 30 / count) * rng.lognormal(0, 0.7, count)
    if world.new_accounts:
        new = rng.random(count) < world.new_accounts
        for name, value in LICHESS_NEWCOMER._asdict().items():
            players[name][new] = value
    if world.frozen_ratings:
        players["rating_is_frozen"] = rng.random(count) < world.frozen_ratings
    players["underrated_by"] = players["strength"] - players["rating"]
    return players


@kernel
def play_history(
    player: Record, stranger: Record, world: Record, games: np.ndarray, rng: np.random.Generator
) -> None:
    """Fill `games` with one player's. Each new opponent takes the next id, and has no form or momentum."""
    usual_hour = rng.normal(19, 2)
    now, playing_on, rematch = START, False, False
    for index in range(len(games)):
        if not playing_on:
            earliest = now + HOUR
            now += int((usual_hour + rng.normal(0, 4)) * HOUR) - now % DAY
            while now < earliest:
                now += DAY
            in_arena = index < world.early_arenas * len(games) or _happens(world.tournaments, rng)
            start_session(player, world, now, in_arena, rng)
        if rematch:
            as_white = not player.was_white
        else:
            as_white = rng.random() < 0.5
            stranger.id += 1
            rating = _seek(player, world, world.pairing_spread, rng)
            if player.in_arena:
                rating -= world.arena_gap
            stranger.rating = min(max(rating, LICHESS.min_rating), _HIGHEST_RATING)
            stranger.strength = rng.normal(stranger.rating, world.misrating)
            stranger.underrated_by = stranger.strength - stranger.rating
            stranger.deviation, stranger.volatility = _SETTLED_DEVIATION, _SETTLED_VOLATILITY
            stranger.place, stranger.in_arena = int(world.warm_up_games), player.in_arena
        stranger.form, stranger.mood, stranger.tiredness, stranger.strain = 0.0, 0.0, 0.0, 0.0
        white, black = (player, stranger) if as_white else (stranger, player)
        _play(white, black, world, now, games[index], rng)
        playing_on = player.online
        rematch = playing_on and rng.random() < world.rematches and not player.in_arena
        stranger_won = games[index].score == (0.0 if as_white else 1.0)
        if stranger_won and _happens(world.winners_leave, rng):
            rematch = False
        now += _turnaround(rng)


@kernel
def play_pool(
    players: np.ndarray, world: Record, now: int, wanted: int, games: np.ndarray, rng: np.random.Generator
) -> tuple[int, int]:
    """Play whole rounds until `games` holds at least `wanted`; return how many, and the time.

    Players gather in sittings, which go on until fewer than two are left.
    """
    played = 0
    present = np.flatnonzero(players["online"])
    while played < wanted:
        if len(present) < 2:
            now += HOUR + int(rng.random() * 8 * HOUR)
            present = _start_sitting(players, world, now, rng)
            continue
        seated = play_round(players, present, world, now, games[played:], False, rng)
        played += len(seated) // 2
        present = seated[players["online"][seated]]
        now += _turnaround(rng)
    return played, now


@kernel
def play_round(
    players: np.ndarray,
    present: np.ndarray,
    world: Record,
    now: int,
    games: np.ndarray,
    swap_last_pair: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Neighbours in rating meet, or in an arena neighbours in score. Returns those who had a game.

    If the last two have just met they go home, or with `swap_last_pair` take opponents from the pair before.
    """
    count = len(present)
    queue_order = np.empty(count)
    for seat in range(count):
        player = players[present[seat]]
        if player.rival >= 0:
            # Below every rating, and equal only to the rival's.
            queue_order[seat] = -1e6 - min(player.id, player.rival)
        else:
            queue_order[seat] = _seek(player, world, world.pairing_spread / math.sqrt(2), rng)
            queue_order[seat] += _LOBBY_PLACE * player.in_lobby
    if count % 2:
        # Picked at random: the last in rating would more often be someone who has just won.
        spare = int(rng.random() * count)
        while players[present[spare]].rival >= 0:
            spare = int(rng.random() * count)
        queue_order[spare] = math.inf
    queue = present[np.argsort(queue_order)]
    seated = count - count % 2
    if swap_last_pair and seated >= 4:
        last, third_last = players[queue[seated - 1]], players[queue[seated - 3]]
        if third_last.rival < 0 and last.last_opponent == queue[seated - 2]:
            queue[seated - 3], queue[seated - 2] = queue[seated - 2], queue[seated - 3]
    for seat in range(0, seated, 2):
        first = players[queue[seat]]
        if first.rival < 0 and first.last_opponent == queue[seat + 1]:
            # Neighbours in rating would otherwise meet again far more often than `rematches` says.
            if seat + 2 == count:
                seated = seat
                break
            queue[seat + 1], queue[seat + 2] = queue[seat + 2], queue[seat + 1]
        white, black = players[queue[seat]], players[queue[seat + 1]]
        if white.was_white if white.rival >= 0 else rng.random() < 0.5:
            white, black = black, white
        _play(white, black, world, now, games[seat // 2], rng)
        rematch = white.online and black.online and rng.random() < world.rematches and not white.in_arena
        white.rival, black.rival = (black.id, white.id) if rematch else (-1, -1)
    for seat in range(seated, count):
        # Whoever is left over goes home, as waiting would pass for the end of a session.
        players[queue[seat]].online = False
    return queue[:seated]


@kernel
def _start_sitting(players: np.ndarray, world: Record, now: int, rng: np.random.Generator) -> np.ndarray:
    in_arena = _happens(world.tournaments, rng)
    for index in range(len(players)):
        player = players[index]
        player.online = rng.random() < player.attendance
        if player.online:
            start_session(player, world, now, in_arena, rng)
    return np.flatnonzero(players["online"])


@kernel
def _happens(chance: float, rng: np.random.Generator) -> bool:
    """A trait that is off uses no random number, so that adding a trait changes no seed's games."""
    return chance > 0 and rng.random() < chance


@kernel
def _seek(player: Record, world: Record, spread: float, rng: np.random.Generator) -> float:
    """Send the player to the pool or the lobby, and give the rating at which they find a new opponent."""
    player.in_lobby = not player.in_arena and _happens(world.lobby_games, rng)
    if player.in_lobby:
        return rng.normal(player.rating + player.form, _LOBBY_WIDTH * spread)
    lead = _ELO_PER_ARENA_POINT * player.points if player.in_arena else 0.0
    return rng.normal(player.rating + lead + world.pairing_on_form * player.form, spread)


@kernel
def set_clock(game: Record, base: int) -> None:
    """`base` is a pool's. A lobby game has another clock of the same speed, and so of the same rating."""
    game.base = base if not game.lobby else 45 if base < 180 else 240 if base < 480 else 480


@kernel
def _turnaround(rng: np.random.Generator) -> int:
    return _QUICKEST_TURNAROUND + int(rng.random() * (_SLOWEST_TURNAROUND - _QUICKEST_TURNAROUND))


@kernel
def start_session(player: Record, world: Record, now: int, in_arena: bool, rng: np.random.Generator) -> None:
    if not world.form_half_life or not player.last_played:
        player.form = rng.normal(0, world.form)
    minutes = (now - player.last_played) / 60
    kept = 0.5 ** (minutes / world.momentum_minutes) if world.momentum_minutes else 0.0
    player.mood = player.lingering = kept * player.mood
    player.place, player.points, player.tiredness, player.last_opponent = 0, 0.0, 0.0, -1
    player.in_arena, player.strain = in_arena, 0.0
    if world.planned_games:
        player.planned = 1 + rng.poisson(max(world.planned_games - 1, 0.0))
    for slot in range(int(world.momentum_lasts)):
        player.recent[slot] = 0.0
    player.deviation = after_idling(_rating(player), (now - player.last_seen) / DAY, LICHESS).deviation
    player.last_seen = now


@kernel
def _play(
    white: Record, black: Record, world: Record, now: int, game: Record, rng: np.random.Generator
) -> None:
    game.tournament, game.white_mood, game.black_mood = white.in_arena, white.mood, black.mood
    game.white_berserk = white.in_arena and _happens(world.berserk, rng)
    game.black_berserk = white.in_arena and _happens(world.berserk, rng)
    advantage = world.colour - world.berserk_cost * (int(game.white_berserk) - int(game.black_berserk))
    blacks_lead = (1 - world.levelling) * (_log_strength(black, world) - _log_strength(white, world))
    chance = 1 / (1 + math.exp(blacks_lead - advantage / SCALE))
    drawn = rng.random() < world.draws
    score = 0.5 if drawn else 1.0 if rng.random() < chance else 0.0
    game.started_at, game.white, game.black = now, white.id, black.id
    game.score, game.white_chance, game.white_underrated_by = score, chance, white.underrated_by
    game.lobby = white.in_lobby or black.in_lobby
    # Both are bullet, so they share a rating. Beside a lobby the pool keeps to a clock that Lichess's has.
    set_clock(game, 120 if now // DAY % 2 and not world.lobby_games else 60)
    game.on_time = not drawn and rng.random() < world.time_forfeits
    if not drawn:
        _give_up(black if score == 1 else white, world, game, rng)
    white_before, black_before = _rating(white), _rating(black)
    _after_game(white, black_before, score, game, world, rng)
    _after_game(black, white_before, 1 - score, game, world, rng)
    white.was_white, black.was_white = True, False
    white.last_opponent, black.last_opponent = black.id, white.id
    game.white_rating, game.black_rating = int(white_before.rating), int(black_before.rating)
    game.white_rating_change = int(white.rating) - game.white_rating
    game.black_rating_change = int(black.rating) - game.black_rating


@kernel
def _give_up(loser: Record, world: Record, game: Record, rng: np.random.Generator) -> None:
    """How the loser ends a game that is already lost."""
    if loser.is_stranger:
        if _happens(world.resigning_sooner, rng):
            game.ending, game.on_time = CUT_SHORT, False
    elif _happens(world.never_resigning, rng):
        game.ending, game.on_time = DRAGGED_OUT, True


@kernel
def _rating(player: Record) -> Rating:
    return Rating(player.rating, player.deviation, player.volatility)


@kernel
def _log_strength(player: Record, world: Record) -> float:
    handicap = world.warm_up * max(1 - player.place / world.warm_up_games, 0.0) + player.tiredness
    handicap += player.strain
    return (player.strength + player.form - handicap) / SCALE + player.momentum * player.mood


@kernel
def _after_game(
    player: Record, opponent: Rating, score: float, game: Record, world: Record, rng: np.random.Generator
) -> None:
    player.strain = world.hard_game_cost * (opponent.rating - player.rating) / 100
    if not player.rating_is_frozen:
        rating = rate_game(_rating(player), opponent, score, 0.0, LICHESS)
        player.rating, player.deviation, player.volatility = rating
    player.strength = min(max(rng.normal(player.strength, world.drift), _WEAKEST), _STRONGEST)
    lift = 0.0 if score == 0.5 else world.winner_share - (1 - score)
    if game.on_time:
        lift *= world.on_time_weight
    slot = player.place % int(world.momentum_lasts)
    lingering = world.momentum_lingers * (player.lingering + player.recent[slot])
    player.mood += lift - player.recent[slot] + (lingering - player.lingering)
    player.recent[slot], player.lingering = lift, lingering
    player.place += 1
    player.points += 2 * score - 1
    player.tiredness += world.fatigue
    player.last_played = game.started_at
    plays_on = score * world.play_on_after_win + (1 - score) * world.play_on_after_loss
    if world.play_on_by_form:
        plays_on /= plays_on + (1 - plays_on) * math.exp(-world.play_on_by_form * player.form / 100)
    player.online = player.place < player.planned if player.planned else rng.random() < plays_on
    if world.form_half_life:
        kept = 0.5 ** (1 / world.form_half_life)
        player.form = rng.normal(kept * player.form, world.form * math.sqrt(1 - kept**2))
