"""The player's openings as White and as Black, the choices within them, and where a line starts to cost."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whatwins.result import Answer, Figure, Found
from whatwins.stats.discoveries import discoveries
from whatwins.studies.player.comparing import (
    Baseline,
    cannot_say,
    elo_figure,
    excludes_zero,
    in_words,
    reaching_zero,
    records,
    shrunk_columns,
    tournament_control,
)
from whatwins.studies.player.leaks import FALSE_DISCOVERY_RATE, ForwardSelection
from whatwins.studies.player.played import latest_links
from whatwins.studies.player.repertoire import COLOURS, Branch, Repertoire
from whatwins.text import counted, joined

_QUESTION = "How do my openings do?"
_MOST_FIGURES = 3
_WHOSE = {"you": "your", "opponent": "your opponent's"}


def analyse(games: pd.DataFrame, repertoire: Repertoire, search: ForwardSelection) -> Found:
    found = search.of_kind("opening").drop(columns="kind")
    entries = [opening.entry for opening in found.index]
    usual = [branch.line if branch else None for branch in map(repertoire.usual_line, found.index)]
    found = found.assign(
        line=[line and line.numbered_san for line in usual],
        move=[entry and entry.last_move for entry in entries],
        chosen_by=[opening.chosen_by for opening in found.index],
        uci=[line and line.uci for line in usual],
        fen=[line and line.fen for line in usual],
        links=[
            latest_links(games, opening.rows, len(line.san) if line else 0)
            for opening, line in zip(found.index, usual, strict=True)
        ],
    )
    families = found.loc[[not opening.is_variation for opening in found.index]]
    table = families.sort_values(["colour", "games"], ascending=False, kind="stable")
    if table.empty:
        why = "These games have neither opening names nor moves from one starting position."
        return Found({"repertoire": table}, answers=[cannot_say(_QUESTION, "These games do not say", why)])
    baseline = Baseline.of(games).adding(games["berserk"], *tournament_control(games))
    choices = _choices(games, repertoire, baseline)
    lines = _costly_lines(games, found, _costly_moves(choices, baseline), repertoire)
    tables = {"repertoire": table, "lines": lines}
    if len(variations := found.drop(index=families.index)):
        tables["variations"] = variations
    played = [colour for colour in COLOURS if colour in set(found["colour"])]
    answers = [_colour_answer(games, found, lines, colour, repertoire) for colour in played]
    if len(choices):
        tables["my_choices"] = choices[choices["chosen_by"] == "you"]
        tables["opponents_choices"] = choices[choices["chosen_by"] == "opponent"]
        answers.append(_lines_answer(lines, choices))
    return Found(tables, answers=answers)


def _choices(games: pd.DataFrame, repertoire: Repertoire, baseline: Baseline) -> pd.DataFrame:
    """Each move against the others that were played in its position, with the branches as the index."""
    if not repertoire.choices:
        return pd.DataFrame()
    positions: dict[Branch, Baseline] = {}
    rows, effects, p_values = [], [], []
    results = records(games, (branch.rows for branch in repertoire.choices))
    for branch, record in zip(repertoire.choices, results, strict=True):
        before = branch.parent or branch
        if before not in positions:
            positions[before] = baseline.among(before.going_on)
        played = before.next_moves[before.next_moves > 0] == branch.moves[-1]
        effects.append(positions[before].effect(played))
        p_values.append(positions[before].p_value(played))
        rows.append(_describe(branch, repertoire) | {"share": played.mean()} | record)
    found = discoveries(np.array(p_values), FALSE_DISCOVERY_RATE)
    table = pd.DataFrame(rows, index=repertoire.choices).assign(**shrunk_columns(effects, found))
    table = reaching_zero(table, ~table["clear"])
    return table.sort_values("games", ascending=False, kind="stable")


def _costly_moves(choices: pd.DataFrame, baseline: Baseline) -> pd.DataFrame:
    """The moves that do worse than their alternatives and than the player's level, on their own account.

    A bad move makes each move that leads to it look bad too. So the deepest are judged first, and their games
    are left out when the others are.
    """
    moves: list[Branch] = []
    blamed = np.zeros(len(baseline.score), bool)
    costly = [branch for branch, _ in _costliest_first(choices)]
    for branch in sorted(costly, key=lambda branch: -len(branch.moves)):
        before = (branch.parent or branch).going_on
        left = before[~blamed[before]]
        played = np.isin(left, branch.rows)
        against_others = baseline.among(left).effect(played)
        against_level = baseline.against_usual_level(left[played])
        if against_others.upper < 0 and against_level.upper < 0:
            moves.append(branch)
            blamed[branch.rows] = True
    return choices[choices.index.isin(moves)]


def _describe(branch: Branch, repertoire: Repertoire) -> dict[str, Any]:
    family = repertoire.family_of(branch)
    return {
        "colour": branch.colour,
        "opening": family.name if family and repertoire.is_named else None,
        "line": branch.line.numbered_san,
        "uci": branch.line.uci,
        "fen": branch.line.fen,
        "move": branch.last_move,
        "chosen_by": branch.chosen_by,
    }


def _costly_lines(
    games: pd.DataFrame, found: pd.DataFrame, choices: pd.DataFrame, repertoire: Repertoire
) -> pd.DataFrame:
    """The way into each opening that is a leak, then the moves that do worse than their alternatives."""
    figures = ["games", "score", "expected", "rating_change", "elo", "lower", "upper"]
    rows: dict[tuple[str, Any], dict[str, Any]] = {}
    for opening, row in _costliest_first(found):
        where = _describe(opening.entry, repertoire) if opening.entry else {"colour": opening.colour}
        rows[opening.colour, opening.entry.moves if opening.entry else opening.name] = {
            **where,
            **({"opening": opening.family} if repertoire.is_named else {}),
            **row[figures],
            "against": "other openings",
            "links": _latest_losses(games, opening.rows, 0),
        }
    for branch, row in _costliest_first(choices):
        facts = {**_describe(branch, repertoire), **row[figures], "against": "other moves there"}
        links = _latest_losses(games, branch.rows, len(branch.moves))
        rows.setdefault((branch.colour, branch.moves), facts | {"links": links})
    columns = ["colour", "opening", "line", "uci", "fen", "move", "chosen_by", *figures, "against", "links"]
    return pd.DataFrame(rows.values(), columns=columns)


def _costliest_first(table: pd.DataFrame) -> list[tuple[Any, pd.Series]]:
    costly = table[table["clear"] & (table["elo"] < 0)].iterrows() if len(table) else ()
    return sorted(costly, key=lambda item: item[1]["elo"] * item[1]["games"])


def _latest_losses(games: pd.DataFrame, rows: np.ndarray, ply: int) -> str:
    return latest_links(games, rows[games["score"].to_numpy()[rows] == 0], ply)


def _colour_answer(
    games: pd.DataFrame, found: pd.DataFrame, lines: pd.DataFrame, colour: str, repertoire: Repertoire
) -> Answer:
    found = found[found["colour"] == colour]
    own = games["score"][games["is_white"] == (colour == "white")]
    commonest = found.iloc[found["games"].argmax()]
    detail = (
        f"You score {own.mean():.0%} in {counted(len(own), 'game')} as {colour.capitalize()}. "
        f"Your commonest opening is {commonest['name']}, in {commonest['games'] / len(own):.0%} of them."
    )
    clear = found[found["clear"]].sort_values("overall_elo")
    costly, good = clear[clear["elo"] < 0], clear[clear["elo"] > 0]
    if len(clear):
        row = costly.iloc[0] if len(costly) else good.iloc[-1]
        headline = f"{row['name']} {'costs' if len(costly) else 'earns'} you most"
        change = row["rating_change"]
        total = "" if pd.isna(change) else f" Those games moved your rating by {change:+,.0f} points in all."
        detail += f" Against the others, {row['name']} is worth {in_words(row)}.{total}"
    elif colour in set(lines["colour"]):
        headline = "No whole opening stands out, but a move does"
    elif found["elo"].notna().any():
        headline = "No opening stands out from your others"
    else:
        headline = "Too few games to compare openings"
    if not len(costly):
        detail = joined(detail, _most_points_lost(found))
    if not repertoire.is_named:
        detail += " These games give no opening names, so they go by their moves."
        if repertoire.variant == "standard":
            detail += " Add --opening-names to fetch Lichess's names."
    return Answer(
        f"How do my openings do as {colour.capitalize()}?",
        headline,
        detail,
        weight=0.7 if len(clear) else 0.4,
        sureness="sure" if len(clear) else "unsure",
        charts=(f"openings-as-{colour}",) if len(clear) else (),
        boards=f"openings-as-{colour}",
        is_empty=clear.empty,
        tables=("repertoire",) if colour == "black" or games["is_white"].all() else (),
    )


def _most_points_lost(found: pd.DataFrame) -> str:
    """A plain sum of rating changes points at this opening, so say why it is no leak."""
    losing = found[(found["rating_change"] < 0) & found["elo"].notna() & ~excludes_zero(found)]
    if losing.empty:
        return ""
    row = losing.iloc[losing["rating_change"].argmin()]
    return (
        f"You lost most rating points in {row['name']}, {-row['rating_change']:,.0f} in "
        f"{counted(row['games'], 'game')}. Allowing for colour and opponents, that could be chance."
    )


def _lines_answer(lines: pd.DataFrame, choices: pd.DataFrame) -> Answer:
    question, tables = "At which move does a line start to cost?", ("my_choices", "opponents_choices")
    moves = lines.dropna(subset="line")
    if moves.empty:
        detail = (
            f"Each of {counted(len(choices), 'common move')}, yours and your opponents', was compared with "
            "the other moves played in the same position."
        )
        shown = ("lines", *tables) if len(lines) else tables
        headline, clear = "No move stands out", choices[choices["clear"]]
        if len(clear):
            headline = "No move takes you below your usual level"
            detail += " Some do better or worse than those."
        figures = _move_figures(clear)
        return Answer(
            question, headline, detail, 0.3, "unsure", tables=shown, figures=figures, is_empty=clear.empty
        )
    first = moves.iloc[0]
    own = int((moves["chosen_by"] == "you").sum())
    return Answer(
        question,
        f"At {_WHOSE[first['chosen_by']]} {first['move']}"
        + (f", in the {first['opening']}" if isinstance(first["opening"], str) else ""),
        f"Your results fall clearly after {counted(own, 'move')} of your own and {len(moves) - own:,} of "
        "your opponents'. That marks where to study: the mistake itself may come later.",
        weight=0.6,
        tables=("lines", *tables),
        figures=_move_figures(moves),
        boards="lines",
    )


def _move_figures(moves: pd.DataFrame) -> tuple[Figure, ...]:
    return tuple(
        elo_figure(f"{row['line']} ({_WHOSE[row['chosen_by']]} choice)", row)
        for _, row in moves.head(_MOST_FIGURES).iterrows()
    )


def heeding_costly_moves(costs: Answer, tables: dict[str, pd.DataFrame]) -> Answer:
    """Moves have a test of their own, so one may stand out where no set of games is a leak."""
    if len(tables["leaks"]) or not len(tables.get("lines", ())):
        return costs
    first = tables["lines"].iloc[0]
    return replace(
        costs,
        headline=f"Your results fall at {_WHOSE[first['chosen_by']]} {first['move']}",
        detail="It does worse than the other moves played there. No whole opening or situation stands out.",
        sureness="likely",
        figures=_move_figures(tables["lines"]),
        weight=1,
        is_empty=False,
    )
