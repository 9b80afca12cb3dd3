"""What a study of many fits has found so far."""

from collections import defaultdict
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from whatwins.result import Answer, Found
from whatwins.stats.diagnostics import LazyPosteriors, has_not_mixed, mixing_warnings


@dataclass
class Ledger:
    """A `group` labels rows and sentences with their cohort and subset; it is empty without any."""

    warnings: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    posteriors: MutableMapping[str, Any] = field(default_factory=LazyPosteriors)
    fitted_rows: list[pd.DataFrame] = field(default_factory=list)
    _parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The overall verdict, which belongs to no group, comes first in its table."""
        tables = {name: pd.concat(parts, ignore_index=True) for name, parts in self._parts.items()}
        # A table can take hundreds of megabytes, so its parts are not kept beside it.
        self._parts.update({name: [table] for name, table in tables.items()})
        if "verdict" in tables:
            in_group = tables["verdict"].filter(["cohort", "subset"]).notna().any(axis=1)
            tables["verdict"] = tables["verdict"].iloc[in_group.argsort(kind="stable")].reset_index(drop=True)
        return tables

    def keep(self, tables: Mapping[str, pd.DataFrame], labels: Mapping[str, Any]) -> None:
        """Add rows to these tables, with `labels` as their first columns."""
        for name, table in tables.items():
            first = pd.DataFrame(labels, table.index)
            self._parts[name].append(pd.concat([first, table], axis=1) if labels else table)

    def replace(self, name: str, table: pd.DataFrame) -> None:
        self._parts[name] = [table]

    def keep_fit(self, tables: Mapping[str, pd.DataFrame], labels: Mapping[str, Any]) -> None:
        """As `keep`, with a warning where the chains have not mixed."""
        self.keep(tables, labels)
        sampled = [table for table in tables.values() if "term" in table and "r_hat" in table]
        if any(has_not_mixed(table).any() for table in sampled):
            terms = pd.concat(sampled)
            owners = (terms["player"] + "'s ").fillna("") if "player" in terms else ""
            for warning in mixing_warnings(terms, owners + terms["term"]):
                self.warn(warning, {"fit": labels["fit"]})

    def attach(self, part: Found, group: Mapping[str, str]) -> None:
        """Take in what was found beside the fits."""
        self.keep(part.tables, group)
        prefix = f"[{', '.join(group.values())}] " if group else ""
        self.findings += [prefix + finding for finding in part.findings]
        for warning in part.warnings:
            self.warn(warning, group)

    def warn(self, warning: str, group: Mapping[str, str]) -> None:
        if (warning := labelled(warning, group)) not in self.warnings:
            self.warnings.append(warning)


def labelled(sentence: str, group: Mapping[str, str]) -> str:
    return f"{', '.join(group.values())}: {sentence}" if group else sentence
