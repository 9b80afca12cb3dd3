import pandas as pd
import pytest

import whatwins
from whatwins.render.outline import about
from whatwins.render.page import as_page
from whatwins.result import FunnelStep, Result


def counting(study, games, /, *steps, **verdict):
    tables = {"verdict": pd.DataFrame([{"points": None} | verdict])}
    funnel = [FunnelStep(f"step {place}", left) for place, left in enumerate(steps)]
    return Result(study, "A title", games, {"variant": "standard"}, funnel, tables=tables)


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        (counting("momentum", 1500, 1000, 900, 1800, 1500), "900 games"),
        (counting("momentum", 700, 1000, 900, 1800, 700), "900 games"),
        (counting("momentum", 1500, 1000, 900), "900 games"),  # with groups, the funnel has no rows
        (counting("momentum", 700, 1000, 900, 900, 700), "700 games"),
        (counting("momentum", 1500, 900, 1800, 1500, points=1, games=600, model="adjusted"), "600 games"),
        (counting("momentum", 700, 900, 700, points=1, games=80, model="luck"), "700 games"),
        (counting("mates", 900, 1000, 900, 12), "900 games"),
    ],
)
def test_the_header_counts_a_game_once_though_both_its_players_are_fitted(result, shown):
    assert about(result) == ["Standard chess", shown]


@pytest.mark.slow
def test_the_page_counts_games_and_not_the_rows_that_they_give(tmp_path):
    whatwins.simulate(tmp_path / "pool.pgn", games=1000, players=10, shape="pool")
    result = whatwins.momentum(tmp_path / "pool.pgn", model="paper", min_games=20, posterior_draws=40)
    assert result.games > 1000
    assert "1,000 simulated games" in about(result)
    assert f"Read 1,000 games. Used: {result.games:,} results." in as_page(result)
