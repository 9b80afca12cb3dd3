"""The rows of a chess table as games. Its cells become PGN's tags, so that both mean the same."""

import hashlib
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import MATE, Readings
from whatwins.games.schema import CONTEST, column_key, conformed
from whatwins.rules.variants import variant_named
from whatwins.sources.byes import byes_in_chess_table
from whatwins.sources.json.fields import CHESSCOM_DRAWS, LICHESS_DRAWS
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.source import Batch, Place, ReadOptions
from whatwins.sources.tables import cells, exported
from whatwins.sources.tables.chess import columns
from whatwins.sources.tables.chess.columns import Roles
from whatwins.sources.tables.options import SIDES, TableOptions
from whatwins.sources.tables.rows import Rows, TableColumn, matches, present
from whatwins.sources.tags.games import games_from_tags
from whatwins.sources.tags.text_columns import coded
from whatwins.sources.tags.time_controls import time_control_of
from whatwins.sources.tags.values import UNREADABLE_SCORE, score_of

_LONGEST_TAG = 40
_ROLE_BY_TAG = {
    **{"Event": "event", "Round": "round", "Site": "site", "Link": "url", "GameId": "game_id"},
    **{"FEN": "start_fen", "TimeClass": "time_class", "ECO": "eco", "Opening": "opening"},
    **{"Variation": "variation", "SubVariation": "subvariation"},
    **{"WhiteTitle": "white_title", "BlackTitle": "black_title"},
}
# The Lichess database's Parquet files have no other word of the variant.
_VARIANT_IN_EVENT = re.compile(
    r"(?:(?:fics )?(?:rated|casual|unrated) )(?:variant:)?(.+?) (?:game|tournament|swiss|simul)\b.*"
    r"|(.+?) (?:swiss|simul) https?:.*"
    r"|(?:hourly|daily|weekly|monthly|yearly|elite|eastern) (.+?)(?: shield)? arena"
    r"|(?:live chess|let's play!) - (.+)"
)

# Chess.com's word for each side, and Lichess's status of a game without a winner.
_LOST = "checkmated|timeout|resigned|lose|loss|lost|abandoned|kingofthehill|threecheck"
_DREW = "|".join(["draw", "drawn", *CHESSCOM_DRAWS])
_ON_TIME = "timeout|timevsinsufficient"
_UNWON = "|".join(LICHESS_DRAWS)
_UNPLAYED = r"forfeit(ed)?|forfait|default(ed)?|walk[- ]?over|w[/.]?o|no[- ]?show|unplayed|kampflos|bye"
_MARK = rf"\(?({_UNPLAYED}|ff?|k|def)\.?\)?"
# As in `+ - -`, `1F-0F`, `1-0 (forfeit)` and `w/o`.
_FORFEIT = rf"[+-]( ?[-:/]? ?[+-])?|([01+-] ?({_MARK})? ?[-:] ?)?[01+-]? ?{_MARK}|[01] ?{_MARK} ?[-:] ?[01]"

# Aix counts mates down from the ends of 16 bits: 32767 is mate in 1, and -32768 is Black's.
_AIX_MOST = 32_767
_AIX_LONGEST_MATE = 512


def games_in(runs: Iterable[Rows], options: ReadOptions) -> Iterator[Batch]:
    left, start = options.max_games, options.start or Place(0)
    for number, rows in enumerate(runs, start=1):
        taken = []
        if rows.head is not None:
            roles = columns.roles_of(rows.head, options.table)
            taken = rows.head.receipt(roles.taken)
            columns.require_same_roles(taken, options)
            if not exported.is_export(rows):
                columns.warn_of_left_out(rows, roles, options.table)
                columns.warn_of_minutes(rows, roles, options.table)
        if number == start.offset:
            rows.sheet.decisions.update(start.decisions or {})
        if number <= start.offset:
            continue
        batch = _batch(rows, roles, options) if len(rows) else Batch()
        games, problems = batch.games.slice(0, left), rows.problems + batch.problems
        end = Place(number, decisions=dict(rows.sheet.decisions))
        yield Batch(games, problems=problems, warnings=rows.warnings, receipt=taken, end=end)
        if left is not None and (left := left - len(batch.games)) <= 0:
            return


