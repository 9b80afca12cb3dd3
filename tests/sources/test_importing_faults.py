"""Real processes, killed, starved of disk or racing each other."""

import multiprocessing
import os
import signal
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.arrow_games import MadeSource, import_into, made_games, stored_games, stored_keys
from whatwins.errors import DataError
from whatwins.games.store.manifest import Store, is_store
from whatwins.sources import importing
from whatwins.sources.source import ReadOptions

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")

GAMES = made_games(range(300))
SOURCES = [MadeSource("a", GAMES[:130], "a"), MadeSource("b", GAMES[100:], "b")]


@pytest.fixture(scope="module")
def start():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["whatwins.sources.importing", "pandas", "pytest"])

    def start(function, *arguments):
        process = context.Process(target=function, args=arguments)
        process.start()
        return process

    return start


def exit_code(process):
    process.join(120)
    return process.exitcode


def import_until_killed(folder, fatal_step):
    importing.GAMES_PER_COMMIT = 150
    steps = count()

    def die_at_the_step(event, arguments):
        changes_disk = event in ("os.rename", "os.remove") or (event == "open" and arguments[1] == "w")
        if changes_disk and str(folder) in str(arguments[0]) and next(steps) == fatal_step:
            if event == "open":
                Path(arguments[0]).write_bytes(b"PAR1 half a file")
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(die_at_the_step)
    import_into(folder, *SOURCES)


@pytest.mark.slow
@pytest.mark.parametrize("held_before", [0, 50], ids=["new store", "replacing copies"])
def test_killed_at_every_step(tmp_path, start, held_before):
    sizes_seen = set()
    for step in count():
        folder = tmp_path / str(step)
        if held_before:
            import_into(
                folder, MadeSource("old", GAMES[:held_before]), options=ReadOptions(headers_only=True)
            )
        code = exit_code(start(import_until_killed, folder, step))
        if code == 0:
            break
        assert code == -signal.SIGKILL
        keys = stored_keys(folder) if is_store(folder) else []
        assert keys == list(range(len(keys)))
        sizes_seen.add(len(keys))
        import_into(folder, *SOURCES)
        store = Store.open(folder)
        assert stored_games(store).equals(GAMES)
        assert all(record.finished for record in store.sources)
        needed = {part.path.name for part in store.parts} | set(store.retired)
        assert {file.name for file in (folder / "parts").iterdir()} == needed
    assert sizes_seen == {held_before, 150, 300}


def import_with_little_room(folder):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
    with pytest.raises(DataError, match=r"Cannot write to the store.*too large"):
        import_into(folder, *SOURCES, jobs=2)


@pytest.mark.slow
def test_no_room_for_a_part(tmp_path, start):
    import_into(tmp_path, MadeSource("old", GAMES[:10]))
    files = set(tmp_path.rglob("*"))
    assert exit_code(start(import_with_little_room, tmp_path)) == 0
    assert (stored_keys(tmp_path), set(tmp_path.rglob("*"))) == (list(range(10)), files)
    import_into(tmp_path, *SOURCES)
    assert stored_games(tmp_path).equals(GAMES)


def test_no_room_for_the_manifest(tmp_path):
    import_into(tmp_path, MadeSource("old", GAMES[:10]))
    (tmp_path / "whatwins-store.draft").symlink_to("/dev/full")
    with pytest.raises(DataError, match="No space left on device"):
        import_into(tmp_path, *SOURCES)
    assert stored_keys(tmp_path) == list(range(10))
    (tmp_path / "whatwins-store.draft").unlink()
    import_into(tmp_path, *SOURCES)
    assert stored_games(tmp_path).equals(GAMES)


def import_in_small_steps(folder, name, first, headers_only):
    importing.GAMES_PER_COMMIT = 20
    games = MadeSource(name, GAMES[first : first + 200], name, games_per_batch=20)
    import_into(folder, games, options=ReadOptions(headers_only))


def test_three_imports_at_once_with_a_reader(tmp_path, start):
    plans = [("a", 0, False), ("b", 100, False), ("c", 50, True)]
    processes = [start(import_in_small_steps, tmp_path, *plan) for plan in plans]
    seen = set()
    while processes[0].is_alive():
        keys = stored_keys(tmp_path) if is_store(tmp_path) else []
        assert len(set(keys)) == len(keys) and seen <= set(keys)
        seen = set(keys)
        processes[0].join(0.1)
    assert [exit_code(process) for process in processes] == [0, 0, 0]
    assert stored_games(tmp_path).equals(GAMES)
    assert [(record.name, record.games) for record in Store.open(tmp_path).sources] == [
        (n, 200) for n in "abc"
    ]
