from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.render.charting import columns, intervals, leave_out_sparse
from whatwins.render.marks import BLUE, GREY, PALETTE, category, mark, noted, number, overlay, plot
from whatwins.render.view import Chart, Column, Spec, TableView, counted_games, estimate
from whatwins.render.views import openings_engine, shared
from whatwins.render.views.openings_engine import galleries as galleries
from whatwins.render.views.shared import ELO, GAMES, SHARE, WHITE_SCORE
from whatwins.result import Result

_MOVE, _FIRST, _REPLY = Column("san", "Move"), Column("first_san", "First"), Column("san", "Reply")
_DRAWN = Column("draws", "Drawn")
_WHOLE_ELO = estimate("elo", "Elo", "+z.0f", "elo_")
_MINIMAX = Column("minimax_elo", "Minimax", "+z.0f")
_ENGINE, _LOSS = Column("engine_elo", "Engine", "+z.0f"), Column("loss", "Loss", ".0%")
_VALUES = (GAMES, Column("player_moves", "Own"), ELO, Column("clustered_group", "Group"))
_BESIDE = (shared.PLAIN, shared.WITHIN, Column("posts_group", "Post's group"))
_NOTE = (
    f"{shared.DRAWS_NOTE} {shared.WITHIN_NOTE} Moves that share a letter do not differ at 5%, "
    f"allowing for all the pairs; the post's groups rest on its own test alone. {shared.INTERVALS_NOTE} "
    "A move after which one side won every game has only a bound."
)
_OWN_NOTE = "In one player's games, Own counts those in which that player made the move."


def _moves_table(title: str, names: tuple[Column, ...], terminal_rows: int = 0) -> TableView:
    def prepare(effects: pd.DataFrame) -> pd.DataFrame:
        moves = shared.quoted(effects[effects["term"] != "rating"])
        return moves.assign(posts_group=moves["group"]) if moves[shared.WITHIN.name].notna().any() else moves

    note = f"{_NOTE} {_OWN_NOTE}"
    return TableView(title, (*names, *_VALUES, *_BESIDE), note, terminal_rows, prepare=prepare)


TABLES = {
    "effects": _moves_table("The moves' values for White", (_MOVE,), 42),
    "replies": _moves_table("The replies' values for White", (_FIRST, _REPLY)),
    "best_replies": TableView(
        "Each move against its best common reply",
        (_FIRST, _REPLY, GAMES, WHITE_SCORE, ELO),
        "Values are for White. The first row holds up best for the side that moves first.",
        terminal_rows=8,
        prepare=shared.quoted,
    ),
    "comparisons": TableView(
        "Tukey's comparisons",
        (
            Column("first_san", "After"),
            _MOVE,
            Column("versus_san", "Less"),
            Column("elo", "Plain", "+z.1f"),
            Column("p_value", "p", ".4f"),
            Column("clustered_p_value", "Clustered p", ".4f"),
            Column("within_elo", "Within players", "+z.1f"),
            Column("final_p_value", "Final p", ".4f"),
        ),
        "Each p-value allows for all the pairs of its fit. The final one decides the groups.",
    ),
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
        (
            *(Column("line"), _MOVE, Column("opening"), GAMES, _DRAWN, _WHOLE_ELO, _ENGINE, _LOSS),
            *(_MINIMAX, Column("best")),
        ),
        "Elo is the value for White under usual play, and minimax under best play. Games are all that reach "
        f"the position, in any order of moves. {shared.DRAWS_NOTE}",
    ),
    "first_moves": TableView(
        "Moves by the mover's rating", (Column("rating", "Rating from", "d"), _MOVE, GAMES, SHARE)
    ),
    "funnels": shared.FUNNELS,
    **openings_engine.TABLES,
}

_VALUE = estimate("elo", "Value for White", "+z.0f", "wider_elo_", "Elo")
_BAND = Column("rating", "The mover's rating, from", "d")
_FEWEST_IN_A_BAND = 20
_FEWEST_IN_A_POINT = 10
_MOST_REPLY_CHARTS = 6


