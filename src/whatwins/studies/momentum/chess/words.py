"""What the tables of chess show, in words. The verdict's own words are in `momentum/words.py`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from whatwins.result import Answer, Figure, Found
from whatwins.stats.estimate import Estimate, Row, in_points, is_clear
from whatwins.studies.momentum import words
from whatwins.studies.momentum.chess.extensions import NAMING_MODEL
from whatwins.studies.momentum.chess.luck import usual_need
from whatwins.studies.momentum.chess.luck_words import luck_answers
from whatwins.studies.momentum.covariates import covariate_answer
from whatwins.studies.momentum.groups import group_of, named_finding, rows_in
from whatwins.studies.momentum.models import EARLIER_RESULTS
from whatwins.studies.momentum.settings import LUCK, MODELS, MomentumSettings
from whatwins.studies.momentum.verdict import (
    WORTH_CARING,
    Claim,
    Evidence,
    Outcome,
    Reason,
    Verdict,
    could_show,
)
from whatwins.studies.momentum.words import named_for, one_more_win, size_text
from whatwins.text import counted, interval, signed_format

Tables = Mapping[str, pd.DataFrame]

_NAMED = 3
WHY_MODELS_DIFFER = (
    "Good days, bad days and rematches push the published model's figure up; ratings that rise after every "
    "win push it down."
)
WHAT_NO_REGRESSION_TELLS = (
    "Results cannot tell a mood that lasts a whole session from a bad day, so this does not rule out such a "
    "mood."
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
_CONTRAST_QUESTIONS = {
    "winner": "Does a win change the next game?",
    "loser": "Does a loss change the next game?",
    "win_on_time": "Does a win on time differ from other wins?",
    "loss_on_time": "Does a loss on time differ from other losses?",
}
_CLAIMS_WITHOUT_PARTS = (Claim.STREAKY, Claim.WITHHELD)
# The sign that an effect must have to deserve its name.
_DIRECTIONS = {"winner": 1, "loser": -1}
_CHECK_OPENINGS = {
    Outcome.PASSES: "A check passes",
    Outcome.FAILS: "A check fails",
    Outcome.UNCLEAR: "A check is borderline",
    Outcome.NO_POWER: "Too few games for a check",
}


def describe(verdicts: Mapping[Evidence, Verdict], tables: Tables, settings: MomentumSettings) -> Found:
    """The verdict comes first. A caveat is given only under the verdict that it qualifies."""
    overall = next(evidence for evidence in verdicts if not evidence.group)
    first = tables["verdict"].iloc[0]
    if verdicts[overall].reason == Reason.MODELS_NOT_ASKED:
        findings = [*_other_models(tables), words.finding(first), *_beside_the_verdicts(tables)]
        answers = [_published_answer(tables["comparison"], first["player"])]
    else:
        findings = [*words.findings(tables), *_beside_the_verdicts(tables), *_other_models(tables)]
        answers = [words.answer(first)]
    answers += _contrast_answers(tables)
    if settings.covariates:
        of_covariates = list(_covariate_answers(tables))
        findings += [answer.detail for answer in of_covariates]
        answers += of_covariates
    for evidence, verdict in verdicts.items():
        if (luck := evidence.luck) and luck.pairs and not luck.flaw:
            more = list(luck_answers(tables, evidence.group))
            sentences = [f"{answer.headline}. {answer.detail}" for answer in more]
            if luck.estimate and verdict.model != LUCK:
                size = size_text(luck.estimate)
                sentences.insert(0, f"By the luck of the pairing (the luck model): {size}. {luck.assumption}")
            findings += [named_finding(sentence, evidence.group) for sentence in sentences]
            if not settings.has_groups:
                answers += more
    if verdicts[overall].claim == Claim.STREAKY and settings.tries_luck and "lags" not in tables:
        findings.append(
            "The luck of the pairing (--model luck) can tell form from an effect, given about "
            f"{usual_need()} games from a pool."
        )
    return Found({}, findings, [*words.warnings(verdicts), *_colour_warnings(tables)], answers)


def _published_answer(fits: pd.DataFrame, player: object) -> Answer:
    """Where only the published models are asked for, their figures are the answer. They show no cause."""
    model = min(fits["model"], key=MODELS.index)
    rows = fits[fits["model"] == model].assign(player=player).to_dict("records")
    by_model, figures = f"By the {model} model", []
    if len(rows) == 1:
        (row,) = rows
        size = f"{row['points']:{signed_format(row['points_lower'], row['points_upper'])}} percentage points"
        headline = f"{by_model}, {one_more_win(row)} is followed by {size}"
        if not is_clear(row):
            headline += ", which could be chance"
        detail = f"{_by_one_model(row)} That is from {words.whose_games(row)}."
    else:
        low, high = min(row["points"] for row in rows), max(row["points"] for row in rows)
        span = f"{low:+z.1f} to {high:+z.1f} percentage points"
        headline = f"{by_model}, the {len(rows)} figures for one more win run from {span}"
        detail = f"{_ALLOWANCES[model]}, each figure is for one earlier win in place of a loss."
        for row in rows:
            bounds = row["points_lower"], row["points_upper"]
            number_format = signed_format(*bounds)
            size = f"{row['points']:{number_format}} percentage points"
            note = f"{interval(*bounds, number_format)}; {words.whose_games(row)}"
            figures.append(Figure(row["fit"].removeprefix(f"{model}, "), size, note))
    return Answer(
        "What does the published model find?",
        headline,
        detail,
        1,
        "likely" if any(map(is_clear, rows)) else "unsure",
        f"This shows no cause. {WHY_MODELS_DIFFER} For a verdict, leave out --model.",
        ("comparison",),
        ("comparison",),
        tuple(figures),
    )


def _covariate_answers(tables: Tables) -> Iterator[Answer]:
    """In each group, by the verdict's model, or else by the one that allows for most."""
    fits, effects, model = tables["comparison"], tables["effects"], tables["verdict"]["model"].iloc[0]
    if model not in set(fits["model"]):
        model = max(fits["model"], key=MODELS.index)
    chosen = (fits["model"] == model) & (fits["history"] == fits["history"].iloc[0])
    for fit in fits[chosen].to_dict("records"):
        source = f"That is by the {model} model, from {counted(fit['games'], 'game')}."
        for row in effects[effects["fit"] == fit["fit"]].to_dict("records"):
            if row["term"].startswith("gamma_") and row["term"] not in ("gamma_colour", "gamma_rating"):
                name = row["term"].removeprefix("gamma_")
                answer = covariate_answer(name, Estimate.of_row(row), "effects", source=source)
                question, detail = (
                    named_finding(text, group_of(fit)) for text in (answer.question, answer.detail)
                )
                yield replace(answer, question=question, detail=detail)


