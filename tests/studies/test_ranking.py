"""The ranking minds its doubt, who is linked to whom, and who is still there."""

import re
from datetime import datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.browsers import DESKTOP, drawn, opened
from tests.chart_checks import checked_charts
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from tests.simulated_rankings import SIDES, own_league, standing_of
from whatwins.api.loading import open_selection

COLUMNS = {"winner": "winner", "loser": "loser", "time": "day"}
ROUNDS = [("a", "b"), ("b", "c"), ("a", "c"), ("b", "a"), ("a", "b"), ("c", "b"), ("b", "c")]


def daily(rows, start="2001-01-01"):
    return pd.DataFrame(rows, columns=["winner", "loser"]).assign(day=pd.date_range(start, periods=len(rows)))


def answer(result, question):
    return next(one for one in result.answers if one.question.startswith(question))


@pytest.fixture(scope="module")
def troop():
    """`old` beats everyone and leaves in 2001. `new` comes on the last day and beats the best, once."""
    return daily([("old", "a"), ("old", "b"), *ROUNDS] * 20 + ROUNDS * 60 + [("new", "a")])


@pytest.fixture(scope="module")
def ranked(troop):
    return whatwins.ranking(troop, **COLUMNS, versus=[("a", "C"), ("old", "a")])


def test_a_first_place_that_is_hardly_likelier_than_others_is_not_called_the_strongest(ranked):
    rows = [(f"fan{number}", "host") for number in [0, *range(30)]]
    headline = answer(whatwins.ranking(daily(rows), **COLUMNS), "Who is strongest").headline
    assert headline.startswith("Nobody stands out: fan0 ranks first, but is")
    assert answer(ranked, "Who is strongest").headline.startswith("a ranks first, and is")


def test_neither_the_departed_nor_the_barely_seen_rank_first(ranked):
    assert ranked.tables["ranking"][["rank", "player"]].to_numpy().tolist() == [
        [1, "a"],
        [2, "new"],
        [3, "b"],
        [4, "c"],
    ]
    assert ranked.tables["absent"]["player"].tolist() == ["old"]
    assert ranked.tables["ranking"]["chance_first"].sum() == pytest.approx(1)
    detail = answer(ranked, "Who is strongest").detail
    for part in ("As of 2002-08-24", "too few contests to rank first: new", "Not ranked: 1 contestant"):
        assert part in detail


def test_the_history_is_whole_and_says_who_led_when(ranked, troop):
    ratings, leaders = ranked.tables["ratings"], ranked.tables["leaders"]
    assert ratings["player"].tolist() == troop[["winner", "loser"]].to_numpy().ravel().tolist()
    longest = leaders.nlargest(2, "share")
    assert longest["player"].tolist() == ["a", "old"]
    assert abs(longest["to_date"].iloc[1] - troop["day"][troop["winner"] == "old"].max()) <= timedelta(1)
    assert leaders["share"].sum() == pytest.approx(1)
    assert checked_charts(ranked)["ratings"].choices == ["a", "b", "c", "new", "old"]


def test_a_match_has_its_chance_its_record_and_a_warning_for_the_departed(ranked):
    match = ranked.tables["versus"].iloc[0]
    assert match[["first", "second", "games", "wins", "losses"]].tolist() == ["a", "c", 80, 80, 0]
    assert 0.5 < match["lower"] < match["chance"] < match["upper"] < 1
    assert ranked.answers[0].question == "Would a beat c?"
    assert [one.warning[:31] for one in ranked.answers[:2]] == ["", "old was last seen on 2001-06-22"]


def test_as_of_a_date_is_the_table_cut_there(troop, ranked):
    then = whatwins.ranking(troop, **COLUMNS, as_of="2001-05")
    cut = whatwins.ranking(troop[troop["day"] < "2001-06"], **COLUMNS)
    assert then.tables["ranking"]["player"].tolist() == ["old", "a", "b", "c"]
    assert_frame_equal(then.tables["ranking"], cut.tables["ranking"], rtol=0.01, atol=0.01)
    np.testing.assert_allclose(
        then.tables["predictions"]["chance"], ranked.tables["predictions"]["chance"][:151]
    )


def test_long_after_the_last_contest_intervals_widen_with_a_warning(troop, ranked):
    later = whatwins.ranking(troop, **COLUMNS, as_of=2010)
    assert (later.tables["ranking"]["deviation"] > ranked.tables["ranking"]["deviation"]).all()
    assert "days before --as-of" in later.warnings[-1]


