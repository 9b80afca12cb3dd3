"""Games without an id that an earlier format dated wrongly, and so would not know when they come again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import conformed
from whatwins.games.store.copies import KeySet
from whatwins.games.store.look_alikes import LOOK_ALIKE_COLUMNS, details_of, each_row, flags_of, numbers_of
from whatwins.games.store.manifest import Part

_OF_A_CHAPTER = r'lichess\.org/(study|broadcast|@)/|\[(Study|Chapter)Name "'


def redated(arrivals: pa.Table, parts: Sequence[Part]) -> list[int]:
    """The keys that give way where format 1 holds these games, but could not read their date or time.

    The first arrival takes the place of its game. Later ones, which it took for copies, are left out.
    The arrivals must be from sources that it was given.
    """
    is_new = flags_of(arrivals["content_key"].is_valid())
    if not parts or not is_new.any():
        return []
    new_keys = arrivals["key"].to_numpy()
    is_new = is_new & ~KeySet(np.concatenate([part.keys() for part in parts])).holds(new_keys)
    columns = ["key", "white", "black", "score", "moves", "started_at", "time_known"]
    vague = defaultdict(list)
    for old in _vague_games(parts if is_new.any() else [], KeySet(new_keys), columns):
        vague[old["white"], old["black"], old["score"], old["moves"]].append(old)
    giving_way: set[int] = set()
    for new in {new["key"]: new for new in each_row(arrivals.select(columns).filter(is_new))}.values():
        alike = vague.get((new["white"], new["black"], new["score"], new["moves"]), [])
        if keys := [old["key"] for old in alike if _is_more_precise(new, old)]:
            giving_way.add(next((key for key in keys if key not in giving_way), new["key"]))
    return list(giving_way)


def _vague_games(parts: Sequence[Part], arriving: KeySet, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Games without an id or a time of day, as format 1 left them. Their part may have been rewritten."""
    for part in parts:
        marks, keys = part.read(["format", "time_known"]), part.keys()
        is_vague = flags_of(marks["format"].is_null()) & ~flags_of(marks["time_known"])
        is_vague &= (keys < 0) & ~arriving.holds(keys)
        if is_vague.any():
            yield from each_row(part.read(columns).filter(is_vague))


def _is_more_precise(new: dict[str, Any], old: dict[str, Any]) -> bool:
    if new["started_at"] is None or old["started_at"] is None:
        return new["started_at"] is not None
    # The old date may be a local one.
    return bool(new["time_known"] and abs(new["started_at"] - old["started_at"]) < timedelta(days=2))


def redated_chapters(arrivals: pa.Table, parts: Sequence[Part]) -> list[int]:
    """The keys of these games of Lichess studies, where formats 1 and 2 dated them by their chapter."""
    is_chapter = _is_chapter(arrivals)
    if not is_chapter.any():
        return []
    columns = [*LOOK_ALIKE_COLUMNS, "white", "black"]
    arriving = defaultdict(list)
    for new in each_row(conformed(arrivals).select(columns).filter(is_chapter)):
        arriving[_what_was_played(new)].append(details_of(new))
    keys, giving_way = KeySet(arrivals["key"].to_numpy()), []
    for part in parts:
        marks, stored_keys = part.read(["format", "time_known", "other_tags"]), part.keys()
        formats = numbers_of(marks["format"])  # Format 1 kept no other tags, and has 0 here.
        is_old = ((formats == 0) & (stored_keys < 0)) | ((formats == 2) & _is_chapter(marks))
        is_old &= flags_of(marks["time_known"]) & ~keys.holds(stored_keys)
        for old in each_row(part.read(columns).filter(is_old)) if is_old.any() else ():
            details = details_of(old)
            for new in arriving.get(_what_was_played(old), ()):
                if all(new.get(name, value) == value for name, value in details.items()):
                    giving_way.append(old["key"])
    return giving_way


def _is_chapter(games: pa.Table) -> np.ndarray:
    return flags_of(pc.match_substring_regex(games["other_tags"], _OF_A_CHAPTER))


def _what_was_played(game: dict[str, Any]) -> tuple[Any, ...]:
    return game["white"], game["black"], game["score"], game["moves"] or game["unread_moves"] or b""
