"""The methods of `calibration`."""

from collections.abc import Iterator

from whatwins.games.schema import CONTEST
from whatwins.render.methods import regression
from whatwins.result import Result
from whatwins.text import listed


def sentences(result: Result) -> Iterator[str]:
    if result.settings["variant"] == CONTEST:
        yield from _of_contests(result)
        return
    yield from regression.fit(result, "an intercept, which is White's advantage")
    if "berserk" in result.tables:
        yield "A second fit added a term for going berserk."
    if "without_berserk" in result.tables:
        yield "The rating slope is from the games in which nobody went berserk."
    yield "Shares have Wilson's interval."


def _of_contests(result: Result) -> Iterator[str]:
    terms = listed(
        ["the rating gap before each contest", *regression.of_contests(regression.own_terms(result))]
    )
    yield f"We fitted a logistic regression of decided contests' results on {terms}, by maximum likelihood."
    yield "Its 95% intervals are Wald's, and treat contests as independent. Shares have Wilson's interval."
    covariates = result.tables.get("covariates")
    if covariates is not None and "total" in covariates and covariates["total"].notna().any():
        yield (
            "The total effect of a lasting covariate includes the part that the ratings hold, and its error "
            "is clustered by contestant."
        )
