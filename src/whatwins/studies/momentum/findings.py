"""The tables in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from scipy.stats import chi2

from whatwins.studies.momentum.models import MODELS
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.text import counted

Row = Mapping[Any, Any]

# No player in the published study had an effect much beyond this many percentage points.
LARGEST_PLAUSIBLE = 10
_NAMED = 3

WHY_MODELS_DIFFER = (
    "Good days, bad days and rematches push the paper's slope up; ratings that rise after every win push it "
    "down. The adjusted model allows for these, using only earlier games."
)
WHAT_NO_REGRESSION_TELLS = (
    "No regression on results can tell a mood that lasts a whole session from a bad day, and this one "
    "understates effects that last several games. No extra effect does not mean no tilt."
)
_CONTRASTS = {
    "winner": ("winner effect", "a win rather than a draw"),
    "loser": ("loser effect", "a loss rather than a draw"),
    "draw": ("effect of a draw", "a draw, against the midpoint of a win and a loss,"),
    "win_on_time": ("extra effect of winning on time", "a win on time rather than another win"),
    "loss_on_time": ("extra effect of losing on time", "a loss on time rather than another loss"),
}
# The sign that an effect must have to deserve its name.
_DIRECTIONS = {"winner": 1, "loser": -1}


def findings(tables: Mapping[str, pd.DataFrame], settings: MomentumSettings) -> list[str]:
    """The verdict rests on the adjusted model; any other model's figure is given with its bias."""
    fits = tables["comparison"]
    leading = max(fits["model"], key=MODELS.index)
    led = fits[fits["model"] == leading]

    def rows_of(table: str, row: Row) -> pd.DataFrame:
        return tables[table][tables[table]["fit"] == row["fit"]] if table in tables else pd.DataFrame()

    sentences = []
    if leading != "adjusted":
        why = "could not be fitted" if "adjusted" in settings.models else "was not asked for"
        sentences.append(f"There is no verdict: it rests on the adjusted model, which {why}.")
    for row in led.to_dict("records"):
        sentences.append(_prefix(row) + _headline(row, rows_of("players", row)))
    sentences += _differences(led[led["history"] == settings.lengths[0]])
    for row in led.to_dict("records"):
        answers = [*_contrasts(row, rows_of("contrasts", row)), *_held_out(rows_of("held_out", row))]
        sentences += [_prefix(row) + answer for answer in answers]
    if len(led) == 1:
        others = fits[fits["model"] != leading].to_dict("records")
        sentences += [_prefix(row) + _headline(row, rows_of("players", row)) for row in others]
    sentences += [WHY_MODELS_DIFFER] * (set(fits["model"]) != {"adjusted"})
    sentences += [WHAT_NO_REGRESSION_TELLS] * (leading == "adjusted")
    for row in led.to_dict("records"):
        details = [*_individuals(rows_of("players", row))] if len(led) == 1 else []
        details += _lag_check(row, rows_of("contrasts", row), only_failure=len(led) > 1)
        sentences += [_prefix(row) + detail for detail in details]
    return sentences


def size(row: Row) -> str:
    """'+1.2 percentage points (95% interval -0.3 to +2.7; +8 Elo)'."""
    return (
        f"{row['points']:+z.1f} percentage points (95% interval {row['points_lower']:+z.1f} to "
        f"{row['points_upper']:+z.1f}; {row['elo']:+z.0f} Elo)"
    )


def is_clear(row: Row) -> bool:
    return row["lower"] > 0 or row["upper"] < 0


def _reach(row: Row) -> str:
    return "" if is_clear(row) else f" These games could show {row['detectable_points']:.1f} points or more."


def _judged(row: Row, effect: str, cause: str, players: int) -> str:
    if is_clear(row):
        opening = f"There is {'an' if effect[0] in 'aeiou' else 'a'} {effect}"
    elif row["detectable_points"] > LARGEST_PLAUSIBLE:
        opening = f"Too few {'games' if players == 1 else 'games or players'} to tell any {effect}"
    else:
        opening = f"No {effect} was found"
    return f"{opening}: {cause} moves the next game's chances by {size(row)}.{_reach(row)}"


