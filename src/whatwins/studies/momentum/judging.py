"""The verdict on games of chess: two fits, and checks on whether results before the last one matter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from whatwins.errors import DataError
from whatwins.games.histories import History
from whatwins.stats.hierarchical import Mode, Sampling, fit_mode
from whatwins.studies.momentum import verdict
from whatwins.studies.momentum.chess.screening import Screening, screen, session_advice
from whatwins.studies.momentum.fit import Fit, fit
from whatwins.studies.momentum.models import (
    Model,
    Regression,
    build_regression,
    check_columns,
    varies,
)
from whatwins.studies.momentum.tables import ESTIMATED, terms_table, with_sizes
from whatwins.studies.momentum.verdict import Estimate, Verdict

PASSES, FAILS, UNCLEAR, POWERLESS = "passes", "fails", "unclear", "no power"

# Two checks at this many standard errors fail together by chance in one run of forty.
_FAILING = 2.5
# A check passes only if it would have shown half of an effect worth caring about.
_CHECK_REACH = verdict.WORTH_CARING / 2
_MAY_LAST = "A check is borderline: earlier results may cluster, as with an effect that lasts several games."

# The mode of a model with one of `check_columns` as its last shared term; None if that does not vary.
ModeFinder = Callable[[Model, str], Mode | None]


@dataclass(frozen=True)
class Judgement:
    """`names` are the players, and `checks` are rows for the table `contrasts`."""

    verdict: Verdict
    names: tuple[str, ...]
    games: int = 0
    players_differ: bool = False
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)

    def table(self) -> pd.DataFrame:
        return verdict.verdict_table(
            self.verdict,
            players=len(self.names),
            games=self.games,
            player=self.names[0] if len(self.names) == 1 else None,
            players_differ=self.players_differ,
        )


def judge(history: History, sampling: Sampling | None = None) -> pd.DataFrame:
    """The verdict table alone, for those who need no other."""
    fitter = partial(fit, sampling=sampling or Sampling(), quiet=True)
    return judge_screened(screen(history), Model("adjusted"), fitter, {}).table()


def judge_screened(
    screening: Screening,
    model: Model,
    fitter: Callable[[Regression], Fit],
    done: Mapping[Model, Fit],
    modes: ModeFinder | None = None,
) -> Judgement:
    """For `model`'s history length. Of the adjusted and the strict fit, those not yet `done` are made."""
    history = screening.history
    if screening.obstacle:
        return Judgement(verdict.withheld(screening.obstacle), history.names)
    models = [replace(model, name=name) for name in ("adjusted", "strict")]
    try:
        fits = [done.get(each) or fitter(build_regression(history, each)) for each in models]
    except DataError as error:
        return Judgement(verdict.withheld(session_advice(history) or str(error)), history.names)
    estimates = [_estimate(each) for each in fits]

    modes = modes or mode_finder(history, model.length)
    checks = lag_checks(modes, models[0])
    failed = checks.loc[checks["outcome"] == FAILS, "estimate"]
    clustered = bool((failed > 0).any())
    strictest = _strictest(modes, models[1]) if clustered and estimates[1].sign > 0 else None
    found = verdict.weigh(*estimates, earlier_results_matter=clustered, strictest=strictest)
    if len(failed) and not clustered:
        found = _doubted(found)
    if found.claim == verdict.NONE and (checks.loc[checks["outcome"] == UNCLEAR, "estimate"] > 0).any():
        found = replace(found, claim=verdict.TOO_FEW, reason=_MAY_LAST)
    if found.claim == verdict.TOO_FEW and (advice := session_advice(history)):
        found = replace(found, reason=f"{found.reason} {advice}")

    spread = fits[0].population()["tau_beta"]
    differ = spread is not None and verdict.players_differ(terms_table({"tau_beta": spread}).iloc[0])
    return Judgement(found, fits[0].names, int(fits[0].games.sum()), differ, checks)


def mode_finder(history: History, length: int) -> ModeFinder:
    """The mode costs a hundredth of the draws, and a shared slope's posterior is near normal."""
    columns = check_columns(history, length)

    def mode_with(model: Model, term: str) -> Mode | None:
        regression = build_regression(history, model)
        if not varies(column := columns[term][regression.rows]):
            return None
        if len(regression.names) == 1:
            # A mode has errors only for what is shared, so the one player's beta leads those.
            own, shared = dict(regression.own), regression.shared
            regression = replace(regression, shared={"beta": own.pop("beta"), **shared}, own=own)
        return fit_mode(regression.with_control(term, column).design())

    return mode_with


def lag_checks(modes: ModeFinder, model: Model) -> pd.DataFrame:
    """The results before those that the model looks back on, which add nothing if the model is right."""
    rows = []
    for term in ("earlier_result", "earlier_results"):
        if mode := modes(model, term):
            slope = Estimate.normal(term, mode.shared[-1], mode.shared_errors[-1])
            rows.append((term, slope.estimate, slope.std_error, slope.lower, slope.upper, _outcome(slope)))
    table = pd.DataFrame(rows, columns=["term", "estimate", "std_error", "lower", "upper", "outcome"])
    return with_sizes(table.astype(dict.fromkeys(table.columns[1:5], float)).assign(status=ESTIMATED))


def _outcome(slope: Estimate) -> str:
    if slope.sign:
        return FAILS if abs(slope.estimate) > _FAILING * slope.std_error else UNCLEAR
    return PASSES if slope.could_show(_CHECK_REACH) else POWERLESS


def _doubted(found: Verdict) -> Verdict:
    """After a check that fails the other way, which no kind of form explains."""
    doubt = f"{verdict.CHECK_FAILS}: earlier wins are followed by worse results, which no model allows for."
    if found.claim == verdict.NONE:
        return replace(found, claim=verdict.TOO_FEW, reason=doubt)
    return replace(found, reason=f"{found.reason} {doubt}")


def _estimate(fitted: Fit) -> Estimate:
    row = terms_table({"one_result": fitted.typical("beta") / fitted.model.length}).iloc[0]
    return Estimate.of_row(fitted.model.name, row)


def _strictest(modes: ModeFinder, model: Model) -> Estimate | None:
    """The strict model, with form that halves in one game as well."""
    if not (mode := modes(model, "quickest_form")):
        return None
    if len(mode.means) > 1:
        slope, error = mode.means[1], mode.mean_errors[1]
    else:
        slope, error = mode.shared[0], mode.shared_errors[0]
    return Estimate.normal("strict", slope / model.length, error / model.length)
