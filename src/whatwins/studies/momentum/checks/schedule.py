"""One player's games as the predictive check plays them again."""

from typing import NamedTuple

import numpy as np

from whatwins.games.histories import History
from whatwins.stats.rating_replays import PlayerSchedule

MOST_CHECKPOINTS = 100
_SECONDS_A_DAY = 86_400


class Career(NamedTuple):
    """`later` runs from the first predicted game to the last. The others have one value a checkpoint."""

    earlier: PlayerSchedule
    later: PlayerSchedule
    games_played: np.ndarray  # predicted games so far
    true_ratings: np.ndarray


def split_career(games: History, predicted: np.ndarray, shared_terms: list[str]) -> Career:
    """Of one player. Ratings are followed in the pool that holds most of the `predicted` games."""
    first, last = np.flatnonzero(predicted)[[0, -1]]
    in_pool = np.isfinite(games.rating_gap)
    if games.pool is not None:
        pools, counts = np.unique(games.pool[predicted], return_counts=True)
        in_pool &= games.pool == pools[counts.argmax()]
    rated, rating_after = _rating_chain(games, in_pool)

    idle_days = np.zeros(len(games))
    idle_days[np.flatnonzero(rated)[1:]] = np.fmax(np.diff(games.time[rated]), 0) / _SECONDS_A_DAY
    known = np.flatnonzero(predicted & rated & np.isfinite(rating_after))
    marked = known[:: -max(1, -(-len(known) // MOST_CHECKPOINTS))][::-1]
    checkpoint = np.full(len(games), -1)
    checkpoint[marked] = np.arange(len(marked))

    columns = {"colour": games.colour, "rating": games.rating_gap}
    covariates = np.array([columns[term] for term in shared_terms], dtype=float).reshape(-1, len(games)).T
    whole = PlayerSchedule(
        score=games.score.astype(float),
        selected=predicted,
        simulated=predicted & (games.score != 0.5),
        rated=rated,
        in_pool=in_pool,
        rating=games.rating.astype(float),
        opponent_rating=games.opponent_rating.astype(float),
        idle_days=idle_days,
        covariates=np.ascontiguousarray(covariates),
        checkpoint=checkpoint,
    )
    return Career(
        earlier=PlayerSchedule(*(column[:first] for column in whole)),
        later=PlayerSchedule(*(column[first : last + 1] for column in whole)),
        games_played=np.cumsum(predicted)[marked],
        true_ratings=rating_after[marked],
    )


def _rating_chain(games: History, in_pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which games moved the pool's rating, and the real rating after each (NaN where unknown)."""
    rating_after = np.full(len(games), np.nan)
    rating_after[np.flatnonzero(in_pool)[:-1]] = games.rating[in_pool][1:]
    change = np.full(len(games), np.nan) if games.rating_change is None else games.rating_change
    given = in_pool & np.isfinite(change)
    rating_after[given] = games.rating[given] + change[given]
    # A game with no stated change that left the rating alone was casual, unless the source states none.
    moved = np.abs(rating_after - games.rating) > 0
    return given | moved | (in_pool & games.selected & ~given.any()), rating_after
