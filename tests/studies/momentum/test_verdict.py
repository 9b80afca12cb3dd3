"""The verdict on chess with a known truth. benchmarks/verdicts.py counts its errors over many seeds."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.verdicts import Case, entered_twice, form, sorted_by_winner, unmarked
from tests.simulated_history import simulated_history
from tests.verdicts import verdict_row
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.stats.estimate import Estimate
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess.screening import screen, session_advice
from whatwins.studies.momentum.fit import fit
from whatwins.studies.momentum.models import Model, build_regression
from whatwins.studies.momentum.tables import differences, verdict_table
from whatwins.studies.momentum.verdict import (
    Claim,
    EarlierResults,
    Evidence,
    Luck,
    Obstacle,
    Reason,
    Repeats,
    Slopes,
    Ties,
    decide,
)
from whatwins.studies.momentum.words import answer, finding, headlines
from whatwins.text import points_text

QUICK = Sampling(400)


def test_games_without_a_time_of_day_do_not_call_for_a_longer_gap():
    history = simulated_history(World(), 1, 1000)
    undated = np.arange(1000) < 450
    session = np.where(undated, np.arange(1000), 1000 + history.session)
    history = replace(history, session=session, time=np.where(undated, np.nan, history.time))
    assert history.starts_session.mean() > 0.5
    assert session_advice(history) is None


def slopes(adjusted, strict, error=0.03, earlier=EarlierResults.ADD_NOTHING):
    return Slopes(Estimate.normal(adjusted, error), Estimate.normal(strict, error), earlier)


def blocked(reason):
    return Evidence(obstacle=Obstacle(reason, "Why, and what to do."))


def verdict_on(history):
    return verdict_row(history, QUICK)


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
    assert decide(Evidence(slopes(adjusted, strict, error))).claim == claim


NOTHING, EFFECT, STREAKS = slopes(0, 0), slopes(0.2, 0.2), slopes(0.2, 0)
NO_LUCK, LUCKY = Luck(Estimate.normal(0, 0.02)), Luck(Estimate.normal(0.12, 0.02))
REVERSED = {"ties reversed": Estimate.normal(-0.2, 0.03)}
MIXED, TOO_FEW, CANNOT_SAY = "The evidence is mixed", "Too few games to tell", "These games cannot say"
STREAKY, NONE = "Results come in streaks", "No carry-over"
CASES = {
    Reason.SURVIVES_FORM: (Evidence(EFFECT, prior_scale=0.1), "effect", "Yes: a win is followed"),
    Reason.SURVIVES_BUT_CHECK_FAILS: (
        Evidence(slopes(0.2, 0.2, earlier=EarlierResults.HURT)),
        "effect",
        "Yes",
    ),
    Reason.FORM_OR_LASTING_EFFECT: (Evidence(STREAKS), "streaky", STREAKY),
    Reason.FORM_OR_EFFECT: (Evidence(replace(STREAKS, strict=Estimate.normal(0.1, 0.1))), "streaky", STREAKY),
    Reason.NOTHING_SHOWS: (Evidence(slopes(0, 0, 0.1)), "too-few", TOO_FEW),
    Reason.MODELS_DISAGREE: (Evidence(slopes(-0.2, 0)), "too-few", MIXED),
    Reason.CHECK_BORDERLINE: (Evidence(slopes(0, 0, earlier=EarlierResults.MAY_HELP)), "too-few", MIXED),
    Reason.CHECK_FAILS: (Evidence(slopes(0, 0, earlier=EarlierResults.HURT)), "too-few", MIXED),
    Reason.NARROW_PRIOR: (Evidence(NOTHING, prior_scale=0.1), "too-few", "The prior is too narrow"),
    Reason.LUCK_SHOWS_EFFECT: (Evidence(STREAKS, luck=LUCKY), "effect", "Yes: winning causes winning"),
    Reason.LUCK_SHOWS_ONLY_FORM: (Evidence(STREAKS, luck=NO_LUCK), "none", NONE),
    Reason.LUCK_LACKS_GAMES: (Evidence(luck=Luck(shortfall="More.", asked=True)), "too-few", TOO_FEW),
    Reason.LUCK_UNUSABLE: (Evidence(EFFECT, luck=Luck(flaw="Not luck.", asked=True)), "withheld", CANNOT_SAY),
    Reason.MODELS_NOT_ASKED: (Evidence(), "withheld", CANNOT_SAY),
    Reason.GAMES_UNSUITABLE: (blocked(Reason.GAMES_UNSUITABLE), "withheld", CANNOT_SAY),
    Reason.NOTHING_TO_MEASURE: (blocked(Reason.NOTHING_TO_MEASURE), "too-few", TOO_FEW),
    Reason.ROWS_GROUPED: (blocked(Reason.ROWS_GROUPED), "withheld", CANNOT_SAY),
    Reason.DEPENDS_ON_REPEATS: (
        Evidence(EFFECT, repeats=Repeats(9, 99, NOTHING, True)),
        "withheld",
        CANNOT_SAY,
    ),
    Reason.DEPENDS_ON_ORDER: (Evidence(EFFECT, ties=Ties(9, REVERSED)), "withheld", CANNOT_SAY),
}


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_its_claim_and_its_own_words(reason):
    evidence, claim, headline = CASES[reason]
    verdict = decide(evidence)
    assert (verdict.claim, verdict.reason) == (claim, reason)
    row = verdict_table({evidence: verdict}).iloc[0].to_dict()
    assert answer(row).headline.startswith(headline)
    is_doubt = verdict.model and (claim in ("streaky", "too-few") or "check fails" in row["reason"])
    is_doubt = is_doubt or verdict.model == "luck"  # It says what it assumes.
    assert row["reason"] in (answer(row).warning if is_doubt else answer(row).detail)
    assert "nan" not in finding(row)
    assert headlines(row | {"reason": "Other words."}) == headlines(row)


def test_what_could_be_missed_is_what_the_interval_leaves_open():
    evidence = Evidence(slopes(-0.1, 0, error=0.2))
    row = verdict_table({evidence: decide(evidence)}).iloc[0]
    assert f"smaller than {-row['points_lower']:.1f} " in row["reason"]


def test_an_effect_within_the_models_own_error_could_always_be_missed():
    evidence = Evidence(slopes(0, 0, error=0.001))
    row = verdict_table({evidence: decide(evidence)}).iloc[0]
    assert f"smaller than {row['detectable_points']:.1f} " in row["reason"]
    assert row["detectable_points"] == pytest.approx(0.5, abs=0.01)


def test_form_that_halves_in_one_game_can_overturn_an_effect():
    clustered = slopes(0.2, 0.2, earlier=EarlierResults.HELP)
    for strictest, claim in ((0.2, Claim.EFFECT), (0, Claim.STREAKY)):
        assert decide(Evidence(replace(clustered, strictest=Estimate.normal(strictest, 0.03)))).claim == claim


def test_rounding_never_hides_the_side_of_zero():
    assert "-1.9 to -0.03" in points_text(-1, -1.9, -0.03)


@pytest.mark.slow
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
        assert words in finding(row)


def test_a_borderline_check_keeps_a_lasting_effect_from_being_called_none():
    history = simulated_history(World(momentum=0.15, momentum_lasts=5), 20, 1000, seed=31)
    row = verdict_on(history)
    assert row["claim"] == "too-few"
    assert finding(row).startswith("These games do not settle")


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
    row = differences(fits)["differences"].iloc[0]
    assert row["paired"]
    assert abs(row["estimate"] - 0.15) < 3 * row["std_error"] < 0.15
