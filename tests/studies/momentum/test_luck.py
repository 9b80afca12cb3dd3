"""The luck of the pairing: against statsmodels, against simulated truths, and from files to the verdict."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from pandas.testing import assert_frame_equal
from scipy.linalg import orth
from statsmodels.sandbox.regression.gmm import IV2SLS

import whatwins
from tests.chart_checks import checked_charts
from tests.shared_data import SHARED, needs_shared
from tests.simulated_history import simulate_histories, simulate_month
from tests.simulated_pairs import as_player_games
from whatwins.errors import UsageError
from whatwins.games.schema import SPEEDS
from whatwins.render.terminal import as_text
from whatwins.sources.simulation.world import MONTH_TRAITS, WORLDS, World
from whatwins.stats.estimate import Estimate
from whatwins.stats.moments import CLUSTERS, Moments, jackknife_error
from whatwins.studies.momentum.chess import luck as luck_model
from whatwins.studies.momentum.chess.luck import from_sums, weigh_sums
from whatwins.studies.momentum.chess.luck_effects import effect_of_win, effect_on, lost_to_stopping
from whatwins.studies.momentum.chess.luck_games import Census
from whatwins.studies.momentum.chess.luck_pairs import FORM, PAIRING, Pairs
from whatwins.studies.momentum.verdict import Evidence, Luck, Slopes, could_show, decide
from whatwins.studies.momentum.words import reason_text

MONTH = {
    "momentum": 1.0,
    "momentum_lasts": 2,
    "pairing_spread": 500,
    "strength_spread": 250,
    "play_on_after_win": 0.9,
    "play_on_after_loss": 0.8,
}
GAMES, PLAYERS = 40_000, 1_000


def pairs_in(world, players=100, spread=120):
    """With each row's true chance, which as an outcome has far less noise than the result."""
    games = simulate_histories(replace(world, rematches=0.3, pairing_spread=spread), players, 1000)
    seen, chances = as_player_games(games, players, chances=True)
    return Pairs(seen, stretch=1000), chances


def true_effect(pairs, chances, lag=1):
    starts = pairs.starting(pairs.pool_starts)
    rows = pairs.pool_starts[pairs.follows(lag)[pairs.pool_starts]]
    return effect_of_win(
        pairs.paired(rows, lag, later_score=chances[rows + lag] - 0.5), starts, lag == 1
    ), starts


def test_slopes_and_their_errors_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(CLUSTERS), 200)
    x = rng.normal(size=(2, len(cluster)))
    y = x[0] * rng.normal(1, 0.3, CLUSTERS)[cluster] - x[1] + rng.normal(size=len(cluster))
    values = np.array([np.ones(len(y)), *x, y])
    clusters = [np.split(cluster, [3]) for cluster in np.split(values, CLUSTERS, axis=1)]
    sums = Moments.of(["one", "a", "b", "y"], clusters)
    slope = sums.slopes(["y"], ["a", "b"])["y"]["a"]
    oracle = sm.OLS(y, values[:3].T).fit(cov_type="cluster", cov_kwds={"groups": cluster})
    assert slope[0] == pytest.approx(oracle.params[1])
    assert jackknife_error(slope, sums.used_clusters) == pytest.approx(oracle.bse[1], rel=0.03)


def test_what_was_known_before_a_game_comes_from_the_players_earlier_games_in_its_pool():
    seen = as_player_games(simulate_histories(World(), 3, 60), 3)
    seen = replace(seen, pool=np.random.default_rng(0).integers(2, size=180))
    (found,) = Pairs(seen, stretch=20)._faded(5, seen.score)
    for row in range(180):
        same = (seen.player[:row] == seen.player[row]) & (seen.pool[:row] == seen.pool[row])
        earlier = seen.score[:row][same][::-1]
        assert found[row] == pytest.approx(earlier @ 0.5 ** (np.arange(len(earlier)) / 5), abs=1e-9)


