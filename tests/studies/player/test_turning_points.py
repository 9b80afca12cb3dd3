"""Turning points, in games whose course is written out and on real ones."""

import random

import chess
import chess.engine
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from tests.engines import STOCKFISH, needs_stockfish
from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from tests.simulated_phases import played_in
from tests.turning_worlds import World, simulated_moves
from whatwins.engine.finding import NoEngine
from whatwins.engine.positions import Evaluation
from whatwins.engine.searching import open_engine
from whatwins.rules.board import line_uci
from whatwins.rules.notation import read_line
from whatwins.studies.player.comparing import ANALYSED_ARE_CHOSEN
from whatwins.studies.player.moves.turning_patterns import AT_ONCE, SHORT, patterns, timed_moves
from whatwins.studies.player.moves.turning_points import COLUMNS, _in_common, analyse

pytestmark = pytest.mark.slow

NODES, SLOPE = 2000, 0.00368208
NO_ENGINE = NoEngine("None is installed.")
TIME = {"Termination": "Time forfeit"}


class Script:
    """Ann's games, and an engine that says of their positions what it has been told to."""

    def __init__(self):
        self.games, self.nodes_asked, self._said, self._tried = [], 0, {}, {}

    def add(
        self, chances, *, score=0, white=True, deep=None, tried=None, best=(), clocks=None, own=False, **tags
    ):
        """`chances` are Ann's after each half-move. Deep searches see those of `deep`, by half-moves played.

        The engine agrees with the moves at the `best` plies. `own` writes the evaluations into the game.
        Its better move keeps her chance, unless `tried` has another for that ply.
        """
        rng, board, words = random.Random(len(self.games)), chess.Board(), []
        chances, sign = [0.5, *chances], 1 if white else -1
        for ply, chance in enumerate(chances):
            move, other = rng.sample([one for one in board.legal_moves if not board.gives_check(one)], 2)
            seen = sign * logit([chance, (deep or {}).get(ply, chance)]) / SLOPE
            self._said[board.fen(en_passant="fen")] = seen, (move if ply in best else other).uci()
            if ply in (tried or {}):
                self._tried[board.fen(en_passant="fen")] = sign * logit(tried[ply]) / SLOPE
            if ply + 1 < len(chances):
                notes = f"[%eval {sign * logit(chances[ply + 1]) / SLOPE / 100:.2f}]" if own else ""
                notes += f"[%clk 0:{clocks[ply] // 60:02}:{clocks[ply] % 60:02}]" if clocks else ""
                words.append(f"{board.san(move)} {{ {notes} }}")
                board.push(move)
        names = ["ann", f"rival{len(self.games)}"][::sign]
        result = {1: "1-0", 0: "0-1", 0.5: "1/2-1/2"}[score if white else 1 - score]
        self.games.append(pgn_game(len(self.games), *names, moves=" ".join(words), Result=result, **tags))
        return f"g{len(self.games) - 1:07d}"

    def evaluate(self, positions, nodes, task):
        self.nodes_asked += nodes * len(positions)
        return [self._evaluation(fen, moves, nodes) for fen, moves in positions]

    def _evaluation(self, fen, moves, nodes):
        seen, best = self._said[fen]
        centipawns, line = seen[int(nodes > NODES)], tuple(read_line(best, "standard", fen))
        if not moves:
            return Evaluation(centipawns, line)
        assert line_uci(moves) == best
        return Evaluation(self._tried.get(fen, centipawns))

    def played(self, folder):
        return played_in(write_pgn(folder / "games.pgn", self.games), player="ann")

    def found(self, folder):
        return analyse(self.played(folder), self, NODES)


def course(*stretches):
    """From pairs of a chance and the half-moves that it lasts."""
    return [chance for chance, plies in stretches for _ in range(plies)]


def plies_of(found):
    return dict(found.tables["turning_points"][["game_id", "ply"]].to_numpy().tolist())


