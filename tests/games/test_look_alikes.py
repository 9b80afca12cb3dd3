"""Games without an id: copies count once, and short games that differ in anything count apart."""

import io
import itertools
import shutil
from pathlib import Path

import chess.pgn
import pyarrow as pa
import pytest

import whatwins
from tests.arrow_games import stored_games
from tests.pgn_samples import game
from tests.shared_data import SHARED, needs_shared
from whatwins.games.store.manifest import Store

LONG = " ".join(["Nf3 Nf6 Ng1 Ng8"] * 8) + " 1-0"
FORMATS = Path(__file__).parent / "store_formats"


@pytest.fixture
def imported(tmp_path):
    """Imports each text in turn, as a file of its own, and gives the store's games."""
    numbers = itertools.count()

    def imported(*texts, store="store", **options):
        for text in texts:
            file = tmp_path / f"{next(numbers)}.pgn"
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
            whatwins.ingest(file, store=tmp_path / store, **options)
        return stored_games(tmp_path / store)

    return imported


@pytest.mark.parametrize("headers_only", [False, True])
def test_games_that_differ_in_any_tag_are_different(imported, headers_only):
    alike = {"WhiteElo": "1500", "Board": "1", "TimeControl": "60+0", "Termination": "Normal"}
    differences = [
        *({}, {"WhiteElo": "1501"}, {"Board": "2"}, {"TimeControl": "60+1"}, {"Termination": "Time forfeit"}),
        *({"Event": "Cup"}, {"Site": "Pub"}, {"GameStartTime": "2021-04-17T10:00:00 +0200"}),
        {"FEN": "rnbqkbnr/pppppppp/8/8/8/P7/1PPPPPPP/RNBQKBNR w KQkq - 0 1"},
    ]
    games = [game(**alike | difference) for difference in differences]
    first = imported("".join(games[:4]), "".join(games[2:]), headers_only=headers_only)
    assert len(set(first["game_id"].to_pylist())) == len(first) == len(games)
    assert imported("".join(reversed(games)), headers_only=headers_only).equals(first)


def test_a_copy_may_add_tags_and_spell_things_its_own_way(imported):
    copies = [
        game(Board="1", WhiteElo="1500", WhiteTeam="Köln", Annotator="a"),
        game(BOARD="1", WhiteElo="1,500", WhiteTeam="Köln", Annotator="b", ECO="C23").encode("cp1252"),
        game(Event="CLUB NIGHT", Site="?", Date="2021-04-17", BlackElo="1400", Stage="final"),
    ]
    assert len(imported(*copies)) == 1


def test_look_alikes_keep_their_ids_through_an_export_and_a_merge(imported, tmp_path):
    text = "".join(game(Board=board) for board in "123")
    ids = imported(text)["game_id"]
    whatwins.export(tmp_path / "store", output=tmp_path / "all.csv")
    whatwins.ingest(tmp_path / "all.csv", store=tmp_path / "exported")
    assert imported(text, store="exported")["game_id"] == ids
    imported(game(Board="3"), store="merged")
    whatwins.ingest(tmp_path / "store", tmp_path / "merged", store=tmp_path / "both")
    assert Store.open(tmp_path / "both").games == 3


@pytest.mark.parametrize("headers_only", [False, True])
def test_long_games_are_one_however_their_copies_are_tagged(imported, headers_only):
    copies = game(LONG, WhiteElo="1500"), game(LONG, Event="Club Nt", Site="Pub", WhiteElo="1510")
    assert len(imported(*copies, headers_only=headers_only)) == 1
    assert len(imported("".join(copies), store="one file", headers_only=headers_only)) == 1
    assert len(imported(game(LONG, Round="2"), game(LONG, Date="2021.04.18"), headers_only=headers_only)) == 3


@pytest.mark.slow
@needs_shared
def test_a_real_file_of_copies_has_as_many_games_as_python_chess_finds():
    file = SHARED / "data/formats/otb-annotated-latin1.pgn.zst"
    distinct = set()
    with io.TextIOWrapper(pa.input_stream(file), "latin-1") as text:
        while one := chess.pgn.read_game(text):
            tags = (one.headers[name] for name in ("White", "Black", "Date", "Round", "Result"))
            distinct.add((*tags, *one.mainline_moves()))
    assert len(whatwins.sql(file, "FROM games")) == len(distinct)


