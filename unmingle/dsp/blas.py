"""Keeps BLAS on one thread while a method runs, or its images are scored.

The methods' matrices are small, and their own threads already fill the cores. BLAS's threads would
spin against those, which makes 32 channels many times slower on a busy machine. They also
heed neither `UNMINGLE_THREADS` nor a container's CPU quota.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
