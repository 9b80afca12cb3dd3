"""What a player keeps getting wrong: the table of their repeated mistakes, and its answer."""

from typing import Any

import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.games.opening_names import opening_levels
from whatwins.games.scales import Scales, is_shallower
from whatwins.result import Answer, Found
from whatwins.rules.board import move_uci
from whatwins.rules.notation import Line, numbered_move
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.comparing import cannot_say, record
from whatwins.studies.player.moves.choices import GAMBIT, MISTAKE, kind_of, scores_well
from whatwins.studies.player.moves.mistaken_moves import Mistake, by_engine, by_own_evaluations
from whatwins.studies.player.moves.own_evaluations import OwnEvaluations
from whatwins.studies.player.moves.repeated_moves import moves_from_known_positions, repeated_moves
from whatwins.studies.player.played import PlayedGames, latest_links
from whatwins.text import counted, joined

_QUESTION, _TABLE = "What do I keep getting wrong?", "repeated_mistakes"
_MOST_SHOWN, _MOST_CHOICES = 8, 2
_LONGEST_DETAIL = 200
_FEWEST_STORED_NODES = 100_000  # as deep as the engine's last pass is by default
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
    moves, has_engine = moves_from_known_positions(played), not isinstance(engine, NoEngine)
    if isinstance(engine, NoEngine):
        found = [] if _are_shallow(played) else by_own_evaluations(played, moves)
        warning = OwnEvaluations.of(played, played.has_moves).warning
    else:
        found, warning = by_engine(played, moves, engine, nodes), ""
    shown = _mistakes_then_choices(found)
    rows = [_row(one) for one in shown]
    table = pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)
    if not rows:
        return Found({_TABLE: table}, answers=[cannot_say(_QUESTION, *_why_none(played, moves, has_engine))])
    headline, detail, brief = _words(shown[0], rows[0], has_engine)
    others = [
        _named(one, row) for one, row in zip(shown[1:], rows[1:], strict=True) if row["kind"] == MISTAKE
    ]
    answer = Answer(
        _QUESTION,
        headline,
        joined(detail, _next(others, _LONGEST_DETAIL - len(detail))),
        weight=1 if rows[0]["kind"] == MISTAKE else 0.5,
        warning=warning,
        tables=(_TABLE,),
        boards=_TABLE,
        brief=brief,
    )
    return Found({_TABLE: table}, answers=[answer])


def _mistakes_then_choices(found: list[Mistake]) -> list[Mistake]:
    """Those to show. A choice is shown once, though the engine may dislike several of its moves."""
    mistakes: list[Mistake] = []
    choices: list[Mistake] = []
    for one in found:
        if len(mistakes) + len(choices) == _MOST_SHOWN:
            break
        if kind_of(one) == MISTAKE:
            mistakes.append(one)
        elif len(choices) < _MOST_CHOICES and all(
            one.repeated.plies_after(other.repeated) is None for other in choices
        ):
            choices.append(one)
    return mistakes + choices


def _row(mistake: Mistake) -> dict[str, Any]:
    move, games = mistake.repeated, mistake.repeated.played.games
    better = move.described(mistake.before.line[:_PLIES_OF_A_LINE])
    refutation = move.described([move.move, *mistake.after.line[:_PLIES_OF_A_LINE]])
    results, names = record(games, move.rows), games["opening"].iloc[move.rows].mode()
    return {
        "kind": kind_of(mistake),
        "colour": "white" if move.side > 0 else "black",
        "opening": next(iter(names), None),
        "line": move.line.numbered_san,
        "fen": move.line.fen,
        "move": move_uci(move.move),
        "san": refutation.san[0],
        "better": move_uci(mistake.before.line[0]) if better.san else None,
        "better_san": next(iter(better.san), None),
        "loss": mistake.loss,
        "chance_before": mistake.before.chance,
        "chance_after": mistake.after.chance,
        "reached": move.reached,
        **{name: results[name] for name in ("games", "score", "expected")},
        "last_played": games["started_at"].iloc[move.rows].max(),
        "dropped": move.dropped,
        "better_line": better.numbered_san or None,
        "refutation": refutation.without_first(1).numbered_san or None,
        "links": latest_links(games, move.rows, move.plies),
    }


