"""Does the minimax tree avoid a rare refutation, and is its gain honest where no move matters?"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from scipy.special import expit

import whatwins
from benchmarks.measure import arguments
from whatwins.games.store.manifest import Store
from whatwins.games.store.writer import commit, prepare_store
from whatwins.rules.board import uci_column

# White's Elo after each line; a longer line overrides a shorter. Against best play 1. e4 is best by 50.
REFUTED = {"d2d4": 80, "d2d4 d7d5": -20, "e2e4": 30}
# 1... d5 costs every first move 120, which only the common moves have the games to show. 1. e4 is best by 50.
_FIRST_MOVES = [f"{file}2{file}{rank}" for file in "abcdefgh" for rank in "34"] + [
    "b1a3",
    "b1c3",
    "g1f3",
    "g1h3",
]
ALL_REFUTED = {f"{move} d7d5": -120 for move in _FIRST_MOVES} | {"e2e4": 50, "e2e4 d7d5": -70}


@dataclass(frozen=True)
class Schedule:
    """Simulated pairings and moves, whose results can be drawn again and again."""

    games: pa.Table
    folder: Path

    @classmethod
    def simulated(cls, folder: Path, games: int, refutation_share: float = 0.1) -> "Schedule":
        shares = [("d2d4", 0, 0.35), ("d2d4 d7d5", 0, refutation_share), ("e2e4", 0, 0.4)]
        with TemporaryDirectory(dir=folder) as scratch:
            file, store = Path(scratch, "games.pgn"), Path(scratch, "store")
            whatwins.simulate(file, games=games, variant="atomic", moves="irrelevant", line=shares)
            whatwins.ingest(file, store=store, jobs=1)
            return cls(pa.concat_tables(part.read() for part in Store.open(store).parts), folder)

    def studies(self, values: dict[str, float], seeds: int) -> Iterator[whatwins.Result]:
        lines = uci_column(self.games["moves"]).to_pandas()
        elo = np.zeros(len(lines))
        for line, value in sorted(values.items()):
            elo[lines.str.startswith(line)] = value
        gap = self.games["white_rating"].to_numpy() - self.games["black_rating"].to_numpy()
        chance = expit((0.92 * gap + elo) * np.log(10) / 400)
        for seed in range(seeds):
            score = (np.random.default_rng(seed).random(len(chance)) < chance).astype(np.float32)
            games = self.games.set_column(self.games.column_names.index("score"), "score", [score])
            with TemporaryDirectory(dir=self.folder) as store:
                commit(prepare_store(Path(store)).path, games, [])
                yield whatwins.openings(store, top=1, seed=seed, jobs=1)


def covers_zero(result: whatwins.Result) -> bool:
    end = result.tables["best_line"].iloc[-1]
    return bool(end["gain_lower"] <= 0 <= end["gain_upper"])


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    games, null_seeds, seeds = (20_000, 10, 3) if quick else (100_000, 200, 20)
    with TemporaryDirectory() as folder:
        for share in (0.1, 0.03, 0.01):
            schedule = Schedule.simulated(Path(folder), games, share)
            firsts = [result.tables["best_line"]["move"][0] for result in schedule.studies(REFUTED, seeds)]
            print(
                f"{games:,} games, 1. d4 refuted in {share:.0%} of its games: avoided in "
                f"{seeds - firsts.count('d2d4')} of {seeds} seeds, 1. e4 chosen in {firsts.count('e2e4')}"
            )
        results = list(schedule.studies({}, null_seeds))
        schedule = Schedule.simulated(Path(folder), 20_000)
        firsts = [result.tables["best_line"]["move"][0] for result in schedule.studies(ALL_REFUTED, seeds)]
        print(
            f"20,000 games, every first move refuted: 1. e4 chosen in {firsts.count('e2e4')} of {seeds} seeds"
        )
    starred = sum(result.tables["tree"]["best"].any() for result in results)
    print(
        f"No move matters: the best line's gain covers zero in {sum(map(covers_zero, results))} of "
        f"{null_seeds} seeds (target 90%); some move is starred in {starred}"
    )


if __name__ == "__main__":
    main()
