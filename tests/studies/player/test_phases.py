"""Where the points go: the checkpoints of written games, and the steps in worlds where the truth is known."""

import math
from dataclasses import replace

import chess
import numpy as np
import pandas as pd
import pytest

from tests.chart_checks import check_spec
from tests.engines import scripted_engine
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from tests.simulated_phases import World, play, played_in, with_random_sides, with_sides
from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import open_engine
from whatwins.render.views import player_phases
from whatwins.result import Result
from whatwins.studies.player.comparing import ANALYSED_ARE_CHOSEN
from whatwins.studies.player.moves.checkpoints import checkpoints_of
from whatwins.studies.player.moves.phase_steps import steps_of
from whatwins.studies.player.moves.phases import _weakest, analyse, found_at, table_of

NO_ENGINE = NoEngine("")
# Morphy's game at the opera. 9. Bg5 leaves three men on White's home rank, and 16... Nxb8 six pieces.
OPERA = (
    "e4 e5 Nf3 d6 d4 Bg4 dxe5 Bxf3 Qxf3 dxe5 Bc4 Nf6 Qb3 Qe7 Nc3 c6 Bg5 b5 Nxb5 cxb5 Bxb5+ Nbd7 O-O-O Rd8 "
    "Rxd7 Rxd7 Rd1 Qe6 Bxd7+ Nxd7 Qb8+ Nxb8 Rd8#"
)
MIDDLEGAME, ENDGAME = 17, 32


def written(number, plies=33, *, white=True, notes=lambda ply: "", **tags):
    """One of Ada's games. `notes` gives the comment after so many half-moves."""
    moves = " ".join(f"{san} {{{notes(ply)}}}" for ply, san in enumerate(OPERA.split()[:plies], 1))
    sides = ("Ada", f"rival{number}") if white else (f"rival{number}", "Ada")
    return pgn_game(number, *sides, moves=moves, **tags)


def evaluated(ply):
    return f"[%eval {ply / 100}]" if ply < 33 else ""


def loaded(tmp_path, games, **options):
    return played_in(write_pgn(tmp_path / "games.pgn", games), player="Ada", **options)


def epd_after(plies):
    board = chess.Board()
    for san in OPERA.split()[:plies]:
        board.push_san(san)
    return board.epd()


def parts_of(found):
    return found.tables["phases"].set_index("phase")


@pytest.mark.slow
def test_an_engine_and_the_games_own_evaluations_give_the_same_checkpoints(tmp_path):
    def games(notes):
        return [
            written(0, notes=notes),
            written(1, white=False, notes=notes),
            written(2, 12, notes=notes),
            written(3, ENDGAME, notes=notes),
            written(4, 25, white=False, notes=notes, Termination="Time forfeit"),
        ]

    script = scripted_engine(tmp_path, scores={epd_after(ply): ply for ply in range(33)})
    with open_engine(script.path, "standard", 1) as engine:
        own = checkpoints_of(loaded(tmp_path, games(evaluated)), engine, 100)
        assert engine.nodes_asked == 0
        searched = checkpoints_of(loaded(tmp_path, games(lambda ply: "")), engine, 100)
    nan = math.nan
    wanted = [
        [MIDDLEGAME, ENDGAME, nan],
        [-MIDDLEGAME, -ENDGAME, nan],
        [nan, nan, nan],
        [MIDDLEGAME, nan, nan],  # given up as the endgame began
        [-MIDDLEGAME, nan, -25],
    ]
    for found in (own, searched):
        np.testing.assert_array_equal(found.games[["middlegame", "endgame", "flag"]], wanted)
    assert searched.evaluated_by == "Scripted 1, 100 nodes"


@pytest.mark.slow
def test_the_engine_is_spent_on_the_latest_games(tmp_path):
    played = loaded(tmp_path, [written(number, white=number % 2) for number in range(30)])
    with open_engine(scripted_engine(tmp_path).path, "standard", 1) as engine:
        found = found_at(checkpoints_of(played, engine, 100, most_positions=45))
    total = found.tables["phases_total"].iloc[0]
    assert (total["games"], total["first_game"]) == (22, played.games["started_at"].iloc[8])
    assert "your latest 22 games" in found.answers[0].detail
    assert list(parts_of(found).index) == ["opening", "middlegame", "endgame"]


