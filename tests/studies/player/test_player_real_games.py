"""The figures of real histories, against pandas and python-chess reading the same files."""

import io
import re
from functools import cache
from itertools import islice

import chess.pgn
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm

import whatwins
from tests.chart_checks import checked_charts
from tests.player_page import answer_to, check_headlines
from tests.shared_data import SHARED, needs_shared
from whatwins.render.view import charts_of

pytestmark = [needs_shared, pytest.mark.slow]
VALUES = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}


@cache
def read_history(name):
    """The rated standard games, from the player's side and in order."""
    text = pa.input_stream(SHARED / f"data/histories/{name}.pgn.zst").read().decode().replace("\r", "")
    texts = re.split(r"(?=\[Event )", text)[1:]
    games = pd.DataFrame([dict(re.findall(r'\[(\w+) "(.*)"\]', one)) | {"text": one} for one in texts])
    games = games.drop_duplicates("Site")
    white = games["White"].str.lower() == name.lower()

    def own(tag, is_own=white):
        return pd.to_numeric(games[f"White{tag}"].where(is_own, games[f"Black{tag}"]), errors="coerce")

    score = games["Result"].map({"1-0": 1, "0-1": 0, "1/2-1/2": 0.5})
    games = games.assign(
        white=white,
        score=score.where(white, 1 - score),
        gap=own("Elo") - own("Elo", ~white),
        change=own("RatingDiff"),
        at=pd.to_datetime(games["UTCDate"] + " " + games["UTCTime"], format="%Y.%m.%d %H:%M:%S"),
    )
    bots = (games.filter(like="Title") == "BOT").any(axis=1)
    kept = (games["Variant"] == "Standard") & games["gap"].notna() & games["score"].notna() & ~bots
    kept &= (games["Termination"] != "Abandoned") & ~games["Event"].str.lower().str.startswith("casual")
    return games[kept].sort_values("at", ignore_index=True)


def clocks_of(text, plies=None):
    found = islice(re.finditer(r"%clk (\d+):(\d+):(\d+)", text), plies)
    return [3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]) for clock in found]


@pytest.fixture(scope="module")
def club():
    name = "jishanshaikh4"
    return read_history(name), whatwins.player(
        SHARED / f"data/histories/{name}.pgn.zst", timezone="Asia/Kolkata"
    )


@pytest.fixture(scope="module")
def champion():
    return read_history("DrDrunkenstein"), whatwins.player(SHARED / "data/histories/DrDrunkenstein.pgn.zst")


def test_the_largest_historys_headlines_follow_from_its_tables(club):
    _, result = club
    check_headlines(result)
    assert {"Going berserk", "First game of a session"} <= set(result.tables["leaks"]["name"])


def test_a_berserk_that_clearly_costs_is_a_leak_however_many_openings_are_searched(champion):
    _, result = champion
    assert answer_to("What costs me most?", result).headline == "Going berserk"


ONE_PLAYERS = [
    *sorted(SHARED.glob("data/histories/*"), key=lambda file: file.stat().st_size)[:-1],  # the last is `club`
    *sorted(SHARED.glob("data/formats/chesscom*")),
    *sorted(SHARED.glob("data/formats/lichess-[2ab]*")),
    *sorted(SHARED.glob("data/variants/[ae]*")),
]


@pytest.mark.parametrize("file", ONE_PLAYERS, ids=range(len(ONE_PLAYERS)))
@pytest.mark.usefixtures("few_draws")
def test_headlines_follow_from_the_tables(file):
    check_headlines(whatwins.player(file, include_bots=True))


def test_the_repertoire_and_the_hours(club):
    games, result = club
    family = games["Opening"].str.split(r"[:,]| #", regex=True).str[0].str.strip()
    family = family.replace({"King's Pawn": "King's Pawn Game", "Queen's Pawn": "Queen's Pawn Game"})
    theirs = games.groupby([family, games["white"].map({True: "white", False: "black"})])
    theirs = theirs.agg(games=("score", "size"), score=("score", "mean"), rating_change=("change", "sum"))
    ours = result.tables["repertoire"].set_index(["name", "colour"])
    named = theirs.drop("?", errors="ignore")
    np.testing.assert_allclose(ours.loc[named.index, named.columns].fillna(0), named)
    assert result.games == len(games)
    assert ours.loc[("Scandinavian Defense", "black"), ["move", "chosen_by"]].tolist() == ["1... d5", "you"]
    assert ours.loc[("Sicilian Defense", "white"), ["move", "chosen_by"]].tolist() == ["1... c5", "opponent"]
    assert ours.loc[("Van't Kruijs Opening", "white"), ["move", "chosen_by"]].tolist() == ["1. e3", "you"]
    assert ours.loc[("Ruy Lopez", "black"), ["move", "chosen_by"]].tolist() == ["3. Bb5", "opponent"]

    live = games[games["TimeControl"] != "-"]
    by_hour = live.groupby((live["at"] + pd.Timedelta(hours=5.5)).dt.hour)["score"].agg(["size", "mean"])
    np.testing.assert_allclose(result.tables["hours"][["games", "score"]], by_hour)
    checked_charts(result)


