"""FEN, in the dialects of Lichess, Chess.com and cutechess, and the start that a game's tags give it."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.rules.board import BLACK, BOARD, KING, PIECE_LETTERS, SQUARE_NAMES, WHITE
from whatwins.rules.variants import ORDINARY_START, START_FENS, VARIANTS

_MAX_FEN_LENGTH = 256
_FEN = re.compile(
    r"(?P<placement>(?:[1-8pnbrqk~]+/){7}[1-8pnbrqk~]+)(?:/(?P<ninth>[pnbrq]*)|\[(?P<bracketed>[pnbrq]*)-?\])?"
    r"(?: (?P<turn>[wb])(?: (?P<castling>-|[kqa-h]+)(?: (?P<en_passant>-|[a-h][1-8]))?)?)?"
    r"(?: (?P<remaining>[0-3]\+[0-3]))?(?: (?P<reversible>\d{1,5})(?: (?P<number>\d{1,5}))?)?"
    r"(?: \+(?P<given>[0-3]\+[0-3])| (?P<last>[pnbrq]+|-))?",
    re.IGNORECASE | re.ASCII,
)
_ORDINARY_PLACEMENT = ORDINARY_START.split()[0]
_VACANT = "."
_KINDS = bytes.maketrans(f"{_VACANT}PNBRQK".encode(), bytes(range(7)))
_LETTERS = bytes.maketrans(bytes(range(14)), f"{_VACANT}PNBRQK{_VACANT}pnbrqk".encode())
_SPELLED_OUT = str.maketrans({str(run): _VACANT * run for run in range(1, 9)})


class FenError(ValueError):
    """Says what is wrong with a FEN."""


def read_fen(fen: str, variant: str) -> np.ndarray:
    """An array of one BOARD. Rights to castle or take en passant that the position rules out are dropped."""
    fields = _FEN.fullmatch(" ".join(fen.split())) if len(fen) <= _MAX_FEN_LENGTH else None
    if fields is None:
        raise FenError("it is not a FEN")
    letters, promoted = _read_placement(fields["placement"])
    _check_armies(letters, variant)
    turn = int((fields["turn"] or "w").lower() == "b")
    boards = np.zeros(1, BOARD)
    board = boards[0]
    pieces, colours = [0] * 7, [0, 0]
    for square, letter in enumerate(letters):
        if letter != _VACANT:
            pieces[PIECE_LETTERS.index(letter.upper())] |= 1 << square
            colours[letter.islower()] |= 1 << square
    board["pieces"], board["colours"] = np.array(pieces, np.uint64), np.array(colours, np.uint64)
    board["squares"] = np.frombuffer(letters.upper().encode().translate(_KINDS), np.uint8)
    board["variant"], board["turn"] = VARIANTS.index(variant), turn
    board["reversible_plies"] = int(fields["reversible"] or 0)
    board["ply"] = 2 * max(int(fields["number"] or 1) - 1, 0) + turn
    board["en_passant"] = _read_en_passant((fields["en_passant"] or "-").lower(), letters, turn)
    if variant not in ("antichess", "racing-kings"):
        board["castling"] = _read_castling(fields["castling"] or "-", letters, variant)
    if variant == "crazyhouse":
        board["promoted"] = promoted
        for letter in (fields["ninth"] or fields["bracketed"] or fields["last"] or "").strip("-"):
            board["pockets"][int(letter.islower()), PIECE_LETTERS.index(letter.upper())] += 1
    if variant == "three-check" and fields["given"]:
        board["checks"] = [int(checks) for checks in fields["given"].split("+")]
    elif variant == "three-check" and fields["remaining"]:
        board["checks"] = [3 - int(checks) for checks in fields["remaining"].split("+")]
    return boards


def _read_placement(placement: str) -> tuple[str, int]:
    """A letter for each square from a1, and the set of promoted pieces."""
    ranks = placement.translate(_SPELLED_OUT).split("/")[::-1]
    if any(len(rank.replace("~", "")) != 8 for rank in ranks):
        raise FenError("a rank does not have eight squares")
    marked = "".join(ranks)
    promoted = [len(marked[: mark.start()].replace("~", "")) for mark in re.finditer("[nbrqNBRQ]~", marked)]
    return marked.replace("~", ""), sum(1 << square for square in promoted)


def _check_armies(letters: str, variant: str) -> None:
    if variant != "antichess" and max(letters.count("K"), letters.count("k")) > 1:
        raise FenError("a side has more than one king")
    if variant == "racing-kings" and "p" in letters.lower():
        raise FenError("Racing Kings has no pawns")
    promoted_already = "p" in letters[:8] or "P" in letters[56:]
    if promoted_already or (variant != "horde" and "p" in (letters[:8] + letters[56:]).lower()):
        raise FenError("a pawn is on the first or last rank")


def _read_en_passant(name: str, letters: str, turn: int) -> int:
    if name[1:] != "63"[turn]:
        return 0
    square = SQUARE_NAMES.index(name)
    possible = letters[square] == _VACANT and letters[square + (8 if turn else -8)] == "pP"[turn]
    return possible << square


def _read_castling(field: str, letters: str, variant: str) -> int:
    shuffled = variant == "chess960" or _is_chess960_array(letters)
    rook_of_wing = {}
    for right in field.strip("-"):
        home = 56 if right.islower() else 0
        rank = letters[:8] if right.isupper() else letters[56:].swapcase()
        king, name = rank.find("K"), right.upper()
        if name not in "KQ":
            rook = "ABCDEFGH".index(name)
        elif shuffled:
            rook = rank.rfind("R", king) if name == "K" else rank.find("R", 0, king)
        else:
            rook = -1 if king != 4 else 7 if name == "K" else 0
        if king >= 0 and rook >= 0 and rank[rook] == "R":
            rook_of_wing[home, rook > king] = 1 << home + rook
    return sum(rook_of_wing.values())


def _square_letters(board: Any) -> str:
    """A FEN letter or a full stop for each square, from a1."""
    is_black = np.unpackbits(board["colours"][BLACK:].view(np.uint8), bitorder="little")
    return (board["squares"] + 7 * is_black).tobytes().translate(_LETTERS).decode()


def _is_chess960_array(letters: str) -> bool:
    """Whether the letters of the 64 squares are one of the 960 starts."""
    rank = letters[:8]
    return (
        letters[8:] == "P" * 8 + _VACANT * 32 + "p" * 8 + rank.lower()
        and sorted(rank) == sorted("RNBQKBNR")
        and rank.find("R") < rank.find("K") < rank.rfind("R")
        and (rank.find("B") + rank.rfind("B")) % 2 == 1
    )


def chess960_fen(number: int) -> str:
    """The start with Scharnagl's number from 0 to 959; 518 is the ordinary one."""
    rest, light_bishop = divmod(number, 4)
    rest, dark_bishop = divmod(rest, 4)
    knights, queen = divmod(rest, 6)
    rank = list("RKR")
    for file in list(combinations(range(5), 2))[knights]:
        rank.insert(file, "N")
    rank.insert(queen, "Q")
    for file in sorted((2 * light_bishop + 1, 2 * dark_bishop)):
        rank.insert(file, "B")
    white = "".join(rank)
    return f"{white.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{white} w KQkq - 0 1"