@pytest.mark.parametrize("own", [False, True])
def test_the_turning_point_is_the_move_after_which_the_game_did_not_come_back(tmp_path, own):
    script = Script()
    expected = {
        script.add(course((0.5, 10), (0.1, 9)), own=own): 10,
        script.add(course((0.5, 11), (0.1, 1)), white=False, own=own): 11,
        # The largest swing was made good.
        script.add(course((0.5, 7), (0.95, 1), (0.05, 3), (0.5, 5), (0.25, 6)), own=own): 16,
        # Giving up the lead did not lose, and nor did walking into mate when all was over.
        script.add(course((0.5, 7), (0.95, 3), (0.38, 4), (0.2, 4), (0.03, 2)), own=own): 14,
        script.add(course((0.5, 7), (0.9, 5), (0.5, 20)), score=0.5, own=own): 12,
    }
    script.add(course((0.5, 10), (0.1, 3), (0.9, 4)), score=1, own=own)
    script.add(course((0.5, 10), (0.1, 3), (0.5, 4)), score=0.5, own=own)
    script.add(course((0.5, 7), (0.9, 10)), score=0.5, own=own)  # agreed while still winning
    script.add(course((0.5, 10), (0.1, 3), (0.6, 5)), own=own, **TIME)
    script.add(course((0.5, 14)), own=own)
    script.add([*course((0.5, 7)), *np.linspace(0.5, 0.1, 30)], own=own)
    found = analyse(script.played(tmp_path), NO_ENGINE if own else script, NODES)
    assert plies_of(found) == expected
    table = found.tables["turning_points"].set_index("game_id").loc[list(expected)]
    assert table["kind"].tolist() == ["loss"] * 4 + ["thrown win"]
    assert table["loss"].tolist() == pytest.approx([0.4, 0.4, 0.25, 0.18, 0.4], abs=0.001)
    assert table["better"].isna().tolist() == [own] * 5
    assert table.iloc[1][["colour", "opponent", "link"]].tolist() == [
        *("black", "rival1", "https://lichess.org/g0000001/black#11")
    ]
    assert found.tables["recent_losses"]["games"].tolist() == [4, 1, 1, 1]
    (answer,) = found.answers
    assert answer.headline == "5 recent games that turned on one move"
    assert answer.detail.startswith("1 of your last 7 losses was on time, in a fine position. Start with 7. ")
    assert (answer.warning, answer.boards, answer.is_empty) == ("", "turning_points", False)


def test_games_that_someone_chose_to_analyse_are_called_so(tmp_path):
    script = Script()
    for own in (True, False):
        script.add(course((0.5, 10), (0.1, 3)), own=own)
    (answer,) = analyse(script.played(tmp_path), NO_ENGINE, NODES).answers
    assert answer.headline == "1 analysed game that turned on one move"
    assert answer.warning.startswith(ANALYSED_ARE_CHOSEN)
    assert script.found(tmp_path).answers[0].warning == ""


@pytest.mark.parametrize(
    ("date", "words"),
    [
        ("2024.03.09", "{} in your loss of 9 March 2024"),
        ("1985.??.??", "{} in your loss of 1985"),
        (None, "the loss in which you played {}"),
    ],
)
def test_the_answer_names_the_game_to_start_with(tmp_path, date, words):
    script = Script()
    script.add(course((0.5, 10), (0.1, 3)), Date=date, UTCDate=None, UTCTime=None)
    found = script.found(tmp_path)
    move = f"6. {found.tables['turning_points']['san'][0]}"
    assert found.answers[0].detail == f"Start with {words.format(move)}."


def test_the_better_move_is_tried_since_a_search_favours_the_side_to_move(tmp_path):
    script = Script()
    fall = course((0.5, 12), (0.1, 5))
    lower, higher = (script.add(fall, tried={12: chance}) for chance in (0.42, 0.6))
    script.add(course((0.5, 8), (0.44, 2), (0.38, 2), (0.25, 5)), tried={12: 0.31})
    table = script.found(tmp_path).tables["turning_points"]
    assert dict(table[["game_id", "chance_before"]].to_numpy()) == pytest.approx({lower: 0.42, higher: 0.5})


def test_a_phase_in_which_games_turn_is_not_called_a_weakness():
    row = {"what": "middlegame", "turning_points": 29, "out_of": 46, "all_games": 0.43, "clear": True}
    assert _in_common(pd.DataFrame([row])) == (
        "29 of them turned in the middlegame, where your opponents may err as often."
    )
    assert _in_common(pd.DataFrame([row | {"clear": False}])) == ""


