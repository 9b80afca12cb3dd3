"""What the filters mean in a store: its players, its variant, and SQL conditions.

Only checked values reach the SQL; players' names never do.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from whatwins.errors import NoAnswerError, UsageError, suggestion
from whatwins.games.database import Database, GamesView
from whatwins.games.filters import Filters
from whatwins.games.names.view import closest_names
from whatwins.games.opening_names import eco_code, opening_levels, openings_meant
from whatwins.games.schema import CONTEST
from whatwins.games.sessions import BASE_SECONDS

APPEARANCES = "SELECT site, unnest([white_id, black_id]) AS id, unnest([white, black]) AS name"


class Condition(NamedTuple):
    """`step` names the games that `sql` keeps. `way_out` is advice for when it keeps none."""

    step: str
    sql: str
    way_out: str = ""


RATINGS_KNOWN = Condition("both ratings known", "white_rating IS NOT NULL AND black_rating IS NOT NULL")
CAN_BE_RATED = Condition(
    "with both names and a date", RATINGS_KNOWN.sql, "Without those, no ratings can be computed."
)


def named_players(database: Database, names: Sequence[str]) -> tuple[int, ...]:
    if not names:
        return ()
    found = database.query(
        f"""SELECT DISTINCT id, wanted FROM ({APPEARANCES} FROM games)
        JOIN (SELECT unnest(?::VARCHAR[]) AS wanted) ON lower(name) = lower(wanted)""",
        [list(names)],
    ).to_pydict()
    ids = set(found["id"])
    for name in names:
        by_another_name = database.names.ids_called(name)
        ids.update(by_another_name)
        if name not in found["wanted"] and not by_another_name:
            closest = closest_names(database.query, "games", name)
            raise NoAnswerError(f"Nobody here is named {name!r}.{suggestion(name, closest)}")
    return tuple(sorted(ids))


def games_by_variant(database: Database) -> dict[str, int]:
    """Commonest first."""
    games: Counter[str] = Counter()
    for part in database.store.parts:
        games[part.variant] += part.games
    return dict(sorted(games.items(), key=lambda item: (-item[1], item[0])))


def chosen_variant(database: Database, filters: Filters, named: Sequence[int]) -> str:
    there = games_by_variant(database)
    if not there:
        raise NoAnswerError(" ".join(["The sources hold no games.", *database.store.warnings]))
    if filters.variant and filters.variant not in there:
        listed = ", ".join(f"{variant} ({games:,})" for variant, games in there.items())
        raise NoAnswerError(f"There are no {filters.variant} games here, only: {listed}.")
    if filters.variant is None and named and len(there) > 1:
        sql = f"SELECT variant FROM games WHERE {_plays(named)} GROUP BY ALL ORDER BY count(*) DESC, variant"
        return database.query(sql)["variant"][0].as_py()
    return filters.variant or next(iter(there))


def all_conditions(
    database: Database, filters: Filters, named: Sequence[int], variant: str
) -> Iterator[Condition]:
    """In the order of the funnel. `named` are the ids of the `named_players`."""
    if database.copies:
        # The view has left them out already. As the first step of the funnel, this takes the blame for that.
        yield Condition("not a copy under another name", "true")
    yield from date_conditions(filters)
    if named:
        yield Condition("with a chosen name", _plays(named))
    yield from _contest_conditions(database, filters) if variant == CONTEST else _default_conditions(filters)
    yield from chosen_conditions(filters, of_contests=variant == CONTEST)
    if filters.colour:
        yield _colour_condition(filters.colour, named or database.owner_ids)
    if filters.limits_opponents:
        yield _opponent_condition(filters, named or ([] if variant == CONTEST else database.owner_ids))
    if filters.opening:
        yield _opening_condition(database, filters.opening)


def date_conditions(filters: Filters) -> Iterator[Condition]:
    bounds = {"since": (">=", filters.since), "until": ("<=", filters.until)}
    given = {word: bound for word, bound in bounds.items() if bound[1]}
    if given:
        yield Condition(
            ", ".join(f"{word} {moment:%Y-%m-%d}" for word, (_, moment) in given.items()),
            " AND ".join(f"started_at {sign} TIMESTAMP '{moment}'" for sign, moment in given.values()),
        )


def _contest_conditions(database: Database, filters: Filters) -> Iterator[Condition]:
    of_chess = {
        "--filter-side": filters.filter_side == "white",
        "--colour": filters.colour,
        "--opening": filters.opening,
        "--no-berserk": filters.no_berserk,
    }
    if refused := [flag for flag, given in of_chess.items() if given]:
        # Beside games of chess the flag is no mistake, and a report leaves out only the contests.
        error = NoAnswerError if len(games_by_variant(database)) > 1 else UsageError
        raise error(f"{refused[0]} is for chess, not for contest tables.")
    yield Condition("with a result", "score IS NOT NULL")
    yield Condition("between two contestants", "white_id != black_id")


def _default_conditions(filters: Filters) -> Iterator[Condition]:
    yield Condition("finished", "score IS NOT NULL")
    if "abandoned" not in filters.termination:
        yield Condition("not abandoned", "termination IS DISTINCT FROM 'abandoned'")
    if not filters.include_casual:
        yield Condition("not casual", "rated IS NOT FALSE", "--include-casual keeps casual games.")
    yield Condition("not self-played", "(white_id = black_id) IS NOT TRUE")
    if not filters.include_bots:
        no_bot = "white_title IS DISTINCT FROM 'BOT' AND black_title IS DISTINCT FROM 'BOT'"
        yield Condition("no bot", no_bot, "--include-bots keeps games with a BOT.")
    yield RATINGS_KNOWN
    if not filters.include_custom_positions:
        yield Condition(
            "usual start position", "custom_start IS NOT TRUE", "--include-custom-positions keeps the others."
        )


def chosen_conditions(filters: Filters, *, of_contests: bool = False) -> Iterator[Condition]:
    for column in ("speed", "time_control", "termination"):
        if values := getattr(filters, column):
            step = f"{column.replace('_', ' ')} {' or '.join(values)}"
            yield Condition(step, "{} IN ('{}')".format(column, "', '".join(values)))
    if filters.min_base:
        yield Condition(
            f"at least {filters.min_base:g} s on the clock",
            f"{BASE_SECONDS} >= {filters.min_base} OR speed = 'correspondence'",
        )
    if filters.no_tournaments:
        yield Condition("not in a tournament", "tournament IS NOT TRUE")
    if filters.no_berserk:
        yield Condition("no berserk", "white_berserk IS NOT TRUE AND black_berserk IS NOT TRUE")
    sides, noun = ("sides", "contests") if of_contests else ("players", "games")
    for step, test in _tests_of_a_side(filters, noun):
        if filters.filter_side == "white":
            yield Condition(f"White {step}", f"white_{test}")
        else:
            yield Condition(f"both {sides} {step}", f"white_{test} AND black_{test}")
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
        yield f"with {prior} earlier {noun}", "veteran"


def _plays(players: Sequence[int], sides: Sequence[str] = ("white", "black")) -> str:
    """SQL for whether any of the players is on any of these sides."""
    ids = ", ".join(f"{player}::UBIGINT" for player in players)
    return " OR ".join(f"{side}_id IN ({ids})" for side in sides)


def _colour_condition(colour: str, focal: Sequence[int]) -> Condition:
    """A game between two focal players is dropped, since one of them has the other colour."""
    if not focal:
        raise UsageError("--colour needs to know whose colour: name them with --player.")
    other = "black" if colour == "white" else "white"
    return Condition(
        f"as {colour.capitalize()}", f"{_plays(focal, [colour])} AND ({_plays(focal, [other])}) IS NOT TRUE"
    )


def _opponent_condition(filters: Filters, focal: Sequence[int]) -> Condition:
    """In a game between two focal players, each is an opponent."""
    if not focal:
        raise UsageError("A limit on the opponent's rating needs to know whose: name them with --player.")
    least, most = filters.min_opponent_rating, filters.max_opponent_rating
    band = f"BETWEEN {least or 0} AND {'infinity' if most is None else most!r}::DOUBLE"
    tests = [
        f"(({_plays(focal, [side])}) IS NOT TRUE OR {other}_rating {band})"
        for side, other in (("white", "black"), ("black", "white"))
    ]
    span = " and ".join(f"at {end} {n}" for end, n in (("least", least), ("most", most)) if n is not None)
    return Condition(f"opponent rated {span}", " AND ".join([f"({_plays(focal)})", *tests]))


def _opening_condition(database: Database, wanted: Sequence[str]) -> Condition:
    rows = database.query("SELECT DISTINCT opening, eco FROM games").to_pydict()
    levels = opening_levels(dict.fromkeys(filter(None, rows["opening"]), 1))
    levels = {name: own for name, own in levels.items() if own}
    tests, steps = [], []
    for text in wanted:
        codes = [eco_code(part) or "" for part in re.split("[\\s\u2010-\u2015-]+|\\.\\.", text, maxsplit=1)]
        if all(codes):
            kept = [eco for eco in rows["eco"] if eco and codes[0] <= (eco_code(eco) or "") <= codes[-1]]
            tests.append(is_one_of("eco", kept))
            steps.append("-".join(codes))
            continue
        if not levels:
            codes_help = ", only ECO codes: give one such as B01, or B20-B99" if any(rows["eco"]) else ""
            raise NoAnswerError(f"These games have no names of openings{codes_help}.")
        chosen = openings_meant(text, levels)
        if not chosen:
            families = {own[0] for own in levels.values()}
            families |= {family.split()[0] for family in families}
            raise NoAnswerError(f"No opening here is named {text!r}.{suggestion(text, sorted(families))}")
        tests.append(is_one_of("opening", chosen))
        steps.append(text)
    return Condition(f"opening {' or '.join(steps)}", " OR ".join(tests))


def is_one_of(column: str, texts: list[str]) -> str:
    # They are text from files, so they reach the SQL only in hexadecimal.
    listed = ", ".join(f"decode(unhex('{text.encode().hex()}'))" for text in sorted(set(texts)))
    return f"list_contains([{listed}], {column})"


def milestones_query(view: str, time: str, place: int, *, newest_first: bool = False) -> str:
    """For each player, the `moment` and id of the `game` that has `place` of theirs before it, or nulls.

    Any game can then be placed by comparing it with that one, so parts can still be read apart, in memory
    that grows with players. Games are in order of `time`, and then of id. Those without a time have no place.
    """
    direction = "DESC" if newest_first else "ASC"
    return f"""
        WITH appearances AS (
            SELECT unnest([white_id, nullif(black_id, white_id)]) AS player, {time}, game_id FROM {view}
        ), placed AS (
            SELECT *, row_number() OVER (
                PARTITION BY player ORDER BY {time} {direction}, game_id {direction}) - 1 AS place
            FROM appearances WHERE player IS NOT NULL AND {time} IS NOT NULL
        )
        SELECT player, any_value({time}) FILTER (place = {place}) AS moment,
            any_value(game_id) FILTER (place = {place}) AS game
        FROM placed WHERE place IN (0, {place}) GROUP BY player"""


def with_veterans(view: GamesView, time: str, milestones: pa.Table) -> GamesView:
    """Adds `white_veteran` and `black_veteran`: whether that player has reached their milestone."""
    columns = [f"{_is_not_before(time, f'{side}_side')} AS {side}_veteran" for side in ("white", "black")]
    reached = milestones.filter(milestones["moment"].is_valid())
    return _joined(view, reached, "veteran_milestones", ", ".join(columns))


def with_recent(view: GamesView, time: str, milestones: pa.Table) -> GamesView:
    """Adds `recent`: whether a listed player has reached their milestone, or has too few games for one."""
    tests = [
        f"({side}.player IS NOT NULL AND ({side}.moment IS NULL OR {_is_not_before(time, side)}))"
        for side in ("white_side", "black_side")
    ]
    return _joined(view, milestones, "recent_milestones", f"{' OR '.join(tests)} AS recent")


def _is_not_before(time: str, side: str) -> str:
    return f"({time} > {side}.moment OR ({time} = {side}.moment AND game_id >= {side}.game))"


def _joined(view: GamesView, milestones: pa.Table, name: str, columns: str) -> GamesView:
    return view.with_layer(
        f"""SELECT below.*, {columns} FROM below
        LEFT JOIN {name} AS white_side ON white_side.player = white_id
        LEFT JOIN {name} AS black_side ON black_side.player = black_id""",
        **{name: milestones},
    )
