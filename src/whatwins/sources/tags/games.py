"""From PGN tags to the table of games. Every reader comes through here, so meanings are decided once."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import hashed_ids, hashes
from whatwins.games.opening_names import eco_code, names_no_opening, opening_words
from whatwins.games.readings import Column
from whatwins.games.schema import CODED_SCHEMA, FORMAT_VERSION, conformed
from whatwins.games.store.records import Problem
from whatwins.rules.replay import Replayed, replay
from whatwins.rules.variants import VARIANTS, variant_named
from whatwins.sources.byes import byes_in_games
from whatwins.sources.source import Batch
from whatwins.sources.tags import text_columns, values
from whatwins.sources.tags.clocks import clock_columns, clocks_of, first_clock_bounds
from whatwins.sources.tags.evaluations import evaluation_columns
from whatwins.sources.tags.identity import keys_of, sites_and_ids
from whatwins.sources.tags.text_columns import Coded, Columns, Tags, coded, constant, known_text, plain
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL, read_integers
from whatwins.sources.tags.time_controls import time_control_columns, time_controls_of
from whatwins.sources.tags.times import time_columns

# The scanner relies on the first six being these.
TAG_NAMES = (
    *("Event", "White", "Black", "Site", "Termination", "Result", "Round", "Variant", "FEN", "TimeControl"),
    *("WhiteElo", "BlackElo", "WhiteRatingDiff", "BlackRatingDiff", "WhiteTitle", "BlackTitle"),
    *("Date", "UTCDate", "UTCTime", "StartTime", "Time", "GameStartTime", "TimeClass"),
    *("Link", "GameId", "LichessId", "Tournament", "BroadcastName"),
    *("WhiteBerserk", "BlackBerserk", "PairedBy"),
    *("ECO", "Opening", "ECOUrl", "Variation", "SubVariation"),
)
# Those in TAG_NAMES that tell games apart, and are not kept in a column.
_DISTINGUISHING_TAGS = ("Site", "Link", "GameId", "Tournament")


def games_from_tags(
    tags: Mapping[str, Column],
    san: Column | None,
    *,
    file: str,
    lines: Sequence[int | None] | np.ndarray | None = None,
    known: Mapping[str, Column] | None = None,
    headers_only: bool = False,
) -> Batch:
    """Games in CODED_SCHEMA, and what was wrong with them.

    `tags` holds text by TAG_NAMES, in any letter case; null, '' and '?' are unknown. `san` holds main lines,
    moves separated by spaces, and is wanted even for `headers_only`: a game without an id is known by its
    moves. `known` holds columns that a reader knows better, where not null: site, game_id, rated,
    tournament, paired_by, started_at, time_known, termination, speed, pool, move_error, white_berserk,
    black_berserk, other_tags, cut_short, evaluated_by, and lists of clocks (in seconds) and evaluations (in
    centipawns). Games in a variant that we lack are left out, and reported by `file` and `lines`.
    """
    rows = max(len(column) for column in (*tags.values(), () if san is None else san))
    given = Tags(
        rows,
        columns={name.lower(): _whole(column) for name, column in tags.items()},
        known={name: _whole(column) for name, column in (known or {}).items()},
        file=file,
        lines=np.full(rows, None) if lines is None else np.asarray(lines),
    )
    main_lines = pa.nulls(rows, pa.string()) if san is None else _whole(san)
    variants = given.coded("Variant").map(_variant_code).numpy(np.int8)
    playable = variants >= 0
    if not playable.all():
        given.complain(~playable, "Variant", "is not one that whatwins plays", skipped=True)
        given, variants, main_lines = given.only(playable), variants[playable], main_lines.filter(playable)
    if not playable.any():
        return Batch(CODED_SCHEMA.empty_table(), problems=given.problems)
    return Batch(_games(given, variants.view(np.uint8), main_lines, headers_only), problems=given.problems)


def _whole(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _variant_code(spelling: str) -> int:
    variant = variant_named(values.if_given(spelling))
    return -1 if variant is None else VARIANTS.index(variant)


def _games(tags: Tags, variants: np.ndarray, san: pa.Array, headers_only: bool) -> pa.Table:
    sites, ids = sites_and_ids(tags)
    if headers_only:
        # With None in their place, the text would stay under the nulls, and be replayed.
        san = pc.if_else(ids.is_null(), san, pa.nulls(tags.rows, san.type))
    replayed = replay(variants, tags.coded("FEN").text(), san)
    variant = Coded(replayed.variant.astype(np.int32), list(VARIANTS))
    events = tags.coded("Event")
    columns = {
        "site": sites.text(),
        "variant": variant.text(),
        "event": events.map(lambda event: event or None).text(),
        "score": _scores(tags),
        "termination": _terminations(tags, sites).overruled_by(tags.known.get("termination")).text(),
        "start_fen": replayed.start_fen,
        "custom_start": replayed.custom_start,
        "format": pa.array(np.full(tags.rows, FORMAT_VERSION, np.int8)),
        **opening_columns(tags),
        **_players(tags),
        **time_columns(tags),
    }
    plies = np.zeros(tags.rows, int)
    if not headers_only:
        columns |= _moves(tags, replayed)
        plies = replayed.plies.fill_null(0).to_numpy()
    columns |= _occasions(tags, events, sites, columns)

    written_clocks = tags.readings(text_columns.CLOCKS_TAG, "clocks", 1000)
    controls = time_controls_of(tags, sites, first_clock_bounds(written_clocks))
    columns |= time_control_columns(controls, tags, sites, variant, columns["started_at"])
    clocks = clocks_of(written_clocks, controls, sites, tags)
    black_starts = coded(replayed.start_fen).where(lambda fen: " b " in fen)
    columns["clocks"] = clocks.left.packed(plies, by_side=True)
    columns |= evaluation_columns(tags, black_starts, plies)
    columns |= clock_columns(tags, columns, clocks, sites.equals("lichess"), black_starts)

    if ids.null_count:
        columns["score"] = _without_byes(tags, columns, ids, replayed.moves)
        stand_ins = _without_ids(tags, columns, replayed.moves, sites)
        if headers_only:
            stand_ins["unread_moves"] = replayed.moves
        columns |= {name: pc.if_else(ids.is_null(), column, None) for name, column in stand_ins.items()}
        ids = pc.coalesce(ids, columns["game_id"])
    columns |= {"game_id": ids, "key": pa.array(keys_of(sites, ids))}
    return conformed(pa.table(columns), CODED_SCHEMA)


def _terminations(tags: Tags, sites: Coded[str]) -> Coded[str | None]:
    written = tags.coded("Termination")
    stated = written.map(values.termination_of)
    comments = tags.coded(text_columns.LAST_COMMENT_TAG)
    told = comments.map(values.ending_in_comment)
    # Lichess's PGN calls leaving the game a time forfeit, and its JSON a timeout. Elsewhere that is a flag.
    has_left = comments.where(values.says_a_player_left) & stated.equals("time-forfeit")
    has_left |= written.where(lambda text: text.lower() == "timeout") & sites.equals("lichess")
    return stated.otherwise(told).unless(has_left, constant("other", tags.rows))


def _players(tags: Tags) -> Columns:
    columns = {}
    for side in ("White", "Black"):
        name = side.lower()
        columns[name] = known_text(tags.plain(side))
        titles = tags.coded(f"{side}Title").map(values.if_given)
        columns[f"{name}_title"] = titles.map(lambda title: title or None).text()
        for tag, column in ((f"{side}Elo", f"{name}_rating"), (f"{side}RatingDiff", f"{name}_rating_change")):
            numbers = tags.numbers(tag, read_integers, values.integer_of)
            tags.complain(numbers == UNUSUAL, tag, "is not a number below 10,000")
            # Programs write a rating of 0 or -1 for an unrated player.
            missing = (numbers == UNUSUAL) | (numbers <= (0 if tag.endswith("Elo") else EMPTY))
            columns[column] = pa.array(numbers.astype(np.int16), mask=missing if missing.any() else None)
    return columns


def _scores(tags: Tags) -> pa.Array:
    tagged = tags.coded("Result").map(values.score_of).numpy(np.float32)
    closing = tags.coded(text_columns.CLOSING_RESULT_TAG).map(values.score_of).numpy(np.float32)
    is_tagged, is_closed = tagged >= 0, closing >= 0
    tags.complain((tagged == values.UNREADABLE_SCORE) & ~is_closed, "Result", "is not a result")
    tags.complain(is_tagged & is_closed & (tagged != closing), "Result", "is not the one after the moves")
    return pa.array(np.where(is_tagged, tagged, closing), mask=~(is_tagged | is_closed))


def _without_byes(tags: Tags, columns: Columns, ids: pa.Array, moves: pa.Array) -> pa.Array:
    """The scores, with none for a bye."""
    is_unplayed = np.asarray(pc.and_(ids.is_null(), pc.equal(pc.binary_length(moves).fill_null(0), 0)))
    if not is_unplayed.any():
        return columns["score"]
    is_bye = byes_in_games(columns, is_unplayed & ~tags.coded("Link").where(bool))
    tags.doubt(is_bye & np.asarray(columns["score"].is_valid()), "a bye was not played, and has no result")
    return pc.if_else(is_bye, None, columns["score"])


def _occasions(tags: Tags, events: Coded[str], sites: Coded[str], columns: Columns) -> Columns:
    rated, casual, named_so, lichess_tournament = events.map(values.occasion_of).numpy(bool).T
    for side in ("white", "black"):
        rated |= np.asarray(columns[f"{side}_rating_change"].is_valid())
    by_tags = np.where(sites.equals("lichess"), lichess_tournament, named_so)
    by_tags |= tags.coded("Tournament").where(bool)
    written = tags.coded("PairedBy").map(values.if_given)
    unreadable = written.where(lambda word: word and not values.paired_by_of(word))
    tags.complain(unreadable, "PairedBy", "is not pool, lobby, challenge or tournament")
    paired_by = written.overruled_by(tags.known.get("paired_by")).map(values.paired_by_of)
    is_tournament = np.where(paired_by.where(bool), paired_by.equals("tournament"), by_tags)
    found = tags.overruled(rated=pa.array(rated, mask=~(rated | casual)), tournament=pa.array(is_tournament))
    paired_by = paired_by.unless(np.asarray(found["tournament"]), constant("tournament", tags.rows))
    return found | {"paired_by": paired_by.text()}


def _moves(tags: Tags, replayed: Replayed) -> Columns:
    columns = {"moves": replayed.moves, "plies": replayed.plies, "ended_on_board": replayed.ended_on_board}
    columns |= tags.overruled(move_error=replayed.move_error)
    errors = columns["move_error"]
    lines = tags.lines[np.asarray(errors.is_valid())].tolist()
    for line, error in zip(lines, errors.drop_null().to_pylist(), strict=True):
        tags.problems.append(Problem(tags.file, line, error))
    return columns


def _without_ids(tags: Tags, columns: Columns, moves: pa.Array, sites: Coded[str]) -> Columns:
    """What stands in for an id. It is from what was read, not its spelling, so that copies are one."""
    rounds = tags.coded("Round").map(values.if_given).text()
    pairing = [pc.utf8_lower(columns["white"]), pc.utf8_lower(columns["black"]), rounds]
    starts = columns["started_at"].cast(pa.int64()).fill_null(-1).to_numpy()
    outcomes = (2 * columns["score"].fill_null(1.5).to_numpy()).astype(np.int64)
    ids = hashed_ids([*pairing, moves], 4 * starts + outcomes)
    is_cut = pc.or_(columns["score"].is_null(), tags.known.get("cut_short", False))
    # A repertoire's lines begin alike too, but name no players.
    has_players = pc.and_(columns["white"].is_valid(), columns["black"].is_valid())
    others = [_as_tags(name, tags.plain(name)) for name in _DISTINGUISHING_TAGS if name in tags]
    others.append(tags.plain(text_columns.OTHER_TAGS_TAG))
    if "other_tags" in tags.known:
        others.append(plain(tags.known["other_tags"]))
    return {
        "game_id": ids,
        "content_key": pa.array(keys_of(sites, ids)),
        "pairing_key": pa.array(hashes(pairing, starts)),
        "other_tags": pc.binary_join_element_wise(*others, "").cast(pa.binary()),
        "cut_short": pc.and_(is_cut, has_players),
    }


def _as_tags(name: str, texts: pa.Array) -> pa.Array:
    return plain(pc.binary_join_element_wise(f'[{name} "', known_text(texts), '"]', ""))


def opening_columns(tags: Tags) -> Columns:
    names = tags.coded("Opening").map(_opening_name)
    if "ECOUrl" in tags:
        names = names.otherwise(tags.coded("ECOUrl").map(_opening_in_address))
    for tag in ("Variation", "SubVariation"):
        if tag in tags:
            names = names.map_with(tags.coded(tag).map(_opening_name), _name_with_variation)
    return {"eco": tags.coded("ECO").map(_eco).text(), "opening": names.text()}


@lru_cache(maxsize=16_384)
def _eco(text: str) -> str | None:
    return None if values.is_not_given(text) else eco_code(text) or text


@lru_cache(maxsize=16_384)
def _opening_name(text: str) -> str | None:
    return None if values.is_not_given(text) or names_no_opening(text) else text


def _opening_in_address(address: str) -> str | None:
    """Chess.com's ends in the name, then perhaps some moves: .../openings/Caro-Kann-Defense-2.d4-d5."""
    name = address.partition("/openings/")[2]
    return _opening_name(
        re.split(r"\.\.\.|-\d+\.", re.sub(r"^[A-E]\d\d-", "", name))[0].replace("-", " ").strip()
    )


@lru_cache(maxsize=16_384)
def _name_with_variation(name: str | None, variation: str | None) -> str | None:
    """As Lichess writes it: "Sicilian: Najdorf, English attack". Some programs repeat a part in both tags."""
    if not name or not variation or f" {opening_words(name)}".endswith(f" {opening_words(variation)}"):
        return name
    if variation.startswith((f"{name}:", f"{name},")):
        return variation
    return f"{name}{',' if ':' in name else ':'} {variation}"
