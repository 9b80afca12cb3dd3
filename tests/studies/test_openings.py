import shutil
from contextlib import contextmanager
from functools import cache
from itertools import count

import chess.variant
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.integrate import quad
from scipy.stats import beta, norm

import whatwins
from benchmarks.opening_tree import ALL_REFUTED, REFUTED, Schedule, covers_zero
from tests.chart_checks import checked_charts
from tests.pgn_samples import game
from tests.regression_oracles import (
    ELO,
    assert_same_fit,
    assert_same_tables,
    decisive,
    design,
    dyadic_covariance,
    flat_games,
    glm,
    made_store,
    simulated_store,
)
from tests.shared_data import SHARED, needs_shared
from whatwins.render.layout import lay_out
from whatwins.rules.variants import VARIANTS
from whatwins.stats.small_logistic import Groups
from whatwins.studies.openings import tree_counts
from whatwins.studies.openings.sweeps import sweep_bounds
from whatwins.studies.shared.regression.fitting import quoted_table
from whatwins.studies.shared.regression.rows import GameRows


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    lines = ["d4:80:0.35", "d4 d5:-120:0.2", "e4:30:0.4"]
    return simulated_store(tmp_path_factory.mktemp("dump"), mean_strength=1650, line=lines)


@pytest.fixture(scope="module")
def games(store):
    return flat_games(store, "atomic")


@pytest.fixture(scope="module")
def result(store):
    return whatwins.openings(store, top=3)


def results_of(line, wins, losses):
    return [(line, 1.0)] * wins + [(line, 0.0)] * losses


@pytest.mark.slow
def test_first_moves_agree_with_statsmodels_and_the_dyadic_definition(result, games):
    games, effects = decisive(games), result.tables["effects"]
    terms = design(games, "first", games["first"].value_counts().index[:3])
    assert list(effects["term"]) == list(terms)
    assert_same_fit(effects, glm(games, terms))
    expected = np.sqrt(np.diag(dyadic_covariance(games, terms)))
    np.testing.assert_allclose(effects["clustered_std_error"], expected, rtol=1e-5)


@pytest.mark.slow
@needs_shared
def test_replies_and_tukey_on_real_games():
    source = SHARED / "data/variants/antichess.pgn.zst"
    result = whatwins.openings(source, top=4)
    games = decisive(flat_games(source, "antichess")).dropna(subset="reply").query("first == 'c2c4'")
    terms = design(games, "reply", games["reply"].value_counts().index[:4])
    fit = glm(games, terms)
    assert_same_fit(result.tables["replies"].query("first == 'c2c4'"), fit)

    pairs = result.tables["comparisons"].query("first == 'c2c4'")
    assert len(pairs) == 10
    for pair in pairs.itertuples():
        width = np.sqrt(2) * abs(fit.t_test(f"{pair.term} - {pair.versus}").tvalue.item())
        within = quad(
            lambda low, w=width: 5 * norm.pdf(low) * (norm.cdf(low + w) - norm.cdf(low)) ** 4, -9, 9
        )
        assert pair.p_value == pytest.approx(1 - within[0], abs=1e-5)


@pytest.mark.slow
def test_moves_by_band_count_draws_too(result, games):
    table = result.tables["first_moves"].set_index(["rating", "move"])
    band = games[games["white_rating"].between(1600, 1799)]
    assert table.loc[(1600, "e2e4"), "share"] == pytest.approx((band["first"] == "e2e4").mean())
    assert table["games"].sum() == len(games)


@cache
def position_after(line):
    board = chess.variant.AtomicBoard()
    for move in line.split():
        board.push(chess.Move.from_uci(move))
    return board.epd()