def test_a_lead_on_the_clock_is_the_players_and_allows_for_the_increment(tmp_path):
    def notes(ply):
        return f"{evaluated(ply)} [%clk 0:00:{60 - ply if ply % 2 else 59:02}]"

    games = [
        written(0, notes=notes),
        written(1, white=False, notes=notes),
        written(2, notes=notes, TimeControl="60+1"),
        written(3, notes=notes, TimeControl="-", Event="Rated Correspondence game"),
        written(4, notes=evaluated),
    ]
    leads = checkpoints_of(loaded(tmp_path, games), NO_ENGINE, 100).games.sort_values("started_at")
    behind = math.log((29 + 3) / (59 + 3))
    wanted = [behind, -behind, math.log((29 + 23) / (59 + 23)), math.nan, math.nan]
    np.testing.assert_allclose(leads["endgame_lead"], wanted)


def test_games_that_cannot_be_judged_are_left_out(tmp_path):
    fen = chess.STARTING_FEN.replace("RNBQKBNR", "RNBQKB1R")
    games = [
        written(0, notes=evaluated, WhiteRatingDiff="+170"),
        *(written(number, notes=evaluated, WhiteRatingDiff="+6") for number in (1, 2, 3)),
        written(4, 2, notes=evaluated, FEN=fen, SetUp=1),
        written(5, 0),
        written(6, notes=lambda ply: evaluated(ply) if ply < 9 else ""),
        written(7, notes=evaluated, BlackElo=None),
    ]
    played = loaded(tmp_path, games, include_custom_positions=True)
    used = checkpoints_of(played, NO_ENGINE, 100).games.index
    assert list(played.games["game_id"][used]) == ["g0000001", "g0000002", "g0000003"]


@pytest.mark.parametrize(
    ("games", "headline"),
    [
        ([written(0, notes=evaluated)], "Too few games to tell"),
        ([written(number) for number in range(25)], "Too few of these games have evaluations"),
        ([written(number, 0) for number in range(25)], "These games have no moves"),
    ],
)
def test_games_that_cannot_say_get_an_empty_answer(tmp_path, games, headline):
    found = analyse(loaded(tmp_path, games), NO_ENGINE, 100)
    assert [(one.headline, one.is_empty) for one in found.answers] == [(headline, True)]
    assert not found.tables


@pytest.mark.slow
def test_twenty_like_games_without_dates_or_time_controls_get_a_plain_answer(tmp_path):
    absent = dict.fromkeys(["UTCDate", "UTCTime", "TimeControl"])
    games = [written(number, white=number % 2, notes=evaluated, **absent) for number in range(20)]
    found = analyse(loaded(tmp_path, games), NO_ENGINE, 100)
    assert "Over 20 games the parts add up to +0 Elo" in found.answers[0].detail
    assert parts_of(found)["points"].sum() == pytest.approx(0, abs=1e-9)
    assert not parts_of(found)["clear"].any()


def test_the_parts_add_up_to_the_score_against_the_ratings():
    made = play(World((100, 0, 0), gap=120, pace=1.1, berserk=0.1), 800)
    made.games.loc[::3, ["middlegame_lead", "endgame_lead"]] = np.nan
    expected = 1 / (1 + 10 ** (-made.games["gap"] / 400))
    surplus = made.games["score"] - expected
    np.testing.assert_allclose(steps_of(made).points.sum(axis=1), surplus, atol=1e-12)
    found = found_at(made)
    parts, total = parts_of(found), found.tables["phases_total"].iloc[0]
    assert list(parts.index) == ["opening", "middlegame", "endgame", "clock"]
    assert parts["points"].sum() == pytest.approx(surplus.sum()) == total["points"]
    assert parts["elo"].sum() == pytest.approx(total["elo"])
    # Rated that much higher, the player would have been expected to score about what they did.
    raised = 1 / (1 + 10 ** (-(made.games["gap"] + total["elo"]) / 400))
    assert (raised - expected).sum() == pytest.approx(surplus.sum(), rel=0.1)


