"""The preset of `worth` that values the pieces, at four snapshots, by rating and through the game."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Selection
from whatwins.result import Answer, Found, Result, sureness_of
from whatwins.rules.features import CHECKS, IN_HAND, PASSED_PAWNS, PIECES
from whatwins.rules.stored_games import Term
from whatwins.stats.estimate import Estimate
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.fitting import (
    RegressionFit,
    Row,
    as_quoted,
    fit_groups,
    is_clear,
    wider_interval,
)
from whatwins.studies.shared.regression.rows import FITTED, GameRows, Grouping, selections_for, split, stacked
from whatwins.studies.shared.regression.wording import effect_text, rounded_up, short_text
from whatwins.studies.worth.settings import SIDE_BY_SIDE
from whatwins.studies.worth.snapshots import RATING_BAND, SLOTS, Snapshots
from whatwins.studies.worth.terms import material_terms
from whatwins.studies.worth.valuation import ASSOCIATION, moment, value_terms
from whatwins.text import joined

# Six positions of every game would double the cost of a large study, which has games to spare.
MOST_POSITIONS_BY_PLY = 6_000_000

TRADITIONAL = {"pawn": 1, "knight": 3, "bishop": 3, "rook": 5, "queen": 9}

_GROUP_COLUMNS = [
    *("term", "games", "elo", "elo_lower", "elo_upper", "pawns", "pawns_lower", "pawns_upper"),
    *("status", "wider_elo_lower", "wider_elo_upper"),
]

_UNITS = {"horde": "horde_pawn", "racing-kings": None}  # the term that counts as one pawn, if not `pawn`
_WIDEST_USEFUL = 400  # an interval, in Elo
_NEGLIGIBLE_ELO, _SMALL_ELO = 15, 40
_LEAST_ELO_OF_A_UNIT = 8
_QUESTION = "What is a piece worth?"
_SHOWN: dict[str, Any] = {"charts": ("piece-values",), "tables": ("effects",)}
_EXTRAS = {
    "horde_pawn": "Each pawn of the horde is worth {}.",
    "horde_queen": "A queen that the horde has promoted is worth {}.",
    IN_HAND[0]: "A pawn in hand is worth {}.",
    IN_HAND[-1]: "A queen in hand is worth {}.",
    CHECKS[0]: "Having given one check is worth {}.",
    CHECKS[1]: "The second check adds {}.",
    "bishop_pair": "The bishop pair adds {} to its two bishops.",
    PASSED_PAWNS[-2]: "A passed pawn on its sixth rank adds {} to an ordinary pawn.",
}


def snapshots_of(selection: Selection, settings: PiecesSettings) -> Snapshots:
    slots = SLOTS[: max(1, MOST_POSITIONS_BY_PLY // selection.games)]
    names = tuple(dict.fromkeys((settings.snapshot, *SIDE_BY_SIDE, *slots)))
    terms = terms_of(selection.variant, settings)
    return Snapshots(selection.variant, names, terms, settings.quiet_positions, selection.seed, by="rating")


def study(selection: Selection, settings: PiecesSettings, shared: GameRows | None = None) -> Result:
    """`shared` rows, if given, have the reading of `snapshots_of` the selection."""
    fitting, main = settings.regression, settings.snapshot
    selection = selections_for(["pieces"], selection, fitting.preset)["pieces"]
    snapshots, unit = snapshots_of(selection, settings), _UNITS.get(selection.variant, "pawn")
    games = shared or GameRows(selection, fitting, [snapshots.reading])

    others = {name: snapshots.model(name) for name in SIDE_BY_SIDE if name != main}
    valuation = value_terms(games, snapshots, snapshots.model(main), others)
    fits = {**valuation.others, main: valuation.main}
    names = dict.fromkeys((*SIDE_BY_SIDE, main))
    values = {name: _values(fits[name], unit) for name in names}
    tables = {
        "effects": pd.DataFrame(values[main]),
        "side_by_side": _side_by_side_table(values),
        "snapshots": pd.DataFrame({"snapshot": name, **row} for name, rows in values.items() for row in rows),
    }
    for by, groups in _fits_by_group(games, snapshots, valuation.main).items():
        tables[f"by_{by}"] = _groups_table(by, groups, unit)

    found = _describe(values, main, unit)
    found = replace(found, tables=tables, warnings=wording.term_warnings(values[main]))
    own = {name: value for name, value in asdict(settings).items() if name != "regression"}
    return valuation.result("pieces", "Piece values", _QUESTION, own, found)


def _fits_by_group(
    games: GameRows, snapshots: Snapshots, main: RegressionFit
) -> dict[str, dict[int, RegressionFit]]:
    """By `rating` and by `ply`, from one pass."""
    slots = [name for name in snapshots.names if name in SLOTS]
    by_slot = {slot: Grouping(snapshots.model(slot).grouping(slot).columns, FITTED) for slot in slots}
    counts = games.count({"bands": main.model.grouping("group"), **by_slot})
    bands, names = counts.pop("bands"), [*main.model.grouping("ply").columns, "games"]
    plies = stacked([dict(zip(names, counts.pop(slot).values(), strict=True)) for slot in slots])
    return {
        "rating": fit_groups(main, split(bands, bands["group"].astype(int) * RATING_BAND)),
        "ply": fit_groups(main, ((ply, part) for ply, part in split(plies, plies["ply"]) if ply)),
    }


def terms_of(variant: str, settings: PiecesSettings) -> dict[str, Term]:
    terms = material_terms(variant, board_only=settings.board_only)
    if settings.bishop_pair:
        terms["bishop_pair"] = Term("bishop_pair")
    if settings.passed_pawns:
        if variant == "racing-kings":
            raise NoAnswerError("Racing Kings has no pawns, so --passed-pawns has nothing to count.")
        terms |= {name: Term(name) for name in PASSED_PAWNS}
    return terms


def _values(regression: RegressionFit, unit: str | None) -> list[Row]:
    """The effects in Elo and in pawns, each plain and within players."""
    effects = _with_pawns(regression.effects_with_within(), regression, unit)
    within = _pawns(regression.within, unit) if regression.within else [Estimate()] * len(effects)
    return [effect | pawns.named("within_pawns") for effect, pawns in zip(effects, within, strict=True)]


def _with_pawns(effects: list[Row], regression: RegressionFit, unit: str | None) -> list[Row]:
    return [
        effect | pawns.named("pawns") | {"traditional": TRADITIONAL.get(effect["term"], np.nan)}
        for effect, pawns in zip(effects, _pawns(regression, unit), strict=True)
    ]


def _pawns(regression: RegressionFit, unit: str | None) -> list[Estimate]:
    """Each term in pawns. A value keeps its sign even where the pawn's is negative."""
    terms = regression.model.terms
    each, in_pawns = np.eye(len(terms)), [Estimate()] * len(terms)
    if unit is not None and (worth := regression.total(each[pawn := terms.index(unit)])).excludes_zero:
        sign = np.sign(worth.value)
        in_pawns[1:] = [regression.ratio(term, sign * each[pawn]) for term in each[1:]]
        in_pawns[pawn] = Estimate(sign)
    return in_pawns