def results_only(games):
    return "".join(
        game(result, White=white, Black=black, Result=result, Date=None, Round=None)
        for white, black, result in games
    )


MATCH = [("A", "B", "1-0")] * 4 + [("B", "A", "1/2-1/2")] * 3 + [("A", "B", "0-1")]


def test_results_only_games_of_one_file_are_all_different_and_are_known_again(imported, tmp_path):
    assert len(imported(results_only(MATCH))) == 8
    assert len(imported(results_only(MATCH[::-1]), results_only(MATCH[:2]))) == 8
    assert len(imported(results_only(MATCH + MATCH[:2]))) == 10
    whatwins.export(tmp_path / "store", output=tmp_path / "all.csv")
    assert len(whatwins.sql([tmp_path / "store", tmp_path / "all.csv"], "FROM games")) == 10
    (tmp_path / "match.csv").write_text(
        "white,black,result\n" + "".join(",".join(row) + "\n" for row in MATCH)
    )
    assert len(whatwins.sql(tmp_path / "match.csv", "FROM games")) == 8


@pytest.mark.slow
@pytest.mark.parametrize("headers_only", [False, True])
@pytest.mark.parametrize("order", ["results first", "moves first", "one file"])
def test_each_game_with_moves_takes_the_place_of_one_without(imported, order, headers_only):
    results, moves = 3 * game("1-0", Round=None), game() + game(LONG, Round="2")
    texts = {
        "results first": [results, moves],
        "moves first": [moves, results],
        "one file": [results + moves],
    }
    for _ in range(2):
        assert len(imported(*texts[order], headers_only=headers_only)) == 3


def test_undated_results_that_two_files_partly_share_are_left_to_the_user(tmp_path):
    files = [tmp_path / "week1.pgn", tmp_path / "week2.pgn"]
    for file, games in zip(files, (MATCH[2:], MATCH[:3]), strict=True):
        file.write_text(results_only(games))
    with pytest.raises(whatwins.UsageError, match=r"3 games with only a result.* 2 could be copies.*week1"):
        whatwins.ingest(*files, store=tmp_path / "refused")
    assert Store.open(tmp_path / "refused").games == 6
    for overlap, games in (("merge", 7), ("add", 9)):
        result = whatwins.ingest(*files, store=tmp_path / str(overlap), overlap=overlap)
        assert result.tables["store"].games[0] == games
        assert any("--overlap add" in warning for warning in result.warnings) == (overlap == "merge")


def test_a_game_without_moves_gives_way_from_an_export_and_in_other_spellings(imported, tmp_path):
    imported(game("1-0", Event="Club Ch", Site="The hall"))
    whatwins.export(tmp_path / "store", output=tmp_path / "all.csv")
    whatwins.ingest(tmp_path / "all.csv", store=tmp_path / "exported")
    for store in ("store", "exported"):
        assert imported(game(Round="1.3"), store=store)["plies"].to_pylist() == [7]


def test_a_game_that_format_2_dated_by_its_chapter_is_known_again(tmp_path):
    store = shutil.copytree(FORMATS / "2-study", tmp_path / "store")
    whatwins.ingest(FORMATS / "2-study/study.pgn", store=store)
    assert whatwins.sql(store, "SELECT year(started_at) AS year FROM games").year.tolist() == [1999, 1999]


def test_a_bye_is_no_win_but_a_player_may_be_called_so(imported):
    games = (
        game("1-0", Black="BYE")
        + game("1-0", Black="Bye", BlackElo="1800", Round="2")
        + game(Black="Bye", Round="3")
    )
    assert sorted(imported(games)["score"].fill_null(-1).to_pylist()) == [-1, 1, 1]


def test_a_game_without_moves_stays_beside_another_game_of_its_players(imported):
    others = [game("1-0", Round="2"), game("1-0", Date="2021.04.18"), game("0-1", Result="0-1")]
    assert len(imported("".join(others), game())) == 4


