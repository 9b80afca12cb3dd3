"""The rules of every variant: which moves are legal, what a move does, and when the game is over."""

from typing import Any

import numpy as np

from whatwins.rules import bitboards, variants
from whatwins.rules.bitboards import EMPTY, ONE, REACH, first, inlined_rule, inner_rule, only, rule, where
from whatwins.rules.board import (
    BISHOP,
    BLACK,
    BLACK_WINS,
    DRAWN,
    KING,
    KNIGHT,
    NO_PIECE,
    ONGOING,
    PAWN,
    QUEEN,
    ROOK,
    WHITE,
    WHITE_WINS,
    integer,
)

ILLEGAL = integer(-1)

_SECOND_RANKS = bitboards.RANKS[1] | bitboards.RANKS[6]


@inner_rule
def _threatens_king(board: Any, square: int, occupied: np.uint64) -> bool:
    """Whether a king of the side to move would be in check on `square`."""
    enemy = board.turn ^ 1
    if board.variant == variants.ATOMIC and REACH[KING, square] & board.pieces[KING] & board.colours[enemy]:
        return False
    return bitboards.is_attacked(board.pieces, square, integer(board.turn), board.colours[enemy], occupied)


@inner_rule
def in_check(board: Any) -> bool:
    if board.variant == variants.ANTICHESS:
        return False
    king = first(board.pieces[KING] & board.colours[board.turn])
    return _threatens_king(board, king, board.colours[0] | board.colours[1])


@inlined_rule
def origins(board: Any, kind: int, target: int) -> np.uint64:
    """The side to move's pieces of this kind that could go to `target` if nothing were between."""
    own, enemy = board.colours[board.turn], board.turn ^ 1
    takes = (board.colours[enemy] | board.en_passant) & only(target)
    pawn_row = bitboards.PAWN_CAPTURES + enemy if takes else bitboards.PAWN_PUSH_ORIGINS + board.turn
    row = pawn_row if kind == PAWN else kind
    return REACH[row & 15, target] & board.pieces[kind] & own & ~where(own & only(target))


@inlined_rule
def is_clear(board: Any, origin: int, target: int) -> bool:
    return not bitboards.BETWEEN[target, origin] & (board.colours[0] | board.colours[1])


@inlined_rule
def victim(board: Any, origin: int, target: int) -> np.uint64:
    """The square of the piece that a move takes, if any."""
    if board.en_passant & only(target) and board.squares[origin] == PAWN:
        return only(origin & 56 | target & 7)
    return only(target) & board.colours[board.turn ^ 1]


@inner_rule
def can_capture(board: Any) -> bool:
    own, enemies = board.colours[board.turn], board.colours[board.turn ^ 1]
    pawns = own & board.pieces[PAWN]
    beside = (pawns & ~bitboards.FILES[7]) << ONE | (pawns & ~bitboards.FILES[0]) >> ONE
    taken = (beside << 8 if board.turn == WHITE else beside >> 8) & (enemies | board.en_passant)
    others = own ^ pawns
    while others and not taken:
        square = first(others)
        in_line = REACH[board.squares[square], square] & enemies
        if in_line:
            taken = in_line & bitboards.sight(square, own | enemies)
        others &= others - ONE
    return taken != EMPTY


@inlined_rule
def is_allowed(board: Any, origin: int, target: int) -> bool:
    """Whether a piece that can reach `target` may go there. Antichess's duty to capture is left aside."""
    own, enemy = board.colours[board.turn], board.turn ^ 1
    taken = victim(board, origin, target)
    occupied = (own | board.colours[enemy]) & ~(only(origin) | taken) | only(target)
    king = first(board.pieces[KING] & own)
    king = target if king == origin else king
    if board.variant > variants.CHESS960:
        if board.variant == variants.ANTICHESS:
            return True
        if board.variant == variants.ATOMIC:
            blast = (REACH[KING, target] & ~board.pieces[PAWN] | only(target)) & where(taken)
            if blast and (blast | only(origin)) & board.pieces[KING] & own:
                return False
            if (blast | REACH[KING, king]) & board.pieces[KING] & ~own:
                return True
            taken |= blast
            occupied &= ~blast
        elif board.variant == variants.RACING_KINGS and _gives_check(board, origin, target, occupied):
            return False
    attackers = board.colours[enemy] & ~taken
    return not bitboards.is_attacked(board.pieces, king, integer(board.turn), attackers, occupied)


@inner_rule
def _gives_check(board: Any, origin: int, target: int, occupied: np.uint64) -> bool:
    king = first(board.pieces[KING] & board.colours[board.turn ^ 1])
    if REACH[board.squares[origin], king] & only(target) and not bitboards.BETWEEN[king, target] & occupied:
        return True
    attackers = board.colours[board.turn] & occupied
    return bitboards.is_attacked(board.pieces, king, integer(board.turn ^ 1), attackers, occupied)


