"""A game's evaluations as centipawns for White, however they were written."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import LARGEST_CENTIPAWNS, MATE, Readings
from whatwins.games.scales import SOURCE
from whatwins.sources.pgn.commands import BARE, DECIMAL_COMMA, ENGINE, NO_POINT, UNSIGNED
from whatwins.sources.tags.text_columns import EVALUATIONS_TAG, PROFILE_TAG, Tags, WrittenReadings

# ChessBase counts a mate down from these: in moves in `%eval`, and in half-moves in `%evp`.
_MATE_IN_EVAL, _MATE_IN_PROFILE = 32_767, 30_000
_LONGEST_MATE = 500
# A lead of so many pawns is rare when a game's evaluations begin, and the second at any time.
_MANY_PAWNS, _TOO_MANY_PAWNS = 10, 100
_FIRST_EVALUATIONS = 10
# People never trade a lead of a pawn so many times for each time that it is kept.
_CLEAR_LEAD, _SURE_RATIO = 100, 8
# Two engines may each claim less than this for themselves.
_SLIGHT_LEAD = 15
_PROFILE = r"^\[%evp(?P<first>\d{1,5}),\d{1,5},(?P<scores>-?\d{1,5}(?:,-?\d{1,5})*)$"


def evaluation_columns(tags: Tags, black_starts: np.ndarray, plies: np.ndarray) -> dict[str, pa.Array]:
    """`evaluations`, and `evaluated_by` as a part has it."""
    named = tags.known.get("evaluated_by", pa.nulls(tags.rows)).cast(pa.string())
    is_named = pc.invert(pc.is_in(named, pa.array([None, "", SOURCE])))
    evaluations = _evaluations(tags, black_starts, plies)
    evaluations = _with_mates_signed(evaluations, black_starts, np.asarray(is_named))
    columns = {"evaluations": evaluations.packed(plies, by_side=False)}
    if is_named.true_count:
        columns["evaluated_by"] = pc.if_else(
            pc.and_(is_named, columns["evaluations"].is_valid()), named, None
        )
    return columns


def _evaluations(tags: Tags, black_starts: np.ndarray, plies: np.ndarray) -> Readings:
    written = tags.readings(EVALUATIONS_TAG, "evaluations", 1)
    if written.has(NO_POINT):
        written = written._replace(readings=_in_centipawns(written, tags))
    evaluations = written.readings
    if written.has(NO_POINT | ENGINE):
        evaluations = _for_white(written, black_starts, tags)
    if PROFILE_TAG in tags:
        evaluations = _filled_from_profiles(evaluations, tags, plies)
    return evaluations


def _in_centipawns(written: WrittenReadings, tags: Tags) -> Readings:
    """`21,19` and `21` are centipawns if they are too large for pawns, and nothing in the game says pawns."""
    readings, no_point, is_bare = written.readings, written.where(NO_POINT), written.where(BARE)
    values, games = readings.floats(), readings.games
    whole = np.trunc(values / 100)
    is_large = no_point & (np.abs(whole) >= _MANY_PAWNS)
    has_points = readings.any_where(
        ~written.where(NO_POINT | ENGINE) & (np.abs(values) <= LARGEST_CENTIPAWNS)
    )
    has_commas = readings.any_where(written.where(DECIMAL_COMMA))
    begins_large = _begins_with(readings, is_large, no_point)
    # One bare number shows no habit of writing centipawns.
    begins_large &= (readings.count_where(no_point) > 1) | ~readings.any_where(is_bare)
    is_centipawns = begins_large | readings.any_where(no_point & (np.abs(whole) >= _TOO_MANY_PAWNS))
    is_centipawns &= ~has_points & ~has_commas
    is_pawns = (has_commas & ~begins_large)[games] | (values == 0)
    is_pawns |= is_bare & (has_points & ~readings.any_where(is_large & ~is_bare))[games]
    is_pawns |= ~readings.any_where(is_large | (no_point & ~is_bare))[games]  # as the standard has it
    mate_in = _MATE_IN_EVAL - np.abs(whole)
    is_mate = (mate_in >= 0) & (mate_in <= _LONGEST_MATE)
    as_centipawns = np.where(is_mate, np.sign(whole) * (MATE - mate_in), _clipped(whole))
    meant = np.select([is_pawns, is_centipawns[games]], [_clipped(values), as_centipawns], np.nan)
    tags.doubt(
        readings.any_where(no_point & np.isnan(meant)),
        "evaluations such as [%eval 3,20] or [%eval 12] were left out: they could be pawns, or centipawns",
    )
    return readings.with_floats(np.where(no_point, meant, values))


def _begins_with(readings: Readings, chosen: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether the first of each game's readings `among` these is `chosen`, or most of its first few are."""
    before = np.append(0, among.cumsum())
    ranks = before[:-1] - before[readings.offsets[readings.games]]
    is_early = among & (ranks < _FIRST_EVALUATIONS)
    is_most = 2 * readings.count_where(is_early & chosen) > readings.count_where(is_early)
    return is_most | readings.any_where(chosen & (ranks == 0))


