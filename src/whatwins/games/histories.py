"""The focal players' games as plain arrays: all that the models need, with no store behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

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
    berserk
        1 where only the player went berserk, -1 where only the opponent did, else 0.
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
    berserk: np.ndarray | None = None
    gain_factor: np.ndarray | None = None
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
        """These rows (a mask, or rising indices). Players who are left without a row are dropped."""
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
