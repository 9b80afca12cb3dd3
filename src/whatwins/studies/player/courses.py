"""How each game went, from its moves, clocks and evaluations: a few numbers, from the player's side."""

from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.games.readings import unpack_clocks, unpack_evaluations
from whatwins.rules.position_kernels import NO_POSITION
from whatwins.rules.stored_games import StoredGames, Term
from whatwins.rules.uci import move_arrays

OPENING_PLIES = 12
PHASES = {"opening": (2, 15), "middlegame": (16, 30), "endgame": (31, 200)}  # first and last move
SHORT_OF_TIME = 0.1  # of the starting clock
LEAD_IN_PAWNS = 3
VARIANTS_WITH_USUAL_MATERIAL = ("standard", "chess960", "king-of-the-hill", "three-check")

_PIECE_VALUES = {"pawn": 1, "knight": 3, "bishop": 3, "rook": 5, "queen": 9}
_LARGEST_LEAD = 9
_MATERIAL_PLIES, _READING_PLIES = 120, 400
# A lead counts once it has lasted this many positions, so that the middle of an exchange is none.
_MATERIAL_HOLDS, _EVALUATION_HOLDS = 4, 2
# Lichess's curve from centipawns to winning chances, and the drop in them that it calls a mistake.
_CHANCES_SLOPE, _MISTAKE = 0.00368208, 0.1
_GAMES_AT_ONCE = 4000


def courses(variant: str, games: pa.Table) -> pd.DataFrame:
    """A lead is in pawns, positive when it was the player's, and 0 if nobody had one.

    `short_of_time` is -1 if the player was the first to run short, 1 if the opponent was, else 0.
    What a game's source does not give is NaN.
    """
    batches = (games.slice(start, _GAMES_AT_ONCE) for start in range(0, len(games), _GAMES_AT_ONCE))
    return pd.concat([_courses(variant, batch) for batch in batches], ignore_index=True)


def _courses(variant: str, games: pa.Table) -> pd.DataFrame:
    facts = games.drop_columns(["moves", "clocks", "evaluations"]).to_pandas()
    side = np.where(facts["is_white"], 1, -1)[:, None]
    black_starts = facts["start_fen"].str.contains(" b ", na=False)
    moves_first = (facts["is_white"] != black_starts).to_numpy()
    clocks = _padded(unpack_clocks(games["clocks"]))
    clocks[(facts["berserk"] | facts["base"].isna()).to_numpy()] = np.nan
    evaluations = side * _padded(unpack_evaluations(games["evaluations"]))
    columns = {
        "key": facts["key"],
        "first_moves": _first_moves(games["moves"], facts["start_fen"].isna().to_numpy()),
        "material_lead": side[:, 0] * _material_lead(variant, games, facts["resigned"].eq(True).to_numpy()),
        "evaluation_lead": _first_lead(evaluations / 100, _EVALUATION_HOLDS),
        "short_of_time": _short_of_time(clocks, facts["base"].to_numpy(), moves_first),
        **_seconds_a_move(clocks, facts["increment"].to_numpy(), moves_first),
        **_mistakes(evaluations, moves_first),
    }
    return pd.DataFrame(columns)


def _first_moves(moves: pa.ChunkedArray, usual_start: np.ndarray) -> list[bytes]:
    codes, offsets = move_arrays(moves)
    ends = np.minimum(offsets[1:], offsets[:-1] + OPENING_PLIES * usual_start)
    return [codes[start:end].tobytes() for start, end in zip(offsets[:-1], ends, strict=True)]


