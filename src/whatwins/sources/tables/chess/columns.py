"""Which column of a chess table plays which role, and which of the rest look as if they should."""

import re
import shlex
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.games.schema import column_key
from whatwins.rules.variants import variant_named
from whatwins.sources.source import ReadOptions
from whatwins.sources.tables.cells import are_counts, holds_dates, holds_times_of_day
from whatwins.sources.tables.options import SIDES, TITLES_BY_ROLE, TableOptions
from whatwins.sources.tables.rows import LEFT_OUT, Header, Rows, TableColumn
from whatwins.sources.tags.time_controls import time_control_of

EXPORT_KEYS = {"site", "gameid", "score", "startedat", "timeknown"}
# What `export` and `sql` write beyond the roles.
_OWN_TITLES = (
    *("time known", "pool", "plies", "move error", "white rating after", "black rating after", "contest"),
    *("duration", "white opening seconds", "black opening seconds", "table cells"),
)
_ADDRESS_KEYS = {"link", "url", "gameurl", "lichessid", "incrementcode"}
_CLOCK = r"'?\d{1,5}(\.\d+)? ?[+|] ?\d{1,3}(\.\d+)?"
_UNIX_TIME = r"1\d{9}(\d{3})?(\.\d+)?|1\.\d+e\+\d+"
_MOVES = r"(?s)(\[\w+ \".*|1\. ?[a-hno].*|([a-h][1-8]|n[a-h][36]|[a-h][1-8][a-h][1-8]) \S+( .*)?)"

# Without White and Black, both players are under Name, White first.
_KEYS_WITH_TWO_NAMES = {"bo", "name", "result"}
_RATING = "(elo|rating|rtg)"
_RATING_KEYS = ("rtg", "rating", "elo", "rtgi", "eloi", "fide", "rat", "rtng", "rtgn", "elon", "dwz", "grade")
# pandas and R call the second Rtg `Rtg.1`, DuckDB `Rtg_1`, and Polars `Rtg_duplicated_0`.
_ENDINGS_OF_SECOND = ("", "1", "duplicated0")
_PAIRED_KEYS = {key + ending for key in ("name", *_RATING_KEYS) for ending in _ENDINGS_OF_SECOND}

# A game is known again whichever of these a column is.
_HARMLESS_ROLES = {LEFT_OUT, "eco", "opening", "variation", "subvariation", "increment"}


@dataclass(frozen=True)
class Roles:
    """The columns of some rows, by their roles. A role that no column plays has one of nulls.

    Only dates and times have several `titles`, which fill one another's gaps. Where a title comes more than
    once, `occurrences` says which of those columns has the role, from 0.
    """

    rows: Rows
    titles: dict[str, list[str]]
    occurrences: dict[str, int]

    def __contains__(self, role: str) -> bool:
        return role in self.titles

    def __getitem__(self, role: str) -> TableColumn:
        if role not in self.occurrences:
            return self.rows.column(*self.titles.get(role, ()))
        places = [at for at, key in enumerate(self.rows.keys) if key == column_key(self.titles[role][0])]
        return self.rows.column_at(places[self.occurrences[role]]) if places else self.rows.column()

    def of(self, rows: Rows) -> "Roles":
        """For other rows of the same table."""
        return replace(self, rows=rows)

    @property
    def taken(self) -> list[tuple[str, str]]:
        return [(title, role) for role, titles in self.titles.items() for title in titles]


class Pair(NamedTuple):
    """The places of two columns of one name, as in the pairing lists of chess-results.com."""

    white: int
    black: int


def header(options: TableOptions) -> Header:
    named = {column_key(title) for title in options.roles.values() if title}
    known = {role: {column_key(title) for title in titles} for role, titles in TITLES_BY_ROLE.items()}
    known |= {role: {column_key(title)} - {""} for role, title in options.roles.items()}

    def fits(keys: set[str]) -> bool:
        has = {role for role, titles in known.items() if titles & keys}
        has_games = {"white", "black"} <= has and bool({"result", "white_result"} & has)
        return named <= keys and (has_games or "pgn" in keys or keys >= _KEYS_WITH_TWO_NAMES)

    needs = (
        "a row of column names with White, Black and Result, or --column ROLE=COL to say which those are; "
        "or, if it is not of chess, --winner and --loser, or --sides with --scores or --outcome"
    )
    if named:
        needs = f"the columns {', '.join(map(repr, filter(None, options.roles.values())))}, and {needs}"
    uses = frozenset({"id", *_PAIRED_KEYS, *map(column_key, _OWN_TITLES)}.union(*known.values()))
    # Not `score` or `winner`, which whatwins's own tables have.
    asks = frozenset({"result"}.union(named, known["white"], known["black"]))
    return Header(fits, needs, asks, uses, lacks_addresses)


