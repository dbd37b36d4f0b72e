"""Prometheus metrics. No label holds a path or a model's id, so their number is bounded."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from cartserve.errors import StorageUnavailable
from cartserve.server.services.catalogue import job_counts
from cartserve.server.services.context import Services
from cartserve.server.services.live_scores import Figures, LiveScores
from cartserve.server.services.served_drift import RECENT_DAYS, RecentDrift
from cartserve.server.tasks.results import Served

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_MOST_COLUMNS = 50
_LIVE_MEANINGS = {
    "served": "Keys that the alias's model has answered.",
    "matched": "Those that have an outcome.",
    "score": "The accuracy or R2 on those.",
    "worse": "1 if the live score is worse than the stored one by more than luck.",
    "latest_worse": "1 if that of the latest month with outcomes is.",
}


class Monitor:
    def __init__(self, services: Services) -> None:
        self._services, self._n_predictions, self._n_unseen = services, 0, 0
        self._recent_drift = RecentDrift(services)
        self.live_scores = LiveScores(services)
        self._live_figures: dict[str, tuple[int, Figures]] = {}
        self.registry = registry = CollectorRegistry()
        latency = Histogram(
            "cartserve_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.latency_of = cache(latency.labels)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count_predictions(self, served: Served) -> None:
        """Only the event loop calls this, so it needs no lock."""
        self._n_predictions += served.n_rows
        if served.n_new:
            self._n_unseen += sum(served.n_new.values())

    async def update_live_scores(self) -> None:
        """Call it before a scrape."""
        try:
            self._live_figures = await self.live_scores.by_alias()
        except StorageUnavailable:
            self._live_figures = {}

    def collect(self) -> Iterator[Metric]:
        """Jobs and drift are counted in the database, so any API process reports for all."""
        yield CounterMetricFamily("cartserve_predictions", "Rows answered.", self._n_predictions)
        yield CounterMetricFamily(
            "cartserve_unseen_categories", "Cells with a new category.", self._n_unseen
        )
        cached = self._services.cache.n_bytes
        yield GaugeMetricFamily("cartserve_model_cache_bytes", "Loaded models.", value=cached)
        with suppress(StorageUnavailable):
            yield from self._jobs()
            yield from self._drift()
        yield from self._live()

    def _jobs(self) -> Iterator[Metric]:
        unfinished, ended = job_counts(self._services)
        yield GaugeMetricFamily("cartserve_queue_depth", "Jobs waiting.", unfinished["queued"])
        yield GaugeMetricFamily("cartserve_jobs_running", "Jobs held.", unfinished["training"])
        outcomes = CounterMetricFamily("cartserve_jobs", "Jobs ended.", labels=["outcome"])
        for outcome, count in ended.items():
            outcomes.add_metric([outcome], count)
        yield outcomes

    def _drift(self) -> list[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            text = f"{meaning}, in the last {RECENT_DAYS} days."
            return GaugeMetricFamily(f"cartserve_{name}", text, labels=["alias", *labels])

        rows = gauge("drift_rows", "Rows that the alias's model answered")
        drifted = gauge("drifted", "1 if a column or the answers have drifted")
        answers = gauge("drift_answers_psi", "The stability index of the answers")
        columns = gauge("drift_psi", "The stability index of a column", "column")
        for alias, drift in self._recent_drift.by_alias().items():
            rows.add_metric([alias], drift.rows)
            drifted.add_metric([alias], int(drift.drifted))
            answers.add_metric([alias], drift.answers.psi)
            for feature in drift.features[:_MOST_COLUMNS]:
                columns.add_metric([alias, feature.name], feature.psi)
        return [rows, drifted, answers, columns]

    def _live(self) -> Iterator[Metric]:
        for name, meaning in _LIVE_MEANINGS.items():
            gauge = GaugeMetricFamily(f"cartserve_live_{name}", meaning, labels=["alias"])
            for alias, (served, figures) in self._live_figures.items():
                if (value := served if name == "served" else getattr(figures, name)) is not None:
                    gauge.add_metric([alias], float(value))
            yield gauge
