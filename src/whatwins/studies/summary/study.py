"""Who and what is in the games: section 2 of the paper by Gee, Seese, Curley and Ward."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.by_player import by_player
from whatwins.games.histories import POOL_NAME, as_history, history_columns, player_names, read_sides
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, Figure, Found, Result
from whatwins.rules.variants import TITLE_NAMES
from whatwins.stats.runs import changes, evenly_spaced
from whatwins.studies.shared.time_controls import clock_name
from whatwins.studies.summary.settings import SummarySettings
from whatwins.text import counted, share_text
from whatwins.workers import Workers

MOST_PLAYERS = 1000
MOST_CURVES = 40
GAP_BINS_A_DECADE = 8

_COLUMNS = {
    "started_at": "started_at",
    "time_control": "coalesce(time_control, 'unknown')",
    "pool_name": POOL_NAME,
}
_ENDINGS = {"time forfeit": "on time", "resignation": "by resignation", "on the board": "on the board"}


def study(selection: Selection, settings: SummarySettings | None = None) -> Result:
    settings = settings or SummarySettings()
    if selection.is_contests:
        from whatwins.studies.summary import contests  # slow to load, and chess has no need of it

        return contests.study(selection, settings.session_gap)
    kinds = _kinds_of_game(selection)
    tables = {
        "time_controls": _shares(kinds, ["time_control", "speed"]),
        "endings": _shares(kinds, ["ending"]),
        "results": _shares(kinds, ["result"]),
    }
    tables["time_controls"]["clock"] = tables["time_controls"]["time_control"].map(clock_name)
    warnings = selection.warnings

    players = selection.focal_players()
    if len(players) > MOST_PLAYERS:
        warnings.append(
            f"Players, gaps and sessions are those of the {MOST_PLAYERS:,} most active "
            f"of {len(players):,} focal players; --player chooses others."
        )
    if players:
        own = _player_tables(selection, players[:MOST_PLAYERS], settings.session_gap)
        sessions = {name: own.pop(name) for name in ("gaps", "session_lengths")}
        tables = own | tables | sessions
        if untimed := int(kinds.loc[~kinds["time_known"], "games"].sum()):
            warnings.append(
                f"Gaps, sessions and rematches leave out {counted(untimed, 'game')} without a time of day."
            )
    of_games = _games_in_words(tables, kinds["first"].min(), kinds["last"].max())
    of_sessions = _sessions_in_words(tables, selection.games)
    return Result(
        "summary",
        f"The games and players in {TITLE_NAMES[selection.variant]}",
        selection.games,
        {**selection.settings, "session_gap": settings.session_gap},
        selection.funnel,
        of_games.findings + of_sessions.findings,
        warnings,
        tables,
        answers=of_games.answers + of_sessions.answers,
    )


def _kinds_of_game(selection: Selection) -> pd.DataFrame:
    sql = """
        SELECT coalesce(time_control, 'unknown') AS time_control, coalesce(speed, 'unknown') AS speed,
            CASE WHEN ended_on_board THEN 'on the board'
                WHEN termination = 'time-forfeit' THEN 'time forfeit'
                WHEN termination = 'normal' AND plies IS NOT NULL AND move_error IS NULL
                    THEN if(score = 0.5, 'draw agreed or claimed', 'resignation')
                ELSE coalesce(termination, 'unknown') END AS ending,
            CASE score WHEN 1 THEN 'White wins' WHEN 0 THEN 'Black wins' ELSE 'draw' END AS result,
            time_known IS TRUE AS time_known, count(*) AS games,
            min(started_at) AS first, max(started_at) AS last
        FROM selected GROUP BY ALL"""
    return pd.concat(selection.map_query(sql, pa.Table.to_pandas), ignore_index=True)


def _shares(kinds: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    table = kinds.groupby(by, as_index=False)["games"].sum()
    table["share"] = table["games"] / table["games"].sum()
    return table.sort_values("games", ascending=False, kind="stable", ignore_index=True)


def _player_tables(
    selection: Selection, players: Sequence[Player], session_gap: float | str | None
) -> dict[str, pd.DataFrame]:
    """Added up from each bucket of players, unless the store is in memory already."""
    since, until = selection.filters.since, selection.filters.until
    columns, tabulate = history_columns(session_gap, _COLUMNS), partial(_tabulate, session_gap, since)
    if selection.database.is_held:
        found = [tabulate(read_sides(selection, columns, players))]
    else:
        # A study of one week reads only that week, and asks no cluster to share working files.
        parts = [part for part in selection.database.store.parts if part.overlaps(since, until)]
        this_machine = Workers(selection.workers.jobs)
        with by_player(selection, columns, players, workers=this_machine, parts=parts) as buckets:
            found = list(buckets.map(lambda bucket: tabulate(bucket.read())))
    tables = {name: pd.concat([one[name] for one in found]) for name in found[0]}
    for name in ("players", "player_time_controls", "ratings"):
        table = tables[name].sort_values("player", kind="stable", ignore_index=True)
        tables[name] = table.assign(player=table["player"].map(dict(enumerate(player_names(players)))))
    tables["player_time_controls"]["clock"] = tables["player_time_controls"]["time_control"].map(clock_name)
    for name, by in (("gaps", ["from_seconds", "to_seconds"]), ("session_lengths", ["length"])):
        tables[name] = tables[name].groupby(by, as_index=False).sum()
    return tables


def _appearances(sides: pa.Table, session_gap: float | str | None) -> pd.DataFrame:
    """The selected games, each with its session and its link to the game before, selected or not."""
    history = as_history(sides, None, session_gap)
    has_gap = np.isfinite(history.waits)
    games = sides.select(["player", *_COLUMNS]).to_pandas()
    games = games.rename(columns={"pool_name": "pool"}).assign(
        score=history.score,
        rating=history.rating,
        session=np.where(history.timed, history.session, np.nan),
        session_length=np.bincount(history.session)[history.session],
        gap=history.waits,
        continues=np.where(has_gap, ~history.starts_session, np.nan),
        rematch=np.where(has_gap, ~changes(history.opponent), np.nan),
    )
    return games[history.selected].astype({"rating": np.int16})


def _tabulate(
    session_gap: float | str | None, since: datetime | None, sides: pa.Table
) -> dict[str, pd.DataFrame]:
    """The tables of some players, each of whom is given by their place."""
    if since:
        # Which earlier games were read depends on how the store is cut into parts.
        sides = sides.filter(pc.field("started_at") >= since)
    games = _appearances(sides, session_gap)
    players = games.groupby("player", as_index=False).agg(
        games=("score", "size"),
        score=("score", "mean"),
        last_rating=("rating", "last"),
        first_game=("started_at", "min"),
        last_game=("started_at", "max"),
        sessions=("session", "nunique"),
        gaps=("gap", "count"),
        in_session_share=("continues", "mean"),
        rematch_share=("rematch", "mean"),
    )
    clocks = games.groupby(["player", "time_control"]).size().reset_index(name="games")
    bins = np.floor(GAP_BINS_A_DECADE * np.log10(games["gap"].clip(lower=1))).value_counts()
    lower, upper = (10 ** ((bins.index + step) / GAP_BINS_A_DECADE) for step in (0, 1))
    lengths = games.groupby("session")["session_length"].first().rename("length")
    return {
        "players": players.assign(sessions=players["sessions"].replace(0, np.nan)),
        "player_time_controls": clocks.sort_values("games", ascending=False, kind="stable"),
        "ratings": _rating_curves(games[games["player"] < MOST_CURVES].dropna(subset="started_at")),
        "gaps": pd.DataFrame({"from_seconds": lower, "to_seconds": upper, "games": bins.to_numpy()}),
        "session_lengths": lengths.value_counts().reset_index(name="sessions"),
    }


def _rating_curves(games: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced games, and the two ends of each month, so that a gap in a curve is a real pause."""
    games = games.sort_values(["player", "pool"], kind="stable")
    in_pool = games.groupby(["player", "pool"], dropna=False)["rating"]
    month = games["started_at"].to_numpy("datetime64[M]")
    opens_month = changes(in_pool.ngroup().to_numpy()) | changes(month)
    shown = evenly_spaced(in_pool) | opens_month | np.roll(opens_month, -1)
    games = games.assign(game_in_pool=in_pool.cumcount() + 1)
    return games.loc[shown, ["player", "pool", "game_in_pool", "started_at", "rating"]]


