"""Drop faulty parts of chess games, and remember them until their games are back."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whatwins.games.schema import CONTEST
from whatwins.games.store.copies import DATE_SLACK, time_between
from whatwins.games.store.manifest import Loss, Store
from whatwins.games.store.parts import Part
from whatwins.games.store.records import SourceRecord, known_as
from whatwins.games.store.writer import locked, publish


def repair(store: Store, coming: Sequence[SourceRecord]) -> Store:
    """Drop the faulty parts that hold games of the sources about to be imported, and note who lost games.

    Other faulty parts stay listed, since their files may yet be restored.
    """
    names = {old.name for old in known_as(store.sources, coming)} | {new.name for new in coming}
    faults = {
        part: fault
        for part in store.parts
        if part.variant != CONTEST and names & set(_sources_of(part, store)) and (fault := part.fault())
    }
    if not faults:
        return store
    with locked(store.path) as store:
        lost = [replace(part, sources=_sources_of(part, store)) for part in store.parts if part in faults]
        losers = {name for part in lost for name in part.sources}
        store = replace(store, parts=tuple(part for part in store.parts if part not in faults))
        store = replace(
            store,
            sources=tuple(replace(one, lost=True) if one.name in losers else one for one in store.sources),
            retired=store.retired | {part.path.name: time.time() for part in lost},
            losses=store.losses + tuple(_loss_of(part, lost, store) for part in lost),
        )
        publish(store)
    for part, fault in faults.items():
        warn_of_dropped(part, fault)
    return store


def warn_of_dropped(part: Part, fault: str) -> None:
    logging.getLogger("whatwins").warning(f"{part.path} {fault}, and was dropped from the store.")


def forget_repaired_losses(folder: Path, replacements: Sequence[SourceRecord]) -> None:
    """The user has said that `replacements` stand for the sources of their names."""
    names = {record.file_name for record in replacements if record.whole}
    with locked(folder) as store:
        left = [
            loss
            for loss in store.losses
            if not ({Path(name).name for name in loss.part.sources} <= names or _is_repaired(loss, store))
        ]
        if len(left) < len(store.losses):
            repaired = {name for loss in store.losses for name in loss.part.sources}
            repaired -= {name for loss in left for name in loss.part.sources}
            sources = tuple(
                replace(one, lost=False) if one.name in repaired and not one.table else one
                for one in store.sources
            )
            publish(replace(store, sources=sources, losses=tuple(left)))


def _sources_of(part: Part, store: Store) -> tuple[str, ...]:
    return part.sources or tuple(record.name for record in store.sources if not record.table)


def _loss_of(part: Part, lost: Sequence[Part], store: Store) -> Loss:
    """Of the other `lost` parts, only those whose dates lie within this one's can be counted."""
    within = [
        other
        for other in _neighbours(part, lost)
        if _is_around(part, np.array([other.earliest, other.latest], "datetime64[ms]")).all()
    ]
    return Loss(part, _games_around(part, store) + sum(other.games - other.look_alikes for other in within))


def _is_repaired(loss: Loss, store: Store) -> bool:
    """The store has as many games around its dates as before, and they are not simply others."""
    part = loss.part
    if _games_around(part, store) < loss.games_around:
        return False
    if not part.sample:
        return not any(record.lost and record.name in part.sources for record in store.sources)
    missing = np.array(part.sample)
    for neighbour in _sound_neighbours(part, store):
        missing = missing[~np.isin(missing, neighbour.keys_and_pairings())]
    return not len(missing)


def _games_around(part: Part, store: Store) -> int:
    times = (other.read(["started_at"])[0].to_numpy() for other in _sound_neighbours(part, store))
    return sum(int(_is_around(part, some).sum()) for some in times)


def _is_around(part: Part, times: np.ndarray) -> np.ndarray:
    if part.earliest is None:
        return np.isnat(times)
    slack = np.timedelta64(DATE_SLACK)
    return (times >= np.datetime64(part.earliest) - slack) & (times <= np.datetime64(part.reach) + slack)


def _neighbours(part: Part, others: Sequence[Part]) -> list[Part]:
    """The parts that may hold games of its kind and around its dates."""
    return [
        other
        for other in others
        if (other.site, other.variant) == (part.site, part.variant)
        and (other.earliest is None) == (part.earliest is None)
        and time_between(other, part) <= DATE_SLACK
    ]


def _sound_neighbours(part: Part, store: Store) -> list[Part]:
    return [other for other in _neighbours(part, store.parts) if not other.fault()]
