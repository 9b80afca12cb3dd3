"""An address holds all that a page depends on: whose games, which page, and the options as typed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import whatwins
from whatwins.api.public import Running, Seeded
from whatwins.errors import UsageError
from whatwins.games.filters import Filters
from whatwins.options import Option, Options, option, switch
from whatwins.studies.catalogue import STUDIES
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.player.settings import PlayerSettings, time_zones

PAGES = ("player", "explore", "practise", "report", *(name for name in STUDIES if name != "player"))

# Numbers, switches and choices are harmless. Other text may name a file, a program or SQL, unless it is here.
_HARMLESS_TEXT = (
    "timezone",
    "compare",
    "session_gap",
    "line",
    "start",
    "snapshot",
    "contrast",
    "as_of",
    "versus",
)
_NOT_FOR_A_PAGE = ("log_likelihood", "nodes")


@dataclass(frozen=True)
class Exploring(Options):
    flipped: bool = switch("See the board from the other side.")


@dataclass(frozen=True)
class Practising(Options):
    position: int = option(1, "N", "Which of the positions to practise.", limits=(1, 10**9))
    move: str | None = option(None, "MOVE", "The move to try.")
    answer: bool = switch("Show the better move.")


def _declared(record: type[Options], *keywords: str) -> list[Option]:
    return [one for one in record.declared() if one.keyword in keywords]


# These go along from page to page.
SHARED = {
    one.keyword: one
    for one in (
        *(one for one in Filters.declared() if one.keyword != "where"),  # A browser may never give SQL.
        *_declared(PlayerSettings, "timezone"),
        *Seeded.declared(),
        *_declared(Running, "max_games"),
    )
}
# These choose a view of work that is done already.
ON_THE_BOARD = {
    "explore": [*_declared(OpeningSettings, "line", "start"), *Exploring.declared()],
    "practise": [*Practising.declared()],
}


@cache
def own_options(page: str) -> dict[str, Option]:
    """Those that a browser may give, besides the SHARED ones."""
    if page in ON_THE_BOARD:
        return {one.keyword: one for one in ON_THE_BOARD[page]}
    of_studies = {one.keyword for settings in STUDIES.values() for one in settings.declared()}
    return {
        one.keyword: one
        for one in getattr(whatwins, page).options
        if one.keyword in of_studies - {*SHARED, *_NOT_FOR_A_PAGE}
        and (one.choices or one.value_type is not str or one.keyword in _HARMLESS_TEXT)
    }


@dataclass(frozen=True)
class Address:
    """`source` is given, demo, lichess:NAME, chesscom:NAME or file:CHECKSUM. Without a `page`, it has yet to
    be chosen. `typed` has each keyword and its text."""

    token: str
    source: str
    page: str = ""
    typed: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, token: str, source: str, page: str, query: Iterable[tuple[str, str]]) -> "Address":
        typed = [(keyword, text.strip()) for keyword, text in query if keyword != "token" and text.strip()]
        return cls(token, source, page, tuple(dict.fromkeys(sorted(typed, key=lambda pair: pair[0]))))

    def __str__(self) -> str:
        return self.url()

    def url(self, ending: str = "") -> str:
        query = urlencode([*self.typed, ("token", self.token)])
        return f"{self.path}{ending}?{query}"

    @property
    def path(self) -> str:
        return f"/games/{quote(self.source, safe=':')}/{self.page}"

    @property
    def declared(self) -> dict[str, Option]:
        return SHARED | (own_options(self.page) if self.page else {})

    def texts(self, keyword: str) -> list[str]:
        return [text for name, text in self.typed if name == keyword]

    def with_options(self, **texts: object) -> "Address":
        """None removes one."""
        kept = [pair for pair in self.typed if pair[0] not in texts]
        added = [(keyword, str(text)) for keyword, text in texts.items() if text is not None]
        return Address.of(self.token, self.source, self.page, [*kept, *added])

    def on_page(self, page: str) -> "Address":
        return replace(self, page=page, typed=tuple(pair for pair in self.typed if pair[0] in SHARED))

    def without_choices(self) -> "Address":
        """A time zone stays, unless it is the fault."""
        kept = (
            {"max_games", "timezone"} if set(self.texts("timezone")) <= set(time_zones()) else {"max_games"}
        )
        return replace(self, typed=tuple(pair for pair in self.typed if pair[0] in kept))

    def options(self) -> dict[str, Any]:
        """As keyword arguments, with unchecked values. One that is not offered is a UsageError."""
        declared, options = self.declared, {}
        for keyword in dict(self.typed):
            if keyword not in declared:
                raise UsageError(f"This page does not take {keyword!r} from the browser.")
            options[keyword] = self.value(keyword)
        return options

    def value(self, keyword: str) -> Any:
        one = self.declared[keyword]
        values = [_value(one, text) for text in self.texts(keyword)]
        if len(values) > 1 and not one.repeatable:
            raise UsageError(f"{one.flag} takes one value.")
        return tuple(values) if one.repeatable else next(iter(values), None)


def _value(one: Option, text: str) -> Any:
    if one.value_type is bool:
        if text != "on":
            raise UsageError(f"Write {one.keyword}=on or leave it out, not {text!r}.")
        return True
    with suppress(ValueError):
        return one.value_type(text)
    return text  # which the option refuses in its own words
