"""What chess and other contests share in measuring: the record that they return, and its parts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.selection import Player
from whatwins.result import Found, FunnelStep
from whatwins.stats.diagnostics import has_not_mixed, mixing_warnings
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.groups import Group, named_finding, named_warning, players_in
from whatwins.studies.momentum.models import Model, Regression
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.verdict import Evidence

_MOST_LOG_LIKELIHOODS = 250_000_000  # 2 GB


@dataclass(frozen=True)
class KeptFit:
    """What a Result keeps of a fit besides its tables. `posterior` makes its ArviZ object."""

    name: str
    games: int
    posterior: Callable[[], Any]
    rows: pd.DataFrame | None


@dataclass(frozen=True)
class Measured(Found):
    """The `evidence` for each verdict, and all that was found beside it.

    `compared` has, by each group's labels, the fit by which it is set against the other groups.
    """

    evidence: list[Evidence] = field(default_factory=list)
    fits: list[KeptFit] = field(default_factory=list)
    compared: dict[tuple[str, ...], Fit] = field(default_factory=dict)
    funnel: list[FunnelStep] = field(default_factory=list)


def joined(found: Iterable[Found]) -> Measured:
    """All the parts in one. Tables of the same name are stacked."""
    parts = list(found)
    measured = [part for part in parts if isinstance(part, Measured)]
    stacks = defaultdict(list)
    for part in parts:
        for name, table in part.tables.items():
            stacks[name].append(table)
    return Measured(
        # A table can take hundreds of megabytes, so one that stands alone is not copied.
        {name: pd.concat(all_, ignore_index=True) if all_[1:] else all_[0] for name, all_ in stacks.items()},
        [finding for part in parts for finding in part.findings],
        [warning for part in parts for warning in part.warnings],
        [answer for part in parts for answer in part.answers],
        [evidence for part in measured for evidence in part.evidence],
        [fitted for part in measured for fitted in part.fits],
        {group: fitted for part in measured for group, fitted in part.compared.items()},
        [step for part in measured for step in part.funnel],
    )


def labelled(found: Found, group: Mapping[str, str], **first: Any) -> Found:
    """With the group's name on each sentence, and as columns, after those that come `first`."""
    labels = {**first, **group}
    return Found(
        {
            name: pd.concat([pd.DataFrame(labels, table.index), table], axis=1) if labels else table
            for name, table in found.tables.items()
        },
        [named_finding(finding, group) for finding in found.findings],
        [named_warning(warning, group) for warning in found.warnings],
        found.answers,
    )


def warned(group: Mapping[str, str], warnings: Iterable[str]) -> Found:
    return labelled(Found(warnings=list(warnings)), group)


def of_each_group(
    measure: Callable[[Group], Iterable[Found]], groups: Sequence[Group]
) -> tuple[Measured, set[Player]]:
    """What the groups give, and the players of those that could be fitted.

    A group that cannot be fitted is left out with a warning, as long as another can.
    """
    fitted, failures = {}, []
    for group in groups:
        try:
            fitted[group] = joined(measure(group))
        except NoAnswerError as error:
            failures.append(named_warning(str(error), group.labels))
    if not fitted:
        raise NoAnswerError(" ".join(failures))
    return joined([*fitted.values(), Found(warnings=failures)]), set(players_in(fitted))


def of_fit(
    tables: dict[str, pd.DataFrame], model: Model, group: Mapping[str, str], settings: MomentumSettings
) -> Found:
    """A fit's tables with its labels, and a warning where the chains have not mixed."""
    labels, warnings = settings.labels(model, group), []
    sampled = [table for table in tables.values() if "term" in table and "r_hat" in table]
    if any(has_not_mixed(table).any() for table in sampled):
        terms = pd.concat(sampled)
        owners = (terms["player"] + "'s ").fillna("") if "player" in terms else ""
        warnings = [f"{labels['fit']}: {text}" for text in mixing_warnings(terms, owners + terms["term"])]
    return Found(labelled(Found(tables), {}, **labels).tables, warnings=warnings)


def kept(
    fitted: Fit,
    regression: Regression,
    about: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    group: Mapping[str, str],
    settings: MomentumSettings,
) -> Measured:
    """`about` gives columns that say which games a regression's rows are, for --fitted-rows."""
    labels, rows = settings.labels(fitted.model, group), None
    if settings.fitted_rows:
        rows = regression.as_frame(about(regression.rows))
        rows = rows.assign(**labels)[[*labels, *rows.columns]]
    posterior: Callable[[], Any] = fitted.to_arviz
    if settings.log_likelihood:
        if (values := settings.posterior_draws * len(regression.rows)) > _MOST_LOG_LIKELIHOODS:
            raise UsageError(
                f"--log-likelihood would hold {values:,} values, one for each sample and game, and the "
                f"limit is {_MOST_LOG_LIKELIHOODS:,}. Lower --posterior-draws, or select fewer games."
            )
        posterior = partial(fitted.to_arviz, regression)
    return Measured(fits=[KeptFit(labels["fit"], int(fitted.games.sum()), posterior, rows)])
