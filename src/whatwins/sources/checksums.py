"""The SHA-256 of what an import reads: of a file's bytes, or of its games where there is no whole file."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PIECE_BYTES, _BYTES_AT_ONCE = 1 << 18, 1 << 22
# These follow from the other columns, or from the release.
_NOT_CONTENT = ("key", "content_key", "format")


class _Aside:
    """Does tasks in order on a thread of its own, since hashing would take a tenth of a reader's time."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._running: deque[Future[None]] = deque()

    def start(self, task: Callable[[Any], None], data: Any) -> None:
        self.wait(left_running=1)
        self._running.append(self._thread.submit(task, data))

    def wait(self, left_running: int = 0) -> None:
        while len(self._running) > left_running:
            self._running.popleft().result()


class FileChecksum:
    """Taken as the bytes pass through `read`, so that a month's dump is not read twice."""

    def __init__(self, read: Callable[[int], Any]) -> None:
        self._read, self._digest = read, hashlib.sha256()
        self._aside = _Aside()
        self._pieces: list[bytes] = []
        self._bytes = 0

    def read(self, size: int) -> bytes:
        piece = self._read(size) or b""
        self._pieces.append(piece)
        self._bytes += len(piece)
        if self._bytes >= _BYTES_AT_ONCE:
            self._aside.start(self._add, self._pieces)
            self._pieces, self._bytes = [], 0
        return piece

    def finish(self) -> str:
        """As sha256sum gives it. A reader may have had no use for the last bytes."""
        while self.read(_PIECE_BYTES):
            pass
        self._aside.wait()
        self._add(self._pieces)
        return self._digest.hexdigest()

    def _add(self, pieces: list[bytes]) -> None:
        for piece in pieces:
            self._digest.update(piece)


class GamesChecksum:
    """The same for the same games in the same order, however they are cut into batches."""

    def __init__(self) -> None:
        self._digests: dict[tuple[str, int], Any] = defaultdict(hashlib.sha256)
        self._aside = _Aside()

    def add(self, games: pa.Table) -> None:
        if len(games):
            self._aside.start(self._add, games)

    def finish(self) -> str:
        """Of the games so far."""
        self._aside.wait()
        return hashlib.sha256(b"".join(one.digest() for _, one in sorted(self._digests.items()))).hexdigest()

    def _add(self, games: pa.Table) -> None:
        for name, column in zip(games.column_names, games.columns, strict=True):
            if name not in _NOT_CONTENT:
                for chunk in filter(len, column.chunks):
                    for number, piece in enumerate(_as_bytes(chunk)):
                        self._digests[name, number].update(piece)


def _as_bytes(cells: pa.Array) -> Iterator[Any]:
    """Which cells are filled, and their values. Arrow's own buffers may hold anything under a null."""
    yield cells.is_valid().to_numpy(zero_copy_only=False).view(np.uint8)
    if cells.null_count == len(cells):
        return
    values = cells.drop_null()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.string(), pa.binary()):
        yield pc.binary_length(values).to_numpy()
        ends = np.frombuffer(values.buffers()[1], np.int32)
        yield memoryview(values.buffers()[2] or b"")[ends[values.offset] : ends[values.offset + len(values)]]
    else:
        yield values.to_numpy(zero_copy_only=False).view(np.uint8)
