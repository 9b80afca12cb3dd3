"""The score after a run of losses, on the player's page."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests.chart_checks import checked_charts
from tests.one_player import Traits, as_history, as_pgn, history_of, play, with_sessions
from whatwins.studies.momentum.verdict import Claim
from whatwins.studies.player import streaks


def found(games, tilt=Claim.TOO_FEW):
    result = streaks.analyse(history_of(as_history(games)), tilt)
    assert len(re.findall(r"\.( |$)", result.answers[0].detail)) <= 3  # sentences
    return result.tables["streaks"].set_index("after"), result.answers[0]


def test_the_rows_are_the_games_after_each_run_within_a_session():
    games = play(Traits(rematches=0.4), 1500)
    history, losses = as_history(games), []
    for continues, last in zip(history["continues"], history["score"].shift(), strict=True):
        losses.append(losses[-1] + 1 if continues and last == 0 else 0)
    losses, is_new = np.array(losses), history["opponent"].diff() != 0
    table, answer = found(games)
    for name, rows in {
        "any loss": losses > 0,
        "2 losses": losses == 2,
        "3 or more losses": losses > 2,
    }.items():
        theirs = [
            rows.sum(),
            *history[rows][["score", "expected"]].mean(),
            history["score"][rows & is_new].mean(),
        ]
        assert table.loc[name, ["games", "score", "expected", "new_score"]].tolist() == pytest.approx(theirs)
    score, expected = theirs[1:3]
    assert answer.headline.startswith(
        f"After three or more losses in a row you score {score:.0%}, where the ratings expect {expected:.0%}"
    )
    assert not answer.is_empty


@pytest.mark.slow
def test_a_steady_player_beats_a_fallen_rating_and_is_not_warned():
    table, answer = found(play(Traits(), 20_000))
    long = table.loc["3 or more losses"]
    # Nearly four losses of 5.75 points each, at 0.144 percentage points an Elo, make 3. Half of that only
    # undoes the high rating, and so the strong opponents, with which such runs tend to begin.
    assert long["usual"] - long["expected"] == pytest.approx(0.015, abs=0.005)
    assert long["usual_lower"] < long["score"] < long["usual_upper"]
    assert answer.detail.startswith("Your results give no reason to stop.")


def test_bad_days_are_a_warning_that_names_tilt_only_where_the_verdict_does():
    games = play(Traits(form=150, rematches=0.4), 3000)
    table, answer = found(games, Claim.NONE)
    assert table["worse"]["3 or more losses"] and not table["worse"].filter(like="win").any()
    assert "Take it as a warning" in answer.detail and "no proof of tilt" in answer.detail
    assert f"Without the rematches you score {table['new_score']['3 or more losses']:.0%}" in answer.detail
    assert answer.brief.startswith("A warning")
    assert "Tilt is a part of that" in found(games, Claim.EFFECT)[1].detail


def test_one_who_tilts_is_never_told_that_there_is_no_reason_to_stop():
    assert found(play(Traits(), 500), Claim.EFFECT)[1].detail.startswith("You do tilt, though")


def test_one_who_stops_after_two_losses_hears_of_single_ones():
    games = with_sessions(play(Traits(), 600), lambda scores: scores[-2:] == [0, 0] or len(scores) > 9)
    table, answer = found(games)
    assert "2 losses" not in table.index
    assert answer.headline.startswith("After a loss you score")


def test_arenas_get_the_plain_figures_and_no_advice():
    history = history_of(as_history(play(Traits(form=150), 2000)))
    result = streaks.analyse(replace(history, tournament=np.ones(2000, bool)), Claim.WITHHELD)
    assert not result.tables["streaks"]["worse"].any()
    assert "cannot say" in result.answers[0].detail and "tournaments" in result.answers[0].warning


def test_few_games_and_games_far_apart_get_a_plain_answer():
    assert found(play(Traits(), 20))[1].headline == "Too few games to tell"
    apart = history_of(as_history(with_sessions(play(Traits(), 100), lambda scores: True)))
    (answer,) = streaks.analyse(apart, Claim.WITHHELD).answers
    assert answer.is_empty and answer.detail == "No game follows a loss in the same session."


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_the_figures_are_momentums(tmp_path):
    file = as_pgn(play(Traits(form=70), 800), tmp_path / "ada.pgn")
    own, momentum = whatwins.player(file), whatwins.momentum(file, model="paper").tables
    ours = own.tables["streaks"].set_index("after")
    rows, columns = (
        ["1 loss", "2 losses", "1 win", "2 wins"],
        ["games", "score", "expected", "lower", "upper"],
    )
    pd.testing.assert_frame_equal(
        ours.loc[rows, columns], momentum["streaks"].set_index("after").loc[rows, columns]
    )
    long = momentum["streak_contrasts"].set_index("after").loc["3 or more losses", ["games", "excess"]]
    assert ours.loc["3 or more losses", ["games", "excess"]].tolist() == pytest.approx(list(long), abs=1e-6)
    # The bar is the range that the answer judges by.
    (bar,) = (one for one in checked_charts(own)["streaks"].spec["layer"] if "x2" in one["encoding"])
    assert [bar["encoding"][end]["field"] for end in ("x", "x2")] == ["usual_lower", "usual_upper"]
