"""Games that would mislead the verdict: repeated, of unknown order, paired by results, or provisional."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from whatwins.studies.momentum.covariates import lagged, rating_steps
from whatwins.studies.momentum.history import History, changes
from whatwins.studies.momentum.pairing import pairing_evidence, pairing_table
from whatwins.text import counted

# Elo's K at a Glicko deviation of about 110, above which Lichess calls a rating provisional.
PROVISIONAL_STEP = 60

_DAY = 86_400
# With most games left out, fewer than this many that follow another could only say "too few".
_ENOUGH_LEFT = 2000
_FEW = 0.01

_ORDER = "share a time, or a date without a time, with another of the player's, so their order is unknown"
_PROVISIONAL = "were played on a provisional rating, which each result moves too far"
_TOURNAMENT = "are in tournaments, where results choose the next opponent and whether to go berserk"
_PAIRING = "were paired by results, as in an arena or a Swiss, which can pass for an effect"
_REMEDIES = {
    _ORDER: "Use a source that gives each game's time to the second, such as the site's own export.",
    _PROVISIONAL: "Add the same players' later games.",
    _TOURNAMENT: "Add games played outside tournaments.",
    _PAIRING: "Use games from a pool that pairs by rating alone.",
}


@dataclass(frozen=True)
class Screening:
    """`history` selects the games that the verdict can rest on.

    Where too few are left, `obstacle` says why and what to do, and `history` is as it was given.
    `warning` counts what is left out.
    """

    history: History
    obstacle: str | None
    warning: str | None
    pairing: pd.DataFrame


def screen(history: History) -> Screening:
    repeats = history.repeats
    if not repeats.any():
        return _screen_distinct(history)
    screening = _screen_distinct(history.take(~repeats))
    if not (games := len(np.unique(history.game[repeats & history.selected]))):
        return screening
    warning = (
        f"The verdict is without {counted(games, 'repeated game')}: the same players, second, ratings and "
        "result as another. Repeats pass for an effect in the paper model, which counts them."
    )
    return replace(screening, warning=f"{warning} {screening.warning or ''}".strip())


def _screen_distinct(history: History) -> Screening:
    selected, marked, doubts = history.selected, _in_tournament(history), _doubts(history)
    usable = selected & ~doubts[_ORDER] & ~doubts[_PROVISIONAL]
    pairing = pairing_table(history, {"tournament": usable & marked, "other": usable & ~doubts[_TOURNAMENT]})
    doubts[_PAIRING] = np.full(
        len(history), (pairing["follows_results"] & (pairing["kind"] == "other")).any()
    )

    kept, lost = selected.copy(), {}
    for why, rows in doubts.items():
        if games := int((kept & rows).sum()):
            lost[why] = games / selected.sum()
            kept &= ~rows
    if not lost:
        return Screening(history, None, None, pairing)
    evidence = pairing_evidence(pairing)
    if sum(lost.values()) > 0.5 and (kept & ~history.starts_session).sum() < _ENOUGH_LEFT:
        why = max(lost, key=lost.__getitem__)
        return Screening(
            history, f"{lost[why]:.0%} of the games {why}.{evidence} {_REMEDIES[why]}", None, pairing
        )
    reasons = "; ".join(f"{share:.1%} {why}" for why, share in lost.items() if share >= 0.0005)
    warning = f"The verdict leaves out {sum(lost.values()):.0%} of the games: {reasons}.{evidence}"
    return Screening(history.selecting(kept), None, warning if sum(lost.values()) > _FEW else None, pairing)


def doubtful(history: History) -> np.ndarray:
    """The games that are left out whatever the pairing test says."""
    return np.any(list(_doubts(history).values()), axis=0)


def _doubts(history: History) -> dict[str, np.ndarray]:
    return {
        _ORDER: _with_next_game(history, has_unknown_order(history)),
        # Always: the test misses a star who meets weaker players whatever happens, and berserks by the score.
        _TOURNAMENT: _with_next_game(history, _in_tournament(history)),
        _PROVISIONAL: _with_next_game(history, is_provisional(history)),
    }


def is_provisional(history: History) -> np.ndarray:
    return rating_steps(history) > PROVISIONAL_STEP


def _in_tournament(history: History) -> np.ndarray:
    return np.zeros(len(history), bool) if history.tournament is None else history.tournament


def has_unknown_order(history: History) -> np.ndarray:
    """Whether another of the player's games has the same time, or the same date where one has no time."""
    time = np.nan_to_num(history.time, nan=-np.inf)
    moment = np.cumsum(history.starts_player | changes(time))
    day = np.cumsum(history.starts_player | changes(np.floor(time / _DAY)))
    day_has_untimed = np.bincount(day, ~history.timed)[day] > 0
    tied = (np.bincount(moment)[moment] > 1) | (day_has_untimed & (np.bincount(day)[day] > 1))
    return tied | np.isnan(history.time)


def _with_next_game(history: History, marked: np.ndarray) -> np.ndarray:
    return marked | (lagged(marked, history.starts_session) > 0)
