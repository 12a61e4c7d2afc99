"""Stores that are listed folder by folder. Arrow's local file system stands in for its HDFS one."""

import os

import fsspec
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper, HadoopFileSystem
from pyarrow.fs import LocalFileSystem

from kglake import InvalidInputError, UnavailableError
from kglake.sources.files import filesystems
from tests.objects.tables import stored


class Hadoop(HadoopFileSystem):
    def __init__(self, host, port, **options):
        ArrowFSWrapper.__init__(self, LocalFileSystem(), **options)


@pytest.fixture(autouse=True)
def _only_the_stand_in(monkeypatch):
    real = fsspec.get_filesystem_class

    def find(scheme):
        if scheme in ("gs", "abfs"):
            raise ImportError(scheme)
        return Hadoop if scheme == "hdfs" else real(scheme)

    monkeypatch.setattr(fsspec, "get_filesystem_class", find)
    monkeypatch.setattr(filesystems, "_clients", {})


def test_a_store_without_etags_goes_by_size_and_time(lake, folder, monkeypatch):
    folder.write("t #1?.parquet", stored({"id": [1]}))
    url = f"hdfs://127.0.0.1:8020{folder.path}"
    assert lake.ingest(url).tables == 4 and lake.ingest(url).read == 0
    os.utime(folder.path / "t #1?.parquet", (1, 1))
    assert lake.ingest(url).changed == ("files/t #1?.parquet",)
    assert lake.ingest(f"{url}/sales/2023.csv").added == ("2023.csv",)

    def ls(self, path, **options):
        if path.endswith("sales"):
            raise OSError("no lease")
        return ArrowFSWrapper.ls(self, path, **options)

    monkeypatch.setattr(Hadoop, "ls", ls)
    with pytest.raises(UnavailableError, match="no lease"):
        lake.ingest(url)


@pytest.mark.parametrize(("url", "extra"), [("gcs://b/a", "gcs"), ("abfss://c@a.dfs.core.windows.net/a", "azure")])
def test_a_missing_extra_is_named(url, extra):
    with pytest.raises(InvalidInputError, match=rf"pip install '\.\[{extra}\]'"):
        filesystems.file_system(url)
