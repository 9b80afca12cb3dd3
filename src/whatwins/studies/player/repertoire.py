"""The player's openings: by name where the games give one, else by moves; and the tree of lines played."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from whatwins.games.opening_names import eco_code, opening_levels, opening_words
from whatwins.rules.notation import Line, describe_line
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.courses import OPENING_PLIES

COLOURS = ("white", "black")
MOST_BRANCHES = 250

# Without names, a line is split by its next move while it has more than this share of a colour's games.
_LARGEST_UNNAMED_SHARE, _SMALLEST_UNNAMED_SHARE = 0.12, 0.01
_BELONGS = 0.8  # a line belongs to an opening that has this share of its games
_NEARLY_ALL = 0.9
_DEFENCE = re.compile("defense|countergambit|accepted|declined")
_BY_EITHER_SIDE = re.compile("gambit|russian game|(?:three|four) knight")


@dataclass(frozen=True, eq=False)
class Branch:
    """The player's games with one colour that begin with `moves`. `rows` index the games."""

    variant: str
    colour: str
    moves: tuple[int, ...]
    rows: np.ndarray
    parent: "Branch | None" = None

    @cached_property
    def line(self) -> Line:
        return describe_line(self.moves, self.variant)

    @property
    def last_move(self) -> str:
        """As in `3... Qa5`."""
        number = (len(self.moves) + 1) // 2
        return f"{number}{'.' if len(self.moves) % 2 else '...'} {self.line.san[-1]}"

    @property
    def mover(self) -> str:
        """Of the last move."""
        return COLOURS[(len(self.moves) - 1) % 2]

    @property
    def chosen_by(self) -> str:
        return "you" if self.mover == self.colour else "opponent"


@dataclass(frozen=True, eq=False)
class Opening:
    """`entry` is the line whose last move makes it this opening. `family` is what it is a part of."""

    name: str
    colour: str
    rows: np.ndarray
    entry: Branch | None
    family: str


class _Names(NamedTuple):
    """Each game's place among the sorted `names`, or -1 if it has none."""

    numbers: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, names: np.ndarray) -> "_Names":
        numbers, distinct = pd.factorize(names, sort=True)
        return cls(numbers, distinct.tolist())

    def groups(self, rows: np.ndarray, least: int = 1) -> Iterator[tuple[str, np.ndarray]]:
        """Each name that at `least` so many of `rows` have, and those rows."""
        numbers = self.numbers[rows]
        for number in np.flatnonzero(np.bincount(numbers[numbers >= 0]) >= least):
            yield self.names[number], rows[numbers == number]