def _clipped(centipawns: np.ndarray) -> np.ndarray:
    return centipawns.clip(-LARGEST_CENTIPAWNS, LARGEST_CENTIPAWNS)


def _for_white(written: WrittenReadings, black_starts: np.ndarray, tags: Tags) -> Readings:
    """Where scores are for the mover, a lead seems to change hands at every move.

    ChessBase's are for White unless that is plain. Signed comments are for the mover unless leads are kept.
    """
    readings, no_point, is_engine = written.readings, written.where(NO_POINT), written.where(ENGINE)
    values, games = readings.floats(), readings.games
    swings, holds = _swings_and_holds(readings, no_point, _CLEAR_LEAD)
    is_turned = no_point & (swings >= _SURE_RATIO * (holds + 1))[games]

    swings, holds = _swings_and_holds(readings, is_engine, _CLEAR_LEAD)
    slight_swings, slight_holds = _swings_and_holds(readings, is_engine, _SLIGHT_LEAD)
    is_usual = (swings >= 2 * holds) & ((swings > 1) | (slight_holds <= 2 * (slight_swings + 1)))
    is_usual &= ~readings.any_where(written.where(UNSIGNED))
    for_mover = is_usual | (swings >= _SURE_RATIO * (holds + 1))
    is_unclear = ~for_mover & (holds < _SURE_RATIO * (swings + 1))
    tags.doubt(
        is_unclear, "comments such as {0.35/12} were left out: they could be for White or for the mover"
    )
    is_turned |= is_engine & for_mover[games]
    values[is_turned & ((readings.places + black_starts[games]) % 2 == 1)] *= -1
    values[is_engine & is_unclear[games]] = np.nan
    return readings.with_floats(values)


def _swings_and_holds(readings: Readings, chosen: np.ndarray, lead: int) -> tuple[np.ndarray, np.ndarray]:
    """How often in each game such a lead changes its sign at the next half-move, and how often not."""
    values = readings.floats()
    leaders = np.where(chosen & (np.abs(values) >= lead), np.sign(values), 0)
    agreement = np.where(readings.places > 0, leaders * np.roll(leaders, 1), 0)
    return readings.count_where(agreement < 0), readings.count_where(agreement > 0)


def _filled_from_profiles(evaluations: Readings, tags: Tags, plies: np.ndarray) -> Readings:
    """A profile gives its first and last half-move, where 0 is the start, and then a score for each."""
    parts = pc.extract_regex(pc.replace_substring_regex(tags.plain(PROFILE_TAG), r"\s+", ""), _PROFILE)
    firsts = pc.struct_field(parts, "first").cast(pa.int32()).fill_null(0).to_numpy()
    profiles = Readings.of(pc.split_pattern(pc.struct_field(parts, "scores"), ",").cast(pa.list_(pa.int32())))
    scores, games = profiles.floats(), profiles.games
    mate_in = np.ceil((_MATE_IN_PROFILE - np.abs(scores)) / 2)
    centipawns = np.where(mate_in <= _LONGEST_MATE, np.sign(scores) * (MATE - mate_in), scores)
    places = firsts[games] + profiles.places - 1
    # One that outruns the game is left over from other moves. A score beyond mate stands for none.
    fits = firsts + profiles.lengths - 1 <= plies
    tags.doubt(~fits & (plies > 0), "[%evp] was left out: it has more evaluations than the game has moves")
    is_kept = fits[games] & (places >= 0) & (np.abs(scores) <= _MATE_IN_PROFILE)

    lengths = np.maximum(evaluations.lengths, plies)
    offsets = np.append(0, lengths.cumsum()).astype(np.int32)
    values = np.full(offsets[-1], np.nan)
    values[(offsets[games] + places)[is_kept]] = centipawns[is_kept]
    own = evaluations.floats()
    values[(offsets[evaluations.games] + evaluations.places)[~np.isnan(own)]] = own[~np.isnan(own)]
    return evaluations._replace(offsets=offsets).with_floats(values)


def _with_mates_signed(evaluations: Readings, black_starts: np.ndarray, are_signed: np.ndarray) -> Readings:
    """Mate in 0 has no sign of its own: whoever has just moved has mated.

    Games from `analyse` `are_signed`, and in some variants the last move loses.
    """
    places = np.flatnonzero(np.abs(evaluations.values) == MATE)
    if not len(places):
        return evaluations
    games = np.searchsorted(evaluations.offsets, places, side="right") - 1
    places, games = places[~are_signed[games]], games[~are_signed[games]]
    values = evaluations.values.copy()
    values[places] = np.where((places - evaluations.offsets[games] + black_starts[games]) % 2, -MATE, MATE)
    return evaluations._replace(values=values)
