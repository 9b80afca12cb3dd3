"""One spelling for each opening, whichever sites and programs named it, and which ones a user means."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from whatwins.options import Options, switch

# With a suffix, as in B90a or B90/12.
_ECO_CODE = re.compile(r"([A-E][0-9]{2})(?:[a-z][0-9]?|[/.][0-9]{1,2}|\*)?(?!\w)", re.IGNORECASE)
_NO_NAME = re.compile(r"(undefined|unknown|unclassified|none|null|nan|n a|na)( opening)?|")

_USUAL_NAMES = {
    "QGD Slav": "Slav",
    "QGD semi.Slav": "Semi-Slav",
    "QGD": "Queen's Gambit Declined",
    "QGA": "Queen's Gambit Accepted",
    "KGD": "King's Gambit Declined",
    "KGA": "King's Gambit Accepted",
    "KP": "King's Pawn",
    "Ruy.Lopez (Opening|Game)|Spanish( Opening| Game)?(?! Four| Variation)": "Ruy Lopez",
    "Giuoco Piano Game": "Giuoco Piano",
    "Giuoco Pianissimo": "Giuoco Piano Giuoco Pianissimo",
    "Modern Benoni": "Benoni Defense Modern Variation",
    "(Alapin|Closed|Magnus) Sicilian( Defen[sc]e)?": r"Sicilian Defense \1 Variation",
}
_STARTS_OTHERWISE = re.compile("|".join(_USUAL_NAMES), re.IGNORECASE)
# The Encyclopaedia's names, which The Week in Chess uses, leave the last word out before a variation.
_NAMED_WITHOUT = {
    "Defense": re.compile(
        "sicilian|french|caro kann|scandinavian|petrov|philidor|alekhine|pirc|modern|robatsch|dutch|benoni"
        "|(semi )?slav|(neo )?grunfeld|(king|queen|nimzo|bogo|old) indian|budapest|two knight"
    ),
    "Opening": re.compile("english|reti|catalan|bird|bishop|polish|ponziani|three knight"),
    "Game": re.compile("scotch|vienna|italian|four knight|(king|queen) pawn"),
}
# After one of those, these words make another family: the English Defense, the Scotch Gambit.
_OTHER_FAMILY = re.compile(
    r"(defense|opening|game|attack|system|(counter)?gambit|indian|orangutan|accelerated)\b"
)
_OTHER_SPELLINGS = {
    "defence": "defense",
    "centre": "center",
    "counter gambit": "countergambit",
    "van t ": "vant ",
    "petroff": "petrov",
    "trompovsky": "trompowsky",
    "nimzo[vw]it?s?ch": "nimzowitsch",
    "nimzowitsch (?=larsen|indian)": "nimzo ",
    "(?<!q)([aou])e": r"\1",  # for an umlaut, as in Gruenfeld
}

_BEFORE_A_MARK = re.compile(r"(?=[:,](?![^(]*\)))")  # unless it is in brackets
_FAMILY = re.compile(
    r"""(?: Ruy.Lopez | Giuoco.Piano | (?:Sicilian|French|Caro.Kann) (?:\ Defen[sc]e)?
        | .*?\b (?: Defen[sc]e|Opening|Game|Attack|System | (?:Counter)?gambit (?:\ Complex)? )
          (?: \ Accepted | (?<=gambit)\ (?:Declined|Refused) | (?<=Complex)\ Declined )?
    ) (?=[ /]|$)
    | .+?(?=\ \d+\.)  # up to a move
    | .*""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_A_NOUN = re.compile(r"(?<=Defense|Defence|Opening)(?= )|(?<= Game)(?= )|(?<=Variation)(?= )")


@dataclass(frozen=True)
class OpeningNameOptions(Options):
    opening_names: bool = switch(
        "Name the openings of games that have no name, from Lichess's list. That is downloaded once (0.4 MB)."
    )


def eco_code(text: str) -> str | None:
    """The code alone, in capitals."""
    code = _ECO_CODE.fullmatch(text.strip())
    return code[1].upper() if code else None


