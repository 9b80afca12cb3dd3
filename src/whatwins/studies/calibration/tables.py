"""The tables of the calibration study, each made from counts of games."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.games.schema import TERMINATIONS
from whatwins.stats.elo import ELO_PER_LOG_ODDS
from whatwins.studies.calibration.experience import CLASSES
from whatwins.studies.shared.regression.effects import Z_95, in_elo
from whatwins.studies.shared.regression.fitting import RegressionFit, fit_counts, fitted_places
from whatwins.studies.shared.regression.rows import DRAW, LOSS, WIN
from whatwins.studies.shared.regression.settings import RegressionSettings

GAP_BIN = 25
LEVEL_STEP = 100
SLOPE_BAND = 200
FEWEST_FOR_A_SLOPE = 100
ENDINGS = ("unknown", *TERMINATIONS)


def endings_table(counts: pd.DataFrame) -> pd.DataFrame:
    """From counts by `ending`, `on_board` and `points`."""
    games = counts["games"]
    results = {"white_wins": WIN, "draws": DRAW, "black_wins": LOSS}
    table = pd.DataFrame(
        {
            "games": games,
            "share": games / games.sum(),
            **{name: games * (counts["points"] == points) for name, points in results.items()},
            "ended_on_board": games * counts["on_board"],
        }
    )
    table = table.groupby(np.take(ENDINGS, counts["ending"])).sum().rename_axis("termination")
    return table.sort_values("games", ascending=False, kind="stable").reset_index()


def bins_table(counts: pd.DataFrame, regression: RegressionFit, settings: RegressionSettings) -> pd.DataFrame:
    """From counts by `gap` and `points`. A bin is named by its middle."""
    counts = counts.iloc[fitted_places(counts["points"].to_numpy(), settings)].astype(np.int64)
    games = counts["games"]
    sums = pd.DataFrame(
        {"games": games, "score": games * counts["points"] / 2, "gaps": games * counts["gap"]}
    )
    sums = sums.groupby((counts["gap"] + GAP_BIN // 2) // GAP_BIN * GAP_BIN).sum().reset_index()
    mean_gap = sums["gaps"] / sums["games"]
    slope, white = regression.fit.estimate
    return sums[["gap", "games"]].assign(
        mean_gap=mean_gap,
        white_score=sums["score"] / sums["games"],
        **_log_odds(sums["score"], sums["games"]),
        nominal=mean_gap / ELO_PER_LOG_ODDS,
        fitted=white + slope * mean_gap,
    )


def draws_table(counts: pd.DataFrame, *, by_termination: bool = False) -> pd.DataFrame:
    """From counts by `level`, `ending` and `points`. `rating` is the lower end of a band of mean ratings."""
    table = pd.DataFrame(
        {
            "termination": np.take(ENDINGS, counts["ending"]),
            "rating": counts["level"].astype(np.int64) * LEVEL_STEP,
            "games": counts["games"],
            "draws": counts["games"] * (counts["points"] == DRAW),
        }
    )
    groups = ["termination", "rating"] if by_termination else ["rating"]
    table = table.groupby(groups)[["games", "draws"]].sum().reset_index()
    return table.assign(share=table["draws"] / table["games"], **_log_odds(table["draws"], table["games"]))


def slopes_table(
    counts: dict[str, pd.DataFrame], overall: RegressionFit, settings: RegressionSettings
) -> pd.DataFrame:
    """The `overall` model within each group. Each of `counts` is by its own column, `gap` and `points`."""
    rows = []
    for by, named_groups in (
        ("prior games", _by_prior_games(counts["prior"])),
        ("rating band", _by_band(counts["level"])),
        ("period", _by_period(counts["month"])),
    ):
        for group, part in named_groups:
            regression = fit_counts(overall.model, part, settings)
            if regression.games >= FEWEST_FOR_A_SLOPE:
                fit = regression.fit
                rows.append((by, group, regression.games, *fit.estimate, *fit.std_error))
    fits = pd.DataFrame(
        rows, columns=["by", "group", "games", "slope", "white", "slope_error", "white_error"]
    )
    margin = Z_95 * overall.widening[0] * fits["slope_error"]
    return fits[["by", "group", "games"]].assign(
        **in_elo(fits["slope"], fits["slope_error"], "slope"),
        **in_elo(fits["white"], fits["white_error"], "white_elo"),
        wider_slope_lower=ELO_PER_LOG_ODDS * (fits["slope"] - margin),
        wider_slope_upper=ELO_PER_LOG_ODDS * (fits["slope"] + margin),
    )


def _by_prior_games(counts: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for place, (fewest, too_many) in enumerate(zip(CLASSES, (*CLASSES[1:], None), strict=True)):
        name = f"{fewest}-{too_many - 1}" if too_many else f"{fewest}+"
        yield name, counts[counts.iloc[:, 0] == place]


def _by_band(counts: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for low, part in counts.groupby(counts["level"].astype(int) * LEVEL_STEP // SLOPE_BAND * SLOPE_BAND):
        yield f"{low}-{low + SLOPE_BAND - 1}", part


def _by_period(counts: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Months, quarters or years, whichever is the finest that gives at most some twenty groups."""
    counts = counts[counts["month"] >= 0]
    span = counts["month"].max() - counts["month"].min()
    months = 1 if span < 18 else 3 if span < 60 else 12
    for first, part in counts.groupby(counts["month"] // months * months):
        year, month = divmod(first, 12)
        yield {1: f"{year}-{month + 1:02}", 3: f"{year} Q{month // 3 + 1}", 12: f"{year}"}[months], part


def _log_odds(successes: pd.Series, trials: pd.Series) -> dict[str, pd.Series]:
    """With a 95% interval; all NaN where every trial went one way."""
    successes = successes.where((successes > 0) & (successes < trials))
    log_odds = np.log(successes / (trials - successes))
    margin = Z_95 * np.sqrt(1 / successes + 1 / (trials - successes))
    return {"log_odds": log_odds, "lower": log_odds - margin, "upper": log_odds + margin}
