"""Repeated mistakes in games written by hand, against python-chess and engines whose opinions are known."""

import random
from collections import defaultdict

import chess
import chess.variant
import numpy as np
import pytest

from tests.engines import FAIRY_STOCKFISH, STOCKFISH, needs_fairy_stockfish, needs_stockfish, scripted_engine
from tests.made_games import pgn_game, write_pgn
from tests.planted_traps import board_after
from tests.simulated_phases import played_in
from whatwins.engine.finding import NoEngine
from whatwins.engine.positions import Evaluation
from whatwins.engine.searching import open_engine
from whatwins.rules.board import line_uci, move_uci
from whatwins.studies.player.comparing import ANALYSED_ARE_CHOSEN
from whatwins.studies.player.moves import mistaken_moves
from whatwins.studies.player.moves.repeated_mistakes import analyse
from whatwins.studies.player.moves.repeated_moves import moves_from_known_positions, repeated_moves

NODES = 100
NONE = NoEngine("")
PREMOVE, KINGS_GAMBIT = "e4 d5 Nf3", "e4 e5 f4"


def chance(centipawns):
    return 1 / (1 + np.exp(-0.00368208 * centipawns))


class Opinions:
    """An engine that finds all positions level but those after the given lines.

    A line has White's centipawns, or a function of the nodes that gives them, and may have a best move.
    """

    def __init__(self, scores=(), best=()):
        self.scores = {board_after(line).epd(): score for line, score in dict(scores).items()}
        self.best = {board_after(line).epd(): move for line, move in dict(best).items()}
        self.nodes_asked = 0

    def evaluate(self, positions, nodes, _task):
        self.nodes_asked += nodes * len(positions)
        return [self.evaluation(position, nodes) for position in positions]

    def evaluation(self, position, nodes):
        board = chess.Board()
        for move in line_uci(position.moves).split():
            board.push(chess.Move.from_uci(move))
        epd = board.epd()
        score = self.score(board, epd)
        # Otherwise the best move differs from place to place, so that no two errors look alike.
        best = board.parse_san(self.best[epd]) if epd in self.best else self.any_move(board, epd)
        return Evaluation(
            score(nodes) if callable(score) else score, (best.from_square | best.to_square << 6,)
        )

    def score(self, _board, epd):
        return self.scores.get(epd, 0)

    def any_move(self, board, epd):
        return random.Random(epd).choice([move for move in board.legal_moves if not move.promotion])


def games(moves, times=1, colour="white", **tags):
    return [(moves, colour, tags)] * times


@pytest.fixture
def load(tmp_path):
    def played(*groups):
        texts = []
        for number, (moves, colour, tags) in enumerate(one for group in groups for one in group):
            names = ["ann", f"other{number}"][:: 1 if colour == "white" else -1]
            texts.append(pgn_game(number, *names, moves=moves, **tags))
        path = write_pgn(tmp_path / "games.pgn", texts)
        return played_in(path, player="ann", include_custom_positions=True)

    return played


def found(played, engine, nodes=NODES):
    result = analyse(played, engine, nodes)
    (answer,) = result.answers
    assert answer.question == "What do I keep getting wrong?"
    table = result.tables["repeated_mistakes"]
    assert answer.is_empty == table.empty
    assert answer.boards == ("" if table.empty else "repeated_mistakes")
    assert answer.tables == (() if table.empty else ("repeated_mistakes",))
    return table, answer


def random_line(dice, plies, choices):
    board, moves = chess.Board(), []
    while len(moves) < plies and not board.is_game_over():
        move = dice.choice(sorted(board.legal_moves, key=lambda move: move.uci()[::-1])[:choices])
        moves.append(board.san(move))
        board.push(move)
    return " ".join(moves)


