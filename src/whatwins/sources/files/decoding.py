"""Text in the encodings that people save it in."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

from whatwins.errors import DataError
from whatwins.sources.files.streams import PIECE_BYTES, Content, from_pieces

_MEND = "Save it all as UTF-8."


def narrowed(content: Content) -> Content:
    """UTF-16 as UTF-8. The other encodings already write ASCII as ASCII, and are left alone."""
    if not content.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content
    text = codecs.iterdecode(iter(lambda: content.read(PIECE_BYTES), b""), "utf-16", "replace")
    return from_pieces((piece.encode() for piece in text), content.name, content)


def decode_text(data: bytes, name: str = "The text") -> str:
    return "".join(_lines(io.BytesIO(data), name))


def as_utf8(stream: IO[bytes], name: str) -> IO[bytes]:
    lines = _lines(stream, name)
    return io.BufferedReader(from_pieces(iter(lambda: "".join(islice(lines, 64)).encode(), b""), name))


def _lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Without byte order marks. The first line that is not ASCII decides the encoding of all."""
    content = io.BufferedReader(narrowed(Content(stream.read, name)))
    text = io.TextIOWrapper(content, "utf-8", "surrogateescape", newline="")
    number = 1
    first_lines: dict[str, int] = {}
    while line := text.readline(PIECE_BYTES):
        if not line.isascii():
            data = line.encode(errors="surrogateescape")
            encoding = "UTF-8" if line.encode(errors="ignore") == data else "Windows-1252"
            first_lines.setdefault(encoding, number)
            if len(first_lines) > 1:  # Windows-1252 would take a line of UTF-8 too, and garble it
                found = ", but ".join(f"line {at} reads as {one}" for one, at in first_lines.items())
                raise DataError(f"{name}: {found}. {_MEND}")
            try:
                line = data.decode(encoding).replace("\ufeff", "")
            except UnicodeDecodeError:
                raise DataError(f"{name}: line {number} is not {encoding} or UTF-8. {_MEND}") from None
        yield line
        number += line.endswith(("\n", "\r"))