def test_fast_form_is_not_taken_for_an_effect():
    found, _ = true_effect(*pairs_in(WORLDS["fast-form"], 200))
    assert found.lower < 0 < found.upper < 0.05  # The adjusted model reads 0.107 here.


def test_an_effect_that_lasts_five_games_is_found_whole_and_then_gone():
    pairs, chances = pairs_in(WORLDS["lasting-momentum"])
    assert true_effect(pairs, chances)[0].value == pytest.approx(0.12, abs=0.01)
    # Each win that it causes adds 0.12 / 4 more.
    assert true_effect(pairs, chances, 5)[0].value == pytest.approx(0.12 * 1.03**4, abs=0.02)
    assert true_effect(pairs, chances, 6)[0].value < 0.04


def test_selective_playing_on_is_allowed_for():
    world = replace(WORLDS["quitting-on-form"], play_on_by_form=2, play_on_after_loss=0.5)
    found, starts = true_effect(*pairs_in(world, 200))
    assert found.value - lost_to_stopping(starts)[0] < -0.04
    assert abs(found.value) < 0.025


@pytest.mark.slow
@pytest.mark.parametrize(
    ("after_win", "after_loss", "momentum"), [(0.95, 0.3, 0), (0.95, 0.3, 0.12), (0.3, 0.95, 0)]
)
def test_stopping_by_the_result_alone_leaves_no_bias(after_win, after_loss, momentum):
    """Two-stage least squares on the pairs reads 0.12 too low."""
    world = World(form=100, play_on_after_win=after_win, play_on_after_loss=after_loss, momentum=momentum)
    found, _ = true_effect(*pairs_in(world, 500, spread=200))
    assert abs(found.value - momentum) < 3 * found.std_error < 0.08


def test_with_every_game_kept_it_is_two_stage_least_squares():
    pairs, _ = pairs_in(WORLDS["quitting"], 30)
    rows, (names, earlier) = pairs.pool_starts, pairs._earlier
    known = orth(earlier[rows][:, [names.index(name) for name in ("one", *PAIRING, *FORM)]])
    score, advantage = (earlier[rows, names.index(name)] for name in ("score", "advantage"))
    plays_on = pairs._sequels["played_on"][rows].astype(float)
    oracle = IV2SLS(plays_on, np.column_stack([score, known]), np.column_stack([advantage, known])).fit()
    starts = pairs.starting(rows)
    assert effect_on("played_on", starts, starts).value == pytest.approx(oracle.params[0], abs=1e-5)


def luck_in(**traits):
    """Effects three times the benchmark's show in a tenth of its games."""
    pairs, _ = pairs_in(World(**traits), 150, spread=150)
    luck, tables, _ = weigh_sums(pairs.for_verdict(), 150, Census(150_000, {}))
    return replace(luck, asked=True), tables


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "form"), [(9, 0), (9, 100), (-9, 0), (-9, 100)])
def test_what_a_hard_game_costs_is_not_taken_for_an_effect_of_losing_it(cost, form):
    luck, tables = luck_in(hard_game_cost=cost, form=form)
    assert np.sign(cost) * tables["lags"]["estimate"][0] > 4 * tables["lags"]["std_error"][0]
    assert decide(Evidence(luck=luck)).claim == "withheld"
    verb, elo = re.search(r"(costs|adds) ([\d.]+) Elo", luck.flaw).groups()
    assert float(elo) * (1 if verb == "costs" else -1) == pytest.approx(cost, abs=3.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("traits", "claim"),
    [
        ({"momentum": 0.36}, "effect"),
        ({"momentum": 0.2, "momentum_lasts": 10, "form": 70}, "effect"),
        ({"momentum": -0.25, "form": 100, "form_half_life": 3}, "reverse"),
    ],
)
def test_the_results_bear_out_a_true_effect(traits, claim):
    luck, tables = luck_in(**traits)
    assert decide(Evidence(luck=luck)).claim == claim
    assert set(tables["luck_results"]["outcome"]) == {"passes"}


