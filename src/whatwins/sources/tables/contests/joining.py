"""Join contest tables to those of a store, so that no row is lost and none counts twice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whatwins.errors import UsageError
from whatwins.sources.tables.contests import messages
from whatwins.sources.tables.contests.arrival import Arrival, Joined, SourceTables
from whatwins.sources.tables.contests.comparing import (
    Comparison,
    Relation,
    compare,
    is_made_good_by,
    same_contests,
    same_meetings,
)
from whatwins.sources.tables.contests.stored import each_row_once, rows_restoring
from whatwins.sources.tables.contests.table import ContestTable


def join(
    stored: Sequence[ContestTable], sources: Sequence[Sequence[ContestTable]], overlap: str | None
) -> Joined:
    """The tables of one source, such as a store, were joined before and are not compared again.

    Raises UsageError for a table that may be either a correction or new, unless `overlap` says which.
    """
    joined = Joined({table.identity: table for table in stored})
    given = [table for tables in sources for table in tables]
    command = _Command(given, is_one_pair=len(stored) + len(given) == 2)
    for tables in sources:
        source = SourceTables({table.identity for table in tables})
        for table in tables:
            _join_one(Arrival(table, source, overlap, joined), command)
    _forget_losses_made_good(joined)
    return joined


@dataclass(frozen=True)
class _Command:
    tables: list[ContestTable]
    is_one_pair: bool

    @property
    def is_about_one_table(self) -> bool:
        return len(self.tables) == 1 or self.is_one_pair

    def gives(self, old: ContestTable) -> bool:
        return any(old.identity is table.identity or old.is_same_file(table) for table in self.tables)


def _join_one(arrival: Arrival, command: _Command) -> None:
    new, overlap, joined = arrival.new, arrival.overlap, arrival.joined
    others = [old for old in joined.tables.values() if old.identity not in arrival.source.identities]
    if _was_imported_as_it_is(arrival, others):
        joined.known.append(new.record)
        return
    comparisons = _as_chosen_before_a_loss(new, [compare(old, new) for old in others])
    if overlap == "add":
        comparisons = _without_overruled_agreement(arrival, comparisons, command)
    if overlap == "replace" and command.is_about_one_table:
        comparisons = list(map(_doubted_if_half_alike, comparisons))
    related = _related(comparisons)
    if overlap == "replace" and related and _is_earlier_version(arrival, related[0], command):
        arrival.replace(related[0], whole=related[0].is_of_whole_tables)
    doubts = _share_what_agrees(arrival, related)
    by_chance = [one for one in comparisons if one.relation is Relation.ALIKE_BY_CHANCE]

    if overlap == "merge":
        # Among many tables without times, a lone likeness is chance, whatever the user says of two.
        merged = comparisons if command.is_one_pair else doubts + by_chance
        arrival.remember_choice(merged)
        for one in merged:
            arrival.share(one)
    elif overlap == "replace":
        for one in doubts:
            if _is_mostly_repeated(arrival.still_free(one)):
                arrival.replace(one, whole=False)
        if others and not related and command.is_about_one_table:
            joined.notes.append(messages.nothing_to_replace(new))
    elif overlap == "add":
        arrival.remember_choice(doubts)
        related = [one for one in related if one.relation is Relation.AGREE]
    elif doubts:
        changed, dropped = arrival.trial("replace").replace(doubts[0], whole=doubts[0].is_of_whole_tables)
        raise UsageError(messages.refusal(doubts[0], changed, dropped))

    if overlap != "add":
        joined.notes += messages.taken_for_others(map(arrival.still_free, by_chance + doubts))
        if not related and any(old.is_same_file(new) for old in others):
            joined.notes.append(messages.file_used_again(new))
    arrival.enter([joined.tables[one.old.table.identity] for one in related])


def _was_imported_as_it_is(arrival: Arrival, others: list[ContestTable]) -> bool:
    """Then it is no news, even if another table has corrected its rows since."""
    new = arrival.new
    if arrival.overlap or len(arrival.source.identities) > 1:
        return False
    if any(table.record.lost for table in (new, *others)):
        return False
    return any(
        old.is_same_file(new)
        and (old.flags, old.record.warnings, old.noted("digest"))
        == (new.flags, new.record.warnings, new.digest)
        for old in others
    )


def _as_chosen_before_a_loss(new: ContestTable, comparisons: list[Comparison]) -> list[Comparison]:
    lost = [one.old.table for one in comparisons if is_made_good_by(one.old.table, new)]
    if not lost:
        return comparisons
    own = max(lost, key=lambda old: (old.is_same_file(new), old.record.file_name == new.record.file_name))
    return [
        replace(one, relation=Relation.AGREE) if choice == "merge" else one
        for one in comparisons
        if (choice := own.choice_about(one.old.table)) != "add"
    ]


def _without_overruled_agreement(
    arrival: Arrival, comparisons: list[Comparison], command: _Command
) -> list[Comparison]:
    """Where `add` answers a refusal, or may be meant for another table, copies still count once.

    A table's own earlier version is never overruled, so that a command can be run twice.
    """
    new = arrival.new
    agreeing = [one for one in comparisons if one.relation is Relation.AGREE]
    is_meant = command.is_about_one_table and not _share_what_agrees(
        arrival.trial(None), _related(comparisons)
    )
    own = [one for one in agreeing if one.old.table.is_same_file(new) or is_made_good_by(one.old.table, new)]
    overruled = [one for one in agreeing if one not in own and (is_meant or one.is_slight)]
    arrival.remember_choice(overruled)
    for old in (one.old.table for one in own):
        if "add" not in (old.noted("choices") or {}).values():  # It gives back what it took for copies.
            lent = [np.intersect1d(old.borrowed, one.old.table.keys) for one in overruled]
            arrival.joined.tables[old.identity] = old.without(np.concatenate([old.keys[:0], *lent]))
    return [one for one in comparisons if one not in overruled]


def _doubted_if_half_alike(one: Comparison) -> Comparison:
    """One row in two may be alike by chance, but not if the user speaks of a correction."""
    if one.relation is Relation.ALIKE_BY_CHANCE and one.is_of_whole_tables and _is_mostly_repeated(one):
        return replace(one, relation=Relation.IN_DOUBT)
    return one


def _related(comparisons: list[Comparison]) -> list[Comparison]:
    """Those that agree or are in doubt. First comes the table that the new one is likeliest a version of."""
    related = [one for one in comparisons if one.is_related]
    return sorted(related, key=lambda one: one.closeness, reverse=True)


def _share_what_agrees(arrival: Arrival, related: list[Comparison]) -> list[Comparison]:
    """Gives the doubts that are left."""
    for one in related:
        if one.relation is Relation.AGREE:
            arrival.share(one)
        elif one is related[0] and one.is_of_one_file_edited and arrival.overlap is None:
            return [one]  # A copy elsewhere does not show that the file's own rows were not corrected.
    return [one for one in related if one.relation is Relation.IN_DOUBT and _is_open(arrival, one)]


def _is_open(arrival: Arrival, doubt: Comparison) -> bool:
    """A doubt is not raised again about rows that are already held as different contests."""
    old, new, is_repeat = doubt.old, doubt.new, arrival.is_repeat
    if is_repeat.all():
        return False
    is_anothers = np.isin(old.table.keys, np.setdiff1d(arrival.source.keys, arrival.partners))
    repairs = any(is_made_good_by(table, arrival.new) for table in arrival.joined.tables.values())
    if not (is_repeat.any() or is_anothers.any() or repairs):
        return True
    is_other_row = is_repeat & ~np.isin(arrival.partners, old.table.keys)
    return len(same_meetings(old.only(~is_anothers[old.rows]), new.only(~is_other_row[new.rows]))[0]) > 0


def _is_earlier_version(arrival: Arrival, closest: Comparison, command: _Command) -> bool:
    """Whether `replace` means this table. Of two that agree and are given together, both stay."""
    old, new = closest.old.table, arrival.new
    if closest.relation is Relation.IN_DOUBT:
        return _is_open(arrival, closest)
    if not old.is_same_file(new) and command.gives(old):
        return False
    is_cut_down = len(same_contests(closest.old, closest.new)[0]) == len(new) < len(old)
    return is_cut_down and closest.is_of_whole_tables


def _is_mostly_repeated(doubt: Comparison) -> bool:
    return 2 * len(same_meetings(doubt.old, doubt.new)[0]) >= max(len(doubt.old), 1)


def _forget_losses_made_good(joined: Joined) -> None:
    """By one table, or by several that between them cover its time."""
    for table in [table for table in joined.tables.values() if table.record.lost]:
        others = [other for other in joined.tables.values() if table.choice_about(other) != "add"]
        together = each_row_once([table, *others])
        dated = together.filter(together["started_at"].is_valid()).sort_by("started_at")
        for other in [*(other for other in others if not other.record.lost), replace(table, rows=dated)]:
            if (rows := rows_restoring(other, table)) is not None:
                restored = replace(table, rows=rows) if np.isin(table.keys, rows["key"]).all() else table
                joined.tables[table.identity] = restored.as_whole()
                break
