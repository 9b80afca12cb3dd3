"""From a selection to the sums, one bucket of players at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pyarrow.compute as pc

from whatwins.games.by_player import Bucket, by_player, likely_rows, selected_rows
from whatwins.games.conditions import chosen_conditions
from whatwins.games.names.view import rating_pool
from whatwins.games.schema import SPEEDS
from whatwins.games.selection import Player, Selection
from whatwins.studies.momentum.covariates import lagged
from whatwins.studies.momentum.history import changes
from whatwins.studies.momentum.luck.moments import CLUSTERS
from whatwins.studies.momentum.luck.pairs import Pairs, PlayerGames, Sums, add_sums
from whatwins.studies.shared.sessions import BASE_SECONDS, INCREMENT_SECONDS, session_gap_sql

# SQL for the games that cannot be used, and the words for them.
UNTRUSTED = {
    "time_known IS NOT TRUE": "have no time of day, so their order is unknown. Export them again with times",
    "site = 'chesscom'": (
        "are from Chess.com, whose ratings before a game must be rebuilt from its result, so that the draw "
        "is not free of that result. The other models can use them"
    ),
    "speed IS NOT DISTINCT FROM 'correspondence'": "are by correspondence, and overlap. Choose a --speed",
}
TRUSTED = f"NOT ({' OR '.join(UNTRUSTED)})"

_PLIES = "coalesce(nullif(plies, 0), 70)"
_USUAL_DURATION = f"(2 * {BASE_SECONDS} + {_PLIES} * {INCREMENT_SECONDS}) * least({_PLIES} / 110, 0.85)"
_OWN_OPENING = "if(as_white, white_opening_seconds, black_opening_seconds)"
# Clocks in whole seconds can show none used, which has no logarithm.
_OPENING_SECONDS = f"if({_OWN_OPENING} < 1, 1, {_OWN_OPENING})"

_COLUMNS = f"""
    id, key, as_white,
    coalesce(if(as_white, black_id, white_id), hash(key)) AS opponent,
    hash({rating_pool("if(as_white, white_account, black_account)")}) AS pool,
    coalesce(if(time_known, epoch(started_at), NULL), 'NaN') AS time,
    coalesce(duration, {_USUAL_DURATION}, 0)::FLOAT AS duration,
    if(as_white, score, 1 - score) AS score,
    coalesce(if(as_white, white_rating, black_rating)::FLOAT, 'NaN') AS rating,
    coalesce(if(as_white, black_rating, white_rating)::FLOAT, 'NaN') AS opponent_rating,
    (selected AND {TRUSTED} AND white_rating > 0 AND black_rating > 0) IS TRUE AS usable,
    tournament IS TRUE AS tournament,
    coalesce(list_position({list(SPEEDS)}, speed) - 1, -1)::TINYINT AS speed,
    coalesce(TRY(ln({_OPENING_SECONDS} / ({BASE_SECONDS} + 15 * {INCREMENT_SECONDS}))), 'NaN')::FLOAT
        AS pace"""

# A cluster is a player. One who has a large share of all the games is cut into stretches of at least this.
_SHORTEST_STRETCH = 20


def load_sums(
    selection: Selection, players: Sequence[Player] | None, session_gap: float | str | None
) -> tuple[Sums, int]:
    """The sums over `players`, or over everyone, and the number of players who have a pair of games."""
    stretch = max(selected_rows(selection, players) // (10 * CLUSTERS), _SHORTEST_STRETCH)
    columns = f"{_COLUMNS}, ({session_gap_sql(session_gap)})::FLOAT AS session_gap"
    filters = selection.filters
    band = (filters.min_rating or 0, np.inf if filters.max_rating is None else filters.max_rating)
    with by_player(_at_any_rating(selection), columns, players, likely_rows(selection, players)) as buckets:
        # In personal exports the opponents' other games are missing.
        if players is None:
            list(buckets.map(_send_last_results, "Opponents"))
        found = buckets.map(partial(_bucket_sums, stretch, band, players is None), "The luck of the draw")
        return reduce(lambda total, more: (add_sums(total[0], more[0]), total[1] + more[1]), found)


def _at_any_rating(selection: Selection) -> Selection:
    """A limit on the opponent's rating would bend the draw, and one on the later game choose by result."""
    unlimited = replace(selection.filters, min_rating=None, max_rating=None)
    limits = set(chosen_conditions(selection.filters)) - set(chosen_conditions(unlimited))
    kept = tuple(condition for condition in selection.conditions if condition not in limits)
    return replace(selection, conditions=kept, wider=None) if limits else selection


def _send_last_results(bucket: Bucket) -> None:
    """Tell each opponent the player's last result."""
    games = _read(bucket)
    last = lagged(games["score"] - 0.5, games["starts_session"]).astype(np.float32)
    rows = np.flatnonzero(last)
    seats = _seat(games["key"], ~games["as_white"])
    bucket.send("last", games["opponent"][rows], {"seat": seats[rows], "last": last[rows]})


def _opponents_last(bucket: Bucket, seats: np.ndarray) -> np.ndarray:
    received = bucket.received("last")
    return received["last"].take(pc.index_in(seats, received["seat"])).fill_null(0).to_numpy()


def _seat(key: np.ndarray, as_white: np.ndarray) -> np.ndarray:
    """One number for one side of one game."""
    return 2 * key.astype(np.uint64) + as_white


def _bucket_sums(
    stretch: int, band: tuple[float, float], knows_opponents: bool, bucket: Bucket
) -> tuple[Sums, int]:
    games = _read(bucket)
    if not len(games["id"]):
        return {}, 0
    seats = _seat(games["key"], games["as_white"])
    pairs = Pairs(
        PlayerGames(
            player=games["id"],
            colour=games["as_white"].astype(float),
            pause=games["wait"] - games["duration"],
            opponents_last=_opponents_last(bucket, seats) if knows_opponents else np.zeros(len(seats)),
            **{name: games[name].astype(float) for name in ("score", "rating", "opponent_rating", "pace")},
            **{
                name: games[name]
                for name in ("opponent", "pool", "starts_session", "usable", "tournament", "speed")
            },
        ),
        stretch,
        band,
    )
    paired = pairs.pool_starts[pairs.follows(1)[pairs.pool_starts]]
    return pairs.sums(), len(np.unique(games["id"][paired]))


def _read(bucket: Bucket) -> dict[str, np.ndarray]:
    """The bucket's columns, with `wait`, the seconds to the player's next start, and `starts_session`."""
    table = bucket.read()
    games = {name: table[name].to_numpy() for name in table.column_names}
    wait = np.roll(games["time"], -1) - games["time"]
    # Of two games that start together, neither is known to follow the other.
    games["wait"] = np.where(np.roll(changes(games["id"]), -1) | (wait <= 0), np.nan, wait)
    games["starts_session"] = ~np.roll(games["wait"] <= games["session_gap"], 1)
    return games