def _headline(row: Row, players: pd.DataFrame) -> str:
    who = f"for {players['player'].iloc[0]}" if row["players"] == 1 else f"across {row['players']:,} players"
    if row["history"] == 1:
        last, cause = "the last game", "a win rather than a loss"
    else:
        last, cause = "recent games", f"one more win in the last {row['history']:,}"
    if row["model"] != "adjusted":
        return (
            f"The {row['model']} model, which ignores form, puts {cause} at {size(row)} {who}.{_reach(row)}"
        )
    return _judged(
        row, f"{'reverse' if row['upper'] < 0 else 'extra'} effect of {last} {who}", cause, row["players"]
    )


def _prefix(row: Row) -> str:
    """What tells this fit from the same model's others."""
    group = row["fit"].partition(", ")[2]
    return f"[{group}] " if group else ""


def _individuals(players: pd.DataFrame) -> Iterator[str]:
    changes = players[players["term"] == "win_probability_change"]
    if len(changes) == 1:
        yield "With one player, the population's terms (mu_beta, tau_alpha, tau_beta, rho) are not estimable."
        return
    points = 100 * changes.set_index("player")["estimate"]
    clear = points[((changes["lower"] > 0) | (changes["upper"] < 0)).to_numpy()]
    named = ", ".join(f"{name} ({clear[name]:+.1f})" for name in clear.abs().nlargest(_NAMED).index)
    yield (
        f"Players' own effects run from {points.min():+z.1f} to {points.max():+z.1f} percentage points. "
        f"The 95% interval excludes zero for {len(clear) or 'none'} of the {len(points):,}"
        + (f"{', such as' if len(clear) > _NAMED else ':'} {named}." if len(clear) else ".")
    )


def _contrasts(row: Row, contrasts: pd.DataFrame) -> Iterator[str]:
    for contrast in contrasts.to_dict("records"):
        if contrast["term"] in _CONTRASTS:
            effect, cause = _CONTRASTS[contrast["term"]]
            if is_clear(contrast) and contrast["estimate"] * _DIRECTIONS.get(contrast["term"], 0) < 0:
                effect = f"reverse {effect}"
            among = f"among the last {row['history']:,} games, " * (row["history"] > 1)
            yield _judged(contrast, effect, among + cause, row["players"])


def _lag_check(row: Row, contrasts: pd.DataFrame, only_failure: bool) -> Iterator[str]:
    game = "the game before last" if row["history"] == 1 else f"the game before the last {row['history']:,}"
    for check in contrasts.to_dict("records"):
        if check["term"] == "earlier_result" and is_clear(check):
            yield (
                f"A check fails: {game} should add nothing, and adds {size(check)}. Either the effect lasts "
                "longer or form is not fully allowed for, so take the adjusted figure as rough."
            )
        elif check["term"] == "earlier_result" and not only_failure:
            weak = check["detectable_points"] > LARGEST_PLAUSIBLE
            opening = "Too few games for a check" if weak else "A check passes"
            yield f"{opening}: {game} should add nothing, and adds {size(check)}.{_reach(check)}"


def _held_out(held_out: pd.DataFrame) -> Iterator[str]:
    for scores in held_out.to_dict("records"):
        how = "no better" if not is_clear(scores) else "better" if scores["gain"] > 0 else "worse"
        yield (
            f"Colour and rating slopes for each player predict {counted(scores['games'], 'held-out game')} "
            f"{how} than shared slopes: the log score changes by {scores['gain']:+.1f} (95% interval "
            f"{scores['lower']:+.1f} to {scores['upper']:+.1f})."
        )


def _differences(fits: pd.DataFrame) -> Iterator[str]:
    """Cochran's Q. Groups that share players or games are more alike than it assumes."""
    if len(fits) > 1:
        weights = fits["std_error"] ** -2
        pooled = (weights * fits["estimate"]).sum() / weights.sum()
        p_value = chi2.sf((weights * (fits["estimate"] - pooled) ** 2).sum(), len(fits) - 1)
        spread = fits["points"].max() - fits["points"].min()
        yield (
            f"The groups are up to {spread:.1f} percentage points apart, which is "
            f"{'more' if p_value < 0.05 else 'no more'} than chance explains (p = {p_value:.2g})."
        )
