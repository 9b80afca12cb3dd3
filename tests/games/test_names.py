"""One person under several names: FIDE ids, likely pairs and `--alias`."""

import re
import shlex
import unicodedata
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.made_games import START, pgn_game, write_pgn
from whatwins import DataError, UsageError
from whatwins.api.commands import command_line
from whatwins.api.loading import open_database
from whatwins.games.keys import hashes, last_texts
from whatwins.games.store.manifest import Store

FULL, SHORT = "Quill, Tamsin", "Quill,T"
SAME = f"{FULL}={SHORT}"
LONG = " ".join(f"{n}. Nf3 Nf6 {n + 1}. Ng1 Ng8" for n in range(1, 12, 2))
APPEARANCES = """SELECT name, count(*) FROM (SELECT unnest([white, black]) AS name FROM games)
    WHERE name NOT LIKE 'rival%' GROUP BY name"""


def board_game(number, white, black=None, fide_id=None, **tags):
    """Played over the board, so without an id."""
    day = f"{datetime(2024, 1, 1) + timedelta(number):%Y.%m.%d}"
    usual = {"Event": "Marsh Open", "Site": "Fenwick", "Date": day, "UTCDate": None, "UTCTime": None}
    return pgn_game(number, white, black or f"rival{number}", **usual | {"WhiteFideId": fide_id} | tags)


@pytest.fixture
def pgn(tmp_path):
    files = (tmp_path / f"{number}.pgn" for number in range(99))
    return lambda *games: write_pgn(next(files), games)


@pytest.fixture
def named(pgn):
    """A file with a game for each name, or name and FIDE id."""

    def write(*people):
        people = [(one, None) if isinstance(one, str) else one for one in people]
        return pgn(*(board_game(n, name, fide_id=id) for n, (name, id) in enumerate(people)))

    return write


def games_of(*sources, **options):
    return dict(whatwins.sql(*sources, APPEARANCES, **options).to_numpy().tolist())


def warnings_of(*sources, **options):
    with open_database(sources, options) as database:
        return " ".join(database.name_warnings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("people", "expected"),
    [
        pytest.param([(SHORT, 7), (FULL, 7), SHORT], {FULL: 3}, id="an id holds for all of a name's games"),
        pytest.param([("Jussupow, A", 7), ("Yusupov, Artur", 7)], {"Yusupov, Artur": 2}, id="transliterated"),
        pytest.param([(SHORT, 0), (FULL, 0)], {SHORT: 1, FULL: 1}, id="0 is no id"),
        pytest.param(
            [(FULL, 999), ("Osier, Ben", 999), ("Vetch, Noor", 999)],
            {FULL: 1, "Osier, Ben": 1, "Vetch, Noor": 1},
            id="a number for unknown",
        ),
        pytest.param(
            [(SHORT, 7), (FULL, 7), (SHORT, 8), ("Quill, Tom", 8), SHORT],
            {FULL: 2, "Quill, Tom": 2, SHORT: 1},
            id="one spelling of two people",
        ),
        pytest.param([(FULL, 7), (FULL, 8)], {f"{FULL} (FIDE 7)": 1, f"{FULL} (FIDE 8)": 1}, id="namesakes"),
    ],
)
def test_fide_ids_say_who_is_who(named, people, expected):
    assert games_of(named(*people)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Adler,M", "Corvin,M"),
        ("Adler,M", "Marsh,A"),
        ("Marsh, Anna", "Marsh, Mariya"),
        ("Marsh, Anna", "Marsh,M"),
    ],
)
@pytest.mark.parametrize("own_id", [8, None])
def test_a_mistyped_fide_id_joins_nobody(named, name, other, own_id):
    source = named((name, 7), (name, 7), (other, own_id), (other, own_id), (other, 7))
    assert games_of(source) == {name: 2, other: 3}
    assert f"count apart: {name!r}, {other!r} (FIDE 7)" in warnings_of(source)
    assert not warnings_of(source, alias=f"{name}={other}")


@pytest.mark.slow
@pytest.mark.parametrize("fide_id", [7, None])
def test_accents_are_the_same_however_they_are_encoded(named, fide_id):
    composed, split = (unicodedata.normalize(form, "Pérez, José") for form in ("NFC", "NFD"))
    source = named((split, fide_id), split, composed)
    assert games_of(source) == {composed: 3}
    assert not warnings_of(source)
    assert whatwins.player(source, player=composed).games == 3
    assert games_of(named(split, "Pepe"), alias=f"Pepe={composed}") == {"Pepe": 2}


