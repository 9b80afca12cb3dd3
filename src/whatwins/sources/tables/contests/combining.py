"""Two readings of one contest as one row, with what each reading's flags gave."""

import json
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.contests.table import ContestTable

_FIELDS = ("order", "ties", "home", "ratings", "covariates")  # in the order that they are stored
_OF_A_SIDE = {"home", "ratings", "covariates"}


def combined(
    old: ContestTable, new: ContestTable, old_rows: np.ndarray, new_rows: np.ndarray
) -> tuple[pa.Table, np.ndarray]:
    """The old rows with what only the new ones give; and which conflict, and so are left as they were."""
    ours, theirs = old.rows.take(old_rows), new.rows.take(new_rows)
    is_swapped = old.sides[0][old_rows] != new.sides[0][new_rows]
    knows_neutral = ("neutral" in old.flags, "neutral" in new.flags)
    details = ours["contest"].to_numpy(zero_copy_only=False).copy()
    is_conflict = np.full(len(ours), {old.time_kind, new.time_kind} == {"date", "order"})

    @cache
    def joined(our_text: str, their_text: str, swapped: bool) -> str | None:
        return _joined(json.loads(our_text), json.loads(their_text), swapped, knows_neutral)

    their_details = theirs["contest"].to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(((details != their_details) | is_swapped) & ~is_conflict):
        text = joined(details[row], their_details[row], is_swapped[row])
        is_conflict[row], details[row] = text is None, text or details[row]

    is_more_precise = pc.or_(
        ours["started_at"].is_null(), pc.and_not(theirs["time_known"], ours["time_known"])
    )
    is_more_precise = pc.and_(is_more_precise.fill_null(False), ~is_conflict)
    columns = {
        name: pc.if_else(is_more_precise, theirs[name], ours[name]) for name in ("started_at", "time_known")
    }
    columns["contest"] = pa.array(details, pa.string())
    if "drawn" in new.flags - old.flags:
        columns["score"] = pc.if_else(is_conflict | is_swapped, ours["score"], theirs["score"])
    return pa.table({name: columns.get(name, ours[name]) for name in ours.column_names}), is_conflict


def _joined(
    ours: dict[str, Any], theirs: dict[str, Any], is_swapped: bool, knows_neutral: tuple[bool, bool]
) -> str | None:
    """Returns None if a value that both give differs."""
    if is_swapped and _OF_A_SIDE & theirs.keys():
        return None
    for one, other, knows, other_knows in (
        (ours, theirs, *knows_neutral),
        (theirs, ours, *knows_neutral[::-1]),
    ):
        if knows and not other_knows and one.get("home") == 0:
            other["home"] = 0
    covariates = [one.pop("covariates", {}) for one in (ours, theirs)]
    for one, other in ((ours, theirs), covariates):
        if any(one[name] != other[name] for name in one.keys() & other.keys()):
            return None
    fields = ours | theirs
    if any(covariates):
        fields["covariates"] = covariates[0] | covariates[1]
    return json.dumps({name: fields[name] for name in _FIELDS if name in fields})
