"""The declared columns are those of the real tables."""

from dataclasses import replace

import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.one_player import Traits, as_pgn, play
from tests.planted_traps import planted_study
from tests.simulated_leagues import LEAGUES, simulate_league
from tests.simulated_rankings import SIDES, own_league
from tools import write_results
from tools.columns import SHARED, TABLES
from whatwins.studies.catalogue import STUDIES

pytestmark = pytest.mark.slow

QUICK = {"posterior_draws": 40}
CONTESTS = {"winner": "winner", "loser": "loser", "time": "time"}
SAME_COLUMNS = {"leaks": "strengths", "mates": "shortest"}


def names(*meanings):
    return [name for one in meanings for key in one for name in key.split()]


def required(table):
    return names(*(SHARED[name] for name in table.shared), table.own)


def declared_for(result):
    is_contests = result.settings.get("variant") == "contest"
    return [one for one in TABLES if one.study == result.study and one.contests in (None, is_contests)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each study of chess and of contests, plainly and under the options that add terms or columns."""
    folder = tmp_path_factory.mktemp("columns")
    many, own = folder / "many.pgn", folder / "own.pgn"
    whatwins.simulate(many, games=1200, players=4, shape="histories", variant="atomic")
    whatwins.simulate(own, games=600, players=1, shape="histories", variant="atomic")
    leaking = as_pgn(play(Traits(weak_opening="Scandinavian Defense"), 3000), folder / "leaking.pgn")
    evaluated = [pgn_game(number, "ann", f"r{number}", moves="1. e4 {[%eval 0.2]}") for number in range(20)]
    mated = "1. f3 { [%eval -0.5] } e5 { [%eval -0.6] } 2. g4 { [%eval #-1] } Qh4#"
    slips = [pgn_game(number, black=f"r{number}", moves=mated, Result="0-1") for number in range(3)]
    league = simulate_league(replace(LEAGUES["league"], contests=600))
    groups = {"compare": ["earlier", "later"], "model": "adjusted", **QUICK}
    reports = [whatwins.report(own), whatwins.report(league, **CONTESTS)]
    return [
        *reports,
        *(section for report in reports for section in report.sections),
        whatwins.player(leaking, compare="later"),
        whatwins.player(write_pgn(folder / "slips.pgn", slips)),
        whatwins.player(write_pgn(folder / "evaluated.pgn", evaluated)),
        whatwins.momentum(many, cohort={"pair": ["player1", "player2"]}, winner_loser=True, **groups),
        whatwins.momentum(many, method="approximate", model="adjusted", **QUICK),
        whatwins.momentum(many, model="luck"),
        whatwins.momentum(league, **CONTESTS, **groups),
        whatwins.calibration(many, drawn_games="half"),
        whatwins.openings(many, top=2),
        planted_study(folder),
        whatwins.pieces(many, passed_pawns=True),
        whatwins.worth(many, term="castled", by="rating"),
        whatwins.summary(many, last=10),
        whatwins.ranking(many, versus="player1,player2"),
        whatwins.ranking(own_league(0, contests=100)[0], **SIDES, home="first", versus="c1,c2"),
        whatwins.cohort(many),
        whatwins.cohort(many, alias={"player1": "player2"}),
    ]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: f"{table.study} {table.name}")
def test_a_table_has_its_declared_columns_and_no_others(results, table):
    found = [
        result.tables[name]
        for result in results
        for name in (table.name, SAME_COLUMNS.get(table.name))
        if table in declared_for(result) and name in result.tables
    ]
    assert any(len(frame) for frame in found)
    optional = set(names(table.optional))
    for frame in found:
        assert sorted(name for name in frame if name not in optional) == sorted(required(table))
    # `fetched` needs a site to fetch from, which the tests of `cohort` have.
    assert optional - {"fetched"} <= {name for frame in found for name in frame}


def test_each_studys_first_table_is_declared(results):
    assert {result.study for result in results} >= set(STUDIES)
    for result in results:
        assert next(iter(result.tables)) in [table.name for table in declared_for(result)]


def test_the_page_follows_the_declarations():
    assert write_results.PAGE.read_text(encoding="utf-8") == write_results.page(), "run make reference"
