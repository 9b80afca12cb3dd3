"""The terms of the preset, variant by variant."""

from whatwins.errors import NoAnswerError
from whatwins.rules.features import PASSED_PAWNS
from whatwins.rules.stored_games import Term
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.worth.terms import material_terms

TRADITIONAL = {"pawn": 1, "knight": 3, "bishop": 3, "rook": 5, "queen": 9}


def terms_of(variant: str, settings: PiecesSettings) -> dict[str, Term]:
    terms = material_terms(variant, board_only=settings.board_only)
    if settings.bishop_pair:
        terms["bishop_pair"] = Term("bishop_pair")
    if settings.passed_pawns:
        if variant == "racing-kings":
            raise NoAnswerError("Racing Kings has no pawns, so --passed-pawns has nothing to count.")
        terms |= {name: Term(name) for name in PASSED_PAWNS}
    return terms


def unit_of(variant: str) -> str | None:
    """The term that counts as one pawn."""
    return {"horde": "horde_pawn", "racing-kings": None}.get(variant, "pawn")
