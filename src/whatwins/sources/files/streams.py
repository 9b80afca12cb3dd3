"""From stored bytes to their contents, through any archives and encodings, for streams that need not seek."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import IO, Any

from whatwins.errors import DataError
from whatwins.sources.files.figure_lists import LIST_NAME, is_unchanged, read_list
from whatwins.workers import Workers

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Piece = bytes | memoryview

MAX_ARCHIVE_DEPTH = 4
ARCHIVE_SUFFIXES = (".zst", ".zstd", ".gz", ".gzip", ".bz2", ".xz", ".zip", ".tar", ".tgz")

_HEAD_BYTES = 1 << 16
PIECE_BYTES = 1 << 18
_ZIP_MEMBER = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_UNREADABLE = (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)

# A frame, or a skippable one as pzstd begins with.
_ZSTD_STARTS = (b"\x28\xb5\x2f\xfd", *(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)))

# A skippable frame of four bytes, which are the size of the next frame.
_PZSTD_HEADER, _PZSTD_HEADER_BYTES = b"\x50\x2a\x4d\x18\x04\x00\x00\x00", 12
_BYTES_OF_A_DUMPS_FRAME = 32 << 20
_BYTES_A_STEP = 1 << 20

_SAVE_AS_UTF8 = "Save it all as UTF-8."


class Content(io.RawIOBase):
    """The bytes that `read` gives, whose `head` can be seen first. An archive that is `cut` just ends."""

    def __init__(self, read: Callable[[int], Piece], name: str, within: "Content | None" = None) -> None:
        self.name, self.bytes_read = name, 0
        self._read, self._within = read, within
        self._is_cut = self._has_ended = False
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (piece := self._next_piece()):
            self.head += piece
        self._waiting = memoryview(self.head)

    @property
    def cut(self) -> bool:
        return self._is_cut or (self._has_ended and self._within is not None and self._within.cut)

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        piece = self.piece(len(target))
        memoryview(target).cast("B")[: len(piece)] = piece
        return len(piece)

    def piece(self, most: int) -> memoryview:
        """The next bytes, without a copy. None at all means the end."""
        waiting = self._waiting or memoryview(self._next_piece())
        piece, self._waiting = waiting[:most], waiting[most:]
        self.bytes_read += len(piece)
        return piece

    def _next_piece(self) -> Piece:
        piece: Piece = b""
        try:
            piece = b"" if self._has_ended else self._read(PIECE_BYTES)
        except EOFError:
            self._is_cut = True
        except _UNREADABLE as error:
            raise _unreadable(self.name, error) from None
        self._has_ended = not piece
        return piece


def _unreadable(name: str, error: Exception) -> DataError:
    if isinstance(error, OSError) and error.strerror:
        return DataError(f"Cannot read {name}: {error.strerror}.")
    return DataError(f"Cannot unpack {name}: {str(error).rstrip('.')}. Fetch or pack it again.")


def inner_suffix(name: str) -> str:
    """`.pgn` for `Games.PGN.zst`."""
    suffixes = [one for one in PurePosixPath(name.lower()).suffixes if one not in ARCHIVE_SUFFIXES]
    return suffixes[-1] if suffixes else ""


def is_hidden(name: str) -> bool:
    """What systems and editors leave beside a user's files."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def unpack(content: Content, workers: Workers | None = None, depth: int = 0) -> Iterator[Content]:
    """Each file in an archive, to be read before the next; or `content`, if it is none. Bytes decide."""
    for inner in _opened(content, workers or Workers()):
        if inner is content or _is_workbook(inner):
            yield inner
        elif depth == MAX_ARCHIVE_DEPTH:
            raise DataError(f"{inner.name} is packed more than {MAX_ARCHIVE_DEPTH} times over, the limit.")
        else:
            yield from unpack(inner, workers, depth + 1)


def _opened(content: Content, workers: Workers) -> Iterator[Content]:
    opener = next((one for magic, one in _DECOMPRESSORS.items() if content.head.startswith(magic)), None)
    try:
        if content.head.startswith(_ZSTD_STARTS):
            yield from_pieces(_zstd_pieces(io.BufferedReader(content), workers), content.name, content)
        elif opener:
            with opener(io.BufferedReader(content, PIECE_BYTES)) as file:
                yield Content(file.read1, content.name, content)
        elif content.head.startswith((_ZIP_MEMBER, b"PK\x05\x06")) and not _is_workbook(content):
            yield from _zip_members(content)
        elif content.head[257:263] in (b"ustar\0", b"ustar "):
            yield from _tar_members(content)
        else:
            yield content
    except (*_UNREADABLE, NotImplementedError) as error:
        raise _unreadable(content.name, error) from None


def _is_workbook(content: Content) -> bool:
    parts = (b"[Content_Types].xml", b"xl/workbook", b"xl/worksheets/", b"opendocument.spreadsheet")
    first_name = content.head[30 : 30 + int.from_bytes(content.head[26:28], "little")]
    is_first_part = first_name.startswith((b"[Content_Types]", b"_rels/", b"docProps/", b"xl/", b"mimetype"))
    return (
        content.head.startswith(_ZIP_MEMBER) and is_first_part and any(one in content.head for one in parts)
    )


def _is_wanted(member: str) -> bool:
    return not any(is_hidden(part) for part in PurePosixPath(member).parts if part != "..")


def _tar_members(content: Content) -> Iterator[Content]:
    with tarfile.open(fileobj=content, mode="r|") as archive:
        for member in archive:
            if member.isfile() and _is_wanted(member.name):
                inner = Content(_tar_reader(archive, member.size), f"{content.name}/{member.name}")
                yield inner
                if inner.cut:
                    return
    # A checksum around the archive comes last.
    for _ in range(64):
        content.read(PIECE_BYTES)
    if content.cut:
        yield Content(content.read, content.name, content)  # empty, and it says that it is cut


