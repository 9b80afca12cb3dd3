import io
import json
import re

import chess.pgn
import pyarrow as pa
import pytest

from tests.pgn_samples import SCHOLARS_MATE, game, numbered_games, read
from tests.shared_data import SHARED, needs_references, needs_shared
from whatwins.errors import DataError
from whatwins.sources.files.finding import read_stream
from whatwins.sources.pgn.lexing import MAX_COMMENT_BYTES, MAX_NESTING, MAX_TAG_BYTES
from whatwins.sources.pgn.reader import main_lines
from whatwins.sources.pgn.sections import GAMES_PER_BATCH
from whatwins.sources.source import ReadOptions
from whatwins.workers import Workers

CLEAN = game(Event="Copa “Río” 2021", White="Vörlund, Åsa") + game(
    "1. f3 e5 2. g4 Qh4# 0-1", White="third", Result="0-1", WhiteElo="1500"
)
SCORES = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5, "*": None}

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "one line": lambda text: text.replace("\n", " "),
    "no breaks at all": lambda text: text.replace("\n", ""),
    "indented": lambda text: text.replace("\n", " \t\n  "),
    "no last newline": str.rstrip,
    "dos end of file": lambda text: text + "\x1a",
    "lower-case tags": lambda text: re.sub(r"\[\w+", lambda name: name[0].lower(), text),
    "upper-case tags": lambda text: re.sub(r"\[\w+", lambda name: name[0].upper(), text),
    "spaces in tags": lambda text: text.replace("[", "[ ").replace(' "', '   " ').replace('"]', ' " ]'),
    "no space in tags": lambda text: text.replace(' "', '"'),
    "unquoted tags": lambda text: text.replace('"', ""),
    "single quotes": lambda text: text.replace('"', "'"),
    "curly quotes": lambda text: text.replace(' "', " “").replace('"]', "”]"),
    "wrapped tag": lambda text: text.replace("Club night", "Club\nnight"),
    "tag given twice": lambda text: text.replace('[Round "1"]\n', '[Round "1"]\n' * 2),
    "comments among tags": lambda text: text.replace("[Date", "; note\n% escape\n{ more }\n[Date"),
    "comments between games": lambda text: (
        "{ Preface }\n" + text.replace("1-0\n", "1-0 { resigns }\n; next\n")
    ),
    "no-break spaces": lambda text: text.replace(". ", ".\xa0").replace("e5 ", "e5\xa0"),
    "no closing results": lambda text: re.sub(r" (1-0|0-1)\n", "\n", text),
    "no result tags": lambda text: re.sub(r"\[Result .*\n", "", text),
    "byte order marks": lambda text: text.replace("[Event", "\ufeff[Event"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 files joined": lambda text: text.replace("\n[Event", "\n\ufeff[Event").encode("utf-16"),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    reading = read(SAVED_AS[form](CLEAN))
    assert reading.table.drop_columns("cut_short") == read(CLEAN).table.drop_columns("cut_short")
    assert reading["white"] == ["Vörlund, Åsa", "third"]
    assert (reading.problems, reading.warnings) == ([], [])


@pytest.mark.parametrize(
    "moves",
    [
        "1.e4 e5 2.Bc4 Nc6 3.Qh5 Nf6 4.Qxf7# 1-0",
        "e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7# 1-0",
        "1 e4 e5 2 Bc4 Nc6 3 Qh5 Nf6 4 Qxf7 1:0",
        "1e4 e5 2Bc4 Nc6 3Qh5 Nf6 4Qxf7 1–0",  # noqa: RUF001
        "1. e4 1. ... e5 2. Bc4 2…Nc6 3. Qh5 3...Nf6 4. Qxf7#\n1-0",
        "1. e4! $1 e5$2 2. Bc4!? += Nc6 N 3. Qh5 ± Nf6?? +- 4. Qxf7# !! 1-0",
        '1. e4{a}e5{b (c}2. Bc4{1-0\n\n[%clk 0:01:00] [see] "q" ;} Nc6 ; 0-1 {\n3. Qh5 Nf6 4. Qxf7# 1-0',
        '1. e4 e5 {as in\n[White "other"]\nonce} 2. Bc4 Nc6\n% 0-1\n3. Qh5 Nf6 4. Qxf7# 1-0',
        "1. e4(1. d4 d5 (1... f5 {)} 0-1) *)e5 2. Bc4 () Nc6 3. Qh5 Nf6 (3... g6)(3... Z0) 4. Qxf7# 1-0",
        "1. e4 [%clk 0:01:00] e5 2. Bc4 Nc6 3. Qh5 Nf6 4. Qxf7# 1-0",
        "1. e4 e5 2. ♗c4 ♞c6 3. ♕h5 ♞f6 4. ♕×f7# 1-0",  # noqa: RUF001
        "1. e2-e4 e7-e5 2. Bf1-c4 Nb8-c6 3. Qd1-h5 Ng8-f6 4. Qh5xf7# 1-0",
    ],
)
def test_move_text_in_any_style_gives_the_main_line(moves):
    reading = read(game(moves, Result=None) + game())
    assert reading.lines == ["e2e4 e7e5 f1c4 b8c6 d1h5 g8f6 h5f7"] * 2
    assert reading["score"] == [1, 1]
    assert (reading.problems, reading.warnings) == ([], [])


def test_noughts_castle_and_en_passant_may_be_marked():
    moves = "1. e4 Nf6 2. e5 d5 3. exd6 e.p. e6 4. Nf3 Be7 5. Be2 0-0 6.0-0 -- ½-½"
    reading = read(game(moves, Result="½-½"))
    assert (reading["plies"], reading["score"], reading.problems) == ([12], [0.5], [])


def test_a_piece_letter_of_another_alphabet_is_not_taken_for_a_pawn_move():
    assert read(game("1. e4 e5 2. Кf3 1-0"))["plies"] == [2]  # noqa: RUF001


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"The \"Big\" One", 'The "Big" One'),
        ('The "Big" One', 'The "Big" One'),
        ('"Big"', '"Big"'),
        ('A ["b"] c', 'A ["b"] c'),
        ("Open [A] {x} ; (y", "Open [A] {x} ; (y"),
        (r"a\\b", r"a\b"),
        ("C:\\games\\", "C:\\games\\"),
        ("≤2000 Arena ♟️", "≤2000 Arena ♟️"),
    ],
)
def test_tag_values_are_kept_as_meant(written, meant):
    assert read(game(Event=written))["event"] == [meant]


