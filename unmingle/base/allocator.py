"""Has glibc keep the memory that a separation frees, in the processes that are unmingle's own.

It would give each large array back at once, and the kernel would clear new pages for the next one.
That takes a quarter of a long job's time.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_NEVER = -1


@contextmanager
def reusing_memory() -> Iterator[None]:
    """At the end, what is free goes back to the system."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc = ctypes.CDLL(None)
    for parameter, value in ((_M_TRIM_THRESHOLD, _NEVER), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
        glibc.mallopt(parameter, value)
    try:
        yield
    finally:
        glibc.malloc_trim(0)