def charts(result: Result) -> Iterator[Chart]:
    tables = result.tables
    if _worth_plotting(tables["effects"]).any():
        yield _values("move-values", "What each move is worth", tables["effects"], result)
    moves = tables["first_moves"]
    games, in_band = (
        counted_games(result, moves["games"].sum()),
        moves.groupby("rating")["games"].transform("sum"),
    )
    moves, left_out = leave_out_sparse(moves, _FEWEST_IN_A_BAND, _BAND, in_band)
    if len(moves):
        yield Chart(
            "moves-by-rating", "Which moves are played, by rating", _popularity(moves), left_out, games
        )
    by_first = tables["replies"].groupby(["first", "first_san"], sort=False)
    for (uci, san), replies in list(by_first)[:_MOST_REPLY_CHARTS]:
        if _worth_plotting(replies).sum() > 1:
            yield _values(f"replies-to-{uci}", f"The replies to {san}", replies, result)
    line = tables["best_line"]
    if line["best"].any() and line["held_out_games"].gt(0).sum() > 1:
        value = estimate("held_out_elo", "Value for White", "+z.0f", "held_out_elo_", "Elo")
        line = line.assign(half_move=line["ply"].astype(str) + ": " + line["san"])
        label, tips = Column("half_move", "Half-move"), [Column("held_out_games", "Games")]
        spec = _with_sweeps(line, label, value, tips)
        games = counted_games(result, line["held_out_games"].max(), fitted=True)
        note = "The value after each half-move, with usual play from there on, and its 95% interval."
        yield Chart("best-line", "The best line, in the games that did not choose it", spec, note, games)
    yield from openings_engine.charts(result)


def _worth_plotting(effects: pd.DataFrame) -> pd.Series:
    has_an_end = effects[["wider_elo_lower", "wider_elo_upper"]].notna().any(axis=1)
    return (effects["term"] != "rating") & has_an_end & (effects["games"] >= _FEWEST_IN_A_POINT)


def _values(name: str, title: str, effects: pd.DataFrame, result: Result) -> Chart:
    moves = shared.quoted(effects[(effects["term"] != "rating") & (effects["games"] > 0)])
    games = counted_games(result, moves["games"].sum(), fitted=True)
    moves, left_out = leave_out_sparse(moves, _FEWEST_IN_A_POINT, _MOVE)
    # A move without a value goes where its bound is.
    place = moves["elo"].fillna(moves["wider_elo_lower"]).fillna(moves["wider_elo_upper"])
    moves = moves.loc[place.sort_values(ascending=False).index]
    return Chart(
        name,
        title,
        _with_sweeps(moves, _MOVE, _VALUE, [WHITE_SCORE, GAMES]),
        f"{shared.within_note(moves)} {left_out}",
        games,
    )


def _with_sweeps(moves: pd.DataFrame, label: Column, value: Column, tips: list[Column]) -> Spec:
    """`intervals`, and an arrow at the bound of each move after which one side won every game."""
    lower, upper = (moves[end] for end in value.interval or ())
    is_sweep = lower.isna() != upper.isna()
    if not is_sweep.any():
        return intervals(moves, label, value, tips=tips)
    label = replace(label, order=moves[label.name][lower.notna() | upper.notna()].tolist())
    pointing = upper.isna().map({True: "triangle-right", False: "triangle-left"})
    arrows = moves.assign(bound=lower.fillna(upper), arrow=pointing)[is_sweep]
    shape = {"field": "arrow", "type": "nominal", "scale": None}
    place = {"x": number(value, "bound", padding=10), "y": category(label), "shape": shape}
    arrow = mark("point", place, filled=True, size=140, opacity=1, color=BLUE)
    front = plot(arrows, arrow, tips=[label, value.parts[1], *tips])
    note = "An arrow is a move after which one side won every game: its value lies there or beyond."
    return noted(overlay(intervals(moves[~is_sweep], label, value, tips=tips), front), note)


def _popularity(moves: pd.DataFrame) -> Spec:
    named = [san for san in moves["san"].unique() if san != "other"][: len(PALETTE) - 1]
    moves = moves.assign(move=moves["san"].where(moves["san"].isin(named), "other"))
    shares = moves.groupby(["rating", "move"])[["games", "share"]].sum().reset_index()
    move = Column("move", colours={**dict(zip(named, PALETTE, strict=False)), "other": GREY})
    return columns(shares, _BAND, Column("share", "Share of games", ".1%"), colour=move, tips=[GAMES])