def test_the_opening_that_took_most_points_is_named_but_is_no_leak(club):
    games, result = club
    black = games[~games["white"]]
    is_scandinavian = black["Opening"].str.startswith("Scandinavian")
    design = np.column_stack([is_scandinavian, black["gap"], np.ones(len(black))]).astype(float)
    assert sm.GLM(black["score"], design, sm.families.Binomial()).fit().pvalues.iloc[0] > 0.05
    assert "Scandinavian Defense" not in set(result.tables["leaks"]["name"])
    answer = next(one for one in result.answers if "as Black" in one.question)
    assert f"Scandinavian Defense, {-black['change'][is_scandinavian].sum():,.0f}" in answer.detail


def test_wins_on_time_and_pace_after_a_loss(club):
    games, result = club
    on_time = games[games["Termination"] == "Time forfeit"]["score"].value_counts()
    assert result.tables["endings"]["on_time"].tolist() == on_time[[1, 0.5, 0]].tolist()

    clocks = games["text"].map(lambda text: clocks_of(text, 30))
    usable = (games["TimeControl"] == "60+0") & clocks.map(lambda left: left[:2] == [60, 60])
    own = [left[0 if white else 1 :: 2] for left, white in zip(clocks, games["white"], strict=True)]
    used = pd.Series([60 - left[14] if len(left) > 14 else np.nan for left in own]).where(usable)
    follows = games["at"].diff() <= pd.Timedelta(minutes=5)
    after = used[follows].groupby(games["score"].shift()).mean()
    pace = result.tables["after_loss"].set_index("measure").loc["pace"]
    # The study also knows the games that are not selected, and when each ended: a third of a standard error.
    assert pace["after_loss"] - pace["after_win"] == pytest.approx(after[0] - after[1], abs=0.03)
    assert pace["clear"]


def test_each_chart_counts_its_own_games(champion):
    games, result = champion
    counts = {chart.name: chart.games for chart in charts_of(result)}
    assert counts["openings-as-white"] == f"{games['white'].sum()} games"
    assert f"from {counts['tilt']} of" in answer_to("Do I tilt?", result).detail
    with_full_clocks = sum(
        clocks_of(text, 2) == [60, 60] and len(clocks_of(text, 4)) == 4
        for text in games["text"][games["TimeControl"] == "60+0"]
    )
    assert counts["time-use"] == f"{with_full_clocks} games"


