"""What a player keeps getting wrong: the table of their repeated mistakes, and its answer."""

from dataclasses import replace
from typing import Any

import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.games.opening_names import opening_levels
from whatwins.result import Answer, Found
from whatwins.rules.board import move_uci
from whatwins.rules.notation import Line
from whatwins.studies.player.comparing import record
from whatwins.studies.player.moves.gambits import is_gambit
from whatwins.studies.player.moves.mistaken_moves import Mistake, by_engine, by_own_evaluations
from whatwins.studies.player.moves.repeated_moves import RepeatedMove, last_part, own_moves, repeated_moves
from whatwins.studies.player.played import PlayedGames, latest_links
from whatwins.text import counted, joined

_QUESTION, _TABLE = "What do I keep getting wrong?", "repeated_mistakes"
_MOST_SHOWN, _MOST_GAMBITS = 8, 2
_PLIES_OF_A_LINE = 5
_PLIES_IN_A_HEADLINE, _LONGEST_NAME_IN_A_HEADLINE = 6, 30
_COLUMNS = {
    **dict.fromkeys(
        ("kind", "colour", "opening", "line", "fen", "move", "san", "better", "better_san"), object
    ),
    **dict.fromkeys(("loss", "chance_before", "chance_after"), float),
    **{"games": int, "reached": int, "score": float, "expected": float},
    **{"last_played": "datetime64[us]", "dropped": bool},
    **dict.fromkeys(("better_line", "refutation", "links"), object),
}


def analyse(played: PlayedGames, engine: Engine | NoEngine, nodes: int) -> Found:
    moves = own_moves(played)
    if isinstance(engine, NoEngine):
        found = by_own_evaluations(played, moves)
    else:
        found = by_engine(played, moves, engine, nodes)
    mistakes, gambits = _mistakes_and_gambits(found)
    rows = [_row(one, "mistake") for one in mistakes] + [_row(one, "gambit") for one in gambits]
    table = pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)
    has_engine = not isinstance(engine, NoEngine)
    if rows:
        headline, detail = _words([*mistakes, *gambits][0].repeated, rows[0], has_engine)
        answer = Answer(_QUESTION, headline, detail, 1 if mistakes else 0.5, pinned=True, boards=_TABLE)
    else:
        headline, detail = _why_none(played, moves, has_engine)
        answer = Answer(_QUESTION, headline, detail, 0.1, "unsure", pinned=True, is_empty=True)
    return Found({_TABLE: table}, answers=[answer])


def _mistakes_and_gambits(found: list[Mistake]) -> tuple[list[Mistake], list[Mistake]]:
    """Those to show. A gambit is shown once, though the engine may dislike several of its moves."""
    mistakes: list[Mistake] = []
    gambits: list[Mistake] = []
    for one in found:
        if len(mistakes) + len(gambits) == _MOST_SHOWN:
            break
        if not is_gambit(one.repeated, one.loss):
            mistakes.append(one)
        elif len(gambits) < _MOST_GAMBITS and all(
            one.repeated.plies_after(other.repeated) is None for other in gambits
        ):
            gambits.append(one)
    return mistakes, gambits


def _row(mistake: Mistake, kind: str) -> dict[str, Any]:
    move, games = mistake.repeated, mistake.repeated.played.games
    better = move.described(mistake.better_line[:_PLIES_OF_A_LINE])
    refutation = move.described([move.move, *mistake.refutation[:_PLIES_OF_A_LINE]])
    results, names = record(games, move.rows), games["opening"].iloc[move.rows].mode()
    return {
        "kind": kind,
        "colour": "white" if move.side > 0 else "black",
        "opening": next(iter(names), None),
        "line": move.line.numbered_san,
        "fen": move.line.fen,
        "move": move_uci(move.move),
        "san": refutation.san[0],
        "better": move_uci(mistake.better_line[0]) if better.san else None,
        "better_san": next(iter(better.san), None),
        "loss": mistake.loss,
        "chance_before": mistake.chance_before,
        "chance_after": mistake.chance_after,
        "reached": move.reached,
        **{name: results[name] for name in ("games", "score", "expected")},
        "last_played": games["started_at"].iloc[move.rows].max(),
        "dropped": move.dropped,
        "better_line": better.numbered_san or None,
        "refutation": last_part(refutation, 1).numbered_san or None,
        "links": latest_links(games, move.rows, move.plies),
    }


def _words(move: RepeatedMove, row: dict[str, Any], has_engine: bool) -> tuple[str, str]:
    played = move.described([move.move])
    where = joined(played.numbered_san, _where(move.line, row["opening"]))
    fall = f"your chance of winning from {row['chance_before']:.0%} to {row['chance_after']:.0%}"
    if not has_engine:
        fall += ", by the games' own evaluations"
    if row["kind"] == "gambit":
        expected = "" if pd.isna(row["expected"]) else f", where the ratings expected {row['expected']:.0%}"
        return (
            f"Only a gambit, which is your choice: {where}",
            f"It cuts {fall}. Yet you score {row['score']:.0%} in its {row['games']:,} games{expected}.",
        )
    headline = f"{where}, in {counted(row['games'], 'game')}{', though not lately' if move.dropped else ''}"
    better = replace(played, san=[row["better_san"]]).numbered_san if row["better"] else ""
    return headline, joined(f"It cuts {fall}.", better and f"Play {better} instead.")


def _where(line: Line, opening: str | None) -> str:
    """The way to a position if that is short, else the opening's family, else the last two half-moves."""
    if not line.san:
        return "as your first move"
    if len(line.san) <= _PLIES_IN_A_HEADLINE:
        return f"after {line.numbered_san}"
    levels = opening_levels({opening: 1})[opening] if opening else ()
    if levels and len(levels[0]) <= _LONGEST_NAME_IN_A_HEADLINE:
        return f"in the {levels[0]}"
    return f"after {last_part(line, len(line.san) - 2).numbered_san}"


def _why_none(played: PlayedGames, moves: pd.DataFrame, has_engine: bool) -> tuple[str, str]:
    if not played.has_moves.any():
        return "These games do not say", "They have no moves."
    if next(repeated_moves(played, moves), None) is None:
        return "Too few games to tell", "In no two of them did you play the same move in the same position."
    if has_engine:
        return "No mistake keeps coming back", "The engine finds no clear fault with your commonest moves."
    if evaluated := int((played.evaluations.lengths > 0).sum()):
        games = counted(evaluated, "game")
        return "No repeated mistake shows", f"That is by the evaluations that came with {games}."
    return "These games do not say", "They have no engine evaluations."
