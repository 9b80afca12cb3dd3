"""Where each game falls in its players' own order of play, in memory that grows with players, not games.

One sort finds each player's N-th game. Any game can then be placed by comparing it with that one,
so the parts of a store can still be read apart. Games are in order of the column `time`, and then of
id. Those without a time have no place.
"""

import pyarrow as pa

from whatwins.games.database import GamesView


def milestones_query(view: str, time: str, place: int, *, newest_first: bool = False) -> str:
    """For each player, the `moment` and id of the `game` that has `place` of theirs before it, or nulls."""
    direction = "DESC" if newest_first else "ASC"
    return f"""
        WITH appearances AS (
            SELECT unnest([white_id, nullif(black_id, white_id)]) AS player, {time}, game_id FROM {view}
        ), placed AS (
            SELECT *, row_number() OVER (
                PARTITION BY player ORDER BY {time} {direction}, game_id {direction}) - 1 AS place
            FROM appearances WHERE player IS NOT NULL AND {time} IS NOT NULL
        )
        SELECT player, any_value({time}) FILTER (place = {place}) AS moment,
            any_value(game_id) FILTER (place = {place}) AS game
        FROM placed WHERE place IN (0, {place}) GROUP BY player"""


def with_veterans(view: GamesView, time: str, milestones: pa.Table) -> GamesView:
    """Adds `white_veteran` and `black_veteran`: whether that player has reached their milestone."""
    columns = [f"{_is_not_before(time, f'{side}_side')} AS {side}_veteran" for side in ("white", "black")]
    reached = milestones.filter(milestones["moment"].is_valid())
    return _joined(view, reached, "veteran_milestones", ", ".join(columns))


def with_recent(view: GamesView, time: str, milestones: pa.Table) -> GamesView:
    """Adds `recent`: whether a listed player has reached their milestone, or has too few games for one."""
    tests = [
        f"({side}.player IS NOT NULL AND ({side}.moment IS NULL OR {_is_not_before(time, side)}))"
        for side in ("white_side", "black_side")
    ]
    return _joined(view, milestones, "recent_milestones", f"{' OR '.join(tests)} AS recent")


def _is_not_before(time: str, side: str) -> str:
    return f"({time} > {side}.moment OR ({time} = {side}.moment AND game_id >= {side}.game))"


def _joined(view: GamesView, milestones: pa.Table, name: str, columns: str) -> GamesView:
    return view.with_layer(
        f"""SELECT below.*, {columns} FROM below
        LEFT JOIN {name} AS white_side ON white_side.player = white_id
        LEFT JOIN {name} AS black_side ON black_side.player = black_id""",
        **{name: milestones},
    )
