"""From a selection to the focal players' History, within the memory limit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pyarrow as pa

from whatwins.errors import DataError, NoAnswerError
from whatwins.games.histories import History
from whatwins.games.names.view import rating_pool
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import session_gap_sql
from whatwins.studies.momentum.chess.asked_covariates import as_terms, read_covariates
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.text import counted

# Peak bytes for each game of a History while it is fitted, and what Python and its libraries take anyway.
_BYTES_PER_GAME = 750
_BYTES_PER_COVARIATE = 50
_BYTES_AT_REST = 400_000_000

_APPEARANCES = """
    WITH focal AS (
        SELECT unnest($ids::UBIGINT[]) AS id, generate_subscripts($ids::UBIGINT[], 1) - 1 AS player
    ), finished AS NOT MATERIALIZED (
        SELECT * FROM games WHERE score IS NOT NULL AND white_id IS DISTINCT FROM black_id
    ), appearances AS NOT MATERIALIZED (
        SELECT player, true AS as_white, finished.* FROM finished JOIN focal ON white_id = id
        UNION ALL
        SELECT player, false, finished.* FROM finished JOIN focal ON black_id = id
    )"""

# Lichess has multiplied gains, and not losses, since April 2019, to keep its ratings from sinking.
_GAIN_FACTOR = """if(started_at >= '2019-04-20', CASE pool
    WHEN 'lichess/ultrabullet' THEN 1.013 WHEN 'lichess/bullet' THEN 1.015 WHEN 'lichess/blitz' THEN 1.005
    WHEN 'lichess/rapid' THEN 1.015 WHEN 'lichess/classical' THEN 1.015
    WHEN 'lichess/atomic' THEN 1.02 WHEN 'lichess/antichess' THEN 1.02 ELSE 1 END, 1)::FLOAT"""

_HISTORY = """, marked AS NOT MATERIALIZED (
        SELECT *, key IN (
            SELECT key FROM selected WHERE white_id IN (SELECT id FROM focal)
            UNION ALL SELECT key FROM selected WHERE black_id IN (SELECT id FROM focal)
        ) AS selected FROM appearances
    )
    SELECT {columns} FROM marked {newest} ORDER BY player, started_at, game_id"""

_COLUMNS = f"""player::INTEGER AS player,
        coalesce(if(as_white, black_id, white_id), hash(key)) AS opponent,
        key AS game,
        coalesce(epoch(started_at), 'NaN') AS time,
        if(as_white, score, 1 - score)::DOUBLE AS score,
        coalesce(if(as_white, white_rating, black_rating)::DOUBLE, 'NaN') AS rating,
        coalesce(if(as_white, black_rating, white_rating)::DOUBLE, 'NaN') AS opponent_rating,
        coalesce(if(as_white, white_rating_change, black_rating_change)::DOUBLE, 'NaN') AS rating_change,
        selected,
        as_white::DOUBLE AS colour,
        hash({rating_pool("if(as_white, white_account, black_account)")}) AS pool,
        {_GAIN_FACTOR} AS gain_factor,
        termination IS NOT DISTINCT FROM 'time-forfeit' AS on_time,
        coalesce(time_known, false) AS time_known,
        tournament IS TRUE AS tournament,
        (if(as_white, 1, -1) * ((white_berserk IS TRUE)::INTEGER - (black_berserk IS TRUE)::INTEGER))::DOUBLE
            AS berserk,
        speed IS NOT DISTINCT FROM 'correspondence' AS correspondence,
        ({{gap}})::DOUBLE AS gap"""

_NEWEST = "QUALIFY row_number() OVER (PARTITION BY player ORDER BY started_at DESC, game_id DESC) <= {}"


@dataclass(frozen=True)
class Loaded:
    """`warnings` say what had to be left out, for lack of memory or of a covariate."""

    history: History
    warnings: list[str]


def focal_players(selection: Selection, min_games: int | None = None) -> list[Player]:
    players = selection.focal_players(min_games)
    if not players:
        needed = counted(selection.games_to_be_focal(min_games), "selected game")
        raise NoAnswerError(f"No player has {needed}; lower --min-games or give --player.")
    return players


def rows_that_fit(selection: Selection, covariates: Sequence[str] = ()) -> int:
    """How long a History can be under --memory."""
    room = selection.database.memory_bytes - _BYTES_AT_REST
    return room // (_BYTES_PER_GAME + _BYTES_PER_COVARIATE * len(covariates))


def sample_that_fits(selection: Selection, costs: np.ndarray, room: int) -> np.ndarray:
    """The places of a seeded sample of players, never none, whose `costs` add up to at most `room`."""
    order = np.random.default_rng(selection.seed).permutation(len(costs))
    return np.sort(order[: max(1, int(np.searchsorted(np.cumsum(costs[order]), room, "right")))])


def load_history(
    selection: Selection,
    players: Sequence[Player],
    session_gap: float | str | None = None,
    player_bytes: int = 0,
    covariates: Sequence[str] = (),
    rows: np.ndarray | None = None,
) -> Loaded:
    """All finished games of `players`, in every variant. The draws of each will take `player_bytes`.

    `rows` are those of `count_games`, if they are known.
    """
    rows = count_games(selection, players) if rows is None else rows
    settings = MomentumSettings(session_gap=session_gap, covariates=tuple(covariates))
    room = selection.database.memory_bytes - _BYTES_AT_REST
    costs = player_bytes + (_BYTES_PER_GAME + _BYTES_PER_COVARIATE * len(covariates)) * rows
    newest, warnings = "", []
    if costs.sum() > room:
        kept = sample_that_fits(selection, costs, room)
        parts = []
        if len(kept) < len(players):
            parts.append(f"a random {len(kept):,} of the {len(players):,} focal players")
        if costs[kept].sum() > room:
            newest = _NEWEST.format(room // _BYTES_PER_GAME)
            parts.append(f"the last {room // _BYTES_PER_GAME:,} games of {players[kept[0]].name}")
        warnings.append(
            f"To stay within --memory, this fits only {', and '.join(parts)}. "
            f"--memory {np.ceil((costs.sum() + _BYTES_AT_REST) / 1e9):.0f}GB would fit everything."
        )
        players = [players[index] for index in kept]

    sql = _APPEARANCES + _HISTORY.format(columns=history_columns(settings), newest=newest)
    try:
        table = selection.arrow(sql, _ids(players))
    except duckdb.Error as error:
        if not covariates:
            raise
        raise DataError(f"A covariate failed on these games: {str(error).splitlines()[0]}") from None
    warnings += _missing_covariates(table, settings)
    return Loaded(as_history(table, player_names(players), settings, selection.filters.last), warnings)


def history_columns(settings: MomentumSettings) -> str:
    """The select list for `as_history`, over a game's columns and `player`, `as_white` and `selected`."""
    columns = [_COLUMNS.format(gap=session_gap_sql(settings.session_gap))]
    for number, covariate in enumerate(read_covariates(settings.covariates)):
        columns.append(f"({covariate.sql}) AS covariate_{number}")
    return ", ".join(columns)


