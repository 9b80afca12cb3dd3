"""Chess.com gives ratings after the game, so they hold its result. This estimates those before it.

Where we hold a player's run of games, their rating before one is the rating after the last. For
anyone else we undo an average change. Undoing the opposite of the known player's change would be
right only on average over players: a new account moves by 100 points while its opponents move by 8.
"""

# The mean of change / (score - expectation) over 2,880 games of two real histories.
AVERAGE_K = 18.5
# Someone seen only in other players' archives seldom meets so many of them.
_OPPONENTS_OF_AN_OWNER = 20
_REMATCH_MINUTES = 30


def _undone(rating: str, against: str) -> str:
    """SQL for `after` less an average change, given a guess at both ratings before the game."""
    expected = f"1 / (1 + pow(10, ({against} - {rating}) / 400))"
    return f"after - {AVERAGE_K} * coalesce(points - {expected}, 0)"


EARLIER_RATINGS = f"""
WITH sides AS (
    SELECT key, pool, started_at, TRY_CAST(game_id AS UBIGINT) AS number, rated,
        -- Daily games overlap and are rated as they end, so the order of their starts says nothing.
        speed IS DISTINCT FROM 'correspondence' AND started_at IS NOT NULL
            AND (time_known OR number IS NOT NULL) AS in_order,
        unnest([true, false]) AS is_white, unnest([score, 1 - score]) AS points,
        unnest([white_id, black_id]) AS player, unnest([black_id, white_id]) AS opponent,
        unnest([white_rating, black_rating])::DOUBLE AS after,
        unnest([black_rating, white_rating])::DOUBLE AS opponent_after
    FROM as_given WHERE site = 'chesscom' AND rated IS NOT FALSE
),
runs AS (
    SELECT *, lag(after) OVER run AS previous, lag(key) OVER run AS previous_key,
        started_at - lag(started_at) OVER run <= INTERVAL {_REMATCH_MINUTES} MINUTE AS is_soon,
        count(*) OVER (PARTITION BY player) AS games,
        count(DISTINCT opponent) OVER (PARTITION BY player) AS opponents
    FROM sides WINDOW run AS (PARTITION BY player, pool, in_order ORDER BY started_at, number, key)
),
followed AS (
    SELECT own.*,
        own.in_order AND own.player IS NOT NULL AND (
            own.opponents >= {_OPPONENTS_OF_AN_OWNER}
            OR (own.games, own.player) > (other.games, coalesce(other.player, 0))
            OR (own.previous_key = other.previous_key AND own.is_soon)
        ) IS TRUE AS is_followed
    FROM runs AS own JOIN runs AS other ON own.key = other.key AND own.is_white <> other.is_white
),
guesses AS (
    SELECT *, if(is_followed, previous, {_undone("after", "opponent_after")}) AS guess,
        -- PGN does not say that a game was casual, but then no rating moves.
        bool_or(is_followed AND rated IS NULL AND previous = after) OVER (PARTITION BY key) AS is_unmoved
    FROM followed
),
estimates AS (
    SELECT *, CASE WHEN is_followed THEN previous WHEN is_unmoved THEN after
        ELSE {_undone("guess", "(sum(guess) OVER (PARTITION BY key) - guess)")} END AS rating
    FROM guesses
)
-- A pool's first game has no ratings: the change in it is large and unknown.
SELECT key,
    if(count(rating) = 2, round(any_value(rating) FILTER (is_white)), NULL) AS white_rating,
    if(count(rating) = 2, round(any_value(rating) FILTER (NOT is_white)), NULL) AS black_rating
FROM estimates GROUP BY key
"""

WITH_EARLIER_RATINGS = """SELECT below.* REPLACE (
    if(earlier.key IS NULL, below.white_rating, earlier.white_rating)::SMALLINT AS white_rating,
    if(earlier.key IS NULL, below.black_rating, earlier.black_rating)::SMALLINT AS black_rating)
FROM below LEFT JOIN earlier_ratings AS earlier ON below.key = earlier.key"""