def _side_by_side_table(values: Mapping[str, list[Row]]) -> pd.DataFrame:
    """A row for each term after the rating, and for each of the four snapshots its Elo and its pawns."""
    table = {"term": [row["term"] for row in values["random"]]}
    for scale, name in product(("elo", "pawns", "within_elo", "within_pawns", "within"), SIDE_BY_SIDE):
        table[f"{name}_{scale}"] = [row[scale] for row in values[name]]
    table["traditional"] = [row["traditional"] for row in values["random"]]
    return pd.DataFrame(table).iloc[1:].reset_index(drop=True)


def _groups_table(by: str, fits: Mapping[Any, RegressionFit], unit: str | None) -> pd.DataFrame:
    """A row for each group and term. `games` are all of the group's."""
    rows = [
        row | {by: group, "games": regression.games}
        for group, regression in fits.items()
        for row in _with_pawns(regression.effects(), regression, unit)
    ]
    return pd.DataFrame(rows, columns=[by, *_GROUP_COLUMNS])


def _describe(values: dict[str, list[Row]], snapshot: str, unit: str | None) -> Found:
    """The findings and the answer. `values` are by snapshot."""
    known = {
        name: {row["term"]: as_quoted(row) for row in rows if not np.isnan(row["elo"])}
        for name, rows in values.items()
    }
    main = known[snapshot]
    pieces = {term: effect for term, effect in main.items() if term in PIECES}
    clear = [piece for piece, effect in pieces.items() if is_clear(effect, among=len(pieces))]
    bounds = {piece: max(map(abs, wider_interval(effect))) for piece, effect in pieces.items()}
    spelled = [row | {"name": _spelled(row["term"])} for row in values[snapshot] if row["term"] != "white"]
    within = wording.within_finding(spelled, "name")
    if not clear or max(bounds.values()) <= _NEGLIGIBLE_ELO:
        answer = _no_clear_piece(bounds)
        if answer.sureness == "unsure":
            alone = [_spelled(piece) for piece, effect in pieces.items() if is_clear(effect)]
            answer = replace(answer, detail=joined(answer.detail, wording.clear_alone(alone, len(pieces))))
        extras = {term: effect for term, effect in main.items() if is_clear(effect)}
        return Found(findings=[answer.detail, *_extras(extras), within], answers=[answer])

    largest = max(clear, key=lambda piece: abs(pieces[piece]["elo"]))
    answer = _piece_values(pieces, largest, snapshot, "Black's " if unit == "horde_pawn" else "")
    findings = [
        answer.detail,
        *_in_pawns(main, unit, snapshot),
        *_extras(main),
        *_through_the_game(known, largest),
    ]
    answer = wording.saying_whether_within(answer, [row for row in spelled if row["term"] in PIECES], "name")
    return Found(findings=[*findings, within], answers=[answer])


