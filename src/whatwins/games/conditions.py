"""The filters as SQL conditions. Only checked values reach the SQL; players' names never do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whatwins.errors import UsageError
from whatwins.games.filters import Filters

WAYS_OUT = {
    "not casual": " --include-casual keeps casual games.",
    "no bot": " --include-bots keeps games with a BOT.",
    "usual start position": " --include-custom-positions keeps the others.",
    "both ratings known": " The studies of chess need ratings; `sql` and `export` do not.",
}


class Condition(NamedTuple):
    """`step` names the games that `sql` keeps."""

    step: str
    sql: str


class FunnelStep(NamedTuple):
    """`games` are left after `step`."""

    step: str
    games: int


def plays_as(side: str, players: Sequence[int]) -> str:
    return "{}_id IN ({})".format(side, ", ".join(f"{player}::UBIGINT" for player in players))


def colour_condition(colour: str, focal: Sequence[int]) -> Condition:
    """A game between two focal players is dropped, since one of them has the other colour."""
    if not focal:
        raise UsageError("--colour needs to know whose colour: name them with --player.")
    other = "black" if colour == "white" else "white"
    return Condition(
        f"as {colour.capitalize()}", f"{plays_as(colour, focal)} AND ({plays_as(other, focal)}) IS NOT TRUE"
    )


def copy_conditions(copies: int) -> Iterator[Condition]:
    """The view has left them out already. As the first step of the funnel, this takes the blame for that."""
    if copies:
        yield Condition("not a copy under another name", "true")


def date_conditions(filters: Filters) -> Iterator[Condition]:
    bounds = {"since": (">=", filters.since), "until": ("<=", filters.until)}
    given = {word: bound for word, bound in bounds.items() if bound[1]}
    if given:
        yield Condition(
            ", ".join(f"{word} {moment:%Y-%m-%d}" for word, (_, moment) in given.items()),
            " AND ".join(f"started_at {sign} TIMESTAMP '{moment}'" for sign, moment in given.values()),
        )


def contest_conditions(filters: Filters) -> Iterator[Condition]:
    of_chess = {
        "--filter-side": filters.filter_side == "white",
        "--colour": filters.colour,
        "--opening": filters.opening,
        "--no-berserk": filters.no_berserk,
    }
    if refused := [flag for flag, given in of_chess.items() if given]:
        raise UsageError(f"{refused[0]} is for chess, not for contest tables.")
    yield Condition("with a result", "score IS NOT NULL")
    yield Condition("between two contestants", "white_id != black_id")


def default_conditions(filters: Filters) -> Iterator[Condition]:
    yield Condition("finished", "score IS NOT NULL")
    if "abandoned" not in filters.termination:
        yield Condition("not abandoned", "termination IS DISTINCT FROM 'abandoned'")
    if not filters.include_casual:
        yield Condition("not casual", "rated IS NOT FALSE")
    yield Condition("not self-played", "(white_id = black_id) IS NOT TRUE")
    if not filters.include_bots:
        yield Condition("no bot", "white_title IS DISTINCT FROM 'BOT' AND black_title IS DISTINCT FROM 'BOT'")
    yield Condition("both ratings known", "white_rating IS NOT NULL AND black_rating IS NOT NULL")
    if not filters.include_custom_positions:
        yield Condition("usual start position", "custom_start IS NOT TRUE")


def chosen_conditions(filters: Filters, *, of_contests: bool = False) -> Iterator[Condition]:
    for column in ("speed", "time_control", "termination"):
        if values := getattr(filters, column):
            step = f"{column.replace('_', ' ')} {' or '.join(values)}"
            yield Condition(step, "{} IN ('{}')".format(column, "', '".join(values)))
    if filters.min_base:
        yield Condition(
            f"at least {filters.min_base:g} s on the clock",
            f"TRY_CAST(split_part(time_control, '+', 1) AS DOUBLE) >= {filters.min_base} "
            "OR speed = 'correspondence'",
        )
    if filters.no_tournaments:
        yield Condition("not in a tournament", "tournament IS NOT TRUE")
    if filters.no_berserk:
        yield Condition("no berserk", "white_berserk IS NOT TRUE AND black_berserk IS NOT TRUE")
    for step, test in _tests_of_a_side(filters, "contests" if of_contests else "games"):
        if filters.filter_side == "white":
            yield Condition(f"White {step}", f"white_{test}")
        else:
            yield Condition(
                f"both {'sides' if of_contests else 'players'} {step}", f"white_{test} AND black_{test}"
            )
    if filters.min_plies:
        yield Condition(
            f"at least {filters.min_plies} half-moves", f"plies >= {filters.min_plies} AND move_error IS NULL"
        )


def _tests_of_a_side(filters: Filters, noun: str) -> Iterator[tuple[str, str]]:
    if filters.min_rating is not None:
        yield f"rated at least {filters.min_rating}", f"rating >= {filters.min_rating}"
    if filters.max_rating is not None:
        yield f"rated at most {filters.max_rating}", f"rating <= {filters.max_rating}"
    if prior := filters.min_prior_games:
        yield f"with {prior} earlier {noun}", f"veteran >= {prior}"