def _beside_the_verdicts(tables: Tables) -> Iterator[str]:
    verdicts = tables["verdict"].to_dict("records")
    for row in verdicts:
        contrasts, held_out = (
            [each for each in rows_in(tables, name, group_of(row)) if each["history"] == row["history"]]
            for name in ("contrasts", "held_out")
        )
        checks = _checks(row, contrasts, only_failures=len(verdicts) > 1)
        for detail in (*_contrasts(row, contrasts), *_held_out(held_out), *checks):
            yield named_for(row, tables["verdict"], detail)
    if any(row["claim"] == Claim.NONE and row["model"] != LUCK for row in verdicts):
        yield WHAT_NO_REGRESSION_TELLS


def _other_models(tables: Tables) -> Iterator[str]:
    if "comparison" not in tables:
        return
    fits, verdicts = tables["comparison"], tables["verdict"]
    overall, is_adjusted = verdicts.iloc[0], fits["model"].isin(["adjusted", "strict"])
    if not is_adjusted.any():
        yield from (named_for(row, verdicts, _by_one_model(row)) for row in fits.to_dict("records"))
        yield WHY_MODELS_DIFFER
    elif len(verdicts) == 1 and overall["claim"] != Claim.WITHHELD:
        yield from _between_players(tables, max(fits["model"], key=MODELS.index))
        yield from map(_by_one_model, fits[fits["model"] != overall["model"]][::-1].to_dict("records"))
        if not fits.loc[~is_adjusted, "estimate"].between(overall["lower"], overall["upper"]).all():
            yield f"{WHY_MODELS_DIFFER} The verdict allows for these, using only earlier games."
    yield from words.on_method(fits)


def _by_one_model(row: Row) -> str:
    average = " on average" if row["players"] > 1 else ""
    size = size_text(Estimate.of_row(row))
    return f"{_ALLOWANCES[row['model']]}, {one_more_win(row)} is followed{average} by {size}."


def _between_players(tables: Tables, model: str) -> Iterator[str]:
    def own(name: str) -> pd.DataFrame:
        return tables[name][tables[name]["model"] == model] if name in tables else pd.DataFrame()

    if len(own("own_effects")):
        is_streaky = tables["verdict"]["claim"].iloc[0] == Claim.STREAKY
        return own_effect_findings(own("own_effects").iloc[0], own("discoveries"), is_streaky)
    return _individuals(own("players"))


def own_effect_findings(row: Row, found: pd.DataFrame, is_streaky: bool = False) -> Iterator[str]:
    """From a row of `own_effects`, and that fit's `discoveries`. `is_streaky` is of the verdict."""
    doubt = " Form that changes quickly could explain that too." if is_streaky else ""
    if row["players_differ"]:
        share = interval(row["large_share_lower"], row["large_share_upper"], ".0%")
        yield (
            f"By the {row['model']} model, nine players in ten have an effect of their own from "
            f"{row['percentile_5']:+z.1f} to {row['percentile_95']:+z.1f} percentage points, if these follow "
            f"a bell curve. {row['large_share']:.0%} ({share}) have one of over "
            f"{in_points(WORTH_CARING):.0f} points either way.{doubt}"
        )
    elif row["spread_upper"] > in_points(WORTH_CARING):
        yield (
            f"Too few games to tell whether players differ: by the {row['model']} model, the standard "
            f"deviation of their own effects could be up to {row['spread_upper']:.1f} percentage points."
        )
    else:
        yield (
            f"By the {row['model']} model, no difference between players shows: the standard deviation of "
            f"their own effects is under {row['spread_upper']:.1f} percentage points."
        )
    if row["model"] != NAMING_MODEL:
        return
    few_games = "That is a floor: it takes thousands of games for one player to show a small effect."
    if found.empty:
        yield f"None of the {row['players']:,} players shows an effect in their own games alone. {few_games}"
        return
    named = ", ".join(found["player"].head(_NAMED))
    yield (
        f"{counted(len(found), 'player')} of {row['players']:,} ({100 * row['discovered_share']:.2g}%) "
        f"{'shows' if len(found) == 1 else 'show'} an effect in their own games alone, with at most "
        f"{row['false_discovery_rate']:.0%} of such finds expected to be false"
        f"{', most surely' if len(found) > _NAMED else ':'} {named}.{doubt} {few_games}"
    )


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
    for contrast in contrasts:
        if contrast["term"] in _CONTRASTS:
            yield ": ".join(_contrast_in_words(row, contrast))


