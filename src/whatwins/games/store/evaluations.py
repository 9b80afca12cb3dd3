"""Pass evaluations between copies of a game, so that no import undoes the work of `analyse`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.scales import SOURCE, improves
from whatwins.games.schema import flags_of, only, with_columns

EVALUATION_COLUMNS = ["key", "variant", "start_fen", "moves", "evaluations", "evaluated_by"]

# Whether the evaluations of the first evaluator take the place of the second's.
Rule = Callable[[str, str | None], bool]


def has_analysis(games: pa.Table) -> bool:
    """Whether `analyse` evaluated any of them."""
    return games["evaluated_by"].null_count < len(games)


def evaluated(games: pa.Table, *, by_engine: bool = False) -> pa.Table:
    """Those that have evaluations, as copies to pass them on from."""
    has_them = games["evaluated_by" if by_engine else "evaluations"].is_valid()
    return only(games.select(EVALUATION_COLUMNS), flags_of(has_them))


def stands(first: str, later: str | None) -> bool:
    """The rule for copies that came first: theirs stay, unless the same engine has since searched deeper."""
    return first != SOURCE if later is None else not improves(later, first)


def takers(copies: pa.Table, games: pa.Table, rule: Rule = improves) -> np.ndarray:
    """Marks the games that take the evaluations of their first among the `copies`, which are `evaluated`."""
    places = pc.index_in(games["key"], copies["key"])
    rows = np.flatnonzero(flags_of(places.is_valid()))
    takes = np.zeros(len(games), bool)
    if len(rows):
        own, given = games.select(EVALUATION_COLUMNS).take(rows), copies.take(places.take(rows))
        pairs = list(zip(_evaluators(given), _evaluators(own), strict=True))
        wanted = {(new, old) for new, old in set(pairs) if new and new != old and rule(new, old)}
        takes[rows] = [pair in wanted for pair in pairs]
        for name in ("variant", "start_fen", "moves"):
            one, other = (table[name].cast(pa.binary()).fill_null(b"") for table in (own, given))
            takes[rows] &= flags_of(pc.equal(one, other))
    return takes


def with_evaluations_of(copies: pa.Table, games: pa.Table, rule: Rule = improves) -> pa.Table:
    """The games, where the `takers` have taken them: the very same table if there are none."""
    if not len(copies) or not (takes := takers(copies, games, rule)).any():
        return games
    places = pc.index_in(games["key"], copies["key"])
    columns = {
        name: pc.if_else(takes, copies[name].cast(kind).take(places), games[name].cast(kind))
        for name, kind in (("evaluations", pa.binary()), ("evaluated_by", pa.string()))
    }
    return with_columns(games, **columns)


def _evaluators(games: pa.Table) -> list[str | None]:
    named = games["evaluated_by"].cast(pa.string()).fill_null(SOURCE)
    return pc.if_else(games["evaluations"].is_valid(), named, None).to_pylist()
