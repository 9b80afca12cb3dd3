"""A seeded random sample of recently active players, by rating band or title."""

from dataclasses import asdict

import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.cohort.settings import CohortSettings
from whatwins.text import counted

# Each player's place in the order is a hash of the seed and the name. So it is the same on any machine,
# and a larger cohort holds the smaller one. Of a person's accounts, the one last played stands for them.
_SAMPLE = """
WITH sides AS (
    SELECT site, pool, started_at, game_id, unnest([white, black]) AS name,
        unnest([coalesce(white_account, white), coalesce(black_account, black)]) AS account,
        unnest([white_id, black_id]) AS id, unnest([white_title, black_title]) AS title,
        unnest([white_rating::INTEGER + coalesce(white_rating_change, 0),
                black_rating::INTEGER + coalesce(black_rating_change, 0)]) AS rating
    FROM selected WHERE $pool IS NULL OR pool = $pool
),
players AS (
    SELECT min(name) AS player, max(started_at) AS last_played, count(*) AS games,
        arg_max(site, (coalesce(started_at, '-infinity'), game_id)) AS site,
        arg_max(account, (coalesce(started_at, '-infinity'), game_id)) AS account,
        arg_max(rating, (coalesce(started_at, '-infinity'), game_id)) AS rating,
        arg_max(upper(title), (coalesce(started_at, '-infinity'), game_id)) AS title
    FROM sides WHERE id IS NOT NULL GROUP BY id
)
SELECT player, site, account, title, rating, games, last_played, count(*) OVER () AS eligible
FROM players
WHERE games >= $min_games AND rating BETWEEN $lowest AND $highest
    AND (len($titles::VARCHAR[]) = 0 OR list_contains($titles::VARCHAR[], title))
    AND ($newest::TIMESTAMP IS NULL OR epoch($newest::TIMESTAMP) - epoch(last_played) <= 86400 * $days)
ORDER BY md5($seed || '/' || site || '/' || lower(player)) LIMIT $players
"""


def study(selection: Selection, settings: CohortSettings) -> Result:
    pools = selection.query(
        "SELECT pool, max(started_at) AS newest FROM selected GROUP BY pool ORDER BY count(*) DESC, pool"
    )
    warnings = selection.warnings
    pool = None
    has_band = settings.min_rating is not None or settings.max_rating is not None
    if has_band and len(pools) > 1:
        pools = pools[pools.pool.notna()].head(1)
        pool = pools.pool.iloc[0]
        warnings.append(
            f"Ratings from different pools do not compare, so the band is for {pool}, the commonest. "
            "--speed chooses another."
        )
    newest = None if pools.newest.isna().all() else pools.newest.max().to_pydatetime()
    if newest is None:
        warnings.append("These games have no dates, so every player counts as recently active.")
    picked = selection.query(
        _SAMPLE,
        {
            "pool": pool,
            "min_games": settings.min_games,
            "lowest": settings.min_rating or 0,
            "highest": 10**6 if settings.max_rating is None else settings.max_rating,
            "titles": list(settings.title),
            "newest": newest,
            "days": float(settings.active_days),
            "seed": str(selection.seed),
            "players": int(settings.players),
        },
    )
    if not selection.database.names.has_accounts:
        del picked["account"]
    who = _criteria(settings, newest)
    if picked.empty:
        raise NoAnswerError(f"None of the players in these games qualifies: {who}.")
    eligible = int(picked.pop("eligible").iloc[0])
    if eligible < settings.players:
        warnings.append(f"{settings.players:,} players were asked for, and all who qualify were taken.")
    return Result(
        "cohort",
        "Cohort",
        selection.games,
        settings={**selection.settings, **asdict(settings), "eligible": eligible},
        funnel=selection.funnel,
        findings=[
            f"Picked {counted(len(picked), 'player')} at random from the {eligible:,} who qualify: {who}."
        ],
        warnings=warnings,
        tables={"players": picked},
    )


def _criteria(settings: CohortSettings, newest: pd.Timestamp | None) -> str:
    games = f"at least {counted(settings.min_games, 'game')}"
    if newest is not None:
        games += f", the last within {settings.active_days:g} days of {newest:%Y-%m-%d}"
    criteria = [games]
    if settings.title:
        criteria.insert(0, f"titled {' or '.join(settings.title)}")
    if settings.max_rating is not None:
        criteria.insert(0, f"last rated {settings.min_rating or 0} to {settings.max_rating}")
    elif settings.min_rating is not None:
        criteria.insert(0, f"last rated {settings.min_rating} or more")
    return "; ".join(criteria)
