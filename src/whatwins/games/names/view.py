"""The layer of the view of games that gives each person one name and one id.

The queries here read the view `as_stored`: the games from outside the sites, and `games_of_accounts`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from whatwins.games.filters import Alias
from whatwins.games.names.people import (
    MOST_NAMES_COMPARED,
    Person,
    Spelling,
    by_alias,
    by_fide_id,
    lower_case,
    people_called,
    site_and_name,
)

Query = Callable[..., pa.Table]  # takes SQL and its parameters


def player_id(site: str, name: str) -> str:
    """SQL for the number that stands for a player: a site and a name, without regard to case."""
    return f"CASE WHEN {name} IS NOT NULL THEN hash({site}, lower({name})) END"


def player_ids(query: Query, players: Sequence[tuple[str, str]]) -> list[int]:
    """Of each site and name."""
    sites_and_names = [[site for site, _ in players], [name for _, name in players]]
    sql = "SELECT unnest(?::VARCHAR[]) AS site, unnest(?::VARCHAR[]) AS name"
    return query(f"SELECT {player_id('site', 'name')} FROM ({sql})", sites_and_names)[0].to_pylist()


def rating_pool(account: str) -> str:
    """SQL for one series of a person's ratings: `pool`, or as in 'lichess/blitz (lichess:NAME)'.

    `account` is SQL for their `white_account` or `black_account`, which is null unless an alias names it.
    """
    return f"coalesce(pool || ' (' || if(site = 'other', '', site || ':') || {account} || ')', pool)"


def _fide_id(side: str) -> str:
    """SQL for the id in a tag such as WhiteFideId, or a column such as fide_id_white. 0 if there is none."""
    tag = rf'(?i)\[ *(?:{side}[ _]?fide[ _]?id|fide[ _]?id[ _]?{side}) *" *(\d+) *"'
    number = f"TRY_CAST(regexp_extract(decode(other_tags), '{tag}', 1) AS BIGINT)"
    return f"if(site = 'other' AND other_tags IS NOT NULL, coalesce({number}, 0), 0)"


_FIDE_IDS = f"{_fide_id('white')} AS white_fide_id, {_fide_id('black')} AS black_fide_id"

_OF_ACCOUNTS = """
    SELECT site, variant, white, black, white_id, black_id FROM all_stored
    WHERE site <> 'other' AND (lower(white) IN (SELECT unnest($1)) OR lower(black) IN (SELECT unnest($1)))"""
WITH_ACCOUNTS = "SELECT * FROM below UNION ALL BY NAME FROM games_of_accounts"

# So that the answer stays small, it has only the names in an alias, those that are joined or parted unasked,
# and the commonest from outside the sites. The columns are those of a Spelling.
_SPELLINGS = f"""
    WITH wanted AS (SELECT unnest(?::VARCHAR[]) AS name),
    sides AS (
        SELECT site, unnest([white, black]) AS name, unnest([white_fide_id, black_fide_id]) AS fide_id,
            variant = 'contest' AS is_contestant,
            white_fide_id > 0 AND white_fide_id = black_fide_id AND lower(white) <> lower(black) AS shares_id
        FROM (SELECT site, variant, white, black, {_FIDE_IDS} FROM as_stored)),
    spellings AS (
        SELECT site, {player_id("site", "min(name)")} AS id, min(name),
            lower(nfc_normalize(min(name))) AS lower_name, fide_id,
            count(*) AS games, bool_or(is_contestant), bool_or(shares_id) IS TRUE
        FROM sides WHERE name IS NOT NULL AND (site = 'other' OR lower(name) IN (FROM wanted))
        GROUP BY site, lower(name), fide_id)
    FROM spellings WHERE lower_name IN (FROM wanted) OR id IN (
        (SELECT id FROM spellings GROUP BY id ORDER BY sum(games) DESC, id LIMIT {MOST_NAMES_COMPARED})
        UNION ALL
        SELECT id FROM spellings QUALIFY count(*) OVER (PARTITION BY lower_name) > 1
            OR (fide_id > 0 AND count(*) OVER (PARTITION BY fide_id) > 1))
    ORDER BY games DESC, lower_name, site, fide_id, id"""

_OF_NAMESAKES = f"""
    WITH namesakes AS (SELECT unnest(?::UBIGINT[]) AS id)
    SELECT key, if(white_id IN (FROM namesakes), {_fide_id("white")}, 0) AS white_fide_id,
        if(black_id IN (FROM namesakes), {_fide_id("black")}, 0) AS black_fide_id
    FROM as_stored WHERE white_id IN (FROM namesakes) OR black_id IN (FROM namesakes)"""

_PEOPLE = pa.schema(
    {
        "stored_id": pa.uint64(),
        "fide_id": pa.int64(),  # 0 unless several people bear the name
        "id": pa.uint64(),
        "name": pa.string(),
        "account": pa.string(),
    }
)
JOINED = """
    SELECT below.* REPLACE (
            coalesce(as_white.name, below.white) AS white, coalesce(as_black.name, below.black) AS black,
            coalesce(as_white.id, below.white_id) AS white_id,
            coalesce(as_black.id, below.black_id) AS black_id,
            as_white.account AS white_account, as_black.account AS black_account),
        [below.white_id, below.black_id] AS stored_ids,
        below.white AS stored_white, below.black AS stored_black
    FROM below
    LEFT JOIN games_of_namesakes AS namesake ON namesake.key = below.key
    LEFT JOIN joined_people AS as_white
        ON as_white.stored_id = below.white_id AND as_white.fide_id = coalesce(namesake.white_fide_id, 0)
    LEFT JOIN joined_people AS as_black
        ON as_black.stored_id = below.black_id AND as_black.fide_id = coalesce(namesake.black_fide_id, 0)"""


@dataclass(frozen=True)
class Names:
    """Who is who. `people` need not be everyone, but has all who matter.

    `joined` are those whom the view shows otherwise than the store does, by their ids in the view.
    `namesakes` are the stored ids of names that several people bear. `called` has, for each name in an
    alias, whom it found. `lookups` are those of the layer `JOINED`.
    """

    people: Sequence[Person] = ()
    joined: Mapping[int, Person] = field(default_factory=dict)
    namesakes: frozenset[int] = frozenset()
    called: Mapping[str, list[Person]] = field(default_factory=dict)
    lookups: Mapping[str, pa.Table] = field(default_factory=dict)

    @property
    def has_accounts(self) -> bool:
        return any(person.account(one) for person in self.joined.values() for one in person.spellings)

    def spellings_of(self, id: int) -> set[str]:
        """All that a joined person may be called, with and without a site, in small letters."""
        if not (person := self.joined.get(id)):
            return set()
        names = [name for one in person.spellings for name in (one.name, f"{one.site}:{one.name}")]
        names += [name for alias in person.aliases for name in (alias, site_and_name(alias)[1])]
        return {name.lower() for name in names}

    def ids_called(self, name: str) -> list[int]:
        """Of the joined people who have this among their names."""
        return [id for id in self.joined if name.lower() in self.spellings_of(id)]

    def in_the_view(self, stored_ids: Iterable[int]) -> list[int]:
        """The ids that the view gives to those who have these in the store."""
        ids_of = {id: [id] for id in self.namesakes}
        for id, person in self.joined.items():
            for stored_id in person.ids:
                ids_of.setdefault(stored_id, []).append(id)
        return list(dict.fromkeys(id for one in stored_ids for id in ids_of.get(one, [one])))


def names_in(aliases: Sequence[Alias]) -> list[str]:
    """Each once, as it was typed."""
    return list(dict.fromkeys(text for alias in aliases for text in alias))


def games_of_accounts(query: Query, aliases: Sequence[Alias]) -> pa.Table:
    """Who met whom in the sites' games of these names: the one pass over `all_stored` that they cost."""
    return query(_OF_ACCOUNTS, [_bare_names(aliases)])


