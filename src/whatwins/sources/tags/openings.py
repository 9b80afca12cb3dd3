"""A game's opening: its ECO code and its name."""

import re

import pyarrow as pa

from whatwins.sources.tags.text_columns import Tags
from whatwins.sources.tags.values import is_not_given

OPENING_TAGS = ("ECO", "Opening", "ECOUrl")


def opening_columns(tags: Tags) -> dict[str, pa.Array]:
    names = tags.coded("Opening")
    if "ECOUrl" in tags:
        names = names.unless(names.where(is_not_given), tags.coded("ECOUrl").map(_opening_in_address))
    return {
        column: texts.map(lambda text: None if is_not_given(text) else text).text()
        for column, texts in (("eco", tags.coded("ECO")), ("opening", names))
    }


def _opening_in_address(address: str) -> str:
    """Chess.com's ends in the name, then perhaps some moves: .../openings/Caro-Kann-Defense-2.d4-d5."""
    name = address.partition("/openings/")[2]
    return re.split(r"\.\.\.|-\d+\.", re.sub(r"^[A-E]\d\d-", "", name))[0].replace("-", " ").strip()
