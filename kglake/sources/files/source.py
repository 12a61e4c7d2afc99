"""The source plug-in for local folders, object stores and HDFS."""

from __future__ import annotations

from functools import partial

from kglake.sources.files.descriptions import Scan
from kglake.sources.files.locations import to_url
from kglake.sources.schemes import ScanRequest

locate = to_url


def scan(request: ScanRequest) -> Scan:
    from kglake.cluster.connection import connected
    from kglake.sources.files import scanner
    from kglake.sources.files.batches import read_here, read_on

    with connected(request.scheduler, request.settings) as cluster:
        return scanner.scan(
            request.location,
            known=request.known,
            logs=request.logs,
            series=request.series,
            exclude=request.exclude,
            options=request.options,
            cache=request.cache,
            skip=request.skip,
            within=request.within,
            progress=request.progress,
            reader=partial(read_on, cluster) if cluster else read_here,
            journal=request.journal,
        )