def _games_in_words(tables: dict[str, pd.DataFrame], first: pd.Timestamp, last: pd.Timestamp) -> Found:
    games = counted(int(tables["results"]["games"].sum()), "game")
    days = months = clock = ""
    if pd.notna(first):
        days = f" from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
        start, end = f"{first:%B %Y}", f"{last:%B %Y}"
        months = f", in {start}" if start == end else f", {start} to {end}"
    by_clock = tables["time_controls"].groupby("clock")["share"].sum()
    if by_clock.idxmax() != "unknown":
        clock = f"; the commonest time control is {by_clock.idxmax()} ({share_text(by_clock.max())})"
    by_result = tables["results"].set_index("result")["share"]
    results = (
        f"White wins {by_result.get('White wins', 0):.1%}, Black wins {by_result.get('Black wins', 0):.1%} "
        f"and {by_result.get('draw', 0):.1%} are drawn"
    )
    findings = [f"{games}{days}{clock}.", f"{results}."]
    answers = [
        Answer(
            "What is in these games?",
            f"{games}{months}",
            f"{results}{clock}.",
            weight=0.2,
            charts=("time-controls", "ratings") if len(tables.get("ratings", ())) else ("time-controls",),
            tables=("players", "time_controls") if "players" in tables else ("time_controls",),
        )
    ]
    by_ending = tables["endings"].set_index("ending")["share"]
    if "time forfeit" in by_ending:
        findings.append(f"{by_ending['time forfeit']:.1%} of the games end on time.")
    ways = {_ENDINGS[ending]: share for ending, share in by_ending.to_dict().items() if ending in _ENDINGS}
    if ways:
        commonest = next(iter(ways))
        figures = tuple(Figure(way.capitalize(), share_text(share)) for way, share in ways.items())
        headline = f"{share_text(ways[commonest])} end {commonest}"
        answers.append(Answer("How do they end?", headline, weight=0.2, figures=figures, tables=("endings",)))
    return Found(findings=findings, answers=answers)