@pytest.mark.slow
def test_repeated_moves_are_those_that_python_chess_counts(load):
    dice = random.Random(1)
    lines = [(random_line(dice, 12, 3), dice.choice(["white", "black"])) for _ in range(120)]
    lines += [(random_line(dice, 91, 30), "black"), ("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8 e4", "white")] * 2
    made, reached = defaultdict(set), defaultdict(set)
    for number, (line, colour) in enumerate(lines):
        board = chess.Board()
        for move in map(board.parse_san, line.split()):
            if board.turn == (colour == "white"):
                made[board.epd(), move.uci()].add(number)
                reached[board.epd()].add(number)
            board.push(move)
    played = load(*(games(line, 1, colour) for line, colour in lines))
    ours = list(repeated_moves(played, moves_from_known_positions(played)))
    assert {
        (chess.Board(one.line.fen).epd(), move_uci(one.move)): (sorted(one.rows), one.reached) for one in ours
    } == {key: (sorted(rows), len(reached[key[0]])) for key, rows in made.items() if len(rows) > 1}
    assert max(one.plies.max() for one in ours) == 89
    sizes = [len(one.rows) for one in ours]
    assert sizes == sorted(sizes, reverse=True)


def test_a_mistake_is_described_with_its_transpositions(load):
    usual, other = "d4 Nf6 c4 e6 Nc3", "c4 e6 d4 Nf6 Nc3"
    played = load(
        games(f"{usual} Ne4", 3, "black", Opening="Indian Defense", WhiteElo=1700),
        games(
            "Nf3 Nf6 Ng1 e6 c4 Ng8 d4 Nf6 Nc3 Ne4", 1, "black", Opening="Other", Result="0-1", WhiteElo=1700
        ),
        games(f"{other} Bb4", 2, "black"),
    )
    engine = Opinions(
        {usual: 20, f"{usual} Bb4": 10, f"{usual} Ne4": 400},
        {usual: "Bb4", f"{usual} Ne4": "Nxe4", f"{usual} Bb4": "e3"},
    )
    table, answer = found(played, engine)
    (row,) = table.to_dict("records")
    links = [
        f"https://lichess.org/g000000{game}/black#{ply}" for game, ply in ((3, 9), (2, 5), (1, 5), (0, 5))
    ]
    assert row == {
        **{"kind": "mistake", "colour": "black", "opening": "Indian Defense", "dropped": False},
        **{"line": "1. d4 Nf6 2. c4 e6 3. Nc3", "fen": board_after(usual).fen()},
        **{"move": "f6e4", "san": "Ne4", "better": "f8b4", "better_san": "Bb4"},
        **{"better_line": "3... Bb4 4. e3", "refutation": "4. Nxe4", "links": " ".join(links)},
        **{"games": 4, "reached": 6, "score": 0.25, "last_played": played.games["started_at"][3]},
        "expected": pytest.approx(1 / (1 + 10**0.5)),
        "chance_before": pytest.approx(chance(-20)),
        "chance_after": pytest.approx(chance(-400)),
        "loss": pytest.approx(chance(-20) - chance(-400)),
    }
    assert answer.headline == "3... Ne4 after 1. d4 Nf6 2. c4 e6 3. Nc3, in 4 games"
    assert answer.detail == "It cuts your chance of winning from 48% to 19%. Play 3... Bb4 instead."
    assert (answer.brief, answer.warning) == ("Play 3... Bb4 instead", "")


@pytest.mark.parametrize(
    ("opening", "where"), [("Ruy Lopez: Closed", "in the Ruy Lopez"), (None, "after 5. O-O Be7")]
)
def test_the_headline_of_a_deep_line_is_short(load, opening, where):
    line = "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 Nxe5"
    _, answer = found(load(games(line, 2, Opening=opening)), Opinions({line: -400}))
    assert answer.headline == f"6. Nxe5 {where}, in 2 games"


def test_only_what_the_deepest_search_bears_out_is_shown(load):
    played = load(games(PREMOVE, 3))
    best = {"e4 d5": "exd5"}
    for shallow, deep, is_shown in ((-300, -20, False), (-300, -150, True), (-60, -60, False)):
        engine = Opinions({PREMOVE: lambda nodes, a=shallow, b=deep: a if nodes < 20 * NODES else b}, best)
        assert list(found(played, engine)[0]["loss"]) == pytest.approx([0.5 - chance(deep)] * is_shown)
    # The engine's own move; a better move that turns out no better; a position that it cannot be asked about.
    assert found(played, Opinions({PREMOVE: -300}, {"e4 d5": "Nf3"}))[0].empty
    assert found(played, Opinions({PREMOVE: -300, "e4 d5 exd5": -280}, best))[0].empty
    assert found(played, Opinions({PREMOVE: np.nan}, best))[0].empty


