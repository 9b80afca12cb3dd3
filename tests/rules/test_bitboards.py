import numba
import numpy as np

from whatwins.rules.bitboards import count, first, last, only, where


def test_the_compiled_instructions_equal_their_plain_twins():
    def plain(squares, square):
        return only(square), count(squares), first(squares), last(squares | only(square)), where(squares)

    compiled, random = numba.njit(plain), np.random.default_rng(0)
    drawn = random.integers(2**64, size=(3, 200), dtype=np.uint64)
    sets = [0, 2**64 - 1, *(1 << square for square in range(64)), *drawn[0], *np.bitwise_and.reduce(drawn)]
    for place, squares in enumerate(map(np.uint64, sets)):
        assert compiled(squares, place % 64) == plain(squares, place % 64)
