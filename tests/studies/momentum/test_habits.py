"""Habits after a loss, as the card in `player` words them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.shared_data import SHARED, needs_shared
from tests.simulated_habits import (
    after_two_losses,
    at_a_fixed_time,
    card_of,
    habits_of,
    when_the_opponent_leaves,
)
from whatwins.api.loading import open_selection
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.studies.momentum.chess import habits
from whatwins.studies.momentum.chess.behaviour import _playing_on, behaviour
from whatwins.studies.player import after_loss
from whatwins.studies.player.history import load_history, require_owner

BAD_DAYS = WORLDS["stopping-on-bad-days"]


@pytest.mark.parametrize(
    ("world", "ending"),
    [
        (WORLDS["planned-sessions"], None),
        (World(planned_games=4, warm_up=120, warm_up_games=3), None),
        (BAD_DAYS, None),
        (replace(BAD_DAYS, form_half_life=3), None),
        (World(tournaments=1, planned_games=12, form=70), at_a_fixed_time),
    ],
)
def test_losing_and_stopping_may_go_together_with_no_habit(world, ending):
    answer, table = card_of(world, 12_000, ending=ending)
    stopping = table.loc["playing on"]
    assert abs(stopping["after_loss"] - stopping["after_win"]) > 2.5
    assert answer.headline == "No change shows"
    assert ((table["lower"] < 0) & (table["upper"] > 0)).all()


def test_momentum_too_puts_stopping_on_bad_days_down_to_the_day():
    found = behaviour(habits_of(BAD_DAYS, 5_000)[1])
    assert not found.answers
    assert "could have been missed" in found.findings[-1]


@pytest.mark.parametrize(
    ("world", "truth", "headline"),
    [
        (WORLDS["quitting"], -14, "You stop more often"),
        (WORLDS["stopping-after-losses"], -65, "You stop more often"),
        (World(play_on_after_win=0.9, play_on_after_loss=0), -90, "You stop more often"),
        (World(play_on_after_win=0.5, play_on_after_loss=0.9, fatigue=15), 40, "You play on more often"),
    ],
)
def test_a_real_habit_is_named_and_measured(world, truth, headline):
    answer, table = card_of(world, 3_000)
    row = table.loc["playing on"]
    assert answer.brief == headline
    assert row["lower"] < truth < row["upper"]
    shares = f"{row['after_loss']:.0f}% of your losses, and {row['after_win']:.0f}% of your wins"
    assert answer.headline == f"You play on after {shares}"


def test_stopping_after_two_losses_is_not_taken_for_form():
    assert card_of(World(), 3_000, ending=after_two_losses)[0].brief == "You stop more often"


def test_hurry_is_measured_through_form_and_tiredness():
    answer, table = card_of(replace(WORLDS["planned-sessions"], form=100, hurry=0.15), 3_000)
    pace = table.loc["pace"]
    assert answer.brief == "You move faster"
    assert pace["lower"] < -0.15 * (pace["after_loss"] + pace["after_win"]) / 2 < pace["upper"]


def test_what_opponents_decide_is_not_laid_on_the_player():
    answer, table = card_of(WORLDS["winners-leave"], 3_000)
    assert answer.brief == "Rematches are rarer, by your choice or your opponents'"
    assert table.loc["rematch", "lower"] < -100 * 0.6 * 0.7 < table.loc["rematch", "upper"]
    assert not table["clear"].any()

    games, history = habits_of(WORLDS["winners-leave"], 3_000, ending=when_the_opponent_leaves)
    headline = after_loss.analyse(games, history).answers[0].brief
    assert headline == "Sessions end more often and rematches are rarer, by your choice or your opponents'"
    assert behaviour(history).answers[0].warning == habits.OPPONENTS_MAY_LEAVE


def test_sessions_of_one_length_show_no_habit():
    history = habits_of(World(fatigue=20, planned_games=30), 3_000)[1]
    change = habits.playing_on(replace(history, session=np.arange(3_000) // 5)).change
    assert change.lower < 0 < change.upper < 0.01


def test_two_means_get_the_decimals_that_part_them():
    assert habits.distinct_texts(90.52, 48.79) == ("91", "49")
    assert habits.distinct_texts(99.9, 97.45) == ("99.9", "97.5")
    assert habits.distinct_texts(11.06, 11.14, 1) == ("11.06", "11.14")


HISTORIES = sorted(SHARED.glob("data/histories/*.zst"))
WORDS = {
    "pace": ("move faster", "move more slowly"),
    "mistakes": ("fewer mistakes", "more mistakes"),
    "playing on": ("stop more|sessions end more", "play on more|sessions go on more"),
    "rematch": ("rematches are rarer", "rematches are more common"),
}


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("number", range(len(HISTORIES)))
def test_on_real_games_the_answer_names_just_the_intervals_that_exclude_zero(number):
    with open_selection([HISTORIES[number]], {}) as selection:
        games, history = load_history(selection, require_owner(selection), None)
    found = after_loss.analyse(games, history)
    (answer,), table = found.answers, found.tables["after_loss"].dropna(subset="lower")
    notes = {figure.label: figure.note for figure in answer.figures}
    for row in table.itertuples():
        named = [bool(re.search(words, answer.brief.lower())) for words in WORDS[row.measure]]
        assert named == [row.upper < 0, row.lower > 0]
        assert row.shows == any(named) == ("a change of" in notes.get(row.label, ""))
        assert not row.shows or (row.after_loss - row.after_win) * row.difference > 0
    assert (answer.headline == "No change shows") == (not table["shows"].any())

    stopping = table.set_index("measure").loc["playing on"]
    momentum = _playing_on(history)
    theirs = momentum.tables["behaviour_differences"].loc[0, ["estimate", "upper", "lower"]]
    assert stopping[["difference", "lower", "upper"]].tolist() == pytest.approx((-100 * theirs).tolist())
    assert bool(momentum.answers) == stopping["shows"]
