"""What the turning points share: the phase, time trouble or haste, against the player's other moves."""

from functools import reduce

import numpy as np
import pandas as pd

from whatwins.games.move_times import move_times
from whatwins.rules.phases import PHASES
from whatwins.studies.player.courses import SHORT_OF_TIME
from whatwins.studies.player.played import PlayedGames

SHORT, AT_ONCE = "short of time", "at once"
COLUMNS = ("what", "turning_points", "out_of", "share", "same_games", "all_games", "p_value", "clear")

_LEVEL = 0.05
_FEWEST = 5
# At once is under a fifth of the time that the clock allows each of 40 moves, but from 1 to 5 seconds.
_USUAL_MOVES, _HASTE, _HASTE_SECONDS = 40, 0.2, (1, 5)
_LONGEST_BLITZ = 300  # seconds
_SECOND, _MINUTE = 1000, 60_000


def timed_moves(played: PlayedGames) -> pd.DataFrame:
    """A row for each move of the player's. `SHORT` and `AT_ONCE` are 1 or 0, and NaN without clocks.

    Without them, a late move of a fast game `is_scramble`, as far as can be told.
    """
    row, ply = played.replayed.half_moves()
    base, increment = (played.stored[name].to_numpy().astype(float)[row] for name in ("base", "increment"))
    increment[played.games["berserk"].to_numpy()[row]] = 0
    # Clocks that show only minutes cannot tell a move played at once.
    shows_seconds = played.clocks.any_where(played.clocks.floats() % _MINUTE > 0)[row]
    after, used = np.full((2, len(row)), np.nan)
    has_clocks = played.clocks.lengths[row] > 0
    after[has_clocks] = played.clocks.floats() / _SECOND
    used[has_clocks] = move_times(played.stored).floats() / _SECOND
    # A side's first move is left out, since Lichess does not time it.
    left = np.where((ply >= 2) & (base >= 0), np.roll(after, 2), np.nan)
    used = np.where(np.isfinite(left) & shows_seconds, used.clip(0), np.nan)
    hasty = np.clip(_HASTE * (base / _USUAL_MOVES + increment), *_HASTE_SECONDS)
    is_fast = (increment == 0) & (base <= _LONGEST_BLITZ)
    moves = {
        "row": row,
        "ply": ply,
        "pool": pd.factorize(played.games["pool"])[0][row],
        "phase": np.take(PHASES, played.replayed.phases_in(row, ply)),
        "is_scramble": np.isnan(left) & is_fast & (ply >= 2 * _USUAL_MOVES),
        "seconds_left": left,
        "seconds_used": used,
        SHORT: np.where(np.isnan(left), np.nan, left < SHORT_OF_TIME * base),
        AT_ONCE: np.where(np.isnan(used), np.nan, used < hasty),
    }
    return pd.DataFrame(moves)[(ply % 2 == 0) == played.moves_first[row]]


def patterns(moves: pd.DataFrame, turning_plies: dict[int, int]) -> pd.DataFrame:
    """`moves` are `timed_moves` in all games of the period, and `turning_plies` are by the games' rows."""
    turning_ply = moves["row"].map(turning_plies)
    moves = moves.assign(turned=moves["ply"] == turning_ply, in_same_games=turning_ply.notna())
    moves = moves[~(moves["ply"] > turning_ply)]  # after it there was nothing left to lose
    # Moves from memory are quick and safe, and would hide haste later on. So clocks go phase by phase.
    by_pool, by_both = (moves.groupby(keys).ngroup().to_numpy() for keys in ("pool", ["pool", "phase"]))
    on_the_clock = [_compared(moves, name, moves[name].to_numpy(float), by_both) for name in (SHORT, AT_ONCE)]
    by_phase = [_compared(moves, name, (moves["phase"] == name).to_numpy(float), by_pool) for name in PHASES]
    table = pd.DataFrame([*on_the_clock, *by_phase])
    # Three things are tested, and the phases share their third.
    tests = 3 * np.where(table["what"].isin(PHASES), len(PHASES), 1)
    table["p_value"] = (table["p_value"] * tests).clip(upper=1)
    table["clear"] = (table["p_value"] < _LEVEL) & (table["turning_points"] >= _FEWEST)
    return table.loc[table["out_of"] > 0, list(COLUMNS)].reset_index(drop=True)


def _compared(moves: pd.DataFrame, what: str, has_it: np.ndarray, groups: np.ndarray) -> dict[str, object]:
    """Against the moves of the same `groups`, first in the same games and then in all.

    A turning point is the last open move of its game, so within those games whatever comes late would
    stand out by itself. All games include the mopping up of won ones, and err the other way.
    """
    known = ~np.isnan(has_it)
    turned, in_same_games = (known & moves[name].to_numpy() for name in ("turned", "in_same_games"))
    found = pd.Series(has_it[turned])
    row: dict[str, object] = {"what": what, "turning_points": int(found.sum()), "out_of": len(found)}
    p_values = []
    for name, some in (("same_games", in_same_games), ("all_games", known)):
        sums, sizes = np.bincount(groups[some], has_it[some]), np.bincount(groups[some])
        chances = sums[groups[turned]] / sizes[groups[turned]]
        row[name] = pd.Series(chances).mean()
        p_values.append(_chance_of_at_least(int(found.sum()), chances))
    return row | {"share": found.mean(), "p_value": max(p_values)}


def _chance_of_at_least(count: int, chances: np.ndarray) -> float:
    """Among independent events with these chances."""
    return float(reduce(np.convolve, ([1 - one, one] for one in chances), np.ones(1))[count:].sum())