@pytest.mark.slow
def test_the_breach_that_it_names_would_undo_the_effect():
    luck, _ = luck_in(momentum=0.36)
    breach = float(re.search(r"no longer be clear if .* costs ([\d.]+) Elo", luck.assumption)[1])
    # The same seed gives the same luck, so the estimates differ by what the cost takes away.
    _, tables = luck_in(momentum=0.36, hard_game_cost=-breach)
    assert tables["lags"]["lower"][0] == pytest.approx(0, abs=0.04)


def test_pairing_on_form_withholds_the_verdict():
    luck, tables, _ = from_sums(pairs_in(WORLDS["paired-on-form"])[0].sums(), 100, Census(100_000, {}))
    assert tables["lags"]["upper"][0] < 0  # What would have been claimed.
    verdict = decide(evidence := Evidence(luck=luck))
    assert (verdict.claim, luck.estimate) == ("withheld", None)
    assert "pairing here is not luck" in reason_text(evidence, verdict)


def luck_of(estimate, error, **more):
    return Luck(Estimate.normal(estimate, error), **more)


@pytest.mark.parametrize(
    ("luck", "others", "expected"),
    [
        (luck_of(0.12, 0.02), ("streaky", 0.07), ("effect", "luck")),
        (luck_of(0.0, 0.02), ("streaky", 0.11), ("none", "luck")),
        (luck_of(0.0, 0.05), ("effect", 0.05), ("effect", "strict")),
        (luck_of(0.11, 0.05), ("none", 0.0), ("none", "adjusted")),
        (luck_of(0.3, 0.1, shortfall="More."), ("streaky", 0.1), ("streaky", "adjusted")),
        (luck_of(0.8, 0.1, shortfall="More."), ("streaky", 0.1), ("effect", "luck")),
        (Luck(flaw="Not luck."), ("effect", 0.1), ("effect", "strict")),
    ],
)
def test_who_decides_among_the_default_models(luck, others, expected):
    claim, slope = others
    adjusted, strict = (
        Estimate.normal(slope, 0.005),
        Estimate.normal(slope if claim == "effect" else 0, 0.005),
    )
    assert decide(Evidence(Slopes(adjusted, strict))).claim == claim
    found = decide(Evidence(Slopes(adjusted, strict), luck=luck))
    assert (found.claim, found.model) == expected


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    folder = tmp_path_factory.mktemp("luck")
    options = {"games": GAMES, "players": PLAYERS, "shape": "month", "moves": "irrelevant", "hurry": 0.3}
    whatwins.simulate(folder / "month.pgn", **options, **MONTH)
    whatwins.ingest(folder / "month.pgn", store=folder / "store")
    return folder / "store"


@pytest.fixture(scope="module")
def result(month):
    return whatwins.momentum(month, model="luck")


def points_more_playing_on(store):
    """After a win. It is under the world's 10, since some who would play on wait long for an opponent."""
    query = """
        WITH sides AS (
            SELECT white AS player, score, started_at, duration FROM games
            UNION ALL SELECT black, 1 - score, started_at, duration FROM games
        ), sequels AS (
            SELECT *, lead(started_at) OVER (PARTITION BY player ORDER BY started_at) AS next_start FROM sides
        )
        SELECT avg((epoch(next_start - started_at) - duration <= 300 IS TRUE)::INT) AS share
        FROM sequels WHERE score != 0.5 GROUP BY score ORDER BY score"""
    after_a_loss, after_a_win = whatwins.sql(store, query)["share"]
    return 100 * (after_a_win - after_a_loss)


@pytest.mark.slow
def test_a_month_gives_its_truths_in_causal_words(month, result):
    verdict, lags = result.tables["verdict"].iloc[0], result.tables["lags"]
    assert (verdict["claim"], verdict["model"], result.games) == ("effect", "luck", lags["pairs"][0])
    assert result.findings[0].startswith("Winning causes winning")
    assert "It assumes" in result.findings[0]
    assert "for each 100 points" in result.answers[0].warning
    assert list(lags["lag"]) == list(range(1, 11))
    assert abs(lags["estimate"][0] - 1) < 3 * lags["std_error"][0] < 0.25
    outcomes = result.tables["luck_outcomes"]
    truths = [points_more_playing_on(month), 100 * np.expm1(0.3)]
    assert (abs(outcomes["estimate"] - truths) < 3 * outcomes["std_error"]).all()
    assert (outcomes["lower"] > 0).all()
    breaks = result.tables["luck_groups"].query("by == 'break'").set_index("group")
    assert breaks.loc["1 to 8 hours", "upper"] < breaks.loc["under 3 minutes", "lower"]
    charts = set(checked_charts(result))
    assert {name for answer in result.answers for name in answer.charts} <= charts >= {"luck-fading"}