def _batch(rows: Rows, roles: Roles, options: ReadOptions) -> Batch:
    is_contest = exported.is_export(rows) & rows.column("variant").matches(CONTEST)
    games = _games_only(roles.of(rows.keep(~is_contest)))
    batch = _games(roles.of(games), options) if len(games) else Batch()
    if not is_contest.any():
        return batch
    contests = exported.contests(rows.keep(is_contest))
    return replace(batch, games=pa.concat_tables([conformed(batch.games), contests]))


def _games_only(roles: Roles) -> Rows:
    """Without totals, units, byes and the like."""
    rows = roles.rows
    if exported.is_export(rows):
        is_game = present(rows.column("game_id").cells) & present(rows.column("site").cells)
    else:
        filled = sum(present(roles[role].cells) for role in ("white", "black", "result"))
        is_game = (filled >= 2) | roles["result"].matches("1-0|0-1|1/2-1/2")
        if not is_game.all():
            is_game |= matches(roles["moves"].cells, r"(?s)(\[|1\.).*")
    rows = rows.skip(~is_game, "this row is not a game")
    return rows.without_byes(byes_in_chess_table(roles.of(rows)))


def _games(roles: Roles, options: ReadOptions) -> Batch:
    rows, times = roles.rows, _start_times(roles, options.table)
    tags = _tags(roles) | {"Date": times.timestamps().cast(pa.date32()).cast(pa.string())}
    known = _readings(roles) | {"started_at": pc.if_else(times.time_known, times.timestamps(), None)}
    for role in ("rated", "white_berserk", "black_berserk"):
        if role in roles:
            known[role] = cells.read_flags(roles[role])
    if "paired_by" in roles:
        # Lichess's `source` has further words, such as import, which are no fault.
        if column_key(roles["paired_by"].title) == "source":
            known["paired_by"] = roles["paired_by"].words
        else:
            tags["PairedBy"] = roles["paired_by"].words
    if "evaluated_by" in roles:
        known["evaluated_by"] = roles["evaluated_by"].text
    if exported.is_export(rows):
        tags |= exported.tags(rows)
        known |= exported.columns(rows, times)
        san = exported.moves(rows)
    else:
        tags, san = _with_moves(roles["moves"], tags | exported.chesscom_ratings(rows, tags))
        in_event = coded(tags["Event"]).map(_variant_in).text().cast(pa.string())
        tags["Variant"] = pc.coalesce(tags["Variant"], in_event)
        known |= exported.chesscom_columns(rows)
        if "tournament" in roles:
            known["tournament"] = _in_tournament(roles["tournament"])
        if columns.lacks_addresses(set(rows.keys)):
            known["other_tags"] = _other_cells(roles, options.table)
        if "ended_at" in roles:
            known |= _dated_by_ends(roles["ended_at"], tags, known["started_at"])
    return games_from_tags(
        tags, san, file=rows.file, lines=rows.lines, known=known, headers_only=options.headers_only
    )