@pytest.mark.slow
def test_every_node_is_its_own_regression_with_the_right_position(result, games):
    games, tree = decisive(games), result.tables["tree"]
    slope = result.tables["effects"]["estimate"][0]
    assert tree["line"][0] == "" and tree["ply"].max() >= 2
    reached = {0: pd.Series(position_after(""), games.index)}
    for ply in range(1, tree["ply"].max() + 1):
        lines = games["moves"].str.split().map(lambda moves, ply=ply: " ".join(moves[:ply]))
        reached[ply] = lines[games["plies"] >= ply].map(position_after)
    assert tree["transposes_to"].notna().any()
    effects, replies = result.tables["effects"], result.tables["replies"]
    fitted = pd.concat([effects, replies]).set_axis(
        [*effects["term"], *replies["first"] + " " + replies["term"]]
    )
    missed = (fitted["elo"] - fitted["within_elo"]).to_dict()

    def missed_skill(game):
        first = game["first"] if game["first"] in missed else "other"
        both = missed.get(f"{first} {game['reply']}", missed.get(f"{first} other", np.nan))
        return np.nan_to_num(missed[first] if np.isnan(both) or pd.isna(game["reply"]) else both)

    games["offset"] = slope * (games["gap"] + np.rint(games.apply(missed_skill, axis=1) / ELO / slope))
    for node in tree.itertuples():
        board = chess.variant.AtomicBoard()
        for move in node.line.split():
            san = board.san_and_push(board.parse_uci(move))
        assert node.fen.split()[:2] == board.fen().split()[:2] and (not node.line or node.san == san)
        played = games.loc[reached[node.ply].index[reached[node.ply] == position_after(node.line)]]
        assert node.games == len(played) >= 30
        if node.line in fitted.index:
            row = quoted_table(fitted).loc[node.line, ["elo", "wider_elo_lower", "wider_elo_upper"]]
            assert [node.elo, node.elo_lower, node.elo_upper] == list(row)
        elif 0 < played["score"].mean() < 1:
            fit = sm.GLM(
                played["score"], np.ones(len(played)), sm.families.Binomial(), played["offset"]
            ).fit()
            assert node.elo == pytest.approx(ELO * fit.params.item(), rel=0.005, abs=0.2)
            assert node.elo_upper - node.elo == pytest.approx(1.96 * ELO * fit.bse.item(), rel=0.005)


def test_minimax_values_are_backed_up_from_the_best_moves(result):
    tree = result.tables["tree"].set_index("line")
    moves = tree.iloc[1:]
    starred = moves[moves["best"]]
    assert {"e2e4", "d2d4 d7d5"} <= set(starred.index)
    for line, move in starred.iterrows():
        rivals = moves[moves.index.map(lambda other: other[:-5]) == line[:-5]].query("move_games >= 30")
        best = rivals["minimax_elo"].max() if move["ply"] % 2 else rivals["minimax_elo"].min()
        assert tree.loc[line[:-5], "minimax_elo"] == best == move["minimax_elo"]
        assert rivals["best"].sum() == 1


@pytest.mark.slow
def test_the_tree_avoids_a_move_with_a_rare_refutation(tmp_path):
    (result,) = Schedule.simulated(tmp_path, 100_000, refutation_share=0.05).studies(REFUTED, seeds=1)
    tree = result.tables["tree"].set_index("line")
    assert tree.loc["d2d4", "elo"] > tree.loc["e2e4", "elo"] + 30
    assert result.tables["best_line"]["move"][0] == "e2e4"
    assert tree.loc["d2d4 d7d5", "best"]


@pytest.mark.slow
def test_a_move_does_not_win_by_being_too_rare_to_be_refuted(tmp_path):
    results = Schedule.simulated(tmp_path, 20_000).studies(ALL_REFUTED, seeds=6)
    assert [result.tables["best_line"]["move"][0] for result in results].count("e2e4") >= 5


@pytest.mark.slow
def test_where_no_move_matters_the_gain_covers_zero_and_few_moves_are_starred(tmp_path):
    results = list(Schedule.simulated(tmp_path, 6_000).studies({}, seeds=20))
    assert sum(map(covers_zero, results)) >= 17
    assert sum(result.tables["tree"]["best"].any() for result in results) <= 4
    ends = [result.tables["best_line"].iloc[-1] for result in results]
    assert all(0.2 < end["held_out_games"] / end["games"] < 0.5 for end in ends)


@pytest.mark.slow
def test_results_do_not_depend_on_how_the_games_are_read(store, monkeypatch, tmp_path):
    expected = whatwins.openings(store, min_games=100, jobs=1)
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 1)
    monkeypatch.setattr(GameRows, "_held", None)
    monkeypatch.setattr(tree_counts, "_SAMPLED_GAMES_OF_A_POSITION", 100)  # which samples every game
    for most in (5_000, 9_000, None):
        whatwins.ingest(store, store=tmp_path, max_games=most)
    assert len(list(tmp_path.rglob("*.parquet"))) > 1
    assert_same_tables(whatwins.openings(tmp_path, min_games=100, jobs=2), expected)