@pytest.mark.slow
def test_the_store_gives_what_the_games_give_in_memory(month):
    games = simulate_month(World(**MONTH_TRAITS, **MONTH), PLAYERS, GAMES)
    seen = as_player_games(games, PLAYERS, session_gap=600)
    direct = from_sums(Pairs(seen, GAMES).sums(), 0, Census(GAMES, {})).tables["lags"]
    result = whatwins.momentum(month, model="luck", session_gap="600s")
    columns = ["pairs", "estimate"]
    assert_frame_equal(result.tables["lags"][columns], direct[columns], rtol=1e-6)


@pytest.mark.slow
def test_buckets_of_players_do_not_change_the_result(month, result, monkeypatch):
    monkeypatch.setattr("whatwins.games.by_player.ROWS_IN_A_BUCKET", 30_000)
    for name, table in whatwins.momentum(month, model="luck", jobs=2).tables.items():
        assert_frame_equal(table, result.tables[name], rtol=1e-6, obj=name)


@pytest.mark.slow
def test_it_joins_the_default_models_and_decides_where_it_has_the_power(month, monkeypatch):
    # An effect this large is quicker to simulate than the games that show 5 percentage points.
    monkeypatch.setattr(could_show, "__defaults__", (0.4,))
    found = whatwins.momentum(month, min_games=200, posterior_draws=200)
    assert found.settings["model"][-1] == found.tables["verdict"]["model"][0] == "luck"
    assert found.answers[0].headline.startswith("Yes: winning causes winning")
    assert len(found.tables["verdict"]) == 1


@pytest.mark.slow
def test_each_group_has_its_own_verdict(month):
    found = whatwins.momentum(month, model="luck", compare=["bullet", "later"])
    verdicts = found.tables["verdict"]
    assert list(verdicts["subset"].fillna("all")) == ["all", "bullet", "later"]
    assert verdicts["games"][0] > verdicts["games"][1] > 0
    assert verdicts["claim"][2] == "withheld"
    assert "--compare two periods" in verdicts["reason"][2]
    assert "luck-fading" in checked_charts(found)
    assert re.search(r"bullet +1 +effect", as_text(found))


@pytest.mark.slow
def test_cohorts_take_min_games_and_an_empty_one_is_named(month):
    cohorts = ["1000+", "GM"]
    few, many = (whatwins.momentum(month, model="luck", cohort=cohorts, min_games=n) for n in (200, 20))
    assert few.tables["verdict"]["players"][1] < many.tables["verdict"]["players"][1]
    assert any(warning.startswith("GM: No focal player is in this cohort.") for warning in few.warnings)


def test_the_terminal_gives_no_causes_where_the_draw_is_not_luck(result):
    failed = {**result.tables, "balance": result.tables["balance"].assign(outcome="fails")}
    assert "what a win causes" in as_text(result)
    assert "what a win causes" not in as_text(replace(result, tables=failed))


@pytest.mark.parametrize(("estimate", "outcome"), [(0.01, "passes"), (0.03, "unclear"), (0.04, "fails")])
def test_a_test_of_balance_that_nearly_fails_does_not_pass(estimate, outcome, monkeypatch):
    found = Estimate(estimate, 0.01, estimate - 0.02, estimate + 0.02)
    monkeypatch.setattr(luck_model, "_imbalance", lambda *_: found)
    monkeypatch.setattr(luck_model, "_expected_error", lambda _: 0.01)
    assert {test["outcome"] for test in luck_model._balance_tests(SimpleNamespace(count=1000))} == {outcome}