class Repertoire:
    """`families` share the games out among them; `variations` are their variations and lines."""

    def __init__(self, games: pd.DataFrame, variant: str) -> None:
        width = 2 * OPENING_PLIES
        padded = b"".join(moves.ljust(width, b"\0") for moves in games["first_moves"])
        self._moves = np.frombuffer(padded, "<u2").reshape(len(games), OPENING_PLIES)
        self._roots = {
            colour: Branch(variant, colour, (), np.flatnonzero(games["is_white"] == (colour == "white")))
            for colour in COLOURS
        }
        self._variation_names, self._family_names = _variation_and_family_names(games, self._moves[:, 0] > 0)
        self.families = [opening for colour in COLOURS for opening in self._families(colour)]
        self._family_of = np.full(len(games), -1)
        for number, family in enumerate(self.families):
            self._family_of[family.rows] = number

    @cached_property
    def is_named(self) -> bool:
        return bool(self._family_names.names)

    @cached_property
    def choices(self) -> list[Branch]:
        """The most played moves that had a real alternative, in the order of the tree."""
        least = max(FEWEST_GAMES, len(self._moves) // (4 * MOST_BRANCHES))
        branches = [
            branch
            for root in self._roots.values()
            for branch in self._descendants(root, least)
            if branch.parent and len(branch.parent.rows) - len(branch.rows) >= FEWEST_GAMES
        ]
        kept = set(sorted(branches, key=lambda branch: -len(branch.rows))[:MOST_BRANCHES])
        return [branch for branch in branches if branch in kept]

    @cached_property
    def variations(self) -> list[Opening]:
        variations = []
        for family in self.families:
            for name, rows in self._variation_names.groups(family.rows, FEWEST_GAMES):
                if name != family.name and len(rows) < _NEARLY_ALL * len(family.rows):
                    variations.append(self._named(name, family.colour, rows, family.name))
        for branch in self.choices:
            home = self.family_of(branch)
            if home and len(branch.rows) < _NEARLY_ALL * len(home.rows):
                line = branch.line.numbered_san
                name = line if home.name[0].isdigit() else f"{home.name}: {line}"
                variations.append(Opening(name, branch.colour, branch.rows, branch, home.name))
        return variations

    def family_of(self, branch: Branch) -> Opening | None:
        counts = np.bincount(self._family_of[branch.rows] + 1)  # the first is of games without a family
        number = counts.argmax()
        return self.families[number - 1] if number and counts[number] >= _BELONGS * len(branch.rows) else None

    def next_moves(self, branch: Branch) -> np.ndarray:
        """For each of its games, and 0 where that has ended."""
        return self._moves[branch.rows, len(branch.moves)]

    def _families(self, colour: str) -> Iterator[Opening]:
        root = self._roots[colour]
        for name, rows in self._family_names.groups(root.rows):
            yield self._named(name, colour, rows, name)
        unnamed = root.rows[self._family_names.numbers[root.rows] < 0]
        for branch in self._children(Branch(root.variant, colour, (), unnamed), 1):
            yield from self._by_moves(branch, len(unnamed))

    def _by_moves(self, branch: Branch, of_colour: int) -> Iterator[Opening]:
        """`branch` as one opening, or as several if it is so common that it says little."""
        fork, children = branch, []
        if len(branch.moves) == 1 or len(branch.rows) > _LARGEST_UNNAMED_SHARE * of_colour:
            least = max(FEWEST_GAMES, _SMALLEST_UNNAMED_SHARE * of_colour)
            children = self._children(fork, least)
            # Past the first reply, a move that is nearly always played splits nothing: look beyond it.
            while (
                len(children) == 1
                and len(branch.moves) > 1
                and len(branch.rows) - len(children[0].rows) < least
            ):
                fork, children = children[0], self._children(children[0], least)
        rest = branch.rows
        for child in children:
            rest = np.setdiff1d(rest, child.rows, assume_unique=True)
            yield from self._by_moves(child, of_colour)
        if len(rest):
            name = branch.line.numbered_san + (", other lines" if children else "")
            yield Opening(name, branch.colour, rest, branch, name)

    def _named(self, name: str, colour: str, rows: np.ndarray, family: str) -> Opening:
        """Its entry is the first move along its commonest line after which most games have this name."""
        is_member = np.zeros(len(self._moves), bool)
        is_member[rows] = True
        naming_sides = _naming_sides(name) if name == family else COLOURS
        branch, entry, purest = self._roots[colour], None, 0.0
        while purest < _BELONGS and len(branch.moves) < OPENING_PLIES:
            following = self.next_moves(branch)
            own = following[is_member[branch.rows] & (following > 0)]
            if len(own) < min(len(rows), FEWEST_GAMES // 4):
                break
            move = int(np.bincount(own).argmax())
            followers = np.count_nonzero(own == move)
            if purest > 0.5 and followers < len(rows) / 2:
                break  # a purer line would stand for too few of the games
            branch = Branch(
                branch.variant, colour, (*branch.moves, move), branch.rows[following == move], branch
            )
            if branch.mover in naming_sides and (purity := followers / len(branch.rows)) > purest:
                entry, purest = branch, purity
        return Opening(name, colour, rows, entry if purest > 0.5 else None, family)

    def _children(self, branch: Branch, least: float) -> list[Branch]:
        """Most played first."""
        if len(branch.moves) == OPENING_PLIES:
            return []
        following = self.next_moves(branch)
        moves, counts = np.unique(following[following > 0], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return [
            Branch(
                branch.variant,
                branch.colour,
                (*branch.moves, int(move)),
                branch.rows[following == move],
                branch,
            )
            for move in moves[order][counts[order] >= least]
        ]

    def _descendants(self, branch: Branch, least: int) -> Iterator[Branch]:
        for child in self._children(branch, least):
            yield child
            yield from self._descendants(child, least)


def _variation_and_family_names(games: pd.DataFrame, has_moves: np.ndarray) -> tuple[_Names, _Names]:
    """A bare ECO code serves only where there are no moves either."""
    levels = opening_levels(games["opening"].value_counts().to_dict())
    families = games["opening"].map({name: own[0] for name, own in levels.items() if own})
    variations = games["opening"].map({name: own[:2][-1] for name, own in levels.items() if own})
    codes = (
        games["eco"].map({text: eco_code(text) for text in games["eco"].dropna().unique()}).where(~has_moves)
    )
    return _Names.of(variations.to_numpy(object)), _Names.of(np.where(families.isna(), codes, families))


def _naming_sides(family: str) -> tuple[str, ...]:
    """Whose move can give a family its name.

    One who always answers 2... Nc6 with 3. Bb5 has still not played the Ruy Lopez before that move.
    """
    words = opening_words(family)
    if _DEFENCE.search(words):
        return ("black",)
    return COLOURS if _BY_EITHER_SIDE.search(words) else ("white",)
