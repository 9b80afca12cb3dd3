"""Games that have a result, but no id and no moves.

Nothing shows two of them to be copies, so within one source each is a game of its own. Each gives way to one
game that has moves and agrees with it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import UsageError
from whatwins.games.keys import hashed_ids, hashed_keys, hashes, last_texts
from whatwins.games.schema import SITES, conformed, flags_of, numbers_of, only, split_by, with_columns
from whatwins.games.store import look_alikes
from whatwins.games.store.copies import KeySet, earlier_alike
from whatwins.games.store.manifest import Store
from whatwins.games.store.parts import Part, each_row, is_results_only, is_undated_result, plies_played
from whatwins.games.store.records import SourceRecord
from whatwins.text import counted, first_few

_KIND_COLUMNS = ["key", "content_key", "score", "plies", "unread_moves"]
_MEETING_COLUMNS = ["white", "black", "started_at", "score"]
_COLUMNS = [*_KIND_COLUMNS, "white", "black", "started_at", "time_known"]
_COLUMNS += ["pairing_key", "other_tags", "format", *look_alikes.DETAILS]
_MILLISECONDS_A_DAY = 86_400_000
_TAG_TO_IGNORE = rf'\[\s*(?:{look_alikes.TAGS_OF_THE_COPY.pattern})[^"]*"[^"]*"\s*\]|\[[^"]*"\??"\s*\]'
_OF_THE_VENUE = re.compile("event|tag (site|tournament)")
# Two tags of our own, in `other_tags`.
_OCCURRENCE, _DETAILS_GIVEN = "whatwins occurrence", "whatwins details given"


class Numbering:
    """Keeps the results-only games of one source apart, from batch to batch.

    The second of two that are alike gets a key of its own, which is the same in every source that has two.
    With a `mark`, all get keys that no source with another mark has.
    """

    def __init__(self, mark: str | None = None) -> None:
        self._mark = mark
        self._seen = np.zeros(0, np.int64)  # a hash for each game so far, in order
        self.timed_twins = self.undated = 0

    @property
    def has_begun(self) -> bool:
        return len(self._seen) > 0

    def with_own_keys(self, games: pa.Table) -> pa.Table:
        is_bare = is_results_only(games)
        if not is_bare.any():
            return games
        bare = conformed(only(games, is_bare))
        contents = bare["content_key"].to_numpy()
        details = [bare[name].cast(pa.string()).combine_chunks() for name in look_alikes.DETAILS]
        tags = pc.replace_substring_regex(bare["other_tags"].combine_chunks(), f"(?i){_TAG_TO_IGNORE}", "")
        texts = [pc.utf8_lower(pc.utf8_trim_whitespace(one)) for one in details]
        occurrences = self._occurrences(hashes([*texts, pc.ascii_lower(tags.view(pa.string()))], contents))
        is_twin = occurrences > 1
        self.timed_twins += int((is_twin & flags_of(bare["time_known"])).sum())
        self.undated += 0 if self._mark else int(is_undated_result(bare).sum())

        marks = [pa.repeat(self._mark, len(bare))] if self._mark else []
        is_renamed = is_twin | bool(self._mark)
        ids = hashed_ids([pa.array(occurrences).cast(pa.string()), *marks], contents)
        ids = pc.if_else(is_renamed, ids, bare["game_id"].combine_chunks())
        sites = pc.index_in(bare["site"], pa.array(SITES)).to_numpy()
        keys = pa.array(np.where(is_renamed, hashed_keys(ids, sites), bare["key"].to_numpy()))
        # A game that lacks a detail would otherwise pass for a copy of one that gives it.
        missing = sum(one.is_null().to_numpy(zero_copy_only=False) << bit for bit, one in enumerate(details))
        given = hashes([pc.replace_substring_regex(tags, '"[^"]*"', "")], np.asarray(missing))
        other_tags = pc.binary_join_element_wise(
            bare["other_tags"].combine_chunks().fill_null(b""),
            _as_tag(_OCCURRENCE, occurrences, is_twin),
            _as_tag(_DETAILS_GIVEN, given, _differs_within(contents, given)),
            pa.scalar(b""),
        )
        columns = {"game_id": ids, "key": keys, "content_key": keys, "other_tags": other_tags}
        columns["cut_short"] = pa.repeat(False, len(bare))
        return with_columns(
            games,
            **{
                name: pc.replace_with_mask(games[name].combine_chunks(), pa.array(is_bare), column)
                for name, column in columns.items()
            },
        )

    def _occurrences(self, games: np.ndarray) -> np.ndarray:
        """For each, how many like it there have been, itself included."""
        in_earlier_batches = np.searchsorted(self._seen, games, "right") - np.searchsorted(self._seen, games)
        in_order = np.sort(games)
        self._seen = np.insert(self._seen, np.searchsorted(self._seen, in_order), in_order)
        return np.asarray(1 + in_earlier_batches + earlier_alike(games))


def _differs_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Marks the rows of the groups that have more than one value."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.isin(group, group[values != values[first[group]]])


def _as_tag(name: str, numbers: np.ndarray, rows: np.ndarray) -> pa.Array:
    tags = pc.binary_join_element_wise(f'[{name} "', pa.array(numbers).cast(pa.string()), '"]', "")
    return pc.if_else(rows, tags, "").cast(pa.binary())


def require_copies_or_others(undated: pa.Table, source: SourceRecord, store: Store) -> None:
    """Refuse a source's undated results that only partly repeat the store's: they may be other games."""
    shared = 0
    for site, games in split_by(undated, "site"):
        parts = [part for part in store.parts if part.site == site and part.undated_results]
        keys = look_alikes.with_final_keys(games, parts).games["key"].to_numpy()
        shared += sum(int(np.isin(keys, part.keys()).sum()) for part in parts)
    earlier = [record for record in store.sources if record.undated_results and record.finished]
    names = list(dict.fromkeys(record.name for record in earlier))
    stored = sum(part.undated_results for part in store.parts)
    is_known = source.fingerprint and any(record.fingerprint == source.fingerprint for record in earlier)
    if not is_known and shared not in (0, len(undated), stored, *(one.undated_results for one in earlier)):
        raise UsageError(
            f"{source.name} has {counted(len(undated), 'game')} with only a result and no date, of which "
            f"{shared:,} could be copies of games in {first_few(names)}. None was added. "
            "Give --overlap add if they are other games, or --overlap merge to count those once."
        )


def giving_way_to_moves(arrivals: pa.Table, parts: Sequence[Part]) -> list[int]:
    """The keys of the results-only games, stored or arriving, that one site's games now have with moves."""
    if arrivals["site"][0].as_py() != "other" and arrivals["content_key"].null_count == len(arrivals):
        return []
    kinds = chain([arrivals], (part.read(_KIND_COLUMNS) for part in parts))
    bare, played = zip(*((_lacks_moves(one), plies_played(one) > 0) for one in kinds), strict=True)
    if not any(map(np.any, bare)) or not any(map(np.any, played)):
        return []
    meetings = [_meetings(arrivals), *(_meetings(part.read(_MEETING_COLUMNS)) for part in parts)]
    mixed = meetings[0]  # in the end, those of the arrivals that have games both with moves and without
    for kind in (bare, played):
        of_kind = np.concatenate([one[rows] for one, rows in zip(meetings, kind, strict=True)])
        mixed = mixed[KeySet(of_kind).holds(mixed)]
    is_mixed = KeySet(mixed).holds

    by_meeting: defaultdict[int, dict[int, look_alikes.Game]] = defaultdict(dict)
    for number, part in [*enumerate(parts, start=1), (0, None)]:
        rows = is_mixed(meetings[number]) & (bare[number] | played[number])
        if rows.any():
            games = (part.read(_COLUMNS) if part else conformed(arrivals).select(_COLUMNS)).filter(rows)
            for meeting, game in zip(meetings[number][rows].tolist(), _games(games, bool(part)), strict=True):
                by_meeting[meeting].setdefault(game.key, game)
    return [key for games in by_meeting.values() for key in _giving_way(list(games.values()))]


