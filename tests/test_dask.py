"""Scanning and organizing on a real Dask cluster. Tests that end its processes come last."""

import io
import socket
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from kglake import ConflictError, InvalidInputError, Lake, RefusedError, UnavailableError, __version__
from kglake.cli import command
from kglake.cluster.connection import Cluster, connected
from kglake.discovery.navigation import METHODS, Inputs, organize
from kglake.discovery.navigation.methods import organize_each
from kglake.features.topics.settings import TopicSettings
from kglake.features.topics.vectors import embed_on
from kglake.settings import Settings
from kglake.sources.files import files
from tests.cells import sketches_in
from tests.dask_cluster import DaskCluster
from tests.discovery.test_navigation import arrays
from tests.harness import dumped
from tests.programs import free_port
from tests.topics.test_organizing import ingest


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    pytest.importorskip("distributed", reason="Dask is not installed; it comes with the extra `dask`")
    started = DaskCluster(tmp_path_factory.mktemp("dask"))
    yield started
    started.stop()


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster.mend()


def fill(place, count=12):
    for number in range(count):
        place.write(f"many/{number}.csv", f"id,city\n{number},Oslo\n{number + 1},Lima\n")
        place.write(f"events/day={number % 3}/part-{number}.csv", f"id,kind\n{number},click {number}\n")
    pq.write_table(pa.table({"a": [1, None], "b": ["x", "y"]}), parquet := io.BytesIO())
    place.write("one.parquet", parquet.getvalue())
    place.write("broken.parquet", "PAR1 and no more")


def content(lake):
    return dumped(lake), sketches_in(lake)


def scanned_here(location):
    with Lake.temporary(actor="ada") as local:
        report = local.ingest(location, name="lake")
        return replace(report, commit=None), content(local)


def scanned_on(cluster, lake, location, **options):
    report = lake.ingest(location, name="lake", scheduler=cluster.address, **options)
    return replace(report, commit=None), content(lake)


def test_a_scan_on_the_cluster_equals_a_local_one(cluster, lake, folder):
    fill(folder)
    with cluster.working():
        assert scanned_on(cluster, lake, folder.path) == scanned_here(folder.path)
    folder.write("events/day=1/part-1.csv", "id,kind,more\n1,view,2\n")
    before = sum(cluster.tasks_done().values())
    assert scanned_on(cluster, lake, folder.path)[1] == scanned_here(folder.path)[1]
    assert sum(cluster.tasks_done().values()) == before + 1


def test_workers_read_a_bucket_with_their_own_credentials(cluster, lake, bucket, minio):
    fill(bucket, 4)
    cluster.on_workers(f"import os; os.environ.update({minio}, AWS_SECRET_ACCESS_KEY='wrong')")
    with pytest.raises(ConflictError, match="Dask worker"):
        lake.ingest(bucket.url, name="lake", scheduler=cluster.address)
    assert not lake.ls()
    cluster.on_workers(f"import os; os.environ.update({minio})")
    assert scanned_on(cluster, lake, bucket.url) == scanned_here(bucket.url)


def test_an_interrupted_scan_goes_on_without_the_cluster(cluster, lake, folder, monkeypatch):
    fill(folder)
    read = []

    def interrupt(done, _, path):
        read.append(path)
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lake.ingest(folder.path, name="lake", scheduler=cluster.address, progress=interrupt)
    expected = scanned_here(folder.path)[1]
    read_file, again = files.read_file, []
    monkeypatch.setattr(files, "read_file", lambda entry, *rest: again.append(entry.path) or read_file(entry, *rest))
    lake.ingest(folder.path, name="lake")
    assert content(lake) == expected and again and not set(again) & set(read)


def test_each_method_organizes_on_the_cluster_as_it_does_here(cluster):
    inputs = Inputs.of(**arrays(tables=8, tags=6))
    with cluster.working(), connected(cluster.address, Settings()) as workers:
        found = organize_each(inputs, METHODS, 3, 7, workers)
    assert found == {method: organize(inputs, method=method, dimensions=3, seed=7) for method in METHODS}


def test_a_catalog_is_embedded_and_organized_as_it_is_here(cluster, lake, folder, model):
    def outcome(lake, **options):
        report = lake.organize(dimensions=2, **options)
        vectors = {path.name: path.read_bytes() for path in lake.home.glob("cache/vectors/*/*/*")}
        return replace(report, commit=None), vectors

    before = sum(cluster.tasks_done().values())
    with Lake.temporary() as local:
        for each in (lake, local):
            ingest(each, folder)
        assert outcome(lake, scheduler=cluster.address) == outcome(local)
    assert sum(cluster.tasks_done().values()) > before + 10  # more than the methods' tasks


def test_a_worker_needs_the_same_model(cluster, model):
    other = SimpleNamespace(fingerprint="other bytes")
    with connected(cluster.address, Settings()) as workers, pytest.raises(ConflictError, match="not the caller's"):
        list(embed_on(workers, TopicSettings.embedding_model, other, [["text"]]))


