import numpy as np
import pyarrow as pa
import pytest

from tests.rules.oracle import replay_one, their_board
from whatwins.errors import UsageError
from whatwins.rules.board import BLACK_WINS, MAX_PLIES, uci_column
from whatwins.rules.fen import FenError, chess960_fen, read_fen, write_fen
from whatwins.rules.notation import describe_line, read_line
from whatwins.rules.replay import replay
from whatwins.rules.variants import ORDINARY_START, VARIANTS, variant_named

EVENTFUL = "r3k3/1P6/8/3pP3/8/2N3N1/8/R3K2R w KQq d6 0 1"
SHUFFLED = "nrbkqbrn/pppppppp/8/8/8/8/PPPPPPPP/NRBKQBRN w {} - 0 1"


@pytest.mark.parametrize(
    ("uci", "spellings"),
    [
        ("e1g1", ["O-O", "0-0", "o-o", "OO", "O\N{EN DASH}O", "O-O+!", "e1g1", "e1h1", "Ke1-g1"]),
        ("e1c1", ["O-O-O", "0-0-0", "e1c1", "O-O-O+?!"]),
        (
            "b7b8q",
            ["b8=Q+", "b8Q", "b8(Q)", "b8/Q", "b8=q", "b7-b8=Q+!!", "b7b8q", "b8\N{WHITE CHESS QUEEN}"],
        ),
        ("b7a8b", ["bxa8=B", "ba8B", "b7a8b"]),
        ("e5d6", ["exd6", "ed6", "exd6e.p.", "exd6 e.p.", "exd6ep", "e5:d6", "Pexd6", "e5xd6"]),
        ("c3d5", ["Nxd5", "Nd5", "nd5", "Ncxd5", "N3d5", "Nc3xd5", "c3d5", "\N{WHITE CHESS KNIGHT}xd5"]),
        ("g3e4", ["Nge4", "Ngxe4", "Nge4!?", "Nge4 !? +-", " Nge4  ", "Ng3-e4#"]),
        ("0000", ["--", "Z0", "0000"]),
    ],
)
def test_loose_spellings_give_the_same_move(uci, spellings):
    for spelling in spellings:
        replayed = replay_one("standard", spelling, EVENTFUL)
        assert (replayed["uci"], replayed["move_error"]) == (uci, None), spelling


@pytest.mark.parametrize(
    ("variant", "fen", "san", "error"),
    [
        ("standard", EVENTFUL, "Ne4", "1. Ne4 is ambiguous"),
        ("standard", EVENTFUL, "b8", "1. b8 is illegal"),
        ("standard", EVENTFUL, "b8=K", "1. b8=K is illegal"),
        ("standard", EVENTFUL, "e6=Q", "1. e6=Q is illegal"),
        ("standard", EVENTFUL, "exf6", "1. exf6 is illegal"),
        ("standard", EVENTFUL, "Kg1", "1. Kg1 is illegal"),
        ("standard", None, "e4 e5 e5", "2. e5 is illegal"),
        ("standard", None, "Nf3 a6 f4", "2. f4 is illegal"),
        ("standard", None, "Nd2", "1. Nd2 is illegal"),
        ("standard", None, "e4 d5 exd5 Qxd5 P@e4", "3. P@e4 is illegal"),
        ("standard", None, "e4 Sf6", "1... Sf6 is not a move"),
        (
            "standard",
            None,
            "e4 \N{CYRILLIC CAPITAL LETTER KA}f6",
            "1... \N{CYRILLIC CAPITAL LETTER KA}f6 is not a move",
        ),
        ("standard", None, "e4 f5 Qh5+ --", "2... -- is illegal"),
        ("standard", None, "f3 e5 g4 Qh4# a3", "3. a3 comes after the end of the game"),
        ("standard", "4k3/8/8/8/8/8/7P/4K3 b - - 0 24", "Kd8 h5", "25. h5 is illegal"),
        ("atomic", None, "Nf3 a6 Ne5 a5 Nxf7 a4", "3... a4 comes after the end of the game"),
        ("antichess", None, "e4 d5 e5", "2. e5 is illegal"),
        ("standard", "8/8 w", "e4", "the start position cannot be read: it is not a FEN"),
        ("chess960", "?", "e4", "the start position is not given"),
    ],
)
def test_a_game_stops_at_its_first_bad_move_and_says_why(variant, fen, san, error):
    replayed = replay_one(variant, san, fen)
    assert (replayed["move_error"], replayed["plies"]) == (error, len(san.split()) - 1)


def test_a_game_past_the_limit_is_cut():
    replayed = replay_one("standard", "Nf3 Nf6 Ng1 Ng8 " * MAX_PLIES)
    assert replayed["plies"] == MAX_PLIES
    assert "limit" in replayed["move_error"]


