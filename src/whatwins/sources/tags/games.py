"""From PGN tags to the table of games. Every reader comes through here, so meanings are decided once."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import hashed_ids, hashes
from whatwins.games.opening_names import eco_code, names_no_opening, opening_words
from whatwins.games.schema import CODED_SCHEMA, FORMAT_VERSION, GAME_SCHEMA, conformed
from whatwins.games.store.records import Problem
from whatwins.rules.replay import Replayed, replay
from whatwins.rules.variants import VARIANTS, variant_named
from whatwins.sources.byes import byes_in_games
from whatwins.sources.source import Batch
from whatwins.sources.tags.clocks import Clocks, clock_columns, clocks_of, first_clock_bounds
from whatwins.sources.tags.evaluations import evaluations_of
from whatwins.sources.tags.identity import LICHESS, keys_of, sites_and_ids
from whatwins.sources.tags.text_columns import (
    CLOCKS_TAG,
    Coded,
    Tags,
    coded,
    constant,
    known_text,
    plain,
    whole,
    written_readings,
)
from whatwins.sources.tags.text_kernels import EMPTY, UNUSUAL, read_integers
from whatwins.sources.tags.time_controls import time_control_columns, time_controls_of
from whatwins.sources.tags.times import start_times
from whatwins.sources.tags.values import (
    UNREADABLE_SCORE,
    ending_in_comment,
    integer_of,
    is_not_given,
    occasion_of,
    says_a_player_left,
    score_of,
    termination_of,
)

# The scanner relies on the first six being these.
TAG_NAMES = (
    *("Event", "White", "Black", "Site", "Termination", "Result", "Round", "Variant", "FEN", "TimeControl"),
    *("WhiteElo", "BlackElo", "WhiteRatingDiff", "BlackRatingDiff", "WhiteTitle", "BlackTitle"),
    *("Date", "UTCDate", "UTCTime", "StartTime", "Time", "GameStartTime", "TimeClass"),
    *("Link", "GameId", "LichessId", "Tournament", "BroadcastName"),
    *("WhiteBerserk", "BlackBerserk"),
    *("ECO", "Opening", "ECOUrl", "Variation", "SubVariation"),
)
# No file has these tags. They carry the result that closes the move text, the words of its last comment,
# and the tags that are not in TAG_NAMES.
CLOSING_RESULT_TAG, LAST_COMMENT_TAG, OTHER_TAGS_TAG = "closing result", "last comment", "other tags"
# Those in TAG_NAMES that tell games apart, and are not kept in a column.
_DISTINGUISHING_TAGS = ("Site", "Link", "GameId", "Tournament")

_QUOTED_LETTERS = 40
_Column: TypeAlias = pa.Array | pa.ChunkedArray


def games_from_tags(
    tags: Mapping[str, _Column],
    san: _Column | None,
    *,
    file: str,
    lines: Sequence[int] | np.ndarray | None = None,
    known: Mapping[str, _Column] | None = None,
    headers_only: bool = False,
) -> Batch:
    """Games in CODED_SCHEMA, and what was wrong with them.

    `tags` holds text by TAG_NAMES, in any letter case; null, '' and '?' are unknown. `san` holds main lines,
    moves separated by spaces, and is wanted even for `headers_only`: a game without an id is known by its
    moves. `known` holds columns that a reader knows better, where not null: site, game_id, rated,
    tournament, started_at, time_known, termination, speed, pool, move_error, white_berserk, black_berserk,
    other_tags, cut_short, and lists of clocks (in seconds) and evaluations (in centipawns).
    Games in a variant that we lack are left out, and reported by `file` and `lines`.
    """
    rows = max(len(column) for column in (*tags.values(), () if san is None else san))
    given = Tags(tags, rows)
    main_lines = pa.nulls(rows, pa.string()) if san is None else whole(san)
    columns = {name: whole(column) for name, column in (known or {}).items()}
    report = _Report(given, file, None if lines is None else np.asarray(lines))

    variants = given.coded("Variant").map(_variant_code).numpy(np.int8)
    playable = variants >= 0
    if not playable.all():
        report.complain(~playable, "Variant", "is not one that whatwins plays", skipped=True)
        report.keep(playable)
        variants, main_lines = variants[playable], main_lines.filter(playable)
        columns = {name: column.filter(playable) for name, column in columns.items()}
    if not playable.any():
        return Batch(CODED_SCHEMA.empty_table(), problems=report.problems)
    games = _games(report, variants.view(np.uint8), main_lines, columns, headers_only)
    return Batch(games, problems=report.problems)


def _variant_code(spelling: str) -> int:
    variant = variant_named("" if is_not_given(spelling) else spelling)
    return -1 if variant is None else VARIANTS.index(variant)


class _Report:
    """The tags being read, and the problems found in them."""

    def __init__(self, tags: Tags, file: str, lines: np.ndarray | None) -> None:
        self.tags, self._file, self._lines = tags, file, lines
        self.problems: list[Problem] = []

    def keep(self, rows: np.ndarray) -> None:
        self.tags = self.tags.only(rows)
        self._lines = None if self._lines is None else self._lines[rows]

    def add(self, row: int, message: str, skipped: bool = False) -> None:
        line = None if self._lines is None else int(self._lines[row])
        self.problems.append(Problem(self._file, line, message, skipped))

    def doubt(self, rows: np.ndarray, message: str) -> None:
        for row in np.flatnonzero(rows).tolist():
            self.add(row, message)

    def complain(self, rows: np.ndarray, tag: str, fault: str, skipped: bool = False) -> None:
        if rows.any():
            values = self.tags.plain(tag).filter(rows).to_pylist()
            for row, value in zip(np.flatnonzero(rows).tolist(), values, strict=True):
                self.add(row, f"{tag} {value[:_QUOTED_LETTERS]!r} {fault}", skipped)


def _games(
    report: _Report, variants: np.ndarray, san: pa.Array, known: dict[str, pa.Array], headers_only: bool
) -> pa.Table:
    tags = report.tags
    sites, ids = sites_and_ids(tags, known)
    if headers_only:
        san = pc.if_else(ids.is_null(), san, None) if ids.null_count else pa.nulls(tags.rows, pa.string())
    replayed = replay(variants, tags.coded("FEN").text(), san)
    variant = Coded(replayed.variant.astype(np.int32), list(VARIANTS))
    events = tags.coded("Event")
    termination = _terminations(tags, sites).overruled_by(known.get("termination"))
    columns = {
        "site": sites.text(),
        "variant": variant.text(),
        "event": events.map(lambda event: event or None).text(),
        "score": _scores(report),
        "termination": termination.text(),
        "start_fen": replayed.start_fen,
        "custom_start": replayed.custom_start,
        "format": pa.array(np.full(tags.rows, FORMAT_VERSION, np.int8)),
        **opening_columns(tags),
        **_players(report),
        **_times(report, known),
        **_moves(report, replayed, known, headers_only),
    }
    written_clocks = written_readings(tags, CLOCKS_TAG, known.get("clocks"), 1000)
    controls = time_controls_of(tags, sites, first_clock_bounds(written_clocks), report.doubt)
    columns |= time_control_columns(controls, tags, sites, variant, columns["started_at"], known)
    columns |= _occasions(tags, events, sites, columns, known)
    clocks = clocks_of(written_clocks, controls, sites, report.doubt)
    columns |= _readings(report, known, columns, clocks, sites)
    if ids.null_count:
        columns["score"] = _without_byes(report, columns, ids, replayed.moves)
        stand_ins = _without_ids(tags, known, columns, replayed.moves, sites)
        if headers_only:
            stand_ins["unread_moves"] = replayed.moves
        columns |= {name: pc.if_else(ids.is_null(), column, None) for name, column in stand_ins.items()}
        ids = pc.coalesce(ids, columns["game_id"])
    columns |= {"game_id": ids, "key": pa.array(keys_of(sites, ids))}
    return conformed(pa.table(columns), CODED_SCHEMA)


def _readings(
    report: _Report,
    known: dict[str, pa.Array],
    columns: dict[str, pa.Array],
    clocks: Clocks,
    sites: Coded[str],
) -> dict[str, pa.Array]:
    tags = report.tags
    black_starts = coded(columns["start_fen"]).where(lambda fen: " b " in fen)
    plies = columns["plies"].fill_null(0).to_numpy()
    evaluations = evaluations_of(tags, known.get("evaluations"), black_starts, plies, report.doubt)
    return {
        "clocks": clocks.left.packed(plies, by_side=True),
        "evaluations": evaluations.packed(plies, by_side=False),
        **clock_columns(tags, known, columns, clocks, sites.codes == LICHESS, black_starts),
    }


def _terminations(tags: Tags, sites: Coded[str]) -> Coded[str | None]:
    written = tags.coded("Termination")
    stated = written.map(termination_of)
    comments = tags.coded(LAST_COMMENT_TAG)
    told = comments.map(ending_in_comment)
    # Lichess's PGN calls leaving the game a time forfeit, and its JSON a timeout. Elsewhere that is a flag.
    has_left = comments.where(says_a_player_left) & stated.where(lambda name: name == "time-forfeit")
    has_left |= written.where(lambda text: text.lower() == "timeout") & (sites.codes == LICHESS)
    return stated.unless(~stated.where(bool), told).unless(has_left, constant("other", tags.rows))


def _players(report: _Report) -> dict[str, pa.Array]:
    tags, columns = report.tags, {}
    for side in ("White", "Black"):
        name = side.lower()
        titles = tags.coded(f"{side}Title")
        columns[name] = known_text(tags.plain(side))
        columns[f"{name}_title"] = titles.map(lambda title: None if is_not_given(title) else title).text()
        for tag, column in ((f"{side}Elo", f"{name}_rating"), (f"{side}RatingDiff", f"{name}_rating_change")):
            numbers = tags.numbers(tag, read_integers, integer_of)
            report.complain(numbers == UNUSUAL, tag, "is not a number below 10,000")
            # Programs write a rating of 0 or -1 for an unrated player.
            missing = (numbers == UNUSUAL) | (numbers <= (0 if tag.endswith("Elo") else EMPTY))
            columns[column] = pa.array(numbers.astype(np.int16), mask=missing if missing.any() else None)
    return columns


def _scores(report: _Report) -> pa.Array:
    tagged, closing = (
        report.tags.coded(tag).map(score_of).numpy(np.float32) for tag in ("Result", CLOSING_RESULT_TAG)
    )
    is_tagged, is_closed = tagged >= 0, closing >= 0
    report.complain((tagged == UNREADABLE_SCORE) & ~is_closed, "Result", "is not a result")
    report.complain(is_tagged & is_closed & (tagged != closing), "Result", "is not the one after the moves")
    return pa.array(np.where(is_tagged, tagged, closing), mask=~(is_tagged | is_closed))


def _without_byes(report: _Report, columns: dict[str, pa.Array], ids: pa.Array, moves: pa.Array) -> pa.Array:
    """The scores, with none for a bye."""
    is_unplayed = np.asarray(pc.and_(ids.is_null(), pc.equal(pc.binary_length(moves).fill_null(0), 0)))
    if not is_unplayed.any():
        return columns["score"]
    is_bye = byes_in_games(columns, is_unplayed & ~report.tags.coded("Link").where(bool))
    report.doubt(is_bye & np.asarray(columns["score"].is_valid()), "a bye was not played, and has no result")
    return pc.if_else(is_bye, None, columns["score"])


def _times(report: _Report, known: dict[str, pa.Array]) -> dict[str, pa.Array]:
    milliseconds, has_time = start_times(report.tags, report.tags.plain(OTHER_TAGS_TAG), report.complain)
    started = pa.array(milliseconds, pa.timestamp("ms"), mask=milliseconds == EMPTY)
    time_known = pa.array(has_time)
    if "started_at" in known:
        started = pc.coalesce(known["started_at"].cast(started.type), started)
        time_known = pc.or_(time_known, known["started_at"].is_valid())
    if "time_known" in known:
        time_known = pc.coalesce(known["time_known"].cast(pa.bool_()), time_known)
    return {"started_at": started, "time_known": time_known}


def _occasions(
    tags: Tags,
    events: Coded[str],
    sites: Coded[str],
    columns: dict[str, pa.Array],
    known: dict[str, pa.Array],
) -> dict[str, pa.Array]:
    occasions = np.array(events.map(occasion_of).values, bool).T.take(events.codes, 1)
    rated, casual, named_so, lichess_tournament = occasions
    for side in ("white", "black"):
        rated |= columns[f"{side}_rating_change"].is_valid().to_numpy(zero_copy_only=False)
    is_tournament = np.where(sites.codes == LICHESS, lichess_tournament, named_so)
    derived = {
        "rated": pa.array(rated, mask=~(rated | casual)),
        "tournament": pa.array(is_tournament | tags.coded("Tournament").where(bool)),
    }
    return {
        name: pc.coalesce(known[name].cast(pa.bool_()), column) if name in known else column
        for name, column in derived.items()
    }


def _moves(
    report: _Report, replayed: Replayed, known: dict[str, pa.Array], headers_only: bool
) -> dict[str, pa.Array]:
    names = ("moves", "plies", "move_error", "ended_on_board")
    if headers_only:
        return {name: pa.nulls(report.tags.rows, GAME_SCHEMA.field(name).type) for name in names}
    columns = {name: getattr(replayed, name) for name in names}
    if "move_error" in known:
        columns["move_error"] = pc.coalesce(known["move_error"].cast(pa.string()), replayed.move_error)
    errors = columns["move_error"]
    for row, error in zip(pc.indices_nonzero(errors.is_valid()), errors.drop_null(), strict=True):
        report.add(row.as_py(), error.as_py())
    return columns


def _without_ids(
    tags: Tags, known: dict[str, pa.Array], columns: dict[str, pa.Array], moves: pa.Array, sites: Coded[str]
) -> dict[str, pa.Array]:
    """What stands in for an id. It is from what was read, not its spelling, so that copies are one."""
    rounds = tags.coded("Round").map(lambda text: "" if is_not_given(text) else text).text()
    pairing = [pc.utf8_lower(columns["white"]), pc.utf8_lower(columns["black"]), rounds]
    starts = columns["started_at"].cast(pa.int64()).fill_null(-1).to_numpy()
    outcomes = (2 * columns["score"].fill_null(1.5).to_numpy()).astype(np.int64)
    ids = hashed_ids([*pairing, moves], 4 * starts + outcomes)
    is_cut = pc.or_(columns["score"].is_null(), known.get("cut_short", False))
    # A repertoire's lines begin alike too, but name no players.
    has_players = pc.and_(columns["white"].is_valid(), columns["black"].is_valid())
    others = [_as_tags(name, tags.plain(name)) for name in _DISTINGUISHING_TAGS if name in tags]
    others += [tags.plain(OTHER_TAGS_TAG), plain(known.get("other_tags", pa.nulls(tags.rows)))]
    return {
        "game_id": ids,
        "content_key": pa.array(keys_of(sites, ids)),
        "pairing_key": pa.array(hashes(pairing, starts)),
        "other_tags": pc.binary_join_element_wise(*others, "").cast(pa.binary()),
        "cut_short": pc.and_(is_cut, has_players),
    }


def _as_tags(name: str, values: pa.Array) -> pa.Array:
    return plain(pc.binary_join_element_wise(f'[{name} "', known_text(values), '"]', ""))


def opening_columns(tags: Tags) -> dict[str, pa.Array]:
    names = tags.coded("Opening").map(_opening_name)
    if "ECOUrl" in tags:
        names = names.unless(~names.where(bool), tags.coded("ECOUrl").map(_opening_in_address))
    for tag in ("Variation", "SubVariation"):
        if tag in tags:
            names = _with_variations(names, tags.coded(tag).map(_opening_name))
    return {"eco": tags.coded("ECO").map(_eco).text(), "opening": names.text()}


@lru_cache(maxsize=16_384)
def _eco(text: str) -> str | None:
    return None if is_not_given(text) else eco_code(text) or text


@lru_cache(maxsize=16_384)
def _opening_name(text: str) -> str | None:
    return None if is_not_given(text) or names_no_opening(text) else text


def _opening_in_address(address: str) -> str | None:
    """Chess.com's ends in the name, then perhaps some moves: .../openings/Caro-Kann-Defense-2.d4-d5."""
    name = address.partition("/openings/")[2]
    return _opening_name(
        re.split(r"\.\.\.|-\d+\.", re.sub(r"^[A-E]\d\d-", "", name))[0].replace("-", " ").strip()
    )


def _with_variations(names: Coded[str | None], variations: Coded[str | None]) -> Coded[str | None]:
    # `Coded.paired` would list every name with every variation.
    count = len(variations.values)
    pairs, codes = np.unique(names.codes.astype(np.int64) * count + variations.codes, return_inverse=True)
    joined = [
        _name_with_variation(names.values[pair // count], variations.values[pair % count])
        for pair in pairs.tolist()
    ]
    return Coded(codes.astype(np.int32), joined)


@lru_cache(maxsize=16_384)
def _name_with_variation(name: str | None, variation: str | None) -> str | None:
    """As Lichess writes it: "Sicilian: Najdorf, English attack". Some programs repeat a part in both tags."""
    if not name or not variation or f" {opening_words(name)}".endswith(f" {opening_words(variation)}"):
        return name
    if variation.startswith((f"{name}:", f"{name},")):
        return variation
    return f"{name}{',' if ':' in name else ':'} {variation}"
