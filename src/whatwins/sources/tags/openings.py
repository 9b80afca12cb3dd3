"""A game's opening: its ECO code and its name."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from whatwins.games.opening_names import eco_code, names_no_opening, opening_words
from whatwins.sources.tags.text_columns import Coded, Tags
from whatwins.sources.tags.values import is_not_given

_VARIATION_TAGS = ("Variation", "SubVariation")
OPENING_TAGS = ("ECO", "Opening", "ECOUrl", *_VARIATION_TAGS)


def opening_columns(tags: Tags) -> dict[str, pa.Array]:
    names = tags.coded("Opening").map(_name)
    if "ECOUrl" in tags:
        names = names.unless(~names.where(bool), tags.coded("ECOUrl").map(_opening_in_address))
    for tag in _VARIATION_TAGS:
        if tag in tags:
            names = _with_variations(names, tags.coded(tag).map(_name))
    return {"eco": tags.coded("ECO").map(_code).text(), "opening": names.text()}


@lru_cache(maxsize=16_384)
def _code(text: str) -> str | None:
    return None if is_not_given(text) else eco_code(text) or text


@lru_cache(maxsize=16_384)
def _name(text: str) -> str | None:
    return None if is_not_given(text) or names_no_opening(text) else text


def _opening_in_address(address: str) -> str | None:
    """Chess.com's ends in the name, then perhaps some moves: .../openings/Caro-Kann-Defense-2.d4-d5."""
    name = address.partition("/openings/")[2]
    return _name(re.split(r"\.\.\.|-\d+\.", re.sub(r"^[A-E]\d\d-", "", name))[0].replace("-", " ").strip())


def _with_variations(names: Coded[str | None], variations: Coded[str | None]) -> Coded[str | None]:
    # `Coded.paired` would list every name with every variation.
    count = len(variations.values)
    pairs, codes = np.unique(names.codes.astype(np.int64) * count + variations.codes, return_inverse=True)
    joined = [
        _joined(names.values[pair // count], variations.values[pair % count]) for pair in pairs.tolist()
    ]
    return Coded(codes.astype(np.int32), joined)


@lru_cache(maxsize=16_384)
def _joined(name: str | None, variation: str | None) -> str | None:
    """As Lichess writes it: "Sicilian: Najdorf, English attack". Some programs repeat a part in both tags."""
    if not name or not variation or f" {opening_words(name)}".endswith(f" {opening_words(variation)}"):
        return name
    if variation.startswith((f"{name}:", f"{name},")):
        return variation
    return f"{name}{',' if ':' in name else ':'} {variation}"