@pytest.mark.slow
def test_rows_kept_on_disk_give_the_same_results_and_are_removed(store, monkeypatch, tmp_path):
    expected = whatwins.openings(store, min_games=100)
    folder, written, numbers = tmp_path / "rows", [], count()
    folder.mkdir()

    @contextmanager
    def own_folder():
        own = folder / str(next(numbers))
        if folder.exists():
            own.mkdir()
        yield own
        written.extend(own.glob("*.arrow"))
        shutil.rmtree(own, ignore_errors=True)

    monkeypatch.setattr("whatwins.studies.shared.regression.rows._SHARE_OF_ROOM", 0)
    monkeypatch.setattr("whatwins.games.by_player.temporary_folder", lambda *_, **__: own_folder())
    assert_same_tables(whatwins.openings(store, min_games=100), expected)
    assert written
    assert not any(folder.iterdir())
    folder.rmdir()
    # Now that no file can be written, each pass reads the store.
    assert_same_tables(whatwins.openings(store, min_games=100), expected)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["d4", "1. d4", "d2d4"])
def test_a_line_starts_from_its_position_with_black_choosing(store, result, line):
    after = whatwins.openings(store, top=3, line=line)
    replies = result.tables["replies"].query("first == 'd2d4'")
    np.testing.assert_allclose(after.tables["effects"]["estimate"], replies["estimate"])
    assert after.tables["best_line"]["line"][0] == "d2d4 d7d5"
    assert after.findings[0].startswith("Black's best move after 1. d4 on average is d5")


def test_a_preset_filters_the_bands_on_white_alone(store, games):
    result = whatwins.openings(store, preset="atomic-post")
    by_white = games[(games["white_prior"] >= 50) & (games["white_rating"] >= 1500)]
    assert result.tables["first_moves"]["games"].sum() == len(by_white)
    fitted = decisive(
        by_white.query("black_prior >= 50 and black_rating >= 1500 and termination == 'normal'")
    )
    assert_same_fit(
        result.tables["effects"], glm(fitted, design(fitted, "first", result.tables["effects"]["term"][1:-1]))
    )
    assert len(result.tables["replies"].query("first == 'e2e4'")) == 1 + 5 + 1


def test_an_empty_table_of_replies_has_the_types_of_a_full_one(tmp_path):
    full = whatwins.openings(made_store(tmp_path / "full", results_of("e4 e5", 70, 30))).tables
    empty = whatwins.openings(made_store(tmp_path / "empty", results_of("e4", 70, 30))).tables
    for name in ("replies", "best_replies"):
        assert (empty[name].empty, full[name].empty) == (True, False)
        assert empty[name].dtypes.to_dict() == full[name].dtypes.to_dict()
    best = empty["best_replies"]
    assert best[best["best"]]["san"].tolist() == []


def test_other_is_never_best_and_a_reply_that_always_wins_is(tmp_path):
    rare = [row for reply in ("a6", "b6", "h6") for row in results_of(f"e4 {reply}", 2, 18)]
    rows = results_of("e4 e5", 70, 30) + results_of("e4 c5", 50, 40) + rare
    rows += results_of("d4 d5", 90, 10) + results_of("d4 f5", 0, 35)
    result = whatwins.openings(made_store(tmp_path, rows), top=2)
    best = result.tables["best_replies"]
    assert best[["first", "term", "status"]].to_numpy().tolist() == [
        ["e2e4", "c7c5", "estimated"],
        ["d2d4", "f7f5", "separation"],
    ]
    # Black's rare replies beat the listed ones, so no listed one is called best play.
    best_replies = result.tables["tree"].query("ply == 2").set_index("line")["best"].to_dict()
    assert best_replies == {"e2e4 e7e5": False, "e2e4 c7c5": False, "d2d4 d7d5": False, "d2d4 f7f5": True}
    assert list(result.tables["best_line"]["san"]) == ["e4"]


