import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

import whatwins
from tests.made_games import START, pgn_game, write_pgn
from whatwins.api.loading import open_selection
from whatwins.errors import NoAnswerError


def numbers(source, **options):
    with open_selection([source], options) as selection:
        ids = selection.query("SELECT game_id FROM selected")["game_id"]
        assert selection.games == len(ids) == sum(selection.map_parts(len, ["score"]))
    return sorted(int(game_id[1:]) for game_id in ids)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [a] folder*")
    games = [
        pgn_game(0),
        pgn_game(1, Result="*"),
        pgn_game(2, Termination="Abandoned"),
        pgn_game(3, Event="Casual Bullet game"),
        pgn_game(4, "ann", "ANN"),
        pgn_game(5, BlackTitle="BOT"),
        pgn_game(6, BlackElo="?"),
        pgn_game(7, Variant="From Position", FEN="4k3/8/8/8/8/8/4P3/4K3 w - - 0 1", moves="1. e4"),
        pgn_game(8, Variant="Atomic"),
        pgn_game(9, TimeControl="180+2", WhiteElo=2000, Termination="Time forfeit"),
        pgn_game(10, "o'neil", "cy", Event="Rated Bullet tournament https://lichess.org/tournament/abcdefgh"),
        pgn_game(11, at=datetime(2021, 3, 31, 23, 59, 59), moves="1. e4"),
        pgn_game(12, at=datetime(2021, 4, 1), moves="1. e4 e5 2. Nf3 Ke3"),
    ]
    whatwins.ingest(write_pgn(folder / "mixed.pgn", games), store=folder / "store")
    return folder / "store"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 9, 10, 11, 12]),
        ({"include_casual": True}, [0, 3, 9, 10, 11, 12]),
        ({"include_bots": True}, [0, 5, 9, 10, 11, 12]),
        ({"include_custom_positions": True}, [0, 7, 9, 10, 11, 12]),
        ({"variant": "ATOMIC"}, [8]),
        ({"speed": "Blitz"}, [9]),
        ({"time_control": ["60", "180+2"]}, [0, 9, 10, 11, 12]),
        ({"termination": "Time forfeit"}, [9]),
        ({"termination": "abandoned"}, [2]),
        ({"min_base": 120}, [9]),
        ({"min_rating": 1900, "filter_side": "white"}, [9]),
        ({"max_rating": 1500}, [0, 10, 11, 12]),
        ({"min_plies": 3}, [0, 9, 10]),
        ({"no_tournaments": True}, [0, 9, 11, 12]),
        ({"player": "O'Neil"}, [10]),
        ({"since": "2021-03", "until": "2021.03.31"}, [11]),
        ({"since": "2021-04-01T02:00+02:00"}, [12]),
        ({"until": "2021-01"}, [0, 9, 10]),
    ],
)
def test_each_filter_keeps_the_right_games(mixed, options, kept):
    assert numbers(mixed, **options) == kept


