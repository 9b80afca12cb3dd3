"""The piece values in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from whatwins.result import Answer, sureness_of
from whatwins.rules.features import CHECKS, IN_HAND, PASSED_PAWNS, PIECES
from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.effects import is_clear, wider_interval
from whatwins.studies.shared.regression.noise import RatingNoise
from whatwins.studies.shared.regression.wording import effect_text, noise_finding, rounded_up, short_text
from whatwins.studies.worth.engine import ASSOCIATION, moment

_WIDEST_USEFUL = 400  # an interval, in Elo
_NEGLIGIBLE_ELO, _SMALL_ELO = 15, 40
_LEAST_ELO_OF_A_UNIT = 8
_QUESTION = "What is a piece worth?"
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


def told(
    values: dict[str, pd.DataFrame], snapshot: str, unit: str | None, noise: RatingNoise
) -> tuple[list[str], list[Answer]]:
    """The findings and the answer. `values` are by snapshot."""
    known = {name: table.dropna(subset="elo").set_index("term") for name, table in values.items()}
    main = known[snapshot]
    pieces = main[main.index.isin(PIECES)]
    clear = [piece for piece, effect in pieces.iterrows() if is_clear(effect, among=len(pieces))]
    reach = np.maximum(-pieces["wider_elo_lower"], pieces["wider_elo_upper"])
    if not clear or reach.max() <= _NEGLIGIBLE_ELO:
        answer = _no_piece_matters(reach)
        extras = main.loc[[term for term, effect in main.iterrows() if is_clear(effect)]]
        return [answer.detail, *_extras(extras)], [answer]

    weightiest = pieces.loc[clear, "elo"].abs().idxmax()
    answer = _piece_values(pieces, weightiest, snapshot, "Black's " if unit == "horde_pawn" else "")
    spelled = values[snapshot].assign(name=values[snapshot]["term"].str.replace("_", " "))
    findings = [answer.detail, *_in_pawns(main, unit), *_extras(main), *_through_the_game(known, weightiest)]
    return [*findings, noise_finding(noise, spelled, "name")], [answer]


def _no_piece_matters(reach: pd.Series) -> Answer:
    """`reach` is how far from zero each piece's interval goes."""
    shown: dict[str, Any] = {"charts": ("piece-values",), "tables": ("effects",)}
    if reach.empty:
        detail = "No piece's value can be estimated from these positions."
        return Answer(_QUESTION, "These positions cannot say", detail, 0.3, "unsure")
    if reach.max() <= _SMALL_ELO:
        bound = rounded_up(reach.max())
        detail = (
            f"Material makes little or no difference: each piece is worth at most {bound} Elo either way."
        )
        return Answer(_QUESTION, f"Little or nothing: at most {bound} Elo", detail, 0.5, **shown)
    if reach.min() <= _SMALL_ELO:
        detail = (
            f"No piece on the board stands out from chance. A {reach.idxmin()} is worth at most "
            f"{rounded_up(reach.min())} Elo either way, and a {reach.idxmax()} at most "
            f"{rounded_up(reach.max())}."
        )
        return Answer(_QUESTION, "No piece stands out", detail, 0.3, "unsure", **shown)
    detail = "Too few games have unequal material to tell what any piece on the board is worth."
    return Answer(_QUESTION, "Too few games to tell", detail, 0.3, "unsure", **shown)


def _piece_values(pieces: pd.DataFrame, weightiest: str, snapshot: str, owner: str) -> Answer:
    effect, others = pieces.loc[weightiest], pieces.drop(weightiest)
    headline = f"A {weightiest} {short_text(effect)}"
    detail = (
        f"{moment(snapshot).capitalize()}, {owner or 'an extra '}{weightiest} is worth {effect_text(effect)}"
    )
    if len(others):
        other = "pawn" if "pawn" in others.index else others["elo"].abs().idxmin()
        detail += f" and a {other} {effect_text(pieces.loc[other])}"
        if is_clear(pieces.loc[other]):
            headline += f", a {other} {short_text(pieces.loc[other])}"
        if (pieces["wider_elo_upper"] < 0).all():
            headline, detail = "Every piece is a burden", f"{detail}: every piece is a burden"
    sureness = sureness_of(*wider_interval(effect))
    return Answer(
        _QUESTION, headline, f"{detail}.", 0.5, sureness, ASSOCIATION, ("piece-values",), ("effects",)
    )


def _extras(main: pd.DataFrame) -> list[str]:
    return [text.format(effect_text(main.loc[term])) for term, text in _EXTRAS.items() if term in main.index]


def _in_pawns(main: pd.DataFrame, unit: str | None) -> list[str]:
    """Only the ratios that are known to within a pawn, or to a third of themselves."""
    if unit not in main.index:
        return []
    ratios = main[main.index.isin(PIECES)].dropna(subset="pawns_lower")
    ratios = ratios[
        ratios["pawns_upper"] - ratios["pawns_lower"] <= np.maximum(2, ratios["pawns"].abs() * 2 / 3)
    ]
    if ratios.empty or abs(main.loc[unit, "elo"]) < _LEAST_ELO_OF_A_UNIT:
        return ["The pawn's worth is too small or too uncertain to measure the other pieces by."]
    listed = ", ".join(
        f"{term} {row['pawns']:z.1f} ({row['pawns_lower']:z.1f} to {row['pawns_upper']:z.1f})"
        for term, row in ratios.iterrows()
    )
    if unit == "horde_pawn":
        return [f"In pawns of the horde, Black's are worth: {listed}."]
    if main.loc[unit, "pawns"] < 0:
        return [f"With the pawn at -1: {listed}."]
    tradition = ", ".join(str(TRADITIONAL[term]) for term in ratios.index if term in TRADITIONAL)
    return [f"In pawns: {listed}; tradition says {tradition}."]


def _through_the_game(known: dict[str, pd.DataFrame], piece: str) -> list[str]:
    for third in ("early", "late"):
        if (
            piece not in known[third].index
            or np.ptp(wider_interval(known[third].loc[piece])) > _WIDEST_USEFUL
        ):
            return []
    early, late = (effect_text(known[third].loc[piece]) for third in ("early", "late"))
    return [f"A {piece} is worth {early} in the first third of a game and {late} in the last."]