def test_summary_has_the_same_ranking_and_lists_the_absent(troop, ranked):
    listed = whatwins.summary(troop, **COLUMNS).tables["ranking"]
    assert_frame_equal(listed[listed["present"]], ranked.tables["ranking"])
    assert listed["player"][listed["rank"].isna()].tolist() == ["old"]
    own = whatwins.summary(troop, **COLUMNS, player="c", since="2002")
    assert (
        own.tables["ranking"]["player"].tolist() == own.tables["ratings"]["player"].unique().tolist() == ["c"]
    )
    assert own.tables["ranking"]["games"][0] == own.games == len(own.tables["ratings"])
    assert "ratings" in checked_charts(own)


def test_naming_a_contestant_drops_no_contest(troop, ranked):
    picked = whatwins.ranking(troop, **COLUMNS, player="B")
    assert_frame_equal(picked.tables["ranking"], ranked.tables["ranking"])
    assert picked.answers[0].headline == "Number 3 of 4"


@pytest.mark.parametrize("time", ["day", None])
def test_groups_that_never_meet_are_ranked_apart(time):
    women = daily([(winner.upper() + "x", loser.upper() + "x") for winner, loser in ROUNDS] * 30)
    table = pd.concat([daily([*ROUNDS, ("c", "d")] * 27), women])
    result = whatwins.ranking(table, **COLUMNS | {"time": time}, versus="a,Ax")
    ranking = result.tables["ranking"]
    assert ranking["group"].tolist() == [1, 1, 1, 1, 2, 2, 2]
    assert ranking["player"][ranking["rank"] == 1].tolist() == ["a", "Ax"]
    np.testing.assert_allclose(ranking.groupby("group")["rating"].mean(), 1500)
    assert result.tables["versus"][["chance", "lower", "upper"]].isna().all(axis=None)
    assert result.answers[0].headline == "These results cannot say"
    assert "ranking-group-2" in checked_charts(result)


def test_a_summer_break_and_a_slow_pace_are_no_departure():
    clubs = [(f"club{one}", f"club{(one + step) % 12}") for step in range(1, 12) for one in range(12)]
    rare = daily([("rare", "club0")] * 4).assign(day=pd.date_range("2000-01-01", periods=4, freq="120D"))
    table = pd.concat([rare, daily(clubs, "2000-10-01"), daily(clubs[:1], "2001-08-01")])
    assert len(whatwins.ranking(table, **COLUMNS).tables["ranking"]) == 13


def test_where_ranks_by_those_contests_alone():
    table = daily([("a", "b"), ("b", "a"), ("b", "a")] * 30).assign(court=["clay", "grass", "grass"] * 30)
    for study in (whatwins.ranking, whatwins.summary):
        ranking = study(table, **COLUMNS, where="court = 'clay'").tables["ranking"]
        assert ranking[["player", "games"]].to_numpy().tolist() == [["a", 30], ["b", 30]]


def test_rows_sorted_by_winner_do_not_crown_the_last_in_the_alphabet():
    table, strengths = own_league(0, contestants=10, contests=1000)
    pairs = np.where(table[["score"]] == 1, table[["first", "second"]], table[["second", "first"]])
    result = whatwins.ranking(daily(sorted(pairs.tolist())), winner="winner", loser="loser")
    assert result.tables["ranking"].set_index("player")["rating"].corr(strengths) > 0.95
    assert "grouped by winner" in result.warnings[-1]
    assert result.tables["leaders"].empty and result.tables["absent"].empty
    assert "ratings" not in checked_charts(result) and "arbitrary" in result.methods


def test_bouts_that_come_in_short_runs_keep_their_order():
    table, _ = own_league(0, contestants=10, contests=300)
    pairs = np.where(table[["score"]] == 1, table[["first", "second"]], table[["second", "first"]])
    result = whatwins.ranking(daily(pairs.repeat(3, axis=0)), winner="winner", loser="loser")
    assert result.tables["predictions"]["first"].tolist() == pairs[:, 0].repeat(3).tolist()


def test_a_group_of_another_year_and_an_absent_leader_are_named():
    earlier = daily([(winner + "x", loser + "x") for winner, loser in ROUNDS] * 20, "1995-01-01")
    later = daily([("old", "a"), ("old", "b"), *ROUNDS] * 20 + ROUNDS * 10)
    result = whatwins.ranking(pd.concat([earlier, later]), **COLUMNS)
    assert "one of 3, until 1995-05-20" in answer(result, "Who else").detail
    assert "old is rated higher, and was last seen on 2001-06-22" in answer(result, "Who is strongest").detail


def test_the_history_ends_at_the_rankings_doubt():
    tables = whatwins.ranking(daily([("a", "b"), ("b", "a")] * 50), **COLUMNS, steady=True).tables
    np.testing.assert_allclose(tables["ratings"]["deviation"].tail(2), tables["ranking"]["deviation"])


