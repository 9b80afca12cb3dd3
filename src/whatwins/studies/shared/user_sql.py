"""Checks of a user's SQL: the terms of `worth`, and the covariates of `momentum`."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import duckdb

from whatwins.errors import UsageError, suggestion

_TEXT_OR_COMMENT = re.compile(r"'[^']*'|--[^\n]*")


def columns_named(sql: str, known: Collection[str]) -> list[str]:
    words = re.findall(r"\w+", _TEXT_OR_COMMENT.sub(" ", sql).lower())
    return [word for word in words if word in known]


@contextmanager
def blamed_on(subject: str, row: str, known: Collection[str], hint: str = "") -> Iterator[None]:
    """Turns an error of SQL into a UsageError about the `subject`, such as 'term centre'.

    The SQL is about one `row`, such as 'game', with the `known` columns. `hint` follows an unknown one.
    """
    try:
        yield
    except (duckdb.Error, ValueError) as error:
        fault = str(error).split("\n")[0]
        if unknown := re.search(r'Referenced column "(.*?)"', fault):
            fault = f"{row}s have no column {unknown[1]}.{suggestion(unknown[1], known)}{hint}"
        elif "WHERE clause" in fault or "UNNEST" in fault:
            fault = f"it must come from one {row} alone, without sums over games, windows or UNNEST."
        elif "'-(BOOLEAN" in fault or "BOOLEAN)'" in fault:
            example = "e4 = 'P'" if "e4" in known else "eco = 'B01'"
            fault = f"true and false take no arithmetic. Make them numbers first, as in ({example})::INT."
        raise UsageError(f"The {subject} is wrong: {fault}") from None
