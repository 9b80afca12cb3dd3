"""The blocks of a document in LaTeX, for any engine, with packages that every distribution has."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from whatwins.render.document import TextTable
from whatwins.render.outline import around_commands
from whatwins.text import printable

_PACKAGES = r"\usepackage{array,booktabs,longtable}"
_PREAMBLE = rf"""\documentclass{{article}}
\usepackage[margin=25mm]{{geometry}}
\usepackage{{iftex}}
\ifPDFTeX\usepackage[T1]{{fontenc}}\fi
\IfFileExists{{lmodern.sty}}{{\ifPDFTeX\usepackage{{lmodern}}\fi}}{{}}
{_PACKAGES}
\setlength{{\parindent}}{{0pt}}
\setlength{{\parskip}}{{1ex}}
\setlength{{\emergencystretch}}{{6em}}"""

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After a line's end or an \item, these three would be read as an argument.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"{\char34}",
    "\N{MIDDLE DOT}": r"\textperiodcentered{}",
    "\N{REPLACEMENT CHARACTER}": "?",
}
# Pairs that TeX would join into another sign, such as the dashes of a flag.
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_LONG_WORD = re.compile(r"(\S{25,})")
_MINUS = re.compile(r"(?<![\w}])-(?=\d)")

# In characters: what a line holds in small type, and the room between two columns.
_LINE, _BETWEEN = 96, 3
_WIDEST_WORD, _WIDEST_TEXT = 24, 60


def heading(text: str, level: int) -> str:
    return rf"\{'sub' * (level - 1)}section*{{{_escaped(text)}}}"


def paragraph(text: str, opening: str = "") -> str:
    return rf"\textbf{{{_prose(opening)}}} {_prose(text)}".rstrip() if opening else _prose(text)


def items(texts: Sequence[str]) -> str:
    return "\n".join([r"\begin{itemize}", *(rf"\item {_prose(text)}" for text in texts), r"\end{itemize}"])


def code(text: str) -> str:
    return rf"{{\raggedright{_typed(text)}\par}}"


def table(shown: TextTable) -> str:
    """It may run over many pages. One that is too wide is cut into several, each with the first column."""
    if not shown.headings:
        return paragraph("No rows.", shown.title)
    tables = [_longtable(shown, places, number) for number, places in enumerate(_columns_that_fit(shown))]
    note = [_prose(shown.note)] if shown.note else []
    return "\n".join([r"{\small", *tables, *note, r"\par}"])


def whole(blocks: Sequence[str]) -> str:
    body = "\n\n".join(blocks)
    # pdfLaTeX stops at a letter that it has no font for, such as one of a Chinese name.
    stand_ins = [
        rf"\ifPDFTeX\ifcsname u8:\detokenize{{{letter}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(letter):04X}}}{{{{[}}U+{ord(letter):04X}]}}\fi\fi"
        for letter in sorted(set(body))
        if ord(letter) > 0xFF
    ]
    return "\n".join([_PREAMBLE, *stand_ins, r"\begin{document}", "", body, "", r"\end{document}", ""])


def table_alone(shown: TextTable) -> str:
    return f"% Needs {_PACKAGES}, and two runs of LaTeX\n{table(shown)}\n"


def _longtable(shown: TextTable, places: list[int], number: int) -> str:
    def line(cells: Sequence[str], *, has_numbers: bool = True) -> str:
        texts = [
            _MINUS.sub("$-$", _escaped(cells[at]))
            if has_numbers and shown.numeric[at]
            else _escaped(cells[at])
            for at in places
        ]
        return " & ".join(texts) + r" \\"

    head = [r"\toprule", line(shown.headings, has_numbers=False), r"\midrule"]
    title = f"{shown.title} (further columns)" if number else shown.title
    caption = [rf"\caption{{{_escaped(title)}}} \\"] if shown.title else []
    begin = rf"\begin{{longtable}}{{@{{}}{_column_types(shown, places)}@{{}}}}"
    frame = [begin, *caption, *head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"]
    return "\n".join([*frame, *map(line, shown.rows), r"\end{longtable}"])


def _cells(shown: TextTable, at: int) -> list[str]:
    return [row[at] for row in shown.rows]


def _least_width(shown: TextTable, at: int) -> int:
    """Headings and texts may wrap, but a number or an interval stays on one line."""
    cells = _cells(shown, at)
    unbroken = cells if shown.numeric[at] else " ".join(cells).split()
    longest = max(map(len, [*unbroken, *shown.headings[at].split(), "abc"]))
    # Letters are wider than digits, and a text in many short lines is hard to read.
    return min(max(longest, max(map(len, cells), default=0) // 3) + 1, _WIDEST_WORD)


def _columns_that_fit(shown: TextTable) -> Iterator[list[int]]:
    widths = [_least_width(shown, at) + _BETWEEN for at in range(len(shown.headings))]
    places = [0]
    for at in range(1, len(widths)):
        if sum(widths[place] for place in (*places, at)) > _LINE + _BETWEEN:
            yield places
            places = [0]
        places.append(at)
    yield places


def _column_types(shown: TextTable, places: list[int]) -> str:
    """Their natural widths if those fit with ease, and else shares of the line."""
    room = _LINE - _BETWEEN * (len(places) - 1)
    full = [max(map(len, [shown.headings[at], *_cells(shown, at)])) for at in places]
    if sum(full) <= 0.7 * room:
        return "".join("r" if shown.numeric[at] else "l" for at in places)
    least = [_least_width(shown, at) for at in places]
    wanted = [max(min(most, _WIDEST_TEXT) - fewest, 0) + 1 for fewest, most in zip(least, full, strict=True)]
    spare = (room - sum(least)) / sum(wanted)
    types = []
    for at, fewest, more in zip(places, least, wanted, strict=True):
        share = (fewest + spare * more) / room - 0.0005  # rounded down
        width = rf"{share:.3f}\dimexpr\linewidth-{2 * (len(places) - 1)}\tabcolsep\relax"
        types.append(rf">{{\ragged{'left' if shown.numeric[at] else 'right'}\arraybackslash}}p{{{width}}}")
    return "\n  " + "\n  ".join(types)


def _escaped(text: str) -> str:
    """A long word, such as a web address or a checksum, may break at the end of a line."""
    text = unicodedata.normalize("NFC", printable(re.sub(r"\s+", " ", text)))
    pieces = []
    for place, words in enumerate(_LONG_WORD.split(text)):
        parts = re.findall(r".{1,8}", words) if place % 2 else [words]
        pieces.append(r"\allowbreak{}".join("".join(_SIGNS.get(one, one) for one in part) for part in parts))
    return _LIGATURE.sub(r"\1{}", "".join(pieces))


def _typed(text: str) -> str:
    return r"\texttt{" + _escaped(text).replace("'", r"\textquotesingle{}") + "}"


def _prose(text: str) -> str:
    pieces = enumerate(around_commands(text))
    return "".join(_typed(piece) if place % 2 else _escaped(piece) for place, piece in pieces)
