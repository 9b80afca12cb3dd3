"""Which openings a name or a code means."""

import re
from collections.abc import Sequence

from whatwins.errors import DataError, suggestion
from whatwins.games.conditions import Condition
from whatwins.games.database import Database
from whatwins.games.filters import opening_words


def opening_condition(database: Database, wanted: Sequence[str]) -> Condition:
    """Names that start with what is wanted or, where none does, that hold it."""
    rows = database.query("SELECT DISTINCT opening, eco FROM games").to_pydict()
    names = {name: f" {opening_words(name)} " for name in set(rows["opening"]) if name}
    chosen, tests = [], []
    for text in wanted:
        words = opening_words(text)
        if codes := re.fullmatch(r"([a-e]\d\d)(?: ([a-e]\d\d))?", words):
            tests.append(f"lower(eco) BETWEEN '{codes[1]}' AND '{codes[2] or codes[1]}'")
            continue
        holding = [name for name in names if f" {words} " in names[name]]
        if not names:
            codes_help = ", only ECO codes: give one such as B01, or B20-B99" if any(rows["eco"]) else ""
            raise DataError(f"These games have no names of openings{codes_help}.")
        if not holding:
            families = {re.split("[:,]", name)[0] for name in names}
            families |= {family.split()[0] for family in families if family.split()}
            raise DataError(f"No opening here is named {text!r}.{suggestion(text, sorted(families))}")
        chosen += [name for name in holding if names[name].startswith(f" {words} ")] or holding
    if chosen:
        # Names are text from files, so they reach the SQL only in hexadecimal.
        listed = ", ".join(f"decode(unhex('{name.encode().hex()}'))" for name in sorted(chosen))
        tests.append(f"list_contains([{listed}], opening)")
    return Condition(f"opening {' or '.join(wanted)}", " OR ".join(tests))
