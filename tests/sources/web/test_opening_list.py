import io
import re

import chess.pgn
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import whatwins
from tests.fake_services import Answer, FakeOpeningList
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from whatwins import DataError
from whatwins.api.loading import open_database
from whatwins.cli.app import make_app
from whatwins.sources.web.openings import listed_openings

ROWS = [
    ("A04", "Horse Opening", "1. Nf3"),
    ("B00", "Owl Game", "1. e4"),
    ("B20", "Fox Defense", "1. e4 c5"),
    ("B50", "Fox Defense: Den Variation", "1. e4 c5 2. Nf3 d6"),
    ("C20", "Crème Game", "1. e4 e5"),
    ("D00", "Badger Game", "1. d4 d5"),
]
HEADER = b"eco\tname\tpgn\n"


@pytest.fixture
def github(monkeypatch, tmp_path):
    with FakeOpeningList(ROWS).standing_in(monkeypatch, tmp_path / "downloads") as server:
        yield server


def kept(tmp_path):
    return sorted(file.name for file in tmp_path.glob("downloads/*/*") if file.name != "lock")


def named(source):
    with open_database([source], {"opening_names": True}) as database:
        return database.query("SELECT game_id, opening, eco FROM games ORDER BY game_id").to_pandas()


def test_the_list_is_fetched_once_and_a_damaged_file_again(github, tmp_path):
    assert listed_openings()["name"].to_pylist() == [name for _, name, _ in ROWS]
    listed_openings()
    assert [request.path for request in github.requests] == [f"/{letter}.tsv" for letter in "abcde"]
    (file,) = tmp_path.glob("downloads/*/b.tsv")
    file.write_bytes(file.read_bytes()[:-4])
    assert len(listed_openings()) == len(ROWS)
    assert [request.path for request in github.requests[5:]] == ["/b.tsv"]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([Answer(404)], "refused /b.tsv with status 404"),
        ([Answer(503)] * 5, r"not answering \(status 503\)"),
        ([{"cut": 30}] * 5, "the connection broke"),
        ([{"cut": -8, "framing": "close"}], "cut short"),
        ([Answer(body=b"<html>Sign in</html>\n")], "sign-in page"),
        ([Answer(body=b"")], "not that list"),
        ([Answer(body=HEADER + b"B00\tOwl Game\n")], "line 2 is not a code, a name and moves"),
        ([Answer(body=HEADER + b"B00\tOwl \xff\t1. e4\n")], "line 2 is not"),
        ([Answer(body=HEADER + b"B00\tOwl Game\t1. e4\nB01\tNo Game\t1. e5\n")], "line 3 cannot be played"),
        ([Answer(body=HEADER + b"B00\tOwl Game\t\n")], "line 2 cannot be played"),
    ],
)
def test_a_bad_download_is_an_error_and_the_next_run_goes_on(github, tmp_path, faults, message):
    github.faults["b.tsv"] = list(faults)
    with pytest.raises(DataError, match=f"--opening-names could not get .*{message}"):
        listed_openings()
    assert kept(tmp_path) == ["a.tsv"]
    assert len(listed_openings()) == len(ROWS)
    assert len(github.asked("a.tsv")) == 1


