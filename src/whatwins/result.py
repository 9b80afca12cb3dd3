"""What every study returns. `api.result` adds the methods that show it."""

import json
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from whatwins.games.filters import FunnelStep
from whatwins.games.schema import SIMULATED_MARK
from whatwins.version import __version__

if TYPE_CHECKING:  # An import returns a Result too, and needs no DuckDB.
    from whatwins.games.selection import Selection

Sureness = Literal["sure", "likely", "unsure"]


class Figure(NamedTuple):
    """A number to set large, such as ("Scandinavian, as Black", "-62 Elo", "-90 to -35; 812 games")."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Answer:
    """A question and its answer, in a player's words. Pages and the terminal lead with these.

    `headline` answers in a few words, and `detail` gives the number with its interval. `weight` is how
    much the answer matters, from 0 for a curiosity to 1 for what the reader came for. `warning` is what
    weakens this very claim. `charts` and `tables` name the evidence, the best first. Answers that are
    `pinned` open the page, in their own order, whatever the others weigh. A `topic` of a word or two
    has a place in the navigation, at its first answer. `boards` names a gallery of positions to show with it.
    `brief` stands in for a pinned answer's detail where room is short, as on a phone.
    One that `is_empty` says only that nothing stands out, or that the games cannot say, and is folded away.
    """

    question: str
    headline: str
    detail: str = ""
    weight: float = 0.5
    sureness: Sureness = "sure"
    warning: str = ""
    charts: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    pinned: bool = False
    topic: str = ""
    boards: str = ""
    brief: str = ""
    is_empty: bool = False

    def to_dict(self) -> dict[str, Any]:
        """What it says. The other fields only arrange a page."""
        said = {
            name: getattr(self, name) for name in ("question", "headline", "detail", "warning", "sureness")
        }
        return said | {"is_empty": self.is_empty, "figures": [figure._asdict() for figure in self.figures]}


@dataclass(frozen=True)
class Found:
    """What one part of a study adds to its `Result`."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


def sureness_of(lower: float, upper: float) -> Sureness:
    """How sure it is that a value is not zero, from its 95% interval. "Sure" is three standard errors."""
    if not (lower > 0 or upper < 0):
        return "unsure"
    return "sure" if abs(lower + upper) >= 1.5 * (upper - lower) else "likely"


class Origin(NamedTuple):
    """Where the games came from, for the head of a page and the foot of a saved figure."""

    sources: tuple[str, ...] = ()
    simulated: bool = False
    variant_warning: str = ""  # the one warning that casts no doubt: it only says which variant was taken


class SourceRead(NamedTuple):
    """`games` were read from it. `checksum` is a SHA-256 of what `checksum_of` says: the whole `file`, the
    `games` as they were read, or the manifest of a `store` that remembers neither. It is not
    `whole` if `--max-games` or a stopped import left some games unread. `columns` are a contest table's, each
    with what it was taken for, which a command that names a store does not say."""

    name: str
    games: int
    checksum: str
    checksum_of: str
    whole: bool = True
    columns: tuple[tuple[str, str], ...] = ()


class Provenance(NamedTuple):
    """The command that gives a result again, and what it read. `period` has the first and last day."""

    command: str = ""
    sources: tuple[SourceRead, ...] = ()
    period: tuple[date, date] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "sources": [source._asdict() | {"columns": dict(source.columns)} for source in self.sources],
            "period": self.period and [day.isoformat() for day in self.period],
        }


@dataclass(frozen=True)
class Result:
    """The answer of a study.

    `findings` are plain sentences, most important first. `tables` are tidy data frames, the main one
    first. `games` is the number of rows fitted. `posteriors` holds each Bayesian model's samples as an
    ArviZ object. A report holds its studies in `sections`, and in `skipped` why others could not run.
    `answers` are what a page leads with. `fitted_rows` are the rows of momentum's models, if asked for.
    `note` is a line under the leading answers: which engine was used, or what one would add.
    `provenance` has the command and the sources' checksums. `methods` is a paragraph on how the result was
    made, to adapt for a paper, and `references` are the works that it cites.
    """

    study: str
    title: str
    games: int
    settings: dict[str, Any] = field(default_factory=dict)
    funnel: list[FunnelStep] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    posteriors: MutableMapping[str, Any] = field(default_factory=dict)
    sections: Sequence["Result"] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
    fitted_rows: pd.DataFrame | None = None
    note: str = ""
    provenance: Provenance = field(default_factory=Provenance)
    methods: str = ""
    references: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        parts = {"sections": [section.to_dict() for section in self.sections], "skipped": self.skipped}
        return {
            "study": self.study,
            "version": __version__,
            "title": self.title,
            "settings": json.loads(json.dumps(self.settings, default=str)),
            "provenance": self.provenance.to_dict(),
            "games": int(self.games),
            "funnel": [{"step": step, "games": int(games)} for step, games in self.funnel],
            "answers": [answer.to_dict() for answer in self.answers],
            "findings": self.findings,
            "warnings": self.warnings,
            "methods": self.methods,
            "references": self.references,
            "tables": {name: json_rows(table) for name, table in self.tables.items()},
            **(parts if self.sections or self.skipped else {}),
        }


class Staged(NamedTuple):
    """A study whose slowest part comes last. `early` can be shown meanwhile."""

    early: Result
    finish: Callable[[], Result]


def json_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON holds them: times in ISO 8601, and null for what is missing or infinite."""
    return json.loads(f"[{','.join(json_lines(table))}]")


def json_lines(table: pd.DataFrame) -> list[str]:
    text = table.to_json(
        orient="records", lines=True, date_format="iso", double_precision=15, default_handler=str
    )
    return text.strip().splitlines()


def short_name(source: str) -> str:
    """Files are named without their folders, which would tell a page's readers nothing."""
    return source if source.startswith("lichess-db:") else PurePath(source).name or source


def origin_of(selection: "Selection") -> Origin:
    short = [short_name(source.name) for source in selection.database.store.sources]
    marked = "SELECT 1 FROM selected WHERE site = 'other' AND ends_with(event, ?) LIMIT 1"
    simulated = "other" in selection.sites and selection.arrow(marked, [SIMULATED_MARK]).num_rows > 0
    return Origin(tuple(dict.fromkeys(short)), simulated, selection.variant_warning)


def with_origin(result: Result, origin: Origin) -> Result:
    title = f"{result.title} (simulated)" if origin.simulated else result.title
    return replace(result, origin=origin, title=title)
