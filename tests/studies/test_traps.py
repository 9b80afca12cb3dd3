"""`openings` with an engine."""

from dataclasses import replace

import chess
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import whatwins
from tests.chart_checks import checked_charts
from tests.engines import FAIRY_STOCKFISH, STOCKFISH, needs_fairy_stockfish, needs_stockfish, scripted_engine
from tests.planted_traps import (
    ELO_A_CENTIPAWN,
    MISPLAYED,
    PLANTED,
    TRAP,
    WITH_NOTHING_TO_NAME,
    World,
    board_after,
    book_engine,
    centipawns,
    named,
    wrong_verdicts,
)
from tests.regression_oracles import ELO, flat_games, made_store
from whatwins.engine.searching import Engine
from whatwins.render.layout import lay_out
from whatwins.render.views import openings_engine
from whatwins.rules.notation import read_line
from whatwins.studies.openings import engine_study, engine_values

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return book_engine(tmp_path_factory.mktemp("engine"))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return PLANTED.store(tmp_path_factory.mktemp("planted"), seed=0)


@pytest.fixture(scope="module")
def result(store, engine):
    return whatwins.openings(store, engine=engine.path, jobs=1)


def sans(line):
    board = chess.Board()
    return [board.san_and_push(chess.Move.from_uci(move)) for move in line.split()]


def test_the_planted_moves_are_named_and_not_their_parents_or_children(result, store):
    assert named(result) == [[TRAP], [MISPLAYED]]
    trap, sound = (result.tables[name].iloc[0] for name in ("traps", "misplayed"))
    assert trap[["fen", "san", "colour"]].tolist() == [board_after("d4").fen(en_passant="fen"), "f6", "black"]
    assert board_after("d4").san(chess.Move.from_uci(trap["better"])) == trap["better_san"]
    assert trap["gain_lower"] < 170 - 0.3 * ELO_A_CENTIPAWN * 125 < trap["gain_upper"]
    slips = flat_games(store, "standard")["moves"] == "g1f3 e7e6 g2g3 d7d5 a2a4"
    assert sound["slip_san"] == "2... d5 3. a4"
    assert sound["slip_games"] == slips.sum()
    assert "1. d4 f6 is unsound: the engine gives Black -1.3 pawns" in " ".join(result.findings)


def test_the_tree_has_the_engines_values_for_white_and_is_otherwise_unchanged(result, store):
    tree, plain = result.tables["tree"], whatwins.openings(store, jobs=1)
    expected = np.array([centipawns(sans(line)) for line in tree["line"]])
    assert tree["transposes_to"].notna().any()
    assert tree["centipawns"].tolist() == expected.tolist()
    np.testing.assert_allclose(tree["engine_elo"], ELO_A_CENTIPAWN * expected, atol=1e-9)
    loss = tree.set_index("line")["loss"]
    assert loss[TRAP] == pytest.approx(1 / (1 + np.exp(-0.00368208 * 130)) - 0.5)
    assert loss[MISPLAYED] == 0
    pd.testing.assert_frame_equal(tree[plain.tables["tree"].columns], plain.tables["tree"])
    assert "engine_elo" not in plain.tables["tree"]
    assert [answer for answer in result.answers if answer in plain.answers] == plain.answers


def test_the_page_marks_them_in_the_chart_and_the_tree(result):
    dots = checked_charts(result)["engine-and-practice"].spec["data"]["values"]
    (trap,) = (dot for dot in dots if dot["kind"] == "Trap")
    assert trap["mover_engine_elo"] < 0 < trap["mover_elo"]
    (other,) = (dot for dot in dots if dot["tip_0"] == "1. Nf3 f6")
    assert other["mover_engine_elo"] == trap["mover_engine_elo"]
    nodes = {node["line"]: node for node in lay_out(result).sections[0].tree}
    assert (nodes[TRAP]["engine"], nodes[TRAP]["named"]) == ("+83", "a trap")


def test_worlds_with_nothing_to_name(engine, tmp_path):
    """benchmarks/traps.py runs many seeds of each."""
    worlds = [*WITH_NOTHING_TO_NAME.values()] * 2
    results = [world.study(tmp_path / str(seed), engine, seed) for seed, world in enumerate(worlds)]
    assert sum(any(named(result)) for result in results) <= 1
    scales = [result.tables["engine_scale"].iloc[0] for result in results]
    missed = [
        not one.share_lower < world.scale < one.share_upper for one, world in zip(scales, worlds, strict=True)
    ]
    assert sum(missed) <= 2
    assert sum(map(bool, map(wrong_verdicts, results, worlds))) <= 1


def test_the_scale_is_a_weighted_regression_within_positions(engine, tmp_path):
    result = World(scale=1).study(tmp_path, engine, depth=3)
    moves = result.tables["tree"].iloc[1:].query("transposes_to.isna()")
    before = pd.get_dummies(moves["line"].str[:-4], dtype=float)
    fit = sm.WLS(
        moves["elo"], before.assign(x=moves["engine_elo"]), (moves["elo_upper"] - moves["elo"]) ** -2
    ).fit()
    scale = result.tables["engine_scale"].iloc[0]
    assert scale["share"] == pytest.approx(fit.params["x"], abs=0.03)
    assert 0 < scale["share_lower"] < 1 < scale["share_upper"]


