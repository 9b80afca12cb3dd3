"""Which column of a table was taken for what, and which were left out."""

import shlex
from collections.abc import Iterable, Sequence

from whatwins.errors import UsageError
from whatwins.sources.tables.rows import Rows, TableColumn, column_key

LEFT_OUT = "left out"
# A game is known again whichever of these a column is.
_HARMLESS = {LEFT_OUT, "eco", "opening", "variation", "subvariation", "increment"}

Receipt = Sequence[tuple[str, str, str]]


def receipt(head: Rows, taken: Iterable[tuple[str, str]]) -> list[tuple[str, str, str]]:
    """The table, column and role of each column in turn. `taken` has titles, in any spelling, and roles."""
    roles: dict[str, list[str]] = {}
    for title, role in taken:
        roles.setdefault(column_key(title), []).append(role)
    return [
        (head.file, title[:100], " and ".join(dict.fromkeys(roles.get(key, [LEFT_OUT]))))
        for title, key in zip(head.titles, head.keys, strict=True)
        if key
    ]


def require_same_roles(new: Receipt, earlier: Iterable[Receipt]) -> None:
    """Read by other columns, a stored table's games would count twice, or stay as they were."""
    for old in earlier:
        roles = {(table, title): role for table, title, role in old}
        if all((table, title) in roles for table, title, _ in new):
            for table, title, role in new:
                if roles[table, title] != role and not {roles[table, title], role} <= _HARMLESS:
                    raise UsageError(
                        f"The store already holds {table}, read with other flags: its column {title} was "
                        f"{roles[table, title]}, not {role}. Give the same flags, or import it into a "
                        "new store."
                    )


def left_out_columns(
    head: Rows, taken: Iterable[tuple[str, str]], ignored: Sequence[str]
) -> list[TableColumn]:
    """The columns that were left out, and that the user has not said to ignore."""
    settled = {"", *(column_key(title) for title, _ in taken), *map(column_key, ignored)}
    return [head.column_at(place) for place, key in enumerate(head.keys) if key not in settled]


def flag_to_ignore(title: str) -> str:
    return f"--column {shlex.quote(f'ignore={title}')}"


def left_out_warning(title: str, looks_like: str, flag: str, value: str) -> str:
    return (
        f"the column {title} looks like {looks_like}, and was left out. To use it, give "
        f"{flag} {shlex.quote(value)}; otherwise {flag_to_ignore(title)}."
    )
