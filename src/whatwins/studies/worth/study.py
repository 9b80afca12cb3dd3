from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError
from whatwins.games.conditions import games_by_variant
from whatwins.games.schema import CONTEST, SPEEDS
from whatwins.games.selection import Selection
from whatwins.result import Result
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.stats.logistic import NO_VARIATION
from whatwins.studies.shared.regression.fitting import FEWEST_IN_A_GROUP, Formula, RegressionFit, Row
from whatwins.studies.shared.regression.rows import GameRows, Grouping, selections_for
from whatwins.studies.worth.contrasts import contrasts_of, contrasts_table
from whatwins.studies.worth.findings import Worths, describe
from whatwins.studies.worth.settings import BUILT_IN, AskedTerm, WorthSettings, fixed_ply
from whatwins.studies.worth.snapshots import PLIES, RATING_BAND, Snapshots
from whatwins.studies.worth.squares import square_values
from whatwins.studies.worth.terms import CLOCK_STRETCHES, AnyTerm, asked_terms, makes_sense, material_terms
from whatwins.studies.worth.valuation import Valuation, positions_and_losses, value_terms

_LARGEST_USUAL_LOSS = 0.25  # the share of the games that a term may cost without being asked for
_CURVE = "the clock as a curve"  # names its fit among the groups'
_WHAT_GAMES_HAVE = """SELECT count(clocks) AS clock,
    count(coalesce(white_berserk, black_berserk)) AS says_berserk,
    count(*) FILTER (white_berserk OR black_berserk) AS berserk FROM selected"""


def study(selection: Selection, settings: WorthSettings) -> Result:
    selection = selections_for(["pieces"], selection, settings.regression.preset)["pieces"]
    is_usual = not (settings.term or settings.squares or settings.contrast)
    if is_usual:
        settings = replace(settings, term=_usual_terms(selection, settings))
    else:
        _refuse_the_meaningless(selection, settings)

    games, snapshots = _read(selection, settings)
    left_out = _costly_terms(games, snapshots) if is_usual else {}
    if left_out:
        settings = replace(settings, term=tuple(term for term in settings.term if term.name not in left_out))
        games, snapshots = _read(selection, settings)
    model = _model(snapshots, settings.snapshot)
    contrasts = contrasts_of(settings.contrast, model.terms)
    valuation = value_terms(games, snapshots, model, _other_models(games, snapshots))
    groups = dict(valuation.others)
    curve = groups.pop(_CURVE, valuation.main)
    if settings.by == "variant":
        groups = _by_variant(selection, valuation, settings)

    tables = {
        "effects": _effects_table(valuation.main.effects_with_within()),
        "contrasts": contrasts_table(contrasts, valuation.main),
    }
    if settings.by:
        tables[f"by_{settings.by}"] = _groups_table(settings.by, groups)
    if set(CLOCK_STRETCHES) <= set(curve.model.terms):
        tables["clock_curve"] = _curve_table(curve)
    boards = {piece: square_values(games, valuation.main, piece) for piece in settings.squares}
    if boards:
        tables["squares"] = pd.concat([board.table for board in boards.values()], ignore_index=True)

    found = describe(Worths(settings, snapshots, valuation, tables, boards, left_out, selection))
    own = {
        "snapshot": settings.snapshot,
        "quiet_positions": settings.quiet_positions,
        "term": [f"{name}={sql}" if isinstance(sql, str) else name for name, sql in settings.term],
        "by": settings.by,
        "contrast": list(settings.contrast),
        "squares": list(settings.squares),
    }
    return valuation.result("worth", "What things are worth", "What is each thing worth?", own, found)


def _usual_terms(selection: Selection, settings: WorthSettings) -> tuple[AskedTerm, ...]:
    have = _what_games_have(selection)
    left_out = {
        "evaluation": True,  # it would drop most games, and take the place of the other terms
        "clock_curve": True,
        "clock": not have["clock"],
        "berserk": not have["berserk"],
        "to_move": fixed_ply(settings.snapshot) is not None,
    }
    return tuple(
        AskedTerm(name)
        for name in BUILT_IN
        if makes_sense(name, selection.variant) and not left_out.get(name)
    )


def _what_games_have(selection: Selection) -> pd.Series:
    return pa.concat_tables(selection.map_query(_WHAT_GAMES_HAVE, pa.table)).to_pandas().sum()


def _costly_terms(games: GameRows, snapshots: Snapshots) -> dict[str, float]:
    """Those that would cost too many of the games, each with the share that has a value for it."""
    positions, lost = positions_and_losses(games.count({"all": Grouping(("lacking",))})["all"], snapshots)
    return {
        term: 1 - some / positions for term, some in lost.items() if some > _LARGEST_USUAL_LOSS * positions
    }