def test_the_study_gives_what_the_benchmarks_measure():
    table, _ = own_league(0, contestants=8, contests=300, draws=0.3)
    standing, names = standing_of(table)
    ranking = whatwins.ranking(table, **SIDES).tables["ranking"].set_index("player").loc[names]
    np.testing.assert_allclose(
        ranking[["rating", "deviation"]].T, [standing.rating, standing.deviation], atol=0.5
    )


@pytest.mark.parametrize(
    "versus", ["Ames, Al,Bo, Bea", "ames, al , bo, bea", ("Ames, Al", "Bo, Bea"), [("Ames, Al", "Bo, Bea")]]
)
def test_versus_takes_names_with_commas(versus):
    table = daily([("Ames, Al", "Bo, Bea")] * 3)
    match = whatwins.ranking(table, **COLUMNS, versus=versus).tables["versus"]
    assert match[["first", "second", "wins"]].to_numpy().tolist() == [["Ames, Al", "Bo, Bea", 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"versus": "a"}, "two names with a comma"),
        ({"versus": "a,A"}, "names a twice"),
        ({"versus": "a,nev"}, "Did you mean.*new"),
        ({"versus": "a,new", "as_of": "2001"}, "new has no result"),
        ({"player": ["a", "new"], "as_of": "2001"}, "new has no result"),
        ({"as_of": "2001", "time": None}, "--as-of needs dates"),
        ({"as_of": "31/12/2001"}, "--as-of takes a date"),
        ({"as_of": "2000"}, "Nothing is left"),
    ],
)
def test_what_cannot_be_answered_says_why(troop, options, message):
    with pytest.raises(whatwins.WhatwinsError, match=message):
        whatwins.ranking(troop, **COLUMNS | options)


@pytest.mark.parametrize("score", [0.5, 1])
def test_one_contest_is_enough(score):
    table = pd.DataFrame({"first": ["a"], "second": ["b"], "score": [score], "time": ["2001-01-01"]})
    result = whatwins.ranking(table, **SIDES)
    assert result.tables["predictions"]["chance"].tolist() == [0.5]
    assert ("are level" in result.answers[0].headline) == (score == 0.5)
    assert "ranking" in checked_charts(result)


def club_games(path, **tags):
    """400 games without ratings, and the players' true strengths."""
    table, strengths = own_league(1, contestants=8, contests=400, draws=0.2)
    results = table["score"].map({1: "1-0", 0: "0-1", 0.5: "1/2-1/2"})
    games = [
        pgn_game(
            number,
            white,
            black,
            at=datetime(2020, 1, 1) + timedelta(days=number),
            **{"Site": "Club", "WhiteElo": None, "BlackElo": None, "Round": number + 1, "Result": result}
            | tags,
        )
        for number, (white, black, result) in enumerate(
            zip(table["first"], table["second"], results, strict=True)
        )
    ]
    return write_pgn(path, games[::-1]), table, strengths


@pytest.mark.parametrize("tags", [{}, {"UTCDate": None, "UTCTime": None}, {"WhiteElo": 900, "BlackElo": 900}])
def test_chess_is_ranked_in_order_of_date_or_round(tmp_path, tags):
    path, table, strengths = club_games(tmp_path / "club.pgn", **tags)
    result = whatwins.ranking(path, versus="c0,c1")
    assert result.tables["predictions"]["first"].tolist() == table["first"].tolist()
    assert result.tables["ranking"].set_index("player")["rating"].corr(strengths) > 0.9
    assert {"chance_as_white", "chance_as_black"} < set(result.tables["versus"])


def test_games_of_one_day_without_rounds_have_no_history(tmp_path):
    path, *_ = club_games(tmp_path / "club.pgn", UTCDate="2020.01.01", UTCTime=None, Round=None)
    result = whatwins.ranking(path)
    assert result.settings["steady"] and result.tables["leaders"].empty
    assert "was constant" in whatwins.calibration(path).methods