@pytest.mark.slow
def test_a_game_without_a_name_takes_that_of_its_last_listed_position(github, tmp_path):
    set_up = "rnbqkbnr/pppppppp/8/8/8/5N2/PPPPPPPP/RNBQKB1R b KQkq - 1 1"
    cases = [
        ("e4 c5 Nf3 d6 d4 cxd4", {}, "Fox Defense: Den Variation", "B50"),
        ("Nf3 d6 e4 c5 d4", {}, "Fox Defense: Den Variation", "B50"),  # in another order
        ("e3 c6 e4 c5 a3", {}, "Fox Defense", "B20"),  # later than in the list
        ("e4 c5 Nf3 d6 Ng1 Nc6", {}, "Fox Defense: Den Variation", "B50"),
        ("e4 e5 Ke2 Ke7 Ke1 Ke8", {"ECO": "C21"}, "Crème Game", "C21"),
        ("e3 e5 e4 a6", {}, "", ""),  # the same men, with the other side to move
        ("e4", {"Opening": "?"}, "Owl Game", "B00"),
        ("d4 d5 Ke3", {"Opening": "Undefined"}, "Badger Game", "D00"),
        ("e4 c5", {"Opening": "My Own Defense"}, "My Own Defense", ""),
        ("e4 c5", {"Variant": "Atomic"}, "", ""),
        ("d6 e4 c5", {"FEN": set_up, "SetUp": 1}, "", ""),
        ("", {}, "", ""),
    ]
    games = [pgn_game(number, moves=moves, **tags) for number, (moves, tags, *_) in enumerate(cases)]
    whatwins.ingest(write_pgn(tmp_path / "games.pgn", games), store=tmp_path / "store")
    stored = {file: file.read_bytes() for file in (tmp_path / "store").rglob("*.parquet")}
    found = named(tmp_path / "store")[["opening", "eco"]].fillna("")
    assert found.to_numpy().tolist() == [[name, eco] for *_, name, eco in cases]
    assert {file: file.read_bytes() for file in (tmp_path / "store").rglob("*.parquet")} == stored


@pytest.mark.parametrize("tags", [{"Variant": "Atomic"}, {"Opening": "Own Game"}])
def test_games_with_nothing_to_name(github, tmp_path, tags):
    found = named(write_pgn(tmp_path / "games.pgn", [pgn_game(0, **tags)]))
    assert found["opening"].fillna("").tolist() == [tags.get("Opening", "")]


@pytest.fixture
def history(tmp_path):
    lines = ["e4 c5 Nf3 d6", "e4 e5 Nf3 Nc6", "d4 d5 c4 e6"]
    games = [
        pgn_game(n, "ann", f"rival{n}", moves=lines[n % 3], Result="0-1" if n % 2 else "1-0")
        for n in range(120)
    ]
    return write_pgn(tmp_path / "games.pgn", games)


@pytest.mark.slow
def test_the_players_page_names_the_flag_and_fetches_nothing_without_it(github, history, few_draws):
    assert "--opening-names" in " ".join(whatwins.player(history).findings)
    assert not github.requests
    result = whatwins.player(history, opening_names=True)
    assert set(result.tables["repertoire"]["name"]) == {"Fox Defense", "Crème Game", "Badger Game"}
    assert "--opening-names" not in " ".join(result.findings)
    assert result.settings["opening_names"] is True


@pytest.mark.slow
def test_the_tree_the_report_and_the_filter_see_the_names(github, history, few_draws):
    report = whatwins.report(history, opening_names=True)
    sections = {section.study: section for section in report.sections}
    assert sections["openings"].tables["tree"].set_index("line")["opening"]["d2d4 d7d5"] == "Badger Game"
    assert "Badger Game" in set(sections["player"].tables["repertoire"]["name"])
    assert report.settings["command"].endswith("--opening-names")
    words = ["openings", str(history), "--opening-names", "--opening", "Fox", "--opening", "Badger"]
    assert '"games": 80' in CliRunner().invoke(make_app(), [*words, "--format", "json"]).stdout


@pytest.mark.slow
@needs_shared
def test_real_games_get_the_names_that_lichess_gave_them(github, tmp_path):
    github.files = {f"/{file.name}": file.read_bytes() for file in (SHARED / "data/opening-names").iterdir()}
    with pa.input_stream(SHARED / "data/formats/lichess-dump-head.pgn.zst") as file:
        text = file.read().decode()
    (tmp_path / "hidden.pgn").write_text(re.sub(r"\[(Opening|ECO) .*\n", "", text), encoding="utf-8")
    found = named(tmp_path / "hidden.pgn").set_index("game_id")["opening"].dropna()
    pgn = io.StringIO(text)
    given = {tags["Site"][-8:]: tags["Opening"] for tags in iter(lambda: chess.pgn.read_headers(pgn), None)}
    assert len(found) > 400
    # The list has changed a little since these games were played.
    assert (found == found.index.map(given)).mean() > 0.95
