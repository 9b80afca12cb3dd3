"""`--where` on games of chess, against the same filter in pandas."""

import pytest
from typer.testing import CliRunner

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from whatwins.api.loading import open_database, open_selection, selected
from whatwins.cli.app import make_app
from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.filters import Filters
from whatwins.render.account import account
from whatwins.studies.momentum.chess import luck
from whatwins.studies.momentum.groups import Group
from whatwins.studies.momentum.settings import MomentumSettings

LINES = (
    "1. e4 { [%clk 0:01:00] } c5 { [%clk 0:01:00] } 2. Nf3 { [%clk 0:00:58] }",
    "1. d4 { [%clk 0:01:00] } d5 { [%clk 0:01:00] } 2. c4 { [%clk 0:00:51] } e6 { [%clk 0:00:55] }",
    "1. e4 e5",
)
AWKWARD = "{0} FROM below; -- %s \\1 [bold]"


@pytest.fixture(scope="module")
def pgn(tmp_path_factory):
    games = [
        pgn_game(
            number,
            *(("ann", f"p{number % 7}") if number % 2 else (f"p{number % 7}", "ann")),
            moves=LINES[number % 3],
            ECO=("B20", "D30", "?", "C20", "B01")[number % 5],
            Opening="FROM below {x}" if number % 4 else "Other",
            WhiteElo=1400 + 7 * number,
            Result="1-0" if number % 11 % 2 else "0-1",
        )
        for number in range(120)
    ]
    return write_pgn(tmp_path_factory.mktemp("where") / "games.pgn", games)


@pytest.fixture(scope="module")
def store(pgn):
    whatwins.ingest(pgn, store=pgn.parent / "store")
    return pgn.parent / "store"


@pytest.fixture(scope="module")
def games(store):
    return whatwins.sql(store, query="FROM games ORDER BY started_at")


def ids(selection):
    found = selection.query("SELECT game_id FROM selected")["game_id"]
    assert selection.games == len(found) == sum(selection.map_parts(len, ["score"]))
    return set(found)


def third_clock(games):
    return games["clocks"].map(lambda clocks: clocks[2] if hasattr(clocks, "__len__") else 0)


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize(
    ("where", "in_pandas"),
    [
        ("eco LIKE 'B%' AND plies > 2", lambda g: g.eco.str.startswith("B", na=False) & (g.plies > 2)),
        (["eco = 'B20' OR eco = 'D30'", "Score = 1"], lambda g: g.eco.isin(["B20", "D30"]) & (g.score == 1)),
        ("eco != 'B20' -- not the Sicilian", lambda g: g.eco.notna() & (g.eco != "B20")),
        ("opening = 'FROM below {x}'", lambda g: g.opening != "Other"),
        ("moves.starts_with('e2e4 c7c5')", lambda g: g.moves.str.startswith("e2e4 c7c5")),
        ("clocks[3] > 55 AND \"MOVES\" LIKE 'e2%'", lambda g: third_clock(g) > 55),
        ("len(list_filter(clocks, lambda x: x < 52)) > 0", lambda g: third_clock(g) == 51),
        ("NOT ratings_estimated AND white_rating > 1800", lambda g: g.white_rating > 1800),
    ],
)
def test_it_keeps_the_games_that_pandas_keeps(store, games, where, in_pandas, is_held):
    expected = set(games.game_id[in_pandas(games)])
    assert 0 < len(expected) < len(games)
    with open_database([store], {"jobs": 2}) as database:
        if is_held:
            database.hold()
        selection = selected(database, {"where": where})
        assert ids(selection) == expected
        assert selection.query("SELECT DISTINCT typeof(moves) AS kind FROM selected").kind[0] == "BLOB"


def test_parts_are_tested_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 1)
    for part in range(4):
        games = [pgn_game(6 * part + number, moves=LINES[number % 3]) for number in range(6)]
        whatwins.ingest(write_pgn(tmp_path / f"{part}.pgn", games), store=tmp_path / "store")
    with open_selection([tmp_path / "store"], {"where": "moves LIKE 'd2d4%'", "jobs": 3}) as selection:
        assert len(selection.parts) == 4
        assert len(ids(selection)) == 8


def test_last_counts_the_games_that_meet_it(store, games):
    with open_selection([store], {"where": "moves LIKE 'd2d4%'", "last": 5, "player": "ann"}) as selection:
        assert ids(selection) == set(games.game_id[games.moves.str.startswith("d2d4")][-5:])