def test_what_one_side_wins_the_other_loses():
    made = play(World((100, 0, -100), gap=80, pace=1.1, berserk=0.1), 500)
    other = with_sides(made, np.full(500, -1))
    np.testing.assert_allclose(steps_of(other).points, -steps_of(made).points, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "headline"),
    [
        (World((0, 0, -150)), "You lose points in the endgame"),
        (World((150, 0, 0), engine_scale=2), "You win points in the opening"),
        (World((150, 0, -150)), "You lose points in the endgame, and win them in the opening"),
    ],
)
def test_a_difference_is_put_where_it_belongs(world, headline):
    found = found_at(play(world, 6000))
    parts, answer = parts_of(found), found.answers[0]
    assert answer.headline == headline
    for row in parts[parts["clear"]].itertuples():
        assert f"{row.Index} {'costs' if row.elo < 0 else 'earns'} you {abs(row.elo):.0f} " in answer.detail
    assert parts["elo"][~parts["clear"]].abs().max() < 9
    assert (answer.is_empty, answer.sureness) == (False, "sure")


@pytest.fixture(scope="module")
def even_pace():
    return parts_of(found_at(play(World(pace=1), 4000)))["elo"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "sign"), [(World(pace=1.2), -1), (World(pace=0.8), 1), (World(pace=1, berserk=0.3), -1)]
)
def test_pace_and_berserk_move_the_clock_and_not_the_board(even_pace, world, sign):
    """The games have the same luck as those at an even pace."""
    found = found_at(play(world, 4000))
    change = parts_of(found)["elo"] - even_pace
    assert sign * change["clock"] > 50
    assert change.drop("clock").abs().max() < 0.1 * abs(change["clock"])
    assert "on the clock" in found.answers[0].headline
    assert f"clock {'earns' if sign > 0 else 'costs'} you" in found.answers[0].detail


@pytest.mark.slow
def test_blunders_in_time_trouble_belong_to_the_clock_where_clock_times_show_it():
    made = play(World(pace=1.25, haste=900), 8000)
    unread = replace(made, games=made.games.assign(middlegame_lead=np.nan, endgame_lead=np.nan))
    with_times, without = (steps_of(one).parts()["endgame"].value for one in (made, unread))
    assert without < -15
    assert abs(with_times) < abs(without) / 2


@pytest.mark.parametrize(
    "world", [World(gap=210, gaps=180, misrating=120), World(gap=-150, gaps=40, misrating=40), World(white=1)]
)
def test_the_pairings_make_no_phase_clear(world):
    assert not parts_of(found_at(play(world, 3000)))["clear"].any()


def test_with_nothing_clear_the_answer_bounds_the_loss_if_that_is_news():
    many, few = (found_at(play(World(), games)) for games in (1500, 40))
    bound = round(-parts_of(many)["lower"].min())
    assert many.answers[0].headline == f"No part of the game costs you more than {bound} Elo"
    assert (many.answers[0].is_empty, few.answers[0].is_empty) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(("phases", "named"), [((0, 0, 0), []), ((-200, 0, 0), ["opening"])])
def test_analysing_mostly_losses_makes_no_weakness_and_hides_none(phases, named):
    made = play(World(phases), 3000)
    games = made.games[(made.games["score"] == 0) | (made.games.index % 3 == 0)]
    found = found_at(replace(made, games=games, are_chosen=True, warning=ANALYSED_ARE_CHOSEN))
    parts = parts_of(found)
    assert (parts["elo"] < -3 * parts["std_error"]).all()
    assert list(parts.index[parts["clear"]]) == named
    assert ANALYSED_ARE_CHOSEN in found.answers[0].warning


