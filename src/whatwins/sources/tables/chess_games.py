"""Games from tables: PGN tags as columns, pgn2data's layout, Kaggle's Lichess file and our own export."""

import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import GAME_SCHEMA
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.source import Batch, Problem, ReadOptions
from whatwins.sources.tables.exported import (
    chesscom_columns,
    chesscom_ratings,
    exported_columns,
    exported_moves,
    exported_tags,
    is_export,
)
from whatwins.sources.tables.exported_contests import are_contests, exported_contests
from whatwins.sources.tables.numbers import number_text, read_flags
from whatwins.sources.tables.reader import Header, read_sheet
from whatwins.sources.tables.rows import Column, Rows, column_key, matches, present
from whatwins.sources.tables.times import Times, read_times
from whatwins.sources.tags.games import TAG_NAMES, games_from_tags, has_twins
from whatwins.sources.tags.values import UNREADABLE_SCORE, score_of
from whatwins.workers import Workers

_SIDES = ("White", "Black")
_OTHER_TITLES = {
    **{side: (f"{side} name", f"{side} player", f"{side} username", f"{side} id") for side in _SIDES},
    **{f"{side}Elo": (f"{side} rating",) for side in _SIDES},
    **{f"{side}RatingDiff": (f"{side} rating change",) for side in _SIDES},
    "Link": ("url", "game url"),
    "Termination": ("victory status",),
    "FEN": ("initial fen", "start fen"),
    "Variant": ("rules",),
}
_NUMBER_TAGS = ("WhiteElo", "BlackElo", "WhiteRatingDiff", "BlackRatingDiff")
_RESULT_TITLES = ("Result", "score", "white score", "winner")
_DATE_TITLES = ("started at", "created at", "UTCDate", "Date", "date played", "datetime", "timestamp")
_MOVE_TITLES = ("moves", "movetext", "AN", "SAN", "uci", "pgn")
_PARTIAL_DATE = r"[\d?]{4}([-./][\d?]{1,2})?|.*\?.*"


def _has_games(keys: set[str]) -> bool:
    wanted = [(side, *_OTHER_TITLES[side]) for side in _SIDES] + [_RESULT_TITLES]
    return all(any(column_key(title) in keys for title in titles) for titles in wanted)


_HEADER = Header(
    _has_games,
    "a row of column names with White, Black and Result; or, if it is not of chess, "
    "--winner and --loser, or --sides and --scores",
)


def read_table(
    stream: io.BufferedReader, name: str, options: ReadOptions, workers: Workers
) -> Iterator[Batch]:
    """CSV, TSV, Parquet or a spreadsheet, with a game in each row."""
    left = options.max_games
    for rows in read_sheet(stream, name, _HEADER):
        contests = are_contests(rows)
        batch = _games(_without_notes(rows.keep(~contests)), options)
        if contests.any():
            games = pa.concat_tables([batch.games, exported_contests(rows.keep(contests))])
            batch = replace(batch, games=games)
        problems = sorted(rows.problems + batch.problems, key=lambda problem: problem.line or 0)
        yield replace(batch, games=batch.games.slice(0, left), problems=problems, warnings=rows.warnings)
        if left is not None and (left := left - len(batch.games)) <= 0:
            return


def _tag(rows: Rows, name: str) -> Column:
    return rows.column(name, *_OTHER_TITLES.get(name, ()))


def _without_notes(rows: Rows) -> Rows:
    """Without totals, units and the like."""
    filled = sum(present(column.cells) for column in (*(_tag(rows, side) for side in _SIDES), _result(rows)))
    is_game = (filled >= 2) | matches(_result(rows).words(), "1-0|0-1|1/2-1/2")
    if is_export(rows):
        is_game = present(rows.column("game_id").cells) & present(rows.column("site").cells)
    for line in rows.lines[~is_game].tolist():
        rows.problems.append(Problem(rows.file, line, "this row is not a game", skipped=True))
    return rows.keep(is_game)


def _result(rows: Rows) -> Column:
    return rows.column(*_RESULT_TITLES)