def _bare_names(aliases: Sequence[Alias]) -> list[str]:
    return list({lower_case(site_and_name(text)[1]) for text in names_in(aliases)})


def read_names(query: Query, aliases: Sequence[Alias]) -> Names:
    rows = query(_SPELLINGS, [_bare_names(aliases)])
    people, namesakes = by_fide_id(list(map(Spelling, *rows.to_pydict().values())))
    called = people_called(people, names_in(aliases)) if aliases else {}
    people = [person for person in by_alias(people, aliases, called) if person.spellings]
    changed = [
        person
        for person in people
        if person.aliases or len(person.ids) > 1 or (person.fide_ids and person.ids & namesakes)
    ]
    if not changed:
        return Names(people, called=called)
    joined = dict(zip(player_ids(query, [(one.site, one.name) for one in changed]), changed, strict=True))
    shown_as = {
        (one.id, one.fide_id if one.id in namesakes else 0): (id, person.name, person.account(one))
        for id, person in joined.items()
        for one in person.spellings
    }
    columns = zip(*((*stored, *shown) for stored, shown in shown_as.items()), strict=True)
    lookups = {
        "joined_people": pa.table(list(map(list, columns)), _PEOPLE),
        "games_of_namesakes": query(_OF_NAMESAKES + ("" if namesakes else " LIMIT 0"), [list(namesakes)]),
    }
    return Names(people, joined, frozenset(namesakes), called, lookups)


def closest_names(query: Query, view: str, name: str, unknown_to: Iterable[int] = ()) -> list[str]:
    """For a suggestion, where nobody has this one. Without the players `unknown_to`, and their opponents."""
    return query(
        f"""SELECT name FROM (
            SELECT unnest([white, black]) AS name, list_has_any([white_id, black_id], ?::UBIGINT[]) AS has_met
            FROM {view})
        WHERE name IS NOT NULL GROUP BY name HAVING NOT bool_or(has_met)
        ORDER BY jaro_winkler_similarity(lower(name), lower(?)) DESC, name LIMIT 20""",
        [list(unknown_to), name],
    )["name"].to_pylist()
