"""The fits of the calibration study, and its tables, each made from counts of games."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from whatwins.games.schema import TERMINATIONS
from whatwins.games.selection import Player, Selection
from whatwins.result import Result
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Estimate
from whatwins.studies.calibration import contests, experience
from whatwins.studies.calibration.findings import OPPONENT_BERSERK, Caveats, describe
from whatwins.studies.calibration.settings import CalibrationSettings
from whatwins.studies.shared.regression import fitting, wording
from whatwins.studies.shared.regression.rows import (
    DRAW,
    LOSS,
    WIN,
    GameRows,
    Grouping,
    Reading,
    Rows,
    selections_for,
    split,
    subset,
    totals,
)

GAP_BIN = 25
LEVEL_STEP = 100
SLOPE_BAND = 200
ENDINGS = ("unknown", *TERMINATIONS)

_ENDING_CASES = " ".join(f"WHEN '{name}' THEN {ENDINGS.index(name)}" for name in TERMINATIONS)
_COLUMNS = (
    f"((white_rating::INTEGER + black_rating) // {2 * LEVEL_STEP})::SMALLINT AS level",
    f"(CASE termination {_ENDING_CASES} ELSE 0 END)::TINYINT AS ending",
    "ended_on_board IS TRUE AS on_board",
    "coalesce(12 * year(started_at) + month(started_at) - 1, -1)::INTEGER AS month",
    "(tournament AND white_berserk IS NULL) IS TRUE AS berserk_unknown",
)
_BY_BERSERK = Grouping(("berserk", "any_berserk", "berserk_unknown"))
_BY_DRAWS = Grouping(("level", "ending", "points"))
_TABLES = ("effects", "endings", "bins", "draws", "draws_by_termination", "slopes")


def reading(selection: Selection) -> Reading:
    return Reading(_COLUMNS + experience.COLUMNS, experience.experience_of(selection))


def study(
    selection: Selection,
    settings: CalibrationSettings,
    shared: GameRows | None = None,
    own_berserk_valued: bool = False,
) -> Result:
    """`shared` rows, if given, have this study's `reading` of the selection. `own_berserk_valued` says that
    the player study has valued the main player's berserk, which leaves their opponents' to this one."""
    if selection.is_contests:
        return contests.study(selection, settings)
    used = selections_for(_TABLES, selection, settings.preset)
    rows = {id(one): GameRows(one, settings, [Reading(_COLUMNS)]) for one in used.values()}
    rows[id(used["slopes"])] = shared or GameRows(used["slopes"], settings, [reading(used["slopes"])])
    games = {table: rows[id(one)] for table, one in used.items()}

    berserks = games["effects"].count({"berserks": _BY_BERSERK})["berserks"]
    models, for_slopes = {"effects": fitting.Formula()}, "effects"
    player = games["effects"].dominant_player
    if berserks["berserk"].any() and not player:
        models["berserk"] = fitting.Formula({"berserk": "berserk"})
    calm_games = berserks["games"][~berserks["any_berserk"]].sum()
    if berserks["any_berserk"].any() and calm_games >= fitting.FEWEST_IN_A_GROUP:
        for_slopes = "without_berserk"
        models[for_slopes] = fitting.Formula(where={"any_berserk": False})
    fits = fitting.regress(games["effects"], models)
    funnel = wording.fitted_funnel(games["effects"], fits["effects"])
    if berserks["berserk"].any() and player:
        fits |= _berserk_in_a_history(games["effects"], player, own_berserk_valued)
    counts = _counts(games, models[for_slopes])

    effects = {name: fit.effects() for name, fit in fits.items()}
    made = {name: pd.DataFrame(rows) for name, rows in effects.items()} | {
        "endings": _endings_table(counts["endings"]),
        "bins": _bins_table(counts["bins"], fits[for_slopes]),
        "draws": _draws_table(counts["draws"]),
        "draws_by_termination": _draws_by_termination_table(counts["draws_by_termination"]),
        "slopes": _slopes_table(counts, fits[for_slopes]),
    }
    if settings.preset:
        made["funnels"] = wording.funnels_table(used)
    caveats = Caveats(
        draws_dropped=settings.drawn_games == "drop",
        ratings_estimated="chesscom" in used["effects"].sites,
        berserk_unknown=berserks["games"][berserks["berserk_unknown"]].sum() / berserks["games"].sum(),
        has_berserk=bool(berserks["any_berserk"].any()),
        player=player.name if player else None,
        colour=selection.filters.colour,
    )
    found = describe(effects, made, used["effects"].variant, caveats)
    own = {"preset": settings.preset, "drawn_games": settings.drawn_games, **settings.for_charts}
    return wording.result_of("calibration", "Ratings, colour and draws", games["effects"], own, funnel, found)


def _berserk_in_a_history(
    games: GameRows, player: Player, of_opponents: bool
) -> dict[str, fitting.RegressionFit]:
    """The fit `berserk`, if it has a game to value, with a term for how far the player outdoes their rating.

    Without that term, a player who outdoes it against equals steepens the slope. The curve then expects too
    much against the far weaker, which is where they go berserk, and berserk gets the blame.
    """
    as_white, as_black = (f"({side}_id = {player.id}::UBIGINT) IS TRUE" for side in ("white", "black"))
    columns = (
        f"(({as_white})::TINYINT - ({as_black})::TINYINT)::TINYINT AS side",
        f"(({as_white}) AND white_berserk OR ({as_black}) AND black_berserk) IS TRUE AS own_berserk",
    )
    # Where they always have one colour, the term `white` is their level already.
    level = {} if games.selection.filters.colour else {"player": "side"}
    model = fitting.Formula({**level, "berserk": "berserk"})
    if of_opponents:
        model = fitting.Formula({**level, OPPONENT_BERSERK: "berserk"}, where={"own_berserk": False})
    rows = GameRows(games.selection, games.settings, [Reading(columns)])
    if not rows.count({"berserks": model.grouping()})["berserks"]["berserk"].any():
        return {}
    return fitting.regress(rows, {"berserk": model})


def _counts(games: dict[str, GameRows], model: fitting.Formula) -> dict[str, Rows]:
    """Tables that have the same games share a pass. Bins and slopes are of the games that `model` fits."""
    # In one player's history only that player's earlier games are known.
    prior = "older" if games["slopes"].dominant_player else "newer"
    wanted = {
        "endings": (games["endings"], Grouping(("ending", "on_board", "points"))),
        "bins": (games["bins"], model.grouping()),
        "draws": (games["draws"], _BY_DRAWS),
        "draws_by_termination": (games["draws_by_termination"], _BY_DRAWS),
        "prior": (games["slopes"], model.grouping(prior)),
        "level": (games["slopes"], model.grouping("level")),
        "month": (games["slopes"], Grouping(("month", "fitted", "gap", "points"), model.where)),
    }
    counts: dict[str, Rows] = {}
    for rows in {id(one): one for one in games.values()}.values():
        counts |= rows.count({name: by for name, (source, by) in wanted.items() if source is rows})
    return counts


def _endings_table(counts: Rows) -> pd.DataFrame:
    """From counts by `ending`, `on_board` and `points`."""
    games = counts["games"]
    results = {"white_wins": WIN, "draws": DRAW, "black_wins": LOSS}
    endings, sums = totals(
        np.take(ENDINGS, counts["ending"]),
        games=games,
        share=games / games.sum(),
        **{name: games * (counts["points"] == points) for name, points in results.items()},
        ended_on_board=games * counts["on_board"],
    )
    return pd.DataFrame(subset({"termination": endings, **sums}, np.argsort(-sums["games"], kind="stable")))


def _bins_table(counts: Rows, regression: fitting.RegressionFit) -> pd.DataFrame:
    """From counts by `gap` and `points`. A bin is named by its middle."""
    games, gap = counts["games"], counts["gap"].astype(np.int64)
    middles, sums = totals(
        (gap + GAP_BIN // 2) // GAP_BIN * GAP_BIN,
        games=games,
        score=games * counts["points"] / 2,
        gaps=games * gap,
    )
    mean_gap = sums["gaps"] / sums["games"]
    slope, white = regression.fit.estimate
    return pd.DataFrame(
        {
            "gap": middles,
            "games": sums["games"],
            "mean_gap": mean_gap,
            "white_score": sums["score"] / sums["games"],
            **_log_odds(sums["score"], sums["games"]),
            "nominal": mean_gap / ELO_PER_LOG_ODDS,
            "fitted": white + slope * mean_gap,
            **Estimate.wilson(sums["score"], sums["games"]).bounds("white_score_"),
        }
    )


def _draws_table(counts: Rows) -> pd.DataFrame:
    """From counts by `level` and `points`. `rating` is the lower end of a band of mean ratings."""
    games, bands = counts["games"], counts["level"].astype(np.int64) * LEVEL_STEP
    ratings, sums = totals(bands, games=games, draws=games * (counts["points"] == DRAW))
    share, log_odds = Estimate.wilson(sums["draws"], sums["games"]), _log_odds(sums["draws"], sums["games"])
    return pd.DataFrame(
        {"rating": ratings, **sums, "share": share.value, **log_odds, **share.bounds("share_")}
    )


def _draws_by_termination_table(counts: Rows) -> pd.DataFrame:
    """From counts by `level`, `ending` and `points`."""
    parts = {ENDINGS[ending]: part for ending, part in split(counts, counts["ending"])}
    table = pd.concat({name: _draws_table(parts[name]) for name in sorted(parts)}, names=["termination"])
    return table.reset_index("termination").reset_index(drop=True)


def _slopes_table(counts: dict[str, Rows], overall: fitting.RegressionFit) -> pd.DataFrame:
    """The `overall` model within each group."""
    fits = fitting.fit_groups(overall, _slope_groups(counts["prior"], counts["level"], counts["month"]))
    slope, white = np.reshape([one.fit.estimate for one in fits.values()], (-1, 2)).T
    slope_error, white_error = np.reshape([one.fit.std_error for one in fits.values()], (-1, 2)).T
    return pd.DataFrame(
        {
            "by": np.array([by for by, _ in fits], str),
            "group": np.array([group for _, group in fits], str),
            "games": np.array([one.games for one in fits.values()], int),
            **fitting.in_elo(slope, slope_error).named("slope"),
            **fitting.in_elo(white, white_error).named("white_elo"),
            **fitting.in_elo(slope, overall.widening[0] * slope_error).bounds("wider_slope_"),
        }
    )


def _slope_groups(by_prior: Rows, by_level: Rows, by_month: Rows) -> Iterator[tuple[tuple[str, str], Rows]]:
    """Each group's kind and name, with its counts."""
    classes = next(iter(by_prior.values()))
    for place, (fewest, too_many) in enumerate(pairwise((*experience.CLASSES, None))):
        name = f"{fewest}-{too_many - 1}" if too_many else f"{fewest}+"
        yield ("prior games", name), subset(by_prior, classes == place)

    for low, part in split(by_level, by_level["level"].astype(int) * LEVEL_STEP // SLOPE_BAND * SLOPE_BAND):
        yield ("rating band", f"{low}-{low + SLOPE_BAND - 1}"), part

    # Months, quarters or years, whichever is the finest that gives at most some twenty groups.
    dated = subset(by_month, by_month["month"] >= 0)
    span = np.ptp(dated["month"]) if len(dated["month"]) else 0
    months = 1 if span < 18 else 3 if span < 60 else 12
    for first, part in split(dated, dated["month"] // months * months):
        year, month = divmod(first, 12)
        name = {1: f"{year}-{month + 1:02}", 3: f"{year} Q{month // 3 + 1}", 12: f"{year}"}[months]
        yield ("period", name), subset(part, part["fitted"])


def _log_odds(successes: np.ndarray, trials: np.ndarray) -> Rows:
    """With a 95% interval; all NaN where every trial went one way."""
    successes = np.where((successes > 0) & (successes < trials), successes, np.nan)
    failures = trials - successes
    log_odds = Estimate.normal(np.log(successes / failures), np.sqrt(1 / successes + 1 / failures))
    return log_odds.named("log_odds", prefix="")