@pytest.mark.slow
@pytest.mark.parametrize(("step", "are_chosen"), [(6, False), (40, True)])
def test_a_history_with_holes_is_chosen_though_the_engine_evaluates_it(tmp_path, step, are_chosen):
    games = [written(one, WhiteElo=1500 + step * one, WhiteRatingDiff="+6") for one in range(25)]
    with open_engine(scripted_engine(tmp_path).path, "standard", 1) as engine:
        checkpoints = checkpoints_of(loaded(tmp_path, games), engine, 100)
    assert checkpoints.are_chosen == ("only some of your games" in checkpoints.warning) == are_chosen


def test_a_part_that_earns_points_is_not_called_the_weakest():
    parts = pd.DataFrame({"phase": ["opening", "clock"], "elo": [20, 3], "lower": -12, "upper": 50})
    assert _weakest(parts) == ""
    assert _weakest(parts.assign(elo=[20, -3])).startswith("The clock looks weakest, at -3 Elo")


def test_a_few_expected_wins_show_nothing():
    made = play(World(gap=700, gaps=20), 60)
    found = found_at(replace(made, games=made.games[made.games["score"] == 1].head(30)))
    assert found.tables["phases_total"]["lower"].iloc[0] < 0
    assert found.answers[0].is_empty


def test_crazyhouse_has_no_endgame():
    made = play(World(), 200)
    found = found_at(replace(made, games=made.games.assign(endgame=np.nan), variant="crazyhouse"))
    assert list(parts_of(found).index) == ["opening", "middlegame"]
    assert parts_of(found)["elo"].sum() == pytest.approx(found.tables["phases_total"]["elo"].iloc[0])


def test_subsets_share_out_the_points():
    steps = steps_of(play(World((0, 0, -150)), 600))
    early = np.arange(600) < 200
    sums = [
        table_of(one).set_index("phase")["points"] for one in (steps, steps.take(early), steps.take(~early))
    ]
    pd.testing.assert_series_equal(sums[0], sums[1] + sums[2])
    assert steps.take(early).whole().std_error > 1.4 * steps.whole().std_error


@pytest.fixture(scope="module")
def champion():
    return checkpoints_of(played_in(SHARED / "data/histories/DrDrunkenstein.pgn.zst"), NO_ENGINE, 100)


@needs_shared
@pytest.mark.slow
def test_a_random_side_of_real_games_seldom_has_a_clear_part(champion):
    tables = [table_of(steps_of(with_random_sides(champion, seed))) for seed in range(20)]
    assert sum(table["clear"].any() for table in tables) <= 2


@pytest.mark.slow
def test_odd_and_even_games_differ_as_their_intervals_say():
    rng, halves = np.random.default_rng(0), []
    for seed in range(10):
        made = play(World(tuple(rng.normal(0, 150, 3)), pace=rng.uniform(0.85, 1.15)), 1200, seed)
        halves.append([table_of(steps_of(replace(made, games=made.games[first::2]))) for first in (0, 1)])
    odd, even = (pd.concat(tables, ignore_index=True) for tables in zip(*halves, strict=True))
    assert odd["elo"].corr(even["elo"]) > 0.8
    differences = (odd["elo"] - even["elo"]) / np.hypot(odd["std_error"], even["std_error"])
    assert 0.7 < np.sqrt((differences**2).mean()) < 1.3


def test_the_chart_has_each_part_and_the_whole():
    tables = found_at(play(World(pace=1.2), 300)).tables
    (chart,) = player_phases.charts(Result("player", "Ada", 300, {}, [], [], [], tables))
    check_spec(chart.spec)
    rows = chart.spec["data"]["values"]
    assert [row["phase"] for row in rows] == ["Opening", "Middlegame", "Endgame", "Clock", "In all"]
    assert sum(row["elo"] for row in rows[:-1]) == pytest.approx(rows[-1]["elo"], abs=0.01)
    assert (chart.name, chart.spec["height"]) == ("phases", 130)