@inner_rule
def may_drop(board: Any, kind: int, target: int) -> bool:
    occupied = board.colours[0] | board.colours[1]
    barred = occupied | bitboards.BACK_RANKS & where(kind == PAWN)
    if board.variant != variants.CRAZYHOUSE or board.pockets[board.turn, kind] == 0 or barred & only(target):
        return False
    king = first(board.pieces[KING] & board.colours[board.turn])
    return not _threatens_king(board, king, occupied | only(target))


@inner_rule
def castling_move(board: Any, wing: int) -> int:
    """The code of castling on the queen's wing (0) or the king's (1), or ILLEGAL."""
    home = 56 * board.turn
    rooks = board.castling & bitboards.HOME_RANKS[board.turn]
    if not rooks:
        return ILLEGAL
    king = first(board.pieces[KING] & board.colours[board.turn])
    rooks &= ~(only(king) - ONE) if wing else only(king) - ONE
    if not rooks:
        return ILLEGAL
    rook, king_target, rook_target = first(rooks), home + 2 + 4 * wing, home + 3 + 2 * wing
    others = (board.colours[0] | board.colours[1]) ^ only(king) ^ only(rook)
    if others & (bitboards.span(king, king_target) | bitboards.span(rook, rook_target)):
        return ILLEGAL
    crossed = bitboards.span(king, king_target) & ~only(king_target) | only(king)
    while crossed:
        if _threatens_king(board, first(crossed), others | only(rook)):
            return ILLEGAL
        crossed &= crossed - ONE
    if _threatens_king(board, king_target, others | only(rook_target)):
        return ILLEGAL
    ordinary = board.variant != variants.CHESS960 and king == home + 4 and rook == home + 7 * wing
    return king | (king_target if ordinary else rook) << 6


@inlined_rule
def is_castling(board: Any, origin: int, target: int) -> bool:
    """For a move between two different squares."""
    onto_own = board.colours[board.turn] & only(target) != EMPTY
    return onto_own | (board.squares[origin] == KING) & (abs(target - origin) == 2)


@inlined_rule
def play(board: Any, move: int) -> None:
    """`move` must be legal, or the null move."""
    origin, target, piece = move & 63, move >> 6 & 63, move >> 12 & 7
    kind, taken_kind, turn = integer(board.squares[origin]), board.squares[target], board.turn
    passed = EMPTY
    if (origin == target) | is_castling(board, origin, target):
        _drop_or_castle(board, origin, target, piece)
    else:
        taken, touched = victim(board, origin, target), only(origin) | only(target)
        if board.variant == variants.CRAZYHOUSE:
            _update_pockets(board, move, taken)
        if taken & ~only(target):
            _lift(board, first(taken))
        landed = piece if piece else kind
        board.pieces[taken_kind] &= ~only(target)
        board.pieces[kind] ^= only(origin)
        board.pieces[landed] |= only(target)
        board.colours[turn] ^= touched
        board.colours[turn ^ 1] &= ~taken
        board.squares[origin], board.squares[target] = NO_PIECE, landed
        board.castling &= ~(touched | bitboards.HOME_RANKS[turn] & where(kind == KING))
        board.reversible_plies = 0 if (kind == PAWN) | (taken != EMPTY) else board.reversible_plies + 1
        double_step = where((kind == PAWN) & (origin ^ target == 16)) & where(_SECOND_RANKS & only(origin))
        passed = only((origin + target) >> 1) & double_step
        if board.variant == variants.ATOMIC and taken:
            _explode(board, target)
    board.en_passant = passed
    board.turn = turn ^ 1
    board.ply += 1
    if board.variant == variants.THREE_CHECK:
        board.checks[turn] += in_check(board)


@inlined_rule
def _lift(board: Any, square: int) -> None:
    board.pieces[board.squares[square]] &= ~only(square)
    board.colours[0] &= ~only(square)
    board.colours[1] &= ~only(square)
    board.squares[square] = NO_PIECE


@inlined_rule
def _put(board: Any, kind: int, square: int) -> None:
    board.pieces[kind] |= only(square)
    board.colours[board.turn] |= only(square)
    board.squares[square] = kind


@inner_rule
def _drop_or_castle(board: Any, origin: int, target: int, piece: int) -> None:
    board.reversible_plies += 1
    if piece:
        board.pockets[board.turn, piece] -= 1
        _put(board, piece, target)
    elif origin != target:
        home, wing = origin & 56, integer(target > origin)
        _lift(board, origin)
        _lift(board, target if board.squares[target] == ROOK else home + 7 * wing)
        _put(board, KING, home + 2 + 4 * wing)
        _put(board, ROOK, home + 3 + 2 * wing)
        board.castling &= ~bitboards.HOME_RANKS[board.turn]
        board.castled[board.turn] = 1


@inner_rule
def _update_pockets(board: Any, move: int, taken: np.uint64) -> None:
    origin, target = only(move & 63), only(move >> 6 & 63)
    if taken:
        board.pockets[board.turn, PAWN if board.promoted & taken else board.squares[first(taken)]] += 1
    promoted = where(board.promoted & origin) | where(move >> 12)
    board.promoted = board.promoted & ~(origin | target) | target & promoted