def _games(rows: Rows, options: ReadOptions) -> Batch:
    if not len(rows):
        return Batch(GAME_SCHEMA.empty_table())
    tags = {name: _tag(rows, name).cells for name in TAG_NAMES}
    tags |= {name: number_text(_tag(rows, name)) for name in _NUMBER_TAGS}
    tags |= {name: pc.utf8_rtrim(_tag(rows, name).words(), ".") for name in ("Variant", "Termination")}
    times, tags["Date"] = _start_times(rows)
    if "utcdate" not in rows.keys:  # as in PGN, a local time goes only with a local date
        tags["UTCTime"] = pc.coalesce(*(tags[name] for name in ("UTCTime", "StartTime", "Time")))
    tags |= {"Result": _results(rows), "UTCDate": _dates_of(times)}
    known = {
        "rated": read_flags(rows.column("rated")),
        "started_at": pc.if_else(times.time_known, times.timestamps(), None),
    }
    if {"incrementcode", "id"} <= set(rows.keys):
        tags |= _kaggle_tags(rows)
    if is_export(rows):
        tags, known, san = (
            tags | exported_tags(rows),
            known | exported_columns(rows, times),
            exported_moves(rows),
        )
    else:
        tags, san = _with_moves(rows, tags | chesscom_ratings(rows, tags))
        known |= chesscom_columns(rows)
    batch = games_from_tags(
        tags, san, file=rows.file, lines=rows.lines, known=known, headers_only=options.headers_only
    )
    if has_twins(batch.games):
        rows.warn_once(
            f"{rows.file}: rows with the same players, date, round, result and moves count as one game. "
            "If they are several, number them in a column named Round."
        )
    return batch


def _with_moves(rows: Rows, tags: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], pa.Array | None]:
    """The main lines, and the tags with any that a column of whole PGN adds."""
    moves = rows.column(*_MOVE_TITLES).cells
    # Some tables keep the number of moves under that name.
    moves = pc.if_else(matches(moves, r"\d+(\.0*)?"), None, moves)
    if moves.null_count == len(moves):
        return tags, None
    inner_tags, san = main_lines(moves)
    return {name: pc.coalesce(cells, inner_tags.get(name, cells)) for name, cells in tags.items()}, san


def _results(rows: Rows) -> pa.Array:
    column = _result(rows)
    results = pc.utf8_rtrim(number_text(column), ".")
    if column_key(column.title) == "winner":
        for side in _SIDES:
            has_won = pc.equal(pc.utf8_lower(column.cells), pc.utf8_lower(_tag(rows, side).cells))
            results = pc.if_else(has_won.fill_null(False), side, results)
        if results.null_count:
            rows.warn_once(
                f"{rows.file}: games with an empty {column.title} are taken as unfinished. "
                "Write draw there for draws."
            )
    # Leaving such rows out would bias everything: a spreadsheet spoils 1-0, but not 0-1.
    unreadable = [
        text for text in results.drop_null().unique().to_pylist() if score_of(text) == UNREADABLE_SCORE
    ]
    if unreadable:
        raise column.refusal(
            np.asarray(pc.is_in(results, pa.array(unreadable))),
            "is not a result: write 1-0, 0-1 or 1/2-1/2. If a spreadsheet made dates of the results, "
            "open the original again with that column as text.",
        )
    return results


def _start_times(rows: Rows) -> tuple[Times, pa.Array]:
    """From the best column that has a value for each row; and the dates that are partial, as in PGN."""
    instants, time_known = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    partial = pa.nulls(len(rows), pa.string())
    for column in map(rows.column, _DATE_TITLES):
        column = column.only(np.isnan(instants))
        if column.cells.null_count < len(rows):
            is_partial = matches(column.cells, _PARTIAL_DATE)
            partial = pc.coalesce(partial, column.only(is_partial).cells)
            times = read_times(column.only(~is_partial))
            instants, time_known = np.fmax(instants, times.instants), time_known | times.time_known
    return Times(instants, time_known), partial


def _dates_of(times: Times) -> pa.Array:
    return times.timestamps().cast(pa.date32()).cast(pa.string())


def _kaggle_tags(rows: Rows) -> dict[str, pa.Array]:
    """Its ids are Lichess's, and its clocks are in minutes plus seconds."""
    clock = pc.extract_regex(
        rows.column("increment code").cells, r"^(?P<minutes>\d{1,4})\+(?P<increment>\d+)$"
    )
    minutes, increment = clock.flatten()
    seconds = pc.multiply(minutes.cast(pa.int64()), 60).cast(pa.string())
    ids = rows.column("id").cells
    return {
        "TimeControl": pc.binary_join_element_wise(seconds, increment, "+"),
        "Site": pa.repeat("lichess.org", len(rows)),
        # A spreadsheet makes numbers of ids such as 1234e567.
        "GameId": pc.if_else(matches(ids, "[A-Za-z0-9_-]{8}"), ids, None),
    }