def _tags(roles: Roles) -> dict[str, pa.Array]:
    tags = {tag: roles[role].text for tag, role in _ROLE_BY_TAG.items()}
    for side in SIDES:
        tag = side.title()
        tags[tag] = _names(roles[side])
        tags[f"{tag}Elo"] = _whole_numbers(roles[f"{side}_rating"])
        tags[f"{tag}RatingDiff"] = _whole_numbers(roles[f"{side}_rating_change"])
    for tag in ("ECO", "Opening"):  # Chess.com gives the opening as the address of its page
        if (is_address := matches(tags[tag], "https?://.*")).any():
            tags["ECOUrl"] = pc.if_else(is_address, tags[tag], None)
            tags[tag] = pc.if_else(is_address, None, tags[tag])
    if "lichess_id" in roles:
        ids = roles["lichess_id"]
        # A spreadsheet makes numbers of ids such as 1234e567.
        tags["LichessId"] = ids.only(matches(ids.cells, "[A-Za-z0-9_-]{8}")).cells
        tags["Site"] = tags["Site"].fill_null("lichess.org")
    elif columns.is_from_chesscom_api(roles.rows):
        tags["Site"] = tags["Site"].fill_null("Chess.com")
    return tags | {
        "Result": _results(roles),
        "Termination": _terminations(roles),
        "TimeControl": _time_controls(roles),
        "Variant": pc.utf8_rtrim(roles["variant"].words, "."),
    }


def _other_cells(roles: Roles, table: TableOptions) -> pa.Array:
    """Those that no role took, as PGN's tags. A row's number, which has no title, is left out."""
    rows = roles.rows
    left_out = {"", "unnamed0", "indexlevel0", *map(column_key, [*dict(roles.taken), *table.ignored])}
    tags = [pa.repeat("", len(rows))]
    for key, values in zip(rows.keys, rows.columns, strict=True):
        if key not in left_out and not pa.types.is_nested(values.type):
            distinct = values.dictionary_encode()
            texts = [_as_tag(key, cell) for cell in distinct.dictionary.to_pylist()]
            tags.append(pa.array(texts, pa.string()).take(distinct.indices).fill_null(""))
    return pc.binary_join_element_wise(*tags, "").cast(pa.binary())


def _as_tag(key: str, cell: object) -> str:
    text = "" if cell is None else str(cell).strip().removesuffix(".0")
    if len(text) > _LONGEST_TAG or not text.isprintable() or '"' in text or "\\" in text:
        text = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
    return f'[{key[:_LONGEST_TAG]} "{text}"]\n' if text else ""


def _names(column: TableColumn) -> pa.Array:
    """A player may be called NA, unless the file shows itself to be R's by the same mark elsewhere."""
    missing = column.marked_missing()
    if missing.any():
        rows = column.rows
        others = (rows.column_at(place) for place, title in enumerate(rows.titles) if title != column.title)
        mark = column.cells[int(np.argmax(missing))]
        if any(mark in other.only(other.marked_missing()).cells for other in others):
            rows.warn(f"{mark} in column {column.title} was taken as missing, as it is in other columns.")
            return column.text
    return column.cells


def _whole_numbers(column: TableColumn) -> pa.Array:
    if pa.types.is_floating(column.values.type):
        return pa.array(cells.read_numbers(column).round(), from_pandas=True).cast(pa.string())
    return cells.number_text(column)


def _with_moves(
    column: TableColumn, tags: dict[str, pa.Array]
) -> tuple[dict[str, pa.Array], pa.Array | None]:
    """The main lines, and the tags with any that a column of whole PGN adds."""
    if pa.types.is_list(column.values.type) or pa.types.is_large_list(column.values.type):
        moves = pc.binary_join(column.values.cast(pa.list_(pa.string())), " ")
    else:
        moves = column.text
    if moves.null_count == len(moves):
        return tags, None
    inner, san = main_lines(moves)
    return inner | {name: pc.coalesce(own, inner.get(name, own)) for name, own in tags.items()}, san


def _variant_in(event: str) -> str | None:
    found = _VARIANT_IN_EVENT.fullmatch(event.lower())
    return variant_named(next(filter(None, found.groups()))) if found else None


def _in_tournament(column: TableColumn) -> pa.Array:
    """A column of tournaments holds true and false, or else each one's name, id or address."""
    if column.mostly("true|false|yes|no|[01]"):
        return cells.read_flags(column)
    return pc.if_else(column.filled, True, None)


