"""`summary` for a contest table: the ranking without its predictions, and the contestants' sessions."""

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
    field = field.picking([name for name in selection.filters.player if field.places_of(name)])
    ranked = standing_of(field)
    tables = dict(ranked.tables)
    if len(absent := tables.pop("absent")):
        tables["ranking"] = pd.concat([tables["ranking"], absent], ignore_index=True)
    of_ratings = {name: field.settings[name] for name in ("steady", "shuffled")}
    result = replace(
        ranked,
        study="summary",
        title="The contestants and their ratings",
        settings={**selection.settings, **of_ratings, "session_gap": session_gap},
        findings=ranked.findings + ([] if session_gap is None else [_sessions(selection, session_gap)]),
        tables=tables,
    )
    return result if field.selection is selection else _only_the_selected(result, field, selection)


def _all_until_the_last(selection: Selection) -> Selection:
    """Ratings come from all earlier contests, of the kind that --where names."""
    others = set(selection.filters.given()) - {"variant", "until", "where"}
    if not others:
        return selection
    last = selection.query("SELECT max(position) AS last FROM selected")["last"][0]
    everything = selection.refiltered(**dict.fromkeys(others), variant=selection.variant)
    return everything.narrow("until the last selected", f"position <= {last}")


def _only_the_selected(result: Result, field: Field, selection: Selection) -> Result:
    meetings, ranking, ratings = field.meetings, result.tables["ranking"], result.tables["ratings"]
    chosen = meetings.rows["key"].isin(selection.query("SELECT key FROM selected")["key"]).to_numpy()
    counts = records(meetings.sides[chosen], meetings.score[chosen], len(field.names))
    is_listed = (counts["games"] > 0).to_numpy() & counts.index.isin(field.picked or counts.index)
    counts = counts.set_axis(field.names)[is_listed]
    ranking = ranking[ranking["player"].isin(counts.index)].reset_index(drop=True)
    ratings = ratings[(chosen[:, None] & is_listed[meetings.sides]).ravel()].reset_index(drop=True)
    ranking = ranking.assign(**{name: ranking["player"].map(counts[name]) for name in counts})
    source = (
        f"The ratings are from all {result.games:,} contests up to the last of the {chosen.sum():,} selected."
    )
    return replace(
        result,
        games=int(chosen.sum()),
        settings=result.settings | {"rated_contests": result.games},
        funnel=selection.funnel,
        findings=[*result.findings, source],
        tables=result.tables | {"ranking": ranking, "ratings": ratings},
        note=f"{source} {result.note}",
    )


def _sessions(selection: Selection, session_gap: float | str) -> str:
    rated = load_contests(selection, session_gap).rated
    history = rated.history
    rows = rated.league.selected[history.game] & rated.league.focal[history.player]
    _, lengths = np.unique(np.cumsum(history.starts_session)[rows], return_counts=True)
    return (
        f"With this --session-gap the contestants have {counted(len(lengths), 'session')}, of "
        f"{lengths.mean():.1f} contests on average and {lengths.max():,} at most."
    )
