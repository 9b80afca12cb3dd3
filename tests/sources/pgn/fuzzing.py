"""Damaged PGN: `NUMBA_BOUNDSCHECK=1 python -m tests.sources.pgn.fuzzing ROUNDS`."""

import random
import sys
from unittest.mock import patch

from tests.pgn_samples import commented, game, numbered_games, read
from whatwins.errors import DataError
from whatwins.games.readings import MATE, unpack_clocks, unpack_evaluations
from whatwins.sources.pgn import sections
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.tags.text_columns import CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG

SIGNS = [*'[]{}()"\\;%$*.-/ \n\r\t\0', "[Event ", '[White "', '"]', "1-0", "1/2", "\ufeff", "♞", "é", "\xa0"]
WORDS = ["e4", "Nf3", "O-O", "exd8=Q+", "N@f3", "1.", "12...", "{ [%clk 0:01:00] }", "{[%eval #-3]}"]
ODD_WORDS = ["N", "e.p.", "0-0", "7", "...", "3.e4", "_1", "a" * 40 + "1", "{" + "x" * 300 + "}", "{a{b}"]
COMMENTS = [
    *(
        "[%eval 21,19]",
        "[%eval -0,21]",
        "[%eval 3/12]",
        "[%eval -32760,0]",
        "+0.35/12 0.5s",
        " -M4/9",
        "0.35/12",
    ),
    *(
        "[%clk 1:30]",
        "[%clk 0:00:59.9]",
        "[%clkc 6000]",
        "[%emt 0:00:04]",
        "[%timestamp 15]",
        "Black left the game.",
    ),
]
SAMPLE = game(
    "{[%evp 0,3,20,26,31,29999]} 1. e4 { [%clk 0:01:00] } 1... e5 $1 {+0.35/12 0.5s} (1... c5 {x} (1... e6)) "
    "2. Nf3 {[%eval 21,19] [%emt 0:04]} ; y\n2... Nc6 {[%clk 0:58] Black left the game.} 1-0",
    Termination="Time forfeit",
    WhiteElo="1500",
    UTCDate="2021.04.17",
    UTCTime="10:11:12",
    TimeControl="60+0",
    Variant="Standard",
    FEN="rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",
).encode()


def mutated(dice):
    data = bytearray(SAMPLE)
    for _ in range(dice.choice([1, 1, 2, 5, 20])):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 0, 1, 1, 3, 40])] = dice.choice(
            [b"", dice.randbytes(dice.randrange(1, 4)), dice.choice(SIGNS).encode() * dice.choice([1, 1, 70])]
        )
    return bytes(data)


def damage_never_reaches_another_game(dice):
    sound = [game(Site=f"https://lichess.org/g{number:07}", White=f"w{number}") for number in range(200)]
    damaged = [mutated(dice) for _ in sound]
    reading = read(b"".join(text.encode() + bad + b"\n\n" for text, bad in zip(sound, damaged, strict=True)))
    found = {row["game_id"]: row for row in reading.table.to_pylist()}
    for row in read(numbered_games(200)).table.to_pylist():
        assert found.get(row["game_id"]) == row, damaged[int(row["game_id"][1:]) - 1]


def where_the_text_is_cut_into_pieces_changes_nothing(dice):
    data = SAMPLE + b"".join(mutated(dice) for _ in range(400))
    at_once = read(data)
    with patch.object(sections, "PIECE_BYTES", dice.randrange(50, 3000)):
        assert read(data) == at_once


def where_the_text_is_cut_into_sections_changes_nothing(dice):
    ends = [b"", b" 1-0\n\n", b" *\r\n\r\n", b" 1-0\n; 0-1\n\n"]
    data = SAMPLE + b"".join(mutated(dice) + dice.choice(ends) + game().encode() for _ in range(60))
    at_once = read(data)
    with (
        patch.object(sections, "SECTION_BYTES", 4000),
        patch.object(sections, "_BYTES_SEARCHED_FOR_A_CUT", 1500),
    ):
        in_sections = read(data, jobs=dice.choice([1, 8]))
    assert in_sections.table == at_once.table
    assert in_sections.problems == at_once.problems
    # The size of stray text counts the blanks before it, some of which a cut may leave behind.
    told, expected = (
        {text.partition(" It is ")[0] for text in one.warnings} for one in (in_sections, at_once)
    )
    assert told <= expected


def the_fast_path_agrees_with_the_careful_one(dice):
    choices = WORDS * 40 + ODD_WORDS + SIGNS + [f"{{{comment}}}" for comment in COMMENTS] * 5
    games = [["e4", *dice.choices(choices, k=dice.randrange(80))] for _ in range(300)]
    # A no-break space means a space, but the fast path leaves it to the careful one.
    fast, careful = (main_lines([space.join(words) for words in games]) for space in (" ", " \xa0"))
    is_plain = [not {"[", "[Event ", '[White "'} & set(words) for words in games]
    assert fast[1].filter(is_plain).to_pylist() == careful[1].filter(is_plain).to_pylist()
    for name in (CLOCKS_TAG, EVALUATIONS_TAG, FORMS_TAG):
        assert fast[0][name].filter(is_plain) == careful[0][name].filter(is_plain), name


def odd_comment(dice):
    letters = list(dice.choice(COMMENTS))
    if dice.random() < 0.3:
        letters.insert(
            dice.randrange(len(letters) + 1), dice.choice("0919.,:/-+#Ms \n") * dice.choice([1, 1, 30])
        )
    return "".join(letters)


def readings_are_possible_and_depend_on_no_other_game(dice):
    games = [
        game(
            f"{{[%evp {dice.randrange(4)},9,{dice.randrange(-40_000, 40_000)},5]}} " * dice.randrange(2)
            + commented(odd_comment(dice) for _ in range(dice.randrange(12)))
            + " 1-0",
            Site=dice.choice(["Hall", "Chess.com", "lichess.org"]),
            TimeControl=dice.choice([None, "-", "60+1", "90+30", "1/86400", "40/7200:3600", "0+0"]),
        )
        for _ in range(100)
    ]
    together = read("".join(games)).table
    assert together.to_pylist() == [read(one).table.to_pylist()[0] for one in games]
    assert min(unpack_clocks(together["clocks"]).flatten().drop_null().to_pylist()) >= 0
    assert (
        max(map(abs, unpack_evaluations(together["evaluations"]).flatten().drop_null().to_pylist())) <= MATE
    )


def noise_gives_games_or_a_clear_error(dice):
    for _ in range(10):
        noise = "".join(dice.choices(SIGNS + WORDS, k=dice.randrange(300))).encode() + dice.randbytes(9)
        try:
            reading = read(noise)
        except DataError as error:
            assert "games.pgn" in str(error)
        else:
            assert len(reading.table) or reading.problems or reading.warnings


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        print("seed", seed)
        damage_never_reaches_another_game(random.Random(seed))
        where_the_text_is_cut_into_pieces_changes_nothing(random.Random(seed))
        where_the_text_is_cut_into_sections_changes_nothing(random.Random(seed))
        the_fast_path_agrees_with_the_careful_one(random.Random(seed))
        readings_are_possible_and_depend_on_no_other_game(random.Random(seed))
        noise_gives_games_or_a_clear_error(random.Random(seed))
