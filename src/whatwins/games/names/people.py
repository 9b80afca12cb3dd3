"""Which of the names in the games are one person, by FIDE id and then by `--alias`, and which may be."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations, permutations, product
from typing import NamedTuple

import pyarrow.compute as pc

from whatwins.games.filters import Alias
from whatwins.games.schema import SITES

MOST_NAMES_COMPARED = 20_000

_ACCENT = re.compile("[\u0300-\u036f]")
_BETWEEN_WORDS = re.compile(r"[\s.,_-]+")
_APOSTROPHES = dict.fromkeys("'`\u2019")
# Unicode does not split these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"} | _APOSTROPHES)
_LIKE_ENOUGH = 0.6  # Yusupov and Jussupow share 0.67 of their letters
_MOST_WORDS = 6
# Among more names than this with one surname and initial, a likeness says nothing.
_MOST_RIVALS = 20


class Spelling(NamedTuple):
    """A name on one site, in any letter case, and the FIDE id that it has in these `games`, or 0.

    `id` stands for the site and the name. `lower_name` is its `lower_case`, which two ids may share.
    `shares_id_with_opponent` marks an id that is no one person's.
    """

    site: str
    id: int
    name: str
    lower_name: str
    fide_id: int
    games: int
    is_contestant: bool
    shares_id_with_opponent: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.site, self.lower_name


@dataclass(eq=False)
class Person:
    """`site` and `name` make their id. `aliases` are the names that `--alias` gave them, found or not."""

    site: str
    name: str
    spellings: list[Spelling] = field(default_factory=list)
    fide_ids: set[int] = field(default_factory=set)
    aliases: list[str] = field(default_factory=list)

    @property
    def ids(self) -> set[int]:
        return {spelling.id for spelling in self.spellings}

    @property
    def games(self) -> int:
        return sum(spelling.games for spelling in self.spellings)

    def account(self, spelling: Spelling) -> str | None:
        """The name, if it is an account with ratings of its own. Spellings of a real name share theirs."""
        if spelling.site != "other":
            return spelling.name
        if not self.aliases or spelling.is_contestant or spelling.fide_id or _is_real_name(spelling.name):
            return None
        # One word is a username, as on FICS, unless it is part of the person's real name.
        real = [_words(one.name) for one in self.spellings if _is_real_name(one.name)]
        is_part = any("".join(_words(spelling.name)) in (*name, "".join(name)) for name in real)
        return None if is_part else spelling.name


def lower_case(name: str) -> str:
    """With accents encoded one way, and as DuckDB makes it. Python's own differs in a few letters."""
    return str(pc.utf8_lower(unicodedata.normalize("NFC", name)).as_py())


def site_and_name(text: str) -> tuple[str | None, str]:
    """Of a name that may start with its site, as in `lichess:NAME`."""
    site, _, name = text.partition(":")
    return (site.lower(), name) if name and site.lower() in SITES else (None, text)


def with_site_where_shared(names: Sequence[str], sites: Sequence[str]) -> list[str]:
    """'Ada (lichess)' and 'ada (chesscom)', so that namesakes can be told apart."""
    namesakes = Counter(name.lower() for name in names)
    return [
        f"{name} ({site})" if namesakes[name.lower()] > 1 else name
        for name, site in zip(names, sites, strict=True)
    ]


def by_fide_id(spellings: Sequence[Spelling]) -> tuple[list[Person], set[int]]:
    """Everyone, and the ids of the names that several of them bear.

    Where a name has one FIDE id, that holds for all its games. Where it has several, each game's own decides.
    """
    fide_ids = _trusted_fide_ids(spellings)
    people: dict[object, Person] = {}
    for spelling in spellings:
        own = fide_ids.get(spelling.key, set())
        if len(own) > 1:
            own = own & {spelling.fide_id}
        key = min(own) if own else spelling.key
        if key not in people:
            people[key] = Person(spelling.site, spelling.name, fide_ids=set(own))
        people[key].spellings.append(spelling)
    namesakes = {one.id for one in spellings if len(fide_ids.get(one.key, ())) > 1}
    for person in people.values():
        fullest = person.spellings[0]
        if len(person.spellings) > 1:
            fullest = max(person.spellings, key=lambda spelling: _fullness(spelling.name))
            person.name = unicodedata.normalize("NFC", fullest.name)
        if person.fide_ids and fullest.id in namesakes:
            person.name += f" (FIDE {min(person.fide_ids)})"
    return list(people.values()), namesakes


