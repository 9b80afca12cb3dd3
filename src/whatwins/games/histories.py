"""Players' games from their own side, in order of play and in sessions.

`history_columns` says what to read. `read_sides` reads it whole, and `games.by_player` a bucket at a time.
`as_history` turns either table into a History, row for row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from whatwins.games.names.people import with_site_where_shared
from whatwins.games.names.view import rating_pool
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import session_gap_sql
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.runs import changes


@dataclass(frozen=True)
class History:
    """One row for each finished game of each focal player, ordered by player and then by time.

    A game between two focal players is a row for each. Every array has one value a row.

    Attributes
    ----------
    names
        The focal players.
    player
        Index into `names`.
    opponent
        Any integer that stands for the opponent.
    game
        Any integer that stands for the game, the same in both of its rows.
    time
        Seconds since 1970 in UTC at the start; NaN when unknown.
    session
        Any integer that changes where a session starts.
    score
        The player's: 1, 0.5 or 0.
    rating, opponent_rating
        Before the game, in Elo points; NaN when unknown.
    selected
        Whether the filters chose the game as an outcome. The others count only as earlier games.
    colour
        1 for White and 0 for Black. None in a contest table, whose League holds who is at home.
    pool
        Any integer that stands for the account and the scale of the ratings. None where there is only one.
    rating_change
        The player's; NaN when unknown.
    gain_factor
        What the site multiplied a gain in rating by. None means 1.
    on_time
        Whether the clock decided the game.
    time_known
        Whether `time` has the time of day. None means that it always has.
    tournament
        Whether the game is known to be a tournament's.
    correspondence
        Whether the game was played over days.
    berserk
        1 where only the player went berserk, -1 where only the opponent did, else 0.
    seconds_played
        How long the game lasted, by its clocks; NaN when unknown.
    covariates
        The user's own columns, from the player's side, with no value missing.
    """

    names: tuple[str, ...]
    player: np.ndarray
    opponent: np.ndarray
    game: np.ndarray
    time: np.ndarray
    session: np.ndarray
    score: np.ndarray
    rating: np.ndarray
    opponent_rating: np.ndarray
    selected: np.ndarray
    colour: np.ndarray | None = None
    pool: np.ndarray | None = None
    rating_change: np.ndarray | None = None
    on_time: np.ndarray | None = None
    time_known: np.ndarray | None = None
    tournament: np.ndarray | None = None
    correspondence: np.ndarray | None = None
    berserk: np.ndarray | None = None
    gain_factor: np.ndarray | None = None
    seconds_played: np.ndarray | None = None
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.player)

    @cached_property
    def starts_player(self) -> np.ndarray:
        """Whether a row is its player's first."""
        return changes(self.player)

    @cached_property
    def starts_session(self) -> np.ndarray:
        """Whether a row is the first of a session."""
        return self.starts_player | changes(self.session)

    @property
    def timed(self) -> np.ndarray:
        """Whether a game's time of day is known."""
        return np.isfinite(self.time) & (True if self.time_known is None else self.time_known)

    @property
    def waits(self) -> np.ndarray:
        """Seconds since the start of the player's previous game; NaN unless both times of day are known."""
        waits = np.diff(np.where(self.timed, self.time, np.nan), prepend=np.nan)
        return np.where(self.starts_player, np.nan, waits)

    @property
    def plays_on(self) -> np.ndarray:
        """1 where the session goes on after a game, and 0 where it ends. NaN where that is unknown."""
        goes_on = ~np.roll(self.starts_session, -1)
        known = self.timed & ~np.roll(self.starts_player, -1)
        for kind in (self.pool, self.correspondence):
            # Games of a kind after which nobody ever plays on have no sessions to end.
            if kind is not None:
                known &= np.isin(kind, kind[goes_on])
        return np.where(known, goes_on, np.nan)

    @property
    def is_rematch(self) -> np.ndarray:
        """Whether the opponent is that of the session's game before."""
        return ~self.starts_session & ~changes(self.opponent)

    @property
    def repeats(self) -> np.ndarray:
        """Whether a row is the one before it again: the same players, second, colours, ratings and result."""
        columns = [self.opponent, self.time, self.score, self.rating, self.opponent_rating, self.colour]
        differs = np.any([changes(column) for column in columns if column is not None], axis=0)
        return self.timed & ~self.starts_player & ~differs

    @cached_property
    def ladder(self) -> np.ndarray:
        """A number from 0 for each player and pool: one chain of ratings."""
        if self.pool is None:
            return self.player
        pools, pool = np.unique(self.pool, return_inverse=True)
        return np.unique(self.player.astype(np.int64) * len(pools) + pool, return_inverse=True)[1]

    @property
    def after_hole(self) -> np.ndarray:
        """1 where the rating is not the ladder's last rating plus its change, as when games are missing.

        0 where it is, and NaN where that cannot be told.
        """
        holes = np.full(len(self), np.nan)
        if self.rating_change is not None:
            rating_after = self.rating + self.rating_change
            rated = np.flatnonzero(np.isfinite(rating_after))
            rated = rated[np.argsort(self.ladder[rated], kind="stable")]
            follows = np.flatnonzero(~changes(self.ladder[rated]))
            holes[rated[follows]] = rating_after[rated[follows - 1]] != self.rating[rated[follows]]
        return holes

    @cached_property
    def derived(self) -> dict[str, np.ndarray]:
        """Columns that are slow to compute, kept by name for the next model that needs them."""
        return {}

    @property
    def rating_gap(self) -> np.ndarray:
        """The player's rating minus the opponent's."""
        return self.rating - self.opponent_rating

    @property
    def expected_score(self) -> np.ndarray:
        """By Elo's formula; NaN without ratings."""
        return 1 / (1 + np.exp(-LOG_ODDS_PER_ELO * self.rating_gap))

    @property
    def surprise(self) -> np.ndarray:
        """The score minus the expected score; 0 without ratings."""
        return np.nan_to_num(self.score - self.expected_score)

    def take(self, rows: np.ndarray) -> "History":
        """These rows: a mask, or indices that keep each player's together. Players with none are dropped."""
        columns: dict[str, Any] = {
            column.name: values[rows]
            for column in fields(self)
            if isinstance(values := getattr(self, column.name), np.ndarray)
        }
        starts = changes(columns["player"])
        names = tuple(self.names[player] for player in columns["player"][starts])
        columns["player"] = np.cumsum(starts, dtype=np.int32) - 1
        covariates = {name: values[rows] for name, values in self.covariates.items()}
        return replace(self, names=names, covariates=covariates, **columns)

    def selecting(self, wanted: np.ndarray) -> "History":
        """With only the `wanted` rows still selected. Players who have none are dropped."""
        selected = self.selected & wanted
        has_any = np.bincount(self.player[selected], minlength=len(self.names)) > 0
        narrowed = replace(self, selected=selected)
        return narrowed if has_any.all() else narrowed.take(has_any[self.player])

    def games_to_end(self) -> np.ndarray:
        """For each row, how many of its player's selected games come after it."""
        so_far = np.cumsum(self.selected)
        totals = np.cumsum(np.bincount(self.player[self.selected], minlength=len(self.names)))
        return totals[self.player] - so_far


