"""Which answers open a player's page."""

from dataclasses import replace

import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from whatwins.result import Answer, Figure
from whatwins.studies.player.first_screen import arranged

MISTAKES, GAMES, PHASES = (Answer(name, "found", weight=1) for name in ("mistakes", "games", "phases"))
TILT = Answer("tilt", "Too few games to tell", charts=("tilt",), is_empty=True)
LEAK = Answer(
    "leak", "The Scandinavian", weight=1, figures=(Figure("Scandinavian", "-60 Elo", "-90 to -30"),)
)
HABIT, LEADS, CLOCK = Answer("habit", "", weight=0.6), Answer("leads", "", weight=0.3), Answer("clock", "")
OPENINGS = Answer("openings", "The Scandinavian", weight=0.7, boards="openings-as-black")


def empty(*answers):
    return [replace(answer, is_empty=True) for answer in answers]


def first_screen(*parts):
    answers = arranged(*parts)
    assert len(answers) == sum(map(len, parts))
    pinned = [answer.question for answer in answers if answer.pinned]
    assert [answer.question for answer in answers[: len(pinned)]] == pinned
    return pinned


def test_what_the_moves_show_comes_first_and_tilt_last():
    assert first_screen([], [MISTAKES, GAMES, PHASES], [TILT], [LEADS, CLOCK]) == [
        *("mistakes", "games", "phases", "tilt")
    ]


def test_the_weightiest_other_finding_joins_them_with_its_size():
    parts = [], [MISTAKES, GAMES, PHASES], [TILT], [HABIT, OPENINGS, LEAK]
    assert first_screen(*parts) == ["mistakes", "games", "phases", "leak", "tilt"]
    assert arranged(*parts)[3].brief == "-60 Elo (-90 to -30)"


def test_without_an_engine_other_answers_take_the_room_and_no_empty_one():
    others = [*empty(LEAK), LEADS, HABIT, CLOCK]
    assert first_screen([], empty(MISTAKES, GAMES, PHASES), [TILT], others) == [
        "habit",
        "clock",
        "leads",
        "tilt",
    ]


def test_tilt_without_a_size_is_not_on_it():
    assert first_screen([], [MISTAKES], [replace(TILT, charts=())], []) == ["mistakes"]


def test_a_comparison_that_was_asked_for_leads_whatever_it_found():
    asked = empty(Answer("compared", ""), Answer("in detail", ""))
    assert first_screen(asked, [MISTAKES, GAMES, PHASES], [TILT], [LEAK]) == [
        *("compared", "mistakes", "games", "phases", "tilt")
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moves", "adds"),
    [
        ("1. f3 e5 2. g4 Qh4#", "show where your points go"),
        ("1. f3 { [%eval -0.5] } e5 { [%eval -0.6] } 2. g4 { [%eval #-1] } Qh4#", "name better moves"),
    ],
)
def test_one_line_says_what_an_engine_would_add(tmp_path, moves, adds):
    games = [pgn_game(number, black=f"rival{number}", moves=moves, Result="0-1") for number in range(3)]
    result = whatwins.player(write_pgn(tmp_path / "games.pgn", games), engine="none")
    assert adds in result.note and result.note.endswith("--engine auto turns one on.")
    assert result.note in result.findings
    assert " ".join(str(result).split()).count(result.note) == 1
