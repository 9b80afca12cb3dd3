"""What an engine adds to the opening study."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from whatwins.engine.finding import NoEngine
from whatwins.engine.options import NONE
from whatwins.engine.searching import open_engine
from whatwins.result import Found
from whatwins.studies.openings.engine_findings import EngineFindings
from whatwins.studies.openings.engine_scale import scale_table
from whatwins.studies.openings.engine_values import MOST_POSITIONS, EngineValues
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.surprise_tables import surprise_tables
from whatwins.studies.openings.surprises import find_surprises
from whatwins.studies.shared.regression.rows import Rows

_LARGE_WOBBLE = 40  # centipawns


@dataclass(frozen=True)
class EnginePart:
    """`columns` are for the tree, in the order of its nodes."""

    found: Found = field(default_factory=Found)
    columns: Rows = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def beside_the_engine(practice: Practice, settings: OpeningSettings) -> EnginePart:
    if settings.engine == NONE:
        return EnginePart()
    selection = practice.games.selection
    with open_engine(settings.engine, selection.variant, selection.workers.jobs) as engine:
        if isinstance(engine, NoEngine):
            return _without(engine.reason)
        if practice.root.pooled:
            return _without("It needs one start position, which --start chooses.")
        values = EngineValues(engine, practice, settings.nodes)
        if np.isnan(values.centipawns[0]):
            return _without("It cannot be asked about this start position.")
        surprises = find_surprises(practice, values)
        tables = surprise_tables(practice, values, surprises)
    tables["engine_scale"] = scale_table(practice, values)
    drops_draws = settings.regression.drawn_games == "drop" and practice.columns["draws"][0] > 0
    words = EngineFindings(
        tables, surprises, engine.name, practice.min_games, drops_draws, _least_liked(practice, values)
    )
    warnings, answers = [], words.answers()
    if values.positions > MOST_POSITIONS:
        warnings.append(
            f"The engine valued the {MOST_POSITIONS:,} commonest of the tree's {values.positions:,} "
            "positions. --line reaches the rarer ones."
        )
    if values.wobble > _LARGE_WOBBLE:
        warnings.append(
            f"{engine.name} is unsteady here: its value of a position typically changes by "
            f"{values.wobble / 100:.1f} pawns after its own move. Read its values as rough."
        )
        answers = [replace(one, warning=warnings[-1]) if one.boards else one for one in answers]
    found = Found(tables, words.findings(), warnings, answers)
    return EnginePart(found, values.columns(), {"engine": engine.name, "nodes": settings.nodes})


def _least_liked(practice: Practice, values: EngineValues) -> str:
    loss = values.loss.copy()
    loss[list(values.verdicts)] = [verdict.loss for verdict in values.verdicts.values()]
    loss[np.max([scores.games for scores in practice.scores], axis=0) < practice.min_games] = np.nan
    if np.isnan(loss).all():
        return ""
    return practice.root.text(practice.tree.shape.moves_to(int(np.nanargmax(loss))))


def _without(reason: str) -> EnginePart:
    return EnginePart(Found(warnings=[f"No engine valued the moves, so no traps were looked for. {reason}"]))
