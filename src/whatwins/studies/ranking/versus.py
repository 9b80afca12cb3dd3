"""The matches that --versus asks about."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.result import Found
from whatwins.studies.ranking import tables, words
from whatwins.studies.ranking.field import Field


def asked_for(field: Field, texts: Sequence[str]) -> Found:
    if not texts:
        return Found()
    first, second = np.array(_pairs(field, texts)).T
    sides, score = field.meetings.sides, field.meetings.score
    met = [np.isin(sides, pair).all(axis=1) for pair in zip(first, second, strict=True)]
    records = [
        tables.records(sides[rows], score[rows], len(field.names)).loc[one]
        for one, rows in zip(first, met, strict=True)
    ]
    table = tables.chances(field, first, second).join(pd.DataFrame(records).reset_index(drop=True))
    answers = [
        words.on_match(field, row, pair)
        for row, *pair in zip(table.to_dict("records"), first, second, strict=True)
    ]
    warnings = [answer.warning for answer in answers if answer.warning]
    return Found({"versus": table}, [answer.detail for answer in answers], warnings, answers)


def _pairs(field: Field, texts: Sequence[str]) -> list[tuple[int, int]]:
    known = {name.lower() for name in field.names}
    # In Python, versus=("Ada", "Bo") is one pair.
    is_one_pair = len(texts) == 2 and all("," not in text or text.strip().lower() in known for text in texts)
    pairs = []
    for names in [texts] if is_one_pair else [_split(text, known) for text in texts]:
        first, second = (_contestant(field, name.strip()) for name in names)
        if first == second:
            raise UsageError(f"--versus names {field.names[first]} twice.")
        pairs.append((first, second))
    return pairs


def _split(text: str, known: set[str]) -> tuple[str, str]:
    """At the comma that leaves two known names, as in "Carlsen, Magnus,So, Wesley"."""
    ways = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ","]
    ways = [way for way in ways if all(name.strip() for name in way)]
    if not ways:
        raise UsageError(f"--versus takes two names with a comma between, such as Ada,Bo; not {text!r}.")
    found = [sum(name.strip().lower() in known for name in way) for way in ways]
    best = [way for way, names in zip(ways, found, strict=True) if names == max(found)]
    if max(found) == 2 and len(best) > 1:
        readings = " or ".join(f"{first.strip()!r} and {second.strip()!r}" for first, second in best)
        raise UsageError(
            f"--versus {text!r} could mean {readings}. --alias gives one a name without a comma."
        )
    return best[len(best) // 2]


def _contestant(field: Field, name: str) -> int:
    contestant, *others = field.named(name)
    if others:
        raise NoAnswerError(f"{name} is a player on several sites. Choose one with --site.")
    return contestant