def test_rare_moves_shrink_towards_what_rare_moves_are_worth(tmp_path):
    rows = results_of("e4", 1800, 1200) + results_of("d4", 1700, 1300)
    for move in ("a3", "a4", "b3", "b4", "c3", "d3", "f3", "f4", "g3", "g4", "h3", "h4"):
        rows += results_of(move, 16, 24)
    tree = whatwins.openings(made_store(tmp_path, rows)).tables["tree"].set_index("line")
    rare = tree[tree["games"] == 40]
    assert tree.loc["e2e4", "best"] and tree.loc["", "elo"] > 45
    # The choosing games give the mean of the rare moves a standard error of 20 Elo.
    assert rare["shrunk_elo"].mean() == pytest.approx(ELO * np.log(16 / 24), abs=40)


def test_transpositions_are_merged_and_marked(tmp_path):
    rows = results_of("e4 e5 Nf3", 300, 100) + results_of("e4 e5 a3", 100, 300)
    rows += results_of("Nf3 e5 e4", 200, 100) + results_of("Nf3 e5 a3", 100, 200)
    tree = whatwins.openings(made_store(tmp_path, rows)).tables["tree"].set_index("line")
    assert tree["transposes_to"].dropna().to_dict() == {"g1f3 e7e5 e2e4": "e2e4 e7e5 g1f3"}
    both = tree.loc[["e2e4 e7e5 g1f3", "g1f3 e7e5 e2e4"]]
    assert (list(both["games"]), list(both["move_games"])) == ([700, 700], [400, 300])
    assert list(both["white_score"]) == [5 / 7, 5 / 7]


def test_every_common_position_is_given_though_no_move_stands_out(tmp_path):
    rows = results_of("e4 e5 Nf3 Nc6", 20, 20) + results_of("e4 c5", 20, 20) + results_of("d4 d5", 5, 5)
    tree = whatwins.openings(made_store(tmp_path, rows)).tables["tree"]
    assert dict(zip(tree["san"][1:], tree["continuations"][1:], strict=True)) == {
        "e4": 2,
        "c5": 0,
        "e5": 1,
        "Nf3": 1,
        "Nc6": 0,
    }
    assert not tree["best"].any()


def test_a_position_takes_the_name_that_its_games_share(tmp_path):
    names = {
        "e4 c5 Nf3 d6": "Sicilian Defense: Modern Variations",
        "e4 c5 c3 d5": "Sicilian Defense: Alapin Variation, Barmen Defense",
        "e4 e6 d4 d5": "French Defense: Normal Variation",
    }
    rows = [row for line in names for row in results_of(line, 20, 20)]
    store = made_store(tmp_path, rows, opening=[names[line] for line, _ in rows])
    named = whatwins.openings(store).tables["tree"].set_index("line")["opening"]
    assert pd.isna(named["e2e4"])
    assert named["e2e4 c7c5"] == "Sicilian Defense"
    assert named["e2e4 c7c5 c2c3 d7d5"] == names["e4 c5 c3 d5"]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("file", ["populations/lichess-2013-01.pgn.zst", "variants/antichess.pgn.zst"])
def test_real_trees_can_be_walked(file):
    assert whatwins.openings(SHARED / "data" / file).tables["tree"]["ply"].max() >= 5


def test_first_moves_known_to_be_alike_are_not_blamed_on_too_few_games(tmp_path):
    rows = results_of("e4", 7000, 7000) + results_of("d4", 7010, 6990)
    finding = whatwins.openings(made_store(tmp_path, rows)).findings[0]
    assert "makes little or no difference: the 2 common ones lie within 9 Elo" in finding


def test_a_line_that_nobody_played_says_what_was(tmp_path):
    store = made_store(tmp_path, results_of("e4 e5 Nf3", 9, 9) + results_of("e4 c5", 3, 2))
    with pytest.raises(whatwins.DataError, match=r"1\. e4 h5 2\. d4\. After 1\. e4 .*: e5 \(18\), c5 \(5\)"):
        whatwins.openings(store, line="e4 h5 d4")
    with pytest.raises(whatwins.UsageError, match="cannot be played"):
        whatwins.openings(store, line="e5")
    result = whatwins.openings(store)
    assert result.tables["best_line"].empty and "too few games to tell" in result.findings[0]
    result.to_html(tmp_path / "page.html")


def test_games_without_moves(tmp_path):
    with pytest.raises(whatwins.DataError, match="Openings need moves"):
        whatwins.openings(made_store(tmp_path, results_of("e4", 9, 9), moves=None, plies=None))


