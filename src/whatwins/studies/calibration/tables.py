"""The tables of the calibration study, each made from counts of games."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.games.schema import TERMINATIONS
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.stats.estimate import Z_95
from whatwins.studies.calibration.experience import CLASSES
from whatwins.studies.shared.regression.counting import Rows, split, stacked, subset, totals
from whatwins.studies.shared.regression.effects import in_elo
from whatwins.studies.shared.regression.fitting import RegressionFit, fit_counts, fitted_games, fitted_places
from whatwins.studies.shared.regression.rows import DRAW, LOSS, WIN
from whatwins.studies.shared.regression.settings import RegressionSettings

GAP_BIN = 25
LEVEL_STEP = 100
SLOPE_BAND = 200
FEWEST_FOR_A_SLOPE = 100
ENDINGS = ("unknown", *TERMINATIONS)


def endings_table(counts: Rows) -> pd.DataFrame:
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


def bins_table(counts: Rows, regression: RegressionFit, settings: RegressionSettings) -> pd.DataFrame:
    """From counts by `gap` and `points`. A bin is named by its middle."""
    counts = subset(counts, fitted_places(counts["points"], settings))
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
        }
    )


def draws_table(counts: Rows) -> pd.DataFrame:
    """From counts by `level` and `points`. `rating` is the lower end of a band of mean ratings."""
    return pd.DataFrame(_draws(counts))


def draws_by_termination_table(counts: Rows) -> pd.DataFrame:
    """From counts by `level`, `ending` and `points`."""
    draws = {ENDINGS[ending]: _draws(part) for ending, part in split(counts, counts["ending"])}
    return pd.DataFrame(
        stacked(
            [
                {"termination": np.full(len(draws[name]["games"]), name), **draws[name]}
                for name in sorted(draws)
            ]
        )
    )


def _draws(counts: Rows) -> Rows:
    games, bands = counts["games"], counts["level"].astype(np.int64) * LEVEL_STEP
    ratings, sums = totals(bands, games=games, draws=games * (counts["points"] == DRAW))
    share = sums["draws"] / sums["games"]
    return {"rating": ratings, **sums, "share": share, **_log_odds(sums["draws"], sums["games"])}


def slopes_table(
    counts: dict[str, Rows], overall: RegressionFit, settings: RegressionSettings
) -> pd.DataFrame:
    """The `overall` model within each group. Each of `counts` is by its own column, `gap` and `points`."""
    groups = [
        (by, group, fit_counts(overall.model, part, settings))
        for by, named_groups in (
            ("prior games", _by_prior_games(counts["prior"])),
            ("rating band", _by_band(counts["level"])),
            ("period", _by_period(counts["month"])),
        )
        for group, part in named_groups
        if fitted_games(part, settings) >= FEWEST_FOR_A_SLOPE
    ]
    slope, white, slope_error, white_error = np.reshape(
        [(*one.fit.estimate, *one.fit.std_error) for *_, one in groups], (-1, 4)
    ).T
    margin = Z_95 * overall.widening[0] * slope_error
    return pd.DataFrame(
        {
            "by": np.array([by for by, _, _ in groups], str),
            "group": np.array([group for _, group, _ in groups], str),
            "games": np.array([one.games for *_, one in groups], int),
            **in_elo(slope, slope_error, "slope"),
            **in_elo(white, white_error, "white_elo"),
            "wider_slope_lower": ELO_PER_LOG_ODDS * (slope - margin),
            "wider_slope_upper": ELO_PER_LOG_ODDS * (slope + margin),
        }
    )


def _by_prior_games(counts: Rows) -> Iterator[tuple[str, Rows]]:
    classes = next(iter(counts.values()))
    for place, (fewest, too_many) in enumerate(zip(CLASSES, (*CLASSES[1:], None), strict=True)):
        name = f"{fewest}-{too_many - 1}" if too_many else f"{fewest}+"
        yield name, subset(counts, classes == place)


def _by_band(counts: Rows) -> Iterator[tuple[str, Rows]]:
    for low, part in split(counts, counts["level"].astype(int) * LEVEL_STEP // SLOPE_BAND * SLOPE_BAND):
        yield f"{low}-{low + SLOPE_BAND - 1}", part


def _by_period(counts: Rows) -> Iterator[tuple[str, Rows]]:
    """Months, quarters or years, whichever is the finest that gives at most some twenty groups."""
    counts = subset(counts, counts["month"] >= 0)
    span = np.ptp(counts["month"]) if len(counts["month"]) else 0
    months = 1 if span < 18 else 3 if span < 60 else 12
    for first, part in split(counts, counts["month"] // months * months):
        year, month = divmod(first, 12)
        yield {1: f"{year}-{month + 1:02}", 3: f"{year} Q{month // 3 + 1}", 12: f"{year}"}[months], part


def _log_odds(successes: np.ndarray, trials: np.ndarray) -> Rows:
    """With a 95% interval; all NaN where every trial went one way."""
    successes = np.where((successes > 0) & (successes < trials), successes, np.nan)
    log_odds = np.log(successes / (trials - successes))
    margin = Z_95 * np.sqrt(1 / successes + 1 / (trials - successes))
    return {"log_odds": log_odds, "lower": log_odds - margin, "upper": log_odds + margin}
