"""How many threads a separation runs on. Knowing it loads no numba."""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from unmingle.base.errors import UnmingleError


def thread_count() -> int:
    """`UNMINGLE_THREADS`, or else one for each CPU that this process may use."""
    given = os.environ.get("UNMINGLE_THREADS", "").strip()
    if not given:
        return usable_cpus()
    if not given.isdecimal() or int(given) < 1:
        detail = f"UNMINGLE_THREADS is {given!r}. Give a whole number from 1 up, or unset it."
        raise UnmingleError("invalid_setting", detail)
    return int(given)


def usable_cpus(process: Path = Path("/proc/self")) -> int:
    """Those in the affinity mask, but no more than the CPU quota keeps busy."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cpus or 1, _cpu_quota(process)))


@cache
def _cpu_quota(process: Path) -> float:
    """In CPUs. A cgroup is held to its own quota, and to that of each cgroup above it."""
    try:
        return min(map(_quota_of, _cgroups(process)), default=math.inf)
    except OSError:  # Only Linux has them.
        return math.inf


def _cgroups(process: Path) -> Iterator[Path]:
    """The folders of the process's cgroups for the CPU, and of their ancestors that are mounted."""
    paths = {}
    for line in os.fsdecode((process / "cgroup").read_bytes()).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in os.fsdecode((process / "mountinfo").read_bytes()).split("\n")[:-1]:
        _, _, _, root, mount, *_, kind, _, options = map(_unescaped, line.split(" "))
        if kind in paths and (kind == "cgroup2" or "cpu" in options.split(",")):
            for each in (paths[kind], *paths[kind].parents):
                if each.is_relative_to(root):
                    yield Path(mount, each.relative_to(root))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def _quota_of(cgroup: Path) -> float:
    """Version 2 has one file and writes no limit as `max`. Version 1 has two, and writes -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdecimal():
            return int(quota) / int(period)
    return math.inf
