from collections import Counter

import numpy as np
import pytest

from whatwins.studies.shared.regression.rows import Tally, distinct_rows


@pytest.mark.parametrize(("columns", "spread"), [(2, 3), (3, 100), (12, 30_000)])
def test_counts_of_parts_add_up_to_the_count_of_each_row(columns, spread):
    random = np.random.default_rng(0)
    table = random.integers(-spread, spread, (200, columns), np.int16)[random.integers(200, size=3000)]
    tally = Tally()
    for part in [table[:0], *np.array_split(table, 9)]:
        tally.add(distinct_rows({str(name): column for name, column in enumerate(part.T)}))
    *values, games = tally.total().values()
    assert dict(zip(zip(*values, strict=True), games, strict=True)) == Counter(map(tuple, table))