@inner_rule
def _explode(board: Any, centre: int) -> None:
    blast = REACH[KING, centre] & (board.colours[0] | board.colours[1]) & ~board.pieces[PAWN] | only(centre)
    board.castling &= ~(blast | bitboards.HOME_RANKS[board.turn ^ 1] & where(blast & board.pieces[KING]))
    while blast:
        _lift(board, first(blast))
        blast &= blast - ONE


@inlined_rule
def variant_outcome(board: Any) -> int:
    """How the variant's own goal has ended the game, or ONGOING."""
    white, black, kings = board.colours[WHITE], board.colours[BLACK], board.pieces[KING]
    white_won = black_won = False
    if board.variant == variants.ATOMIC:
        white_won, black_won = kings & black == EMPTY, kings & white == EMPTY
    elif board.variant == variants.ANTICHESS:
        white_won, black_won = white == EMPTY, black == EMPTY
    elif board.variant == variants.HORDE:
        white_won, black_won = black == EMPTY, white == EMPTY
    elif board.variant == variants.KING_OF_THE_HILL:
        on_hill = kings & bitboards.HILL
        white_won, black_won = on_hill & white != EMPTY, on_hill & black != EMPTY
    elif board.variant == variants.THREE_CHECK:
        white_won, black_won = board.checks[WHITE] >= 3, board.checks[BLACK] >= 3
    elif board.variant == variants.RACING_KINGS and kings & bitboards.LAST_RANK:
        arrived = kings & bitboards.LAST_RANK
        black_won = arrived & black != EMPTY
        white_won = arrived & white != EMPTY and (black_won or not _black_can_catch_up(board))
    return WHITE_WINS * white_won + BLACK_WINS * black_won  # both together make DRAWN


@inner_rule
def _black_can_catch_up(board: Any) -> bool:
    king = first(board.pieces[KING] & board.colours[BLACK])
    goals = REACH[KING, king] & bitboards.LAST_RANK & ~board.colours[BLACK]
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
    must_capture = board.variant == variants.ANTICHESS and can_capture(board)
    vacant = EMPTY if must_capture else ~(own | enemies)
    found, movers = 0, own
    while movers:
        origin = first(movers)
        movers &= movers - ONE
        kind = board.squares[origin]
        targets = REACH[kind, origin] & (vacant | enemies)
        if kind == PAWN:
            targets = REACH[bitboards.PAWN_CAPTURES + board.turn, origin] & (enemies | board.en_passant)
            targets |= REACH[bitboards.PAWN_PUSHES + board.turn, origin] & vacant
        targets &= bitboards.sight(origin, own | enemies)
        while targets:
            target = first(targets)
            targets &= targets - ONE
            if not is_allowed(board, origin, target):
                continue
            lowest = highest = integer(0)
            if kind == PAWN and only(target) & bitboards.BACK_RANKS:
                lowest, highest = KNIGHT, KING if board.variant == variants.ANTICHESS else QUEEN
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
    if board.variant == variants.CRAZYHOUSE:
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
    if board.variant == variants.ANTICHESS:
        return WHITE_WINS + board.turn
    return BLACK_WINS - board.turn if in_check(board) else DRAWN


@inlined_rule
def is_win(result: int) -> bool:
    return WHITE_WINS <= result <= BLACK_WINS


@inner_rule
def _nobody_can_win(board: Any) -> bool:
    white, black = board.colours[WHITE], board.colours[BLACK]
    knights, bishops = board.pieces[KNIGHT], board.pieces[BISHOP]
    men = (white | black) & ~board.pieces[KING]
    if board.variant == variants.THREE_CHECK:
        return men == EMPTY
    on_dark, on_light = men & bitboards.DARK_SQUARES, men & ~bitboards.DARK_SQUARES
    one_shade = men == bishops and (on_dark == EMPTY or on_light == EMPTY)
    if board.variant <= variants.CHESS960:
        return one_shade or (men == knights and bitboards.count(men) == 1)
    never_meet = men == bishops and (on_dark == men & white or on_light == men & white)
    if board.variant == variants.ANTICHESS:
        return never_meet and board.pieces[KING] == EMPTY
    if board.variant == variants.ATOMIC:
        if men & white and men & black:
            return never_meet
        lone = bitboards.count(men) == 1 and men == knights | bishops | board.pieces[ROOK]
        return men == EMPTY or lone or (men == knights and bitboards.count(men) == 2)
    return False


def outcomes_of(boards: np.ndarray) -> np.ndarray:
    """ONGOING, WHITE_WINS, BLACK_WINS or DRAWN for each BOARD."""
    outcomes = np.zeros(len(boards), np.int8)
    _write_outcomes(boards, np.zeros(1, np.uint16), outcomes)
    return outcomes


@rule
def _write_outcomes(boards: np.ndarray, scratch: np.ndarray, outcomes: np.ndarray) -> None:
    for place in range(len(boards)):
        outcomes[place] = outcome(boards[place], scratch)
