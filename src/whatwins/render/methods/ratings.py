"""The sentence on ratings that whatwins computed, for any study that used them."""

from whatwins.games.schema import CONTEST
from whatwins.render.methods.references import GLICKMAN
from whatwins.render.view import noun
from whatwins.result import Result


def are_computed(result: Result) -> bool:
    """Chess has ratings as a rule, and a contest table has none."""
    usual = "computed" if result.settings.get("variant") == CONTEST else "given"
    return bool(result.settings.get("ratings", usual) == "computed")


def model_of_strength(result: Result) -> str:
    return "constant" if result.settings.get("steady") else "a Gaussian random walk"


def how_computed(result: Result) -> str:
    return (
        f"Ratings were computed from the results: each strength was {model_of_strength(result)}, with its "
        f"estimate updated after every {noun(result)} much as in the Glicko system ({GLICKMAN}), and its "
        "variances tuned to minimise the log loss of those steps' predictions."
    )
