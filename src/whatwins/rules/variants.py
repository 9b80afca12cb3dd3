"""The nine variants: their names, codes, spellings and usual starts."""

import re

# How each is shown, and its other spellings. A variant's code is its place here.
_NAMES = {
    "standard": ("Standard", ["", "chess", "normal", "classical", "fromposition", "oddschess"]),
    "chess960": ("Chess960", ["960", "fischerandom", "fischerrandom", "wild/fr"]),
    "atomic": ("Atomic", ["atom", "atomicchess"]),
    "antichess": ("Antichess", ["anti"]),
    "crazyhouse": ("Crazyhouse", ["house", "zh"]),
    "horde": ("Horde", ["hordechess"]),
    "king-of-the-hill": ("King of the Hill", ["koth"]),
    "racing-kings": ("Racing Kings", ["racing", "race"]),
    "three-check": ("Three-check", ["3check"]),
}
DISPLAY_NAMES = {name: shown for name, (shown, _) in _NAMES.items()}
VARIANTS = tuple(DISPLAY_NAMES)
CHESS960, ATOMIC, ANTICHESS, CRAZYHOUSE, HORDE, KING_OF_THE_HILL, RACING_KINGS, THREE_CHECK = range(1, 9)
TITLE_NAMES = DISPLAY_NAMES | {"standard": "Standard chess"}  # for "... in Atomic"

ORDINARY_START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
START_FENS = dict.fromkeys(VARIANTS, ORDINARY_START) | {
    "antichess": "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w - - 0 1",
    "horde": "rnbqkbnr/pppppppp/8/1PP2PP1/PPPPPPPP/PPPPPPPP/PPPPPPPP/PPPPPPPP w kq - 0 1",
    "racing-kings": "8/8/8/8/8/8/krbnNBRK/qrbnNBRQ w - - 0 1",
}

_BY_SPELLING = {
    spelling: name for name, (_, others) in _NAMES.items() for spelling in (name.replace("-", ""), *others)
}
# FICS's ordinary chess from other starts. In wild/0 and wild/1 castling differs, and ends the replay.
_FICS_WILD = re.compile(r"wild/([0-8]|8a)")


def variant_named(spelling: str) -> str | None:
    """The variant that a site or a user means by `spelling`, or None. No text at all is standard."""
    bare = re.sub(r"[\s_-]", "", spelling.lower())
    return "standard" if _FICS_WILD.fullmatch(bare) else _BY_SPELLING.get(bare)