class FavoursTheMover(Opinions):
    def score(self, board, _epd):
        return 80 if board.turn else -80


class DislikesEverything(Opinions):
    """But for its own moves."""

    def score(self, board, _epd):
        if board.turn:
            return 0
        move = board.pop()
        is_own = move == self.any_move(board, board.epd())
        board.push(move)
        return 0 if is_own else -300


def test_an_engine_that_favours_the_side_to_move_finds_no_mistakes(load):
    table, answer = found(load(games("e4 e5 Nf3 Nc6 Bb5 a6", 5)), FavoursTheMover())
    assert table.empty
    assert answer.headline == "No mistake keeps coming back"


@pytest.mark.slow
def test_the_engines_budget_holds_when_every_move_is_suspect(load):
    dice, engine = random.Random(2), DislikesEverything()
    played = load(*(games(random_line(dice, 24, 30), 2) for _ in range(150)))
    assert len(list(repeated_moves(played, moves_from_known_positions(played)))) > 1500
    table, _ = found(played, engine)
    assert len(table) == 8
    assert 5000 * NODES < engine.nodes_asked <= 5500 * NODES
    assert (table["loss"] * table["games"]).is_monotonic_decreasing


@pytest.mark.slow
def test_the_costliest_comes_first_unless_it_has_been_dropped(load):
    engine = Opinions({PREMOVE: -200, "e4 e5 Qh5": -100, "e4 c5 Ba6": -400})
    others = games("e4 e5 Qh5", 8), games("e4 c5 Ba6", 2)
    table, answer = found(
        load(games("e4 d5 exd5", 8), *others[::-1], games(PREMOVE, 9), others[0][:1]), engine
    )
    assert answer.detail.endswith("Next come 2. Qh5 after 1. e4 e5, and 2. Ba6 after 1. e4 c5.")
    assert list(table["san"]) == ["Nf3", "Qh5", "Ba6"]
    table, _ = found(load(games(PREMOVE, 9), games("e4 d5 exd5", 8), *others), engine)
    assert list(zip(table["san"], table["dropped"], strict=True)) == [
        ("Qh5", False),
        ("Ba6", False),
        ("Nf3", True),
    ]
    _, answer = found(load(games(PREMOVE, 9), games("e4 d5 exd5", 8)), engine)
    assert answer.headline == "2. Nf3 after 1. e4 d5, in 9 games, though not lately"


def test_a_chance_that_is_missed_twice_is_one_error_and_another_slip_is_not(load):
    first = "e4 d6 Nf3 Bg4 h3 a6"
    second, third = f"{first} a3 b6", f"{first} a3 b6 b3 c6"
    played = load(games(f"{third} Bb5", 3), games(f"{first} a3", 1))
    ahead = dict.fromkeys([first, second, third, f"{first} hxg4", f"{second} hxg4", f"{third} d4"], 400)
    best = {first: "hxg4", second: "hxg4", third: "d4", f"{first} a3": "Bh5", f"{third} Bb5": "axb5"}
    table, _ = found(played, Opinions(ahead | {f"{third} Bb5": 100}, best))
    assert list(zip(table["san"], table["games"], strict=True)) == [("a3", 4), ("Bb5", 3)]


def kinds(table):
    return list(zip(table["san"], table["kind"], strict=True))


def gambits(times, **tags):
    return games(f"{KINGS_GAMBIT} exf4 Nf3 g5 Bc4 g4", times, **tags)


