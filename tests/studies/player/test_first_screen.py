"""Which answers open a player's page."""

from dataclasses import replace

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
    assert len(answers) == 1 + sum(len(part) for part in parts if isinstance(part, list))
    pinned = [answer.question for answer in answers if answer.pinned]
    assert [answer.question for answer in answers[: len(pinned)]] == pinned
    return pinned


def test_what_the_moves_show_comes_first_and_tilt_last():
    assert first_screen([], [MISTAKES, GAMES, PHASES], TILT, [LEADS, CLOCK]) == [
        *("mistakes", "games", "phases", "tilt")
    ]


def test_the_weightiest_other_finding_joins_them_with_its_size():
    parts = [], [MISTAKES, GAMES, PHASES], TILT, [HABIT, OPENINGS, LEAK]
    assert first_screen(*parts) == ["mistakes", "games", "phases", "leak", "tilt"]
    assert arranged(*parts)[3].brief == "-60 Elo (-90 to -30)"


def test_without_an_engine_other_answers_take_the_room_and_no_empty_one():
    others = [*empty(LEAK), LEADS, HABIT, CLOCK]
    assert first_screen([], empty(MISTAKES, GAMES, PHASES), TILT, others) == [
        "habit",
        "clock",
        "leads",
        "tilt",
    ]


def test_tilt_without_a_size_is_not_on_it():
    assert first_screen([], [MISTAKES], replace(TILT, charts=()), []) == ["mistakes"]


def test_a_comparison_that_was_asked_for_leads_whatever_it_found():
    asked = empty(Answer("compared", ""), Answer("in detail", ""))
    assert first_screen(asked, [MISTAKES, GAMES, PHASES], TILT, [LEAK]) == [
        *("compared", "mistakes", "games", "phases", "tilt")
    ]
