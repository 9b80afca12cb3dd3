"""A player whose strength in each phase, and pace, are known. Games are played out move by move.

The evaluation is a random walk with heavy tails, which drifts towards the stronger side. Nothing here has the
form of the fits that `phase_steps` makes.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from whatwins.api.loading import open_selection
from whatwins.studies.momentum.chess.screening import is_provisional
from whatwins.studies.player.history import load_history, require_owner
from whatwins.studies.player.moves.checkpoints import POSITIONS, Checkpoints
from whatwins.studies.player.played import load_played

_SPREADS = np.array([0.3, 0.75, 0.8])  # in pawns a move, in each phase
_DRIFTS = np.array([1.0, 1.5, 1.2]) * 2.75e-4  # for each Elo, so that 200 scores about 76%
_MATE, _RESIGNS, _DRAWN = 12, 6, 0.4  # pawns
_BASE, _SHORT = 60, 8  # seconds


@dataclass(frozen=True)
class World:
    """Sizes are in Elo, and spreads are standard deviations."""

    phases: tuple[float, float, float] = (0, 0, 0)  # the player's strength in each, beyond their rating
    gap: float = 0
    gaps: float = 80
    misrating: float = 0  # of opponents, which flattens the slope of the gap
    form: float = 0  # between sessions
    opponents: int = 0  # if so few, who recur, each with strong and weak phases of their own
    white: float = 0.5  # the share of games
    pace: float | None = None  # the player's time a move, as a share of the opponents'; None has no clocks
    haste: float = 300  # what a side loses while it is short of time
    berserk: float = 0  # the share of games in which the player starts with half the time
    never_resigns: bool = False
    engine_scale: float = 1  # what the engine says of a pawn's advantage


def play(world, games, seed=0):
    rng = np.random.default_rng(seed)
    session = np.arange(games) // 8
    opponent = rng.integers(world.opponents, size=games)[session] if world.opponents else np.arange(games)
    true_gap = world.gap + world.gaps * rng.normal(size=games)[opponent]
    edges = (true_gap + world.form * rng.normal(size=games)[session])[:, None] + world.phases
    if world.opponents:
        edges -= 40 * rng.normal(size=(games, 3))[opponent]
    is_white, berserk = rng.random(games) < world.white, rng.random(games) < world.berserk
    table = pd.DataFrame(_played_out(world, edges, is_white, berserk, rng))
    return Checkpoints(
        table.assign(
            gap=true_gap + world.misrating * rng.normal(size=games)[opponent],
            is_white=is_white,
            berserk=berserk.astype(int),
            started_at=pd.Timestamp("2024-01-01"),
            session=session,
            cluster=session,
            opponent=opponent,
        )
    )


def _played_out(world, edges, is_white, berserk, rng):
    games = len(edges)
    starts = np.cumsum([rng.integers(8, 14, games), rng.integers(8, 26, games)], axis=0)
    last = starts[1] + rng.integers(8, 30, games)
    pawns, score = np.where(is_white, 0.2, -0.2), np.full(games, np.nan)
    clocks = np.array([_BASE / (1 + berserk), np.full(games, _BASE)])
    paces = 1.3 * np.exp(0.2 * rng.normal(size=(2, games))) * [[world.pace or 0], [world.pace is not None]]
    seen = {name: np.full(games, np.nan) for name in (*POSITIONS, "middlegame_lead", "endgame_lead")}

    def note(name, rows):
        seen[name][rows] = 100 * world.engine_scale * (pawns + 0.3 * rng.normal(size=games))[rows]

    for move in range(last.max()):
        for name, start in zip(POSITIONS, starts, strict=False):
            note(name, rows := np.isnan(score) & (start == move))
            if world.pace:
                seen[f"{name}_lead"][rows] = np.log((clocks[0, rows] + 3) / (clocks[1, rows] + 3))
        phase, is_short = (move >= starts).sum(axis=0), clocks < _SHORT
        # A bad position takes more time.
        worry = 1 + 0.2 * np.tanh([-pawns / 3, pawns / 3])
        clocks -= paces * worry * np.where(is_short, 0.5, 1) * rng.gamma(2, 0.5, (2, games))
        note("flag", flagged := np.isnan(score) & (clocks.min(axis=0) < 0))
        score[flagged] = (clocks[0] > clocks[1])[flagged]
        edge = edges[np.arange(games), phase] + world.haste * (is_short[1] * 1.0 - is_short[0])
        pawns = pawns + _DRIFTS[phase] * edge + _SPREADS[phase] * rng.standard_t(4, games) / np.sqrt(2)
        is_over = (pawns > _RESIGNS) | (pawns < -(_MATE if world.never_resigns else _RESIGNS))
        ends = np.isnan(score) & (is_over | (move == last - 1))
        score[ends] = np.where(np.abs(pawns) < _DRAWN, 0.5, pawns > 0)[ends]
    return {"score": score, **seen}


def with_random_sides(checkpoints, seed):
    """Either side of each game is named as the player, who then has no strength or weakness at all."""
    return with_sides(checkpoints, np.random.default_rng(seed).choice([-1, 1], len(checkpoints.games)))


def with_sides(checkpoints, sign):
    """Where `sign` is -1, the opponent is named as the player."""
    games = checkpoints.games
    signed = ["gap", "berserk", *POSITIONS, "middlegame_lead", "endgame_lead"]
    turned = games.assign(
        **{name: sign * games[name] for name in signed},
        score=0.5 + sign * (games["score"] - 0.5),
        is_white=games["is_white"] == (sign > 0),
    )
    return replace(checkpoints, games=turned)


def played_in(path, **options):
    """A file's games, as the study hands them to its topics."""
    with open_selection([path], {"jobs": 1, **options}) as selection:
        player = require_owner(selection)
        games, history = load_history(selection, player, None)
        return load_played(
            selection, player, games.assign(provisional=is_provisional(history))[history.selected]
        )
