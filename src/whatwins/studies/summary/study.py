"""Who and what is in the games: section 2 of the paper by Gee, Seese, Curley and Ward."""

import pandas as pd
import pyarrow as pa

from whatwins.games.names.view import rating_pool
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import session_gap_sql
from whatwins.result import Result
from whatwins.rules.variants import TITLE_NAMES
from whatwins.studies.shared.time_controls import clock_name
from whatwins.studies.summary import ranking
from whatwins.studies.summary.findings import answers, findings
from whatwins.studies.summary.settings import SummarySettings
from whatwins.text import counted

MOST_PLAYERS = 1000
MOST_RATING_CURVES = 40
POINTS_ON_A_CURVE = 200
GAP_BINS_A_DECADE = 8


def study(selection: Selection, settings: SummarySettings | None = None) -> Result:
    settings = settings or SummarySettings()
    if selection.is_contests:
        return ranking.study(selection, settings.session_gap)
    session_gap = session_gap_sql(settings.session_gap)
    kinds = _kinds_of_game(selection)
    tables = {
        "time_controls": _shares(kinds, ["time_control", "speed"]),
        "endings": _shares(kinds, ["ending"]),
        "results": _shares(kinds, ["result"]),
    }
    tables["time_controls"]["clock"] = tables["time_controls"]["time_control"].map(clock_name)
    warnings = selection.warnings

    players = selection.focal_players()
    if len(players) > MOST_PLAYERS:
        warnings.append(
            f"Players, gaps and sessions are those of the {MOST_PLAYERS:,} most active "
            f"of {len(players):,} focal players; --player chooses others."
        )
    if players:
        _make_appearances(selection, players[:MOST_PLAYERS], session_gap)
        tables = {**_player_tables(selection), **tables, **_session_tables(selection)}
        if untimed := int(kinds.loc[~kinds["time_known"], "games"].sum()):
            warnings.append(
                f"Gaps, sessions and rematches leave out {counted(untimed, 'game')} without a time of day."
            )
    dates = kinds["first"].min(), kinds["last"].max()
    return Result(
        "summary",
        f"The games and players in {TITLE_NAMES[selection.variant]}",
        selection.games,
        {**selection.settings, "session_gap": settings.session_gap},
        selection.funnel,
        findings(tables, *dates),
        warnings,
        tables,
        answers=answers(tables, *dates),
    )


def _kinds_of_game(selection: Selection) -> pd.DataFrame:
    sql = """
        SELECT coalesce(time_control, 'unknown') AS time_control, coalesce(speed, 'unknown') AS speed,
            CASE WHEN ended_on_board THEN 'on the board'
                WHEN termination = 'time-forfeit' THEN 'time forfeit'
                WHEN termination = 'normal' AND plies IS NOT NULL AND move_error IS NULL
                    THEN if(score = 0.5, 'draw agreed or claimed', 'resignation')
                ELSE coalesce(termination, 'unknown') END AS ending,
            CASE score WHEN 1 THEN 'White wins' WHEN 0 THEN 'Black wins' ELSE 'draw' END AS result,
            time_known IS TRUE AS time_known, count(*) AS games,
            min(started_at) AS first, max(started_at) AS last
        FROM selected GROUP BY ALL"""
    return pd.concat(selection.map_query(sql, pa.Table.to_pandas), ignore_index=True)


