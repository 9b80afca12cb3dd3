"""Pairing lists, and the rows of any table that nobody played: byes, forfeits and walkovers."""

import io

import pandas as pd
import pyarrow as pa
import pytest

import whatwins
from tests.shared_data import SHARED, needs_shared
from tests.sources.reading import read

PAIRINGS = """Harbour Open
Round 2 on 2024/03/02 at 10:00
Bo.,No.,,White,Rtg,Pts.,Result,Pts.,,Black,Rtg,No.
1,1,IM,"Fenn, Ada",2405,1,½ - ½,1,,"Marl, Bo",2100,4
2,5,,"Dunlin, Cy",0,½,0 - 1,½,WFM,"Bye, Di",2222,2
3,3,,"Knot, Eli",2150,0,+ - -,0,,"Stint, Flo",1800,6
4,7,,"Ruff, Gus",1700,0,1,,,bye,,
5,8,,"Reeve, Hal",1600,0,0,,,not paired,,
"""
GAMES = [
    ("Fenn, Ada", "IM", 2405, "Marl, Bo", None, 2100, 0.5),
    ("Dunlin, Cy", None, None, "Bye, Di", "WFM", 2222, 0),
    ("Knot, Eli", None, 2150, "Stint, Flo", None, 1800, None),
]
SIDES = {"winner": "winner", "loser": "loser"}


@pytest.fixture
def save(tmp_path):
    def save(text, form="csv", above=0):
        path = tmp_path / f"table.{form}"
        if form == "csv":
            path.write_text(text, encoding="utf-8")
        elif form == "xlsx":
            cells = pd.read_csv(io.StringIO(text), skiprows=above, header=None)
            cells.to_excel(path, header=False, index=False, startrow=above)
        else:
            frame = pd.read_csv(io.StringIO(text), skiprows=above)
            if form == "frame":
                return frame
            frame.to_parquet(path)
        return path

    return save


def games_of(source, **flags):
    query = "SELECT white, white_title, white_rating, black, black_title, black_rating, score FROM games"
    found = whatwins.sql(source, query=query, **flags)
    return set(found.astype(object).where(found.notna(), None).itertuples(index=False, name=None))


def scores_of(source, **flags):
    query = "SELECT coalesce(score, -1) AS score FROM games ORDER BY (contest->>'row')::INT"
    return whatwins.sql(source, query=query, **flags)["score"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "frame"])
@pytest.mark.parametrize("titles", [("White", "Black", "Rtg"), ("Name", "Name", "RtgI")])
def test_a_pairing_list_keeps_its_ratings_and_loses_its_byes(save, form, titles):
    text = PAIRINGS.replace("White", titles[0]).replace("Black", titles[1]).replace("Rtg", titles[2])
    assert games_of(save(text, form, above=2)) == set(GAMES)


def test_a_pairing_list_in_another_language(save):
    text = PAIRINGS.replace("Rtg", "Elo").replace("bye", "spielfrei").replace("not paired", "nicht ausgelost")
    text = text.replace("White", "Spieler").replace("Black", "Spieler").replace("Result", "Ergebnis")
    assert games_of(save(text), column=["white=Spieler", "black=Spieler", "result=Ergebnis"]) == set(GAMES)


def test_a_pairing_list_can_grow(save, tmp_path):
    whatwins.ingest(save(PAIRINGS), store=tmp_path / "store")
    more = f"Round 3\n{PAIRINGS.splitlines()[2]}\n1,4,,Marl,2100,1,1 - 0,1,,Knot,2150,3\n"
    whatwins.ingest(save(PAIRINGS + more), store=tmp_path / "store")
    assert whatwins.sql(tmp_path / "store", query="SELECT * FROM games").shape[0] == 4


