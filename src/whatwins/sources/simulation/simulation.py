"""A whole simulation: results, then moves to fit them, then the file and the truth."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import UsageError
from whatwins.progress import progress
from whatwins.sources.simulation.book import make_book
from whatwins.sources.simulation.chances import white_chances
from whatwins.sources.simulation.clocks import with_clocks
from whatwins.sources.simulation.library import deal, make_library
from whatwins.sources.simulation.planting import Planting
from whatwins.sources.simulation.results import history_batches, month_batches, new_players, pool_batches
from whatwins.sources.simulation.truth import ChancesByGap, move_values, truth_table
from whatwins.sources.simulation.world import World, check_range
from whatwins.sources.simulation.writing import PgnWriter
from whatwins.stats.glicko import SCALE

MOST_GAMES, MOST_PLAYERS, MOST_GAMES_EACH = 10**9, 10**6, 50_000
# With clocks a game's text is about 2 kB, so a whole batch at once would take a gigabyte.
_GAMES_WRITTEN_AT_ONCE = 20_000


class Shape(NamedTuple):
    batches: Callable[[World, np.ndarray, int, np.random.Generator], Iterator[np.ndarray]]
    fewest_players: int
    games_a_player: int

    def usual_players(self, games: int) -> int:
        return min(max(games // self.games_a_player, self.fewest_players, 10), MOST_PLAYERS)


SHAPES = {
    "pool": Shape(pool_batches, 2, 100),
    "histories": Shape(history_batches, 1, 1_000),
    "month": Shape(month_batches, 100, 30),
}


@dataclass(frozen=True)
class Simulation:
    games: int
    players: int
    shape: str
    world: World
    planting: Planting
    seed: int
    clocks: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        check_range("games", self.games, 1, MOST_GAMES)
        check_range("players", self.players, SHAPES[self.shape].fewest_players, MOST_PLAYERS)
        if self.games > MOST_GAMES_EACH * self.players:
            raise UsageError(f"Ask for more players: the limit is {MOST_GAMES_EACH:,} games for each.")

    @property
    def run(self) -> str:
        """What the ids of these games start with. It stays the same when worlds gain new traits."""
        description = repr(self)
        traits = fields(World)
        for trait in traits[[trait.name for trait in traits].index("form_half_life") :]:
            if getattr(self.world, trait.name) == trait.default:
                description = description.replace(f", {trait.name}={getattr(self.world, trait.name)!r}", "")
        return hashlib.sha256(description.encode()).hexdigest()[:8]


def write_simulation(simulation: Simulation, file: pa.NativeFile) -> tuple[pd.DataFrame, list[str]]:
    """Write PGN to `file`, and give the table of truths and any warnings."""
    world, planting, book = simulation.world, simulation.planting, make_book(simulation.planting)
    results_rng = np.random.default_rng(simulation.seed)
    moves_rng, clocks_rng = results_rng.spawn(2)
    with progress("Simulating", simulation.games) as bar:
        library = make_library(planting, book, simulation.games, moves_rng)
        batches = _batches(simulation, len(library.playouts), results_rng)
        first = next(batches)
        white_share = float(np.clip(first["white_chance"].mean(), 0.05, 0.95))
        chances = white_chances(library, planting, book, white_share)
        writer = PgnWriter(planting.variant, simulation.run, simulation.players, book.fens, library)
        by_gap, written = ChancesByGap(), 0
        for games in chain([first], batches):
            dealt = deal(library, chances, games, moves_rng)
            for start in range(0, len(games), _GAMES_WRITTEN_AT_ONCE):
                rows = slice(start, start + _GAMES_WRITTEN_AT_ONCE)
                movetext = library.movetext.take(dealt[rows])
                if simulation.clocks:
                    worth = world.clock_worth / SCALE
                    movetext = with_clocks(movetext, games[rows], worth, world.hurry, clocks_rng)
                file.write(writer.text(games[rows], dealt[rows], movetext, written + start + 1))
            by_gap.add(games)
            written += len(games)
            bar.advance(len(games), games=len(games))
    values = move_values(library, chances, planting, book)
    return truth_table(world, by_gap, values, simulation.clocks), values.warnings


def _batches(simulation: Simulation, largest: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A batch that outran the library would repeat playouts with their results, and so their luck."""
    players = new_players(simulation.world, simulation.players, rng)
    for batch in SHAPES[simulation.shape].batches(simulation.world, players, simulation.games, rng):
        yield from np.array_split(batch, -(-len(batch) // largest))
