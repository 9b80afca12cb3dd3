import json
import pickle
import shlex
import shutil
import subprocess
import sys
from random import Random

import pandas as pd
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from whatwins.api.commands import command_line
from whatwins.games import selection
from whatwins.games.database import Database
from whatwins.render.terminal import json_pieces

pytestmark = pytest.mark.slow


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
    for study in ("Momentum", "Openings", "Pieces"):
        assert f"{study}, standard: Too few games for an answer (30 selected)." in report.skipped
    assert any(reason.startswith("Mates, standard: ") for reason in report.skipped)
    assert "Every study, three-check: Too few games to tell anything (1 selected)." in report.skipped
    assert report.to_dict()["skipped"] == report.skipped


# The command line, on a store that each study reads from the disk, which fails just before `mates`.
FAILING_MIDWAY = """
import sys
from pathlib import Path
from whatwins.cli.app import main
from whatwins.studies.mates import study as mates
from whatwins.studies.report import study as report

def failing(selection, settings, study=mates.study):
    for part in Path(sys.argv[2]).rglob("*.parquet"):
        {failure}
    return study(selection, settings)

report.hold_if_small, mates.study = id, failing
main()
"""


@pytest.mark.parametrize(
    "failure", ["part.unlink()", "part.write_bytes(b'PAR1' + bytes(99) + part.read_bytes()[103:])"]
)
def test_a_lost_or_damaged_part_ends_the_report_and_is_no_skipped_study(tmp_path, failure):
    store, page = tmp_path / "store", tmp_path / "page.html"
    whatwins.ingest(write_pgn(tmp_path / "games.pgn", map(pgn_game, range(30))), store=store)
    command = [sys.executable, "-c", FAILING_MIDWAY.format(failure=failure), "report", store, "-o", page]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, page.exists()) == (1, "", False)
    assert done.stderr.startswith("Error: ")
    assert ".parquet" in done.stderr


@pytest.mark.parametrize(
    ("study", "options"),
    [("report", {}), ("worth", {"by": "variant"}), ("pieces", {"preset": "atomic-post"})],
)
def test_a_failure_while_choosing_games_is_passed_on_as_it_is(tmp_path, monkeypatch, study, options):
    def failing(database, filters, named, usual=selection.chosen_variant):
        if filters.variant == "atomic":
            raise whatwins.DataError("The disk failed.")
        return usual(database, filters, named)

    whatwins.simulate(tmp_path / "standard.pgn", games=200, players=20)
    whatwins.simulate(tmp_path / "atomic.pgn", games=100, players=20, variant="atomic")
    monkeypatch.setattr(selection, "chosen_variant", failing)
    with pytest.raises(whatwins.DataError, match=r"^The disk failed\.$"):
        getattr(whatwins, study)(tmp_path, **options)


def test_json_has_the_words_of_each_sections_answers(report):
    printed = json.loads("".join(json_pieces(report)))
    assert printed == report.to_dict()
    assert any(section.answers for section in report.sections)
    for section, in_json in zip(report.sections, printed["sections"], strict=True):
        assert in_json["answers"] == [
            {"question": one.question, "headline": one.headline, "detail": one.detail, "warning": one.warning}
            | {"sureness": one.sureness, "is_empty": one.is_empty}
            | {"figures": [figure._asdict() for figure in one.figures]}
            for one in section.answers
        ]


def test_a_section_shows_itself_also_after_pickling(report, tmp_path):
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.to_dict(), repr(copy)) == (report.to_dict(), repr(report))
    assert all(isinstance(result, whatwins.Result) for result in (copy, *copy.sections))
    section = copy.sections[1]
    section.to_html(tmp_path / "page.html")
    for shown in (repr(section), section._repr_html_(), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert section.title in shown
    assert "calibration" in section.charts()
    assert tmp_path / "calibration-effects.csv" in section.save_figures(tmp_path)


def test_a_filter_of_chess_leaves_out_only_the_contests(tmp_path):
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(number, Opening="Sicilian") for number in range(30)])
    contests = pd.DataFrame({"winner": list("abcd"), "loser": list("bcda")})
    whatwins.ingest(games, store=tmp_path / "store")
    whatwins.ingest(contests, winner="winner", loser="loser", store=tmp_path / "store")
    report = whatwins.report(tmp_path / "store", opening="Sicilian")
    assert report.games == 30
    assert "Every study, contest: --opening is for chess, not for contest tables." in report.skipped


def test_no_games_is_an_error_and_writes_nothing(tmp_path):
    casual = write_pgn(tmp_path / "casual.pgn", [pgn_game(0, Event="Casual game")])
    with pytest.raises(whatwins.DataError, match="not casual"):
        whatwins.report(casual, output=tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


def test_the_command_on_the_page_can_be_pasted():
    flags = {"player": ["a b", "$(c)"], "sides": ("x", "y"), "no_tournaments": True, "jobs": 2, "last": None}
    assert shlex.split(command_line(whatwins.report, ["my games.pgn"], flags)) == [
        *("whatwins", "report", "my games.pgn", "--player", "a b", "--player", "$(c)"),
        *("--no-tournaments", "--sides", "x,y"),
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
        patch.setattr("whatwins.studies.report.study.hold_if_small", lambda _: None)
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
