"""Separating a recording in this process, or at a service."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

from unmingle.audio.paths import open_files
from unmingle.base.allocator import reusing_memory
from unmingle.base.errors import InputError, UnmingleError
from unmingle.base.progress import Progress
from unmingle.base.tracker import Tracker
from unmingle.output.folders import FolderError
from unmingle.schema.metrics import Metrics
from unmingle_app.cli.order import Order
from unmingle_app.cli.terminal import say

Destination: TypeAlias = AbstractContextManager[Path]
"""Gives an empty folder for the results, and puts them in place when its block ends."""

Separator: TypeAlias = Callable[[Sequence[Path], Destination, Progress], Metrics]
"""Takes a recording's files."""


@contextmanager
def local(order: Order) -> Iterator[Separator]:
    with _importing():
        from unmingle.dsp.kernels.first_run import announcing_compilation
        from unmingle.jobs.settings import Settings
        from unmingle.pipeline.files import separate_files
        from unmingle.pipeline.products import Products

    limits = Settings.from_environment().limits

    def separator(audio: Sequence[Path], to: Destination, progress: Progress) -> Metrics:
        with to as folder, ExitStack() as stack:
            return separate_files(
                open_files(audio, stack),
                open_files(order.references, stack),
                order.options,
                folder,
                limits=limits,
                activity=open_files([order.activity], stack)[0] if order.activity else None,
                tracker=Tracker(progress),
                products=Products.OWN_FILES if order.own_files else Products.TRACKS,
            )

    with announcing_compilation(say), reusing_memory():
        yield separator


@contextmanager
def _importing() -> Iterator[None]:
    """Modules are many objects and no garbage, so the collector need never go through them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def remote(order: Order, url: str, retries: int) -> Iterator[Separator]:
    """A job is erased once its results are in place, or when there will be none to fetch."""
    from unmingle.client.calls import Client

    def separator(audio: Sequence[Path], to: Destination, progress: Progress) -> Metrics:
        fields, job = order.options.model_dump(), None
        fields |= {"references": order.references, "activity": order.activity}
        download = client.download_own_files if order.own_files else client.download
        try:
            with to as folder:
                job = client.submit(audio, progress=progress, **fields)
                client.wait(job, progress=progress)
                metrics = download(job, folder, progress=progress)
        except (KeyboardInterrupt, InputError) as error:
            if isinstance(error, KeyboardInterrupt):
                client.retries = 0
            if job:
                erase(job.id)
            raise
        except (FolderError, OSError):
            if job:
                say(f"warning: Job {job.id} is still on the service. Download its results there.")
            raise
        erase(job.id)
        return metrics

    def erase(job_id: str) -> None:
        try:
            client.delete(job_id)
        except UnmingleError as error:
            say(f"warning: Job {job_id} is still on the service. {error.detail} ({error.code})")

    with Client(url, retries=retries) as client:
        yield separator