def _sessions_in_words(tables: dict[str, pd.DataFrame], games: int) -> Found:
    if "players" not in tables:
        finding = "No player has 100 games here, so there are no sessions to describe without --player."
        return Found(findings=[finding])
    players = tables["players"]
    if not players["gaps"].any():
        return Found()
    timed = players.dropna(subset=["in_session_share", "rematch_share"])
    in_session, rematches = np.average(timed[["in_session_share", "rematch_share"]], 0, timed["gaps"])
    who = players["player"].iloc[0] if len(players) == 1 else f"these {len(players):,} players"
    continuing = (
        f"For {who}, {in_session:.1%} of games continue a session, "
        f"and {rematches:.1%} are against the same opponent as the game before."
    )
    lengths, sessions = (tables["session_lengths"][name].to_numpy() for name in ("length", "sessions"))
    median = lengths[np.searchsorted(sessions.cumsum(), sessions.sum() / 2)]
    headline = f"The median session has {counted(median, 'game')}"
    if players["games"].sum() < games:  # they do not stand for everyone
        whose = who if len(players) == 1 else f"the {len(players):,} focal players"
        headline += f", for {whose}"
    long_ones = (
        f"{share_text(np.average(lengths > 1, weights=sessions))} of sessions have more than one game, "
        f"and {share_text(np.average(lengths > 10, weights=sessions))} more than ten."
    )
    if lengths @ sessions > players["games"].sum():
        long_ones += " These are the sessions that hold a selected game, with all of their games."
    detail = f"{long_ones} {continuing}"
    answer = Answer("How long is a session?", headline, detail, weight=0.15, charts=("session-lengths",))
    return Found(findings=[continuing, f"{headline}; {long_ones}"], answers=[answer])
