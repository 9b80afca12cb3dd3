"""Do the groups differ? Groups of the same players are set against each other within players."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.tables import with_sizes
from whatwins.studies.momentum.verdict import Estimate, size
from whatwins.text import could_be_missed, counted

Group = tuple[str, ...]


def differences_table(fits: Mapping[Group, Fit]) -> pd.DataFrame:
    """`second` minus `first`, for each two groups whose labels differ in one place."""
    rows = []
    for first, second in combinations(fits, 2):
        if sum(one != other for one, other in zip(first, second, strict=True)) == 1:
            names = {"first": ", ".join(first), "second": ", ".join(second)}
            rows.append(names | _difference(fits[first], fits[second]))
    return with_sizes(pd.DataFrame(rows)) if rows else pd.DataFrame()


def _difference(first: Fit, second: Fit) -> dict[str, float]:
    shared, *places = np.intersect1d(first.names, second.names, return_indices=True)
    paired = 2 * len(shared) > max(len(first.names), len(second.names))
    if paired:
        # The mean of these very players' slopes is free of the differences between players.
        slopes = [fit.of_players("beta")[..., own] for fit, own in zip((first, second), places, strict=True)]
        variance = sum(each.mean(axis=-1, dtype=float).var() for each in slopes)
        changes = slopes[1].mean(axis=(0, 1), dtype=float) - slopes[0].mean(axis=(0, 1), dtype=float)
        change = changes.mean()
        if len(shared) > 1:
            variance = max(variance, changes.var(ddof=1) / len(shared))
    else:
        change = second.typical("beta").mean() - first.typical("beta").mean()
        variance = second.typical("beta").var() + first.typical("beta").var()
    found = Estimate.normal("", change / first.model.length, np.sqrt(variance) / first.model.length)
    return {
        "paired": paired,
        "shared_players": len(shared),
        **{name: getattr(found, name) for name in ("estimate", "std_error", "lower", "upper")},
        "p_value": 2 * ndtr(-abs(found.estimate) / found.std_error),
    }


def difference_findings(table: pd.DataFrame) -> Iterator[str]:
    """Of the pair that differs most surely, with Bonferroni's correction for having picked it."""
    row = table.loc[table["p_value"].idxmin()].to_dict()
    p_value = min(1, row["p_value"] * len(table))
    within = f", within the same {counted(row['shared_players'], 'player')}" if row["paired"] else ""
    picked = f", allowing for {len(table)} comparisons" if len(table) > 1 else ""
    sentence = (
        f"The groups differ by {'more' if p_value < 0.05 else 'no more'} than chance explains "
        f"(p = {p_value:.2g}{picked}): {row['second']} minus {row['first']} is {size(row)}{within}."
    )
    if p_value < 0.05:
        yield f"{sentence} That is by the {row['model']} model, and could be a difference in form."
    else:
        yield f"{sentence} {could_be_missed(row['detectable_points'], 'A difference')}"
