"""The boards on a player's page: repeated mistakes, turning points and openings."""

from collections.abc import Iterator

import pandas as pd

from whatwins.render.boards import Board, Gallery, frames_of, one_frame
from whatwins.result import Result, json_rows
from whatwins.rules.notation import numbered_move
from whatwins.stats.estimate import Row
from whatwins.studies.player.played import date_in_words
from whatwins.text import counted, ends_text, joined

_MOST_GAMES = 12
_WHOSE = {"you": "your choice", "opponent": "their choice"}


def galleries(result: Result) -> Iterator[tuple[str, Gallery]]:
    tables = result.tables
    if len(mistakes := tables.get("repeated_mistakes", pd.DataFrame())):
        note = f"Costliest first. {_arrows(mistakes)}"
        if "engine" in result.settings:
            note += " With --practice FILE.pgn, whatwins saves these for a Lichess study or a trainer."
        yield "repeated_mistakes", Gallery([_mistake(row) for row in json_rows(mistakes)], note)
    if len(turns := tables.get("turning_points", pd.DataFrame())):
        boards = [_turning_point(row, result.settings["variant"]) for row in json_rows(turns[:_MOST_GAMES])]
        note = f"Each game opens just before the move that turned it. {_arrows(turns)}"
        yield "turning_points", Gallery(boards, note, "More games", rows=1)
    for colour in ("white", "black"):
        boards = [_opening(row) for row in json_rows(_openings_of(result, colour))]
        note = "Any that stand out, and then the most played. The links are to your latest games."
        yield f"openings-as-{colour}", Gallery(boards, note, f"More openings as {colour.capitalize()}", 1)
    if len(lines := tables.get("lines", ())):
        boards = [_costly_line(row) for row in json_rows(lines.dropna(subset="fen"))]
        yield "lines", Gallery(boards, "The links are to your latest losses.", rows=1)


def _arrows(moves: pd.DataFrame) -> str:
    better = ", and the green one is better" if moves["better"].notna().any() else ""
    return f"The dashed red arrow is your move{better}."


def _chances(row: Row) -> str:
    return f"Your chances fall from {row['chance_before']:.0%} to {row['chance_after']:.0%}."


def _lines(row: Row) -> tuple[str, str]:
    return (
        f"It runs into {row['refutation']}." if row["refutation"] else "",
        f"Better: {row['better_line']}." if row["better"] else "",
    )


def _mistake(row: Row) -> Board:
    is_choice = row["kind"] != "mistake"
    where = f"After {row['line']}" if row["line"] else "At the start"
    how_often = f"You chose it {row['games']:,} of {row['reached']:,} times, and scored {row['score']:.0%}."
    lines = (row["better"] and f"The engine prefers {row['better_line']}.",) if is_choice else _lines(row)
    tag = counted(row["games"], "game") + (", not lately" if row["dropped"] else "")
    return Board(
        numbered_move(row["fen"], row["san"]) + ("" if is_choice else "?"),
        one_frame(row["fen"]),
        (
            f"{where} ({row['opening']})." if row["opening"] else f"{where}.",
            joined(how_often, _chances(row)),
            *lines,
        ),
        as_black=row["colour"] == "black",
        played=row["move"],
        better=row["better"],
        links=row["links"] or "",
        tag=f"A {row['kind']} that works for you" if is_choice else tag,
    )


def _turning_point(row: Row, variant: str) -> Board:
    day = row["started_at"] and pd.Timestamp(row["started_at"])
    game = "Drawn with" if row["score"] == 0.5 else "Lost to"
    game += f" {row['opponent'] or 'an unnamed opponent'}" + (f", {date_in_words(day)}." if day else ".")
    clock = ""
    if row["seconds_used"] is not None and row["seconds_left"] is not None:
        used = "under a second" if row["seconds_used"] < 1 else _duration(row["seconds_used"])
        clock = f"You took {used}, with {_duration(row['seconds_left'])} left."
    return Board(
        numbered_move(row["fen"], row["san"]) + "?",
        frames_of(row["uci"], variant, row["start_fen"]),
        (game, joined(_chances(row), clock), *_lines(row)),
        at=row["ply"],
        as_black=row["colour"] == "black",
        played=row["move"],
        better=row["better"],
        links=row["link"] or "",
        tag="A win let go" if row["kind"] == "thrown win" else "",
    )


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes else counted(rest, "second")


def _openings_of(result: Result, colour: str) -> pd.DataFrame:
    """Every family, and the variations that stand out."""
    families, variations = result.tables["repertoire"], result.tables.get("variations")
    every = families if variations is None else pd.concat([families, variations[variations["clear"]]])
    own = every[every["colour"] == colour]
    return own.sort_values(["clear", "games"], ascending=False, kind="stable")


def _position(row: Row) -> list[dict[str, str]]:
    return one_frame(row["fen"], row["uci"].split()[-1]) if row["fen"] else []


def _worth(row: Row) -> str:
    return f"{row['elo']:+z.0f} Elo ({ends_text(row['lower'], row['upper'], '+z.0f')})"


def _record(row: Row) -> str:
    return f"You score {row['score']:.0%} in {counted(row['games'], 'game')}; expected {row['expected']:.0%}."


def _opening(row: Row) -> Board:
    line = row["line"] if row["line"] and row["line"] not in row["name"] else ""
    whose = _WHOSE.get(row["chosen_by"], "")
    worth = ""
    if row["elo"] is not None:
        worth = f"Against your others: {_worth(row)}{'' if row['clear'] else ', which could be chance'}."
    return Board(
        row["name"],
        _position(row),
        (f"{line} ({whose})" if line and whose else line or whose.capitalize(), _record(row), worth),
        as_black=row["colour"] == "black",
        links=row["links"],
        tag=("Costs you" if row["elo"] < 0 else "Earns you points") if row["clear"] else "",
    )


def _costly_line(row: Row) -> Board:
    return Board(
        row["move"],
        _position(row),
        (row["line"], _record(row), f"Against {row['against']}: {_worth(row)}."),
        as_black=row["colour"] == "black",
        links=row["links"],
        tag=_WHOSE[row["chosen_by"]].capitalize(),
    )
