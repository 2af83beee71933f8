"""Putting results into a user's folder: all of them or none, and over nothing unasked."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from unmingle.base.errors import UnmingleError
from unmingle.output.results import LABELS, METRICS, MIXING, RTTM, file_labels
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options
from unmingle.separation.registry import METHODS

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
MANIFEST = ".unmingle.json"
"""Where `--each` notes what a folder's results were made from."""

_REPORTS = METRICS, MIXING, RTTM, LABELS


class FolderError(UnmingleError):
    """The results have nowhere to go."""


@contextmanager
def drafting(
    folder: Path,
    *,
    overwrite: bool = False,
    inputs: Sequence[Path] = (),
    expected: Iterable[str] = (),
) -> Iterator[Path]:
    """An empty folder whose files move into `folder` if the block succeeds. Raises FolderError.

    A file that is in the way of an `expected` name is noticed before the work, not after it.
    The metrics go first and come last, so even after a crash they stand only beside a whole result.
    """
    with ExitStack() as stack:
        try:
            _replaceable(folder, [*_REPORTS, *expected], inputs, overwrite)
            for each in reversed([folder, *folder.parents]):
                if not each.exists():
                    each.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, each)
            draft = Path(stack.enter_context(TemporaryDirectory(prefix=".unmingle-", dir=folder)))
        except OSError as error:
            detail = f"Can't write to {folder}: {error.strerror}."
            raise FolderError("unwritable_folder", detail) from None
        yield draft
        names = sorted((path.name for path in draft.iterdir()), key=lambda name: name == METRICS)
        for name in names:  # The earlier results go next, and perhaps a service's copy of these.
            sync_to_disk(draft / name)
        with _uninterrupted():
            for path in _replaceable(folder, names, inputs, overwrite):
                path.unlink()
            for name in names:
                (draft / name).replace(folder / name)
            with suppress(OSError):  # Not every file system can do it for a folder.
                sync_to_disk(folder)


def _replaceable(
    folder: Path, names: Iterable[str], inputs: Sequence[Path], overwrite: bool
) -> list[Path]:
    """The folder's earlier results, metrics first. Refuses unless `names` may take their place."""
    earlier = [path for path in listed(folder) if os.path.lexists(path) and not path.is_dir()]
    wanted = {folder / name for name in names if name != MANIFEST}
    others = sorted(filter(os.path.lexists, wanted.difference(earlier)))
    for path in filter(Path.exists, [*earlier, *others]):
        if any(map(path.samefile, filter(Path.exists, inputs))):
            detail = f"A result would replace the input {path}. Choose another folder."
            raise FolderError("results_exist", detail)
    if others:
        detail = f"{others[0]} is in the way, and is not on record as an earlier result."
        raise FolderError("results_exist", f"{detail} Move it, or choose another folder.")
    if earlier and not overwrite:
        advice = "Choose another folder, or add --overwrite (in Python, overwrite=True)."
        raise FolderError("results_exist", f"{earlier[0]} exists. {advice}")
    return earlier


def listed(folder: Path) -> list[Path]:
    """The files of the separation that the folder's metrics describe, if they are unmingle's."""
    if not (folder / METRICS).is_file():
        return []
    try:
        metrics = Metrics.model_validate_json((folder / METRICS).read_bytes())
    except ValidationError:
        return []
    names = *_REPORTS, *file_labels(metrics), *metrics.audio_names
    return [folder / name for name in names if Path(name).name == name]


def possible_tracks(options: Options) -> list[str]:
    stems = [f"source_{n}" for n in range(1, options.counts.stop)]
    stems += ["background"] * (options.method == "best" or METHODS[options.method].full_rank)
    return [f"{stem}.{ENCODINGS[options.format].suffix}" for stem in stems]


def sync_to_disk(path: Path) -> None:
    """Wait until a file's content, or a folder's names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and its like until the block ends. They interrupt only the main thread."""
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    arrived: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: arrived.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])
