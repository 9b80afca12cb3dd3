"""A player's positions to practise, as PGN for a Lichess study or a trainer."""

import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from whatwins.engine.judging import BLUNDER, LEAST_LOSS, MISTAKE
from whatwins.result import Result
from whatwins.rules.notation import describe_line, read_line
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.studies.player.played import known_parts
from whatwins.text import counted, joined, printable

MOST_CHAPTERS = 64  # of a Lichess study
WHY_NO_CHAPTERS = "the engine found no repeated mistake, and no move on which a recent game turned."

_LONGEST_NAME = 80
_CHECKSUM = re.compile(rb'\[WhatwinsChecksum "([0-9a-f]{8})"\]\n')


class Chapter(NamedTuple):
    """`row` is of `repeated_mistakes` or `turning_points`, less its nulls. `story` says what the move did."""

    row: dict[str, Any]
    title: str
    story: str
    links: list[str]


def chapters_of(result: Result) -> list[Chapter]:
    """The repeated mistakes, then the turning points, with no position twice."""
    by_position: dict[tuple[str, ...], Chapter] = {}
    for chapter in (*_repeated_mistakes(result), *_turning_points(result)):
        # Not the square just passed or the counters, which differ between orders of moves.
        fields = chapter.row["fen"].split()
        by_position.setdefault((*fields[:3], *fields[6:]), chapter)
    return list(by_position.values())


def practice_file(result: Result, chapters: list[Chapter], variant: str) -> bytes:
    """Of a player's result, and as many of its `chapters` as a Lichess study holds."""
    return as_pgn(chapters[:MOST_CHAPTERS], result.tables["overview"]["player"].iloc[0], variant)


def as_pgn(chapters: list[Chapter], player: str, variant: str) -> bytes:
    """The first game has a checksum of the rest of the file, for `is_as_we_wrote_it`."""
    games = [_game(chapter, number, player, variant) for number, chapter in enumerate(chapters, 1)]
    text = "\n".join(games).encode(errors="replace")
    return text.replace(b"\n\n", b'\n[WhatwinsChecksum "%08x"]\n\n' % zlib.crc32(text), 1)


def is_as_we_wrote_it(content: bytes) -> bool:
    """False once the user has added a note or a game, which a new file would lose."""
    found = _CHECKSUM.search(content)
    return found is not None and zlib.crc32(content.replace(found[0], b"", 1)) == int(found[1], 16)


def _rows(result: Result, table: str) -> Iterator[dict[str, Any]]:
    for record in result.tables.get(table, pd.DataFrame()).to_dict("records"):
        row = {str(name): value for name, value in record.items() if not pd.isna(value) and value != ""}
        if "better" in row:
            yield row


def _repeated_mistakes(result: Result) -> Iterator[Chapter]:
    for row in _rows(result, "repeated_mistakes"):
        if row["kind"] == "mistake":
            games = counted(int(row["games"]), "game")
            title = f"{row.get('opening', 'Repeated mistake')} ({games})"
            story = (
                f"You played this in {games}. It costs {100 * row['loss']:.0f} percentage points of your "
                "chance of winning."
            )
            yield Chapter(row, title, story, row.get("links", "").split())


def _turning_points(result: Result) -> Iterator[Chapter]:
    for row in _rows(result, "turning_points"):
        title, did = ("Loss", "lost the game") if row["kind"] == "loss" else ("Thrown win", "let the win go")
        title += f" against {row['opponent']}" if "opponent" in row else ""
        story = (
            f"This {did}: your chance of winning fell from {row['chance_before']:.0%} to "
            f"{row['chance_after']:.0%}."
        )
        yield Chapter(row, title, story, row.get("link", "").split())


def _game(chapter: Chapter, number: int, player: str, variant: str) -> str:
    row, name = chapter.row, f"{number}. {chapter.title}"[:_LONGEST_NAME]
    # Lichess turns the board to the side that has its user's name.
    sides = {"White": row.get("opponent", "?"), "Black": row.get("opponent", "?")}
    sides[row["colour"].capitalize()] = player
    tags = {
        "Event": name,
        "Site": chapter.links[0] if chapter.links else "?",
        "Date": _date(row["started_at"]) if "started_at" in row else "????.??.??",
        "Round": "-",
        **sides,
        "Result": "*",
        **({} if variant == "standard" else {"Variant": DISPLAY_NAMES[variant]}),
        "SetUp": "1",
        "FEN": row["fen"],
        "Orientation": row["colour"],
        "ChapterName": name,
        "Annotator": "whatwins",
    }
    head = "".join(f'[{tag} "{_escaped(value)}"]\n' for tag, value in tags.items())
    # The moves are not wrapped, since a break inside a comment would show in it.
    return f"{head}\n{_moves(chapter, variant)}\n"


def _date(started_at: pd.Timestamp) -> str:
    known = known_parts(started_at)
    return ".".join(f"{started_at:%Y.%m.%d}".split(".")[:known] + ["??"] * (3 - known))


def _moves(chapter: Chapter, variant: str) -> str:
    """The main line stops at the move that was confirmed, since a trainer asks for every move of it."""
    row = chapter.row
    better, played = (
        describe_line(read_line(row[name], variant, row["fen"]), variant, row["fen"]).numbered_san
        for name in ("better", "move")
    )
    glyph = (
        "$4" if row["loss"] >= LEAST_LOSS[BLUNDER] else "$2" if row["loss"] >= LEAST_LOSS[MISTAKE] else "$6"
    )
    line = row.get("better_line", better)
    variation = joined(played, glyph, _comment(chapter.story, *chapter.links), row.get("refutation", ""))
    return joined(
        _comment(f"You played {played} here. Find a better move."),
        better,
        "" if line == better else _comment(f"The engine's line is {line}."),
        f"({variation}) *",
    )


def _comment(*sentences: str) -> str:
    """Only our own words, moves and checked links go here. Names go in tags."""
    return f"{{ {joined(*sentences)} }}"


def _escaped(text: str) -> str:
    return printable(" ".join(text.split())).replace("\\", "\\\\").replace('"', '\\"')
