"""The labels of contest tables. Where no time says otherwise, tables are played in the order of these."""

import re
from collections import defaultdict
from itertools import takewhile
from pathlib import PurePath

from whatwins.games.store.records import label_of
from whatwins.sources.tables.contests.table import ContestTable


def without_folder(label: str) -> str:
    return label.rpartition("/")[2]


def labelled_by_folder(tables: list[ContestTable]) -> list[ContestTable]:
    """So that all of 2023/ is played before 2024/week1. Folders that merely hold a file do not count."""
    paths = {table.noted("label"): table.noted("path") for table in tables if table.noted("path")}
    folders = {label: PurePath(path).parent for label, path in paths.items()}
    by_name = defaultdict(set)
    for label, path in paths.items():
        by_name[label_of(path)].add(folders[label])
    repeated = [holding for holding in by_name.values() if len(holding) > 1]
    are_numbered = len({re.sub(r"\d+", "", str(folder)) for folder in folders.values()}) == 1
    if len(repeated) < (1 if are_numbered else 2):
        return tables
    levels = zip(*(folder.parts for folder in folders.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    labels = {label: label for table in tables for label in table.labels}
    labels |= {
        label: "/".join([*one.parts[shared:], without_folder(label)]) for label, one in folders.items()
    }
    return [table.relabelled(labels) for table in tables]
