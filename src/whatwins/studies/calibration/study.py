import pandas as pd

from whatwins.games.schema import TERMINATIONS
from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.studies.calibration import contests, experience, tables
from whatwins.studies.calibration.findings import Doubts, told
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.counting import Grouping, Rows
from whatwins.studies.shared.regression.effects import effects_of
from whatwins.studies.shared.regression.fitting import Formula, regress
from whatwins.studies.shared.regression.presets import TableSelections
from whatwins.studies.shared.regression.rows import GameRows, Reading
from whatwins.studies.shared.regression.settings import RegressionSettings

_ENDING_CASES = " ".join(f"WHEN '{name}' THEN {tables.ENDINGS.index(name)}" for name in TERMINATIONS)
_COLUMNS = (
    f"((white_rating::INTEGER + black_rating) // {2 * tables.LEVEL_STEP})::SMALLINT AS level",
    f"(CASE termination {_ENDING_CASES} ELSE 0 END)::TINYINT AS ending",
    "ended_on_board IS TRUE AS on_board",
    "coalesce(12 * year(started_at) + month(started_at) - 1, -1)::INTEGER AS month",
    "((white_berserk IS TRUE)::TINYINT - (black_berserk IS TRUE)::TINYINT)::TINYINT AS berserk",
    "(tournament AND white_berserk IS NULL) IS TRUE AS berserk_unknown",
)
_BY_BERSERK = Grouping(("berserk", "any_berserk", "berserk_unknown"))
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


def reading(selection: Selection) -> Reading:
    return Reading(_COLUMNS + experience.COLUMNS, experience.experience_of(selection))


def study(
    selection: Selection, settings: RegressionSettings | None = None, shared: GameRows | None = None
) -> Result:
    """`shared` rows, if given, have this study's `reading` of the selection."""
    if selection.is_contests:
        return contests.study(selection, settings)
    settings = settings or RegressionSettings()
    selections = TableSelections(selection, settings.preset)
    used = {table: selections.of(kind) for table, kind in _KINDS.items()}
    rows = {id(one): GameRows(one, [Reading(_COLUMNS)]) for one in used.values()}
    rows[id(used["slopes"])] = shared or GameRows(used["slopes"], [reading(used["slopes"])])
    games = {table: rows[id(one)] for table, one in used.items()}

    arena = games["effects"].count({"arena": _BY_BERSERK})["arena"]
    models, fairest = {"effects": Formula()}, "effects"
    if arena["berserk"].any():
        models["berserk"] = Formula({"berserk": "berserk"})
    if (
        arena["any_berserk"].any()
        and arena["games"][~arena["any_berserk"]].sum() >= tables.FEWEST_FOR_A_SLOPE
    ):
        fairest = "without_berserk"
        models[fairest] = Formula(where={"any_berserk": False})
    fits = regress(games["effects"], models, settings)
    funnel = wording.fitted_funnel(used["effects"], fits["effects"], settings)
    counts = _counts(games, models[fairest])

    effects = {name: effects_of(fit) for name, fit in fits.items()}
    made = {name: pd.DataFrame(rows) for name, rows in effects.items()} | {
        "endings": tables.endings_table(counts["endings"]),
        "bins": tables.bins_table(counts["bins"], fits[fairest], settings),
        "draws": tables.draws_table(counts["draws"]),
        "draws_by_termination": tables.draws_by_termination_table(counts["draws_by_termination"]),
        "slopes": tables.slopes_table(counts, fits[fairest], settings),
    }
    doubts = Doubts(
        draws_dropped=settings.drawn_games == "drop",
        ratings_estimated="chesscom" in used["effects"].sites,
        berserk_unknown=arena["games"][arena["berserk_unknown"]].sum() / arena["games"].sum(),
    )
    findings, warnings, answers = told(effects, made, used["effects"].variant, doubts)
    return Result(
        study="calibration",
        title=wording.title("Ratings, colour and draws", games["effects"]),
        games=fits["effects"].games,
        settings=used["effects"].settings
        | {
            "preset": settings.preset,
            "drawn_games": settings.drawn_games,
            "clustering": wording.clustering(games["effects"]),
        },
        funnel=funnel,
        findings=findings,
        warnings=wording.shared_warnings(games["effects"]) + warnings,
        tables=made | selections.tables(used),
        answers=answers,
    )


def _counts(games: dict[str, GameRows], model: Formula) -> dict[str, Rows]:
    """Tables that have the same games share a pass. Bins and slopes are of the games that `model` fits."""
    # In one player's history only that player's earlier games are known.
    prior = "older" if games["slopes"].dominant_player else "newer"
    wanted = {
        "endings": (games["endings"], Grouping(("ending", "on_board", "points"))),
        "bins": (games["bins"], model.grouping),
        "draws": (games["draws"], _BY_DRAWS),
        "draws_by_termination": (games["draws_by_termination"], _BY_DRAWS),
        "prior": (games["slopes"], Grouping((prior, "gap", "points"), model.where)),
        "level": (games["slopes"], Grouping(("level", "gap", "points"), model.where)),
        "month": (games["slopes"], Grouping(("month", "gap", "points"), model.where)),
    }
    counts: dict[str, Rows] = {}
    for rows in {id(one): one for one in games.values()}.values():
        counts |= rows.count({name: by for name, (source, by) in wanted.items() if source is rows})
    return counts