def _words(mistake: Mistake, row: dict[str, Any], has_engine: bool) -> tuple[str, str, str]:
    """The headline, the detail and the brief."""
    fall = f"your chance of winning from {row['chance_before']:.0%} to {row['chance_after']:.0%}"
    by = "the engine" if has_engine else "the games' own evaluations"
    games, score = counted(row["games"], "game"), f"{row['score']:.0%}"
    if row["kind"] != MISTAKE:
        what = "a gambit, which is your choice" if row["kind"] == GAMBIT else "a choice that works for you"
        expected = "" if pd.isna(row["expected"]) else f", where the ratings expected {row['expected']:.0%}"
        return (
            f"Only {what}: {_named(mistake, row)}",
            f"By {by} it cuts {fall}. Yet you score {score} in its {games}{expected}.",
            f"You score {score} with it",
        )
    if row["games"] >= FEWEST_GAMES and scores_well(mistake.repeated):
        cost = f"By {by} it cuts {fall}, though you still score {score} with it."
    else:
        cost = f"It cuts {fall}." if has_engine else f"By {by} it cuts {fall}."
    remedy = f"Play {numbered_move(row['fen'], row['better_san'])} instead" if row["better"] else ""
    return (
        f"{_named(mistake, row)}, in {games}{', though not lately' if row['dropped'] else ''}",
        joined(cost, remedy and f"{remedy}."),
        remedy or f"From {row['chance_before']:.0%} to {row['chance_after']:.0%}",
    )


def _next(others: list[str], room: int) -> str:
    """Names one more mistake, or two if there is room, since the terminal shows no boards."""
    others = list(dict.fromkeys(others))
    if len(others) > 1 and len(both := f"Next come {others[0]}, and {others[1]}.") < room:
        return both
    return f"Next comes {others[0]}." if others else ""


def _named(mistake: Mistake, row: dict[str, Any]) -> str:
    return f"{numbered_move(row['fen'], row['san'])} {_where(mistake.repeated.line, row['opening'])}"


def _where(line: Line, opening: str | None) -> str:
    """The way to a position if that is short, else the opening's family, else the last two half-moves."""
    if not line.san:
        return "as your first move"
    if len(line.san) <= _PLIES_IN_A_HEADLINE:
        return f"after {line.numbered_san}"
    levels = opening_levels({opening: 1})[opening] if opening else ()
    if levels and len(levels[0]) <= _LONGEST_NAME_IN_A_HEADLINE:
        return f"in the {levels[0]}"
    return f"after {line.without_first(len(line.san) - 2).numbered_san}"


def _are_shallow(played: PlayedGames) -> bool:
    """A short search misjudges some sound moves, and does so alike in every game that has them."""
    return is_shallower(Scales.of(played.games["evaluated_by"]).commonest, _FEWEST_STORED_NODES)


def _why_none(played: PlayedGames, moves: pd.DataFrame, has_engine: bool) -> tuple[str, str]:
    if not played.has_moves.any():
        return "These games do not say", "They have no moves."
    if next(repeated_moves(played, moves), None) is None:
        return "Too few games to tell", "In no two of them did you play the same move in the same position."
    if has_engine:
        return "No mistake keeps coming back", "The engine finds no clear fault with your commonest moves."
    if _are_shallow(played):
        return "These games do not say", "Their stored evaluations are too shallow to judge an opening move."
    if evaluated := int((played.evaluations.lengths > 0).sum()):
        games = counted(evaluated, "game")
        return "No repeated mistake shows", f"That is by the evaluations that came with {games}."
    return "These games do not say", "They have no engine evaluations."
