"""Whose games these are, and those games from that player's side, in the order of play."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from whatwins.errors import NoAnswerError
from whatwins.games.names.view import rating_pool
from whatwins.games.selection import Player, Selection
from whatwins.games.sessions import session_gap_sql
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.studies.player.courses import courses

_LONGEST_SITTING = 50
_MOST_NAMED = 5
_SHARE_OF_AN_OWNER = 0.9


def owner_of(selection: Selection) -> Player | None:
    """The one player whom --player names, or else who is in nearly all of the selected games."""
    if selection.is_contests:
        return None
    if selection.named_players:
        named = selection.focal_players()
        return named[0] if len(named) == 1 else None
    player = selection.dominant_player()
    if player is None or player.games < _SHARE_OF_AN_OWNER * selection.games:
        return None
    # Both sides of a match are in every game.
    others = selection.narrow("against others", f"{player.id}::UBIGINT IN (white_id, black_id)").query(
        f"SELECT count(DISTINCT if(white_id = {player.id}::UBIGINT, black_id, white_id)) AS n FROM selected"
    )
    is_match = others["n"].iloc[0] == 1
    return None if is_match else player


def require_owner(selection: Selection) -> Player:
    if player := owner_of(selection):
        return player
    players = selection.focal_players(min_games=1)
    if not players:
        raise NoAnswerError("These games name no players, so there is nobody to report on.")
    shown = players[:_MOST_NAMED]
    one_site = len({player.site for player in shown}) == 1
    names = ", ".join(
        f"{name} ({games:,} games)" if one_site else f"{name} ({site}, {games:,} games)"
        for _, site, name, games in shown
    )
    # One person under two names looks like two, and choosing one would leave out the other's games.
    doubts = [warning for warning in selection.database.name_warnings if "--alias" in warning]
    choice = (
        f"one with --player NAME{'' if one_site else ' or --site'}, such as {names}. "
        "`whatwins report` studies them all."
    )
    if doubts:
        raise NoAnswerError(
            "\n".join(["No one name is in all of these games.", *doubts, f"Otherwise choose {choice}"])
        )
    raise NoAnswerError(f"These games are not one person's. Choose {choice}")


def load_history(selection: Selection, player: Player, session_gap: float | str | None) -> pd.DataFrame:
    """Every finished game of the player's, of any variant, since the one before a game need not be selected.

    Those that are `selected` also have the columns of `courses`.
    """
    is_white = f"(white_id = {player.id}::UBIGINT) IS TRUE"
    plays = f"{player.id}::UBIGINT IN (white_id, black_id)"

    def sides(column: str, name: str) -> str:
        return (
            f"if(is_white, white_{column}, black_{column}) AS {name}, "
            f"if(is_white, black_{column}, white_{column}) AS opponent_{name}"
        )

    chosen = _courses(selection.narrow("own", plays), is_white)
    history = selection.database.query(
        f"""SELECT key, site, game_id, started_at, speed, time_control, opening, eco,
            {is_white} AS is_white,
            {rating_pool("if(is_white, white_account, black_account)")} AS pool,
            if(is_white, score, 1 - score)::DOUBLE AS result,
            {sides("rating::DOUBLE", "rating")}, {sides("berserk IS TRUE", "berserk")},
            {sides("opening_seconds::DOUBLE", "opening_seconds")},
            if(is_white, white_rating_change, black_rating_change)::DOUBLE AS rating_change,
            if(is_white, black_id, white_id)::VARCHAR AS opponent,
            tournament IS TRUE AS tournament, termination IS NOT DISTINCT FROM 'time-forfeit' AS on_time,
            termination IS NOT NULL AS ending_known,
            time_known IS TRUE AND speed IS DISTINCT FROM 'correspondence' AS timed,
            epoch(started_at) + ({session_gap_sql(session_gap)}) AS session_ends
        FROM games WHERE {plays} AND score IS NOT NULL AND termination IS DISTINCT FROM 'abandoned'
            OR key IN (SELECT unnest(?::BIGINT[]))
        ORDER BY timed, started_at, game_id""",
        [chosen["key"][chosen.pop("abandoned")].tolist()],
    ).to_pandas()
    history = history.rename(columns={"result": "score"}).merge(chosen, on="key", how="left")
    return in_sessions(history.assign(selected=history["key"].isin(chosen["key"])))


def _courses(selection: Selection, is_white: str) -> pd.DataFrame:
    columns = [
        "key",
        f"{is_white} AS is_white",
        "start_fen",
        "contains(start_fen, ' b ') IS TRUE AS black_starts",
        "plies",
        "moves",
        "clocks",
        "evaluations",
        "white_berserk IS TRUE OR black_berserk IS TRUE AS berserk",
        "(termination = 'normal' AND NOT ended_on_board AND move_error IS NULL AND score <> 0.5) IS TRUE"
        " AS resigned",
        "termination IS NOT DISTINCT FROM 'abandoned' AS abandoned",
        "if(speed = 'correspondence', NULL, TRY_CAST(split_part(time_control, '+', 1) AS DOUBLE)) AS base",
        "coalesce(TRY_CAST(split_part(time_control, '+', 2) AS DOUBLE), 0) AS increment",
    ]
    return pd.concat(selection.map_parts(partial(courses, selection.variant), columns), ignore_index=True)


def in_sessions(history: pd.DataFrame) -> pd.DataFrame:
    """Adds what links each game to those before it. Games must be in order, the untimed ones apart.

    A `cluster` is what errors are clustered by: a session, or a day without times, cut at 50 games.
    """
    timed, started = history["timed"], history["started_at"]
    seconds = (started - pd.Timestamp(0)).dt.total_seconds()
    continues = timed & timed.shift(fill_value=False) & (seconds <= history["session_ends"].shift())
    session = (~continues).cumsum()
    day = started.dt.floor("D").fillna(pd.Timestamp(0))
    run = (~(continues | (~timed & (day == day.shift())))).cumsum()
    opponent = pd.factorize(history["opponent"])[0]
    expected = expit((history["rating"] - history["opponent_rating"]) * LOG_ODDS_PER_ELO)
    surprise = (history["score"] - expected).fillna(0)
    return history.assign(
        continues=continues,
        place=(session.groupby(session).cumcount() + 1).where(timed),
        cluster=(run.groupby(run).cumcount() % _LONGEST_SITTING == 0).cumsum(),
        # An opponent without a name is a new one each time.
        opponent=np.where(opponent < 0, opponent.max() + 1 + np.arange(len(history)), opponent),
        expected=expected,
        earlier_surprise=surprise.groupby(session).cumsum() - surprise,
    )


def share_after_holes(history: pd.DataFrame) -> float:
    """The share of games whose rating does not follow from the one before in its pool; NaN if unknown."""
    rated = history.loc[history["timed"], ["pool", "rating", "rating_change"]].dropna(
        subset=["rating", "rating_change"]
    )
    after = (rated["rating"] + rated["rating_change"]).groupby(rated["pool"]).shift()
    return float((rated["rating"] != after)[after.notna()].mean())
