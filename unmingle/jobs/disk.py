"""Whether this host's disks have room for a job, beside what accepted jobs will still write."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from unmingle.base.errors import UnmingleError
from unmingle.jobs.faults import STORAGE_FULL
from unmingle.jobs.record import RECEIVING, UNFINISHED
from unmingle.jobs.tables import jobs, now
from unmingle.schema.job import Status
from unmingle.schema.options import MAX_AT_ONCE
from unmingle.separation.cost import SAMPLE_BYTES

_HEADROOM_SHARE, _MOST_HEADROOM = 1 / 16, 2**28
"""What no upload may take, since the database and the rest of the host need room too."""
_HEADROOM_INODES = 64
_SHORT_JOB_SHARE, _SHORT_JOB_BYTES = 1 / 4, 2**24

_AUTO_TRACKS = MAX_AT_ONCE + 1
"""Room is kept for so many with `sources=auto`. Until they are counted, `result_bytes` is for one.

A larger meeting is rare. If it fills the disk, its attempt ends and waits like any other that does.
"""
_is_auto = jobs.c.options["sources"].as_string() == "auto"
_most_results = jobs.c.result_bytes * sa.case((_is_auto, _AUTO_TRACKS), else_=1)


@dataclass(frozen=True)
class DiskUsage:
    """The most that one job takes on disk, in bytes."""

    number: int
    virtual_finish: float
    age_seconds: float
    uploads: int
    results: int
    working: int
    """What an attempt has beside its results."""

    @classmethod
    def of(
        cls,
        connection: sa.Connection,
        *conditions: sa.ColumnElement[bool],
        order: Iterable[sa.ColumnElement[Any]] = (),
        limit: int | None = None,
    ) -> list[Self]:
        """Those of the jobs that meet the conditions."""
        facts = jobs.c["number", "virtual_finish", "uploads", "input", "options", "upload_bytes"]
        age = (now - jobs.c.created_at).label("age")
        query = sa.select(*facts, age, _most_results.label("results")).where(*conditions)
        usages = []
        for row in connection.execute(query.order_by(*order).limit(limit)):
            image = row.input["samples"] * row.input["channels"] * SAMPLE_BYTES if row.input else 0
            sources = row.options["sources"]
            tracks = _AUTO_TRACKS if sources == "auto" else sources + 1
            decoded = image * (1 + len(row.uploads["references"]))
            resampled = image * tracks if len(row.uploads["audio"]) > 1 else 0
            # Later each result is copied to storage in turn, and the mixing may be the largest.
            working = max(decoded + resampled, row.results - image * (tracks - 1))
            sizes = row.upload_bytes, row.results, working
            usages.append(cls(row.number, row.virtual_finish, row.age, *sizes))
        return usages


@dataclass(frozen=True)
class Space:
    """One file system, in bytes."""

    total: float
    free: float

    @classmethod
    def at(cls, folder: Path) -> Self:
        facts = os.statvfs(folder)
        if not facts.f_blocks:  # It has no size, or doesn't say.
            return cls(math.inf, math.inf)
        no_inodes = facts.f_files and facts.f_favail < _HEADROOM_INODES
        free = 0 if no_inodes else facts.f_bavail * facts.f_frsize
        return cls(facts.f_blocks * facts.f_frsize, free)

    @property
    def headroom(self) -> float:
        return min(self.total * _HEADROOM_SHARE, _MOST_HEADROOM)


@dataclass(frozen=True)
class Disk:
    """The folders that the service writes to, which may be on one file system or on several."""

    scratch_dir: Path
    storage_dir: Path | None
    """None for a bucket."""
    database_dir: Path | None
    """None for PostgreSQL."""
    workers: int
    """How many jobs run on this host at once."""
    wait_seconds: float

    def check_free(self, size: int = 0) -> None:
        """Refuse to spool `size` more bytes of an upload into the headroom."""
        _check(self._needs(scratch=size))

    def check_room(self, connection: sa.Connection, upload_bytes: int = 0) -> None:
        """Refuse unless all unfinished jobs fit, and so many bytes more, spooled and stored."""
        _check(self._promised(connection, upload_bytes))

    def check_ready(self, connection: sa.Connection) -> None:
        """Refuse unless a short recording would be taken."""
        _check(
            (space, need + min(space.total * _SHORT_JOB_SHARE, _SHORT_JOB_BYTES))
            for space, need in self._promised(connection, 0)
        )

    def running_here(self, connection: sa.Connection) -> list[DiskUsage]:
        """The running jobs that write to these disks."""
        running = [jobs.c.status == Status.RUNNING]
        if self.storage_dir is None:
            running.append(jobs.c.id.in_(folder.stem for folder in self.scratch_dir.glob("*.*")))
        return DiskUsage.of(connection, *running)

    def must_wait(self, job: DiskUsage, running: Iterable[DiskUsage]) -> bool:
        """Whether a job lacks room beside the running ones, and waiting for it makes sense.

        A job that is larger than the disk, or has waited too long, is tried as things are.
        """
        if job.age_seconds > self.wait_seconds:
            return False
        if any(need > space.total - space.headroom for space, need in self._to_run([job])):
            return False
        # Half, so that the database's growth since the job was accepted doesn't hold it up.
        needs = self._to_run([job, *(other for other in running if other.number != job.number)])
        return any(need > space.free - space.headroom / 2 for space, need in needs)

    def _promised(self, connection: sa.Connection, upload_bytes: int) -> list[tuple[Space, int]]:
        """Every unfinished job stores its results, and the largest ones may run at once."""
        unfinished = jobs.c.status.in_([RECEIVING, *UNFINISHED])
        stored, largest = 0, []
        if self.storage_dir:
            arriving = sa.case((jobs.c.status == RECEIVING, jobs.c.upload_bytes), else_=0)
            total = sa.select(sa.func.sum(_most_results + arriving)).where(unfinished)
            stored = int(connection.scalar(total) or 0)
        if self.workers:
            by_size = [_most_results.desc()]
            largest = DiskUsage.of(connection, unfinished, order=by_size, limit=self.workers)
        return self._needs(stored + upload_bytes, self._scratch(largest) + upload_bytes)

    def _to_run(self, usages: list[DiskUsage]) -> list[tuple[Space, int]]:
        return self._needs(sum(each.results for each in usages), self._scratch(usages))

    def _scratch(self, usages: list[DiskUsage]) -> int:
        """Results are made in scratch, and uploads are fetched there from a bucket."""
        size = sum(each.working for each in usages)
        if self.storage_dir is None:
            size += sum(each.uploads for each in usages)
        if self.storage_dir is None or _device(self.storage_dir) != _device(self.scratch_dir):
            size += sum(each.results for each in usages)
        return size

    def _needs(self, stored: int = 0, scratch: int = 0) -> list[tuple[Space, int]]:
        """Each file system, with the bytes that it must have room for."""
        wants = (self.scratch_dir, scratch), (self.storage_dir, stored), (self.database_dir, 0)
        folders: dict[int, Path] = {}
        needs: Counter[int] = Counter()
        for folder, size in wants:
            if folder:
                folders[device := _device(folder)] = folder
                needs[device] += size
        return [(Space.at(folder), needs[device]) for device, folder in folders.items()]


def _device(folder: Path) -> int:
    return folder.stat().st_dev


def _check(needs: Iterable[tuple[Space, float]]) -> None:
    if any(need > space.free - space.headroom for space, need in needs):
        raise UnmingleError(STORAGE_FULL.code, STORAGE_FULL.detail)