def lacks_addresses(keys: set[str]) -> bool:
    """Then every cell helps to tell one game from another."""
    return not (keys & _ADDRESS_KEYS or keys >= EXPORT_KEYS)


def roles_of(head: Rows, options: TableOptions) -> Roles:
    spoken_for = set(map(column_key, [*options.roles.values(), *options.ignored]))
    free = set(head.keys) - spoken_for
    if is_from_chesscom_api(head):
        free -= {"fen"}  # the final position
    titles = {
        role: [head.column(title).title for title in known if column_key(title) in free]
        for role, known in TITLES_BY_ROLE.items()
    }
    _assign_time_columns(head, titles)
    # Some tables keep the number of moves under that name. A whole PGN says more than bare moves.
    moves = [column for column in map(head.column, titles["moves"]) if not column.mostly(r"\d+(\.0*)?")]
    titles["moves"] = [column.title for column in sorted(moves, key=lambda one: not one.mostly(r"(?s)\[.*"))]
    for side in SIDES:  # a data frame of Chess.com's JSON has each player's whole record here
        titles[side] = [title for title in titles[side] if not _holds_records(head.column(title))]
    if "id" in free and (titles["time_control_minutes"] or "playerswhiteusername" in free):
        titles["lichess_id"].append(head.column("id").title)  # Kaggle's file, or Lichess's JSON made flat
    if "source" in free and titles["lichess_id"]:  # elsewhere it may as well say where a row is from
        titles["paired_by"].append(head.column("source").title)
    if titles["initial_time"] and head.column(*titles["time_control"]).mostly("[a-z]+"):
        titles["time_class"] += titles.pop("time_control")
    if not (titles["initial_time"] or head.column(*titles.get("time_control", ())).mostly(r"\d+(\.0*)?")):
        titles["increment"] = []
    if not (titles["opening"] or options.roles.get("opening")):  # alone, it may as well mean the variant
        titles["variation"] = titles["subvariation"] = []
    for role in titles.keys() - {"started_at", "time_of_day"}:
        titles[role] = titles[role][:1]
    places = _places_in_pairing_list(head, titles, free, options)
    for role, title in options.roles.items():
        if role not in places:
            titles[role] = [head.column(title).title] if title else []
    titles |= {role: [head.titles[place]] for role, place in places.items()}
    if "year" in options.roles and "started_at" not in options.roles:
        titles["started_at"] = []
    titles["as exported"] = [title for title in _OWN_TITLES if column_key(title) in free and "site" in free]
    occurrences = {role: head.keys[:place].count(head.keys[place]) for role, place in places.items()}
    return Roles(head, {role: found for role, found in titles.items() if found}, occurrences)


def _places_in_pairing_list(
    head: Rows, titles: dict[str, list[str]], free: set[str], options: TableOptions
) -> dict[str, int]:
    """The roles that only a column's place can tell."""
    white, black = (column_key(options.roles.get(side) or "".join(titles[side])) for side in SIDES)
    places: dict[str, int] = {}
    if white == black:  # one name for both, or none
        if not (players := _pair_named(head, white or "name")):
            if not (white or titles["moves"] or "pgn" in head.keys or "moves" in options.roles):
                raise header(options).missing(head.file, [head.titles])
            return {}
        places |= players._asdict()
    elif white and black:
        players = Pair(head.keys.index(white), head.keys.index(black))
    else:
        return {}
    pairs = _rating_pairs(head, free)
    if ratings := next(filter(None, (_by_player(players, pair) for pair in pairs)), None):
        places |= {f"{side}_rating": place for side, place in ratings._asdict().items()}
    if places or "bo" in head.keys:
        for side, place in players._asdict().items():
            if _holds_titles(head, place - 1) and head.keys[place - 1] in free:
                places[f"{side}_title"] = place - 1
    settled = {role for role in titles if titles[role] or role in options.roles} - set(SIDES)
    return {role: place for role, place in places.items() if role not in settled}