def test_one_persons_unrated_games_give_no_rating_and_no_progress(tmp_path):
    unrated = {"WhiteElo": None, "BlackElo": None}
    games = [
        pgn_game(n, black=f"r{n}", Result="1-0" if n % 5 < n // 60 else "0-1", **unrated) for n in range(300)
    ]
    result = whatwins.player(write_pgn(tmp_path / "own.pgn", games), engine="none")
    assert answer(result, "Am I improving").is_empty and answer(result, "Where do I stand").is_empty
    assert "how strong the opponents were" in result.warnings[-1]
    assert "ratings" not in checked_charts(result)


def test_other_studies_get_the_rankings_ratings_with_a_note(tmp_path):
    path, *_ = club_games(tmp_path / "club.pgn")
    summary = whatwins.summary(path, player="c0", since="2020-06")
    assert summary.settings["ratings"] == "computed"
    assert "computed from their earlier results" in summary.warnings[-1]
    history = whatwins.ranking(path).tables["ratings"].query("player == 'c0'")
    # Since c0's last game but one, the results of others have moved that rating a little.
    assert summary.tables["players"]["last_rating"][0] == pytest.approx(history["rating"].iloc[-2], abs=15)
    assert 200 < whatwins.summary(path, min_prior_games=20, where="white_rating > 0").games < 340
    with pytest.raises(whatwins.DataError, match="needs the games' own"):
        whatwins.summary(path, min_rating=1600)


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("report", {"player": "player1"}),
        ("momentum", {"min_games": 10}),
        ("momentum", {"min_games": 10, "method": "approximate", "model": "adjusted"}),
        ("summary", {}),
        ("worth", {"term": "castled"}),
    ],
)
def test_every_study_takes_computed_ratings_as_if_they_were_the_files_own(twin_files, study, options):
    bare, rated = (getattr(whatwins, study)(path, **options) for path in twin_files)
    for one, other in zip(bare.sections or [bare], rated.sections or [rated], strict=False):
        if one.study == "ranking":
            break
        assert one.settings["ratings"] == "computed"
        assert one.findings == other.findings


@pytest.fixture(scope="module")
def twin_files(tmp_path_factory):
    """Games without ratings, and the same with the computed ones in their tags."""
    bare, rated = (tmp_path_factory.mktemp("twin") / "games.pgn" for _ in range(2))
    whatwins.simulate(bare, games=900, players=6, shape="pool")
    bare.write_text(re.sub(r"\[\w+(Elo|RatingDiff) .*\n", "", bare.read_text()))
    with open_selection([bare], {}) as selection:
        ratings = selection.query("SELECT game_id, white_rating, black_rating FROM selected")
    tags = {
        game: f'[WhiteElo "{white}"]\n[BlackElo "{black}"]\n' for game, white, black in ratings.to_numpy()
    }
    rated.write_text(re.sub(r'\[Site "(.*)"\]\n', lambda site: site[0] + tags[site[1]], bare.read_text()))
    return bare, rated


def test_a_sites_own_ratings_are_never_replaced(tmp_path):
    games = [pgn_game(number, BlackElo=1600 if number < 3 else None) for number in range(20)]
    summary = whatwins.summary(write_pgn(tmp_path / "games.pgn", games))
    assert (summary.games, "ratings" in summary.settings) == (3, False)


@pytest.mark.slow
def test_any_contestant_can_be_picked_and_saved(browser, troop, tmp_path):
    name = "</option><b>\"old' & gone"
    whatwins.ranking(troop.replace("old", name), **COLUMNS, player="a", output=tmp_path / "page.html")
    page = opened(browser, tmp_path / "page.html", DESKTOP)
    figure = page.locator("figure:has(.pick)")
    lines = figure.locator(".mark-line path").count()
    figure.locator("select").select_option(label=name)
    assert drawn(page) and figure.locator(".mark-line path").count() == lines + 1
    with page.expect_download() as download:
        figure.locator("[data-file$='.svg']").click()
    assert name in ElementTree.fromstring(download.value.path().read_bytes()).itertext()
    assert page.faults == []


@needs_shared
@pytest.mark.slow
def test_the_retired_are_not_ranked_in_tennis_and_a_final_listed_first_is_noticed():
    path = SHARED / "data" / "contests" / "tennis-atp.csv.zst"
    result = whatwins.ranking(path, winner="winner_name", loser="loser_name", time="tourney_date")
    assert "Roger Federer" in set(result.tables["absent"]["player"])
    assert result.tables["ranking"]["player"][0] == "Jannik Sinner"
    assert "final first" in result.warnings[-1]


@needs_shared
def test_large_gaps_between_baboons_give_about_the_upsets_that_they_promise():
    path = SHARED / "data" / "contests" / "baboons.csv"
    ratings = whatwins.ranking(path, winner="Winner", loser="Loser", time="Date").tables["ratings"]
    leads = -np.diff(ratings.groupby("player")["rating"].shift().to_numpy().reshape(-1, 2))
    leads = leads[np.abs(leads) >= 800]
    assert len(leads) > 1000
    assert np.sum(leads < 0) < 3 * np.sum(1 / (1 + 10 ** (np.abs(leads) / 400)))
