"""What to tell the user about names: who was joined or kept apart, and who may still be split."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

from whatwins.errors import suggestion
from whatwins.games.filters import Alias
from whatwins.games.names.copies import Copies
from whatwins.games.names.people import Person, apart_despite_fide_id, likely_pairs, lower_case, site_and_name
from whatwins.games.names.view import Names, Query, closest_names, names_in
from whatwins.games.store.manifest import Store
from whatwins.text import counted, first_few

_NAMED = 3
_LIKE_A_SLIP = 0.8  # Anne and Ann share 0.86 of their letters

_Meetings = Counter[tuple[int, int]]  # games by the stored ids of White and of Black


class NameWarnings(NamedTuple):
    """`doubts` are those of `all` that a change to the aliases could settle."""

    all: list[str]
    doubts: list[str]


def name_warnings(
    query: Query, names: Names, aliases: Sequence[Alias], copies: Copies, store: Store
) -> NameWarnings:
    """`aliases` are the command's own. Those that a store remembers may be for games yet to come."""
    pairs = likely_pairs(names.people)
    aliased = [person for person in names.joined.values() if person.aliases and len(person.ids) > 1]
    meetings = _meetings(query, [*aliased, *(person for pair in pairs for person in pair)])
    mistakes = [
        *_names_of_nobody(query, names, aliases, store),
        *_names_of_several(names, aliases),
        *_games_against_oneself(aliased, meetings),
    ]
    by_id = [*_joined_by_fide_id(names), *_kept_apart(names)]
    sharing_an_id = list(_sharing_a_fide_id(names))
    strangers = [(one, other) for one, other in pairs if not _games_between(one, other, meetings)]
    still_apart = list(_still_apart(strangers))
    return NameWarnings(
        all=[*mistakes, *by_id, *sharing_an_id, *_about_copies(copies), *still_apart],
        doubts=[*mistakes, *sharing_an_id, *still_apart],
    )


def _about_copies(copies: Copies) -> Iterator[str]:
    if copied := len(copies.keys):
        yield f"Counted once: {counted(copied, 'game')} stored again under a player's other name."
    if copies.doubtful:
        yield (
            f"Counted separately: {counted(copies.doubtful, 'result')} with the same players and outcome as "
            "another, under another of their names. If your sources repeat each other, leave one out."
        )


def _meetings(query: Query, people: Sequence[Person]) -> _Meetings:
    if not people:
        return Counter()
    rows = query(
        """WITH among AS (SELECT unnest(?::UBIGINT[]) AS id)
        SELECT white_id, black_id, count(*) AS games FROM as_stored
        WHERE white_id IN (FROM among) AND black_id IN (FROM among) AND white_id <> black_id GROUP BY ALL""",
        [[id for person in people for id in person.ids]],
    )
    return Counter({(row["white_id"], row["black_id"]): row["games"] for row in rows.to_pylist()})


def _games_between(one: Person, other: Person, meetings: _Meetings) -> int:
    """With either as White."""
    return sum(meetings[pair] for pair in {*product(one.ids, other.ids), *product(other.ids, one.ids)})


def _names_of_nobody(query: Query, names: Names, aliases: Sequence[Alias], store: Store) -> Iterator[str]:
    """Not an error, since one list of aliases should serve for any part of the games."""
    others = {other for _, other in aliases}
    absent = [text for text in names_in(aliases) if not names.called[text]]
    person_of = {text: person for person in names.joined.values() for text in person.aliases}
    # Contests that two tables share are stored in the first one's spelling only.
    share_rows = any(
        one.table.get("has_copies") or one.table.get("borrowed") for one in store.sources if one.table
    )
    # A NAME need be in no game, if it is there to give several others one name.
    excused = [
        text
        for text in absent
        if text in person_of and (share_rows or (text not in others and len(person_of[text].ids) > 1))
    ]
    mistakes = [text for text in absent if text not in excused]
    for text in mistakes[:_NAMED] + excused[:_NAMED]:
        name = site_and_name(text)[1]
        closest = closest_names(query, "all_stored", name, person_of[text].ids if text in person_of else ())
        if text in mistakes or get_close_matches(name.lower(), map(str.lower, closest), cutoff=_LIKE_A_SLIP):
            yield f"--alias names {text!r}, and nobody here is named so.{suggestion(name, closest)}"
    if more := mistakes[_NAMED:]:
        yield f"--alias has {counted(len(more), 'more name')} of nobody here."


def _names_of_several(names: Names, aliases: Sequence[Alias]) -> Iterator[str]:
    meant = {name for name, other in aliases if name.lower() == other.lower()}  # NAME=NAME asks for this
    for text in names_in(aliases):
        people = names.called[text]
        if len(people) > 1 and text.lower() not in map(str.lower, meant):
            each = [
                one.name if one.site == "other" and one.fide_ids else f"{one.site}:{one.name}"
                for one in people
            ]
            yield (
                f"--alias takes {text!r} for all who are named so: {first_few(each, '; ')}. "
                "If they are not one person, name only one of these."
            )


def _games_against_oneself(aliased: Sequence[Person], meetings: _Meetings) -> Iterator[str]:
    games = {person.name: count for person in aliased if (count := _games_between(person, person, meetings))}
    if games:
        listed = [f"{name} in {counted(count, 'game')}" for name, count in games.items()]
        yield (
            f"Names that --alias joins have played each other: {first_few(listed, '; ')}. "
            "Studies leave out such games. Check that they are one person."
        )


def _joined_by_fide_id(names: Names) -> Iterator[str]:
    listed = []
    for person in sorted(names.joined.values(), key=lambda person: -person.games):
        spellings = {one.lower_name: one.name for one in person.spellings}
        if len(spellings) > 1 and not person.aliases:
            spellings.pop(lower_case(person.name), None)
            listed.append(f"{person.name!r} is also {' and '.join(map(repr, spellings.values()))}")
    if listed:
        yield f"Joined by FIDE id: {first_few(listed, '; ')}."


def _sharing_a_fide_id(names: Names) -> Iterator[str]:
    listed = [
        f"{first_few([repr(person.name) for person in people])} (FIDE {id})"
        for id, people in apart_despite_fide_id(names.people).items()
    ]
    if listed:
        yield (
            f"Unlike names share a FIDE id, and count apart: {first_few(listed, '; ')}. "
            "The id may be mistyped. If they are one person, join them with --alias NAME=OTHER."
        )


def _kept_apart(names: Names) -> Iterator[str]:
    bearers = defaultdict(list)
    for person in names.joined.values():
        for id, name in {one.id: one.name for one in person.spellings if one.id in names.namesakes}.items():
            bearers[id].append((name, repr(person.name)))
    listed = [
        f"{some[0][0]!r} stands for {' and '.join(person for _, person in some)}"
        for some in bearers.values()
        if len(some) > 1  # An alias may have joined them.
    ]
    if listed:
        yield f"Kept apart by FIDE id: {first_few(listed, '; ')}."


def _still_apart(pairs: Sequence[tuple[Person, Person]]) -> Iterator[str]:
    flags = " ".join(f"--alias {shlex.quote(f'{one.name}={other.name}')}" for one, other in pairs[:_NAMED])
    if len(pairs) == 1:
        yield f"Two names that count apart may be one person's. If so, add {flags}"
    elif pairs:
        which = "them" if len(pairs) <= _NAMED else f"the {_NAMED} with most games"
        yield (
            f"{len(pairs):,} pairs of names count apart, but may each be one person's. "
            f"To join {which}, add {flags}"
        )
