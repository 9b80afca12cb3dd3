"""The options that say how a table is read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

from whatwins.errors import UsageError, one_of
from whatwins.options import Options, option

SIDES = ("white", "black")
_NAMING_CONTESTS = {"winner", "loser", "sides", "scores", "outcome"}
IGNORED = "ignore"
STUDIES_OF_CONTESTS = (
    "The studies that take a contest table are ranking, momentum, calibration, summary and report."
)

# What a column of a chess table can be taken for, and the names that it is known by, the best first.
TITLES_BY_ROLE = {
    **{
        side + ending: tuple(title.replace("SIDE", side) for title in titles)
        for ending, titles in {
            "": ("SIDE", "SIDE name", "SIDE player", "SIDE username", "players SIDE user name", "SIDE id"),
            "_result": ("SIDE result",),
            "_rating": ("SIDE elo", "SIDE rating", "SIDE rtg", "players SIDE rating"),
            "_rating_change": ("SIDE rating diff", "SIDE rating change", "players SIDE rating diff"),
            "_title": ("SIDE title", "players SIDE user title"),
            "_berserk": ("SIDE berserk",),
            "_clocks": ("clocks SIDE", "SIDE clocks"),
        }.items()
        for side in SIDES
    },
    "result": ("result", "score", "white score", "winner"),
    "drawn": (),
    "started_at": (
        *("started at", "created at", "utc timestamp", "UTCDate", "game start time"),
        *("date", "date played", "datetime", "timestamp"),
    ),
    "time_of_day": ("UTCTime", "start time", "time"),
    "year": ("year",),
    "month": ("month",),
    "day": ("day",),
    "ended_at": ("end time",),
    "time_control": ("time control",),
    "time_control_minutes": ("increment code",),
    "initial_time": ("initial time", "time initial", "clock initial", "base time"),
    "increment": ("increment", "time increment", "clock increment"),
    "time_class": ("time class", "speed"),
    "variant": ("variant", "rules", "game rules"),
    "start_fen": ("initial fen", "start fen", "initial setup", "FEN"),
    "moves": ("moves", "movetext", "AN", "SAN", "uci", "pgn"),
    "clocks": ("clocks",),
    "evaluations": ("evaluations", "evals"),
    "evaluated_by": ("evaluated by",),
    "eco": ("ECO", "opening eco"),
    "opening": ("opening", "opening name", "ECOUrl"),
    "variation": ("variation", "opening variation", "variation name"),
    "subvariation": ("subvariation",),
    "termination": ("termination", "victory status", "status"),
    "rated": ("rated",),
    "tournament": ("tournament",),
    "paired_by": ("paired by",),
    "event": ("event",),
    "round": ("round",),
    "site": ("site",),
    "url": ("link", "url", "game url"),
    "game_id": ("game id",),
    "lichess_id": ("lichess id",),
}


def _role_and_column(given: Any) -> tuple[str, str]:
    pair = given.split("=", 1) if isinstance(given, str) else list(given)
    if len(pair) != 2:
        raise UsageError(f"--column takes ROLE=COL, such as started_at=Played; not {given!r}.")
    role = str(pair[0]).strip().replace("-", "_")
    return one_of("--column role", role, [*TITLES_BY_ROLE, IGNORED]), str(pair[1] or "").strip()


@dataclass(frozen=True)
class TableOptions(Options):
    """How to read any table, of chess or not. Every command that reads takes these."""

    panel = "Tables"

    column: tuple[Any, ...] = option(
        (),
        "ROLE=COL",
        "Which column of a chess table is white, result, started_at and so on. ignore=COL leaves one out.",
        read=_role_and_column,
        accepts="str | Sequence[str] | Mapping[str, str]",
    )
    sheet: tuple[str, ...] = option(
        (), "NAME", "Read only this sheet of a workbook. By default, all that have the columns.", read=str
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        roles = [role for role, _ in self.column if role != IGNORED]
        if twice := [role for role in roles if roles.count(role) > 1]:
            raise UsageError(f"--column names two columns for {twice[0]}.")

    @property
    def roles(self) -> dict[str, str]:
        """A role whose title is '' is left empty."""
        return {role: title for role, title in self.column if role != IGNORED}

    @property
    def ignored(self) -> list[str]:
        return [title for role, title in self.column if role == IGNORED]


@dataclass(frozen=True)
class ContestOptions(Options):
    """Column names, as they are given. Two columns are a pair, or one text with a comma."""

    panel = "Contest tables"

    winner: str | None = option(None, "COL", "The column of winners; goes with --loser.")
    loser: str | None = option(None, "COL", "The column of losers.")
    drawn: str | None = option(None, "COL", "True where it was a draw; goes with --winner and --loser.")
    sides: str | Sequence[str] | None = option(
        None, "COL,COL", "The columns of the two sides; goes with --scores or --outcome."
    )
    scores: str | Sequence[str] | None = option(None, "COL,COL", "Their scores. The higher wins.")
    outcome: str | None = option(
        None,
        "COL[:FIRST,SECOND]",
        "Who won: a name, a side's column, or 1, 0.5 and 0; or other labels, as in Winner:Red,Blue.",
    )
    time: str | Sequence[str] | None = option(
        None,
        "COL[,COL...]",
        "Dates, seasons, or a number such as the round. A time of day joins its date, and any other later "
        "column breaks ties. By default, row order.",
    )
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
    overlap: str | None = option(
        None,
        "HOW",
        "For a contest table that may correct an earlier one: replace that, add these as other contests, or "
        "merge the two, counting equal rows once. In chess, replace corrects the result of a game with "
        "an id, and add keeps apart the games of two files that have only a result.",
        choices=("replace", "add", "merge"),
    )

    def columns(self) -> "ContestColumns | None":
        """None where no column is named, as for chess."""
        # A study of chess may have covariates too.
        given = {one.name for one in fields(self) if getattr(self, one.name)} - {"covariate", "overlap"}
        if not given:
            return None
        naming = given & _NAMING_CONTESTS
        if naming not in ({"winner", "loser"}, {"sides", "scores"}, {"sides", "outcome"}):
            raise UsageError(
                "A contest table needs --winner COL --loser COL, or --sides COL,COL with --scores COL,COL "
                "or --outcome COL. For a table of chess games, use --column."
            )
        if self.neutral and not self.home:
            raise UsageError("--neutral marks the contests in which --home does not hold; give --home too.")
        if self.drawn and self.scores:
            raise UsageError("With --scores, equal scores are a draw; leave out --drawn.")
        sides = _pair("sides", self.sides or (self.winner, self.loser))
        if self.winner and self.home and str(self.home).lower() in map(str.lower, sides):
            raise UsageError(
                "The winner's or loser's column is not a home side. --home takes a column that names "
                "whoever was at home."
            )
        covariates = tuple(map(_titles, self.covariate))
        if any(len(titles) > 2 for titles in covariates):
            raise UsageError("--covariate takes one column, or one for each side. Repeat it for more.")
        outcome, labels = _outcome(self.outcome)
        time, time_is = _time(self.time)
        return ContestColumns(
            sides,
            _pair("scores", self.scores),
            outcome,
            labels,
            self.drawn,
            time,
            time_is,
            _pair("ratings", self.ratings),
            self.home,
            self.neutral,
            covariates,
        )


def refuse_contest_columns(command: str, given: Collection[str], known: Collection[str]) -> None:
    """For a command that reads only chess. `given` and `known` are the keywords that it got and takes."""
    if "column" in known and "winner" not in known and _NAMING_CONTESTS.intersection(given):
        raise UsageError(
            f"{command} needs games of chess. {STUDIES_OF_CONTESTS} "
            "To name the columns of a table of chess games, use --column ROLE=COL."
        )


@dataclass(frozen=True)
class ContestColumns:
    """Without `scores` or `outcome`, the first of `sides` is the winner.

    `labels` in the outcome stand for the first side, the second, and then draws. `time_is` says how to take
    numbers in the first column of `time`. A covariate has one column, or one a side.
    """

    sides: tuple[str, ...]
    scores: tuple[str, ...] = ()
    outcome: str | None = None
    labels: tuple[str, ...] = ()
    drawn: str | None = None
    time: tuple[str, ...] = ()
    time_is: str | None = None
    ratings: tuple[str, ...] = ()
    home: str | None = None
    neutral: str | None = None
    covariates: tuple[tuple[str, ...], ...] = ()

    @property
    def has_winner_first(self) -> bool:
        return not (self.scores or self.outcome)

    @property
    def roles(self) -> list[tuple[str, str]]:
        """Each column that is named, and what it is taken for."""
        sides = ("winner", "loser") if self.has_winner_first else ("first side", "second side")
        pairs = [
            *zip(self.sides, sides, strict=True),
            *zip(self.scores, ("first score", "second score"), strict=False),
            *zip(self.ratings, (f"rating of {side}" for side in sides), strict=False),
            *((getattr(self, role), role) for role in ("outcome", "drawn", "home", "neutral")),
            *((title, "time") for title in self.time),
            *((title, "covariate") for titles in self.covariates for title in titles),
        ]
        return [(title, role) for title, role in pairs if title]


def _titles(given: Any) -> tuple[str, ...]:
    return tuple(str(title).strip() for title in (given.split(",") if isinstance(given, str) else given))


def _pair(keyword: str, given: Any) -> tuple[str, ...]:
    titles = () if given is None else _titles(given)
    if titles and (len(titles) != 2 or titles[0].lower() == titles[1].lower()):
        raise UsageError(f"The {keyword} need two different columns, such as a,b; not {','.join(titles)!r}.")
    return titles


def _outcome(given: str | None) -> tuple[str | None, tuple[str, ...]]:
    title, colon, rest = (given or "").partition(":")
    if not colon or "," not in rest:
        return given, ()
    labels = _titles(rest)
    if len({label.lower() for label in labels} - {""}) < len(labels):
        raise UsageError(f"--outcome needs different labels, as in Winner:Red,Blue; not {given!r}.")
    return title.strip(), labels


def _time(given: str | Sequence[str] | None) -> tuple[tuple[str, ...], str | None]:
    titles = _titles(given or ())
    if titles and (kind := titles[0].rpartition(":"))[2] in ("date", "order") and kind[0]:
        return (kind[0], *titles[1:]), kind[2]
    return titles, None
