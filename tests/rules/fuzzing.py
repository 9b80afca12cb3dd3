"""Damaged moves and positions: `NUMBA_BOUNDSCHECK=1 python -m tests.rules.fuzzing ROUNDS`."""

import random
import sys

import numpy as np
import pyarrow as pa

from tests.rules.oracle import POSITIONS, step
from whatwins.rules.board import line_codes, line_uci
from whatwins.rules.fen import FenError, read_fen, write_fen
from whatwins.rules.replay import replay
from whatwins.rules.variants import START_FENS, VARIANTS

_MOVE_BYTES = b"abcdefgh12345678KQRBNPO0Zx@=+-. \0\xe2\x99\x94\x80\xff"
_FEN_BYTES = b"pnbrqkPNBRQK1111128/~[]+- wah36\xff"


def _damaged(text, alphabet, chance):
    for _ in range(chance.randrange(3)):
        at = chance.randrange(len(text) + 1)
        inserted = bytes(chance.choices(alphabet, k=chance.choice([0, 1, 1, 1, 1, 9])))
        text = text[:at] + inserted + text[at + chance.choice([0, 1, 1, 1]) :]
    return text


def _odd_fen(variant, chance):
    if chance.random() < 0.5:
        fen = chance.choice([START_FENS[variant], *POSITIONS[variant]])
        return _damaged(fen.encode(), _FEN_BYTES, chance).decode(errors="replace")
    squares = chance.choices("nbrqNBRQ" + "1" * chance.choice([2, 40]), k=64)
    for letter in chance.sample("kK", chance.choice([0, 1, 2, 2, 2])):
        squares[chance.choice([*range(64), *[4, 60] * 20])] = letter
    for square in chance.sample(range(8, 56), 6):
        squares[square] = chance.choice("pP")
    placement = "/".join("".join(squares[home : home + 8]) for home in range(0, 64, 8))
    rights = "".join(chance.sample("KQkqABCDEFGHabcdefgh", 8))
    return (
        f"{placement}[PNqr] {chance.choice('wb')} {rights} {chance.choice('abcdefgh')}{chance.choice('36')}"
    )


def fuzz(rounds):
    """Gives the number of half-moves that were checked."""
    checked = 0
    for seed in range(rounds):
        chance = random.Random(seed)
        variant = VARIANTS[seed % len(VARIANTS)]
        fen = _odd_fen(variant, chance)
        try:
            start = read_fen(fen, variant)
        except FenError:
            continue
        assert read_fen(write_fen(start[0]), variant).tobytes() == start.tobytes(), fen
        boards, san, line = start.copy(), [], []
        _, moves, _ = step(boards)
        while moves and len(line) < 30:
            line.append(chance.choice(moves))
            token, moves, _ = step(boards, line[-1:])
            san.append(token)
        texts = [" ".join(san).encode(), line_uci(line).encode()]
        texts += [_damaged(chance.choice(texts), _MOVE_BYTES, chance) for _ in range(8)]
        replayed = replay(np.full(10, VARIANTS.index(variant)), pa.array([fen] * 10), pa.array(texts))
        if replayed.variant[0] != VARIANTS.index(variant) or not replayed.custom_start[0].as_py():
            continue  # the FEN was corrected
        lines = [line_codes(moves).tolist() for moves in replayed.moves.to_pylist()]
        assert lines[0] == lines[1] == line, (variant, fen, san, replayed.move_error[:2])
        for accepted in {tuple(accepted) for accepted in lines if accepted != line[: len(accepted)]}:
            boards = start.copy()
            _, moves, _ = step(boards)
            for move in accepted:
                assert move in moves or move == 0, (variant, fen, line_uci(accepted))
                _, moves, _ = step(boards, [move])
        checked += sum(map(len, lines))
    return checked


if __name__ == "__main__":
    print(fuzz(int(sys.argv[1])))
