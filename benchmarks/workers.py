"""Jobs a minute with two one-thread workers against one, on the scaled-out stack.

    python -m benchmarks.workers

Redis, PostgreSQL, SeaweedFS and the API run on the same machine, and so compete with the workers
unless it has a core to spare. Each round queues a backlog and times how it drains, from the first
job's start to the last one's end. The two set-ups take turns, so that they meet the same machine.
"""

import argparse
import os
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from tests.acceptance.processes import Installation
from tests.jobs.samples import post, speech
from tests.servers import Postgres, Redis, SeaweedFS

TARGET = 1.8


def jobs_a_minute(client: httpx.Client, clip: bytes, count: int) -> float:
    urls = [post(client, clip).headers["location"] for _ in range(count)]
    jobs = [finished(client, url) for url in reversed(urls)]
    start = min(datetime.fromisoformat(job["started_at"]) for job in jobs)
    end = max(datetime.fromisoformat(job["finished_at"]) for job in jobs)
    return 60 * count / (end - start).total_seconds()


def finished(client: httpx.Client, url: str) -> dict:
    while True:
        job = client.get(url, headers={"Prefer": "wait=60"}).json()
        if job["status"] == "succeeded":
            return job
        if job["status"] not in ("queued", "running"):
            raise SystemExit(f"A job did not succeed: {job}")


def measure(clip: bytes, jobs_each: int, rounds: int) -> list[tuple[float, float]]:
    """For each round, the jobs a minute of one worker and of two."""
    with ExitStack() as stack:
        redis, postgres, s3 = (stack.enter_context(kind()) for kind in (Redis, Postgres, SeaweedFS))
        urls = {"broker_url": redis.url, "database_url": postgres.url, "storage_url": s3.url}

        def host() -> Installation:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            return stack.enter_context(Installation(folder, threads=1, **urls))

        api, first, second = host(), host(), host()
        api.start_api()
        first.start_runner()

        def rate(workers: int) -> float:
            jobs_a_minute(api.client, speech(1), workers)  # Warms the new worker.
            return jobs_a_minute(api.client, clip, workers * jobs_each)

        rates = []
        for _ in range(rounds):
            one = rate(1)
            second.start_runner()
            rates.append((one, rate(2)))
            second.runner.stop()
        return rates


def main() -> None:
    parser = argparse.ArgumentParser(description="Time two one-thread workers against one.")
    parser.add_argument("--seconds", type=float, default=10, help="The length of a clip.")
    parser.add_argument("--jobs", type=int, default=8, help="Jobs a worker in each round.")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    rates = measure(speech(arguments.seconds), arguments.jobs, arguments.rounds)
    print(f"Jobs a minute: {arguments.seconds:g} s clips, {os.cpu_count()} cores.\n")
    print("| One worker | Two workers | Ratio |\n|---|---|---|")
    for one, two in rates:
        print(f"| {one:.1f} | {two:.1f} | {two / one:.2f} |")
    ratio = median(two / one for one, two in rates)
    print(f"\nThe median ratio is {ratio:.2f}. The target is at least {TARGET}.")


if __name__ == "__main__":
    main()
