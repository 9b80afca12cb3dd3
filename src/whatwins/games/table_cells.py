"""The columns of contest tables as they were given, read back from `table_cells` with their types."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.games.database import Database, GamesView
from whatwins.games.schema import column_key
from whatwins.games.store.parts import Part
from whatwins.games.store.records import SourceRecord
from whatwins.text import counted, first_few, listed

_DAY = r"\d{4}-\d\d-\d\d"
# A column has the first type that all its cells fit. A number with a zero in front is a code.
_TYPES = {
    "BIGINT": r"-?(0|[1-9]\d{0,17})",
    "HUGEINT": r"-?(0|[1-9]\d{0,37})",
    "DOUBLE": r"-?((0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?|inf)",
    "BOOLEAN": "(?i)true|false|yes|no",
    "DATE": _DAY,
    "TIMESTAMP": rf"{_DAY}( \d\d:\d\d:\d\d(\.\d+)?)?",
    "TIME": r"\d\d?:\d\d(:\d\d(\.\d+)?)?",
}
# Of the columns of `games`, those that say something of a contest.
_FILLED = {"site", "game_id", "variant", "white", "black", "started_at", "time_known", "score", "contest"}
_FILLED |= {"white_rating", "black_rating"}
_ROLES_OF_THE_RESULT = re.compile("winner|loser|score|outcome|drawn")
_TITLES_OF_THE_RESULT = re.compile(
    r"winner|loser|score|goal|result|outcome|margin|minutes|duration|method|finish|^[wl]_|\b(won|lost)\b"
)


class Layout(NamedTuple):
    """So many `rows` of the table with this `label` have these `titles`: None if no cell was kept."""

    label: str
    titles: list[str] | None
    rows: int


class OwnColumns(NamedTuple):
    """`texts` has the `key` of each contest and its cells. `sql` gives each named column from those."""

    texts: pa.Table
    sql: dict[str, str]
    warnings: list[str]


class TableCells:
    """Those of the contests in some parts."""

    def __init__(self, database: Database, parts: Sequence[Part]) -> None:
        self._database = database
        self._records = [record for record in database.store.sources if record.table]
        database.define("with_cells", GamesView(), parts)
        layouts = database.query(
            """SELECT contest->>'table' AS label, json_keys(table_cells) AS titles, count(*) AS rows
            FROM with_cells GROUP BY ALL ORDER BY ALL"""
        )
        self._layouts = [Layout(**one) for one in layouts.to_pylist()]

    @property
    def titles(self) -> list[str]:
        """Of every table, whether or not their cells were kept."""
        kept = [title for layout in self._layouts for title in layout.titles or ()]
        return list(dict.fromkeys([*(title for one in self._records for _, title, _ in one.receipt), *kept]))

    def columns(self, names: Sequence[str]) -> OwnColumns:
        """Those of `names` that some table has. Raises UsageError where the store did not keep one."""
        cells: dict[str, str] = {}
        paths: list[str] = []
        warnings: list[str] = []
        for name in names:
            titles = [_title_meant(name, layout.titles or []) for layout in self._layouts]
            lacking = [layout for layout, title in zip(self._layouts, titles, strict=True) if title is None]
            self._require_kept(name, lacking)
            # The title as typed goes first, since a table may have it and others like it.
            found = sorted(set(filter(None, titles)), key=lambda title: (title.lower() != name, title))
            if not found:
                continue
            cases = []
            for title in found:
                paths.append("/" + title.replace("~", "~0").replace("/", "~1"))
                cases.append(f"WHEN json_exists(table_cells, ${len(paths)}) THEN table_cells->>${len(paths)}")
            cells[name] = f"CASE {' '.join(cases)} END AS cell_{len(cells)}"
            warnings += _about_lacking(found[0], lacking)
        texts = self._database.query(f"SELECT {', '.join(['key', *cells.values()])} FROM with_cells", paths)
        sql = {name: self._typed(texts, f"cell_{number}") for number, name in enumerate(cells)}
        return OwnColumns(texts, sql, warnings)

    def _typed(self, texts: pa.Table, column: str) -> str:
        self._database.connection.register("cell_texts", texts)
        tests = [
            f"bool_and(regexp_full_match(cell, '{form}') AND TRY_CAST(cell AS {kind}) IS NOT NULL) AS {kind}"
            for kind, form in _TYPES.items()
        ]
        values = f"SELECT DISTINCT {column} AS cell FROM cell_texts WHERE {column} IS NOT NULL"
        (fits,) = self._database.query(f"SELECT {', '.join(tests)} FROM ({values})").to_pylist()
        return f"{column}::{next((kind for kind in _TYPES if fits[kind]), 'VARCHAR')}"

    def _require_kept(self, name: str, lacking: Sequence[Layout]) -> None:
        """Or those contests would silently fail the filter."""
        for layout in lacking:
            record = self._record_of(layout)
            if record and record.receipt:
                is_unkept = _title_meant(name, [title for _, title, _ in record.receipt]) is not None
            else:
                is_unkept = layout.titles is None and name not in _FILLED
            if is_unkept:
                table = record.name if record else f"the table {layout.label}"
                if layout.titles is None:
                    why, advice = "an earlier release read it", "Import that table again"
                else:
                    why = "it was ignored, or is too large, or holds lists"
                    advice = "Name the table itself, or import it again without ignore= or with more --memory"
                raise UsageError(f"No column {name} of {table} was kept, since {why}. {advice}.")

    def _record_of(self, layout: Layout) -> SourceRecord | None:
        return next((one for one in self._records if (one.table or {}).get("label") == layout.label), None)

    def may_tell_the_result(self, name: str, *, is_own: bool) -> bool:
        """By the flag that named it, or else by its title. It `is_own` unless it is a column of `games`."""
        if not is_own:
            is_of_a_side = name.startswith(("white", "black"))
            return name == "score" or (is_of_a_side and self._has_winner_first)
        roles = [role for one in self._records for _, title, role in one.receipt if _is_alike(name, title)]
        return bool(_TITLES_OF_THE_RESULT.search(name) or _ROLES_OF_THE_RESULT.search(" ".join(roles)))

    @cached_property
    def _has_winner_first(self) -> bool:
        return not self._database.query("SELECT 1 FROM with_cells WHERE score = 0 LIMIT 1").num_rows


def _is_alike(name: str, title: str) -> bool:
    return column_key(name) == column_key(title) != ""


def _title_meant(name: str, titles: Sequence[str]) -> str | None:
    """`name` is in lower case."""
    exact = [title for title in titles if title.lower() == name]
    meant = exact[:1] or list(dict.fromkeys(title for title in titles if _is_alike(name, title)))
    if len(meant) > 1:
        quoted = [f'"{title}"' for title in meant]
        raise UsageError(f"In --where, {name} could be any of {listed(quoted)}. Write one of those.")
    return meant[0] if meant else None


def _about_lacking(title: str, lacking: Sequence[Layout]) -> Iterator[str]:
    if lacking:
        labels = first_few(list(dict.fromkeys(layout.label for layout in lacking)))
        rows = counted(sum(layout.rows for layout in lacking), "contest")
        yield f"There is no column {title} in {labels}, so --where takes it as empty for {rows}."
