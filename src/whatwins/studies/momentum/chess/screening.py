"""Which games would mislead the verdict, and warnings about histories that cannot bear the models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.games.histories import History
from whatwins.games.sessions import duration_text
from whatwins.stats.runs import changes, lagged
from whatwins.studies.momentum.models import paired_rows, rating_steps, short_window_warnings
from whatwins.text import counted, joined

# Elo's K at a Glicko deviation of about 110, above which Lichess calls a rating provisional.
PROVISIONAL_STEP = 60

_DAY = 86_400
# With most games left out, fewer than this many that follow another give only the prior back.
ENOUGH_LEFT = 20
_FEW = 0.01

_FEWEST_GAMES = 50
_STANDARD_ERRORS = 3
# In rating points, and in the opponent's last score. A dependence smaller than this does no harm.
_HARMLESS = {"opponent_rating": 5.0, "opponent_last_score": 0.05}
_COLUMNS = ["kind", "measure", "games", "estimate", "std_error", "follows_results"]

# Refunds and games played side by side break a complete history's ratings now and then.
_TOLERATED_SHARE = 0.02
_NAMED = 3
# With fewer games a player, centring on their mean costs the paper's slope over a percentage point.
_SHORT_CAREER = 100


class Doubt(Enum):
    """Why the verdict leaves games out: what is true of those games, and the remedy."""

    ORDER = (
        "share a time, or a date without a time, with another of the player's, so their order is unknown",
        "Use a source that gives each game's time to the second, such as the site's own export.",
    )
    TOURNAMENT = (
        "are in tournaments, where results choose the next opponent and whether to go berserk",
        "Add games played outside tournaments.",
    )
    PROVISIONAL = (
        "were played on a provisional rating, which each result moves too far",
        "Add the same players' later games.",
    )
    PAIRING = (
        "were paired by results, as in an arena or a Swiss, which can pass for an effect",
        "Use games from a pool that pairs by rating alone.",
    )

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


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
    screening = _screen_distinct(history.take(~repeats) if repeats.any() else history)
    if not (games := len(np.unique(history.game[repeats & history.selected]))):
        return screening
    warning = (
        f"The verdict is without {counted(games, 'repeated game')}: the same players, second, ratings and "
        "result as another. Repeats pass for an effect in the paper model, which counts them."
    )
    return replace(screening, warning=joined(warning, screening.warning or ""))


def _screen_distinct(history: History) -> Screening:
    selected, doubts = history.selected, _doubts(history)
    usable = selected & ~_with_next_game(history, doubts[Doubt.ORDER] | doubts[Doubt.PROVISIONAL])
    marked = doubts[Doubt.TOURNAMENT]
    kinds = {"tournament": usable & marked, "other": usable & ~_with_next_game(history, marked)}
    pairing = _pairing_table(history, kinds)
    if (pairing["follows_results"] & (pairing["kind"] == "other")).any():
        doubts[Doubt.PAIRING] = selected

    # Each share is of the games themselves, as other tables count them, and not of those that follow too.
    kept, lost = selected.copy(), {}
    for why, rows in doubts.items():
        if games := int((kept & rows).sum()):
            lost[why] = games / selected.sum()
            kept &= ~rows
    left = kept & ~_with_next_game(history, np.any(list(doubts.values()), axis=0))
    if left.sum() == selected.sum():
        return Screening(history, None, None, pairing)
    evidence, share = _pairing_evidence(pairing), 1 - left.sum() / selected.sum()
    if lost and share > 0.5 and (following := int((left & ~history.starts_session).sum())) < ENOUGH_LEFT:
        why = max(lost, key=lambda why: doubts[why][selected].mean())
        rest = ""
        if left.any():
            rest = f"That leaves {counted(int(left.sum()), 'game')}, with {following} straight after another."
        cause = f"{doubts[why][selected].mean():.0%} of the games {why.cause}.{evidence}"
        obstacle = joined(cause, rest, why.remedy)
        return Screening(history, obstacle, None, pairing)
    shares = {why.cause: part for why, part in lost.items()}
    shares["directly follow a game that is left out"] = (kept & ~left).sum() / selected.sum()
    reasons = "; another ".join(f"{part:.1%} {cause}" for cause, part in shares.items() if part >= 0.0005)
    warning = f"The verdict leaves out {share:.1%} of the games: {reasons}.{evidence}"
    return Screening(history.selecting(left), None, warning if share > _FEW else None, pairing)


def doubtful(history: History) -> np.ndarray:
    """The games that are left out whatever the pairing test says."""
    return _with_next_game(history, np.any(list(_doubts(history).values()), axis=0))


def _doubts(history: History) -> dict[Doubt, np.ndarray]:
    """The game that follows one of these is in doubt too."""
    return {
        # Always: the test misses a star who meets weaker players whatever happens, and berserks by the score.
        Doubt.TOURNAMENT: _in_tournament(history),
        Doubt.ORDER: _has_unknown_order(history),
        Doubt.PROVISIONAL: is_provisional(history),
    }


def is_provisional(history: History) -> np.ndarray:
    return rating_steps(history) > PROVISIONAL_STEP


def _in_tournament(history: History) -> np.ndarray:
    return np.zeros(len(history), bool) if history.tournament is None else history.tournament


def _has_unknown_order(history: History) -> np.ndarray:
    """Whether another of the player's games has the same time, or the same date where one has no time."""
    time = np.nan_to_num(history.time, nan=-np.inf)
    moment = np.cumsum(history.starts_player | changes(time))
    day = np.cumsum(history.starts_player | changes(np.floor(time / _DAY)))
    day_has_untimed = np.bincount(day, ~history.timed)[day] > 0
    tied = (np.bincount(moment)[moment] > 1) | (day_has_untimed & (np.bincount(day)[day] > 1))
    return tied | np.isnan(history.time)


