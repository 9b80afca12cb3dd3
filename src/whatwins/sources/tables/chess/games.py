"""The rows of a chess table as games. Its cells become PGN's tags, so that both mean the same."""

import hashlib
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import UsageError
from whatwins.games.schema import CONTEST, conformed
from whatwins.rules.variants import variant_named
from whatwins.sources.byes import byes_in_chess_table
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.source import Batch, Place, ReadOptions
from whatwins.sources.tables import exported
from whatwins.sources.tables.cells import number_text, read_flags, read_numbers
from whatwins.sources.tables.chess import columns
from whatwins.sources.tables.chess.columns import Roles
from whatwins.sources.tables.chess.values import readings, results, terminations, time_controls
from whatwins.sources.tables.options import SIDES, TableOptions
from whatwins.sources.tables.rows import LEFT_OUT, Rows, TableColumn, column_key, matches, present
from whatwins.sources.tables.times import (
    Times,
    has_day_numbers,
    no_times,
    read_times,
    read_times_of_day,
    times_in_parts,
)
from whatwins.sources.tags.games import games_from_tags
from whatwins.sources.tags.text_columns import coded

_LONGEST_TAG = 40
_ROLE_BY_TAG = {
    **{"Event": "event", "Round": "round", "Site": "site", "Link": "url", "GameId": "game_id"},
    **{"FEN": "start_fen", "TimeClass": "time_class", "ECO": "eco", "Opening": "opening"},
    **{"Variation": "variation", "SubVariation": "subvariation"},
    **{"WhiteTitle": "white_title", "BlackTitle": "black_title"},
}
# A game is known again whichever of these a column is.
_HARMLESS_ROLES = {LEFT_OUT, "eco", "opening", "variation", "subvariation", "increment"}
# The Lichess database's Parquet files have no other word of the variant.
_VARIANT_IN_EVENT = re.compile(
    r"(?:(?:fics )?(?:rated|casual|unrated) )(?:variant:)?(.+?) (?:game|tournament|swiss|simul)\b.*"
    r"|(.+?) (?:swiss|simul) https?:.*"
    r"|(?:hourly|daily|weekly|monthly|yearly|elite|eastern) (.+?)(?: shield)? arena"
    r"|(?:live chess|let's play!) - (.+)"
)


def games_in(runs: Iterable[Rows], options: ReadOptions) -> Iterator[Batch]:
    table, left, roles = options.table, options.max_games, Roles({})
    start = options.start or Place(0)
    for number, rows in enumerate(runs, start=1):
        taken = []
        if rows.head is not None:
            roles = columns.roles_of(rows.head, table)
            taken = rows.head.receipt(roles.taken)
            _require_same_roles(taken, options)
            if not exported.is_export(rows):
                columns.warn_of_left_out(rows, rows.head, roles, table)
                columns.warn_of_minutes(rows, rows.head, roles, table)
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


def _require_same_roles(receipt: list[tuple[str, str, str]], options: ReadOptions) -> None:
    """Read by other columns, a stored table's games would count twice, or stay as they were."""
    for earlier in options.receipts:
        roles = {(table, title): role for table, title, role in earlier}
        if not all((table, title) in roles for table, title, _ in receipt):
            continue
        for table, title, role in receipt:
            if roles[table, title] != role and not {roles[table, title], role} <= _HARMLESS_ROLES:
                raise UsageError(
                    f"The store already holds {table}, read with other flags: its column {title} was "
                    f"{roles[table, title]}, not {role}. Give the same flags, or import it into a new store."
                )


def _batch(rows: Rows, roles: Roles, options: ReadOptions) -> Batch:
    is_contest = exported.is_export(rows) & rows.column("variant").matches(CONTEST)
    games = _without_notes(rows.keep(~is_contest), roles)
    batch = _games(games, roles, options) if len(games) else Batch()
    if not is_contest.any():
        return batch
    contests = exported.contests(rows.keep(is_contest))
    return replace(batch, games=pa.concat_tables([conformed(batch.games), contests]))


def _without_notes(rows: Rows, roles: Roles) -> Rows:
    """Without totals, units, byes and the like."""
    if exported.is_export(rows):
        is_game = present(rows.column("game_id").cells) & present(rows.column("site").cells)
    else:
        filled = sum(present(roles.column(rows, role).cells) for role in ("white", "black", "result"))
        is_game = (filled >= 2) | roles.column(rows, "result").matches("1-0|0-1|1/2-1/2")
        if not is_game.all():
            is_game |= matches(roles.column(rows, "moves").cells, r"(?s)(\[|1\.).*")
    rows = rows.skip(~is_game, "this row is not a game")
    return rows.without_byes(byes_in_chess_table(rows, roles))


