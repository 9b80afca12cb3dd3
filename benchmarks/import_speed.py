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
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import whatwins
from benchmarks.interpreter_lock import sampled_share_of_a_fifth, samples_of
from benchmarks.measure import SHARED_DATA, WHATWINS, Cost, command_cost, cpu_seconds, run_parts
from whatwins.games.store.manifest import Store, is_store
from whatwins.memory import memory_in_bytes
from whatwins.workers import Workers

HISTORY = SHARED_DATA / "histories" / "jishanshaikh4.pgn.zst"
ID_LETTERS = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)
GAMES_FOR_SLOW_PEERS = 1000
ZSTD_LEVEL = 6  # The dumps' 19 is very slow to pack.
FRAME_BYTES = 32 << 20
SIDES = ("White", "Black")


class Inputs:
    """Files are made when first asked for."""

    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder, self.quick = folder, quick
        self.text = pa.input_stream(HISTORY).read()
        self.games = self.text.count(b"[Event ")
        self.gigabyte_copies, self.million_copies = (1, 1) if quick else (11, 27)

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

    def in_one_frame(self, copies: int) -> Path:
        path = self.folder / f"{copies}-copies.pgn.zst"
        if not path.exists():
            command = ["zstd", f"-{ZSTD_LEVEL}", "-T0", "-q", "-o", path]
            with subprocess.Popen(command, stdin=subprocess.PIPE) as packer:
                packer.stdin.writelines(text.data for text in self.copies(copies))
        return path

    def in_frames(self, copies: int) -> Path:
        """As pzstd packs the dumps: each frame after its size."""
        path = self.folder / f"{copies}-copies-in-frames.pgn.zst"
        if not path.exists():
            with pa.input_stream(self.in_one_frame(copies)) as text, path.open("wb") as file:
                for frame in Workers(2).map(packed, iter(partial(text.read, FRAME_BYTES), b"")):
                    file.write(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame)
        return path

    def packings(self, copies: int) -> dict[str, Path]:
        return {"in frames": self.in_frames(copies), "as one frame": self.in_one_frame(copies)}

    def table(self, name: str, rows: int, further_columns: int) -> Path:
        """Games without ids, so that every cell is kept to tell them apart."""
        rows, random, path = rows // 20 if self.quick else rows, np.random.default_rng(0), self.folder / name
        columns = {side: np.char.add(side, random.integers(2000, size=rows).astype(str)) for side in SIDES}
        columns["Result"] = random.choice(["1-0", "0-1", "1/2-1/2"], rows)
        columns["Date"] = np.datetime64("2020-01-01") + np.sort(random.integers(1500, size=rows))
        columns |= {f"measure_{one}": random.integers(1000, size=rows) for one in range(further_columns)}
        write = pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table
        write(pa.table(columns), path)
        return path

    def imported(self, source: Path, copies: int, *flags: object) -> Cost:
        """The whole command, Python's start included."""
        with tempfile.TemporaryDirectory(dir=self.folder) as store:
            cost = command_cost(*WHATWINS, "import", source, "--store", store, *flags)
            assert Store.open(store).games == copies * self.games
        return cost

    def best(self, *measures: Callable[[], Cost], by: str = "cpu_seconds") -> list[Cost]:
        """Each measure's best run. They take turns, so that a busy spell does not fall on one alone."""
        runs = [[measure() for measure in measures] for _ in range(1 if self.quick else 3)]
        return [min(costs, key=lambda cost: getattr(cost, by)) for costs in zip(*runs, strict=True)]


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<66}{figure:>16}   {target and f'target: {target}'}".rstrip(), flush=True)


def judged(what: str, figure: str, target: str, is_met: bool) -> list[str]:
    show(what, figure, target)
    return [] if is_met else [what.strip()]


def packed(text: bytes) -> bytes:
    return pa.Codec("zstd", ZSTD_LEVEL).compress(text, asbytes=True)


def peers(inputs: Inputs) -> Iterator[str]:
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
        "the Rust binding, from memory": (inputs.games / theirs.cpu_seconds, 2),
        "python-chess, from memory": (len(sample) / seconds, 100),
    }
    if program := shutil.which("pgn-extract") or shutil.which("pgn-extract", path="/usr/games"):
        one_copy = inputs.folder / "one-copy.pgn"
        one_copy.write_bytes(inputs.text)
        rates["pgn-extract -r"] = (
            inputs.games / command_cost(program, "-r", "-s", f"-l{os.devnull}", one_copy).cpu_seconds,
            0,
        )
    else:
        show("  over pgn-extract", "not installed")
    for peer, (their_rate, least) in rates.items():
        what, ratio = f"  over {peer} ({their_rate:,.0f} games/s)", rate / their_rate
        yield from judged(what, f"{ratio:,.2f} times", f"{least} or more" if least else "", ratio >= least)


def memory(inputs: Inputs) -> Iterator[str]:
    """Through a pipe, so that ten gigabytes need no disk."""
    for copies in (inputs.gigabyte_copies, 10 * inputs.gigabyte_copies):
        with tempfile.TemporaryDirectory() as folder:
            pipe = Path(folder) / "games.pgn"
            os.mkfifo(pipe)
            threading.Thread(target=inputs.write, args=(copies, pipe), daemon=True).start()
            peak = inputs.imported(pipe, copies, "--jobs", 1).peak_megabytes
        what = f"peak memory, {copies * len(inputs.text) / 1e9:.1f} GB of PGN"
        yield from judged(what, f"{peak:,.0f} MB", "under 1,000", peak < 1000)


