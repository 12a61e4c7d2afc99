"""The figures behind `/metrics`. No label holds a name that a user chose, so their number is bounded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kglake import __version__
from kglake.kernel.service import Service
from kglake.store.room import room_in

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service = service
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "kglake_requests", "Requests answered", ("method", "route", "status"), registry=registry
        )
        self.durations = Histogram(
            "kglake_request_duration_seconds", "Time to answer", ("route",), buckets=_SECONDS, registry=registry
        )
        self.in_flight = Gauge("kglake_requests_in_flight", "Requests being answered", registry=registry)
        self.commits = Counter("kglake_commits", "Commits made", registry=registry)
        Gauge("kglake_build_info", "The release", ("version",), registry=registry).labels(__version__).set(1)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        service, log_bytes = self._service, 0
        tenants, (busy, idle) = service.tenants(), service.workers.census()
        workers = GaugeMetricFamily("kglake_workers", "Query workers", labels=("state",))
        workers.add_metric(("busy",), len(busy))
        workers.add_metric(("idle",), len(idle))
        yield workers
        for tenant in tenants:
            with suppress(OSError):
                log_bytes += tenant.home.log.stat().st_size
        for name, meaning, value in (
            ("workers_resident_memory_bytes", "Memory of the query workers", sum(it.memory() for it in busy + idle)),
            ("views", "Accounts whose view is ready", sum(tenant.view_count for tenant in tenants)),
            ("commit_log_bytes", "Size of the tenants' commit logs", log_bytes),
            ("disk_room_bytes", "What may still be written to the home's disk", max(room_in(service.home.path), 0)),
        ):
            yield GaugeMetricFamily(f"kglake_{name}", meaning, value)
