"""Clocks or evaluations as a source wrote them, before the rest of the game has told what they mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.readings import Readings
from whatwins.sources.tags.text_columns import Tags

# No file has these tags. They carry lists of int32, with an entry for each word of the main line.
CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG = "clock readings", "evaluation readings", "forms of readings"
# Called with the games whose readings are left out, and why.
Doubt = Callable[[np.ndarray, str], None]


class WrittenReadings(NamedTuple):
    """`forms` has the scanner's bits of FORM for each reading. It is empty if all are plain."""

    readings: Readings
    forms: np.ndarray

    def has(self, form: int) -> bool:
        return bool((self.forms & form).any())

    def where(self, form: int) -> np.ndarray:
        """Which readings have that form."""
        return self.forms & form != 0 if len(self.forms) else np.zeros(len(self.readings.values), bool)


def written_readings(tags: Tags, name: str, known: pa.Array | None, scale: int) -> WrittenReadings:
    """The `known` lists, and elsewhere those from the comments."""
    lists, is_known = tags.lists(name), np.zeros(tags.rows, bool)
    if known is not None and known.null_count < len(known):
        given = pa.ListArray.from_arrays(*Readings.of(known, scale), mask=known.is_null())
        lists, is_known = pc.coalesce(given, lists), np.asarray(known.is_valid())
    readings, scanned = Readings.of(lists), Readings.of(tags.lists(FORMS_TAG))
    if not len(scanned.values):
        return WrittenReadings(readings, scanned.values)
    has_forms = (scanned.lengths == readings.lengths) & ~is_known
    forms = np.zeros_like(readings.values)
    forms[has_forms[readings.games]] = scanned.values[has_forms[scanned.games]]
    return WrittenReadings(readings, forms)
