"""A real Dask scheduler and worker processes, on loopback."""

import errno
import os
import re
import shutil
import signal
import socket
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import whatwins
from tests.arrow_games import MadeSource, import_into, made_games, stored_games
from tests.engines import scripted_engine
from tests.made_games import pgn_game, write_pgn
from whatwins.engine.cache import replies_folder
from whatwins.errors import DataError
from whatwins.games.store.manifest import Store
from whatwins.sources import importing
from whatwins.studies.momentum.chess import population as fitting
from whatwins.workers import Workers, open_workers

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    import dask

    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.worker.profile.enabled": False,
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0, dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def process_of(item):
    return item, os.getpid()


def test_items_reach_other_processes_untouched_and_in_order(client):
    items = [(len, "looks like a task"), [1, (2, 3)], {"a": None}, *range(40)]
    outcomes = list(Workers(cluster=client).map(process_of, items))
    assert [item for item, _ in outcomes] == items
    assert os.getpid() not in {process for _, process in outcomes}


def test_a_workers_error_is_the_users_error(client, tmp_path):
    with pytest.raises(DataError, match="a broke off"):
        import_into(tmp_path, MadeSource("a", made_games(range(99)), "a", fails_at=50), cluster=client)


def test_an_address_where_no_scheduler_listens(monkeypatch):
    monkeypatch.setattr("whatwins.workers._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(DataError, match="No Dask scheduler"), open_workers(cluster=address):
            pass


@dataclass
class FatalSource(MadeSource):
    """Kills the worker that first reads it, after some of its games have been committed."""

    tombstone: Path = Path()

    def read(self, options, workers):
        first_try = not self.tombstone.exists()
        if first_try:
            importing.GAMES_PER_COMMIT = 50
        for number, batch in enumerate(super().read(options, workers)):
            if first_try and number == 2:
                self.tombstone.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield batch


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_worker_loses_and_doubles_nothing(client, tmp_path):
    games = made_games(range(900), white="Ann")
    months = [MadeSource(name, games[start : start + 300], name) for name, start in (("a", 0), ("c", 500))]
    account = MadeSource("d", games[750:])
    fatal = FatalSource("b", games[250:550], "b", tombstone=tmp_path / "killed")
    import_into(tmp_path / "cluster", *months, account, fatal, cluster=client)
    assert fatal.tombstone.exists()
    import_into(tmp_path / "local", *months, account, fatal)
    assert stored_games(tmp_path / "cluster").equals(games)
    assert Store.open(tmp_path / "cluster").sources == Store.open(tmp_path / "local").sources


@pytest.fixture(scope="module")
def stores(client, tmp_path_factory):
    """The same overlapping files, imported here into one part and on the cluster into several."""
    folder = tmp_path_factory.mktemp("studies")
    whatwins.simulate(folder / "all.pgn", games=1500, players=5, world="constant-momentum")
    games = (folder / "all.pgn").read_text(encoding="utf-8").split("[Event ")[1:]
    files = [folder / f"{start}.pgn" for start in (0, 500, 1000)]
    for file in files:
        file.write_text("".join(f"[Event {game}" for game in games[int(file.stem) :][:600]), encoding="utf-8")
    whatwins.ingest(*files, store=folder / "local")
    whatwins.ingest(*files, store=folder / "cluster", cluster=client.scheduler.address)
    return folder / "local", folder / "cluster"


def test_files_import_as_they_do_here(stores):
    local, cluster = map(Store.open, stores)
    assert (local.games, len(local.parts), len(cluster.parts)) == (1500, 1, 3)
    assert stored_games(cluster).equals(stored_games(local))
    assert cluster.sources == local.sources


@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("calibration", {"min_prior_games": 20}),
        ("openings", {}),
        ("summary", {"last": 200}),
        ("pieces", {}),
        ("mates", {}),
        ("summary", {"where": "len(moves) % 2 = 0", "last": 200}),
        ("momentum", {"model": "luck"}),
        ("momentum", {"method": "approximate", "posterior_draws": 400}),
        ("momentum", {"model": "paper", "posterior_draws": 400, "check": "permutation", "permutations": 40}),
    ],
)
def test_studies_equal_the_local_ones(client, stores, monkeypatch, study, options):
    run = getattr(whatwins, study)
    local = run(stores[0], seed=3, jobs=1, **options)
    monkeypatch.setattr("whatwins.games.part_queries.GAMES_IN_A_RUN", 600)
    spread = run(stores[1], seed=3, cluster=client, **options)
    assert (spread.findings, spread.funnel) == (local.findings, local.funnel)
    assert list(spread.tables) == list(local.tables)
    for name, table in local.tables.items():
        # Sums over parts differ in their last digits with the order of the terms.
        assert_frame_equal(spread.tables[name], table, rtol=1e-9, atol=1e-12, obj=name)