def test_a_move_that_the_deeper_search_clears_is_not_named(store, engine, monkeypatch):
    evaluate, trap = Engine.evaluate, np.array(read_line(TRAP, "standard"), "<u2").tobytes()

    def seeing_further(self, positions, nodes, task):
        found = zip(positions, evaluate(self, positions, nodes, task), strict=True)
        return [
            one._replace(centipawns=20) if nodes > 1000 and at.moves == trap else one for at, one in found
        ]

    monkeypatch.setattr(Engine, "evaluate", seeing_further)
    assert whatwins.openings(store, engine=engine.path, nodes=1000, depth=2, jobs=1).tables["traps"].empty


def test_one_players_trap_is_valued_in_their_own_games(engine, tmp_path):
    store = World(owner_edge=60, owns="g5", planted={"d4 f6": -250}).store(tmp_path, seed=0)
    traps = whatwins.openings(store, engine=engine.path, depth=2, jobs=1).tables["traps"]
    assert sorted(traps["played_by"]) == ["opponents", "player1"]
    own, slope = traps.set_index("played_by").loc["player1"], 1 / ELO
    games = flat_games(store, "standard").query("black == 'player1' and first == 'd2d4' and reply == 'f7f6'")
    fit = sm.GLM(
        games["score"], np.ones(len(games)), sm.families.Binomial(), offset=slope * games["gap"]
    ).fit()
    assert own["games"] == len(games)
    assert own["expected"] == pytest.approx((1 / (1 + 10 ** (games["gap"] / 400))).mean(), abs=0.003)
    assert own["mover_elo"] == pytest.approx(-ELO * fit.params.iloc[0], abs=5)


def rows_of(**lines):
    """Each line has White's wins and losses."""
    return [
        (line, score)
        for line, counts in lines.items()
        for score, n in zip((1.0, 0.0), counts, strict=True)
        for _ in range(n)
    ]


def test_a_trap_with_no_alternative_counts_a_rare_refutation(tmp_path):
    lines = {"e4 f6 d4": (20, 90), "e4 f6 h4": (4, 3), "d4 d5 c3": (180, 160)}
    scores = {board_after(line).epd(): 150 for line in ("e4 f6", "e4 f6 d4", "e4 f6 h4")}
    engine = scripted_engine(tmp_path, scores=scores)
    result = whatwins.openings(made_store(tmp_path / "store", rows_of(**lines)), engine=engine.path, jobs=1)
    assert named(result) == [["e2e4 f7f6"], []]
    trap = result.tables["traps"].iloc[0]
    assert trap[["versus", "refutation_san", "refutation_games", "games"]].tolist() == ["par", "h4", 7, 117]


def unsound_in(folder, lines, bad):
    engine = scripted_engine(folder, scores={board_after(line).epd(): value for line, value in bad.items()})
    result = whatwins.openings(made_store(folder / "store", rows_of(**lines)), engine=engine.path, jobs=1)
    (answer,) = (one for one in result.answers if "unsound" in one.question)
    return result, answer


def test_unsound_moves_that_are_no_traps_are_given_with_their_cost(tmp_path):
    lines = {"e4 e5": (300, 300), "e4 f6": (145, 155), "e4 g5": (160, 40), "e4 h5": (18, 14)}
    result, answer = unsound_in(tmp_path, lines, {"e4 f6": 200, "e4 g5": 200, "e4 h5": 100})
    table = result.tables["unsound"].set_index("san")
    assert named(result) == [[], []]
    assert table["verdict"].to_dict() == {"f6": "costs less", "g5": "costs", "h5": "unclear"}
    assert table["score"].tolist() == pytest.approx([155 / 300, 0.2, 14 / 32])
    assert table["gain"].tolist() == pytest.approx(ELO * np.log([155 / 145, 40 / 160, 14 / 18]), abs=1)
    assert table["engine_gain"].tolist() == pytest.approx(-ELO_A_CENTIPAWN * np.array([200, 200, 100]))
    assert answer.headline == "1. e4 f6 costs less than the engine says" and not answer.is_empty
    assert "could be chance" in answer.detail
    boards = dict(openings_engine.galleries(result))[answer.boards].boards
    assert ["chance" in board.notes[-1] for board in boards] == [True, False, False]


def test_a_lost_move_that_costs_a_lot_does_not_lead(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_study, "_LARGE_WOBBLE", -1)
    lines = {"e4 e5": (300, 300), "e4 f6": (150, 150), "e4 g5": (200, 100)}
    result, answer = unsound_in(tmp_path, lines, {"e4 f6": 200, "e4 g5": 900})
    assert result.tables["unsound"]["san"].tolist() == ["f6", "g5"]
    assert answer.headline.endswith("as does 1 more") and "unsteady" in answer.warning