def test_the_deeper_search_has_the_last_word(tmp_path):
    script = Script()
    fall = course((0.5, 12), (0.1, 5))
    expected = {
        script.add(fall, deep={12: 0.6, 13: 0.05}): 12,
        script.add(fall, deep={11: 0.1, 12: 0.1}): 10,  # it was lost a move earlier
        # The first pass sees one blunder as a slow slide.
        script.add(
            course((0.45, 10), (0.38, 2), (0.31, 2), (0.24, 3)), deep=dict.fromkeys(range(11, 17), 0.2)
        ): 10,
    }
    script.add(fall, deep={13: 0.5})
    script.add(fall, best=[12])
    found = script.found(tmp_path)
    assert plies_of(found) == expected
    assert found.tables["turning_points"]["loss"].max() == pytest.approx(0.55)


def test_the_budget_holds_and_is_spent_on_the_latest_games(tmp_path):
    script = Script()
    ids = [script.add(course((0.5, 10), (0.2, 70))) for _ in range(55)]
    shown = script.found(tmp_path).tables["turning_points"]["game_id"].tolist()
    assert 4400 * NODES < script.nodes_asked <= 4500 * NODES
    assert 40 < len(shown) < 55
    assert shown == ids[::-1][: len(shown)]


def test_positions_that_teach_come_first(tmp_path):
    script = Script()

    def add(after, left, used):
        return script.add(course((0.5, 10), (after, 3)), clocks=[left] * 10 + [left - used] * 3)

    order = [add(0.1, 40, 3), add(0.29, 40, 3), add(0.1, 40, 0), add(0.1, 4, 1)]
    order.insert(0, add(0.2, 30, 2))
    table = script.found(tmp_path).tables["turning_points"]
    assert table["game_id"].tolist() == order
    assert table[["seconds_left", "seconds_used"]].iloc[0].tolist() == [30, 2]


def test_without_clocks_a_late_move_of_a_fast_game_goes_down_the_list(tmp_path):
    script, late = Script(), course((0.5, 82), (0.1, 3))
    slow, early = script.add(late, TimeControl="900+10"), script.add(late[70:], TimeControl="60+0")
    fast = script.add(late, TimeControl="60+0")
    assert script.found(tmp_path).tables["turning_points"]["game_id"].tolist() == [early, slow, fast]


def test_clocks_that_show_only_minutes_give_no_time_for_a_move(tmp_path):
    script = Script()
    script.add(course((0.5, 6)), clocks=[1800, 1800, 1800, 1740, 1680, 1740], TimeControl="1800+0")
    moves = timed_moves(script.played(tmp_path))
    assert moves[["seconds_used", AT_ONCE]].isna().all(axis=None)
    assert moves["seconds_left"].tolist()[1:] == [1800, 1800]


def test_seconds_allow_for_increments_berserk_gifts_and_first_moves(tmp_path):
    script, even = Script(), course((0.5, 8))
    script.add(even, clocks=[180, 180, 175, 182, 177, 150, 190, 10], TimeControl="180+2")
    script.add(
        even,
        clocks=[180, 90, 175, 85, 177, 15, 170, 15],
        TimeControl="180+2",
        white=False,
        BlackBerserk="true",
    )
    script.add(even)
    script.add(even, clocks=[600] * 8, TimeControl="-")
    played = script.played(tmp_path)
    moves = timed_moves(played)
    moves["game"] = played.games["game_id"].to_numpy()[moves["row"]]
    plain, berserk, *unclocked = (some for _, some in moves.groupby("game"))
    np.testing.assert_equal(plain["seconds_left"].tolist(), [np.nan, 180, 175, 177])
    np.testing.assert_equal(plain["seconds_used"].tolist(), [np.nan, 7, 0, np.nan])
    np.testing.assert_equal(berserk["seconds_used"].tolist(), [np.nan, 5, 70, 0])
    np.testing.assert_equal(berserk[[SHORT, AT_ONCE]].iloc[1:].to_numpy(), [[0, 0], [0, 0], [1, 1]])
    assert pd.concat(unclocked)[["seconds_left", "seconds_used", SHORT, AT_ONCE]].isna().all(axis=None)