@pytest.mark.slow
@pytest.mark.parametrize("headers_only", [False, True])
@pytest.mark.parametrize("order", ["cut first", "whole first", "one file"])
@pytest.mark.parametrize(
    "cut",
    [game("1. e4 e5"), game("1. e4 e5 2. Bc4 N"), game("1. e4 *", Result="*", Termination="Abandoned")],
    ids=["no closing result", "within a move", "unfinished"],
)
def test_a_cut_game_gives_way_to_its_whole_copy(imported, cut, order, headers_only):
    whole = game(Termination="Normal")
    texts = {"cut first": [cut, whole], "whole first": [whole, cut], "one file": [cut + whole]}[order]
    expected = imported(whole, store="whole", headers_only=headers_only)
    assert imported(*texts, headers_only=headers_only).equals(expected)


def test_a_game_that_only_begins_like_another_stays(imported):
    others = [
        game("1. e4 e5 1-0"),
        game("1. e4 e5 2. Bc4 Sc6 1-0"),
        game("1. d4 *", Result="*"),
        game("1. e4 *", Result="*", Round="2"),
        game("1. e4 *", Result="*", Event="Cup"),
        game("1. e4", Result="0-1"),
        *(game(line, Result="*", White=None, Black=None) for line in ("1. e4 *", "1. e4 e5 *")),
    ]
    assert len(imported("".join(others), game())) == len(others) + 1


def test_format_1_gains_no_row_when_a_start_is_read_better(tmp_path):
    store = shutil.copytree(FORMATS / "1", tmp_path / "store")
    text = (FORMATS / "others.pgn").read_text(encoding="utf-8")
    timed = text.replace('[Date "1999.??.??"]', '[GameStartTime "1999-01-01T10:00:00 +0200"]')
    assert timed != text
    (tmp_path / "others.pgn").write_text(timed, encoding="utf-8")
    whatwins.ingest(tmp_path / "others.pgn", store=store)
    assert Store.open(store).games == 5
    assert whatwins.sql(store, "SELECT time_known FROM games WHERE site = 'other'").time_known.all()


@pytest.mark.slow
def test_format_1_gains_no_game_that_differs_only_in_a_start_that_it_could_not_read(tmp_path):
    store = shutil.copytree(FORMATS / "1", tmp_path / "store")
    text = (FORMATS / "others.pgn").read_text(encoding="utf-8")
    vague = next("[Event" + one for one in text.split("[Event") if "1999.??.??" in one)
    timed = [
        vague.replace('[Date "1999.??.??"]', f'[GameStartTime "1999-01-01T1{hour}:00:00 +0200"]')
        for hour in range(4)
    ]
    # Enough small imports that the old part is merged into a new one.
    for number in range(20):
        (tmp_path / f"{number}.pgn").write_text(vague.replace('[White "', f'[White "{number}'), "utf-8")
        whatwins.ingest(tmp_path / f"{number}.pgn", store=store)
    (tmp_path / "others.pgn").write_text("\n".join(timed[:3]), encoding="utf-8")
    (tmp_path / "new.pgn").write_text(timed[3], encoding="utf-8")
    result = whatwins.ingest(tmp_path / "others.pgn", tmp_path / "new.pgn", store=store)
    assert result.tables["store"].added[0] == 1
    assert any("stays one" in warning for warning in result.warnings)


@pytest.mark.parametrize(("first_result", "warns"), [("1-0", False), ("0-1", True)])
def test_a_corrected_game_is_not_doubled_in_silence(tmp_path, first_result, warns):
    file = tmp_path / "club.csv"
    file.write_text("white,black,result\nA,B,1-0\n")
    whatwins.ingest(file, store=tmp_path / "store")
    file.write_text(f"white,black,result\nA,B,{first_result}\nC,D,1-0\n")
    warnings = whatwins.ingest(file, store=tmp_path / "store").warnings
    assert ["counts twice" in warning for warning in warnings] == [True] * warns


def test_format_1_gains_no_look_alike_of_a_game_that_it_counted(tmp_path):
    store = shutil.copytree(FORMATS / "1", tmp_path / "store")
    text = (FORMATS / "others.pgn").read_text(encoding="utf-8")
    look_alike = text[text.index("[Event") :].replace('[Event "', '[Event "Translated: ')
    (tmp_path / "others.pgn").write_text(text + "\n" + look_alike, encoding="utf-8")
    whatwins.ingest(tmp_path / "others.pgn", store=store)
    assert Store.open(store).games == 5
    whatwins.ingest(tmp_path / "others.pgn", store=tmp_path / "new")
    assert Store.open(tmp_path / "new").games > 2
