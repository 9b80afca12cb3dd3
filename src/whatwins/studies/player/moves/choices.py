"""Whether a move that an engine dislikes serves the player well, and so is their choice."""

import re

import numpy as np

from whatwins.games.opening_names import opening_words
from whatwins.rules.stored_games import StoredGames
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.courses import VARIANTS_WITH_USUAL_MATERIAL, material_balance
from whatwins.studies.player.moves.mistaken_moves import Mistake
from whatwins.studies.player.moves.repeated_moves import RepeatedMove

MISTAKE, GAMBIT, CHOICE = "mistake", "gambit", "choice"

_LARGEST_LOSS = 0.2  # beyond this it is a blunder, whatever its name
_FEWEST_GAMES_OF_A_GAMBIT = 4
# One-sided, with 5% shared among the nine moves that may be shown.
_STANDARD_ERRORS = 2.5
_SHORTFALL = 0.03  # of the expected score, which leaves out that Black scores less
_TAKEN_IN = 0.25  # of the games
# Without a name, only a pawn counts that is offered early, often, and whenever there is the chance.
_UNNAMED_PLIES, _UNNAMED_GAMES, _USUALLY = 10, 10, 0.75
_DECLINED = "gambit (?:complex )?(?:declined|refused)"


def kind_of(mistake: Mistake) -> str:
    move = mistake.repeated
    if mistake.loss > _LARGEST_LOSS or not scores_well(move):
        return MISTAKE
    if _is_gambit(move):
        return GAMBIT
    # Any other move's games must clearly score more than the position after it deserves.
    games, deserved = len(move.rows), mistake.after.chance - 0.5
    is_clear = _surplus(move) - deserved > _STANDARD_ERRORS * 0.5 / np.sqrt(games)
    return CHOICE if is_clear and games >= FEWEST_GAMES else MISTAKE


def scores_well(move: RepeatedMove) -> bool:
    return _surplus(move) >= -_SHORTFALL


def _surplus(move: RepeatedMove) -> float:
    return float(move.played.surplus[move.rows].mean())


def _is_gambit(move: RepeatedMove) -> bool:
    games, count = move.played.games, len(move.rows)
    if move.played.variant not in VARIANTS_WITH_USUAL_MATERIAL or count < _FEWEST_GAMES_OF_A_GAMBIT:
        return False
    behind, is_taken = _material_given(move)
    is_usual = count >= _USUALLY * move.reached
    if 2 * games["opening"].iloc[move.rows].count() < count:
        is_habit = is_usual and count >= _UNNAMED_GAMES and np.median(move.plies) < _UNNAMED_PLIES
        return bool(is_habit and np.mean(is_taken & (behind == 1)) >= _TAKEN_IN)
    # A piece's move that now and then leaves a pawn to be taken is a premove, though it may have a name.
    is_meant = is_usual or move.described([move.move]).san[0][0].islower()
    return bool(is_meant and np.mean(behind > 0) >= _TAKEN_IN and _makes_a_named_gambit(move))


def _material_given(move: RepeatedMove) -> tuple[np.ndarray, np.ndarray]:
    """In each game: by how many pawns the player stays behind for their next two moves, unless they were
    ahead; and whether the reply took something."""
    games = StoredGames(move.played.variant, move.played.stored.take(move.rows))
    plies = np.minimum(move.plies[:, None] + [0, 1, 2, 3, 5], games.plies[:, None])
    before, after, after_reply, *later = move.side * material_balance(games, plies)
    return np.where(before > 0, 0, -np.max(later, axis=0)), after_reply < after


def _makes_a_named_gambit(move: RepeatedMove) -> bool:
    """Most games with the move have a gambit's name, and most games with that name have the move.

    A game has one name throughout, so a later slip within a gambit meets only the first condition.
    """
    games = move.played.games
    of_colour = games["opening"][move.played.side == move.side].dropna()
    words = of_colour.map({name: opening_words(name) for name in of_colour.unique()})
    own = words[words.index.isin(move.rows)]
    if own.str.contains(_DECLINED).all():
        return False  # by the player
    gambits = {name[: found.end()] for name in own.unique() for found in re.finditer("gambit", name)}
    its = [one for one in gambits if 2 * own.str.startswith(one).sum() >= words.str.startswith(one).sum()]
    return bool(2 * own.str.startswith(tuple(its)).sum() >= len(own))