def write_fen(board: Any) -> str:
    """X-FEN, with Crazyhouse's pockets in brackets and the checks given in Three-check at the end."""
    variant, letters, promoted = VARIANTS[board["variant"]], _square_letters(board), int(board["promoted"])
    marked: Sequence[str] = letters
    if promoted:
        marked = [f"{letter}~" if promoted >> square & 1 else letter for square, letter in enumerate(letters)]
    placement = "/".join(["".join(marked[home : home + 8]) for home in range(56, -8, -8)])
    for run in range(8, 0, -1):
        placement = placement.replace(_VACANT * run, str(run))
    if variant == "crazyhouse":
        white, black = (
            "".join(PIECE_LETTERS[kind] * int(pocket[kind]) for kind in range(KING - 1, 0, -1))
            for pocket in board["pockets"]
        )
        placement += f"[{white}{black.lower()}]"
    passed = int(board["en_passant"])
    fields = [
        placement,
        "wb"[board["turn"]],
        _write_castling(int(board["castling"]), letters, variant),
        SQUARE_NAMES[passed.bit_length() - 1] if passed else "-",
        str(board["reversible_plies"]),
        str(board["ply"] // 2 + 1),
    ]
    if variant == "three-check":
        fields.append(f"+{board['checks'][WHITE]}+{board['checks'][BLACK]}")
    return " ".join(fields)


def _write_castling(rooks: int, letters: str, variant: str) -> str:
    field = ""
    for home, king in ((0, letters.find("K")), (56, letters.find("k"))):
        for square in range(home + 7, home - 1, -1):
            if rooks >> square & 1:
                wing, file = "K" if square > king else "Q", "ABCDEFGH"[square - home]
                wing, file = (wing.lower(), file.lower()) if home else (wing, file)
                is_usual = king == home + 4 and square - home in (0, 7)
                field += wing if is_usual or _read_castling(wing, letters, variant) == 1 << square else file
    return field or "-"


class Start(NamedTuple):
    """`fen` is None for the variant's fixed start. With an `error`, `board` is only a stand-in."""

    variant: str
    board: bytes
    fen: str | None
    custom: bool
    error: str | None = None


@lru_cache(maxsize=4096)
def find_start(variant: str, fen: str | None) -> Start:
    usual, usual_fen = _usual_board_and_fen(variant)
    fen = (fen or "").strip()
    if variant == "chess960" and fen == "?":
        return Start(variant, usual.tobytes(), None, False, "the start position is not given")
    # For some months Lichess wrote the ordinary start on Horde and Racing Kings games.
    mislabelled = variant in ("horde", "racing-kings") and fen.startswith(_ORDINARY_PLACEMENT)
    try:
        boards = usual if mislabelled or fen in ("", "?", "-") else read_fen(fen, variant)
    except FenError as error:
        return Start(variant, usual.tobytes(), fen, True, f"the start position cannot be read: {error}")
    written, letters = write_fen(boards[0]), _square_letters(boards[0])
    shuffled = _is_chess960_array(letters) and boards[0]["turn"] == 0
    if variant == "standard" and shuffled and _castles_as_chess960(fen, written, letters):
        return find_start("chess960", fen)
    if variant == "chess960":
        return Start(variant, boards.tobytes(), written, not shuffled)
    if _without_counters(written) == _without_counters(usual_fen):
        return Start(variant, usual.tobytes(), None, False)
    return Start(variant, boards.tobytes(), written, True)


@cache
def _usual_board_and_fen(variant: str) -> tuple[np.ndarray, str]:
    boards = read_fen(START_FENS[variant], variant)
    return boards, write_fen(boards[0])


def _without_counters(fen: str) -> list[str]:
    fields = fen.split()
    return fields[:4] + fields[6:]


def _castles_as_chess960(given: str, written: str, letters: str) -> bool:
    if written.split()[2] != "KQkq" or written.startswith(_ORDINARY_PLACEMENT):
        return False
    return letters[0] + letters[4] + letters[7] != "RKR" or given.split()[2] != "KQkq"


def distinct_starts(variants: np.ndarray, fens: pa.Array | pa.ChunkedArray) -> tuple[list[Start], np.ndarray]:
    """The different starts among some games, and each game's index among them."""
    if isinstance(fens, pa.ChunkedArray):
        fens = fens.combine_chunks()
    encoded = fens if pa.types.is_dictionary(fens.type) else fens.cast(pa.string()).dictionary_encode()
    fen_codes = pc.fill_null(encoded.indices.cast(pa.int64()), len(encoded.dictionary)).to_numpy()
    pairs = pa.array(fen_codes * len(VARIANTS) + variants).dictionary_encode()
    texts = [*pc.utf8_slice_codeunits(encoded.dictionary, 0, _MAX_FEN_LENGTH + 1).to_pylist(), None]
    starts = [
        find_start(VARIANTS[pair % len(VARIANTS)], texts[pair // len(VARIANTS)])
        for pair in pairs.dictionary.to_pylist()
    ]
    return starts, pairs.indices.to_numpy().astype(np.int64)


def boards_of(starts: list[Start]) -> np.ndarray:
    return np.frombuffer(bytearray().join(start.board for start in starts), BOARD)
