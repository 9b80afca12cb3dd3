"""`summary` for a contest table: who is strongest, and how their ratings moved."""

import numpy as np
import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.studies.contests.league import AVERAGE_RATING
from whatwins.studies.contests.loading import Contests, load_contests
from whatwins.studies.shared.regression.effects import Z_95
from whatwins.studies.shared.sessions import in_seconds
from whatwins.text import counted

# Enough for a rating to be worth naming in a finding.
_SETTLED_CONTESTS = 10
_MOST_CURVES = 40
_POINTS_ON_A_CURVE = 200


def study(selection: Selection, session_gap: float | str | None = None) -> Result:
    contests = load_contests(selection, np.inf if session_gap is None else in_seconds(session_gap))
    appearances = _appearances(contests)
    ranking = _ranking(appearances)
    settings, selected = contests.ratings.settings, contests.league.selected
    method = {
        "spread": settings.spread / LOG_ODDS_PER_ELO,
        "drift_per_contest": settings.drift_per_contest / LOG_ODDS_PER_ELO,
        "drift_per_year": settings.drift_per_year / LOG_ODDS_PER_ELO,
        "log_loss": contests.ratings.log_loss,
    }
    return Result(
        "summary",
        "The contestants and their ratings",
        int(selected.sum()),
        {**selection.settings, "session_gap": session_gap},
        contests.funnel,
        _findings(contests, ranking),
        contests.warnings,
        {
            "ranking": ranking,
            "ratings": _curves(appearances, ranking),
            "rating_method": pd.DataFrame([method]),
        },
    )


def _appearances(contests: Contests) -> pd.DataFrame:
    league, ratings = contests.league, contests.ratings
    sides = league.schedule.sides.ravel()
    table = pd.DataFrame(
        {
            "player": np.array(league.names, object)[sides],
            "contest": np.arange(len(sides)) // 2 + 1,
            "started_at": np.repeat(contests.dates.to_numpy(), 2),
            "score": np.column_stack([contests.score, 1 - contests.score]).ravel(),
            "rating": AVERAGE_RATING + ratings.after.ravel() / LOG_ODDS_PER_ELO,
            "deviation": np.sqrt(ratings.variance_after.ravel()) / LOG_ODDS_PER_ELO,
        }
    )
    return table[np.repeat(league.selected, 2) & league.focal[sides]]


def _ranking(appearances: pd.DataFrame) -> pd.DataFrame:
    outcomes = {"wins": 1, "draws": 0.5, "losses": 0}
    table = (
        appearances.assign(**{name: appearances["score"] == score for name, score in outcomes.items()})
        .groupby("player", as_index=False)
        .agg(
            games=("score", "size"),
            **{name: (name, "sum") for name in outcomes},
            rating=("rating", "last"),
            deviation=("deviation", "last"),
            last_game=("started_at", "last"),
        )
    )
    table["lower"] = table["rating"] - Z_95 * table["deviation"]
    table["upper"] = table["rating"] + Z_95 * table["deviation"]
    table = table.sort_values("rating", ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _curves(appearances: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    leaders = ranking.sort_values("lower", ascending=False, kind="stable")["player"][:_MOST_CURVES]
    rows = appearances[appearances["player"].isin(leaders)]
    own = rows.groupby("player")["contest"]
    spaced = own.cumcount(ascending=False) % np.ceil(own.transform("size") / _POINTS_ON_A_CURVE) == 0
    return rows.loc[spaced, ["player", "contest", "started_at", "rating", "deviation"]].reset_index(drop=True)


def _sessions(contests: Contests) -> str:
    history = contests.league.history(contests.score, contests.ratings)
    rows = history.selected & contests.league.focal[history.player]
    _, lengths = np.unique(np.cumsum(history.starts_session)[rows], return_counts=True)
    return (
        f"With this --session-gap the contestants have {counted(len(lengths), 'session')}, of "
        f"{lengths.mean():.1f} contests on average and {lengths.max():,} at most."
    )


def _findings(contests: Contests, ranking: pd.DataFrame) -> list[str]:
    selected = contests.league.selected
    dates = contests.dates[selected]
    span = f" from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if dates.notna().any() else ""
    drawn = np.mean(contests.score[selected] == 0.5)
    met = len(np.unique(contests.league.schedule.sides[selected]))
    findings = [
        f"{counted(int(selected.sum()), 'contest')} among {counted(met, 'contestant')}{span}"
        + (f"; {drawn:.1%} are drawn." if drawn else ".")
    ]
    leaders = ranking[ranking["games"] >= _SETTLED_CONTESTS].head(3)
    if len(leaders):
        named = ", ".join(
            f"{row.player} ({row.rating:.0f}; 95% interval {row.lower:.0f} to {row.upper:.0f})"
            for row in leaders.itertuples()
        )
        findings.append(
            f"Rated highest after their last contest, of those with {_SETTLED_CONTESTS} or more: {named}."
        )
    if np.isfinite(contests.league.session_gap):
        findings.append(_sessions(contests))
    if contests.league.given_ratings is not None:
        findings.append("These ratings are computed from the results; they are not the table's own.")
    return findings
