"""The paragraph of methods says what the run at hand did."""

from dataclasses import replace

import pandas as pd
import pytest

import whatwins
from tests.engines import scripted_engine
from whatwins.render.account import account
from whatwins.render.methods import with_methods
from whatwins.result import Result

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("methods") / "club.pgn"
    whatwins.simulate(path, games=900, players=6, variant="atomic")
    return path


@pytest.fixture(scope="module")
def contests(games):
    rows = whatwins.sql(games, "SELECT white, black, score, white_rating, black_rating FROM games LIMIT 300")
    return pd.DataFrame(rows), {"sides": "white,black", "outcome": "score"}


def assert_says(result, *said, but_not=()):
    assert [words for words in said if words not in result.methods] == []
    assert [words for words in but_not if words in result.methods] == []


def test_it_has_the_data_the_model_the_software_and_its_references(games):
    result = whatwins.calibration(games, seed=7, max_games=800, since="2001-02")
    assert_says(
        result,
        *("The games came from club.pgn; their dates run from", "Only a part of club.pgn", "simulated"),
        *("variant Atomic", "from 1 February 2001", account(result), "share a player (Aronow et al., 2015)"),
        f"whatwins {whatwins.__version__}, with the seed 7.",
        but_not=["computed", "half a win", "Mundlak"],
    )
    assert [work.partition(",")[0] for work in result.references] == ["Aronow", "Pav", "Pav"]
    assert (result.to_dict()["methods"], result.to_dict()["references"]) == (
        result.methods,
        result.references,
    )
    computed = with_methods(replace(result, settings=result.settings | {"ratings": "computed"}))
    assert_says(computed, "Ratings were computed", "Glickman")


def test_a_regression_follows_its_settings(games):
    within = whatwins.pieces(games, snapshot="early", drawn_games="half")
    assert_says(within, "first third", "half a win", "we quote values within players", but_not=["post on"])
    preset = whatwins.pieces(games, preset="atomic-post", min_rating=0, min_prior_games=0, snapshot="ply:8")
    assert_says(preset, "after 8 half-moves", "post on Atomic", "We quote the plain values")
    own = whatwins.worth(games, term="centre=(d4 = 'P')::INT", player="player1", max_games=400)
    assert_says(own, "centre=(d4 = 'P')::INT", "by opponent", "Too few players recurred", but_not=["Aronow"])


def test_an_engine_is_named_only_if_it_ran(games, tmp_path):
    whatwins.simulate(tmp_path / "standard.pgn", games=300, players=4)
    engine = scripted_engine(tmp_path)
    asked = {"engine": engine.path, "nodes": 100, "depth": 2}
    assert_says(whatwins.openings(tmp_path / "standard.pgn", **asked), "Scripted 1 searched", "100 nodes")
    assert_says(whatwins.openings(games, engine="auto", depth=2), "up to 2 half-moves", but_not=["nodes"])


def test_momentum_names_the_models_and_the_method_that_it_used(games):
    paper = whatwins.momentum(games, model="paper", prior="inverse-gamma", posterior_draws=80, history=3)
    assert_says(
        paper,
        *("Gee et al., 2025", "6 players", "last 3 games", "inverse-gamma(1, 1)", "80 samples", "R-hat"),
        but_not=["adjusted", "approximated", "verdict", "session"],
    )
    approximate = whatwins.momentum(games, model="strict", method="approximate", session_gap=90)
    assert_says(
        approximate,
        *("The adjusted model is", "The strict model (", "approximated", "within 90 minutes"),
        but_not=["paper model", "Markov", "Vehtari"],
    )


def test_a_tables_own_ratings_are_not_said_to_be_computed(contests):
    table, columns = contests
    assert_says(whatwins.calibration(table, **columns), "contests came from data frame 1", "were computed")
    given = whatwins.calibration(table, ratings="white_rating,black_rating", **columns)
    assert_says(given, "decided contests", but_not=["computed", "White"])
    at_home = whatwins.calibration(table.assign(host=table["white"]), home="host", **columns)
    assert_says(at_home, "and being at home,", but_not=["colour"])


@pytest.mark.usefixtures("few_draws")
def test_each_section_of_a_report_has_its_own(contests):
    table, columns = contests
    report = whatwins.report(table, **columns)
    assert_says(report, "On the contests we ran momentum, calibration")
    assert_says(report.sections[0], "replayed the same schedule 100 times", but_not=["colour", "berserk"])
    assert {section.provenance for section in report.sections} == {report.provenance}
    assert report.settings["command"] == report.provenance.command


def test_a_study_without_sentences_of_its_own_has_the_rest():
    result = with_methods(Result("new", "New", 1, {"seed": 0}))
    assert result.methods == f"We used whatwins {whatwins.__version__}, with the seed 0."
