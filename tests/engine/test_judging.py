"""Lichess's rules for mistakes, beside Lichess's own judgments."""

import json

import numpy as np
import pyarrow as pa
import pytest

from tests.made_games import pgn_game, write_pgn
from tests.shared_data import SHARED, needs_shared
from whatwins.api.loading import open_selection
from whatwins.engine.judging import AT_THE_START, JUDGEMENTS, judgement, loss, winning_chance
from whatwins.games.readings import MATE
from whatwins.studies.player.courses import load_courses

ANALYSED = SHARED / "data/populations/lichess-analysed.ndjson.zst"


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        *((0, -54, ""), (0, -55, "inaccuracy"), (0, -111, "mistake"), (0, -169, "blunder"), (-300, 0, "")),
        (2000, 750, "inaccuracy"),  # A cap at ten pawns would hide it.
        *((-700, 3 - MATE, "blunder"), (-701, 3 - MATE, "mistake"), (-1000, 3 - MATE, "inaccuracy")),
        *((MATE - 3, 700, "blunder"), (MATE - 3, 999, "mistake"), (MATE - 3, 1000, "inaccuracy")),
        *((MATE - 3, 2 - MATE, "blunder"), (MATE - 1, MATE - 9, ""), (9 - MATE, 1 - MATE, "")),
        *((100, MATE - 4, ""), (5 - MATE, -300, ""), (MATE - 1, MATE, "")),
    ],
)
def test_the_edges_of_each_rule(before, after, name):
    assert JUDGEMENTS[int(judgement(before, after))] == name


def test_chances_are_capped_and_what_is_missing_stays_missing():
    assert winning_chance([0, 100, 1000, MATE]) == pytest.approx([0.5, 0.591, 0.9754, 0.9754], abs=1e-4)
    assert loss([100, 0], [0, 100]) == pytest.approx([0.091, 0], abs=1e-4)
    assert np.isnan([*judgement([np.nan, MATE], [-MATE, np.nan]), loss(np.nan, 0)]).all()


def judged_moves():
    """For each half-move: the mover's evaluation before and after, and the place of Lichess's judgment.

    That is -1 where it names no better move, since it never judges the engine's own choice.
    """
    for line in pa.input_stream(ANALYSED).read().splitlines():
        game, before = json.loads(line), AT_THE_START
        for ply, move in enumerate(game["analysis"], start=" b " in game.get("initialFen", "")):
            after = move["eval"] if "eval" in move else int(np.sign(move["mate"])) * MATE - move["mate"]
            name = move.get("judgment", {}).get("name", "").lower()
            yield (-1) ** ply * before, (-1) ** ply * after, JUDGEMENTS.index(name) if "best" in move else -1
            before = after


@needs_shared
@pytest.mark.slow
def test_every_judgment_of_five_thousand_real_games():
    before, after, theirs = np.array(list(judged_moves())).T
    ours, is_judged = judgement(before, after), theirs >= 0
    assert np.array_equal(ours[is_judged], theirs[is_judged])
    assert (theirs[np.maximum(abs(before), abs(after)) > MATE / 2] > 0).sum() > 5000
    assert (ours[~is_judged] > 0).mean() < 0.01


def test_a_players_mistakes_count_those_that_allow_or_miss_mate(tmp_path):
    evaluations = ["-2", "-2", "-8", "-8", "#-3", "#4", "8", "8", "7.9", "7.9"]
    sans = ["a3", "a6", "b3", "b6", "c3", "c6", "d3", "d6", "e3", "e6"]
    moves = " ".join(f"{san} {{ [%eval {one}] }}" for san, one in zip(sans, evaluations, strict=True))
    games = [pgn_game(0, moves=moves), pgn_game(1, "bob", "ann", moves=moves)]
    with open_selection([write_pgn(tmp_path / "games.pgn", games)], {"player": "ann"}) as selection:
        courses = load_courses(selection, selection.focal_players()[0])
    assert sorted(courses["mistakes"]) == [100 * 1 / 5, 100 * 4 / 5]
