"""The player's openings: by name where the games give one, else by moves; and the tree of lines played."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from whatwins.games.opening_names import eco_code, opening_levels, opening_words
from whatwins.rules.notation import Line, describe_line
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.comparing import tournament_control
from whatwins.studies.player.courses import OPENING_PLIES
from whatwins.studies.player.leaks import GameSet

COLOURS = ("white", "black")
MOST_BRANCHES = 250

# Without names, a line is split by its next move while it has more than this share of a colour's games.
_LARGEST_UNNAMED_SHARE, _SMALLEST_UNNAMED_SHARE = 0.12, 0.01
_BELONGS = 0.8  # a line belongs to an opening that has this share of its games
_NEARLY_ALL = 0.9
_ANSWER_TO_A_GAMBIT = re.compile(r" (accepted|declined|refused)$")
# Families that Black chooses. Other gambits are White's, however they are met.
_OF_BLACK = re.compile(
    "defense|countergambit|queen gambit (accepted|declined|refused)|russian game|four knight|slav indian"
    "|queen indian|marienbad|(benko|volga|budapest|duras?|elephant|englund|greco|latvian) gambit"
)


@dataclass(frozen=True, eq=False)
class Branch:
    """The player's games with one colour that begin with `moves`. `rows` index `all_moves`."""

    variant: str
    all_moves: np.ndarray  # (games, OPENING_PLIES), with 0 where a game has ended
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

    @cached_property
    def next_moves(self) -> np.ndarray:
        """One for each of its games."""
        return self.all_moves[:, len(self.moves)].take(self.rows)

    @property
    def going_on(self) -> np.ndarray:
        """The rows of its games in which another move was made."""
        return self.rows[self.next_moves > 0]

    def after(self, move: int) -> "Branch":
        rows = self.rows.compress(self.next_moves == move)
        return Branch(self.variant, self.all_moves, self.colour, (*self.moves, move), rows, self)

    def children(self, least: float) -> list["Branch"]:
        """Those with at `least` so many games, most played first."""
        if len(self.moves) == OPENING_PLIES:
            return []
        counts = np.bincount(self.next_moves)
        moves = np.flatnonzero(counts >= max(least, 1)).tolist()
        return [self.after(move) for move in sorted(moves, key=lambda move: -counts[move]) if move]

    def descendants(self, least: int) -> Iterator["Branch"]:
        for child in self.children(least):
            yield child
            yield from child.descendants(least)


@dataclass(frozen=True, eq=False)
class Opening(GameSet):
    """`entry` is the line whose last move makes it this opening. `family` is what it is a part of.

    It is `chosen_by` "you" or the "opponent", or None where that cannot be told.
    """

    kind: str = field(default="opening", init=False)
    entry: Branch | None = None
    chosen_by: str | None = None