@pytest.mark.parametrize(
    "wrong", [{"top": 0}, {"top": 2.5}, {"depth": 99}, {"drawn_games": "win"}, {"preset": "x"}]
)
def test_wrong_settings_fail_before_any_reading(wrong):
    with pytest.raises(whatwins.UsageError):
        whatwins.openings("no such file", **wrong)


@pytest.mark.slow
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name not in ("atomic", "chess960")])
def test_every_variant_names_its_moves_as_python_chess_does(tmp_path, variant):
    effects = whatwins.openings(simulated_store(tmp_path, 200, variant=variant), top=2).tables["effects"]
    board = chess.variant.find_variant(variant.replace("-", " ") if "king" in variant else variant)()
    assert [board.san(board.parse_uci(move)) for move in effects["term"][1:3]] == list(effects["san"][1:3])


def test_chess960_pools_by_squares_or_takes_one_start(tmp_path):
    starts = [
        f"{rank.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{rank} w KQkq - 0 1" for rank in ("BBQNNRKR", "RKRNNQBB")
    ]
    rows = results_of("e4", 30, 20) + results_of("d4", 20, 30)
    store = made_store(tmp_path, rows, "chess960", start_fen=starts * 50)
    pooled = whatwins.openings(store)
    assert pooled.games == 100 and "e2e4" in list(pooled.tables["effects"]["san"])
    assert "pooled" in pooled.warnings[-1]
    one = whatwins.openings(store, start="bbqnnrkr")
    assert one.games == 50 and one.tables["tree"]["fen"][0].startswith("bbqnnrkr")
    with pytest.raises(whatwins.DataError, match="--start"):
        whatwins.openings(store, line="e4")
    with pytest.raises(whatwins.DataError, match="commonest starts are: bbqnnrkr"):
        whatwins.openings(store, start="RNBQKBNR")


@pytest.mark.slow
def test_every_chart_draws(result, tmp_path):
    drawn = {
        path.stem.removeprefix(f"{result.study}-")
        for path in result.save_figures(tmp_path)
        if path.suffix == ".svg"
    }
    assert {"move-values", "moves-by-rating", "replies-to-d2d4"} <= drawn


def test_a_move_that_only_the_owner_plays_is_said_to_measure_the_owner(tmp_path):
    rows = results_of("d4", 70, 30) + results_of("e4", 30, 70)
    strangers, own = [f"stranger{number}" for number in range(200)], ["owner"] * 200
    white, black = own[:140] + strangers[140:], strangers[:140] + own[140:]
    store = made_store(tmp_path / "apart", rows, white=white, black=black)
    assert "owner who played d4 in 100% of its games, and e4 in 40%" in whatwins.openings(store).warnings[-1]
    store = made_store(tmp_path / "alike", rows, white=own, black=strangers)
    assert not any("who played" in warning for warning in whatwins.openings(store).warnings)


@pytest.mark.parametrize(("wins", "is_clear"), [(52, False), (80, True)])
def test_the_best_move_against_the_best_reply_is_not_named_on_noise_alone(tmp_path, wins, is_clear):
    rows = results_of("e4 e5", wins, 100 - wins) + results_of("d4 d5", 50, 50)
    (finding,) = [one for one in whatwins.openings(made_store(tmp_path, rows)).findings if "holds up" in one]
    assert ("cannot tell it from d4" not in finding) == is_clear


@pytest.mark.parametrize("line", ["", "e4", "e4 c6", "e4 c6 d4"])
@pytest.mark.parametrize("colour", ["white", "black"])
@pytest.mark.parametrize("is_asked", [True, False])
def test_a_move_is_the_owners_to_choose_only_where_they_have_its_colour(tmp_path, colour, line, is_asked):
    """Without --colour, they have the other colour in a few games."""
    played = ["e4", "c6", "d4", "d5"]
    ply = len(line.split())
    worse = " ".join([*played[:ply], "h6" if ply % 2 else "h3"])
    wins = 20 if ply % 2 else 80
    rows = results_of(" ".join(played), wins, 100 - wins) + results_of(worse, 100 - wins, wins)
    usual = ["owner" if number % 20 else f"a{number}" for number in range(200)]
    other = [f"b{number}" if number % 20 else "owner" for number in range(200)]
    white, black = (usual, other) if colour == "white" else (other, usual)
    store = made_store(tmp_path, rows, white=white, black=black)
    result = whatwins.openings(store, line=line, player="owner", colour=colour if is_asked else None)
    best, best_play, _ = result.answers
    is_own = (colour == "black") == ply % 2
    assert best.headline == played[ply] == result.tables["best_line"]["san"][0]
    assert ("of those that owner plays" in best.detail) == is_own
    assert ("against owner" in best.question) != is_own
    assert f"with owner as {colour.capitalize()}" in best_play.question


