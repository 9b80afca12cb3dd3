"""All that is known of the earlier formats of a store. No other module tells one format from another.

Opening an old store changes no file. Its manifest is upgraded in memory, and written by the next import.
Its parts stay as they are, and the columns that they lack read as null.

- Format 1 had no checksums and no columns from `clocks` on. It knew a game without an id by its key alone,
  took such games for copies more readily, and read fewer dates. Its records do not say which are of contests.
- Format 2 knew a contest table's rows by the start of their ids, and had no columns from `paired_by` on.
- Both dated the games of a Lichess study by their chapter, and kept some copies that differ in a tag.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.games.schema import FORMAT_VERSION, conformed, flags_of, numbers_of
from whatwins.games.store.copies import KeySet
from whatwins.games.store.parts import Part, each_row
from whatwins.games.store.records import SourceRecord, as_runs, keys_in, known_as, label_of
from whatwins.text import counted

_OF_A_CHAPTER = r'lichess\.org/(study|broadcast|@)/|\[(Study|Chapter)Name "'


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest's JSON in today's format. Each part and record keeps the `format` that wrote it."""
    if manifest["format"] == FORMAT_VERSION:
        return manifest
    part_defaults = {"format": 1, "sources": [], "sample": []}
    return {
        **{"losses": [], "disputes": {}, "aliases": []},
        **manifest,
        "parts": [part_defaults | part for part in manifest["parts"]],
        # An import that an earlier release began cannot be resumed, and starts again.
        "sources": [{"format": 1, "receipt": []} | one | {"bookmark": None} for one in manifest["sources"]],
    }


def warnings_about(parts: Sequence[Part]) -> list[str]:
    if look_alikes := sum(part.look_alikes for part in parts):
        return [
            f"An earlier release counted {counted(look_alikes, 'game')} twice, since copies differ in "
            "their event or another tag. To count them once, import this store into a new one."
        ]
    return []


def is_worth_reading_again(record: SourceRecord) -> bool:
    """Whether today's reader would find more in the source. A dump would be a long download, for little."""
    is_dump = record.name.startswith("lichess-db:")
    return record.format < (2 if is_dump else FORMAT_VERSION)


def with_settled_counts(records: Sequence[SourceRecord]) -> list[SourceRecord]:
    """The sources that add no look-alike when they come again: format 1 took those for copies."""
    return [record for record in records if record.format == 1]


def warnings_about_reading(known: Sequence[SourceRecord], read: Sequence[SourceRecord]) -> list[str]:
    """For a store that had games without an id, and the `known` sources."""
    if known_as(with_settled_counts(known), read):
        return [
            "This store was made in format 1, which took games without an id for copies more readily. "
            "What it counted as one game stays one; a new store may hold more."
        ]
    return []


def with_contest_keys(records: Sequence[SourceRecord], rows: pa.Table) -> list[SourceRecord]:
    """The records, such that each of the store's `rows` of contests is among the `keys` of a table's.

    `rows` have `key`, `game_id` and `label`, and are in their order.
    """
    keys, upgraded = rows["key"].to_numpy(), []
    for record in records:
        if record.table is not None and "keys" not in record.table:
            own = keys[flags_of(pc.starts_with(rows["game_id"], record.table["id"]))]
            record = replace(record, table=record.table | {"keys": as_runs(own)})
        upgraded.append(record)
    is_listed = np.isin(keys, keys_in([run for one in upgraded if one.table for run in one.table["keys"]]))
    # The rest are format 1's, or those of an export that format 2 read.
    unlisted = rows.select(["label", "key"]).filter(~is_listed).to_pandas()
    for label, group in unlisted.groupby("label"):
        source = next((one for one in upgraded if one.table is None and label_of(one.name) == label), None)
        if source:
            upgraded.remove(source)
        table = {"label": label, "keys": as_runs(group["key"].to_numpy())}
        upgraded.append(SourceRecord(source.name if source else str(label), len(group), table=table))
    return upgraded


def is_digest_of(digest: str, table: SourceRecord) -> bool:
    """For a contest table that has no checksum. Format 2 noted a hash of all its rows instead."""
    return digest == (table.table or {}).get("id")


def may_be_lost_table(record: SourceRecord, file_name: str, rows: int) -> bool:
    """Format 1's record of a contest table that is wholly lost has only its name and its size."""
    return record.lost and record.file_name == file_name and record.games <= rows


def misdated_keys(arrivals: pa.Table, parts: Sequence[Part], *, is_settled: bool) -> list[int]:
    """The keys that give way where an earlier format dated these games otherwise, and so keyed them.

    `is_settled` says that the arrivals are from sources `with_settled_counts`.
    """
    return (_undated_games(arrivals, parts) if is_settled else []) + _games_of_chapters(arrivals, parts)


def _undated_games(arrivals: pa.Table, parts: Sequence[Part]) -> list[int]:
    """The keys that give way where format 1 holds these games, but could not read their date or time.

    The first arrival takes the place of its game. Later ones, which it took for copies, are left out.
    """
    has_no_id = flags_of(arrivals["content_key"].is_valid())
    if not parts or not has_no_id.any():
        return []
    new_keys = arrivals["key"].to_numpy()
    is_new = has_no_id & ~KeySet(np.concatenate([part.keys() for part in parts])).holds(new_keys)
    if not is_new.any():
        return []
    columns = ["key", "white", "black", "score", "moves", "started_at", "time_known"]
    vague = defaultdict(list)
    for old in _vague_games(parts, KeySet(new_keys), columns):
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


def _games_of_chapters(arrivals: pa.Table, parts: Sequence[Part]) -> list[int]:
    """The keys of these games of Lichess studies, where formats 1 and 2 dated them by their chapter."""
    from whatwins.games.store.look_alikes import LOOK_ALIKE_COLUMNS, details_of  # which loads Numba

    if arrivals["other_tags"].null_count == len(arrivals) or not (is_chapter := _is_chapter(arrivals)).any():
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