def as_history(
    table: pa.Table,
    names: Sequence[str],
    settings: MomentumSettings,
    last: int | None = None,
    kinds: Mapping[str, Counter[str]] | None = None,
) -> History:
    """Of `history_columns`, ordered by player and time. Only each player's `last` games stay selected.

    `kinds` has the counts of each column of text, where the table is only a part of the games.
    """
    columns = {name: table[name].to_numpy() for name in table.column_names if "covariate_" not in name}
    gap, correspondence = columns.pop("gap"), columns.pop("correspondence")
    history = History(names=tuple(names), session=np.zeros(len(table), int), **columns)
    waits = np.diff(history.time)
    continues = waits <= gap[:-1]
    if settings.session_gap is None:
        # Otherwise the order of play is unknown, or the earlier game is not yet over.
        timed = history.timed & ~correspondence
        continues &= timed[:-1] & timed[1:] & ((waits > 0) | history.repeats[1:])
    history = replace(history, session=np.concatenate([[0], np.cumsum(~continues)])[: len(table)])
    terms: dict[str, np.ndarray] = {}
    for number, covariate in enumerate(read_covariates(settings.covariates)):
        column = f"covariate_{number}"
        terms |= as_terms(covariate.name, table[column], history.selected, (kinds or {}).get(column))
    wanted = history.selected.copy()
    for values in terms.values():
        wanted &= np.isfinite(values)
    # A game between two focal players can be among the last of one and not of the other.
    if last:
        wanted &= history.games_to_end() < last
    covariates = {name: np.nan_to_num(values) for name, values in terms.items()}
    return replace(history, covariates=covariates).selecting(wanted)


def _missing_covariates(table: pa.Table, settings: MomentumSettings) -> Iterator[str]:
    for number, covariate in enumerate(read_covariates(settings.covariates)):
        missing = table[f"covariate_{number}"].filter(table["selected"]).is_null(nan_is_null=True).to_numpy()
        if len(missing) and missing.all():
            raise DataError(f"The covariate {covariate.name} is missing in every selected game.")
        if missing.any():
            yield (
                f"The covariate {covariate.name} is missing in {counted(missing.sum(), 'game')} "
                f"({missing.mean():.1%}), which are not fitted. coalesce() can give them a value."
            )


def _ids(players: Sequence[Player]) -> dict[str, list[int]]:
    return {"ids": [player.id for player in players]}


def count_games(selection: Selection, players: Sequence[Player]) -> np.ndarray:
    """The rows that each player would have in a History."""
    sql = _APPEARANCES + "SELECT player, count(*) AS games FROM appearances GROUP BY player"
    found = selection.database.query(sql, _ids(players))
    return np.bincount(found["player"].to_numpy(), found["games"].to_numpy(), len(players))


def player_names(players: Sequence[Player]) -> list[str]:
    namesakes = Counter(player.name.lower() for player in players)
    return [
        f"{player.name} ({player.site})" if namesakes[player.name.lower()] > 1 else player.name
        for player in players
    ]
