"""Games from a small book of openings, with results and engine values that a test can plant."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

import chess
import numpy as np
from scipy.special import expit

import whatwins
from tests.engines import scripted_engine
from tests.regression_oracles import ELO, made_store
from tests.scripted_engine import search

# Any of these can follow any other. White's knight and d-pawn moves transpose.
_CHOICES = [
    {"Nf3": 0.45, "d4": 0.35, "b3": 0.2},
    {"e6": 0.45, "c6": 0.35, "f6": 0.2},
    {"d4": 0.3, "Nf3": 0.3, "g3": 0.3, "h3": 0.2},
    {"d5": 0.5, "b6": 0.3, "g5": 0.2},
    {"c3": 0.6, "a4": 0.4},
]
# What a move costs its side by the engine, in centipawns. The others cost nothing.
_COSTS = {"b3": 15, "f6": 130, "c6": 10, "h3": 100, "b6": 20, "g5": 200, "a4": 90}
ELO_A_CENTIPAWN = 0.00368208 * ELO


def board_after(line):
    board = chess.Board()
    for move in line.split():
        board.push_san(move)
    return board


def centipawns(moves):
    return sum(_COSTS.get(move, 0) * (1 if ply % 2 else -1) for ply, move in enumerate(moves))


@cache
def book():
    """Each whole line's share of the games."""
    shares = {}
    for moves in product(*_CHOICES):
        if moves[0] != moves[2]:
            shares[" ".join(moves)] = np.prod([one[move] for one, move in zip(_CHOICES, moves, strict=True)])
    return {line: share / sum(shares.values()) for line, share in shares.items()}


@cache
def engine_scores():
    """By EPD. A move outside the book, as the scripted engine's own choice is, costs nothing."""
    scores = {}
    for moves in {tuple(line.split()[:length]) for line in book() for length in range(len(_CHOICES) + 1)}:
        board = board_after(" ".join(moves))
        scores[board.epd()] = centipawns(moves)
        board.push(search(board, {})[1])
        scores.setdefault(board.epd(), centipawns(moves))
    return scores


@dataclass(frozen=True)
class World:
    """Results follow `scale` times the engine's Elo, plus White's `advantage` and the Elo `planted` in lines.

    `specialists` is the spread of the skill that ratings miss among 60 players who each keep to one line.
    With an `owner_edge` all games are one player's, who beats their rating by it and always opens as `owns`.
    """

    games: int = 6000
    scale: float = 0
    advantage: float = 0
    planted: dict[str, float] = field(default_factory=dict)
    specialists: float = 0
    owner_edge: float | None = None
    owns: str = "f6"

    def store(self, folder, seed):
        random, lines = np.random.default_rng(seed), np.array(list(book()))
        played = random.choice(lines, self.games, p=list(book().values()))
        elo, columns = np.full(self.games, float(self.advantage)), {}
        if self.specialists:
            player = random.integers(0, 60, self.games)
            played = np.where(random.random(self.games) < 0.8, played[:60][player], played)
            is_white = player % 2 == 0
            elo += np.where(is_white, 1, -1) * random.normal(0, self.specialists, 60)[player]
            columns = _seated(player + 1, is_white)
        if self.owner_edge is not None:
            is_white = (random.random(self.games) < 0.6) & (np.char.find(played, self.owns) < 0)
            elo += np.where(is_white, 1, -1) * self.owner_edge
            columns = _seated(np.ones(self.games, int), is_white)
        values = {line: self.scale * ELO_A_CENTIPAWN * centipawns(line.split()) for line in lines}
        elo += [values[line] for line in played]
        for start, value in self.planted.items():
            elo += value * np.char.startswith(played, start)
        gaps = random.normal(0, 100, self.games).round().astype(int)
        scores = (random.random(self.games) < expit((elo + gaps) / ELO)).astype(float)
        return made_store(folder, list(zip(played.tolist(), scores, gaps, strict=True)), **columns)

    def study(self, folder, engine, seed=0, **options):
        return whatwins.openings(self.store(folder, seed), engine=engine.path, jobs=1, **options)


def _seated(player, is_white):
    """Against strangers."""
    stranger, columns = 1000 + np.arange(len(player)), {}
    for colour, ids in (
        ("white", np.where(is_white, player, stranger)),
        ("black", np.where(is_white, stranger, player)),
    ):
        columns |= {colour: [f"player{one}" for one in ids], f"{colour}_id": ids.tolist()}
    return columns


# 1. d4 f6 scores well for Black. 1. Nf3 e6 2. g3 is sound, but 2... d5 3. a4 often follows, and is fatal.
PLANTED = World(scale=0.3, planted={"d4 f6": -170, "Nf3 e6 g3": -60, "Nf3 e6 g3 d5 a4": -500})
TRAP, MISPLAYED = "d2d4 f7f6", "g1f3 e7e6 g2g3"
WITH_NOTHING_TO_NAME = {
    "no move matters, and White is 40 ahead": World(advantage=40),
    "results follow the engine at a third of its scale": World(scale=1 / 3),
    "results follow it at 1.5 times its scale": World(scale=1.5),
    "White is 150 ahead after 1. d4, whatever follows": World(scale=0.1, planted={"d4": 150}),
    "specialists whose ratings are 100 off": World(specialists=100),
    "one player, 100 above their rating, who alone plays a bad move": World(owner_edge=100),
}


def named(result):
    return [result.tables[name]["line"].tolist() for name in ("traps", "misplayed")]


def wrong_verdicts(result, world):
    """In a world where each unsound move costs `scale` times what the engine says."""
    wrong = ["costs less"] if world.scale >= 1 else ["costs"] if not world.scale else []
    return result.tables["unsound"]["verdict"].isin(wrong).sum()


def book_engine(folder, **changed):
    return scripted_engine(folder, scores=engine_scores() | changed)


def planted_study(folder, **changes):
    return replace(PLANTED, **changes).study(folder / "planted", book_engine(folder))
