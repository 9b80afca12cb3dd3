import io
from collections import Counter

import chess.pgn
import pandas as pd
import pyarrow as pa
import pytest

import whatwins
from whatwins.errors import DataError, UsageError
from whatwins.rules.variants import VARIANTS
from whatwins.sources.simulation import library

pytestmark = pytest.mark.slow


def read_games(path):
    with pa.input_stream(path) as file:
        text = io.StringIO(file.read().decode())
    return list(iter(lambda: chess.pgn.read_game(text), None))


def truth_of(result, study):
    return result.tables["truth"].query("study == @study").set_index("term")


@pytest.mark.parametrize("variant", VARIANTS)
def test_python_chess_finds_the_games_legal_and_the_results_true_to_the_board(variant, tmp_path):
    whatwins.simulate(tmp_path / "games.pgn", games=40, variant=variant, quick_wins=0.2)
    games, on_board = read_games(tmp_path / "games.pgn"), 0
    assert len(games) == 40
    for game in games:
        assert not game.errors
        assert game.headers["Event"].endswith("(simulated)")
        if outcome := game.end().board().outcome():
            assert (outcome.result(), "Normal") == (game.headers["Result"], game.headers["Termination"])
            on_board += 1
    assert 0 < on_board < 20


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Values large enough that adding them up naively would miss, and ratings noisy enough to matter."""
    folder = tmp_path_factory.mktemp("planted")
    result = whatwins.simulate(
        folder / "games.pgn.zst",
        games=80_000,
        variant="atomic",
        form=100,
        colour=120,
        line=["Nf3:150:0.4", ("g1f3 e5", -150, 0.2), "1. e3:60"],
        piece_values={"pawn": 40, "Knight": 80, "rook": -60, "queen": 250},
    )
    whatwins.ingest(folder / "games.pgn.zst", store=folder / "store")
    return result, folder / "store"


def test_the_truth_is_what_was_planted(planted):
    result, _ = planted
    pieces, lines = truth_of(result, "pieces")["elo"], truth_of(result, "openings")["elo"]
    assert pieces[["pawn", "knight", "bishop", "rook", "queen"]].tolist() == pytest.approx(
        [40, 80, 0, -60, 250], abs=0.5
    )
    assert lines["e2e3"] - lines["g1f3 e7e5"] == pytest.approx(210, abs=0.5)
    assert not result.warnings


@pytest.mark.parametrize(("study", "terms"), [("calibration", 2), ("openings", 5), ("pieces", 7)])
def test_the_studies_recover_the_truth(planted, study, terms):
    result, store = planted
    effects = getattr(whatwins, study)(store).tables["effects"].set_index("term")
    errors = ((effects["estimate"] - truth_of(result, study)["truth"]) / effects["std_error"]).dropna()
    assert len(errors) >= terms
    assert errors.abs().max() < 3.5
    if study == "calibration":
        # The strengths' own slope and advantage would not have done as the truth.
        assert effects.loc["rating", "elo_upper"] < 1
        assert effects.loc["white", "elo_upper"] < 120


def test_quick_wins_are_commoner_at_low_ratings(planted):
    query = "SELECT avg(ended_on_board::INT) AS share, white_rating > 1800 FROM games GROUP BY 2 ORDER BY 2"
    low, high = whatwins.sql(planted[1], query)["share"]
    assert low > 2 * high > 0


def test_momentum_is_recovered_from_the_file(tmp_path):
    path = tmp_path / "games.pgn"
    result = whatwins.simulate(path, games=30_000, shape="histories", world="restless", momentum=0.3)
    effects = (
        whatwins.momentum(path, model=["adjusted"], posterior_draws=400).tables["effects"].set_index("term")
    )
    truth = truth_of(result, "momentum").loc["mu_beta", "truth"]
    assert truth == 0.3
    assert abs(effects.loc["mu_beta", "estimate"] - truth) < 3 * effects.loc["mu_beta", "std_error"] < 0.2


def test_a_month_is_read_with_its_speeds_tournaments_and_clocks(tmp_path):
    whatwins.simulate(
        tmp_path / "g.pgn", games=2_000, players=2_000, shape="month", moves="irrelevant", draw_share=0
    )
    games = whatwins.sql(tmp_path / "g.pgn", "SELECT * FROM games")
    assert set(games["speed"]) == {"bullet", "blitz", "rapid"}
    assert 0.05 < games["tournament"].mean() < 0.25
    assert games["move_error"].isna().all()
    assert 0.5 not in set(games["score"])
    assert "1... " in (tmp_path / "g.pgn").read_text()


def test_named_worlds_of_moves(tmp_path):
    flat, trap = (
        whatwins.simulate(tmp_path / "games.pgn", games=100, moves=moves)
        for moves in ("irrelevant", "refutation")
    )
    advantage = truth_of(flat, "calibration").loc["white", "elo"]
    assert truth_of(flat, "openings")["elo"].drop("rating").to_numpy() == pytest.approx(advantage, abs=0.1)
    lines = truth_of(trap, "openings")["elo"]
    assert lines.idxmax() == "d2d4"
    assert lines["e2e4"] - lines["d2d4 d7d5"] == pytest.approx(50, abs=0.1)


def test_values_that_cannot_be_reached_are_owned_up_to(tmp_path):
    result = whatwins.simulate(tmp_path / "g.pgn", games=10, line="f3:600:0.01", quick_wins=0.2)
    assert "cannot hold every planted value" in result.warnings[0]


def test_a_small_library_is_dealt_again_with_new_results(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "LARGEST_LIBRARY", 4_000)
    whatwins.simulate(tmp_path / "g.pgn", games=20_000, moves="irrelevant")
    games = [
        line.rsplit(" ", 1) for line in (tmp_path / "g.pgn").read_text().splitlines() if line[:2] == "1."
    ]
    assert len(games) == 20_000
    results = Counter(moves for moves, _ in set(map(tuple, games)))
    assert pd.Series(results).mean() > 1.8


def test_the_seed_fixes_the_games_and_other_runs_have_other_ids(tmp_path):
    for name, seed in (("a.pgn", 1), ("b.PGN.GZ", 1), ("c.pgn", 2)):
        whatwins.simulate(tmp_path / name, games=1, seed=seed, moves="irrelevant")
    (tmp_path / "b.PGN.GZ").rename(tmp_path / "b.pgn.gz")
    (a,), (b,), (c,) = (read_games(path) for path in sorted(tmp_path.iterdir()))
    assert str(a) == str(b)
    assert a.headers["Site"] != c.headers["Site"]


def test_real_games_are_never_overwritten(tmp_path):
    (tmp_path / "games.pgn").write_text('[Event "Mine"]')
    with pytest.raises(DataError, match="does not hold simulated games"):
        whatwins.simulate(tmp_path / "games.pgn")
    assert (tmp_path / "games.pgn").read_text() == '[Event "Mine"]'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": 0}, "games must be between"),
        ({"games": 10**7, "players": 2}, "more players"),
        ({"shape": "month", "players": 5}, "players must be between 100"),
        ({"hurry": 0.1, "no_clocks": True}, "--no-clocks cannot"),
        ({"variant": "atomik"}, "Did you mean atomic"),
        ({"from": 70}, "Did you mean form"),
        ({"line": "e4"}, "MOVES:ELO"),
        ({"line": "e5:10"}, "cannot be played"),
        ({"line": ["e4:1", "e2e4:2"]}, "twice"),
        ({"line": ["e4:1:0.6", "d4:1:0.6"]}, "too large"),
        ({"line": "f3 e5 g4 Qh4:0"}, "ends the game"),
        ({"piece_values": "pawn:3"}, "pawn=20"),
        ({"piece_values": {"rock": 3}}, "Did you mean rook"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(arguments, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        whatwins.simulate(tmp_path / "games.pgn", **arguments)
    assert not list(tmp_path.iterdir())
