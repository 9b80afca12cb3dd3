import json
from collections import Counter
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import whatwins
from tests.fake_services import START, Answer, FakeLichess, lichess_game
from whatwins import DataError, UsageError
from whatwins.api.loading import open_selection
from whatwins.cli.app import make_app
from whatwins.studies.cohort.study import CohortSettings, study

IN_BAND = {f"p{number}" for number in range(10, 21)}


def game(number, name, rating, title=None, **changes):
    played = lichess_game(number, name, f"weak{number}", **changes)
    played["players"]["white"] |= {"rating": rating, "ratingDiff": 0}
    played["players"]["white"]["user"]["title"] = title
    return played


GAMES = [
    *(game(n, f"p{n}", 1500 + 20 * n, "GM" if n > 27 else None) for n in range(30)),
    game(30, "risen", 1800),
    game(31, "Risen", 2300),
    game(32, "retired", 1800, createdAt=START - 40 * 86_400_000),
    game(33, "slow", 1800, clock={"initial": 600, "increment": 0}),
    game(34, "engine", 1800, "BOT"),
]
BAND = {"min_rating": 1700, "max_rating": 1900}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    (folder / "games.json").write_text(json.dumps(GAMES))
    whatwins.ingest(folder / "games.json", store=folder / "store")
    return folder / "store"


def drawn(store, **options):
    return whatwins.cohort(store, **options).tables["players"].player.tolist()


def test_the_band_is_for_the_latest_rating_of_active_players_in_one_pool(store):
    result = whatwins.cohort(store, **BAND)
    assert set(result.tables["players"].player) == IN_BAND
    assert "lichess/bullet" in " ".join(result.warnings)
    assert "40 players were asked for" in " ".join(result.warnings)
    assert set(drawn(store, **BAND, active_days=60)) == IN_BAND | {"retired"}
    assert drawn(store, **BAND, speed="rapid") == ["slow"]
    assert drawn(store, min_games=2) == ["Risen"]


def test_titles(store):
    assert set(drawn(store, title="gm")) == {"p28", "p29"}
    assert drawn(store, title=["BOT", "IM"]) == ["engine"]
    with pytest.raises(DataError, match="titled IM"):
        drawn(store, title="IM")


@pytest.mark.slow
def test_the_seed_fixes_the_draw_and_anyone_can_be_drawn(store):
    six = drawn(store, **BAND, players=6, seed=1, jobs=2)
    assert drawn(store, **BAND, players=3, seed=1, jobs=1) == six[:3]
    with open_selection([store], {}) as selection:
        draws = [study(replace(selection, seed=seed), CohortSettings(6, **BAND)) for seed in range(12)]
    counts = Counter(name for draw in draws for name in draw.tables["players"].player)
    assert counts.keys() == IN_BAND
    assert max(counts.values()) < 12


def test_histories_are_fetched_and_a_closed_account_stops_nothing(store, tmp_path, monkeypatch):
    histories = [lichess_game(100 + n, "p28", f"o{n}") for n in range(7)]
    with FakeLichess(histories).standing_in(monkeypatch, tmp_path / "downloads") as lichess:
        lichess.closed = {"p29"}
        flags = ["--title", "GM", "-o", tmp_path / "names.txt", "--store", tmp_path / "cohort"]
        run = CliRunner().invoke(
            make_app(), ["cohort", str(store), *map(str, flags), "--history-games=5", "--format=json"]
        )
        result = json.loads(run.stdout)
        lichess.faults["/api/"] = [Answer(503)] * 5
        with pytest.raises(DataError, match="not answering"):
            whatwins.cohort(store, **BAND, store=tmp_path / "other")
    assert sorted((tmp_path / "names.txt").read_text().split()) == ["lichess:p28", "lichess:p29"]
    assert {row["player"]: row["fetched"] for row in result["tables"]["players"]} == {"p28": 5, "p29": None}
    assert "p29 is closed" in " ".join(result["warnings"])
    assert whatwins.sql(tmp_path / "cohort", "SELECT white FROM games").white.tolist() == ["p28"] * 5


def test_players_from_elsewhere_are_drawn_but_never_looked_up(tmp_path):
    (tmp_path / "club.csv").write_text('White,Black,Result,WhiteElo,BlackElo\n"Doe, J",Roe,1-0,1800,1750\n')
    with pytest.raises(DataError, match="not a Lichess or Chess"):
        whatwins.cohort(tmp_path / "club.csv", output=tmp_path / "names.txt", store=tmp_path / "store")
    assert sorted((tmp_path / "names.txt").read_text().splitlines()) == ["Doe, J", "Roe"]
    assert not any("headers-only" in warning for warning in whatwins.cohort(tmp_path / "club.csv").warnings)


@pytest.mark.parametrize(
    "options", [{"players": 0}, {"title": "King"}, {"active_days": 0}, {"history_games": 5}]
)
def test_wrong_usage(store, options):
    with pytest.raises(UsageError):
        whatwins.cohort(store, **options)
