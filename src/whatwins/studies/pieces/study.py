"""The preset of `worth` that values the pieces, at four snapshots, by rating and through the game."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.pieces import tables
from whatwins.studies.pieces.findings import told
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.pieces.terms import terms_of, unit_of
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.counting import Grouping, Rows, split, stacked
from whatwins.studies.shared.regression.fitting import RegressionFit, fit_counts, fitted_games
from whatwins.studies.shared.regression.presets import TableSelections
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.studies.worth.engine import FEWEST_IN_A_GROUP, mismatch_answer, value_terms
from whatwins.studies.worth.settings import SIDE_BY_SIDE
from whatwins.studies.worth.snapshots import RATING_BAND, SLOTS, Snapshots

# Six positions of every game would double the cost of a large study, which has games to spare.
MOST_POSITIONS_BY_PLY = 6_000_000


def snapshots_of(selection: Selection, settings: PiecesSettings) -> Snapshots:
    slots = SLOTS[: max(1, MOST_POSITIONS_BY_PLY // selection.games)]
    names = tuple(dict.fromkeys((settings.snapshot, *SIDE_BY_SIDE, *slots)))
    terms = terms_of(selection.variant, settings)
    return Snapshots(selection.variant, names, terms, settings.quiet_positions, selection.seed, by="rating")


def study(
    selection: Selection, settings: PiecesSettings | None = None, shared: GameRows | None = None
) -> Result:
    """`shared` rows, if given, have the reading of `snapshots_of` the selection."""
    settings = settings or PiecesSettings()
    fitting, main = settings.regression, settings.snapshot
    selection = TableSelections(selection, fitting.preset).of("pieces")
    snapshots, unit = snapshots_of(selection, settings), unit_of(selection.variant)
    games = shared or GameRows(selection, [snapshots.reading])

    others = {name: snapshots.model(name) for name in SIDE_BY_SIDE if name != main}
    valuation = value_terms(games, snapshots, snapshots.model(main), others, fitting)
    fits = {**valuation.others, main: valuation.main}
    values = {name: tables.values_of(fits[name], unit) for name in dict.fromkeys((*SIDE_BY_SIDE, main))}
    effects = tables.with_pawns(valuation.effects, valuation.main, unit)
    by_rating, by_ply = _breakdowns(games, snapshots, valuation.main, settings)

    warnings = wording.shared_warnings(games) + wording.term_warnings(effects)
    if valuation.mismatch:
        findings, answers = (
            [valuation.mismatch],
            [mismatch_answer("What is a piece worth?", valuation.mismatch)],
        )
        warnings.insert(0, valuation.mismatch)
    else:
        findings, answers = told(values | {main: effects}, main, unit, valuation.noise)
    return Result(
        study="pieces",
        title=wording.title("Piece values", games),
        games=valuation.main.games,
        settings=selection.settings
        | {name: value for name, value in asdict(settings).items() if name != "regression"}
        | asdict(fitting)
        | valuation.noise.settings
        | {"clustering": wording.clustering(games)},
        funnel=valuation.funnel,
        findings=findings,
        warnings=warnings,
        tables={
            "effects": pd.DataFrame(effects),
            "side_by_side": tables.side_by_side_table(values),
            "snapshots": tables.snapshots_table(values),
            "by_rating": tables.groups_table("rating", by_rating, unit),
            "by_ply": tables.groups_table("ply", by_ply, unit),
            "rating_noise": pd.DataFrame(valuation.noise.by_size(valuation.main)),
        },
        answers=answers,
    )


def _breakdowns(
    games: GameRows, snapshots: Snapshots, main: RegressionFit, settings: PiecesSettings
) -> tuple[dict[int, RegressionFit], dict[int, RegressionFit]]:
    """The fits by rating and by ply, from one pass, with intervals widened as those of `main` are."""
    model, widening = main.model, np.outer(main.widening, main.widening)

    def fit(counts: Rows) -> RegressionFit:
        group = fit_counts(model, counts, settings.regression)
        return replace(group, clustered=group.fit.covariance * widening)

    def is_large(counts: Rows) -> bool:
        return fitted_games(counts, settings.regression) >= FEWEST_IN_A_GROUP

    columns = model.grouping.columns
    slots = [name for name in snapshots.names if name in SLOTS]
    counts = games.count(
        {"bands": Grouping(("group", *columns), model.where)}
        | {slot: Grouping((slot, *snapshots.model(slot).grouping.columns)) for slot in slots}
    )
    bands, names = counts.pop("bands"), ["ply", *columns, "games"]
    plies = stacked([dict(zip(names, counts.pop(slot).values(), strict=True)) for slot in slots])
    return (
        {band * RATING_BAND: fit(part) for band, part in split(bands, bands["group"]) if is_large(part)},
        {ply: fit(part) for ply, part in split(plies, plies["ply"]) if ply and is_large(part)},
    )