def test_the_bound_of_a_sweep_is_clopper_and_pearsons():
    trials = np.array([[38.0, 0], [0, 38], [5, 0], [20, 20], [0, 0]])
    least, most = sweep_bounds(Groups(trials, np.array([38, 38, 0, 39, 0]), np.array([0, 0.5])))
    odds = [chance / (1 - chance) for chance in (beta.ppf(0.025, 38, 1), beta.ppf(0.975, 1, 5))]
    bound, other = ELO * np.log(odds)
    np.testing.assert_allclose(least, [bound, bound - ELO / 2, np.nan, np.nan, np.nan], atol=1e-6)
    np.testing.assert_allclose(most, [np.nan, np.nan, other, np.nan, np.nan], atol=1e-6)


def test_the_tree_counts_draws_bounds_sweeps_and_says_why_each_line_ends(tmp_path):
    rows = results_of("f3 e5 g4 Qh4", 0, 38) + results_of("e4 e5 Nf3 Nc6 Bb5", 60, 50)
    rows += results_of("d4 d5", 38, 0) + [("d4 d5", 0.5)] * 5 + [("Nf3 e5 e4", 0.5)] * 2
    result = whatwins.openings(made_store(tmp_path, rows), depth=4)
    tree = result.tables["tree"].set_index("line")
    assert tree["ends"].dropna().to_dict() == {
        "e2e4 e7e5 g1f3 b8c6": "depth limit",
        "f2f3 e7e5 g2g4 d8h4": "game over",
        "d2d4 d7d5": "rare moves",
    }
    counts = tree.loc[["", "d2d4", "e2e4 e7e5 g1f3"], ["games", "draws", "move_draws"]]
    assert counts.to_numpy().tolist() == [[186, 7, 7], [38, 5, 5], [110, 2, 0]]
    shown = {node["line"]: node["interval"] for node in lay_out(result).sections[0].tree}
    assert shown["d2d4"] == f"{tree.loc['d2d4', 'elo_lower']:+.0f} or more"
    assert shown["f2f3 e7e5 g2g4 d8h4"].endswith(" or less")
    assert f"all 38 decided games, and so gives White {shown['d2d4'][:4]} Elo or more" in result.findings[0]
    chart = checked_charts(result)["move-values"]
    assert [row["san"] for row in chart.spec["layer"][-1]["data"]["values"]] == ["d4", "f3"]
    assert "Not shown" not in chart.caption


def test_a_forced_move_is_not_a_lack_of_games(tmp_path):
    store = made_store(tmp_path, results_of("e3 b5 Bxb5", 50, 50), "antichess")
    assert "every game has Bxb5" in whatwins.openings(store, line="e3 b5").findings[0]


@needs_shared
def test_a_rare_line_is_blamed_for_too_few_games_and_the_other_variants_are_not():
    with pytest.raises(whatwins.DataError, match=r'"going on from 1\. Bd4" drops 9'):
        whatwins.openings(SHARED / "data/variants/eight-variants.pgn.zst", variant="racing-kings", line="Bd4")


def test_a_clustered_interval_that_rests_on_one_player_gets_a_warning(tmp_path):
    random, games = np.random.default_rng(0), []
    for number in range(1200):
        # All but one of the games with 1. f4 are one player's.
        move = "f4" if number % 4 == 0 else "e4"
        white = "specialist" if move == "f4" and number else f"w{number}"
        black = f"b{number % 40}" if white == "specialist" else f"c{number}"
        result, ratings = random.choice(["1-0", "0-1"]), random.integers(1400, 1600, 2)
        tags = {"White": white, "Black": black, "WhiteElo": ratings[0], "BlackElo": ratings[1]}
        games.append(game(f"1. {move} e5 {result}", Round=number, Result=result, **tags))
    (tmp_path / "games.pgn").write_text("".join(games))
    warnings = whatwins.openings(tmp_path / "games.pgn").warnings
    assert any(warning.startswith("Ignore the clustered interval of f4:") for warning in warnings)