def _trusted_fide_ids(spellings: Sequence[Spelling]) -> dict[tuple[str, str], set[int]]:
    """Those of each name. An id belongs to its commonest bearer, and to the names that are like theirs."""
    trusted: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for fide_id, (commonest, *others) in _bearers(spellings).items():
        alike = [one for one in others if _could_be_one_name(commonest.name, one.name)]
        # One stranger is a slip of the pen. Several show that the number stands for "unknown".
        if len(others) - len(alike) < 2:
            for spelling in (commonest, *alike):
                trusted[spelling.key].add(fide_id)
    return trusted


def _bearers(spellings: Iterable[Spelling]) -> dict[int, list[Spelling]]:
    """Of each FIDE id that never plays itself, commonest first."""
    bearers = defaultdict(list)
    for spelling in sorted(spellings, key=lambda spelling: -spelling.games):
        if spelling.fide_id:
            bearers[spelling.fide_id].append(spelling)
    return {id: some for id, some in bearers.items() if not any(one.shares_id_with_opponent for one in some)}


def apart_despite_fide_id(people: Sequence[Person]) -> dict[int, list[Person]]:
    """The FIDE ids that several people bear, since their names are too unlike."""
    person_of = {spelling: person for person in people for spelling in person.spellings}
    bearers = {id: dict.fromkeys(person_of[one] for one in some) for id, some in _bearers(person_of).items()}
    return {id: list(some) for id, some in bearers.items() if len(some) > 1}


def people_called(people: Sequence[Person], texts: Iterable[str]) -> dict[str, list[Person]]:
    """For each text, those whom results would call so, or else those who have it as a spelling."""
    by_name, by_spelling = defaultdict(list), defaultdict(list)
    for person in people:
        by_name[person.name.lower()].append(person)
        for name in {spelling.lower_name for spelling in person.spellings}:
            by_spelling[name].append(person)
    found = {}
    for text in texts:
        site, name = site_and_name(text)
        # Among namesakes, the bare name is that of the games without an id.
        called = by_name[name.lower()] or by_spelling[lower_case(name)]
        found[text] = [person for person in called if site in (None, person.site)]
    return found


def by_alias(
    people: Sequence[Person], aliases: Sequence[Alias], called: dict[str, list[Person]]
) -> list[Person]:
    """Everyone, with those whom a chain of aliases links as one. They go by the NAME at its head.

    Where there are two heads, or a circle, the later alias decides.
    """
    absent: dict[str, Person] = {}

    def meant_by(text: str) -> list[Person]:
        site, name = site_and_name(text)
        return called[text] or [absent.setdefault(text.lower(), Person(site or "other", name))]

    groups: dict[Person, list[Person]] = {}
    heads: dict[Person, str] = {}  # the NAME of each one's group
    for name, other in aliases:
        first = meant_by(name)[0]
        head = heads.get(first, name)
        if meant_by(head)[0] in meant_by(other):
            head = name
        linked = [member for one in meant_by(name) + meant_by(other) for member in groups.get(one, [one])]
        members = list(dict.fromkeys(linked))
        groups |= dict.fromkeys(members, members)
        heads |= dict.fromkeys(members, head)

    joined: dict[str, Person] = {}
    for member, head in heads.items():
        if head not in joined:
            first, name = meant_by(head)[0], site_and_name(head)[1]
            # The games' own letter case, not that which was typed.
            joined[head] = Person(first.site, first.name if first.name.lower() == name.lower() else name)
        joined[head].spellings += member.spellings
        joined[head].fide_ids |= member.fide_ids
    for text in called:
        joined[heads[meant_by(text)[0]]].aliases.append(text)
    return [person for person in people if person not in heads] + list(joined.values())


def linked_names(aliases: Sequence[Alias]) -> dict[str, str]:
    """For each name outside the sites that aliases link to others, one name for them all. In `lower_case`."""
    groups: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for alias in aliases:
        pair = [(site or "other", lower_case(name)) for site, name in map(site_and_name, alias)]
        members = {member for one in pair for member in groups.get(one, [one])}
        groups |= dict.fromkeys(members, members)
    return {name: ":".join(min(members)) for (site, name), members in groups.items() if site == "other"}


def likely_pairs(people: Sequence[Person]) -> list[tuple[Person, Person]]:
    """Those who may be one, by their real names. The busiest first."""
    spellings = {spelling: person for person in people for spelling in person.spellings}
    offline = sorted((one for one in spellings if one.site == "other"), key=lambda one: -one.games)
    by_name = {one.name: one for one in reversed(offline[:MOST_NAMES_COMPARED])}
    real = {name for name, one in by_name.items() if one.is_contestant or _is_real_name(name)}
    alike = _alike_pairs(by_name) if real else set()
    found = [
        (spellings[by_name[fuller]], spellings[by_name[shorter]])
        for fuller, shorter in _unambiguous(alike)
        if {fuller, shorter} & real and by_name[fuller].is_contestant == by_name[shorter].is_contestant
    ]
    pairs = {
        frozenset((one, other)): (one, other)
        for one, other in sorted(found, key=lambda pair: (pair[0].name, pair[1].name))
        if one is not other and not (one.fide_ids and other.fide_ids) and not one.ids & other.ids
    }
    return sorted(pairs.values(), key=lambda pair: -min(person.games for person in pair))


