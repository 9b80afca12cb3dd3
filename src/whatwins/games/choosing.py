"""Which players and variant the filters mean."""

from collections.abc import Sequence

from whatwins.errors import NoAnswerError, suggestion
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.names.view import closest_names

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
    ids = set(found["id"])
    for name in names:
        by_another_name = database.names.ids_called(name)
        ids.update(by_another_name)
        if name not in found["wanted"] and not by_another_name:
            closest = closest_names(database.query, "games", name)
            raise NoAnswerError(f"Nobody here is named {name!r}.{suggestion(name, closest)}")
    return tuple(sorted(ids))


def games_by_variant(database: Database) -> dict[str, int]:
    """Commonest first."""
    games: dict[str, int] = {}
    for part in database.store.parts:
        games[part.variant] = games.get(part.variant, 0) + part.games
    return dict(sorted(games.items(), key=lambda item: (-item[1], item[0])))


def chosen_variant(database: Database, filters: Filters, plays: str | None) -> str:
    there = games_by_variant(database)
    if not there:
        raise NoAnswerError(" ".join(["The sources hold no games.", *database.store.warnings]))
    if filters.variant and filters.variant not in there:
        listed = ", ".join(f"{variant} ({games:,})" for variant, games in there.items())
        raise NoAnswerError(f"There are no {filters.variant} games here, only: {listed}.")
    if filters.variant is None and plays and len(there) > 1:
        sql = f"SELECT variant FROM games WHERE {plays} GROUP BY variant ORDER BY count(*) DESC, variant"
        return database.query(sql)["variant"][0].as_py()
    return filters.variant or next(iter(there))
