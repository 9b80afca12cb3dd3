"""Unpack zstd. pzstd, which packs the Lichess dumps, gives each frame's size, so threads can share those."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain

from whatwins.workers import Workers

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZstdError = zstd.ZstdError
# A frame, or a skippable one as pzstd begins with.
ZSTD_STARTS = (b"\x28\xb5\x2f\xfd", *(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)))

# A skippable frame of four bytes, which are the size of the next frame.
_PZSTD_HEADER, _PZSTD_HEADER_BYTES = b"\x50\x2a\x4d\x18\x04\x00\x00\x00", 12
_BYTES_OF_A_DUMPS_FRAME = 32 << 20
_PACKED_BYTES_A_STEP = 1 << 16
_BYTES_A_STEP = 1 << 18

_Read = Callable[[int], memoryview]


def zstd_pieces(read: _Read, workers: Workers) -> Iterator[bytes]:
    """Raises EOFError if a frame is cut short."""
    unsized = b""

    def sized_frames() -> Iterator[bytes]:
        nonlocal unsized
        while (unsized := _exactly(read, _PZSTD_HEADER_BYTES)).startswith(_PZSTD_HEADER):
            size = int.from_bytes(unsized[len(_PZSTD_HEADER) :], "little")
            frame = _exactly(read, min(size, _BYTES_OF_A_DUMPS_FRAME))
            if len(frame) < size or len(unsized) < _PZSTD_HEADER_BYTES:
                unsized += frame
                return
            yield frame

    if workers.jobs > 1:
        yield from chain.from_iterable(workers.map_locally(_begun, sized_frames()))
    yield from _unpacked(unsized, read, _BYTES_A_STEP)


def _exactly(read: _Read, size: int) -> bytes:
    """Fewer only at the end."""
    pieces = []
    while size and (piece := read(size)):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _begun(frame: bytes) -> Iterator[bytes]:
    """Its pieces, with no more unpacked ahead than a dump's frame holds."""
    pieces, ahead, size = _unpacked(frame, lambda _: memoryview(b""), 8 * _BYTES_A_STEP), [], 0
    while size < _BYTES_OF_A_DUMPS_FRAME and (piece := next(pieces, None)) is not None:
        ahead.append(piece)
        size += len(piece)
    return chain(ahead, pieces)


def _unpacked(packed: bytes | memoryview, read: _Read, step: int) -> Iterator[bytes]:
    """`zstd.open` takes smaller steps, and each waits for the GIL while other threads work."""
    while packed := packed or read(_PACKED_BYTES_A_STEP):
        frame = zstd.ZstdDecompressor()
        while not frame.eof:
            if frame.needs_input and not (packed := packed or read(_PACKED_BYTES_A_STEP)):
                raise EOFError
            yield frame.decompress(packed, step)
            packed = b""
        packed = frame.unused_data
