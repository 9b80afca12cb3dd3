"""Small pieces of wording that every layer uses."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_EXAMPLES = 3
_MOST_DECIMALS = 4
_MOST_DECIMALS_OF_A_WIDTH = 12


def printable(text: str) -> str:
    """Names come from files, and a terminal would obey their control characters."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def counted(number: int, noun: str) -> str:
    """'1 game', '1,200 games'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """'a, b and c'."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def abridged(names: Sequence[str], most: int) -> str:
    """'a, b and 3 more'."""
    named = ", ".join(names[:most])
    return f"{named} and {len(names) - most:,} more" if len(names) > most else named


def first_few(examples: Sequence[str], separator: str = ", ", total: int | None = None) -> str:
    """'a, b, c, and 3 more'. `total` is for when there are more than the `examples`."""
    shown, total = list(examples[:_EXAMPLES]), total or len(examples)
    return separator.join(shown + ([f"and {total - len(shown):,} more"] if total > len(shown) else []))


def joined(*sentences: str) -> str:
    """The sentences that are not empty, with a space between."""
    return " ".join(filter(None, sentences))


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts `week2.csv` before `Week10.csv`."""
    # Led by their lengths, numbers compare as text, and `week.csv` still comes before both.
    return re.sub("0*([0-9]+)", lambda number: f"{len(number[1]):03}{number[1]}", name.casefold()), name


def interval(lower: float, upper: float, number_format: str) -> str:
    """'95% interval -0.3 to +2.7', for the format '+z.1f'."""
    return f"95% interval {ends_text(lower, upper, number_format)}"


def ends_text(lower: float, upper: float, number_format: str) -> str:
    return f"{end_text(lower, number_format)} to {end_text(upper, number_format)}"


def end_text(end: float, number_format: str) -> str:
    """An interval's end. A signed one gets more decimals where rounding would hide its side of zero."""
    formats = [number_format]
    if number_format.startswith("+"):
        formats += [f"+z.{digits}{number_format[-1]}" for digits in range(1, _MOST_DECIMALS + 1)]
    texts = (format(end, one) for one in formats)
    return next((text for text in texts if re.search("[1-9]", text)), format(end, number_format))


def percent(chance: float) -> str:
    """'64%'. No chance is certain, however it rounds."""
    return "over 99%" if chance >= 0.995 else "under 1%" if chance <= 0.005 else f"{chance:.0%}"


def share_text(share: float) -> str:
    """'64%', for a share that was counted. It reads as none or as all only if it is."""
    return f"{share:.0%}" if share in (0, 1) else percent(share)


def range_text(lower: str, upper: str) -> str:
    """'61% to 70%', but 'over 99%' where that is said of both ends."""
    return lower if lower == upper and lower.startswith(("over", "under")) else f"{lower} to {upper}"


def decimals(lower: float, upper: float, reference: float = 0) -> int:
    """Enough to show an interval's width, and on which side of the `reference` each of its ends lies."""
    digits = 0
    while digits < _MOST_DECIMALS_OF_A_WIDTH and (
        upper - lower < 4 / 10**digits
        or any(round(end, digits) == reference != end for end in (lower, upper))
    ):
        digits += 1
    return digits


def elo_format(lower: float, upper: float) -> str:
    """For a value with this interval, so that it is rounded alike in a headline and in a sentence."""
    return f"+z,.{decimals(lower, upper)}f"


def elo_text(elo: float, lower: float, upper: float, number_format: str = "") -> str:
    """'+18 Elo (95% interval +12 to +24)'."""
    number_format = number_format or elo_format(lower, upper)
    return f"{elo:{number_format}} Elo ({interval(lower, upper, number_format)})"


def points_text(points: float, lower: float, upper: float) -> str:
    number_format = signed_format(lower, upper)
    return f"{points:{number_format}} percentage points ({interval(lower, upper, number_format)})"


def signed_format(lower: float, upper: float) -> str:
    """For a value with this interval: one decimal, or as many as its width needs."""
    return format_showing((upper - lower) / 2)


def format_showing(*distances: float) -> str:
    """Signed, and with enough decimals that none of `distances` rounds to zero."""
    decimals = 1
    while decimals < _MOST_DECIMALS and any(value and not round(value, decimals) for value in distances):
        decimals += 1
    return f"+z.{decimals}f"


def could_be_missed(points: float, subject: str = "An effect") -> str:
    return f"{subject} smaller than {points:.1f} percentage points could have been missed."
