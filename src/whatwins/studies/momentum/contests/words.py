"""A contest table's momentum results in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Row, is_clear
from whatwins.studies.momentum.answers import verdict_answer
from whatwins.studies.momentum.contests.fading import DECLINE
from whatwins.studies.momentum.contests.league import HOME, Played
from whatwins.studies.momentum.contests.pairing import LINKS
from whatwins.studies.momentum.contests.winner_loser import IMBALANCE
from whatwins.studies.momentum.differences import difference_findings
from whatwins.studies.momentum.verdict import EFFECT, NONE, REVERSE, WITHHELD, headline
from whatwins.text import interval, points_text

Tables = Mapping[str, pd.DataFrame]


def findings(tables: Tables, played: Played) -> list[str]:
    """The verdict comes first. A caveat is given only under the verdict that it qualifies."""
    verdicts = tables["verdict"].to_dict("records")
    overall, lengths = verdicts[0], tables["verdict"]["history"].nunique()
    sentences = [headline(overall, "contest", "contestant")]
    sentences += [_label(row, lengths) + headline(row, "contest", "contestant") for row in verdicts[1:]]
    if "differences" in tables:
        sentences += [
            text.replace(" player", " contestant") for text in difference_findings(tables["differences"])
        ]
    if overall["claim"] == WITHHELD:
        return sentences
    if len(verdicts) == 1 or "winner_loser" in tables:
        sentences += [answer.detail for answer in _closer_answers(tables)]
    if len(verdicts) == 1 and "band" in tables:
        sentences.append(_band(tables["band"].iloc[0]))
    if overall["model"]:
        sentences.append(_pairing(tables["pairing"]))
    if overall["claim"] == NONE:
        sentences.append(_drift(played))
    effects = tables["effects"]
    if "subset" not in effects and "cohort" not in effects:
        sentences += _other_terms(effects[effects["fit"] == effects["fit"].iloc[-1]], played)
    return sentences


def answers(tables: Tables) -> list[Answer]:
    overall = tables["verdict"].iloc[0].to_dict()
    first = verdict_answer(overall, game="contest", player="contestant")
    if np.isnan(overall["points"]) and overall["claim"] != WITHHELD:
        first = Answer(first.question, "Too few contests to tell", overall["reason"], 0.8, "unsure")
    return [first, *_closer_answers(tables)]


def _closer_answers(tables: Tables) -> Iterator[Answer]:
    """Of the whole table only. Parts of an effect are named as such only where the verdict finds one."""
    has_effect = tables["verdict"]["claim"].iloc[0] in (EFFECT, REVERSE)
    for name, answer in (("winner_loser", _winner_loser), ("fading", _fading)):
        table = tables.get(name)
        if table is not None and not {"cohort", "subset"} & set(table) and table["points"].notna().all():
            yield answer(table, has_effect)


def _winner_loser(table: pd.DataFrame, has_effect: bool) -> Answer:
    winner, loser, imbalance = (table.set_index("term").loc[term] for term in ("winner", "loser", IMBALANCE))
    detail = (
        f"Compared with {winner['baseline']}, a win is followed by {_size(winner)} in the chance "
        f"of winning, and a loss by {_size(loser)}."
    )
    if not is_clear(imbalance):
        short = "Neither clearly counts for more"
    elif has_effect and winner["estimate"] > loser["estimate"]:
        short = f"{'A win' if imbalance['estimate'] > 0 else 'A loss'} counts for more"
    else:
        short = f"On average, both do {'better' if imbalance['estimate'] > 0 else 'worse'} than the baseline"
    if is_clear(imbalance):
        detail += " Whatever else sets that baseline apart, such as rest or injury, moves both figures alike."
    return Answer(
        "Is it the winner or the loser who changes?",
        short,
        detail,
        0.8 if has_effect else 0.3,
        "likely" if is_clear(imbalance) else "unsure",
        charts=("winner_loser",),
        tables=("winner_loser",),
        topic="Winner or loser",
        figures=(_figure("After a win", winner), _figure("After a loss", loser)),
    )


def _fading(table: pd.DataFrame, has_effect: bool) -> Answer:
    decline, spans = table.set_index("wait").loc[DECLINE], table[table["wait"] != DECLINE]
    soonest, latest = spans.iloc[0], spans.iloc[-1]
    fades = is_clear(decline) and abs(soonest["estimate"]) > abs(latest["estimate"])
    if not is_clear(decline):
        short = "No change with time shows"
    elif fades and has_effect:
        short = "It fades with time"
    else:
        short = (
            f"A win is followed by {'less' if decline['estimate'] > 0 else 'more'} success after a long wait"
        )
    detail = (
        f"A win rather than a loss is followed by {_size(soonest)} when the next contest comes after "
        f"{soonest['wait']}, and by {_size(latest)} after {latest['wait']}. They differ by "
        f"{'more' if is_clear(decline) else 'no more'} than chance explains."
    )
    return Answer(
        "Does the time since the last contest matter?",
        short,
        detail,
        0.7 if has_effect else 0.3,
        "likely" if is_clear(decline) else "unsure",
        "Form that passes with time would fade in the same way." if fades else "",
        ("fading",),
        ("fading",),
        topic="Time",
    )


def _size(row: pd.Series) -> str:
    return points_text(row["points"], row["points_lower"], row["points_upper"])


def _figure(label: str, row: pd.Series) -> Figure:
    value, _, bounds = _size(row).partition(" percentage points (")
    return Figure(label, f"{value} percentage points", bounds.removesuffix(")"))


def _label(row: Row, lengths: int) -> str:
    parts = [row[name] for name in ("cohort", "subset") if isinstance(row.get(name), str)]
    if lengths > 1:
        parts.append(f"history {row['history']}")
    return f"[{', '.join(parts)}] "


def _band(row: pd.Series) -> str:
    return (
        "Ratings computed from results can fake an effect, so every figure is the excess over a no-effect "
        f"band. The adjusted model's slope is {row['observed']:+z.2f} in log odds; played again with no "
        f"effect, these contests give {row['no_effect_lower']:+z.2f} to {row['no_effect_upper']:+z.2f}."
    )


def _pairing(table: pd.DataFrame) -> str:
    links = [LINKS[link] for link in table.loc[table["follows_results"], "link"]]
    if not links:
        return "No sign shows that results decide who meets whom, so the band keeps the same meetings."
    return (
        f"The schedule depends on results: they foretell {', and '.join(links)}. The band allows for that, "
        "by also playing the contests again with each new winner in the real winner's place."
    )


def _drift(played: Played) -> str:
    settings = played.ratings.settings
    rates = f"{settings.drift_per_contest / LOG_ODDS_PER_ELO:.0f} Elo a contest"
    if settings.drift_per_year:
        rates += f" and {settings.drift_per_year / LOG_ODDS_PER_ELO:.0f} over a year"
    return (
        f"Strengths are taken to drift (typically by {rates}), so this does not rule out an effect that "
        "lasts for very many contests."
    )


def _other_terms(effects: pd.DataFrame, played: Played) -> Iterator[str]:
    by_term = effects.dropna(subset="estimate").set_index("term")
    for name in played.league.edge_names:
        if f"gamma_{name}" not in by_term.index:
            continue
        estimate, lower, upper = by_term.loc[f"gamma_{name}", ["estimate", "lower", "upper"]]
        if name == HOME:
            yield home_advantage(estimate, lower, upper)
        else:
            yield (
                f"An edge of one unit in {name} goes with {estimate:+.3g} in the log odds of winning "
                f"({interval(lower, upper, '+.3g')})."
            )


def home_advantage(*home_against_away: float) -> str:
    """From the estimate and its bounds in log odds. Against neutral ground, home is worth half of that."""
    elo, lower, upper = np.array(home_against_away) / 2 / LOG_ODDS_PER_ELO
    return (
        f"The home advantage, against neutral ground, is {elo:+z.0f} Elo "
        f"({interval(lower, upper, '+z.0f')}): between equals, the side at home wins "
        f"{1 / (1 + 10 ** (-elo / 400)):.0%} of decided contests."
    )
