import pytest

import whatwins


@pytest.mark.slow
def test_a_colour_term_that_the_paper_model_halves_is_warned_of(tmp_path):
    simulated = whatwins.simulate(
        tmp_path / "games.pgn", games=30_000, players=300, shape="histories", colour=20
    )
    truth = simulated.tables["truth"].set_index(["study", "term"]).loc[("calibration", "white"), "truth"]
    result = whatwins.momentum(tmp_path / "games.pgn", posterior_draws=400, min_games=50)
    colour = result.tables["effects"].query("term == 'gamma_colour'").set_index("model")
    assert colour.loc["paper", "upper"] < 2 * truth
    assert abs(colour.loc["adjusted", "estimate"] - 2 * truth) < 3 * colour.loc["adjusted", "std_error"]
    assert any("colour term" in warning for warning in result.warnings)