@pytest.mark.parametrize("where", ["plies = 4", "clocks[3] < 55", "moves.len() > 15", "duration > 5"])
def test_a_study_of_headers_reads_the_moves_that_it_names(pgn, where):
    assert whatwins.calibration(pgn, where=where).funnel[-2].games == 40
    assert whatwins.cohort(pgn, where=where, players=1, min_games=1).games == 40


def test_other_columns_leave_the_moves_unread():
    assert not Filters(where=("event = 'moves' -- plies",)).needs_moves


def test_it_is_in_the_funnel_the_account_and_the_settings(store):
    where = f"eco = 'B20' OR event = '{AWKWARD}'"
    result = whatwins.calibration(store, where=where)
    assert (f"where {where}", 24) in result.funnel
    assert f'96 not meeting "{where}"' in account(result)
    assert result.to_dict()["settings"]["where"] == [where]
    shown = CliRunner().invoke(make_app(), ["calibration", str(store), "--where", where]).stdout
    assert AWKWARD in " ".join(shown.split())


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("eco = ", "syntax error"),
        (" ", "takes a condition"),
        (True, "takes a condition"),
        ("true; SELECT 1", "one condition"),
        ("false) OR (true", "one condition"),
        ("true /* and", "one condition"),
        ("true\0 AND false", "one condition"),
        ("true, false", "one condition"),
        ("true ORDER BY 1", "one condition"),
        ("true UNION SELECT 1", "one condition"),
        ("plies > (SELECT avg(plies) FROM games)", "without subqueries"),
        ("lag(score) OVER () = 1", "or windows"),
        ("COLUMNS('rating') > 0", "must name its columns"),
        ("plies > ?", "must name its columns"),
        ("RANDOM() < 0.5", "random differs from run to run"),
        ("started_at > current_date - 30", "current_date differs"),
        ("age(started_at) < INTERVAL 1 YEAR", "age differs"),
    ],
)
def test_a_slip_is_told_before_anything_is_read(where, message):
    with pytest.raises(UsageError, match=message):
        whatwins.summary("no such file.pgn", where=where)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("plys > 3", "games have no column plys. Did you mean plies"),
        ('eco = "B20"', "no column B20.*single quotes"),
        ("key > 0", "no column key"),
        ("plies", "must be true or false"),
        ("plies > avg(plies)", "one game alone"),
        ("unnest(clocks) > 3", "one game alone"),
        ("eco::INT > 3", "Could not convert.*TRY_CAST"),
    ],
)
def test_what_the_games_cannot_be_tested_by_is_refused(store, where, message):
    with pytest.raises(UsageError, match=message):
        whatwins.summary(store, where=where)


@pytest.mark.parametrize(
    ("where", "hint"),
    [
        ("eco = 'd30'", "The column eco has 'D30', "),
        ("plies > 4", "The column plies runs from 2 to 4."),
        ("paired_by = 'pool'", "The column paired_by is empty throughout."),
    ],
)
def test_when_nothing_is_left_it_says_what_the_column_holds(store, where, hint):
    with pytest.raises(NoAnswerError, match=f"Nothing is left: none of the 120 .* {hint}"):
        whatwins.summary(store, where=["rated", where])


@pytest.mark.parametrize(
    ("where", "is_warned", "spoils_luck"),
    [
        ("hour(started_at) < 23", False, False),
        ("black_rating > 0", False, True),
        ("plies > 2", True, True),
        ("score = 1", True, True),
    ],
)
def test_choosing_by_the_opponent_or_the_result(store, where, is_warned, spoils_luck):
    with open_selection([store], {"where": where}) as selection:
        assert any("how the game went" in warning for warning in selection.warnings) == is_warned
        found = luck.measure(selection, Group([]), MomentumSettings(models=("luck",))).luck
    assert ("--where" in found.flaw + found.shortfall) == spoils_luck


@pytest.mark.slow
@needs_shared
def test_real_games_of_chesscom_have_the_ratings_that_sql_shows():
    source = SHARED / "data" / "formats" / "chesscom.pgn.zst"
    games = whatwins.sql(source, query="FROM games")
    with open_selection([source], {}) as everything:
        expected = ids(everything) & set(games.game_id[games.white_rating_after > games.white_rating])
    with open_selection([source], {"where": "white_rating_after > white_rating"}) as selection:
        assert ids(selection) == expected
        assert any("how the game went" in warning for warning in selection.warnings)
