"""A contest table's momentum results in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.studies.contests.league import HOME
from whatwins.studies.contests.loading import Contests
from whatwins.studies.momentum.findings import LARGEST_PLAUSIBLE


def findings(tables: Mapping[str, pd.DataFrame], contests: Contests) -> list[str]:
    effects = tables["effects"]
    if "band" in tables:
        rows = tables["band"].to_dict("records")
        sentences = [_label(row, len(rows)) + _verdict(row) for row in rows]
        if len(rows) == 1:
            sentences.append(_band(rows[0]))
        sentences.append(_assumption(contests))
    else:
        sentences = ["Too few contests, or upsets, to tell whether the last result carries into the next."]
    last_fit = effects.iloc[np.flatnonzero(effects["term"] == "mu_beta")[-1] :]
    if "subset" not in effects and "cohort" not in effects:
        sentences += _other_terms(last_fit, contests)
    sentences += _lone_slopes(tables["players"])
    sentences.append(
        "The models' own slopes are not corrected by the band, so they can show an effect that is not there."
    )
    return sentences


def _label(row: Mapping[Any, Any], rows: int) -> str:
    parts = [row[name] for name in ("cohort", "subset") if name in row]
    parts.append(f"history {row['history']}")
    return f"[{', '.join(parts)}] " if rows > 1 else ""


def _verdict(row: Mapping[Any, Any]) -> str:
    cause = (
        "a win rather than a loss" if row["history"] == 1 else f"one more win in the last {row['history']}"
    )
    size = (
        f"{cause} changes the chance of winning an even contest by {row['points']:+z.1f} percentage points "
        f"(95% interval {row['points_lower']:+z.1f} to {row['points_upper']:+z.1f})"
    )
    if row["shows_effect"]:
        effect = "a winner or loser effect" if row["estimate"] > 0 else "a reverse effect"
        return f"There is {effect}: beyond what this schedule gives with none, {size}."
    reach = (
        f"The smallest effect that these contests could have shown is {row['detectable_points']:.1f} points."
    )
    if row["detectable_points"] > LARGEST_PLAUSIBLE:
        return f"Too few contests to tell whether there is a winner or loser effect: {size}. {reach}"
    return f"No winner or loser effect shows: beyond what this schedule gives with none, {size}. {reach}"


def _band(row: Mapping[Any, Any]) -> str:
    return (
        f"The slope on earlier results is {row['observed']:+z.2f} in log odds. Simulated with no effect, "
        f"then rated and fitted in the same way, this schedule gives {row['no_effect_lower']:+z.2f} to "
        f"{row['no_effect_upper']:+z.2f} (95% of {row['simulations']} simulations)."
    )


def _assumption(contests: Contests) -> str:
    settings = contests.ratings.settings
    rates = [f"{settings.drift_per_contest / LOG_ODDS_PER_ELO:.0f} Elo a contest"]
    rates += [f"{settings.drift_per_year / LOG_ODDS_PER_ELO:.0f} over a year"] * bool(settings.drift_per_year)
    return (
        "The band assumes that strengths drift at random, at the rate that predicts best (typically "
        f"{' and '.join(rates)}). Brief swings of form can pass for an effect, "
        "and a lasting effect for drift."
    )


def _lone_slopes(players: pd.DataFrame) -> Iterator[str]:
    """With one contestant there is no population, and so no slope in the effects table."""
    for row in players[players["term"] == "beta"].drop_duplicates("fit", keep=False).to_dict("records"):
        yield (
            f"[{row['fit']}] With one contestant, mu_beta is not estimable. The slope of {row['player']} is "
            f"{row['estimate']:+z.2f} in log odds (95% interval {row['lower']:+z.2f} to "
            f"{row['upper']:+z.2f})."
        )


def _other_terms(effects: pd.DataFrame, contests: Contests) -> Iterator[str]:
    by_term = effects.dropna(subset="estimate").set_index("term")
    for name in contests.league.edge_names:
        if f"gamma_{name}" not in by_term.index:
            continue
        estimate, lower, upper = by_term.loc[f"gamma_{name}", ["estimate", "lower", "upper"]]
        if name == HOME:
            yield home_advantage(estimate, lower, upper)
        else:
            yield (
                f"An edge of one unit in {name} changes the log odds of winning by {estimate:+.3g} "
                f"(95% interval {lower:+.3g} to {upper:+.3g})."
            )


def home_advantage(*home_against_away: float) -> str:
    """From the estimate and its bounds in log odds. Against neutral ground, home is worth half of that."""
    elo, lower, upper = np.array(home_against_away) / 2 / LOG_ODDS_PER_ELO
    return (
        f"The home advantage, against neutral ground, is {elo:+z.0f} Elo (95% interval {lower:+z.0f} to "
        f"{upper:+z.0f}): between equals, the side at home wins {1 / (1 + 10 ** (-elo / 400)):.0%} of "
        "decided contests."
    )
