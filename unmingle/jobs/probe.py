"""Trying the storage out, where a read alone would prove too little."""

from io import BytesIO
from uuid import uuid4

from unmingle.jobs.storage import Storage, until_full

PROBES_PREFIX = "probes"


def probe(storage: Storage, content: bytes) -> None:
    """Write a file and remove it, with any that killed probes left. Raises OSError.

    Full storage passes: it works, and deleting jobs is what mends it.
    """
    with until_full():
        storage.write(f"{PROBES_PREFIX}/{uuid4().hex}", BytesIO(content))
    storage.remove(PROBES_PREFIX)
