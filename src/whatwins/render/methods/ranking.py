"""The methods of `ranking`, and of `summary` of a contest table."""

from collections.abc import Iterator

from whatwins.render.methods.ratings import model_of_strength
from whatwins.render.methods.references import DAVIDSON, DE_VRIES, GLICKMAN
from whatwins.render.view import noun
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    method, contest = result.tables["rating_method"].iloc[0], noun(result)
    yield (
        "We rated everyone from the results alone, in a Bradley-Terry model in which each strength was "
        f"{model_of_strength(result)}. Estimates were updated after every {contest} much as in the "
        f"Glicko system ({GLICKMAN}), and in a field small enough, with the covariances between them."
    )
    if rated_on := result.settings.get("rated_contests"):
        yield f"The ratings came from all {rated_on:,} contests up to the last that was used."
    if result.settings["shuffled"]:
        yield f"The order of play was unknown, so the {contest}s were taken in an arbitrary one."
    if method["draws_between_equals"]:
        yield f"Draws had a term of their own ({DAVIDSON}), and chances are for a decided {contest}."
    if "advantage" in method:
        what = "Being at home" if contest == "contest" else "Having White"
        yield f"{what} was worth {method['advantage']:.0f} rating points, and ratings are net of it."
    tuned = f"a standard deviation of {method['spread']:.0f} points among newcomers"
    if not result.settings["steady"]:
        tuned += f", and a drift of {method['drift_per_contest']:.1f} over a {contest}"
        tuned += f" and {method['drift_per_year']:.0f} over a year" if method["drift_per_year"] else ""
    yield f"Tuning on the prediction of each next result, under weak priors, gave {tuned}."
    yield (
        "Ratings are on the Elo scale, around 1500 for those present in a linked group. Gaps were multiplied "
        f"by {method['discount']:.2f}, so that the Elo formula gives the model's chances at the usual "
        "uncertainty. The 95% intervals, and the chance of being the strongest, are from the approximate "
        "normal posterior at those settings."
    )
    if "predictions" in result.tables:
        yield f"Each prediction used only the {contest}s that were taken before it, also for its settings."
    yield f"David's score was computed too, with a correction for pairs who seldom met ({DE_VRIES})."
