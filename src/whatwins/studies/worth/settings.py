import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from whatwins.errors import UsageError, suggestion
from whatwins.options import Options, option, switch
from whatwins.studies.shared.settings import RegressionSettings, StudySettings

THIRDS = ("early", "middle", "late")
SIDE_BY_SIDE = ("random", *THIRDS)
ALL = "all"
MOST_TERMS = 40

# Each built-in term, and what one unit of it is.
BUILT_IN = {
    "clock": "each second ahead on the clock",
    "clock_curve": "each second on the clock",
    "berserk": "going berserk",
    "castled": "having castled",
    "to_move": "having the move",
    "mobility": "each extra legal move",
    "doubled_pawns": "a doubled pawn",
    "isolated_pawns": "an isolated pawn",
    "passed_pawns": "a passed pawn",
    "bishop_pair": "the bishop pair",
    "rooks_on_open_files": "a rook on an open file",
    "knights_on_rim": "a knight on the rim",
    "evaluation": "each pawn of the engine's evaluation",
}
_PIECES = ("pawn", "knight", "bishop", "rook", "queen", "king")
_NAME = re.compile(r"[^\W\d]\w{0,39}")


class AskedTerm(NamedTuple):
    """`definition` is SQL or a function, or None for a built-in term."""

    name: str
    definition: str | Callable[..., Any] | None = None


def _checked_term(given: Any) -> AskedTerm:
    if callable(given):
        given = (getattr(given, "__name__", "term").replace("<lambda>", "term"), given)
    elif isinstance(given, str):
        name, equals, sql = given.partition("=")
        given = (name, sql if equals else None)
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)):
        raise UsageError(f"A term is a built-in name, NAME=SQL or a function, not {given!r}.")
    name, definition = given[0].strip(), given[1]
    if definition is None:
        if "," in name:
            raise UsageError(f"Give --term once for each term, or in Python a list, not {name[:60]!r}.")
        name = re.sub(r"[\s-]+", "_", name.lower())
        if name not in (*BUILT_IN, *_PIECES):
            raise UsageError(
                f"Unknown term {given[0]!r}.{suggestion(name, (*BUILT_IN, *_PIECES))} "
                f"Choose from: {', '.join(BUILT_IN)}; or write your own as NAME=SQL."
            )
    elif not _NAME.fullmatch(name):
        raise UsageError(
            f"A term of your own is NAME=SQL, where NAME is one word of up to 40 letters, not {name[:60]!r}."
        )
    elif not (callable(definition) or (isinstance(definition, str) and definition.strip())):
        raise UsageError(f"The term {name} needs SQL or a function, such as {name}=white_castled.")
    return AskedTerm(name, definition)


def _checked_snapshot(given: str, names: tuple[str, ...] = SIDE_BY_SIDE) -> str:
    from whatwins.rules.board import MAX_PLIES

    snapshot = str(given).strip().lower()
    if ply := re.fullmatch(r"ply\s*[:= ]\s*([0-9]{1,9})", snapshot):
        if not 0 < int(ply[1]) < MAX_PLIES:
            raise UsageError(f"--snapshot ply:N takes 1 to {MAX_PLIES - 1:,} half-moves, not {ply[1]}.")
        return f"ply:{int(ply[1])}"
    if snapshot in names:
        return snapshot
    choices = f"Choose from: {', '.join(names)}, or ply:N as in ply:20."
    if snapshot == ALL:
        raise UsageError(
            "--snapshot all is only for `whatwins positions`. A fit takes one position of each game, or it "
            f"would count each result many times. {choices}"
        )
    raise UsageError(f"Unknown snapshot {given!r}.{suggestion(snapshot, names)} {choices}")


def fixed_ply(snapshot: str) -> int | None:
    return int(snapshot.removeprefix("ply:")) if snapshot.startswith("ply:") else None


@dataclass(frozen=True)
class SnapshotSettings(Options):
    """Which position of each game is looked at."""

    snapshot: str = option(
        "random",
        "WHEN",
        "The position of each game to use: random; early, middle or late (thirds); "
        "or ply:N (after N half-moves).",
        read=_checked_snapshot,
    )
    quiet_positions: bool = switch("Only positions that are not in the middle of an exchange.")


@dataclass(frozen=True)
class PositionSettings(SnapshotSettings):
    """A table, unlike a fit, may have every position of a game."""

    snapshot: str = option(
        "random",
        "WHEN",
        "The position of each game to write: random; early, middle or late (thirds); "
        "ply:N (after N half-moves); or all, for a row before every half-move.",
        read=partial(_checked_snapshot, names=(*SIDE_BY_SIDE, ALL)),
    )


@dataclass(frozen=True)
class WorthSettings(SnapshotSettings, StudySettings):
    """What anything in a position is worth, in Elo: the clock, castling, or a term of your own.

    Each term is White's less Black's, and is fitted beside the rating gap, the colour and the pieces.

    Returns
    -------
    Result
        With the tables `effects` and `contrasts`, and on request `clock_curve`, `squares`
        and one of `by_rating`, `by_speed`, `by_ply` and `by_variant`.

    Examples
    --------
    On the command line: ``whatwins worth games.pgn --term castled --term "centre=e4 = 'P'" --by rating``

    >>> effects = whatwins.worth("games.pgn", term=["castled", "centre=e4 = 'P'"]).tables["effects"]
    >>> list(effects["term"])[-2:]
    ['castled', 'centre']
    """

    term: tuple[AskedTerm, ...] = option(
        (),
        "TERM",
        f"What to value: {', '.join(BUILT_IN)}; or NAME=SQL over the columns of positions. In Python also a "
        "function of their data frame, or a mapping from names to SQL or functions. By default every "
        "built-in term that most of the games have, but for the evaluation.",
        read=_checked_term,
        accepts="str | Callable | Iterable[str | Callable] | Mapping[str, str | Callable] | None",
    )
    by: str | None = option(
        None,
        "WHAT",
        "Also fit within groups: rating, speed, ply or variant.",
        choices=("rating", "speed", "ply", "variant"),
    )
    contrast: tuple[str, ...] = option(
        (), "FORMULA", 'A sum or a ratio of terms, such as "knight + bishop - rook" or "pawn / clock".'
    )
    squares: tuple[str, ...] = option((), "PIECE", "Value this piece on each square.", choices=_PIECES)
    regression: RegressionSettings = field(default_factory=RegressionSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [term.name.lower() for term in self.term]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"Two terms are named {twice[0]}. Give each its own name.")
        if len(names) > MOST_TERMS:
            raise UsageError(f"A fit takes at most {MOST_TERMS} terms, not {len(names):,}.")
        if "to_move" in names and fixed_ply(self.snapshot):
            raise UsageError(
                f"At {self.snapshot} the same side always has the move, so to_move needs another --snapshot."
            )
        if self.term or self.contrast:
            from whatwins.studies.worth.contrasts import read_contrast
            from whatwins.studies.worth.terms import own_term

            # So that a slip is told before a long import, not after.
            for name, definition in self.term:
                if definition is not None:
                    own_term(name, definition)
            for text in self.contrast:
                read_contrast(text)
