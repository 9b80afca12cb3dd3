"""Checks of a user's SQL: `--where`, the terms of `worth`, and the covariates of `momentum`."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import duckdb

from whatwins.errors import UsageError, suggestion

_TEXT_OR_COMMENT = re.compile(r"'[^']*'|--[^\n]*")
_UNSTEADY_FUNCTIONS = re.compile(
    r"random|gen_random_uuid|uuid(v\d)?|setseed|(next|curr|set)val|now|today|ago|transaction_timestamp"
    r"|(get_)?current_\w+|txid_current|pg_\w+_time"
)
_UNSTEADY_WORDS = re.compile("current_(date|time|timestamp)|localtime(stamp)?")


class ParsedCondition(NamedTuple):
    """`names` are in lower case: its columns, and perhaps the variables of its lambdas."""

    text: str
    names: tuple[str, ...]


def enclosed(condition: str) -> str:
    """In parentheses, which a comment at its end cannot swallow."""
    return f"({condition}\n)"


@lru_cache(maxsize=256)
def parsed_condition(text: str) -> ParsedCondition:
    """Raises UsageError unless it is one expression about one row, which is the same on every run."""

    def refusal(fault: str) -> UsageError:
        return UsageError(f'The filter "{text}" is wrong: {fault}')

    # What parses both bare and enclosed has neither a further clause nor a parenthesis of ours to close.
    with duckdb.connect(config={"threads": 1}) as connection:
        for form in (text, enclosed(text)):
            sql = f"SELECT 1 WHERE {form}".replace("\0", "\\")
            tree = json.loads(connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
            if tree["error"]:
                fault = f"{tree['error_message'].splitlines()[0]}. " if tree["error_type"] == "parser" else ""
                raise refusal(f"{fault}--where takes one condition, such as \"surface = 'Clay'\".")
    names = []
    for node in _nodes(tree):
        if node["class"] in ("SUBQUERY", "WINDOW"):
            raise refusal("it must be about one game or contest alone, without subqueries or windows.")
        if node["class"] in ("STAR", "POSITIONAL_REFERENCE", "PARAMETER"):
            raise refusal("it must name its columns, and have no * or ? in their place.")
        function = node.get("function_name", "").lower()
        # In moves.len() the parser takes the column for a schema.
        name = (node.get("column_names") or [node.get("catalog") or node.get("schema") or ""])[0].lower()
        is_age_today = function == "age" and len(node.get("children") or node.get("arguments", ())) == 1
        if is_age_today or _UNSTEADY_FUNCTIONS.fullmatch(function) or _UNSTEADY_WORDS.fullmatch(name):
            raise refusal(
                f"{function or name} differs from run to run. Write out a date; or for a sample, "
                "use hash(game_id) % 10 = 0."
            )
        if name and not (function and name in ("main", "system")):
            names.append(name)
    return ParsedCondition(text, tuple(dict.fromkeys(names)))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """The expressions in DuckDB's parse of a statement."""
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)


def unknown_column(error: BaseException | None) -> str | None:
    """The one that an error of SQL complains of."""
    found = re.search(r'Referenced column "(.*?)"', str(error).split("\n")[0])
    return found[1] if found else None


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
        if unknown := unknown_column(error):
            fault = f"{row}s have no column {unknown}.{suggestion(unknown, known)}{hint}"
        elif "WHERE clause" in fault or "UNNEST" in fault:
            fault = f"it must come from one {row} alone, without sums over games, windows or UNNEST."
        elif "'-(BOOLEAN" in fault or "BOOLEAN)'" in fault:
            example = "e4 = 'P'" if "e4" in known else "eco = 'B01'"
            fault = f"true and false take no arithmetic. Make them numbers first, as in ({example})::INT."
        elif re.search(
            "Could not convert string.*source column|Cannot compare values of type.*VARCHAR", fault
        ):
            fault += ". Where a column holds some text, TRY_CAST(column AS DOUBLE) gives its numbers."
        raise UsageError(f"The {subject} is wrong: {fault}") from None
