from collections.abc import Iterator

import pandas as pd

from whatwins.render.charting import columns, intervals, leave_out
from whatwins.render.marks import GREY, PALETTE, noted
from whatwins.render.view import Chart, Column, Spec, TableView, estimate
from whatwins.render.views import shared
from whatwins.render.views.shared import ELO, GAMES, SHARE, WHITE_SCORE, elo_table
from whatwins.result import Result

_MOVE, _FIRST, _REPLY = Column("san", "Move"), Column("first_san", "First"), Column("san", "Reply")
_WHOLE_ELO = estimate("elo", "Elo", "+z.0f", "elo_")
_MINIMAX = Column("minimax_elo", "Minimax", "+z.0f")
_VALUES = (GAMES, Column("player_moves", "Own"), ELO, shared.CORRECTED, Column("clustered_group", "Group"))
_NOTE = f"Moves that share a letter do not differ by Tukey's test at 5%. {shared.INTERVALS_NOTE}"
_OWN_NOTE = "In one player's games, Own counts those in which that player made the move."

TABLES = {
    "effects": elo_table(
        "The moves' values for White", (_MOVE, *_VALUES), f"{_NOTE} {shared.CORRECTED_NOTE} {_OWN_NOTE}", 42
    ),
    "replies": elo_table("The replies' values for White", (_FIRST, _REPLY, *_VALUES), f"{_NOTE} {_OWN_NOTE}"),
    "best_replies": TableView(
        "Each move against its best common reply",
        (_FIRST, _REPLY, GAMES, WHITE_SCORE, ELO),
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
    "rating_noise": shared.RATING_NOISE,
    "best_line": TableView(
        "The minimax line",
        (
            Column("ply"),
            _MOVE,
            GAMES,
            _WHOLE_ELO,
            Column("held_out_games", "Held out"),
            estimate("gain", "", "+z.0f", "gain_"),
            Column("best", "Clear"),
        ),
        "Two games in three choose the line. Gain is the line's value for White less the starting "
        "position's, in the third that is held out. A move is clear where the choice is shown to matter.",
        terminal_rows=40,
    ),
    "tree": TableView(
        "The opening tree",
        (Column("line"), _MOVE, Column("opening"), GAMES, _WHOLE_ELO, _MINIMAX, Column("best")),
        "Elo is the value for White under usual play, and minimax under best play. Games are all that reach "
        "the position, in any order of moves.",
    ),
    "first_moves": TableView(
        "Moves by the mover's rating", (Column("rating", "Rating from", "d"), _MOVE, GAMES, SHARE)
    ),
    "funnels": shared.FUNNELS,
}

_VALUE = estimate("elo", "Value for White", "+z.0f", "wider_elo_", "Elo")
_BAND = Column("rating", "The mover's rating, from", "d")
_FEWEST_IN_A_BAND = 20
_FEWEST_IN_A_POINT = 10
_MOST_REPLY_CHARTS = 6


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if _worth_plotting(tables["effects"]).any():
        yield Chart("move-values", "What each move is worth", _values(tables["effects"]))
    moves = tables["first_moves"]
    sparse = moves.groupby("rating")["games"].transform("sum") < _FEWEST_IN_A_BAND
    moves, left_out = leave_out(moves, sparse, _BAND, f"under {_FEWEST_IN_A_BAND} games")
    if len(moves):
        yield Chart("moves-by-rating", "Which moves are played, by rating", _popularity(moves), left_out)
    by_first = tables["replies"].groupby(["first", "first_san"], sort=False)
    for (uci, san), replies in list(by_first)[:_MOST_REPLY_CHARTS]:
        if _worth_plotting(replies).sum() > 1:
            yield Chart(f"replies-to-{uci}", f"The replies to {san}", _values(replies))
    line = tables["best_line"]
    if line["best"].any() and line["held_out_elo"].count() > 1:
        value = estimate("held_out_elo", "Value for White", "+z.0f", "held_out_elo_", "Elo")
        line = line.assign(half_move=line["ply"].astype(str) + ": " + line["san"])
        spec = intervals(
            line, Column("half_move", "Half-move"), value, tips=[Column("held_out_games", "Games")]
        )
        note = "The value after each half-move, with usual play from there on, and its 95% interval."
        yield Chart("best-line", "The best line, in the games that did not choose it", spec, note)


def _worth_plotting(effects: pd.DataFrame) -> pd.Series:
    return (effects["term"] != "rating") & effects["elo"].notna() & (effects["games"] >= _FEWEST_IN_A_POINT)


def _values(effects: pd.DataFrame) -> Spec:
    moves = effects[effects["term"] != "rating"].sort_values("elo", ascending=False)
    moves, left_out = leave_out(moves, ~_worth_plotting(moves), _MOVE, "too few games")
    return noted(intervals(moves, _MOVE, _VALUE, tips=[WHITE_SCORE, GAMES]), left_out)


def _popularity(moves: pd.DataFrame) -> Spec:
    named = [san for san in moves["san"].unique() if san != "other"][: len(PALETTE) - 1]
    moves = moves.assign(move=moves["san"].where(moves["san"].isin(named), "other"))
    shares = moves.groupby(["rating", "move"])[["games", "share"]].sum().reset_index()
    move = Column("move", colours={**dict(zip(named, PALETTE, strict=False)), "other": GREY})
    return columns(shares, _BAND, Column("share", "Share of games", ".1%"), colour=move, tips=[GAMES])
