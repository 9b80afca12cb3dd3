"""Games that the store holds more than once, since their copies spell a player differently.

The rule is the store's own (store/look_alikes.py), but for the round, which is not stored. Games that the
store tells apart under one spelling stay apart. The queries read `as_joined`, which has the layer `JOINED`.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from whatwins.games.names.view import Query
from whatwins.games.schema import CONTEST
from whatwins.games.store.look_alikes import DETAILS, Game, LookAlikes, details_of, each_row
from whatwins.games.store.parts import ORDINARY_PLIES

WITHOUT_COPIES = "SELECT below.* FROM below ANTI JOIN copies_by_name USING (key)"

# A site's game with an id is stored once, whatever its names. Apart, each test lets DuckDB skip whole files.
_OF_JOINED_PEOPLE = f"""
    SELECT *, coalesce(moves, unread_moves, '') AS played,
        octet_length(played) >= {2 * ORDINARY_PLIES} AS is_long
    FROM (FROM as_joined WHERE site = 'other'
        UNION ALL FROM as_joined WHERE site IN ('lichess', 'chesscom') AND content_key IS NOT NULL)
    WHERE white_id IN (SELECT id FROM joined_people) OR black_id IN (SELECT id FROM joined_people)"""

# The fullest copy stays.
_LONG_COPIES = f"""
    WITH long_games AS (
        SELECT key, stored_ids,
            (white_id, black_id, started_at, score, variant, start_fen, hash(played)) AS game,
            [white_rating IS NOT NULL, black_rating IS NOT NULL, clocks IS NOT NULL, evaluations IS NOT NULL,
                time_control IS NOT NULL] AS details
        FROM ({_OF_JOINED_PEOPLE}) WHERE is_long)
    SELECT key FROM (SELECT *, count(*) OVER (PARTITION BY game, stored_ids) AS repeats FROM long_games)
    QUALIFY stored_ids IS DISTINCT FROM
        first(stored_ids) OVER (PARTITION BY game ORDER BY repeats DESC, details DESC, key)"""

_MEETING = "hash(white_id, black_id, started_at::DATE, score, variant)"
_MEETINGS_SPELLED_TWO_WAYS = f"""
    SELECT {_MEETING} FROM ({_OF_JOINED_PEOPLE})
    WHERE content_key IS NOT NULL OR (variant = '{CONTEST}' AND started_at IS NOT NULL)
    GROUP BY ALL HAVING min(hash(stored_ids)) <> max(hash(stored_ids)) AND NOT bool_and(is_long)"""
_GAMES_OF_MEETINGS = f"""
    SELECT {_MEETING} AS meeting, key, played, is_long, started_at, time_known, other_tags, format,
        {", ".join(DETAILS)}, hash(stored_ids) AS spelling, contest->>'table' AS contest_table
    FROM ({_OF_JOINED_PEOPLE})
    WHERE meeting IN (SELECT unnest(?::UBIGINT[])) AND key NOT IN (SELECT unnest(?::BIGINT[]))
        AND (content_key IS NOT NULL OR variant = '{CONTEST}')
    ORDER BY meeting, octet_length(played) DESC, white_rating IS NULL, black_rating IS NULL, key"""


class Copies(NamedTuple):
    """The view leaves out `keys`. `doubtful` counts the games that may be copies too, and stay."""

    keys: pa.Array = pa.array([], pa.int64())
    doubtful: int = 0


def find_copies(query: Query, *, has_one_source: bool) -> Copies:
    keys, doubtful = query(_LONG_COPIES)["key"].to_pylist(), 0
    if meetings := query(_MEETINGS_SPELLED_TWO_WAYS)[0].to_pylist():
        rows = each_row(query(_GAMES_OF_MEETINGS, [meetings, keys]))
        for _, of_meeting in groupby(rows, lambda row: row["meeting"]):
            for copy in _short_copies(of_meeting, has_one_source):
                # Only its round could tell an undated game from another. Contests have a rule of their own.
                if copy["started_at"] is None or copy["variant"] == CONTEST:
                    doubtful += 1
                else:
                    keys.append(copy["key"])
    return Copies(pa.array(keys, pa.int64()), doubtful)


def _short_copies(rows: Iterable[dict[str, Any]], has_one_source: bool) -> Iterator[dict[str, Any]]:
    """Of games with the same people, day and result, longest first. Each has one copy at most a spelling."""
    kept = LookAlikes()
    spellings: dict[Game, set[int]] = {}
    tables: dict[Game, str | None] = {}
    for row in rows:
        details = details_of(row)
        if row["played"]:
            details["moves"] = row["played"]
        if row["time_known"]:
            details["time"] = row["started_at"]
        originals = (
            game
            for game in ([] if row["is_long"] else kept.agreeing(details))
            if row["spelling"] not in spellings[game]
            and (row["contest_table"] is None or row["contest_table"] != tables[game])
        )
        if original := next(originals, None):
            spellings[original].add(row["spelling"])
            yield row
        elif row["played"] or not has_one_source:  # Within a source, results without moves all differ.
            game = Game(row["key"], "", None, row["played"], None, False, details, [], True)
            kept.add(game)
            spellings[game], tables[game] = {row["spelling"]}, row["contest_table"]