def _tar_reader(archive: Any, left: int) -> Callable[[int], bytes]:
    """`extractfile` would drop the read in which a cut archive ends."""

    def read(size: int) -> bytes:
        nonlocal left
        piece = archive.fileobj.read(min(size, left))
        if left and not piece:
            raise EOFError
        left -= len(piece)
        return piece

    return read


def _zip_members(content: Content) -> Iterator[Content]:
    with ExitStack() as stack:
        # A zip archive lists its members at its end.
        copy = stack.enter_context(tempfile.SpooledTemporaryFile(64 * PIECE_BYTES))
        shutil.copyfileobj(content, copy, PIECE_BYTES)
        try:
            archive = stack.enter_context(zipfile.ZipFile(copy))
        except zipfile.BadZipFile:
            raise DataError(
                f"{content.name} is truncated or damaged: a zip archive ends with the list of its files, and "
                "this has none. Fetch or pack it again."
            ) from None
        figures = _listed_figures(archive)
        for member in archive.infolist():
            name = f"{content.name}/{member.filename}"
            if not member.is_dir() and _is_wanted(member.filename):
                if member.flag_bits & 1:
                    raise DataError(f"{name} is locked with a password. Unpack it first.")
                if not is_unchanged(figures.get(member.filename), partial(archive.open, member)):
                    with archive.open(member) as file:
                        yield Content(file.read, name)


def _listed_figures(archive: zipfile.ZipFile) -> dict[str, str]:
    return {
        member.filename.removesuffix(LIST_NAME) + name: digest
        for member in archive.infolist()
        if PurePosixPath(member.filename).name == LIST_NAME and not member.flag_bits & 1
        for name, digest in read_list(archive.open(member)).items()
    }


def from_pieces(pieces: Iterator[Piece], name: str, within: Content | None = None) -> Content:
    filled = filter(None, pieces)
    return Content(lambda _: next(filled, b""), name, within)


def whole_lines(content: Content) -> Content:
    """Without the last line if the archive is cut there, as half a row could pass for a whole one."""

    def pieces() -> Iterator[bytes]:
        held = b""
        while piece := content.read(PIECE_BYTES):
            held += piece
            whole = held.rfind(b"\n") + 1 or (len(held) if len(held) > PIECE_BYTES else 0)
            yield held[:whole]
            held = held[whole:]
        if not content.cut:
            yield held

    return from_pieces(pieces(), content.name, content)


def _zstd_pieces(file: io.BufferedReader, workers: Workers) -> Iterator[bytes]:
    """pzstd, which packs the Lichess dumps, gives each frame's size, so threads can share those.

    Raises EOFError if a frame is cut short.
    """
    unsized = b""

    def sized_frames() -> Iterator[bytes]:
        nonlocal unsized
        while (unsized := file.read(_PZSTD_HEADER_BYTES)).startswith(_PZSTD_HEADER):
            size = int.from_bytes(unsized[len(_PZSTD_HEADER) :], "little")
            frame = file.read(min(size, _BYTES_OF_A_DUMPS_FRAME))
            if len(frame) < size or len(unsized) < _PZSTD_HEADER_BYTES:
                unsized += frame
                return
            yield frame

    if workers.jobs > 1:
        yield from chain.from_iterable(workers.map_locally(_unpacked_ahead, sized_frames()))
    yield from _unpacked(unsized, file.read1)


def _unpacked_ahead(frame: bytes) -> Iterator[bytes]:
    """Its pieces, with no more unpacked ahead than a dump's frame holds."""
    pieces, ahead, size = _unpacked(frame, lambda _: b""), [], 0
    while size < _BYTES_OF_A_DUMPS_FRAME and (piece := next(pieces, None)) is not None:
        ahead.append(piece)
        size += len(piece)
    return chain(ahead, pieces)


def _unpacked(packed: bytes, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """`zstd.open` takes smaller steps, and each waits for the GIL while other threads work."""
    while packed := packed or read(PIECE_BYTES):
        frame = zstd.ZstdDecompressor()
        while not frame.eof:
            if frame.needs_input and not (packed := packed or read(PIECE_BYTES)):
                raise EOFError
            yield frame.decompress(packed, _BYTES_A_STEP)
            packed = b""
        packed = frame.unused_data


def narrowed(content: Content) -> Content:
    """UTF-16 as UTF-8. The other encodings already write ASCII as ASCII, and are left alone."""
    if not content.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content
    text = codecs.iterdecode(iter(lambda: content.read(PIECE_BYTES), b""), "utf-16", "replace")
    return from_pieces((piece.encode() for piece in text), content.name, content)


def decode_text(data: bytes, name: str = "The text") -> str:
    return "".join(_decoded_lines(io.BytesIO(data), name))


def as_utf8(stream: IO[bytes], name: str) -> IO[bytes]:
    lines = _decoded_lines(stream, name)
    return io.BufferedReader(from_pieces(iter(lambda: "".join(islice(lines, 64)).encode(), b""), name))


def _decoded_lines(stream: IO[bytes], name: str) -> Iterator[str]:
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
                raise DataError(f"{name}: {found}. {_SAVE_AS_UTF8}")
            try:
                line = data.decode(encoding).replace("\ufeff", "")
            except UnicodeDecodeError:
                raise DataError(
                    f"{name}: line {number} is not {encoding} or UTF-8. {_SAVE_AS_UTF8}"
                ) from None
        yield line
        number += line.endswith(("\n", "\r"))
