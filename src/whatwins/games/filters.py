"""The filters and the aliases that every study takes, checked and put in one spelling."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from whatwins.errors import UsageError, one_of
from whatwins.games.opening_names import opening_words
from whatwins.options import Options, option, several, switch
from whatwins.rules.variants import VARIANTS, variant_named

_COUNT = (0, 10**12)

Alias = tuple[str, str]  # a person's name, and another spelling or account of theirs


class FunnelStep(NamedTuple):
    """`games` are left after `step`."""

    step: str
    games: int


# The schema is imported late, since it loads Arrow.
def _variant(spelling: str) -> str:
    from whatwins.games.schema import CONTEST

    return variant_named(spelling) or one_of("variant", spelling, (*VARIANTS, CONTEST))


def _site(name: str) -> str:
    from whatwins.games.schema import SITES

    return one_of("site", name.lower().removesuffix(".org").replace(".", ""), SITES)


def _speed(name: str) -> str:
    from whatwins.games.schema import SPEEDS

    return one_of("speed", name, SPEEDS)


def _termination(name: str) -> str:
    from whatwins.games.schema import TERMINATIONS

    return one_of("termination", re.sub("[ _]", "-", name), TERMINATIONS)


def _time_control(text: str) -> str:
    clock = re.fullmatch(r"\s*([0-9]+)\s*(?:[+|]\s*([0-9]+))?\s*", str(text))
    if not clock:
        raise UsageError(f"--time-control takes seconds plus increment, such as 180+2, not {text!r}.")
    return f"{int(clock[1])}+{int(clock[2] or 0)}"


def _opening(name: str) -> str:
    if not opening_words(str(name)):
        raise UsageError(
            f"--opening takes a name such as Sicilian, or an ECO code such as B01, not {name!r}."
        )
    return " ".join(str(name).split())


def _condition(given: Any) -> str:
    from whatwins.games.user_sql import parsed_condition  # It loads DuckDB.

    if not isinstance(given, str) or not given.strip():
        raise UsageError(f"--where takes a condition in SQL, such as \"surface = 'Clay'\", not {given!r}.")
    _require_utf8("where", [given])
    return parsed_condition(given.strip()).text


def date_bound(flag: str, given: str | date) -> datetime:
    """The first moment of a year, a month, a day or an instant; for any flag but `--since`, the last."""
    from dateutil.relativedelta import relativedelta

    from whatwins.games.dates import year_first

    text = str(given).strip()
    try:
        if numbers := year_first(text):
            year, month, day = (*numbers, 1, 1)[:3]
            first = datetime(year, month, day)
            length = relativedelta(days=1) if numbers[2:] else relativedelta(months=1 if numbers[1:] else 12)
            return first + length - timedelta(milliseconds=1) if flag != "--since" else first
        instant = datetime.fromisoformat(text)
        return instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
    except (ValueError, OverflowError):
        raise UsageError(
            f"{flag} takes a date with the year first, such as 2021, 2021-06 or 2021-06-30, not {text!r}."
        ) from None


@dataclass(frozen=True)
class Filters(Options):
    """Where several values are given, a game may match any; but it must meet every `where`.

    `since` and `until` become the first and last moments that are kept, in UTC.
    """

    panel = "Filters"

    variant: str | None = option(
        None,
        "NAME",
        "standard, atomic, antichess and so on. By default the commonest; for analyse, all.",
        read=_variant,
    )
    site: str | None = option(None, "NAME", "lichess, chesscom or other.", read=_site)
    speed: tuple[str, ...] = option((), "NAME", "bullet, blitz, rapid and so on.", read=_speed)
    time_control: tuple[str, ...] = option((), "60+0", "Seconds plus increment.", read=_time_control)
    termination: tuple[str, ...] = option(
        (), "NAME", "normal, time-forfeit, abandoned or other.", read=_termination
    )
    min_base: float | None = option(
        None, "SECONDS", "The least time on each clock at the start.", limits=_COUNT
    )
    min_rating: int | None = option(None, "N", "The lowest rating of the players.", limits=_COUNT)
    max_rating: int | None = option(None, "N", "The highest rating of the players.", limits=_COUNT)
    min_opponent_rating: int | None = option(
        None, "N", "The lowest rating of the focal player's opponent.", limits=_COUNT
    )
    max_opponent_rating: int | None = option(
        None, "N", "The highest rating of the focal player's opponent.", limits=_COUNT
    )
    min_prior_games: int | None = option(
        None, "N", "The players' fewest earlier games in this variant.", limits=_COUNT
    )
    # None holds for both, as "both" does, but leaves a preset free to choose.
    filter_side: str | None = option(
        None,
        "SIDE",
        "Rating and prior-game filters hold for both (the default) or white.",
        choices=("both", "white"),
    )
    min_plies: int | None = option(None, "N", "The fewest half-moves.", limits=_COUNT)
    since: datetime | None = option(
        None,
        "DATE",
        "The first year, month or day (UTC), such as 2021-06.",
        read=partial(date_bound, "--since"),
        accepts="str | date",
    )
    until: datetime | None = option(
        None,
        "DATE",
        "The last year, month or day, which is included.",
        read=partial(date_bound, "--until"),
        accepts="str | date",
    )
    player: tuple[str, ...] = option((), "NAME", "Only this player's games.", read=str.strip)
    colour: str | None = option(
        None, "SIDE", "Only the focal player's games as white, or as black.", choices=("white", "black")
    )
    opening: tuple[str, ...] = option(
        (), "NAME", "An opening's name or its start, such as Sicilian; or B01, or B20-B99.", read=_opening
    )
    where: tuple[str, ...] = option(
        (), "SQL", "A condition on any column of games or of a contest table. All must hold.", read=_condition
    )
    last: int | None = option(None, "N", "Only the last N games of each focal player.", limits=(1, 10**12))
    no_tournaments: bool = switch("Drop arena, Swiss and simul games.")
    no_berserk: bool = switch("Drop games in which either side went berserk.")
    include_casual: bool = switch("Keep unrated games.")
    include_bots: bool = switch("Keep games with a BOT.")
    include_custom_positions: bool = switch("Keep games from a custom position.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in vars(self).items():
            _require_utf8(name, several(value))
        if self.since and self.until and self.since > self.until:
            raise UsageError("--since is later than --until.")
        if self.max_rating is not None and (self.min_rating or 0) > self.max_rating:
            raise UsageError("--min-rating is above --max-rating.")
        if (
            self.max_opponent_rating is not None
            and (self.min_opponent_rating or 0) > self.max_opponent_rating
        ):
            raise UsageError("--min-opponent-rating is above --max-opponent-rating.")

    @property
    def limits_opponents(self) -> bool:
        return self.min_opponent_rating is not None or self.max_opponent_rating is not None

    @property
    def names_in_where(self) -> frozenset[str]:
        """The columns that its conditions name, in lower case."""
        if not self.where:
            return frozenset()
        from whatwins.games.user_sql import parsed_condition

        return frozenset(name for text in self.where for name in parsed_condition(text).names)

    @property
    def needs_moves(self) -> bool:
        from whatwins.games.schema import MOVE_COLUMNS

        return bool(self.min_plies or self.names_in_where.intersection(MOVE_COLUMNS))

    @property
    def limits_ratings(self) -> bool:
        return self.min_rating is not None or self.max_rating is not None or self.limits_opponents

    def given(self) -> dict[str, Any]:
        """The filters that are set."""
        unset = asdict(Filters())
        return {name: value for name, value in asdict(self).items() if value != unset[name]}


def _require_utf8(name: str, values: Iterable[Any]) -> None:
    for text in map(str, values):
        if text.encode(errors="ignore").decode() != text:
            raise UsageError(f"--{name} has {text!r}, which is not UTF-8. Check your terminal's encoding.")


def _name_and_others(given: Any) -> tuple[str, ...]:
    pair = given.split("=", 1) if isinstance(given, str) else several(given)
    names = tuple(str(name).strip() for side in pair for name in several(side))
    if len(names) < 2 or not all(names):
        raise UsageError(f"--alias takes NAME=OTHER, such as 'Carlsen, Magnus=Carlsen,M'; not {given!r}.")
    _require_utf8("alias", names)
    return names


def with_aliases(
    earlier: Sequence[Alias], later: Sequence[Alias], *, may_undo: bool = False
) -> tuple[Alias, ...]:
    """Each once, where it was last given, since the last decides.

    With `may_undo`, OTHER=OTHER instead forgets the aliases that made OTHER someone else, if any did.
    """
    kept = list(earlier)
    for name, other in later:
        undone = [one for one in kept if one[1].lower() == other.lower() == name.lower() != one[0].lower()]
        if may_undo and undone:
            kept = [one for one in kept if one not in undone]
        else:
            kept = [*(one for one in kept if one != (name, other)), (name, other)]
    return tuple(kept)


@dataclass(frozen=True)
class AliasOptions(Options):
    panel = "Players"

    alias: tuple[Any, ...] = option(
        (),
        "NAME=OTHER",
        "OTHER is the same person as NAME: another spelling, or another account, which keeps its own rating.",
        read=_name_and_others,
        accepts="str | Sequence[str] | Mapping[str, str | Sequence[str]]",
    )

    @property
    def pairs(self) -> tuple[Alias, ...]:
        """A mapping may give a name several others."""
        return tuple((name, other) for name, *others in self.alias for other in others)
