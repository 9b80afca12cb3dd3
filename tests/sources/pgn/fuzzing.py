"""Damaged PGN: `NUMBA_BOUNDSCHECK=1 python -m tests.sources.pgn.fuzzing ROUNDS`."""

import random
import sys
from unittest.mock import patch

from tests.pgn_samples import game, numbered_games, read
from whatwins.errors import DataError
from whatwins.sources.pgn import sections
from whatwins.sources.pgn.reader import main_lines

SIGNS = [*'[]{}()"\\;%$*.-/ \n\r\t\0', "[Event ", '[White "', '"]', "1-0", "1/2", "\ufeff", "♞", "é", "\xa0"]
WORDS = ["e4", "Nf3", "O-O", "exd8=Q+", "N@f3", "1.", "12...", "{ [%clk 0:01:00] }", "{[%eval #-3]}"]
ODD_WORDS = ["N", "e.p.", "0-0", "7", "...", "3.e4", "_1", "a" * 40 + "1", "{" + "x" * 300 + "}", "{a{b}"]
SAMPLE = game(
    "1. e4 { [%clk 0:01:00] } 1... e5 $1 (1... c5 {x} (1... e6)) 2. Nf3 ; y\n2... Nc6 1-0",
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
    choices = WORDS * 40 + ODD_WORDS + SIGNS
    games = [["e4", *dice.choices(choices, k=dice.randrange(80))] for _ in range(300)]
    # A no-break space means a space, but the fast path leaves it to the careful one.
    fast, careful = (main_lines([space.join(words) for words in games])[1] for space in (" ", " \xa0"))
    is_plain = [not {"[", "[Event ", '[White "'} & set(words) for words in games]
    assert fast.filter(is_plain).to_pylist() == careful.filter(is_plain).to_pylist()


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
        noise_gives_games_or_a_clear_error(random.Random(seed))
