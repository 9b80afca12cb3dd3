"""A contest table's momentum results in plain words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from whatwins.result import Answer, Figure, Found
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.estimate import Estimate, is_clear
from whatwins.studies.momentum import words
from whatwins.studies.momentum.contests.band import LINKS
from whatwins.studies.momentum.contests.league import RatedLeague
from whatwins.studies.momentum.contests.models import DECLINE, IMBALANCE
from whatwins.studies.momentum.verdict import Claim, Evidence, Verdict
from whatwins.text import interval, listed, signed_format

Tables = Mapping[str, pd.DataFrame]

_BY_ANOTHER_MODEL = (
    " These figures allow for form more strictly than the verdict's, and need not add up to it."
)


def describe(verdicts: Mapping[Evidence, Verdict], tables: Tables, rated: RatedLeague) -> Found:
    """The verdict comes first. A caveat is given only under the verdict that it qualifies."""
    overall, closer = tables["verdict"].iloc[0], list(_closer_answers(tables))
    findings = list(words.findings(tables, words.CONTESTS))
    if overall["claim"] != Claim.WITHHELD:
        findings += [answer.detail for answer in closer]
        if len(verdicts) == 1 and "band" in tables:
            findings.append(_band(tables["band"].iloc[0]))
        if Estimate.of_row(overall).is_known:
            findings.append(_pairing(tables["pairing"]))
        if overall["claim"] == Claim.NONE:
            findings.append(_drift(rated))
    findings += words.on_method(tables["comparison"])
    answers = [words.answer(overall, nouns=words.CONTESTS), *closer]
    return Found({}, findings, list(words.warnings(verdicts)), answers)


def _closer_answers(tables: Tables) -> Iterator[Answer]:
    """Of the whole table only. Parts of an effect are named as such only where the verdict finds one."""
    verdict = tables["verdict"].iloc[0]
    has_effect = verdict["claim"] in (Claim.EFFECT, Claim.REVERSE)
    aside = _BY_ANOTHER_MODEL if verdict["model"] == "adjusted" else ""
    for name, answer in (("winner_loser", _winner_loser), ("fading", _fading)):
        table = tables.get(name)
        if table is not None and not {"cohort", "subset"} & set(table) and table["points"].notna().all():
            yield answer(table, has_effect, aside)


def _winner_loser(table: pd.DataFrame, has_effect: bool, aside: str) -> Answer:
    winner, loser, imbalance = (table.set_index("term").loc[term] for term in ("winner", "loser", IMBALANCE))
    detail = (
        f"Compared with {winner['baseline']}, a win is followed by {_size(winner)} in the chance "
        f"of winning, and a loss by {_size(loser)}.{aside}"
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


def _fading(table: pd.DataFrame, has_effect: bool, aside: str) -> Answer:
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
        f"a wait of {soonest['wait']}, and by {_size(latest)} after {latest['wait']}. They differ by "
        f"{'more' if is_clear(decline) else 'no more'} than chance explains. The verdict is for all "
        f"waits together.{aside}"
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
    return words.in_points_text(Estimate.of_row(row))


def _figure(label: str, row: pd.Series) -> Figure:
    bounds = row["points_lower"], row["points_upper"]
    number_format = signed_format(*bounds)
    return Figure(
        label, f"{row['points']:{number_format}} percentage points", interval(*bounds, number_format)
    )


def _band(row: pd.Series) -> str:
    return (
        "Ratings computed from results can fake an effect, so every figure is the excess over a no-effect "
        f"band. The adjusted model's slope is {row['observed']:+z.2f} in log odds; played again with no "
        f"effect, these contests give {row['no_effect_lower']:+z.2f} to {row['no_effect_upper']:+z.2f}."
    )


def _pairing(table: pd.DataFrame) -> str:
    links = [LINKS[link] for link in table.loc[table["follows_results"], "link"]]
    if not links:
        return "Results do not clearly decide who meets whom, so the band keeps the same meetings."
    return (
        f"The schedule depends on results: they foretell {listed(links)}. The band allows for that, "
        "by also playing the contests again with each new winner in the real winner's place."
    )


def _drift(rated: RatedLeague) -> str:
    settings = rated.ratings.settings
    rates = f"{_drift_in_elo(settings.drift_per_contest)} Elo a contest"
    if settings.drift_per_year:
        rates += f" and {_drift_in_elo(settings.drift_per_year)} over a year"
    return (
        f"Strengths are taken to drift (typically by {rates}), so this does not rule out an effect that "
        "lasts for very many contests."
    )


def _drift_in_elo(log_odds: float) -> str:
    elo = log_odds / LOG_ODDS_PER_ELO
    return "under 1" if elo < 1 else f"{elo:.0f}"
