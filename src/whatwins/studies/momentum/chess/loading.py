"""What the models of chess are fitted to: the focal players' History, with each `--covariate` as its terms.

All budgeting of `--memory` is here: whether to fit by buckets, and whom to leave out, with a warning.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.histories import DETAILS, History, as_history, history_columns, player_names, read_sides
from whatwins.games.public_view import add_unpackers
from whatwins.games.schema import AFTER_THE_GAME, GAME_SCHEMA
from whatwins.games.selection import Player, Selection
from whatwins.games.user_sql import blamed_on, columns_named
from whatwins.memory import BYTES_AT_REST, room_in
from whatwins.studies.momentum.chess.screening import ENOUGH_LEFT, Doubt
from whatwins.studies.momentum.fit import approximates
from whatwins.studies.momentum.models import FITTED_ROWS_COLUMNS
from whatwins.studies.momentum.settings import AUTO, MomentumSettings
from whatwins.text import counted

# Peak bytes for each game of a History while it is fitted.
_BYTES_PER_GAME = 750
_BYTES_PER_COVARIATE = 50
_MOST_ROWS_HELD = 500_000
# What the fits keep of one player: in the approximation, and in each fit's tables.
_BYTES_PER_PLAYER, _BYTES_PER_PLAYER_AND_FIT = 1500, 1200

# Where the regulars are too few, the busiest with this many games are followed, until the rows are ample.
FEWEST_GAMES, _AMPLE_ROWS = 10, 100_000

MOST_KINDS = 20
LARGEST = 1e100

_COLUMNS = (*GAME_SCHEMA.names, "as_white")
_TEXT = r"'[^']*'"
_OWN_TERM = re.compile(
    r"alpha|beta|colour|rating|draw|first_game|(session|opponent)_(sum|form)|(rating_swing|recent_form)_\d+"
    r"|(last_)?berserk|(log_)?place|(win|loss)_on_time|earlier_results?|quickest_form"
    rf"|{FITTED_ROWS_COLUMNS}"
)

# For each covariate that is text, by its column: the selected games of each kind.
Kinds = Mapping[str, Counter[str]]


class Loaded(NamedTuple):
    """`warnings` say what had to be left out, for lack of memory or of a covariate."""

    history: History
    warnings: list[str]


def focal_players(selection: Selection, settings: MomentumSettings) -> list[Player]:
    """By default the regulars; but where they play little of a crowd's games, those with fewer games too.

    The published models read low on short careers, so asked for alone they keep to the regulars.
    """
    players, least = selection.focal_players(settings.min_games), settings.min_games
    is_free = least is None and not selection.filters.last and settings.verdict_fits
    if is_free and sum(player.games for player in players) < min(selection.games, _AMPLE_ROWS) / 2:
        if not _is_all_tournaments(selection):
            least = FEWEST_GAMES
            players = selection.focal_players(least)  # the same, if they are named or own the sources
            is_needed = np.cumsum([player.games for player in players]) <= _AMPLE_ROWS
            players = players[: is_needed.sum() + 1]
        elif not players:
            raise NoAnswerError(
                f"These games can give no verdict: they {Doubt.TOURNAMENT.cause}. {Doubt.TOURNAMENT.remedy} "
                f"To see the models' figures all the same, give --min-games {FEWEST_GAMES}."
            )
    if not players:
        needed = counted(selection.games_to_be_focal(least), "selected game")
        raise NoAnswerError(f"No player has {needed}; lower --min-games or give --player.")
    return players


def _is_all_tournaments(selection: Selection) -> bool:
    """Or so nearly that following more players would only take longer to give no verdict."""
    sql = "SELECT count(*) FILTER (tournament IS NOT TRUE) AS games FROM selected"
    outside = sum(rows[0]["games"] for rows in selection.map_query(sql, pa.Table.to_pylist))
    return outside < min(ENOUGH_LEFT, selection.games / 10)


def fits_by_buckets(selection: Selection, rows: np.ndarray, settings: MomentumSettings) -> bool:
    """Whether to approximate players with these `rows` a bucket at a time, as `population` does."""
    room = rows_that_fit(selection, settings)
    samples_share = len(rows) * _sample_bytes(settings, exact=True) / selection.database.memory_bytes
    samples_fit = rows.sum() <= room * (1 - 2 * samples_share)
    # Games that are held can be sampled after all, should the approximation be poor.
    is_held = settings.method == AUTO and samples_fit and rows.sum() <= _MOST_ROWS_HELD
    # A bucket holds whole players. `load_history` cuts a career that is too long for one, and says so.
    return approximates(rows, settings, samples_fit) and not is_held and rows.max() <= room


def _game_bytes(settings: MomentumSettings) -> int:
    return _BYTES_PER_GAME + _BYTES_PER_COVARIATE * len(settings.covariates)


def _sample_bytes(settings: MomentumSettings, exact: bool) -> int:
    """For one player: alpha and beta in every exact fit, and the widest fit of a further question."""
    terms = 10 if settings.has_further_questions else 0
    if exact:
        terms += 2 * len(settings.fits) * max(1, len(settings.subsets)) * max(1, len(settings.cohorts))
    return 4 * settings.posterior_draws * terms


def rows_that_fit(selection: Selection, settings: MomentumSettings) -> int:
    """How long a History can be under --memory."""
    return room_in(selection.database.memory_bytes) // _game_bytes(settings)


def players_that_fit(selection: Selection, players: int, settings: MomentumSettings) -> np.ndarray:
    """The places of all the players, or of a random part where even their summaries pass --memory."""
    fits = len(settings.fits) * max(1, len(settings.subsets))
    each = _BYTES_PER_PLAYER + _BYTES_PER_PLAYER_AND_FIT * fits
    return _sample_that_fits(selection, np.full(players, each), selection.database.memory_bytes // 2)


def players_to_hold(selection: Selection, rows: np.ndarray, settings: MomentumSettings) -> np.ndarray:
    """The places of those whose games are loaded whole, for what is not done a bucket at a time."""
    return _sample_that_fits(selection, rows, min(_MOST_ROWS_HELD, rows_that_fit(selection, settings)))


def _sample_that_fits(selection: Selection, costs: np.ndarray, room: int) -> np.ndarray:
    """The places of a seeded sample of players, never none, whose `costs` add up to at most `room`."""
    order = np.random.default_rng(selection.seed).permutation(len(costs))
    return np.sort(order[: max(1, int(np.searchsorted(np.cumsum(costs[order]), room, "right")))])


def load_history(
    selection: Selection, players: Sequence[Player], rows: np.ndarray, settings: MomentumSettings, exact: bool
) -> Loaded:
    """All finished games of `players`, who have these `rows`. An `exact` fit needs room for its samples."""
    room = room_in(selection.database.memory_bytes)
    costs = _sample_bytes(settings, exact) + _game_bytes(settings) * rows
    newest, warnings = None, []
    if costs.sum() > room:
        kept = _sample_that_fits(selection, costs, room)
        parts = []
        if len(kept) < len(players):
            parts.append(f"a random {len(kept):,} of the {len(players):,} focal players")
        if costs[kept].sum() > room:
            newest = room // _BYTES_PER_GAME
            parts.append(f"the last {newest:,} games of {players[kept[0]].name}")
        warnings.append(
            f"To stay within --memory, this fits only {', and '.join(parts)}. "
            f"--memory {np.ceil((costs.sum() + BYTES_AT_REST) / 1e9):.0f}GB would fit everything."
        )
        players = [players[index] for index in kept]

    try:
        sides = read_sides(selection, model_columns(settings), players, newest)
    except (duckdb.DataError, duckdb.ProgrammingError) as error:
        if not settings.covariates:
            raise
        raise NoAnswerError(f"A covariate failed on these games: {str(error).splitlines()[0]}") from None
    warnings += _missing_covariates(sides, settings)
    kinds, names = count_kinds(sides), player_names(players)
    return Loaded(model_history(sides, names, settings, selection.filters.last, kinds), warnings)


def model_columns(settings: MomentumSettings) -> str:
    """The select list for `model_history`."""
    covariates = {column: covariate.sql for column, covariate in _by_column(settings).items()}
    return history_columns(settings.session_gap, DETAILS | covariates)


def model_history(
    sides: pa.Table, names: Sequence[str], settings: MomentumSettings, last: int | None, kinds: Kinds
) -> History:
    """Only games that have every covariate stay selected, and of those each player's `last`.

    `kinds` are counted over all the games, of which `sides` may be a part.
    """
    history = as_history(sides, names, settings.session_gap)
    terms: dict[str, np.ndarray] = {}
    for column, covariate in _by_column(settings).items():
        if _is_text(sides[column]):
            terms |= _text_terms(covariate.name, sides[column], kinds[column])
        else:
            terms[covariate.name] = _number_term(covariate.name, sides[column], history.selected)
    wanted = history.selected.copy()
    for values in terms.values():
        wanted &= np.isfinite(values)
    # A game between two focal players can be among the last of one and not of the other.
    if last:
        wanted &= history.games_to_end() < last
    covariates = {name: np.nan_to_num(values) for name, values in terms.items()}
    return replace(history, covariates=covariates).selecting(wanted)


class Covariate(NamedTuple):
    """`sql` is over a game's columns and `as_white`, and `columns` are those that it names."""

    name: str
    sql: str
    columns: frozenset[str]

    @classmethod
    def described_by(cls, given: str) -> "Covariate":
        """`given` is SQL, or White's column and Black's with a comma; either may follow `NAME=`."""
        name = text = given.strip()
        named = re.fullmatch(r"(\w+)\s*=(?!=)(.*)", text, re.DOTALL)
        if named and named[1].lower() not in _COLUMNS:
            name, text = named[1], named[2].strip()
        if pair := re.fullmatch(r"(\w+)\s*,\s*(\w+)", text):
            text = f"if(as_white, 1, -1) * ({pair[1]}::DOUBLE - {pair[2]}::DOUBLE)"
        with blamed_on(f"covariate {name}", "game", _COLUMNS):
            sql = str(duckdb.SQLExpression(text))
        columns = frozenset(columns_named(sql, _COLUMNS))
        sql = re.sub(
            rf'{_TEXT}|"?\b(moves|clocks|evaluations)\b"?',
            lambda found: f"unpack_{found[1]}({found[1]})" if found[1] else found[0],
            sql,
            flags=re.IGNORECASE,
        )
        return cls(f"{name} (covariate)" if _OWN_TERM.fullmatch(name) else name, sql, columns)


