"""What an import says of contest tables that have rows in common."""

import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from whatwins.sources.tables.contests.comparing import Comparison, same_contests, same_meetings
from whatwins.sources.tables.contests.table import ContestTable, combined
from whatwins.text import counted, first_few

_VERBS = {1: "beat", 0.5: "drew with", 0: "lost to", None: "had no result against"}


def refusal(doubt: Comparison, changed: int, dropped: int) -> str:
    """`changed` and `dropped` are the rows that `replace` would touch."""
    old, new = doubt.old.table, doubt.new.table
    effect = f", which would change {counted(changed, 'stored row')} and drop {dropped:,}" if len(old) else ""
    choices = (
        f"Give --overlap replace if it corrects the other{effect}; --overlap add if it holds other contests; "
        "or --overlap merge to keep both and count the rows that are the same once. "
        "No contest was added or changed."
    )
    question = f"{new.name} may be a correction of {_name(old, new)}, or may hold other contests."
    if not len(old):
        lost = f"That had {counted(old.record.games, 'row')}, which were lost with a faulty part of the store"
        return f"{question} {lost}, and these {len(new):,} are not the same. {choices}"
    ours, theirs = same_contests(doubt.old, doubt.new)
    is_conflict = combined(old, new, ours, theirs).is_conflict
    same = int((~is_conflict).sum())
    is_whole = len(doubt.old) == len(old) and len(doubt.new) == len(new)
    counts = (
        f"{'It' if is_whole else 'In the time that both cover, it'} has {counted(len(doubt.new), 'row')} and "
        f"the other has {len(doubt.old):,}, of which {same:,} {'is' if same == 1 else 'are'} the same."
    )
    if is_conflict.any():
        example = _contrast(old, ours[is_conflict][0], new, theirs[is_conflict][0], with_details=True)
    else:
        example = _example(doubt, ours, theirs)
    return f"{question} {counts} For example, {example}. {choices}"


def _example(doubt: Comparison, ours: np.ndarray, theirs: np.ndarray) -> str:
    """Of the rows that did not pair off, the two most alike."""
    old, new = doubt.old.without(ours), doubt.new.without(theirs)
    if len(old) and len(new):
        old_rows, new_rows = same_meetings(old, new)
        if not len(old_rows):
            old_rows, new_rows = old.rows, new.rows
        first = np.argmin(new_rows)
        return _contrast(old.table, old_rows[first], new.table, new_rows[first], with_details=False)
    if len(old):
        return f"only the other has {_row(old.table, old.rows[0])}"
    if len(new):
        return f"only it has {_row(new.table, new.rows[0])}"
    return f"both have {_row(new.table, theirs.min())}, but so few rows may be alike by chance"


def _contrast(old: ContestTable, old_row: int, new: ContestTable, new_row: int, *, with_details: bool) -> str:
    return f"it has {_row(new, new_row, with_details)} where the other has {_row(old, old_row, with_details)}"


def _row(table: ContestTable, place: int, with_details: bool = False) -> str:
    (row,) = table.rows.slice(place, 1).to_pylist()
    details = json.loads(row["contest"])
    text = f"{row['white']} {_VERBS[row['score']]} {row['black']}"
    if row["started_at"]:
        text += f" on {row['started_at'] if row['time_known'] else row['started_at'].date()}"
    shown = [f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in details.items()]
    return f'"{text}" ({"; ".join([f"contest {place + 1:,}", *(shown if with_details else [])])})'


def _name(old: ContestTable, new: ContestTable) -> str:
    return f"the earlier {old.name}" if old.name == new.name else old.name


def counted_once(
    new: ContestTable, repeats: int, others: Sequence[ContestTable], *, adds_something: bool, adds_cells: bool
) -> list[str]:
    is_mere_repeat = all(old.is_same_file(new) and len(old) == len(new) for old in others)
    if not others or (is_mere_repeat and not adds_something):
        return []
    names = list(dict.fromkeys(_name(old, new) for old in others))
    note = f"{new.name} has {counted(repeats, 'row')} in common with {first_few(names)}"
    note += f", and {'it counts' if repeats == 1 else 'they count'} once."
    nothing = "no contest" if adds_cells else "nothing"
    if repeats < len(new):
        note += f" It adds {len(new) - repeats:,}."
    elif adds_something:
        note += " They now have what its flags add." if any(new.flags - old.flags for old in others) else ""
    elif not any(old.is_same_file(new) for old in others):
        note += f" It adds {nothing}. If they are other contests, import it alone with --overlap add."
    else:
        note += f" It adds {nothing}, and no row was dropped."
    return [note]


def about_cells(
    old: ContestTable, new: ContestTable, gained: int, differs: int, *, are_taken: bool
) -> Iterator[str]:
    if gained:
        yield f"{counted(gained, 'row')} of {_name(old, new)} gained columns of {new.name}, for --where."
    if differs:
        fate = "They were taken." if are_taken else "The earlier ones stand; --overlap replace takes these."
        yield (
            f"In {counted(differs, 'row')}, {new.name} has other values than {_name(old, new)} "
            f"in columns that only --where reads. {fate}"
        )


def taken_for_others(comparisons: Iterable[Comparison]) -> list[str]:
    notes = []
    for one in comparisons:
        old, new = one.old.table, one.new.table
        if alike := len(same_contests(one.old, one.new).old):
            notes.append(
                f"{new.name} and {_name(old, new)} were taken for different contests, though they have "
                f"{counted(alike, 'row')} alike. To count such rows once, give --overlap merge instead; "
                "for a correction, --overlap replace."
            )
    return notes


def replaced(old: ContestTable, new: ContestTable, changed: int, dropped: int, spared: int) -> str:
    note = f"{new.name} replaces {_name(old, new)}: {counted(changed, 'row')} changed, {dropped:,} dropped."
    if spared:
        note += f" The store keeps {spared:,} more, which it does not cover or which another table has too."
    return note
