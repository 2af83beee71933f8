"""Putting results into a user's folder: all of them or none, and over nothing unasked."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from unmingle.errors import UnmingleError
from unmingle.results import METRICS, is_result

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class FolderError(UnmingleError):
    """The results have nowhere to go."""


@contextmanager
def drafting(
    folder: Path, *, overwrite: bool = False, inputs: Sequence[Path] = ()
) -> Iterator[Path]:
    """An empty folder whose files move into `folder` if the block succeeds. Raises FolderError.

    The metrics go first and come last, so even after a crash they stand only beside a whole result.
    """
    with ExitStack() as stack:
        try:
            _replaceable(folder, inputs, overwrite)
            for each in reversed([folder, *folder.parents]):
                if not each.exists():
                    each.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, each)
            draft = Path(stack.enter_context(TemporaryDirectory(prefix=".unmingle-", dir=folder)))
        except OSError as error:
            detail = f"Can't write to {folder}: {error.strerror}."
            raise FolderError("unwritable_folder", detail) from None
        yield draft
        with _uninterrupted():
            earlier = _replaceable(folder, inputs, overwrite)
            for path in sorted(earlier, key=lambda path: path.name != METRICS):
                path.unlink()
            for path in sorted(draft.iterdir(), key=lambda path: path.name == METRICS):
                path.replace(folder / path.name)


def _replaceable(folder: Path, inputs: Sequence[Path], overwrite: bool) -> list[Path]:
    """The results that are in the folder already. Refuses unless they may be replaced."""
    earlier = sorted(path for path in folder.glob("*") if is_result(path.name))
    for path in filter(Path.exists, earlier):
        if any(map(path.samefile, inputs)):
            detail = f"A result would replace the input {path}. Choose another folder."
            raise FolderError("results_exist", detail)
    if earlier and not overwrite:
        advice = "Choose another folder, or add --overwrite (in Python, overwrite=True)."
        raise FolderError("results_exist", f"{earlier[0]} exists. {advice}")
    return earlier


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
