"""The terms of a fit: the pieces, the built-in terms, and the user's own.

A `Term` is counted on the board, on the fast path. Any other is worked out from columns of the positions.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from whatwins.errors import DataError, UsageError, suggestion
from whatwins.games.database import task_connection
from whatwins.games.user_sql import blamed_on, columns_named
from whatwins.rules.features import CHECKS, FEATURES, IN_HAND, PIECES
from whatwins.rules.stored_games import Term
from whatwins.studies.worth.next_moves import NEXT_MOVE
from whatwins.studies.worth.positions import COLUMNS, Snapshot, names_for
from whatwins.studies.worth.settings import AskedTerm

# The clock as a curve has a term for the seconds within each of these stretches.
CLOCK_STRETCHES = {
    f"clock_{low}_to_{high}" if high < np.inf else f"clock_over_{low}": (low, high)
    for low, high in pairwise((0, 10, 20, 40, 80, 160, 320, 640, np.inf))
}

_OF_PAWNS = ("doubled_pawns", "isolated_pawns", "passed_pawns", "rooks_on_open_files")
_MEANINGLESS = {"antichess": ("castled",), "racing-kings": ("castled", "pawn", *_OF_PAWNS)}
_TAKEN_NAMES = ("rating", "white", *PIECES, *(f"horde_{piece}" for piece in PIECES), *IN_HAND, *CHECKS)
_ABOUT_COLUMNS = " `whatwins positions` writes them all, and text goes in single quotes."
_ABOUT_THE_MOVE = " The next move and its columns come after the position, so a term cannot use them."


@dataclass(frozen=True)
class ColumnTerm:
    """`of` gives a number for each game, or NaN. It must pickle. It uses these `columns` of positions."""

    of: Callable[[Snapshot], np.ndarray]
    columns: tuple[str, ...]

    @property
    def known_columns(self) -> tuple[str, ...]:
        """Empty for a function: it is given every column, and which it uses is not known."""
        return () if len(self.columns) == len(COLUMNS) else self.columns


AnyTerm = Term | ColumnTerm


def material_terms(variant: str, *, board_only: bool = False) -> dict[str, Term]:
    """Every term is positive for what White has, and negative for what Black has."""
    names = [name for name in PIECES if makes_sense(name, variant)]
    if variant == "horde":
        # One pawn of thirty-six is not one pawn of eight, so each army has its own values.
        return {name: Term(name, white=0) for name in names} | {
            f"horde_{name}": Term(name, black=0) for name in names
        }
    if not board_only:
        names += {"crazyhouse": IN_HAND, "three-check": CHECKS}.get(variant, ())
    return {name: Term(name) for name in names}


def makes_sense(name: str, variant: str) -> bool:
    return variant == "antichess" if name == "king" else name not in _MEANINGLESS.get(variant, ())


def asked_terms(asked: AskedTerm) -> dict[str, AnyTerm]:
    """One as a rule. A piece is among the material terms already."""
    name, definition = asked
    if definition is not None:
        return {name: own_term(name, definition)}
    if name == "clock_curve":
        return {
            stretch: ColumnTerm(partial(_seconds_within, *ends), ("clock",))
            for stretch, ends in CLOCK_STRETCHES.items()
        }
    if name in PIECES:
        return {}
    if name == "berserk":
        return {name: ColumnTerm(_berserk, (name,))}
    return {name: Term(name) if name in FEATURES else ColumnTerm(partial(_column, name), (name,))}


def own_term(name: str, definition: str | Callable[[pd.DataFrame], Any]) -> ColumnTerm:
    """Raises UsageError for a name that is taken, or SQL that cannot work."""
    if name.lower() in (*_TAKEN_NAMES, *CLOCK_STRETCHES, "clock_curve"):
        raise UsageError(f"The fit has a term named {name} already. Choose another name.")
    if callable(definition):
        return ColumnTerm(partial(_by_function, name, definition), tuple(COLUMNS))
    columns = tuple(dict.fromkeys(["ply", *columns_named(definition, COLUMNS)]))
    _check_sql(name, definition, columns)
    return ColumnTerm(partial(_by_sql, name, definition, columns), columns)


def _column(name: str, snapshot: Snapshot) -> np.ndarray:
    return np.asarray(COLUMNS[name](snapshot))


def _berserk(snapshot: Snapshot) -> np.ndarray:
    """A game that does not say counts as free of it, as in `calibration`: Lichess tags only a berserk."""
    return np.nan_to_num(snapshot.berserk())


def _seconds_within(low: float, high: float, snapshot: Snapshot) -> np.ndarray:
    return np.subtract(*np.clip(snapshot.clocks, low, high))


def _check_sql(name: str, sql: str, columns: tuple[str, ...]) -> None:
    no_positions = Snapshot.of_no_games().columns(columns)
    hint = _ABOUT_THE_MOVE if columns_named(sql, NEXT_MOVE.names) else _ABOUT_COLUMNS
    with task_connection() as connection, blamed_on(f"term {name}", "position", COLUMNS, hint):
        positions, expression = connection.from_arrow(no_positions), duckdb.SQLExpression(sql)
        (kind,) = positions.select(expression).types
        # A filter refuses sums and windows, whose values would depend on how the games are batched.
        positions.filter(expression.isnull())
    if not re.search("INT$|INTEGER$|^(BOOLEAN|FLOAT|DOUBLE)$|^DECIMAL", str(kind)):
        raise UsageError(f"The term {name} must be a number, or true or false, but it is of type {kind}.")


def _by_sql(name: str, sql: str, columns: tuple[str, ...], snapshot: Snapshot) -> np.ndarray:
    with task_connection() as connection:
        try:
            values = duckdb.SQLExpression(sql).cast(duckdb.sqltype("DOUBLE"))
            table = connection.from_arrow(snapshot.columns(columns)).select(values).to_arrow_table()
        except duckdb.Error as error:
            raise DataError(f"The term {name} failed on these games: {error}") from None
    return table[0].to_numpy()


def _by_function(name: str, function: Callable[[pd.DataFrame], Any], snapshot: Snapshot) -> np.ndarray:
    positions = snapshot.columns(names_for(snapshot.variant)).to_pandas()
    try:
        given = function(positions)
    except (KeyError, AttributeError) as error:
        wanted = error.args[0] if isinstance(error, KeyError) else error.obj is positions and error.name
        hint = suggestion(wanted, positions.columns) if isinstance(wanted, str) else ""
        if hint and wanted not in positions:
            raise UsageError(f"The term {name} is wrong: positions have no column {wanted}.{hint}") from error
        raise
    try:
        values = pd.Series(given)
        if isinstance(given, pd.Series):
            values = values.reindex(positions.index)  # it may have sorted or dropped rows
        numbers = values.astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if len(numbers) != len(positions) or np.ndim(given) != 1:
        raise UsageError(
            f"The function for the term {name} must give one number for each row of its data frame."
        )
    return numbers
