"""Where `analyse` puts each finished batch of games, until there are enough to be worth rewriting a part.

An entry is a small file that any process or machine can add without the lock.
"""

import uuid
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from whatwins.folders import whole_file
from whatwins.games.scales import improves
from whatwins.games.schema import split_by
from whatwins.games.store.copies import KeySet, parts_to_search
from whatwins.games.store.evaluations import EVALUATION_COLUMNS, takers, with_evaluations_of
from whatwins.games.store.parts import plan_parts
from whatwins.games.store.writer import locked, rewrite_part, writing_to

JOURNAL = "analysis"
# The dates and the site say in which parts a game may be by then.
ENTRY_COLUMNS = [*EVALUATION_COLUMNS, "site", "started_at", "time_known"]

_REPLACING, _ADDING = "replace", "add"


def add_entry(store: Path, games: pa.Table, *, replace: bool) -> None:
    """With `replace`, their evaluations will take the place of any others."""
    path = store / JOURNAL / f"{_REPLACING if replace else _ADDING}-{uuid.uuid4().hex}.parquet"
    with writing_to(store):
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as draft:
            pq.write_table(games.select(ENTRY_COLUMNS), draft, write_page_checksum=True)


def fold_in(store: Path) -> None:
    """Move the entries' evaluations into the parts. If that is stopped, doing it again does no harm."""
    for mode in (_REPLACING, _ADDING):
        paths = sorted((store / JOURNAL).glob(f"{mode}-*.parquet"))
        alike = defaultdict(list)
        for entry in filter(None, map(_read, paths)):
            alike[entry["evaluated_by"][0].as_py()].append(entry)
        for _, entries in sorted(alike.items()):
            for _, games in split_by(pa.concat_tables(entries).combine_chunks(), "site"):
                while _give_to_a_part(store, games, replace=mode == _REPLACING):
                    pass
        with writing_to(store):
            for path in paths:
                path.unlink(missing_ok=True)


def _read(path: Path) -> pa.Table | None:
    """None if another run has taken it, or if a power cut spoilt it: its games then count as not done."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return file.read(use_threads=False)
    except (OSError, pa.ArrowException):
        return None


def _give_to_a_part(folder: Path, games: pa.Table, *, replace: bool) -> bool:
    """Whether one took any. An import may have moved the games, or changed them, since they were read."""
    rule = (lambda new, old: True) if replace else improves
    keys, spans = KeySet(games["key"].to_numpy()), [part for part, _ in plan_parts(games, folder)]
    variants = {span.variant for span in spans}
    with locked(folder) as store:
        for part in parts_to_search([part for part in store.parts if part.variant in variants], spans):
            if keys.holds(part.keys()).any() and takers(games, part.read(EVALUATION_COLUMNS), rule).any():
                rewrite_part(store, part, with_evaluations_of(games, part.read(), rule))
                return True
    return False
