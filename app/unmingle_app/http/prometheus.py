"""The queue's statistics in Prometheus's text format. They name no owner or job."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from unmingle.jobs.stats import QueueStats

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def exposition(stats: QueueStats) -> bytes:
    return generate_latest(_StatsCollector(stats))


@dataclass
class _StatsCollector(Collector):
    stats: QueueStats

    def collect(self) -> Iterator[Metric]:
        stats = self.stats
        yield GaugeMetricFamily("unmingle_jobs_queued", "Jobs that wait.", stats.queued)
        yield GaugeMetricFamily("unmingle_jobs_running", "Jobs that run.", stats.running)
        yield GaugeMetricFamily(
            "unmingle_oldest_queued_seconds",
            "The age of the oldest job that waits.",
            stats.oldest_waiting_seconds,
        )
        yield CounterMetricFamily("unmingle_attempts", "Attempts started.", stats.attempts)
        yield _counters("unmingle_jobs", "Jobs that ended.", "outcome", stats.outcomes)
        yield _counters("unmingle_stage_seconds", "Time a stage.", "stage", stats.stage_seconds)


def _counters(name: str, meaning: str, label: str, totals: Mapping[str, float]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, total in totals.items():
        family.add_metric([value], total)
    return family