def test_the_commands_take_a_scheduler(cluster, home, folder, tmp_path):
    np.savez(tmp_path / "in.npz", **arrays(tables=4))
    for arguments in (["ingest", str(folder.path)], ["organize", "--vectors", str(tmp_path / "in.npz"), "--dry-run"]):
        before = sum(cluster.tasks_done().values())
        done = CliRunner().invoke(command, ["--home", str(home), *arguments, "--scheduler", cluster.address])
        assert done.exit_code == 0 and sum(cluster.tasks_done().values()) > before, done.output


def test_a_server_uses_only_its_operators_scheduler(cluster, serve, folder):
    server = serve("--allow-location", folder.path, "--set", f"scheduler={cluster.address}")
    before = sum(cluster.tasks_done().values())
    assert server.http.post("/api/v1/ingest", json={"location": str(folder.path)}).is_success
    assert sum(cluster.tasks_done().values()) > before
    for lake in (Lake.connect(server.url), Lake.open(server.home)):
        with lake, pytest.raises(RefusedError, match="only the Dask scheduler that it was started with"):
            lake.organize(scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_a_worker_that_cannot_see_a_file_removes_nothing(cluster, lake, folder, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs a path that means another file to each process")
    monkeypatch.chdir(folder.path)
    lake.ingest(path := "/proc/self/cwd/people.json")
    before = content(lake)
    with pytest.raises(ConflictError, match=r"does not see .*people.json .* does not exist"):
        lake.ingest(path, reread=True, scheduler=cluster.address)
    assert content(lake) == before


def test_a_fault_of_a_worker_is_not_taken_for_one_of_the_file(cluster, lake, folder):
    fault = "patch('kglake.sources.files.readers.json_records.read_json', side_effect=MemoryError)"
    with cluster.patched(fault):
        assert scanned_on(cluster, lake, folder.path) == scanned_here(folder.path)


def test_a_result_may_take_longer_than_a_scheduler_may(cluster):
    with connected(cluster.address, Settings()) as workers:
        hasty = Cluster(workers._client, cluster.address, patience=0.0001)
        hasty._await_workers = lambda: None
        assert list(hasty.map(abs, [(-1,)])) == [(0, 1)]


def test_a_file_that_goes_during_the_scan_is_gone(cluster, lake, folder):
    fill(folder)
    lake.ingest(
        folder.path,
        name="lake",
        scheduler=cluster.address,
        reread=True,
        progress=lambda done, *_: done == 1 and folder.remove("events/day=2/part-8.csv"),
    )
    assert content(lake) == scanned_here(folder.path)[1]


@pytest.mark.parametrize("joins_late", [False, True])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("patch.dict(sys.modules, {'kglake': None, 'kglake.cluster.tasks': None})", "not have kglake|lacks a library"),
        ("patch('kglake.__version__', '0.0.1')", "has kglake 0.0.1"),
    ],
)
def test_a_worker_needs_the_same_kglake(cluster, lake, folder, monkeypatch, fault, message, joins_late):
    if joins_late:
        monkeypatch.setattr(Cluster, "check_workers", lambda _: None)
    advice = f"({message}).* Install kglake {__version__} on every worker"
    with cluster.patched(fault), pytest.raises(ConflictError, match=advice):
        lake.ingest(folder.path, scheduler=cluster.address)
    assert not lake.ls()


def test_a_wrong_address_gets_a_clear_error(shared_cluster, home, folder):
    with Lake.open(home, settings={"scheduler_seconds": 0.2}) as lake:
        with pytest.raises(UnavailableError, match="Cannot reach a Dask scheduler"):
            lake.ingest(folder.path, scheduler=f"127.0.0.1:{free_port()}")
        with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnavailableError, match="no answer"):
            lake.ingest(folder.path, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
        for address in ("localhost", "inproc://x:1", "tcp://127.0.0.1:99999", " "):
            with pytest.raises(InvalidInputError, match="not a Dask scheduler's address"):
                lake.ingest(folder.path, scheduler=address)
        assert not lake.ls()


def test_a_lost_worker_costs_only_time_and_a_lost_cluster_changes_nothing(cluster, home, folder, monkeypatch):
    fill(folder)
    cluster.disconnect()

    def killing(process):
        return lambda done, *_: done == 1 and (process.kill(), process.wait())

    with Lake.open(home, actor="ada") as lake:
        found = scanned_on(cluster, lake, folder.path, progress=killing(cluster.workers[0]))
        assert cluster.workers[0].poll() and found == scanned_here(folder.path)
    with Lake.open(home, settings={"scheduler_seconds": 1}) as lake:
        with pytest.raises(UnavailableError, match="has no workers"):
            scanned_on(cluster, lake, folder.path, reread=True, progress=killing(cluster.workers[1]))
        with pytest.raises(UnavailableError, match="has no workers"):
            scanned_on(cluster, lake, folder.path)
        assert content(lake) == found[1]
    monkeypatch.setattr(Cluster, "check_workers", lambda _: killing(cluster.scheduler)(1))
    with Lake.open(home, settings={"scheduler_seconds": 1}) as lake:
        with pytest.raises(UnavailableError, match="no longer answers"):
            scanned_on(cluster, lake, folder.path, reread=True)
        assert content(lake) == found[1]
