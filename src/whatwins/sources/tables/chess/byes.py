"""The rows of a chess table that have no opponent."""

import numpy as np
import pyarrow.compute as pc

from whatwins.sources.tables.byes import BYES_OR_NAMES, byes_among
from whatwins.sources.tables.chess.columns import Roles, lacks_addresses
from whatwins.sources.tables.rows import Rows, matches
from whatwins.sources.tags.text_columns import coded
from whatwins.sources.tags.values import BYE_WORDS, score_of

_ONE_SCORE = r"[01]|1/2|0?[.,]5"
_TWO_SCORES = f"({_ONE_SCORE}) ?[-:] ?({_ONE_SCORE})"


def byes(rows: Rows, roles: Roles) -> np.ndarray:
    """A player may be called Bye, but would have a rating, moves or a link to the game."""
    found = np.zeros(len(rows), bool)
    if not lacks_addresses(set(rows.keys)):
        return found
    has_pairings = bool(roles.occurrences) or "round" in roles or bool({"bo", "board"} & set(rows.keys))
    doubtful_words = f"{BYES_OR_NAMES}|free|pab" if has_pairings else BYES_OR_NAMES
    sides = [roles.column(rows, side) for side in ("white", "black")]
    result, is_award = roles.column(rows, "result"), _awards(rows, roles)
    score = coded(result.words).map(score_of).numpy(np.float32)
    may_be_bye, has_played = [], []
    for side, names, other, win in zip(("white", "black"), sides, sides[::-1], (1, 0), strict=True):
        is_unrated = ~matches(roles.column(rows, f"{side}_rating").words, r"[1-9].{2,}")
        found |= is_unrated & matches(names.plain, BYE_WORDS)
        if has_pairings:  # elsewhere a missing name is an opponent who is not known
            found |= is_unrated & matches(names.plain.fill_null(""), "-*") & other.filled
        is_doubtful = matches(names.plain, doubtful_words)
        # chess-results.com puts the reason for a bye, in any words, in Black's place.
        has_reason = is_award & (side == "black" and "bo" in rows.keys and "black_rating" in roles)
        may_be_bye.append(is_unrated & (is_doubtful | has_reason))
        has_won = (score == win) | np.asarray(pc.equal(result.plain, names.plain).fill_null(False))
        has_played.append(~is_award & np.where(is_doubtful, has_won, score >= 0))
    found |= byes_among(sides, may_be_bye, has_played)
    return found & ~roles.column(rows, "moves").filled if found.any() else found


def _awards(rows: Rows, roles: Roles) -> np.ndarray:
    """Points for one side, such as `1`, in a table that writes a game's result as `1-0`."""
    words = roles.column(rows, "result").words
    if matches(words, _TWO_SCORES).any():
        rows.decisions["results have two scores"] = True
    return matches(words, _ONE_SCORE) & ("results have two scores" in rows.decisions)
