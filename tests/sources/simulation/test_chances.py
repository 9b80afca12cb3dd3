from dataclasses import replace

import numpy as np
import pytest

from whatwins.sources.simulation.library import _material, make_library, white_chances
from whatwins.sources.simulation.planting import make_book, named_planting
from whatwins.sources.simulation.truth import move_values
from whatwins.stats.glicko import SCALE
from whatwins.studies.pieces.settings import PiecesSettings
from whatwins.studies.pieces.study import terms_of


def test_piece_values_hold_at_snapshots_that_the_simulator_never_saw():
    planting = named_planting("typical", "atomic", terms_of("atomic", PiecesSettings()))
    book, rng = make_book(planting), np.random.default_rng(0)
    library = make_library(planting, book, 10_000, rng)
    chances = white_chances(library, planting, book, 0.55)
    unseen = replace(library, material=_material(library.playouts, planting, book, rng))
    values = move_values(unseen, chances, planting, book).pieces
    assert {piece: SCALE * value for piece, value in values.items()} == pytest.approx(
        planting.piece_values, abs=1.5
    )