def _refuse_the_meaningless(selection: Selection, settings: WorthSettings) -> None:
    variant = selection.variant
    names = [name for name, definition in settings.term if definition is None and settings.by != "variant"]
    names += [piece for piece in settings.squares if piece != "king"]
    if refused := [name for name in names if not makes_sense(name, variant)]:
        raise NoAnswerError(f"{refused[0]} has nothing to count in {DISPLAY_NAMES[variant]} games.")
    if "berserk" in names and not _what_games_have(selection)["says_berserk"]:
        raise NoAnswerError(
            f"The {selection.games:,} games cannot value berserk: they do not say who went berserk, and "
            "have no clocks that would show it."
        )


def _read(selection: Selection, settings: WorthSettings) -> tuple[GameRows, Snapshots]:
    terms: dict[str, AnyTerm] = dict(material_terms(selection.variant))
    for asked in settings.term:
        if asked.definition is not None or makes_sense(asked.name, selection.variant):
            terms |= asked_terms(asked)
    plies = [f"ply:{ply}" for ply in PLIES] if settings.by == "ply" else []
    names = tuple(dict.fromkeys([settings.snapshot, *plies]))
    quiet, seed = settings.quiet_positions, selection.seed
    snapshots = Snapshots(selection.variant, names, terms, quiet, seed, settings.by, settings.squares)
    # A term that looks at evaluated_by has chosen its own scale.
    if set(snapshots.terms_using(["evaluation"])) - set(snapshots.terms_using(["evaluated_by"])):
        selection = selection.on_one_scale()
    return GameRows(selection, settings.regression, [snapshots.reading], always_kept=True), snapshots


def _model(snapshots: Snapshots, snapshot: str, *, curved: bool = False, **where: int) -> Formula:
    """The stretches of the clock add up to the clock, so a fit has one or the other."""
    left_out = ["to_move"] if fixed_ply(snapshot) else []
    if "clock" in snapshots.terms:
        left_out += ["clock"] if curved else CLOCK_STRETCHES
    whole = snapshots.model(snapshot)
    numeric = {term: column for term, column in whole.numeric.items() if term not in left_out}
    return Formula(numeric, where={**whole.where, **where}, game_by_game=True)


def _other_models(games: GameRows, snapshots: Snapshots) -> dict[Hashable, Formula]:
    main, models = snapshots.names[0], dict[Hashable, Formula]()
    if {"clock", *CLOCK_STRETCHES} <= set(snapshots.terms):
        models[_CURVE] = _model(snapshots, main, curved=True)
    if snapshots.by == "ply":
        models |= {ply: _model(snapshots, f"ply:{ply}") for ply in PLIES}
    elif snapshots.by in ("rating", "speed"):
        for group in games.count({"groups": Grouping(("group",), {main: 1})})["groups"]["group"].tolist():
            name = group * RATING_BAND if snapshots.by == "rating" else ("unknown", *SPEEDS)[group]
            models[name] = _model(snapshots, main, group=group)
    return models


def _by_variant(
    selection: Selection, valuation: Valuation, settings: WorthSettings
) -> dict[Hashable, RegressionFit]:
    """Each variant is a fit of its own, with its own pieces. One that cannot be fitted is left out."""
    fits: dict[Hashable, RegressionFit] = {}
    for variant in games_by_variant(selection.database):
        if variant == selection.variant:
            fits[variant] = valuation.main
        elif variant != CONTEST:
            try:
                games, snapshots = _read(selection.refiltered(variant=variant), replace(settings, squares=()))
                other = value_terms(games, snapshots, _model(snapshots, settings.snapshot), {})
            except NoAnswerError:
                continue
            if not other.mismatch:
                fits[variant] = other.main
    return fits


def _effects_table(effects: list[Row]) -> pd.DataFrame:
    """A stretch of the clock that no game reaches is no term of these games."""
    table = pd.DataFrame(effects)
    unreached = table["term"].isin(CLOCK_STRETCHES) & (table["status"] == NO_VARIATION)
    return table[~unreached].reset_index(drop=True)


def _groups_table(by: str, fits: dict[Hashable, RegressionFit]) -> pd.DataFrame:
    """`games` are all of a group's."""
    rows = [
        {by: group, **row, "games": fit.games}
        for group, fit in fits.items()
        for row in fit.effects_with_within()
    ]
    if not rows:
        return pd.DataFrame(columns=[by, "term", "games"])
    table = _effects_table(rows)
    return table[table["games"] >= FEWEST_IN_A_GROUP].reset_index(drop=True)


def _curve_table(curve: RegressionFit) -> pd.DataFrame:
    """What one second is worth within each stretch of the clock."""
    table = _effects_table(curve.effects_with_within())
    table = table[table["term"].isin(CLOCK_STRETCHES)].reset_index(drop=True)
    ends = np.reshape([CLOCK_STRETCHES[term] for term in table["term"]], (-1, 2))
    return pd.DataFrame(ends, columns=["from_seconds", "to_seconds"]).join(table)
