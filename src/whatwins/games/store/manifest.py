"""A store as readers see it: Parquet parts, and the manifest that says which of them count."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.errors import DataError
from whatwins.games.store.records import SourceRecord, warnings_about

FORMAT_VERSION = 1
MANIFEST = "whatwins-store.json"
PARTS = "parts"


@dataclass(frozen=True)
class Part:
    """One Parquet file of `GAME_SCHEMA`, which never changes. Its games are all dated or all undated.

    `reach` is the latest that a game can really have started, given that some dates are partial.
    """

    path: Path
    site: str
    variant: str
    games: int
    earliest: datetime | None
    latest: datetime | None
    reach: datetime | None

    def overlaps(self, since: datetime | None, until: datetime | None) -> bool:
        """Whether a game here may have started within these bounds, which are inclusive and in UTC."""
        if self.earliest is None or self.latest is None:
            return since is None and until is None
        return (since is None or self.latest >= since) and (until is None or self.earliest <= until)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        times = {"earliest": self.earliest, "latest": self.latest, "reach": self.reach}
        return {"path": self.path.name, "site": self.site, "variant": self.variant, "games": self.games} | {
            name: time and str(time) for name, time in times.items()
        }

    def read(self, columns: list[str] | None = None) -> pa.Table:
        try:
            with pq.ParquetFile(self.path) as file:
                return file.read(columns, use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise DataError(f"Cannot read {self.path}, a part of the store: {error}") from None


@dataclass(frozen=True)
class Store:
    """A store at one moment. No game is in two parts, and later imports do not change this view.

    `retired` gives the Unix time at which each file was replaced; it stays a while for earlier readers.
    """

    path: Path
    parts: tuple[Part, ...] = ()
    sources: tuple[SourceRecord, ...] = ()
    retired: dict[str, float] = field(default_factory=dict)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Store":
        folder = Path(path).resolve()
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT_VERSION:
                raise DataError(
                    f"The store {path} has format {manifest['format']}, and this whatwins reads up to "
                    f"format {FORMAT_VERSION}. Upgrade whatwins to use it."
                )
            return cls(
                folder,
                tuple(_part_from_json(str(folder), **part) for part in manifest["parts"]),
                tuple(SourceRecord.from_json(source) for source in manifest["sources"]),
                manifest["retired"],
            )
        except (FileNotFoundError, NotADirectoryError):
            raise DataError(f"There is no store at {path}. Make one with `whatwins import`.") from None
        except OSError as error:
            raise DataError(f"Cannot read the store {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{folder / MANIFEST} is damaged. Import the games into a new store.") from None

    def to_json(self) -> str:
        return json.dumps(
            {
                "format": FORMAT_VERSION,
                "parts": [part.as_json for part in self.parts],
                "sources": [vars(source) for source in self.sources],
                "retired": self.retired,
            }
        )

    @property
    def games(self) -> int:
        return sum(part.games for part in self.parts)

    @property
    def owners(self) -> list[tuple[str, str]]:
        """The site and name of each player who is in at least 95% of some source's games."""
        owners = [source.owner for source in self.sources if source.owner]
        return list({(site, name.lower()): (site, name) for site, name in owners}.values())

    @property
    def warnings(self) -> list[str]:
        """What any study of these games should repeat."""
        return warnings_about(self.sources)


def is_store(path: str | PathLike[str]) -> bool:
    try:
        return (Path(path) / MANIFEST).is_file()
    except OSError:
        return False


# Every commit reads the manifest under the lock, and the whole Lichess database has 30,000 parts.
@lru_cache(maxsize=100_000)
def _part_from_json(folder: str, path: str, site: str, variant: str, games: int, **times: Any) -> Part:
    parsed = {name: text and datetime.fromisoformat(text) for name, text in times.items()}
    return Part(Path(folder, PARTS, Path(path).name), site, variant, games, **parsed)
