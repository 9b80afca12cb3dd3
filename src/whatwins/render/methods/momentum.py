"""The methods of `momentum`. The tables say what was fitted, which may be less or more than was asked for."""

from collections.abc import Iterator

import pandas as pd

from whatwins.games.schema import CONTEST
from whatwins.render.methods.references import BENJAMINI, GEE, VEHTARI
from whatwins.render.methods.regression import of_contests
from whatwins.render.view import noun
from whatwins.result import Result
from whatwins.studies.momentum.settings import APPROXIMATE, EXACT, LUCK
from whatwins.studies.momentum.verdict import Claim, Reason
from whatwins.text import counted, listed

_PRIORS = {"half-normal": "half-normal(0, {:g})", "inverse-gamma": "inverse-gamma(1, {:g})"}
_MODELS = {
    "paper": "centres that on their own mean, as published",
    "session": "takes only results of the same session, and centres them on the mean so far",
    "adjusted": "is whatwins's own: it takes only results of the same session, and controls for {}",
    "strict": "adds to the adjusted one controls for quick changes of form and for the place in the session",
}


def sentences(result: Result) -> Iterator[str]:
    fits = result.tables.get("comparison")
    if fits is not None and "method" in fits:
        fits = fits[fits["model"] != LUCK]
        if len(fits):
            yield from _models(result, fits)
            yield from _sampling(result, fits)
    if "band" in result.tables:
        yield (
            "Ratings that lag behind strength can fake an effect, so we replayed the same schedule "
            f"{result.tables['band']['simulations'].iloc[0]:,} times with no effect of winning. The estimate "
            "is the real slope less the mean of the replays, and its 95% interval comes from their spread."
        )
    if "lags" in result.tables:
        yield (
            "The luck model takes the rating gap that the site's pairing happened to give as an instrument "
            "for the result, and so estimates what that result causes in later games."
        )
    yield _verdict(result)
    yield from _further(result)


def _models(result: Result, fits: pd.DataFrame) -> Iterator[str]:
    settings, game = result.settings, noun(result)
    is_chess = settings["variant"] != CONTEST
    who = "player" if is_chess else "contestant"
    lengths = [str(length) for length in fits["history"].unique()]
    recent = (
        "last result" if lengths == ["1"] else f"mean result over the last {' or '.join(lengths)} {game}s"
    )
    players = counted(int(fits["players"].max()), who)
    shared = "colour and the rating gap" if is_chess else "the rating gap and the opponent's recent results"
    yield (
        f"We fitted a hierarchical Bayesian logistic model ({GEE}) to "
        f"{players if fits['players'].nunique() == 1 else f'at most {players}'}. The log odds of a win had "
        f"shared terms for {shared}, and for each {who} an intercept and a slope on their {recent}."
    )
    controls = ["warming up", "form in the session", "form against the same opponent"]
    controls += ["moving ratings", "berserk"] if is_chess else []
    if "strict" in set(fits["model"]) and "adjusted" not in set(fits["model"]):
        yield f"The adjusted model {_MODELS['adjusted'].format(listed(controls))}."
    for name, own in fits.groupby("model", sort=False):
        results = f" ({counted(int(own['games'].iloc[0]), 'result')})" if own["games"].nunique() == 1 else ""
        yield f"The {name} model{results} {_MODELS[str(name)].format(listed(controls))}."
    if set(fits["model"]) != {"paper"}:
        yield _sessions(result, is_chess)
    if covariates := _covariates(result):
        yield f"Every model also had a term for {listed(covariates)}."
    if settings.get("include_drawn"):
        yield f"A drawn {game} was fitted as half a win and half a loss."
    else:
        yield f"Drawn {game}s were not fitted, but counted one half as an earlier result."
    if groups := [*settings.get("cohort", ()), *settings.get("compare", ())]:
        yield f"Groups were fitted apart: {listed(groups)}."
    prior = _PRIORS[settings["prior"]].format(settings.get("prior_scale", 1))
    yield f"The scales had {prior} priors, and the correlation of intercepts and slopes an LKJ(2) prior."


def _covariates(result: Result) -> list[str]:
    fitted = result.tables.get("covariates")
    return result.settings.get("covariate") or ([] if fitted is None else of_contests(fitted["term"]))


def _sessions(result: Result, is_chess: bool) -> str:
    if (gap := result.settings.get("session_gap")) is not None:
        length = f"{gap} minutes" if str(gap).replace(".", "").isdecimal() else gap
        return f"A {noun(result)} continued a session if it began within {length} of the last one's start."
    if is_chess:
        return (
            "A session ended at a break of five minutes; where the clocks did not give a game's end, "
            "the longest gap followed from its time control."
        )
    return "All of a contestant's contests formed one session."


def _sampling(result: Result, fits: pd.DataFrame) -> Iterator[str]:
    methods = set(fits["method"])
    if EXACT in methods:
        tables = [result.tables[name] for name in ("effects", "players") if name in result.tables]
        terms = pd.concat([table.reindex(columns=["r_hat", "ess"]) for table in (*tables, fits)])
        checked = ""
        if terms["r_hat"].notna().any():
            checked = (
                f"; R-hat was at most {terms['r_hat'].max():.3f} and the bulk effective sample size at least "
                f"{terms['ess'].min():,.0f} ({VEHTARI})"
            )
        yield (
            f"We drew {result.settings['posterior_draws']:,} samples from each posterior by Markov chain "
            f"Monte Carlo, in four chains{checked}."
        )
    if APPROXIMATE in methods:
        yield (
            f"{'In some fits the' if EXACT in methods else 'The'} posterior was approximated, not "
            "sampled: each player's log-likelihood was expanded to second order, and the scales were "
            "integrated by importance sampling."
        )
    if "band" not in result.tables:
        yield "These models' estimates are posterior means, with central 95% intervals."


def _verdict(result: Result) -> str:
    verdict = result.tables["verdict"].iloc[0]
    if verdict["claim"] == Claim.WITHHELD or pd.isna(verdict["points"]):
        was_asked = verdict["reason_code"] != Reason.MODELS_NOT_ASKED
        return f"No verdict was given. {verdict['reason']}" if was_asked else ""
    if verdict["model"] == LUCK:
        return "The verdict quotes the luck model."
    return (
        "An effect was claimed only if the adjusted and the strict model both showed it, with a 95% interval "
        f"that excluded zero. The verdict quotes the {verdict['model']} model."
    )


def _further(result: Result) -> Iterator[str]:
    settings, tables = result.settings, result.tables
    asked = {
        "winner_loser": "separate winner and loser effects",
        "on_time": "wins and losses on time",
        "player_slopes": "each player's own slopes for colour and rating",
    }
    if questions := [words for name, words in asked.items() if settings.get(name)]:
        yield f"Further fits had terms for {listed(questions)}."
    if len(tables.get("discoveries", ())):
        yield f"Players with an effect were picked at a false discovery rate of 5% ({BENJAMINI})."
    if "predictive" in tables:
        yield "A posterior predictive check simulated the latest results from a fit to earlier ones."
    if "permutation" in tables:
        yield f"A permutation check refitted {settings['permutations']:,} shuffles of the results."