def test_time_use_and_time_trouble(champion):
    games, result = champion
    rows = []
    for game in games.itertuples():
        left, (base, increment) = clocks_of(game.text), map(int, game.TimeControl.split("+"))
        if len(left) > 1 and min(left[:2]) >= base:
            short = next((ply % 2 for ply, seconds in enumerate(left) if seconds < base / 10), None)
            last = min(len(left) // 2, 30)
            own = left[0 if game.white else 1 :: 2]
            pace = (own[14] - own[last - 1]) / (last - 15) + increment if last > 15 else np.nan
            rows.append((game.TimeControl, pace, short == (0 if game.white else 1), game.score))
    theirs = pd.DataFrame(rows, columns=["clock", "pace", "short", "score"])
    use = result.tables["time_use"].set_index(["time_control", "phase"]).loc["60+0", "middlegame"]
    assert use["seconds"] == pytest.approx(theirs.loc[theirs["clock"] == "60+0", "pace"].mean())
    trouble = result.tables["time_trouble"].iloc[0]
    assert trouble["games"] == theirs["short"].sum()
    assert trouble["score"] == pytest.approx(theirs.loc[theirs["short"], "score"].mean())


def first_lead(values, holds):
    for start in range(len(values) - holds + 1):
        window = np.array(values[start : start + holds], float)
        if (window >= 3).all() or (window <= -3).all():
            return np.sign(window[0])
    return 0


@pytest.mark.usefixtures("few_draws")
def test_leads_against_python_chess():
    games = read_history("DrDrunkenstein").tail(200)
    result = whatwins.player(SHARED / "data/histories/DrDrunkenstein.pgn.zst", last=200)
    leads = {"material": [], "evaluation": []}
    for row in games.itertuples():
        game, balance = chess.pgn.read_game(io.StringIO(row.text)), []
        board = game.board()
        for move in game.mainline_moves():
            board.push(move)
            counts = {
                piece: len(board.pieces(piece, True)) - len(board.pieces(piece, False)) for piece in VALUES
            }
            balance.append(sum(VALUES[piece] * count for piece, count in counts.items()))
        if row.Termination == "Normal" and row.score != 0.5 and not board.is_game_over():
            balance += balance[-1:] * 3
        pawns = [
            one.eval().white().score(mate_score=9999) / 100 if one.eval() else np.nan
            for one in game.mainline()
        ]
        side = 1 if row.white else -1
        leads["material"].append(side * first_lead(balance[:120], 4))
        leads["evaluation"].append(side * first_lead(pawns, 2))
    ours = result.tables["leads"].set_index("measure")
    for measure, lead in leads.items():
        ahead, behind = games["score"][np.array(lead) > 0], games["score"][np.array(lead) < 0]
        theirs = [len(ahead), (ahead < 1).sum(), len(behind), (behind > 0).sum()]
        assert ours.loc[measure, ["ahead", "thrown", "behind", "saved"]].tolist() == theirs


def test_berserk_against_statsmodels(club):
    games, result = club
    base = pd.to_numeric(games["TimeControl"].str.split("+").str[0], errors="coerce")
    first = pd.DataFrame([(clocks_of(text, 2) + [np.nan] * 2)[:2] for text in games["text"]])
    halved = first.le(np.ceil(base / 2), axis=0) & (base > 0).to_numpy()[:, None]
    own, other = halved[0].where(games["white"], halved[1]), halved[1].where(games["white"], halved[0])
    in_tournament = ~games["Event"].str.endswith(" game")
    controls = [other, in_tournament, games["gap"], games["white"], np.ones(len(games))]
    design = np.column_stack([own, *controls]).astype(float)
    fit = sm.GLM(games["score"], design, sm.families.Binomial()).fit()
    ours = result.tables["clock"].set_index("name").loc["Going berserk"]
    assert ours["games"] == own.sum()
    # The study also allows for the pool and for warming up.
    assert ours["raw_elo"] == pytest.approx(fit.params.iloc[0] * 400 / np.log(10), abs=ours["std_error"])


@pytest.mark.parametrize(
    ("file", "options", "says"),
    [
        ("formats/chesscom-archives", {}, "no engine evaluations"),
        ("formats/lichess-2016-no-times.pgn.zst", {}, "no times of day"),
        ("formats/lichess-analysed-games-only.pgn.zst", {}, "Games are missing"),
        ("variants/antichess.pgn.zst", {}, "usual worth"),
        ("variants/eight-variants.pgn.zst", {"variant": "chess960"}, "one starting position"),
    ],
)
@pytest.mark.usefixtures("few_draws")
def test_each_kind_of_history_says_what_it_lacks(file, options, says):
    result = whatwins.player(SHARED / "data" / file, **options)
    assert says in " ".join(result.findings + result.warnings)
    assert not re.search(r"\b(nan|None|NaT|inf)\b", " ".join(result.findings))
    charts = checked_charts(result)
    for answer in result.answers:
        assert {*answer.charts} <= {*charts}
        assert {*answer.tables} <= {*result.tables}


@pytest.mark.usefixtures("few_draws")
def test_a_rating_that_is_long_out_of_date_is_dated():
    result = whatwins.player(SHARED / "data/formats/chesscom-archives")
    assert "Your last game in bullet was in" in answer_to("Where do I stand?", result).detail


@pytest.mark.parametrize("file", ["variants/eight-variants.pgn.zst", "formats/chesscom-archives"])
def test_playing_on_is_momentums_figure_also_beside_correspondence_games(file):
    source = SHARED / "data" / file
    variant = whatwins.sql(source, "SELECT mode(variant) FROM games").iloc[0, 0]
    own = whatwins.player(source, variant=variant).tables["after_loss"].set_index("measure").loc["playing on"]
    momentum = whatwins.momentum(source, variant=variant, posterior_draws=40)
    row = momentum.tables["behaviour_differences"].iloc[0]
    assert [own["lower"], own["upper"]] == pytest.approx([-100 * row["upper"], -100 * row["lower"]])
