"""The methods of `player`."""

from collections.abc import Iterator

from whatwins.render.methods.references import BENJAMINI, GEE
from whatwins.result import Result
from whatwins.studies.momentum.settings import LUCK
from whatwins.text import listed


def sentences(result: Result) -> Iterator[str]:
    settings, tables = result.settings, result.tables
    yield (
        "We fitted a logistic regression of the player's score, a draw counting one half, on the rating gap, "
        "colour, the rating pool and the opponent's berserk. The value of a set of games, such as an opening "
        f"or a time of day ({settings['timezone']}), is the coefficient of a term that marks them. Its 95% "
        "interval has the largest of the variances for independent games and for games clustered by opponent "
        "or by session. Leaks and strengths were picked by forward selection at a false discovery rate of "
        "5%, and the values were shrunk by empirical Bayes."
    )
    if len(tables.get("lines", ())):
        yield f"Opening moves were compared with their alternatives at the same rate ({BENJAMINI})."
    models = set(tables["verdict"].dropna(subset="points")["model"]) if "verdict" in tables else set()
    if LUCK in models:
        yield "Tilt was judged with the luck of the site's pairing as an instrument for the last result."
    elif models:
        yield (
            f"Tilt was judged by a Bayesian logistic model of the last result's effect ({GEE}), to which "
            "whatwins adds controls for form, rematches and moving ratings."
        )
    if engine := settings.get("engine"):
        yield (
            f"Moves were judged by {engine}, at {settings['nodes']:,} nodes a position in a first pass, and "
            "by Lichess's curve from an evaluation to a chance of winning."
        )
    elif any(len(tables.get(name, ())) for name in ("turning_points", "repeated_mistakes")):
        yield "No engine was run: moves were judged by the evaluations that the games already had."
    if groups := settings.get("compare"):
        yield f"We also compared {listed(groups if groups[1:] else [*groups, 'the rest'])}."
