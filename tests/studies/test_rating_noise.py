import numpy as np
import pytest
from scipy.special import expit, ndtr

import whatwins
from tests.regression_oracles import ELO, made_store

# After these White is a pawn up, level, and a pawn down.
LINES = np.array(["e4 d5 exd5 a6 a3", "e4 d5 a3 a6 b3", "e4 d5 a3 dxe4 b3"])


def pieces_with(noise, folder, games=60_000):
    """A pawn is worth 40 Elo, and the truly stronger side more often has it. As with real ratings, a true
    gap foretells the result with the pawns that it usually wins included."""
    random = np.random.default_rng(0)
    true_gap = random.normal(0, 200, games)
    pawns = np.digitize(true_gap + random.normal(0, 300, games), [-150, 150]) - 1
    usual_pawns = ndtr((true_gap - 150) / 300) - ndtr((-true_gap - 150) / 300)
    score = random.random(games) < expit((true_gap + 40 * (pawns - usual_pawns)) / ELO)
    gap = np.rint(true_gap + random.normal(0, noise * np.sqrt(2), games)).astype(int)
    rows = list(zip(LINES[1 - pawns].tolist(), score * 1.0, gap.tolist(), strict=True))
    result = whatwins.pieces(made_store(folder, rows), snapshot="ply:4")
    return result, result.tables["effects"].set_index("term").loc["pawn"]


@pytest.mark.slow
def test_planted_noise_is_estimated_and_its_leak_into_a_value_is_removed(tmp_path):
    result, pawn = pieces_with(70, tmp_path)
    assert result.settings["rating_noise"] == pytest.approx(70, abs=6)
    assert pawn["elo_lower"] > 55
    assert pawn["corrected_elo_lower"] < 40 < pawn["corrected_elo_upper"] < pawn["elo_lower"]
    assert "Judging by these games, each rating is off by about" in result.findings[-1]


@pytest.mark.slow
def test_exact_ratings_get_next_to_no_correction(tmp_path):
    _, pawn = pieces_with(0, tmp_path)
    assert pawn["corrected_elo"] == pytest.approx(pawn["elo"], abs=3)


def test_a_few_games_give_no_estimate(tmp_path):
    result, pawn = pieces_with(70, tmp_path, games=150)
    assert result.settings["rating_noise"] is None and np.isnan(pawn["corrected_elo"])