def test_games_in_a_batch_do_not_touch_each_other():
    san = pa.array(["junk", "e4 e5", None, "", "e4 e4 e4", "Kh3", "e4", "d4"]).slice(1)
    variants = np.array([0, 0, 0, 0, VARIANTS.index("racing-kings"), 0, 0], np.uint8)
    fens = pa.array([None, None, None, None, None, "bad", ORDINARY_START])
    for given in (fens, fens.dictionary_encode(), pa.chunked_array([fens[:2], fens[2:]])):
        replayed = replay(variants, given, san)
        assert uci_column(replayed.moves).to_pylist() == ["e2e4 e7e5", None, "", "e2e4", "h2h3", "", "d2d4"]
        assert replayed.plies.to_pylist() == [2, None, 0, 1, 1, 0, 1]
        assert replayed.move_error.is_valid().to_pylist() == [False, False, False, True, False, True, False]
    assert uci_column(replayed.moves.slice(3, 2)).to_pylist() == ["e2e4", "h2h3"]
    assert len(replay(variants[:0], fens[:0], san[:0]).moves) == 0


@pytest.mark.parametrize(
    ("variant", "fen", "expected"),
    [
        ("standard", ORDINARY_START, ("standard", None, False)),
        ("standard", ORDINARY_START.replace("KQkq", "HAha"), ("standard", None, False)),
        (
            "standard",
            ORDINARY_START.replace("KQkq", "-"),
            ("standard", ORDINARY_START.replace("KQkq", "-"), True),
        ),
        ("antichess", ORDINARY_START, ("antichess", None, False)),
        ("racing-kings", ORDINARY_START, ("racing-kings", None, False)),
        ("horde", ORDINARY_START, ("horde", None, False)),
        ("three-check", ORDINARY_START + " +0+0", ("three-check", None, False)),
        ("three-check", ORDINARY_START.replace("- 0", "- 3+3 0"), ("three-check", None, False)),
        (
            "three-check",
            ORDINARY_START.replace("- 0", "- 1+3 0"),
            ("three-check", ORDINARY_START + " +2+0", True),
        ),
        ("crazyhouse", ORDINARY_START.replace(" w", "/ w"), ("crazyhouse", None, False)),
        ("crazyhouse", ORDINARY_START.replace(" w", "[-] w"), ("crazyhouse", None, False)),
        ("crazyhouse", ORDINARY_START + " pN", ("crazyhouse", ORDINARY_START.replace(" w", "[Np] w"), True)),
        ("chess960", None, ("chess960", ORDINARY_START, False)),
        ("chess960", SHUFFLED.format("HEhe"), ("chess960", SHUFFLED.format("-"), False)),
        ("chess960", EVENTFUL, ("chess960", EVENTFUL, True)),
        ("standard", SHUFFLED.format("GBgb"), ("chess960", SHUFFLED.format("KQkq"), False)),
        ("standard", SHUFFLED.format("-"), ("standard", SHUFFLED.format("-"), True)),
        ("standard", " 4k3/8/8/8/8/8/8/3K3R  w KQ e6", ("standard", "4k3/8/8/8/8/8/8/3K3R w - - 0 1", True)),
    ],
)
def test_starts(variant, fen, expected):
    replayed = replay_one(variant, "", fen)
    assert (replayed["variant"], replayed["start_fen"], replayed["custom_start"]) == expected


@pytest.mark.parametrize(
    "fen", ["4k3/8/8/8/8/8/8/4K4", "4k3/8/8/8/8/8/8/3KK3", "P3k3/8/8/8/8/8/8/4K3", ORDINARY_START + " " * 999]
)
def test_impossible_positions_are_refused(fen):
    with pytest.raises(FenError):
        read_fen(fen, "standard")


def test_chess960_starts_have_the_usual_numbers():
    board = their_board("chess960")
    for number in range(0, 960, 7):
        board.set_chess960_pos(number)
        assert write_fen(read_fen(chess960_fen(number), "chess960")[0]) == board.fen()


def test_uci_needs_no_board():
    assert replay_one("chess960", "O-O O-O-O", "r3k3/8/8/8/8/8/8/4K2R w Kq - 0 1")["uci"] == "e1h1 e8a8"
    assert replay_one("crazyhouse", "e4 d5 exd5 Qxd5 @e4")["uci"].endswith("d8d5 P@e4")
    assert replay_one("antichess", "a8=K", "8/P7/8/8/8/8/8/7k w - - 0 1")["uci"] == "a7a8k"


@pytest.mark.parametrize("text", ["f3 e5 g4 Qh4", "1.f3 e5 2. g4 2...Qh4#", "f2f3, e7e5, g2g4,d8h4"])
def test_a_typed_line(text):
    line = describe_line(read_line(text, "standard"), "standard")
    assert line.numbered_san == "1. f3 e5 2. g4 Qh4#"
    assert line.fen == "rnb1kbnr/pppp1ppp/8/4p3/6Pq/5P2/PPPPP2P/RNBQKBNR w KQkq - 1 3"
    assert (line.outcome, line.legal_moves) == (BLACK_WINS, [])


def test_a_line_that_cannot_be_played():
    with pytest.raises(UsageError, match=r"Antichess: 2\. Nf3 is illegal"):
        read_line("e3 b5 Nf3", "antichess")


def test_spellings_of_variants():
    spelled = [
        "From Position",
        "fischerandom",
        "Atom",
        "anti chess",
        "ZH",
        "Horde",
        "kingOfTheHill",
        "Race",
        "3-check",
    ]
    assert tuple(map(variant_named, spelled)) == VARIANTS
    assert tuple(map(variant_named, VARIANTS)) == VARIANTS
    assert {variant_named(name) for name in ("suicide", "giveaway", "losers", "bughouse")} == {None}