def _by_column(settings: MomentumSettings) -> dict[str, Covariate]:
    covariates = map(Covariate.described_by, settings.covariates)
    return {f"covariate_{number}": covariate for number, covariate in enumerate(covariates)}


def try_covariates(selection: Selection, settings: MomentumSettings) -> Iterator[str]:
    """Make them ready to load. Gives warnings, and raises UsageError for one that cannot be a term."""
    covariates = _by_column(settings).values()
    if len({covariate.name for covariate in covariates}) < len(covariates):
        raise UsageError("Two covariates have the same name.")
    if covariates:
        add_unpackers(selection.database.connection)
    for name, sql, columns in covariates:
        # WHERE refuses sums and windows, whose values would depend on which games are loaded together.
        with blamed_on(f"covariate {name}", "game", _COLUMNS):
            (kind,) = selection.arrow(
                f"SELECT {sql} FROM (SELECT *, true AS as_white FROM games LIMIT 0) WHERE ({sql}) IS NULL"
            ).schema.types
        if pa.types.is_temporal(kind) or pa.types.is_nested(kind) or pa.types.is_binary(kind):
            raise UsageError(
                f"The covariate {name} must be a number, true or false, or text, such as hour(started_at) "
                "or clocks[10]."
            )
        if late := sorted(columns & AFTER_THE_GAME):
            yield (
                f"The covariate {name} uses {late[0]}, which is not known before the game. Allowing for it "
                "can hide or fake an effect of the last result."
            )
        if "evaluations" in columns and selection.scales.are_mixed:
            yield selection.scales.mixture
        sides = {column.partition("_")[0] for column in columns} & {"white", "black"}
        if sides and "as_white" not in columns:
            yield (
                f"The covariate {name} has the same value whichever side the focal player has. For their "
                "own minus the opponent's give a pair, such as white_rating,black_rating, or use as_white."
            )


