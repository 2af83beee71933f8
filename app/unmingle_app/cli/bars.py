"""Progress bars, on standard error if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.table import Column

from unmingle.base.progress import Progress
from unmingle_app.cli import interrupts
from unmingle_app.cli.terminal import printable


class Bars(rich.progress.Progress):
    """Bars that vanish when they are done."""

    def __init__(self) -> None:
        label = Column(no_wrap=True, overflow="ellipsis", max_width=30)
        super().__init__(
            rich.progress.SpinnerColumn(),
            rich.progress.TextColumn("{task.description}", markup=False, table_column=label),
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[stage]}", markup=False),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )

    @contextmanager
    def bar(self, label: str) -> Iterator[Progress]:
        """The hook that moves a new bar."""
        # Rich stops a bar's clock once it is full, but an upload's bar starts again for the job.
        task = self.add_task(printable(label), total=1.0001, stage="starting")

        def progress(stage: str, fraction: float) -> None:
            interrupts.check()
            self.update(task, completed=fraction, stage=printable(stage))

        try:
            yield progress
        finally:
            self.remove_task(task)
