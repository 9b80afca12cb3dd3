"""How each game went, from its moves, clocks and evaluations: a few numbers, from the player's side."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.engine.judging import MISTAKE, before_first_move, judgement
from whatwins.games.move_times import TIMING_COLUMNS, move_times
from whatwins.games.readings import MISSING, Readings, unpacked
from whatwins.games.scales import Scales
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import BASE_SECONDS
from whatwins.rules.stored_games import NO_POSITION, StoredGames, Term
from whatwins.studies.shared.regression.rows import Rows, numpy_columns
from whatwins.workers import Workers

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
_GAMES_AT_ONCE = 1000

_COLUMNS = (
    *("key", "start_fen", "plies", "moves", "evaluations", "evaluated_by", *TIMING_COLUMNS),
    "contains(start_fen, ' b ') IS TRUE AS black_starts",
    "white_berserk IS TRUE OR black_berserk IS TRUE AS berserk",
    "(termination = 'normal' AND NOT ended_on_board AND move_error IS NULL AND score <> 0.5) IS TRUE"
    " AS resigned",
    f"if(speed = 'correspondence', NULL, {BASE_SECONDS}) AS base",
)


def load_courses(selection: Selection, player: Player) -> pd.DataFrame:
    """A row for each of the player's selected games.

    A lead is in pawns, positive when it was the player's, and 0 if nobody had one.
    `short_of_time` is -1 if the player was the first to run short, 1 if the opponent was, else 0.
    What a game's source does not give is NaN, and so is what rests on evaluations that are not on the
    commonest scale. The rows are in no order: `key` tells the games.
    """
    own = selection.narrow("own", f"{player.id}::UBIGINT IN (white_id, black_id)")
    columns = [*_COLUMNS, f"(white_id = {player.id}::UBIGINT) IS TRUE AS is_white"]
    # One player's games seldom fill more than one run of parts, so the threads share out its batches.
    in_batches = partial(_in_batches, selection.variant, Workers(selection.workers.jobs))
    courses = pd.concat(own.map_parts(in_batches, columns), ignore_index=True)
    is_on_scale = courses["evaluated_by"].isin(Scales.of(courses["evaluated_by"]).evaluators[:1])
    courses.loc[~is_on_scale, ["evaluation_lead", "mistakes"]] = np.nan
    return courses


def _in_batches(variant: str, workers: Workers, games: pa.Table) -> pd.DataFrame:
    batches = list(workers.map_locally(partial(_courses, variant), _of_like_length(games)))
    return pd.DataFrame({name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]})


def _of_like_length(games: pa.Table) -> Iterator[pa.Table]:
    """Each game is padded to the longest in its batch, so games of about one length go together."""
    for chunk in games.to_batches():
        lacking = [np.asarray(chunk[name].is_null()) for name in ("clocks", "evaluations")]
        order = np.lexsort([chunk["plies"].fill_null(0).to_numpy(), *lacking])
        for start in range(0, len(chunk), _GAMES_AT_ONCE):
            yield pa.Table.from_batches([chunk.take(order[start : start + _GAMES_AT_ONCE])])


def _courses(variant: str, games: pa.Table) -> Rows:
    facts = numpy_columns(games.drop_columns(["start_fen", "moves", "clocks", "evaluations"]))
    side = np.where(facts["is_white"], 1, -1).astype(np.int8)
    clocks = _padded(unpacked(games["clocks"], by_side=True), 1000)
    seconds, unequal = _padded(move_times(games), 1000), facts["berserk"] | np.isnan(facts["base"])
    clocks[unequal] = seconds[unequal] = np.nan
    evaluations = side[:, None] * _padded(unpacked(games["evaluations"], by_side=False)).astype(float)
    moves_first = facts["is_white"] != facts["black_starts"]
    at_the_start = side * before_first_move(variant, games)
    first_moves = pc.binary_slice(games["moves"].fill_null(b""), 0, 2 * OPENING_PLIES)
    return {
        "key": facts["key"],
        "first_moves": pc.if_else(games["start_fen"].is_null(), first_moves, b"").to_numpy(),
        "material_lead": side * _material_lead(variant, games, facts["resigned"]),
        "evaluation_lead": _first_lead(evaluations / 100, _EVALUATION_HOLDS),
        "short_of_time": _short_of_time(clocks, facts["base"], moves_first),
        **_seconds_a_move(seconds, moves_first),
        "mistakes": _mistakes(evaluations, at_the_start, moves_first),
        "evaluated_by": facts["evaluated_by"],
    }


def _padded(readings: Readings, unit: int = 1) -> np.ndarray:
    """(N, an even number of half-moves), with NaN past each game's end."""
    lengths = readings.lengths
    places = np.arange(min(lengths.max() // 2 * 2 + 4, _READING_PLIES))
    values = readings.values
    if lengths.max() > _READING_PLIES:
        values = values[np.arange(len(values)) - np.repeat(readings.offsets[:-1], lengths) < _READING_PLIES]
    padded = np.full((len(lengths), len(places)), np.nan, np.float32)
    padded[places < lengths[:, None]] = np.where(values == MISSING, np.nan, values / unit)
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
    last = stored.plies[:, None]
    wanted = np.arange(1, min(last.max() + _MATERIAL_HOLDS, _MATERIAL_PLIES) + 1)
    # The position at a resignation stands, or players who resign at once would seem never to be behind.
    stands = resigned[:, None] & (wanted < last + _MATERIAL_HOLDS)
    plies = np.where((wanted <= last) | stands, np.minimum(wanted, last), NO_POSITION)
    return np.where(stored.plies > 0, _first_lead(material_balance(stored, plies).T, _MATERIAL_HOLDS), np.nan)


def material_balance(stored: StoredGames, plies: np.ndarray) -> np.ndarray:
    """White's, in pawns: (S, N) for `plies` (N, S)."""
    counts = stored.measure(plies, [Term(piece) for piece in _PIECE_VALUES])
    return np.asarray(
        sum(value * counts[:, piece].astype(np.int16) for piece, value in enumerate(_PIECE_VALUES.values()))
    )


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


def _seconds_a_move(seconds: np.ndarray, moves_first: np.ndarray) -> Rows:
    """Over the moves that both sides made. The first is left out, since Lichess does not time it."""
    own, other = _by_side(seconds, moves_first)
    unpaired = np.isnan(own + other)
    own[unpaired] = other[unpaired] = np.nan
    return {
        f"{prefix}{phase}_pace": _row_means(used[:, first - 1 : last])
        for phase, (first, last) in PHASES.items()
        for prefix, used in (("", own), ("opponent_", other))
    }


def _mistakes(evaluations: np.ndarray, at_the_start: np.ndarray, moves_first: np.ndarray) -> np.ndarray:
    """The player's mistakes and blunders, in 100 moves."""
    before, _ = _by_side(np.column_stack([at_the_start, evaluations[:, :-1]]), moves_first)
    judged = judgement(before, _by_side(evaluations, moves_first)[0])
    return 100 * _row_means(np.where(np.isnan(judged), np.nan, judged >= MISTAKE))
