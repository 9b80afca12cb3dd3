"""Values within players: against statsmodels, against planted truths, and on real games."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import whatwins
from tests.arrow_games import MadeSource, import_into
from tests.regression_oracles import (
    ELO,
    assert_same_tables,
    dyadic_covariance,
    glm,
    made_store,
    simulated_store,
)
from tests.shared_data import SHARED, needs_shared
from whatwins.games.store.manifest import Store
from whatwins.render.view import charts_of, shown_table
from whatwins.studies.shared.regression import fitting, rows, within

pytestmark = pytest.mark.slow

# After these White is a pawn down, level, and a pawn up.
LINES = np.array(["e4 d5 a3 dxe4 b3", "e4 d5 a3 a6 b3", "e4 d5 exd5 a6 a3"])
WITHIN = ["within_elo", "within_lower", "within_upper"]
FIGURE = r"(\S+) Elo \(95% interval (\S+) to ([^)]+)\)"


def row(result, term):
    return result.tables["effects"].set_index("term").loc[term]


def misrated(players, games):
    """Games between players whose ratings miss their strength, with the `lead` that they miss."""
    random = np.random.default_rng(0)
    white = random.integers(players, size=games)
    black = (white + random.integers(1, players, games)) % players
    missed, gap = random.normal(0, 100, players), random.integers(-100, 100, games)
    table = {"white": white, "black": black, "gap": gap, "lead": missed[white] - missed[black]}
    return pd.DataFrame(table | {"missed": missed[white], "luck": random.random(games)}), random


def stored(folder, games, lines, elo, **columns):
    games["score"] = 1.0 * (games["luck"] < expit((games["gap"] + games["lead"] + elo) / ELO))
    names = {side: [f"p{number}" for number in games[side]] for side in ("white", "black")}
    return made_store(folder, list(zip(lines, games["score"], games["gap"], strict=True)), **names | columns)


@pytest.fixture(scope="module")
def underrated(tmp_path_factory):
    planted = {"piece_values": "pawn=40", "line": "c4:0:0.3", "quick_wins": 0, "variant": "standard"}
    return simulated_store(
        tmp_path_factory.mktemp("underrated"), 20_000, players=2_000, world="underrated", **planted
    )


def test_it_is_a_logistic_fit_beside_what_a_column_for_each_player_makes_of_the_term(tmp_path):
    games, random = misrated(100, 1_000)
    pawns = np.digitize(games["lead"] + random.normal(0, 200, len(games)), [-100, 100]) - 1
    found = row(
        whatwins.pieces(stored(tmp_path, games, LINES[pawns + 1], 40 * pawns), snapshot="ply:4"), "pawn"
    )

    players = np.eye(100)[games["white"]] - np.eye(100)[games["black"]]
    control = players @ np.linalg.lstsq(players, pawns - pawns.mean())[0]
    terms = pd.DataFrame({"pawn": pawns, "control": control, "rating": games["gap"], "white": 1.0})
    fit = glm(games, terms)
    margin = 1.96 * max(fit.bse["pawn"], np.sqrt(dyadic_covariance(games, terms)[0, 0]))
    expected = ELO * (fit.params["pawn"] + np.array([0, -margin, margin]))
    np.testing.assert_allclose(found[WITHIN].astype(float), expected, atol=0.2)


def test_the_pawn_that_is_quoted_and_drawn_is_the_planted_one(underrated):
    pieces, worth = whatwins.pieces(underrated), whatwins.worth(underrated, term="pawn", contrast="2 pawn")
    for result in (pieces, worth):
        pawn = row(result, "pawn")
        assert pawn["within_lower"] < 40 < pawn["within_upper"] < pawn["wider_elo_lower"]
        assert f"{pawn['within_elo']:+.0f} Elo" in result.answers[0].headline
        assert f"would seem worth {pawn['elo']:+.0f} Elo" in result.findings[-1]
        drawn = next(charts_of(result)).spec["data"]["values"][0]
        assert drawn["elo"] == pytest.approx(pawn["within_elo"], abs=0.01)
    assert worth.answers[1].headline == f"About {2 * pawn['within_elo']:+.0f} Elo"


def test_the_move_that_the_underrated_choose_is_not_called_better(underrated):
    result = whatwins.openings(underrated)
    moves = result.tables["effects"].set_index("term").iloc[1:]
    c4, other = moves.loc["c2c4"], moves.loc["other"]
    assert not set(c4["group"]) & set(other["group"])
    assert all(set(c4["clustered_group"]) & set(letters) for letters in moves["clustered_group"])
    assert "cannot tell it from" in result.answers[0].detail
    assert not result.tables["tree"].query("line == 'c2c4'")["best"].any()
    replies = result.tables["replies"].query("first == 'c2c4' and term != 'rating'")
    assert np.average(replies["within_elo"], weights=replies["games"]) == pytest.approx(
        c4["within_elo"], abs=2
    )


def test_the_tree_chooses_the_move_that_is_better_over_the_move_of_better_players(tmp_path):
    games, random = misrated(300, 9_000)
    chooses_c4 = random.random(len(games)) < expit(games["missed"] / 50)
    lines = np.where(chooses_c4, "c4 e5", "e4 e5")
    result = whatwins.openings(stored(tmp_path, games, lines, 50 * ~chooses_c4))
    assert row(result, "c2c4")["wider_elo_lower"] > row(result, "e2e4")["wider_elo_upper"]
    assert result.answers[0].headline == "e4" and result.answers[1].headline.startswith("1. e4")
    assert result.tables["best_line"]["gain_lower"].iloc[0] > 0


@pytest.mark.parametrize("others", [["e4"], ["e4", "d4"]])
def test_players_who_keep_to_one_move_are_compared_with_their_games_as_black(tmp_path, others):
    games, random = misrated(300, 6_000)
    lines = np.where(games["missed"] > 0, "c4", random.choice(others, len(games)))
    result = whatwins.openings(stored(tmp_path, games, lines, 0))
    pairs = result.tables["comparisons"].query("san == 'c4' or versus_san == 'c4'")
    assert len(pairs) == len(others) and (pairs["elo"].abs() > 100).all()
    assert (pairs["within_elo"].abs() < pairs["within_elo_margin"]).all()
    assert (pairs["within_elo_margin"] < 40).all()
    assert not re.search("[cde]4", result.answers[0].headline)


def test_a_preset_quotes_the_posts_plain_values_but_claims_only_what_holds_within_players(underrated):
    preset = {"preset": "atomic-post", "min_prior_games": 0, "min_rating": 0}
    pieces, openings = whatwins.pieces(underrated, **preset), whatwins.openings(underrated, **preset)
    pawn, c4 = row(pieces, "pawn"), row(openings, "c2c4")
    assert pawn["within_upper"] < pawn["elo"] and f"{pawn['elo']:+.0f} Elo" in pieces.answers[0].headline
    assert f"a pawn is worth {pawn['within_elo']:+.0f} Elo" in pieces.answers[0].detail
    drawn = next(charts_of(pieces)).spec["data"]["values"][0]
    assert drawn["elo"] == pytest.approx(pawn["elo"], abs=0.01)
    for result, name, effect in ((pieces, "pawn", pawn), (openings, "c4", c4)):
        plain = effect[["elo", "wider_elo_lower", "wider_elo_upper"]].tolist()
        assert printed(result)[name] == pytest.approx(plain, abs=0.051)
        assert "Within" in shown_table(result, "effects").headings
    assert openings.tables["tree"].set_index("line").loc["c2c4", "elo"] == c4["elo"]
    other = row(openings, "other")
    assert not set(c4["group"]) & set(other["group"])
    assert set(c4["clustered_group"]) & set(other["clustered_group"])
    assert "within players these games cannot tell it from" in openings.answers[0].detail


def test_a_reply_that_every_game_made_has_the_value_of_its_first_move(tmp_path):
    games, random = misrated(50, 400)
    result = whatwins.openings(stored(tmp_path, games, random.choice(["c4 e5", "e4 c6"], len(games)), 0))
    values, replies = ["elo", "wider_elo_lower", "within_elo"], result.tables["best_replies"]
    firsts = result.tables["effects"].set_index("term").loc[replies["first"]]
    assert len(replies) == 2
    np.testing.assert_array_equal(replies[values], firsts[values])


def test_a_best_line_says_which_of_its_moves_matter(tmp_path):
    games, random = misrated(300, 6_000)
    blunders = random.random(len(games)) < 0.5
    lines = np.char.add(random.choice(["c4 e5 ", "e4 e5 "], len(games)), np.where(blunders, "g4", "Nc3"))
    answer = whatwins.openings(stored(tmp_path, games, lines, -200 * blunders)).answers[1]
    assert answer.headline.endswith("e5 2. Nc3")
    assert answer.detail.endswith("Only the choice of Nc3 is shown to matter.")


@needs_shared
def test_charts_of_pieces_name_what_they_leave_out_and_count_their_own_games():
    result = whatwins.pieces(SHARED / "data" / "populations" / "lichess-2013-01.pgn.zst")
    charts = {chart.name: chart for chart in charts_of(result)}
    assert result.tables["side_by_side"]["early_within_pawns"].isna().all()
    assert "(where the pawn may be worth nothing): early." in charts["piece-values-in-pawns"].caption
    banded = result.tables["by_rating"].drop_duplicates("rating")["games"].sum()
    assert banded < result.games and charts["piece-values-by-rating"].games == f"{banded:,} decided games"
    assert charts["piece-values-by-ply"].games.startswith(
        f"up to {result.tables['by_ply']['games'].max():,} "
    )


def test_a_players_better_days_do_not_pass_for_the_move_of_those_days(tmp_path):
    """One player, who takes up c4 and becomes stronger than their rating at about the same time."""
    games, random = misrated(2, 3_000)
    progress = np.linspace(0, 1, len(games))
    games = games.assign(white=0, black=np.arange(len(games)) + 1, lead=300 * progress - 150)
    lines = np.where(random.random(len(games)) < progress, "c4", "e4")
    (pair,) = whatwins.openings(stored(tmp_path, games, lines, 0)).tables["comparisons"].to_dict("records")
    assert abs(pair["elo"]) > 60 and abs(pair["within_elo"]) < pair["within_elo_margin"] < 40


def test_the_pawns_that_a_berserk_player_loses_are_not_blamed_for_the_loss(tmp_path):
    games, random = misrated(100, 6_000)
    berserk = random.random(len(games)) < 0.3
    pawns = np.digitize(random.normal(-1.0 * berserk), [-0.5, 0.5]) - 1
    store = stored(tmp_path, games, LINES[pawns + 1], -250 * berserk, white_berserk=berserk.tolist())
    pawn = row(whatwins.pieces(store, snapshot="ply:4"), "pawn")
    assert pawn["within_lower"] < 0 < pawn["within_upper"] < pawn["wider_elo_lower"]


@pytest.mark.parametrize("white", [None, "regular"])
def test_there_are_none_where_opponents_do_not_recur_and_the_answer_says_so(tmp_path, white):
    random = np.random.default_rng(0)
    pawns = random.integers(-1, 2, 1_000)
    played = list(zip(LINES[pawns + 1], 1.0 * (random.random(1_000) < expit(pawns)), strict=True))
    result = whatwins.pieces(
        made_store(tmp_path, played, **{"white": white} if white else {}), snapshot="ply:4"
    )
    assert result.tables["effects"][WITHIN].isna().all(axis=None)
    assert f"{row(result, 'pawn')['elo']:+.0f} Elo" in result.answers[0].headline
    assert "Too few players recur" in result.answers[0].warning


def test_a_trait_of_the_player_has_none_beside_terms_that_do(underrated):
    result = whatwins.worth(underrated, term="odd=right(white, 1)::INT % 2 - right(black, 1)::INT % 2")
    assert np.isnan(row(result, "odd")["within_elo"]) and np.isfinite(row(result, "pawn")["within_elo"])
    assert f"{row(result, 'odd')['elo']:+z.0f} Elo" in result.answers[0].detail


def test_they_do_not_depend_on_parts_threads_or_memory(tmp_path, monkeypatch):
    store = simulated_store(tmp_path, 4_000, players=40)
    expected = [study(store, jobs=1) for study in (whatwins.worth, whatwins.openings)]
    (games,) = (part.read() for part in Store.open(store).parts)
    games = games.take(np.random.default_rng(0).permutation(len(games)))
    for third in range(3):
        import_into(
            tmp_path / "parts", MadeSource(f"{third}", games[1_400 * third :][:1_400], games_per_batch=1_400)
        )
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 1_500)
    for module in (rows, within, fitting):
        monkeypatch.setattr(module, "_SHARE_OF_ROOM", 0)
    for result in expected:
        assert result.tables["effects"]["within_elo"].count() > 5
        assert_same_tables(getattr(whatwins, result.study)(tmp_path / "parts", jobs=2), result)


@pytest.fixture(
    scope="module",
    params=[
        *("populations/lichess-2013-01", "populations/lichess-arena"),
        *("variants/antichess", "variants/eight-variants", "variants/chess960-league"),
    ],
)
def real(request, tmp_path_factory):
    store = tmp_path_factory.mktemp("real")
    whatwins.ingest(SHARED / "data" / f"{request.param}.pgn.zst", store=store)
    return store


def printed(result):
    """The table of effects as people see it: each term's value and the ends of its interval."""
    shown = shown_table(result, "effects")
    at = shown.headings.index("Elo")
    cells = {one[0]: [one[at], *one[at + 1].split(" to ")] for one in shown.rows if one[at]}
    return {term: numbers(texts) for term, texts in cells.items()}