def _lacks_moves(games: pa.Table) -> np.ndarray:
    """Also marks those that were read back from an export, or migrated, and have only a key."""
    is_bare = flags_of(pc.and_(pc.equal(games["plies"], 0), games["score"].is_valid()))
    return is_results_only(games) | (is_bare & (games["key"].to_numpy() < 0))


def _players(games: pa.Table) -> list[pa.Array]:
    return [pc.utf8_lower(games[side].combine_chunks()) for side in ("white", "black")]


def _starts(games: pa.Table) -> np.ndarray:
    return np.asarray(games["started_at"].cast(pa.int64()).fill_null(-1).to_numpy())


def _meetings(games: pa.Table) -> np.ndarray:
    """A hash of the players, the day and the result."""
    outcomes = (2 * games["score"].fill_null(1.5).to_numpy()).astype(np.int64)
    return hashes(_players(games), 4 * (_starts(games) // _MILLISECONDS_A_DAY) + outcomes)


def _games(games: pa.Table, is_stored: bool) -> Iterator[look_alikes.Game]:
    """With the round and the time of day among their details, since one copy may lack those."""
    rounds = last_texts(numbers_of(games["pairing_key"]), _players(games), _starts(games))
    for fields, plies, round_ in zip(each_row(games), plies_played(games), rounds, strict=True):
        details = look_alikes.details_of(fields)
        if fields["started_at"]:  # A table and a PGN file seldom spell an event or a site alike.
            details = {name: one for name, one in details.items() if not _OF_THE_VENUE.fullmatch(name)}
        if round_:  # A pairing list's round 1 is a PGN file's 1.3.
            details |= zip(("round", "game of the round"), round_.split(".", 1), strict=False)
        elif round_ is None and fields["pairing_key"]:  # A long one is known only by this hash.
            details[f"round of {fields['started_at']}"] = fields["pairing_key"]
        if fields["time_known"]:
            details["time"] = fields["started_at"]
        yield look_alikes.Game(fields["key"], b"some" if plies else b"", details, is_stored)


def _giving_way(games: list[look_alikes.Game]) -> Iterator[int]:
    if all(game.is_stored for game in games):
        return  # They were paired off when they came.
    played = look_alikes.LookAlikes()
    twins = defaultdict(list)
    for game in games:
        if game.moves:
            played.add(game)
        else:
            occurrence = int(game.details.pop(f"tag {_OCCURRENCE.replace(' ', '')}", 1))
            twins[frozenset(game.details.items())].append((occurrence, game.is_stored, game.key))
    taken: set[look_alikes.Game] = set()
    # Those that are not stored go first, since they may have given way to these games before.
    for details, alike in sorted(twins.items(), key=lambda item: (min(item[1])[1], -len(item[0]))):
        agreeing = played.agreeing(dict(details))
        free = (game for game in agreeing if game not in taken)
        for (occurrence, _, key), game in zip(sorted(alike), free, strict=False):
            if occurrence <= len(agreeing):
                taken.add(game)
                yield key
