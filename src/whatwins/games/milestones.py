"""Where each game falls in its players' own order of play, in memory that grows with players, not games.

One sort finds each player's N-th game. Any game can then be placed by comparing it with that one,
so the parts of a store can still be read apart. Games are in order of the column `time`, and then of
id. Those without a time have no place.
"""

from collections.abc import Sequence

import pyarrow as pa

from whatwins.games.database import GamesView


def milestones_query(view: str, time: str, places: Sequence[int], *, newest_first: bool = False) -> str:
    """A row for each player: `at_N` and `id_N` of the game that has N of their games before it."""
    direction = "DESC" if newest_first else "ASC"
    columns = ", ".join(
        f"any_value({time}) FILTER (place = {place}) AS at_{place}, "
        f"any_value(game_id) FILTER (place = {place}) AS id_{place}"
        for place in places
    )
    return f"""
        WITH appearances AS (
            SELECT unnest([white_id, nullif(black_id, white_id)]) AS player, {time}, game_id FROM {view}
        ), placed AS (
            SELECT *, row_number() OVER (
                PARTITION BY player ORDER BY {time} {direction}, game_id {direction}) - 1 AS place
            FROM appearances WHERE player IS NOT NULL AND {time} IS NOT NULL
        )
        SELECT player, {columns} FROM placed WHERE place IN ({", ".join(map(str, places))}) GROUP BY player"""


def with_prior_games(
    view: GamesView, time: str, milestones: pa.Table, places: Sequence[int], suffix: str
) -> GamesView:
    """Adds `white_SUFFIX` and `black_SUFFIX`: the last of `places` that the player has reached, or 0."""
    columns = []
    for side in ("white", "black"):
        cases = " ".join(
            f"WHEN {_is_not_before(time, f'{side}_side', place)} THEN {place}"
            for place in sorted(places)[::-1]
        )
        columns.append(f"CASE {cases} ELSE 0 END AS {side}_{suffix}")
    return _joined(view, milestones, f"{suffix}_milestones", ", ".join(columns))


def with_recent(view: GamesView, time: str, milestones: pa.Table, last: int) -> GamesView:
    """Adds `recent`: whether the game is among the `last` of a player that `milestones` lists."""
    tests = [
        f"({side}.player IS NOT NULL "
        f"AND ({side}.at_{last - 1} IS NULL OR {_is_not_before(time, side, last - 1)}))"
        for side in ("white_side", "black_side")
    ]
    return _joined(view, milestones, "recent_milestones", f"{' OR '.join(tests)} AS recent")


def _is_not_before(time: str, side: str, place: int) -> str:
    moment, game = f"{side}.at_{place}", f"{side}.id_{place}"
    return f"({time} > {moment} OR ({time} = {moment} AND game_id >= {game}))"


def _joined(view: GamesView, milestones: pa.Table, name: str, columns: str) -> GamesView:
    return view.with_layer(
        f"""SELECT below.*, {columns} FROM below
        LEFT JOIN {name} AS white_side ON white_side.player = white_id
        LEFT JOIN {name} AS black_side ON black_side.player = black_id""",
        **{name: milestones},
    )