def memory_limit(inputs: Inputs) -> Iterator[str]:
    """With more threads than the smaller limit has room for."""
    sources = {
        "a million games of PGN in frames": inputs.in_frames(inputs.million_copies),
        "CSV, a million rows": inputs.table("long.csv", 1_000_000, 2),
        "CSV, 150 further columns": inputs.table("wide.csv", 200_000, 150),
        "Parquet, 150 further columns": inputs.table("wide.parquet", 200_000, 150),
        "Parquet, 1,500 further columns": inputs.table("widest.parquet", 20_000, 1500),
    }
    for name, source in sources.items():
        for limit in ("500MB", "2GB"):
            with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
                flags = ("--store", store, "--memory", limit, "--jobs", 8)
                peak = command_cost(*WHATWINS, "import", source, *flags).peak_megabytes
            what, most = f"peak memory at --memory {limit}, {name}", memory_in_bytes(limit) / 2**20
            yield from judged(what, f"{peak:,.0f} MB", f"{most:,.0f} or less", peak <= most)


def size(inputs: Inputs) -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
        whatwins.ingest(HISTORY, store=store)
        stored = sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())
    ratio = stored / HISTORY.stat().st_size
    what = f"store with clocks ({stored / inputs.games:.0f} bytes a game) over .pgn.zst"
    yield from judged(what, f"{ratio:.3f} times", "0.7 or less", ratio <= 0.7)


def cores(inputs: Inputs) -> Iterator[str]:
    usable, copies = sorted(os.sched_getaffinity(0)), 3 * inputs.million_copies

    def on_cores(file: Path, count: int) -> Cost:
        os.sched_setaffinity(0, usable[:count])
        try:
            return inputs.imported(file, copies, "--jobs", count)
        finally:
            os.sched_setaffinity(0, usable)

    for name, file in inputs.packings(copies).items():
        one, two = inputs.best(partial(on_cores, file, 1), partial(on_cores, file, 2), by="wall_seconds")
        what = f"{copies * inputs.games:,} games {name}: two cores over one"
        ratio = one.wall_seconds / two.wall_seconds
        yield from judged(what, f"{ratio:.2f} times", "1.7 or more", ratio >= 1.7)
        for count, cost in (("one", one), ("two", two)):
            show(f"  on {count} ({cost.cpu_seconds:.1f} CPU s)", f"{cost.wall_seconds:.1f} s")


def lock(inputs: Inputs) -> Iterator[str]:
    """This process has started already, so a command that reads one game stands for the start."""
    known = sampled_share_of_a_fifth()
    yield from judged("the lock's share where it is 20%", f"{known:.1%}", "18 to 22%", 0.18 <= known <= 0.22)
    copies = 3 * inputs.million_copies
    file = inputs.in_frames(copies)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
        start = command_cost(*WHATWINS, "import", file, "--store", f"{folder}/one", "--max-games", 1)
        whatwins.ingest(file, store=f"{folder}/warm-up", max_games=1)
        call = partial(whatwins.ingest, file, store=f"{folder}/store", jobs=2)
        samples, seconds = cpu_seconds(partial(samples_of, call))
    share = samples.mean()
    what = f"the lock's share, {copies * inputs.games:,} games"
    yield from judged(what, f"{share:.1%}", "under 10%", share < 0.1)
    whole = (start.cpu_seconds + share * seconds) / (start.cpu_seconds + seconds)
    show(f"  if all of the start ({start.cpu_seconds:.1f} CPU s) holds it too", f"{whole:.1%}")


def serial(inputs: Inputs) -> Iterator[str]:
    """The CPU time of the one thread that no other can help, which a busy or small machine measures too."""
    for name, file in inputs.packings(inputs.million_copies).items():
        with tempfile.TemporaryDirectory(dir=inputs.folder) as folder:
            whatwins.ingest(HISTORY, store=Path(folder) / "warm-up", max_games=1000)
            started = time.thread_time()
            _, total = cpu_seconds(partial(whatwins.ingest, file, store=Path(folder) / "store", jobs=8))
            share = (time.thread_time() - started) / total
        what = f"reading thread's share at --jobs 8, {name}"
        yield from judged(what, f"{share:.1%}", "12.5% or less", share <= 0.125)


def resuming(inputs: Inputs) -> list[str]:
    """The command is killed once it has stored half the games."""
    games, file = inputs.million_copies * inputs.games, inputs.in_one_frame(inputs.million_copies)
    whole = inputs.imported(file, inputs.million_copies, "--jobs", 1)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as store:
        command = [*WHATWINS, "import", file, "--store", store, "--jobs", "1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first_try:
            while first_try.poll() is None and not (is_store(store) and 2 * Store.open(store).games >= games):
                time.sleep(0.05)
            first_try.kill()
        stored = Store.open(store).games
        rest = command_cost(*command)
        assert Store.open(store).games == games
    what = f"resuming with {stored / games:.0%} stored, over a whole import"
    show(what, f"{rest.cpu_seconds / whole.cpu_seconds:.2f} times")
    return []


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode and its kernels cached; a checkout may have neither.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")

        @cache
        def inputs(quick: bool) -> Inputs:
            made = Inputs(Path(folder), quick)
            made.imported(HISTORY, 1)
            return made

        parts = (memory, memory_limit, peers, size, cores, lock, serial, resuming)
        run_parts(__doc__, {one.__name__: lambda quick, part=one: part(inputs(quick)) for one in parts})


if __name__ == "__main__":
    main()
