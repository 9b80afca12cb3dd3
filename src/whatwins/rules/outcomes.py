"""The legal moves of a position, and whether the game is over."""

from typing import Any

import numpy as np

from whatwins.rules.bitboards import (
    BACK_RANKS,
    DARK_SQUARES,
    EMPTY,
    HILL,
    LAST_RANK,
    ONE,
    PAWN_CAPTURES,
    PAWN_PUSHES,
    REACH,
    count,
    first,
    inlined_rule,
    inner_rule,
    only,
    rule,
    sight,
)
from whatwins.rules.board import (
    BISHOP,
    BLACK,
    BLACK_WINS,
    DRAWN,
    KING,
    KNIGHT,
    ONGOING,
    PAWN,
    QUEEN,
    ROOK,
    WHITE,
    WHITE_WINS,
    integer,
)
from whatwins.rules.legality import ILLEGAL, can_capture, castling_move, in_check, is_allowed, may_drop
from whatwins.rules.variants import (
    ANTICHESS,
    ATOMIC,
    CHESS960,
    CRAZYHOUSE,
    HORDE,
    KING_OF_THE_HILL,
    RACING_KINGS,
    THREE_CHECK,
)


def outcomes_of(boards: np.ndarray) -> np.ndarray:
    """ONGOING, WHITE_WINS, BLACK_WINS or DRAWN for each BOARD."""
    outcomes = np.zeros(len(boards), np.int8)
    _write_outcomes(boards, np.zeros(1, np.uint16), outcomes)
    return outcomes


@rule
def _write_outcomes(boards: np.ndarray, scratch: np.ndarray, outcomes: np.ndarray) -> None:
    for place in range(len(boards)):
        outcomes[place] = outcome(boards[place], scratch)


@inlined_rule
def variant_outcome(board: Any) -> int:
    """How the variant's own goal has ended the game, or ONGOING."""
    white, black, kings = board.colours[WHITE], board.colours[BLACK], board.pieces[KING]
    white_won = black_won = False
    if board.variant == ATOMIC:
        white_won, black_won = kings & black == EMPTY, kings & white == EMPTY
    elif board.variant == ANTICHESS:
        white_won, black_won = white == EMPTY, black == EMPTY
    elif board.variant == HORDE:
        white_won, black_won = black == EMPTY, white == EMPTY
    elif board.variant == KING_OF_THE_HILL:
        white_won, black_won = kings & white & HILL != EMPTY, kings & black & HILL != EMPTY
    elif board.variant == THREE_CHECK:
        white_won, black_won = board.checks[WHITE] >= 3, board.checks[BLACK] >= 3
    elif board.variant == RACING_KINGS and kings & LAST_RANK:
        black_won = kings & black & LAST_RANK != EMPTY
        white_won = kings & white & LAST_RANK != EMPTY and (black_won or not _black_can_draw_level(board))
    return WHITE_WINS * white_won + BLACK_WINS * black_won  # both together make DRAWN


@inner_rule
def _black_can_draw_level(board: Any) -> bool:
    king = first(board.pieces[KING] & board.colours[BLACK])
    goals = REACH[KING, king] & LAST_RANK & ~board.colours[BLACK]
    while goals and board.turn == BLACK:
        if is_allowed(board, king, first(goals)):
            return True
        goals &= goals - ONE
    return False


@inner_rule
def legal_moves(board: Any, moves: np.ndarray, limit: int) -> int:
    """Write up to `limit` legal moves into the uint16 array `moves`, and say how many."""
    if variant_outcome(board) != ONGOING:
        return 0
    own, enemies = board.colours[board.turn], board.colours[board.turn ^ 1]
    must_capture = board.variant == ANTICHESS and can_capture(board)
    vacant = EMPTY if must_capture else ~(own | enemies)
    found, movers = 0, own
    while movers:
        origin = first(movers)
        movers &= movers - ONE
        kind = board.squares[origin]
        targets = REACH[kind, origin] & (vacant | enemies)
        if kind == PAWN:
            targets = REACH[PAWN_CAPTURES + board.turn, origin] & (enemies | board.en_passant)
            targets |= REACH[PAWN_PUSHES + board.turn, origin] & vacant
        targets &= sight(origin, own | enemies)
        while targets:
            target = first(targets)
            targets &= targets - ONE
            if not is_allowed(board, origin, target):
                continue
            lowest = highest = integer(0)
            if kind == PAWN and only(target) & BACK_RANKS:
                lowest, highest = KNIGHT, KING if board.variant == ANTICHESS else QUEEN
            for piece in range(lowest, highest + 1):
                moves[found] = origin | target << 6 | piece << 12
                found += 1
                if found == limit:
                    return found
    for wing in range(2):
        move = castling_move(board, wing)
        if move != ILLEGAL and found < limit:
            moves[found] = move
            found += 1
    if board.variant == CRAZYHOUSE:
        for piece in range(PAWN, KING):
            for target in range(64 if board.pockets[board.turn, piece] else 0):
                if found < limit and may_drop(board, piece, target):
                    moves[found] = target | target << 6 | piece << 12
                    found += 1
    return found


@inner_rule
def outcome(board: Any, scratch: np.ndarray) -> int:
    """ONGOING, WHITE_WINS, BLACK_WINS or DRAWN. Overwrites the first element of the uint16 array `scratch`.

    Repetition and the fifty-move rule are not applied: sites and arbiters differ on when they end a game.
    """
    reached = variant_outcome(board)
    if reached != ONGOING:
        return reached
    if legal_moves(board, scratch, integer(1)):
        return DRAWN if _nobody_can_win(board) else ONGOING
    if board.variant == ANTICHESS:
        return WHITE_WINS + board.turn
    return BLACK_WINS - board.turn if in_check(board) else DRAWN


@inner_rule
def _nobody_can_win(board: Any) -> bool:
    white, black = board.colours[WHITE], board.colours[BLACK]
    knights, bishops = board.pieces[KNIGHT], board.pieces[BISHOP]
    men = (white | black) & ~board.pieces[KING]
    if board.variant == THREE_CHECK:
        return men == EMPTY
    one_shade = men == bishops and (men & DARK_SQUARES == EMPTY or men & ~DARK_SQUARES == EMPTY)
    if board.variant <= CHESS960:
        return one_shade or (men == knights and count(men) == 1)
    never_meet = men == bishops and (men & DARK_SQUARES == men & white or men & DARK_SQUARES == men & black)
    if board.variant == ANTICHESS:
        return never_meet and board.pieces[KING] == EMPTY
    if board.variant == ATOMIC:
        if men & white and men & black:
            return never_meet
        lone = count(men) == 1 and men == knights | bishops | board.pieces[ROOK]
        return men == EMPTY or lone or (men == knights and count(men) == 2)
    return False