def test_files_of_different_encodings_may_be_joined():
    text = game(White="Réti")
    assert read(text.encode("cp1252") + text.encode("utf-8-sig"))["white"] == ["Réti", "Réti"]


@pytest.mark.parametrize("between", ["", "\n"])
def test_games_without_move_text_stay_apart(between):
    first = game("", WhiteElo="1500").rstrip() + "\n"
    reading = read(
        first + between + game("", White="third", BlackElo="1600").rstrip() + "\n" + between + game()
    )
    assert (reading["white_rating"], reading["black_rating"]) == ([1500, None, None], [None, 1600, None])


def test_games_without_tags_are_read():
    assert read(f"{SCHOLARS_MATE}\n\n1. d4 d5 *\n", "moves.txt")["plies"] == [7, 2]


@pytest.mark.parametrize(
    ("damaged", "line", "plies"),
    [
        (game("1. e4 e5 2. Ke3 Nc6 1-0"), 11, 2),
        (game("1. e4 e5 { never closed 2. Nf3 1-0"), 19, 2),
        (game("1. e4 e5\n(1... c5 2. Nf3 1-0"), 20, 2),
        (game("1. e4 e5 2. Nf3 ) Nc6 1-0"), 19, 3),
        (game("1. e4 e5 2. Nf3 Nc6 } 3. d4 1-0"), 19, 4),
        (game("1. e4 { [%clk 0:0").rstrip(), 19, 1),
        (game().replace('"1"]', '"1'), 14, 7),
        (game().replace("[Round", "Round"), 14, 7),
        (game().replace("[Round", '[Round "2"]\n[Round'), 15, 7),
        (game(WhiteElo="high"), 11, 7),
        (game(Result="0-1"), 11, 7),
        (game()[: game().index("second")], 16, 0),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_damaged_game_is_reported_and_spares_its_neighbours(damaged, line, plies, newline):
    reading = read((game() + damaged + game()).replace("\n", newline))
    assert reading.table.take([0, 2]).to_pylist() == read(game() * 2).table.to_pylist()
    assert (reading["plies"][1], reading.reports) == (plies, [(line, False)])
    assert (reading["move_error"][1] is not None) == (0 < plies < 7)
    assert reading.problems[0].file == "games.pgn"


def test_text_between_games_is_passed_over_with_a_warning():
    reading = read("My games\n1. Introduction\n\n" + game() + "Round 2 [not a tag]\n" + game())
    assert reading.table.to_pylist() == read(game() * 2).table.to_pylist()
    assert len(reading.warnings) == 1
    assert "games.pgn, line 1:" in reading.warnings[0]


@pytest.mark.parametrize(
    ("build", "limit", "named"),
    [
        (lambda size: game(Annotator="x" * size), MAX_TAG_BYTES, "8 KiB"),
        (lambda size: game("1. e4 {" + "x" * size + "} e5 1-0"), MAX_COMMENT_BYTES, "1 MiB"),
        (lambda size: game("1. e4 ;" + "x" * size + "\ne5 1-0"), MAX_COMMENT_BYTES, "1 MiB"),
        (lambda size: game("1. e4 " + "(1. d4 " * size + ")" * size + " 1-0"), MAX_NESTING, "1,000"),
    ],
)
def test_a_game_is_read_up_to_each_limit_and_refused_past_it(build, limit, named):
    assert read(build(limit) + game()).problems == []
    reading = read(build(limit + 1) + game(White="third"))
    assert reading["white"] == ["third"]
    assert [(named in problem.message, problem.skipped) for problem in reading.problems] == [(True, True)]


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self.pieces, self.given = [start.encode()], 0
        self.repeated = repeated.encode() * (65536 // len(repeated))

    def read(self, size):
        self.given += len(self.repeated)
        return self.pieces.pop() if self.pieces else self.repeated


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(
            ("", text)
            for text in (" ", "\n", "\0", "x", "[", "{", "{}", "; x\n", '[Event "x"]\n', '[A "b"]\n')
        ),
        *(("", text) for text in ("1\n", "[a", '[A "', '{\n[A "b"]\n', "1-0\n", "[a]")),
        *(('[White "', text) for text in ("x", '"', "x\n", " ")),
        *(('[White "a"]\n1. e4 ', text) for text in ("(", "{", "e4 ", "1", "[", "é", '{[A "', "[%")),
    ],
)
def test_endless_text_is_refused_after_a_few_megabytes(start, repeated):
    stream, games = Endless(game() + start, repeated), 0
    with pytest.raises(DataError, match=r"line \d+: .*(limit of 8 MiB|in a row)"):
        for batch in read_stream(stream, "endless.pgn", ReadOptions(), Workers(2)):
            games += len(batch.games)
    assert games >= 1
    assert stream.given < 10 << 20


def test_lines_and_games_carry_on_across_batches_whatever_the_jobs():
    count = GAMES_PER_BATCH + 50
    text = numbered_games(count) + game("1. e5 1-0")
    one, two = read(text), read(text, jobs=2)
    assert one["white"][:count] == [f"w{number}" for number in range(count)]
    assert one.reports == two.reports == [(10 * count + 1, False)]
    assert one.table == two.table


def test_long_tags_in_every_game_fill_a_batch_early_and_lose_nothing():
    events = [f"{number}" + "e" * 5000 for number in range(600)]
    assert read("".join(game(Event=event) for event in events))["event"] == events


def test_max_games_gives_the_first_games():
    assert read("Title\n" + numbered_games(9), max_games=4)["white"] == ["w0", "w1", "w2", "w3"]


def test_headers_only_gives_the_same_games_without_moves():
    text = numbered_games(2) + game() + game("1. d4 1-0")
    whole, headers = read(text), read(text, headers_only=True)
    of_moves = ["moves", "plies", "move_error", "ended_on_board", "unread_moves"]
    assert headers.table.drop_columns(of_moves) == whole.table.drop_columns(of_moves)
    assert headers["plies"] == [None] * 4
    assert len(set(headers["key"])) == 4


def test_headers_only_never_replays_a_game_with_an_id():
    reading = read(game("1. e4 Ke2 1-0", Site="https://lichess.org/abcd1234") + game(), headers_only=True)
    assert reading["score"] == [1, 1]
    assert not reading.problems


@pytest.mark.slow
def test_a_plain_file_cut_anywhere_in_its_last_game_says_so():
    whole, last = numbered_games(2), game(Site="https://lichess.org/abcd1234").rstrip()
    for length in range(2, len(last)):
        reading = read(whole + last[:length])
        assert reading["white"][:2] == ["w0", "w1"]
        assert "truncated" in reading.warnings[0], last[:length]
        assert len(reading.table) == 2 or last[length - 1] == "\n"


@pytest.mark.parametrize(
    ("last", "score", "plies"),
    [(game("1. d4 d5"), 1.0, 2), (game(""), 1.0, 0), (game("1. d4", Result=None), None, 1)],
)
def test_a_typed_last_game_needs_no_closing_result_or_line_break(last, score, plies):
    reading = read(game() + last.rstrip())
    assert (reading["score"], reading["plies"]) == ([1.0, score], [7, plies])
    assert reading == read(game() + last)


def test_main_lines_keep_to_their_rows():
    tags, san = main_lines([game(), None, "", "e4 {x} e5", "1. d4 (1. c4", game(White="third") + game()])
    assert san.to_pylist()[1:5] == [None, "", "e4 e5", "d4 [damaged]"]
    assert tags["White"].to_pylist() == ["first", "", "", "", "", "third"]


@needs_references
def test_the_shared_cases():
    expected = json.loads((SHARED / "cases" / "expected.json").read_text(encoding="utf-8"))
    for path in sorted((SHARED / "cases").glob("*.pgn")):
        reading, wanted = read(path.read_bytes()), expected[path.name]
        assert reading["score"] == [SCORES[result] for result in wanted["results"]], path.name
        assert (reading["plies"], reading.warnings) == (wanted["plies"], []), path.name


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("path", sorted(SHARED.glob("data/*/*.pgn.zst")), ids=lambda path: path.name)
def test_real_games_agree_with_python_chess(path):
    reading = read(path.read_bytes(), path.name, max_games=1200)
    text = (
        pa.input_stream(path).read(6 << 20).decode("latin-1" if "latin1" in path.name else "utf-8", "ignore")
    )
    stream = io.StringIO(
        re.sub(r"(?<!\n\n)\[Event ", "\n\n[Event ", text)
    )  # python-chess needs the blank line
    step = 3 if "annotated" in path.name else 60
    for number, (row, line) in enumerate(zip(reading.table.to_pylist(), reading.lines, strict=True)):
        if number % step:
            tags = chess.pgn.read_headers(stream)
        else:
            theirs = chess.pgn.read_game(stream)
            tags = theirs.headers
            if not theirs.errors:
                assert line == " ".join(move.uci() for move in theirs.mainline_moves())
        for column, tag in (("white", "White"), ("black", "Black"), ("event", "Event")):
            assert (row[column] or "?") == tags.get(tag, "?").strip()
        assert str(row["black_rating"] or "?") == tags.get("BlackElo", "?")
        assert row["score"] == SCORES[tags["Result"]]
        if "UTCTime" in tags:
            assert f"{row['started_at']:%Y.%m.%d %H:%M:%S}" == f"{tags['UTCDate']} {tags['UTCTime']}"
    assert reading.warnings == []
    assert len(reading.table) == 1200 or chess.pgn.read_headers(stream) is None


@pytest.mark.parametrize("encodings", [("utf-8", "utf-16"), ("utf-16", "utf-8")])
def test_games_joined_in_an_encoding_that_cannot_be_mixed_are_not_lost_quietly(encodings):
    reading = read(b"".join(numbered_games(30).encode(encoding) for encoding in encodings))
    assert len(reading.table) == 30
    assert "UTF-16 and another encoding, were joined here, games were left out" in reading.warnings[0]
    assert "joined" not in read("Club games\n\n" + game()).warnings[0]


def test_a_long_file_cut_within_a_line_gives_no_part_of_a_game():
    whole = "".join(game(Round=number) for number in range(30))
    cut = read(whole.removesuffix("Nf6 4. Qxf7# 1-0\n\n"))
    assert cut["key"] == read(whole)["key"][:-1]
    assert "truncated within its last game" in cut.warnings[0]
