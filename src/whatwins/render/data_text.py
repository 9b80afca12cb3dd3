"""A result as text for programs: CSV that a spreadsheet will not run, and JSON."""

import json
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whatwins.result import Result, json_lines

# Text that starts like a formula gets a leading apostrophe. So does such text that already has
# apostrophes in front, so that a reader can always take exactly one off.
FORMULA_START = r"^('*[=+\-@\t\r])"

_ROWS_AT_ONCE = 20_000


def as_csv(table: pd.DataFrame) -> str:
    guarded = table.astype(object).replace(FORMULA_START, r"'\1", regex=True)
    return guarded.to_csv(index=False, lineterminator="\n")


def json_pieces(result: Result) -> Iterator[str]:
    """`Result.to_dict` as text, a piece at a time: as Python objects, a million rows would take gigabytes."""
    fields = replace(result, tables={}, sections=[], skipped=[]).to_dict()
    del fields["tables"]
    yield json.dumps(fields, indent=2).removesuffix("\n}") + ',\n  "tables": {'
    for number, (name, table) in enumerate(result.tables.items()):
        yield f"{',' if number else ''}\n    {json.dumps(name)}: ["
        yield from _json_rows(table)
        yield "\n    ]"
    yield "\n  }"
    if result.sections or result.skipped:
        yield ',\n  "sections": ['
        for number, section in enumerate(result.sections):
            yield ",\n" if number else "\n"
            yield from json_pieces(section)
        yield f'],\n  "skipped": {json.dumps(result.skipped)}'
    yield "\n}\n"


def _json_rows(table: pd.DataFrame) -> Iterator[str]:
    for first in range(0, len(table), _ROWS_AT_ONCE):
        lines = json_lines(table.iloc[first : first + _ROWS_AT_ONCE])
        yield ("," if first else "") + ",".join(f"\n      {line}" for line in lines)