def is_from_chesscom_api(rows: Rows) -> bool:
    return "timeclass" in rows.keys and bool({"rules", "whiteresult"} & set(rows.keys))


def _holds_records(column: TableColumn) -> bool:
    return pa.types.is_nested(column.values.type) or column.mostly(r"\{.*:.*\}")


def _assign_time_columns(head: Rows, titles: dict[str, list[str]]) -> None:
    """A column named Time may hold times of day, whole moments, or something else altogether."""
    columns = [head.column(title) for title in titles["time_of_day"]]
    moments = [column.title for column in columns if _holds_moments(column)]
    others = [column for column in columns if column.title not in moments]
    titles["time_of_day"] = [column.title for column in others if not column.mostly(_CLOCK + r"|\d+")]
    if "utcdate" in head.keys and not moments:  # as in PGN, a local time goes only with a local date
        titles["time_of_day"] = [title for title in titles["time_of_day"] if column_key(title) == "utctime"]
    titles["started_at"] = moments + titles["started_at"]
    titles["ended_at"] = [title for title in titles["ended_at"] if _holds_moments(head.column(title))]
    if titles["started_at"] or not titles["year"]:
        titles["year"] = titles["month"] = titles["day"] = []


def _holds_moments(column: TableColumn) -> bool:
    if column.mostly(r"(1899-12-3\d|1900-01-01|1970-01-01)[ t].*"):  # a time of day, put on no real date
        return False
    return holds_dates(column) or column.only(are_counts(column)).mostly(_UNIX_TIME)


def warn_of_left_out(rows: Rows, roles: Roles, options: TableOptions) -> None:
    head = roles.rows
    left_out = head.other_columns([*dict(roles.taken), *options.ignored])
    pairs = _rating_pairs(head, {column.key for column in left_out})
    if pairs and "white_rating" not in roles and "white_rating" not in options.roles:
        rows.warn(
            f"the two columns {head.titles[pairs[0].white]} look like ratings, but whose is unclear, and "
            "they were left out. Name them WhiteElo and BlackElo."
        )
    for column in left_out:
        if column.key == "movedata" and "moves" not in roles:
            rows.warn(
                f"the moves in {column.title} are packed by Aix, and were left out. Add a column uci made by "
                f"Aix's to_uci(movedata); otherwise give --column ignore={column.title}."
            )
        elif _suggests_one_players_scores(column, roles["result"]):
            rows.warn(
                f"the scores were taken for White's, but the column {column.title} suggests that they are "
                "one player's. If so, write them as 1-0 and 0-1; otherwise give "
                f"{column.flag_to_ignore}."
            )
        elif found := _looks_like(column, roles):
            role, what = found
            if role not in options.roles:
                rows.warn(column.left_out_warning(what, "--column", f"{role}={column.title}"))


def warn_of_minutes(rows: Rows, roles: Roles, options: TableOptions) -> None:
    """A club writes 25 for 25 minutes, where PGN means seconds. Sites and clock readings leave no doubt."""
    settling = ("site", "url", "lichess_id", "time_class", "clocks", "white_clocks")
    if "time_control" in options.roles or any(role in roles for role in settling):
        return
    column = roles["time_control"]
    controls = [time_control_of(word) for word in column.words.drop_null().unique().to_pylist()]
    controls = [control for control in controls if control.is_bare]
    in_seconds = [control for control in controls if not control.is_absurd_in_seconds]
    if in_seconds and all(control.may_be_minutes for control in controls):
        minutes, seconds = (shlex.quote(f"time_control{unit}={column.title}") for unit in ("_minutes", ""))
        rows.warn(
            f"{in_seconds[0].base:g} in the column {column.title} was taken for seconds. For minutes, give "
            f"--column {minutes}; otherwise --column {seconds}."
        )


def _suggests_one_players_scores(column: TableColumn, results: TableColumn) -> bool:
    is_colour = bool(re.search("colou?r|side|playedas", column.key)) and column.mostly("w(hite)?|b(lack)?")
    return is_colour and "white" not in results.key and results.mostly(r"[01]?[.,]?\d+|1/2")