@pytest.mark.parametrize(
    "text",
    [
        "Rating,White,Result,Black,Rating\n2000,a,1-0,b,1500\n",
        "Black,Elo,White,Elo,Result\nb,1500,a,2000,1-0\n",
        "White,RtgN,RtgI,Result,Black,RtgN,RtgI\na,1,2000,1-0,b,2,1500\n",
        "White,Black,White Rtg,Black Rtg,Result\na,b,2000,1500,1-0\n",
        "White,Rtg,Black,Rtg,Result,WhiteElo,BlackElo\na,1,b,2,1-0,2000,1500\n",
    ],
)
def test_each_rating_goes_to_its_player(save, text):
    found = read(save(text))
    assert (found.column("white_rating"), found.column("black_rating")) == ([2000], [1500])


def test_ratings_beside_neither_player_are_not_guessed(save):
    found = read(save("White,Black,Result,Rtg,Rtg\na,b,1-0,2000,1500\n"))
    assert found.column("white_rating") == [None]
    assert "Name them WhiteElo and BlackElo" in found.warnings[0]


def test_one_players_card_is_no_pairing_list(save):
    with pytest.raises(whatwins.DataError, match="needs a row of column names with White"):
        read(save("Bo.,Name,Rtg,Result\n1,a,2000,1\n"))


@pytest.mark.parametrize("row", ["c,BYE,1-0", "(bye),c,0-1", "c,Half-point bye,½", "c,unpaired,-", "c,,1"])
def test_a_bye_is_reported_and_is_no_game(save, row):
    found = read(save(f"Round,White,Black,Result\n1,a,b,1-0\n1,{row}\n"))
    assert found.column("white") == ["a"]
    assert found.warnings[0].endswith("byes and other rows without an opponent were left out, from line 3.")
    assert not found.problems


@pytest.mark.parametrize(("title", "cell"), [("BlackElo", 1500), ("Moves", "1. e4"), ("Link", "http://a/1")])
def test_a_player_may_be_called_bye(save, title, cell):
    assert read(save(f"White,Black,Result,{title}\na,Bye,1-0,{cell}\n")).column("score") == [1]


@pytest.mark.slow
@pytest.mark.parametrize("cells", ["0,withdrawn", "0,absent", "1,free", "1 - 0,PAB", "½,on leave", "0,Libre"])
def test_a_pairing_list_gives_a_bye_in_any_words(save, cells):
    points, reason = cells.split(",")
    assert games_of(save(f"{PAIRINGS}6,9,,Tern,1500,0,{points},,,{reason},,\n")) == set(GAMES)


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("Bo.,White,Rtg,Result,Black,Rtg\n1,a,1500,1,b,\n2,c,1500,½,d,\n", [1, 0.5]),
        ("Bo.,White,Rtg,Result,Black,Rtg\n1,a,1500,1-0,b,\n2,c,1500,½,b,\n", [1, 0.5]),
        ("Round,White,Result,Black\n1,a,1-0,b\n1,c,½,d\n", [1, 0.5]),
        ("White,Black,Result\nLibre,a,1-0\na,Libre,1-0\na,Bye2,0-1\na,Bye3,1-0\na,bye,0-1\n", [1, 1, 0]),
        ("White,Black,Winner\nLibre,a,Libre\nb,Free,b\n", [1, 1]),
    ],
)
def test_unrated_players_are_not_taken_for_byes(save, text, scores):
    assert read(save(text)).column("score") == scores


def test_forfeits_have_no_result(save):
    forfeits = ["+ - -", "- - +", "- - -", "+:-", "+", "1F-0F", "0-1 ff", "1-0 (forfeit)", "1K - 0K", "w/o"]
    rows = [f"a,b,{result}," for result in forfeits]
    rows += ["a,b,1-0,Forfeit", "a,b,1-0,Time forfeit", "a,K,K,"]
    found = read(save("\n".join(["White,Black,Result,Termination", *rows, ""])))
    assert found.column("score") == [None] * 11 + [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "frame"])