def numbers(texts):
    return [float(text.replace(",", "")) for text in texts]


@needs_shared
def test_the_pieces_of_real_games_are_said_as_their_tables_show_them(real):
    result = whatwins.pieces(real)
    table, answer = printed(result), result.answers[0]
    said = re.findall(rf"(\w+) (?:is worth )?{FIGURE}", answer.detail)
    assert said
    for piece, *figures in said:
        assert numbers(figures) == pytest.approx(table[piece], abs=0.55)
    for piece, elo in re.findall(r"[Aa] (\w+) (\S+) Elo", answer.headline):
        assert float(elo) == pytest.approx(table[piece][0], abs=0.55)
    for term, at_random, *_ in shown_table(result, "side_by_side").rows:
        assert float(at_random) == pytest.approx(table[term][0], abs=0.55)
    has_pawns = "Pawns" in shown_table(result, "effects").headings
    assert has_pawns != ("measures no other piece" in result.findings[1])


@needs_shared
def test_the_usual_terms_keep_most_real_games_and_are_said_as_their_table_shows_them(real):
    result = whatwins.worth(real)
    assert result.games >= 0.75 * whatwins.pieces(real).games
    table, asked = printed(result), result.settings["term"]
    for figure in result.answers[0].figures:
        said = numbers(re.search(FIGURE, f"{figure.value} ({figure.note})").groups())
        assert any(said == pytest.approx(table[term], abs=0.55) for term in asked)
    clear = [term for term in asked if term in table and table[term][1] * table[term][2] > 0]
    counted = re.search(r"(\d+) of the \d+ terms clearly", result.answers[0].detail)
    named = [term for term in clear if term in result.answers[0].detail]
    assert len(clear) == len(named) + (int(counted[1]) if counted else 0)


@needs_shared
def test_arena_games_without_a_berserk_tag_are_fitted():
    result = whatwins.worth(SHARED / "data/variants/antichess.pgn.zst")
    assert result.games == 3_689 and "berserk" in result.settings["term"]
    assert row(result, "knights_on_rim")["elo"] == pytest.approx(17, abs=1)
