from dataclasses import asdict
from functools import partial

import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import FunnelStep, Result
from whatwins.studies.pieces import tables
from whatwins.studies.pieces.findings import findings
from whatwins.studies.pieces.settings import SIDE_BY_SIDE, PiecesSettings, fixed_ply
from whatwins.studies.pieces.snapshots import RATING_BAND, SLOTS, Snapshots
from whatwins.studies.pieces.terms import terms_of, unit_of
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.counting import Grouping
from whatwins.studies.shared.regression.effects import rating_noise_table
from whatwins.studies.shared.regression.fitting import Regression, fit_counts, regress
from whatwins.studies.shared.regression.presets import TableSelections
from whatwins.studies.shared.regression.rows import GameRows

# Six positions of every game would double the cost of a large study, which has games to spare.
MOST_POSITIONS_BY_PLY = 6_000_000


def study(selection: Selection, settings: PiecesSettings | None = None) -> Result:
    settings = settings or PiecesSettings()
    fitting, main = settings.regression, settings.snapshot
    selection = TableSelections(selection, fitting.preset).of("pieces")
    variant, unit = selection.variant, unit_of(selection.variant)
    names = tuple(dict.fromkeys((*SIDE_BY_SIDE, main)))
    slots = SLOTS[: max(1, MOST_POSITIONS_BY_PLY // selection.games)]
    snapshots = Snapshots(
        variant, names + slots, terms_of(variant, settings), settings.quiet_positions, selection.seed
    )
    games = snapshots.rows(selection)

    legal, with_snapshot, by_rating, by_ply = _breakdowns(games, snapshots, settings)
    fits = regress(games, {name: snapshots.model(name) for name in names}, fitting)
    steps = FunnelStep("has moves, all legal", legal), FunnelStep(_step(settings), with_snapshot)
    funnel = wording.fitted_funnel(selection, fits[main], fitting, *steps)

    values = {name: tables.values_table(regression, unit) for name, regression in fits.items()}
    noise = rating_noise_table(fits[main], fitting)
    return Result(
        study="pieces",
        title=wording.title("Piece values", games),
        games=fits[main].games,
        settings=selection.settings
        | {name: value for name, value in asdict(settings).items() if name != "regression"}
        | asdict(fitting)
        | {"clustering": wording.clustering(games)},
        funnel=funnel,
        findings=findings(values, main, unit, wording.rating_noise_finding(_spelled(noise), fitting)),
        warnings=wording.shared_warnings(games) + wording.term_warnings(values[main]),
        tables={
            "effects": values[main],
            "side_by_side": tables.side_by_side_table(values),
            "snapshots": tables.snapshots_table(values),
            "by_rating": tables.groups_table("rating", by_rating, unit),
            "by_ply": tables.groups_table("ply", by_ply, unit),
            "rating_noise": noise,
        },
    )


def _step(settings: PiecesSettings) -> str:
    if ply := fixed_ply(settings.snapshot):
        return f"longer than {ply} half-moves" + (", and quiet there" if settings.quiet_positions else "")
    third = "" if settings.snapshot == "random" else f" in the {settings.snapshot} third"
    return f"has a {'quiet ' if settings.quiet_positions else ''}position{third}"


def _breakdowns(
    games: GameRows, snapshots: Snapshots, settings: PiecesSettings
) -> tuple[int, int, dict[int, Regression], dict[int, Regression]]:
    """In one pass: the games with legal moves, those with the snapshot, and the fits by rating and by ply."""
    model = snapshots.model(settings.snapshot)
    columns = model.grouping.columns
    slots = [name for name in snapshots.names if name in SLOTS]
    counts = games.count(
        {"legal": Grouping(("legal",), {"legal": 1}), "bands": Grouping(("band", *columns), model.where)}
        | {slot: Grouping((slot, *snapshots.model(slot).grouping.columns)) for slot in slots}
    )
    plies = pd.concat(counts.pop(slot).set_axis(["ply", *columns, "games"], axis=1) for slot in slots)
    fit = partial(fit_counts, model, settings=settings.regression)
    return (
        int(counts["legal"]["games"].sum()),
        int(counts["bands"]["games"].sum()),
        {int(band) * RATING_BAND: fit(part) for band, part in counts["bands"].groupby("band")},
        {int(ply): fit(part) for ply, part in plies.groupby("ply") if ply},
    )


def _spelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(term=table["term"].str.replace("_", " "))