def _padded(lists: pa.ListArray) -> np.ndarray:
    """(N, an even number of half-moves), with NaN past each game's end."""
    offsets = lists.offsets.to_numpy()
    lengths = np.diff(offsets)
    places = np.arange(min(lengths.max() // 2 * 2 + 4, _READING_PLIES))
    given = places < lengths[:, None]
    padded = np.full(given.shape, np.nan, np.float32)
    padded[given] = lists.values.to_numpy(zero_copy_only=False)[(offsets[:-1, None] + places)[given]]
    return padded


def _by_side(readings: np.ndarray, moves_first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The player's readings and the opponent's, (N, moves) each."""
    first, second = readings[:, 0::2], readings[:, 1::2]
    return np.where(moves_first[:, None], first, second), np.where(moves_first[:, None], second, first)


def _row_means(values: np.ndarray) -> np.ndarray:
    counts = np.isfinite(values).sum(axis=1)
    return np.nansum(values, axis=1, dtype=float) / np.where(counts, counts, np.nan)


def _material_lead(variant: str, games: pa.Table, resigned: np.ndarray) -> np.ndarray:
    """For White."""
    if variant not in VARIANTS_WITH_USUAL_MATERIAL:
        return np.full(len(games), np.nan)
    stored = StoredGames(variant, games)
    wanted, last = np.arange(1, _MATERIAL_PLIES + 1), stored.plies[:, None]
    # The position at a resignation stands, or players who resign at once would seem never to be behind.
    stands = resigned[:, None] & (wanted < last + _MATERIAL_HOLDS)
    plies = np.where((wanted <= last) | stands, np.minimum(wanted, last), NO_POSITION)
    counts = stored.measure(plies, [Term(piece) for piece in _PIECE_VALUES])
    balance = sum(
        value * counts[:, piece].astype(np.int16) for piece, value in enumerate(_PIECE_VALUES.values())
    )
    return np.where(stored.plies > 0, _first_lead(np.transpose(balance), _MATERIAL_HOLDS), np.nan)


def _first_lead(pawns: np.ndarray, holds: int) -> np.ndarray:
    """The first lead in `pawns` (N, positions) that `holds` for so many positions, at its least."""
    steps = [pawns[:, start : pawns.shape[1] - holds + 1 + start] for start in range(holds)]
    least, most = reduce(np.minimum, steps), reduce(np.maximum, steps)
    place = np.arange(len(pawns)), ((least >= LEAD_IN_PAWNS) | (most <= -LEAD_IN_PAWNS)).argmax(axis=1)
    least, most = least[place], most[place]
    first = np.where(least >= LEAD_IN_PAWNS, least, np.where(most <= -LEAD_IN_PAWNS, most, 0))
    return np.where(np.isfinite(pawns).any(axis=1), first.clip(-_LARGEST_LEAD, _LARGEST_LEAD), np.nan)


def _short_of_time(clocks: np.ndarray, base: np.ndarray, moves_first: np.ndarray) -> np.ndarray:
    short = clocks < SHORT_OF_TIME * base[:, None] - 1e-4
    is_own = (short.argmax(axis=1) % 2 == 0) == moves_first
    who = np.where(short.any(axis=1), np.where(is_own, -1, 1), 0)
    return np.where(np.isfinite(clocks).any(axis=1) & (base > 0), who, np.nan)


def _seconds_a_move(
    clocks: np.ndarray, increment: np.ndarray, moves_first: np.ndarray
) -> dict[str, np.ndarray]:
    """Over the moves that both sides made. The first is left out, since Lichess does not time it."""
    own, other = (increment[:, None] - np.diff(side) for side in _by_side(clocks, moves_first))
    unpaired = np.isnan(own + other)
    own[unpaired] = other[unpaired] = np.nan
    return {
        f"{prefix}{phase}_pace": _row_means(used[:, first - 2 : last - 1])
        for phase, (first, last) in PHASES.items()
        for prefix, used in (("", own), ("opponent_", other))
    }


def _mistakes(evaluations: np.ndarray, moves_first: np.ndarray) -> dict[str, np.ndarray]:
    """In 100 moves."""
    chances = 1 / (1 + np.exp(-_CHANCES_SLOPE * evaluations.clip(-1000, 1000)))
    own, other = _by_side(np.diff(chances, prepend=np.nan), moves_first)
    return {
        name: 100 * _row_means(np.where(np.isnan(drops), np.nan, drops >= _MISTAKE))
        for name, drops in (("mistakes", -own), ("opponent_mistakes", other))
    }
