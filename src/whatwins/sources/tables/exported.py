"""What a table that `whatwins export` wrote says beyond any other, so that it comes back exactly."""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.cells import Times, number_text, read_flags, read_numbers, read_times
from whatwins.sources.tables.chess.columns import EXPORT_KEYS
from whatwins.sources.tables.contests.stored import PLACE_IN_DETAILS, contests_as_games
from whatwins.sources.tables.contests.table import keys_of
from whatwins.sources.tables.rows import Rows, matches, present

_GUARDED_FORMULA = r"^'('*[=+\-@\t\r])"


def is_export(rows: Rows) -> bool:
    return set(rows.keys) >= EXPORT_KEYS


def tags(rows: Rows) -> dict[str, pa.Array]:
    found = {tag: _text(rows, tag) for tag in ("Event", "TimeControl", "ECO", "Opening")}
    for side in ("White", "Black"):
        # An alias hides the account, which the ratings belong to.
        found[side] = pc.coalesce(_text(rows, f"{side} account"), _text(rows, side))
        found[f"{side}Title"] = _text(rows, f"{side}Title")
        found[f"{side}Elo"] = number_text(rows.column(f"{side} rating"))
    return found | chesscom_ratings(rows, found)


def chesscom_ratings(rows: Rows, tags: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """The store takes Chess.com's ratings as given, after the game. Our `white_rating` is already rebuilt."""
    on_chesscom = _on_chesscom(rows)
    if on_chesscom.any() and not {"whiteratingafter", "whiteelo"} & set(rows.keys):
        rows.warn("it lacks white_rating_after, so its Chess.com games have no ratings.")
    after = {f"{side}Elo": rows.column(f"{side} rating after", f"{side}Elo") for side in ("White", "Black")}
    return {tag: pc.if_else(on_chesscom, number_text(column), tags[tag]) for tag, column in after.items()}


def chesscom_columns(rows: Rows) -> dict[str, pa.Array]:
    """For a few columns of a store, as `sql` writes them. Lichess's are known by their tags."""
    on_chesscom = _on_chesscom(rows)
    return {
        "site": pc.if_else(on_chesscom, "chesscom", pa.scalar(None, pa.string())),
        "game_id": rows.column("game_id").only(on_chesscom).cells,
    }


def _on_chesscom(rows: Rows) -> np.ndarray:
    return rows.column("site").matches("chesscom")


def columns(rows: Rows, times: Times) -> dict[str, pa.Array]:
    return {
        **{title: rows.column(title).words for title in ("site", "speed", "pool")},
        **{title: _text(rows, title) for title in ("game_id", "move_error", "evaluated_by")},
        "tournament": read_flags(rows.column("tournament")),
        "started_at": times.timestamps(),
        # A spreadsheet may since have cut the times to their dates.
        "time_known": pc.and_(read_flags(rows.column("time_known")), times.time_known),
    }


def moves(rows: Rows) -> pa.Array:
    """An empty cell is a game without moves if `plies` is 0, and else one whose moves were not read."""
    uci = rows.column("uci", "moves").cells
    return pc.if_else(~present(uci) & matches(number_text(rows.column("plies")), "0"), "", uci)


def _text(rows: Rows, title: str) -> pa.Array:
    text = rows.column(title, verbatim=True).cells
    return text if rows.sheet.kind == "typed" else pc.replace_substring_regex(text, _GUARDED_FORMULA, r"\1")


def contests(rows: Rows) -> pa.Table:
    """In `GAME_SCHEMA`. Raises DataError where a cell is not as it was written."""
    ids, details, result = rows.column("game_id"), rows.column("contest", verbatim=True), rows.column("score")
    score = read_numbers(result)
    why = "is not what `whatwins export` writes for a contest."
    ids.refuse(~matches(ids.cells, "[0-9a-f]{16}"), why)
    details.refuse(np.array([not _holds_details(text) for text in details.cells.to_pylist()]), why)
    cells = rows.column("table_cells", verbatim=True)
    cells.refuse(np.array([not _holds_cells(text) for text in cells.cells.to_pylist()]), why)
    result.refuse(~np.isin(score, (0, 0.5, 1)) & present(result.words), why)
    names, own = tags(rows), columns(rows, read_times(rows.column("started_at")))
    known = {
        "key": keys_of(ids.cells.to_pylist()),
        "game_id": ids.cells,
        "white": names["White"],
        "black": names["Black"],
        "started_at": own["started_at"],
        "time_known": own["time_known"],
        "score": pa.array(score, pa.float32(), from_pandas=True),
        "contest": details.cells,
        "table_cells": cells.cells,
    }
    return contests_as_games(known)


def _holds_cells(text: str | None) -> bool:
    """An earlier release wrote none."""
    try:
        return text is None or isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _holds_details(text: Any) -> bool:
    try:
        return bool(re.match(PLACE_IN_DETAILS, text) and json.loads(text))
    except (TypeError, ValueError):
        return False