@pytest.mark.slow
def test_a_fide_id_joins_across_colours_and_tables(pgn, tmp_path):
    table = tmp_path / "games.csv"
    table.write_text(f'white,black,result,black_fide_id\nrival,"{FULL}",1-0,7\n')
    sources = pgn(board_game(0, SHORT, fide_id=7)), table
    assert games_of(*sources) == {FULL: 2}
    assert warnings_of(*sources) == f"Joined by FIDE id: '{FULL}' is also '{SHORT}'."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "other"),
    [
        (FULL, SHORT),
        (FULL, "Quill, T."),
        (FULL, "Tamsin Quill"),
        (FULL, "T. Quill"),
        (FULL, "Quill,Tamsin"),
        ("Núñez, José", "Nunez, Jose"),
        ("O'Hare, Mary-Ann", "OHare, Mary Ann"),
    ],
)
def test_a_likely_pair_comes_with_the_flag_that_joins_it(named, name, other):
    source = named(name, other)
    assert games_of(source) == {name: 1, other: 1}
    _, alias = shlex.split(warnings_of(source).partition("add ")[2])
    assert list(games_of(source, alias=alias).values()) == [2]
    assert not warnings_of(source, alias=alias)


@pytest.mark.slow
@pytest.mark.parametrize(
    "people",
    [
        [FULL, "Quill, Tom"],
        [FULL, "Quill, Tom", SHORT],
        [(FULL, 7), (SHORT, 8)],
        ["Wang, Yu", "Wang, Yue"],
        ["Wang,Yi", "Wang,Yinglun"],
        ["Real Marsh", "Real Marsh B"],
        ["Engine 3.1", "Engine 31"],
        ["dark_knight", "darkknight"],
    ],
)
def test_different_people_raise_no_alarm(named, people):
    assert not warnings_of(named(*people))


@pytest.mark.slow
def test_those_who_played_each_other_are_two(pgn):
    source = pgn(board_game(0, FULL, SHORT), board_game(1, FULL))
    assert not warnings_of(source)
    assert "have played each other" in warnings_of(source, alias=SAME)
    assert whatwins.summary(source, alias=SAME).games == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alias", "expected"),
    [
        ("ann=BOB", {"ann": 2, "cy": 1}),
        (["ann=bob", "bob=cy"], {"ann": 3}),
        (["bob=cy", "ann=bob"], {"ann": 3}),
        (["ann=bob", "bob=ann"], {"bob": 2, "cy": 1}),
        ({"Ann Lee": ["ann", "cy"]}, {"Ann Lee": 2, "bob": 1}),
    ],
)
def test_aliases_chain_and_may_give_a_new_name(named, alias, expected):
    source = named("ann", "bob", "cy")
    assert games_of(source, alias=alias) == expected
    assert not warnings_of(source, alias=alias)


@pytest.mark.parametrize("alias", ["ann", "=ann", "ann= "])
def test_an_alias_needs_two_names(named, alias):
    with pytest.raises(UsageError, match="--alias takes NAME=OTHER"):
        games_of(named("ann"), alias=alias)


def test_a_mistyped_alias_is_told(pgn):
    source = pgn(pgn_game(0, "annabel"), pgn_game(1, "cy"))
    assert re.search("'anabel', and nobody .* annabel", warnings_of(source, alias="cy=anabel"))


def test_a_new_name_that_is_nearly_a_players_is_told(named):
    assert "Did you mean Ann?" in warnings_of(named("Ann", "Bea", "Cy"), alias={"Anne": ["Bea", "Cy"]})


@pytest.mark.parametrize("option", ["alias", "player", "opening"])
def test_a_name_that_is_not_utf8_is_refused(named, option):
    with pytest.raises(UsageError, match=f"--{option} has .* not UTF-8"):
        whatwins.summary(named("Ann"), **{option: "Ann=Jos\udce9"})


def test_a_new_name_for_several_accounts_is_no_mistake(pgn):
    source = pgn(pgn_game(0, "ann", "annabell"), pgn_game(1, "cy"))
    assert not warnings_of(source, alias={"Annabel": ["ann", "cy"]})


def test_a_report_repeats_its_aliases_as_flags():
    line = command_line(whatwins.report, ["games.pgn"], {"alias": {FULL: [SHORT, "tq"]}})
    assert shlex.split(line)[3:] == ["--alias", SAME, "--alias", f"{FULL}=tq"]


