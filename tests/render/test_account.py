"""The account of the games left out, from made-up funnels and from the filters' own."""

import re

import pandas as pd
import pytest

import whatwins
from whatwins.render.account import _worded, account, accounts
from whatwins.render.terminal import as_text
from whatwins.result import Answer, FunnelStep, Result

SELECTED = {"read": 1200, "finished": 1200, "not casual": 1000}
OPENING = "Read 1,200 games. Left out: 200 casual"


def study(name, steps=None, variant="standard", **verdict):
    funnel = [FunnelStep(*step) for step in (SELECTED | (steps or {})).items()]
    row = {"points": 1.0, "model": "adjusted", "players": 1, "reason_code": "models_not_asked"} | verdict
    tables = {"verdict": pd.DataFrame([row])} if verdict else {}
    return Result(name, name, 1, {"variant": variant}, funnel, tables=tables, answers=[Answer("Why?", "So")])


def fitted(rows, decided):
    return {"rows of focal players": rows, "fitted by the paper model": decided}


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        (study("calibration", {"not drawn": 900}), "; 100 drawn. Used: 900."),
        (study("mates", {"won on the board within 9 half-moves": 7}), ". Used: 1,000."),
        (study("summary", {"new step": 5}), '; 995 outside the filter "new step". Used: 5.'),
        (study("player", games=700), r". Used: 1,000. Tilt is judged on 700, .*"),
        (study("momentum", fitted(1000, 900), games=700), "; 100 drawn.*; 200 that could .* Used: 700."),
        (study("momentum", fitted(1700, 1600), games=700, players=9), "; 300 that are drawn, .* Used: 700."),
        (study("momentum", games=700, players=9), "; 300 that are drawn, .* Used: 700."),
        (study("momentum", fitted(1000, 900), games=80, model="luck"), ". Used: 80 pairs of .*"),
        (study("momentum", fitted(1000, 900), games=0, points=None), "; 100 drawn.* Used: 900."),
        (study("momentum", games=0, points=None), ". That leaves 1,000, from which each group takes .*"),
        (
            study("momentum", points=None, reason_code="games_unsuitable"),
            ". That leaves 1,000, which give no .*",
        ),
    ],
)
def test_the_account_ends_at_the_number_that_the_answer_uses(result, ending):
    assert re.fullmatch(OPENING + ending, account(result))


def test_contests_end_at_the_verdicts_too():
    result = study("momentum", {"decided and fitted": 900}, "contest", games=800)
    assert account(result).endswith("100 that repeat an earlier row. Used: 800.")


def test_the_terminal_gives_the_same_account():
    assert f"{OPENING}; 100 drawn. Used: 900." in as_text(study("study", {"not drawn": 900}))


def test_what_the_studies_of_a_report_share_is_said_once():
    decided = [study(name, {"not drawn": 900}) for name in ("calibration", "openings")]
    assert accounts([*decided, study("summary")]) == [
        ("Every study", f"{OPENING}. That leaves 1,000."),
        ("Ratings, Openings", "Left out: 100 drawn. Used: 900."),
        ("Summary", "Used: 1,000."),
    ]


@pytest.mark.slow
def test_each_filter_has_words_of_its_own(tmp_path):
    whatwins.simulate(tmp_path / "games.pgn", games=300, players=2, shape="histories", variant="atomic")
    filters = {"player": "player1", "colour": "white", "since": "2000", "speed": ["bullet", "blitz"]}
    filters |= {"min_rating": 1, "max_rating": 4000, "min_base": 1, "min_plies": 1}
    filters |= {"termination": "normal", "no_berserk": True, "no_tournaments": True, "last": 250}
    _, *steps = whatwins.summary(tmp_path / "games.pgn", **filters).funnel
    assert [step for step in steps if "outside the filter" in _worded(step).why] == []
