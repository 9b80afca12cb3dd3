"""Whether real players get positions to practise, whether a deep search agrees, and what the engine costs."""

import json
import math
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import chess
import chess.engine
import chess.variant
import numpy as np
import pandas as pd

import whatwins
from benchmarks.measure import SHARED_DATA, arguments
from tests.engines import FAIRY_STOCKFISH, STOCKFISH
from whatwins.folders import cache_folder, whole_file
from whatwins.result import Result
from whatwins.studies.player.moves.choices import CHOICE, GAMBIT

HISTORIES = (
    *("histories/*", "formats/lichess-api*", "formats/lichess-2016*", "formats/lichess-analysed*"),
    *("formats/lichess-bot*", "formats/chesscom*", "variants/antichess*", "variants/eight-variants*"),
)
TABLES = ("repeated_mistakes", "turning_points")

DEEP_NODES = 300_000
CLEARLY_WORSE = 0.05  # the played move must be, than both the best move and our better one
POSITIONS, HAVE_THEM, AGREE = 3, 0.9, 0.9
# Of a history's turning points, the first few are judged, and others at random. All repeated mistakes are.
FIRST_JUDGED, MOST_JUDGED, SEED = 4, 10, 0
MANY_GAMES = 500
MOST_EMPTY = 0.25
SIZES, MOST_ENGINE_SECONDS = (1_000, 30_000), 60


class Judge:
    """A deep search by python-chess, which shares no code with whatwins. Its answers are kept in a file.

    Each move is searched from the position before it, so that all are seen from the same side.
    """

    def __init__(self) -> None:
        self._path = cache_folder() / "benchmarks" / "practice.json"
        self._known = json.loads(self._path.read_text(encoding="utf-8")) if self._path.exists() else {}
        self._engines: dict[str, chess.engine.SimpleEngine] = {}

    def verdict(self, variant: str, fen: str, move: str, better: str) -> tuple[float, float]:
        """What the move loses against the best, and what the better move gains over it."""
        best_move, best = self._search(variant, fen, None)
        played, ours = (
            best if one == best_move else self._search(variant, fen, one)[1] for one in (move, better)
        )
        return best - played, ours - played

    def close(self) -> None:
        for engine in self._engines.values():
            engine.quit()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(self._path) as draft:
            draft.write_text(json.dumps(self._known), encoding="utf-8")

    def _search(self, variant: str, fen: str, only: str | None) -> tuple[str, float]:
        """The best move, or the `only` one, and the mover's chance of winning with it."""
        is_ordinary = variant in ("standard", "chess960")
        engine = self._engine(STOCKFISH if is_ordinary else FAIRY_STOCKFISH)
        key = f"{engine.id['name']}, {DEEP_NODES}, {variant}, {fen}, {only}"
        if key not in self._known:
            kind = chess.Board if is_ordinary else chess.variant.find_variant(variant.replace("-", ""))
            board, limit = kind(fen, chess960=variant == "chess960"), chess.engine.Limit(nodes=DEEP_NODES)
            moves = [board.parse_uci(only)] if only else None
            with engine.analysis(board, limit, game=key, root_moves=moves) as search:
                lines = [line for line in search if "score" in line and "pv" in line]
            last = [line for line in lines if not {"lowerbound", "upperbound"} & set(line)][-1]
            self._known[key] = board.uci(last["pv"][0]), last["score"].relative.score(mate_score=100_000)
        move, centipawns = self._known[key]
        return move, 1 / (1 + math.exp(-0.00368208 * max(-1000, min(centipawns, 1000))))

    def _engine(self, path: str) -> chess.engine.SimpleEngine:
        if path not in self._engines:
            engine = self._engines[path] = chess.engine.SimpleEngine.popen_uci(path)
            engine.configure({"Contempt": 0} if "Contempt" in engine.options else {})
        return self._engines[path]


def histories() -> list[Path]:
    return [path for pattern in HISTORIES for path in sorted(SHARED_DATA.glob(pattern))]


def study(path: Path, **options: object) -> Result:
    return whatwins.player(path, engine="auto", include_bots="-bot" in path.name, **options)