def _shares(kinds: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    table = kinds.groupby(by, as_index=False)["games"].sum()
    table["share"] = table["games"] / table["games"].sum()
    return table.sort_values("games", ascending=False, kind="stable", ignore_index=True)


def _make_appearances(selection: Selection, players: list[Player], session_gap: str) -> None:
    """The table `appearances`: each player's games in order, with what links each to the one before."""
    names = [player.name for player in players]
    shared_names = {name for name in names if names.count(name) > 1}
    selection.arrow(
        f"""
        CREATE OR REPLACE TEMP TABLE appearances AS
        WITH focal AS (
            SELECT unnest(?::UBIGINT[]) AS id, unnest(?::VARCHAR[]) AS player, unnest(?::INTEGER[]) AS rank
        ), sides AS (
            SELECT unnest([white_id, black_id]) AS id, unnest([black_id, white_id]) AS opponent,
                unnest([white_rating, black_rating]) AS rating, unnest([score, 1 - score]) AS score,
                unnest([{rating_pool("white_account")}, {rating_pool("black_account")}]) AS pool,
                started_at, time_known, game_id, time_control, {session_gap} AS session_gap
            FROM selected
        ), linked AS (
            SELECT player, rank, rating, score, started_at, time_known, pool, time_control,
                row_number() OVER in_order AS game,
                if(time_known AND lag(time_known) OVER in_order,
                    epoch(started_at - lag(started_at) OVER in_order), NULL) AS gap,
                gap <= lag(session_gap) OVER in_order AS continues,
                if(gap IS NULL, NULL, opponent = lag(opponent) OVER in_order) AS rematch
            FROM sides JOIN focal USING (id)
            WINDOW in_order AS (PARTITION BY rank ORDER BY started_at, game_id)
        )
        SELECT *, count(*) FILTER (continues IS NOT TRUE) OVER (PARTITION BY rank ORDER BY game) AS session
        FROM linked""",
        [
            [player.id for player in players],
            [f"{name} ({site})" if name in shared_names else name for _, site, name, _ in players],
            list(range(len(players))),
        ],
    )


def _player_tables(selection: Selection) -> dict[str, pd.DataFrame]:
    queries = {
        "players": """
            SELECT player, count(*) AS games, avg(score) AS score, arg_max(rating, game) AS last_rating,
                min(started_at) AS first_game, max(started_at) AS last_game,
                nullif(count(DISTINCT session) FILTER (time_known), 0) AS sessions,
                count(gap) AS gaps, avg(continues::INTEGER) AS in_session_share,
                avg(rematch::INTEGER) AS rematch_share
            FROM appearances GROUP BY player, rank ORDER BY rank""",
        "player_time_controls": """
            SELECT player, coalesce(time_control, 'unknown') AS time_control, count(*) AS games
            FROM appearances GROUP BY player, rank, 2 ORDER BY rank, games DESC, 2""",
        "ratings": f"""
            SELECT player, pool, row_number() OVER (PARTITION BY rank, pool ORDER BY game) AS game_in_pool,
                started_at, rating
            FROM appearances WHERE rank < {MOST_RATING_CURVES} AND started_at IS NOT NULL
            WINDOW in_month AS (PARTITION BY rank, pool, date_trunc('month', started_at))
            QUALIFY (count(*) OVER (PARTITION BY rank, pool) - game_in_pool)
                % ceil(count(*) OVER (PARTITION BY rank, pool) / {POINTS_ON_A_CURVE}) = 0
                -- With the two ends of each month, a gap in the curve is a real pause.
                OR game IN (min(game) OVER in_month, max(game) OVER in_month)
            ORDER BY rank, pool, game_in_pool""",
    }
    tables = {name: selection.database.query(sql).to_pandas() for name, sql in queries.items()}
    tables["player_time_controls"]["clock"] = tables["player_time_controls"]["time_control"].map(clock_name)
    return tables


def _session_tables(selection: Selection) -> dict[str, pd.DataFrame]:
    queries = {
        "gaps": f"""
            SELECT pow(10, bin / {GAP_BINS_A_DECADE}) AS from_seconds,
                pow(10, (bin + 1) / {GAP_BINS_A_DECADE}) AS to_seconds, count(*) AS games
            FROM (SELECT floor({GAP_BINS_A_DECADE} * log10(greatest(gap, 1))) AS bin
                FROM appearances WHERE gap IS NOT NULL)
            GROUP BY bin ORDER BY bin""",
        "session_lengths": """
            SELECT length, count(*) AS sessions
            FROM (SELECT count(*) AS length FROM appearances WHERE time_known GROUP BY rank, session)
            GROUP BY length ORDER BY length""",
    }
    return {name: selection.database.query(sql).to_pandas() for name, sql in queries.items()}
