"""Lines and tables. What users and services wrote stays text: no markup, and no escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_UNFOLDED = 10_000


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str) -> None:
    """Write a line to standard error, above the bars if there are any."""
    print(printable(line), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def print_table(
    labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str | float | None]]
) -> None:
    """A table whose first columns hold text, and whose others hold numbers.

    In a pipe, a row is one line however long it is.
    """
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        *(Column(label, overflow="fold") for label in labels),
        *(Column(figure, justify="right", no_wrap=True) for figure in figures),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else _UNFOLDED
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def heading(measure: str) -> str:
    return measure.upper().replace("_", "-")


def _cell(value: str | float | None) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, int):
        return str(value)
    return printable(value) if isinstance(value, str) else f"{value:.2f}"
