"""Scores after streaks, and whether players play on after a win or a loss.

Zero is the wrong yardstick for a streak, so each figure gets a band: where it would fall if results had no
effect on later games. The schedule is replayed many times with live ratings, in worlds with differing amounts
of form. Regressing the figures on the symptoms of form then predicts them for the real symptoms, with an
interval that includes the doubt about how much form there is (regression-adjusted approximate Bayesian
computation).
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whatwins.games.histories import History
from whatwins.result import Answer, Found, sureness_of
from whatwins.stats.averages import FEWEST_GAMES, mean
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate, Row
from whatwins.stats.logistic import SEPARATION, fit_logistic
from whatwins.stats.streak_kernels import FORM, LONGEST_STREAK, SCHEDULE, replay_schedule, tally
from whatwins.studies.momentum.chess.habits import (
    OPPONENTS_MAY_LEAVE,
    distinct_texts,
    playing_on,
    session_clusters,
)
from whatwins.studies.momentum.chess.screening import Screening, screen
from whatwins.studies.momentum.groups import joined
from whatwins.studies.momentum.models import once_each, rating_steps
from whatwins.text import could_be_missed, format_showing, points_text

_STREAKS = np.arange(-LONGEST_STREAK, LONGEST_STREAK + 1)  # negative for losses
_LONG_STREAK = 3
# The streaks that count for a contrast, and those that count against it.
_CONTRASTS = {
    "win minus loss": (_STREAKS > 0, _STREAKS < 0),
    f"{_LONG_STREAK} or more losses": (_STREAKS <= -_LONG_STREAK, None),
    f"{_LONG_STREAK} or more wins": (_STREAKS >= _LONG_STREAK, None),
}
_BAND_COLUMNS = ["band_centre", "band_lower", "band_upper", "steady_lower", "steady_upper"]
_POWER_Z = float(ndtri(0.8))

# Where the search starts, in the order of the kernels' traits: in Elo, a trend of 0.3 a game, a warm-up of
# 30, form of 60, misrating of 70 and a drift of 3 a game.
_FIRST_CENTRE = np.array(
    [0, 0, (60 * LOG_ODDS_PER_ELO) ** 2, (70 * LOG_ODDS_PER_ELO) ** 2, (3 * LOG_ODDS_PER_ELO) ** 2]
)
_FIRST_SPREAD = np.array([0.3 * LOG_ODDS_PER_ELO, 30 * LOG_ODDS_PER_ELO, *_FIRST_CENTRE[FORM:]])
_SEARCHES, _REPLAYS_A_SEARCH = 2, 20
_FEWEST_REPLAYS, _MOST_REPLAYS, _GAMES_TO_REPLAY = 50, 200, 5_000_000
_USUAL_STEP, _SMALLEST_STEP, _LARGEST_STEP = 12, 2, 700


def behaviour(history: History, seed: int = 0, screening: Screening | None = None) -> Found:
    """The tables that the history can support, of its selected games. Shares are fractions."""
    if (_counted(history) & ~history.starts_session).sum() < FEWEST_GAMES:
        return Found()
    streaks = _streaks(screening or screen(history), np.random.default_rng(seed))
    if not (history.starts_session & ~history.starts_player).any():
        return streaks
    return joined([streaks, _playing_on(history)])


def _counted(history: History) -> np.ndarray:
    return once_each(history, history.selected & np.isfinite(history.rating_gap))


def _playing_on(history: History) -> Found:
    played_on, clusters = np.where(history.selected, history.plays_on, np.nan), session_clusters(history)
    shares = []
    for result, score in (("win", 1), ("draw", 0.5), ("loss", 0)):
        if (rows := ~np.isnan(played_on) & (history.score == score)).any():
            share = mean(played_on[rows], clusters[rows])
            shares.append((result, share.games, share.value, *share.wilson_interval()))
    habit = playing_on(history)
    change = habit.change
    detectable = (change.upper - change.lower) / 2 + _POWER_Z * change.std_error
    difference = {
        "term": "playing on: win minus loss",
        "games": habit.games,
        "estimate": -change.value,
        "lower": -change.upper,
        "upper": -change.lower,
        "detectable": detectable,
        "p_value": change.p_value,
    }
    tables = {
        "playing_on": pd.DataFrame(shares, columns=["after", "games", "played_on", "lower", "upper"]),
        "behaviour_differences": pd.DataFrame([difference]),
    }
    if not change.is_known:
        return Found(tables, ["Too few games to tell whether playing on depends on the result."])

    points = change.times(100)
    after_loss, after_win = distinct_texts(100 * habit.after_loss, 100 * habit.after_win)
    finding = (
        f"The session goes on after {after_loss}% of losses and {after_win}% of wins. For the same player, "
        "on a like day and as far into a session, a loss changes that chance by "
        f"{points_text(points.value, points.lower, points.upper)}."
    )
    if not change.excludes_zero:
        missed = could_be_missed(max(-points.lower, points.upper), "A difference")
        return Found(tables, [f"{finding} {missed}"])
    answer = Answer(
        "Do sessions end on a win or on a loss?",
        f"Sessions end more often on a {'loss' if change.value < 0 else 'win'}",
        finding,
        weight=0.3,
        sureness=sureness_of(change.lower, change.upper),
        warning="" if habit.is_own else OPPONENTS_MAY_LEAVE,
        charts=("playing-on-difference", "playing-on"),
        tables=("playing_on",),
    )
    return Found(tables, [finding], answers=[answer])


def _streaks(screening: Screening, rng: np.random.Generator) -> Found:
    """Of the games that the verdict rests on: replays imitate neither tournaments nor new accounts."""
    history = screening.history
    schedule = _schedule(history)
    real = _tally(schedule, history.score)
    bands = pd.DataFrame(np.nan, range(len(real.figures)), _BAND_COLUMNS)
    if not screening.obstacle:
        with_form = _no_effect_band(schedule, history.score, rng, form=True)
        steady = _no_effect_band(schedule, history.score, rng, form=False)
        bands[:] = np.column_stack([with_form, steady[["lower", "upper"]]])
    games = np.bincount(real.streaks[schedule["counted"]] - _STREAKS[0], minlength=len(_STREAKS))
    sides = [[games @ side for side in pair if side is not None] for pair in _CONTRASTS.values()]
    bands.loc[np.append(games, [min(counts) for counts in sides]) < FEWEST_GAMES] = np.nan

    streaks = pd.DataFrame(_streak_rows(history, real.streaks, schedule["counted"]))
    streaks = streaks.join(bands.iloc[: len(_STREAKS)].set_index(_STREAKS), on="streak")
    contrasts = pd.DataFrame(
        {"after": list(_CONTRASTS), "games": map(sum, sides), "excess": real.figures[len(_STREAKS) :]}
    ).join(bands.iloc[len(_STREAKS) :].reset_index(drop=True))
    tables = {"streaks": streaks, "streak_contrasts": contrasts}
    if screening.obstacle:
        return Found(tables, ["Streaks get no band either, since replays could not imitate these games."])
    return Found(tables, list(_streak_findings(contrasts)))


def _streak_rows(history: History, streaks: np.ndarray, counted: np.ndarray) -> Iterator[Row]:
    for streak in np.unique(streaks[counted]).tolist():
        record = _against_expectation(history, counted & (streaks == streak))
        yield {"streak": streak, "after": _streak_name(streak), **record}


def _against_expectation(history: History, rows: np.ndarray) -> dict[str, float]:
    score, excess = history.score[rows].mean(), mean(history.surprise[rows], session_clusters(history)[rows])
    return {
        "games": excess.games,
        "score": score,
        "expected": score - excess.value,
        "excess": excess.value,
        **excess.estimate().bounds(),
    }


def scores_after(screening: Screening, runs: Mapping[str, range], seed: int) -> pd.DataFrame:
    """For `player`: as the table `streaks`, for each of these `runs` of streaks that has any games.

    `usual` is the score in the middle of the band with no form. Its range comes from the real games, since
    one who stops after losses plays far fewer of them than a replay. The `new_` columns leave out rematches.
    """
    history = screening.history
    if not (counted := _counted(history)).any():
        return pd.DataFrame()
    schedule, clusters = _schedule(history), session_clusters(history)
    streaks = _tally(schedule, history.score).streaks
    centres = pd.Series(np.nan, _STREAKS)
    if not screening.obstacle and (counted & (streaks != 0)).sum() >= FEWEST_GAMES:
        band = _no_effect_band(schedule, history.score, np.random.default_rng(seed), form=False)
        centres[:] = band["value"].to_numpy()[: len(_STREAKS)]
    table = []
    for name, run in runs.items():
        if not (rows := counted & np.isin(streaks, run)).any():
            continue
        row = _against_expectation(history, rows)
        # The replays match the mean surprise of all games, so only the distance from that is in doubt.
        these, every = (mean(history.surprise[some], clusters[some]) for some in (rows, counted))
        distance = (these - every).estimate() if these.estimate().is_known else Estimate()
        usual, margin = row["expected"] + centres[streaks[rows]].mean(), distance.upper - distance.value
        row |= {"usual": usual, "usual_lower": usual - margin, "usual_upper": usual + margin}
        new = _against_expectation(history, some) if (some := rows & ~history.is_rematch).any() else {}
        row |= {f"new_{column}": new.get(column, np.nan) for column in ("games", "score", "expected")}
        table.append({"after": name, **row})
    return pd.DataFrame(table)


def _streak_name(streak: int) -> str:
    if streak == 0:
        return "no streak"
    one, several = ("win", "wins") if streak > 0 else ("loss", "losses")
    or_more = "+" if abs(streak) == LONGEST_STREAK else ""
    return f"{abs(streak)}{or_more} {one if abs(streak) == 1 else several}"


def _streak_findings(contrasts: pd.DataFrame) -> Iterator[str]:
    last_result, losses, _ = contrasts.to_dict("records")
    if np.isnan(last_result["band_lower"]):
        yield "Too few games in a row to tell whether streaks matter."
        return
    yield f"Against expectation, scores after a win and after a loss differ by {_against_band(last_result)}"
    if not np.isnan(losses["band_lower"]):
        size = _against_band(losses)
        yield f"After {losses['after']} in a row, the score differs from expectation by {size}"


def _against_band(row: Row) -> str:
    excess, lower, upper = (100 * row[name] for name in ("excess", "band_lower", "band_upper"))
    number_format = format_showing((excess - lower) / 2, (excess - upper) / 2)
    opening = f"{excess:{number_format}} percentage points. That is"
    band = f"the {lower:{number_format}} to {upper:{number_format}} that form and moving ratings give"
    if lower <= excess <= upper:
        missed = could_be_missed(max(excess - lower, upper - excess))
        return f"{opening} within {band} with no effect. {missed}"
    return (
        f"{opening} {'above' if excess > upper else 'below'} {band} with no effect (95% band). The band "
        "knows no form that changes within a session, so go by the verdict."
    )


def _schedule(history: History) -> np.ndarray:
    """What a replay keeps of each game."""
    counted = _counted(history)
    schedule = np.zeros(len(history), SCHEDULE)
    schedule["expected"], schedule["counted"] = history.expected_score, counted
    schedule["starts_player"], schedule["starts_session"] = history.starts_player, history.starts_session
    schedule["starts_match"] = ~history.is_rematch
    schedule["ladder"] = history.ladder
    steps = np.nan_to_num(rating_steps(history), nan=_USUAL_STEP)
    schedule["step"] = LOG_ODDS_PER_ELO * steps.clip(_SMALLEST_STEP, _LARGEST_STEP)

    gap = np.nan_to_num(LOG_ODDS_PER_ELO * history.rating_gap)
    design = np.column_stack([gap, np.ones(len(gap)), *([] if history.colour is None else [history.colour])])
    fit = fit_logistic(design, history.score, counted & (history.score != 0.5), offset=gap)
    schedule["log_odds"] = gap + (0 if SEPARATION in fit.status else design @ fit.solution)
    return schedule


class _Tally(NamedTuple):
    """`streaks` has the one before each game. `figures` are the mean surprises: by streak, then contrasts."""

    streaks: np.ndarray
    figures: np.ndarray
    symptoms: np.ndarray


def _tally(schedule: np.ndarray, scores: np.ndarray) -> _Tally:
    streaks, totals = np.empty(len(scores), np.int8), np.zeros((2, len(_STREAKS)))
    symptoms = np.zeros(len(_FIRST_CENTRE))
    tally(schedule, scores.astype(np.float32, copy=False), streaks, totals, symptoms)
    games, surprise = totals
    with np.errstate(invalid="ignore"):
        contrasts = [
            surprise @ plus / (games @ plus) - (0 if minus is None else surprise @ minus / (games @ minus))
            for plus, minus in _CONTRASTS.values()
        ]
        return _Tally(streaks, np.append(surprise / games, contrasts), symptoms)


def _no_effect_band(
    schedule: np.ndarray, scores: np.ndarray, rng: np.random.Generator, *, form: bool
) -> pd.DataFrame:
    """The centre and the ends of a 95% band for each figure; NaN where replays seldom have such games.

    Without `form`, strength changes only by a steady trend and a warm-up.
    """
    free = slice(None if form else FORM)
    real = _tally(schedule, scores).symptoms[free]
    centre, spread = np.zeros((2, len(_FIRST_CENTRE)))
    centre[free], spread[free] = _FIRST_CENTRE[free], _FIRST_SPREAD[free]
    for _ in range(_SEARCHES if form else 0):
        replays = _replay(schedule, scores, rng.normal(centre, spread, (_REPLAYS_A_SEARCH, len(centre))), rng)
        traits = _predict(replays.traits, replays.symptoms, real)
        centre = np.array(traits["value"])
        centre[FORM:] = centre[FORM:].clip(0)
        spread = 1.5 * np.minimum(traits["std_error"].to_numpy(), _FIRST_SPREAD)
    times = int(np.clip(_GAMES_TO_REPLAY // len(schedule), _FEWEST_REPLAYS, _MOST_REPLAYS))
    replays = _replay(schedule, scores, rng.normal(centre, spread, (times, len(centre))), rng)
    return _predict(replays.figures, replays.symptoms[:, free], real)[["value", "lower", "upper"]]


class _Replays(NamedTuple):
    """Each has a row for each replay."""

    traits: np.ndarray
    figures: np.ndarray
    symptoms: np.ndarray


def _replay(
    schedule: np.ndarray, scores: np.ndarray, traits: np.ndarray, rng: np.random.Generator
) -> _Replays:
    """Replay the schedule once for each row of `traits`, whose variances are first made positive."""
    traits[:, FORM:] = np.abs(traits[:, FORM:])
    scores = scores.astype(np.float32)
    _, first_rows = np.unique(schedule["ladder"], return_index=True)
    # The error at which a rating with this step settles.
    first_error = np.sqrt(schedule["step"][first_rows].astype(float) / 2)
    figures, symptoms = [], []
    for world in traits:
        replay_schedule(schedule, world, rng.normal(0, first_error), scores, rng)
        counts = _tally(schedule, scores)
        figures.append(counts.figures)
        symptoms.append(counts.symptoms)
    return _Replays(traits, np.array(figures), np.array(symptoms))


def _predict(columns: np.ndarray, symptoms: np.ndarray, real: np.ndarray) -> pd.DataFrame:
    """A row of an `Estimate`'s fields for each column: its value in a new replay with the `real` symptoms."""
    return pd.DataFrame([_least_squares_prediction(values, symptoms, real) for values in columns.T])


def _least_squares_prediction(values: np.ndarray, symptoms: np.ndarray, real: np.ndarray) -> Estimate:
    known = np.isfinite(values)
    if known.mean() < 0.5:
        return Estimate()
    values, symptoms = values[known], symptoms[known]
    design = np.column_stack([np.ones(len(values)), symptoms - symptoms.mean(axis=0)])
    inverse = np.linalg.pinv(design)
    weights = np.append(1, real - symptoms.mean(axis=0)) @ inverse
    freedom = len(values) - np.linalg.matrix_rank(design)
    variance = np.sum((values - design @ (inverse @ values)) ** 2) / freedom
    return Estimate.student(weights @ values, np.sqrt(variance * (1 + weights @ weights)), freedom)
