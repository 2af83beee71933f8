"""Whether listing and claiming slow down as jobs pile up: 100,000 stored jobs against 1,000."""

import statistics
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import sqlalchemy as sa

from benchmarks.contest import print_table, timed
from tests.servers import Postgres
from unmingle.audio.files import Header
from unmingle.jobs.backend import Backend, open_backend
from unmingle.jobs.record import LOCAL_OWNER
from unmingle.jobs.settings import Settings
from unmingle.jobs.tables import jobs
from unmingle.jobs.uploads import Upload
from unmingle.pipeline.admission import admit_headers
from unmingle.schema.job import Status
from unmingle.schema.options import Options

REPEATS = 200
WAITING = 500


def claim(backend: Backend) -> None:
    if backend.leases.claim(uuid4().hex) is None:
        raise SystemExit("No job was claimed, so the time is not a claim's. Is the disk full?")


ACTIONS: dict[str, Callable[[Backend], object]] = {
    "List the newest 50": lambda backend: backend.store.newest(LOCAL_OWNER, 50),
    "List 50 of the oldest": lambda backend: backend.store.newest(LOCAL_OWNER, 50, before=100),
    "List the failed, of which there are none": lambda backend: backend.store.newest(
        LOCAL_OWNER, 50, status=Status.FAILED
    ),
    "Queue stats": lambda backend: backend.store.queue_stats(),
    "Claim": claim,
}


def fill(backend: Backend, count: int, waiting: int) -> None:
    """Copies of one real row. The newest are queued, and the others have succeeded."""
    header = Header("meeting.wav", 16000, 2, 160_000)
    admission = admit_headers([header], [], Options(sources=3), backend.settings.limits)
    names = {"audio": [header.name], "references": []}
    backend.uploads.reserve(Upload(uuid4().hex, LOCAL_OWNER, admission, names, size=0))
    series = sa.select(sa.literal(1).label("n")).cte(recursive=True, nesting=True)
    series = series.union_all(sa.select(series.c.n + 1).where(series.c.n < count))
    ended = series.c.n <= count - waiting
    columns = {column.key: column for column in jobs.c if not column.primary_key} | {
        "id": jobs.c.id + sa.cast(series.c.n, sa.String),
        "virtual_finish": series.c.n,
        "status": sa.case((ended, Status.SUCCEEDED.value), else_=Status.QUEUED.value),
        "finished_at": sa.case((ended, jobs.c.created_at)),
    }
    copies = sa.select(*columns.values()).select_from(jobs.join(series, sa.true()))
    with backend.engine.begin() as connection:
        connection.execute(jobs.insert().from_select(list(columns), copies))
        if connection.dialect.name == "postgresql":  # As autovacuum would have by now.
            connection.exec_driver_sql("ANALYZE jobs")


def seconds_of(action: Callable[[Backend], object], backend: Backend) -> float:
    """A claimed job then ends, as running ones would slow the next claims on both sides alike."""
    _, seconds = timed(action, backend)
    ending = jobs.update().values(status=Status.SUCCEEDED.value, finished_at=jobs.c.created_at)
    with backend.engine.begin() as connection:
        connection.execute(ending.where(jobs.c.status == Status.RUNNING.value))
    return seconds


def compare(database: str, new_url: Callable[[], str | None], many: int) -> Iterator[list[str]]:
    with ExitStack() as stack:

        def filled(count: int, waiting: int) -> Backend:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            settings = Settings(data_dir=folder, database_url=new_url(), storage_url=None)
            backend = stack.enter_context(open_backend(settings))
            fill(backend, count, waiting)
            return backend

        def row(name: str, action: Callable[[Backend], object], *pair: Backend) -> list[str]:
            times = [[seconds_of(action, backend) for backend in pair] for _ in range(REPEATS)]
            few, more = (1000 * statistics.median(each) for each in zip(*times, strict=True))
            return [database, name, f"{few:.2f}", f"{more:.2f}", f"{more / few:.2f}"]

        history = filled(1000, WAITING), filled(many, WAITING)
        for name, action in ACTIONS.items():
            yield row(name, action, *history)
        queues = filled(1000, 1000), filled(many, many)
        yield row("Claim, with every job queued", claim, *queues)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    many = parser.parse_args().jobs
    with Postgres() as postgres:
        databases = {"SQLite": lambda: None, "PostgreSQL": postgres.new_database}
        print_table(
            f"Median of {REPEATS}, in turns. The target is a ratio of at most 2",
            ["Database", "Action", "1,000 jobs, ms", f"{many:,} jobs, ms", "Ratio"],
            (row for name, url in databases.items() for row in compare(name, url, many)),
        )


if __name__ == "__main__":
    main()
