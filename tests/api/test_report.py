import shlex
import shutil
from random import Random

import pandas as pd
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from whatwins.api.report import command_line
from whatwins.games.database import Database


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    whatwins.simulate(folder / "atomic.pgn", games=1500, players=3, shape="histories", variant="atomic")
    write_pgn(folder / "without-moves.pgn", [pgn_game(number, moves="") for number in range(30)])
    write_pgn(folder / "few.pgn", [pgn_game(50, Variant="Three-check")])
    return whatwins.report(folder)


def test_each_variant_is_studied_on_its_own(report):
    games = {(part.settings["variant"], part.study): part.games for part in report.sections}
    assert [study for variant, study in games if variant == "atomic"] == [
        *("momentum", "calibration", "openings", "pieces", "mates", "summary")
    ]
    assert (games["atomic", "summary"], games["standard", "summary"]) == (1500, 30)


def test_a_study_that_cannot_run_says_why(report):
    assert any(reason.startswith("Pieces, standard: ") for reason in report.skipped)
    assert "Every study, three-check: Too few games to tell anything (1 selected)." in report.skipped
    assert report.to_dict()["skipped"] == report.skipped


def test_no_games_is_an_error_and_writes_nothing(tmp_path):
    casual = write_pgn(tmp_path / "casual.pgn", [pgn_game(0, Event="Casual game")])
    with pytest.raises(whatwins.DataError, match="not casual"):
        whatwins.report(casual, output=tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_the_command_on_the_page_can_be_pasted():
    flags = {"player": ["a b", "$(c)"], "sides": ("x", "y"), "no_tournaments": True, "jobs": 2, "last": None}
    assert shlex.split(command_line("report", ["my games.pgn"], flags)) == [
        *("whatwins", "report", "my games.pgn", "--player", "a b", "--player", "$(c)"),
        *("--sides", "x,y", "--no-tournaments"),
    ]


@pytest.mark.parametrize(
    ("command", "at_a_terminal"), [("report", True), ("report", False), ("player", True)]
)
@pytest.mark.usefixtures("few_draws")
def test_open_shows_the_page_only_at_a_terminal(command, at_a_terminal, tmp_path, monkeypatch):
    shown = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("webbrowser.open", shown.append)
    monkeypatch.setattr("sys.stdout.isatty", lambda: at_a_terminal)
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(number, moves="") for number in range(30)])
    getattr(whatwins, command)(games, open=True, player="ann")
    page = tmp_path / f"whatwins-{command}.html"
    assert page.read_text(encoding="utf-8").lstrip().startswith("<!doctype html>")
    assert shown == ([page.resolve().as_uri()] if at_a_terminal else [])


@pytest.mark.usefixtures("few_draws")
def test_one_persons_report_opens_with_their_own_study_whatever_the_threads(tmp_path):
    games = tmp_path / "games.pgn"
    whatwins.simulate(games, games=600, players=1, shape="histories", variant="atomic")
    in_turn, side_by_side = (whatwins.report(games, jobs=jobs) for jobs in (1, 4))
    assert [section.study for section in in_turn.sections[:2]] == ["player", "momentum"]
    assert "player1" in in_turn.title
    assert in_turn.to_dict() == side_by_side.to_dict()


@pytest.mark.parametrize("filters", [{}, {"since": "2021-02"}, {"last": 40, "min_prior_games": 5}])
@pytest.mark.usefixtures("few_draws")
def test_a_store_that_is_read_once_gives_what_its_files_give(filters, tmp_path, monkeypatch):
    random = Random(0)
    games = [
        pgn_game(
            number,
            *random.sample(["ann", "bob", "cy"], 2),
            UTCDate=f"2021.0{1 + number // 100}.01",
            Result=random.choice(["1-0", "0-1"]),
            Variant=random.choice(["Standard", "Atomic"]),
            **({"Site": "https://example.org"} if number % 7 == 0 else {}),
        )
        for number in range(300)
    ]
    source, store = write_pgn(tmp_path / "games.pgn", games), tmp_path / "store"
    whatwins.ingest(source, store=store)
    with monkeypatch.context() as patch:
        patch.setattr("whatwins.studies.report.study.GAMES_IN_MEMORY", 0)
        from_files = whatwins.report(store, min_games=20, **filters)

    def hold_and_remove(database, hold=Database.hold):
        hold(database)
        shutil.rmtree(store)

    monkeypatch.setattr(Database, "hold", hold_and_remove)
    held = whatwins.report(store, min_games=20, **filters)
    assert {"momentum", "openings", "summary"} <= {section.study for section in held.sections}
    for section, expected in zip(held.sections, from_files.sections, strict=True):
        assert (section.funnel, section.warnings) == (expected.funnel, expected.warnings)
        for name, table in expected.tables.items():
            # A join can give the games in another order, which changes how sums round.
            pd.testing.assert_frame_equal(section.tables[name], table, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("memory", "is_held"), [("2GB", True), ("500MB", False)])
@pytest.mark.usefixtures("few_draws")
def test_a_store_is_held_only_if_memory_allows(tmp_path, monkeypatch, memory, is_held):
    held = []
    monkeypatch.setattr(Database, "hold", lambda database: held.append(database))
    source = pd.DataFrame({"white": "ann", "black": "bob", "result": "1-0", "round": range(70_000)})
    source = source.assign(white_rating=1500, black_rating=1500)
    source.loc[:29, "white"] = "cy"
    whatwins.report(source, player="cy", memory=memory)
    assert bool(held) == is_held