def test_haste_is_named_with_the_figures_of_its_table(tmp_path):
    script = Script()
    for _ in range(8):
        clocks = [60 - 2 * min(ply // 2, 9) for ply in range(23)]
        script.add(course((0.5, 20), (0.1, 3)), clocks=clocks)
    found = script.found(tmp_path)
    row = found.tables["turning_patterns"].set_index("what").loc[AT_ONCE]
    usual = f"{max(row['same_games'], row['all_games']):.0%}"
    assert row["same_games"] >= 0.1
    assert found.answers[0].detail.startswith(
        f"8 of 8 (100%) were played at once, against {usual} of your moves at that stage."
    )


@pytest.mark.parametrize(
    ("game", "has_engine", "headline", "is_empty"),
    [
        ({"chances": [0.5] * 9, "score": 1}, True, "None: you won them all", True),
        ({"chances": []}, True, "Your losses have no moves to go through", True),
        (
            {"chances": course((0.5, 10), (0.1, 3))},
            False,
            "That takes an engine, or losses with evaluations",
            True,
        ),
        ({"chances": [0.5] * 9, "score": 0.5}, True, "No recent game turned on one move", True),
        ({"chances": [0.5] * 8, **TIME}, True, "No recent game turned on one move", False),
    ],
)
def test_games_without_a_turning_point_get_a_plain_answer(tmp_path, game, has_engine, headline, is_empty):
    script = Script()
    script.add(**game)
    found = analyse(script.played(tmp_path), script if has_engine else NO_ENGINE, NODES)
    assert (found.answers[0].headline, found.answers[0].is_empty) == (headline, is_empty)
    assert found.tables["turning_points"].shape == (0, len(COLUMNS))


def test_own_evaluations_may_lack_the_last_move_but_no_other(tmp_path):
    mate = "f3 { [%eval -0.5] } e5 { [%eval -0.6] } g4 { [%eval #-1] } Qh4#"
    gap = "f3 { [%eval -0.5] } e5 { [%eval -0.6] } g4 { [%eval #-1] } d6 h3 { [%eval #-1] } Qh4#"
    games = [pgn_game(number, moves=moves, Result="0-1") for number, moves in enumerate([mate, gap])]
    found = analyse(played_in(write_pgn(tmp_path / "games.pgn", games), player="ann"), NO_ENGINE, NODES)
    assert plies_of(found) == {"g0000000": 2}


def claims(world, seeds):
    tables = [patterns(*simulated_moves(world, 60, seed)).set_index("what") for seed in range(seeds)]
    return pd.DataFrame([table["clear"] for table in tables]), sum(tables) / seeds


def test_a_pattern_that_is_not_there_is_rarely_claimed():
    clear, mean = claims(World(), 50)
    assert clear.any(axis=1).mean() <= 0.1
    # Within the same games alone, whatever comes late would stand out.
    assert mean.loc["endgame", "share"] > 1.3 * mean.loc["endgame", "same_games"]


def test_a_safe_opening_and_a_risky_pool_do_not_pass_for_the_clock():
    assert claims(World(opening=0.2, fast_pool=2), 20)[0][[SHORT, AT_ONCE]].any(axis=1).mean() <= 0.1


@pytest.mark.parametrize(
    ("world", "what"),
    [(World(short=6), SHORT), (World(at_once=4, opening=0.2), AT_ONCE), (World(endgame=5), "endgame")],
)
def test_a_planted_pattern_is_found(world, what):
    assert claims(world, 5)[0][what].mean() >= 0.8


@needs_shared
@needs_stockfish
def test_real_turning_points_are_what_python_chess_and_a_deeper_search_find():
    played = played_in(SHARED / "data/histories/manwithavan.pgn.zst", max_games=40)
    with open_engine(STOCKFISH, "standard", 1) as engine:
        table = analyse(played, engine, 500).tables["turning_points"]
    assert len(table) >= 3
    with chess.engine.SimpleEngine.popen_uci(STOCKFISH) as judge:

        def chance_after(board, move):
            after = board.copy(stack=False)
            after.push_uci(move)
            score = judge.analyse(after, chess.engine.Limit(nodes=30_000))["score"].pov(board.turn)
            return expit(SLOPE * np.clip(score.score(mate_score=10_000), -1000, 1000))

        gains = []
        for row in table.itertuples():
            board, moves = chess.Board(row.start_fen), row.uci.split()
            for move in moves[: row.ply]:
                board.push_uci(move)
            assert (board.fen(en_passant="fen"), moves[row.ply]) == (row.fen, row.move)
            assert chess.COLOR_NAMES[board.turn] == row.colour
            assert [board.parse_san(san).uci() for san in (row.san, row.better_san)] == [row.move, row.better]
            gains.append(chance_after(board, row.better) - chance_after(board, row.move))
    assert np.mean(np.array(gains) > 0.05) >= 0.75
