"""`player --compare`, on simulated games with a known truth."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests import simulated_phases
from tests.chart_checks import checked_charts
from tests.engines import scripted_engine
from tests.one_player import Traits, as_history, as_pgn, compared, play
from tests.shared_data import SHARED, needs_shared
from tests.simulated_phases import World
from whatwins import UsageError
from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import open_engine
from whatwins.render.view import shown_table
from whatwins.studies.player.compare import checkpoints
from whatwins.studies.player.compare.groups import Group, where
from whatwins.studies.player.moves.phase_steps import steps_of
from whatwins.studies.player.settings import PlayerSettings

pytestmark = pytest.mark.usefixtures("few_draws")


def by_measure(found):
    return found.tables["comparison"].set_index("measure")


@pytest.mark.slow
def test_a_stronger_period_leads_the_answer_with_its_true_size():
    sizes = []
    for seed in range(5):
        games = play(Traits(form=70, growth=400), 1500, seed)
        found = compared(as_history(games), games.index < 750, periods=True)
        sizes.append(by_measure(found).loc["strength", "difference"])
        answer = found.answers[0]
        assert answer.headline.startswith(f"You play bullet {sizes[-1]:.0f} Elo better in your later games")
    assert np.mean(sizes) == pytest.approx(200, abs=33)  # three standard errors
    assert answer.pinned and answer.charts[0] == "comparison-elo"


def test_a_weaker_clock_is_found():
    games = play(Traits(form=70, drift=4, second_clock=150), 1500)
    found = compared(as_history(games), ~games["is_second"], periods=False)
    strength = by_measure(found).loc["strength"]
    assert strength["lower"] < -150 < strength["upper"] < 0
    assert found.answers[0].headline.endswith("Elo better at 1+0")
    assert "more than at 2+0" in found.answers[0].detail
    assert found.answers[0].brief == f"95% interval {-strength['upper']:.0f} to {-strength['lower']:.0f} Elo"


def test_a_clock_that_was_played_in_stronger_years_is_not_called_stronger():
    games = play(Traits(form=70, growth=400), 1500)
    found = compared(as_history(games), games.index < 750, periods=False)
    table = by_measure(found)
    assert found.answers[0].headline == "No clear difference"
    assert found.answers[0].brief.startswith("You score") and not found.answers[0].is_empty
    assert not ((table["lower"] > 0) | (table["upper"] < 0)).any()


def test_speeds_get_their_plain_figures_and_no_difference_in_strength():
    games = as_history(play(Traits(), 800))
    second = games["is_second"]
    games = games.assign(
        pool=np.where(second, "lichess/blitz", "lichess/bullet"),
        rating=games["rating"] + 300 * second,
        opponent_rating=games["opponent_rating"] + 300 * second,
        on_time=games["on_time"] & ~second,
    )
    found = compared(games, ~second, periods=False)
    table, answer = by_measure(found), found.answers[0]
    assert "strength" not in table.index and "cannot say where you are stronger" in answer.detail
    losses = games.assign(goes_on=games["continues"].shift(-1).astype(float))[games["score"] == 0]
    shares = 100 * losses.groupby("is_second")[["goes_on", "on_time"]].mean()
    ours = table.loc[["plays on after loss", "losses on time"], ["first_value", "second_value"]]
    np.testing.assert_allclose(ours, shares.T)
    share = f"{shares['on_time'].iloc[0]:.0f}%"
    assert (answer.headline, answer.brief) == ("You lose on time more at 1+0", f"{share}, against 0% at 2+0")
    assert answer.detail.startswith(f"The clock decides {share} of your losses at 1+0, and 0% at 2+0.")


def test_a_share_that_is_zero_in_a_few_games_is_no_finding():
    games = as_history(play(Traits(stop_after_loss=0.6, stop_after_win=0.6), 2000))
    games["on_time"] = (games.index % 16 == 0) & (games.index >= 60)
    row = by_measure(compared(games, games.index < 60, periods=True)).loc["losses on time"]
    assert row["first_value"] == 0 and row["p_value"] > 0.05


def with_phases(first, second):
    games = as_history(play(Traits(), 400))
    return compared(games, ~games["is_second"], periods=False, checkpoints=[first, second])


@pytest.mark.slow
def test_a_weaker_phase_is_named():
    usual = simulated_phases.play(World(), 1000, seed=1)
    weaker = simulated_phases.play(World(phases=(0, 0, -200)), 1000, seed=2)
    found = with_phases(usual, weaker)
    table, own = by_measure(found), steps_of(weaker).parts()["endgame"]
    assert list(table.index[table["clear"]]) == ["endgame"]
    assert table.loc["endgame", "second_value"] == pytest.approx(own.value)
    assert re.fullmatch(
        r"The endgame earns you \d+ Elo more at 1\+0",
        found.answers[0].headline,
    )
    assert not found.answers[0].warning and "latest" not in found.answers[1].detail
    by_another = with_phases(usual, replace(weaker, evaluated_by="another engine", warning="Scales differ."))
    assert all("2+0: Scales differ." in answer.warning for answer in by_another.answers)
    assert "get no difference" in by_another.answers[1].detail
    assert np.isnan(by_measure(by_another).loc["endgame", "difference"])


@pytest.mark.slow
@needs_shared
def test_the_groups_share_one_engine_budget_and_need_an_engine(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_POSITIONS", 200)
    played = simulated_phases.played_in(
        min(SHARED.glob("data/histories/*"), key=lambda file: file.stat().st_size), last=280
    )
    place = np.arange(len(played.games))
    small, large = Group("2020", place >= len(place) - 30, True), Group("2019", place < len(place) - 30, True)
    arguments = played, place >= 0, [large, small]
    with open_engine(scripted_engine(tmp_path).path, "standard", 1) as engine:
        found = checkpoints.checkpoints_by_group(*arguments, engine, 10)
        assert 190 <= engine.nodes_asked / 10 <= 200
    assert len(found[large].games) > len(found[small].games) == 30
    assert found[large].games["started_at"].max() == played.games["started_at"][large.rows].max()
    assert not checkpoints.checkpoints_by_group(*arguments, NoEngine("none"), 10)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """From September 2020 into 2021, all at 60+0."""
    return as_pgn(
        play(Traits(tilt=100), 900), tmp_path_factory.mktemp("compare") / "ada.pgn", TimeControl="60+0"
    )


@pytest.mark.slow
@pytest.mark.parametrize("groups", [["earlier", "later"], ["..2020-10", "2020-11.."]])
def test_tilt_is_momentums_comparison(file, groups):
    own, momentum = (
        whatwins.player(file, compare=groups),
        whatwins.momentum(file, compare=groups, model="adjusted"),
    )
    tilt = by_measure(own).loc["tilt"]
    assert tilt[["first_value", "second_value"]].tolist() == pytest.approx(
        list(momentum.tables["comparison"]["points"])
    )
    theirs = momentum.tables["differences"].iloc[0]
    assert [tilt["difference"], tilt["p_value"]] == pytest.approx([theirs["points"], theirs["p_value"]])
    assert by_measure(own).loc["games", ["first_value", "second_value"]].sum() == 900
    assert own.settings["compare"] == groups and own.answers[0].question.endswith("compare?")
    assert set(own.answers[0].charts) <= set(checked_charts(own))
    assert shown_table(own, "comparison").rows[0][0] == "Games"


@pytest.mark.slow
def test_empty_tiny_and_overlapping_groups_are_named(file):
    result = whatwins.player(file, compare=["bullet", "rapid", "2020-09-14", "2020", "2021"])
    warning, table = result.answers[0].warning, result.tables["comparison"]
    assert "None of the selected games is in rapid." in warning
    assert re.search(r"2020-09-14: only \d+ games?, too few", warning)
    assert "share games get no difference: bullet with 2020, bullet with 2021." in warning
    assert set(map(tuple, table.dropna(subset="difference")[["first", "second"]].to_numpy())) == {
        ("2020", "2021")
    }
    assert shown_table(result, "groups").headings == ["Measure", "Bullet", "2020", "2021"]
    checked_charts(result)


@pytest.mark.slow
def test_a_lone_group_is_set_against_the_rest(file):
    games = by_measure(whatwins.player(file, compare="2021")).loc["games"]
    in_2021 = (pd.to_datetime(play(Traits(tilt=100), 900)["started_at"]).dt.year == 2021).sum()
    assert games[["first", "first_value", "second_value"]].tolist() == ["other games", 900 - in_2021, in_2021]
    everything = whatwins.player(file, compare="bullet")
    assert everything.answers[0].headline == "Too few games to compare" and everything.answers[0].is_empty
    assert "All of the selected games are in bullet." in everything.answers[0].detail


def test_a_mistyped_group_gets_momentums_message():
    with pytest.raises(UsageError, match=r"--compare takes a speed .* not 'blits'\. Did you mean .?blitz"):
        PlayerSettings(subsets=("blits",))


def test_groups_are_named_as_a_player_would():
    labels = ["blitz", "180+2", "2019..2020", "..2020", "2020..", "later"]
    assert list(map(where, labels)) == [
        *("in blitz", "at 3+2", "from 2019 to 2020", "up to 2020", "from 2020 onwards", "in your later games")
    ]