def _games(rows: Rows, roles: Roles, options: ReadOptions) -> Batch:
    times = _start_times(rows, roles, options.table)
    tags = _tags(rows, roles) | {"Date": times.timestamps().cast(pa.date32()).cast(pa.string())}
    known = readings(rows, roles) | {"started_at": pc.if_else(times.time_known, times.timestamps(), None)}
    for role in ("rated", "white_berserk", "black_berserk"):
        if role in roles:
            known[role] = read_flags(roles.column(rows, role))
    if exported.is_export(rows):
        tags |= exported.tags(rows)
        known |= exported.columns(rows, times)
        san = exported.moves(rows)
    else:
        tags, san = _with_moves(roles.column(rows, "moves"), tags | exported.chesscom_ratings(rows, tags))
        tags["Variant"] = pc.coalesce(tags["Variant"], _variants_in(tags["Event"]))
        known |= exported.chesscom_columns(rows)
        if "tournament" in roles:
            known["tournament"] = _in_tournament(roles.column(rows, "tournament"))
        if columns.lacks_addresses(set(rows.keys)):
            known["other_tags"] = _other_cells(rows, roles, options.table)
        if "ended_at" in roles:
            known |= _by_ends(roles.column(rows, "ended_at"), tags, known["started_at"])
    return games_from_tags(
        tags, san, file=rows.file, lines=rows.lines, known=known, headers_only=options.headers_only
    )


def _tags(rows: Rows, roles: Roles) -> dict[str, pa.Array]:
    tags = {tag: roles.column(rows, role).text for tag, role in _ROLE_BY_TAG.items()}
    for side in SIDES:
        tag = side.title()
        tags[tag] = _names(roles.column(rows, side))
        tags[f"{tag}Elo"] = _whole_numbers(roles.column(rows, f"{side}_rating"))
        tags[f"{tag}RatingDiff"] = _whole_numbers(roles.column(rows, f"{side}_rating_change"))
    for tag in ("ECO", "Opening"):  # Chess.com gives the opening as the address of its page
        if (is_address := matches(tags[tag], "https?://.*")).any():
            tags["ECOUrl"] = pc.if_else(is_address, tags[tag], None)
            tags[tag] = pc.if_else(is_address, None, tags[tag])
    if "lichess_id" in roles:
        ids = roles.column(rows, "lichess_id")
        # A spreadsheet makes numbers of ids such as 1234e567.
        tags["LichessId"] = ids.only(matches(ids.cells, "[A-Za-z0-9_-]{8}")).cells
        tags["Site"] = tags["Site"].fill_null("lichess.org")
    elif columns.is_from_chesscom_api(rows):
        tags["Site"] = tags["Site"].fill_null("Chess.com")
    return tags | {
        "Result": results(rows, roles),
        "Termination": terminations(rows, roles),
        "TimeControl": time_controls(rows, roles),
        "Variant": pc.utf8_rtrim(roles.column(rows, "variant").words, "."),
    }


def _other_cells(rows: Rows, roles: Roles, table: TableOptions) -> pa.Array:
    """Those that no role took, as PGN's tags. A row's number, which has no title, is left out."""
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
        return pa.array(read_numbers(column).round(), from_pandas=True).cast(pa.string())
    return number_text(column)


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


def _variants_in(events: pa.Array) -> pa.Array:
    def variant(event: str) -> str | None:
        found = _VARIANT_IN_EVENT.fullmatch(event.lower())
        return variant_named(next(filter(None, found.groups()))) if found else None

    return coded(events).map(variant).text().cast(pa.string())


def _in_tournament(column: TableColumn) -> pa.Array:
    """A column of tournaments holds true and false, or else each one's name, id or address."""
    if column.mostly("true|false|yes|no|[01]"):
        return read_flags(column)
    return pc.if_else(column.filled, True, None)


def _start_times(rows: Rows, roles: Roles, table: TableOptions) -> Times:
    """From the best column that has a value for each row."""
    times = no_times(len(rows))
    for column in map(rows.column, roles.titles.get("started_at", ())):
        column = column.only(np.isnan(times.instants))
        times = times.otherwise(read_times(column))
        if "started_at" not in table.roles and has_day_numbers(column):
            rows.warn(
                f"the numbers in column {column.title} were taken for a spreadsheet's dates. If they are, "
                f"give --column {shlex.quote(f'started_at={column.title}')}; otherwise "
                f"{column.flag_to_ignore}."
            )
    if "year" in roles:
        parts = (roles.column(rows, part) for part in ("year", "month", "day"))
        times = times.otherwise(times_in_parts(*parts))
    for column in map(rows.column, roles.titles.get("time_of_day", ())):
        times = times.at(read_times_of_day(column.only(times.has_day & ~times.time_known)))
    return times


def _by_ends(ends: TableColumn, tags: dict[str, pa.Array], started_at: pa.Array) -> dict[str, pa.Array]:
    """Where nothing tells when a game began, its end keeps its place in the run of ratings."""
    is_undated = ~matches(tags["Date"], r"\d.*")
    if "UTCDate" in tags:
        is_undated &= ~matches(tags["UTCDate"], r"\d.*")
    return {
        "started_at": pc.coalesce(started_at, read_times(ends.only(is_undated)).timestamps()),
        "time_known": pc.if_else(is_undated, False, None),
    }
