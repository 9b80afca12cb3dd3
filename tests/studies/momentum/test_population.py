"""The fit by buckets, against the exact sampler on the same games and against simulated truths."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.simulated_history import simulated_history
from whatwins.errors import UsageError
from whatwins.sources.simulation.world import World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess import loading
from whatwins.studies.momentum.chess.extensions import own_effect_tables
from whatwins.studies.momentum.chess.words import own_effect_findings
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.models import Model, build_regression

pytestmark = pytest.mark.slow

MODELS = ["paper", "session", "adjusted", "strict"]
EVERYONE = {"min_games": 30, "model": MODELS}


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    folder = tmp_path_factory.mktemp("population")
    options = {"games": 12_000, "players": 150, "shape": "month", "moves": "irrelevant"}
    whatwins.simulate(folder / "month.pgn", **options, momentum=0.3, momentum_spread=0.3)
    whatwins.ingest(folder / "month.pgn", store=folder / "store")
    return folder / "store"


@pytest.fixture(scope="module", autouse=True)
def small_buckets():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("whatwins.games.by_player.ROWS_IN_A_BUCKET", 6000)
        yield


@pytest.fixture(scope="module")
def both(month):
    return [whatwins.momentum(month, method=method, **EVERYONE) for method in ("exact", "approximate")]


def assert_agree(exact, approximate, name, columns=("estimate", "lower", "upper")):
    """The same rows, within a quarter of a posterior standard deviation, and twice that in the tails."""
    theirs, ours = exact.tables[name], approximate.tables[name]
    assert list(ours) == list(theirs)
    same = theirs.filter(["fit", "term", "player", "players", "games", "status"]).columns
    assert_frame_equal(ours[same], theirs[same], obj=name)
    for column in columns:
        gaps = (ours[column] - theirs[column]).abs() / theirs["std_error"]
        assert gaps.max() < (0.25 if column == "estimate" else 0.5), (name, column)


@pytest.mark.parametrize("name", ["effects", "controls", "comparison", "contrasts"])
def test_buckets_fit_the_same_rows_to_the_same_values(both, name):
    assert_agree(*both, name)


def test_each_player_has_the_same_values(both):
    assert_agree(*both, "players", ["estimate", "lower_66", "upper_66"])


def test_the_result_says_which_method_was_used(both):
    exact, approximate = both
    assert [set(each.tables["comparison"]["method"]) for each in both] == [{"exact"}, {"approximate"}]
    assert ["approximated" in " ".join(each.findings) for each in both] == [False, True]
    assert approximate.tables["effects"]["r_hat"].isna().all()
    assert approximate.tables["verdict"]["claim"][0] == exact.tables["verdict"]["claim"][0]
    assert approximate.funnel == exact.funnel
    (meetings,) = (warning for warning in exact.warnings if "focal players meet" in warning)
    assert meetings in approximate.warnings


def test_draws_of_players_are_made_for_whoever_asks(both):
    exact, approximate = (each.posteriors["adjusted"].posterior["beta"].to_numpy() for each in both)
    assert approximate.shape == exact.shape
    assert approximate.std(axis=(0, 1)) == pytest.approx(exact.std(axis=(0, 1)), rel=0.15)
    # Only joint draws carry the doubt that all players share.
    assert approximate.mean(axis=2).std() == pytest.approx(exact.mean(axis=2).std(), rel=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"covariate": ["hour=hour(started_at)", "time_control", "late=clocks[9]"], "model": "paper"},
        {"last": 60, "include_drawn": True, "history": 3, "model": "session"},
        {"compare": ["earlier", "later"], "model": "adjusted"},
    ],
)
def test_other_settings_reach_the_buckets(month, options):
    pair = [
        whatwins.momentum(month, method=name, min_games=60, posterior_draws=1600, **options)
        for name in ("exact", "approximate")
    ]
    for name in {"effects", "verdict", "differences"} & set(pair[0].tables):
        if pair[0].tables[name]["estimate"].notna().any():
            assert_agree(*pair, name, ["estimate"])


def test_past_the_memory_everyone_is_still_fitted(month, both, monkeypatch):
    monkeypatch.setattr(loading, "rows_that_fit", lambda *_: 8000)
    found = whatwins.momentum(month, jobs=1, seed=0, **EVERYONE)
    for name in ("effects", "players", "verdict", "own_effects"):
        assert_frame_equal(found.tables[name], both[1].tables[name], obj=name)
    assert found.funnel == both[1].funnel
    assert any("is from a random" in warning for warning in found.warnings)


def test_players_whose_summaries_pass_the_memory_are_left_out_aloud(month, monkeypatch):
    monkeypatch.setattr(loading, "_BYTES_PER_PLAYER", 10**9 // 41)
    found = whatwins.momentum(month, method="approximate", model="paper", min_games=30)
    assert found.tables["comparison"]["players"][0] == 40
    assert any("fits only a random 40 of" in warning for warning in found.warnings)


def test_what_cannot_be_approximated_is_refused(month, both):
    with pytest.raises(UsageError, match="several players"):
        whatwins.momentum(month, method="approximate", player=both[0].tables["players"]["player"][0])
    with pytest.raises(UsageError, match="need --method exact"):
        whatwins.momentum(month, method="approximate", log_likelihood=True)


def test_a_cohort_of_one_is_sampled_beside_those_that_are_approximated(month, both):
    names = list(both[0].tables["players"]["player"].unique())
    cohorts = {"one": names[:1], "many": names[1:12]}
    found = whatwins.momentum(month, method="approximate", model="paper", min_games=30, cohort=cohorts)
    assert list(found.tables["comparison"]["method"]) == ["exact", "approximate"]


def test_only_the_strict_model_names_players(both):
    counted = both[1].tables["own_effects"].set_index("model")["discovered"].notna()
    assert list(counted[counted].index) == ["strict"]
    assert set(both[1].tables["discoveries"]["model"]) <= {"strict"}


def test_streaks_from_form_are_no_discoveries():
    history = simulated_history(World(form=150, form_half_life=2), 12, 2500)
    _, found, words = own_effects(history, "adjusted")
    assert found is None
    assert "in their own games" not in words


def test_few_games_do_not_show_that_players_are_alike():
    assert (
        "Too few games to tell whether players differ" in own_effects(simulated_history(World(), 12, 60))[2]
    )


def own_effects(history, model="strict"):
    regression = build_regression(history, Model(model))
    tables = own_effect_tables(fit(regression, Sampling(1000), quiet=True), regression)
    row, found = {"model": model, **tables["own_effects"].iloc[0]}, tables.get("discoveries")
    return row, found, " ".join(own_effect_findings(row, found))


def test_the_spread_of_own_effects_is_recovered():
    row, _, words = own_effects(simulated_history(World(momentum=0.1, momentum_spread=0.4), 150, 500))
    assert row["spread"] == pytest.approx(100 * np.tanh(0.4 / 4), abs=2.5)
    assert row["percentile_95"] == pytest.approx(100 * np.tanh((0.1 + 1.645 * 0.4) / 4), abs=4)
    assert "nine players in ten" in words


def test_only_the_players_who_have_an_effect_are_named():
    history = simulated_history(World(), 40, 600)
    random = np.random.default_rng(0)
    for row in np.flatnonzero((history.player < 4) & ~history.starts_session):
        if random.random() < 0.3:
            history.score[row] = history.score[row - 1]
    row, found, words = own_effects(history)
    assert set(history.names[:4]) <= set(found["player"])
    assert len(found) <= 5
    assert row["discovered_share"] == len(found) / 40
    assert "of 40" in words
    assert "Form" in " ".join(own_effect_findings(row, found, is_streaky=True))
