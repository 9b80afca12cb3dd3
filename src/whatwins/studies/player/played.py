"""The player's games move by move, for the topics that look at positions, and links to them."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.engine.positions import Position
from whatwins.games.move_times import TIMING_COLUMNS
from whatwins.games.readings import Readings, unpacked
from whatwins.games.scales import Scales
from whatwins.games.schema import with_columns
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import BASE_SECONDS, INCREMENT_SECONDS
from whatwins.rules.board import WHITE
from whatwins.rules.stored_games import StoredGames

MOST_LINKS = 5

_IN_A_LINK = ("site", "game_id", "is_white")
_COLUMNS = (
    *("key", "white", "black", "start_fen", "moves", "move_error", "evaluations", "evaluated_by"),
    *TIMING_COLUMNS,
    f"if(speed = 'correspondence', NULL, {BASE_SECONDS}) AS base",
    f"{INCREMENT_SECONDS} AS increment",
)


@dataclass(frozen=True)
class PlayedGames:
    """`games` are `load_history`'s selected ones, and `stored` has the store's columns for the same rows."""

    variant: str
    games: pd.DataFrame
    stored: pa.Table

    def take(self, rows: np.ndarray) -> "PlayedGames":
        return PlayedGames(self.variant, self.games.iloc[rows].reset_index(drop=True), self.stored.take(rows))

    @cached_property
    def replayed(self) -> StoredGames:
        return StoredGames(self.variant, self.stored)

    @cached_property
    def has_moves(self) -> np.ndarray:
        """Whether a game has moves, all legal."""
        return (self.replayed.plies > 0) & self.stored["move_error"].is_null().to_numpy()

    @cached_property
    def side(self) -> np.ndarray:
        """1 where the player had White and -1 where Black, which turns White's evaluations into theirs."""
        return np.where(self.games["is_white"], 1, -1)

    @cached_property
    def moves_first(self) -> np.ndarray:
        """Whether the player makes the half-moves 0, 2, 4 and so on."""
        return self.games["is_white"].to_numpy() == (self.replayed.first_turn == WHITE)

    @cached_property
    def latest_first(self) -> np.ndarray:
        """The rows, with those that have no date last."""
        backwards = self.games["started_at"].iloc[::-1]
        return backwards.sort_values(ascending=False, kind="stable").index.to_numpy()

    @cached_property
    def surplus(self) -> np.ndarray:
        """The score beyond what the ratings expect, which is a half in a game without them."""
        return (self.games["score"] - self.games["expected"].fillna(0.5)).to_numpy()

    @cached_property
    def clocks(self) -> Readings:
        """Milliseconds left after each half-move."""
        return unpacked(self.stored["clocks"], by_side=True)

    @cached_property
    def evaluations(self) -> Readings:
        """The games' own: White's centipawns after each half-move. Only those on the commonest scale."""
        return unpacked(self.stored["evaluations"], by_side=False)

    def position(self, row: int, ply: int) -> Position:
        """After `ply` half-moves of a game."""
        moves = self.stored["moves"][row].as_py() or b""
        return Position(self.stored["start_fen"][row].as_py(), moves[: 2 * ply])


def load_played(selection: Selection, player: Player, games: pd.DataFrame) -> PlayedGames:
    own = selection.narrow("own", f"{player.id}::UBIGINT IN (white_id, black_id)")
    stored = own.arrow(f"SELECT {', '.join(_COLUMNS)} FROM selected")
    scale = pa.array(Scales.of(stored["evaluated_by"].to_pandas()).evaluators[:1], pa.string())
    on_scale = pc.if_else(pc.is_in(stored["evaluated_by"], scale), stored["evaluations"], None)
    stored = with_columns(stored, evaluations=on_scale)
    rows = pc.index_in(pa.array(games["key"]), stored["key"].combine_chunks())
    return PlayedGames(selection.variant, games.reset_index(drop=True), stored.take(rows))


def known_parts(started_at: pd.Timestamp) -> int:
    """Of the year, month and day. A date such as 1985.??.?? is stored as its first moment."""
    if started_at != started_at.normalize() or started_at.day > 1:
        return 3
    return 2 if started_at.month > 1 else 1


def date_in_words(started_at: pd.Timestamp) -> str:
    """'9 March 2024', or as much of it as is known."""
    return " ".join(
        [str(started_at.day), f"{started_at:%B}", str(started_at.year)][-known_parts(started_at) :]
    )


def link(games: pd.DataFrame, row: int, ply: int = 0) -> str:
    """A game's address, or ''. Lichess's open from the player's side, after `ply` half-moves."""
    site, game_id, is_white = (games[name].iat[row] for name in _IN_A_LINK)
    return _address(site, game_id, is_white, ply)


def latest_links(games: pd.DataFrame, rows: np.ndarray, plies: np.ndarray | int = 0) -> str:
    """The addresses of the latest few of these games, separated by spaces."""
    ages = np.datetime64(0, "s") - games["started_at"].to_numpy()[rows]
    latest = np.argsort(ages, kind="stable")[:MOST_LINKS]  # those without a date sort last
    columns = (games[name].array.take(rows[latest]) for name in _IN_A_LINK)
    return " ".join(filter(None, map(_address, *columns, np.broadcast_to(plies, len(rows))[latest])))


def _address(site: object, game_id: object, is_white: object, ply: int) -> str:
    if site == "lichess" and re.fullmatch(r"\w{8}", str(game_id), re.ASCII):
        return f"https://lichess.org/{game_id}/{'white' if is_white else 'black'}{f'#{ply}' if ply else ''}"
    if site == "chesscom" and (number := re.fullmatch(r"(daily/)?([0-9]{1,15})", str(game_id))):
        return f"https://www.chess.com/game/{number[1] or 'live/'}{number[2]}"
    return ""
