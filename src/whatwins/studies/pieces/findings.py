"""The piece values in plain sentences."""

from typing import Any

import numpy as np

from whatwins.result import Answer, sureness_of
from whatwins.rules.features import CHECKS, IN_HAND, PASSED_PAWNS, PIECES
from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.effects import Row, is_clear, wider_interval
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
    values: dict[str, list[Row]], snapshot: str, unit: str | None, noise: RatingNoise
) -> tuple[list[str], list[Answer]]:
    """The findings and the answer. `values` are by snapshot."""
    known = {
        name: {row["term"]: row for row in rows if not np.isnan(row["elo"])} for name, rows in values.items()
    }
    main = known[snapshot]
    pieces = {term: effect for term, effect in main.items() if term in PIECES}
    clear = [piece for piece, effect in pieces.items() if is_clear(effect, among=len(pieces))]
    reach = {piece: max(map(abs, wider_interval(effect))) for piece, effect in pieces.items()}
    if not clear or max(reach.values()) <= _NEGLIGIBLE_ELO:
        answer = _no_piece_matters(reach)
        extras = {term: effect for term, effect in main.items() if is_clear(effect)}
        return [answer.detail, *_extras(extras)], [answer]

    weightiest = max(clear, key=lambda piece: abs(pieces[piece]["elo"]))
    answer = _piece_values(pieces, weightiest, snapshot, "Black's " if unit == "horde_pawn" else "")
    spelled = [row | {"name": row["term"].replace("_", " ")} for row in values[snapshot]]
    findings = [answer.detail, *_in_pawns(main, unit), *_extras(main), *_through_the_game(known, weightiest)]
    return [*findings, noise_finding(noise, spelled, "name")], [answer]


def _no_piece_matters(reach: dict[str, float]) -> Answer:
    """`reach` is how far from zero each piece's interval goes."""
    shown: dict[str, Any] = {"charts": ("piece-values",), "tables": ("effects",)}
    if not reach:
        detail = "No piece's value can be estimated from these positions."
        return Answer(_QUESTION, "These positions cannot say", detail, 0.3, "unsure")
    nearest, furthest = min(reach, key=reach.__getitem__), max(reach, key=reach.__getitem__)
    if reach[furthest] <= _SMALL_ELO:
        bound = rounded_up(reach[furthest])
        detail = (
            f"Material makes little or no difference: each piece is worth at most {bound} Elo either way."
        )
        return Answer(_QUESTION, f"Little or nothing: at most {bound} Elo", detail, 0.5, **shown)
    if reach[nearest] <= _SMALL_ELO:
        detail = (
            f"No piece on the board stands out from chance. A {nearest} is worth at most "
            f"{rounded_up(reach[nearest])} Elo either way, and a {furthest} at most "
            f"{rounded_up(reach[furthest])}."
        )
        return Answer(_QUESTION, "No piece stands out", detail, 0.3, "unsure", **shown)
    detail = "Too few games have unequal material to tell what any piece on the board is worth."
    return Answer(_QUESTION, "Too few games to tell", detail, 0.3, "unsure", **shown)


def _piece_values(pieces: dict[str, Row], weightiest: str, snapshot: str, owner: str) -> Answer:
    effect, others = pieces[weightiest], [piece for piece in pieces if piece != weightiest]
    headline = f"A {weightiest} {short_text(effect)}"
    detail = (
        f"{moment(snapshot).capitalize()}, {owner or 'an extra '}{weightiest} is worth {effect_text(effect)}"
    )
    if others:
        other = "pawn" if "pawn" in others else min(others, key=lambda piece: abs(pieces[piece]["elo"]))
        detail += f" and a {other} {effect_text(pieces[other])}"
        if is_clear(pieces[other]):
            headline += f", a {other} {short_text(pieces[other])}"
        if all(piece["wider_elo_upper"] < 0 for piece in pieces.values()):
            headline, detail = "Every piece is a burden", f"{detail}: every piece is a burden"
    sureness = sureness_of(*wider_interval(effect))
    return Answer(
        _QUESTION, headline, f"{detail}.", 0.5, sureness, ASSOCIATION, ("piece-values",), ("effects",)
    )


def _extras(main: dict[str, Row]) -> list[str]:
    return [text.format(effect_text(main[term])) for term, text in _EXTRAS.items() if term in main]


def _in_pawns(main: dict[str, Row], unit: str | None) -> list[str]:
    """Only the ratios that are known to within a pawn, or to a third of themselves."""
    if unit not in main:
        return []
    ratios = {
        term: row
        for term, row in main.items()
        if term in PIECES and row["pawns_upper"] - row["pawns_lower"] <= max(2, abs(row["pawns"]) * 2 / 3)
    }
    if not ratios or abs(main[unit]["elo"]) < _LEAST_ELO_OF_A_UNIT:
        return ["The pawn's worth is too small or too uncertain to measure the other pieces by."]
    listed = ", ".join(
        f"{term} {row['pawns']:z.1f} ({row['pawns_lower']:z.1f} to {row['pawns_upper']:z.1f})"
        for term, row in ratios.items()
    )
    if unit == "horde_pawn":
        return [f"In pawns of the horde, Black's are worth: {listed}."]
    if main[unit]["pawns"] < 0:
        return [f"With the pawn at -1: {listed}."]
    tradition = ", ".join(str(TRADITIONAL[term]) for term in ratios if term in TRADITIONAL)
    return [f"In pawns: {listed}; tradition says {tradition}."]


def _through_the_game(known: dict[str, dict[str, Row]], piece: str) -> list[str]:
    for third in ("early", "late"):
        if piece not in known[third] or np.ptp(wider_interval(known[third][piece])) > _WIDEST_USEFUL:
            return []
    early, late = (effect_text(known[third][piece]) for third in ("early", "late"))
    return [f"A {piece} is worth {early} in the first third of a game and {late} in the last."]
