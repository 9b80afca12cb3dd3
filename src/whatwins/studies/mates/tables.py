"""Counts of quick wins as tables."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from whatwins.rules.notation import describe_line, describe_tree
from whatwins.rules.uci import line_codes
from whatwins.stats.estimate import Z_95
from whatwins.stats.logistic import fit_logistic

RATING_BAND = 200
_MOST_STEPPED_LINES, _MOST_STEPPED_PLIES = 40, 200


def lines_table(lines: pd.DataFrame, variant: str, all_games: int, player: str | None) -> pd.DataFrame:
    """`player` is in most of the games, if anyone is."""
    starts = [fen if isinstance(fen, str) else None for fen in lines["start_fen"]]
    described = [
        describe_line(moves, variant, fen) for moves, fen in zip(lines["moves"], starts, strict=True)
    ]
    return pd.DataFrame(
        {
            "line": [line.uci for line in described],
            "san": [line.numbered_san for line in described],
            "plies": lines["plies"],
            "winner": np.where(lines["score"] == 1, "white", "black"),
            "games": lines["games"],
            **shares(lines["games"], all_games),
            "winner_rating": lines["winner_rating"],
            "loser_rating": lines["loser_rating"],
            "start_fen": starts,
            "fen": [line.fen for line in described],
            "won_by": [_winners(line, player) for line in lines.to_dict("records")],
            "fens": [
                _every_position(moves, variant, fen) if row < _MOST_STEPPED_LINES else None
                for row, (moves, fen) in enumerate(zip(lines["moves"], starts, strict=True))
            ],
        }
    )


def _winners(line: dict[Any, Any], player: str | None) -> str:
    colour, own = "White" if line["score"] == 1 else "Black", line["player_wins"]
    if player is None:
        return colour
    if 0 < own < line["games"]:
        return f"{colour} ({player} in {own:,}, others in {line['games'] - own:,})"
    return f"{colour} ({player})" if own else f"{colour} (not {player})"


@lru_cache(_MOST_STEPPED_LINES)  # the commonest lines are often the shortest too
def _every_position(moves: bytes, variant: str, start: str | None) -> str | None:
    """The FEN after each half-move, joined by |."""
    codes = line_codes(moves)
    if len(codes) > _MOST_STEPPED_PLIES:
        return None
    nodes = describe_tree([], [0, *range(len(codes))], [0, *codes.tolist()], variant, start)
    return "|".join(fen for _, fen in nodes[1:])


def by_rating_table(levels: pd.DataFrame) -> pd.DataFrame:
    """`rating` is the lower end of a band of mean ratings."""
    bands = (levels["level"] // RATING_BAND * RATING_BAND).rename("rating")
    table = levels.groupby(bands)[["games", "wins"]].sum().reset_index()
    return table.assign(**shares(table["wins"], table["games"]))


def trend_table(levels: pd.DataFrame) -> pd.DataFrame:
    """One row: the logistic slope of a quick win on the mean rating, and its odds ratio for one band."""
    design = np.column_stack([np.ones(len(levels)), levels["level"] - levels["level"].median()])
    fit = fit_logistic(design, levels["wins"].to_numpy(), levels["games"].to_numpy())
    slope, error = fit.estimate[1], fit.std_error[1]
    ratios = np.exp(np.clip(RATING_BAND * (slope + Z_95 * error * np.array([0, -1, 1])), -700, 700))
    names = ("odds_ratio", "odds_ratio_lower", "odds_ratio_upper")
    row = {
        "term": "mean_rating",
        "estimate": slope,
        "std_error": error,
        **dict(zip(names, ratios, strict=True)),
    }
    return pd.DataFrame([row | {"status": fit.status[1]}])


def shares(part: pd.Series | int, whole: pd.Series | int) -> dict[str, pd.Series]:
    """With Wilson's 95% interval, which holds for rare events."""
    middle = (part + Z_95**2 / 2) / (whole + Z_95**2)
    reach = Z_95 * np.sqrt(part * (1 - part / whole) + Z_95**2 / 4) / (whole + Z_95**2)
    return {
        "share": part / whole,
        "lower": np.maximum(middle - reach, 0),
        "upper": np.minimum(middle + reach, 1),
    }