def _start_times(roles: Roles, table: TableOptions) -> cells.Times:
    """From the best column that has a value for each row."""
    rows = roles.rows
    times = cells.no_times(len(rows))
    for column in map(rows.column, roles.titles.get("started_at", ())):
        column = column.only(np.isnan(times.instants))
        times = times.otherwise(cells.read_times(column))
        if "started_at" not in table.roles and cells.has_day_numbers(column):
            rows.warn(
                f"the numbers in column {column.title} were taken for a spreadsheet's dates. If they are, "
                f"give --column {shlex.quote(f'started_at={column.title}')}; otherwise "
                f"{column.flag_to_ignore}."
            )
    if "year" in roles:
        times = times.otherwise(cells.times_in_parts(roles["year"], roles["month"], roles["day"]))
    for column in map(rows.column, roles.titles.get("time_of_day", ())):
        times = times.at(cells.read_times_of_day(column.only(times.has_day & ~times.time_known)))
    return times


def _dated_by_ends(ends: TableColumn, tags: dict[str, pa.Array], started_at: pa.Array) -> dict[str, pa.Array]:
    """Where nothing tells when a game began, its end keeps its place in the run of ratings."""
    is_undated = ~matches(tags["Date"], r"\d.*")
    if "UTCDate" in tags:
        is_undated &= ~matches(tags["UTCDate"], r"\d.*")
    return {
        "started_at": pc.coalesce(started_at, cells.read_times(ends.only(is_undated)).timestamps()),
        "time_known": pc.if_else(is_undated, False, None),
    }


def _results(roles: Roles) -> pa.Array:
    """As PGN's tag would have them."""
    column, termination = roles["result"], roles["termination"]
    names_winner = column.key == "winner"
    texts = pc.utf8_rtrim(cells.number_text(column), ".")
    for side in SIDES:
        has_won = pc.equal(pc.utf8_lower(column.cells), pc.utf8_lower(roles[side].cells))
        if names_winner or not column.is_number:
            is_name = names_winner or ~matches(texts, "[01]|white|black|draw")
            texts = pc.if_else(np.asarray(has_won.fill_null(False)) & is_name, side, texts)
    texts = pc.if_else(matches(texts, _FORFEIT), "*", texts)
    if "white_result" in roles:
        texts = pc.coalesce(texts, _from_sides(roles))
    if "drawn" in roles:
        texts = pc.if_else(cells.read_draws(roles["drawn"]).fill_null(False), "draw", texts)
    if names_winner:
        texts = pc.if_else(~present(texts) & termination.matches(_UNWON), "draw", texts)
        if texts.null_count:
            roles.rows.warn(
                f"games with an empty {column.title} are taken as unfinished. Write draw there for draws."
            )
    if (unplayed := termination.matches(_UNPLAYED)).any():
        texts = pc.if_else(unplayed & ~roles["moves"].filled, "*", texts)
    _require_results(column, texts)
    return texts


def _terminations(roles: Roles) -> pa.Array:
    written = pc.utf8_rtrim(roles["termination"].words, ".")
    if "white_result" not in roles:
        return written
    white, black = (roles[f"{side}_result"].words for side in SIDES)
    reason = pc.if_else(pc.equal(white, "win"), black, white)
    has_reason = matches(reason, f"{_LOST}|{_DREW}") & ~matches(reason, "lose|loss|lost|draw|drawn")
    meant = pc.if_else(matches(reason, _ON_TIME), "time forfeit", "normal")
    meant = pc.if_else(matches(reason, "abandoned"), "left the game", meant)
    return pc.coalesce(written, pc.if_else(has_reason, meant, None))


def _from_sides(roles: Roles) -> pa.Array:
    column = roles["white_result"]
    texts = cells.number_text(column)
    for pattern, result in (("win|won", "1-0"), (_LOST, "0-1"), (_DREW, "1/2-1/2"), ("bughouse.*", "*")):
        texts = pc.if_else(column.matches(pattern), result, texts)
    _require_results(column, texts)
    return texts


