"""The methods of `pieces`."""

from collections.abc import Iterator

from whatwins.render.methods import regression
from whatwins.result import Result
from whatwins.text import listed


def sentences(result: Result) -> Iterator[str]:
    terms = listed([term.replace("_", " ") for term in regression.own_terms(result)])
    yield regression.snapshot(result)
    counts = (
        "the change in the count" if result.settings["variant"] == "horde" else "White's count less Black's"
    )
    yield from regression.fit(result, f"{counts} of each of {terms}, with an intercept")
    yield regression.within_players(result)
    if result.tables["effects"].filter(["pawns", "within_pawns"]).notna().any(axis=None):
        yield "Values in pawns are ratios of coefficients, with Fieller's interval."
