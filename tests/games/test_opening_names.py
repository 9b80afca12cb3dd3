"""Openings are read, grouped and chosen alike, however their sources spell them."""

import re

import numpy as np
import pandas as pd
import pytest

import whatwins
from tests.made_games import pgn_game, write_pgn
from tests.pgn_samples import game, read
from tests.shared_data import SHARED, needs_shared
from whatwins.errors import NoAnswerError
from whatwins.games.opening_names import opening_levels
from whatwins.games.store.manifest import Store
from whatwins.sources.tags import games as tagged_games
from whatwins.studies.openings.tree_counts import position_names


def levels(name):
    return opening_levels({name: 1})[name]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("Queen's Gambit Declined: Exchange Variation", "Queen's Gambit Declined"),
        ("King's Gambit Accepted, Fischer Defense", "King's Gambit Accepted"),
        ("King's Gambit Accepted |  Fischer Defense", "King's Gambit Accepted"),
        ("Queen's Pawn Game #2", "Queen's Pawn Game"),
        ("Scandinavian Defense Mieses Kotrc Variation 3.Nc3", "Scandinavian Defense"),
        ("Queens Gambit Declined Marshall Defense", "Queens Gambit Declined"),
        ("Ruy Lopez: Berlin Defense", "Ruy Lopez"),
        ("Ruy Lopez Opening Berlin Defense", "Ruy Lopez"),
        ("Sicilian Najdorf", "Sicilian Defense"),
        ("King's Indian Classical", "King's Indian Defense"),
        ("King's Indian Four Pawns Attack", "King's Indian Defense"),
        ("King's Indian Attack Yugoslav Variation", "King's Indian Attack"),
        ("Nimzo-Indian Rubinstein", "Nimzo-Indian Defense"),
        ("Pirc Classical", "Pirc Defense"),
        ("English Symmetrical", "English Opening"),
        ("Scotch Gambit", "Scotch Gambit"),
        ("Modern Benoni", "Benoni Defense"),
        ("Spanish", "Ruy Lopez"),
        ("Giuoco Piano Game Giuoco Pianissimo Italian Four Knights Variation", "Giuoco Piano"),
        ("Giuoco Pianissimo", "Giuoco Piano"),
        ("B12 Caro-Kann: advance", "Caro-Kann Defense"),
        ("QGD: 4.Nf3", "Queen's Gambit Declined"),
        ("Trompovsky attack (Ruth, Opovcensky opening)", "Trompovsky attack"),
    ],
)
def test_a_name_is_cut_by_its_own_form(name, family):
    assert levels(name)[0] == family


@pytest.mark.parametrize(
    "spellings",
    [
        ("Caro-Kann Defense: Advance Variation", "Caro Kann Defense Advance Variation", "CARO-KANN: advance"),
        ("Sicilian Defense: Najdorf", "Sicilian Defense; Najdorf", "Sicilian/Najdorf", "Sicilian - Najdorf"),
        ("Grünfeld Defense", "Gruenfeld defence", "Grunfeld"),
        ("King's Indian Defense", "Kings Indian Defense", "King\u2019s Indian"),
        ("Alekhine Defense", "Alekhine's defence"),
        ("Nimzo-Larsen Attack", "Nimzowitsch Larsen Attack", "Nimzovich-Larsen attack"),
        ("Sicilian Defense: Alapin Variation", "Alapin Sicilian Defense"),
        ("Ruy Lopez", "Spanish Game", "Ruy Lopez Opening"),
        ("Van't Kruijs Opening", "Van t Kruijs Opening"),
    ],
)
def test_spellings_are_one_opening_under_the_commonest(spellings):
    found = opening_levels(dict.fromkeys(spellings[::-1], 1) | {spellings[0]: 5})
    assert {own[-1] for own in found.values()} == {spellings[0]}


def test_different_openings_stay_apart():
    names = [
        "English",
        "English Defense",
        "King's Indian",
        "King's Indian Attack",
        "Дебют Рети",
        "Дебют Бёрда",
    ]
    assert len(set(opening_levels(dict.fromkeys(names, 1)).values())) == len(names)


@needs_shared
def test_lichess_families_end_at_their_first_mark():
    files = (SHARED / "data" / "opening-names").glob("*.tsv")
    names = pd.concat(pd.read_csv(file, sep="\t") for file in files)["name"]
    found = opening_levels(names.value_counts().to_dict())
    changed = {name for name in names if found[name][0] != re.split("[:,]", name)[0]}
    assert changed == {"Queen's Pawn, Mengarini Attack"}


