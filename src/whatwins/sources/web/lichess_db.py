"""`lichess-db:VARIANT/FROM..TO`: months of the Lichess database, which stay compressed."""

import hashlib
import re
import shutil
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rich.filesize import decimal

from whatwins.errors import DataError, UsageError, suggestion
from whatwins.folders import whole_file
from whatwins.progress import progress
from whatwins.rules.variants import VARIANTS
from whatwins.sources.files.finding import file_sources, read_stream
from whatwins.sources.files.streams import from_pieces
from whatwins.sources.source import Batch, ReadOptions
from whatwins.sources.web.service import Connection, Service, TryAgain, log
from whatwins.workers import Workers

DATABASE = Service("The Lichess database", "lichess-db", "https://database.lichess.org")

_FOLDERS = {variant: variant for variant in VARIANTS} | {
    "king-of-the-hill": "kingOfTheHill",
    "racing-kings": "racingKings",
    "three-check": "threeCheck",
}
_MONTH = re.compile(r"(\d{4})[-./](0?[1-9]|1[0-2])", re.ASCII)
_AS_STORED = {"Accept-Encoding": "identity"}  # so that sizes and ranges count the file's own bytes


@dataclass(frozen=True)
class DumpMonth:
    variant: str
    month: str
    size: int | None
    fingerprint: str | None  # its published SHA-256
    warnings: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"lichess-db:{self.variant}/{self.month}"

    @property
    def path(self) -> Path:
        """Lichess now and then makes a month again, so the checksum is part of the name."""
        checksum = self.fingerprint or "unverified"
        return DATABASE.folder / f"{self.variant}-{self.month}-{checksum[:12]}.pgn.zst"

    def read(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        warnings = list(self.warnings)
        if self.fingerprint is None:
            warnings.append(f"Lichess lists no checksum for {self.name}, so it was not verified.")
        games = 0
        for batch in self._batches(options, workers):
            games += batch.games.num_rows
            if games == options.max_games and batch.games.num_rows:
                warnings.append(
                    f"These are the first games of {self.name}, not a random sample of the month."
                )
            yield replace(batch, warnings=warnings + batch.warnings)
            warnings = []

    def _batches(self, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
        if options.max_games is not None and not self.path.exists():
            with closing(self._chunks(0)) as chunks:
                yield from read_stream(from_pieces(chunks, self.name), self.name, options, workers)
            return
        with DATABASE.turn():
            if not self.path.exists():
                with whole_file(self.path, resumable=True) as part:
                    self._download(part)
        for source in file_sources(self.path):
            yield from source.read(options, workers)

    def _download(self, part: Path) -> None:
        part.touch()
        resumed = part.stat().st_size > 0
        self._complete(part)
        if self.fingerprint in (None, _checksum(part)):
            return
        part.unlink()
        if not resumed:
            raise DataError(
                f"The download of {self.name} does not match its published checksum, and was deleted. "
                "Run the same command to fetch it again."
            )
        log.info("The part of %s from an earlier run was damaged. Starting again.", self.name)
        self._download(part)

    def _complete(self, part: Path) -> None:
        have = part.stat().st_size
        missing = None if self.size is None else max(self.size - have, 0)
        free = shutil.disk_usage(part.parent).free
        if missing is not None and missing > free:
            raise DataError(
                f"{self.name} needs {decimal(missing)}, and {part.parent} has {decimal(free)} free. "
                "Move the cache with WHATWINS_DOWNLOADS, or take a taste with --max-games."
            )
        amount = "size unknown" if missing is None else decimal(missing) + (" left" if have else "")
        log.info("Downloading %s (%s) to %s.", self.name, amount, part.parent)
        with (
            progress(f"Downloading {self.name}", missing, in_bytes=True) as bar,
            part.open("ab") as file,
            closing(self._chunks(have)) as chunks,
        ):
            for chunk in chunks:
                bar.advance(file.write(chunk))

    def _chunks(self, position: int) -> Generator[bytes, None, None]:
        """The file's bytes from `position` on. After a fault, it asks for the rest."""
        url = _file_url(self.variant, self.month)
        with DATABASE.connect(_AS_STORED) as connection:
            for attempt in connection.attempts():
                headers = {"Range": f"bytes={position}-"} if position else {}
                with attempt, connection.open(url, headers=headers) as response:
                    if response.status_code == 416:  # nothing is left
                        return
                    if not response.is_success:
                        raise connection.refusal(response)
                    unwanted = 0 if response.status_code == 206 else position
                    for chunk in response.iter_bytes():
                        if len(chunk) > unwanted:
                            connection.note_progress()
                            position += len(chunk) - unwanted
                            yield chunk[unwanted:]
                        unwanted = max(unwanted - len(chunk), 0)
                    if self.size is not None and position < self.size:
                        raise TryAgain("the connection broke")


class _Asked(NamedTuple):
    variant: str
    first: str | None  # a month such as 2021-06, or None for an open end
    last: str | None


def dump_months(typed: str) -> list[DumpMonth]:
    """The months that `VARIANT/FROM..TO` names, oldest first. Tells their size."""
    asked = _parse(typed)
    try:
        with DATABASE.connect(_AS_STORED) as connection:
            months = _listed_months(connection, asked)
    except DataError as failure:
        months = _cached_months(asked, failure)
    to_fetch = [month for month in months if not month.path.exists()]
    if total := sum(month.size or 0 for month in to_fetch):
        log.info(
            "lichess-db:%s has %s that is not in the cache. --max-games fetches only the start.",
            typed.strip(),
            decimal(total),
        )
    return months


def _listed_months(connection: Connection, asked: _Asked) -> list[DumpMonth]:
    variant = asked.variant
    listing = _listing(connection, variant, "list.txt")
    listed = sorted(set(re.findall(r"_rated_([0-9]{4}-[0-9]{2})\.pgn\.zst", listing)))
    if not listed:
        raise DataError(f"The Lichess database lists no {variant} files.")
    first, last = asked.first or listed[0], asked.last or listed[-1]
    extent = f"The Lichess database has {variant} games from {listed[0]} to {listed[-1]}"
    wanted = [month for month in listed if first <= month <= last]
    if not wanted:
        raise DataError(f"{extent}, and none of the months asked for.")
    absent = _months_from(first, last) - len(wanted)
    notes = (f"{extent}, and lacks {absent} of the months asked for.",) if absent else ()
    sums = _listing(connection, variant, "sha256sums.txt")
    lines = re.findall(r"(?m)^(\w{64}) +\S+_(\d{4}-\d\d)\.pgn\.zst\s*$", sums, re.ASCII)
    checksums = {month: checksum.lower() for checksum, month in lines}
    return [
        DumpMonth(variant, month, _size(connection, variant, month), checksums.get(month), notes)
        for month in wanted
    ]


def _cached_months(asked: _Asked, failure: DataError) -> list[DumpMonth]:
    """What stands in for a server that has failed, unless a month that was asked for is missing."""
    variant, first, last = asked
    files = sorted(
        DATABASE.folder.glob(f"{variant}-????-??-*.pgn.zst"), key=lambda file: file.stat().st_mtime
    )
    newest = {file.name.removeprefix(f"{variant}-")[:7]: file for file in files}
    wanted = sorted(month for month in newest if (first or month) <= month <= (last or month))
    if not wanted:
        raise failure
    if len(wanted) < _months_from(first or wanted[0], last or wanted[-1]):
        raise DataError(f"{failure} Of the months asked for, the cache has only {', '.join(wanted)}.")
    span = wanted[0] if len(wanted) == 1 else f"{wanted[0]}..{wanted[-1]}"
    note = f"The Lichess database could not be asked, so lichess-db:{variant}/{span} was read from the cache."
    months = []
    for month in wanted:
        file = newest[month]
        checksum = None if "unverified" in file.name else _checksum(file)
        months.append(DumpMonth(variant, month, file.stat().st_size, checksum, (note,)))
        if months[-1].path != file:
            raise DataError(f"{failure} The cached file {file} is damaged: delete it.")
    return months


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parse(typed: str) -> _Asked:
    name, _, span = (part.strip() for part in typed.partition("/"))
    by_letters = {folder.lower(): variant for variant, folder in _FOLDERS.items()}
    variant = by_letters.get(re.sub(r"[-_ ]", "", name.lower()))
    example = "as in lichess-db:atomic/2021-01 or lichess-db:atomic/2021-01..2021-06"
    if variant is None:
        raise UsageError(
            f"Unknown variant {name!r}.{suggestion(name, _FOLDERS)} "
            f"Choose from {', '.join(_FOLDERS)}, {example}."
        )
    ends = [end.strip() for end in (span.split("..", 1) if ".." in span else (span, span))]
    matches = [_MONTH.fullmatch(end) for end in ends]
    if not any(ends) or any(end and not match for end, match in zip(ends, matches, strict=True)):
        raise UsageError(f"lichess-db:{typed} must name its months, {example}.")
    first, last = (f"{match[1]}-{match[2]:0>2}" if match else None for match in matches)
    if first and last and first > last:
        raise UsageError(f"The months run backwards: write lichess-db:{variant}/{last}..{first}.")
    return _Asked(variant, first, last)


def _months_from(first: str, last: str) -> int:
    return 12 * (int(last[:4]) - int(first[:4])) + int(last[5:]) - int(first[5:]) + 1


def _file_url(variant: str, month: str) -> str:
    # Built here and not taken from the list, whose addresses would lead away from a mirror.
    folder = _FOLDERS[variant]
    return f"{DATABASE.url}/{folder}/lichess_db_{folder}_rated_{month}.pgn.zst"


def _listing(connection: Connection, variant: str, name: str) -> str:
    answer = connection.fetch(f"{DATABASE.url}/{_FOLDERS[variant]}/{name}")
    if not answer.is_success:
        raise connection.refusal(answer)
    return answer.text


def _size(connection: Connection, variant: str, month: str) -> int | None:
    answer = connection.fetch(_file_url(variant, month), "HEAD")
    length = answer.headers.get("Content-Length", "")
    return int(length) if answer.is_success and length.isdecimal() else None