def _missing_covariates(sides: pa.Table, settings: MomentumSettings) -> Iterator[str]:
    for column, covariate in _by_column(settings).items():
        missing = sides[column].filter(sides["selected"]).is_null(nan_is_null=True).to_numpy()
        if len(missing) and missing.all():
            raise NoAnswerError(f"The covariate {covariate.name} is missing in every selected game.")
        if missing.any():
            yield (
                f"The covariate {covariate.name} is missing in {counted(missing.sum(), 'game')} "
                f"({missing.mean():.1%}), which are not fitted. coalesce() can give them a value."
            )


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_dictionary(column.type)


def count_kinds(sides: pa.Table) -> Kinds:
    return {
        column: Counter(sides[column].cast(pa.string()).filter(sides["selected"]).drop_null().to_pylist())
        for column in sides.column_names
        if column.startswith("covariate_") and _is_text(sides[column])
    }


def _number_term(name: str, column: pa.ChunkedArray, selected: np.ndarray) -> np.ndarray:
    """NaN where it is missing."""
    values = column.cast(pa.float64(), safe=False).to_numpy()
    if (np.abs(values[selected]) > LARGEST).any():
        raise NoAnswerError(f"The covariate {name} is infinite or beyond {LARGEST:g} in some game.")
    return values


def _text_terms(name: str, column: pa.ChunkedArray, counts: Counter[str]) -> dict[str, np.ndarray]:
    """A term for each kind but the commonest. NaN where it is missing."""
    text = pd.Series(column.cast(pa.string()).to_numpy())
    kinds = sorted(counts, key=lambda kind: (-counts[kind], kind))
    if len(kinds) > MOST_KINDS:
        raise NoAnswerError(
            f"The covariate {name} has {len(kinds):,} kinds of text, and the limit is {MOST_KINDS}. "
            f"Group them, as left(eco, 1) does, or test for one, as in eco = 'B01'."
        )
    if len(kinds) < 2:
        return {name: np.where(text.isna(), np.nan, 0)}
    return {f"{name}: {kind}": np.where(text.isna(), np.nan, text == kind) for kind in kinds[1:]}