def reduce_but_die_once(tombstone, *arguments):
    if not tombstone.exists():
        tombstone.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return fitting._reduce_bucket(*arguments)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_fit_by_buckets_survives_a_killed_worker(client, stores, tmp_path, monkeypatch):
    monkeypatch.setattr("whatwins.games.by_player.ROWS_IN_A_BUCKET", 1000)
    options = {"method": "approximate", "model": "adjusted", "posterior_draws": 400}
    local = whatwins.momentum(stores[0], **options)
    monkeypatch.setattr(fitting, "_reduce_bucket", partial(reduce_but_die_once, tmp_path / "killed"))
    spread = whatwins.momentum(stores[1], cluster=client, **options)
    assert (tmp_path / "killed").exists()
    for name in ("effects", "players", "verdict"):
        assert_frame_equal(spread.tables[name], local.tables[name], rtol=1e-9, atol=1e-12, obj=name)


def hide(folder, stat=os.stat):
    """Makes this process find nothing under the folder, as on a machine with a disk of its own."""

    def stat_here(path, *arguments, **keywords):
        if str(path).startswith(str(folder)):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return stat(path, *arguments, **keywords)

    os.stat = stat if folder is None else stat_here


@pytest.fixture
def unshared(client, tmp_path):
    folder = tmp_path / "unshared"
    folder.mkdir()
    client.run(hide, folder)
    yield folder
    client.run(hide, None)


@pytest.mark.parametrize("study", ["openings", "report"])
def test_a_store_that_the_workers_cannot_see_is_not_called_damaged(client, stores, unshared, study):
    store = shutil.copytree(stores[0], unshared / "store")
    with pytest.raises(DataError) as raised:
        getattr(whatwins, study)(store, cluster=client)
    assert str(raised.value) == (
        f"A worker of the cluster cannot see this machine's files in {store}. "
        "Put them on a file system that all the machines share, at the same path."
    )
    assert whatwins.sql(store, "SELECT count(*) FROM games", cluster=client).iloc[0, 0] == 1500


@pytest.mark.parametrize("study", ["momentum", "report"])
def test_a_cache_that_the_workers_cannot_see_is_told_before_any_fit(
    client, stores, unshared, monkeypatch, study
):
    monkeypatch.setenv("WHATWINS_CACHE", str(unshared))
    monkeypatch.setattr("whatwins.studies.momentum.study.Chess.measure", None)
    with pytest.raises(DataError, match=r"^A worker .* set WHATWINS_CACHE, where this command runs"):
        getattr(whatwins, study)(stores[0], cluster=client)


def test_an_import_names_what_the_workers_cannot_see(client, unshared, tmp_path, monkeypatch):
    seen, unseen = (write_pgn(folder / "games.pgn", [pgn_game(0)]) for folder in (tmp_path, unshared))
    cannot_see = f"A worker of the cluster cannot see this machine's files in {unshared}"
    with pytest.raises(DataError, match=re.escape(f"{cannot_see}/store. Put them")):
        whatwins.ingest(seen, store=unshared / "store", cluster=client)
    with pytest.raises(DataError, match=re.escape(f"{cannot_see}. Put them")):
        whatwins.ingest(unseen, store=tmp_path / "store", cluster=client)
    monkeypatch.setenv("WHATWINS_CACHE", str(unshared))
    with pytest.raises(DataError, match="set WHATWINS_CACHE, where this command runs"):
        whatwins.summary(seen, cluster=client)


def test_the_workers_see_an_alias(client, tmp_path):
    games = [pgn_game(0, "ann", "bob"), pgn_game(1, "ann", "cy"), pgn_game(2, "cy", "bob")]
    source = write_pgn(tmp_path / "games.pgn", games)
    whatwins.ingest(source, store=tmp_path / "store", alias="ann=bob")
    assert whatwins.summary(tmp_path / "store", cluster=client).games == 2


def test_workers_evaluate_games_as_this_machine_does_and_keep_no_cache(client, tmp_path, monkeypatch):
    monkeypatch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path / "cache"))
    lines = ["e4 d5 exd5 Qxd5", "d4 e5 dxe5", "f3 e5 g4 Qh4#"]
    games = write_pgn(tmp_path / "games.pgn", [pgn_game(n, moves=line) for n, line in enumerate(lines)])
    engine = scripted_engine(tmp_path)
    replies = set(client.run(lambda: sorted(replies_folder().glob("*"))).popitem()[1])
    assert whatwins.analyse(games, store=tmp_path / "spread", engine=engine.path, cluster=client).games == 3
    assert set(client.run(lambda: sorted(replies_folder().glob("*"))).popitem()[1]) == replies
    assert not (tmp_path / "cache").exists() and not engine.is_running
    whatwins.analyse(games, store=tmp_path / "here", engine=engine.path, jobs=1)
    query = "FROM games ORDER BY game_id"
    assert_frame_equal(*(whatwins.sql(tmp_path / name, query) for name in ("spread", "here")))
