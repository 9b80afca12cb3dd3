import json

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests.fake_services import chesscom_game
from tests.shared_data import SHARED, needs_shared


def write(path, games):
    path.write_text(json.dumps({"games": games}))
    return path


def ratings(source):
    query = "SELECT white_rating, black_rating FROM games ORDER BY started_at"
    return [tuple(None if pd.isna(one) else one for one in row) for row in whatwins.sql(source, query).values]


def test_the_run_of_ratings_is_followed_across_imports_within_each_pool(tmp_path):
    earlier = [
        chesscom_game(1, white=("Ada", 1200), black=("Bo", 1100)),
        chesscom_game(2, white=("Ada", 900), black=("Cy", 900), time_control="60", time_class="bullet"),
        chesscom_game(3, white=("Ada", 1200), black=("Di", 1500), rated=False),
    ]
    later = [
        chesscom_game(4, white=("Ed", 1191), black=("ada", 1290), result="0-1"),
        chesscom_game(5, white=("Ada", 1220), black=("Ed", 1203), result="0-1"),
    ]
    for name, games in {"later": later, "earlier": earlier}.items():
        whatwins.ingest(write(tmp_path / f"{name}.json", games), store=tmp_path / "store")
    first_games, casual = [(None, None)] * 2, (1200, 1500)
    # Ed lost an even game, so is given back 9 points and not Ada's 90. The rematch needs no estimate.
    assert ratings(tmp_path / "store") == [*first_games, casual, (1200, 1200), (1290, 1191)]


def test_a_casual_game_in_pgn_moves_no_rating(tmp_path):
    games = [chesscom_game(number, white=("Ada", 1200), black=(f"o{number}", 1180)) for number in (1, 2)]
    (tmp_path / "games.pgn").write_text("\n".join(game["pgn"] for game in games))
    assert ratings(tmp_path / "games.pgn") == [(None, None), (1200, 1180)]


def test_daily_games_do_not_follow_the_order_of_their_starts(tmp_path):
    daily = {"time_control": "1/86400", "time_class": "daily"}
    games = [
        chesscom_game(1, white=("Ada", 1400), black=("Bo", 1382), **daily),
        chesscom_game(2, white=("Ada", 1209), black=("Cy", 1191), **daily),
    ]
    assert ratings(write(tmp_path / "games.json", games)) == [(1391, 1391), (1200, 1200)]


def test_two_owners_each_keep_their_own_run(tmp_path):
    games = [
        chesscom_game(start + n, white=(owner, rating + n), black=(f"{owner}{n}", 1000))
        for owner, rating, start, count in (("Ada", 1200, 0, 30), ("Bo", 1300, 100, 25))
        for n in range(count)
    ]
    games.append(chesscom_game(200, white=("Ada", 1240), black=("Bo", 1270)))
    assert ratings(write(tmp_path / "games.json", games))[-1] == (1229, 1324)


@pytest.mark.slow
@pytest.mark.parametrize("own_k", [16, 60])
def test_no_result_leaks_whether_the_owner_is_settled_or_new(tmp_path, own_k):
    """Without a leak, the error of the rebuilt gap does not depend on who won."""
    random, rating, games, true_gaps, wins = np.random.default_rng(0), 1500, [], [], []
    for number in range(1400):
        gap = round(random.normal(0, 60))
        expected = 1 / (1 + 10 ** (-gap / 400))
        won = random.random() < 1 / (1 + 10 ** ((rating - gap - 1500) / 400))
        opponent = rating - gap - round(random.choice([16, 41], p=[0.9, 0.1]) * (won - expected))
        rating += round(own_k * (won - expected))
        sides = {"white": ("Ada", rating), "black": (f"o{number}", opponent)}
        games.append(chesscom_game(number, **sides, result="1-0" if won else "0-1"))
        true_gaps.append(gap)
        wins.append(won)
    white, black = np.array(ratings(write(tmp_path / "games.json", games))[1:]).T
    errors, wins = white - black - true_gaps[1:], np.array(wins[1:])
    assert abs(errors[wins].mean() - errors[~wins].mean()) < 1  # as given, it is 34 or 78


@pytest.mark.slow
@needs_shared
def test_real_archives_give_a_believable_slope():
    result = whatwins.calibration(SHARED / "data/formats/chesscom-archives")
    assert 0.5 < result.tables["effects"].set_index("term").elo["rating"] < 1
    assert any("estimated" in warning for warning in result.warnings)