@pytest.mark.slow
def test_a_named_gambit_that_scores_well_is_a_choice(load):
    engine = Opinions({KINGS_GAMBIT: -100, PREMOVE: -150})
    named = {"Opening": "King's Gambit Accepted"}
    table, answer = found(load(gambits(6, **named), games(PREMOVE, 2)), engine)
    assert kinds(table) == [("Nf3", "mistake"), ("f4", "gambit")]
    assert answer.headline.startswith("2. Nf3")
    _, answer = found(load(gambits(6, **named)), engine)
    assert answer.headline == "Only a gambit, which is your choice: 2. f4 after 1. e4 e5"
    assert answer.detail.endswith("you score 100% in its 6 games, where the ratings expected 50%.")
    table, _ = found(load(gambits(6, Result="0-1", **named)), engine)
    assert kinds(table) == [("f4", "mistake")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wins", "losses", "before", "after", "kind", "words"),
    [
        (70, 50, 0, -150, "choice", "Only a choice that works for you: 1. a3 as your first move"),
        (14, 10, 0, -150, "mistake", "though you still score 58% with it"),  # which could be luck
        (45, 75, 0, -150, "mistake", "It cuts your chance of winning from 50% to 37%."),
        (70, 50, 0, -500, "mistake", "though you still score 58% with it"),  # a blunder that few have seen
        (70, 50, 250, 90, "mistake", "from 72% to 58%"),  # they score just what the position deserves
    ],
)
def test_a_move_is_a_choice_if_its_games_clearly_contradict_the_engine(
    load, wins, losses, before, after, kind, words
):
    played = load(games("a3 e5", wins), games("a3 e5", losses, Result="0-1"))
    table, answer = found(played, Opinions({"": before, "e4": before, "a3": after}, {"": "e4"}))
    assert kinds(table) == [("a3", kind)]
    assert words in f"{answer.headline} {answer.detail}"


def test_a_gambits_name_excuses_no_other_move(load):
    slip, declining = f"{KINGS_GAMBIT} exf4 Nf3 g5 Nc3", f"{KINGS_GAMBIT} Nf6"
    played = load(
        gambits(8, Opening="King's Gambit Accepted"),
        games(f"{slip} g4 Ng1 d6 d3 h5", 4, Opening="King's Gambit Accepted"),
        games(f"{declining} fxe5 Ng8 Nf3 Nc6", 4, "black", Opening="King's Gambit Declined", Result="0-1"),
        games("e4 d5 exd5", 5),
        games(f"{PREMOVE} dxe4 Ng5 Nf6 Nc3", 4, Opening="Zukertort Opening: Tennison Gambit"),
    )
    table, _ = found(played, Opinions({slip: -170, declining: 160, PREMOVE: -150}))
    assert kinds(table) == [("Nc3", "mistake"), ("Nf6", "mistake"), ("Nf3", "mistake")]


@pytest.mark.slow
def test_without_names_a_pawn_that_is_always_offered_is_a_gambit(load):
    follow_up = f"{KINGS_GAMBIT} exf4 Nf3"
    engine = Opinions({KINGS_GAMBIT: -100, follow_up: -100})
    assert kinds(found(load(gambits(12)), engine)[0]) == [("Nf3", "mistake"), ("f4", "gambit")]
    assert ("f4", "mistake") in kinds(found(load(games("e4 e5 Nf3", 12), gambits(12)), engine)[0])


def evaluated(moves, *pawns):
    return " ".join(f"{move} {{ [%eval {value}] }}" for move, value in zip(moves.split(), pawns, strict=True))


def test_without_an_engine_the_games_own_evaluations_are_used(load):
    slips = [games(evaluated(PREMOVE, 0.2, 0.6, after)) for after in (-0.9, -1.0, -5.0)]
    table, answer = found(load(*slips, games(PREMOVE), games(evaluated("g4 d5", -1.5, -1.5), 2)), NONE)
    assert list(table["san"]) == ["Nf3", "g4"]
    assert list(table["games"]) == [4, 2]
    assert list(table["loss"]) == pytest.approx([chance(60) - chance(-100), chance(15) - chance(-150)])
    assert list(table["better"]) == [None, "e2e4"]
    assert table["refutation"].isna().all()
    assert answer.detail == (
        "By the games' own evaluations it cuts your chance of winning from 56% to 41%. "
        "Next comes 1. g4 as your first move."
    )
    assert answer.warning.startswith(ANALYSED_ARE_CHOSEN)
    assert found(load(*slips), NONE)[1].warning == ""  # nobody chose among games that all have them


@pytest.mark.parametrize(("nodes", "rows"), [(10_000, 0), (100_000, 1)])
def test_a_shallow_stored_search_is_not_shown_unconfirmed(load, nodes, rows):
    played = load(games(evaluated("e4 e5 Nf3 Nc6", 0.3, 0.3, -1.5, -1.5), 5))
    played.games["evaluated_by"] = f"Stockfish 15.1, {nodes} nodes"
    result = analyse(played, NONE, NODES)
    assert len(result.tables["repeated_mistakes"]) == rows
    assert ("too shallow" in result.answers[0].detail) == (rows == 0)


