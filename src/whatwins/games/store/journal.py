"""Where `analyse` puts each finished batch of games, until there are enough to be worth rewriting a part.

An entry is a small file that any process or machine can add without the lock.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.folders import whole_file
from whatwins.games.scales import improves
from whatwins.games.schema import split_by
from whatwins.games.store.copies import KeySet, parts_to_search
from whatwins.games.store.evaluations import EVALUATION_COLUMNS, Rule, with_evaluations_of
from whatwins.games.store.manifest import Store
from whatwins.games.store.parts import plan_parts
from whatwins.games.store.writer import locked, rewrite_part, writing_to

JOURNAL = "analysis"
# The dates and the site say in which parts a game may be by then.
ENTRY_COLUMNS = [*EVALUATION_COLUMNS, "site", "started_at", "time_known"]

_REPLACING, _ADDING = "replace", "add"
_RULES: dict[str, Rule] = {_REPLACING: lambda new, old: True, _ADDING: improves}


def add_entry(store: Path, games: pa.Table, *, replace: bool) -> None:
    """With `replace`, their evaluations will take the place of any others."""
    path = store / JOURNAL / f"{_REPLACING if replace else _ADDING}-{uuid.uuid4().hex}.parquet"
    with writing_to(store):
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as draft:
            pq.write_table(games.select(ENTRY_COLUMNS), draft, write_page_checksum=True)


def fold_in(store: Path) -> None:
    """Move the entries' evaluations into the parts. If that is stopped, doing it again does no harm."""
    for mode, rule in _RULES.items():
        paths = sorted((store / JOURNAL).glob(f"{mode}-*.parquet"))
        for entries in _by_evaluator(paths):
            for _, games in split_by(entries, "site"):
                _give_to_parts(store, games, rule)
        with writing_to(store):
            for path in paths:
                path.unlink(missing_ok=True)


def _by_evaluator(paths: list[Path]) -> Iterator[pa.Table]:
    alike = defaultdict(list)
    for entry in filter(None, map(_read, paths)):
        alike[entry["evaluated_by"][0].as_py()].append(entry)
    for name in sorted(alike):
        games = pa.concat_tables(alike.pop(name))
        # A column at a time, so that they are never all held twice.
        for place, field in enumerate(games.schema):
            games = games.set_column(place, field, games[place].combine_chunks())
        yield games


def _read(path: Path) -> pa.Table | None:
    """None if another run has taken it, or if a power cut spoilt it: its games then count as not done."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return file.read(use_threads=False)
    except (OSError, pa.ArrowException):
        return None


def _give_to_parts(folder: Path, games: pa.Table, rule: Rule) -> None:
    """An import may have moved the games, or changed them, since they were read."""
    keys, spans = KeySet(games["key"].to_numpy()), [part for part, _ in plan_parts(games, folder)]
    variants = {span.variant for span in spans}
    with locked(folder) as store:
        for part in parts_to_search([part for part in store.parts if part.variant in variants], spans):
            if keys.holds(part.keys()).any():
                pieces, is_changed = [], False
                for piece in part.pieces():  # Comparing games copies their moves several times.
                    pieces.append(with_evaluations_of(games, piece, rule))
                    is_changed |= pieces[-1] is not piece
                if is_changed:
                    rewrite_part(Store.open(folder), part, pa.concat_tables(pieces))
