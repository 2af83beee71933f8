"""What one job costs PostgreSQL: bytes kept, commits that write, and bytes of write-ahead log.

    python -m benchmarks.rows

Each job goes through every change of its row, but isn't separated. These are counts, which don't
depend on the machine. The log grows a little more after each checkpoint, which this doesn't meet.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from tests.jobs.samples import publish, settings_in, speech, submit
from tests.servers import Postgres
from unmingle.jobs.backend import Backend, open_backend
from unmingle.jobs.sweeper import remove_dead_files

COUNTERS = """SELECT pg_total_relation_size('jobs'),
    txid_snapshot_xmax(txid_current_snapshot()), pg_current_wal_insert_lsn() - '0/0'"""


def cost(backend: Backend, step: Callable[[], object], repeats: int) -> list[float]:
    def counters() -> sa.Row:
        with backend.engine.connect() as connection:
            return connection.exec_driver_sql(COUNTERS).one()

    before = counters()
    for _ in range(repeats):
        step()
    return [float(end - start) / repeats for start, end in zip(before, counters(), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Count what a job costs PostgreSQL.")
    parser.add_argument("--jobs", type=int, default=500)
    repeats, clip = parser.parse_args().jobs, speech(0.5)

    with (
        Postgres() as postgres,
        TemporaryDirectory() as folder,
        open_backend(settings_in(Path(folder), database_url=postgres.url)) as backend,
    ):

        def whole_job() -> None:
            submit(backend, clip)
            job = backend.leases.claim("token")
            backend.leases.reserve_results(job, len(clip))
            publish(backend, job, decoding=1, clustering=1, separating=1, writing=1)
            remove_dead_files(backend)

        costs = {"A job": cost(backend, whole_job, repeats)}
        submit(backend, clip)
        job = backend.leases.claim()
        costs["A renewal"] = cost(backend, lambda: backend.leases.renew(job, "stage", 0), repeats)

    print(f"Means of {repeats}.\n\n| | Bytes kept | Commits | Bytes of log |\n|---|---|---|---|")
    for name, (kept, commits, log) in costs.items():
        print(f"| {name} | {kept:,.0f} | {commits:.1f} | {log:,.0f} |")


if __name__ == "__main__":
    main()
