"""The blocks of a document in Markdown, with pipe tables as GitHub and Pandoc read them."""

import re
from collections.abc import Sequence

from whatwins.render.document import TextTable
from whatwins.render.outline import around_commands
from whatwins.text import printable

# Besides CommonMark's own signs, those of tables, mathematics, superscripts, attributes and citations.
_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$#^{}@]")
_STARTS_A_BLOCK = re.compile(r"^(\d*)([-+=:]|(?<=\d)[.)])(?=[-= ]|$)")


def heading(text: str, level: int) -> str:
    return f"{'#' * level} {_escaped(text)}"


def paragraph(text: str, opening: str = "") -> str:
    return f"**{_prose(opening)}** {_prose(text)}".rstrip() if opening else _prose(text)


def items(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_prose(text)}" for text in texts)


def code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}sh\n{printable(text)}\n{fence}"


def table(shown: TextTable) -> str:
    title = paragraph("", shown.title) if shown.title else ""
    grid = _grid(shown) if shown.headings else "No rows."
    return "\n\n".join(filter(None, [title, grid, _prose(shown.note)]))


def whole(blocks: Sequence[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def table_alone(shown: TextTable) -> str:
    return whole([table(shown)])


def _grid(shown: TextTable) -> str:
    """Padded, so that it can be read as text too."""
    rows = [list(map(_escaped, row)) for row in (shown.headings, *shown.rows)]
    widths = [min(max(3, *map(len, column)), 40) for column in zip(*rows, strict=True)]
    columns = list(zip(widths, shown.numeric, strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in columns])

    def padded(row: list[str]) -> str:
        return " | ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(row, columns, strict=True)
        )

    return "\n".join(f"| {padded(row)} |" for row in rows)


def _one_line(text: str) -> str:
    return printable(re.sub(r"[\n\r\t\x85\u2028\u2029]+", " ", text))


def _escaped(text: str) -> str:
    return _SIGNS.sub(r"\\\g<0>", _one_line(text))


def _prose(text: str) -> str:
    pieces = enumerate(around_commands(_one_line(text).strip()))
    line = "".join(f"`{piece}`" if place % 2 else _escaped(piece) for place, piece in pieces)
    return _STARTS_A_BLOCK.sub(r"\1\\\2", line)
