import gc
import random
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import whatwins
from tests.engines import STOCKFISH, needs_stockfish
from tests.made_games import pgn_game, write_pgn
from tests.regression_oracles import ELO, made_store
from tests.rules.oracle import POSITIONS, their_board
from tests.shared_data import SHARED, needs_shared
from whatwins.engine.searching import open_engine
from whatwins.errors import NoAnswerError, UsageError
from whatwins.games import selection
from whatwins.games.database import Database
from whatwins.games.filters import Filters
from whatwins.games.store.manifest import Store
from whatwins.rules.fen import chess960_fen
from whatwins.rules.position_index import Visits
from whatwins.rules.variants import DISPLAY_NAMES, START_FENS, VARIANTS
from whatwins.studies.explorer import indexed_games, study
from whatwins.studies.explorer.study import Explorer, engine_values
from whatwins.studies.explorer.values import Model
from whatwins.studies.openings.values import Slope

VALUES = ["elo", "elo_lower", "elo_upper"]
RESULTS = {"1-0": "white_wins", "1/2-1/2": "draws", "0-1": "black_wins"}


def explorer_of(store, **filters):
    """Its database is closed."""
    with Database(Store.open(store), memory="2GB") as database:
        return Explorer(selection.select(database, Filters.from_options(filters)))