def test_own_evaluations_count_a_chance_that_is_missed_twice_once(load):
    line = evaluated("e4 d6 Nf3 Bg4 h3 a6 a3 b6 b3", 0.3, 0.3, 0.3, 0.4, 0.4, 4, 0.4, 4, 0.5)
    assert list(found(load(games(line, 2)), NONE)[0]["san"]) == ["a3"]


@pytest.mark.slow
def test_the_engine_looks_at_a_rare_move_that_the_games_own_evaluations_fault(load, monkeypatch):
    monkeypatch.setattr(mistaken_moves, "_FIRST", mistaken_moves._FIRST._replace(moves=2))
    common, engine = games("d4 d5 c4 e6 Nc3", 5), Opinions({PREMOVE: -200})
    assert found(load(common, games(PREMOVE, 2)), engine)[0].empty
    table, _ = found(load(common, games(evaluated(PREMOVE, 0.2, 0.6, -5), 2)), engine)
    assert list(table["loss"]) == pytest.approx([0.5 - chance(-200)])


@pytest.mark.parametrize(
    ("given", "engine", "headline"),
    [
        (games("", 3), Opinions(), "These games do not say"),
        (games("e4 e5 Ke3", 3), Opinions({"e4": -300}), "These games do not say"),
        (games(PREMOVE, 1), Opinions({PREMOVE: -300}), "Too few games to tell"),
        (games("e4", 2, "black"), Opinions(), "Too few games to tell"),
        (games(PREMOVE, 3), NONE, "These games do not say"),
        (games(evaluated("e4 e5", 0.2, 0.2), 3), NONE, "No repeated mistake shows"),
    ],
)
def test_games_with_nothing_to_show_get_a_plain_answer(load, given, engine, headline):
    table, answer = found(load(given), engine)
    assert answer.headline == headline
    assert {"fen", "move", "better", "loss", "games", "links"} <= set(table)


@pytest.mark.slow
def test_a_set_up_position_with_black_to_move_and_no_dates(load, tmp_path):
    fen = "4k3/8/8/3q4/8/4N3/P7/4K3 b - - 0 30"
    tags = {"SetUp": 1, "FEN": fen, "UTCDate": None, "UTCTime": None, "Variant": "From Position"}
    played = load(
        games("Ke7 Nxd5+", 2, "black", **tags),
        games("Ke7 Nxd5+", 2, "black", **tags | {"FEN": fen.replace("P7", "1P6")})[:1],
    )
    with open_engine(scripted_engine(tmp_path).path, "standard", 1) as engine:
        table, answer = found(played, engine)
    assert table[["fen", "line", "better", "games"]].to_numpy().tolist() == [[fen, "", "d5a2", 2]]
    assert answer.headline == "30... Ke7 as your first move, in 2 games"


@pytest.mark.slow
@needs_stockfish
def test_stockfish_finds_the_blunder_and_spares_the_sound_moves(load):
    played = load(games("e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7#", 2, "black"), games("e4 e5 Nf3 Nc6 Bb5 a6 Ba4", 9))
    with open_engine(STOCKFISH, "standard", 1) as engine:
        table, _ = found(played, engine, 1000)
    assert table[["san", "refutation", "games"]].to_numpy().tolist() == [["Nf6", "4. Qxf7#", 2]]
    assert table["better_san"][0] in ("g6", "Qe7", "Qf6")


@pytest.mark.slow
@needs_fairy_stockfish
def test_fairy_stockfish_judges_by_the_variants_rules(load):
    tags = {"Variant": "King of the Hill", "Result": "0-1"}
    played = load(games("a3 e6 a4 Ke7 a5 Kd6 a6 Ke5", 2, **tags))
    with open_engine(FAIRY_STOCKFISH, "king-of-the-hill", 1) as engine:
        table, _ = found(played, engine, 500)
    assert table["chance_after"].min() < 0.03
    for row in table.itertuples():
        board = chess.variant.KingOfTheHillBoard(row.fen)
        assert board.san(board.parse_uci(row.better)) == row.better_san != row.san