def _with_next_game(history: History, marked: np.ndarray) -> np.ndarray:
    return marked | (lagged(marked, history.starts_session) > 0)


class _Dependence(NamedTuple):
    games: int
    size: float
    std_error: float


def _pairing_table(history: History, kinds: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """How the next new opponent differs after a win rather than a loss, in each kind of game (a mask).

    Where winners meet winners, the next opponent is better than their rating says, and a win looks harmful.
    A pool that pairs by rating passes on the player's own rating change, so that much is not counted.
    """
    new_opponent = ~history.starts_session & changes(history.opponent) & ~changes(history.ladder)
    rated = np.isfinite(history.rating_gap)
    rows = []
    for kind, games in kinds.items():
        measured = {
            "opponent_rating": _rating_shift(history, games & new_opponent & rated & np.roll(rated, 1)),
            "opponent_last_score": _likeness(history, games & new_opponent),
        }
        for measure, found in measured.items():
            if found:
                follows = abs(found.size) > max(_STANDARD_ERRORS * found.std_error, _HARMLESS[measure])
                rows.append((kind, measure, *found, follows))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"follows_results": bool})


def _pairing_evidence(table: pd.DataFrame) -> str:
    """A sentence, after a space, if the table shows that the pairing follows results; else nothing."""
    found = table[table["follows_results"]]
    if found.empty:
        return ""
    # Outside tournaments it matters more, since those games would otherwise be kept.
    first = found.sort_values("kind", kind="stable").iloc[0]
    kind, measure, estimate = first[["kind", "measure", "estimate"]]
    pairing = "In the tournaments the pairing" if kind == "tournament" else "The pairing"
    if measure == "opponent_rating":
        how = f"is rated {abs(estimate):.0f} points {'higher' if estimate > 0 else 'lower'}"
    else:
        how = f"has {'more' if estimate > 0 else 'less'} often just won too"
    return f" {pairing} follows results: after a win rather than a loss, the next opponent {how}."


