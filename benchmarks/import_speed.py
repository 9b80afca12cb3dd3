"""Import speed, memory and store size beside other readers, on one real history repeated under fresh ids.

The part `cores` compares wall-clock times, and means something only on a machine with two idle cores.
"""

import io
import os
import re
import shutil
import string
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import whatwins
from benchmarks.measure import SHARED_DATA, WHATWINS, Cost, arguments, command_cost, cpu_seconds
from whatwins.games.store.manifest import Store, is_store

HISTORY = SHARED_DATA / "histories" / "jishanshaikh4.pgn.zst"
ID_LETTERS = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)
GAMES_FOR_SLOW_PEERS = 1000


class Inputs:
    """Files are made when first asked for, and kept if the folder is."""

    def __init__(self, folder: Path, quick: bool, runs: int, level: int) -> None:
        self.folder, self.runs, self.level = folder, runs, level
        self.text = pa.input_stream(HISTORY).read()
        self.games = self.text.count(b"[Event ")
        self.gigabyte_copies, self.million_copies = (1, 2) if quick else (11, 27)

    def copies(self, count: int) -> Iterator[np.ndarray]:
        text, random = np.frombuffer(self.text, np.uint8).copy(), np.random.default_rng(0)
        starts = [found.end() for found in re.finditer(rb'\[Site "https://lichess.org/', self.text)]
        places = np.add.outer(starts, np.arange(8))
        for _ in range(count):
            text[places] = random.choice(ID_LETTERS, places.shape)
            yield text

    def write(self, count: int, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(text.data for text in self.copies(count))

    @cached_property
    def plain(self) -> Path:
        path = self.folder / f"{self.gigabyte_copies}-copies.pgn"
        if not path.exists():
            self.write(self.gigabyte_copies, path)
        return path

    @cached_property
    def packed(self) -> Path:
        path = self.folder / f"{self.million_copies}-copies-level-{self.level}.pgn.zst"
        if not path.exists():
            command = ["zstd", f"-{self.level}", "-T0", "-q", "-o", path]
            with subprocess.Popen(command, stdin=subprocess.PIPE) as packer:
                packer.stdin.writelines(text.data for text in self.copies(self.million_copies))
        return path

    @cached_property
    def in_frames(self) -> Path:
        """As pzstd packs the dumps: frames of 32 MiB, each after its size."""
        path = self.folder / f"{self.million_copies}-copies-level-{self.level}-in-frames.pgn.zst"
        if not path.exists():
            codec = pa.Codec("zstd", self.level)
            with pa.input_stream(self.packed) as text, path.open("wb") as file:
                while piece := text.read(32 << 20):
                    frame = codec.compress(piece, asbytes=True)
                    file.write(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame)
        return path

    @property
    def packings(self) -> dict[str, Path]:
        return {"as the dumps are packed": self.in_frames, "in one zstd frame": self.packed}

    def imported(self, source: Path, copies: int, *flags: object) -> Cost:
        """The whole command, Python's start included."""
        with tempfile.TemporaryDirectory(dir=self.folder) as store:
            cost = command_cost(*WHATWINS, "import", source, "--store", store, *flags)
            assert Store.open(store).games == copies * self.games
        return cost

    def best(self, *measures: Callable[[], Cost], by: str = "cpu_seconds") -> list[Cost]:
        """Each measure's best run. They take turns, so that a busy spell does not fall on one alone."""
        runs = [[measure() for measure in measures] for _ in range(self.runs)]
        return [min(costs, key=lambda cost: getattr(cost, by)) for costs in zip(*runs, strict=True)]


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<66}{figure:>16}   {target and f'target: {target}'}".rstrip(), flush=True)