def _looks_like(column: TableColumn, roles: Roles) -> tuple[str, str] | None:
    """A role that no column plays and this one could, and that in words."""
    key = column.key
    has_tags = roles["moves"].mostly(r"(?s)\[.*")
    results_show_draws = roles["result"].matches(r"1/2.*|0?[.,]5.*|draw.*|=").any()
    if re.fullmatch("(is|was)?(draw|drawn|tie|tied)", key) and not results_show_draws:
        return "drawn", "a mark of draws"
    if has_tags or not column.filled.any():
        return None
    has_date = "started_at" in roles or "year" in roles
    has_time = "time_of_day" in roles or _has_clock_times(roles["started_at"])
    is_timely = re.search("date|time|start|played|created|when", key) is not None
    if not has_date and (holds_dates(column) or (is_timely and _holds_moments(column))):
        return "started_at", "a date"
    may_be_start = re.search("time|start|played|when", key) is not None
    if not has_time and may_be_start and _holds_moments(column) and _has_clock_times(column):
        return "started_at", "a time"
    if not has_time and holds_times_of_day(column) and not re.search("end|dur|length|left|clock", key):
        return "time_of_day", "a time of day"
    if not any(role in roles for role in ("time_control", "time_control_minutes", "initial_time")):
        if column.mostly(_CLOCK):
            is_in_minutes = column.mostly(r"'?([1-9]|1\d|2[05]) ?[+|].*")
            return "time_control_minutes" if is_in_minutes else "time_control", "a clock"
        if re.search("clock|control|^tc$|cadence", key):
            return "time_control", "a clock"
    if "variant" not in roles and (re.search("variant|rules", key) or _names_variants(column)):
        return "variant", "a variant"
    if "moves" not in roles and column.mostly(_MOVES):
        return "moves", "moves"
    for side in SIDES:
        whose = f"({side[0]}|{side})"
        if f"{side}_rating" not in roles and re.fullmatch(f"{whose}{_RATING}|{_RATING}{whose}", key):
            return f"{side}_rating", "a rating"
    return None


def _has_clock_times(column: TableColumn) -> bool:
    return column.mostly(r".*\d:\d\d.*|\d{10}.*|.*e\+\d+") and not column.mostly(r".* 00:00:00.*")


def _names_variants(column: TableColumn) -> bool:
    variants = [variant_named(word) for word in column.words.drop_null().to_pylist()]
    return 2 * sum(map(bool, variants)) > len(variants) and bool(set(variants) - {"standard", None})


def _pair_named(head: Rows, key: str) -> Pair | None:
    """In the order of the table."""
    keys = [key + ending for ending in _ENDINGS_OF_SECOND]
    places = [place for place, own in enumerate(head.keys) if own in keys]
    return Pair(*places) if len(places) == 2 and head.keys[places[0]] == key else None


def _rating_pairs(head: Rows, free: set[str]) -> list[Pair]:
    """The best first. `free` has the keys that no flag has spoken for."""
    pairs = filter(None, (_pair_named(head, key) for key in _RATING_KEYS))
    return [pair for pair in pairs if all(head.keys[place] in free for place in pair)]


def _by_player(players: Pair, pair: Pair) -> Pair | None:
    """The pair with White's column first; None if both columns stand to one side of both players."""
    if min(pair) > max(players) or max(pair) < min(players):
        return None
    return pair if players.white < players.black else Pair(pair.black, pair.white)


def _holds_titles(head: Rows, place: int) -> bool:
    """GM and the like stand before each player, in a column that has no name."""
    if place < 0 or not re.fullmatch(r"|unnamed\d+", head.keys[place]):
        return False
    column = head.column_at(place)
    return bool((column.matches("w?[a-z]{1,2}m|i{1,3}") == column.filled).all())


def require_same_roles(receipt: list[tuple[str, str, str]], options: ReadOptions) -> None:
    """Read by other columns, a stored table's games would count twice, or stay as they were."""
    for earlier in options.receipts:
        roles = {(table, title): role for table, title, role in earlier}
        if not all((table, title) in roles for table, title, _ in receipt):
            continue
        for table, title, role in receipt:
            if roles[table, title] != role and not {roles[table, title], role} <= _HARMLESS_ROLES:
                raise UsageError(
                    f"The store already holds {table}, read with other flags: its column {title} was "
                    f"{roles[table, title]}, not {role}. Give the same flags, or import it into a new store."
                )