def _rating_shift(history: History, wanted: np.ndarray) -> _Dependence | None:
    rows = np.flatnonzero(wanted)
    if len(rows) < _FEWEST_GAMES:
        return None
    last, rating = rows - 1, history.rating
    known_before = [history.expected_score[last], history.opponent_rating[last], rating[last]]
    outcomes = [history.opponent_rating[rows], rating[rows]]
    slopes, errors = _slopes(history.ladder[rows], history.score[last], known_before, outcomes)
    shift, own_change = slopes
    return _Dependence(len(rows), shift - np.clip(shift, 0, max(own_change, 0)), errors[0])


def _likeness(history: History, wanted: np.ndarray) -> _Dependence | None:
    """Only where both sides are focal players is the opponent's last result known."""
    first, second = paired_rows(history, wanted)
    if len(first) < _FEWEST_GAMES:
        return None
    expected = np.nan_to_num(history.expected_score, nan=0.5)
    slopes, errors = _slopes(
        np.zeros(len(first), int),
        history.score[first - 1],
        [expected[first - 1], expected[second - 1], expected[first]],
        [history.score[second - 1]],
    )
    return _Dependence(len(first), slopes[0], errors[0])


def _slopes(
    group: np.ndarray, cause: np.ndarray, controls: list[np.ndarray], outcomes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each outcome's least-squares slope on `cause` within groups, and its robust standard error."""
    sizes = np.bincount(group)

    def within_groups(columns: list[np.ndarray]) -> np.ndarray:
        return np.column_stack([each - np.bincount(group, each)[group] / sizes[group] for each in columns])

    held, varied = within_groups(controls), within_groups([cause, *outcomes])
    varied -= held @ np.linalg.lstsq(held, varied, rcond=None)[0]
    cause, left = varied[:, 0], varied[:, 1:]
    freedom = len(group) - np.count_nonzero(sizes) - len(controls) - 1
    if freedom < _FEWEST_GAMES / 2 or cause @ cause < 1:
        return np.zeros(len(outcomes)), np.full(len(outcomes), np.inf)
    slopes = cause @ left / (cause @ cause)
    variances = cause**2 @ (left - np.outer(cause, slopes)) ** 2 * len(group) / freedom
    return slopes, np.sqrt(variances) / (cause @ cause)


class Census(NamedTuple):
    """The selected `rows` of the focal players, and the `meetings`: games that are a row for two of them."""

    rows: int
    meetings: int


def take_census(history: History) -> Census:
    return Census(int(history.selected.sum()), len(paired_rows(history, history.selected)[0]))


def history_warnings(
    history: History,
    models: Sequence[str],
    lengths: Sequence[int],
    census: Census | None = None,
    screened: History | None = None,
) -> list[str]:
    """`census` is of all the focal players, where `history` holds only some.

    `screened` has the verdict's games, so that the advice on sessions is the one that the verdict gives.
    """
    has_paper, only_paper = "paper" in models, set(models) == {"paper"}
    warnings = list(_times(history)) if has_paper else []
    if not only_paper and (advice := session_advice(history if screened is None else screened)):
        warnings.append(advice)
    warnings += _holes(history)
    if has_paper:
        warnings += _flaws_of_the_paper_model(history, census or take_census(history))
    starts = history.starts_player if only_paper else history.starts_session
    return [*warnings, *short_window_warnings(starts, history.selected, lengths, "games")]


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


def _flaws_of_the_paper_model(history: History, census: Census) -> Iterator[str]:
    if shared := census.meetings:
        share = shared / (census.rows - shared)
        yield (
            f"Two focal players meet in {counted(shared, 'game')} ({share:.1%}). The paper model counts such "
            "a game once for each, which makes its intervals too narrow; the other models count it once."
        )
    # Nickell's bias: a mean that holds the outcome is taken from the result before it.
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
    holes = history.after_hole
    known = history.selected & np.isfinite(holes)
    links = np.bincount(history.player[known], minlength=len(history.names))
    shares = np.bincount(history.player[known], holes[known], len(history.names)) / np.maximum(links, 1)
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
