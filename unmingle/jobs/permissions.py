"""Keeping the service's files from the host's other users: files 600 and folders 700."""

import logging
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from unmingle.jobs.logs import event

logger = logging.getLogger(__name__)

_FILE_MODE, _FOLDER_MODE = 0o600, 0o700


def create_file(path: Path) -> BinaryIO:
    """A new private file, whatever the umask. Raises FileExistsError."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _FILE_MODE)
    with suppress(PermissionError):  # Some file systems, such as exFAT, have no modes.
        os.fchmod(descriptor, _FILE_MODE)
    return os.fdopen(descriptor, "wb")


def make_folder(path: Path) -> None:
    """Make what is missing of a path as private folders, whatever the umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(_FOLDER_MODE, exist_ok=True)
        with suppress(PermissionError):
            path.chmod(_FOLDER_MODE)


def restrict(path: Path) -> None:
    """Make a file of ours private, or a folder with all that it holds. Links are not followed."""
    try:
        _restrict(path)
    except PermissionError as error:
        logger.warning(
            "Other users may be able to read %s: %s",
            path,
            error,
            extra=event("permissions_not_restricted"),
        )


def restrict_unless_shared(folder: Path, ours: Collection[str]) -> None:
    """Make a folder that the operator named private, if all in it matches the patterns `ours`.

    Anything else in it, or the sticky bit of a folder such as /tmp, shows that others need it.
    """
    with suppress(PermissionError):  # It is another user's. What we keep in it is private anyway.
        patterns = [*ours, "lost+found"]  # The top of a volume has that from the start.
        alone = all(any(map(path.match, patterns)) for path in folder.iterdir())
        if alone and not folder.stat().st_mode & stat.S_ISVTX:
            folder.chmod(_FOLDER_MODE)


def _restrict(path: Path) -> None:
    """A folder is changed last, so one that is private already needn't be searched."""
    with suppress(FileNotFoundError):
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode):
            path.chmod(_FILE_MODE)
        elif stat.S_ISDIR(mode) and stat.S_IMODE(mode) != _FOLDER_MODE:
            for child in path.iterdir():
                _restrict(child)
            path.chmod(_FOLDER_MODE)
