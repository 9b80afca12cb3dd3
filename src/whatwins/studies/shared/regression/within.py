"""Values within players: what a term is worth when the same players have more or less of it than usual.

A rating misses its player's strength, and whoever is underrated both wins more and is more often a pawn up.
So each term gets a control: the part of it that follows from who is playing. Mean ratings are no control,
since later ratings hold the game's own result.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from whatwins.memory import room_in
from whatwins.stats.fixed_effects import Totals, fitted, fixed_effects
from whatwins.stats.logistic import ESTIMATED, LogisticFit, fit_in_parts
from whatwins.studies.shared.regression.fitting import Formula, RegressionFit, clustered_meats, trials_of
from whatwins.studies.shared.regression.rows import Block, GameRows, Name, Rows
from whatwins.studies.shared.regression.spells import Spells, spells_of

# Games count by the share of the terms' variance that is within players. A fit needs the fewest, and either
# the share at which its intervals are about twice as wide as the plain fit's, or plenty.
_FEWEST_GAMES, _USEFUL_SHARE, _PLENTY_OF_GAMES = 200, 0.2, 2_000
_FEWEST_GAMES_OF_A_TERM, _LEAST_SHARE_OF_A_TERM = 10, 0.02
_GAMES_OF_A_COMMON_MOVE = 30

_BOTH_SIDES = slice(0, 2)
_SHARE_OF_ROOM, _BYTES_TO_SOLVE_AN_EFFECT = 0.125, 48


@dataclass(frozen=True, kw_only=True)
class _Controlled(Formula):
    """After the usual terms, berserk if wanted, and what the `effects` of the `sides`' spells make of them.

    `valued` marks the usual terms that vary enough within players.
    """

    sides: slice
    effects: np.ndarray
    valued: np.ndarray
    berserk: bool

    def design(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        columns = [super().design(rows, places).T, fitted(self.effects, _spells(rows, places, self.sides)).T]
        if self.berserk:
            columns.append(rows["berserk"].take(places)[None])
        return np.concatenate(columns, dtype=np.float32).T


def with_within(
    games: GameRows, fits: Mapping[Name, RegressionFit], *, berserk: bool = True
) -> dict[Name, RegressionFit]:
    """The fits, each with its fit `within` players if enough of them recur.

    Going `berserk` weakens a player for one game, so it is controlled for too, unless the terms measure it.
    """
    large = {name: plain for name, plain in fits.items() if plain.games >= _FEWEST_GAMES}
    if not large:
        return dict(fits)
    spells = spells_of(games)
    groupings = [plain.model.grouping() for plain in large.values()]
    columns = {"berserk", *(name for one in groupings for name in (*one.columns, *one.where))}
    games = games.changed(partial(_with_spells, spells, sorted(columns)))

    models = {
        name: model
        for name, plain in large.items()
        if (model := _controlled(games, spells.total, plain, berserk))
    }
    solved = {name: _fit(games, model, fits[name].fit) for name, model in models.items()}
    scores = {name: (model, partial(_influences, model, solved[name])) for name, model in models.items()}
    clustered = clustered_meats(games, scores)
    return dict(fits) | {
        name: replace(
            fits[name],
            within=_usual_terms(fits[name], solved[name], clustered[name], model.valued),
            quotes_within=games.settings.preset is None,
        )
        for name, model in models.items()
    }


def _with_spells(spells: Spells, columns: list[str], block: Block) -> Block:
    return block._replace(
        rows={name: block.rows[name] for name in columns} | {"spells": spells.numbers(block)}
    )


def _spells(rows: Rows, places: np.ndarray, sides: slice) -> np.ndarray:
    return np.ascontiguousarray(rows["spells"].take(places, axis=0)[:, sides])


def _controlled(games: GameRows, spells: int, plain: RegressionFit, berserk: bool) -> _Controlled | None:
    """A move is compared with its player's other moves. If those who play a common move keep to it, moves
    are compared with their players' games in the other colour, as a position's terms are."""
    factor = plain.model.factor
    own = factor and _controlled_by(slice(factor.side, factor.side + 1), games, spells, plain, berserk)
    if own and not _common_moves_left(plain, own):
        return own
    both = _controlled_by(_BOTH_SIDES, games, spells, plain, berserk)
    if own and (not both or _common_moves_left(plain, own) <= _common_moves_left(plain, both)):
        return own
    return both


def _common_moves_left(plain: RegressionFit, model: _Controlled) -> float:
    """The games of the common moves that have a plain value, and would have none within players."""
    games = plain.fit.design.nonzero
    left = np.isfinite(plain.fit.estimate) & ~model.valued & (games >= _GAMES_OF_A_COMMON_MOVE)
    return games[1:] @ left[1:]


def _controlled_by(
    sides: slice, games: GameRows, spells: int, plain: RegressionFit, berserk: bool
) -> _Controlled | None:
    model, design = plain.model, plain.fit.design
    is_known = np.array(plain.fit.status) == ESTIMATED
    is_known[0] = False  # the rating
    varying = np.flatnonzero(is_known & (design.least < design.most))
    if not len(varying):
        return None
    effects, shares = _effects(games, spells, plain, varying, sides)
    counted = shares * design.nonzero[varying]
    share = counted.sum() / design.nonzero[varying].sum()
    if share * plain.games < (_FEWEST_GAMES if share >= _USEFUL_SHARE else _PLENTY_OF_GAMES):
        return None
    controlled = (counted >= _FEWEST_GAMES_OF_A_TERM) & (shares >= _LEAST_SHARE_OF_A_TERM)
    valued = is_known.copy()
    valued[varying] = controlled
    if model.factor:
        controlled[counted.argmax()] = False  # the levels add up to one, so this follows from the others
    if not controlled.any():
        return None
    effects = np.ascontiguousarray(effects[:, controlled])
    return _Controlled(**vars(model), sides=sides, effects=effects, valued=valued, berserk=berserk)


def _effects(
    games: GameRows, spells: int, plain: RegressionFit, terms: np.ndarray, sides: slice
) -> tuple[np.ndarray, np.ndarray]:
    """Of each spell on each of these `terms` less its mean, and the share of its variance that is left."""
    model, design, grouping = plain.model, plain.fit.design, plain.model.grouping()

    def sides_in(block: Block) -> np.ndarray:
        return _spells(block.rows, grouping.places(block.rows), sides)

    def meetings() -> Iterator[np.ndarray]:
        return map(sides_in, games.blocks())

    room = room_in(games.selection.database.memory_bytes) * _SHARE_OF_ROOM
    at_once = max(int(room / (_BYTES_TO_SOLVE_AN_EFFECT * spells)), 1)
    effects, shares = np.empty((spells, len(terms)), np.float32), np.empty(len(terms))
    for start in range(0, len(terms), at_once):
        some = slice(start, start + at_once)
        totals = Totals.of_none(spells, len(terms[some]))
        for block in games.blocks():
            values = model.design(block.rows, grouping.places(block.rows))[:, terms[some]]
            totals.add(sides_in(block), values - design.mean[terms[some]])
        squares = design.trials * np.diag(design.covariance)[terms[some]]
        effects[:, some], shares[some] = fixed_effects(meetings, totals, squares)
    return effects, shares


def _fit(games: GameRows, model: _Controlled, plain: LogisticFit) -> LogisticFit:
    start = np.append(plain.solution, np.zeros(model.effects.shape[1] + model.berserk))
    return fit_in_parts(trials_of(games, model), None if len(plain.separating_directions) else start)


def _influences(
    model: _Controlled, fit: LogisticFit, rows: Rows, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How each game's residual moves the usual terms, and the residuals. The controls need no errors."""
    design = model.design(rows, places)
    bread = fit.bread[: len(model.terms)]
    return (bread @ design.T).T, fit.residuals(design, rows["points"][places] / 2)


def _usual_terms(
    plain: RegressionFit, fit: LogisticFit, clustered: np.ndarray, valued: np.ndarray
) -> RegressionFit:
    """Only the estimates and covariances are the new fit's. They are NaN for a term without a value."""
    usual = slice(len(valued))
    valued = valued & np.isfinite(fit.estimate[usual])
    blank = np.where(np.outer(valued, valued), 0, np.nan)
    estimate, covariance = fit.estimate[usual] + np.diag(blank), fit.covariance[usual, usual] + blank
    return RegressionFit(
        plain.model, replace(plain.fit, estimate=estimate, covariance=covariance), clustered + blank
    )
