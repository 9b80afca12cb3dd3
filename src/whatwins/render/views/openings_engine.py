"""The opening study's tables, chart and boards that need an engine."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.render.boards import Board, Gallery, one_frame
from whatwins.render.marks import BLUE, GREY, ORANGE, RED, colour, mark, number, plot, reference_lines
from whatwins.render.view import Chart, Column, TableView, estimate
from whatwins.render.views.shared import GAMES
from whatwins.result import Result, json_rows
from whatwins.rules.notation import describe_line, numbered_move, read_line
from whatwins.stats.estimate import Row
from whatwins.studies.openings.engine_scale import ELO_OF_A_PAWN
from whatwins.studies.openings.unsound import COSTS, COSTS_LESS, UNCLEAR
from whatwins.text import counted, elo_text

_MOVE = (Column("line_san", "Line"), Column("played_by", "By"), GAMES)
_IN_PRACTICE = (
    Column("mover_engine_elo", "Engine", "+z.0f"),
    Column("mover_elo", "Elo", "+z.0f"),
    estimate("gain", "Gain", "+z.0f", "gain_"),
)
_NOTE = (
    "Values are in Elo for the side that makes the line's last move. Gain is over the sound alternatives, "
    "or else over par for that side. A move is listed for its gain, so the gain is apt to be flattered."
)

_VERDICTS = {COSTS_LESS: "costs less than the engine says", COSTS: "clearly costs", UNCLEAR: "cost unclear"}

TABLES = {
    "traps": TableView(
        "Traps: unsound moves that score well",
        (
            *_MOVE,
            *_IN_PRACTICE,
            Column("refutation_san", "Answer"),
            Column("refutation_games", "Found", ",d"),
        ),
        f"{_NOTE} Found counts the games with the engine's answer.",
    ),
    "unsound": TableView(
        "The commonest unsound moves",
        (
            *_MOVE,
            Column("score", format=".0%"),
            estimate("gain", "In practice", "+z.0f", "gain_"),
            Column("engine_gain", "Engine", "+z.0f"),
            Column("verdict", shown_as=_VERDICTS),
        ),
        "Values are in Elo against the sound moves from the same position, for the side that makes the "
        "line's last move, and blank where no sound move is common. None of these is shown to be a trap: a "
        "value above zero could be chance.",
    ),
    "misplayed": TableView(
        "Sound moves that score badly",
        (*_MOVE, *_IN_PRACTICE, Column("slip_san", "Goes wrong"), Column("slip_better_san", "Better")),
        _NOTE,
    ),
    "engine_scale": TableView(
        "The engine's scale in these games",
        (
            Column("positions"),
            Column("moves"),
            estimate("share", "Share that shows", "z.0%", "share_"),
            estimate("pawn_elo", "Elo a pawn", "+z.0f", "pawn_elo_"),
        ),
    ),
}

_MOST_DOTS = 300
_KINDS = {"misplayed": "Misplayed", "unsound": "Unsound", "traps": "Trap"}
_KIND = Column("kind", colours={"Trap": RED, "Unsound": ORANGE, "Misplayed": BLUE, "Other moves": GREY})


def charts(result: Result) -> Iterator[Chart]:
    if "traps" not in result.tables:
        return
    moves = _moves(result)
    if len(moves) < 2:
        return
    x = Column("mover_engine_elo", "By the engine, for the mover", "+z.0f", unit="Elo", reference=0)
    y = Column("mover_elo", "In practice, for the mover", "+z.0f", unit="Elo", reference=0)
    is_named = moves["kind"] != "Other moves"
    shades = colour(moves, _KIND if is_named.any() else None)
    place = {"x": number(x, padding=12), "y": number(y, padding=12), "color": shades}
    # A named move is large whatever its games, so that it can be found.
    area = (20 + 280 * np.sqrt(moves["games"] / moves["games"].max())).round()
    moves = moves.assign(area=area.mask(is_named, area.clip(lower=130)), shade=np.where(is_named, 1, 0.45))
    as_given = {"type": "quantitative", "scale": None, "legend": None}
    dots = {**place, "size": {"field": "area", **as_given}, "opacity": {"field": "shade", **as_given}}
    layers = *reference_lines("x", x), *reference_lines("y", y), mark("circle", dots)
    spec = plot(moves, *layers, tips=[Column("line_san", "Line"), _KIND, x, y, GAMES], height=300)
    note = (
        f"The {len(moves):,} commonest or named moves. A small dot has few games, so much of its height is "
        "chance. Moves of one line share their games, which can look like a trend. "
        f"The engine's pawn is {ELO_OF_A_PAWN:.0f} Elo."
    )
    yield Chart("engine-and-practice", "Each move by the engine and in practice", spec, note)


def galleries(result: Result) -> Iterator[tuple[str, Gallery]]:
    for name in _KINDS:
        if name in result.tables:
            is_sound = name == "misplayed"
            boards = [_board(row, is_sound) for row in json_rows(result.tables[name])]
            note = "The dashed red arrow is the unsound move, and the green one is the engine's choice."
            yield name, Gallery(boards, "" if is_sound else note, rows=1)


def _board(row: Row, is_sound: bool) -> Board:
    by = f" by {row['played_by']}" if row["played_by"] else ""
    notes = [row["line_san"], f"It scores {row['score']:.0%} in {counted(row['games'], 'game')}{by}."]
    if row["gain_lower"] is not None:
        gain = elo_text(row["gain"], row["gain_lower"], row["gain_upper"]).replace("95% interval ", "")
        notes.append(f"{gain} against {row['versus']}.")
    if "verdict" in row and (row["score"] - row["expected"] if row["gain"] is None else row["gain"]) > 0:
        notes.append("Its good score could be chance.")
    return Board(
        numbered_move(row["fen"], row["san"]),
        one_frame(row["fen"]),
        tuple(notes),
        as_black=row["colour"] == "black",
        played=None if is_sound else row["move"],
        better=row["move"] if is_sound else row["better"],
    )


def _moves(result: Result) -> pd.DataFrame:
    """The named moves come last, and so lie on top."""
    tables, variant, start = result.tables, result.settings["variant"], result.settings["start"]
    named = pd.concat([tables[name].assign(kind=kind) for name, kind in _KINDS.items()], ignore_index=True)
    # One that won or lost every game has no finite value, and stands where its gain puts it.
    named["mover_elo"] = named["mover_elo"].fillna(named["versus_elo"] + named["gain"])
    named = named.dropna(subset="mover_elo")
    tree = tables["tree"].iloc[1:].dropna(subset=["elo", "engine_elo"])
    tree = tree[tree["transposes_to"].isna() & ~tree["line"].isin(named["line"])].nlargest(
        _MOST_DOTS, "games"
    )
    side = np.array([1 if fen.split()[1] == "b" else -1 for fen in tree["fen"]])
    lines = [describe_line(read_line(line, variant, start), variant, start) for line in tree["line"]]
    others = {
        "line_san": [line.numbered_san for line in lines],
        "mover_engine_elo": side * tree["engine_elo"],
        "mover_elo": side * tree["elo"],
        "games": tree["games"],
        "kind": "Other moves",
    }
    return pd.concat([pd.DataFrame(others), named[list(others)]], ignore_index=True)
