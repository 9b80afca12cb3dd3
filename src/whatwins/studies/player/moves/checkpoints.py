"""How the player stood in each game when a phase began, and when a flag fell: on the board and the clock."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.games.readings import MISSING
from whatwins.rules.stored_games import NO_POSITION
from whatwins.studies.player.history import has_many_holes
from whatwins.studies.player.moves.own_evaluations import OwnEvaluations
from whatwins.studies.player.played import PlayedGames
from whatwins.text import joined

MOST_POSITIONS = 3500
POSITIONS = ("middlegame", "endgame", "flag")

# A lead on the clock is a ratio of the times at hand, which hold these besides what the clocks show.
_INCREMENTS_TO_COME, _SHARE_OF_THE_BASE = 20, 0.05
_ONLY_SOME = "The ratings show that these are only some of your games."
_KEPT = ["started_at", "score", "is_white", "cluster", "session", "opponent"]


@dataclass(frozen=True)
class Checkpoints:
    """`games` has a row for each game used, and its index is that game's row among the `PlayedGames`.

    Its columns are from the player's side, and `gap` is in Elo.
    Each of POSITIONS is in centipawns, and NaN where no move was made in that phase, or no flag fell.
    `middlegame_lead` and `endgame_lead` are the logs of the ratio of the two clocks there, NaN if unknown.
    `berserk` is 1 if only the player went berserk, and -1 if only the opponent did.

    `are_latest` says that older games were left out to spare the engine, and `are_chosen` that the games
    are those that someone chose to analyse, or to keep.
    """

    games: pd.DataFrame
    variant: str = "standard"
    evaluated_by: str = ""
    are_latest: bool = False
    are_chosen: bool = False
    warning: str = ""


def checkpoints_of(
    played: PlayedGames, engine: Engine | NoEngine, nodes: int, most_positions: int = MOST_POSITIONS
) -> Checkpoints:
    """`played.games` must say which are `provisional`. An engine is asked about `most_positions` at most."""
    games, plies = played.games, _plies(played)
    gap = (games["rating"] - games["opponent_rating"]).to_numpy(float)
    # Nothing can be expected from a provisional rating, or from a set-up position.
    usable = played.has_moves & np.isfinite(gap) & ~games["provisional"].to_numpy(bool)
    if played.variant != "chess960":
        usable &= played.stored["start_fen"].is_null().to_numpy()
    own = OwnEvaluations.of(played, usable)
    if own.are_complete or isinstance(engine, NoEngine):
        rows = np.flatnonzero(own.analysed)
        centipawns = _own_evaluations(played, plies)[rows]
        evaluated_by, are_latest, are_chosen, warning = own.evaluated_by, False, own.are_chosen, own.warning
    else:
        rows = played.latest_first[usable[played.latest_first]]
        rows = np.sort(rows[(plies[rows] != NO_POSITION).sum(axis=1).cumsum() <= most_positions])
        centipawns = _searched(played, rows, plies[rows], engine, nodes)
        evaluated_by, are_latest = f"{engine.name}, {nodes:,} nodes", bool(len(rows) < usable.sum())
        are_chosen, warning = False, ""
    if not are_chosen and has_many_holes(games):
        are_chosen, warning = True, joined(warning, _ONLY_SOME)
    table = games[_KEPT].assign(
        gap=gap,
        berserk=games["berserk"].astype(int) - games["opponent_berserk"].astype(int),
        middlegame_lead=_clock_lead(played, plies[:, 0]),
        endgame_lead=_clock_lead(played, plies[:, 1]),
    )
    table = table.iloc[rows].assign(**dict(zip(POSITIONS, played.side[rows] * centipawns.T, strict=True)))
    is_known = (np.isfinite(centipawns) | (plies[rows] == NO_POSITION)).all(axis=1)
    return Checkpoints(table[is_known], played.variant, evaluated_by, are_latest, are_chosen, warning)


def _plies(played: PlayedGames) -> np.ndarray:
    """(N, 3): after how many half-moves each of POSITIONS comes, or NO_POSITION."""
    last = played.replayed.plies
    middlegame, endgame = played.replayed.phase_starts().T
    # A game that is given up as a phase begins was lost in the phase before.
    return np.column_stack(
        [
            np.where((middlegame < last) & (middlegame != endgame), middlegame, NO_POSITION),
            np.where(endgame < last, endgame, NO_POSITION),
            np.where(played.games["on_time"], last, NO_POSITION),
        ]
    )


def _own_evaluations(played: PlayedGames, plies: np.ndarray) -> np.ndarray:
    """Where one is missing, the latest before it stands in: to drop the game would choose by its course."""
    readings = played.evaluations
    starts, known = readings.offsets[:-1], np.flatnonzero(np.append(True, readings.values != MISSING)) - 1
    ends = starts + plies.T.clip(0, readings.lengths)
    latest = known[np.searchsorted(known, ends) - 1]  # which may be an earlier game's, or -1
    return np.column_stack([readings.at(places) for places in latest - starts])


def _searched(
    played: PlayedGames, rows: np.ndarray, plies: np.ndarray, engine: Engine, nodes: int
) -> np.ndarray:
    wanted = plies != NO_POSITION
    positions = [played.position(rows[game], plies[game, place]) for game, place in np.argwhere(wanted)]
    centipawns = np.full(plies.shape, np.nan)
    centipawns[wanted] = [one.centipawns for one in engine.evaluate(positions, nodes, "Phases")]
    return centipawns


def _clock_lead(played: PlayedGames, plies: np.ndarray) -> np.ndarray:
    """Correspondence has no base, and so no lead."""
    base, increment = (np.asarray(played.stored[name], float) for name in ("base", "increment"))
    reserve = np.maximum(_INCREMENTS_TO_COME * increment + _SHARE_OF_THE_BASE * base, 1)
    mover, other = (np.maximum(played.clocks.at(plies - back) / 1000, 0) + reserve for back in (1, 2))
    has_just_moved = (plies % 2 == 1) == played.moves_first
    return np.where(has_just_moved, 1, -1) * np.log(mover / other)
