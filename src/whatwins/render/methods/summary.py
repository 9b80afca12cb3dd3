"""The methods of `summary`."""

from collections.abc import Iterator

from whatwins.games.schema import CONTEST
from whatwins.render.methods.references import DE_VRIES
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    if result.settings["variant"] != CONTEST:
        yield "We counted the games by player, time control, result and ending, and fitted no model."
    elif "david_corrected" in result.tables.get("ranking", ()):
        yield f"David's score is given too, with a correction for pairs who seldom met ({DE_VRIES})."
