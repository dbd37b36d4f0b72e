"""Prometheus metrics. No label holds a model, a column or a path, so their number is bounded."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from cartserve.errors import StorageUnavailable
from cartserve.server.services.catalogue import job_counts
from cartserve.server.services.context import Services

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Monitor:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.registry = registry = CollectorRegistry()
        latency = Histogram(
            "cartserve_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.latency_of = cache(latency.labels)
        self._predictions = Counter("cartserve_predictions", "Rows answered.", registry=registry)
        self._unseen = Counter(
            "cartserve_unseen_categories", "Cells with a new category.", registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def count_predictions(self, n_rows: int, n_unseen: int) -> None:
        self._predictions.inc(n_rows)
        if n_unseen:
            self._unseen.inc(n_unseen)

    def collect(self) -> Iterator[Metric]:
        """Jobs are counted in the database, so any API process reports for all workers."""
        cached = self._services.cache.n_bytes
        yield GaugeMetricFamily("cartserve_model_cache_bytes", "Loaded models.", value=cached)
        with suppress(StorageUnavailable):
            unfinished, ended = job_counts(self._services)
            yield GaugeMetricFamily("cartserve_queue_depth", "Jobs waiting.", unfinished["queued"])
            yield GaugeMetricFamily("cartserve_jobs_running", "Jobs held.", unfinished["training"])
            outcomes = CounterMetricFamily("cartserve_jobs", "Jobs ended.", labels=["outcome"])
            for outcome, count in ended.items():
                outcomes.add_metric([outcome], count)
            yield outcomes