@lru_cache(maxsize=16_384)
def opening_words(name: str) -> str:
    """What spellings share: "Grünfeld Defence" and "gruenfeld-defense", or "Owen's" and "Owen"."""
    unaccented = re.sub(
        "['`\u00b4\u2018\u2019\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold())
    )
    words = " ".join(word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", unaccented))
    for spelling, usual in _OTHER_SPELLINGS.items():
        words = re.sub(spelling, usual, words)
    return words


def _with_usual_family(name: str) -> str:
    """In place of an abbreviation such as QGD, or a site's own name."""
    if _STARTS_OTHERWISE.match(name):  # few do
        for other, usual in _USUAL_NAMES.items():
            name = re.sub(rf"^(?:{other})\b", usual, name, flags=re.IGNORECASE)
    return name


def names_no_opening(name: str) -> bool:
    """As `?` does, or Chess.com's `Undefined`."""
    return _NO_NAME.fullmatch(opening_words(name)) is not None


def opening_levels(games_by_name: Mapping[str, int]) -> dict[str, tuple[str, ...]]:
    """Each name's family, then that with its variation, and so on; none if it names no opening.

    A name is cut by its own form, whatever the others are. Each level is spelled as most games spell it.
    """
    parts = {name: _parts(name) for name in games_by_name}
    keys = {
        name: tuple(opening_words(part).removesuffix(" variation") for part in parts[name]) for name in parts
    }
    spellings: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for name, games in games_by_name.items():
        for depth, part in enumerate(parts[name], 1):
            spellings[keys[name][:depth]][part] += games
    shown: dict[tuple[str, ...], str] = {(): ""}
    for key in sorted(spellings, key=len):
        shown[key] = shown[key[:-1]] + max(sorted(spellings[key]), key=spellings[key].__getitem__)
    return {name: tuple(shown[key[:depth]] for depth in range(1, len(key) + 1)) for name, key in keys.items()}


def openings_meant(text: str, levels: Mapping[str, tuple[str, ...]]) -> list[str]:
    """Of the names that have these `opening_levels`, those that start with the text or else that hold it."""
    words = opening_words(_with_usual_family(text)).removesuffix(" variation")
    starting, holding = [], []
    for name, own in levels.items():
        family, rest = opening_words(own[0]), opening_words(own[-1].removeprefix(own[0]))
        short_family = re.sub(" (defense|opening|game)$", "", family)
        wordings = [f"{family} {rest}", f"{short_family} {rest}"]  # Players say "Sicilian Najdorf".
        # Not as written, or Chess.com's "Alapin Sicilian" would hide Lichess's "Sicilian Defense: Alapin".
        if any(f"{one} ".startswith(f"{words} ") for one in wordings):
            starting.append(name)
        elif any(f" {words} " in f" {one} " for one in [*wordings, opening_words(name)]):
            holding.append(name)
    return starting or holding


def _parts(name: str) -> list[str]:
    """The family, and each further part with the mark or the space that sets it off."""
    name = re.sub(r" #\d+| (?=[:,|;])", "", " ".join(name.split())).replace("|", ",").replace(";", ",")
    if code := _ECO_CODE.match(name):
        name = name[code.end() :].lstrip(" :,-")
    first, *later = _BEFORE_A_MARK.split(_with_usual_family(name).strip(" :,"))
    first = re.sub(r" \(.*?\)", "", first)
    if names_no_opening(first):
        return []
    family = _family(first)
    # Lichess sets off the parts with a colon or a comma. Chess.com has only the words.
    unmarked = _AFTER_A_NOUN.split(first.removeprefix(family))
    if noun := _missing_noun(family):
        family = f"{family} {noun}"
    return [family, *filter(opening_words, [*unmarked, *later])]


def _family(name: str) -> str:
    family: str = _FAMILY.findall(name)[0]
    for gap in re.finditer("[ /]", family):
        start, rest = family[: gap.start()], family[gap.end() :]
        if _missing_noun(start) and not _OTHER_FAMILY.match(opening_words(rest)):
            return start
    return family


def _missing_noun(family: str) -> str | None:
    words = opening_words(family)
    return next((noun for noun, families in _NAMED_WITHOUT.items() if families.fullmatch(words)), None)
