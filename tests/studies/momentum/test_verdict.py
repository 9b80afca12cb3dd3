"""The verdict on chess with a known truth. benchmarks/verdicts.py counts its errors over many seeds."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.verdicts import Case, entered_twice, form, sorted_by_winner, unmarked
from tests.simulated_history import simulated_history
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess.screening import screen, session_advice
from whatwins.studies.momentum.differences import differences_table
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.judging import judge
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.verdict import Estimate, headline, weigh
from whatwins.text import points_text

QUICK = Sampling(400)


def test_games_without_a_time_of_day_do_not_call_for_a_longer_gap():
    history = simulated_history(World(), 1, 1000)
    undated = np.arange(1000) < 450
    session = np.where(undated, np.arange(1000), 1000 + history.session)
    history = replace(history, session=session, time=np.where(undated, np.nan, history.time))
    assert history.starts_session.mean() > 0.5
    assert session_advice(history) is None


def verdict_on(history):
    return judge(history, QUICK).iloc[0].to_dict()


@pytest.mark.parametrize(
    ("adjusted", "strict", "error", "claim"),
    [
        (0.2, 0.2, 0.03, "effect"),
        (-0.2, -0.2, 0.03, "reverse"),
        (0.2, 0.0, 0.03, "streaky"),
        (0.0, 0.2, 0.03, "too-few"),
        (0.0, 0.0, 0.03, "none"),
        (0.0, 0.0, 0.1, "too-few"),
        (0.015, 0.015, 0.001, "none"),
    ],
)
def test_an_effect_must_show_in_both_models(adjusted, strict, error, claim):
    estimates = Estimate.normal("adjusted", adjusted, error), Estimate.normal("strict", strict, error)
    assert weigh(*estimates).claim == claim


def test_rounding_never_hides_the_side_of_zero():
    assert "-1.90 to -0.03" in points_text(-1, -1.9, -0.03)


@pytest.mark.parametrize(
    ("world", "claims"),
    [
        (form(3, 150), {"streaky"}),
        (World(fatigue=10), {"streaky", "none"}),
        (World(momentum=0.3, momentum_lasts=5), {"streaky", "effect"}),
        (World(momentum=-0.3), {"reverse"}),
    ],
)
def test_worlds_get_the_claim_that_they_allow(world, claims):
    assert verdict_on(simulated_history(world, 10, 2000))["claim"] in claims


def test_an_effect_is_measured_and_told_without_a_word_of_cause():
    row = verdict_on(simulated_history(World(momentum=0.5, momentum_spread=0.3), 20, 1000))
    assert row["claim"] == "effect"
    assert abs(row["estimate"] - 0.5) < 3 * row["std_error"]
    for words in ("on average", "is followed by", "The players differ"):
        assert words in headline(row)


def test_a_borderline_check_keeps_a_lasting_effect_from_being_called_none():
    history = simulated_history(World(momentum=0.15, momentum_lasts=5), 20, 1000, seed=31)
    row = verdict_on(history)
    assert row["claim"] == "too-few"
    assert headline(row).startswith("These games do not settle")


def test_arenas_get_no_verdict_even_when_they_are_not_marked():
    row = verdict_on(Case("", WORLDS["arena"], players=200, pool=True, recorded=unmarked).history(0))
    assert row["claim"] == "withheld"
    assert "The pairing follows results" in row["reason"]


def test_games_of_unknown_order_and_repeats_fake_no_effect():
    history = simulated_history(WORLDS["constant"], 2, 4000)
    assert verdict_on(sorted_by_winner(history))["claim"] not in ("effect", "reverse")
    doubled = entered_twice(history)
    screening = screen(doubled)
    assert f"without {len(doubled) - len(history):,} repeated games" in screening.warning
    np.testing.assert_array_equal(screening.history.score, history.score)


def test_groups_of_the_same_players_are_compared_within_players():
    history, rng = simulated_history(WORLDS["constant"], 20, 3000), np.random.default_rng(0)
    regression = build_regression(history, Model("session"))
    own = rng.normal(0, 0.6, 20)[regression.player]
    fits = {}
    for label, gain in (("earlier", 0), ("later", 0.15)):
        won = (own + gain) * regression.own["beta"] > rng.logistic(size=len(own))
        fits[label,] = fit(replace(regression, outcome=won.astype(float)), QUICK, quiet=True)
    row = differences_table(fits).iloc[0]
    assert row["paired"]
    assert abs(row["estimate"] - 0.15) < 3 * row["std_error"] < 0.15
