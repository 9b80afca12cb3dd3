"""Which players, variant and openings the filters mean."""

import re
from collections.abc import Sequence

from whatwins.errors import DataError, suggestion
from whatwins.games.conditions import Condition
from whatwins.games.database import Database
from whatwins.games.filters import Filters, opening_words

APPEARANCES = """(
    SELECT site, unnest([white_id, black_id]) AS id, unnest([white, black]) AS name FROM {view})"""


def named_players(database: Database, names: Sequence[str]) -> tuple[int, ...]:
    if not names:
        return ()
    appearances = APPEARANCES.format(view="games")
    found = database.query(
        f"""SELECT DISTINCT id, wanted FROM {appearances}
        JOIN (SELECT unnest(?::VARCHAR[]) AS wanted) ON lower(name) = lower(wanted)""",
        [list(names)],
    ).to_pydict()
    for name in names:
        if name not in found["wanted"]:
            closest = database.query(
                f"""SELECT name FROM {appearances} WHERE name IS NOT NULL GROUP BY name
                ORDER BY jaro_winkler_similarity(lower(name), lower(?)) DESC, name LIMIT 20""",
                [name],
            )["name"].to_pylist()
            raise DataError(f"Nobody here is named {name!r}.{suggestion(name, closest)}")
    return tuple(sorted(set(found["id"])))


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


def games_by_variant(database: Database) -> dict[str, int]:
    """Commonest first."""
    games: dict[str, int] = {}
    for part in database.store.parts:
        games[part.variant] = games.get(part.variant, 0) + part.games
    return dict(sorted(games.items(), key=lambda item: (-item[1], item[0])))


def chosen_variant(database: Database, filters: Filters, plays: str | None) -> str:
    there = games_by_variant(database)
    if not there:
        raise DataError(" ".join(["The sources hold no games.", *database.store.warnings]))
    if filters.variant and filters.variant not in there:
        listed = ", ".join(f"{variant} ({games:,})" for variant, games in there.items())
        raise DataError(f"There are no {filters.variant} games here, only: {listed}.")
    if filters.variant is None and plays and len(there) > 1:
        sql = f"SELECT variant FROM games WHERE {plays} GROUP BY variant ORDER BY count(*) DESC, variant"
        return database.query(sql)["variant"][0].as_py()
    return filters.variant or next(iter(there))
