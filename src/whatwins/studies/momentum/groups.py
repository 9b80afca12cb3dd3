"""Cohorts of players and subsets of games, which are measured apart; and how what they give is joined."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.names.view import rating_pool
from whatwins.games.selection import Player, Selection
from whatwins.result import Found, FunnelStep
from whatwins.stats.estimate import Row
from whatwins.studies.cohort.settings import TITLES
from whatwins.studies.momentum.fit import Fit
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.verdict import Evidence
from whatwins.studies.shared.subsets import Subset
from whatwins.text import counted

_NAMED = 5
_STANDING = f"""
    WITH sides AS (
        SELECT unnest([white_id, black_id]) AS id, unnest([white_rating, black_rating]) AS rating,
            unnest([white_title, black_title]) AS title,
            unnest([{rating_pool("white_account")}, {rating_pool("black_account")}]) AS pool,
            (coalesce(started_at, '-infinity'), game_id) AS place
        FROM selected
    ), pools AS (
        SELECT id, pool, count(*) AS games, arg_max(rating, place) AS rating, arg_max(title, place) AS title
        FROM sides WHERE id IN (SELECT unnest(?::UBIGINT[])) GROUP BY id, pool
    )
    SELECT id, arg_max(rating, (games, pool)) AS rating, upper(arg_max(title, (games, pool))) AS title
    FROM pools GROUP BY id"""


@dataclass(frozen=True)
class Cohort:
    """The focal players who have this title, one of these names, or a rating in this band.

    The rating is the latest in the pool where the player has most selected games. A name may start with its
    site, as in `lichess:NAME`.
    """

    label: str
    band: tuple[float, float] | None = None
    title: str | None = None
    names: tuple[str, ...] = ()

    @classmethod
    def described_by(cls, text: str) -> "Cohort | None":
        """The cohort that a rating band or a title stands for; None for any other text."""
        text = text.strip()
        if text.upper() in TITLES:
            return cls(text.upper(), title=text.upper())
        band = re.fullmatch(r"([0-9]{1,4})\s*(?:\+|(?:-|\N{EN DASH}|\.\.)\s*([0-9]{1,4})?)", text)
        if not band:
            return None
        lowest, highest = int(band[1]), float(band[2] or "inf")
        if lowest >= highest:
            raise UsageError(f"A rating band goes from low to high, such as 1700-1900, not {text!r}.")
        return cls(f"{lowest}-{band[2]}" if band[2] else f"{lowest}+", band=(lowest, highest))

    def members(self, selection: Selection, players: Sequence[Player]) -> list[Player]:
        if self.band is None and self.title is None:
            names = {name.lower() for name in self.names}
            return [player for player in players if names & _spellings(selection, player)]
        standing = selection.query(_STANDING, [[player.id for player in players]])
        belongs = standing["rating"].between(*self.band) if self.band else standing["title"] == self.title
        ids = set(standing.loc[belongs, "id"])
        return [player for player in players if player.id in ids]


def _spellings(selection: Selection, player: Player) -> set[str]:
    others = selection.database.names.spellings_of(player.id)
    return {player.name.lower(), f"{player.site}:{player.name}".lower(), *others}


@dataclass(frozen=True, eq=False)
class Group:
    """The games of these `players`, who are the `cohort`'s if there is one, that are in the `subset`."""

    players: Sequence[Player]
    cohort: Cohort | None = None
    subset: Subset | None = None

    @property
    def labels(self) -> dict[str, str]:
        """As columns of a table. All the games together have none."""
        parts: dict[str, Cohort | Subset | None] = {"cohort": self.cohort, "subset": self.subset}
        return {name: part.label for name, part in parts.items() if part}


def form_groups(
    selection: Selection, settings: MomentumSettings, focal: Sequence[Player], player_noun: str = "player"
) -> tuple[list[Group], list[str]]:
    """Each cohort in each subset, and warnings of whoever is missing. An empty cohort makes no group."""
    subsets = settings.subsets or [None]
    if not settings.cohorts:
        return [Group(focal, None, subset) for subset in subsets], []
    known = {spelling for player in focal for spelling in _spellings(selection, player)}
    groups, warnings = [], []
    for cohort in settings.cohorts:
        labels = {"cohort": cohort.label}
        if absent := [name for name in cohort.names if name.lower() not in known]:
            listed = ", ".join(absent[:_NAMED]) + (", ..." if len(absent) > _NAMED else ".")
            left_out = f"Left out {counted(len(absent), 'name')} of no focal {player_noun}: {listed}"
            warnings.append(named_warning(left_out, labels))
        if members := cohort.members(selection, focal):
            groups += [Group(members, cohort, subset) for subset in subsets]
        else:
            empty = (
                f"No focal {player_noun} is in this cohort. A cohort is chosen among those whom the study "
                "follows: see --player and --min-games."
            )
            warnings.append(named_warning(empty, labels))
    if not groups:
        raise NoAnswerError(" ".join(warnings))
    return groups, warnings