def own(column: str) -> str:
    """SQL for `white_COLUMN` or `black_COLUMN`, whichever is the player's."""
    return f"if(as_white, white_{column}, black_{column})"


def opponents(column: str) -> str:
    return f"if(as_white, black_{column}, white_{column})"


POOL_NAME = rating_pool(own("account"))
# Games without a time come last.
ORDER_OF_PLAY = ("player", "time", "game_id")

# Numbers are read in the narrowest type that holds them exactly, since they may go through the disk.
_COLUMNS = {
    "player": "player",
    "time": "coalesce(epoch(started_at), 'NaN')",
    "game_id": "game_id",
    "game": "key",
    # An opponent without a name is a new one each time.
    "opponent": f"coalesce({opponents('id')}, hash(key))",
    "score": "if(as_white, score, 1 - score)",
    "rating": f"coalesce({own('rating')}::FLOAT, 'NaN')",
    "opponent_rating": f"coalesce({opponents('rating')}::FLOAT, 'NaN')",
    "selected": "selected",
    "colour": "as_white",
    "pool": f"hash({POOL_NAME})",
    "time_known": "time_known IS TRUE",
    "tournament": "tournament IS TRUE",
    "correspondence": "speed IS NOT DISTINCT FROM 'correspondence'",
}
# The fields of a History that are read only when they are asked for.
DETAILS = {
    "rating_change": f"coalesce({own('rating_change')}::FLOAT, 'NaN')",
    "on_time": "termination IS NOT DISTINCT FROM 'time-forfeit'",
    "berserk": f"({own('berserk')} IS TRUE)::TINYINT - ({opponents('berserk')} IS TRUE)::TINYINT",
    "seconds_played": "coalesce(duration::FLOAT, 'NaN')",
    # Lichess has multiplied gains, and not losses, since April 2019, to keep its ratings from sinking.
    "gain_factor": """if(started_at >= '2019-04-20', CASE pool
        WHEN 'lichess/ultrabullet' THEN 1.013 WHEN 'lichess/bullet' THEN 1.015 WHEN 'lichess/blitz' THEN 1.005
        WHEN 'lichess/rapid' THEN 1.015 WHEN 'lichess/classical' THEN 1.015
        WHEN 'lichess/atomic' THEN 1.02 WHEN 'lichess/antichess' THEN 1.02 ELSE 1 END, 1)::FLOAT""",
}
_WIDENED = ("score", "rating", "opponent_rating", "rating_change", "colour", "berserk")

