"""What the table `comparison` shows, in a player's words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from whatwins.result import Answer, Figure, sureness_of
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.stats.estimate import Row
from whatwins.studies.player.compare.groups import OTHERS, Group, group_name, where
from whatwins.studies.player.moves.checkpoints import Checkpoints
from whatwins.studies.player.moves.phase_steps import PARTS
from whatwins.studies.shared.time_controls import pool_name
from whatwins.text import counted, first_few, interval, joined, listed

_MOST_NAMED = 3
_TO_MEASURE = "That takes two groups with no game in common, each spread over several sessions."
# The share of a period's games that would have to change speed to match another's, beyond which it is said.
_OTHER_MIX = 0.2
# In Elo. A range of strengths that is wider than this tells a player nothing.
_WIDEST_USEFUL = 400
# A headline, and for a share the sentence with its figures. What a player cares about most comes first.
# `high` is the group with the higher value.
_WORDS = {
    "strength": ("You play {pool}{size} Elo better {high}", ""),
    **{part: (f"The {part} earns you {{size}} Elo more {{high}}", "") for part in PARTS},
    "tilt": ("Your results are streakier {high}", ""),
    "plays on after loss": (
        "You play on after a loss more {high}",
        "You play on after {more}% of your losses",
    ),
    "losses on time": ("You lose on time more {high}", "The clock decides {more}% of your losses"),
    "time trouble": ("You run short of time more {high}", "You run short of time first in {more}% of games"),
    "thrown leads": ("You let more leads go {high}", "You fail to win {more}% of your leads"),
    "plays on after win": ("You play on after a win more {high}", "You play on after {more}% of your wins"),
    "over expected": ("You do better against your rating {high}", ""),
}


def too_few(groups: Sequence[Group]) -> Answer:
    detail = joined(*_small_groups(groups), f"A comparison needs two groups of {FEWEST_GAMES} games.")
    brief = f"It takes two groups of {FEWEST_GAMES} games"
    headline = "Too few games to compare"
    return Answer(_question(groups), headline, detail, 1, "unsure", pinned=True, brief=brief, is_empty=True)


def answers(
    table: pd.DataFrame,
    games: pd.DataFrame,
    groups: Sequence[Group],
    checkpoints: Mapping[Group, Checkpoints],
) -> list[Answer]:
    """One to open the page, with the chart that bears it out, and one with all the rest."""
    large = [group for group in groups if group.games >= FEWEST_GAMES]
    shown, is_tested = _worth_saying(table), table["p_value"].notna().any()
    charts = ["comparison"]
    if ((table["unit"] == "Elo") & table["difference"].notna()).any():
        charts.insert(0 if shown and shown[0]["unit"] == "Elo" else 1, "comparison-elo")
    stored = _on_stored_evaluations(checkpoints) if table["measure"].isin(PARTS).any() else ""
    first = Answer(
        _question(groups),
        "No clear difference" if is_tested else "No difference can be measured",
        _on_strength(table, len(large)) if is_tested else _TO_MEASURE,
        weight=1,
        sureness="unsure",
        warning=joined(*_small_groups(groups), _overlaps(large), _other_mix(games, large), stored),
        charts=tuple(charts[:1]),
        figures=tuple(_figure(games, group) for group in large if len(large) <= _MOST_NAMED),
        pinned=True,
        brief=_scores(games, large) if len(large) == 2 else "See them side by side",
        is_empty=not is_tested,
    )
    if shown:
        sentences = [_in_full(shown[0]), *(f"{_sentence(row)}." for row in shown[1:2])]
        if any(row["measure"] in PARTS for row in shown[:2]):
            sentences.append(
                "The parts are set against your rating, so a gain in one is often a loss in another."
            )
        first = replace(
            first,
            headline=_filled(_WORDS[shown[0]["measure"]][0], shown[0]),
            detail=joined(*sentences, first.detail),
            sureness=sureness_of(shown[0]["lower"], shown[0]["upper"]),
            figures=(),
            brief=_brief(shown[0]),
        )
    rest = Answer(
        "How do the groups compare in detail?",
        _count(table),
        joined(*(f"{_sentence(row)}." for row in shown[2:]), _on_phases(table, checkpoints)),
        warning=stored,
        charts=tuple(charts[1:]),
        tables=("comparison",) if len(large) == 2 else ("groups", "comparison"),
        topic="Compared",
    )
    return [first, rest]


def _count(table: pd.DataFrame) -> str:
    clear, tested = table["clear"].sum(), table["p_value"].count()
    if not tested:
        return "Only side by side"
    if not clear:
        return "No difference in the table is clear"
    return f"{clear} of {counted(tested, 'difference')} {'are' if clear > 1 else 'is'} clear"


def _question(groups: Sequence[Group]) -> str:
    if len(groups) > _MOST_NAMED:
        return f"How do these {len(groups)} groups of my games compare?"
    return f"How do {listed([group_name(group.label) for group in groups])} compare?"


def _worth_saying(table: pd.DataFrame) -> list[dict]:
    """The surest clear difference in each measure."""
    clear = table[table["clear"]].sort_values("p_value", kind="stable").drop_duplicates("measure")
    rows = {row["measure"]: row for row in clear.to_dict("records")}
    if "strength" in rows:
        # Between clocks it says the same again, and between periods only that the rating was catching up.
        rows.pop("over expected", None)
    parts = sorted((name for name in PARTS if name in rows), key=lambda name: -abs(rows[name]["difference"]))
    return [rows[name] for name in dict.fromkeys(["strength", *parts, *_WORDS]) if name in rows]


def _on_phases(table: pd.DataFrame, checkpoints: Mapping[Group, Checkpoints]) -> str:
    parts = table[table["measure"].isin(PARTS)]
    if parts.empty:
        return (
            "Comparing the opening, middlegame and endgame takes an engine, or evaluations in every game, "
            f"and {FEWEST_GAMES} games with moves in each group."
        )
    if parts["difference"].isna().all():
        return (
            "The parts of the game get no difference. That takes groups with no game in common, evaluated "
            "alike, and with clocks in both or in neither."
        )
    if any(one.are_latest for one in checkpoints.values()):
        return "The parts of the game are from each group's latest games."
    return ""


def _on_stored_evaluations(checkpoints: Mapping[Group, Checkpoints]) -> str:
    warnings = {group_name(group.label): one.warning for group, one in checkpoints.items() if one.warning}
    return joined(*(f"The parts of the game, {name}: {warning}" for name, warning in warnings.items()))


def _filled(words: str, row: Row) -> str:
    low, high = ("first", "second") if row["difference"] > 0 else ("second", "first")
    return words.format(
        size=f"{abs(row['difference']):.0f}",
        pool=f"{pool_name(row['pool'])} " if isinstance(row["pool"], str) else "",
        high=where(row[high]),
        low=where(row[low]),
        more=f"{row[f'{high}_value']:.0f}",
        less=f"{row[f'{low}_value']:.0f}",
    )


def _sentence(row: Row) -> str:
    headline, share = _WORDS[row["measure"]]
    return _filled(share + " {high}, and {less}% {low}" if share else headline + " than {low}", row)


def _size(row: Row) -> tuple[str, str]:
    """Of the difference, without its sign, and its interval."""
    number_format = ".0f" if row["unit"] == "Elo" else ".1f"
    near, far = sorted([abs(row["lower"]), abs(row["upper"])])
    size = (
        f"{abs(row['difference']):{number_format}} {'Elo' if row['unit'] == 'Elo' else 'percentage points'}"
    )
    return size, interval(near, far, number_format)


def _in_full(row: Row) -> str:
    size, ends = _size(row)
    if row["unit"] == "%":
        return f"{_sentence(row)}. The difference is {size} ({ends})."
    return _filled(f"That is {size} more than {{low}} ({ends}).", row)


def _brief(row: Row) -> str:
    if row["unit"] == "%":
        return _filled("{more}%, against {less}% {low}", row)
    size, ends = _size(row)
    return ends + " Elo" if row["unit"] == "Elo" else f"By {size}"


def _on_strength(table: pd.DataFrame, groups: int) -> str:
    """What the games leave open on the question that most players ask."""
    strength = table[table["measure"] == "strength"]
    if strength.empty:
        return _on_scales(table)
    if strength["clear"].any():
        return ""
    if groups > 2:
        return "No difference in your strength shows."
    row = strength.iloc[0]
    if row["upper"] - row["lower"] > _WIDEST_USEFUL:
        return "These games are too few to compare your strength."
    return (
        f"No difference in your strength shows: {where(row['second'])} you play {pool_name(row['pool'])} "
        f"between {-row['lower']:z.0f} Elo worse and {row['upper']:z.0f} better."
    )


def _on_scales(table: pd.DataFrame) -> str:
    """Where the groups have no scale of ratings in common."""
    rated = table[table["measure"] == "rating"]
    ratings = rated[["first_value", "second_value"]]
    if ratings.notna().all(axis=1).any() or not ratings.notna().any().all():
        return ""
    scales = "each speed and site has its own scale, so ratings cannot say where you are stronger."
    if len(rated) > 2:
        return scales.capitalize()
    means = [
        f"{rating:.0f} in {pool_name(pool)}"
        for rating, pool in zip(ratings.max(axis=1), rated["pool"], strict=True)
    ]
    return f"Your rating averages {listed(means)}, but {scales}"


def _scores(games: pd.DataFrame, groups: Sequence[Group]) -> str:
    score, expected = (
        listed([f"{games[name][group.rows].mean():.0%}" for group in groups])
        for name in ("score", "expected")
    )
    return f"You score {score}; expected {expected}"


def _figure(games: pd.DataFrame, group: Group) -> Figure:
    score, expected = games.loc[group.rows, ["score", "expected"]].mean()
    note = f"scored in {counted(group.games, 'game')}; the ratings expect {expected:.0%}"
    return Figure(group_name(group.label).capitalize(), f"{score:.0%}", note)


def _small_groups(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups:
        if not group.games and group.label == OTHERS:
            yield f"All of the selected games are {where(groups[-1].label)}."
        elif not group.games and group.label == "earlier":  # which has the odd game
            yield "These games have no dates to put them in order."
            return
        elif not group.games:
            yield f"None of the selected games is {where(group.label)}."
            if "+" in group.label:
                yield "A time control is in seconds, such as 180+2."
        elif group.games < FEWEST_GAMES:
            name = group_name(group.label).capitalize()
            yield f"{name}: only {counted(group.games, 'game')}, too few to compare."


def _overlaps(groups: Sequence[Group]) -> str:
    pairs = [
        f"{group_name(first.label)} with {group_name(second.label)}"
        for first, second in combinations(groups, 2)
        if (first.rows & second.rows).any()
    ]
    return f"Groups that share games get no difference: {first_few(pairs)}." if pairs else ""


def _other_mix(games: pd.DataFrame, groups: Sequence[Group]) -> str:
    """More bullet in one year would pass for worse handling of the clock."""
    mixes = [games["pool"][one.rows].value_counts(normalize=True) for one in groups if one.is_period]
    if any(
        one.sub(other, fill_value=0).abs().sum() / 2 > _OTHER_MIX for one, other in combinations(mixes, 2)
    ):
        return (
            "The periods have different mixes of speeds, which bears on every figure but your strength. "
            "--speed keeps to one."
        )
    return ""
