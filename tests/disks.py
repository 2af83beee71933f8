"""Small real disks that tests can fill: each is a tmpfs.

Mounting takes root, or a user namespace of one's own, which most Linux hosts give to any user.
"""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest

from unmingle.jobs.storage import until_full

MIB = 2**20
NO_MOUNT = "needs root or a user namespace, on Linux, to mount a small disk"

_NAMESPACE = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
# mount(8) refuses a user other than root whatever rights they have.
_LIBC = "import ctypes, os, sys; libc = ctypes.CDLL(None); words = map(os.fsencode, sys.argv[1:])"
_MOUNT = f"{_LIBC}; sys.exit(libc.mount(b'tmpfs', next(words), b'tmpfs', 0, next(words)))"
_UNMOUNT = f"{_LIBC}; sys.exit(libc.umount2(next(words), 2))"  # MNT_DETACH


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder

    @property
    def free(self):
        facts = os.statvfs(self.folder)
        return facts.f_bavail * facts.f_frsize

    def fill(self, leave=0):
        """Take the free space, as another program might."""
        with until_full(), self._filler().open("wb", buffering=0) as file:
            while not leave or self.free > leave:
                file.write(bytes(min(MIB, max(self.free - leave, 1))))

    def use_up_inodes(self):
        with until_full():
            while True:
                self._filler().touch()

    def unfill(self):
        for path in self.folder.glob("filler-*"):
            path.unlink()

    def _filler(self):
        return self.folder / f"filler-{uuid4().hex}"


@contextmanager
def small_disk(folder, size, inodes=2**16):
    folder.mkdir(exist_ok=True)
    subprocess.run(_python(_MOUNT, folder, f"size={size},nr_inodes={inodes}"), check=True)
    try:
        yield SmallDisk(folder)
    finally:
        subprocess.run(_python(_UNMOUNT, folder), check=True)


@cache
def can_mount():
    with TemporaryDirectory() as folder:
        if _succeeds(_python(_MOUNT, folder, "size=4096")):
            return _succeeds(_python(_UNMOUNT, folder))
    return False


@cache
def namespace():
    """What to put before a command so that it may mount, or None."""
    with TemporaryDirectory() as folder:
        return _NAMESPACE if _succeeds(_NAMESPACE + _python(_MOUNT, folder, "size=4096")) else None


def mounts(test):
    """Marks a test that mounts. If this process may not, it is run by a pytest that may."""
    if can_mount():
        return test

    def elsewhere(request):
        if not namespace():
            pytest.skip(NO_MOUNT)
        command = [*namespace(), sys.executable, "-m", "pytest", request.node.nodeid]
        env = os.environ | {"PYTEST_ADDOPTS": "-p no:cacheprovider"}
        subprocess.run(command, cwd=request.config.rootpath, env=env, check=True)

    return elsewhere


def _python(script, *words):
    return [sys.executable, "-S", "-c", script, *map(str, words)]


def _succeeds(command):
    with suppress(FileNotFoundError):
        return subprocess.run(command, capture_output=True).returncode == 0
    return False
