"""Telling a bye from someone whose name only looks like one: in PGN, in chess tables and in contests."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.chess.columns import Roles, lacks_addresses
from whatwins.sources.tables.rows import TableColumn, matches, present
from whatwins.sources.tags.text_columns import coded
from whatwins.sources.tags.values import score_of

# What stands in a pairing for the opponent of one who has none.
_BYE_WORDS = (
    r"[(\[*<-]* ?((((full|half|zero|1/2)[- ]?(point)?|requested) )?bye( \d+| \(.*\))?|(not |un)paired"
    r"|no opponent|spielfrei|freilos|nicht (ausgelost|gepaart)|exempt|non apparié|descansa"
    r"|(no|sin) empareja(do|r)|não emparceirado|riposo|non abbinato|wolny los|withdrawn|absent) ?[)\]*>-]*"
)
# Words for a bye that are also names.
_BYES_OR_NAMES = r"[(\[*<-]* ?(libre|bye\d+) ?[)\]*>-]*"

_ONE_SCORE = r"[01]|1/2|0?[.,]5"
_TWO_SCORES = f"({_ONE_SCORE}) ?[-:] ?({_ONE_SCORE})"


def byes_in_games(games: Mapping[str, pa.Array], is_unplayed: np.ndarray) -> np.ndarray:
    """A player may be called Bye, but would have a rating. `is_unplayed` games have no moves, id or link."""
    white, black = (
        matches(games[side], f"(?i){_BYE_WORDS}") & ~present(games[f"{side}_rating"])
        for side in ("white", "black")
    )
    return np.asarray(is_unplayed & (white | black))


def byes_in_contests(sides: Sequence[TableColumn], score: np.ndarray) -> np.ndarray:
    """A bye never wins, so one that does is a contestant: animals are often known by three letters."""
    first, second = (matches(side.plain, f"{_BYE_WORDS}|{_BYES_OR_NAMES}") for side in sides)
    return _byes_among(sides, (first, second), (~second & (score == 1), ~first & (score == 0)))


def byes_in_chess_table(roles: Roles) -> np.ndarray:
    """A player may be called Bye, but would have a rating, moves or a link to the game."""
    rows = roles.rows
    found = np.zeros(len(rows), bool)
    if not lacks_addresses(set(rows.keys)):
        return found
    has_pairings = bool(roles.occurrences) or "round" in roles or bool({"bo", "board"} & set(rows.keys))
    doubtful_words = f"{_BYES_OR_NAMES}|free|pab" if has_pairings else _BYES_OR_NAMES
    sides = [roles[side] for side in ("white", "black")]
    result = roles["result"]
    # An award is points for one side, such as `1`, in a table that writes a game's result as `1-0`.
    has_two_scores = rows.decide("two_scores", True if result.matches(_TWO_SCORES).any() else None)
    is_award = result.matches(_ONE_SCORE) & bool(has_two_scores)
    score = coded(result.words).map(score_of).numpy(np.float32)
    may_be_bye, has_played = [], []
    for side, names, other, win in zip(("white", "black"), sides, sides[::-1], (1, 0), strict=True):
        is_unrated = ~roles[f"{side}_rating"].matches(r"[1-9].{2,}")
        found |= is_unrated & matches(names.plain, _BYE_WORDS)
        if has_pairings:  # elsewhere a missing name is an opponent who is not known
            found |= is_unrated & matches(names.plain.fill_null(""), "-*") & other.filled
        is_doubtful = matches(names.plain, doubtful_words)
        # chess-results.com puts the reason for a bye, in any words, in Black's place.
        has_reason = is_award & (side == "black" and "bo" in rows.keys and "black_rating" in roles)
        may_be_bye.append(is_unrated & (is_doubtful | has_reason))
        has_won = (score == win) | np.asarray(pc.equal(result.plain, names.plain).fill_null(False))
        has_played.append(~is_award & np.where(is_doubtful, has_won, score >= 0))
    found |= _byes_among(sides, may_be_bye, has_played)
    return found & ~roles["moves"].filled if found.any() else found


def _byes_among(
    sides: Sequence[TableColumn], may_be_bye: Sequence[np.ndarray], has_played: Sequence[np.ndarray]
) -> np.ndarray:
    """The rows where a side `may_be_bye`, unless some row shows that one of that name `has_played`."""
    names, doubted = pa.concat_arrays([side.plain for side in sides]), np.concatenate(may_be_bye)
    decisions = sides[0].rows.sheet.decisions
    cleared = names.filter(np.concatenate(has_played) & np.asarray(pc.is_in(names, names.filter(doubted))))
    decisions["not_byes"] = sorted({*decisions.get("not_byes", ()), *cleared.drop_null().to_pylist()})
    is_player = np.asarray(pc.is_in(names, pa.array(decisions["not_byes"], pa.string())))
    return np.any(np.split(doubted & ~is_player, 2), axis=0)
