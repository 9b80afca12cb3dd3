"""The tables in plain words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from whatwins.stats.estimate import Row, is_clear
from whatwins.studies.momentum import verdict
from whatwins.studies.momentum.chess.own_effects import own_effect_findings
from whatwins.studies.momentum.differences import difference_findings
from whatwins.studies.momentum.judging import FAILS, PASSES, POWERLESS, UNCLEAR
from whatwins.studies.momentum.models import EARLIER_RESULTS
from whatwins.studies.momentum.settings import APPROXIMATE, MODELS
from whatwins.studies.momentum.verdict import Estimate, headline, size
from whatwins.text import could_be_missed, counted, interval, signed_format

LARGEST_PLAUSIBLE = 10
_NAMED = 3

WHY_MODELS_DIFFER = (
    "Good days, bad days and rematches push the published model's figure up; ratings that rise after every "
    "win push it down. The verdict allows for these, using only earlier games."
)
WHAT_NO_REGRESSION_TELLS = (
    "Results cannot tell a mood that lasts a whole session from a bad day, so this does not rule out such a "
    "mood."
)
APPROXIMATED = (
    "The posterior is approximated, which with many games is much quicker and as a rule makes no visible "
    "difference; --method exact draws from it."
)
_ALLOWANCES = {
    "paper": "With no allowance for form, as Gee, Seese, Curley and Ward published it (the paper model)",
    "session": "Within sessions, with no allowance for form (the session model)",
    "adjusted": "Allowing for form that lasts a session (the adjusted model)",
    "strict": "Allowing also for quick changes of form and for tiring (the strict model)",
}
_CONTRASTS = {
    "winner": ("winner effect", "a win rather than a draw"),
    "loser": ("loser effect", "a loss rather than a draw"),
    "draw": ("effect of a draw", "a draw, against the midpoint of a win and a loss,"),
    "win_on_time": ("extra effect of winning on time", "a win on time rather than another win"),
    "loss_on_time": ("extra effect of losing on time", "a loss on time rather than another loss"),
}
# The sign that an effect must have to deserve its name.
_DIRECTIONS = {"winner": 1, "loser": -1}
_CHECK_OPENINGS = {
    PASSES: "A check passes",
    FAILS: "A check fails",
    UNCLEAR: "A check is borderline",
    POWERLESS: "Too few games for a check",
}


def findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The verdict comes first. A caveat is given only under the verdict that it qualifies."""
    verdicts = tables["verdict"].to_dict("records")
    overall, lengths = verdicts[0], tables["verdict"]["history"].nunique()
    sentences = [headline(overall), *(_label(row, lengths) + headline(row) for row in verdicts[1:])]
    if "differences" in tables:
        sentences += difference_findings(tables["differences"])
    for row in verdicts:
        contrasts = _rows_of(tables, "contrasts", row)
        details = [*_contrasts(row, contrasts), *_held_out(_rows_of(tables, "held_out", row))]
        details += _checks(row, contrasts, only_failures=len(verdicts) > 1)
        sentences += [_label(row, lengths) + detail for detail in details]
    if any(row["claim"] == verdict.NONE and row["model"] != "luck" for row in verdicts):
        sentences.append(WHAT_NO_REGRESSION_TELLS)
    if "comparison" not in tables:
        return sentences

    fits = tables["comparison"]
    is_adjusted = fits["model"].isin(["adjusted", "strict"])
    if not is_adjusted.any():
        sentences += [_label(row, lengths) + _figure(row) for row in fits.to_dict("records")]
        sentences.append(WHY_MODELS_DIFFER.partition(" The verdict")[0])
    elif len(verdicts) == 1 and overall["claim"] != verdict.WITHHELD:
        sentences += _between_players(tables, max(fits["model"], key=MODELS.index))
        others = fits[fits["model"] != overall["model"]][::-1]
        sentences += [_figure(row) for row in others.to_dict("records")]
        if not fits.loc[~is_adjusted, "estimate"].between(overall["lower"], overall["upper"]).all():
            sentences.append(WHY_MODELS_DIFFER)
    if (fits["method"] == APPROXIMATE).any():
        sentences.append(APPROXIMATED)
    return sentences


def _group(row: Row) -> dict[str, str]:
    return {label: row[label] for label in ("cohort", "subset") if isinstance(row.get(label), str)}


def _label(row: Row, lengths: int) -> str:
    parts = [f"history {row['history']}"] if lengths > 1 else []
    parts += _group(row).values()
    return f"[{', '.join(parts)}] " if parts else ""


