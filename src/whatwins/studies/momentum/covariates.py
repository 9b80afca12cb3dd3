"""What earlier games say about each game. Every function gives one value for each row of a History.

A *run* is a stretch of rows, such as a career or a session, marked by `starts`: true at its first row.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.studies.momentum.history import History, changes

# A run of this many games says as much about form as was known before it began.
FORM_PRIOR_GAMES = 30
# The longest stands for a constant strength; without it the slope on the last result reads 0.003 low.
RATING_HALF_LIVES = (15, 100, 1000)
# A rating further than this from its average has not strayed but found a new level, as a new account's does.
LARGEST_SWING = 100
FORM_HALF_LIVES = (2, 6)


def place_in_run(starts: np.ndarray) -> np.ndarray:
    """The number of earlier rows in the run."""
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(np.where(starts, rows, 0))


def earlier_sum(values: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The sum of the `count` values before each row."""
    totals = np.concatenate([[0.0], np.cumsum(values, dtype=np.float64)])
    return totals[:-1] - totals[np.arange(len(values)) - count]


def earlier_mean(values: np.ndarray, starts: np.ndarray, length: int | None = None) -> np.ndarray:
    """The mean of the up to `length` values before each row in its run; 0 for the run's first."""
    count = place_in_run(starts)
    if length is not None:
        count = np.minimum(count, min(length, len(values)))
    return earlier_sum(values, count) / np.maximum(count, 1)


def faded_sum(values: np.ndarray, starts: np.ndarray, half_life: float) -> np.ndarray:
    """The sum of the run's earlier values, the last at full weight and each halved after `half_life` rows."""
    place, kept = place_in_run(starts), 0.5 ** (1 / half_life)
    # One pass through all the rows, less what it carries over from the runs before.
    running = pd.Series(np.append(0.0, values)[:-1]).ewm(alpha=1 - kept, adjust=False).mean()
    sums = running.to_numpy() / (1 - kept)
    return sums - np.exp2(-place / half_life) * sums[np.arange(len(place)) - place]


def lagged(values: np.ndarray, starts: np.ndarray, lag: int = 1) -> np.ndarray:
    """The value `lag` rows back in the run; 0 where the run is too short."""
    return np.where(place_in_run(starts) >= lag, np.roll(values, lag), 0.0)


def mean_scores(history: History) -> np.ndarray:
    """Each player's mean score over the selected games: one value a player."""
    player, players = history.player[history.selected], len(history.names)
    games = np.bincount(player, minlength=players)
    return np.bincount(player, history.score[history.selected], players) / np.maximum(games, 1)


def paper_history(history: History, length: int) -> np.ndarray:
    """The mean of the last `length` selected scores minus the mean of them all; 0 for the first."""
    player = history.player[history.selected]
    starts = changes(player)
    recent = earlier_mean(history.score[history.selected], starts, length)
    centred = np.zeros(len(history))
    centred[history.selected] = np.where(starts, 0.0, recent - mean_scores(history)[player])
    return centred


def session_history(history: History, length: int) -> np.ndarray:
    """The mean of the session's last `length` scores minus the player's mean so far; 0 for its first."""
    recent = earlier_mean(history.score, history.starts_session, length)
    running = earlier_mean(history.score, history.starts_player)
    return np.where(history.starts_session, 0.0, recent - running)


def adjusted_history(history: History, length: int) -> np.ndarray:
    """The mean of the session's last `length` scores minus one half; 0 for its first game."""
    return earlier_mean(history.score - 0.5, history.starts_session, length)


def controls(history: History) -> Iterator[tuple[str, np.ndarray]]:
    """What makes results run in streaks without causing each other, measured on earlier games only."""
    yield "first_game", history.starts_session.astype(np.float64)
    surprise = history.surprise
    starts_match = history.starts_session | changes(history.opponent)
    for name, starts in (("session", history.starts_session), ("opponent", starts_match)):
        games = place_in_run(starts)
        total = earlier_sum(surprise, games)
        yield f"{name}_sum", total
        # In log odds, so that the slope is of the size that its prior expects.
        yield f"{name}_form", 4 * total / (games + FORM_PRIOR_GAMES)
    for half_life in RATING_HALF_LIVES:
        if (name := f"rating_swing_{half_life}") not in history.derived:
            history.derived[name] = rating_swing(history, half_life)
        yield name, history.derived[name]
    if history.berserk is not None and history.berserk.any():
        yield "berserk", history.berserk
        yield "last_berserk", lagged(history.berserk, history.starts_session)


def strict_controls(history: History) -> Iterator[tuple[str, np.ndarray]]:
    """Form that changes within a session, and warming up or tiring."""
    surprise = history.surprise
    for half_life in FORM_HALF_LIVES:
        yield f"recent_form_{half_life}", faded_sum(surprise, history.starts_session, half_life)
    place = place_in_run(history.starts_session).astype(np.float64)
    yield "place", place
    yield "log_place", np.log1p(place)


def rating_swing(history: History, half_life: float) -> np.ndarray:
    """The rating minus its own exponential average up to this game, within one pool; 0 if unrated."""
    rows = np.flatnonzero(np.isfinite(history.rating))
    rows = rows[np.argsort(history.ladder[rows], kind="stable")]
    starts, ratings, kept = changes(history.ladder[rows]), history.rating[rows], 0.5 ** (1 / half_life)
    place = place_in_run(starts)
    gained = ratings - ratings[np.arange(len(rows)) - place]
    weights = (1 - np.exp2(-(place + 1) / half_life)) / (1 - kept)
    swing = np.zeros(len(history))
    swing[rows] = gained - (gained + kept * faded_sum(gained, starts, half_life)) / weights
    return swing.clip(-LARGEST_SWING, LARGEST_SWING)


def rating_steps(history: History) -> np.ndarray:
    """Elo's K at each game, from the nearest rating change of its ladder that shows it; NaN without any."""
    change = np.full(len(history), np.nan) if history.rating_change is None else history.rating_change
    goes_on = ~np.roll(history.starts_session | changes(history.ladder), -1)
    to_next = np.where(goes_on, np.roll(history.rating, -1) - history.rating, np.nan)
    # Rounding swamps the change that follows an expected result.
    surprise = history.surprise
    steps = np.where(np.isnan(change), to_next, change) / np.where(np.abs(surprise) > 0.25, surprise, np.nan)
    return pd.Series(steps).groupby(history.ladder).bfill().groupby(history.ladder).ffill().to_numpy()


def once_each(history: History, rows: np.ndarray) -> np.ndarray:
    """The mask `rows` with one row left of each game that it holds twice.

    The side is chosen by a hash of the game's number, and so depends on neither result nor colour.
    """
    first, second = paired_rows(history, rows)
    kept = rows.copy()
    kept[np.where(goes_to_later_player(history.game[first]), first, second)] = False
    return kept


def goes_to_later_player(game: np.ndarray) -> np.ndarray:
    """Whether a game between two focal players is fitted for the one who comes later among them."""
    return game.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63) == 1


def paired_rows(history: History, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two rows of each game that the mask `rows` holds twice."""
    indices = np.flatnonzero(rows)
    by_game = indices[np.argsort(history.game[indices], kind="stable")]
    repeats = np.flatnonzero(~changes(history.game[by_game]))
    return by_game[repeats - 1], by_game[repeats]
