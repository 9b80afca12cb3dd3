"""`summary` for a contest table: the ranking without its predictions, and the contestants' sessions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.momentum.contests.league import load_contests
from whatwins.studies.ranking.field import Field
from whatwins.studies.ranking.settings import RankingSettings
from whatwins.studies.ranking.study import load_field, standing_of
from whatwins.studies.ranking.tables import records
from whatwins.text import counted


def study(selection: Selection, session_gap: float | str | None = None) -> Result:
    """Its table `ranking` lists the absent too. Filters choose who is listed, and what is counted."""
    field = load_field(_all_until_the_last(selection), RankingSettings())
    result = standing_of(field)
    tables = dict(result.tables)
    if len(absent := tables.pop("absent")):
        tables["ranking"] = pd.concat([tables["ranking"], absent], ignore_index=True)
    funnel, games, findings = result.funnel, result.games, result.findings
    if field.selection is not selection:
        chosen = (
            field.meetings.rows["key"].isin(selection.query("SELECT key FROM selected")["key"]).to_numpy()
        )
        tables |= _only_the_chosen(field, tables, chosen, selection.named_players)
        funnel, games = selection.funnel, int(chosen.sum())
        findings = [f"{findings[0]} All give the ratings, and {games:,} are selected.", *findings[1:]]
    sessions = [] if session_gap is None else [_sessions(selection, session_gap)]
    return replace(
        result,
        study="summary",
        title="The contestants and their ratings",
        games=games,
        settings={**selection.settings, "steady": field.settings["steady"], "session_gap": session_gap},
        funnel=funnel,
        findings=findings + sessions,
        tables=tables,
    )


def _all_until_the_last(selection: Selection) -> Selection:
    """Ratings come from all earlier contests, of the kind that --where names."""
    others = set(selection.filters.given()) - {"variant", "until", "where"}
    if not others:
        return selection
    last = selection.query("SELECT max(position) AS last FROM selected")["last"][0]
    everything = selection.refiltered(**dict.fromkeys(others), variant=selection.variant)
    return everything.narrow("until the last selected", f"position <= {last}")


def _only_the_chosen(
    field: Field, tables: dict[str, pd.DataFrame], chosen: np.ndarray, named: Sequence[int]
) -> dict[str, pd.DataFrame]:
    meetings = field.meetings
    counts = records(meetings.sides[chosen], meetings.score[chosen], len(field.names))
    is_listed = (counts["games"] > 0).to_numpy() & (
        np.isin(meetings.ids, np.array(named, np.uint64)) | (not named)
    )
    counts = counts.set_axis(field.names)[is_listed]
    ranking = tables["ranking"][tables["ranking"]["player"].isin(counts.index)]
    return {
        "ranking": ranking.assign(
            **{name: ranking["player"].map(counts[name]) for name in counts}
        ).reset_index(drop=True),
        "ratings": tables["ratings"][(chosen[:, None] & is_listed[meetings.sides]).ravel()].reset_index(
            drop=True
        ),
    }


def _sessions(selection: Selection, session_gap: float | str) -> str:
    rated = load_contests(selection, session_gap).rated
    history = rated.history
    rows = rated.league.selected[history.game] & rated.league.focal[history.player]
    _, lengths = np.unique(np.cumsum(history.starts_session)[rows], return_counts=True)
    return (
        f"With this --session-gap the contestants have {counted(len(lengths), 'session')}, of "
        f"{lengths.mean():.1f} contests on average and {lengths.max():,} at most."
    )
