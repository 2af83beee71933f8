"""Results as a person reads them in a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.table import Column, Table

from unmingle.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A hook that draws a bar on standard error, if that is a terminal."""
    console = Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def print_table(
    labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str | float | None]]
) -> None:
    """A table whose first columns hold text, shown as it is, and whose others hold numbers."""
    table = Table(
        *(Column(label, overflow="fold") for label in labels),
        *(Column(figure, justify="right", no_wrap=True) for figure in figures),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*map(_cell, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _cell(value: str | float | None) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else f"{value:.2f}"
