"""The form of filters, from the declared options and from what the games hold."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from whatwins.app.address import ON_THE_BOARD, Address
from whatwins.app.opened import OpenGames
from whatwins.games.filters import Filters
from whatwins.games.schema import CONTEST, SITES, SPEEDS, TERMINATIONS
from whatwins.options import Option, several
from whatwins.rules.variants import TITLE_NAMES, variant_named
from whatwins.studies.shared.time_controls import clock_name

_FIRST = (
    *("variant", "speed", "time_control", "colour", "since", "until"),
    *("min_opponent_rating", "max_opponent_rating", "timezone"),
)
_FIRST_TO_EXPLORE = (
    "variant",
    "player",
    "colour",
    "min_rating",
    "max_rating",
    "speed",
    "time_control",
    "since",
    "until",
)
_FOR_CONTESTS = ("variant", "since", "until", "player", "last", "min_prior_games")
_MOST_CLOCKS = 10
_LABELS = {
    "time_control": "Clock",
    "since": "From",
    "until": "To",
    "min_opponent_rating": "Opponent from",
    "max_opponent_rating": "Opponent to",
    "min_rating": "Ratings from",
    "max_rating": "Ratings to",
    "timezone": "Time zone",
    "min_plies": "Fewest half-moves",
    "max_plies": "Most half-moves",
    "min_base": "Least seconds",
    "last": "Last games",
}
_WHEN_EMPTY = {
    "since": "yyyy-mm-dd",
    "until": "yyyy-mm-dd",
    "min_opponent_rating": "rating",
    "max_opponent_rating": "rating",
}


@dataclass(frozen=True)
class Field:
    """`choices` has the words for each value, where there is a list to pick from."""

    option: Option
    texts: list[str]
    choices: dict[str, str]
    when_empty: str

    @property
    def label(self) -> str:
        keyword = self.option.keyword
        return _LABELS.get(keyword) or keyword.replace("_", " ").capitalize()

    @property
    def chosen(self) -> str:
        return ", ".join(self.choices.get(text, text) for text in self.texts)


@dataclass(frozen=True)
class Form:
    """The `first` fields lie open. `more` filters and the study's `own` options are folded."""

    variant: str
    first: list[Field]
    more: list[Field]
    own: list[Field]

    @property
    def fields(self) -> list[Field]:
        return [*self.first, *self.more, *self.own]

    @property
    def in_use(self) -> list[Field]:
        return [one for one in self.fields if one.texts and one.option.keyword != "timezone"]

    def named_in(self, sentence: str) -> list[Field]:
        """The fields whose flags it has. Errors are worded for the terminal."""
        flags = re.findall("--[a-z-]+", sentence)
        return [one for one in self.fields if one.option.flag in flags]


def form_of(address: Address, games: OpenGames, variant: str) -> Form:
    on_the_board = [one.keyword for one in ON_THE_BOARD.get(address.page, ())]
    fields = {
        keyword: _field(one, address, games, variant)
        for keyword, one in address.declared.items()
        if keyword not in ("max_games", *on_the_board)
    }
    own = [fields.pop(keyword) for keyword in list(fields) if keyword not in (*vars(Filters()), "timezone")]
    if variant == CONTEST:
        fields = {keyword: one for keyword, one in fields.items() if one.texts or keyword in _FOR_CONTESTS}
    first = [*_FIRST]
    if address.page == "explore":
        first = [*_FIRST_TO_EXPLORE]
    elif not games.has_owner:
        first.insert(0, "player")
    if len(games.variants) == 1 and not fields["variant"].texts:
        del fields["variant"]
    return Form(variant, [fields.pop(one) for one in first if one in fields], list(fields.values()), own)


def variant_of(address: Address, games: OpenGames) -> str:
    """Until a study has chosen one."""
    for text in address.texts("variant"):
        if (named := variant_named(text) or text) in games.variants:
            return named
    return next(iter(games.variants))


def _field(one: Option, address: Address, games: OpenGames, variant: str) -> Field:
    texts, choices = address.texts(one.keyword), _choices(one, games, variant)
    if choices:  # What the address says stays in view, though these games do not have it.
        choices |= {text: text for text in texts if text not in choices}
    return Field(one, texts, choices, _when_empty(one, address, variant))


def _when_empty(one: Option, address: Address, variant: str) -> str:
    if one.keyword == "variant":
        if address.page == "report":
            return "all"
        return (
            "commonest" if address.texts("variant") else f"{TITLE_NAMES.get(variant, 'Contests')} (commonest)"
        )
    defaults = ", ".join(map(str, several(one.default)))
    return (
        _WHEN_EMPTY.get(one.keyword) or defaults or ("any" if one.keyword in vars(Filters()) else "default")
    )


def _choices(one: Option, games: OpenGames, variant: str) -> dict[str, str]:
    if one.keyword == "variant":
        return {name: TITLE_NAMES.get(name, "Contests") for name in games.variants}
    if one.keyword == "speed":
        counts = _games_by(games, variant, "speed")
        return {speed: speed for speed in SPEEDS if counts[speed]}
    if one.keyword == "time_control":
        counts = _games_by(games, variant, "time_control")
        clocks = [clock for clock, _ in counts.most_common() if clock.replace("+", "", 1).isdecimal()]
        return {clock: clock_name(clock) for clock in clocks[:_MOST_CLOCKS]}
    listed: Iterable[str] = {"site": SITES, "termination": TERMINATIONS}.get(one.keyword, one.choices)
    return {choice: choice for choice in listed}


def _games_by(games: OpenGames, variant: str, column: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for kind in games.kinds:
        if kind.variant == variant and (value := getattr(kind, column)):
            counts[value] += kind.games
    return counts
