"""`--where`: a user's own conditions, as steps of the funnel.

Each becomes a column of the view, so that their text is in no other query.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

import pyarrow as pa

from whatwins.errors import NoAnswerError, UsageError, WhatwinsError
from whatwins.games.conditions import Condition, games_by_variant
from whatwins.games.database import Database, GamesView
from whatwins.games.public_view import add_unpackers, public_columns, with_ratings_as_given
from whatwins.games.schema import AFTER_THE_GAME, CONTEST
from whatwins.games.store.parts import Part
from whatwins.games.table_cells import TableCells
from whatwins.games.user_sql import blamed_on, enclosed, parsed_condition, unknown_column
from whatwins.text import abridged

_ROWS, _KEY = "rows_to_filter", "key of the row"
_VALUES_SHOWN, _LONGEST_VALUE_SHOWN, _COLUMNS_SHOWN = 5, 40, 20
_PACKED = ("moves", "clocks", "evaluations")
_OF_THE_RESULT = AFTER_THE_GAME | {"white_rating_after", "black_rating_after"}


@dataclass(frozen=True)
class Where:
    """The conditions as typed, over the `parts` of one variant. The `view` has a column for each.

    `rows` is a view with the columns as the user knows them, and `known` are all that they may name.
    """

    database: Database
    texts: Sequence[str]
    parts: Sequence[Part]
    view: GamesView
    rows: GamesView = field(default_factory=GamesView)
    known: Sequence[str] = ()
    warnings: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(f"where {_in_a_line(text)}", column) for column, text in self._by_column.items()]

    @property
    def _by_column(self) -> dict[str, str]:
        return {f"meets_condition_{number}": text for number, text in enumerate(self.texts)}

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for text in self.texts for name in parsed_condition(text).names))

    @property
    def _tests(self) -> str:
        return ", ".join(f"{enclosed(text)} AS {column}" for column, text in self._by_column.items())

    @property
    def _is_of_contests(self) -> bool:
        return self.parts[0].variant == CONTEST

    @property
    def _is_beside_the_other_kind(self) -> bool:
        variants = games_by_variant(self.database)
        return CONTEST in variants and len(variants) > 1

    def blamed(self, *texts: str) -> AbstractContextManager[None]:
        """For errors of SQL in these conditions, or else in any."""
        subject = " or ".join(f'"{_in_a_line(text)}"' for text in texts or self.texts)
        row = "contest" if self._is_of_contests else "game"
        hint = "DESCRIBE games, in `whatwins sql`, lists the columns."
        if self._is_of_contests:
            hint = f"The columns are {abridged(self.known, _COLUMNS_SHOWN)}."
        return blamed_on(f"filter {subject}", row, self.known, f" Text goes in 'single quotes'. {hint}")

    def values_there(self, condition: Condition) -> str:
        """What its columns hold, for a condition that nothing meets."""
        # A report would print this on its page, as the reason for leaving out the contests.
        if self._is_of_contests and self._is_beside_the_other_kind:
            return ""
        named = parsed_condition(self._by_column[condition.sql])
        self.database.define(_ROWS, self.rows, self.parts)
        kinds = self.database.query(f"FROM {_ROWS} LIMIT 0").schema
        columns = [one for name in named.names for one in kinds if one.name.lower() == name]
        return " ".join(filter(None, (self._values_of(one, named.text) for one in columns[:3])))

    def _values_of(self, column: pa.Field, condition: str) -> str:
        name = _quoted_name(column.name)
        if pa.types.is_nested(column.type):
            return ""
        sql = f"SELECT min({name})::VARCHAR AS least, max({name})::VARCHAR AS most FROM {_ROWS}"
        (span,) = self.database.query(sql).to_pylist()
        if span["least"] is None:
            return f"The column {column.name} is empty throughout."
        if pa.types.is_string(column.type):
            return f"The column {column.name} has {self._likeliest_texts(name, condition)}."
        if span["least"] == span["most"]:
            return f"The column {column.name} is always {span['least']}."
        return f"The column {column.name} runs from {span['least']} to {span['most']}."

    def _likeliest_texts(self, name: str, condition: str) -> str:
        """Those like a text in the condition, and then the commonest."""
        sought = re.findall("'([^']+)'", condition.lower()) or [condition]
        text = f"lower({name})"
        likeness = ", ".join(
            f"jaro_winkler_similarity({text}, ${n}), if(contains({text}, ${n}), 1 + 1 / len({text}), 0)"
            for n in range(1, len(sought) + 1)
        )
        values = self.database.query(
            f"""SELECT left({name}, {_LONGEST_VALUE_SHOWN}) AS shown, count(*) OVER () AS kinds FROM {_ROWS}
            WHERE {name} IS NOT NULL GROUP BY {name}
            ORDER BY greatest({likeness}, 0.8) DESC, count(*) DESC, {name} LIMIT {_VALUES_SHOWN}""",
            sought,
        ).to_pydict()
        more = values["kinds"][0] - len(values["shown"])
        listed = ", ".join(map(repr, values["shown"]))
        return f"{listed} and {more:,} more" if more else listed

    def _check(self) -> None:
        self.database.define(_ROWS, self.rows, self.parts, verify=False)
        for text in self.texts:
            try:
                with self.blamed(text):
                    # WHERE refuses sums and windows, whose values would depend on what is read together.
                    test = enclosed(text)
                    sql = f"SELECT {test} FROM (FROM {_ROWS} LIMIT 0) WHERE {test} IS NULL"
                    (kind,) = self.database.query(sql).schema.types
            except UsageError as error:
                raise self._refusal(error) if unknown_column(error.__context__) else error from None
            if not pa.types.is_boolean(kind):
                raise UsageError(
                    f'The filter "{_in_a_line(text)}" must be true or false. Compare it with something, '
                    "as in plies > 40 or surface = 'Clay'."
                )

    def _refusal(self, error: WhatwinsError) -> WhatwinsError:
        """Where there are both chess and contests, a report leaves out only those that lack the column."""
        return NoAnswerError(str(error)) if self._is_beside_the_other_kind else error

    def _over_chess(self) -> "Where":
        """Each read tests its own games, since there may be too many to list those that pass."""
        columns = public_columns(self.database, with_contests=False)
        named = {name: columns[name] for name in self._names if name in columns}
        base = with_ratings_as_given(self.view)
        if named.keys() & _PACKED:
            base = replace(base, prepare=add_unpackers)
        # The user's text comes after the FROM, as it may hold those very words.
        tested = f"FROM below SELECT *, {self._tests}"
        if other := {name: sql for name, sql in named.items() if sql != name}:
            shown = ", ".join(f"{sql} AS {name}" for name, sql in other.items())
            aside = ", ".join(f"{name} AS stored_{name}" for name in other)
            restored = ", ".join(f"stored_{name} AS {name}" for name in other)
            view = base.with_layer(f"SELECT * REPLACE ({shown}), {aside} FROM below").with_layer(tested)
            view = view.with_layer(f"SELECT * REPLACE ({restored}) FROM below")
        else:
            view = base.with_layer(tested)
        warnings = tuple(_of_the_result([name for name in named if name in _OF_THE_RESULT], "game"))
        where = replace(self, view=view, rows=_showing(base, named), known=[*columns], warnings=warnings)
        where._check()
        return where

    def _over_contests(self) -> "Where":
        """They fit in memory, so they are tested once."""
        columns = public_columns(self.database, with_contests=True)
        cells = TableCells(self.database, self.parts)
        try:
            own = cells.columns([name for name in self._names if name != _KEY])
        except UsageError as error:
            raise self._refusal(error) from None
        named = {name: columns[name] for name in self._names if name in columns} | own.sql
        base = with_ratings_as_given(self.view)
        if own.sql:
            base = base.with_layer("FROM below LEFT JOIN named_cells USING (key)", named_cells=own.texts)
        if named.keys() & _PACKED:
            base = replace(base, prepare=add_unpackers)
        late = [name for name in named if cells.may_tell_the_result(name, is_own=name in own.sql)]
        where = replace(
            self,
            rows=_showing(base, named),
            known=list(dict.fromkeys([*cells.titles, "white", "black", "started_at", "score"])),
            warnings=(*own.warnings, *_of_the_result(late, "contest")),
        )
        where._check()
        with where.blamed():
            tested = self.database.query(f"SELECT {_quoted_name(_KEY)} AS key, {self._tests} FROM {_ROWS}")
        view = self.view.with_layer("FROM below LEFT JOIN tested USING (key)", tested=tested)
        return replace(where, view=view)


def checked_where(database: Database, texts: Sequence[str], parts: Sequence[Part], view: GamesView) -> Where:
    """Raises UsageError for a condition that these games cannot be tested by."""
    where = Where(database, texts, parts, view)
    return where._over_contests() if where._is_of_contests else where._over_chess()


def _showing(view: GamesView, columns: Mapping[str, str]) -> GamesView:
    shown = [f"{sql} AS {_quoted_name(name)}" for name, sql in {_KEY: "key", **columns}.items()]
    return view.with_layer(f"FROM below SELECT {', '.join(shown)}")


def _of_the_result(columns: Sequence[str], noun: str) -> Iterator[str]:
    if columns:
        yield (
            f"--where uses {abridged(columns, 3)}, which can depend on how the {noun} went. Choosing {noun}s "
            "by that can hide or fake an effect, so these figures may describe the filter and not the play."
        )


def _in_a_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text)


def _quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
