"""The methods of `cohort`."""

from collections.abc import Iterator

from whatwins.render.methods.references import GEE
from whatwins.result import Result


def sentences(result: Result) -> Iterator[str]:
    yield f"We sampled recently active players ({GEE}), each with the same chance."
    yield result.findings[0]
