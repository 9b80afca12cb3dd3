"""What the explorer and practice show, for their templates."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from whatwins.engine.finding import NoEngine, Program
from whatwins.render.practice import Chapter
from whatwins.render.view import cell_text, elo_cells
from whatwins.rules.board import move_uci
from whatwins.rules.notation import describe_line, numbered_move, san_of_each
from whatwins.rules.variants import START_FENS, TITLE_NAMES
from whatwins.studies.explorer.study import ENGINE_MOVES, Explored
from whatwins.studies.openings.engine_scale import ELO_OF_A_PAWN
from whatwins.studies.player.moves.trying import Tried
from whatwins.studies.player.played import date_in_words

_MOST_STARTS = 960
_FEW_GAMES = 10  # under which a value is shown faintly
_SCORES = {1: "1-0", 0: "0-1", 0.5: "½-½"}


def explorer_values(
    explored: Explored, variant: str, as_black: bool, engine: Program | NoEngine
) -> dict[str, Any]:
    line, played = explored.line, explored.line.uci.split()
    path = [
        {"san": san, "ply": line.first_ply + place, "line": " ".join(played[: place + 1])}
        for place, san in enumerate(line.san)
    ]
    board = _board(line.fen, line.legal_moves, variant, as_black) | {"last": played[-1] if played else ""}
    return {
        "explored": explored,
        "variant_name": "" if variant == "standard" else TITLE_NAMES[variant],
        "start_fen": explored.start or START_FENS[variant],
        "has_engine": isinstance(engine, Program),
        "engine_note": _engine_note(engine),
        "board": board,
        "path": path,
        "moves": [_move(row, line.fen) for row in explored.moves.to_dict("records")],
        "games": [_game(row) for row in explored.latest_games.to_dict("records")],
        "starts": [_start(row, variant) for row in explored.starts.head(_MOST_STARTS).to_dict("records")],
    }


def _engine_note(engine: Program | NoEngine) -> str:
    if isinstance(engine, NoEngine):
        return f"An engine would value each move too. {engine.reason}"
    return (
        f"Engine is {engine.name}'s value of the {ENGINE_MOVES} commonest moves, "
        f"at {ELO_OF_A_PAWN:.0f} Elo a pawn."
    )


def _board(fen: str, legal_moves: Sequence[int], variant: str, as_black: bool) -> dict[str, Any]:
    """For playing.js. `moves` has the SAN of each legal move, by its UCI."""
    moves = dict(zip(map(move_uci, legal_moves), san_of_each((), legal_moves, variant, fen), strict=True))
    return {"fen": fen, "asBlack": as_black, "moves": moves}


def _move(row: dict[Any, Any], fen: str) -> dict[str, Any]:
    lower, upper = row["elo_lower"], row["elo_upper"]
    elo, interval = elo_cells(row["elo"], lower, upper)
    return row | {
        "numbered": numbered_move(fen, row["san"]),
        "elo": elo or _all_alike(lower, upper),
        "interval": interval,
        "is_rare": row["games"] + row["other_orders"] < _FEW_GAMES,
    }


def _all_alike(lower: float, upper: float) -> str:
    """Why a move has no value: its decided games all went one way, or it has none."""
    if pd.isna(lower):
        return "drawn" if pd.isna(upper) else "Black won"
    return "White won"


def _game(row: dict[Any, Any]) -> dict[str, Any]:
    known = {name: "" if pd.isna(value) else value for name, value in row.items()}
    ratings = {name: cell_text(row[name], "d") for name in ("white_rating", "black_rating")}
    day = known["started_at"] and date_in_words(row["started_at"])
    return known | ratings | {"result": _SCORES.get(row["score"], ""), "day": day}


def _start(row: dict[Any, Any], variant: str) -> dict[str, Any]:
    ranks = row["fen"].split()[0].split("/")
    is_back_rank = variant == "chess960" and ranks[1:7] == ["pppppppp", *"8888", "PPPPPPPP"]
    return row | {"name": ranks[7] if is_back_rank else row["fen"]}


def engine_cells(values: dict[str, float]) -> dict[str, str]:
    return {move: cell_text(elo, "+z,.0f") for move, elo in values.items()}


def practice_values(
    chapters: Sequence[Chapter], number: int, variant: str, tried: Tried | None, wants_answer: bool
) -> dict[str, Any]:
    """After a move that does not hold, the board is back at the position, for another try."""
    chapter = chapters[number - 1]
    row, as_black = chapter.row, chapter.row["colour"] == "black"
    own = tried.own if tried and not wants_answer else None
    best = tried.best if tried and (wants_answer or tried.own.holds) else None
    if own and own.holds:
        board = _board(own.move.fen, [], variant, as_black) | {"last": own.move.uci}
    else:
        board = _board(row["fen"], describe_line((), variant, row["fen"]).legal_moves, variant, as_black)
        board |= {"played": own and own.move.uci, "better": best and best.move.uci}
    return {
        "chapter": chapter,
        "number": number,
        "chapters": len(chapters),
        "board": board,
        "own": own,
        "best": best,
        "best_chance": tried and tried.best.chance,
        "played": numbered_move(row["fen"], row["san"]),
    }