def test_a_site_tells_namesakes_apart(pgn):
    source = pgn(pgn_game(0, "ann", "rival"), pgn_game(1, "bob", "rival"), board_game(2, "bob"))
    assert games_of(source, alias="ann=lichess:bob") == {"ann": 2, "bob": 1}
    assert "for all who are named so" in warnings_of(source, alias="ann=bob")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "games"),
    [
        ({"moves": LONG}, {"moves": LONG, "Event": "Marsh op"}, 1),
        ({"moves": LONG}, {"moves": LONG, "Result": "0-1"}, 2),
        ({"moves": LONG}, {"moves": LONG, "Date": "2023.05.05"}, 2),
        ({"moves": LONG, "Round": "1"}, {"moves": LONG, "Round": "3"}, 2),
        ({"moves": LONG, "Round": "10.123"}, {"moves": LONG, "Round": "10.123"}, 1),
        ({"Round": "1"}, {"Round": "3"}, 2),
        ({"Round": "1.2"}, {"Round": "1.2"}, 1),
        ({"moves": "", "Round": "1"}, {"moves": "", "Round": "3"}, 2),
        ({"moves": "", "Round": "1"}, {"moves": LONG, "Round": "3"}, 2),
        ({"moves": "", "Round": "3"}, {"moves": LONG, "Round": "3"}, 1),
        ({"moves": "", "Round": "?"}, {"moves": LONG, "Round": "3"}, 1),
        ({}, {}, 1),
        ({}, {"Event": "Marsh Blitz"}, 2),
        ({}, {"moves": "1. d4"}, 2),
        ({"moves": ""}, {"moves": LONG}, 1),
        ({"moves": ""}, {"moves": ""}, 1),
    ],
)
@pytest.mark.parametrize("by", ["alias", "FIDE id"])
def test_copies_count_as_they_would_under_one_spelling(pgn, first, second, games, by):
    fide_id, options = (None, {"alias": SAME}) if by == "alias" else (7, {})
    one = pgn(board_game(0, FULL, fide_id=fide_id, **first))
    alike, other = (pgn(board_game(0, name, fide_id=fide_id, **second)) for name in (FULL, SHORT))
    query = "SELECT white, score, plies FROM games ORDER BY ALL"
    assert_frame_equal(whatwins.sql(one, other, query, **options), whatwins.sql(one, alike, query))
    result = whatwins.summary(one, other, **options)
    assert (result.funnel[0].games, result.games) == (2, games)
    assert any("Counted once: 1 game" in warning for warning in result.warnings) == (games == 1)


def test_a_short_round_is_read_back_from_its_hash():
    short, lost = ["", "?", "7", "10.123", "final"], ["10.1234", "Quarter-final", "é"]
    players, starts = pa.array([f"player {n}" for n in range(8)]), np.arange(8) - 1
    hashed = hashes([players, pa.array(short + lost)], starts)
    assert last_texts(hashed, [players], starts) == short + [None] * len(lost)


def test_short_games_whose_rounds_are_lost_stay_and_are_told(pgn):
    source = pgn(board_game(0, FULL, Round="Quarter-final"), board_game(0, SHORT, Round="Semi-final"))
    assert games_of(source, alias=SAME) == {FULL: 2}
    assert "Counted separately: 1 result" in warnings_of(source, alias=SAME)


def test_results_without_moves_pair_off_between_sources_only(pgn):
    full, short = (board_game(0, name, moves="") for name in (FULL, SHORT))
    assert games_of(pgn(full, full, short), alias=SAME) == {FULL: 3}
    assert games_of(pgn(full, full), pgn(short, short, short), alias=SAME) == {FULL: 3}


def test_undated_results_stay_and_are_told(pgn):
    sources = [pgn(board_game(0, name, moves="", Date=None, Round=name)) for name in (FULL, SHORT)]
    assert games_of(*sources, alias=SAME) == {FULL: 2}
    assert "Counted separately: 1 result" in warnings_of(*sources, alias=SAME)


