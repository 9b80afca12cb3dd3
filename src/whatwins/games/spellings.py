"""Whether two names look like spellings of one. This knows only the letters, and nothing of the games."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import combinations, product
from typing import NamedTuple

_ACCENT = re.compile("[\u0300-\u036f]")
_BETWEEN_WORDS = re.compile(r"[\s.,_-]+")
_APOSTROPHES = dict.fromkeys("'`\u2019")
# Unicode does not split these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"} | _APOSTROPHES)
_LIKE_ENOUGH = 0.6  # Yusupov and Jussupow share 0.67 of their letters
_MOST_WORDS = 6
# Among more names than this with one surname and initial, a likeness says nothing.
_MOST_RIVALS = 20


def is_real_name(name: str) -> bool:
    """As against a username, which has no space, comma or accent."""
    return " " in name or "," in name or not name.isascii()


def words(name: str) -> tuple[str, ...]:
    """In small letters, without accents."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", name.casefold())).translate(_PLAIN_LETTERS)
    return tuple(filter(None, _BETWEEN_WORDS.split(plain)))


def fullness(name: str) -> tuple[int, ...]:
    """Greater for the spelling that says more: in letters, then in accents, then in punctuation."""
    return len("".join(words(name))), not name.isascii(), "," in name, not name.isupper(), ", " in name


def have_something_in_common(name: str, other: str) -> bool:
    """A weak test, for names that share an id. Names in different alphabets pass, for want of a test."""
    own, others = words(name), words(other)
    if any(word.isascii() for word in own) != any(word.isascii() for word in others):
        return True
    return "".join(own) == "".join(others) or any(
        one.startswith(two) or two.startswith(one) or SequenceMatcher(None, one, two).ratio() >= _LIKE_ENOUGH
        for one, two in product(own, others)
    )


class _Reading(NamedTuple):
    """One way to part a name. With a comma there is only one."""

    name: str
    surname: str
    given: tuple[str, ...]


def alike_pairs(names: Iterable[str]) -> set[tuple[str, str]]:
    """The names that differ only in accents, spacing, order or initials. The fuller comes first."""
    by_letters: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    by_surname: defaultdict[tuple[str, str], list[_Reading]] = defaultdict(list)
    for name in names:
        letters = "".join(words(name))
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
    ordered = (sorted(pair, key=lambda name: (fullness(name), name)) for pair in pairs)
    return {(fuller, shorter) for shorter, fuller in ordered if fuller != shorter}


def _readings(name: str) -> Iterator[_Reading]:
    if "," in name:
        surname, given = map(words, name.split(",", 1))
        partings = [(surname, given)]
    else:
        every = words(name)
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
        # Databases tell namesakes apart by a second letter, as in "Lasker, Em". But Yu is not Yue.
        word == whole or word == whole[0] or (has_comma and word == whole[:2] and len(whole) > 4)
        for word, whole in zip(short.given, full.given, strict=False)
    )