def small(tmp_path, **options):
    options = {"games": 3000, "players": 1, "shape": "histories", "moves": "irrelevant"} | options
    whatwins.simulate(tmp_path / "small.pgn", **options)
    return tmp_path / "small.pgn"


def test_with_too_few_games_it_says_how_many_it_needs(tmp_path):
    found = whatwins.momentum(small(tmp_path, pairing_spread=120), model="luck")
    verdict = found.tables["verdict"].iloc[0]
    assert verdict["claim"] == "too-few"
    # benchmarks/luck.py has the power from about 150,000 games in such a world.
    assert 60_000 < int(re.search(r"about ([\d,]+) games", verdict["reason"])[1].replace(",", "")) < 300_000


@pytest.mark.slow
def test_a_small_history_is_not_even_read_for_it(tmp_path, monkeypatch):
    monkeypatch.delattr(luck_model.luck_pairs, "load_sums")
    assert "lags" not in whatwins.momentum(small(tmp_path), posterior_draws=40).tables


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"), [({"tournaments": 1}, "are in tournaments"), ({"games": 3}, "0 such pairs")]
)
def test_games_that_give_no_estimate_say_why(tmp_path, options, words):
    found = whatwins.momentum(small(tmp_path, **options), model="luck")
    assert words in found.findings[0]
    assert "nan" not in found.findings[0] + found.answers[0].detail
    assert not checked_charts(found)


@pytest.mark.parametrize("options", [{"history": 5}, {"covariate": "speed"}, {"fitted_rows": True}])
def test_options_that_need_another_model_are_refused(month, options):
    with pytest.raises(UsageError, match="add --model adjusted"):
        whatwins.momentum(month, model="luck", **options)


def test_a_limit_on_the_opponents_rating_would_bias_the_pairing_and_gets_no_figure(month, result):
    busiest = whatwins.sql(month, "SELECT mode(white) FROM games").iloc[0, 0]
    found = whatwins.momentum(month, model="luck", player=busiest, min_opponent_rating=1)
    assert found.tables["verdict"]["estimate"].isna().all()
    assert "needs every opponent" in " ".join(found.findings)


def test_a_limit_on_ratings_goes_by_the_players_own_before_the_earlier_game(month, result):
    found = whatwins.momentum(month, model="luck", min_rating=1800, max_rating=2099).tables["lags"].iloc[0]
    band = result.tables["luck_groups"].set_index("group").loc["1800 to 2099"]
    assert (found["pairs"], found["estimate"]) == (band["pairs"], pytest.approx(band["estimate"]))


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("formats/lichess-2016-no-times.pgn.zst", "order is unknown"),
        ("formats/chesscom.pgn.zst", "Chess.com"),
        ("populations/lichess-arena.pgn.zst", "in tournaments"),
        ("populations/lichess-2013-01.pgn.zst", "before Lichess had its pools"),
        ("variants/antichess.pgn.zst", "only for standard chess"),
    ],
)
def test_real_games_that_it_cannot_use(file, words):
    verdict = whatwins.momentum(SHARED / "data" / file, model="luck").tables["verdict"].iloc[0]
    assert verdict["claim"] == "withheld"
    assert words in verdict["reason"]


def test_a_pool_of_weaker_players_who_stop_sooner_is_no_effect_on_playing_on():
    seen = as_player_games(simulate_month(World(pairing_spread=500), PLAYERS, GAMES), PLAYERS)
    rapid = seen.speed == SPEEDS.index("rapid")
    seen = replace(
        seen,
        rating=seen.rating - 300 * rapid,
        opponent_rating=seen.opponent_rating - 300 * rapid,
        session=np.cumsum(seen.starts_session | rapid),
    )
    pairs = Pairs(seen, GAMES)
    starts = pairs.starting(pairs.pool_starts)
    found = effect_on("played_on", starts, starts)
    assert abs(found.value) < 3 * found.std_error < 0.05