def test_the_funnel_shows_each_default_dropping_its_game(mixed):
    with open_selection([mixed], {}) as selection:
        assert [games for _, games in selection.funnel] == [13, 12, 11, 10, 9, 8, 7, 6, 5]
        assert any("atomic" in warning for warning in selection.warnings)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"variant": "atomik"}, whatwins.UsageError, "Did you mean atomic"),
        ({"variant": "horde"}, whatwins.DataError, r"only: standard \(12\), atomic \(1\)"),
        ({"player": "oneil"}, whatwins.DataError, "Did you mean o'neil"),
        ({"min_rating": 1900}, whatwins.DataError, "both players rated at least 1900"),
        (
            {"variant": "standard", "since": "2021-01-30T12:05", "until": "2021-01-30T12:05"},
            whatwins.DataError,
            "--include-bots",
        ),
        ({"since": "2030"}, whatwins.DataError, "since 2030-01-01"),
        ({"since": "01/02/2021"}, whatwins.UsageError, "year first"),
        ({"since": "2022", "until": "2021"}, whatwins.UsageError, "later than"),
        ({"time_control": "60'; --"}, whatwins.UsageError, "seconds plus increment"),
        ({"last": 0}, whatwins.UsageError, "at least 1"),
        ({"memory": "lots"}, whatwins.UsageError, "2GB"),
    ],
)
def test_a_mistake_is_named(mixed, options, error, message):
    with pytest.raises(error, match=message):
        numbers(mixed, **options)


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    """Games in time order, with ties, that reach the store shuffled and in three imports."""
    chance = random.Random(1)
    games = [
        (number, *chance.sample("abcdeFGH", 2), START + timedelta(days=number // 3), chance.random() < 0.2)
        for number in range(300)
    ]
    texts = [
        pgn_game(number, white, black.swapcase(), at=at, Event="Casual game" if casual else "Rated game")
        for number, white, black, at, casual in games
    ]
    chance.shuffle(texts)
    folder = tmp_path_factory.mktemp("league")
    for third in range(3):
        whatwins.ingest(write_pgn(folder / f"{third}.pgn", texts[third::3]), store=folder / "store")
    return folder / "store", games


@pytest.mark.parametrize("side", ["both", "white"])
def test_prior_games_are_counted_in_time_order_before_other_filters(league, side, monkeypatch):
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 100)
    store, games = league
    played, kept = Counter(), []
    for number, white, black, at, casual in games:
        enough = played[white] >= 20 and (side == "white" or played[black] >= 20)
        if enough and not casual and at.month >= 2:
            kept.append(number)
        played.update([white, black])
    assert numbers(store, min_prior_games=20, filter_side=side, since="2021-02") == kept


@pytest.mark.parametrize("last", [1, 7, 1000])
def test_last_keeps_each_focal_players_own_last_games(league, last):
    store, games = league
    kept = set()
    for name in "aF":
        kept.update([number for number, *sides, _, casual in games if name in sides and not casual][-last:])
    assert numbers(store, player=["A", "f"], last=last) == sorted(kept)


def test_focal_players_are_owners_before_the_merely_active(league, tmp_path):
    own = write_pgn(tmp_path / "own.pgn", [pgn_game(1000 + n, "Zed", f"rival{n}") for n in range(400)])
    with open_selection([league[0]], {}) as selection:
        assert len(selection.focal_players(min_games=30)) == 8
        assert selection.dominant_player is None
    with open_selection([league[0], own], {}) as selection:
        assert [(player.name, player.games) for player in selection.focal_players(30)] == [("Zed", 400)]
        assert selection.dominant_player.name == "Zed"


def test_two_sites_are_never_pooled_silently(tmp_path):
    games = write_pgn(tmp_path / "two.pgn", [pgn_game(0), pgn_game(1, Site="Town hall")])
    with open_selection([games], {"player": "ann"}) as selection:
        assert [player.site for player in selection.focal_players()] == ["lichess", "other"]
        assert any("different scales" in warning for warning in selection.warnings)
    assert numbers(games, site="Lichess") == [0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("min_games", "last", "games"), [(50, 200, [200, 120, 60, 60]), (250, 50, [50]), (None, 70, [70, 70])]
)
def test_min_games_counts_the_games_before_last(tmp_path, min_games, last, games):
    names = ["a"] * 300 + ["b"] * 120 + ["c"] * 60 + ["d"] * 60
    file = write_pgn(tmp_path / "all.pgn", [pgn_game(n, name, f"rival{n}") for n, name in enumerate(names)])
    with open_selection([file], {"last": last}) as selection:
        assert [
            player.games for player in selection.with_min_games(min_games).focal_players(min_games)
        ] == games


@pytest.fixture(scope="module")
def repertoire(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repertoire")
    games = [
        pgn_game(0, "ann", "bo", ECO="B90", Opening="Sicilian Defense: Najdorf Variation, English Attack"),
        pgn_game(1, "cy", "ann", ECO="A10", Opening="English Opening"),
        pgn_game(2, "ann", "di", ECO="D80", Opening="Grünfeld Defense", BlackBerserk="true"),
        pgn_game(3, "ed", "ann", ECO="D30", Opening="Queen's Gambit Declined"),
        pgn_game(4, "ann", "cy"),
    ]
    whatwins.ingest(write_pgn(folder / "ann.pgn", games), store=folder / "store")
    return folder / "store"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"colour": "White", "player": "ann"}, [0, 2, 4]),
        ({"colour": "black", "player": "cy"}, [4]),
        ({"colour": "white", "player": ["ann", "cy"]}, [0, 2]),
        ({"opening": "english"}, [1]),
        ({"opening": "Najdorf"}, [0]),
        ({"opening": ["grunfeld defence", "Queen\u2019s gambit"]}, [2, 3]),
        ({"opening": "b90"}, [0]),
        ({"opening": "B20-D30"}, [0, 3]),
        ({"no_berserk": True}, [0, 1, 3, 4]),
    ],
)
def test_filters_on_colour_opening_and_berserk(repertoire, options, kept):
    assert numbers(repertoire, **options) == kept


def test_colour_is_the_owners_unless_a_player_is_named(tmp_path):
    games = [pgn_game(n, *("ann", f"rival{n}")[:: 1 if n % 10 else -1]) for n in range(30)]
    assert numbers(write_pgn(tmp_path / "ann.pgn", games), colour="black") == [0, 10, 20]
    games = [pgn_game(n, f"one{n}", f"other{n}") for n in range(30)]
    with pytest.raises(whatwins.UsageError, match="--player"):
        numbers(write_pgn(tmp_path / "all.pgn", games), colour="black")


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"player": "ann", "min_opponent_rating": 1600}, [1, 2]),
        ({"player": "ann", "max_opponent_rating": 1600}, [0, 1]),
        ({"player": "ann", "min_opponent_rating": 1401, "max_opponent_rating": 1799}, [1]),
        ({"player": ["ann", "di"], "min_opponent_rating": 1600}, [1, 3]),
    ],
)
def test_a_limit_on_the_opponents_rating_leaves_the_players_own_alone(tmp_path, options, kept):
    games = [
        pgn_game(0, "ann", "bo", WhiteElo=2000, BlackElo=1400),
        pgn_game(1, "cy", "ann", WhiteElo=1600, BlackElo=1000),
        pgn_game(2, "ann", "di", WhiteElo=1500, BlackElo=1800),
        pgn_game(3, "di", "cy", WhiteElo=1800, BlackElo=1700),
    ]
    assert numbers(write_pgn(tmp_path / "club.pgn", games), **options) == kept
    with pytest.raises(whatwins.UsageError, match="--player"):
        numbers(tmp_path / "club.pgn", min_opponent_rating=1600)


def test_an_opening_that_no_game_has_is_explained(repertoire, mixed):
    with pytest.raises(whatwins.DataError, match=r"Did you mean .?Sicilian"):
        numbers(repertoire, opening="Sicillian")
    with pytest.raises(NoAnswerError, match="no names of openings"):
        numbers(mixed, opening="Sicilian")