def _contrast_answers(tables: Tables) -> Iterator[Answer]:
    """To what --winner-loser and --on-time ask. With several verdicts, the findings have each one's."""
    row, *others = tables["verdict"].to_dict("records")
    for contrast in () if others else rows_in(tables, "contrasts", {}):
        if question := _CONTRAST_QUESTIONS.get(contrast["term"]):
            headline, measured = _contrast_in_words(row, contrast)
            is_claimed = is_clear(contrast) and row["claim"] not in _CLAIMS_WITHOUT_PARTS
            detail = measured[0].upper() + measured[1:]
            yield Answer(question, headline, detail, 0.7, "likely" if is_claimed else "unsure")


def _contrast_in_words(row: Row, contrast: Row) -> tuple[str, str]:
    """What can be claimed under the verdict's `row`, and the sentences with the figure, to follow a colon."""
    among = f"among the last {row['history']:,} games, " if row["history"] > 1 else ""
    effect, result = _CONTRASTS[contrast["term"]]
    size = size_text(Estimate.of_row(contrast))
    measured = f"{among}{result} is followed by {size} in the chance of winning the next game."
    if row["claim"] in _CLAIMS_WITHOUT_PARTS:
        return f"No {effect} can be claimed or ruled out under this verdict", measured
    if is_clear(contrast):
        if contrast["estimate"] * _DIRECTIONS.get(contrast["term"], 0) < 0:
            effect = f"reverse {effect}"
        return f"There is {'an' if effect[0] in 'aeiou' else 'a'} {effect}", measured
    enough = could_show(contrast["std_error"])
    opening = f"No {effect} shows" if enough else f"Too few games to tell any {effect}"
    return opening, f"{measured} {words.missed_text(Estimate.of_row(contrast))}"


def _checks(row: Row, contrasts: list[Row], only_failures: bool) -> Iterator[str]:
    """The check that says most: one that fails, else the one over several results."""
    checks = [check for check in contrasts if check.get("outcome") in _CHECK_OPENINGS]
    if not checks:
        return
    failed = [check for check in checks if check["outcome"] == Outcome.FAILS]
    if only_failures and not failed:
        return
    check = (failed or [check for check in checks if check["outcome"] == Outcome.UNCLEAR] or checks)[-1]
    last = "last" if row["history"] == 1 else f"the last {row['history']:,}"
    games = "the game" if check["term"] == "earlier_result" else f"each of the {EARLIER_RESULTS} games"
    opening, size = _CHECK_OPENINGS[check["outcome"]], size_text(Estimate.of_row(check))
    yield f"{opening}: {games} before {last} should add nothing, and adds {size}."


def _held_out(held_out: list[Row]) -> Iterator[str]:
    for scores in held_out:
        how = "no better" if not is_clear(scores) else "better" if scores["gain"] > 0 else "worse"
        number_format = signed_format(scores["lower"], scores["upper"])
        yield (
            f"Colour and rating slopes for each player predict {counted(scores['games'], 'held-out game')} "
            f"{how} than shared slopes: the log score changes by {scores['gain']:{number_format}} "
            f"({interval(scores['lower'], scores['upper'], number_format)})."
        )


def _colour_warnings(tables: Tables) -> Iterator[str]:
    """With alpha's mean held at 0, many short careers pin Black's chances to one half, halving the term."""
    if "effects" not in tables:
        return
    colour = tables["effects"].query("term == 'gamma_colour'").dropna(subset="estimate")
    for _, fits in colour.groupby([label for label in ("history", "cohort", "subset") if label in colour]):
        by_model = fits.set_index("model")
        if {"paper", "adjusted"} <= set(by_model.index):
            paper, adjusted = by_model.loc["paper"], by_model.loc["adjusted"]
            # The adjusted model can rest on far fewer games.
            error = max(paper["std_error"], adjusted["std_error"])
            if abs(adjusted["estimate"]) - abs(paper["estimate"]) > 2 * error:
                yield (
                    f"The paper model's colour term ({paper['estimate']:.3f}) is too small here, because it "
                    "takes the average player to break even with Black. Use the adjusted model's "
                    f"({adjusted['estimate']:.3f})."
                )
                return
