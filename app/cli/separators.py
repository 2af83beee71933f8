"""The two places where a recording can be separated: in this process, and at a service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

from app.cli.local_files import open_files
from app.cli.terminal import say
from unmingle.errors import InputError, UnmingleError
from unmingle.metrics import Metrics
from unmingle.options import Options
from unmingle.progress import Progress

Separator: TypeAlias = Callable[[Sequence[Path], Sequence[Path], Path, Progress], Metrics]
"""Takes the audio and the references, and writes the results into an empty folder."""


@contextmanager
def here(options: Options) -> Iterator[Separator]:
    from unmingle.first_run import announcing_compilation
    from unmingle.jobs.settings import Settings
    from unmingle.pipeline import separate_files

    limits = Settings.from_environment().limits

    def separator(
        audio: Sequence[Path], references: Sequence[Path], folder: Path, progress: Progress
    ) -> Metrics:
        with ExitStack() as stack:
            files = open_files(audio, stack), open_files(references, stack)
            return separate_files(*files, options, folder, limits=limits, progress=progress)

    with announcing_compilation(say):
        yield separator


@contextmanager
def at(url: str, retries: int, options: Options) -> Iterator[Separator]:
    """A job is erased from the service, unless its results may still be fetched from there."""
    from unmingle.client.calls import Client

    def separator(
        audio: Sequence[Path], references: Sequence[Path], folder: Path, progress: Progress
    ) -> Metrics:
        fields = options.model_dump()
        job = client.submit(audio, references=references, progress=progress, **fields)
        try:
            client.wait(job, progress=progress)
            metrics = client.download(job, folder, progress=progress)
        except KeyboardInterrupt:
            client.retries = 0
            erase(job.id)
            raise
        except InputError:
            erase(job.id)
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
