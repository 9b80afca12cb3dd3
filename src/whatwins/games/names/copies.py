"""Games that the store holds more than once, since their copies spell a player differently.

The rule is the store's own (store/look_alikes.py), and games that the store tells apart under one spelling
stay apart. The queries read `as_joined`, which has the layer `JOINED`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.keys import last_texts
from whatwins.games.names.view import Query
from whatwins.games.schema import CONTEST, numbers_of
from whatwins.games.store.look_alikes import DETAILS, Game, LookAlikes, details_of
from whatwins.games.store.parts import ORDINARY_PLIES, each_row

_Row = dict[str, Any]

WITHOUT_COPIES = "SELECT below.* FROM below ANTI JOIN copies_by_name USING (key)"

# A site's game with an id is stored once, whatever its names. Apart, each test lets DuckDB skip whole files.
_OF_JOINED_PEOPLE = f"""
    SELECT *, coalesce(moves, unread_moves, '') AS played,
        octet_length(played) >= {2 * ORDINARY_PLIES} AS is_long
    FROM (FROM as_joined WHERE site = 'other'
        UNION ALL FROM as_joined WHERE site IN ('lichess', 'chesscom') AND content_key IS NOT NULL)
    WHERE white_id IN (SELECT id FROM joined_people) OR black_id IN (SELECT id FROM joined_people)"""

_FOR_ROUNDS = "pairing_key, stored_white, stored_black, coalesce(epoch_ms(started_at), -1) AS start"

_LONG_GAMES_SPELLED_TWO_WAYS = f"""
    SELECT hash(white_id, black_id, started_at, score, variant, start_fen, hash(played)) AS game, key,
        hash(stored_ids) AS spelling, {_FOR_ROUNDS}
    FROM ({_OF_JOINED_PEOPLE}) WHERE is_long
    QUALIFY min(spelling) OVER (PARTITION BY game) <> max(spelling) OVER (PARTITION BY game)
    ORDER BY game, white_rating IS NULL, black_rating IS NULL, clocks IS NULL, evaluations IS NULL,
        time_control IS NULL, key"""

_MEETING = "hash(white_id, black_id, started_at::DATE, score, variant)"
_MEETINGS_SPELLED_TWO_WAYS = f"""
    SELECT {_MEETING} FROM ({_OF_JOINED_PEOPLE})
    WHERE content_key IS NOT NULL OR (variant = '{CONTEST}' AND started_at IS NOT NULL)
    GROUP BY ALL HAVING min(hash(stored_ids)) <> max(hash(stored_ids)) AND NOT bool_and(is_long)"""
_GAMES_OF_MEETINGS = f"""
    SELECT {_MEETING} AS meeting, key, played, is_long, started_at, time_known, other_tags, format,
        {", ".join(DETAILS)}, hash(stored_ids) AS spelling, contest->>'table' AS contest_table,
        {_FOR_ROUNDS}
    FROM ({_OF_JOINED_PEOPLE})
    WHERE meeting IN (SELECT unnest(?::UBIGINT[])) AND key NOT IN (SELECT unnest(?::BIGINT[]))
        AND (content_key IS NOT NULL OR variant = '{CONTEST}')
    ORDER BY meeting, octet_length(played) DESC, white_rating IS NULL, black_rating IS NULL, key"""


class Copies(NamedTuple):
    """The view leaves out `keys`. `doubtful` counts the games that may be copies too, and stay."""

    keys: pa.Array = pa.array([], pa.int64())
    doubtful: int = 0


def find_copies(query: Query, *, has_one_source: bool) -> Copies:
    keys: list[int] = []
    doubtful = 0
    for _, alike in groupby(_with_rounds(query(_LONG_GAMES_SPELLED_TWO_WAYS)), lambda row: row["game"]):
        keys += _long_copies(list(alike))
    if meetings := query(_MEETINGS_SPELLED_TWO_WAYS)[0].to_pylist():
        rows = _with_rounds(query(_GAMES_OF_MEETINGS, [meetings, keys]))
        for _, of_meeting in groupby(rows, lambda row: row["meeting"]):
            for copy, original in _short_copies(of_meeting, has_one_source):
                if _is_sure(copy, original):
                    keys.append(copy["key"])
                else:
                    doubtful += 1
    return Copies(pa.array(keys, pa.int64()), doubtful)


def _with_rounds(games: pa.Table) -> Iterator[_Row]:
    """Only `pairing_key` holds the round. It is '' where the game gave none, and None where it is lost."""
    if not len(games):
        return iter(())
    players = [pc.utf8_lower(games[name].combine_chunks()) for name in ("stored_white", "stored_black")]
    rounds = last_texts(numbers_of(games["pairing_key"]), players, numbers_of(games["start"]))
    return each_row(games.append_column("round", pa.array(rounds, pa.string())))


def _long_copies(rows: list[_Row]) -> Iterator[int]:
    """The keys to leave out: in each round, all but those of the commonest spelling.

    `rows` are games with the same people, start and moves, fullest first.
    """
    any_round = max(row["round"] or "" for row in rows)
    keys: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        keys[row["round"] or any_round][row["spelling"]].append(row["key"])
    for by_spelling in keys.values():
        for copies in sorted(by_spelling.values(), key=len, reverse=True)[1:]:
            yield from copies


def _is_sure(copy: _Row, original: _Row) -> bool:
    """Whether their times or rounds show that they are one game. For contests, an import decides."""
    if copy["started_at"] is None or copy["variant"] == CONTEST:
        return False
    have_times = copy["time_known"] and original["time_known"]
    return bool(have_times) or None not in (copy["round"], original["round"])


def _short_copies(rows: Iterable[_Row], has_one_source: bool) -> Iterator[tuple[_Row, _Row]]:
    """Each copy with its original, which can have one copy under each other spelling.

    `rows` are games with the same people, day and result, longest first.
    """
    kept = LookAlikes()
    spellings: dict[Game, set[int]] = {}
    row_of: dict[Game, _Row] = {}
    for row in rows:
        details = details_of(row)
        if row["played"]:
            details["moves"] = row["played"]
        if row["time_known"]:
            details["time"] = row["started_at"]
        if row["round"]:
            details["round"] = row["round"]
        originals = (
            game
            for game in ([] if row["is_long"] else kept.agreeing(details))
            if row["spelling"] not in spellings[game]
            and (row["contest_table"] is None or row["contest_table"] != row_of[game]["contest_table"])
        )
        if original := next(originals, None):
            spellings[original].add(row["spelling"])
            yield row, row_of[original]
        elif row["played"] or not has_one_source:  # Within a source, results without moves all differ.
            game = Game(row["key"], row["played"], details, is_stored=True)
            kept.add(game)
            spellings[game], row_of[game] = {row["spelling"]}, row
