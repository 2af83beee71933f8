"""Storage's own record of which attempts were published.

A database that was restored from a backup, or is a copy, takes a job that has since succeeded for
unfinished, and its results for the remains of a dead attempt. The receipt keeps them.
"""

from unmingle.jobs.record import attempt_prefix
from unmingle.jobs.storage import Storage

RECEIPTS_PREFIX = "receipts"


def receipts_prefix(job_id: str) -> str:
    return f"{RECEIPTS_PREFIX}/{job_id}"


def write_receipt(storage: Storage, job_id: str, attempt: int) -> None:
    storage.create(f"{receipts_prefix(job_id)}/{attempt}", b"")


def remove_unless_published(storage: Storage, job_id: str, attempt: int) -> None:
    try:
        storage.size(f"{receipts_prefix(job_id)}/{attempt}")
    except FileNotFoundError:
        storage.remove(attempt_prefix(job_id, attempt))
