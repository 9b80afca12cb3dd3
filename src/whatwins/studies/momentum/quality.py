"""Warnings about histories that cannot bear the weight that the models put on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.studies.momentum.covariates import paired_rows, place_in_run
from whatwins.studies.momentum.history import History, changes
from whatwins.studies.shared.sessions import duration_text
from whatwins.text import counted

# Refunds and games played side by side break a complete history's ratings now and then.
_TOLERATED_SHARE = 0.02
_NAMED = 3
# With fewer games a player, centring on their mean costs the paper's slope over a percentage point.
_SHORT_CAREER = 100


class Census(NamedTuple):
    """The selected `rows` of the focal players, and the `meetings`: games that are a row for two of them."""

    rows: int
    meetings: int


def take_census(history: History) -> Census:
    return Census(int(history.selected.sum()), len(paired_rows(history, history.selected)[0]))


def history_warnings(
    history: History, models: Sequence[str], lengths: Sequence[int], census: Census | None = None
) -> list[str]:
    """`census` is of all the focal players, where `history` holds only some."""
    only_paper = set(models) == {"paper"}
    starts = history.starts_player if only_paper else history.starts_session
    advice = session_advice(history)
    return [
        *(_times(history) if "paper" in models else ()),
        *([advice] if advice and not only_paper else ()),
        *_holes(history),
        *(_games_between_focal_players(census or take_census(history)) if "paper" in models else ()),
        *(_short_careers(history) if "paper" in models else ()),
        *short_window_warnings(starts, history.selected, lengths, "games"),
    ]


def short_window_warnings(
    starts: np.ndarray, selected: np.ndarray, lengths: Sequence[int], noun: str
) -> Iterator[str]:
    """Where most outcomes have fewer earlier results, since the last of `starts`, than a history asks for."""
    earlier = place_in_run(starts)[selected & ~starts]
    for length in lengths:
        if len(earlier) and (share := np.mean(earlier >= length)) < 0.5:
            yield (
                f"Of the {noun} that follow another, {share:.0%} have {length:,} earlier results. The "
                f"rest use the mean of fewer, so the sizes for one result in {length:,} look "
                "smaller and surer than they are. Try a shorter --history."
            )


def session_advice(history: History) -> str | None:
    """What to do where the session rule gives most games no earlier game."""
    later = history.selected & ~history.starts_player
    if not later.any():
        return None
    is_timed = history.timed[later].mean() >= 0.5
    if is_timed:
        # No gap mends the few that have no time of day.
        later &= history.timed
    if (share := history.starts_session[later].mean()) <= 0.5:
        return None
    waits = np.diff(history.time, prepend=np.nan)[later]
    waits = waits[waits > 0]
    if is_timed:
        opening = f"{share:.0%} of the games open a session, so they follow no result."
    else:
        opening = "Most games have no time of day, so their sessions are unknown."
    if not len(waits):
        return f"{opening} Use a source that gives each game's time to the second."
    return (
        f"{opening} With --session-gap {duration_text(np.quantile(waits, 2 / 3))} most would follow another."
    )


def colour_warnings(effects: pd.DataFrame) -> Iterator[str]:
    """With alpha's mean held at 0, many short careers pin Black's chances to one half, halving the term."""
    colour = effects[effects["term"] == "gamma_colour"].dropna(subset="estimate")
    for _, fits in colour.groupby([label for label in ("history", "cohort", "subset") if label in colour]):
        by_model = fits.set_index("model")
        if {"paper", "adjusted"} <= set(by_model.index):
            paper, adjusted = by_model.loc["paper"], by_model.loc["adjusted"]
            if abs(adjusted["estimate"]) - abs(paper["estimate"]) > 2 * paper["std_error"]:
                yield (
                    f"The paper model's colour term ({paper['estimate']:.3f}) is too small here, because it "
                    "takes the average player to break even with Black. Use the adjusted model's "
                    f"({adjusted['estimate']:.3f})."
                )
                return


def _short_careers(history: History) -> Iterator[str]:
    """Nickell's bias: a mean that holds the outcome is taken from the result before it."""
    games = history.selected.sum() / len(history.names)
    if len(history.names) > 1 and 1 < games < _SHORT_CAREER:
        yield (
            f"The players average {games:.0f} games. The paper model measures results from each player's own "
            f"mean, which with so few lowers its figure by roughly {100 / (games - 1):.1f} percentage points."
        )


def _times(history: History) -> Iterator[str]:
    timed = history.timed
    if (share := 1 - timed[history.selected].mean()) > _TOLERATED_SHARE:
        yield (
            f"{share:.0%} of the games have no time of day, so their order within a day is unknown. "
            "The paper model may take the wrong game as the last one, which hides an effect."
        )
    tied = timed & ~history.starts_player & ~changes(history.time) & ~history.repeats
    if (share := tied[history.selected].mean()) > _TOLERATED_SHARE:
        yield (
            f"{share:.0%} of the games start at the same moment as the player's previous one: the times "
            "look rounded, so the order of play and the sessions cannot be trusted."
        )


def _holes(history: History) -> Iterator[str]:
    if history.rating_change is None:
        return
    rated = np.flatnonzero(np.isfinite(history.rating + history.rating_change))
    rated = rated[np.argsort(history.ladder[rated], kind="stable")]
    before, after = rated[:-1], rated[1:]
    linked = (history.ladder[before] == history.ladder[after]) & history.selected[after]
    before, after = before[linked], after[linked]
    broken = history.rating[before] + history.rating_change[before] != history.rating[after]
    links = np.bincount(history.player[after], minlength=len(history.names))
    shares = np.bincount(history.player[after], broken, len(history.names)) / np.maximum(links, 1)
    worst = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > _TOLERATED_SHARE)]
    if len(worst):
        listed = ", ".join(
            f"{shares[player]:.0%} of {history.names[player]}'s games" for player in worst[:_NAMED]
        )
        if len(worst) > _NAMED:
            listed += f", and in those of {counted(len(worst) - _NAMED, 'more player')}"
        yield (
            f"The history has holes: the rating is not the last rating plus its change in {listed}. "
            "Where games are missing, the previous game here is not the one that was really played."
        )


def _games_between_focal_players(census: Census) -> Iterator[str]:
    if shared := census.meetings:
        share = shared / (census.rows - shared)
        yield (
            f"Two focal players meet in {counted(shared, 'game')} ({share:.1%}). The paper model counts such "
            "a game once for each, which makes its intervals too narrow; the other models count it once."
        )
