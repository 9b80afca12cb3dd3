"""Text in the encodings that people save it in."""

import codecs
import io
import math
from collections.abc import Iterator
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from whatwins.errors import DataError
from whatwins.sources.files.streams import PIECE_BYTES, Content, from_pieces


def _best_reading(data: bytes) -> CharsetMatch | None:
    # Judged by how natural they look, short texts such as "≤2000 Arena" are misread. With that
    # judgement turned off, the first encoding that fits wins.
    encodings = ["utf_8", "utf_16", "cp1252"]
    return from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False
    ).best()


def decode_text(data: bytes, name: str = "The text") -> str:
    """Bytes in UTF-8, UTF-16 or Windows-1252, as text."""
    reading = _best_reading(data)
    if reading is None:
        raise DataError(f"{name} is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(reading)


def narrowed(content: Content) -> Content:
    """UTF-16 as UTF-8. The other encodings already write ASCII as ASCII, and are left alone."""
    reading = _best_reading(content.head[:4])
    if reading is None or reading.encoding != "utf_16":
        return content
    text = codecs.iterdecode(iter(lambda: content.read(PIECE_BYTES), b""), "utf-16", "replace")
    return from_pieces((piece.encode() for piece in text), content.name, content)


def as_utf8(stream: IO[bytes], name: str) -> IO[bytes]:
    """A stream of text in any encoding that `decode_text` takes, as UTF-8 without byte order marks."""

    def pieces(text: IO[bytes]) -> Iterator[bytes]:
        while piece := text.read(PIECE_BYTES):
            # An ASCII byte is sure to end a character.
            while not piece[-1:].isascii() and len(piece) < 2 * PIECE_BYTES and (more := text.read(1)):
                piece += more
            yield decode_text(piece, name).replace("\ufeff", "").encode()

    text = io.BufferedReader(narrowed(Content(stream.read, name)))
    return io.BufferedReader(from_pieces(pieces(text), name))
