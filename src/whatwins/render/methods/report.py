"""The methods of `report`. Each of its sections has its own."""

from collections.abc import Iterator

from whatwins.render.outline import by_variant, variant_name
from whatwins.render.view import noun
from whatwins.result import Result
from whatwins.text import counted, listed


def sentences(result: Result) -> Iterator[str]:
    yield f"We selected {result.games:,} of the {counted(result.funnel[0].games, noun(result))} read."
    for studies in by_variant(result):
        kind = f"{variant_name(studies[0])} {noun(studies[0])}s".strip()
        yield f"On the {kind} we ran {listed([study.study for study in studies])}."
