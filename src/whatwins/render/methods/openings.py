"""The methods of `openings`."""

from collections.abc import Iterator

from whatwins.render.methods import regression
from whatwins.render.methods.references import BENJAMINI
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    settings = result.settings
    moves = f"moves after {settings['line']}" if settings["line"] else "first moves"
    yield from regression.fit(
        result, f"a term for each of the commonest {moves}, at most {settings['top']}, and one for the rest"
    )
    if len(result.tables["replies"]):
        yield f"Up to {settings['replies']} replies to each common move were valued in the same way."
    yield regression.within_players(result)
    yield "Moves were compared by the Tukey-Kramer test at 5%, allowing for the clustering."
    yield (
        f"The tree followed moves for up to {settings['depth']} half-moves, to positions with at least "
        f"{settings['min_games']:,} games. Its best line was chosen by minimax on two thirds of the games, "
        "with each value shrunk towards its parent's, and was then valued on the remaining third."
    )
    if engine := settings.get("engine"):
        yield (
            f"{engine} searched the tree's commonest positions to {settings['nodes']:,} nodes each. "
            f"Traps and misplayed moves were tested at a false discovery rate of 5% ({BENJAMINI}), and "
            "confirmed at ten times the nodes."
        )