def peers(inputs: Inputs) -> None:
    import chess.pgn
    import rust_pgn_reader_python_binding as rust

    games = inputs.gigabyte_copies * inputs.games
    texts = re.split(r"\n+(?=\[Event )", inputs.text.decode())
    in_memory = pa.chunked_array([pa.array(texts)])

    def rust_binding() -> Cost:
        parsed, seconds = cpu_seconds(lambda: rust.parse_games(in_memory, num_threads=1))
        assert len(parsed) == inputs.games
        return Cost(seconds, seconds, 0)

    ours, theirs = inputs.best(
        lambda: inputs.imported(inputs.plain, inputs.gigabyte_copies, "--jobs", 1), rust_binding
    )
    rate = games / ours.cpu_seconds
    show(
        f"import, {inputs.plain.stat().st_size / 1e9:.2f} GB of PGN, {games:,} games", f"{rate:,.0f} games/s"
    )

    sample = texts[:: len(texts) // GAMES_FOR_SLOW_PEERS]
    _, seconds = cpu_seconds(lambda: [chess.pgn.read_game(io.StringIO(text)) for text in sample])
    rates = {
        "the Rust binding, from memory": (inputs.games / theirs.cpu_seconds, "2 or more"),
        "python-chess, from memory": (len(sample) / seconds, "100 or more"),
    }
    if program := shutil.which("pgn-extract") or shutil.which("pgn-extract", path="/usr/games"):
        one_copy = inputs.folder / "one-copy.pgn"
        one_copy.write_bytes(inputs.text)
        rates["pgn-extract -r"] = (
            inputs.games / command_cost(program, "-r", "-s", f"-l{os.devnull}", one_copy).cpu_seconds,
            "",
        )
    else:
        show("  over pgn-extract", "not installed")
    for peer, (their_rate, target) in rates.items():
        show(f"  over {peer} ({their_rate:,.0f} games/s)", f"{rate / their_rate:,.1f} times", target)


def decompressor(inputs: Inputs) -> None:
    packed, copies = inputs.packed, inputs.million_copies
    zstd, whole, headers = inputs.best(
        lambda: command_cost("zstd", "-tq", packed),
        lambda: inputs.imported(packed, copies, "--jobs", 1),
        lambda: inputs.imported(packed, copies, "--jobs", 1, "--headers-only"),
    )
    show(f"zstd -t, {copies * inputs.games:,} games at level {inputs.level}", f"{zstd.cpu_seconds:.2f} CPU s")
    for name, cost, target in (("import", whole, "3 or less"), ("import --headers-only", headers, "")):
        ratio = cost.cpu_seconds / zstd.cpu_seconds
        show(f"{name} ({cost.cpu_seconds:.2f} CPU s) over zstd -t", f"{ratio:.2f} times", target)

    # The history's own file has the dumps' 8 MiB window, and is slower to unpack than one at level 6.
    def in_this_process() -> Cost:
        with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
            _, seconds = cpu_seconds(lambda: whatwins.ingest(HISTORY, store=store, jobs=1))
        return Cost(seconds, seconds, 0)

    in_this_process()
    zstd, ours = inputs.best(lambda: command_cost("zstd", "-tq", HISTORY), in_this_process)
    show(
        "the history's own file, without start-up, over zstd -t",
        f"{ours.cpu_seconds / zstd.cpu_seconds:.2f} times",
    )


def memory(inputs: Inputs) -> None:
    """Through a pipe, so that ten gigabytes need no disk."""
    for copies in (inputs.gigabyte_copies, 10 * inputs.gigabyte_copies):
        with tempfile.TemporaryDirectory() as folder:
            pipe = Path(folder) / "games.pgn"
            os.mkfifo(pipe)
            threading.Thread(target=inputs.write, args=(copies, pipe), daemon=True).start()
            peak = inputs.imported(pipe, copies, "--jobs", 1).peak_megabytes
        show(
            f"peak memory, {copies * len(inputs.text) / 1e9:.1f} GB of PGN", f"{peak:,.0f} MB", "under 1,000"
        )


def size(inputs: Inputs) -> None:
    with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
        whatwins.ingest(HISTORY, store=store)
        stored = sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())
    ratio = stored / HISTORY.stat().st_size
    show(
        f"store with clocks ({stored / inputs.games:.0f} bytes a game) over .pgn.zst",
        f"{ratio:.3f} times",
        "0.7 or less",
    )


def cores(inputs: Inputs) -> None:
    usable = sorted(os.sched_getaffinity(0))

    def on_cores(file: Path, count: int) -> Cost:
        os.sched_setaffinity(0, usable[:count])
        try:
            return inputs.imported(file, inputs.million_copies, "--jobs", count)
        finally:
            os.sched_setaffinity(0, usable)

    for name, file in inputs.packings.items():
        one, two = inputs.best(partial(on_cores, file, 1), partial(on_cores, file, 2), by="wall_seconds")
        what = f"two cores ({two.wall_seconds:.2f} s) over one ({one.wall_seconds:.2f} s), {name}"
        show(what, f"{one.wall_seconds / two.wall_seconds:.2f} times", "1.7 or more")


def serial(inputs: Inputs) -> None:
    """The CPU time of the one thread that no other can help, which a busy or small machine measures too."""
    for name, file in inputs.packings.items():
        with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
            whatwins.ingest(HISTORY, store=Path(folder) / "warm-up", max_games=1000)
            started = time.thread_time()
            _, total = cpu_seconds(partial(whatwins.ingest, file, store=Path(folder) / "store", jobs=8))
            share = (time.thread_time() - started) / total
        show(f"reading thread's share at --jobs 8, {name}", f"{share:.1%}", "12.5% or less")


def resuming(inputs: Inputs) -> None:
    """The command is killed once it has stored half the games."""
    games = inputs.million_copies * inputs.games
    whole = inputs.imported(inputs.packed, inputs.million_copies, "--jobs", 1)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
        command = [*WHATWINS, "import", inputs.packed, "--store", store, "--jobs", "1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first_try:
            while first_try.poll() is None and not (is_store(store) and 2 * Store.open(store).games >= games):
                time.sleep(0.05)
            first_try.kill()
        stored = Store.open(store).games
        rest = command_cost(*command)
        assert Store.open(store).games == games
    what = f"resuming with {stored / games:.0%} stored, over a whole import"
    show(what, f"{rest.cpu_seconds / whole.cpu_seconds:.2f} times")


PARTS = {part.__name__: part for part in (memory, peers, decompressor, size, cores, serial, resuming)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="repeatable; by default all")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many is taken")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs for the next run")
    parser.add_argument("--level", type=int, default=6, help="zstd's; the dumps' 19 is very slow to pack")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        inputs = Inputs(folder, options.quick, 1 if options.quick else options.runs, options.level)
        # An installed package has its bytecode and its kernels cached; a checkout may have neither.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
        inputs.imported(HISTORY, 1)
        for name, part in PARTS.items():
            if name in (options.part or PARTS):
                part(inputs)


if __name__ == "__main__":
    main()
