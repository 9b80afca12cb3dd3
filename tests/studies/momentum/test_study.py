"""The study from files to tables."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests.made_games import START, pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from whatwins.api.loading import open_selection
from whatwins.games.histories import count_games
from whatwins.render.view import charts_of
from whatwins.studies.momentum.chess import loading
from whatwins.studies.momentum.settings import MomentumSettings

QUICK = {"model": "paper", "posterior_draws": 40}
RATINGS = {"Ann": 1500, "Zoë": 1800, "Lee, Kim": 1850}


def career(name, first=0, games=120, **tags):
    """Against strangers, two minutes apart, with a whole chain of ratings. Every third game is blitz."""
    rng, rating = np.random.default_rng(first), RATINGS[name]
    for number in range(games):
        won, blitz = rng.random() < 0.5, number % 3 == 2
        change = 0 if blitz else 1 if won else -1
        own = {
            "Result": "1-0" if won else "0-1",
            "WhiteElo": 1000 if blitz else rating,
            "BlackElo": rating + rng.integers(-50, 50),
            "WhiteRatingDiff": f"{change:+d}",
            "TimeControl": "180+0" if blitz else "60+0",
            "WhiteTitle": "GM" if name == "Ann" else None,
        }
        at = START + timedelta(days=400 * (number >= 90), minutes=2 * number)
        yield pgn_game(first + number, name, f"x{first + number}", **{"at": at, **own, **tags})
        rating += change


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("momentum")
    games = [game for index, name in enumerate(RATINGS) for game in career(name, 1000 * index)]
    whatwins.ingest(write_pgn(folder / "games.pgn", games), store=folder / "store")
    return folder / "store"


def loaded(source, session_gap=None, **options):
    with open_selection([source], options) as selection:
        settings = MomentumSettings(session_gap=session_gap)
        players = loading.focal_players(selection, settings)
        return loading.load_history(selection, players, count_games(selection, players), settings, False)


def test_earlier_games_come_from_all_games_and_sessions_from_the_last_clock(tmp_path):
    def game(number, minute, white="ann", black="bob", **tags):
        return pgn_game(number, white, black, at=START + timedelta(minutes=minute), **tags)

    games = [
        game(9, 0),
        game(8, 5, "cy", "ANN", Variant="Atomic", WhiteElo=1600),
        game(7, 11, TimeControl="180+0", Event="Casual Blitz game"),
        game(6, 18, Result="1/2-1/2"),
        game(5, 19, Result="*"),
        game(4, 24, Termination="Time forfeit"),
    ]
    file = write_pgn(tmp_path / "games.pgn", games)
    history = loaded(file, player="ann").history
    assert history.score.tolist() == [1, 0, 1, 0.5, 1]
    assert history.colour.tolist() == [1, 0, 1, 1, 1]
    assert history.rating_gap.tolist() == [0, -100, 0, 0, 0]
    assert history.selected.tolist() == [True, False, False, True, True]
    assert history.on_time.tolist() == [False, False, False, False, True]
    assert history.starts_session.tolist() == [True, False, True, False, True]
    assert loaded(file, 6, player="ann").history.starts_session.tolist() == [True, False, False, True, False]


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_games_between_focal_players_are_counted_and_last_holds_for_each(tmp_path):
    results = np.random.default_rng(0).choice(["1-0", "0-1"], 60)
    games = [pgn_game(n, "ann", "bob" if n < 30 else f"x{n}", Result=results[n]) for n in range(60)]
    file = write_pgn(tmp_path / "games.pgn", games)
    result = whatwins.momentum(file, player=["ann", "bob"], posterior_draws=40)
    assert result.games == 90
    assert result.tables["comparison"].games.tolist() == [90, 60, 60]
    assert any("meet in 30 games (50.0%)" in warning for warning in result.warnings)
    history = loaded(file, player=["ann", "bob"], last=20).history
    assert np.bincount(history.player[history.selected]).tolist() == [20, 20]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("games", "warning"),
    [
        (list(career("Ann"))[::2], "has holes"),
        (career("Ann", Event="Rated Bullet tournament https://lichess.org/tournament/x"), "in tournaments"),
        (career("Ann", UTCTime=None), "no time of day"),
        (career("Ann", UTCTime="12:00:00"), "look rounded"),
    ],
)
def test_flawed_histories_get_a_warning(tmp_path, games, warning):
    result = whatwins.momentum(write_pgn(tmp_path / "games.pgn", games), posterior_draws=40)
    assert any(warning in text for text in [*result.warnings, result.findings[0]])
    assert result.findings[0].startswith("There is no verdict") == (warning != "has holes")


@pytest.mark.slow
def test_the_default_run_gives_three_models_whatever_the_jobs(store):
    result, threaded = (whatwins.momentum(store, jobs=jobs, seed=3) for jobs in (1, 2))
    effects = result.tables["effects"]
    terms = ["mu_beta", "gamma_colour", "gamma_rating", "tau_alpha", "tau_beta", "rho"]
    assert effects.groupby("model", sort=False).term.apply(list).to_dict() == {
        "paper": terms,
        "adjusted": terms,
        "strict": terms,
    }
    assert set(effects.status[effects.term == "gamma_colour"]) == {"not estimable"}
    assert result.posteriors["adjusted"].posterior.beta.shape == (4, 1000, 3)
    assert not any("holes" in warning for warning in result.warnings)
    assert result.to_dict() == threaded.to_dict()


def test_the_inverse_gamma_prior_pushes_players_apart(store):
    usual, wide = (
        whatwins.momentum(store, model="paper", prior=prior)
        .tables["effects"]
        .set_index("term")
        .lower["tau_beta"]
        for prior in ("half-normal", "inverse-gamma")
    )
    assert usual < 0.05 < 0.1 < wide


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_groups_are_fitted_apart(store):
    subsets = ["bullet", "180+0", "2022..", "earlier", "rapid"]
    result = whatwins.momentum(store, cohort=["gm", "1700-1900"], compare=subsets, history=[1, 5], **QUICK)
    games = result.tables["comparison"].query("history == 5").set_index(["cohort", "subset"]).games
    assert games["GM"].to_dict() == {"bullet": 80, "180+0": 40, "2022..": 30, "earlier": 60}
    assert games["1700-1900"].to_dict() == (2 * games["GM"]).to_dict()
    assert "paper, history 5, GM, bullet" in result.posteriors
    assert any(warning.startswith("GM, rapid: Nothing is left") for warning in result.warnings)
    alone = whatwins.momentum(store, player="Ann", speed="bullet", **QUICK).tables["players"]
    among = result.tables["players"].query("fit == 'paper, history 1, GM, bullet'")
    assert among.estimate.tolist() == alone.estimate.tolist()
    names = [chart.name for chart in charts_of(result)]
    assert "players-2" in names and len(set(names)) == len(names)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_names_as_people_save_it(store, tmp_path, encoding):
    file = tmp_path / "club.txt"
    file.write_bytes('lichess:zoë \r\n\r\n# members\r\n"Lee, Kim",\r\nnobody'.encode(encoding))
    result = whatwins.momentum(store, cohort=file, **QUICK)
    assert set(result.tables["players"].player) == {"Zoë", "Lee, Kim"}
    assert "club: Left out 1 name of no focal player: nobody." in result.warnings


@pytest.mark.parametrize(
    ("games_that_fit", "players", "rows", "words"),
    [(360, 3, 360, None), (250, 2, 240, "a random 2 of the 3"), (50, 1, 50, "the last 50 games")],
)
def test_what_does_not_fit_in_memory_is_left_out_aloud(
    store, monkeypatch, games_that_fit, players, rows, words
):
    monkeypatch.setattr(loading, "_BYTES_PER_GAME", (2 * 10**9 - loading.BYTES_AT_REST) // games_that_fit)
    found = loaded(store)
    assert (len(found.history.names), len(found.history)) == (players, rows)
    assert [words in warning for warning in found.warnings] == [True] * bool(words)
    assert pd.Timestamp(found.history.time[-1], unit="s").year == 2022


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "adjustd"}, "Did you mean adjusted"),
        ({"history": 0}, "--history"),
        ({"history": 1.5}, "--history"),
        ({"min_games": 0}, "--min-games"),
        ({"prior": "flat"}, "prior"),
        ({"cohort": "1900-1700"}, "low to high"),
        ({"cohort": "no-such-file"}, "a file of names"),
        ({"compare": "bulet"}, "Did you mean bullet"),
        ({"compare": "2021..2019"}, "--compare"),
        ({"compare": "1+x"}, "--compare"),
    ],
)
def test_wrong_arguments_fail_before_any_game_is_read(options, words):
    with pytest.raises(whatwins.UsageError, match=words):
        whatwins.momentum("no-such-games.pgn", **options)


@pytest.mark.parametrize(("result", "words"), [("1/2-1/2", "is a draw"), ("1-0", "different results")])
def test_games_that_cannot_answer_say_why(tmp_path, result, words):
    file = write_pgn(tmp_path / "games.pgn", career("Ann", Result=result))
    with pytest.raises(whatwins.DataError, match=words):
        whatwins.momentum(file)


@pytest.mark.slow
@pytest.mark.usefixtures("few_draws")
def test_every_chart_draws(store, tmp_path):
    result = whatwins.momentum(store, player=[*RATINGS, "x0", "x1"], posterior_draws=40, player_slopes=True)
    drawn = {
        file.stem.removeprefix("momentum-") for file in result.save_figures(tmp_path) if file.suffix == ".svg"
    }
    assert {"comparison", "players", "players-histogram", "players-alpha", "mean-effect", "rating"} <= drawn


@needs_shared
def test_a_real_export_that_mixes_speeds_and_is_mostly_arenas():
    result = whatwins.momentum(SHARED / "data/histories/Sarah-Sh.pgn.zst", posterior_draws=400)
    assert "In the tournaments the pairing follows results" in " ".join(result.warnings)
    assert not any("holes" in warning for warning in result.warnings)
