"""The tables of a ranking."""

import numpy as np
import pandas as pd

from whatwins.stats.dominance import davids_scores
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.tracking import rate
from whatwins.studies.ranking.field import Field

OF_THE_PRESENT = ["rank", "chance_first", "beats_next"]

_MOST_MAIN_GROUPS = 4
_HEAD_TO_HEAD = 6


def everyone(field: Field) -> pd.DataFrame:
    """The present by group and rank, and then the absent. The index is each one's place in the field."""
    standing, sides, score = field.standing, field.meetings.sides, field.meetings.score
    table = pd.DataFrame(
        {
            "player": field.names,
            "rating": standing.rating,
            **dict(zip(("lower", "upper"), standing.interval, strict=True)),
            "deviation": standing.deviation,
            "group": standing.group,
            **records(sides, score, len(field.names)).to_dict("series"),
            "last_game": field.dates.to_numpy()[standing.last_contest],
            "present": standing.present,
        }
    )
    davids = davids_scores(sides, score, standing.group)
    table = table.join(pd.DataFrame(davids._asdict()).add_prefix("david_"))

    may_lead = table["rating"].where(table["present"] & (table["games"] >= field.contests_to_lead))
    leads = may_lead.dropna().groupby(table["group"]).idxmax()
    table = table.iloc[
        np.lexsort((-table["rating"], ~table.index.isin(leads), table["group"], ~table["present"]))
    ]
    present = table[table["present"]]
    table.insert(0, "rank", (present.groupby("group").cumcount() + 1).astype("Int64"))
    table.insert(5, "chance_first", _chances_to_be_first(field, present))
    table.insert(6, "beats_next", _chances_against_next(field, present))
    return table


def records(sides: np.ndarray, score: np.ndarray, contestants: int) -> pd.DataFrame:
    """Each contestant's `games`, `wins`, `draws` and `losses`."""
    scores = np.column_stack([score, 1 - score])
    kinds = {"games": scores >= 0, "wins": scores == 1, "draws": scores == 0.5, "losses": scores == 0}
    return pd.DataFrame(
        {name: np.bincount(sides[kind], minlength=contestants) for name, kind in kinds.items()}
    )


def _chances_to_be_first(field: Field, present: pd.DataFrame) -> pd.Series:
    random, chances = np.random.default_rng(field.selection.seed), np.full(len(field.names), np.nan)
    for rows in present.groupby("group").indices.values():
        contestants = present.index.to_numpy()[rows]
        chances[contestants] = field.standing.beliefs.chances_to_be_first(contestants, random)
    return pd.Series(chances)


def _chances_against_next(field: Field, present: pd.DataFrame) -> pd.Series:
    contestants, has_next = present.index.to_numpy(), np.diff(present["group"]) == 0
    upper, lower = contestants[:-1][has_next], contestants[1:][has_next]
    return pd.Series(field.standing.beliefs.chance(upper, lower).chance, upper)


def main_groups(ranking: pd.DataFrame) -> list[int]:
    """Those worth a chart: not a few strays who met only each other."""
    sizes = ranking["group"].value_counts().sort_index()
    return sizes.index[sizes >= sizes.max() / 10][:_MOST_MAIN_GROUPS].tolist()


def chances(field: Field, first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
    """On neutral ground, and where one side has an advantage, with and without it."""
    beliefs = field.standing.beliefs
    table = pd.DataFrame({"first": field.names[first], "second": field.names[second]})
    table = table.assign(**beliefs.chance(first, second)._asdict())
    if field.advantage is not None:
        places = ("at_home", "away") if field.selection.is_contests else ("as_white", "as_black")
        for place, sign in zip(places, (1, -1), strict=True):
            table[f"chance_{place}"] = beliefs.chance(first, second, sign * field.advantage).chance
    table.iloc[field.standing.group[first] != field.standing.group[second], 2:] = np.nan
    return table


def head_to_head(field: Field, ranking: pd.DataFrame) -> pd.DataFrame:
    """Every pair of the first few in each main group, the higher ranked first."""
    top = ranking[(ranking["rank"] <= _HEAD_TO_HEAD) & ranking["group"].isin(main_groups(ranking))]
    first, second = (top.index.to_numpy()[places] for places in np.triu_indices(len(top), 1))
    group = field.standing.group
    linked = group[first] == group[second]
    return chances(field, first[linked], second[linked]).assign(group=group[first[linked]])


def ratings(field: Field) -> pd.DataFrame:
    standing, strengths, sides = field.standing, field.standing.strengths, field.meetings.sides.ravel()
    # The quick filter says how the doubt went, and is scaled to end at the ranking's.
    variances = rate(strengths.schedule, strengths.score, strengths.settings).variance_after.ravel()
    last = pd.Series(variances).groupby(sides).last().to_numpy()
    scale = standing.deviation / np.sqrt(last + strengths.settings.drift_after(standing.years_idle))
    return pd.DataFrame(
        {
            "player": field.names[sides],
            "contest": np.arange(len(sides)) // 2 + 1,
            "started_at": np.repeat(field.dates.to_numpy(), 2),
            "rating": standing.in_elo(strengths.track.after.ravel(), sides),
            "deviation": scale[sides] * np.sqrt(variances),
            "group": standing.group[sides],
        }
    )


def predictions(field: Field, chance: np.ndarray) -> pd.DataFrame:
    meetings = field.meetings
    first, second = field.names[meetings.sides].T
    table = {
        "contest": np.arange(len(chance)) + 1,
        "started_at": field.dates,
        "first": first,
        "second": second,
    }
    return pd.DataFrame(
        {**table, "score": meetings.score, "chance": chance, "game_id": meetings.rows["game_id"]}
    )


def rating_method(field: Field) -> pd.DataFrame:
    strengths = field.standing.strengths
    settings, log_odds, score = strengths.settings, strengths.track.log_odds, strengths.score
    in_elo = ELO_PER_LOG_ODDS * strengths.discount
    losses = np.logaddexp(0, np.where(score == 1, -log_odds, log_odds))[score != 0.5]
    method = {
        "spread": settings.spread * in_elo,
        "drift_per_contest": settings.drift_per_contest * in_elo,
        "drift_per_year": settings.drift_per_year * in_elo,
        "discount": strengths.discount,
        "draws_between_equals": settings.draw_odds / (2 + settings.draw_odds),
        "log_loss": losses.mean() if len(losses) else np.nan,
    }
    if field.advantage is not None:
        method["advantage"] = field.advantage * in_elo
    return pd.DataFrame([method])