def players_in(groups: Iterable[Group]) -> list[Player]:
    return list(dict.fromkeys(player for group in groups for player in group.players))


def group_of(row: Row) -> dict[str, str]:
    """The labels of the group that a table's row belongs to."""
    return {name: row[name] for name in ("cohort", "subset") if isinstance(row.get(name), str)}


def named_finding(finding: str, group: Mapping[str, str]) -> str:
    return f"[{', '.join(group.values())}] {finding}" if group else finding


def named_warning(warning: str, group: Mapping[str, str]) -> str:
    return f"{', '.join(group.values())}: {warning}" if group else warning


@dataclass(frozen=True)
class Measured(Found):
    """The `evidence` for each verdict, and all that was found beside it.

    `posteriors` has, by each fit's name, a function that makes its ArviZ object. `compared` has, by each
    group's labels, the fit by which it is set against the other groups.
    """

    evidence: list[Evidence] = field(default_factory=list)
    posteriors: dict[str, Callable[[], Any]] = field(default_factory=dict)
    compared: dict[tuple[str, ...], Fit] = field(default_factory=dict)
    funnel: list[FunnelStep] = field(default_factory=list)


def joined(found: Iterable[Found]) -> Measured:
    """All the parts in one. Tables of the same name are stacked."""
    parts = list(found)
    measured = [part for part in parts if isinstance(part, Measured)]
    stacks = defaultdict(list)
    for part in parts:
        for name, table in part.tables.items():
            stacks[name].append(table)
    return Measured(
        # A table can take hundreds of megabytes, so one that stands alone is not copied.
        {name: pd.concat(all_, ignore_index=True) if all_[1:] else all_[0] for name, all_ in stacks.items()},
        [finding for part in parts for finding in part.findings],
        [warning for part in parts for warning in part.warnings],
        [answer for part in parts for answer in part.answers],
        [evidence for part in measured for evidence in part.evidence],
        {name: make for part in measured for name, make in part.posteriors.items()},
        {group: fitted for part in measured for group, fitted in part.compared.items()},
        [step for part in measured for step in part.funnel],
    )


def labelled(found: Found, group: Mapping[str, str]) -> Found:
    """With the group's name on each sentence, and as the tables' first columns."""
    return Found(
        with_labels(found.tables, group),
        [named_finding(finding, group) for finding in found.findings],
        [named_warning(warning, group) for warning in found.warnings],
        found.answers,
    )


def with_labels(tables: Mapping[str, pd.DataFrame], labels: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """With the `labels` as each table's first columns."""
    return {
        name: pd.concat([pd.DataFrame(labels, table.index), table], axis=1) if labels else table
        for name, table in tables.items()
    }


def warned(group: Mapping[str, str], warnings: Iterable[str]) -> Found:
    return labelled(Found(warnings=list(warnings)), group)


def of_each_group(
    measure: Callable[[Group], Iterable[Found]], groups: Sequence[Group]
) -> tuple[Measured, set[Player]]:
    """What the groups give, and the players of those that could be fitted.

    A group that cannot be fitted is left out with a warning, as long as another can.
    """
    fitted, failures = {}, []
    for group in groups:
        try:
            fitted[group] = joined(measure(group))
        except NoAnswerError as error:
            failures.append(named_warning(str(error), group.labels))
    if not fitted:
        raise NoAnswerError(" ".join(failures))
    return joined([*fitted.values(), Found(warnings=failures)]), set(players_in(fitted))


def rows_in(tables: Mapping[str, pd.DataFrame], name: str, group: Mapping[str, str]) -> list[Row]:
    """One group's rows of a table, or none if there is no such table."""
    rows = tables[name].to_dict("records") if name in tables else []
    return [row for row in rows if group_of(row) == group]