def test_a_walkover_has_no_result_and_a_retirement_has(save, form):
    unplayed = ["W/O", "w.o.", " Walkover", "WO", "DEF", "0-0 RET", "6-0 6-0 (w/o)", "W/O (injury)"]
    unplayed += ["W/D", "Withdrew", "UNP", "w/o inj"]
    played = ["6-3 2-0 RET", "6-4 1-1 Def.", "6-1 W/D", *["6-2 6-4"] * 7]
    table = save("winner,loser,tally\n" + "".join(f"a,b,{cell}\n" for cell in unplayed + played), form)
    assert scores_of(table, **SIDES) == [-1] * 12 + [1] * 10
    assert scores_of(table, **SIDES, column="ignore=tally") == [1] * 22
    [warning] = [one for one in whatwins.summary(table, **SIDES).warnings if "walkover" in one]
    assert "'W/O' in column tally" in warning
    assert "--column ignore=tally" in warning


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("winner,loser,Comment\na,b,Retired\na,b,Walkover\nb,a,played w/o coach\n", SIDES),
        ("winner,loser,walkover\na,b,0\na,b,1\nb,a,0\n", SIDES),
        ("winner,loser,walkover\na,b,\na,b,x\nb,a,\n", SIDES),
        ("winner,loser,Comment\na,b,Completed\na,b,Cancelled\nb,a,w/o injury\n", SIDES),
        ("winner,loser,W/O\na,b,0\na,b,1\nb,a,0\n", SIDES),
        ("winner,loser,wo\na,b,False\na,b,True\nb,a,\n", SIDES),
        ("winner,loser,forfeit\na,b,none\na,b,home\nb,a,No\n", SIDES),
        ("winner,loser,walkover\na,b,\na,b,b\nb,a,-\n", SIDES),
        ("winner,loser,method\na,b,Fall\na,b,FF\nb,a,Fall\n", SIDES),
        ("winner,loser,notes\na,b,\na,b,3-0 FF\nb,a,\n", SIDES),
        ("a,b,won\nWo,Li,Wo\nLi,Wo,W/O\nLi,Wo,Li\n", {"sides": "a,b", "outcome": "won"}),
        ("a,b,x,y,note\nc,d,1,0,\nc,d,3,0,forfeit\nd,c,2,1,\n", {"sides": "a,b", "scores": "x,y"}),
    ],
)
def test_other_marks_of_a_walkover(save, text, flags):
    assert scores_of(save(text), **flags) == [1, -1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "column",
    ["status FF MF", "notes FF late", "outcome withdrew fled", "Wo Bonn Kiel", "notes forfeit-free ok"],
)
def test_other_words_are_no_walkovers(save, column):
    title, first, second = column.split()
    assert scores_of(save(f"winner,loser,{title}\na,b,{first}\nb,a,{second}\n"), **SIDES) == [1, 1]


def test_w_o_may_mean_without(save):
    table = save("winner,loser,food\na,b,w/\nb,a,w/o\n")
    assert scores_of(table, **SIDES) == [1, 1]
    assert any("was not taken for a walkover" in one for one in whatwins.summary(table, **SIDES).warnings)


def test_a_bye_is_no_contestant_unless_it_wins(save):
    assert scores_of(save("winner,loser\na,b\na,BYE\n"), **SIDES) == [1]
    assert scores_of(save("winner,loser\na,b\na,BYE\nBYE,b\n"), **SIDES) == [1, 1, 1]
    assert scores_of(save("winner,loser\nLibre,b\na,Libre\na,BYE\na,Bye2\na,PAB\n"), **SIDES) == [1, 1, 1]


@pytest.mark.slow
@needs_shared
def test_real_tennis_matches_have_a_result_if_a_game_was_played():
    path = SHARED / "data" / "contests" / "tennis-atp.csv.zst"
    played = pd.read_csv(pa.input_stream(path))["score"].str.contains("[1-9]")
    assert scores_of(path, winner="winner_name", loser="loser_name") == [1 if one else -1 for one in played]
