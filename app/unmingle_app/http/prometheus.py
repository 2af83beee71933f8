"""The census in Prometheus's text format. It comes from the database, and names no owner or job."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from unmingle.jobs.census import Census

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def exposition(census: Census) -> bytes:
    return generate_latest(_CensusCollector(census))


@dataclass
class _CensusCollector(Collector):
    census: Census

    def collect(self) -> Iterator[Metric]:
        census = self.census
        yield GaugeMetricFamily("unmingle_jobs_queued", "Jobs that wait.", census.queued)
        yield GaugeMetricFamily("unmingle_jobs_running", "Jobs that run.", census.running)
        yield GaugeMetricFamily(
            "unmingle_oldest_queued_seconds",
            "The age of the oldest job that waits.",
            census.oldest_waiting_seconds,
        )
        yield CounterMetricFamily("unmingle_attempts", "Attempts started.", census.attempts)
        yield _counters("unmingle_jobs", "Jobs that ended.", "outcome", census.outcomes)
        yield _counters("unmingle_stage_seconds", "Time a stage.", "stage", census.stage_seconds)


def _counters(name: str, meaning: str, label: str, totals: Mapping[str, float]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, total in totals.items():
        family.add_metric([value], total)
    return family
