from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import columns, intervals, leave_out
from whatwins.render.marks import GREY, PALETTE, noted
from whatwins.render.view import Chart, Column, Spec, TableView
from whatwins.render.views.regression import (
    CLUSTERED,
    EFFECTS_NOTE,
    ELO,
    FUNNELS,
    GAMES,
    INTERVAL,
    RATING_NOISE,
)
from whatwins.result import Result

_MOVE, _FIRST, _REPLY = Column("san", "Move"), Column("first_san", "First"), Column("san", "Reply")
_WHOLE_ELO = (Column("elo", "Elo", "+z.0f"), Column("elo_lower", "95% interval", "+z.0f", upper="elo_upper"))
_MINIMAX = Column("minimax_elo", "Minimax", "+z.0f")
_VALUES = (GAMES, ELO, INTERVAL, CLUSTERED, Column("group"))
_GROUPS_NOTE = "Moves that share a letter do not differ by Tukey's test at 5%."
_ORDER_NOTE = "Transpositions are not merged: each order of moves is a line of its own."

TABLES = {
    "effects": TableView(
        "The moves' values for White", (_MOVE, *_VALUES), f"{EFFECTS_NOTE} {_GROUPS_NOTE}", terminal_rows=42
    ),
    "replies": TableView("The replies' values for White", (_FIRST, _REPLY, *_VALUES), _GROUPS_NOTE),
    "best_replies": TableView(
        "Each move against its best common reply",
        (
            _FIRST,
            _REPLY,
            GAMES,
            Column("white_score", "White's score", ".1%"),
            *_WHOLE_ELO,
            Column("clustered_elo_lower", "Clustered 95%", "+z.0f", "clustered_elo_upper"),
        ),
        "Values are for White. The first row holds up best for the side that moves first.",
        terminal_rows=8,
    ),
    "comparisons": TableView(
        "Tukey's comparisons",
        (
            Column("first_san", "After"),
            _MOVE,
            Column("versus_san", "Less"),
            Column("elo", "Elo", "+z.1f"),
            Column("p_value", "p", ".4f"),
            Column("clustered_p_value", "Clustered p", ".4f"),
        ),
        "Each p-value allows for all the pairs of its fit.",
    ),
    "rating_noise": RATING_NOISE,
    "best_line": TableView(
        "The minimax line (transpositions are not merged)",
        (
            Column("ply"),
            _MOVE,
            GAMES,
            *_WHOLE_ELO,
            Column("held_out_games", "Held out"),
            Column("gain", "", "+z.0f"),
            Column("gain_lower", "95% interval", "+z.0f", upper="gain_upper"),
        ),
        "Two games in three choose the line. Gain is the line's value for White less the starting "
        "position's, in the third that is held out.",
        terminal_rows=40,
    ),
    "tree": TableView(
        "The opening tree",
        (Column("line"), _MOVE, GAMES, *_WHOLE_ELO, _MINIMAX, Column("best")),
        f"Elo is the value for White under usual play, and minimax under best play. {_ORDER_NOTE}",
    ),
    "first_moves": TableView(
        "Moves by the mover's rating",
        (Column("rating", "Rating from", "d"), _MOVE, GAMES, Column("share", "", ".1%")),
    ),
    "funnels": FUNNELS,
}

_VALUE = Column("elo", "Value for White", "+z.0f", unit="Elo", interval=("elo_lower", "elo_upper"))
_BAND = Column("rating", "The mover's rating, from", "d")
_FEWEST_IN_A_BAND = 20
_FEWEST_IN_A_POINT = 10
_MOST_REPLY_CHARTS = 6


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if _worth_drawing(tables["effects"]).any():
        yield Chart("move-values", "What each move is worth", _values(tables["effects"]))
    moves = tables["first_moves"]
    sparse = moves.groupby("rating")["games"].transform("sum") < _FEWEST_IN_A_BAND
    moves, left_out = leave_out(moves, sparse, _BAND, f"under {_FEWEST_IN_A_BAND} games")
    if len(moves):
        yield Chart("moves-by-rating", "Which moves are played, by rating", _popularity(moves), left_out)
    by_first = tables["replies"].groupby(["first", "first_san"], sort=False)
    for (uci, san), replies in list(by_first)[:_MOST_REPLY_CHARTS]:
        if _worth_drawing(replies).sum() > 1:
            yield Chart(f"replies-to-{uci}", f"The replies to {san}", _values(replies))
    if (line := tables["best_line"])["held_out_elo"].count() > 1:
        value = replace(_VALUE, name="held_out_elo", interval=("held_out_elo_lower", "held_out_elo_upper"))
        line = line.assign(half_move=line["ply"].astype(str) + ": " + line["san"])
        yield Chart(
            "best-line",
            "The minimax line, in the games that did not choose it",
            intervals(
                line, Column("half_move", "Half-move"), value, tips=[Column("held_out_games", "Games")]
            ),
            "The value after each half-move, with usual play from there on, and its 95% interval.",
        )


def _worth_drawing(effects: pd.DataFrame) -> pd.Series:
    return (effects["term"] != "rating") & effects["elo"].notna() & (effects["games"] >= _FEWEST_IN_A_POINT)


def _values(effects: pd.DataFrame) -> Spec:
    moves = effects[effects["term"] != "rating"].sort_values("elo", ascending=False)
    moves, left_out = leave_out(moves, ~_worth_drawing(moves), _MOVE, "too few games")
    tips = [Column("white_score", "White's score", ".1%"), GAMES]
    return noted(intervals(moves, _MOVE, _VALUE, tips=tips), left_out)


def _popularity(moves: pd.DataFrame) -> Spec:
    named = [san for san in moves["san"].unique() if san != "other"][: len(PALETTE) - 1]
    moves = moves.assign(move=moves["san"].where(moves["san"].isin(named), "other"))
    return columns(
        moves.groupby(["rating", "move"])[["games", "share"]].sum().reset_index(),
        _BAND,
        Column("share", "Share of games", ".1%"),
        colour=Column("move"),
        colours={**dict(zip(named, PALETTE, strict=False)), "other": GREY},
        tips=[GAMES],
    )
