"""The piece values in plain sentences."""

import numpy as np
import pandas as pd

from whatwins.rules.features import CHECKS, IN_HAND, PASSED_PAWNS, PIECES
from whatwins.studies.pieces.settings import fixed_ply
from whatwins.studies.pieces.terms import TRADITIONAL
from whatwins.studies.shared.regression.wording import cautious_interval, effect_text

WIDEST_USEFUL = 400  # an interval, in Elo
_MOMENTS = {
    "random": "At a random point of a game",
    "early": "In the first third of a game",
    "middle": "In the middle third of a game",
    "late": "In the last third of a game",
}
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


def findings(
    values: dict[str, pd.DataFrame], snapshot: str, unit: str | None, on_noise: list[str]
) -> list[str]:
    known = {name: table.dropna(subset="elo").set_index("term") for name, table in values.items()}
    main = known[snapshot]
    pieces = main[main.index.isin(PIECES)]
    clear = main.loc[[term for term, effect in main.iterrows() if _is_clear(effect)]]
    clear_pieces = clear[clear.index.isin(PIECES)]
    if pieces.empty:
        return ["No piece's value can be estimated from these positions."]
    if clear_pieces.empty:
        return [
            "There are too few games to tell what any piece on the board is worth: each interval holds zero.",
            *_extras(clear),
        ]
    moment = _MOMENTS.get(snapshot) or f"After {fixed_ply(snapshot)} half-moves"
    weightiest = clear_pieces["elo"].abs().idxmax()
    return [
        _headline(pieces, weightiest, moment, "Black's " if unit == "horde_pawn" else ""),
        *_in_pawns(main, unit),
        *_extras(main),
        *_through_the_game(known, weightiest),
        *on_noise,
    ]


def _extras(main: pd.DataFrame) -> list[str]:
    return [text.format(effect_text(main.loc[term])) for term, text in _EXTRAS.items() if term in main.index]


def _is_clear(effect: pd.Series) -> bool:
    lower, upper = cautious_interval(effect)
    return lower > 0 or upper < 0


def _headline(pieces: pd.DataFrame, weightiest: str, moment: str, owner: str) -> str:
    text = f"{moment}, {owner or 'an extra '}{weightiest} is worth {effect_text(pieces.loc[weightiest])}"
    others = pieces.drop(weightiest)
    if len(others):
        other = "pawn" if "pawn" in others.index else others["elo"].abs().idxmin()
        text += f" and a {other} {effect_text(pieces.loc[other])}"
    burdens = all(cautious_interval(effect)[1] < 0 for _, effect in pieces.iterrows())
    return text + (": every piece is a burden." if burdens and len(others) else ".")


def _in_pawns(main: pd.DataFrame, unit: str | None) -> list[str]:
    if unit not in main.index:
        return []
    ratios = main[main.index.isin(PIECES)].dropna(subset="pawns_lower")
    if ratios.empty:
        return ["The pawn's interval holds zero, so no values are given in pawns."]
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
            or np.ptp(cautious_interval(known[third].loc[piece])) > WIDEST_USEFUL
        ):
            return []
    early, late = (effect_text(known[third].loc[piece]) for third in ("early", "late"))
    return [f"A {piece} is worth {early} in the first third of a game and {late} in the last."]