def _require_results(column: TableColumn, texts: pa.Array) -> None:
    """Leaving such rows out would bias everything: a spreadsheet spoils 1-0, but not 0-1."""
    column.refuse(
        coded(texts).where(lambda text: score_of(text) == UNREADABLE_SCORE),
        "is not a result: write 1-0, 0-1 or 1/2-1/2, or name another column with --column result=COL. "
        "If a spreadsheet made dates of the results, open the original again with that column as text.",
    )


def _time_controls(roles: Roles) -> pa.Array:
    """As PGN's tag would have them."""
    written = pc.utf8_ltrim(roles["time_control"].cells, "'")
    if "time_control_minutes" in roles:
        in_minutes = coded(roles["time_control_minutes"].cells).map(time_control_of)
        seconds = in_minutes.map(lambda control: control.as_minutes(longest=np.inf).text).text()
        return pc.coalesce(seconds.cast(pa.string()), written)
    increment = cells.number_text(roles["increment"])
    if "initial_time" in roles:
        initial = cells.number_text(roles["initial_time"])
        written = pc.coalesce(pc.binary_join_element_wise(initial, increment.fill_null("0"), "+"), written)
    elif "increment" in roles:
        both = pc.binary_join_element_wise(cells.number_text(roles["time_control"]), increment, "+")
        written = pc.if_else(matches(both, r"[\d.]+\+[\d.]+"), both, written)
    if _is_aix(roles.rows):  # which leaves the clock of a correspondence game empty
        written = written.fill_null("-")
    return written


def _readings(roles: Roles) -> dict[str, pa.Array]:
    """Lists of seconds left and of centipawns, with an entry for each half-move."""
    found = {role: cells.read_lists(roles[role]) for role in ("clocks", "evaluations") if role in roles}
    if "clocks" in found and "clockinitial" in roles.rows.keys:  # Lichess's JSON, made flat, has hundredths
        found["clocks"] = _converted(found["clocks"], lambda hundredths: hundredths / 100)
    if "white_clocks" in roles or "black_clocks" in roles:
        found["clocks"] = _by_turns(*(cells.read_lists(roles[f"{side}_clocks"]) for side in SIDES))
    if roles["evaluations"].key == "evals" and _is_aix(roles.rows):
        found["evaluations"] = _converted(found["evaluations"], _from_aix)
    return found


def _is_aix(rows: Rows) -> bool:
    return {"lichessid", "timeinitial"} <= set(rows.keys)


def _from_aix(evaluations: np.ndarray) -> np.ndarray:
    mate_in = np.where(evaluations > 0, _AIX_MOST + 1 - evaluations, _AIX_MOST + 2 + evaluations)
    return np.where(mate_in <= _AIX_LONGEST_MATE, np.sign(evaluations) * (MATE - mate_in), evaluations)


def _converted(lists: pa.Array, convert: Callable[[np.ndarray], np.ndarray]) -> pa.Array:
    values = pa.array(convert(lists.values.to_numpy(zero_copy_only=False)), from_pandas=True)
    return pc.if_else(lists.is_valid(), pa.ListArray.from_arrays(lists.offsets, values), None)


def _by_turns(white: pa.Array, black: pa.Array) -> pa.Array:
    """Each side's clock readings, in one list for each game."""
    sides = Readings.of(white, 1000), Readings.of(black, 1000)
    lengths = np.maximum(2 * sides[0].lengths - 1, 2 * sides[1].lengths)
    offsets, seconds = np.append(0, lengths.cumsum()), np.full(lengths.sum(), np.nan)
    for turn, side in enumerate(sides):
        seconds[offsets[side.games] + 2 * side.places + turn] = side.floats() / 1000
    return pa.ListArray.from_arrays(offsets, pa.array(seconds, from_pandas=True), mask=pa.array(lengths == 0))
