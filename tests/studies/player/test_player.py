"""The player's report on simulated games with a known truth."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from typer.testing import CliRunner

import whatwins
from tests.chart_checks import checked_charts
from tests.made_games import pgn_game, write_pgn
from tests.one_player import Traits, as_history, as_pgn, play, tables_of
from whatwins import DataError, UsageError
from whatwins.cli.app import make_app
from whatwins.result import Answer
from whatwins.rules.notation import read_line
from whatwins.studies.player import progress, timing
from whatwins.studies.player.comparing import Baseline
from whatwins.studies.player.history import in_sessions
from whatwins.studies.player.openings import heeding_costly_moves
from whatwins.studies.player.settings import PlayerSettings

RESTLESS = Traits(form=70, drift=4, misrating=75, rematches=0.4)


@pytest.fixture(scope="module")
def plain():
    """Nothing is planted in these games."""
    return play(RESTLESS, 8000)


def weakened(games, marked, share=0.35):
    """A share of the wins among the `marked` games become losses."""
    unlucky = np.random.default_rng(1).random(len(games)) < share
    return games.assign(score=games["score"].mask(marked & unlucky & (games["score"] == 1), 0))


@pytest.mark.parametrize(("named", "name"), [(True, "Ruy Lopez"), (False, "1. e4 e5 2. Nf3 Nc6 3. Bb5")])
def test_a_weak_opening_is_the_first_leak_and_its_own_move_is_blamed(named, name):
    games = play(replace(RESTLESS, weak_opening="Ruy Lopez", weakness=150), 12_000)
    tables = tables_of(as_history(games, named=named))
    leak = tables["leaks"].iloc[0]
    assert leak[["kind", "name", "colour"]].tolist() == ["opening", name, "white"]
    assert leak["games"] == (games["opening"] == "Ruy Lopez").sum()
    assert leak["raw_elo"] < leak["elo"] < leak["upper"] < -60
    assert "opening" not in set(tables["strengths"]["kind"])
    assert tables["lines"][["move", "chosen_by"]].to_numpy().tolist() == [["3. Bb5", "you"]]
    assert len(tables["repertoire"]) == 12
    losses = games.index[(games["opening"] == "Ruy Lopez") & (games["score"] == 0)]
    latest = [f"https://lichess.org/g{number:07d}/white" for number in losses[::-1][:5]]
    assert tables["lines"]["links"][0].split() == latest


def test_a_costly_reply_inside_a_sound_opening_is_the_opponents_choice(plain):
    history = as_history(plain)
    sicilian = history["opening"] == "Sicilian Defense"
    for line, rows in {
        "e4 c5 Nf3 d6": history.index % 3 > 0,
        "e4 c5 Nf3 Nc6": history.index % 3 == 0,
    }.items():
        history.loc[sicilian & rows, "first_moves"] = np.array(read_line(line, "standard"), "<u2").tobytes()
    tables = tables_of(weakened(history, sicilian & (history.index % 3 == 0), 0.6))
    assert tables["leaks"]["name"][0] == "Sicilian Defense: 1. e4 c5 2. Nf3 Nc6"
    assert tables["lines"][["move", "chosen_by"]].to_numpy().tolist() == [["2... Nc6", "opponent"]]
    assert "2... Nc6" in set(tables["opponents_choices"]["move"]) - set(tables["my_choices"]["move"])
    # Had the search for leaks missed it, the first screen would still not deny it.
    nothing = Answer("What costs me most?", "Nothing stands out")
    assert heeding_costly_moves(nothing, tables) is nothing
    first = heeding_costly_moves(nothing, tables | {"leaks": tables["leaks"].head(0)})
    assert first.headline == "Your results fall at your opponent's 2... Nc6"


def test_effects_agree_with_statsmodels(plain):
    history = as_history(plain)
    marked = (history["opening"] == "Dutch Defense").to_numpy()
    gap = history["rating"] - history["opponent_rating"]
    design = np.column_stack([marked, gap - history["usual_gap"], history["is_white"], np.ones(len(gap))])
    offset = gap * np.log(10) / 400
    model = sm.GLM(history["score"], design.astype(float), sm.families.Binomial(), offset=offset)
    fits = [model.fit(scale="X2")]
    fits += [
        model.fit(cov_type="cluster", cov_kwds={"groups": history[by]}) for by in ("cluster", "opponent")
    ]
    effect, elo = Baseline.of(history).effect(marked), 400 / np.log(10)
    assert effect.value == pytest.approx(fits[0].params.iloc[0] * elo, abs=0.1)
    assert effect.std_error == pytest.approx(max(fit.bse.iloc[0] for fit in fits) * elo, rel=0.01)


def test_a_few_bad_evenings_with_one_opening_are_no_leak(plain):
    history = as_history(plain)
    evenings = history["cluster"].isin(history["cluster"].value_counts().index[:6])
    history.loc[evenings, ["opening", "is_white", "score"]] = "Bird Opening", True, 0.0
    assert evenings.sum() > 120
    assert "Bird Opening" not in set(tables_of(history)["leaks"]["name"])


def test_warming_up_and_the_hour_in_ones_own_zone():
    history = as_history(play(replace(RESTLESS, warm_up=80, late_night=80), 12_000))
    leaks = tables_of(history, "Asia/Dubai")["leaks"]
    assert set(leaks["name"][:2]) == {"First game of a session", "Games from 00:00 to 04:00"}


def test_hours_follow_summer_time(plain):
    history = as_history(plain.head(200))
    noons = pd.date_range("2024-01-01 12:00", periods=200)
    hours = tables_of(history.assign(started_at=noons), "Europe/Berlin")["hours"]
    assert hours[["hour", "games"]].to_numpy().tolist() == [[13, 90], [14, 110]]


def test_a_city_is_led_to_its_time_zone():
    with pytest.raises(UsageError, match="Did you mean America/New_York"):
        PlayerSettings(timezone="New York")


@pytest.mark.slow
def test_stopping_after_losses_does_not_pass_for_warming_up():
    traits = Traits(form=150, stop_after_win=0.1, stop_after_loss=0.7)
    plain, allowed_for = [], []
    for seed in range(6):
        history = as_history(play(traits, 20_000, seed)).assign(provisional=False)
        baseline, first_game = Baseline.of(history), timing.game_sets(history, "UTC", stops_on_form=False)[0]
        plain.append(baseline.effect(first_game.mask(baseline)).value)
        allowed_for.append(first_game.effect(baseline).value)
    assert np.mean(plain) < -25
    assert abs(np.mean(allowed_for)) < 7  # three standard errors


def test_provisional_ratings_do_not_pass_for_a_good_hour(plain):
    history = as_history(plain)
    # After each break the rating is provisional and far too low, and the player comes back in the morning.
    new = history["started_at"].dt.hour.between(8, 11) & (history["cluster"] % 2 == 0)
    history = as_history(plain.assign(rating=plain["rating"] - 300 * new))
    surprise = history["score"] - history["expected"]
    history["rating_change"] = np.where(new, 100 * surprise, history["rating_change"])
    assert "hour" in set(tables_of(history.assign(rating_change=0.0))["strengths"]["kind"])
    assert not tables_of(history)["timing"]["clear"].any()


def test_the_placebo_tells_a_loss_from_a_bad_day(plain):
    history = as_history(plain)
    noise = np.random.default_rng(3).normal(15, 3, len(history))
    after_a_loss = history["continues"] & (history["score"].shift() == 0)
    bad_day = 0.5 - history.groupby("cluster")["score"].transform("mean")
    hasty, moody = (
        tables_of(history.assign(opening_seconds=noise - haste))["after_loss"]
        .set_index("measure")
        .loc["pace"]
        for haste in (1.0 * after_a_loss, 10 * bad_day)
    )
    assert hasty["clear"]
    assert hasty["difference"] == pytest.approx(-1, abs=3 * hasty["std_error"])
    assert moody["placebo_upper"] < 0
    assert not moody["shows"]


def test_stopping_after_a_loss_and_improving():
    traits = replace(RESTLESS, drift=0, stop_after_loss=0.3, stop_after_win=0.1, growth=400)
    tables = tables_of(as_history(play(traits, 2000)))
    stopping = tables["after_loss"].set_index("measure").loc["playing on"]
    assert stopping["clear"]
    assert stopping["difference"] == pytest.approx(-20, abs=3 * stopping["std_error"])
    progress = tables["progress"].iloc[0]
    assert progress["periods"] == "halves"
    assert progress["elo"] == pytest.approx(200, abs=50)


def improving(*histories):
    """The answer and the table, for a pool with each of these histories."""
    pools = [
        as_history(games).assign(pool=f"lichess/{speed}")
        for games, speed in zip(histories, ["bullet", "blitz", "rapid", "classical"], strict=False)
    ]
    for number, games in enumerate(pools):
        games[["session", "cluster"]] += 10_000 * number
    found = progress.analyse(progress.in_order(pd.concat(pools, ignore_index=True)), stops_on_form=False)
    return found.answers[0], found.tables["progress"]


def test_a_clear_change_in_another_pool_is_named_while_that_is_still_played():
    steady, growing = play(Traits(), 1000), play(Traits(growth=500), 700, seed=1)
    answer, table = improving(steady, growing)
    assert table["elo"][1] == pytest.approx(250, abs=70)
    assert answer.headline == f"No clear change in bullet, but up {table['elo'][1]:.0f} Elo in blitz"
    assert not answer.is_empty
    answer, _ = improving(steady, growing.assign(started_at=growing["started_at"] - pd.Timedelta(days=800)))
    assert answer.headline == "No clear change in bullet"
    assert answer.is_empty


def test_another_pool_that_barely_stands_out_is_put_down_to_chance():
    ends = {"lower": [2, 2, -98, 30], "upper": [98, 98, -2, 70]}
    table = pd.DataFrame({"elo": [50, 50, -50, 50], **ends})
    assert progress._could_be_chance(table).tolist() == [False, True, True, False]


@pytest.mark.slow
def test_a_report_has_one_figure_for_playing_on_and_one_answer_about_berserk(tmp_path):
    games = play(Traits(stop_after_loss=0.3, stop_after_win=0.1), 600)
    path = as_pgn(games.assign(berserk=games.index % 5 == 0), tmp_path / "ada.pgn")
    sections = {section.study: section for section in whatwins.report(path).sections}
    own = sections["player"].tables["after_loss"].set_index("measure").loc["playing on"]
    theirs = sections["momentum"].tables["behaviour_differences"].iloc[0]
    assert own[["difference", "lower", "upper"]].tolist() == pytest.approx(
        (-100 * theirs[["estimate", "upper", "lower"]]).tolist()
    )
    questions = [answer.question for section in sections.values() for answer in section.answers]
    assert "Do sessions end on a win or on a loss?" not in questions
    assert [one for one in questions if "berserk" in one] == ["What does going berserk cost me?"]
    assert not [one for one in sections["calibration"].findings if one.startswith("Going berserk")]
    berserk = sections["player"].tables["clock"].set_index("kind").loc["berserk"]
    assert berserk["elo"] == berserk["raw_elo"]


def test_a_day_without_times_is_one_cluster_and_no_session(plain):
    history = as_history(plain.head(200))
    untimed = in_sessions(history.assign(timed=False, started_at=history["started_at"].dt.floor("D")))
    assert untimed["cluster"].nunique() == untimed["started_at"].nunique()
    assert not untimed["continues"].any()


@pytest.mark.slow
def test_the_command_writes_the_page_and_the_verdict_is_momentums(tmp_path):
    games = as_pgn(play(Traits(weak_opening="Dutch Defense", weakness=350), 1500), tmp_path / "ada.pgn")
    done = CliRunner().invoke(
        make_app(), ["player", str(games), "-o", str(tmp_path / "ada.html"), "--format", "json"]
    )
    tables = json.loads(done.stdout)["tables"]
    assert {"kind", "name", "colour", "games", "elo", "lower", "upper"} <= set(tables["leaks"][0])
    assert "Dutch Defense, as Black" in (tmp_path / "ada.html").read_text(encoding="utf-8")
    verdict = whatwins.momentum(games).tables["verdict"].iloc[0]
    assert tables["verdict"][0]["claim"] == verdict["claim"]
    assert tables["verdict"][0]["estimate"] == pytest.approx(verdict["estimate"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("games", "tags", "says"),
    [
        (1, {}, "Too few games to tell"),
        (25, {"Opening": None, "Termination": None, "TimeControl": None}, "no opening names"),
        (300, {"UTCTime": None, "UTCDate": None}, "no dates"),
        (300, {"TimeControl": "-"}, "live games"),
        (300, {"Result": "1/2-1/2"}, "Nothing stands out"),
    ],
)
def test_what_is_missing_is_said(plain, tmp_path, games, tags, says):
    result = whatwins.player(as_pgn(plain.head(games), tmp_path / "ada.pgn", **tags), player="ada")
    text = " ".join(result.findings)
    assert says in text
    assert "no clock times" in text
    assert not re.search(r"\b(nan|None|NaT|inf)\b", text)
    assert result.answers[0].pinned and not result.answers[0].is_empty
    assert result.tables["repertoire"]["games"].sum() == games
    assert {"kind", "name", "colour", "games", "elo", "lower", "upper"} <= set(result.tables["leaks"])
    assert {chart for answer in result.answers for chart in answer.charts} <= set(checked_charts(result))


def test_a_table_of_results_alone(plain):
    games = plain.head(200)
    table = pd.DataFrame(
        {"White": "Ada", "Black": games["opponent"], "Result": games["score"]}
        | {"WhiteElo": games["rating"], "BlackElo": games["opponent_rating"]}
    )
    result = whatwins.player(table)
    assert result.tables["repertoire"].empty
    assert "neither opening names nor moves" in " ".join(result.findings)


def shuffling(plies, white_seconds, gift=0):
    """White takes so many seconds a move, and Black takes one. Both get the `gift` before move 6."""
    words = []
    for ply in range(plies):
        left = 1800 - ply // 2 * (1 if ply % 2 else white_seconds) + gift * (ply >= 10)
        words.append(f"{('Nf3', 'Nf6', 'Ng1', 'Ng8')[ply % 4]} {{ [%clk 0:{left // 60:02}:{left % 60:02}] }}")
    return " ".join(words)


def test_each_game_keeps_its_own_clocks_beside_a_very_long_one_and_an_abandoned_one(tmp_path):
    courses = [(450, 2, "Normal"), (8, 5, "Abandoned"), (70, 3, "Normal")]
    games = [
        pgn_game(
            n, "ann", f"rival{n}", moves=shuffling(plies, seconds), TimeControl="1800+0", Termination=end
        )
        for n, (plies, seconds, end) in enumerate(courses)
    ]
    result = whatwins.player(write_pgn(tmp_path / "games.pgn", games), termination=["normal", "abandoned"])
    used = result.tables["time_use"]
    assert used["games"].tolist() == [3, 2, 2]
    assert used["seconds"].tolist() == pytest.approx([10 / 3, 2.5, 2.5])
    assert used["opponent_seconds"].tolist() == [1, 1, 1]


def test_a_move_that_was_given_time_is_left_out_of_the_pace(tmp_path):
    games = [
        pgn_game(n, "ann", f"rival{n}", moves=shuffling(70, 3, gift=15 * n), TimeControl="1800+0")
        for n in range(3)
    ]
    used = whatwins.player(write_pgn(tmp_path / "games.pgn", games)).tables["time_use"]
    assert (used["seconds"].tolist(), used["opponent_seconds"].tolist()) == ([3, 3, 3], [1, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [[("ann", "bob")], [("ann", "bob"), ("cy", "dee"), ("ann", "cy")]])
def test_games_that_are_not_one_persons_say_what_to_do(tmp_path, pairs):
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(n, *pair) for n, pair in enumerate(pairs * 5)])
    with pytest.raises(DataError, match=r"not one person's.*--player NAME.*ann \(\d+ games\)"):
        whatwins.player(games)
    assert whatwins.player(games, player="Bob").tables["overview"][["games", "losses"]].iloc[0].tolist() == [
        5,
        5,
    ]