@pytest.mark.slow
def test_contestants_are_joined_and_no_contest_is_dropped():
    def league(*winners):
        return pd.DataFrame({"winner": winners, "loser": "Cy", "day": "2024-01-01"})

    columns = {"winner": "winner", "loser": "loser", "time": "day"}
    split, whole = league("José", "Jose", "Di", "José"), league("José", "José", "Di", "José")
    assert "--alias 'José=Jose'" in warnings_of(split, **columns)
    joined = whatwins.summary(split, alias="José=Jose", **columns)
    assert_frame_equal(joined.tables["ranking"], whatwins.summary(whole, **columns).tables["ranking"])
    assert not warnings_of(split, alias="José=Jose", **columns)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2, 6])
@pytest.mark.parametrize("remembered", [False, True])
def test_contest_tables_are_compared_under_aliases(tmp_path, rows, remembered):
    def league(ann):
        sides = {"winner": [ann, "Bo", "Cy", ann, "Bo", "Cy"], "loser": ["Bo", ann, ann, "Cy", "Cy", "Bo"]}
        return pd.DataFrame(sides | {"day": pd.date_range("2024-01-01", periods=6)}).head(rows)

    columns, alias = {"winner": "winner", "loser": "loser", "time": "day"}, "Ann Lee=A. Lee"
    first, second, store = league("A. Lee"), league("Ann Lee"), tmp_path / "store"
    whatwins.ingest(first, store=store, alias=alias if remembered else (), **columns)
    whatwins.ingest(second, store=store, alias=() if remembered else alias, **columns)
    assert games_of(store) == games_of(first, second, alias=alias, **columns) == games_of(second, **columns)
    assert not warnings_of(first, second, alias=alias, **columns)

    whatwins.ingest(first, store=tmp_path / "plain", **columns)
    (with_alias,), (plain,) = (Store.open(one).sources for one in (store, tmp_path / "plain"))
    for fact in ("keys", "digest", "checksum"):
        assert with_alias.table[fact] == plain.table[fact]


@pytest.mark.slow
def test_an_owner_is_found_under_two_spellings(named):
    source = named(*[FULL, SHORT] * 3)
    with pytest.raises(DataError, match=f"--alias '{SAME}'"):
        whatwins.player(source)
    assert whatwins.player(source, alias=SAME).games == 6
    assert whatwins.player(source, alias=SAME, player=SHORT).games == 6


@pytest.mark.slow
def test_accounts_keep_their_own_ratings(pgn):
    def account(name, first, rating):
        return pgn(
            *(
                pgn_game(first + 2 * n, name, f"rival{n}", WhiteElo=rating + 5 * n, WhiteRatingDiff="+5")
                for n in range(30)
            )
        )

    sources = account("ann", 0, 1500), account("bob", 1, 2100)
    result = whatwins.player(*sources, alias="ann=bob")
    assert result.games == 60
    assert result.tables["pools"].set_index("pool")["rating"].to_dict() == {
        "lichess/bullet (lichess:ann)": 1650,
        "lichess/bullet (lichess:bob)": 2250,
    }
    assert not any("rating" in warning for warning in result.warnings)
    curves = whatwins.summary(*sources, alias="ann=bob").tables["ratings"]
    assert set(curves.groupby("pool")["rating"].diff().dropna()) == {5}
    query = "SELECT DISTINCT white, white_account FROM games ORDER BY ALL"
    accounts = whatwins.sql(*sources, query, alias="ann=bob")
    assert accounts.to_numpy().tolist() == [["ann", "ann"], ["ann", "bob"]]


def test_chesscom_ratings_before_a_game_come_from_its_own_account(pgn):
    source = pgn(
        *(
            pgn_game(
                n,
                ("ann", "bob")[n % 2],
                f"rival{n}",
                at=START + timedelta(hours=n),
                Site="Chess.com",
                Link=f"https://www.chess.com/game/live/{n + 1}",
                WhiteElo=1000 + 900 * (n % 2) + n,
            )
            for n in range(8)
        )
    )
    query = "SELECT white_rating FROM games WHERE white_rating > 0 ORDER BY started_at"
    ratings = whatwins.sql(source, query, alias="ann=bob")["white_rating"]
    assert ratings.tolist() == [1000, 1901, 1002, 1903, 1004, 1905]


