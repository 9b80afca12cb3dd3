"""The contests in a table that `whatwins export` wrote."""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from whatwins.games.schema import CONTEST
from whatwins.sources.tables.cells import read_numbers
from whatwins.sources.tables.chess import exported
from whatwins.sources.tables.contests.stored import PLACE_IN_DETAILS, contests_as_games
from whatwins.sources.tables.contests.table import keys_of
from whatwins.sources.tables.rows import Rows, matches, present
from whatwins.sources.tables.times import read_times


def are_contests(rows: Rows) -> np.ndarray:
    return exported.is_export(rows) & matches(rows.column("variant").words, CONTEST)


def exported_contests(rows: Rows) -> pa.Table:
    """In `GAME_SCHEMA`. Raises DataError where a cell is not as it was written."""
    ids, details, result = rows.column("game_id"), rows.column("contest", verbatim=True), rows.column("score")
    score = read_numbers(result)
    for column, sound in (
        (ids, matches(ids.cells, "[0-9a-f]{16}")),
        (details, np.array([_holds_details(text) for text in details.cells.to_pylist()])),
        (result, np.isin(score, (0, 0.5, 1)) | ~present(result.words)),
    ):
        if not sound.all():
            raise column.refusal(~sound, "is not what `whatwins export` writes for a contest.")
    tags, own = exported.tags(rows), exported.columns(rows, read_times(rows.column("started_at")))
    known = {
        "key": keys_of(ids.cells.to_pylist()),
        "game_id": ids.cells,
        "white": tags["White"],
        "black": tags["Black"],
        "started_at": own["started_at"],
        "time_known": own["time_known"],
        "score": pa.array(score, pa.float32(), from_pandas=True),
        "contest": details.cells,
    }
    return contests_as_games(known)


def _holds_details(text: Any) -> bool:
    try:
        return bool(re.match(PLACE_IN_DETAILS, text) and json.loads(text))
    except (TypeError, ValueError):
        return False