def explorer_of_pgn(folder, games, **filters):
    whatwins.ingest(write_pgn(folder / "games.pgn", games), store=folder / "store", jobs=1)
    return explorer_of(folder / "store", **filters)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A store, of more games than a page of the index holds, and the true Elo of its openings."""
    folder, lines = tmp_path_factory.mktemp("pool"), ["d4:80:0.35", "d4 d5:-120:0.2", "e4:30:0.4"]
    truth = whatwins.simulate(folder / "games.pgn", games=5_000, players=100, line=lines).tables["truth"]
    whatwins.ingest(folder / "games.pgn", store=folder / "store")
    return folder / "store", truth.query("study == 'openings'").set_index("term")["elo"]


@pytest.fixture(scope="module")
def store(simulated):
    return simulated[0]


@pytest.fixture(scope="module")
def explorer(store):
    return explorer_of(store)


def position_of(board):
    return board.epd(en_passant="xfen", promoted=board.uci_variant == "crazyhouse")


def wandering_game(variant, fen, chance):
    """Its last board, its SAN and its positions. It favours a few moves and takes some back, so that games
    transpose and repeat."""
    board = their_board(variant, fen)
    san, positions = [], [position_of(board)]
    for _ in range(chance.choice([3, 4, 6, 10, 50])):
        moves = sorted(board.legal_moves, key=lambda move: crc32(move.uci().encode()))
        if not moves:
            break
        special = [one for one in moves if one.drop or one.promotion or board.is_castling(one)]
        special += [one for one in moves if board.is_capture(one) or board.gives_check(one)][:2]
        last = board.move_stack[-2].uci() if len(san) > 1 else ""
        back = [one for one in moves if one.uci() == last[2:4] + last[:2]]
        choices = chance.choice([special, back if len(san) > 2 else [], moves[:3]]) or moves[:3]
        san.append(re.sub("^@", "P@", board.san_and_push(chance.choice(choices))))
        positions.append(position_of(board))
    return board, san, positions


@pytest.mark.parametrize("variant", VARIANTS)
def test_counts_and_latest_games_agree_with_python_chess(variant, tmp_path):
    chance = random.Random(variant)
    starts = [chess960_fen(100) if variant == "chess960" else START_FENS[variant], *POSITIONS[variant][:2]]
    games, texts, reached = [], [], defaultdict(lambda: defaultdict(list))
    for number in range(70):
        fen = starts[0] if number % 2 else chance.choice(starts)
        board, san, positions = wandering_game(variant, fen, chance)
        result = chance.choice(list(RESULTS))
        moves, at = (
            [move.uci() for move in board.move_stack],
            datetime(2021, 1, 1) + timedelta(chance.random()),
        )
        games.append({"fen": fen, "moves": [*moves, None], "san": [*san, None], "positions": positions})
        games[-1] |= {"result": result, "at": at.replace(microsecond=0)}
        tags = {"Variant": DISPLAY_NAMES[variant], "FEN": fen, "Result": result}
        texts.append(pgn_game(number, f"white{number}", f"black{number}", at=at, moves=" ".join(san), **tags))
        for ply, position in enumerate(positions):
            reached[fen, position][number].append(ply)
    explorer = explorer_of_pgn(tmp_path, texts, include_custom_positions=True)

    places = [(game, ply) for game in games for ply in range(len(game["positions"]))]
    repeating = [(game, ply) for game, ply in places if game["positions"][ply] in game["positions"][:ply]]
    routes = defaultdict(dict)
    for game, ply in places:
        if ply and game["positions"][ply] not in game["positions"][:ply]:
            routes[game["fen"], game["positions"][ply]][game["positions"][ply - 1]] = game, ply - 1
    merging = [place for before in routes.values() if len(before) > 1 for place in before.values()]
    seen = Counter()
    for game, ply in [*chance.sample(places, 12), *merging[:8], *repeating[:6], places[0]]:
        found = explorer.at(" ".join(game[chance.choice(["moves", "san"])][:ply]), game["fen"])
        position = game["positions"][ply]
        visit = game["positions"][: ply + 1].count(position)
        there = {number: plies[:visit][-1] for number, plies in reached[game["fen"], position].items()}
        expected = defaultdict(Counter)
        for number, at in there.items():
            one = games[number]
            expected[one["moves"][at]].update(["games", RESULTS[one["result"]]])
            if one["moves"][at]:
                expected[one["moves"][at]]["after"] = len(reached[one["fen"], one["positions"][at + 1]])
        assert (found.games, found.ended) == (len(there), expected.pop(None, Counter())["games"])
        assert list(found.moves["move"]) == sorted(
            expected, key=lambda move: (-expected[move]["games"], move)
        )
        for row in found.moves.to_dict("records"):
            counts = expected[row["move"]]
            assert all(row[name] == counts[name] for name in ("games", *RESULTS.values()))
            assert row["other_orders"] == counts["after"] - counts["games"]

        latest = sorted(there, key=lambda number: (games[number]["at"], number), reverse=True)[:20]
        assert found.latest_games[["white", "move", "san", "link"]].to_numpy().tolist() == [
            [
                f"white{number}",
                games[number]["moves"][there[number]],
                games[number]["san"][there[number]],
                f"https://lichess.org/g{number:07d}/white" + (f"#{there[number]}" if there[number] else ""),
            ]
            for number in latest
        ]
        seen.update(repetitions=visit > 1, transpositions=int(found.moves["other_orders"].sum()))
    assert seen["repetitions"]
    assert seen["transpositions"]
    assert found.starts["games"].tolist() == [
        n for _, n in Counter(one["fen"] for one in games).most_common()
    ]
    assert explorer.at().games == found.starts["games"][0]


@pytest.mark.parametrize(
    ("variant", "fen", "one", "other"),
    [
        ("standard", None, "Nf3 Nf6 Rg1 Rg8 Rh1 Rh8 e4 e5", "e4 e5 Nf3 Nf6"),  # the right to castle
        ("standard", None, "e4 a6 e5 d5", "e4 d5 e5 a6"),  # en passant
        ("three-check", None, "e4 d5 Bb5+ Bd7 Bf1 Bc8 a3 a6", "a3 a6 e4 d5"),
        ("crazyhouse", "7k/8/8/8/8/8/8/K7[Nn] w - - 0 1", "N@c3 N@d5 Nxd5 Kh7", "N@d5 Kh7"),  # the pockets
        # Which queen was a pawn.
        (
            "crazyhouse",
            "8/1P5k/8/8/8/8/8/K1Q5[] w - - 0 1",
            "b8=Q Kg7 Qcc8 Kh7",
            "b8=Q Kg7 Qbc8 Kh7 Qb2 Kg6 Qbb8 Kh7",
        ),
    ],
)
def test_the_same_pieces_are_not_always_the_same_position(variant, fen, one, other, tmp_path):
    games = [pgn_game(0, moves=one, Variant=DISPLAY_NAMES[variant], FEN=fen)]
    explorer = explorer_of_pgn(tmp_path, games, include_custom_positions=True)
    reached, unreached = explorer.at(one), explorer.at(other)
    assert (reached.games, unreached.games) == (1, 0)
    pieces = [found.line.fen.split()[0].split("[")[0].replace("~", "") for found in (reached, unreached)]
    assert pieces[0] == pieces[1]


def test_a_line_may_leave_the_games_and_come_back(tmp_path):
    games = [pgn_game(0, moves="e4 e5 Nf3 Nc6"), pgn_game(1, moves="e3 e6 e4 e5 Nf3 d6")]
    explorer = explorer_of_pgn(tmp_path, games)
    full, empty = explorer.at("Nf3 e5 e4"), explorer.at("Nf3")
    assert (full.games, list(full.moves["san"])) == (2, ["Nc6", "d6"])
    assert (empty.games, empty.ended, empty.opening, len(empty.moves), len(empty.latest_games)) == (
        0,
        0,
        "",
        0,
        0,
    )
    assert empty.moves.dtypes.equals(full.moves.dtypes)
    assert empty.latest_games.dtypes.equals(full.latest_games.dtypes)
    assert full.starts.empty
    assert explorer.at("", "8/8/8/8/8/k7/8/K6R w - - 0 1").games == 0
    for line, start in [("e5", None), ("e4 e4", None), ("", "no position"), ("", "KKKKKKKK")]:
        with pytest.raises(UsageError):
            explorer.at(line, start)


def test_a_game_counts_as_far_as_it_is_legal(tmp_path):
    lines = ["e4 e5 Ke3 d6", "e4 e5 -- d6 d4", "e4 e5 d4", ""]
    explorer = explorer_of_pgn(tmp_path, [pgn_game(number, moves=line) for number, line in enumerate(lines)])
    found = explorer.at("e4 e5")
    assert (found.games, found.ended, list(found.moves["san"])) == (3, 2, ["d4"])
    assert "leaves out 1 selected game without moves" in found.warnings[-2]
    assert "cannot be read or is illegal in 1 game here" in found.warnings[-1]


def test_games_without_moves_have_no_answer(tmp_path):
    whatwins.ingest(write_pgn(tmp_path / "a.pgn", [pgn_game(0)]), store=tmp_path / "store", headers_only=True)
    with pytest.raises(NoAnswerError, match="needs moves"):
        explorer_of(tmp_path / "store")


def test_a_chess960_start_is_named_by_its_back_rank(tmp_path):
    fens = [chess960_fen(0), chess960_fen(959), chess960_fen(959)]
    games = [pgn_game(number, moves="e4", Variant="Chess960", FEN=fen) for number, fen in enumerate(fens)]
    explorer = explorer_of_pgn(tmp_path, games)
    assert explorer.at().starts.to_numpy().tolist() == [[fens[1], 2], [fens[0], 1]]
    assert (explorer.at("e4").start, explorer.at("e4").games) == (fens[1], 2)
    assert (explorer.at("e4", "bbqnnrkr").start, explorer.at("e4", "BBQNNRKR").games) == (fens[0], 1)
    assert explorer.at("e4", "RNBQKBNR").games == 0


def test_a_position_is_not_named_after_moves_that_lie_ahead(tmp_path):
    named = {
        "e4 c5 Nf3 d6": "Sicilian Defense: Modern Variations",
        "e4 c5 c3 d5": "Sicilian Defense: Alapin Variation",
        "e4 e6": "French Defense",
    }
    games = [pgn_game(number, moves=line, Opening=named[line]) for number, line in enumerate(named)]
    explorer = explorer_of_pgn(tmp_path, games)
    names = [explorer.at(line).opening for line in ("", "e4", "e4 c5", "e4 c5 c3", "e4 c5 c3 d5")]
    assert names == ["", "", "Sicilian Defense", "Sicilian Defense", named["e4 c5 c3 d5"]]


def test_a_few_games_of_one_player_give_only_bounds(tmp_path):
    games = [
        pgn_game(0, "bob", "ann", moves="e4 c5", Result="0-1"),
        pgn_game(1, "cat", "ann", moves="e4 c5", Result="0-1"),
        pgn_game(2, "cat", "ann", moves="d4 d5", Result="1/2-1/2"),
        pgn_game(3, "ann", "cat", moves="c4 e5"),
        pgn_game(4, "dan", "ann", moves="b3 e5", WhiteElo=900),
    ]
    found = explorer_of_pgn(tmp_path, games, player="ann", colour="black", min_rating=1000).at()
    assert list(found.moves["san"]) == ["e4", "d4"]
    # At this value Black would win both games 2.5% of the time.
    bound = ELO * np.log(1 / np.sqrt(0.025) - 1)
    np.testing.assert_allclose(found.moves[VALUES], [[np.nan, np.nan, bound], [np.nan] * 3], atol=0.01)
    assert found.latest_games["link"].str.endswith("/black").all()


@pytest.mark.parametrize("score", [0.5, 1.0])
def test_many_games_with_one_result_give_no_value(score, tmp_path):
    explorer = explorer_of(made_store(tmp_path, [("e4 e5 Nf3", score), ("d4 d5", score)] * 150))
    for line in ("", "e4", "e4 e5"):
        moves = explorer.at(line).moves
        assert moves[["elo", "elo_upper"]].isna().all(axis=None)
        assert (moves["elo_lower"] > 300).all() if score == 1 else moves["elo_lower"].isna().all()


def beside_the_tree(explorer, tree, most=60):
    """The tree's commonest moves, with the explorer's columns beside them."""
    nodes = tree[tree["ply"] > 0].nlargest(most, "games")
    nodes["before"] = nodes["line"].str.rpartition(" ")[0]
    moves = pd.concat(explorer.at(line).moves.assign(before=line) for line in nodes["before"].unique())
    return nodes.merge(moves, on=["before", "move"], suffixes=("_tree", ""), how="left")


def assert_same_as_the_tree(both):
    # The explorer also merges the games that come to a position in another number of moves.
    alike = both[both["games"] + both["other_orders"] == both["games_tree"] + both["draws_tree"]]
    assert len(alike) > len(both) / 2
    assert (alike["ply"] > 2).sum() > 10
    np.testing.assert_allclose(alike[VALUES], alike[[f"{name}_tree" for name in VALUES]], atol=1e-6)
    first = both[(both["ply"] == 1) & both["games"].isin(both[both["ply"] == 1]["games"].nlargest(2))]
    np.testing.assert_allclose(first[VALUES], first[[f"{name}_tree" for name in VALUES]], atol=1e-6)


def test_values_are_those_of_the_tree(store, explorer):
    result = whatwins.openings(store)
    assert result.tables["effects"]["within"].any()
    assert_same_as_the_tree(beside_the_tree(explorer, result.tables["tree"]))


@pytest.mark.parametrize("line", ["e2e4", "d2d4", "d2d4 d7d5"])
def test_planted_values_are_found(line, simulated, explorer):
    before, _, move = line.rpartition(" ")
    found = explorer.at(before).moves.set_index("move").loc[move]
    assert found["elo_lower"] < simulated[1][line] < found["elo_upper"] < found["elo_lower"] + 100


@needs_shared
def test_values_are_those_of_the_tree_on_real_games(tmp_path):
    whatwins.ingest(SHARED / "data/variants/antichess.pgn.zst", store=tmp_path)
    both = beside_the_tree(explorer_of(tmp_path), whatwins.openings(tmp_path).tables["tree"])
    assert_same_as_the_tree(both)


@pytest.mark.parametrize("usual_gap", [0, 300])
@pytest.mark.parametrize("slope_error", [0, 0.5])
def test_intervals_hold_the_truth_with_1_to_30_games(usual_gap, slope_error):
    random, sizes = np.random.default_rng(0), np.tile([1, 2, 3, 5, 10, 20, 30], 8)
    position, held = np.repeat(np.arange(len(sizes)), sizes), []
    visits = Visits(position, np.arange(len(position)), np.zeros_like(position))
    for _ in range(150):
        truth = random.normal(0, 150, len(sizes))
        gaps = random.normal(usual_gap, 100, len(position)).astype(np.int32)
        points = 2 * (random.random(len(gaps)) < expit((0.9 * gaps + truth[position]) / ELO))
        model = Model(Slope(random.normal(0.9, slope_error) / ELO, slope_error / ELO))
        values = model.values(np.zeros(len(sizes), np.uint64), visits, {"gap": gaps, "points": points})
        assert np.isfinite(np.fmin(values["elo_lower"], values["elo_upper"])).all()
        held.append(~((values["elo_lower"] > truth) | (values["elo_upper"] < truth)))
    # 95%, less two standard errors of 150 independent runs.
    assert (pd.Series(np.mean(held, axis=0)).groupby(sizes).mean() > 0.915).all()


def test_the_doubt_about_the_slope_widens_the_intervals_of_a_favourite(tmp_path):
    random = np.random.default_rng(0)
    gaps, moves = random.normal(300, 100, 400).astype(int).tolist(), random.choice(["c4", "Nf3"], 400)
    wins = random.random(400) < expit(np.array(gaps) / ELO)
    rows = [(f"d4 d5 {move}", float(won), gap) for move, won, gap in zip(moves, wins, gaps, strict=True)]
    explorer = explorer_of(made_store(tmp_path, rows))
    whole, halves = (explorer.at(line).moves.eval("elo_upper - elo_lower") for line in ("", "d4 d5"))
    assert (halves > whole[0]).all()


def assert_same(found, other):
    for name, value in vars(found).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(value, getattr(other, name))
        else:
            assert value == getattr(other, name)


def test_parts_in_files_give_the_same_from_any_thread(tmp_path, monkeypatch):
    lines = ["e4 e5 Nf3", "e4 c5", "Nf3 e5 e4 d6", "d4"]
    for first in (0, 15):
        games = [
            pgn_game(
                number, moves=lines[number % 4], Result=list(RESULTS)[number % 3], Opening=f"No. {first}"
            )
            for number in range(first, first + 15)
        ]
        games.append(pgn_game(100 + first, at=datetime(2022 + first, 1, 1)))  # which is in a part of its own
        whatwins.ingest(write_pgn(tmp_path / f"{first}.pgn", games), store=tmp_path / "store")
    whole = explorer_of(tmp_path / "store")

    written = []
    write_arrays = indexed_games.write_arrays
    monkeypatch.setattr(indexed_games, "write_arrays", lambda *to: (written.append(to[0]), write_arrays(*to)))
    monkeypatch.setattr(indexed_games, "_SHARE_OF_MEMORY", 0)
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 1)
    in_files = explorer_of(tmp_path / "store")
    assert len(written) > 1
    with ThreadPoolExecutor(4) as threads:
        for line, found in zip(["", "e4", *lines], threads.map(in_files.at, ["", "e4", *lines]), strict=True):
            assert_same(found, whole.at(line))
    del in_files
    gc.collect()
    assert not written[0].parent.exists()


def test_every_page_of_the_index_is_searched(store, explorer):
    sql = (
        "SELECT count(*) AS games, max(started_at) AS latest FROM games WHERE plies > 0 AND score IS NOT NULL"
    )
    expected, found = whatwins.sql(store, query=sql).iloc[0], explorer.at()
    assert found.games == found.moves["games"].sum() == expected["games"]
    assert found.latest_games["started_at"][0] == expected["latest"]


def test_too_many_games_are_refused(store, monkeypatch):
    monkeypatch.setattr(indexed_games, "BYTES_A_GAME", 1_000_000)
    with pytest.raises(NoAnswerError, match=r"room for 2,000 games.*--memory.*--since"):
        explorer_of(store)


@needs_stockfish
def test_the_engine_gives_the_values_of_the_tree(tmp_path, monkeypatch):
    lines = ["e4 e5 Nf3", "e4 e5 Ba6", "e4 c5", "e4 f5"]
    store = made_store(tmp_path, [(line, float(game % 2)) for line in lines for game in range(30)])
    tree = whatwins.openings(store, engine=STOCKFISH, nodes=1000, jobs=1).tables["tree"].set_index("line")
    explorer = explorer_of(store)
    monkeypatch.setattr(study, "ENGINE_MOVES", 2)
    with open_engine(STOCKFISH, "standard", 1) as engine:
        for line, moves in {"e2e4": ["e7e5", "c7c5"], "e2e4 e7e5": ["f1a6", "g1f3"], "d2d4": []}.items():
            expected = {move: tree.loc[f"{line} {move}", "engine_elo"] for move in moves}
            assert engine_values(explorer.at(line), engine, 1000) == pytest.approx(expected)
