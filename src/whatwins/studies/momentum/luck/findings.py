"""What the luck of the draw shows besides its verdict, in words."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from whatwins.result import Answer, sureness_of
from whatwins.stats.elo import in_points
from whatwins.studies.momentum.chess.luck_pairs import BREAKS
from whatwins.studies.momentum.luck.estimates import has_power
from whatwins.studies.momentum.verdict import Estimate
from whatwins.text import counted, interval, points_text, signed_format


def answers(tables: Mapping[str, pd.DataFrame]) -> Iterator[Answer]:
    """For a design that holds. Each is given only where the games can answer it."""
    lags = tables["lags"].dropna(subset="estimate")
    effects = [Estimate.of_row("luck", row) for _, row in lags.iterrows()]
    if effects and effects[0].sign and has_power(effects[0].std_error):
        yield _how_long(effects)
        yield from _pause(tables["luck_groups"], effects[0].sign)
    for _, outcome in tables["luck_outcomes"].iterrows():
        # Two outcomes are tried, often on few games, so only a sure effect is put in words.
        if sureness_of(outcome["lower"], outcome["upper"]) == "sure":
            yield _other_outcome(outcome)


def _how_long(effects: list[Estimate]) -> Answer:
    shown = next((lag for lag, effect in enumerate(effects) if effect.sign != effects[0].sign), len(effects))
    if shown == len(effects):
        headline = f"A result still matters {counted(shown, 'game')} later"
        detail = f"{shown} games on, a win still changes the chance of winning by {_points(effects[-1])}."
    else:
        headline = "The effect shows for one game" if shown == 1 else f"The effect shows for {shown} games"
        detail = f"{shown + 1} games after a win, its effect is {_points(effects[shown])}."
    question = "How long does the effect of a result last?"
    return Answer(question, headline, detail, 0.6, "likely", charts=("luck-fading",), tables=("lags",))


def _pause(groups: pd.DataFrame, sign: int) -> Iterator[Answer]:
    """Playing straight on against a pause of up to an hour."""
    breaks = groups[groups["by"] == "break"].set_index("group").dropna(subset="estimate")
    straight_on, *pauses = (name for name, seconds in BREAKS.items() if seconds <= 3600)
    paused = breaks[breaks.index.isin(pauses)]
    if straight_on not in breaks.index or paused.empty:
        return
    weights = paused["std_error"] ** -2
    at_once = Estimate.of_row("luck", breaks.loc[straight_on])
    later = Estimate.normal("luck", weights @ paused["estimate"] / weights.sum(), weights.sum() ** -0.5)
    error = math.hypot(at_once.std_error, later.std_error)
    lost = Estimate.normal("luck", sign * (at_once.estimate - later.estimate), error)
    sureness = sureness_of(lost.lower, lost.upper)
    if lost.sign:
        headline = f"The last result matters {'less' if lost.sign > 0 else 'more'} after a pause"
    elif lost.upper < abs(at_once.estimate) / 2:
        headline, sureness = "Most of the effect outlasts a pause", "likely"
    else:
        headline = "Too few pauses to tell whether they help"
    detail = f"Straight on, a win is worth {_points(at_once)}; after 3 to 60 minutes, {_points(later)}."
    warning = "Players choose when to pause, so those who do may differ from those who do not."
    yield Answer("Does a pause help?", headline, detail, 0.6, sureness, warning, ("luck-by-break",))


def _other_outcome(row: pd.Series) -> Answer:
    more = row["estimate"] > 0
    number_format = signed_format(row["lower"], row["upper"])
    doubt = interval(row["lower"], row["upper"], number_format)
    size = f"{row['estimate']:{number_format}} {row['unit']} ({doubt})"
    if row["outcome"] == "playing on":
        question = "Does a win make players play on?"
        headline = f"A win makes playing on {'more' if more else 'less'} likely"
        detail = f"A win rather than a loss changes the chance of another game in the session by {size}."
    else:
        question = "Does a loss change the pace of play?"
        headline = f"A loss makes players move {'faster' if more else 'more slowly'}"
        detail = (
            f"A win rather than a loss changes the time spent on the next game's first 15 moves by {size}."
        )
    return Answer(question, headline, detail, 0.4, tables=("luck_outcomes",))


def _points(effect: Estimate) -> str:
    return points_text(in_points(effect.estimate), in_points(effect.lower), in_points(effect.upper))