def _spelled(term: str) -> str:
    return f"a {term}" if term in PIECES else term.replace("_", " ")


def _no_clear_piece(bounds: dict[str, float]) -> Answer:
    """`bounds` has the most that each piece may be worth, either way."""
    if not bounds:
        detail = "No piece's value can be estimated from these positions."
        return Answer(_QUESTION, "These positions cannot say", detail, 0.3, "unsure")
    tightest, loosest = min(bounds, key=bounds.__getitem__), max(bounds, key=bounds.__getitem__)
    if bounds[loosest] <= _SMALL_ELO:
        bound = rounded_up(bounds[loosest])
        detail = (
            f"Material makes little or no difference: each piece is worth at most {bound} Elo either way."
        )
        return Answer(_QUESTION, f"Little or nothing: at most {bound} Elo", detail, 0.5, **_SHOWN)
    if bounds[tightest] <= _SMALL_ELO:
        detail = (
            f"No piece on the board stands out from chance. A {tightest} is worth at most "
            f"{rounded_up(bounds[tightest])} Elo either way, and a {loosest} at most "
            f"{rounded_up(bounds[loosest])}."
        )
        return Answer(_QUESTION, "No piece stands out", detail, 0.3, "unsure", **_SHOWN)
    detail = "Too few games have unequal material to tell what any piece on the board is worth."
    return Answer(_QUESTION, "Too few games to tell", detail, 0.3, "unsure", **_SHOWN)


def _piece_values(pieces: dict[str, Row], largest: str, snapshot: str, owner: str) -> Answer:
    effect, others = pieces[largest], [piece for piece in pieces if piece != largest]
    headline = f"A {largest} {short_text(effect)}"
    detail = (
        f"{moment(snapshot).capitalize()}, {owner or 'an extra '}{largest} is worth {effect_text(effect)}"
    )
    if others:
        other = "pawn" if "pawn" in others else min(others, key=lambda piece: abs(pieces[piece]["elo"]))
        detail += f" and a {other} {effect_text(pieces[other])}"
        if is_clear(pieces[other]):
            headline += f", a {other} {short_text(pieces[other])}"
        if all(piece["wider_elo_upper"] < 0 for piece in pieces.values()):
            headline, detail = "Every piece is a burden", f"{detail}: every piece is a burden"
    sureness = sureness_of(*wider_interval(effect))
    return Answer(_QUESTION, headline, f"{detail}.", 0.5, sureness, ASSOCIATION, **_SHOWN)


def _extras(main: dict[str, Row]) -> list[str]:
    return [text.format(effect_text(main[term])) for term, text in _EXTRAS.items() if term in main]


def _in_pawns(main: dict[str, Row], unit: str | None, snapshot: str) -> list[str]:
    """The ratios that are known to within a pawn, or to a third of themselves, if any are."""
    if unit not in main:
        return []
    known = {term: row for term, row in main.items() if term in PIECES and not np.isnan(row["pawns_lower"])}
    if not known:
        return [
            f"{moment(snapshot).capitalize()}, the pawn may be worth nothing, so it measures no other piece."
        ]
    ratios = {
        term: row
        for term, row in known.items()
        if row["pawns_upper"] - row["pawns_lower"] <= max(2, abs(row["pawns"]) * 2 / 3)
    }
    if abs(main[unit]["elo"]) < _LEAST_ELO_OF_A_UNIT:
        return ["The pawn is worth so little that values in pawns exaggerate the other pieces."]
    roughly, ratios = "" if ratios else ", only roughly", ratios or known
    listed = ", ".join(
        f"{term} {row['pawns']:z.1f} ({row['pawns_lower']:z.1f} to {row['pawns_upper']:z.1f})"
        for term, row in ratios.items()
    )
    if unit == "horde_pawn":
        return [f"In pawns of the horde{roughly}, Black's are worth: {listed}."]
    if main[unit]["pawns"] < 0:
        return [f"With the pawn at -1{roughly}: {listed}."]
    tradition = ", ".join(str(TRADITIONAL[term]) for term in ratios if term in TRADITIONAL)
    return [f"In pawns{roughly}: {listed}; tradition says {tradition}."]


def _through_the_game(known: dict[str, dict[str, Row]], piece: str) -> list[str]:
    for third in ("early", "late"):
        if piece not in known[third] or np.ptp(wider_interval(known[third][piece])) > _WIDEST_USEFUL:
            return []
    early, late = (effect_text(known[third][piece]) for third in ("early", "late"))
    return [f"A {piece} is worth {early} in the first third of a game and {late} in the last."]