def _unambiguous(alike: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """Without the short names that fit several people, as "Quill,T" fits both Tamsin and Tom."""
    fits = defaultdict(list)
    for fuller, shorter in alike:
        fits[shorter].append(fuller)
    pairs = []
    for shorter, names in fits.items():
        fullest = max(names, key=lambda name: (_fullness(name), name))
        if all(name == fullest or (fullest, name) in alike for name in names):
            pairs.append((fullest, shorter))
    return pairs


def _is_real_name(name: str) -> bool:
    """As against a username, which has no space, comma or accent."""
    return " " in name or "," in name or not name.isascii()


def _words(name: str) -> tuple[str, ...]:
    """In small letters, without accents."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", name.casefold())).translate(_PLAIN_LETTERS)
    return tuple(filter(None, _BETWEEN_WORDS.split(plain)))


def _fullness(name: str) -> tuple[int, ...]:
    """Greater for the spelling that says more: in letters, then in accents, then in punctuation."""
    return len("".join(_words(name))), not name.isascii(), "," in name, not name.isupper(), ", " in name


def _could_be_one_name(name: str, other: str) -> bool:
    """For names that share an id: each word of the shorter is like another word of the longer.

    Initials alone will not do. Names in different alphabets pass, for want of a test.
    """
    shorter, longer = sorted((_words(one)[:_MOST_WORDS] for one in (name, other)), key=len)
    if any(map(str.isascii, shorter)) != any(map(str.isascii, longer)) or "".join(shorter) == "".join(longer):
        return True
    pairings = (list(zip(shorter, words, strict=True)) for words in permutations(longer, len(shorter)))
    return any(
        all(_are_alike(*pair) for pair in pairs) and any(min(map(len, pair)) > 1 for pair in pairs)
        for pairs in pairings
    )


def _are_alike(word: str, other: str) -> bool:
    is_shortened = word.startswith(other) or other.startswith(word)
    return is_shortened or SequenceMatcher(None, word, other).ratio() >= _LIKE_ENOUGH


class _Reading(NamedTuple):
    """One way to part a name. With a comma there is only one."""

    name: str
    surname: str
    given: tuple[str, ...]


def _alike_pairs(names: Iterable[str]) -> set[tuple[str, str]]:
    """The names that differ only in accents, spacing, order or initials. The fuller comes first."""
    by_letters: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    by_surname: defaultdict[tuple[str, str], list[_Reading]] = defaultdict(list)
    for name in names:
        letters = "".join(_words(name))
        if any(map(str.isalpha, letters)):
            numbers = re.findall(r"\d+", name)  # 3.1 is not 31
            by_letters[letters, *numbers].append(name)
            for reading in [] if numbers else _readings(name):
                by_surname[reading.surname, reading.given[0][0]].append(reading)
    pairs = [
        pair for same in by_letters.values() if len(same) <= _MOST_RIVALS for pair in combinations(same, 2)
    ]
    for rivals in by_surname.values():
        if 1 < len(rivals) <= _MOST_RIVALS:
            pairs += [(one.name, two.name) for one, two in product(rivals, rivals) if _shortens(one, two)]
    ordered = (sorted(pair, key=lambda name: (_fullness(name), name)) for pair in pairs)
    return {(fuller, shorter) for shorter, fuller in ordered if fuller != shorter}


def _readings(name: str) -> Iterator[_Reading]:
    if "," in name:
        surname, given = map(_words, name.split(",", 1))
        partings = [(surname, given)]
    else:
        every = _words(name)
        partings = [(every[:cut], every[cut:]) for cut in range(1, len(every)) if len(every) <= _MOST_WORDS]
        partings += [(given, surname) for surname, given in partings]
    for surname, given in partings:
        if given and len("".join(surname)) > 1:
            yield _Reading(name, "".join(surname), given)


def _shortens(short: _Reading, full: _Reading) -> bool:
    """Whether the given names of one are those of the other, or their initials."""
    if "".join(short.given) == "".join(full.given):
        return True
    # Only a comma shows that the words are given names: Real Madrid is not Real Madrid B.
    has_comma = "," in short.name
    if len(short.given) > len(full.given) or (len(short.given) < len(full.given) and not has_comma):
        return False
    return all(
        # Databases tell namesakes apart by a second letter, as in "Lasker, Em". But Yi and Bo are names.
        word in (whole, whole[0]) or (has_comma and word == whole[:2] and word[1] not in "aeiou")
        for word, whole in zip(short.given, full.given, strict=False)
    )