_FINISHED = "score IS NOT NULL AND white_id IS DISTINCT FROM black_id"
_HAS_A_PLACE = "white_id IN (SELECT id FROM places) OR black_id IN (SELECT id FROM places)"


def history_columns(session_gap: float | str | None, further: Mapping[str, str]) -> str:
    """A SQL select list: what `as_history` needs, and the `further` columns, such as `DETAILS`.

    Those are SQL over a game's columns, `as_white` and the player's `id`.
    """
    columns = {**_COLUMNS, "session_gap": f"({session_gap_sql(session_gap)})::DOUBLE", **further}
    return ", ".join(f"({sql}) AS {name}" for name, sql in columns.items())


def sides_sql(games: str, selected: str, *, everyone: bool = False) -> str:
    """SQL for a row for each side of each finished game. `selected` is SQL for whether the filters chose it.

    `player` is from the table `places`, and leaves out whoever is not there. For `everyone` it is the id.
    """
    players = "(SELECT id AS player, * FROM sides WHERE id IS NOT NULL)"
    return f"""
        WITH finished AS MATERIALIZED (
            SELECT *, ({selected}) IS TRUE AS selected FROM {games} WHERE {_FINISHED}
        ), sides AS (
            SELECT true AS as_white, white_id AS id, * FROM finished
            UNION ALL SELECT false, black_id, * FROM finished
        )
        FROM {players if everyone else "sides JOIN places USING (id)"}"""


def player_names(players: Sequence[Player]) -> list[str]:
    return with_site_where_shared([one.name for one in players], [one.site for one in players])


def places_of(players: Sequence[Player]) -> pa.Table:
    """Each one's `id`, and as `player` their place in the list."""
    ids = pa.array([player.id for player in players], pa.uint64())
    return pa.table({"id": ids, "player": np.arange(len(players), dtype=np.int32)})


def count_games(selection: Selection, players: Sequence[Player]) -> np.ndarray:
    """The rows that each player would have in a History."""
    selection.database.connection.register("places", places_of(players))
    found = selection.database.query(
        f"""SELECT player, count(*) AS games
        FROM (SELECT unnest([white_id, black_id]) AS id FROM games WHERE {_FINISHED}) JOIN places USING (id)
        GROUP BY player"""
    )
    return np.bincount(found["player"].to_numpy(), found["games"].to_numpy(), len(players))


def read_sides(
    selection: Selection, columns: str, players: Sequence[Player], newest: int | None = None
) -> pa.Table:
    """The `history_columns` of the players' finished games, or of each one's `newest`, in order of play.

    They are of every variant, selected or not, since the game before a selected one can be any.
    """
    selection.database.connection.register("places", places_of(players))
    games = "rated_games" if selection.computed_ratings else "games"
    sides = sides_sql(
        f"(FROM {games} WHERE {_HAS_A_PLACE})", f"key IN (SELECT key FROM selected WHERE {_HAS_A_PLACE})"
    )
    sql = f"SELECT {columns} FROM ({sides})"
    if newest is not None:
        age = "row_number() OVER (PARTITION BY player ORDER BY started_at DESC, game_id DESC)"
        sql += f" QUALIFY {age} <= {newest}"
    return selection.arrow(f"{sql} ORDER BY {', '.join(ORDER_OF_PLAY)}")


def as_history(sides: pa.Table, names: Sequence[str] | None, session_gap: float | str | None) -> History:
    """Of `history_columns` with this `session_gap`. `names` are by place; with None, ids stand for them."""
    wanted = {column.name for column in fields(History)}
    columns = {name: sides[name].to_numpy() for name in sides.column_names if name in wanted}
    columns |= {name: columns[name].astype(float) for name in _WIDENED if name in columns}
    starts = changes(columns["player"])
    present = tuple(str(player) if names is None else names[player] for player in columns["player"][starts])
    columns["player"] = np.cumsum(starts, dtype=np.int32) - 1
    history = History(names=present, session=columns["player"], **columns)

    # A game continues the session if it starts within the gap that the game before it allows.
    allowed = np.roll(sides["session_gap"].to_numpy(), 1)
    continues = ~starts & (np.diff(history.time, prepend=np.nan) <= allowed)
    if session_gap is None:
        # Not where the order of play is unknown, nor by correspondence, where games overlap.
        live = ~sides["correspondence"].to_numpy()
        continues &= live & np.roll(live, 1) & ((history.waits > 0) | history.repeats)
    return replace(history, session=np.cumsum(~continues) - 1)
