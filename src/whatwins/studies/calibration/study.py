import pandas as pd

from whatwins.games.schema import TERMINATIONS
from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.calibration import experience, tables
from whatwins.studies.calibration.findings import (
    ESTIMATED_RATINGS,
    findings,
    many_draws_warning,
    slope_differences,
)
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.counting import Grouping
from whatwins.studies.shared.regression.effects import effects_table
from whatwins.studies.shared.regression.fitting import Model, regress
from whatwins.studies.shared.regression.presets import TableSelections
from whatwins.studies.shared.regression.rows import GameRows
from whatwins.studies.shared.regression.settings import RegressionSettings

_ENDING_CASES = " ".join(f"WHEN '{name}' THEN {tables.ENDINGS.index(name)}" for name in TERMINATIONS)
_COLUMNS = (
    f"((white_rating::INTEGER + black_rating) // {2 * tables.LEVEL_STEP})::SMALLINT AS level",
    f"(CASE termination {_ENDING_CASES} ELSE 0 END)::TINYINT AS ending",
    "ended_on_board IS TRUE AS on_board",
    "coalesce(12 * year(started_at) + month(started_at) - 1, -1)::INTEGER AS month",
)
_BY_DRAWS = Grouping(("level", "ending", "points"))

# The kind of filters that a preset gives each table.
_KINDS = {
    "effects": "effects",
    "endings": "endings",
    "bins": "bins",
    "draws": "bins",
    "draws_by_termination": "draws_by_termination",
    "slopes": "slopes",
}


def study(selection: Selection, settings: RegressionSettings | None = None) -> Result:
    settings = settings or RegressionSettings()
    selections = TableSelections(selection, settings.preset)
    used = {table: selections.of(kind) for table, kind in _KINDS.items()}
    rows = {id(one): GameRows(one, _COLUMNS) for one in used.values()}
    classify = experience.experience_of(used["slopes"])
    rows[id(used["slopes"])] = GameRows(used["slopes"], _COLUMNS + experience.COLUMNS, classify)
    games = {table: rows[id(one)] for table, one in used.items()}

    regression = regress(games["effects"], {"effects": Model()}, settings)["effects"]
    funnel = wording.fitted_funnel(used["effects"], regression, settings)

    # In one player's history only that player's earlier games are known.
    prior = "older" if games["slopes"].dominant_player else "newer"
    wanted = {
        "endings": (games["endings"], Grouping(("ending", "on_board", "points"))),
        "bins": (games["bins"], Grouping(("gap", "points"))),
        "draws": (games["draws"], _BY_DRAWS),
        "draws_by_termination": (games["draws_by_termination"], _BY_DRAWS),
        "prior": (games["slopes"], Grouping((prior, "gap", "points"))),
        "level": (games["slopes"], Grouping(("level", "gap", "points"))),
        "month": (games["slopes"], Grouping(("month", "gap", "points"))),
    }
    counts: dict[str, pd.DataFrame] = {}
    for shared in rows.values():
        counts |= shared.count({name: by for name, (source, by) in wanted.items() if source is shared})

    made = {
        "effects": effects_table(regression),
        "endings": tables.endings_table(counts["endings"]),
        "bins": tables.bins_table(counts["bins"], regression, settings),
        "draws": tables.draws_table(counts["draws"]),
        "draws_by_termination": tables.draws_table(counts["draws_by_termination"], by_termination=True),
        "slopes": tables.slopes_table(counts, settings),
    }
    draws_dropped = settings.draws == "drop"
    ratings_estimated = "chesscom" in used["effects"].sites
    return Result(
        study="calibration",
        title=wording.title("Ratings, colour and draws", games["effects"]),
        games=regression.games,
        settings=used["effects"].settings
        | {
            "preset": settings.preset,
            "draws": settings.draws,
            "clustering": wording.clustering(games["effects"]),
        },
        funnel=funnel,
        findings=[
            *findings(made, used["effects"].variant, draws_dropped),
            *([] if ratings_estimated else slope_differences(made["slopes"], made["effects"])),
        ],
        warnings=[
            *wording.shared_warnings(games["effects"]),
            *([ESTIMATED_RATINGS] if ratings_estimated else []),
            *wording.term_warnings(made["effects"]),
            *many_draws_warning(made["draws"], draws_dropped),
        ],
        tables=made | selections.tables(used),
    )
