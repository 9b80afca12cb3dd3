"""Write docs/results.md from the declared columns. A test fails while the page is out of date."""

from itertools import groupby
from pathlib import Path

from tools.columns import SHARED, TABLES, Meanings, Table

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
HEAD = """<!-- `python -m tools.write_results` writes this page from tools/columns.py. -->
# The main tables

What a row and each column mean. `--table NAME` prints a table, and in Python it is `result.tables["NAME"]`.
Columns that end in `_lower` and `_upper` bound a 95% interval. [Terms](terms.md) explains the units."""


def page() -> str:
    parts = [HEAD, "## Shared columns"]
    for name, meanings in SHARED.items():
        parts += [f"The *{name}* columns:", bullets(meanings)]
    for study, tables in groupby(TABLES, lambda table: table.study):
        parts.append(f"## {study}")
        for table in tables:
            parts += [opening(table), bullets(table.own | table.optional)]
    return "\n\n".join(filter(None, parts)) + "\n"


def opening(table: Table) -> str:
    text = f"**`{table.name}`**{' of contests' if table.contests else ''}: a row is {table.row}."
    if table.shared:
        text += f" Shared columns: {', '.join(f'*{name}*' for name in table.shared)}."
    return text


def bullets(meanings: Meanings) -> str:
    return "\n".join(
        f"- {', '.join(f'`{name}`' for name in names.split())}: {meaning}."
        for names, meaning in meanings.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
