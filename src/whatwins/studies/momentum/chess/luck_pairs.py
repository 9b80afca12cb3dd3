"""One bucket of players, reduced to sums over pairs of games: an earlier one and a later one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from whatwins.games.by_player import Bucket, by_player, likely_rows, selected_rows
from whatwins.games.conditions import chosen_conditions
from whatwins.games.names.view import rating_pool
from whatwins.games.schema import SPEEDS
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import BASE_SECONDS, INCREMENT_SECONDS, session_gap_sql
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.moments import CLUSTERS, Moments
from whatwins.stats.runs import changes, earlier_sum, faded_sum, lagged, place_in_run

LONGEST_LAG = 10
# Each band with its upper limit: in rating points, and in seconds from one game's end to the next's start.
RATING_BANDS = {
    "under 1200": 1200,
    "1200 to 1499": 1500,
    "1500 to 1799": 1800,
    "1800 to 2099": 2100,
    "2100 and over": np.inf,
}
BREAKS = {
    "under 3 minutes": 180,
    "3 to 15 minutes": 900,
    "15 to 60 minutes": 3600,
    "1 to 8 hours": 8 * 3600,
    "over 8 hours": np.inf,
}
# A rating that moves further in one game is provisional: far from the strength, so the draw says little.
_LARGEST_SETTLED_STEP = 40
_LEAST_KNOWN_PACE = 0.01
_RATING_KNOTS = (1000, 1400, 1800, 2200)
# Pools differ in whom they offer and in how long people stay. The others are measured from blitz.
_OWN_SPEEDS = ("ultrabullet", "bullet", "rapid", "classical")

# What the draw may fairly depend on, what it must not, and what else bears on the later game.
PAIRING = (
    *("colour", "first_game", "place", "last_draw", "session_draw", "usual_draw", "swing", "rating"),
    *(f"rating_over_{knot}" for knot in _RATING_KNOTS),
    *_OWN_SPEEDS,
)
FORM = ("last_surprise", "session_form", "recent_form")
LATER = ("later_expected", "later_colour", "opponents_last")


class PairSet(NamedTuple):
    """Which pairs: ("lag", 2), ("speed", "blitz"). With `starts`, all games that could begin one."""

    kind: str
    name: str | int = ""
    starts: bool = False


Sums = dict[PairSet, Moments]
POOL, TOURNAMENTS = PairSet("pool", starts=True), PairSet("tournaments", starts=True)
PACE = PairSet("pace")


@dataclass(frozen=True)
class PlayerGames:
    """Every finished game of some players, by player and then by time. Each array has one value a row.

    Attributes
    ----------
    player, opponent, pool
        Integers that stand for them in every bucket.
    starts_session
        Whether the row is the first of a session.
    score, rating, opponent_rating
        The player's score, and both ratings before the game; NaN when unknown.
    colour
        1 for White and 0 for Black.
    usable
        Whether the filters chose the game, and its start and ratings can be trusted.
    speed
        An index into SPEEDS, or -1.
    pause
        Seconds from this game's end to the start of the player's next; NaN when unknown.
    pace
        The logarithm of the share of the clock used on the first 15 moves; NaN when unknown.
    opponents_last
        The opponent's last score in their own session, minus one half; 0 if there is none.
    """

    player: np.ndarray
    opponent: np.ndarray
    pool: np.ndarray
    starts_session: np.ndarray
    score: np.ndarray
    rating: np.ndarray
    opponent_rating: np.ndarray
    colour: np.ndarray
    usable: np.ndarray
    tournament: np.ndarray
    speed: np.ndarray
    pause: np.ndarray
    pace: np.ndarray
    opponents_last: np.ndarray


def sequel_names(lag: int) -> tuple[str, str]:
    """Of two variables: whether the session goes on for `lag` more games, and whether that makes a pair."""
    return f"played_on_{lag}", f"paired_{lag}"


def add_sums(total: Sums, more: Sums) -> Sums:
    return total | {part: total[part] + sums if part in total else sums for part, sums in more.items()}


@dataclass(frozen=True)
class Pairs:
    """A player's games are one cluster, or several of `stretch` games, so that one history has many.

    A pair begins only where the player's own rating is within `band`.
    """

    games: PlayerGames
    stretch: int
    band: tuple[float, float] = (0, np.inf)

    def sums(self) -> Sums:
        games, starts = self.games, self.pool_starts
        follows = {lag: self.follows(lag) for lag in range(1, LONGEST_LAG + 1)}
        sequels = {name: column for lag in follows for name, column in self.sequels(lag).items()}
        sums = {
            POOL: self.starting(starts, sequels),
            TOURNAMENTS: self.starting(self._starts[games.tournament[self._starts]], {}),
            PACE: self._paced(starts[follows[1][starts]]),
        }
        for lag, follow in follows.items():
            sums[PairSet("lag", lag)] = self.paired(starts[follow[starts]], lag)
        followed = starts[self._comparable(1)[starts] & np.isfinite(games.pause[starts])]
        lengths = np.searchsorted(list(BREAKS.values()), games.pause[followed], side="right")
        for index, name in enumerate(BREAKS):
            sums[PairSet("break", name)] = self.paired(followed[lengths == index], 1)
        next_game = {name: sequels[name] for name in sequel_names(1)}
        for kind, name, members in self._groups():
            rows = starts[members[starts]]
            if len(rows):
                sums[PairSet(kind, name, starts=True)] = self.starting(rows, next_game)
                sums[PairSet(kind, name)] = self.paired(rows[follows[1][rows]], 1)
        return sums

    @cached_property
    def pool_starts(self) -> np.ndarray:
        return self._starts[~self.games.tournament[self._starts]]

    def follows(self, lag: int) -> np.ndarray:
        """Whether the session has a game `lag` rows on that makes a pair with this one."""
        return self._comparable(lag) & self._plays_on(lag)

    def sequels(self, lag: int) -> dict[str, np.ndarray]:
        return dict(zip(sequel_names(lag), (self._plays_on(lag), self.follows(lag)), strict=True))

    def starting(self, rows: np.ndarray, sequels: dict[str, np.ndarray]) -> Moments:
        """Sums over earlier games, with what came of them."""
        return self._moments(rows, {name: column[rows] for name, column in sequels.items()})

    def paired(self, rows: np.ndarray, lag: int, **more: np.ndarray) -> Moments:
        """Sums over the pairs that start at `rows`. `more` has a value for each pair."""
        games, later = self.games, rows + lag
        expected = self._expected[later]
        leverage = expected * (1 - expected)
        variables = {
            "later_score": games.score[later] - 0.5,
            "later_expected": expected - 0.5,
            "later_colour": games.colour[later],
            "opponents_last": games.opponents_last[later],
            "leverage": leverage,
            # What the rating's movement since the earlier game has added to the later expected score.
            "moved": leverage * LOG_ODDS_PER_ELO * (games.rating[later] - games.rating[rows]),
        }
        return self._moments(rows, variables | more)

    def _moments(self, rows: np.ndarray, more: dict[str, np.ndarray]) -> Moments:
        """`rows` are in order of cluster. One cluster at a time is small enough for the processor's cache."""
        names, earlier = self._earlier
        later = np.array(list(more.values())).reshape(len(more), len(rows))
        edges = np.searchsorted(self._cluster[rows], np.arange(CLUSTERS + 1))
        clusters = (
            (earlier.take(rows[first:end], axis=0).T, later[:, first:end]) for first, end in pairwise(edges)
        )
        return Moments.of([*names, *more], clusters)

    def _paced(self, rows: np.ndarray) -> Moments:
        pace = self.games.pace
        known = np.isfinite(pace)
        weight, total = self._faded(5, known, np.where(known, pace, 0))
        rows = rows[known[rows + 1] & (weight[rows] > _LEAST_KNOWN_PACE)]
        usual = total[rows] / weight[rows]
        return self.paired(rows, 1, later_pace=pace[rows + 1], usual_pace=usual)

    def _plays_on(self, lag: int) -> np.ndarray:
        return np.roll(self._place, -lag) >= lag

    def _groups(self) -> Iterator[tuple[str, str, np.ndarray]]:
        band = np.searchsorted(list(RATING_BANDS.values()), self.games.rating, side="right")
        for index, name in enumerate(RATING_BANDS):
            yield "rating", name, band == index
        for index, name in enumerate(SPEEDS):
            yield "speed", name, self.games.speed == index

    def _comparable(self, lag: int) -> np.ndarray:
        """In a rematch the opponent's own form and mood would come back, so neither game may have one."""
        games = self.games
        fresh = games.usable & self._new_opponent & ~games.tournament & (self._index >= lag)
        same_pool = np.roll(games.pool, -lag) == games.pool
        no_rematch = np.roll(self._new_opponent, -1) & (np.roll(games.opponent, -lag) != games.opponent)
        return np.roll(fresh, -lag) & same_pool & no_rematch

    @cached_property
    def _starts(self) -> np.ndarray:
        """The rows of games that can begin a pair, by cluster: a new opponent, and a settled rating."""
        step, previous = np.abs(self._step), self._previous_in_pool
        settled = np.maximum(step, step[previous]) <= _LARGEST_SETTLED_STEP
        has_past = previous < np.arange(len(previous))
        in_band = (self.band[0] <= self.games.rating) & (self.games.rating <= self.band[1])
        rows = np.flatnonzero(self.games.usable & self._new_opponent & settled & has_past & in_band)
        return rows[np.argsort(self._cluster[rows], kind="stable")]

    @cached_property
    def _earlier(self) -> tuple[list[str], np.ndarray]:
        """The names and the values of the draw, the result, and what was known before the game."""
        games, place = self.games, self._place
        draw = np.nan_to_num(self._expected - 0.5)
        surprise = np.nan_to_num(games.score - self._expected)
        rated = np.isfinite(self._expected)
        long_games, long_draws, long_steps = self._faded(50, rated, draw, self._step)
        recent_games, recent_surprises = self._faded(5, rated, surprise)
        variables = {
            "one": np.ones(len(draw)),
            "draw": draw,
            "score": games.score - 0.5,
            "colour": games.colour,
            "first_game": games.starts_session,
            "place": np.log1p(place),
            "last_draw": np.where(place > 0, np.roll(draw, 1), 0),
            # The last opponent again, with both ratings moved by that game; an even game's slope is 1/4.
            "rematch_draw": np.where(place > 0, np.roll(draw, 1) + LOG_ODDS_PER_ELO / 2 * self._step, 0),
            "session_draw": earlier_sum(draw, place) / (place + 2),
            "usual_draw": long_draws / (long_games + 2),
            "swing": (long_steps + self._step).clip(-200, 200) / 100,
            "rating": (games.rating - 1500) / 400,
            **{f"rating_over_{knot}": np.maximum(games.rating - knot, 0) / 400 for knot in _RATING_KNOTS},
            **{speed: games.speed == SPEEDS.index(speed) for speed in _OWN_SPEEDS},
            "last_surprise": np.where(place > 0, np.roll(surprise, 1), 0),
            "session_form": earlier_sum(surprise, place) / (place + 2),
            "recent_form": recent_surprises / (recent_games + 2),
        }
        return list(variables), np.array(list(variables.values())).T.copy()

    @cached_property
    def _expected(self) -> np.ndarray:
        return 1 / (1 + np.exp(LOG_ODDS_PER_ELO * (self.games.opponent_rating - self.games.rating)))

    @cached_property
    def _step(self) -> np.ndarray:
        """How far the rating has moved since the player's previous game in the pool."""
        return np.nan_to_num(self.games.rating - self.games.rating[self._previous_in_pool])

    @cached_property
    def _new_opponent(self) -> np.ndarray:
        return changes(self.games.opponent) | (self._index == 0)

    @cached_property
    def _place(self) -> np.ndarray:
        return place_in_run(self.games.starts_session)

    @cached_property
    def _index(self) -> np.ndarray:
        return place_in_run(changes(self.games.player))

    @cached_property
    def _cluster(self) -> np.ndarray:
        scrambled = self.games.player.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
        return ((scrambled.astype(np.int64) + self._index // self.stretch) % CLUSTERS).astype(np.uint8)

    @cached_property
    def _pool_order(self) -> np.ndarray:
        """The rows by player, pool and time."""
        return np.lexsort((self.games.pool, np.cumsum(self._index == 0)))

    @cached_property
    def _place_in_pool(self) -> np.ndarray:
        """Of the rows in `_pool_order`."""
        order = self._pool_order
        return place_in_run(changes(self.games.player[order]) | changes(self.games.pool[order]))

    @cached_property
    def _previous_in_pool(self) -> np.ndarray:
        """The row of the player's previous game in the same rating pool; for the first, its own."""
        order, previous = self._pool_order, np.empty_like(self._pool_order)
        previous[order] = np.where(self._place_in_pool > 0, np.roll(order, 1), order)
        return previous

    def _faded(self, half_life: float, *columns: np.ndarray) -> Iterator[np.ndarray]:
        """Each column's sum over the player's earlier games in the pool, halved every `half_life` games."""
        order, starts = self._pool_order, self._place_in_pool == 0
        for values in columns:
            found = np.empty(len(order))
            found[order] = faded_sum(values[order], starts, half_life)
            yield found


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
