"""The paper's two checks of its model: prediction of later games, and refits to shuffled results."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from whatwins.errors import DataError
from whatwins.games.histories import History
from whatwins.result import Found
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.checks import permutation, predictive
from whatwins.studies.momentum.checks.records import CheckSettings
from whatwins.studies.momentum.models import Model
from whatwins.workers import Workers

__all__ = ["CheckSettings", "checks_of", "run_checks"]

Check = Callable[[Model, Sampling, CheckSettings, Workers], Found]


def checks_of(history: History) -> dict[str, Check]:
    return {
        "predictive": partial(predictive.check, replace(history, covariates={})),
        "permutation": partial(permutation.check, history),
    }


def run_checks(
    checks: Mapping[str, Check], model: Model, sampling: Sampling, settings: CheckSettings, workers: Workers
) -> Found:
    """Each of `settings.checks`. One that the games cannot support leaves a warning that says why."""
    together = Found()
    for name in settings.checks:
        try:
            checked = checks[name](model, sampling, settings, workers)
        except DataError as error:
            checked = Found(warnings=[f"The {name} check did not run. {error}"])
        together.tables.update(checked.tables)
        together.findings.extend(checked.findings)
        together.warnings.extend(checked.warnings)
    return together
