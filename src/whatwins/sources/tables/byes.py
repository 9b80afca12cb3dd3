"""Telling a bye from someone whose name only looks like one."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.rows import TableColumn

# Words for a bye that are also names.
BYES_OR_NAMES = r"[(\[*<-]* ?(libre|bye\d+) ?[)\]*>-]*"


def byes_among(
    sides: Sequence[TableColumn], may_be_bye: Sequence[np.ndarray], has_played: Sequence[np.ndarray]
) -> np.ndarray:
    """The rows where a side `may_be_bye`, unless some row shows that one of that name `has_played`."""
    names, doubted = pa.concat_arrays([side.plain for side in sides]), np.concatenate(may_be_bye)
    decisions = sides[0].rows.decisions
    cleared = names.filter(np.concatenate(has_played) & np.asarray(pc.is_in(names, names.filter(doubted))))
    decisions["not byes"] = sorted({*decisions.get("not byes", ()), *cleared.drop_null().to_pylist()})
    is_player = np.asarray(pc.is_in(names, pa.array(decisions["not byes"], pa.string())))
    return np.any(np.split(doubted & ~is_player, 2), axis=0)
