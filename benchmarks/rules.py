"""The rules beside python-chess: deep perft, every position of the real variant games, and replay speed."""

from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.measure import SHARED_DATA, arguments, cpu_seconds
from tests.rules import oracle
from whatwins.rules.replay import replay
from whatwins.rules.variants import VARIANTS


def compare_perft(depth: int) -> None:
    for variant in VARIANTS:
        leaves = 0
        for fen in [None, *oracle.POSITIONS[variant]]:
            ours = oracle.our_perft(oracle.start_board(variant, fen), depth)
            assert ours == oracle.their_perft(oracle.their_board(variant, fen), depth), (variant, fen)
            leaves += ours
        print(f"perft {depth}, {variant}: {leaves:,} leaves, as in python-chess")


def compare_real_games(every: int) -> None:
    for path in sorted((SHARED_DATA / "variants").iterdir()):
        games = list(oracle.lichess_games(path))[::every]
        plies = [oracle.compare_game(*game) for game in games]
        stopped = sum(played < len(san) for played, (_, _, san) in zip(plies, games, strict=True))
        print(f"{path.name}: {len(games):,} games, {sum(plies):,} half-moves agree; both stop in {stopped}")


def replay_in_python_chess(games: list) -> int:
    for variant, fen, san in games:
        board = oracle.their_board(variant, fen)
        for token in san:
            board.push_san(token)
    return sum(len(san) for _, _, san in games)


def compare_speed(file: str) -> None:
    games = list(oracle.lichess_games(SHARED_DATA / file))
    variants = np.array([VARIANTS.index(variant) for variant, _, _ in games], np.uint8)
    fens = pa.array([fen for _, fen, _ in games], pa.string())
    run = partial(replay, variants, fens, pa.array([" ".join(san) for _, _, san in games]))
    ours = min(cpu_seconds(run)[1] for _ in range(5)) / run().plies.to_numpy().sum()
    plies, seconds = cpu_seconds(partial(replay_in_python_chess, games[:200]))
    print(f"{file}: {1e9 * ours:.0f} ns a half-move, {seconds / plies / ours:.0f} times python-chess's speed")


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    compare_perft(2 if quick else 4)
    compare_real_games(200 if quick else 1)
    compare_speed("histories/DrNykterstein.pgn.zst")
    compare_speed("variants/antichess.pgn.zst")


if __name__ == "__main__":
    main()