def judged(result: Result, judge: Judge, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """A row for each position to practise, with a verdict if it is sampled. A gambit or choice is none."""
    for name in TABLES:
        table = result.tables[name]
        rows = table[~table["kind"].isin([GAMBIT, CHOICE])].to_dict("records")
        unjudged = rng.permutation(range(FIRST_JUDGED, len(rows)))[MOST_JUDGED - FIRST_JUDGED :]
        for place, row in enumerate(rows):
            position = {"table": name, "fen": row["fen"]}
            if name == "repeated_mistakes" or place not in unjudged:
                loss, gain = judge.verdict(result.settings["variant"], row["fen"], row["move"], row["better"])
                position |= {
                    "agrees": float(min(loss, gain) >= CLEARLY_WORSE),
                    "half": float(loss >= row["loss"] / 2),
                    "shown": row["loss"],
                    "deep": loss,
                }
            yield position


def practice(quick: bool, jobs: int | None) -> Iterator[str]:
    paths = (
        [min(SHARED_DATA.glob(HISTORIES[0]), key=lambda path: path.stat().st_size)] if quick else histories()
    )
    pages, positions, rng = {}, [], np.random.default_rng(SEED)
    with closing(Judge()) as judge:
        for path in paths:
            result = study(path, jobs=jobs)
            own = [row | {"history": path.name} for row in judged(result, judge, rng)]
            first_screen = [answer for answer in result.answers if answer.pinned]
            positions += own
            pages[path.name] = {
                "games": result.games,
                **{name: sum(row["table"] == name for row in own) for name in TABLES},
                "judged": sum("agrees" in row for row in own),
                "agreed": sum(row.get("agrees") == 1 for row in own),
                "first screen": len(first_screen),
                "empty there": sum(answer.is_empty for answer in first_screen),
                "answers": len(result.answers),
                "empty": sum(answer.is_empty for answer in result.answers),
            }
    table = pd.DataFrame(pages).T
    print(table.to_string())
    if not positions:
        yield "no history has a position to practise"
        return
    every = pd.DataFrame(positions)
    summary = pd.DataFrame(
        {
            name: summarised(rows, table["games"])
            for name, rows in [*every.groupby("table"), ("together", every)]
        }
    )
    print(f"\n{summary.to_string(float_format='{:.3g}'.format)}\n")
    if summary["together"]["share of histories with three"] < HAVE_THEM:
        yield "histories with three positions"
    yield from (f"agreement, {name}" for name in summary if summary[name]["share agreed"] < AGREE)
    total = table.sum()
    print(f"Empty answers: {total['empty there']} of {total['first screen']} on the first screens")
    print(f"and {total['empty']} of {total['answers']} in all")
    if total["empty there"] > MOST_EMPTY * total["first screen"]:
        yield "empty answers on the first screens"


def summarised(positions: pd.DataFrame, games: pd.Series) -> dict[str, float]:
    """`games` has the size of every history, with positions or not."""
    has_enough = positions.groupby("history")["fen"].nunique().reindex(games.index) >= POSITIONS
    return {
        "positions": len(positions),
        "judged": positions["agrees"].count(),
        "share of histories with three": has_enough.mean(),
        f"the same, from {MANY_GAMES} games": has_enough[games >= MANY_GAMES].mean(),
        "share agreed": positions["agrees"].mean(),
        "share that lose half of what is shown": positions["half"].mean(),
        "mean loss shown": positions["shown"].mean(),
        "mean loss by the deep search": positions["deep"].mean(),
    }


def engine_seconds(quick: bool, _jobs: int | None) -> Iterator[str]:
    """On the last games of the longest history, and in Antichess. The engine is the only child process."""
    longest = max(SHARED_DATA.glob(HISTORIES[0]), key=lambda path: path.stat().st_size)
    (antichess,) = SHARED_DATA.glob("variants/antichess*")
    runs = [*((longest, size) for size in SIZES), (antichess, SIZES[0])]
    for path, size in [(longest, 20)] if quick else runs:
        with TemporaryDirectory() as empty, patch.dict(os.environ, WHATWINS_ENGINE_CACHE=empty):
            before = children_seconds()
            result = study(path, last=size, jobs=1)
            seconds = children_seconds() - before
        games = f"{result.games:,} {result.settings['variant']} games"
        print(f"{games}: {seconds:.1f} CPU seconds of engine (target {MOST_ENGINE_SECONDS} or less)")
        if seconds > MOST_ENGINE_SECONDS:
            yield f"the engine's time on {games}"


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parts = {"positions": practice, "cost": engine_seconds}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--jobs", type=int, help="engines at once, which changes no answer")
    given = parser.parse_args()
    if not (histories() and STOCKFISH and FAIRY_STOCKFISH):
        sys.exit(f"This needs Stockfish, Fairy-Stockfish and the real games in {SHARED_DATA}.")
    os.environ.pop("WHATWINS_ENGINE", None)
    chosen = [part for name, part in parts.items() if given.only in (None, name)]
    missed = [miss for part in chosen for miss in part(given.quick, given.jobs)]
    if missed and not given.quick:
        sys.exit(f"Missed the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
