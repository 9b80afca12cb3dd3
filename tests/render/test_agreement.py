"""A page says a thing in one way, or says why two figures differ."""

from datetime import timedelta

import pandas as pd
import pytest

import whatwins
from tests.made_games import START, pgn_game, write_pgn
from tests.simulated_leagues import LeagueWorld, simulate_league
from whatwins.errors import NoAnswerError
from whatwins.render.view import Column, charts_of
from whatwins.text import points_text, share_text


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.004, "under 1%"), (0.64, "64%"), (0.996, "over 99%"), (1, "100%")]
)
def test_a_share_reads_as_none_or_all_only_if_it_is(share, text):
    assert share_text(share) == text


def test_an_ending_that_is_rare_is_not_said_never_to_happen(tmp_path):
    games = [pgn_game(0, Termination="Time forfeit"), *map(pgn_game, range(1, 300))]
    result = whatwins.summary(write_pgn(tmp_path / "games.pgn", games))
    (answer,) = [one for one in result.answers if one.question == "How do they end?"]
    assert [figure.value for figure in answer.figures] == ["over 99%", "under 1%"]


def test_an_interval_beyond_the_last_percent_is_said_once():
    table = pd.DataFrame({"lower": [0.996, 0.001, 0.98, 0.5], "upper": [0.999, 0.002, 0.999, 0.501]})
    cells = Column("lower", format="chance", upper="upper").cells(table)
    assert cells == ["over 99%", "under 1%", "98% to over 99%", "50% to 50%"]


def test_an_end_near_zero_keeps_its_side_in_a_table_as_in_a_sentence():
    table = pd.DataFrame({"lower": [-3.254, -0.04, 0, 1e-12], "upper": [-0.003, 2, 2, None]})
    cells = Column("lower", format="+z.1f", upper="upper").cells(table)
    assert cells == ["-3.3 to -0.003", "-0.04 to +2.0", "+0.0 to +2.0", "+0.0 or more"]
    assert points_text(-1.589, -3.254, -0.003) == f"-1.6 percentage points (95% interval {cells[0]})"
    assert points_text(0.04, 0.01, 0.07) == "+0.04 percentage points (95% interval +0.01 to +0.07)"
    assert Column("lower", format="+z.0%", upper="upper").cells(table[:1]) == ["-325% to -0.3%"]


@pytest.mark.slow
def test_the_chart_of_a_groups_check_counts_that_groups_games(tmp_path):
    whatwins.simulate(tmp_path / "games.pgn", games=600, players=1, shape="histories")
    options = {"compare": ["earlier", "later"], "check": ["permutation"], "permutations": 40}
    result = whatwins.momentum(tmp_path / "games.pgn", **options)
    counts = [one.games for one in charts_of(result) if one.name.startswith("permutation-players")]
    fitted = result.tables["comparison"].dropna(subset="subset").drop_duplicates("subset")["games"]
    assert len(counts) == 2
    assert counts == [f"{games} simulated games" for games in fitted]


def test_the_curves_that_find_no_room_are_named_one_by_one(tmp_path):
    names = [f"p{number:02}" for number in range(12)]
    games = [pgn_game(number, names[number % 12], f"other{number}") for number in range(36)]
    result = whatwins.summary(write_pgn(tmp_path / "games.pgn", games), player=names)
    (chart,) = [one for one in charts_of(result) if one.name == "ratings"]
    assert "p10 (bullet), p11 (bullet)." in chart.caption
    assert "fewer games" not in chart.caption  # each has three


def test_one_game_that_fails_a_filter_is_not_called_games(tmp_path):
    path = write_pgn(tmp_path / "games.pgn", [pgn_game(0, Event="Casual Bullet game")])
    with pytest.raises(NoAnswerError, match='the one standard game that reaches the filter "not casual"'):
        whatwins.summary(path)


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_the_share_that_opens_a_session_is_given_once(tmp_path):
    """Two games in three open a session. The arena's, which the verdict leaves out, come in one long run."""
    hours = [24 * (number // 3) + (0, 0.02, 5)[number % 3] for number in range(300)]
    hours += [3000 + number / 50 for number in range(40)]
    arena = {"Event": "Rated Bullet tournament https://lichess.org/tournament/abcdefgh"}
    games = [
        pgn_game(
            number,
            black=f"other{number}",
            at=START + timedelta(hours=hour),
            Result="1-0" if number**2 % 7 < 2 else "0-1",
            **(arena if hour >= 3000 else {}),
        )
        for number, hour in enumerate(hours)
    ]
    result = whatwins.momentum(write_pgn(tmp_path / "games.pgn", games))
    (advice,) = [warning for warning in result.warnings if "open a session" in warning]
    assert advice.startswith("67% of the games")
    assert advice in result.answers[0].warning


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_the_parts_of_an_effect_say_when_they_are_not_by_the_verdicts_model():
    table = simulate_league(LeagueWorld(contests=1500))
    result = whatwins.momentum(table, winner="winner", loser="loser", time="time")
    assert result.tables["verdict"]["model"].item() == "adjusted"
    assert ["need not add up" in answer.detail for answer in result.answers] == [False, True, True]


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_what_a_flag_asks_is_answered_as_the_findings_answer_it(tmp_path):
    whatwins.simulate(tmp_path / "games.pgn", games=1500, players=1, shape="histories")
    result = whatwins.momentum(tmp_path / "games.pgn", on_time=True, winner_loser=True)
    asked = [one for one in result.answers if one.question.startswith(("Does a win", "Does a loss"))]
    assert len(asked) == 4
    for answer in asked:
        assert f"{answer.headline}: {answer.detail}".lower() in [text.lower() for text in result.findings]


def test_an_import_calls_contests_what_the_studies_call_them(tmp_path):
    (tmp_path / "fights.csv").write_text("won,lost\nAda,Bo\nCy,Ada\n", encoding="utf-8")
    store = tmp_path / "store"
    first = whatwins.ingest(tmp_path / "fights.csv", store=store, winner="won", loser="lost")
    assert first.findings[0] == "Read 2 contests from 1 source."
    assert first.findings[-1].endswith("holds 2 contests, 2 more than before.")
    then = whatwins.ingest(write_pgn(tmp_path / "games.pgn", [pgn_game(0)]), store=store)
    assert then.findings[-1].endswith("holds 3 games, 1 more than before.")
