"""Which columns of a contest table hold what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whatwins.errors import UsageError
from whatwins.options import Options, option


@dataclass(frozen=True)
class TableOptions(Options):
    """How to read any table, of chess or not. Every command that reads takes these."""

    panel = "Tables"


@dataclass(frozen=True)
class ContestOptions(Options):
    """Column names, as they are given. Two columns are a pair, or one text with a comma."""

    panel = "Contest tables"

    winner: str | None = option(None, "COL", "The column of winners; goes with --loser.")
    loser: str | None = option(None, "COL", "The column of losers.")
    sides: str | Sequence[str] | None = option(
        None, "COL,COL", "The columns of the two sides; goes with --scores."
    )
    scores: str | Sequence[str] | None = option(None, "COL,COL", "Their scores. The higher wins.")
    time: str | None = option(None, "COL", "Dates, or a number such as the round. By default, row order.")
    ratings: str | Sequence[str] | None = option(
        None, "COL,COL", "Their ratings before the contest. By default, computed."
    )
    home: str | None = option(None, "COL", "The column that names the side at home.")
    neutral: str | None = option(None, "COL", "True where nobody is at home.")
    covariate: tuple[str, ...] = option(
        (),
        "COL[,COL]",
        "A further term, or one column for each side. In `momentum` on chess: a column of the games, a pair, "
        "or NAME=SQL.",
        accepts="str | Sequence[str | Sequence[str]]",
    )


@dataclass(frozen=True)
class ContestColumns:
    """Without `scores`, the first of `sides` is the winner. A covariate has one column, or one a side."""

    sides: tuple[str, ...]
    scores: tuple[str, ...] = ()
    time: str | None = None
    ratings: tuple[str, ...] = ()
    home: str | None = None
    neutral: str | None = None
    covariates: tuple[tuple[str, ...], ...] = ()

    @property
    def titles(self) -> list[str]:
        others = [self.time, self.home, self.neutral, *(title for pair in self.covariates for title in pair)]
        return [*self.sides, *self.scores, *self.ratings, *filter(None, others)]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "ContestColumns | None":
        """None where no column is named, as for chess."""
        given = {name: options[name] for name in ContestOptions.__annotations__ if options.get(name)}
        if not given:
            return None
        naming = given.keys() & {"winner", "loser", "sides", "scores"}
        if naming not in ({"winner", "loser"}, {"sides", "scores"}):
            raise UsageError(
                "A contest table needs --winner COL --loser COL, or --sides COL,COL --scores COL,COL."
            )
        if "neutral" in given and "home" not in given:
            raise UsageError("--neutral marks the contests in which --home does not hold; give --home too.")
        covariates = given.get("covariate", ())
        columns = cls(
            _pair("sides", given.get("sides") or (given["winner"], given["loser"])),
            _pair("scores", given.get("scores")),
            given.get("time"),
            _pair("ratings", given.get("ratings")),
            given.get("home"),
            given.get("neutral"),
            tuple(map(_titles, [covariates] if isinstance(covariates, str) else covariates)),
        )
        if any(len(titles) > 2 for titles in columns.covariates):
            raise UsageError("--covariate takes one column, or one for each side. Repeat it for more.")
        if "winner" in given and columns.home and columns.home.lower() in map(str.lower, columns.sides):
            raise UsageError(
                "The winner's or loser's column is not a home side. --home takes a column that names "
                "whoever was at home."
            )
        return columns


def _titles(given: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(str(title).strip() for title in (given.split(",") if isinstance(given, str) else given))


def _pair(flag: str, given: str | Sequence[str] | None) -> tuple[str, ...]:
    titles = () if given is None else _titles(given)
    if titles and (len(titles) != 2 or titles[0].lower() == titles[1].lower()):
        raise UsageError(f"The {flag} need two different columns, such as a,b; not {','.join(titles)!r}.")
    return titles
