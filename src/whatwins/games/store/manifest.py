"""A store as readers see it: Parquet parts, and the manifest that says which of them count."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from whatwins.errors import DataError
from whatwins.folders import expanded
from whatwins.games.schema import FORMAT_VERSION
from whatwins.games.store import migration
from whatwins.games.store.parts import Part
from whatwins.games.store.records import SourceRecord, warnings_about
from whatwins.text import counted, first_few
from whatwins.workers import Outcome

MANIFEST = "whatwins-store.json"
PARTS = "parts"
DISPUTES_REMEMBERED = 1000
_SECONDS_BETWEEN_TRIES = (0.01, 0.03, 0.1, 0.3, 1)


class Loss(NamedTuple):
    """A faulty part that was dropped. With it, the store had `games_around` of its kind and its dates."""

    part: Part
    games_around: int


@dataclass(frozen=True)
class Store:
    """A store at one moment. No game is in two parts, and later imports do not change this view.

    `retired` gives the Unix time at which each file was replaced; it stays a while for earlier readers.
    `disputes` describes, by site and id, each game that came again with another result.
    `aliases` are the pairs that `import --alias` was given.
    """

    path: Path
    parts: tuple[Part, ...] = ()
    sources: tuple[SourceRecord, ...] = ()
    retired: dict[str, float] = field(default_factory=dict)
    losses: tuple[Loss, ...] = ()
    disputes: dict[str, str] = field(default_factory=dict)
    aliases: tuple[tuple[str, str], ...] = ()

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Store":
        folder = expanded(path).resolve()
        try:
            manifest = json.loads(with_retries((folder / MANIFEST).read_bytes))
            if manifest["format"] > FORMAT_VERSION:
                raise DataError(
                    f"The store {path} has format {manifest['format']}, and this whatwins reads up to "
                    f"format {FORMAT_VERSION}. Upgrade whatwins to use it."
                )
            manifest = migration.upgraded(manifest)
            return cls(
                folder,
                tuple(_part(folder, part) for part in manifest["parts"]),
                tuple(SourceRecord.from_json(source) for source in manifest["sources"]),
                manifest["retired"],
                tuple(Loss(_part(folder, part), games) for part, games in manifest["losses"]),
                manifest["disputes"],
                tuple(map(tuple, manifest["aliases"])),
            )
        except (FileNotFoundError, NotADirectoryError):
            raise DataError(f"There is no store at {path}. Make one with `whatwins import`.") from None
        except OSError as error:
            raise DataError(f"Cannot read the store {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{folder / MANIFEST} is damaged. Import the games into a new store.") from None

    def to_json(self) -> str:
        manifest = {
            "format": FORMAT_VERSION,
            "parts": [part.as_json for part in self.parts],
            "sources": [vars(source) for source in self.sources],
            "retired": self.retired,
            "losses": [(loss.part.as_json, loss.games_around) for loss in self.losses],
            "disputes": self.disputes,
            "aliases": self.aliases,
        }
        return json.dumps(manifest)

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
        return warnings_about(self.sources) + self.warnings_about_games

    @property
    def warnings_about_games(self) -> list[str]:
        """Those that belong to no one source."""
        warnings = []
        lost = list(dict.fromkeys(record.name for record in self.sources if record.lost))
        superseded = list(dict.fromkeys(name for loss in self.losses for name in loss.part.sources))
        fate = "were lost with a faulty part of the store; import them again."
        if lost:
            warnings.append(f"Games of {first_few(lost)} {fate}")
        elif superseded:
            warnings.append(
                f"Games of an earlier version of {first_few(superseded)} {fate} "
                "If the later version stands for them, import it with --overlap replace."
            )
        results = {record.name: record.undated_results for record in self.sources if record.undated_results}
        stored = sum(part.undated_results for part in self.parts)
        if len(results) > 1 and stored < sum(results.values()) and not self.losses:
            warnings.append(
                f"{first_few(list(results))} have games with only a result and no date. "
                "Those that are alike in two files were taken for copies. If the files hold different games, "
                "read them with --overlap add, into a new store if you use one."
            )
        if self.disputes:
            at_least = "At least " if len(self.disputes) == DISPUTES_REMEMBERED else ""
            warnings.append(
                f"{at_least}{counted(len(self.disputes), 'game')} came again with another result, and the "
                f"first result was kept ({first_few(list(self.disputes.values()), '; ')}"
                "). To settle that, import the right version with --overlap replace."
            )
        return warnings + migration.warnings_about(self.parts)


def with_retries(use_manifest: Callable[[], Outcome]) -> Outcome:
    """Windows refuses to replace a file while it is read, and the reverse. Studies read without the lock."""
    for wait in _SECONDS_BETWEEN_TRIES:
        with suppress(PermissionError):
            return use_manifest()
        time.sleep(wait)
    return use_manifest()


def is_store(path: str | PathLike[str]) -> bool:
    try:
        return (expanded(path) / MANIFEST).is_file()
    except OSError:
        return False


def _part(folder: Path, described: dict[str, Any]) -> Part:
    lists = {name: tuple(described[name]) for name in ("sources", "sample")}
    return _part_from_json(str(folder), **described | lists)


# Every commit reads the manifest under the lock, and the whole Lichess database has 30,000 parts.
@lru_cache(maxsize=100_000)
def _part_from_json(folder: str, path: str, **described: Any) -> Part:
    for name in ("earliest", "latest", "reach"):
        described[name] = described[name] and datetime.fromisoformat(described[name])
    return Part(Path(folder, PARTS, Path(path).name), **described)