@pytest.mark.parametrize(
    ("tags", "eco", "opening"),
    [
        ({"ECO": "B90a", "Opening": "Sicilian", "Variation": "Najdorf"}, "B90", "Sicilian: Najdorf"),
        (
            {"Opening": "French", "Variation": "advance", "SubVariation": "Euwe"},
            None,
            "French: advance, Euwe",
        ),
        ({"ECO": "c02/12", "Opening": "French: Advance", "Variation": "advance"}, "C02", "French: Advance"),
        ({"Opening": "French", "Variation": "French: Advance"}, None, "French: Advance"),
        ({"Opening": "French", "Variation": "?"}, None, "French"),
        ({"ECOUrl": "https://www.chess.com/openings/Undefined"}, None, None),
    ],
)
def test_tags_and_columns_give_one_name(tags, eco, opening):
    cells = {"White": "a", "Black": "b", "Result": "1-0", **tags}
    table = f"{','.join(cells)}\n{','.join(cells.values())}\nc,d,0-1\n"
    for found in (read(game(**tags) + game()), read(table, "games.csv")):
        assert (found["eco"], found["opening"]) == ([eco, None], [opening, None])


@pytest.fixture(scope="module")
def old_store(tmp_path_factory):
    """With the names and codes as they were written, which is how earlier versions stored them."""
    named = [
        ("B12", "Caro-Kann Defense: Advance Variation"),
        ("B12", "Caro-Kann Defense"),
        ("B12a", "Caro Kann Defense Advance Variation"),
        ("B90/12", "Sicilian"),
        ("B90", "Sicilian Defense: Najdorf Variation"),
        ("D30", "QGD"),
        ("A00", "Undefined"),
    ]
    folder = tmp_path_factory.mktemp("openings")
    games = [
        pgn_game(number, "ann", f"rival{number}", ECO=eco, Opening=name, Result=("1-0", "0-1")[number % 2])
        for number, (eco, name) in enumerate(named * 2)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            tagged_games,
            "opening_columns",
            lambda tags: {name: tags.coded(name).text() for name in ("eco", "opening")},
        )
        whatwins.ingest(write_pgn(folder / "games.pgn", games), store=folder / "store")
    assert Store.open(folder / "store").parts[0].read(["eco"])["eco"][2].as_py() == "B12a"
    return folder / "store"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("opening", "games"),
    [
        ("caro kann defence", 6),
        ("Caro-Kann Advance", 4),
        ("Sicilian Defense", 4),
        ("Queens Gambit", 2),
        ("B12", 6),
        ("B90a", 4),
        ("B20-B90", 4),
    ],
)
def test_the_filter_finds_every_spelling(old_store, opening, games):
    assert whatwins.summary(old_store, opening=opening).games == games


@pytest.mark.slow
def test_one_sites_name_does_not_hide_anothers_from_the_filter(tmp_path):
    names = ["Alapin Sicilian Defense", "Sicilian Defense: Alapin Variation", "French Defense"]
    games = [pgn_game(number, "ann", f"rival{number}", Opening=name) for number, name in enumerate(names)]
    path = write_pgn(tmp_path / "games.pgn", games)
    for opening in ("Alapin", "Sicilian", "Alapin Sicilian"):
        assert whatwins.summary(path, opening=opening).games == 2


def test_a_code_or_a_name_that_no_game_has_is_explained(old_store):
    with pytest.raises(whatwins.DataError, match='filter "opening E99"'):
        whatwins.summary(old_store, opening="E99")
    with pytest.raises(NoAnswerError, match="No opening here is named 'Undefined'"):
        whatwins.summary(old_store, opening="Undefined")


@pytest.mark.slow
def test_a_players_families_join_every_spelling(old_store):
    repertoire = whatwins.player(old_store).tables["repertoire"]
    assert repertoire.set_index("name")["games"].to_dict() == {
        "Caro-Kann Defense": 6,
        "Sicilian Defense": 4,
        "Queen's Gambit Declined": 2,
        "1. e4": 2,
    }


def test_spellings_vote_together_for_a_positions_name():
    names = np.array(["Caro-Kann Defense"] * 2 + ["Caro Kann Defense", "Undefined", None], object)
    positions = np.array([[1, 1, 1, 2, 2], [0] * 5])
    assert position_names(positions, np.array([[7, 7, 8, 9, 9]]), names) == {1: "Caro-Kann Defense"}