def _rows_of(tables: Mapping[str, pd.DataFrame], name: str, row: Row) -> list[Row]:
    """The rows of a table that belong with this row of the verdict."""
    rows = tables[name].to_dict("records") if name in tables else []
    return [each for each in rows if (each["history"], _group(each)) == (row["history"], _group(row))]


def _figure(row: Row) -> str:
    win = (
        "a win rather than a loss" if row["history"] == 1 else f"one more win in the last {row['history']:,}"
    )
    average = " on average" if row["players"] > 1 else ""
    return f"{_ALLOWANCES[row['model']]}, {win} is followed{average} by {size(row)}."


def _between_players(tables: Mapping[str, pd.DataFrame], model: str) -> Iterator[str]:
    def own(name: str) -> pd.DataFrame:
        return tables[name][tables[name]["model"] == model]

    if "own_effects" in tables and len(own("own_effects")):
        found = own("discoveries") if "discoveries" in tables else pd.DataFrame()
        is_streaky = tables["verdict"]["claim"].iloc[0] == verdict.STREAKY
        return own_effect_findings(own("own_effects").iloc[0].to_dict(), found, is_streaky)
    return _individuals(own("players"))


def _individuals(players: pd.DataFrame) -> Iterator[str]:
    changes = players[players["term"] == "win_probability_change"]
    if len(changes) == 1:
        return
    points = 100 * changes.set_index("player")["estimate"]
    clear = points[((changes["lower"] > 0) | (changes["upper"] < 0)).to_numpy()]
    named = ", ".join(f"{name} ({clear[name]:+.1f})" for name in clear.abs().nlargest(_NAMED).index)
    yield (
        f"By the {changes['model'].iloc[0]} model, players' own figures run from {points.min():+z.1f} to "
        f"{points.max():+z.1f} percentage points. "
        f"The 95% interval excludes zero for {len(clear) or 'none'} of the {len(points):,}"
        + (f"{', such as' if len(clear) > _NAMED else ':'} {named}." if len(clear) else ".")
    )


def _contrasts(row: Row, contrasts: list[Row]) -> Iterator[str]:
    among = f"among the last {row['history']:,} games, " if row["history"] > 1 else ""
    for contrast in contrasts:
        if contrast["term"] not in _CONTRASTS:
            continue
        effect, result = _CONTRASTS[contrast["term"]]
        measured = f"{among}{result} is followed by {size(contrast)} in the chance of winning the next game."
        if row["claim"] in (verdict.STREAKY, verdict.WITHHELD):
            yield f"No {effect} can be claimed or ruled out under this verdict: {measured}"
        elif is_clear(contrast):
            if contrast["estimate"] * _DIRECTIONS.get(contrast["term"], 0) < 0:
                effect = f"reverse {effect}"
            yield f"There is {'an' if effect[0] in 'aeiou' else 'a'} {effect}: {measured}"
        else:
            enough = Estimate.of_row("", contrast).could_show()
            opening = f"No {effect} shows" if enough else f"Too few games to tell any {effect}"
            yield f"{opening}: {measured} {could_be_missed(contrast['detectable_points'])}"


def _checks(row: Row, contrasts: list[Row], only_failures: bool) -> Iterator[str]:
    """The check that says most: one that fails, else the one over several results."""
    checks = [check for check in contrasts if check.get("outcome") in _CHECK_OPENINGS]
    if not checks:
        return
    check = max(reversed(checks), key=lambda check: (check["outcome"] == FAILS, check["outcome"] == UNCLEAR))
    if only_failures and check["outcome"] != FAILS:
        return
    last = "last" if row["history"] == 1 else f"the last {row['history']:,}"
    games = "the game" if check["term"] == "earlier_result" else f"each of the {EARLIER_RESULTS} games"
    opening = _CHECK_OPENINGS[check["outcome"]]
    yield f"{opening}: {games} before {last} should add nothing, and adds {size(check)}."


def _held_out(held_out: list[Row]) -> Iterator[str]:
    for scores in held_out:
        how = "no better" if not is_clear(scores) else "better" if scores["gain"] > 0 else "worse"
        number_format = signed_format(scores["lower"], scores["upper"])
        yield (
            f"Colour and rating slopes for each player predict {counted(scores['games'], 'held-out game')} "
            f"{how} than shared slopes: the log score changes by {scores['gain']:{number_format}} "
            f"({interval(scores['lower'], scores['upper'], number_format)})."
        )
