"""A fit's draws as tidy tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from whatwins.stats.diagnostics import summarise
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.studies.momentum.fitting import Fit
from whatwins.studies.momentum.verdict import DETECTABLE

ESTIMATED = "estimated"
NOT_ESTIMABLE = "not estimable"

_PLAYERS_AT_ONCE = 250


def terms_table(draws: Mapping[str, np.ndarray | None]) -> pd.DataFrame:
    """A row for each term. Those without draws are marked as not estimable."""
    known = {term: values for term, values in draws.items() if values is not None}
    table = summarise(np.stack(list(known.values()), axis=-1)) if known else pd.DataFrame({"estimate": []})
    table = table.set_axis(list(known)).reindex(list(draws)).rename_axis("term").reset_index()
    table["elo"] = (table["estimate"] / LOG_ODDS_PER_ELO).mask(table["term"].str.startswith("rho"))
    table["status"] = np.where(table["estimate"].isna(), NOT_ESTIMABLE, ESTIMATED)
    return table


def players_table(fit: Fit) -> pd.DataFrame:
    """`alpha`, `beta` and `win_probability_change` of each player."""
    tables = []
    for first in range(0, len(fit.names), _PLAYERS_AT_ONCE):
        some = slice(first, first + _PLAYERS_AT_ONCE)
        draws = {term: fit.of_players(term)[..., some] for term in ("alpha", "beta")}
        draws["win_probability_change"] = fit.win_probability_change(some)
        tables.append(player_rows(fit, draws, some))
    table = pd.concat(tables, ignore_index=True)
    table["elo"] = table["elo"].mask(table["term"] == "win_probability_change")
    return table


def player_rows(fit: Fit, draws: Mapping[str, np.ndarray], players: slice = slice(None)) -> pd.DataFrame:
    """A row for each of `players` and each term, whose draws are (chain, draw, player)."""
    names = fit.names[players]
    table = summarise(np.stack(list(draws.values()), axis=-1))
    table.insert(0, "player", np.repeat(np.array(names, dtype=object), len(draws)))
    table.insert(1, "term", list(draws) * len(names))
    table.insert(2, "games", np.repeat(fit.games[players], len(draws)))
    return table.assign(elo=table["estimate"] / LOG_ODDS_PER_ELO)


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Adds, for effects in log odds, Elo and percentage points of an otherwise even game.

    `detectable_points` and `detectable_elo` are the smallest effect that such data show four times in five.
    """

    def points(log_odds: pd.Series) -> pd.Series:
        return 100 * np.tanh(log_odds / 4)

    detectable = DETECTABLE * table["std_error"]
    return table.assign(
        elo=table["estimate"] / LOG_ODDS_PER_ELO,
        points=points(table["estimate"]),
        points_lower=points(table["lower"]),
        points_upper=points(table["upper"]),
        detectable_points=points(detectable),
        detectable_elo=detectable / LOG_ODDS_PER_ELO,
    )


def headline_table(fit: Fit) -> pd.DataFrame:
    """One row: what one earlier win in place of a loss does for the typical, or the only, player."""
    row = with_sizes(terms_table({"one_result": fit.typical("beta") / fit.model.length}))
    row.insert(0, "players", len(fit.names))
    row.insert(1, "games", int(fit.games.sum()))
    return row.drop(columns=["term", "status"])
