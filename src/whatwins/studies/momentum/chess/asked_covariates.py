"""`--covariate` for chess: from a column or a SQL expression of the games to terms of the models."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import DataError, UsageError, suggestion
from whatwins.games.public_view import add_unpackers
from whatwins.games.schema import GAME_SCHEMA, MOVE_COLUMNS
from whatwins.games.selection import Selection

MOST_KINDS = 20
LARGEST = 1e100

_COLUMNS = (*GAME_SCHEMA.names, "as_white")
_TEXT = r"'[^']*'"
_AFTER_THE_GAME = {
    *MOVE_COLUMNS,
    *("score", "termination", "duration", "white_rating_change", "black_rating_change"),
}
_OWN_TERM = re.compile(
    r"alpha|beta|colour|rating|draw|first_game|(session|opponent)_(sum|form)|(rating_swing|recent_form)_\d+"
    r"|(last_)?berserk|(log_)?place|(win|loss)_on_time|earlier_results?|quickest_form"
    r"|fit|model|history|cohort|subset|row|player|game|game_id|started_at|win|recent_result"
)


class Covariate(NamedTuple):
    """`sql` is over a game's columns and `as_white`, and `columns` are those that it names."""

    name: str
    sql: str
    columns: frozenset[str]

    @classmethod
    def described_by(cls, given: str) -> "Covariate":
        """`given` is SQL, or White's column and Black's with a comma; either may follow `NAME=`."""
        name = text = given.strip()
        if (named := re.fullmatch(r"(\w+)\s*=(?!=)(.*)", text, re.DOTALL)) and named[
            1
        ].lower() not in _COLUMNS:
            name, text = named[1], named[2].strip()
        if pair := re.fullmatch(r"(\w+)\s*,\s*(\w+)", text):
            text = f"if(as_white, 1, -1) * ({pair[1]}::DOUBLE - {pair[2]}::DOUBLE)"
        with _blamed_on(name):
            sql = str(duckdb.SQLExpression(text))
        columns = frozenset(re.findall(r"\w+", re.sub(_TEXT, "", sql).lower())).intersection(_COLUMNS)
        sql = re.sub(
            rf'{_TEXT}|"?\b(moves|clocks|evaluations)\b"?',
            lambda found: f"unpack_{found[1]}({found[1]})" if found[1] else found[0],
            sql,
            flags=re.IGNORECASE,
        )
        return cls(f"{name} (covariate)" if _OWN_TERM.fullmatch(name) else name, sql, columns)


def read_covariates(given: Sequence[str]) -> list[Covariate]:
    covariates = [Covariate.described_by(text) for text in given]
    if len({covariate.name for covariate in covariates}) < len(covariates):
        raise UsageError("Two covariates have the same name.")
    return covariates


def try_covariates(selection: Selection, covariates: Sequence[Covariate]) -> list[str]:
    """Make them ready to load. Gives warnings, and raises UsageError for one that cannot be a term."""
    if covariates:
        add_unpackers(selection.database.connection)
    warnings = []
    for name, sql, columns in covariates:
        # WHERE refuses sums and windows, whose values would depend on which games are loaded together.
        with _blamed_on(name):
            (kind,) = selection.arrow(
                f"SELECT {sql} FROM (SELECT *, true AS as_white FROM games LIMIT 0) WHERE ({sql}) IS NULL"
            ).schema.types
        if pa.types.is_temporal(kind) or pa.types.is_nested(kind) or pa.types.is_binary(kind):
            raise UsageError(
                f"The covariate {name} must be a number, true or false, or text, such as hour(started_at) "
                "or clocks[10]."
            )
        if late := sorted(columns & _AFTER_THE_GAME):
            warnings.append(
                f"The covariate {name} uses {late[0]}, which is not known before the game. Allowing for it "
                "can hide or fake an effect of the last result."
            )
        sides = {column.partition("_")[0] for column in columns} & {"white", "black"}
        if sides and "as_white" not in columns:
            warnings.append(
                f"The covariate {name} has the same value whichever side the focal player has. For their "
                "own minus the opponent's give a pair, such as white_rating,black_rating, or use as_white."
            )
    return warnings


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_dictionary(column.type)


def count_kinds(column: pa.ChunkedArray, selected: np.ndarray) -> Counter[str]:
    return Counter(column.cast(pa.string()).filter(selected).drop_null().to_pylist())


def as_terms(
    name: str, column: pa.ChunkedArray, selected: np.ndarray, counts: Counter[str] | None = None
) -> dict[str, np.ndarray]:
    """NaN where it is missing. Text gives a term for each kind but the commonest.

    The kinds are counted in the `selected` rows, unless these are only a part of those in `counts`.
    """
    if not is_text(column):
        values = column.cast(pa.float64(), safe=False).to_numpy()
        if (np.abs(values[selected]) > LARGEST).any():
            raise DataError(f"The covariate {name} is infinite or beyond {LARGEST:g} in some game.")
        return {name: values}
    text = pd.Series(column.cast(pa.string()).to_numpy())
    counted = counts or count_kinds(column, selected)
    kinds = sorted(counted, key=lambda kind: (-counted[kind], kind))
    if len(kinds) > MOST_KINDS:
        raise DataError(
            f"The covariate {name} has {len(kinds):,} kinds of text, and the limit is {MOST_KINDS}. "
            f"Group them, as left(eco, 1) does, or test for one, as in eco = 'B01'."
        )
    if len(kinds) < 2:
        return {name: np.where(text.isna(), np.nan, 0)}
    return {f"{name}: {kind}": np.where(text.isna(), np.nan, text == kind) for kind in kinds[1:]}


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, ValueError) as error:
        fault = str(error).split("\n")[0]
        if unknown := re.search(r'Referenced column "(.*?)"', fault):
            fault = f"the games have no column {unknown[1]}.{suggestion(unknown[1], _COLUMNS)}"
        elif "WHERE clause" in fault or "UNNEST" in fault:
            fault = "it must come from one game alone, without sums over games or windows."
        raise UsageError(f"The covariate {name} is wrong: {fault}") from None
