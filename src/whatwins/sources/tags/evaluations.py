"""A game's evaluations as centipawns for White, however they were written."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE, Readings
from whatwins.sources.pgn.commands import DECIMAL_COMMA, FOR_MOVER, NO_POINT, UNSIGNED
from whatwins.sources.tags.text_columns import Tags
from whatwins.sources.tags.written_readings import EVALUATIONS_TAG, Doubt, WrittenReadings, written_readings

# No file has this tag. It carries ChessBase's `[%evp ...]`, from a comment before the first move.
PROFILE_TAG = "evaluation profile"

# ChessBase counts a mate down from these: in moves in `%eval`, and in half-moves in `%evp`.
_MATE_IN_EVAL, _MATE_IN_PROFILE = 32_767, 30_000
_LONGEST_MATE = 500
# Whole numbers that never reach this could be pawns as well as centipawns.
_FEWEST_SURE_CENTIPAWNS = 10
# People never trade a lead of a pawn so many times for each time that it is kept.
_CLEAR_LEAD, _SWINGS_OF_AN_ENGINE_MATCH = 100, 8
_PROFILE = r"^\[%evp(?P<first>\d{1,5}),\d{1,5},(?P<scores>-?\d{1,5}(?:,-?\d{1,5})*)$"


def evaluations_of(
    tags: Tags, known: pa.Array | None, black_starts: np.ndarray, plies: np.ndarray, doubt: Doubt
) -> Readings:
    written = written_readings(tags, EVALUATIONS_TAG, known, 1)
    if written.has(NO_POINT):
        written = _with_sides_found(written._replace(readings=_in_centipawns(written, doubt)))
    evaluations = _for_white(written, black_starts, doubt) if written.has(FOR_MOVER) else written.readings
    if PROFILE_TAG in tags:
        evaluations = _filled_from_profiles(evaluations, tags.plain(PROFILE_TAG), plies, doubt)
    return _with_mates_signed(evaluations, black_starts)


def _in_centipawns(written: WrittenReadings, doubt: Doubt) -> Readings:
    """`21,19` is ChessBase's centipawns and depth, unless the game shows its commas to be decimal."""
    readings, no_point = written.readings, written.where(NO_POINT)
    values, games = readings.floats(), readings.games
    whole = np.trunc(values / 100)
    is_decimal = readings.any_where(written.where(DECIMAL_COMMA))
    is_centipawns = readings.any_where(no_point & (np.abs(whole) >= _FEWEST_SURE_CENTIPAWNS))
    mate_in = _MATE_IN_EVAL - np.abs(whole)
    is_mate = (mate_in >= 0) & (mate_in <= _LONGEST_MATE)
    as_centipawns = np.where(is_mate, np.sign(whole) * (MATE - mate_in), _clipped(whole))
    meant = np.select(
        [is_decimal[games] | (values == 0), is_centipawns[games]], [_clipped(values), as_centipawns], np.nan
    )
    doubt(
        readings.any_where(no_point & np.isnan(meant)),
        "evaluations such as [%eval 3,20] were left out: they could be pawns, or centipawns and a depth",
    )
    return readings.with_floats(np.where(no_point, meant, values))


def _with_sides_found(written: WrittenReadings) -> WrittenReadings:
    """ChessBase keeps the signs of an engine match, so that a lead seems to change hands at every move."""
    readings, no_point = written.readings, written.where(NO_POINT)
    values = readings.floats()
    leaders = np.where(no_point & (np.abs(values) >= _CLEAR_LEAD), np.sign(values), 0)
    agreement = np.where(readings.places > 0, leaders * np.roll(leaders, 1), 0)
    swings, holds = readings.count_where(agreement < 0), readings.count_where(agreement > 0)
    for_mover = swings >= _SWINGS_OF_AN_ENGINE_MATCH * (holds + 1)
    return written._replace(forms=written.forms | FOR_MOVER * (no_point & for_mover[readings.games]))


def _clipped(centipawns: np.ndarray) -> np.ndarray:
    return centipawns.clip(-LARGEST_CENTIPAWNS, LARGEST_CENTIPAWNS)


def _for_white(written: WrittenReadings, black_starts: np.ndarray, doubt: Doubt) -> Readings:
    """Where a score lacks its plus, no engine match wrote the game, and whose side they take is unknown."""
    readings, for_mover = written.readings, written.where(FOR_MOVER)
    values, games = readings.floats(), readings.games
    values[for_mover & ((readings.places + black_starts[games]) % 2 == 1)] *= -1
    is_unsigned = readings.any_where(written.where(UNSIGNED))
    doubt(is_unsigned, "comments such as {0.35/12} were left out: they could be for White or for the mover")
    values[for_mover & is_unsigned[games]] = np.nan
    return readings.with_floats(values)


def _filled_from_profiles(
    evaluations: Readings, texts: pa.Array, plies: np.ndarray, doubt: Doubt
) -> Readings:
    """A profile gives its first and last half-move, where 0 is the start, and then a score for each."""
    parts = pc.extract_regex(pc.replace_substring_regex(texts, r"\s+", ""), _PROFILE)
    firsts = pc.struct_field(parts, "first").cast(pa.int32()).fill_null(0).to_numpy()
    profiles = Readings.of(pc.split_pattern(pc.struct_field(parts, "scores"), ",").cast(pa.list_(pa.int32())))
    scores, games = profiles.floats(), profiles.games
    mate_in = np.ceil((_MATE_IN_PROFILE - np.abs(scores)) / 2)
    centipawns = np.where(mate_in <= _LONGEST_MATE, np.sign(scores) * (MATE - mate_in), scores)
    places = firsts[games] + profiles.places - 1
    # One that outruns the game is left over from other moves. A score beyond mate stands for none.
    fits = firsts + profiles.lengths - 1 <= plies
    doubt(~fits & (plies > 0), "[%evp] was left out: it has more evaluations than the game has moves")
    is_kept = fits[games] & (places >= 0) & (np.abs(scores) <= _MATE_IN_PROFILE)

    lengths = np.maximum(evaluations.lengths, plies)
    offsets = np.append(0, lengths.cumsum()).astype(np.int32)
    values = np.full(offsets[-1], np.nan)
    values[(offsets[games] + places)[is_kept]] = centipawns[is_kept]
    own = evaluations.floats()
    values[(offsets[evaluations.games] + evaluations.places)[~np.isnan(own)]] = own[~np.isnan(own)]
    return evaluations._replace(offsets=offsets).with_floats(values)


def _with_mates_signed(evaluations: Readings, black_starts: np.ndarray) -> Readings:
    """Mate in 0 has no sign of its own: whoever has just moved has mated."""
    places = np.flatnonzero(np.abs(evaluations.values) == MATE)
    if not len(places):
        return evaluations
    games = np.searchsorted(evaluations.offsets, places, side="right") - 1
    values = evaluations.values.copy()
    values[places] = np.where((places - evaluations.offsets[games] + black_starts[games]) % 2, -MATE, MATE)
    return evaluations._replace(values=values)
