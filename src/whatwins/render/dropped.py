"""One account of the games that a result left out."""

from itertools import pairwise
from typing import NamedTuple

from whatwins.render.outline import by_variant, variant_name
from whatwins.render.view import study_name
from whatwins.result import FunnelStep, Result


class Drop(NamedTuple):
    """`where` names the variant or study that the step belongs to, if not to all."""

    where: str
    step: str
    dropped: int
    left: int


def account(result: Result) -> list[Drop]:
    """The steps that dropped games: those that a variant's studies share, once, and then each study's own."""
    groups = by_variant(result)
    drops = []
    for studies in groups:
        variant = variant_name(studies[0]) if len(groups) > 1 else ""
        shared = _shared_steps([study.funnel for study in studies if study.funnel])
        drops += _drops(variant, shared)
        if studies is groups[0] and shared:
            for study in studies:
                where = ", ".join(
                    filter(None, [variant, study_name(study).lower() if variant else study_name(study)])
                )
                drops += _drops(where, study.funnel[len(shared) - 1 :])
    return drops


def _shared_steps(funnels: list[list[FunnelStep]]) -> list[FunnelStep]:
    shared = []
    for steps in zip(*funnels, strict=False):
        if len(set(steps)) > 1:
            break
        shared.append(steps[0])
    return shared


def _drops(where: str, funnel: list[FunnelStep]) -> list[Drop]:
    return [
        Drop(where, after.step, before.games - after.games, after.games)
        for before, after in pairwise(funnel)
        if after.games < before.games
    ]
