"""Whose games these are, and those games from that player's side, in the order of play."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games import histories
from whatwins.games.histories import History, opponents, own
from whatwins.games.selection import Player, Selection
from whatwins.stats.averages import LARGEST_CLUSTER
from whatwins.studies.player.courses import load_courses
from whatwins.text import counted

_MOST_NAMED = 5
_SHARE_OF_AN_OWNER = 0.9
_MOST_HOLES = 0.2
# The share of its error that a settled rating, with steps of about 6 points, makes up in an even game.
_RATING_CATCHES_UP = 0.012

_COLUMNS = {
    **{name: name for name in ("site", "started_at", "time_control", "opening", "eco")},
    "is_white": "as_white",
    "pool_name": histories.POOL_NAME,
    "went_berserk": f"{own('berserk')} IS TRUE",
    "opponent_berserk": f"{opponents('berserk')} IS TRUE",
    "opening_seconds": f"{own('opening_seconds')}::DOUBLE",
    "ending_known": "termination IS NOT NULL",
}
_FROM_THE_HISTORY = (
    *("selected", "session", "score", "rating", "opponent_rating", "rating_change"),
    *("opponent", "tournament", "on_time", "after_hole", "plays_on"),
)


def owner_of(selection: Selection) -> Player | None:
    """The one player whom --player names, or else who is in nearly all of the selected games."""
    if selection.is_contests:
        return None
    if selection.named_players:
        named = selection.focal_players()
        return named[0] if len(named) == 1 else None
    player = selection.dominant_player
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
        f"{name} ({'' if one_site else f'{site}, '}{counted(games, 'game')})"
        for _, site, name, games in shown
    )
    # One person under two names looks like two, and choosing one would leave out the other's games.
    doubts = selection.database.name_doubts
    choice = (
        f"one with --player NAME{'' if one_site else ' or --site'}, such as {names}. "
        "`whatwins report` studies them all."
    )
    if doubts:
        lines = ["No one name is in all of these games.", *doubts, f"Otherwise choose {choice}"]
        raise NoAnswerError("\n".join(lines))
    raise NoAnswerError(f"These games are not one person's. Choose {choice}")


def load_history(
    selection: Selection, player: Player, session_gap: float | str | None
) -> tuple[pd.DataFrame, History]:
    """Every finished game of the player's, of any variant, since the one before a game need not be selected.

    The table and the History have the same rows. Those that are `selected` have `load_courses`' columns too.
    """
    columns = histories.history_columns(session_gap, histories.DETAILS | _COLUMNS)
    sides = histories.read_sides(selection, columns, [player])
    history = histories.as_history(sides, [player.name], session_gap)
    games = sides.select(["game_id", *_COLUMNS]).to_pandas()
    games = games.rename(columns={"pool_name": "pool", "went_berserk": "berserk"}).assign(
        key=history.game,
        expected=history.expected_score,
        timed=history.timed & ~sides["correspondence"].to_numpy(),
        **{name: getattr(history, name) for name in _FROM_THE_HISTORY},
    )
    games = games.merge(load_courses(selection, player), on="key", how="left")
    untimed_first = np.argsort(games["timed"].to_numpy(), kind="stable")
    games = in_sessions(games.take(untimed_first).reset_index(drop=True))
    history = history.take(untimed_first)
    return games, replace(history, time_known=games["timed"].to_numpy(), session=games["session"].to_numpy())


def in_sessions(games: pd.DataFrame) -> pd.DataFrame:
    """Adds what links each game to the earlier ones of its `session`. They are in order, the untimed apart.

    An untimed game becomes a session of its own.
    A `cluster` is what errors are clustered by: a session, or a day without times, cut at 50 games.
    `session_gain` is how far the rating has moved since the session's first game in that pool.
    """
    timed = games["timed"]
    continues = timed & timed.shift(fill_value=False) & (games["session"].diff() == 0)
    session = (~continues).cumsum()
    day = games["started_at"].dt.floor("D").fillna(pd.Timestamp(0))
    run = (~(continues | (~timed & (day == day.shift())))).cumsum()
    surprise = (games["score"] - games["expected"]).fillna(0)
    first_rating = games["rating"].groupby([session, games["pool"]]).transform("first")
    return games.assign(
        session=session,
        continues=continues,
        place=(session.groupby(session).cumcount() + 1).where(timed),
        cluster=(run.groupby(run).cumcount() % LARGEST_CLUSTER == 0).cumsum(),
        opponent=pd.factorize(games["opponent"])[0],
        earlier_surprise=surprise.groupby(session).cumsum() - surprise,
        session_games=session.groupby(session).transform("size"),
        session_gain=(games["rating"] - first_rating).fillna(0),
        usual_gap=_usual_gap(games),
    )


def _usual_gap(games: pd.DataFrame) -> np.ndarray:
    """The mean rating gap of the earlier games in each pool, weighted as the rating remembers them."""
    gaps = (games["rating"] - games["opponent_rating"]).fillna(0).tolist()
    expected = games["expected"].fillna(0.5)
    weights = (_RATING_CATCHES_UP * 4 * expected * (1 - expected)).tolist()
    usual = np.zeros(len(games))
    for rows in games.groupby("pool").indices.values():
        so_far = 0.0
        for row in rows.tolist():
            usual[row] = so_far
            so_far += weights[row] * (gaps[row] - so_far)
    return usual


def share_after_holes(games: pd.DataFrame) -> float:
    """Of the selected games whose order is known, the share that are `History.after_hole`; NaN if unknown."""
    return float(games.loc[games["selected"] & games["timed"], "after_hole"].mean())


def has_many_holes(games: pd.DataFrame) -> bool:
    """Then the file holds only some of the games that were played, which someone chose."""
    return share_after_holes(games) > _MOST_HOLES