def test_an_unsound_move_with_no_alternative_gets_its_score_and_no_cost(tmp_path):
    result, answer = unsound_in(tmp_path, {"e4 f6": (45, 55), "d4 d5": (50, 50)}, {"e4 f6": 200})
    assert result.tables["unsound"]["gain"].isna().tolist() == [True]
    assert answer.headline == "1. e4 f6 is unsound, and scores 55% where 50% is expected"
    assert "No sound alternative" in answer.detail
    assert "could be chance" in dict(openings_engine.galleries(result))["unsound"].boards[0].notes[-1]


def test_where_all_moves_are_playable_the_worst_is_named(tmp_path):
    _, answer = unsound_in(tmp_path, {"e4 f6": (45, 55), "e4 e5": (50, 50)}, {"e4 f6": 60})
    assert answer.headline == "No common move is unsound" and "likes 1. e4 f6 least" in answer.detail


def test_a_position_reached_by_two_unsound_moves_is_named_once(tmp_path):
    lines = {"a3 c6 h3": (90, 20), "h3 c6 a3": (50, 10), "a3 c6 e3": (100, 110), "h3 c6 e3": (100, 110)}
    engine = scripted_engine(tmp_path, scores={board_after("a3 c6 h3").epd(): -150})
    result = whatwins.openings(made_store(tmp_path / "store", rows_of(**lines)), engine=engine.path, jobs=1)
    assert named(result) == [["a2a3 c7c6 h2h3"], []]


def test_a_large_tree_has_its_commonest_positions_valued(store, engine, monkeypatch):
    for module in (engine_values, engine_study):
        monkeypatch.setattr(module, "MOST_POSITIONS", 8)
    result = whatwins.openings(store, engine=engine.path, jobs=1)
    tree = result.tables["tree"].query("transposes_to.isna()")
    is_valued = tree["engine_elo"].notna()
    assert is_valued.sum() == 8
    assert tree["games"][is_valued].min() >= tree["games"][~is_valued].max()
    assert any(f"8 commonest of the tree's {len(tree)} positions" in text for text in result.warnings)


def test_a_line_with_black_to_move(store, engine):
    result = whatwins.openings(store, engine=engine.path, line="d4", jobs=1)
    assert result.tables["traps"][["line_san", "colour"]].to_numpy().tolist() == [["1. d4 f6", "black"]]


def test_without_an_engine_auto_goes_on_with_one_warning(store):
    result = whatwins.openings(store, engine="auto", depth=2, jobs=1)
    assert "traps" not in result.tables
    assert sum("engine" in text for text in result.warnings) == 1


def test_a_handful_of_games(engine, tmp_path):
    result = replace(PLANTED, games=20).study(tmp_path, engine)
    assert named(result) == [[], []]
    assert sum(answer.is_empty for answer in result.answers) == 4
    assert "engine-and-practice" not in checked_charts(result)


@needs_stockfish
def test_stockfish_refutes_a_trap(tmp_path):
    lines = {"e4 e5 Nf3 Qg5 Nxg5": (19, 1), "e4 e5 Nf3 Qg5 Nc3": (8, 92), "e4 e5 Nf3 Nc6 Bb5": (110, 90)}
    store = made_store(tmp_path, rows_of(**lines))
    result = whatwins.openings(store, engine=STOCKFISH, nodes=5000, line="e4 e5 Nf3", jobs=1)
    assert result.tables["traps"][["san", "refutation_san", "refutation_games"]].to_numpy().tolist() == [
        ["Qg5", "Nxg5", 20]
    ]


@needs_stockfish
def test_chess960_needs_one_start_and_castles_there(tmp_path):
    starts = [
        f"{rank.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{rank} w KQkq - 0 1" for rank in ("RBBQNKRN", "RBBNQKRN")
    ]
    lines = [np.array(read_line("O-O O-O", "chess960", fen), "<u2").tobytes() for fen in starts]
    store = made_store(
        tmp_path, rows_of(**{"e4 e5": (40, 40)}), "chess960", start_fen=starts * 40, moves=lines * 40
    )
    pooled, one = (
        whatwins.openings(store, engine=STOCKFISH, nodes=1000, start=at) for at in (None, "RBBQNKRN")
    )
    assert any("needs one start position" in text for text in pooled.warnings)
    tree = one.tables["tree"]
    assert tree["san"][1:].tolist() == ["O-O", "O-O"]
    for fen, move, san in tree[["fen", "engine_move", "engine_san"]].to_numpy():
        assert chess.Board(fen, chess960=True).san(chess.Move.from_uci(move)) == san


@needs_fairy_stockfish
def test_fairy_stockfish_values_antichess(tmp_path):
    store = made_store(tmp_path, rows_of(**{"e3 b5 Bxb5": (20, 20), "e4 b5 Bxb5": (20, 20)}), "antichess")
    tree = (
        whatwins.openings(store, engine=FAIRY_STOCKFISH, nodes=1000, jobs=1).tables["tree"].set_index("line")
    )
    assert tree.loc["e2e3 b7b5", ["engine_san"]].tolist() == ["Bxb5"]
    assert tree.loc["e2e3 b7b5 f1b5", "loss"] == 0
