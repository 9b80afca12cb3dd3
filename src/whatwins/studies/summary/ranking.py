"""`summary` for a contest table: who is strongest as of the last contest, and how ratings moved."""

import numpy as np
import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import Answer, Figure, Result
from whatwins.stats.dominance import davids_scores
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Z_95, Estimate
from whatwins.studies.momentum.contests.league import AVERAGE_RATING, LoadedContests, load_contests
from whatwins.text import counted, interval

MOST_CURVES = 40
_POINTS_ON_A_CURVE = 200
_LEADERS = 3
_DAYS_A_YEAR = 365.25


def study(selection: Selection, session_gap: float | str | None = None) -> Result:
    contests = load_contests(selection, session_gap)
    rated, appearances = contests.rated, _appearances(contests)
    longest_absence = _longest_absence(appearances)
    ranking = _ranking(contests, appearances, longest_absence)
    settings = rated.ratings.settings
    method = {
        "spread": settings.spread / LOG_ODDS_PER_ELO,
        "drift_per_contest": settings.drift_per_contest / LOG_ODDS_PER_ELO,
        "drift_per_year": settings.drift_per_year / LOG_ODDS_PER_ELO,
        "log_loss": rated.ratings.log_loss,
    }
    leaders = _leaders(contests, ranking, longest_absence)
    findings = [_overview(contests), leaders.detail]
    if np.isfinite(rated.league.session_gap):
        findings.append(_sessions(contests))
    if rated.league.given_ratings is not None:
        findings.append("These ratings are computed from the results; they are not the table's own.")
    return Result(
        "summary",
        "The contestants and their ratings",
        int(rated.league.selected.sum()),
        {**selection.settings, "session_gap": session_gap},
        contests.funnel,
        findings,
        contests.warnings,
        {
            "ranking": ranking,
            "ratings": _curves(appearances[appearances["wanted"]], ranking),
            "rating_method": pd.DataFrame([method]),
        },
        answers=[leaders],
    )


def _appearances(contests: LoadedContests) -> pd.DataFrame:
    """Two rows a contest, up to the last selected one. `clock` is in days, or without dates in contests."""
    league, ratings = contests.rated.league, contests.rated.ratings
    sides = league.schedule.sides.ravel()
    number = np.arange(len(sides)) // 2 + 1
    table = pd.DataFrame(
        {
            "player": np.array(league.names, object)[sides],
            "contest": number,
            "started_at": np.repeat(contests.dates.to_numpy(), 2),
            "clock": np.repeat(league.schedule.years, 2) * _DAYS_A_YEAR if league.is_dated else number,
            "score": contests.rated.results.ravel() + 0.5,
            "rating": AVERAGE_RATING + ratings.after.ravel() / LOG_ODDS_PER_ELO,
            "deviation": np.sqrt(ratings.variance_after.ravel()) / LOG_ODDS_PER_ELO,
            "wanted": np.repeat(league.selected, 2) & league.focal[sides],
        }
    )
    return table[number <= np.flatnonzero(league.selected)[-1] + 1]


def _longest_absence(appearances: pd.DataFrame) -> float:
    """Twice the wait that only one in a hundred exceeds. Whoever is away for longer has probably left."""
    waits = appearances.groupby("player")["clock"].diff()
    return float(np.ceil(2 * waits[waits > 0].quantile(0.99))) if (waits > 0).any() else np.inf