@pytest.fixture(scope="module")
def respelled(tmp_path_factory):
    """The same games twice: as played, and with one player spelled otherwise in every second game."""
    folder = tmp_path_factory.mktemp("respelled")
    whatwins.simulate(output=folder / "made.pgn", games=600, players=4)
    text = (folder / "made.pgn").read_text()
    text = re.sub(r'\[(Site|GameId) ".*"\]\n', "", text)
    text = text.replace(re.search(r'\[White (".*")\]', text)[1], f'"{FULL}"')
    spellings = iter([FULL, SHORT] * 600)
    (folder / "whole.pgn").write_text(text)
    (folder / "split.pgn").write_text(re.sub(FULL, lambda _: next(spellings), text))
    for name in ("whole", "split"):
        whatwins.ingest(folder / f"{name}.pgn", store=folder / name)
    return folder / "whole", folder / "split"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "options", "table"),
    [
        ("summary", {}, "players"),
        ("player", {"player": FULL}, "pools"),
        ("momentum", {"player": FULL}, "effects"),
        ("cohort", {"players": 4}, "players"),
    ],
)
def test_a_study_sees_the_games_as_if_spelled_alike(respelled, few_draws, command, options, table):
    whole, split = respelled
    joined = getattr(whatwins, command)(split, alias=SAME, **options)
    assert_frame_equal(joined.tables[table], getattr(whatwins, command)(whole, **options).tables[table])
    assert joined.settings["alias"] == [SAME]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["export", "positions"])
def test_written_tables_have_the_joined_name(respelled, tmp_path, command):
    whole, split = respelled
    getattr(whatwins, command)(whole, output=tmp_path / "whole.csv")
    getattr(whatwins, command)(split, output=tmp_path / "joined.csv", alias=SAME)
    plain, joined = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("whole", "joined"))
    assert list(joined) == list(plain)
    assert FULL in set(joined["white"])
    assert SHORT not in {*joined["white"], *joined["black"]}


@pytest.mark.slow
def test_a_store_remembers_and_forgets_an_alias(named, tmp_path):
    source, store, merged = named(FULL, SHORT), tmp_path / "store", tmp_path / "merged"
    assert SAME in whatwins.ingest(source, store=store, alias=SAME).findings[-1]
    parts = Store.open(store).parts
    other = named(SHORT, SHORT, SHORT)
    assert games_of(store) == {FULL: 2}
    assert games_of(store, alias=f"Tam={FULL}") == {"Tam": 2}
    whatwins.ingest(store, store=merged)
    whatwins.ingest(other, store=merged)
    assert games_of(merged) == games_of(store, other) == {FULL: 3}

    whatwins.ingest(store, store=store, alias=f"{SHORT}={SHORT}")
    assert games_of(store) == {FULL: 1, SHORT: 1}
    assert (Store.open(store).parts, Store.open(store).aliases) == (parts, ())


@pytest.mark.slow
def test_the_last_alias_decides(named, tmp_path):
    source, store = named("Ann", "Bea"), tmp_path / "store"
    for alias in ("Ann=Bea", "Bea=Ann"):
        whatwins.ingest(source, store=store, alias=alias)
    assert games_of(store) == {"Bea": 2}
    assert games_of(store, alias="Ann=Bea") == {"Ann": 2}
    whatwins.ingest(source, store=store, alias="Ann=Bea")
    assert games_of(store) == {"Ann": 2}


def test_a_store_of_contests_passes_on_its_aliases(tmp_path):
    table = pd.DataFrame({"winner": ["Ann", "Annie"], "loser": "Cy"})
    whatwins.ingest(table, store=tmp_path / "one", winner="winner", loser="loser", alias="Ann=Annie")
    whatwins.ingest(tmp_path / "one", store=tmp_path / "two")
    assert games_of(tmp_path / "two") == {"Ann": 2, "Cy": 2}


def test_an_import_tells_of_a_mistyped_alias(named, tmp_path):
    result = whatwins.ingest(named(FULL, SHORT), store=tmp_path / "store", alias=f"{FULL}=Quil,T")
    assert any("nobody here is named so" in warning for warning in result.warnings)


def test_only_what_an_alias_could_settle_is_a_doubt(pgn):
    people = [("Jussupow, A", 7), ("Yusupov, Artur", 7), (FULL, None), (SHORT, None)]
    games = pgn(*(board_game(number, name, fide_id=id) for number, (name, id) in enumerate(people)))
    with open_database([games], {}) as database:
        joined, still_apart = database.name_warnings
        assert joined.startswith("Joined by FIDE id")
        assert database.name_doubts == [still_apart]
    with pytest.raises(whatwins.DataError, match="No one name is in all of these games") as refusal:
        whatwins.player(games)
    assert SAME in str(refusal.value)
    assert joined not in str(refusal.value)
