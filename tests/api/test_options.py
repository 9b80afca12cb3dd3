import doctest
import inspect
import shutil

import pytest
from typer.testing import CliRunner

import whatwins
from tests.engines import scripted_engine
from whatwins.cli.app import make_app
from whatwins.games.filters import Filters

FUNCTIONS = [name for names in whatwins.COMMANDS.values() for name in names]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("options") / "games.pgn"
    whatwins.simulate(path, games=3000, players=10, shape="histories")
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "serve"])  # which never returns
@pytest.mark.usefixtures("few_draws")
def test_the_docstring_examples_run(name, games, tmp_path, monkeypatch):
    shutil.copy(games, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("whatwins.api.demo._DEMO_GAMES", 3000)  # test_demo.py runs it at full size
    if name == "analyse":
        monkeypatch.setenv("WHATWINS_ENGINE", scripted_engine(tmp_path).path)
    examples = doctest.DocTestParser().get_doctest(
        getattr(whatwins, name).__doc__, {"whatwins": whatwins}, name, None, 0
    )
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_keyword_hides_from_the_signature(name):
    kinds = {parameter.kind for parameter in inspect.signature(getattr(whatwins, name)).parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds


def test_a_mistyped_keyword_gets_a_suggestion(games):
    with pytest.raises(whatwins.UsageError, match="Did you mean min_rating"):
        whatwins.summary(games, min_ratting=1)


@pytest.mark.slow
def test_a_list_of_sources_is_like_separate_arguments(games, tmp_path):
    other = tmp_path / "other.pgn"
    whatwins.simulate(other, games=200, seed=1)
    count = "SELECT count(*) FROM games"
    assert whatwins.sql([games, other], count).equals(whatwins.sql(games, other, count))
    assert whatwins.sql([games, other], count).iloc[0, 0] == 3200


@pytest.mark.parametrize(
    ("command", "meant"),
    [("momentum", "posterior_draws"), ("calibration", "drawn_games"), ("simulate", "draw_share")],
)
def test_a_part_of_an_options_name_is_answered_with_the_whole(command, meant):
    with pytest.raises(whatwins.UsageError, match=f"Did you mean .*{meant}"):
        getattr(whatwins, command)("games.pgn", draws=1)
    with pytest.raises(whatwins.UsageError, match=f"Did you mean .*--{meant.replace('_', '-')}"):
        CliRunner().invoke(make_app(), [command, "games.pgn", "--draws=1"], catch_exceptions=False)


def test_a_filter_counts_as_given_even_where_it_says_what_would_hold_anyway():
    assert Filters.from_options({"filter_side": "both"}).given() == {"filter_side": "both"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 10**30}, "--jobs takes a whole number from 1 to 1,024"),
        ({"jobs": 1.5}, "whole number"),
        ({"max_games": 10**400}, "--max-games takes a whole number from 1 to"),
        ({"min_base": float("nan")}, "--min-base takes a number of at least 0"),
        ({"seed": "1"}, "--seed takes a whole number"),
        ({"memory": "9" * 400 + "TB"}, "--memory"),
        ({"memory": "99999999999999TB"}, "--memory"),
    ],
)
def test_a_vast_or_odd_number_is_refused(games, options, message):
    with pytest.raises(whatwins.UsageError, match=message):
        whatwins.summary(games, **options)
