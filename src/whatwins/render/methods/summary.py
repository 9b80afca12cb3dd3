"""The methods of `summary`."""

from collections.abc import Iterator

from whatwins.games.schema import CONTEST
from whatwins.render.methods import ranking
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    if result.settings["variant"] != CONTEST:
        yield "We counted the games by player, time control, result and ending, and fitted no model."
    else:
        yield from ranking.sentences(result)
