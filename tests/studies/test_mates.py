import json

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.proportion import proportion_confint
from typer.testing import CliRunner

import whatwins
from tests.chart_checks import checked_charts
from tests.rules.oracle import their_board
from tests.shared_data import SHARED, needs_shared
from whatwins.cli.app import make_app
from whatwins.studies.mates.study import _frequency

FOOLS = "f3 e5 g4 Qh4#"
SCHOLARS = "e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7#"
STALEMATE = "e3 a5 Qh5 Ra6 Qxa5 h5 h4 Rah6 Qxc7 f6 Qxd7+ Kf7 Qxb7 Qd3 Qxb8 Qh7 Qxc8 Kg6 Qe6"


def write_games(path, games):
    """Each game is its moves, its result and any tags."""
    texts = []
    for number, (moves, result, tags) in enumerate(games):
        usual = {"Event": "Rated game", "White": f"w{number}", "Black": f"b{number}", "Result": result}
        tags = usual | {"WhiteElo": 1500, "BlackElo": 1700} | tags
        texts.append(
            "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + f"\n{moves} {result}\n"
        )
    path.write_text("\n".join(texts))
    return path


@pytest.fixture
def mixed(tmp_path):
    games = [(SCHOLARS, "1-0", {})] * 3 + [(FOOLS, "0-1", {})] * 2
    games += [
        ("e4 e5", "1-0", {}),  # resigned
        ("e4", "1-0", {"Termination": "Time forfeit"}),
        (FOOLS, "1-0", {}),  # the wrong result
        (STALEMATE, "1-0", {}),
        (STALEMATE, "1/2-1/2", {}),
        (FOOLS + " a3", "0-1", {}),  # damaged
    ]
    return write_games(tmp_path / "games.pgn", games)


def test_only_wins_by_the_rules_are_listed(mixed):
    result = whatwins.mates(mixed, max_plies=30)
    mates = result.tables["mates"]
    assert mates["line"].tolist() == ["e2e4 e7e5 f1c4 b8c6 d1h5 g8f6 h5f7", "f2f3 e7e5 g2g4 d8h4"]
    assert mates[["games", "winner", "loser_rating"]].to_numpy().tolist() == [
        [3, "white", 1700],
        [2, "black", 1500],
    ]
    assert result.tables["shortest"]["san"][0] == "1. f3 e5 2. g4 Qh4#"
    assert result.tables["by_length"][["plies", "white_wins", "black_wins"]].to_numpy().tolist() == [
        [4, 0, 2],
        [7, 3, 0],
    ]
    assert result.games == 10
    np.testing.assert_allclose(
        mates.loc[0, ["lower", "upper"]].tolist(), proportion_confint(3, 10, method="wilson")
    )
    assert "2 short games" in result.warnings[-1]
    assert "too few" in result.findings[-1]


def test_only_a_few_moves_are_called_so(mixed):
    questions = [whatwins.mates(mixed, max_plies=plies).answers[0].question for plies in (10, 60)]
    assert questions == ["How often is a game over in a few moves?", "How soon can a game be won?"]


def test_in_one_players_games_the_winner_is_named(tmp_path):
    games = [(SCHOLARS, "1-0", {"White": "Ada"})] * 3 + [(SCHOLARS, "1-0", {"Black": "Ada"})]
    games += [(FOOLS, "0-1", {"White": "Ada"})] * 2
    result = whatwins.mates(write_games(tmp_path / "games.pgn", games))
    assert result.tables["mates"]["won_by"].tolist() == ["White (Ada in 3, others in 1)", "Black (not Ada)"]
    assert result.answers[0].warning.startswith("Ada is in 100%")


def test_the_command_passes_its_flags_on(mixed):
    done = CliRunner().invoke(
        make_app(), ["mates", str(mixed), "--max-plies", "4", "--top", "1", "--format", "json"]
    )
    assert [row["games"] for row in json.loads(done.stdout)["tables"]["mates"]] == [2]


def test_no_quick_win_is_said_with_what_there_is(mixed, tmp_path):
    with pytest.raises(whatwins.DataError, match="the shortest such win took 4"):
        whatwins.mates(mixed, max_plies=3)
    with pytest.raises(whatwins.DataError, match="No game was won on the board"):
        whatwins.mates(write_games(tmp_path / "resigned.pgn", [("e4", "1-0", {})]))
    with pytest.raises(whatwins.UsageError, match="--top"):
        whatwins.mates(mixed, top=0)


def test_chess960_lines_are_kept_apart_by_their_start(tmp_path):
    ranks = ["rnbqkbnr", "rnbqkbnr", "nrbqkbnr"]
    starts = [f"{rank}/pppppppp/8/8/8/8/PPPPPPPP/{rank.upper()} w KQkq - 0 1" for rank in ranks]
    games = [(FOOLS, "0-1", {"Variant": "Chess960", "FEN": fen}) for fen in starts]
    mates = whatwins.mates(write_games(tmp_path / "games.pgn", games)).tables["mates"]
    assert mates[["start_fen", "games"]].to_numpy().tolist() == [[starts[0], 2], [starts[2], 1]]


def test_the_trend_with_rating_agrees_with_statsmodels(tmp_path):
    chance = np.random.default_rng(0)
    ratings = chance.integers(1000, 2200, 2000)
    quick = chance.random(len(ratings)) < 0.4 * 0.5 ** ((ratings - 1000) / 300)
    games = [
        (FOOLS if won else "e4", "0-1", {"WhiteElo": rating - 30, "BlackElo": rating + 30})
        for rating, won in zip(ratings, quick, strict=True)
    ]
    result = whatwins.mates(write_games(tmp_path / "games.pgn", games))
    fit = sm.Logit(quick, sm.add_constant(ratings)).fit(disp=False)
    trend = result.tables["trend"].loc[0, ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]].tolist()
    np.testing.assert_allclose(trend, np.exp(200 * np.array([fit.params[1], *fit.conf_int()[1]])), rtol=1e-6)
    assert result.tables["by_rating"]["wins"].tolist() == np.bincount(ratings // 200 - 5, quick).tolist()
    assert "get rarer" in result.findings[-1]
    assert len(checked_charts(result)) == 2


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(("file", "variant"), [("antichess", "antichess"), ("eight-variants", "atomic")])
def test_real_lines_win_in_python_chess(file, variant):
    result = whatwins.mates(SHARED / f"data/variants/{file}.pgn.zst", variant=variant, include_casual=True)
    for mate in result.tables["mates"].itertuples():
        board = their_board(variant)
        for move, fen in zip(mate.line.split(), mate.fens.split("|"), strict=True):
            board.push_uci(move)
            assert board.board_fen() == fen.split()[0]
        assert board.outcome().winner == (mate.winner == "white")
        assert board.board_fen() == mate.fen.split()[0]


def test_games_without_moves_are_said_to_be_so(tmp_path):
    with pytest.raises(whatwins.DataError, match="Quick wins need moves, and the 1 selected game"):
        whatwins.mates(write_games(tmp_path / "bare.pgn", [("", "1-0", {})]))


def test_a_share_among_millions_has_no_exponent():
    assert _frequency(1, 10_000_000, 3).startswith("0.00001% of games (95% interval 0.0000018% to 0.000057%)")