class Repertoire:
    """`families` share the games out among them; `variations` are their variations and lines."""

    def __init__(self, games: pd.DataFrame, variant: str) -> None:
        self.variant = variant
        width = 2 * OPENING_PLIES
        padded = b"".join(moves.ljust(width, b"\0") for moves in games["first_moves"])
        moves = np.frombuffer(padded, "<u2").reshape(len(games), OPENING_PLIES).copy("F")  # read by column
        self._roots = [
            Branch(variant, moves, colour, (), np.flatnonzero(games["is_white"] == (colour == "white")))
            for colour in COLOURS
        ]
        self._variation_names, self._family_names = _variation_and_family_names(games, moves[:, 0] > 0)
        self.is_named = len(self._family_names.categories) > 0
        self._common = [branch for root in self._roots for branch in root.descendants(FEWEST_GAMES)]
        self._ended_early = _ended_early(moves, self._common)
        self._tournament_control = tournament_control(games)
        self.families = [self._fair(opening) for root in self._roots for opening in self._families(root)]
        self._family_of = np.full(len(games), -1)
        for number, family in enumerate(self.families):
            self._family_of[family.rows] = number

    @cached_property
    def choices(self) -> list[Branch]:
        """The most played moves that had a real alternative, in the order of the tree."""
        least = max(FEWEST_GAMES, len(self._family_of) // (4 * MOST_BRANCHES))
        branches = [
            branch
            for branch in self._common
            if len(branch.rows) >= least
            and branch.parent
            and len(branch.parent.going_on) - len(branch.rows) >= FEWEST_GAMES
        ]
        kept = set(sorted(branches, key=lambda branch: -len(branch.rows))[:MOST_BRANCHES])
        return [branch for branch in branches if branch in kept]

    @cached_property
    def variations(self) -> list[Opening]:
        variations = []
        for family in self.families:
            root = self._roots[family.colour == "black"]
            for name, rows in _by_name(self._variation_names, family.rows, FEWEST_GAMES):
                if name != family.name and len(rows) < _NEARLY_ALL * len(family.rows):
                    variations.append(_named(root, name, rows, family.name))
        for branch in self.choices:
            home = self.family_of(branch)
            if home and len(branch.rows) < _NEARLY_ALL * len(home.rows):
                line = branch.line.numbered_san
                name = line if home.name[0].isdigit() else f"{home.name}: {line}"
                variations.append(_of_line(name, branch.rows, branch, home.name))
        return [self._fair(opening) for opening in variations]

    def _fair(self, opening: Opening) -> Opening:
        """A game that ends early never reaches a long line, so such games get a level of their own."""
        early = self._ended_early[len(opening.entry.moves) if opening.entry else 0]
        return replace(opening, controls=((early,) if early.any() else ()) + self._tournament_control)

    def usual_line(self, opening: Opening) -> Branch | None:
        """Its entry, or else the moves that most of its games begin with. None if they have no moves."""
        if opening.entry:
            return opening.entry
        branch = replace(self._roots[opening.colour == "black"], rows=opening.rows)
        while children := branch.children(len(opening.rows) / 2 if branch.moves else 1):
            branch = children[0]
        return branch if branch.moves else None

    def family_of(self, branch: Branch) -> Opening | None:
        counts = np.bincount(self._family_of[branch.rows] + 1)  # the first is of games without a family
        number = counts.argmax()
        return self.families[number - 1] if number and counts[number] >= _BELONGS * len(branch.rows) else None

    def _families(self, root: Branch) -> Iterator[Opening]:
        for name, rows in _by_name(self._family_names, root.rows):
            yield _named(root, name, rows, name)
        unnamed = root.rows[self._family_names.codes[root.rows] < 0]
        for branch in replace(root, rows=unnamed).children(1):
            yield from _by_moves(branch, len(unnamed))


def _ended_early(all_moves: np.ndarray, common: list[Branch]) -> list[np.ndarray]:
    """For each length of line, whether a game ended before it, or where many other games went on."""
    plies = np.count_nonzero(all_moves, axis=1)
    in_the_book = np.zeros(len(plies), bool)
    # Where most games are so short, the source gives only their openings.
    if np.count_nonzero(plies == OPENING_PLIES) <= np.count_nonzero(plies) / 2:
        return [in_the_book] * (OPENING_PLIES + 1)
    for branch in common:
        if len(branch.moves) < OPENING_PLIES and len(branch.going_on) >= FEWEST_GAMES:
            in_the_book[branch.rows[branch.next_moves == 0]] = True
    return [in_the_book | ((plies > 0) & (plies < length)) for length in range(OPENING_PLIES + 1)]


def _by_name(names: pd.Categorical, rows: np.ndarray, least: int = 1) -> Iterator[tuple[str, np.ndarray]]:
    """Each name that at `least` so many of `rows` have, and those rows."""
    numbers = names.codes[rows]
    for number in np.flatnonzero(np.bincount(numbers[numbers >= 0]) >= least):
        yield names.categories[number], rows[numbers == number]


def _by_moves(branch: Branch, of_colour: int) -> Iterator[Opening]:
    """`branch` as one opening, or as several if it is so common that it says little."""
    children, is_first_move = [], len(branch.moves) == 1
    if is_first_move or len(branch.rows) > _LARGEST_UNNAMED_SHARE * of_colour:
        least = max(FEWEST_GAMES, _SMALLEST_UNNAMED_SHARE * of_colour)
        children = branch.children(least)
        # Past the first reply, a move that is nearly always played splits nothing: look beyond it.
        while not is_first_move and len(children) == 1 and len(branch.rows) - len(children[0].rows) < least:
            children = children[0].children(least)
    rest = branch.rows
    for child in children:
        rest = np.setdiff1d(rest, child.rows, assume_unique=True)
        yield from _by_moves(child, of_colour)
    if len(rest):
        name = branch.line.numbered_san + (", other lines" if children else "")
        yield _of_line(name, rest, branch)


def _of_line(name: str, rows: np.ndarray, branch: Branch, family: str | None = None) -> Opening:
    """Without a `family`, it is one itself."""
    is_variation = family is not None
    return Opening(
        name, rows, branch.colour, family or name, is_variation, entry=branch, chosen_by=branch.chosen_by
    )


def _named(root: Branch, name: str, rows: np.ndarray, family: str) -> Opening:
    """Its entry is the first move along its commonest line after which most games have this name."""
    naming_sides = (choosing_side(name),) if name == family else COLOURS
    branch, members, entry, purest = root, replace(root, rows=rows), None, 0.5
    while purest < _BELONGS and len(branch.moves) < OPENING_PLIES:
        own = members.next_moves[members.next_moves > 0]
        if len(own) < min(len(rows), FEWEST_GAMES // 4):
            break
        move = int(np.bincount(own).argmax())
        members = members.after(move)
        if entry and len(members.rows) < len(rows) / 2:
            break  # a purer line would stand for too few of the games
        branch = branch.after(move)
        if branch.mover in naming_sides and (purity := len(members.rows) / len(branch.rows)) > purest:
            entry, purest = branch, purity
    chosen_by: str | None = None
    if name != family:
        chosen_by = _chooser_of_variation(name, entry)
    elif not eco_code(name):
        chosen_by = "you" if root.colour in naming_sides else "opponent"
    return Opening(name, rows, root.colour, family, name != family, entry=entry, chosen_by=chosen_by)


def _chooser_of_variation(name: str, entry: Branch | None) -> str | None:
    """A variation's name does not say whose it is (the Marshall Attack is Black's), so the games must."""
    if entry is None or _ANSWER_TO_A_GAMBIT.search(opening_words(name)):
        return None
    # The name may come from the player's reply, if that is always the same.
    if entry.chosen_by == "opponent" and entry.children(_BELONGS * len(entry.rows)):
        return None
    return entry.chosen_by


def _variation_and_family_names(
    games: pd.DataFrame, has_moves: np.ndarray
) -> tuple[pd.Categorical, pd.Categorical]:
    """A bare ECO code serves only where there are no moves either."""
    levels = opening_levels(games["opening"].value_counts().to_dict())
    families = games["opening"].map({name: own[0] for name, own in levels.items() if own})
    variations = games["opening"].map({name: own[:2][-1] for name, own in levels.items() if own})
    codes = games["eco"].map({text: eco_code(text) for text in games["eco"].dropna().unique()})
    return pd.Categorical(variations), pd.Categorical(np.where(families.isna() & ~has_moves, codes, families))


def choosing_side(family: str) -> str:
    """Whose opening a family is: "white" or "black". A gambit is of whoever offers it.

    The games cannot say: one who always answers 2... Nc6 with 3. Bb5 has a Ruy Lopez after every 2... Nc6.
    """
    return "black" if _OF_BLACK.search(opening_words(family)) else "white"