def _ranking(contests: LoadedContests, appearances: pd.DataFrame, longest_absence: float) -> pd.DataFrame:
    rated, wanted = contests.rated, appearances[appearances["wanted"]]
    outcomes = {"wins": wanted["score"] == 1, "draws": wanted["score"] == 0.5, "losses": wanted["score"] == 0}
    table = pd.DataFrame({"games": 1, **outcomes}).groupby(wanted["player"]).sum()
    last = appearances.groupby("player").last().loc[table.index]
    away = appearances["clock"].iloc[-1] - last["clock"]
    # Without dates the drift over a year is 0.
    drift = (rated.ratings.settings.drift_per_year / LOG_ODDS_PER_ELO) ** 2 * away / _DAYS_A_YEAR
    table["rating"], table["deviation"] = last["rating"], np.sqrt(last["deviation"] ** 2 + drift)
    table["last_game"], table["present"] = last["started_at"], away <= longest_absence
    table = table.assign(**Estimate.normal(table["rating"], table["deviation"]).bounds())

    first, end = np.flatnonzero(rated.league.selected)[[0, -1]]
    period = slice(first, end + 1)
    scores = davids_scores(rated.league.schedule.sides[period], rated.score[period], len(rated.league.names))
    table = table.join(pd.DataFrame(scores._asdict(), rated.league.names).add_prefix("david_"))
    table = table.reset_index(names="player")
    table = table.sort_values(["present", "lower"], ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "rank", pd.Series(table.index + 1, dtype="Int64").where(table["present"]))
    return table


def _curves(appearances: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    rows = appearances[appearances["player"].isin(ranking["player"][:MOST_CURVES])]
    spaced = evenly_spaced(rows.groupby("player")["contest"])
    return rows.loc[spaced, ["player", "contest", "started_at", "rating", "deviation"]].reset_index(drop=True)


def evenly_spaced(curves: "pd.api.typing.SeriesGroupBy") -> pd.Series:
    """Marks up to 200 rows of each curve, among them its last."""
    return curves.cumcount(ascending=False) % np.ceil(curves.transform("size") / _POINTS_ON_A_CURVE) == 0


def _overview(contests: LoadedContests) -> str:
    league = contests.rated.league
    dates = contests.dates[league.selected]
    span = f" from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if league.is_dated else ""
    drawn = np.mean(contests.rated.score[league.selected] == 0.5)
    met = len(np.unique(league.schedule.sides[league.selected]))
    draws = f"; {drawn:.1%} are drawn" if drawn else ""
    return f"{counted(len(dates), 'contest')} among {counted(met, 'contestant')}{span}{draws}."


def _leaders(contests: LoadedContests, ranking: pd.DataFrame, longest_absence: float) -> Answer:
    league, present = contests.rated.league, ranking[ranking["present"]]
    when = f"{contests.dates[league.selected].max():%Y-%m-%d}" if league.is_dated else "the last contest"
    figures = tuple(
        Figure(row["player"], f"{row['rating']:.0f}", interval(row["lower"], row["upper"], ".0f"))
        for row in present.head(_LEADERS).to_dict("records")
    )
    named = "; ".join(f"{_called(name)}, rated {rating} ({bounds})" for name, rating, bounds in figures)
    detail = (
        f"As of {when}, the leaders are: {named}. The order is by the lower end of each rating's 95% "
        "interval, so that a few lucky wins do not put a newcomer first."
    )
    if absent := len(ranking) - len(present):
        absence = counted(int(longest_absence), "day" if league.is_dated else "contest")
        detail += f" Not ranked: {counted(absent, 'contestant')} not seen for over {absence}."
    first, rivals = present.iloc[0], present.iloc[1:]
    margin = Z_95 * np.hypot(first["deviation"], rivals["deviation"])
    is_ahead = (first["rating"] - rivals["rating"] > margin).all()
    return Answer(
        "Who is strongest?",
        f"{_called(first['player'])} ranks first" + ("" if is_ahead else ", but others may be as strong"),
        detail,
        0.6 if len(rivals) else 0,
        "sure" if is_ahead else "likely",
        charts=("ranking", "ratings"),
        tables=("ranking",),
        topic="Ranking",
    )


def _called(name: str) -> str:
    """A bare number would be taken for a figure."""
    return f"Contestant {name}" if name.isdigit() else name


def _sessions(contests: LoadedContests) -> str:
    history = contests.rated.history
    rows = contests.rated.league.selected[history.game] & contests.rated.league.focal[history.player]
    _, lengths = np.unique(np.cumsum(history.starts_session)[rows], return_counts=True)
    return (
        f"With this --session-gap the contestants have {counted(len(lengths), 'session')}, of "
        f"{lengths.mean():.1f} contests on average and {lengths.max():,} at most."
    )
