"""Which openings a name or a code means."""

import re
from collections.abc import Sequence

from whatwins.errors import DataError, suggestion
from whatwins.games.conditions import Condition
from whatwins.games.database import Database
from whatwins.games.opening_names import eco_code, opening_levels, opening_words, with_usual_family


def opening_condition(database: Database, wanted: Sequence[str]) -> Condition:
    """Names that start with what is wanted or, where none does, that hold it."""
    rows = database.query("SELECT DISTINCT opening, eco FROM games").to_pydict()
    levels = opening_levels(dict.fromkeys(filter(None, rows["opening"]), 1))
    wordings = {name: _wordings(name, own) for name, own in levels.items() if own}
    tests, steps = [], []
    for text in wanted:
        codes = [eco_code(part) or "" for part in re.split("[\\s\u2010-\u2015-]+|\\.\\.", text, maxsplit=1)]
        if all(codes):
            kept = [eco for eco in rows["eco"] if eco and codes[0] <= (eco_code(eco) or "") <= codes[-1]]
            tests.append(_is_one_of("eco", kept))
            steps.append("-".join(codes))
            continue
        if not wordings:
            codes_help = ", only ECO codes: give one such as B01, or B20-B99" if any(rows["eco"]) else ""
            raise DataError(f"These games have no names of openings{codes_help}.")
        chosen = _matching(text, wordings)
        if not chosen:
            families = {levels[name][0] for name in wordings}
            families |= {family.split()[0] for family in families}
            raise DataError(f"No opening here is named {text!r}.{suggestion(text, sorted(families))}")
        tests.append(_is_one_of("opening", chosen))
        steps.append(text)
    return Condition(f"opening {' or '.join(steps)}", " OR ".join(tests))


def _wordings(name: str, levels: tuple[str, ...]) -> list[str]:
    """As written, in full, and as players say it: "Sicilian Najdorf"."""
    family, rest = opening_words(levels[0]), opening_words(levels[-1].removeprefix(levels[0]))
    short_family = re.sub(" (defense|opening|game)$", "", family)
    return [opening_words(name), f"{family} {rest}", f"{short_family} {rest}"]


def _matching(text: str, wordings: dict[str, list[str]]) -> list[str]:
    words = opening_words(with_usual_family(text)).removesuffix(" variation")
    # Not as written, or Chess.com's "Alapin Sicilian" would hide Lichess's "Sicilian Defense: Alapin".
    starting = [
        name for name, own in wordings.items() if any(f"{one} ".startswith(f"{words} ") for one in own[1:])
    ]
    return starting or [
        name for name, own in wordings.items() if any(f" {words} " in f" {one} " for one in own)
    ]


def _is_one_of(column: str, texts: list[str]) -> str:
    # They are text from files, so they reach the SQL only in hexadecimal.
    listed = ", ".join(f"decode(unhex('{text.encode().hex()}'))" for text in sorted(set(texts)))
    return f"list_contains([{listed}], {column})"
